use serde_json::json;

use super::{REJECTED, escalated, patch};
use crate::support::Image;
use crate::support::rollout::{EPOCH_SECS, Rollout, message, thread_id};

fn story() -> Rollout {
    let listing: String = (1..=9).map(|line| format!("line {line}\n")).collect();
    let rollout = Rollout::legacy(1)
        .item(message("developer", &format!("{}the very end", "Be careful.\n".repeat(40))))
        .turn("fix the price\nplease")
        .command("c1", "make check", &listing, 2)
        .call("c2", "exec_command", escalated("git push"))
        .output("c2", REJECTED)
        .call("c3", "Edit", json!({"file_path": "b.txt", "old_string": "one", "new_string": "two"}))
        .output("c3", "Edited.");
    patch(rollout, "c4", "Update File: a.txt\n@@\n-5\n+6").reply("Fixed.").end()
}

#[test]
fn a_transcript_reads_in_order_with_each_call_beside_its_outcome() {
    let image = Image::new().rollout(&story()).rollout(&Rollout::legacy(2).turn("unrelated"));
    let run = image.run(&["show", "000000000001"]).expect_exit(0);
    assert!(run.stdout.starts_with(&format!(" session  {}\n", thread_id(1))));
    assert_eq!(&run.stdout[run.stdout.find("09:01:04").unwrap()..], include_str!("transcript.txt"));
    assert_eq!(run.stderr, "");
}

#[test]
fn context_and_long_output_are_folded_unless_full() {
    let image = Image::new().rollout(&story());
    let (folded, full) =
        (image.run(&["show", "0001"]).stdout, image.run(&["show", "0001", "--full"]).stdout);
    for hidden in ["the very end", "line 9"] {
        assert!(!folded.contains(hidden) && full.contains(hidden), "{hidden}");
    }
}

#[test]
fn recovered_parts_are_marked() {
    let line = json!({"session_id": thread_id(9), "ts": EPOCH_SECS, "text": "forget this"});
    let image = Image::new().home_file("history.jsonl", format!("{line}\n"));
    let text = image.run(&["show", &thread_id(9)]).expect_exit(0).stdout;
    assert!(text.contains("its transcript is missing"), "{text}");
    assert!(
        text.contains("user  forget this\n                  [recovered from history]\n"),
        "{text}"
    );
}

#[test]
fn an_ambiguous_id_lists_the_candidates_and_an_unknown_one_is_exit_1() {
    let image = Image::new().rollout(&story()).rollout(&Rollout::legacy(2).turn("unrelated"));
    let run = image.run(&["show", "7000-8000"]).expect_exit(2);
    assert_eq!(run.stdout, "");
    assert!([1, 2].iter().all(|&thread| run.stderr.contains(&thread_id(thread))), "{}", run.stderr);
    assert!(image.run(&["show", "feedbeef"]).expect_exit(1).stderr.contains("feedbeef"));
}

#[test]
fn as_data_it_is_the_session_s_part_of_the_timeline() {
    let image = Image::new().rollout(&story()).rollout(&Rollout::legacy(2).turn("unrelated"));
    let run = image.run(&["show", &thread_id(2), "-f", "jsonl"]).expect_exit(0);
    assert_eq!(run.conversation(&["text"]), ["unrelated"]);
    assert_eq!(run.stdout, image.run(&["--session", &thread_id(2)]).stdout);
}
