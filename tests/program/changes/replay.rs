//! The contents of files.

use serde_json::json;

use super::{changes, hash, patched, running, session};
use crate::support::Image;
use crate::support::rollout::Rollout;

/// The last of `lines` must leave `a.txt` with these contents.
#[track_caller]
fn assert_last(lines: &[&str], contents: Option<&str>) {
    let rows = changes(&running(lines), &["target", "sha256"]);
    let last = rows.iter().rfind(|row| row.starts_with("a.txt |"));
    assert_eq!(last, Some(&format!("a.txt | {}", hash(contents))), "{lines:?}");
}

#[test]
fn literal_text_is_recorded_to_the_byte() {
    for (line, contents) in [
        ("cat > a.txt <<'EOF'\n$x \\n\r\n  EOF\nEOF", "$x \\n\r\n  EOF\n"),
        ("cat <<-EOF | sudo tee a.txt > /dev/null\n\t\\$x \\\"\n\tEOF", "$x \\\"\n"),
        ("echo 'a  b' c\\ d > a.txt", "a  b c d\n"),
        ("echo -n a > a.txt", "a"),
        ("echo -e 'a\\tb' > a.txt", "a\tb\n"),
        ("printf '%s=%d%%\\r\\n' a 1 b 2 > a.txt", "a=1%\r\nb=2%\r\n"),
        ("cat > a.txt <<< $'a\\tb'", "a\tb\n"),
        (": > a.txt", ""),
        ("mkdir -p d && echo a > a.txt\nchmod +x a.txt", "a\n"),
        (
            "cd . && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.txt\n+a\n*** End Patch\nEOF",
            "a\n",
        ),
    ] {
        assert_last(&[line], Some(contents));
    }
}

#[test]
fn what_a_shell_expands_or_shells_disagree_on_has_no_hash() {
    for line in [
        "cat > a.txt <<EOF\n$USER\nEOF",
        "cat > a.txt <<'EOF'\nno end",
        "echo * > a.txt",
        "echo PATH=~/bin > a.txt",
        "echo 'a\\nb' > a.txt",
        "sh -c 'echo -e a > a.txt'",
        "bash -c \"echo '$USER' > a.txt\"",
        "printf '%5s' a > a.txt",
        "{ echo a; date; } > a.txt",
        "echo a > a.txt > b.txt",
        "echo a 2> a.txt",
        "for x in 1 2; do echo a > a.txt; done",
        "echo a > a.txt &",
        "echo() { date; }; echo a > a.txt",
        "pwsh -c 'echo a > a.txt'",
        "echo a >> a.txt",
    ] {
        assert_last(&[line], None);
    }
}

#[test]
fn later_changes_are_replayed() {
    for (then, contents) in [
        (&["echo b >> a.txt"][..], "a\nb\n"),
        (&["cp a.txt b.txt", "echo b >> b.txt", "mv b.txt a.txt"], "a\nb\n"),
        (&["mv a.txt b.txt", "echo c > c.txt", "cat b.txt c.txt > a.txt"], "a\nc\n"),
        (&["rm a.txt", "echo b >> a.txt"], "b\n"),
        (
            &[
                "git status && grep a a.txt | wc -l",
                "cargo test",
                "sed -n '1,5p;9p' src/web.rs",
                "sed -i 's/a\\//b/g' b.txt",
                "echo b >> a.txt",
            ],
            "a\nb\n",
        ),
    ] {
        assert_last(&[&["echo a > a.txt"], then].concat(), Some(contents));
    }
}

#[test]
fn whatever_can_have_changed_a_file_makes_its_contents_unknown() {
    for between in [
        "sed -i s/a/b/ a.txt",
        "sed -i s/a/b/ *.txt",
        "gofmt -w .",
        "echo x > \"$file\"",
        "echo x > A.TXT",
        "git checkout .",
        "grep -l a * | xargs sed -i s/a/b/",
        "cp -r ../other/. .",
        "cp --backup b.txt c.txt",
        "./test",
        "sed -n '/z/w./a.txt' b.txt",
        "sed -n '1e cp b.txt a.txt' b.txt",
        "[[ -f b.txt ]] > a.txt",
        "trap 'rm a.txt' EXIT; echo a > a.txt",
        "serve >> a.txt &\necho a > a.txt",
        "./format.sh",
        "python3 -c 'fix()'",
        "cargo clippy --fix",
        "cp -n /etc/motd a.txt",
        "cat a.txt > a.txt",
        "ln -s a.txt b.txt; echo x > b.txt",
    ] {
        assert_last(&["echo a > a.txt", between, "echo b >> a.txt"], None);
    }
    let start = || running(&["echo a > a.txt"]);
    for rollout in [
        start().command("x", "echo x >> a.txt && false", "", 1),
        start().call("x", "mcp__files__write", json!({})).output("x", "done"),
        start().output("lost", "done"),
    ] {
        let rows = changes(&rollout.command("last", "echo b >> a.txt", "", 0), &["content"]);
        assert_eq!(rows, ["recorded", "-"]);
    }
}

#[test]
fn a_copy_into_a_folder_that_was_made_goes_inside_it() {
    let rollout = running(&[
        "echo a > a.txt",
        "rm -rf site.com && mkdir -p site.com/js",
        "cp a.txt site.com",
    ]);
    assert_eq!(
        changes(&rollout, &["target", "content"]),
        ["a.txt | recorded", "site.com | -", "site.com/a.txt | replayed"]
    );
}

#[test]
fn a_copy_to_what_may_no_longer_be_a_folder_has_no_hash() {
    for before in ["mkdir d; rm -rf ./*", "mkdir d; git clean -fdq", "test -f x && mkdir d; true"] {
        let rows = changes(&running(&[before, "echo a > k", "cp k d"]), &["target", "content"]);
        assert_eq!(rows.last().unwrap(), "d | -", "{before}");
    }
}

#[test]
fn a_damaged_line_can_have_been_a_change() {
    let rollout = running(&["echo a > a.txt", "TORN", "echo b >> a.txt"]);
    let torn = |line: &str| format!("{}\n", line.split("TORN").next().unwrap());
    let image = Image::new()
        .home_file(&rollout.path(), String::from_iter(rollout.text().lines().map(torn)));
    assert_eq!(image.run(&["changes"]).table(&["content"]), ["recorded", "-"]);
}

#[test]
fn patches_and_file_tools_build_on_each_other() {
    let rollout = patched(session(), "p1", "*** Add File: a.txt\n+one\n+two", 0);
    let rollout = patched(rollout, "p2", "*** Update File: a.txt\n@@\n-nine\n+ten", 1);
    let rollout = patched(rollout, "p3", "*** Update File: a.txt\n@@ one\n-two\n+three", 0)
        .call(
            "e1",
            "Edit",
            json!({"file_path": "a.txt", "old_string": "three\n", "new_string": "four"}),
        )
        .output("e1", "Edit applied successfully.");
    // Someone has changed the file, or this could not have succeeded.
    let rollout = patched(rollout, "p4", "*** Update File: a.txt\n@@\n-nine\n+ten", 0);
    let expected = [
        ("recorded", Some("one\ntwo\n")),
        ("replayed", Some("one\nthree\n")),
        ("replayed", Some("one\nfour")),
        ("-", None),
    ];
    assert_eq!(
        changes(&rollout, &["content", "sha256"]),
        expected.map(|(content, text)| format!("{content} | {}", hash(text)))
    );
}

#[test]
fn a_version_has_its_size_and_sha1() {
    assert_eq!(
        changes(&running(&["printf abc > a"]), &["bytes", "sha1"]),
        ["3 | a9993e364706816aba3e25717850c26c9cd0d89d"]
    );
}

#[test]
fn sessions_are_replayed_together_in_time_order_whichever_is_asked_for() {
    let wait =
        |rollout: Rollout| (0..70).fold(rollout, |rollout, _| rollout.tokens((1, 1), (1, 1)));
    let first = wait(running(&["echo 1 > a.txt"])).command("late", "echo 3 >> a.txt", "", 0);
    let second = Rollout::legacy(2).turn("go").command("between", "echo 2 >> a.txt", "", 0);
    let image = Image::new().rollout(&first).rollout(&second);
    assert_eq!(image.run(&["changes"]).table(&["tool_use_id"]), ["c0", "between", "late"]);
    let hashes = image.run(&["changes", "--session", &first.id]).table(&["sha256"]);
    assert_eq!(hashes, [hash(Some("1\n")), hash(Some("1\n2\n3\n"))]);
}

#[test]
fn a_clock_that_steps_back_does_not_reorder_a_session() {
    let mut rollout = running(&["echo 1 > a.txt", "echo 2 >> a.txt"]);
    let last_call = rollout.lines.len() - 2;
    rollout.lines[last_call..]
        .iter_mut()
        .for_each(|line| line["timestamp"] = "2026-03-01T00:00:00.000Z".into());
    assert_eq!(changes(&rollout, &["tool_use_id"]), ["c0", "c1"]);
}

#[test]
fn nothing_is_replayed_through_commands_that_ran_at_the_same_time() {
    let done = "Wall time: 2.0 seconds\nProcess exited with code 0\nOutput:\n";
    let rollout = running(&["echo 1 > a.txt"])
        .call("slow", "exec_command", json!({"cmd": "sleep 1; echo 2 >> a.txt"}))
        .call("quick", "exec_command", json!({"cmd": "echo 3 >> a.txt"}))
        .output("slow", done)
        .output("quick", done)
        .command("last", "echo 4 >> a.txt", "", 0);
    assert_eq!(changes(&rollout, &["content"]), ["recorded", "-", "-", "-"]);
}

#[test]
fn a_file_that_doubles_reaches_a_bound_that_is_reported() {
    let mut lines = vec!["echo 0123456789abcde > a.txt"];
    lines.extend(["cat a.txt a.txt > b.txt; mv b.txt a.txt"; 24]);
    let run = Image::new().rollout(&running(&lines)).run(&["changes"]).expect_exit(0);
    assert_eq!(run.rows().iter().filter_map(|row| row["bytes"].as_u64()).max(), Some(16 << 20));
    assert!(run.stderr.contains("1 version not rebuilt"), "{}", run.stderr);
}

/// Random lines are run by bash, and each hash is held against the file that they leave.
#[cfg(unix)]
#[test]
#[ignore = "needs bash"]
fn no_hash_differs_from_what_bash_leaves_with_peers() {
    const FILES: [&str; 5] = ["a.txt", "./a.txt", "'b c.txt'", "d/a.txt", "gone/a.txt"];
    const TEXTS: [&str; 9] =
        ["a", "'a  b'", "\"$X\"", "'$X'", "'a\\nb'", "-n", "-e", "é", "\"a\\\"b\""];
    const LINES: [&str; 14] = [
        "echo T T > F",
        "echo T >> F",
        "printf '%s\\n' T T >> F",
        "cat > F <<EOF\nT\nEOF",
        "tee -a F <<'EOF'\nT\nEOF",
        "cat F F > F",
        "cp F F",
        "cp F d",
        "mv F F",
        "rm F",
        "touch F",
        "cd d; echo T > F",
        "false || echo T > F",
        "mkdir -p d && echo T > F; ls",
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let (folder, mut truth) = (tempfile::tempdir().unwrap(), Vec::new());
    let mut rollout = Rollout::legacy(1).turn_with(json!({"cwd": folder.path()}));
    let words = regex::Regex::new(r"\b[FT]\b").unwrap();
    for number in 0..1500 {
        let template = random.choice(LINES).unwrap();
        let mut fill = |word: &str| match word {
            "F" => random.choice(FILES).unwrap().to_owned(),
            "T" => random.choice(TEXTS).unwrap().to_owned(),
            other => other.to_owned(),
        };
        let line = words.replace_all(template, |found: &regex::Captures| fill(&found[0]));
        let ran = std::process::Command::new("bash")
            .args(["-c", &line])
            .current_dir(&folder)
            .output()
            .unwrap();
        let output = String::from_utf8_lossy(&ran.stderr);
        rollout = rollout.command(&number.to_string(), &line, &output, ran.status.code().unwrap());
        let files = walkdir::WalkDir::new(&folder).into_iter().flatten();
        let hashed = files.filter_map(|it| {
            let contents = std::fs::read_to_string(it.path()).ok()?;
            Some(format!("{number} | {} | {}", it.path().display(), hash(Some(&contents))))
        });
        truth.extend(hashed);
    }
    let run = Image::new().rollout(&rollout).run(&["changes"]);
    for (content, least) in [("recorded", 100), ("replayed", 100)] {
        let given =
            run.select(|row| row["content"] == content, &["tool_use_id", "target", "sha256"]);
        assert!(given.len() > least, "{} {content}", given.len());
        assert_eq!(given.iter().find(|row| !truth.contains(row)), None);
    }
}
