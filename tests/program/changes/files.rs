//! Which files a call names, and whether it changed them.

use serde_json::json;

use super::{changes, patched, running, session};
use crate::support::Image;
use crate::support::rollout::{PROJECT, Rollout, execution};

const LISTS: [&str; 4] = ["files_read", "files_written", "files_deleted", "files_uploaded"];

/// The action's lists, as `read a, written b`.
fn files(rollout: &Rollout) -> String {
    let rows = Image::new().rollout(rollout).run(&["actions"]).expect_exit(0).rows();
    let entries = LISTS.iter().flat_map(|&list| {
        let paths = rows[0][list].as_array().unwrap().iter().filter_map(|path| path.as_str());
        paths.map(move |path| format!("{} {path}", &list["files_".len()..]))
    });
    entries.collect::<Vec<_>>().join(", ").replace(&format!("{PROJECT}/"), "")
}

#[test]
fn a_path_follows_cd_variables_and_the_home() {
    for (line, expected) in [
        ("cd src && sed -i '' 's/a/b/' ../x.py", "written x.py"),
        ("(cd /tmp; rm a); rm b", "deleted /tmp/a, deleted b"),
        (
            "cd; cat .profile \"$HOME/a b\" '~/c'",
            "read /home/dev1/.profile, read /home/dev1/a b, read /home/dev1/~/c",
        ),
        ("out=/tmp/x; echo a > $out/log", "written /tmp/x/log"),
        (
            "git -C /srv/app rm old.txt; env -C /opt touch new",
            "written /opt/new, deleted /srv/app/old.txt",
        ),
        ("head -n 20 a.txt | cut -d , -f 1 2> /dev/stderr", "read a.txt"),
        ("tar czf /tmp/k.tgz -C ~ .ssh", "read /home/dev1/.ssh, written /tmp/k.tgz"),
        (
            "cp a.txt b.txt /tmp; mv -t old c.txt",
            "read a.txt, read b.txt, written /tmp/a.txt, written /tmp/b.txt, written old/c.txt, deleted c.txt",
        ),
        ("env cd /srv; rm a", "deleted a"),
        ("builtin cd /srv; trap 'rm a' EXIT; [[ b > c ]]", "deleted /srv/a"),
        (
            "python3 - <<'EOF'\np = Path('a')\np.write_text(p.read_text())\nq = 'b'\nopen(q, 'w')\nEOF",
            "read a, written a, written b",
        ),
        ("curl -T a.csv -o reply.json https://example.com", "written reply.json, uploaded a.csv"),
        ("python3 -c \"import os; open('a', 'w'); os.remove('b')\"", "written a, deleted b"),
    ] {
        assert_eq!(files(&running(&[line])), expected, "{line}");
    }
}

#[test]
fn no_path_is_invented() {
    for line in [
        "rm \"$TARGET\" $(ls)",
        "cd \"$(mktemp -d)\" && touch a",
        "test -d x && cd x; rm a",
        "find . -name '*.o' -exec rm {} +",
        "ssh db.example.com 'rm /var/log/a; echo x > b'",
        "sudo sh -c 'echo x >> ~/.profile'",
        "rm --help; git rm --cached a; rsync --dry-run a b",
        "python3 -c \"open(f'{name}.txt', 'w'); open('a' + b, 'w')\"",
        "cat <<'EOF'\n  EOF\nrm a\nEOF",
        "rm 'a",
        "python3 - <<'EOF'\np = 'a'\nfor i, p in pairs: pass\nopen(p, 'w')\nEOF",
        "n=1; ((n++)); rm f$n",
        "scripts/install a b; wget --spider https://example.com/a",
        "python3 - <<'EOF'\np = 'a'\nfor p in names: pass\nopen(p, 'w')\narchive.open('member', 'w')\nEOF",
    ] {
        assert_eq!(files(&running(&[line])), "", "{line}");
        assert_eq!(changes(&running(&[line]), &["target"]), [""; 0], "{line}");
    }
}

#[test]
fn what_has_no_row_is_counted_on_stderr() {
    let run = Image::new().rollout(&running(&["rm $a $b", "rm 'a"])).run(&["changes"]);
    assert!(run.stderr.contains("2 changes with no row"), "{}", run.stderr);
    assert!(run.stderr.contains("1 command not understood"), "{}", run.stderr);
}

#[test]
fn windows_paths_are_spelled_as_on_windows() {
    for (line, expected) in [
        (r"Set-Content -Path ..\a.txt -Value 'it''s'", r"written C:\Users\dev1\a.txt"),
        (
            r"Add-Content b.txt text; Remove-Item c, ~\d -Force",
            r"written C:\Users\dev1\app\b.txt, deleted C:\Users\dev1\app\c, deleted C:\Users\dev1\d",
        ),
        (
            r"Copy-Item -Destination \\files\in\b.txt -Path \a.txt",
            r"read C:\a.txt, written \\files\in\b.txt",
        ),
        (
            r#"cmd /c 'cd /d D:\x & del /f /q "it#s" %USERPROFILE%\y > nul'"#,
            r"deleted D:\x\it#s, deleted C:\Users\dev1\y",
        ),
        (r"Remove-Item a -WhatIf; rm Env:A; New-Item -ItemType Directory d", ""),
        (r"cp -Path D:\a -Destination D:\b.txt", r"read D:\a, written D:\b.txt"),
        (r"Rename-Item D:\x\a.txt b.txt", r"written D:\x\b.txt, deleted D:\x\a.txt"),
    ] {
        let turn = Rollout::legacy(1).turn_with(json!({"cwd": r"C:\Users\dev1\app"}));
        assert_eq!(files(&turn.command("c1", line, "", 0)), expected, "{line}");
    }
}

#[test]
fn the_exit_code_and_the_errors_say_which_commands_of_a_line_changed_something() {
    let denied = "bash: line 1: a: Permission denied\n";
    for (line, output, code, expected) in [
        ("rm a", "", 1, &[][..]),
        ("rm a && make", "", 2, &[]),
        ("make && rm a", "", 0, &["a | true | ok"]),
        ("echo x > a\nmake", "", 2, &["a | true | ok"]),
        ("set -e\nmake\necho x > a\nmake test", "", 2, &[]),
        ("echo x > a; ls", denied, 0, &["a | - | unknown"]),
        ("echo x > a; echo y > b", denied, 0, &["b | true | ok"]),
        ("rm a; make", "rm: cannot remove 'a': No such file or directory\n", 0, &[]),
        ("rm a 2> /dev/null; true", "", 0, &["a | true | unknown"]),
        ("sudo rm a; true", "sudo: a password is required\n", 0, &["a | - | unknown"]),
        ("exec 2> /dev/null; rm a; true", "", 0, &["a | true | unknown"]),
        ("rm a; make", "…4000 tokens truncated…", 0, &["a | true | unknown"]),
        ("rm a; make", "Traceback (most recent call last)\nfatal: no\n", 0, &["a | true | ok"]),
        ("make || rm a", "", 0, &["a | - | unknown"]),
        ("if make; then rm a; fi; rm b", "", 0, &["a | - | unknown", "b | true | ok"]),
        ("make; rm a; sleep 99", "", 124, &["a | - | unknown"]),
        (
            "cd gone; rm a",
            "bash: line 1: cd: gone: No such file or directory\n",
            0,
            &["a | true | ok"],
        ),
    ] {
        let rollout = session().command("c1", line, output, code);
        assert_eq!(changes(&rollout, &["target", "executed", "outcome"]), expected, "{line}");
    }
}

#[test]
fn a_refused_call_names_its_files_and_has_no_change() {
    let rollout = session()
        .call("c1", "shell", json!({"command": "rm a"}))
        .output("c1", "exec command rejected by user");
    assert_eq!(files(&rollout), "deleted a");
    assert_eq!(changes(&rollout, &["target"]), [""; 0]);
}

#[test]
fn a_call_with_no_result_keeps_its_row_and_claims_nothing() {
    let rollout = session().call("c1", "Write", json!({"path": "a", "content": "x"}));
    assert_eq!(changes(&rollout, &["target", "executed", "sha256", "prompt"]), ["a | - | - | go"]);
}

#[test]
fn a_move_is_two_rows_with_ids_of_their_own() {
    let rollout = patched(session(), "c1", "*** Update File: a\n*** Move to: b\n@@\n-x\n+y", 0);
    assert_eq!(
        changes(&rollout, &["operation", "target", "from_path"]),
        ["move_to | b | a", "move_from | a | -"]
    );
    let ids = changes(&rollout, &["event_id"]);
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn a_scripts_command_has_one_row_with_or_without_its_item() {
    let source = r#"await tools.exec_command({cmd: "rm a"})"#;
    let call =
        json!({"type": "custom_tool_call", "call_id": "s1", "name": "exec", "input": source});
    let (ended, item) =
        ("Script completed\nWall time 0.1 seconds\nOutput:\n", execution("exec-1", "rm a", "", 0));
    let start = Rollout::paginated(1).turn("go").item(call);
    for (rollout, expected) in [
        (start.clone().output("s1", ended), "s1 | a"),
        (start.clone().completed(item.clone()).output("s1", ended), "exec-1 | a"),
        (start.output("s1", ended).completed(item), "exec-1 | a"),
    ] {
        assert_eq!(changes(&rollout, &["tool_use_id", "target"]), [expected]);
    }
}

#[test]
fn a_script_claims_success_only_where_a_failure_would_show() {
    let add = r"*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";
    for (source, expected) in [
        (r#"const r = RUN({cmd: "echo x > a"}); text(r.output)"#, &["a | ok | recorded"][..]),
        (r#"const r = RUN({cmd: "echo x > a"}); text(r.exit_code)"#, &["a | unknown | -"]),
        (r#"text(RUN({cmd: "rm a", workdir: load("folder")}))"#, &[]),
        (&format!(r#"await tools.apply_patch("{add}")"#), &["a | ok | recorded"]),
        (
            &format!("await tools.apply_patch(`{}`)", add.replace('x', "${load('x')}")),
            &["a | ok | -"],
        ),
    ] {
        let input = source.replace("RUN", "await tools.exec_command");
        let rollout = session()
            .item(json!({"type": "custom_tool_call", "call_id": "s1", "name": "exec", "input": input}))
            .output("s1", "Script completed\nWall time 0.1 seconds\nOutput:\n");
        assert_eq!(changes(&rollout, &["target", "outcome", "content"]), expected, "{source}");
    }
}

#[test]
fn a_file_tool_takes_a_tilde_for_a_folders_name() {
    assert_eq!(files(&patched(session(), "p1", "*** Add File: ~/a\n+x", 0)), "written ~/a");
}

#[test]
fn a_long_variable_in_many_paths_reaches_a_bound_that_is_reported() {
    let line = format!("x={}; rm{}", "d".repeat(4000), " $x/a".repeat(2000));
    let run = Image::new().rollout(&running(&[&line])).run(&["changes"]);
    assert!(
        run.rows().len() < 200 && run.stderr.contains("1 command not understood"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_session_counts_the_files_of_patches_and_file_tools_alone() {
    let rollout = patched(running(&["touch c"]), "p1", "*** Add File: a\n+x", 0);
    let rollout = patched(rollout, "p2", &format!("*** Delete File: {PROJECT}/./a"), 0);
    assert_eq!(Image::new().rollout(&rollout).run(&["sessions"]).table(&["files_written"]), ["1"]);
}
