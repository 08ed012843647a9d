//! Other tools' archives as INPUT.

use std::fs;

use super::packing::{Files, Method, every_packing, read, tar_of, zip_with};
use super::zip_of;
use crate::support::rollout::Rollout;
use crate::support::{HOME, Image, Run, fixture};

/// One session below `home`, after some `others`.
fn files(home: &str, others: &[(&str, &str)]) -> Files {
    let rollout = Rollout::paginated(1).turn("hello");
    let others = others.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec()));
    others.chain([(format!("{home}/{}", rollout.path()), rollout.text().into())]).collect()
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
    // bzip2 decodes only whole blocks, so the cut comes after the first.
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

#[test]
fn a_zips_members_are_read_in_every_common_compression() {
    for method in Method::ALL {
        let run = read(&zip_with(method, files(HOME, &[]))).expect_exit(0);
        assert_eq!(run.events("prompt", &["text"]), ["hello"], "{method:?}");
    }
}

#[test]
fn damage_anywhere_in_a_compressed_stream_never_passes_for_other_contents() {
    let files = files(HOME, &[]);
    let [.., xz, bzip2] = every_packing(&files);
    let zips = Method::ALL.map(|method| zip_with(method, files.clone()));
    for whole in zips.into_iter().chain([xz, bzip2]) {
        for at in (whole.len() / 4..whole.len() * 2 / 3).step_by(61) {
            let mut bytes = whole.clone();
            bytes[at] ^= 0x55;
            let run = read(&bytes);
            let is_whole = run.exit == Some(0) && run.events("prompt", &["text"]) == ["hello"];
            assert!(is_whole || run.exit == Some(3), "byte {at}: {}", run.stderr);
        }
    }
}

#[test]
fn a_member_that_would_take_too_much_memory_or_time_is_named() {
    let whole = zip_with(Method::Lzma, files(HOME, &[]));
    let size_at = memchr::memmem::rfind(&whole, b"PK\x01\x02").unwrap() + 24;
    let dictionary_at = memchr::memmem::find(&whole, b"\x09\x14\x05\x00").unwrap() + 5;
    for (size, cause) in [
        (1u32 << 29, "dictionary is over the limit of 256 MiB"),
        (1 << 31, "expands over the limit"),
    ] {
        let mut bytes = whole.clone();
        bytes[size_at..][..4].copy_from_slice(&size.to_le_bytes());
        bytes[dictionary_at..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
        let run = read(&bytes).expect_exit(3);
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
}

/// One entry of 32 bytes, as for a file's Finder flags.
fn apple_double() -> Vec<u8> {
    let entry = [9u32, 38, 32].map(u32::to_be_bytes).concat();
    [&[0, 5, 0x16, 7, 0, 2, 0, 0][..], b"Mac OS X        ", &[0, 1], &entry, &[7; 32]].concat()
}

#[test]
fn the_attributes_that_macos_packs_are_no_evidence() {
    let mut files = files(HOME, &[]);
    files.push((format!("__MACOSX/{HOME}/rules/._default.rules"), apple_double()));
    let unpacked = files.iter().fold(Image::new(), |image, (name, bytes)| image.file(name, bytes));
    assert_eq!(unpacked.run(&["inventory"]).expect_exit(0).table(&["user"]), ["dev1"]);
    let expected = unpacked.timeline().table(&["event"]);
    files.push((format!("{HOME}/rules/._default.rules"), apple_double()));
    for bytes in every_packing(&files) {
        assert_eq!(read(&bytes).expect_exit(0).table(&["event"]), expected);
    }
}

#[test]
fn the_names_that_macos_uses_hide_nothing() {
    let rule = br#"prefix_rule(pattern=["curl"], decision="allow")"#;
    let mut files = files(&format!("__MACOSX/{HOME}"), &[]);
    files.push((format!("{HOME}/rules/._own.rules"), rule.into()));
    files.push((format!("{HOME}/rules/._padded.rules"), [apple_double(), rule.into()].concat()));
    for bytes in every_packing(&files) {
        let run = read(&bytes);
        assert_eq!(run.events("prompt", &["text"]), ["hello"]);
        for name in ["._own.rules", "._padded.rules"] {
            assert!(run.stdout.contains(name), "{name}: {}", run.stdout);
        }
    }
}

#[test]
fn each_damaged_archive_in_a_folder_is_named_and_gives_what_is_whole() {
    let mut zip = zip_of(files(HOME, &[("first.txt", "lost")]));
    zip[..20].fill(0);
    let mut tar = tar_of(files(HOME, &[]));
    tar[..512].fill(0);
    let damaged = [
        ("a.zip", &[][..]),
        ("b.ZIP", &zip),
        ("c.tar", &tar),
        ("d.tar.xz", b"<html>"),
        ("e.tgz", &[]),
    ];
    let image = damaged.iter().fold(Image::new(), |image, (name, bytes)| image.file(name, bytes));
    let image = image.file("._b.ZIP", apple_double()).file("notes.dat", "text").file("README", "");
    let run = image.run(&["timeline"]).expect_exit(3);
    for (name, _) in damaged {
        assert!(run.stderr.contains(name), "{name}: {}", run.stderr);
    }
    for name in ["._b", "notes", "README"] {
        assert!(!run.stderr.contains(name), "{}", run.stderr);
    }
    assert_eq!(run.events("prompt", &["text"]), ["hello"]);
}
