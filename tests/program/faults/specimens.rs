//! A small file of each kind. Each of its events holds a marker such as `MK03`.

use std::fs;
use std::io::Write;
use std::ops::Range;

use regex::bytes::Regex;
use serde_json::json;

use crate::agent::{Client, Close, Home, MONDAY, Setup, Thread};
use crate::support::Image;
use crate::support::rollout::{EPOCH_SECS, Rollout, stamp, thread_id};

const PAGE: usize = 4096;
const TABLE_LEAF: u8 = 0x0d;
const WAL_HEADER: usize = 32;
const WAL_FRAME: usize = 24 + PAGE;

pub struct Specimen {
    /// Below the user's home.
    pub path: String,
    pub bytes: Vec<u8>,
    /// A file that must lie beside it.
    pub companion: Option<(String, Vec<u8>)>,
    pub records: Vec<Record>,
    /// Whether the file, cut to these bytes, could have been written so. Any other cut is damage.
    pub looks_whole: fn(&[u8]) -> bool,
}

/// One copy of an event.
pub struct Record {
    pub marker: String,
    /// The event must appear while these bytes are unharmed.
    pub needs: Vec<Range<usize>>,
}

impl Specimen {
    /// `needs` says what the marker at an offset depends on.
    fn new(
        path: &str,
        bytes: impl Into<Vec<u8>>,
        looks_whole: fn(&[u8]) -> bool,
        needs: impl Fn(&[u8], usize) -> Vec<Range<usize>>,
    ) -> Self {
        let bytes = bytes.into();
        let records = markers(&bytes).into_iter();
        let records =
            records.map(|(at, marker)| Record { marker, needs: needs(&bytes, at) }).collect();
        Self { path: path.to_owned(), bytes, companion: None, records, looks_whole }
    }

    fn lines(name: &str, text: String) -> Self {
        Self::new(&in_home(name), text, ends_with_json_line, line_at)
    }
}

fn markers(bytes: &[u8]) -> Vec<(usize, String)> {
    let marker = Regex::new("MK[0-9]{2}").unwrap();
    let found = marker.find_iter(bytes);
    found.map(|found| (found.start(), String::from_utf8_lossy(found.as_bytes()).into())).collect()
}

fn in_home(name: &str) -> String {
    format!(".openinterpreter/{name}")
}

fn line_at(bytes: &[u8], at: usize) -> Vec<Range<usize>> {
    let start = memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |newline| newline + 1);
    only(start..at + memchr::memchr(b'\n', &bytes[at..]).unwrap())
}

fn only(range: Range<usize>) -> Vec<Range<usize>> {
    vec![range]
}

fn whole_file(bytes: &[u8], _: usize) -> Vec<Range<usize>> {
    only(0..bytes.len())
}

fn is_json(bytes: &[u8]) -> bool {
    bytes.is_empty() || serde_json::from_slice::<serde_json::Value>(bytes).is_ok()
}

fn ends_with_json_line(bytes: &[u8]) -> bool {
    is_json(bytes.rsplit(|&byte| byte == b'\n').next().unwrap())
}

fn transcript(rollout: Rollout) -> Rollout {
    rollout.turn("MK01 Größe 🛒").command("c1", "cat MK02", "MK03 \"a\"\n", 0).reply("MK04")
}

pub fn legacy_rollout() -> Specimen {
    let rollout = transcript(Rollout::legacy(1));
    Specimen::lines(&rollout.path(), rollout.text())
}

pub fn paginated_rollout() -> Specimen {
    let rollout = transcript(Rollout::paginated(1));
    Specimen::lines(&rollout.path(), rollout.text())
}

/// Each line is a block, which needs all the blocks before it.
pub fn compressed_rollout() -> Specimen {
    let rollout = transcript(Rollout::legacy(1));
    let mut encoder = zstd::Encoder::new(Vec::new(), 3).unwrap();
    let mut records = Vec::new();
    for line in rollout.text().split_inclusive('\n') {
        encoder.write_all(line.as_bytes()).and_then(|()| encoder.flush()).unwrap();
        let record = |(_, marker)| Record { marker, needs: only(0..encoder.get_ref().len()) };
        records.extend(markers(line.as_bytes()).into_iter().map(record));
    }
    let (path, bytes) = (in_home(&(rollout.path() + ".zst")), encoder.finish().unwrap());
    Specimen { path, bytes, companion: None, records, looks_whole: <[u8]>::is_empty }
}

pub fn history() -> Specimen {
    let line =
        |n| json!({"session_id": thread_id(1), "ts": EPOCH_SECS + n, "text": format!("MK0{n} é")});
    Specimen::lines("history.jsonl", (1..4).map(|n| format!("{}\n", line(n))).collect())
}

pub fn session_index() -> Specimen {
    let line = |n| json!({"id": thread_id(n), "thread_name": format!("MK0{n}"), "updated_at": stamp(EPOCH_SECS)});
    Specimen::lines("session_index.jsonl", (1..3).map(|n| format!("{}\n", line(n))).collect())
}

/// An open quote or bracket can swallow what follows it, so a rule needs all before it.
pub fn rules() -> Specimen {
    let text = "prefix_rule(pattern=[\"MK01\", \"-f\"], decision=\"allow\")\n\
                network_rule(host='MK02.test', protocol='https', decision='allow')\n";
    let looks_whole = |bytes: &[u8]| {
        let last = bytes.rsplit(|&byte| byte == b'\n').next().unwrap();
        last.ends_with(b")") || !last.contains(&b'(')
    };
    let needs = |bytes: &[u8], at| only(0..line_at(bytes, at)[0].end + 1);
    Specimen::new(&in_home("rules/default.rules"), text, looks_whole, needs)
}

pub fn config() -> Specimen {
    let text = "sandbox_mode = \"read-only\"\nnotify = [\"MK01\", \"é\"]\n\n\
                [mcp_servers.notes]\ncommand = 'MK02'\n";
    let looks_whole = |bytes: &[u8]| toml::from_slice::<toml::Table>(bytes).is_ok();
    Specimen::new(&in_home("config.toml"), text, looks_whole, whole_file)
}

pub fn hooks() -> Specimen {
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "MK01"}]}]}});
    Specimen::new(&in_home("hooks.json"), hooks.to_string(), is_json, whole_file)
}

pub fn legacy_conversation() -> Specimen {
    let text = r#"[{"role": "user", "type": "message", "content": "MK01 \ud83d\uded2"},
        {"role": "assistant", "type": "code", "format": "shell", "content": "cat MK02"},
        {"role": "computer", "type": "console", "format": "output", "content": "MK03\n"},
        {"role": "assistant", "type": "message", "content": "MK04"}]"#;
    let path = ".config/open-interpreter/conversations/Hello__March_02_2026_09-00-00.json";
    let needs = |bytes: &[u8], at| only(0..at + memchr::memchr(b'}', &bytes[at..]).unwrap() + 1);
    Specimen::new(path, text, is_json, needs)
}

const DATABASE: &str = "thread_history_1.sqlite";

/// The files of a database whose thread has lost its rollout.
fn projection(close: Close) -> impl Fn(&str) -> Vec<u8> {
    let image = Image::new();
    let mut home = Home::new(image.root(), "dev1");
    home.stores().hold_checkpoints();
    let mut thread = Thread::start(Setup { client: Client::Headless, ..Setup::default() }, MONDAY);
    for turn in 1..4 {
        let padding = "so ".repeat(400);
        thread.prompt(&format!("MK{turn}1 {padding}")).answer(&format!("MK{turn}2 {padding}"));
    }
    home.save_without_rollout(&mut thread);
    home.close(close);
    move |name| fs::read(image.root().join(crate::support::HOME).join(name)).unwrap()
}

/// A row needs its page, and the first one for the schema. Nothing is expected of the stale copies
/// in a page that is no longer a leaf.
pub fn database() -> Specimen {
    let needs = |bytes: &[u8], at: usize| match at - at % PAGE {
        page if bytes[page] == TABLE_LEAF => vec![0..PAGE, page..page + PAGE],
        _ => only(0..bytes.len()),
    };
    Specimen::new(&in_home(DATABASE), projection(Close::Cleanly)(DATABASE), <[u8]>::is_empty, needs)
}

/// A crash cuts a WAL anywhere, so no cut is damage.
pub fn wal() -> Specimen {
    let (file, name) = (projection(Close::Killed), format!("{DATABASE}-wal"));
    let needs = |_: &[u8], at: usize| {
        let start = at - (at - WAL_HEADER) % WAL_FRAME;
        vec![0..WAL_HEADER, start..start + WAL_FRAME]
    };
    let companion = Some((in_home(DATABASE), file(DATABASE)));
    Specimen { companion, ..Specimen::new(&in_home(&name), file(&name), |_| true, needs) }
}
