//! Findings from holding the stores against each other.

use std::fs;

use super::hunt;
use crate::support::rollout::Rollout;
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
