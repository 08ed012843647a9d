//! The times, zone, host and gaps that other collectors record.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;

use super::Case;
use super::packing::{Files, dated_tar_of, gzip};
use crate::support::{Image, Run};

const RULES: &str = "dev1/.openinterpreter/rules/default.rules";
const RULE: &str = r#"prefix_rule(pattern=["make"], decision="allow")"#;
const CHAT: &str = "dev1/.config/open-interpreter/conversations/Hi__January_10_2025_12-00-00.json";
const WRITTEN: u64 = 1_736_000_000;
const WRITTEN_UTC: &str = "2025-01-04T14:13:20.000Z";
/// A minute into a collection that began on 2025-07-01 at 10:00 UTC.
const COPIED: u64 = 1_751_364_060;

fn files(files: &[(&str, &str)]) -> Files {
    files.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec())).collect()
}

fn uac_log(values: &[&str]) -> String {
    values.iter().map(|value| format!("2025-07-01 12:00:00 +0200 INF {value}\n")).collect()
}

fn body_line(path: &str, mode: &str) -> String {
    format!("0|{path}|71|{mode}|1001|1002|48|0|{WRITTEN}|0|0\n")
}

fn uac(bodyfile: &str, collected: &[&str]) -> Files {
    let log = uac_log(&["Mount point: /mnt/disk"]);
    let mut files = files(&[("uac.log", &log), ("bodyfile/bodyfile.txt", bodyfile)]);
    files.extend(collected.iter().map(|path| (format!("[root]/{path}"), RULE.into())));
    files
}

/// The collection as `name.tar.gz` and as the folder `name`. The copy of the rules has the time
/// `of_rules`, and every other file that of the collection.
fn both_forms(name: &str, files: &Files, of_rules: u64) -> [Image; 2] {
    let modified = |name: &str| if name.ends_with(".rules") { of_rules } else { COPIED };
    let unpacked = files.iter().fold(Image::new(), |image, (path, bytes)| {
        let full = format!("{name}/{path}");
        let image = image.file(&full, bytes);
        let file = File::options().write(true).open(image.path(&full)).unwrap();
        file.set_modified(UNIX_EPOCH + Duration::from_secs(modified(path))).unwrap();
        image
    });
    let tar = gzip(&dated_tar_of(files.clone(), modified));
    [Image::new().file(&format!("{name}.tar.gz"), tar), unpacked]
}

/// The time of the rule's row, which is its file's.
#[track_caller]
fn assert_rule_time(name: &str, files: &Files, of_rules: u64, expected: &str) {
    for image in both_forms(name, files, of_rules) {
        assert_eq!(image.timeline().table(&["timestamp_utc"]), [expected], "{}", files[0].0);
        let case = Case::of(image.root(), &[]).expect_exit(0);
        let line = case.manifest().table(&["status", "modified", "changed"]);
        assert_eq!(line, [format!("collected | {expected} | -")], "{}", files[0].0);
    }
}

/// Each collector's output, with or without a record of the rules' time. The last file is the rules.
fn collections(is_listed: bool) -> Vec<Files> {
    let listed = |line: String| if is_listed { line } else { String::new() };
    let windows = format!("C:\\Users\\{}", RULES.replace('/', "\\"));
    let escaped = RULES.replace("/.", "/%2E");
    let copy_log = format!(
        "\u{feff}CopiedTimestamp,SourceFile,ModifiedOnUtc\r\n2025-07-01 10:00:00.1234567,C:\\x,\r\n{}",
        listed(format!("2025-07-01 10:00:01,\"{windows}\",2025-01-04 14:13:20.0000000\r\n"))
    );
    let manifest = json!({"archive_path": format!("fs/home/{RULES}"), "mtime": WRITTEN});
    let ours = json!({"OSPath": format!("/Users/{RULES}"), "Mtime": WRITTEN_UTC});
    let stock = json!({"SourceFile": format!(r"\\.\{windows}"), "Modified": WRITTEN_UTC});
    vec![
        uac(
            &listed(body_line(&format!("/mnt/disk/home/{RULES}"), "-rw-------")),
            &[&format!("home/{RULES}")],
        ),
        files(&[("2025-07-01T10_CopyLog.csv", &copy_log), (&format!("C/Users/{RULES}"), RULE)]),
        files(&[
            ("collection.json", r#"{"hostname": "ws-1", "started": "2025-07-01T10:00:00Z"}"#),
            ("manifest.jsonl", &listed(manifest.to_string())),
            (&format!("fs/home/{RULES}"), RULE),
        ]),
        files(&[
            ("client_info.json", r#"{"Hostname": "ws-1", "ClientStart": "2025-07-01T10:00:00Z"}"#),
            ("results/Generic.Collectors.File%2FUploads.json", &listed(stock.to_string())),
            (&format!("uploads/ntfs/%5C%5C.%5CC%3A/Users/{escaped}"), RULE),
        ]),
        files(&[
            ("client_info.json", r#"{"hostname": "ws-1"}"#),
            ("results/Custom.Files.json", &listed(ours.to_string())),
            (&format!("uploads/auto/Users/{escaped}"), RULE),
        ]),
    ]
}

#[test]
fn a_file_has_the_time_that_its_collector_lists() {
    collections(true).iter().for_each(|files| assert_rule_time("case", files, COPIED, WRITTEN_UTC));
}

#[test]
fn the_time_of_a_copy_is_no_files_time() {
    collections(false).iter().for_each(|files| assert_rule_time("case", files, COPIED, "-"));
    let without_log = files(&[(&format!("[root]/home/{RULES}"), RULE)]);
    assert_rule_time("case", &without_log, COPIED, "-");
}

#[test]
fn a_time_from_before_the_collection_is_the_files_own_except_in_a_servers_export() {
    let mut collections = collections(false);
    assert_rule_time("case", &collections.pop().unwrap(), WRITTEN, "-");
    collections.iter().for_each(|files| assert_rule_time("case", files, WRITTEN, WRITTEN_UTC));
}

#[test]
fn acquire_gives_its_host_and_start_by_its_name() {
    const NAME: &str = "ws_7.example.com_20250701100000";
    for root in ["$rootfs$/home", "C_/Users"] {
        let files = files(&[(&format!("fs/{root}/{RULES}"), RULE)]);
        assert_rule_time(NAME, &files, COPIED, "-");
        assert_rule_time(NAME, &files, WRITTEN, WRITTEN_UTC);
        for image in both_forms(NAME, &files, WRITTEN) {
            assert_eq!(image.timeline().table(&["host", "user"]), ["ws_7.example.com | dev1"]);
            // Acquire records no mode.
            assert_eq!(Case::of(image.root(), &[]).manifest().table(&["mode"]), ["-"]);
        }
        let [packed, folder] = both_forms("renamed", &files, WRITTEN).map(|it| it.timeline());
        assert_eq!(packed.table(&["host", "timestamp_utc"]), [format!("- | {WRITTEN_UTC}")]);
        assert_eq!(folder.table(&["host", "timestamp_utc"]), ["- | -"]);
    }
    let named = files(&[
        ("fs/$rootfs$/etc/hostname", "ws-8"),
        (&format!("fs/$rootfs$/home/{RULES}"), RULE),
    ]);
    for image in both_forms(NAME, &named, WRITTEN) {
        assert_eq!(image.timeline().table(&["host"]), ["ws-8"]);
        assert_eq!(image.run(&["--host-label", "given"]).table(&["host"]), ["given"]);
    }
}

#[test]
fn a_bodyfile_gives_the_mode_and_owner_and_allows_a_bar_in_a_name() {
    let path = "home/dev1/.openinterpreter/rules/a|b.rules";
    let files = uac(&body_line(&format!("/mnt/disk/{path}"), "-rwsr-x--T"), &[path]);
    let image = Image::new().file("case.tar", dated_tar_of(files, |_| COPIED));
    let line = Case::of(image.root(), &[]).manifest().table(&["modified", "mode", "uid", "gid"]);
    assert_eq!(line, [format!("{WRITTEN_UTC} | 5750 | 1001 | 1002")]);
}

#[test]
fn a_file_that_was_collected_by_another_path_keeps_its_time() {
    let line = |path: &str| body_line(&format!("/mnt/disk/{path}/{RULES}"), "-rw-------");
    let link = body_line("/mnt/disk/home -> data/people", "lrwxrwxrwx");
    for (bodyfile, users) in [
        (line("data/people") + &link, "home"),
        (line("System/Volumes/Data/Users"), "Users"),
        (line("System/Volumes/Data/Users") + &line("Users"), "Users"),
    ] {
        let files = uac(&bodyfile, &[&format!("{users}/{RULES}")]);
        assert_rule_time("case", &files, COPIED, WRITTEN_UTC);
    }
}

#[test]
fn records_that_disagree_give_no_time_and_other_lines_cost_nothing() {
    let line = body_line(&format!("/mnt/disk/home/{RULES}"), "-rw-------");
    let collected = [&*format!("home/{RULES}")];
    let forged = line.replace(&WRITTEN.to_string(), "1600000000");
    assert_rule_time("case", &uac(&(forged + &line), &collected), COPIED, "-");
    let noise = format!("|||||||||\n\n{}\n{line}", "x".repeat(3 << 20));
    assert_rule_time("case", &uac(&noise, &collected), COPIED, WRITTEN_UTC);
}

#[test]
fn the_zone_is_the_flags_then_the_disks_then_the_logs() {
    let chat = r#"[{"role": "user", "type": "message", "content": "Hi"}]"#;
    let time = |mut files: Files, root: &str, args: &[&str]| {
        files.push((format!("{root}/home/{CHAT}"), chat.into()));
        let [packed, _] = both_forms("case", &files, COPIED);
        packed.run(args).expect_exit(0).events("prompt", &["timestamp_utc"]).concat()
    };
    let log = |values: &[&str]| files(&[("uac.log", &uac_log(values))]);
    let tokyo = tzdb_data::find_raw(b"Asia/Tokyo").unwrap();
    let with_disk = |mut files: Files, root: &str| {
        files.push((format!("{root}/etc/localtime"), tokyo.into()));
        files
    };
    let at = |hour: &str| format!("2025-01-10T{hour}:00:00.000Z");
    let named = log(&["Time zone: America/Chicago", "Mount point: /"]);
    assert_eq!(time(named.clone(), "[root]", &[]), at("18"));
    let both = with_disk(named, "[root]");
    assert_eq!(time(both.clone(), "[root]", &[]), at("03"));
    assert_eq!(time(both, "[root]", &["--timezone", "UTC"]), at("12"));
    assert_eq!(time(log(&["Time zone: unknown", "Mount point: /"]), "[root]", &[]), at("10"));
    assert_eq!(time(log(&["Time zone: unknown", "Mount point: /mnt/disk"]), "[root]", &[]), "-");

    let offline =
        files(&[("client_info.json", r#"{"Hostname": "ws-1", "LocalTZOffset": -18000}"#)]);
    assert_eq!(time(offline.clone(), "uploads/auto", &[]), at("17"));
    assert_eq!(time(with_disk(offline, "uploads/auto"), "uploads/auto", &[]), at("03"));
}

fn inventories(files: &Files) -> [Run; 2] {
    both_forms("case", files, COPIED).map(|image| image.run(&["inventory"]))
}

#[test]
fn a_listed_home_that_was_not_collected_is_named() {
    let body = |path: &str, mode| body_line(&format!("/mnt/disk/{path}"), mode);
    let history = "Users/dev2/.openinterpreter/history.jsonl";
    let row =
        json!({"OSPath": format!("C:\\{}", history.replace('/', "\\")), "Mtime": WRITTEN_UTC});
    let skipped =
        format!("SourceFile,SourceFileSha1,Reason\nC:\\{},AB,Deduped", history.replace('/', "\\"));
    let support = "Users/dev2/Library/Application Support/open-interpreter";
    for (files, expected) in [
        (
            uac(&body("root/.openinterpreter", "drwx------"), &[]),
            "/root/.openinterpreter is in".into(),
        ),
        (
            uac(&body(&format!("{support}/conversations/a.json"), "-rw-------"), &[]),
            format!("/{support} is in"),
        ),
        (
            uac(&body("srv/ci/.openinterpreter/sessions/rollout-1.jsonl", "-rw-------"), &[]),
            "/srv/ci/.openinterpreter is in".into(),
        ),
        (
            uac(
                &body("home/dev1/.openinterpreter/history.jsonl", "-rw-------"),
                &[&format!("home/{RULES}")],
            ),
            "/home/dev1/.openinterpreter was collected without history.jsonl".into(),
        ),
        (
            files(&[("uploads.json", ""), ("results/Finder.json", &row.to_string())]),
            r"C:\Users\dev2\.openinterpreter is in".into(),
        ),
        (
            files(&[("1_CopyLog.csv", ""), ("1_SkipLog.csv.csv", &skipped)]),
            r"C:\Users\dev2\.openinterpreter is in".into(),
        ),
    ] {
        for run in inventories(&files) {
            let run = run.expect_exit(3);
            assert!(run.stderr.contains(&expected), "{expected}: {}", run.stderr);
        }
    }
}

#[test]
fn a_listed_file_that_gives_no_rows_is_not_missed() {
    let paths = [
        "home/dev1/.openinterpreter/auth.json",
        "home/dev1/.openinterpreter/packages/standalone/config.toml",
        "home/dev1/src/app/.openinterpreter/config.toml",
        "home/dev1/.codex/history.jsonl",
        "home/dev1/.ipython/profile_default/history.sqlite",
    ];
    let bodyfile = paths.map(|path| body_line(&format!("/mnt/disk/{path}"), "-rw-------")).concat();
    for run in inventories(&uac(&bodyfile, &[&format!("home/{RULES}")])) {
        assert_eq!(run.expect_exit(0).table(&["user"]), ["dev1"]);
    }
}
