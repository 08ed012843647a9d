//! Random histories, written as the agent writes them. Each seed is one user of the same image.

use std::collections::{BTreeMap, BTreeSet};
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
    /// Each user and session whose rollout was changed, and each whose rollout is gone.
    changed: BTreeSet<String>,
    gone: BTreeSet<String>,
}

/// What an edit puts in place of a marker.
const EDITED: &str = "edited";

#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    OnlyRollouts,
    WithStores,
    /// Also with events that are edited or removed in the rollouts.
    Tampered,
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
    /// One event is edited in the rollout, or its lines are removed.
    Changed,
}

struct History<'a> {
    user: String,
    rng: Rng,
    home: Home,
    markers: u32,
    truth: &'a mut Truth,
}

impl History<'_> {
    fn write(root: &Path, seed: u64, evidence: Evidence, truth: &mut Truth) {
        let has_stores = evidence != Evidence::OnlyRollouts;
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
                (Format::Paginated, _) if evidence == Evidence::Tampered => [Fate::Changed; 2],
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
        let alone = depth == 0 || matches!(fate, Fate::Removed | Fate::Deleted | Fate::Changed);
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
        self.record(&thread, log.clone(), fate == Fate::Deleted);
        match fate {
            Fate::Changed => self.change(&thread, &log),
            Fate::Kept => {}
            Fate::Archived => self.home.archive(&thread),
            Fate::Compressed => self.home.compress(&thread),
            Fate::Removed | Fate::Outlived => self.home.remove_rollout(&thread),
            Fate::Deleted => self.home.delete(&thread),
        }
        if matches!(fate, Fate::Removed | Fate::Outlived | Fate::Deleted) {
            self.truth.lines -= thread.lines;
            self.truth.gone.insert(format!("{} | {}", self.user, thread.id));
        }
    }

    fn change(&mut self, thread: &Thread, log: &Log) {
        let unique = log.iter().filter(|(_, marker)| !matches!(&**marker, "" | "MK0."));
        let Some((_, marker)) = self.rng.choice(unique.collect::<Vec<_>>()) else { return };
        let path = self.home.folder().join(thread.path());
        let text = fs::read_to_string(&path).unwrap();
        let changed: String = match self.rng.bool() {
            true => text.replace(marker, EDITED),
            false => text.split_inclusive('\n').filter(|line| !line.contains(marker)).collect(),
        };
        fs::write(path, changed).unwrap();
        self.truth.changed.insert(format!("{} | {}", self.user, thread.id));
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

/// Returns the image, and how many lines its rollouts have.
fn check(seeds: Range<u64>, evidence: Evidence) -> (Image, u64) {
    let (image, mut truth) = (Image::new(), Truth::default());
    for seed in seeds {
        History::write(image.root(), seed, evidence, &mut truth);
    }
    let timeline = run(&image, &["-j", "3"]).expect_exit(0);
    assert!(timeline.stdout == run(&image, &["-j", "1"]).stdout, "the rows depend on -j");
    let is_odd = |row: &Value| {
        let is_damage = row["event"] == "damage" || row["flags"] == json!(["conflict"]);
        matches!(field(row, "event"), "unknown_record" | "unsent")
            || is_damage
                && !truth.changed.contains(&format!(
                    "{} | {}",
                    field(row, "user"),
                    field(row, "session_id")
                ))
    };
    assert_eq!(timeline.select(is_odd, &["user", "event", "text"]), [""; 0]);
    let ids = timeline.table(&["event_id"]);
    assert_eq!(BTreeSet::from_iter(&ids).len(), ids.len());

    let findings = run(&image, &["hunt"]);
    let mut reported = BTreeSet::from_iter(
        findings.select(|row| row["category"] == "integrity", &["user", "session_id"]),
    );
    reported.retain(|id| !id.ends_with("| -") && !truth.gone.contains(id));
    assert_eq!(reported, truth.changed);
    assert_eq!(truth.changed.is_empty(), evidence != Evidence::Tampered);

    let (rows, marker) = (timeline.rows(), Regex::new(r"MK\d+\.").unwrap());
    let mut found: BTreeMap<Event, Vec<String>> = BTreeMap::new();
    for row in rows.iter().filter(|row| row["turn_type"] != "system") {
        let [user, session, turn_type] =
            ["user", "session_id", "turn_type"].map(|name| field(row, name));
        let is_patch_result = turn_type == "tool_result" && row["event"] == "file_write";
        let marker = marker.find(field(row, "text")).filter(|_| !is_patch_result);
        // A carved record can have lost the part that held its marker.
        if marker.is_none() && row["flags"] == json!(["partial"])
            || field(row, "text").contains(EDITED)
        {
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
    (image, truth.lines)
}

/// The `--summary` of a run without carving, and its rows.
fn summary(image: &Image) -> (Value, Vec<Value>) {
    let scratch = Image::new();
    let path = scratch.path("summary.json");
    let rows = run(image, &["--no-carve", "--summary", path.to_str().unwrap()]).rows();
    (serde_json::from_slice(&fs::read(path).unwrap()).unwrap(), rows)
}

/// How many records `rows` lead back to.
fn records_with_rows(rows: &[Value]) -> usize {
    let place = |row: &Value| ["source_file", "source_line"].map(|name| row[name].to_string());
    rows.iter().map(place).collect::<BTreeSet<_>>().len()
}

/// The rows of the tables that are read, and the lines of the history and the index of sessions.
fn records_in_stores(image: &Image) -> u64 {
    let tables =
        "threads thread_spawn_edges thread_history_projection_state thread_turns thread_items logs";
    let count = |path: &Path| match path.file_name().unwrap().to_str().unwrap() {
        "history.jsonl" | "session_index.jsonl" => {
            fs::read_to_string(path).unwrap().lines().count() as i64
        }
        name if name.ends_with(".sqlite") => {
            let database = rusqlite::Connection::open(path).unwrap();
            let rows = |table| {
                database.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| {
                    row.get::<_, i64>(0)
                })
            };
            tables.split(' ').flat_map(rows).sum()
        }
        _ => 0,
    };
    let files: Vec<_> =
        walkdir::WalkDir::new(image.root()).into_iter().map(Result::unwrap).collect();
    files.iter().map(|file| count(file.path()) as u64).sum()
}

#[test]
fn rollouts_give_each_event_once_and_every_line_is_accounted_for() {
    let (image, lines) = check(0..60, Evidence::OnlyRollouts);
    let (summary, rows) = summary(&image);
    assert_eq!(summary["records"]["read"], lines);
    assert_eq!(summary["records"]["events"], records_with_rows(&rows));
    assert_eq!((&summary["rows"], &summary["complete"]), (&json!(rows.len()), &json!(true)));
}

#[test]
fn stores_add_only_what_no_rollout_has_and_every_record_is_accounted_for() {
    let (image, lines) = check(100..140, Evidence::WithStores);
    let (summary, _) = summary(&image);
    assert_eq!(summary["records"]["read"], lines + records_in_stores(&image));
}

#[test]
fn an_edited_or_removed_event_comes_back_once_and_is_reported() {
    check(200..260, Evidence::Tampered);
}

#[test]
fn an_edit_to_a_persons_own_command_does_not_double_its_result() {
    check(1485..1486, Evidence::Tampered);
}

#[test]
fn a_siblings_words_do_not_hide_the_same_words_of_a_lost_parent() {
    check(1973..1974, Evidence::WithStores);
}

#[test]
#[ignore = "slow"]
fn a_thousand_more_histories() {
    use Evidence::{OnlyRollouts, Tampered, WithStores};
    let kinds = [OnlyRollouts, WithStores, Tampered, WithStores, Tampered].into_iter().cycle();
    for (first, evidence) in (1000..2000).step_by(100).zip(kinds) {
        check(first..first + 100, evidence);
    }
}
