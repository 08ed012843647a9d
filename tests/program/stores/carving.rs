use std::fs;

use super::{STORY, sql, thread};
use crate::agent::{Close, HOUR, Home};
use crate::support::{HOME, Image, Run};

const DATABASES: [&str; 3] = ["state_5.sqlite", "thread_history_1.sqlite", "logs_2.sqlite"];

/// A home in which a thread about pears was deleted, and that thread's story as it was.
fn after_a_delete(close: Close) -> (Image, Vec<String>) {
    let image = Image::new();
    let mut home = Home::new(image.root(), "dev1");
    let mut pears = thread("pears", 12, HOUR);
    home.save(&mut thread("apples", 3, 0));
    home.stores().hold_checkpoints();
    home.save(&mut pears);
    let story = image.run(&["--session", &pears.id]).conversation(&STORY);
    home.delete(&pears);
    home.close(close);
    fs::remove_file(image.path(&format!("{HOME}/history.jsonl"))).unwrap();
    (image, story)
}

fn carved(run: &Run, fields: &[&str]) -> Vec<String> {
    let is_carved = |row: &serde_json::Value| {
        row["recovered_from"] == "wal" || row["recovered_from"] == "free_space"
    };
    run.select(|row| is_carved(row) && row["turn_type"] != "system", fields)
}

#[test]
fn a_deleted_thread_comes_back_from_the_wal_once_and_in_order() {
    let (image, story) = after_a_delete(Close::Killed);
    let run = image.timeline();
    assert_eq!(carved(&run, &STORY), story);
    assert!(carved(&run, &["source_offset"]).iter().all(|offset| offset != "-"));
    assert_eq!(run.conversation(&STORY).len(), story.len() + 3 * 4);
    assert_eq!(image.run(&["actions", "--match", "pears"]).table(&["outcome"]), ["ok"; 12]);
    assert_eq!(image.run(&["sessions"]).table(&["prompts", "tool_calls"]), ["3 | 3", "12 | 12"]);
}

#[test]
fn free_pages_give_only_what_happened_and_nothing_twice() {
    let (image, _) = after_a_delete(Close::Cleanly);
    let mut replies = image
        .timeline()
        .select(|row| row["event"] == "reply" && row["recovered_from"] == "free_space", &["text"]);
    let bytes = fs::read(image.path(&format!("{HOME}/thread_history_1.sqlite"))).unwrap();
    let mut left: Vec<_> = (0..12).map(|turn| format!("Seen pears {turn}.")).collect();
    left.retain(|reply| memchr::memmem::find(&bytes, reply.as_bytes()).is_some());
    assert!(left.len() > 6);
    replies.sort();
    left.sort();
    assert_eq!(replies, left);
}

#[test]
fn nothing_is_carved_from_a_vacuumed_copy_or_with_no_carve() {
    let (image, _) = after_a_delete(Close::Killed);
    assert!(!image.run(&["--no-carve"]).stdout.contains("pears"));
    DATABASES.iter().for_each(|database| sql(&image, database, "VACUUM"));
    assert!(!image.timeline().stdout.contains("pears"));
}

#[test]
fn a_wal_is_read_without_its_database() {
    let (image, story) = after_a_delete(Close::Killed);
    fs::remove_file(image.path(&format!("{HOME}/thread_history_1.sqlite"))).unwrap();
    assert_eq!(carved(&image.run(&[]).expect_exit(3), &STORY), story);
}
