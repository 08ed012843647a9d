//! `--raw` and `--raw-input`, on images that are laid out block by block.

mod beside;
mod formats;
mod fragments;
mod inputs;

use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::{Format, HOUR, Home, MONDAY, Setup, Thread};
use crate::support::{HOME, Image, Run, program};

const BLOCK: usize = 4096;
const STORY: [&str; 4] = ["session_id", "event", "turn_type", "text"];

/// Bytes with no filesystem around them.
struct Disk {
    bytes: Vec<u8>,
    folder: Image,
}

impl Disk {
    fn new() -> Self {
        Self { bytes: Vec::new(), folder: Image::new() }.noise()
    }

    /// Starts at a block, and is padded with NULs to the end of one.
    fn file(mut self, contents: impl AsRef<[u8]>) -> Self {
        self.bytes.extend(contents.as_ref());
        self.bytes.resize(self.bytes.len().next_multiple_of(BLOCK), 0);
        self
    }

    fn noise(self) -> Self {
        let mut block = [0; BLOCK];
        fastrand::Rng::with_seed(self.bytes.len() as u64).fill(&mut block);
        self.file(block)
    }

    /// Every file below `folder`, each in one piece.
    fn files_of(self, folder: &Path) -> Self {
        let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        let files = entries.filter_map(|entry| fs::read(entry.path()).ok());
        files.fold(self, |disk, file| disk.file(file).noise())
    }

    fn path(&self) -> PathBuf {
        let path = self.folder.path("disk.img");
        fs::write(&path, &self.bytes).unwrap();
        path
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> Run {
        Run::of(program().args(args).arg("--raw").arg(self.path())).expect_exit(0)
    }

    #[track_caller]
    fn beside(&self, image: &Image, args: &[&str]) -> Run {
        let mut command = program();
        command.args(args).arg(image.root()).arg("--raw-input").arg(self.path());
        Run::of(&mut command).expect_exit(0)
    }
}

/// A thread of `turns` turns, each with a prompt, a command and a reply that name `topic`.
fn thread(format: Format, topic: &str, turns: usize, hour: u64) -> Thread {
    let mut thread = Thread::start(Setup { format, ..Setup::default() }, MONDAY + hour * HOUR);
    talk(&mut thread, topic, turns);
    thread
}

fn talk(thread: &mut Thread, topic: &str, turns: usize) {
    for turn in 0..turns {
        let output = format!("line of {topic} {turn}\n").repeat(20);
        thread.prompt(&format!("Look at {topic} {turn}."));
        thread.command(&format!("cat {topic}-{turn}"), &output, 0);
        thread.answer(&format!("Seen {topic} {turn}."));
    }
}

/// An image with these threads' rollouts, and no database.
fn saved(threads: &mut [&mut Thread]) -> Image {
    let image = Image::new();
    let mut home = Home::bare(image.root(), "dev1");
    threads.iter_mut().for_each(|thread| home.save(thread));
    image
}

fn rollout(image: &Image, thread: &Thread) -> String {
    fs::read_to_string(image.path(&format!("{HOME}/{}", thread.path()))).unwrap()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}
