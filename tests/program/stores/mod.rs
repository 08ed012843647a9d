//! What the databases add to the transcripts, live or carved.

mod carving;
mod conflicts;
mod event_ids;
mod logs;
mod losses;
mod requests;
mod sidecars;
mod tables;
mod untouched;

use crate::agent::{Home, MONDAY, Setup, Thread};
use crate::support::{HOME, Image};

const STORY: [&str; 4] = ["event", "turn_type", "command", "exit_code"];

/// A thread of `turns` turns, each with a prompt, a command and a reply that name `topic`.
fn thread(topic: &str, turns: usize, start: u64) -> Thread {
    let mut thread = Thread::start(Setup::default(), MONDAY + start);
    for turn in 0..turns {
        let output = format!("line of {topic} {turn}\n").repeat(20);
        thread.prompt(&format!("Look at {topic} {turn}."));
        thread
            .command(&format!("cat {topic}-{turn}"), &output, 0)
            .answer(&format!("Seen {topic} {turn}."));
    }
    thread
}

/// An image with one saved thread of two turns. Its databases are still open.
fn one_thread() -> (Image, Home, Thread) {
    let image = Image::new();
    let (mut home, mut thread) = (Home::new(image.root(), "dev1"), thread("apples", 2, 0));
    home.save(&mut thread);
    (image, home, thread)
}

fn sql(image: &Image, database: &str, script: &str) {
    let path = image.path(&format!("{HOME}/{database}"));
    rusqlite::Connection::open(path).unwrap().execute_batch(script).unwrap();
}
