//! The homes that are timed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::agent::{Client, Close, Format, Home, Log, MONDAY, Thread};
use crate::session::{ANSWER, COMPACTION, LOG_MESSAGE, PROMPT, ROLLOUT, SMALL_ROLLOUT, Session};
use crate::text::{Corpus, Size};

const GB: f64 = 1e9;

/// Homes of plain rollouts are written by this many threads, whatever the machine has, so that a
/// seed gives the same files everywhere.
const LANES: u64 = 4;

const LOG_TARGETS: [&str; 5] = [
    "codex_app_server::outgoing_message",
    "codex_core::stream_events_utils",
    "codex_core::session::turn",
    "codex_core::exec_policy",
    "codex_http_client::client",
];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Shape {
    Ordinary,
    Paginated,
    OneFile,
    ManyFiles,
    Large,
    #[value(name = "fan-out-75")]
    FanOut75,
    #[value(name = "fan-out-300")]
    FanOut300,
    LongLines,
    FewLogs,
    ManyLogs,
    Carving,
    Disk,
}

/// What was generated.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Facts {
    pub bytes: u64,
    pub files: u64,
    pub longest_line: u64,
    /// Prompts, replies, thoughts, calls and results: all rows but the `system` ones.
    pub events: u64,
    /// More of them, in deleted threads, which may or may not come back.
    pub deleted_events: u64,
    /// A session of about the median size.
    pub session: Option<String>,
}

impl Facts {
    pub const FILE: &str = "facts.json";

    fn count(&mut self, thread: &Thread) {
        self.events += thread.events;
        self.longest_line = self.longest_line.max(thread.longest_line);
    }

    fn count_deleted(&mut self, thread: &Thread) {
        self.events -= thread.events;
        self.deleted_events += thread.events;
    }
}

impl Shape {
    pub fn folder(self, data: &Path, scale: f64, seed: u64) -> PathBuf {
        data.join(format!("{}-x{scale}-seed{seed}", crate::name(self)))
    }

    /// Writes `folder/image`, and last the [`Facts`], whose file shows that the image is whole.
    pub fn generate(self, folder: &Path, scale: f64, seed: u64) -> Result<()> {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        let image = folder.join("image");
        let generator = Generator { image: &image, corpus: Corpus::new(seed), seed };
        let bytes = |size: f64| (size * scale) as u64;
        let mut facts = match self {
            Self::Ordinary => generator.rollouts(bytes(GB), ROLLOUT),
            Self::Large => generator.rollouts(bytes(10.0 * GB), ROLLOUT),
            Self::ManyFiles => generator.rollouts(bytes(GB), SMALL_ROLLOUT),
            Self::Paginated => generator.paginated(bytes(GB)),
            Self::OneFile => generator.one_file(bytes(2.0 * GB)),
            Self::FanOut75 => generator.fan_out(bytes(15e6), 75),
            Self::FanOut300 => generator.fan_out(bytes(15e6), 300),
            Self::LongLines => generator.long_lines(bytes(1.25e6)),
            Self::FewLogs => generator.logs(0),
            Self::ManyLogs => generator.logs(bytes(GB)),
            Self::Carving => generator.carving(bytes(GB)),
            Self::Disk => {
                let facts = generator.rollouts(bytes(0.04 * GB), ROLLOUT);
                let mut text = generator.session(0, Format::Legacy, Client::Terminal).text;
                crate::disk::write(&image.join("home"), bytes(3.96 * GB), &mut text)?;
                facts
            }
        };
        (facts.files, facts.bytes) = files_and_bytes(&image);
        Ok(fs::write(folder.join(Facts::FILE), serde_json::to_vec(&facts)?)?)
    }
}

struct Generator<'a> {
    image: &'a Path,
    corpus: Corpus,
    seed: u64,
}

impl Generator<'_> {
    fn session(&self, number: u64, format: Format, client: Client) -> Session<'_> {
        Session::start(&self.corpus, self.seed, number, format, client)
    }

    /// Legacy rollouts and nothing else, so that every peer reads the same bytes.
    fn rollouts(&self, bytes: u64, size: Size) -> Facts {
        std::thread::scope(|scope| {
            let lanes: Vec<_> = (0..LANES)
                .map(|lane| scope.spawn(move || self.lane(lane, bytes / LANES, size)))
                .collect();
            let facts = lanes.into_iter().map(|lane| lane.join().unwrap());
            facts.fold(Facts::default(), |all, lane| Facts {
                events: all.events + lane.events,
                longest_line: all.longest_line.max(lane.longest_line),
                session: all.session.or(lane.session),
                ..all
            })
        })
    }

    fn lane(&self, lane: u64, bytes: u64, size: Size) -> Facts {
        let (mut home, mut facts) = (Home::bare(self.image, "dev1"), Facts::default());
        let (mut number, mut written) = (lane, 0);
        while written < bytes {
            let mut session = self.session(number, Format::Legacy, Client::Terminal);
            let target = size.draw(&mut session.text.rng) as u64;
            session.grow_to(target);
            if (200_000..400_000).contains(&target) && written < bytes / 2 {
                facts.session = Some(session.thread.id.clone());
            }
            let mut threads = Vec::new();
            if target > 280_000 && session.chance(0.24) {
                let fork = session.thread.fork();
                threads.push(std::mem::replace(&mut session.thread, fork));
                session.grow_to(target.min(2_600_000) * 8 / 5);
            }
            threads.push(session.thread);
            for thread in &mut threads {
                home.save(thread);
                facts.count(thread);
                written += thread.bytes();
            }
            number += LANES;
        }
        facts
    }

    /// Paginated rollouts with their databases and `history.jsonl`. One thread in 50 is deleted.
    fn paginated(&self, bytes: u64) -> Facts {
        let (mut home, mut facts) = (Home::new(self.image, "dev1"), Facts::default());
        for number in 0.. {
            let mut session = self.session(number, Format::Paginated, Client::Terminal);
            let target = ROLLOUT.draw(&mut session.text.rng) as u64;
            session.grow_to(2 * target);
            home.save(&mut session.thread);
            home.stores().log(&chatter(&mut session, 100));
            facts.count(&session.thread);
            if number % 50 == 25 {
                home.delete(&session.thread);
                facts.count_deleted(&session.thread);
            }
            if files_and_bytes(self.image).1 >= bytes {
                break;
            }
        }
        home.close(Close::Killed);
        facts
    }

    fn one_file(&self, bytes: u64) -> Facts {
        let (mut home, mut facts) = (Home::bare(self.image, "dev1"), Facts::default());
        let mut session = self.session(0, Format::Legacy, Client::Terminal);
        while session.thread.bytes() < bytes {
            session.grow_to(session.thread.bytes() + 4_000_000);
            home.save_and_forget(&mut session.thread);
        }
        facts.count(&session.thread);
        facts
    }

    fn fan_out(&self, parent_bytes: u64, subagents: u32) -> Facts {
        let (mut home, mut facts) = (Home::bare(self.image, "dev1"), Facts::default());
        let mut parent = self.session(0, Format::Legacy, Client::Terminal);
        parent.grow_to(parent_bytes);
        let Session { thread: parent, text, .. } = &mut parent;
        parent.prompt(text.prose(PROMPT));
        for _ in 0..subagents {
            let mut child = parent.spawn(text.prose(PROMPT));
            child.command(&text.command(), text.code(ANSWER), 0).answer(text.prose(ANSWER));
            home.save(&mut child);
            facts.count(&child);
        }
        home.save(parent.answer(text.prose(ANSWER)));
        facts.count(parent);
        facts
    }

    /// A session of screenshots, each repeated by every later compaction.
    fn long_lines(&self, image_bytes: u64) -> Facts {
        let (mut home, mut facts) = (Home::bare(self.image, "dev1"), Facts::default());
        let Session { mut thread, mut text, .. } =
            self.session(0, Format::Legacy, Client::Terminal);
        for _ in 0..47 {
            let image = format!("data:image/png;base64,{}", text.base64(image_bytes as usize));
            thread.prompt_with(text.prose(PROMPT), Some(&image)).answer(text.prose(ANSWER));
            home.save_and_forget(thread.compact(text.prose(COMPACTION)));
        }
        facts.count(&thread);
        facts
    }

    /// Twenty sessions, and their log padded to `bytes`.
    fn logs(&self, bytes: u64) -> Facts {
        let (mut home, mut facts) = (Home::new(self.image, "dev1"), Facts::default());
        for number in 1..=20 {
            let mut session = self.session(number, Format::Paginated, Client::Terminal);
            session.grow_to(200_000);
            home.save(&mut session.thread);
            facts.count(&session.thread);
            while file_size(&home, "logs_2.sqlite") < bytes * number / 20 {
                home.stores().log(&chatter(&mut session, 2000));
            }
        }
        home.close(Close::Killed);
        facts
    }

    /// A `thread_history` database and a `-wal` of `bytes` each, with no rollouts. While the `-wal`
    /// grows, one thread in five of those that are only in it is deleted, and as many older ones.
    fn carving(&self, bytes: u64) -> Facts {
        let (mut home, mut facts) = (Home::new(self.image, "dev1"), Facts::default());
        let mut sessions =
            (0..).map(|number| self.session(number, Format::Paginated, Client::Headless));
        let mut add = |home: &mut Home, facts: &mut Facts| {
            let mut session = sessions.next().unwrap();
            session.grow_to(2_000_000);
            home.save_without_rollout(&mut session.thread);
            facts.count(&session.thread);
            session.thread
        };
        let mut older = Vec::new();
        while file_size(&home, "thread_history_1.sqlite") < bytes {
            older.push(add(&mut home, &mut facts));
        }
        home.stores().hold_checkpoints();
        let mut doomed = older.iter().step_by(5);
        while file_size(&home, "thread_history_1.sqlite-wal") < bytes {
            let newer = [(); 5].map(|()| add(&mut home, &mut facts));
            for thread in doomed.next().into_iter().chain(newer.first()) {
                home.stores().delete(&thread.id);
                facts.count_deleted(thread);
            }
        }
        home.close(Close::Killed);
        facts
    }
}

/// Log rows that tell of no event, as most do.
fn chatter(session: &mut Session, rows: u64) -> Vec<Log> {
    let Session { thread, text, .. } = session;
    let row = |row| {
        let message = text.code(LOG_MESSAGE);
        Log {
            time: MONDAY + row,
            level: "TRACE",
            target: text.rng.choice(LOG_TARGETS).unwrap(),
            body: format!("session_loop{{thread_id={}}}: polled state={message:?}", thread.id),
            thread: (row % 3 > 0).then(|| thread.id.clone()),
        }
    };
    (0..rows).map(row).collect()
}

fn file_size(home: &Home, name: &str) -> u64 {
    fs::metadata(home.folder().join(name)).map_or(0, |metadata| metadata.len())
}

fn files_and_bytes(folder: &Path) -> (u64, u64) {
    let entries = WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().metadata().unwrap());
    entries
        .filter(|entry| entry.is_file())
        .fold((0, 0), |(files, bytes), file| (files + 1, bytes + file.len()))
}
