use serde_json::json;

use super::{REJECTED, escalated, exited, patch};
use crate::support::rollout::{EPOCH_SECS, Rollout, message};
use crate::support::{HOME, Image};

fn approvals(image: &Image) -> Vec<String> {
    image.run(&["actions"]).expect_exit(0).table(&["approval", "sandboxed"])
}

fn asks(rollout: Rollout, id: &str, command: &str) -> Rollout {
    rollout.call(id, "exec_command", escalated(command)).output(id, &exited(0, ""))
}

/// Adds a log of decisions, each `(session, seconds past the epoch of the tests, call id, decision)`.
fn with_log(image: Image, decisions: &[(&str, u64, &str, &str)]) -> Image {
    let log = rusqlite::Connection::open(image.path(&format!("{HOME}/logs_2.sqlite"))).unwrap();
    let table =
        "CREATE TABLE logs (id INTEGER PRIMARY KEY, ts INTEGER, ts_nanos INTEGER, level TEXT,
        target TEXT, feedback_log_body TEXT, thread_id TEXT)";
    log.execute_batch(table).unwrap();
    for (session, secs, call, decision) in decisions {
        let body = format!(
            "Submission sub=Submission {{ id: \"s\", op: ExecApproval {{ id: \"{call}\", \
             turn_id: None, decision: {decision} }}, trace: None }}"
        );
        let insert = "INSERT INTO logs VALUES (NULL, ?1, 0, 'DEBUG', 'codex_core::session::handlers', ?2, ?3)";
        log.execute(insert, ((EPOCH_SECS + secs) as i64, body, session)).unwrap();
    }
    image
}

#[test]
fn a_logged_answer_goes_to_its_own_call_although_ids_repeat() {
    let first = asks(Rollout::legacy(1).turn("one"), "call_0", "deploy a").end();
    let first = asks(first.turn("two"), "call_0", "deploy b").end();
    let first = asks(first.turn("three"), "call_0", "deploy c").end();
    let other = asks(Rollout::legacy(2).turn("other"), "call_0", "deploy d").end();
    let image = with_log(
        Image::new().rollout(&first).rollout(&other),
        &[(&first.id, 65, "call_0", "Approved"), (&first.id, 79, "call_0", "ApprovedForSession")],
    );
    assert_eq!(
        approvals(&image),
        ["accepted | false", "unknown | false", "remembered | false", "unknown | false"]
    );
}

#[test]
fn a_refusal_needs_no_log() {
    let rollout = Rollout::legacy(1)
        .turn("go")
        .call("c1", "exec_command", escalated("deploy"))
        .output("c1", REJECTED);
    let run = Image::new().rollout(&rollout).run(&["actions"]);
    assert_eq!(
        run.table(&["approval", "sandboxed", "justification"]),
        ["declined | - | it needs the network"]
    );
}

#[test]
fn a_rule_allows_only_a_line_all_of_whose_commands_it_covers() {
    let commands = [
        "git pull -q",
        "git fetch && git pull",
        "git pull; curl x",
        "git pull > out",
        "sudo git pull",
        "git push",
    ];
    let rollout = commands
        .iter()
        .fold(Rollout::legacy(1).turn("go"), |rollout, line| asks(rollout, "c", line));
    let rule = r#"prefix_rule(pattern=["git", ["pull", "fetch"]], decision="allow")"#;
    let run =
        Image::new().rollout(&rollout).home_file("rules/default.rules", rule).run(&["actions"]);
    assert_eq!(
        run.table(&["approval"]),
        ["by_rule", "by_rule", "unknown", "unknown", "unknown", "unknown"]
    );
}

#[test]
fn a_saved_prefix_marks_the_call_that_saved_it_and_allows_only_later_ones() {
    let rollout = asks(Rollout::legacy(1).turn("one"), "c1", "deploy now").end();
    let rollout = asks(rollout.turn("two"), "c2", "deploy again")
        .item(message("developer", "Approved command prefix saved:\n- [\"deploy\"]"));
    let rollout = asks(rollout, "c3", "deploy more").command("c4", "deploy unasked", "", 0);
    let image = Image::new()
        .rollout(&rollout)
        .home_file("rules/default.rules", r#"prefix_rule(pattern=["deploy"])"#);
    assert_eq!(
        approvals(&image),
        ["unknown | false", "remembered | false", "by_rule | false", "by_rule | false"]
    );
}

#[test]
fn approval_is_not_required_only_where_the_policy_would_not_ask() {
    let usual =
        Rollout::legacy(1).turn("go").command("c1", "ls", "", 0).command("c2", "rm -rf out", "", 0);
    let usual = patch(patch(usual, "c3", "Add File: a.txt\n+a"), "c4", "Add File: ../b.txt\n+b");
    let rollout = usual
        .turn_with(json!({"approval_policy": "untrusted"}))
        .command("c5", "make", "", 0)
        .turn_with(
            json!({"approval_policy": "never", "sandbox_policy": {"type": "danger-full-access"}}),
        )
        .command("c6", "make", "", 0);
    assert_eq!(
        approvals(&Image::new().rollout(&rollout)),
        [
            "not_required | true",
            "unknown | -",
            "not_required | true",
            "unknown | -",
            "unknown | -",
            "not_required | false"
        ]
    );
}
