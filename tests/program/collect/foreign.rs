//! Other tools' archives as INPUT.

use std::fs;
use std::io::Write;

use super::zip_of;
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, fixture, program};

type Files = Vec<(String, Vec<u8>)>;

/// One session below `home`, after some `others`.
fn files(home: &str, others: &[(&str, &str)]) -> Files {
    let rollout = Rollout::paginated(1).turn("hello");
    let others = others.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec()));
    others.chain([(format!("{home}/{}", rollout.path()), rollout.text().into())]).collect()
}

fn tar_of(files: Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The timeline of a file whose name tells nothing. No scratch file may be left.
fn read(bytes: &[u8]) -> Run {
    let (image, scratch) = (Image::new().file("evidence", bytes), Image::new());
    let run = Run::of(program().arg(image.path("evidence")).arg("--temp-dir").arg(scratch.root()));
    assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 0);
    run
}

fn every_packing(files: &Files) -> [Vec<u8>; 4] {
    let tar = tar_of(files.clone());
    [zip_of(files.clone()), gzip(&tar), zstd::encode_all(&tar[..], 1).unwrap(), tar]
}

#[test]
fn triage_layouts_give_their_host_and_user_packed_or_unpacked() {
    let doubleagent = r#"{"hostname": "ws-4", "mode": "live"}"#;
    for (files, expected) in [
        (files(HOME, &[("etc/hostname", "ws-0")]), "ws-0 | dev1"),
        (
            files(&format!("[root]/{HOME}"), &[("uac.log", "2026-03-02 INF Hostname: ws-1\n")]),
            "ws-1 | dev1",
        ),
        (files("C/Users/dev2/.openinterpreter", &[("2026-03-02T09_CopyLog.csv", "")]), "- | dev2"),
        (
            files(
                "uploads/auto/C%3A/Users/dev3/%2Eopeninterpreter",
                &[("client_info.json", r#"{"Hostname": "ws-3"}"#)],
            ),
            "ws-3 | dev3",
        ),
        (files(&format!("fs/{HOME}"), &[("collection.json", doubleagent)]), "ws-4 | dev1"),
    ] {
        let unpacked =
            files.iter().fold(Image::new(), |image, (name, bytes)| image.file(name, bytes));
        for run in
            every_packing(&files).map(|bytes| read(&bytes)).into_iter().chain([unpacked.timeline()])
        {
            let prompts = run.expect_exit(0).events("prompt", &["host", "user", "agent"]);
            assert_eq!(prompts, [format!("{expected} | open-interpreter")]);
        }
    }
}

#[test]
fn databases_and_their_wal_are_read_from_any_packing() {
    let root = fixture("workstation");
    let file = |entry: walkdir::DirEntry| {
        let name = entry.path().strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
        Some((name, fs::read(entry.path()).ok()?))
    };
    let files: Files =
        walkdir::WalkDir::new(&root).into_iter().flatten().filter_map(file).collect();
    let fields = ["user", "session_id", "event", "recovered_from", "text"];
    // These archives have no file times, which a legacy chat's first row tells.
    let table = |run: Run| run.select(|row| row["event"] != "session_start", &fields);
    let expected = table(Run::with_args([&root]));
    for bytes in every_packing(&files) {
        assert_eq!(table(read(&bytes).expect_exit(0)), expected);
    }
}

#[test]
fn a_cut_tar_gives_what_it_holds() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut files = files(HOME, &[]);
    files.push((format!("{HOME}/log/a.log"), (0..900_000).map(|_| rng.u8(..)).collect()));
    for bytes in &every_packing(&files)[1..] {
        let run = read(&bytes[..bytes.len() / 2]).expect_exit(3);
        assert_eq!(run.events("prompt", &["text"]), ["hello"]);
    }
}

#[test]
fn a_members_name_leads_nowhere() {
    let image =
        Image::new().file("deep/down/case.zip", zip_of(files(&format!("../../{HOME}"), &[])));
    assert_eq!(image.timeline().events("prompt", &["user", "text"]), ["dev1 | hello"]);
    assert!(!image.root().join("home").exists());
}

#[test]
fn what_cannot_be_opened_is_named_with_advice() {
    let mut encrypted = zip_of(files(HOME, &[]));
    let directory = memchr::memmem::rfind(&encrypted, b"PK\x01\x02").unwrap();
    encrypted[directory + 8] |= 1;
    for (bytes, advice) in [
        (&b"EVF\t\r\n\xff\0"[..], "an EWF (E01) disk image: mount it read-only"),
        (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive: unpack it"),
        (&encrypted, "an encrypted zip: unpack it with its password"),
        (&encrypted[..100], "a zip that is cut short"),
    ] {
        let run = read(bytes).expect_exit(3);
        assert!(run.stderr.contains(advice), "{}", run.stderr);
    }
}
