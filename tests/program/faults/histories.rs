//! Random histories, written as the agent writes them. Each seed is one user of the same image.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use super::{field, run};
use crate::agent::{Answer, Client, Close, Format, HOUR, Home, MONDAY, Setup, Thread};
use crate::support::Image;

/// A user, a session, a `turn_type`, and the marker in the text.
type Event = [String; 4];

/// What one thread did: each event's `turn_type` and marker.
type Log = Vec<(&'static str, String)>;

#[derive(Default)]
struct Truth {
    /// How often each event happened, and how many of those rows may be gone for good.
    events: BTreeMap<Event, (usize, usize)>,
    lines: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Archived,
    Compressed,
    /// The rollout is removed, and the database has the thread.
    Removed,
    /// The rollout is removed, and a fork has a copy of the thread.
    Outlived,
    Deleted,
}

struct History<'a> {
    user: String,
    rng: Rng,
    home: Home,
    markers: u32,
    truth: &'a mut Truth,
}

impl History<'_> {
    fn write(root: &Path, seed: u64, has_stores: bool, truth: &mut Truth) {
        let user = format!("seed{seed}");
        let home = if has_stores { Home::new(root, &user) } else { Home::bare(root, &user) };
        let mut history = History { user, rng: Rng::with_seed(seed), home, markers: 0, truth };
        for family in 0..history.rng.u64(1..4) {
            let format = *history
                .rng
                .choice(&[Format::Legacy, Format::Extended, Format::Paginated, Format::Paginated])
                .unwrap();
            let client = if history.one_in(4) { Client::Headless } else { Client::Terminal };
            let thread =
                Thread::start(Setup { format, client, ..Setup::default() }, MONDAY + family * HOUR);
            let last = match (format, has_stores) {
                (Format::Paginated, true) => [Fate::Removed, Fate::Deleted],
                (Format::Paginated, false) => [Fate::Kept; 2],
                _ => [Fate::Outlived, Fate::Kept],
            };
            let fates =
                [Fate::Kept, Fate::Kept, Fate::Archived, Fate::Compressed, last[0], last[1]];
            let fate = history.rng.choice(fates).unwrap();
            history.live(thread, fate, 2);
        }
        let close = if history.one_in(2) { Close::Killed } else { Close::Cleanly };
        history.home.close(close);
    }

    /// Plays `thread` to its `fate`, with descendants down to `depth`.
    fn live(&mut self, mut thread: Thread, fate: Fate, depth: u32) {
        // The agent does not delete a thread that others refer to.
        let alone = depth == 0 || matches!(fate, Fate::Removed | Fate::Deleted);
        let mut log = Vec::new();
        for _ in 0..self.rng.u32(1..4) {
            self.turn(&mut thread, &mut log, alone);
            match self.rng.u32(..8) {
                0 => {
                    thread.compact("A summary.");
                }
                1 | 2 if !alone => self.live(thread.fork(), Fate::Kept, depth - 1),
                3 if !alone => {
                    if let Some(next) = thread.undo() {
                        self.save(&mut std::mem::replace(&mut thread, next));
                    }
                }
                4 => {
                    let (command, output) = (self.marker(), self.marker());
                    thread.user_command(&format!("cat {command}"), &output);
                    log.extend([("tool_use", command), ("tool_result", output)]);
                }
                _ => {}
            }
        }
        if fate == Fate::Outlived {
            self.live(thread.fork(), Fate::Kept, depth - 1);
        }
        self.save(&mut thread);
        self.record(&thread, log, fate == Fate::Deleted);
        match fate {
            Fate::Kept => {}
            Fate::Archived => self.home.archive(&thread),
            Fate::Compressed => self.home.compress(&thread),
            Fate::Removed | Fate::Outlived => self.home.remove_rollout(&thread),
            Fate::Deleted => self.home.delete(&thread),
        }
        if matches!(fate, Fate::Removed | Fate::Outlived | Fate::Deleted) {
            self.truth.lines -= thread.lines;
        }
    }

    fn turn(&mut self, thread: &mut Thread, log: &mut Log, alone: bool) {
        let prompt = self.marker();
        let pause = self.rng.u64(..5000);
        thread.wait(pause).prompt(&prompt);
        log.push(("user", prompt));
        for _ in 0..self.rng.u32(..4) {
            if !alone && self.one_in(8) {
                let task = self.marker();
                let (mut child, mut child_log) = (thread.spawn(&task), Vec::new());
                log.extend([("tool_use", task), ("tool_result", String::new())]);
                self.step(&mut child, &mut child_log);
                self.answer(&mut child, &mut child_log);
                self.save(&mut child);
                self.record(&child, child_log, false);
            } else {
                self.step(thread, log);
            }
        }
        self.answer(thread, log);
    }

    fn step(&mut self, thread: &mut Thread, log: &mut Log) {
        let (said, mut output) = (self.marker(), self.marker());
        let command = format!("cat {said}");
        let kind = self.rng.u32(..8);
        match kind {
            0 => thread.think(&said, None),
            1 => thread.say(&said),
            2 => {
                output.clear();
                thread.patch("a.txt", &format!("@@\n+{said}\n"))
            }
            3 => thread.mcp("notes", "find", json!({"key": said}), &output),
            4 => thread.escalate(&command, "Why not.", Answer::Accept { output: &output }),
            _ => thread.command(&command, &output, self.rng.i32(0..2)).spend_tokens(),
        };
        match kind {
            0 => log.push(("thinking", said)),
            1 => log.push(("assistant", said)),
            _ => log.extend([("tool_use", said), ("tool_result", output)]),
        }
    }

    fn answer(&mut self, thread: &mut Thread, log: &mut Log) {
        let reply = self.marker();
        thread.answer(&reply);
        log.push(("assistant", reply));
    }

    fn save(&mut self, thread: &mut Thread) {
        self.home.save(thread);
        self.truth.lines += thread.lines;
    }

    fn record(&mut self, thread: &Thread, log: Log, may_be_gone: bool) {
        for (turn_type, marker) in log {
            let event = [self.user.clone(), thread.id.clone(), turn_type.to_owned(), marker];
            let (happened, gone) = self.truth.events.entry(event).or_default();
            *happened += 1;
            *gone += usize::from(may_be_gone);
        }
    }

    /// One time in three it is the same as before: what really happened twice must appear twice.
    fn marker(&mut self) -> String {
        self.markers += 1;
        format!("MK{}.", if self.one_in(3) { 0 } else { self.markers })
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }
}

/// Returns the run's `--summary`, and how many lines the rollouts have.
fn check(seeds: Range<u64>, has_stores: bool) -> (Value, u64) {
    let (image, scratch, mut truth) = (Image::new(), Image::new(), Truth::default());
    for seed in seeds {
        History::write(image.root(), seed, has_stores, &mut truth);
    }
    let summary = scratch.path("summary.json");
    let timeline = run(&image, &["-j", "3", "--summary", summary.to_str().unwrap()]).expect_exit(0);
    assert!(timeline.stdout == run(&image, &["-j", "1"]).stdout, "the rows depend on -j");
    assert_eq!(timeline.events("damage", &["user", "text"]), [""; 0]);
    assert_eq!(timeline.events("unknown_record", &["user", "text"]), [""; 0]);
    assert_eq!(timeline.events("unsent", &["user", "text"]), [""; 0]);

    let (rows, marker) = (timeline.rows(), Regex::new(r"MK\d+\.").unwrap());
    let mut found: BTreeMap<Event, Vec<String>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row["turn_type"] != "system") {
        let [user, session, turn_type] =
            ["user", "session_id", "turn_type"].map(|name| field(row, name));
        let is_patch_result = turn_type == "tool_result" && row["event"] == "file_write";
        let marker = marker.find(field(row, "text")).filter(|_| !is_patch_result);
        // A carved record can have lost the part that held its marker.
        if marker.is_none() && row["flags"] == json!(["partial"]) {
            continue;
        }
        let event = [user, session, turn_type, marker.map_or("", |found| found.as_str())];
        let file = field(row, "source_file").rsplit(['/', '\\']).next().unwrap();
        let source = format!("{file}:{} {}", row["source_line"], row["recovered_from"]);
        found.entry(event.map(str::to_owned)).or_default().push(source);
        truth.events.entry(event.map(str::to_owned)).or_default();
    }
    let mut wrong = Vec::new();
    for (event, &(happened, gone)) in &truth.events {
        let sources = found.remove(event).unwrap_or_default();
        if !(happened - gone..=happened).contains(&sources.len()) {
            wrong
                .push(format!("{event:?} happened {happened} times, but has the rows {sources:?}"));
        }
    }
    assert!(
        wrong.is_empty(),
        "{} events:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(20)].join("\n")
    );

    let summary: Value = serde_json::from_slice(&fs::read(summary).unwrap()).unwrap();
    let records = |fate: &str| summary["records"][fate].as_u64().unwrap();
    assert_eq!(records("events") + records("duplicates") + records("bookkeeping"), records("read"));
    assert_eq!((&summary["rows"], &summary["complete"]), (&json!(rows.len()), &json!(true)));
    (summary, truth.lines)
}

#[test]
fn rollouts_give_each_event_once_and_every_line_is_accounted_for() {
    let (summary, lines) = check(0..60, false);
    assert_eq!(summary["records"]["read"], lines);
}

#[test]
fn stores_add_only_what_no_rollout_has() {
    let (summary, lines) = check(100..140, true);
    assert!(summary["records"]["read"].as_u64().unwrap() > lines);
}

#[test]
fn a_siblings_words_do_not_hide_the_same_words_of_a_lost_parent() {
    check(1973..1974, true);
}

#[test]
#[ignore = "slow"]
fn a_thousand_more_histories() {
    for first in (1000..2000).step_by(100) {
        check(first..first + 100, first % 500 > 0);
    }
}
