//! What each fuzz target does with its input. Built into the library as `fuzzing`, to reach its
//! private parts. Besides panics, each checks what must hold for any input.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use crate::analyze::shell;
use crate::catalog::programs::Language;
use crate::discover::raw::Scanning;
use crate::discover::{self, AgentChoice, Request};
use crate::model::{Fact, Stats};
use crate::read::lines::{Chunks, Piece};
use crate::read::shell::Dialect;
use crate::timeline::{self, Options};

const WAL_MAGIC: [u8; 3] = [0x37, 0x7f, 0x06];

/// Every line that `serde_json` takes for an object is a record.
pub fn lines(bytes: &[u8]) {
    // A clean first line settles the encoding and the layout.
    let plain = [b"{\"first\":1}\n", bytes].concat();
    let records = record_lines(plain.clone());
    for (line, text) in (1..).zip(plain.split(|&byte| byte == b'\n')) {
        let is_object =
            serde_json::from_slice(text).is_ok_and(|json| serde_json::Value::is_object(&json));
        assert!(!is_object || records.contains(&line), "line {line} is lost");
    }
    record_lines(bytes.to_vec());
}

fn record_lines(bytes: Vec<u8>) -> Vec<u64> {
    let (size, mut lines) = (bytes.len() as u64, Vec::new());
    for chunk in Chunks::new(Ok(Box::new(Cursor::new(bytes))), size) {
        chunk.pieces(
            |_| true,
            |place, piece| {
                if let Piece::Record(_) = piece {
                    lines.push(place.line);
                }
            },
        );
    }
    assert!(lines.is_sorted());
    lines
}

/// A form feed starts another rollout, so that forks meet their parents.
pub fn rollout(bytes: &[u8]) {
    let path =
        |n| format!("rollout-2026-03-02T09-00-0{n}-019cad9a-a880-7000-8000-00000000000{n}.jsonl");
    let files = bytes.splitn(4, |&byte| byte == 0x0c).enumerate();
    read(
        files.map(|(n, bytes)| (format!(".openinterpreter/archived_sessions/{}", path(n)), bytes)),
    );
}

pub fn rules(bytes: &[u8]) {
    read([(".openinterpreter/rules/default.rules", bytes)]);
}

pub fn legacy(bytes: &[u8]) {
    read([(".config/open-interpreter/conversations/A__March_02_2026_09-00-00.json", bytes)]);
}

/// The input is a database, a WAL, or one after the other. Stores are told apart by their tables.
pub fn carver(bytes: &[u8]) {
    let mut pages = (0..bytes.len()).step_by(512);
    let wal_start = pages.find(|&at| bytes[at..].starts_with(&WAL_MAGIC));
    let (database, wal) = bytes.split_at(wal_start.unwrap_or(bytes.len()));
    let has = |table: &str| memchr::memmem::find(bytes, table.as_bytes()).is_some();
    let name = match (has("TABLE logs"), has("TABLE threads")) {
        (true, _) => "logs_2",
        (_, true) => "state_5",
        _ => "thread_history_1",
    };
    let path = format!(".openinterpreter/{name}.sqlite");
    read([(format!("{path}-wal"), wal), (path, database)]);
}

/// The input is a disk image.
pub fn raw(bytes: &[u8]) {
    let image = tempfile::NamedTempFile::new().unwrap();
    fs::write(&image, bytes).unwrap();
    let raw_inputs = vec![image.path().to_owned()];
    check(&Request { reads_files: false, raw_inputs, ..request(Vec::new()) });
}

pub fn shell(bytes: &[u8]) {
    let source = String::from_utf8_lossy(bytes);
    for dialect in [Dialect::Posix, Dialect::PowerShell, Dialect::Cmd] {
        shell::outline(&source, dialect);
    }
    for language in [Language::Posix, Language::PowerShell, Language::Cmd, Language::Code] {
        let stages = shell::split(&source, language, "/home/dev1").stages;
        for stage in &stages {
            assert!(stage.upstream.end <= stages.len());
            assert!(stage.parent.is_none_or(|parent| parent < stages.len()));
        }
    }
}

/// A script that is said to be complete calls tools directly.
pub fn script(bytes: &[u8]) {
    let script = crate::read::script::read(&String::from_utf8_lossy(bytes));
    assert!(!script.is_complete || script.calls.iter().all(|call| !call.tool.contains('.')));
}

/// Checks a user's home with these files.
fn read<'a>(files: impl IntoIterator<Item = (impl AsRef<Path>, &'a [u8])>) {
    let image = tempfile::tempdir().unwrap();
    for (path, bytes) in files {
        let path = image.path().join("home/dev1").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    check(&request(vec![image.path().to_owned()]));
}

fn request(inputs: Vec<PathBuf>) -> Request {
    Request {
        inputs,
        reads_files: true,
        raw_inputs: Vec::new(),
        agent: AgentChoice::All,
        all_users: false,
        host_label: None,
        zone: None,
        temp_dir: None,
    }
}

/// Runs the timeline. Each row's text must be fit to be written out as it is, and each row must be
/// counted.
fn check(request: &Request) {
    let options =
        Options { threads: 1, carve: true, previews: true, sessions: Vec::new(), new_part: None };
    let (mut evidence, mut stats, mut rows) =
        (discover::find(request).unwrap(), Stats::default(), 0);
    let scanning = Scanning { threads: 1, expect: &|_| {}, progress: &|_| Ok(()) };
    evidence.scan_raw(request, &scanning).unwrap();
    let mut sink = |fact| {
        if let Fact::Row(row) = fact {
            let mut json = vec![b'"'];
            row.text.as_slice().write(crate::model::Quoting::Json, &mut json);
            json.push(b'"');
            let text: String = serde_json::from_slice(&json).unwrap();
            assert_eq!(text, row.text.decode());
            rows += 1;
        }
        Ok(())
    };
    timeline::run(&evidence, &options, &|_| {}, &mut stats, &mut sink).unwrap();
    assert_eq!(stats.rows, rows);
}

#[test]
fn what_must_hold_for_any_input_holds_for_the_sample() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/workstation/home/dev2");
    let files = walkdir::WalkDir::new(sample).into_iter().flatten();
    for bytes in files.filter_map(|file| fs::read(file.path()).ok()) {
        [lines, rollout, rules, legacy, carver, raw, shell, script]
            .iter()
            .for_each(|driver| driver(&bytes));
    }
}
