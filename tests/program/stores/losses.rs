//! Transcripts that were cut, emptied or could not be read, beside the stores that remember them.

use std::fs;

use super::STORY;
use crate::agent::{Close, Format, Home, MINUTE, MONDAY, Setup, Thread};
use crate::collect::Case;
use crate::support::{HOME, Image};

/// A legacy thread of two turns, of which the databases hold no copy.
fn legacy_thread() -> (Image, Home, Thread) {
    let image = Image::new();
    let mut home = Home::new(image.root(), "dev1");
    let mut thread = Thread::start(Setup { format: Format::Legacy, ..Setup::default() }, MONDAY);
    thread.prompt("Look around.").command("ls", "a", 0).answer("Seen.").wait(MINUTE);
    thread.prompt("Add a job.").command("crontab job", "", 0).answer("Added.");
    home.save(&mut thread);
    (image, home, thread)
}

fn integrity(image: &Image) -> Vec<String> {
    image.run(&["hunt"]).select(|row| row["category"] == "integrity", &["rule_id"])
}

#[test]
fn the_log_gives_the_end_of_a_transcript_that_was_cut_at_a_line() {
    let (image, home, thread) = legacy_thread();
    home.close(Close::Cleanly);
    assert_eq!(integrity(&image), [""; 0]);
    let path = image.path(&format!("{HOME}/{}", thread.path()));
    let text = fs::read_to_string(&path).unwrap();
    let cut = text[..text.find("Add a job.").unwrap()].rfind('\n').unwrap();
    fs::write(path, &text[..=cut]).unwrap();
    let run = image.timeline();
    assert_eq!(
        run.events("prompt", &["text", "recovered_from"]),
        ["Look around. | -", "Add a job. | history"]
    );
    let calls = run.select(|row| row["turn_type"] == "tool_use", &["command", "recovered_from"]);
    assert_eq!(calls, ["ls | -", "crontab job | log"]);
    assert_eq!(run.events("unsent", &["text"]), [""; 0]);
    assert_eq!(integrity(&image), ["transcript-lacks-events"]);
}

#[test]
fn an_emptied_transcript_hides_no_more_than_a_removed_one() {
    let (image, home, thread) = legacy_thread();
    let path = image.path(&format!("{HOME}/{}", thread.path()));
    home.remove_rollout(&thread);
    let removed = image.timeline();
    fs::write(path, "").unwrap();
    let emptied = image.timeline();
    assert_eq!(emptied.conversation(&STORY), removed.conversation(&STORY));
    assert_eq!(emptied.events("thread_record", &["session_id"]), [&*thread.id]);
    assert_eq!(emptied.events("damage", &["session_id"]), [&*thread.id]);
    assert_eq!(integrity(&image), ["transcript-missing"]);
}

#[test]
fn a_fork_that_lost_its_transcript_is_not_given_its_parents_prompt() {
    let (image, mut home, mut thread) = legacy_thread();
    let mut fork = thread.fork();
    home.save_without_rollout(&mut fork);
    assert_eq!(image.timeline().events("prompt", &["text"]), ["Look around.", "Add a job."]);
}

#[test]
fn a_transcript_that_was_not_collected_is_not_called_missing() {
    let (image, home, thread) = legacy_thread();
    home.close(Close::Cleanly);
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
    let case = Case::of(image.home_file(&thread.path(), noise).root(), &["--max-size", "100k"]);
    assert_eq!(
        case.read(&["sessions"]).expect_exit(3).table(&["state", "prompts"]),
        ["unread | 2"]
    );
    assert!(!case.read(&["hunt"]).stdout.contains("transcript-missing"));
}
