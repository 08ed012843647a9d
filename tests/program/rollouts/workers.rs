//! Families that workers read ahead give what reading them one after another would.

use serde_json::{Value, json};

use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

/// The run on one thread, which must equal that on four.
fn run(image: &Image, command: &str) -> Run {
    let [one, four] = ["1", "4"].map(|threads| image.run(&[command, "-j", threads]).expect_exit(0));
    assert!(one.stdout == four.stdout, "{command} depends on the number of threads");
    one
}

#[test]
fn a_session_that_two_families_hold_is_given_once() {
    let lost = Rollout::legacy(1).turn("plant").command("c1", "false", "", 1).reply("No.").end();
    let near = Rollout::legacy(2).copy_of(&lost).turn("water").end();
    // A line before the copied headers hides from the survey that the two are related.
    let far = Rollout::legacy(4).line("event_msg", json!({"type": "token_count"}));
    let far = far.copy_of(&Rollout::legacy(3).copy_of(&lost)).turn("pick").end();
    let image = Image::new().rollout(&near).rollout(&far);
    assert_eq!(
        run(&image, "timeline").conversation(&["event", "recovered_from"]),
        [
            "prompt | fork",
            "command | fork",
            "command | fork",
            "reply | fork",
            "prompt | -",
            "prompt | -"
        ]
    );
    let is_lost = |row: &Value| row["session_id"] == *lost.id;
    let sums = run(&image, "sessions").select(is_lost, &["prompts", "tool_calls", "failed"]);
    assert_eq!(sums, ["1 | 1 | 1"]);
}

#[test]
fn a_transcript_that_outgrows_a_worker_is_read_whole_and_in_its_place() {
    const CALLS: usize = 100;
    let with_calls = |rollout: Rollout, output: &str| {
        let add = |rollout: Rollout, call| rollout.command(&format!("c{call}"), "ls", output, 0);
        (0..CALLS).fold(rollout.turn("large"), add)
    };
    // Every row repeats the branch, so the rows are far larger than the file.
    let wide = Rollout::legacy(2).header(json!({"git": {"branch": "b".repeat(8000)}}));
    let long = with_calls(Rollout::legacy(2), &"x".repeat(20_000));
    let packed = zstd::encode_all(long.text().as_bytes(), 1).unwrap();
    for image in [
        Image::new().rollout(&with_calls(wide, "")),
        Image::new().home_file(&(long.path() + ".zst"), packed),
    ] {
        let [before, after] = [1, 3].map(|thread| Rollout::legacy(thread).turn("small").end());
        let image = image.rollout(&before).rollout(&after);
        let mut expected = vec!["user"; 2];
        expected.extend(["tool_use", "tool_result"].repeat(CALLS));
        expected.push("user");
        assert_eq!(run(&image, "timeline").conversation(&["turn_type"]), expected);
        assert_eq!(run(&image, "sessions").table(&["tool_calls"]), ["0", &CALLS.to_string(), "0"]);
    }
}
