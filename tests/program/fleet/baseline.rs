use std::fs;

use serde_json::json;

use super::{PIPED, collect, config, disk, work};
use crate::support::rollout::{EPOCH_SECS, Rollout, thread_id};
use crate::support::{Image, Run, fixture, program};

const TABLES: [&str; 8] =
    ["timeline", "actions", "sessions", "changes", "network", "hunt", "incidents", "inventory"];

fn since(earlier: impl AsRef<[u8]>, image: &Image, args: &[&str]) -> Run {
    let folder = Image::new().file("earlier.jsonl", earlier);
    Run::of(
        program().args(args).arg(image.root()).arg("--baseline").arg(folder.path("earlier.jsonl")),
    )
}

#[test]
fn no_table_has_a_new_row_in_an_archive_or_a_copy_with_other_times() {
    let (sample, copy) = (fixture("workstation"), Image::new());
    for entry in
        walkdir::WalkDir::new(&sample).into_iter().flatten().filter(|it| it.path().is_file())
    {
        let path = entry.path().strip_prefix(&sample).unwrap().to_str().unwrap();
        fs::write(copy.path(path), fs::read(entry.path()).unwrap()).unwrap();
    }
    let archive = Image::new();
    collect(&copy, &archive, "case.zip", &[]);
    for table in TABLES {
        let first = Run::of(program().arg(table).arg(&sample)).expect_exit(0);
        assert!(!first.rows().is_empty(), "{table}");
        for image in [&copy, &archive] {
            let run = since(&first.stdout, image, &[table]).expect_exit(0);
            assert_eq!(run.stdout, "", "{table}");
            let counted = format!("{} in the baseline left out", first.rows().len());
            assert!(run.stderr.contains(&counted), "{table}: {}", run.stderr);
        }
    }
}

#[test]
fn a_repeat_and_an_old_event_that_turns_up_late_are_new() {
    let image = disk("ws-1", Some(&work(5)));
    let (rows, sessions) = (image.timeline().stdout, image.run(&["sessions"]).stdout);
    let old = json!({"session_id": thread_id(1), "ts": EPOCH_SECS, "text": "From last month."});
    let image = image
        .rollout(&work(5).command("c2", PIPED, "", 0))
        .home_file("history.jsonl", format!("{old}\n"));
    assert_eq!(
        since(rows, &image, &[]).table(&["turn_type", "tool_use_id"]),
        ["tool_use | c2", "tool_result | c2", "user | -"]
    );
    assert_eq!(since(sessions, &image, &["sessions"]).table(&["tool_calls"]), ["2", "0"]);
}

#[test]
fn the_same_event_on_another_host_is_new() {
    let first = disk("ws-1", Some(&work(1))).timeline();
    let other = since(&first.stdout, &disk("ws-2", Some(&work(1))), &[]);
    assert_eq!(other.table(&["event_id"]), first.table(&["event_id"]));
}

#[test]
fn a_setting_is_new_only_if_its_value_is() {
    let week = |policy: &str| {
        let toml = format!("approval_policy = '{policy}'\nsandbox_mode = 'read-only'\n");
        config(disk("ws-1", None), &toml)
    };
    let (first, folder) = (week("on-request").timeline().stdout, Image::new());
    collect(&week("on-request"), &folder, "1.zip", &[]);
    collect(&week("never"), &folder, "2.zip", &[]);
    for image in [&week("never"), &folder] {
        let new = since(&first, image, &[]).table(&["text"]);
        assert!(matches!(&new[..], [only] if only.contains("never")), "{new:?}");
    }
}

#[test]
fn a_server_s_variable_with_another_value_is_new() {
    let with = |value: &str| {
        let toml = format!("[mcp_servers.a]\ncommand = 'node'\nenv.NODE_OPTIONS = '{value}'\n");
        config(disk("ws-1", None), &toml)
    };
    let first = with("--no-warnings").timeline().stdout;
    assert_eq!(since(first, &with("--require /tmp/a.js"), &[]).table(&["mcp_server"]), ["a"]);
}

#[test]
fn a_secret_from_the_settings_is_new_once_a_conversation_holds_it() {
    let token = format!("ghp_{}", "Fk7eQ2".repeat(6));
    let image =
        config(disk("ws-1", None), &format!("[mcp_servers.a.env]\nGITHUB_TOKEN = '{token}'\n"));
    let args = ["hunt", "--rule", "secret-exposed"];
    let first = image.run(&args);
    assert_eq!(first.table(&["sent_to"]), ["[]"]);
    let printed = |thread| Rollout::legacy(thread).turn("go").command("c1", "env", &token, 0);
    let image = image.rollout(&printed(1));
    let second = since(first.stdout, &image, &args);
    assert_eq!(second.table(&["sent_to"]), [r#"["acme"]"#]);
    assert_eq!(since(second.stdout, &image.rollout(&printed(2)), &args).stdout, "");
}

#[test]
fn an_equal_setting_in_another_project_is_the_new_one() {
    let with = |image: Image, thread, project: &str| {
        image
            .rollout(&Rollout::legacy(thread).header(json!({"cwd": format!("/srv/{project}")})))
            .file(
                &format!("srv/{project}/.openinterpreter/config.toml"),
                "approval_policy = 'never'",
            )
    };
    let image = with(disk("ws-1", None), 1, "b");
    let first = image.timeline().stdout;
    let new = since(first, &with(image, 2, "a"), &["--event", "permission_setting"]);
    assert_eq!(new.table(&["project_path"]), ["/srv/a"]);
}

#[test]
fn a_filter_on_accounts_changes_no_id() {
    let rollout = work(1);
    let image = disk("ws-1", Some(&rollout))
        .file(&format!("home/dev2/.openinterpreter/{}", rollout.path()), rollout.text());
    assert_eq!(since(image.timeline().stdout, &image, &["--user", "dev2"]).stdout, "");
}

#[test]
fn sums_and_verdicts_are_of_the_new_rows() {
    let image = disk("ws-1", Some(&work(1)));
    let earlier: String = TABLES.iter().map(|table| image.run(&[table]).stdout).collect();
    for table in ["hunt", "incidents"] {
        since(&earlier, &image, &[table, "--fail-on", "high", "-f", "text"]).expect_exit(0);
    }
    let image = image.rollout(&work(2));
    since(&earlier, &image, &["hunt", "--fail-on", "high"]).expect_exit(4);
    for (args, count) in [
        (["hunt", "--by", "rule"], "findings"),
        (["actions", "--by", "tool"], "calls"),
        (["sessions", "--by", "host"], "sessions"),
        (["network", "--by", "destination"], "calls"),
    ] {
        let counts = since(&earlier, &image, &args).table(&[count]);
        assert!(!counts.is_empty() && counts.iter().all(|it| it == "1"), "{args:?}: {counts:?}");
    }
}

#[test]
fn a_baseline_reads_alike_however_it_was_saved() {
    let image = disk("ws-1", Some(&work(1)));
    let run = image.timeline();
    let windows = format!("\u{feff}{}", run.stdout.replace('\n', "\r\n"));
    let ids = |row: &serde_json::Value| json!({"event_id": row["event_id"], "host": row["host"]});
    for saved in [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        run.stdout.trim_end().into(),
        run.stdout.replace('\n', "\n\n").into(),
        run.rows().iter().map(|row| format!("{:#}\n", ids(row))).collect::<String>().into(),
        zstd::encode_all(run.stdout.as_bytes(), 1).unwrap(),
    ] {
        assert_eq!(since(saved, &image, &[]).expect_exit(0).stdout, "");
    }
    assert_eq!(since("", &image, &[]).stdout, run.stdout);
}

#[test]
fn a_baseline_that_cannot_be_trusted_is_refused_before_any_row() {
    let image = disk("ws-1", Some(&work(1)));
    let whole = image.timeline().stdout;
    let (cut, last) = (&whole[..whole.len() - 9], whole.lines().count());
    for (saved, cause) in [
        (cut.to_owned(), format!("line {last} is cut short")),
        (format!("{cut}{whole}"), format!("line {last} is cut short")),
        (
            image.run(&["-f", "csv"]).stdout,
            "line 1 is cut short or damaged, or is not JSONL".into(),
        ),
        (image.run(&["--fields", "host,text"]).stdout, "line 1 has no event_id".into()),
        (image.run(&["--fields", "event_id"]).stdout, "line 1 has no host".into()),
    ] {
        let run = since(saved, &image, &[]).expect_exit(2);
        assert!(run.stderr.contains(&format!("earlier.jsonl: {cause}")), "{}", run.stderr);
        assert_eq!(run.stdout, "");
    }
    let folder = Image::new().file("rows.jsonl", &whole);
    let path = folder.path("rows.jsonl");
    let path = path.to_str().unwrap();
    image.run(&["--baseline", path, "-o", path, "--force"]).expect_exit(2);
    assert_eq!(fs::read_to_string(path).unwrap(), whole);
}

#[cfg(unix)]
#[test]
fn the_playbook_s_scheduled_run_appends_each_event_once() {
    let page = include_str!("../../../docs/playbooks.md");
    let script = page.split("```sh\n").find(|block| block.contains("--baseline")).unwrap();
    let folder = Image::new().file("feed-siem", script.split_once("```").unwrap().0);
    let feed = |image: &Image| {
        let line =
            format!("sh feed-siem siem.jsonl '{}' && cat siem.jsonl", image.root().display());
        crate::manual::shell(&line, folder.root()).expect_exit(0).stdout
    };
    let image = disk("ws-1", Some(&work(1)));
    assert_eq!([feed(&image), feed(&image)], [(); 2].map(|()| image.timeline().stdout));
    let image = image.rollout(&work(1).reply("Done."));
    assert_eq!(feed(&image), image.timeline().stdout);
}
