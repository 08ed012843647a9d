//! `collect`, `verify`, `inventory`, and archives as INPUT.

mod archive;
mod foreign;
mod inventory;
mod limits;
mod packing;
mod triage;
mod verify;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Image, Run, program};

type Members = BTreeMap<String, Vec<u8>>;

/// What `collect` made, in a folder of its own.
pub struct Case {
    folder: Image,
    pub run: Run,
}

impl Case {
    pub fn of(input: &Path, args: &[&str]) -> Self {
        let folder = Image::new();
        let run = Run::of(
            program().arg("collect").arg(input).args(args).arg("-o").arg(folder.path("case.zip")),
        );
        Self { folder, run }
    }

    #[track_caller]
    pub fn expect_exit(self, code: i32) -> Self {
        Self { run: self.run.expect_exit(code), ..self }
    }

    pub fn zip(&self) -> PathBuf {
        self.folder.path("case.zip")
    }

    pub fn read(&self, args: &[&str]) -> Run {
        Run::of(program().args(args).arg(self.zip()))
    }

    fn members(&self) -> Members {
        let mut zip = zip::ZipArchive::new(File::open(self.zip()).unwrap()).unwrap();
        let member = |index| {
            let (mut member, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
            member.read_to_end(&mut bytes).unwrap();
            (String::from_utf8(member.name_raw().to_vec()).unwrap(), bytes)
        };
        (0..zip::ZipArchive::new(File::open(self.zip()).unwrap()).unwrap().len())
            .map(member)
            .collect()
    }

    fn collection(&self) -> Value {
        serde_json::from_slice(&self.members()["collection.json"]).unwrap()
    }

    /// The manifest, as if a command had printed it.
    pub fn manifest(&self) -> Run {
        let stdout = String::from_utf8(self.members()["manifest.jsonl"].clone()).unwrap();
        Run { exit: None, stdout, stderr: String::new() }
    }

    /// Rewrites the zip as someone would who knows nothing of its hashes but the sidecar.
    fn tamper(self, change: impl FnOnce(&mut Members)) -> Self {
        let mut members = self.members();
        change(&mut members);
        std::fs::write(self.zip(), zip_of(members)).unwrap();
        std::fs::remove_file(self.folder.path("case.zip.sha256")).unwrap();
        self
    }
}

fn zip_of(members: impl IntoIterator<Item = (String, Vec<u8>)>) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The rows without the names of their files.
fn placeless(run: &Run) -> Vec<Value> {
    let mut rows = run.rows();
    for row in &mut rows {
        row.as_object_mut().unwrap().retain(|name, _| !name.ends_with("source_file"));
    }
    rows
}
