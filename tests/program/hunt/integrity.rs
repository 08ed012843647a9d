//! Findings from holding the stores against each other.

use std::fs;

use serde_json::json;

use super::hunt;
use crate::collect::Case;
use crate::support::rollout::{Rollout, thread_id};
use crate::support::{HOME, Image, fixture};

/// The sample's agent home, in which one paginated transcript has been through `change`.
fn tampered(change: impl Fn(String) -> String) -> Image {
    let (image, home) = (Image::new(), fixture("workstation").join(HOME));
    for entry in walkdir::WalkDir::new(&home).into_iter().map(Result::unwrap) {
        let relative = entry.path().strip_prefix(&home).unwrap().to_str().unwrap();
        if entry.file_type().is_file() {
            let copy = image.path(&format!("{HOME}/{relative}"));
            fs::copy(entry.path(), &copy).unwrap();
            if relative.ends_with("84a60ccd.jsonl") {
                fs::write(&copy, change(fs::read_to_string(&copy).unwrap())).unwrap();
            }
        }
    }
    image
}

fn of_that_session(image: &Image) -> Vec<String> {
    let run = hunt(image, &["--session", "84a60ccd"]);
    run.select(
        |row| row["category"] == "integrity" && row["innocent_explanation"].is_string(),
        &["rule_id"],
    )
}

#[test]
fn an_untouched_transcript_gives_no_finding() {
    assert_eq!(of_that_session(&tampered(|text| text)), [""; 0]);
}

#[test]
fn a_transcript_cut_short_is_reported_with_what_it_lacks() {
    let image = tampered(|text| text.split_inclusive('\n').take(4).collect());
    assert_eq!(of_that_session(&image), ["transcript-short", "transcript-lacks-events"]);
}

#[test]
fn a_transcript_with_other_words_is_reported() {
    let image = tampered(|text| text.replace("says 401", "says 200"));
    assert_eq!(of_that_session(&image), ["transcript-differs"]);
}

#[test]
fn lines_taken_out_leave_a_gap() {
    let mut rollout = Rollout::paginated(1).turn("One.").reply("Two.").reply("Three.");
    rollout.lines.drain(5..7);
    let run = hunt(&Image::new().rollout(&rollout), &[]);
    assert_eq!(run.table(&["rule_id", "session_id"]), [format!("transcript-gap | {}", rollout.id)]);
}

#[test]
fn the_samples_removed_and_deleted_threads_are_reported() {
    let run = hunt(&tampered(|text| text), &[]);
    assert_eq!(
        run.select(|row| row["category"] == "integrity", &["rule_id", "recovered_from"]),
        ["transcript-missing | database", "transcript-missing | wal", "delete-request | -"]
    );
}

#[test]
fn a_subagent_of_which_only_the_spawning_call_is_left_is_reported() {
    let child = Rollout::legacy(2).header(json!({"parent_thread_id": thread_id(1)})).turn("Look.");
    let parent =
        Rollout::legacy(1).turn("go").call("c1", "spawn_agent", json!({"message": "Look."}));
    let parent = parent.output("c1", &json!({"agent_id": child.id}).to_string());
    let findings =
        |image: Image| hunt(&image.rollout(&parent), &[]).table(&["rule_id", "session_id"]);
    assert_eq!(findings(Image::new()), [format!("transcript-missing | {}", child.id)]);
    assert_eq!(findings(Image::new().rollout(&child)), [""; 0]);
}

#[test]
fn what_a_later_collection_has_lost_is_reported_and_what_it_has_gained_is_not() {
    let short = Rollout::legacy(1).turn("One.").reply("Two.");
    let (long, other) = (short.clone().reply("Three."), Rollout::legacy(2).turn("Other."));
    let full = Image::new().rollout(&long).rollout(&other);
    let less = Image::new().rollout(&short);
    let findings = |earlier: &Image, later: &Image| {
        let cases = [earlier, later].map(|image| Case::of(image.root(), &[]));
        let run = cases[0].read(&["hunt", cases[1].zip().to_str().unwrap()]);
        run.table(&["rule_id", "session_id"])
    };
    assert_eq!(findings(&less, &full), [""; 0]);
    assert_eq!(
        findings(&full, &less),
        [
            format!("transcript-lacks-events | {}", long.id),
            format!("transcript-missing | {}", other.id)
        ]
    );
}

#[test]
fn a_whole_copy_of_the_home_takes_no_finding_away() {
    let whole = tampered(|text| text);
    for (keeps, rules) in
        [(0, &["transcript-missing"][..]), (4, &["transcript-short", "transcript-lacks-events"])]
    {
        let image = tampered(|text| text.split_inclusive('\n').take(keeps).collect());
        let run = hunt(&image, &["--session", "84a60ccd", whole.root().to_str().unwrap()]);
        assert_eq!(run.select(|row| row["category"] == "integrity", &["rule_id"]), rules);
    }
}
