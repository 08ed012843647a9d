//! Commits and packages.

use serde_json::json;

use super::{changes, running, session};

const COMMITTED: &str = "[fix/tax 1a7aefc] Round first\n 2 files changed\n";
const COMMIT: [&str; 4] = ["tool_use_id", "target", "branch", "directory"];

#[test]
fn a_commit_is_taken_from_what_git_printed() {
    for (line, output, code, expected) in [
        (
            "git -C /srv/app commit -m x && git push",
            COMMITTED,
            1,
            &["c1 | 1a7aefc | fix/tax | /srv/app"][..],
        ),
        (
            "cd lib && git commit -m x",
            "[main (root-commit) 00ff00f] x\n",
            0,
            &["c1 | 00ff00f | main | lib"],
        ),
        (
            "cd lib; git cherry-pick a b",
            "[detached HEAD 1111111] a\n[detached HEAD 2222222] b\n",
            0,
            &["c1 | 1111111 | - | lib", "c1 | 2222222 | - | lib"],
        ),
        ("cd lib && git commit -qm x", "", 0, &["c1 | - | - | lib"]),
        ("git commit -m x", "nothing to commit\n", 1, &[]),
        ("git commit --dry-run; git revert -n HEAD", "", 0, &[]),
        ("cat log; git commit -m x; true", &format!("{COMMITTED}nothing to commit\n"), 0, &[]),
        ("cat notes.txt; echo git commit", COMMITTED, 0, &[]),
    ] {
        assert_eq!(
            changes(&session().command("c1", line, output, code), &COMMIT),
            expected,
            "{line}"
        );
    }
}

#[test]
fn a_hash_that_arrives_in_a_poll_belongs_to_the_call_that_started_git() {
    let rollout = session()
        .call("c1", "exec_command", json!({"cmd": "git commit -m x"}))
        .output("c1", "Wall time: 1.0 seconds\nProcess running with session ID 7\nOutput:\n")
        .call("c2", "write_stdin", json!({"session_id": 7}))
        .output(
            "c2",
            &format!("Wall time: 1.0 seconds\nProcess exited with code 0\nOutput:\n{COMMITTED}"),
        );
    assert_eq!(changes(&rollout, &["tool_use_id", "target"]), ["c1 | 1a7aefc"]);
}

#[test]
fn the_same_holds_when_scripts_start_and_poll_it() {
    let scripts = [
        (
            "s1",
            r#"text(await tools.exec_command({cmd: "git commit -m x"}))"#,
            json!({"session_id": 7}),
        ),
        ("s2", "text(await tools.write_stdin({session_id: 7}))", json!({"output": COMMITTED})),
    ];
    let rollout = scripts.iter().fold(session(), |rollout, (id, source, printed)| {
        rollout
            .item(
                json!({"type": "custom_tool_call", "call_id": id, "name": "exec", "input": source}),
            )
            .output(id, &format!("Script completed\nWall time 0.1 seconds\nOutput:\n{printed}"))
    });
    assert_eq!(changes(&rollout, &["tool_use_id", "target"]), ["s1 | 1a7aefc"]);
}

#[test]
fn a_package_has_its_manager_name_and_version() {
    for (line, expected) in [
        (
            "npm i -g @acme/tax@2.1 --registry https://npm.example.com",
            &["npm | @acme/tax | 2.1"][..],
        ),
        (
            "python3 -m pip install -r dev.txt 'inkpress[pdf]>=4' tinytax",
            &["pip | inkpress | >=4", "pip | tinytax | -"],
        ),
        (
            "uv pip install git+https://git.example.com/a.git@v1",
            &["pip | git+https://git.example.com/a.git@v1 | -"],
        ),
        ("sudo apt-get -y install jq=1.6-2", &["apt | jq | 1.6-2"]),
        ("cargo +nightly install --version 0.3 tinytax", &["cargo | tinytax | 0.3"]),
        (
            "brew install jq && go install example.com/tax@latest",
            &["brew | jq | -", "go | example.com/tax | latest"],
        ),
        ("npm install; pip3 install -e .; go install ./...; npm run install x", &[]),
        ("pip install --dry-run a; apt-get -s install b; npm i $PACKAGE", &[]),
    ] {
        assert_eq!(
            changes(&running(&[line]), &["program", "target", "version"]),
            expected,
            "{line}"
        );
    }
}

#[test]
fn an_install_is_ok_only_if_the_exit_code_is_its_own() {
    let outcome = |line, code| changes(&session().command("c1", line, "", code), &["outcome"]);
    assert_eq!(outcome("pip install a", 0), ["ok"]);
    assert_eq!(outcome("pip install a | tail -1", 0), ["unknown"]);
    assert_eq!(outcome("pip install a", 1), [""; 0]);
}
