use serde_json::json;

use super::{REJECTED, actions, escalated, exited, patch, refusal};
use crate::support::log::LogLine;
use crate::support::rollout::{EPOCH_SECS, Rollout, message, uuid};
use crate::support::{HOME, Image};

fn approvals(image: &Image) -> Vec<String> {
    image.run(&["actions"]).expect_exit(0).table(&["approval", "sandboxed"])
}

fn asks(rollout: Rollout, id: &str, command: &str) -> Rollout {
    rollout.call(id, "exec_command", escalated(command)).output(id, &exited(0, ""))
}

/// Adds a log of decisions, each `(session, seconds past the epoch of the tests, call id, decision)`.
fn with_log(image: Image, decisions: &[(&str, u64, &str, &str)]) -> Image {
    image.log(decisions.iter().map(|&(id, secs, call, it)| LogLine::approval(id, secs, call, it)))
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

const WHO: [&str; 4] = ["approval", "decided_by", "decision_ms", "executed"];

#[test]
fn a_rule_matches_as_in_the_agent() {
    let rules = r#"prefix_rule(pattern=["touch"])
prefix_rule(pattern=["/bin/zsh", "-lc", "date > now"])
prefix_rule(pattern=["git"])
host_executable(name="git", paths=["/usr/bin/git"])"#;
    let by_rule = |line: &str| {
        let rollout = Rollout::legacy(1).turn("go").command("c1", line, "", 0);
        let image = Image::new().rollout(&rollout).home_file("rules/default.rules", rules);
        image.run(&["actions"]).table(&["approval", "decided_by"]) == ["by_rule | rule"]
    };
    for line in ["/usr/bin/touch a", "touch 'a $b' && touch c", "touch <<E\n$\nE", "date > now"] {
        assert!(by_rule(line), "{line}");
    }
    for line in ["./touch a", "touch a &", "touch a # why", "A=1 touch a", "touch $a", "(touch a)"]
    {
        assert!(!by_rule(line), "{line}");
    }
    assert!(by_rule("/usr/bin/git push") && !by_rule("/tmp/git push"));
}

#[test]
fn wider_permissions_and_a_patch_to_a_protected_folder_ask() {
    let wider = json!({"cmd": "make", "sandbox_permissions": "with_additional_permissions"});
    let rollout = Rollout::legacy(1).turn("go").call("c1", "exec_command", wider);
    let rollout = patch(rollout.output("c1", &exited(0, "")), "c2", "Add File: .git/hooks/a\n+a");
    assert_eq!(approvals(&Image::new().rollout(&rollout)), ["unknown | -", "unknown | -"]);
}

#[test]
fn an_answer_of_another_turn_is_not_joined() {
    let rollout = asks(Rollout::legacy(1).turn("go"), "call_0", "deploy");
    let op = r#"ExecApproval { id: "call_0", turn_id: Some("another"), decision: Approved }"#;
    let image = Image::new().rollout(&rollout).log([LogLine::submission(&rollout.id, 65, op)]);
    assert_eq!(image.run(&["actions"]).table(&WHO), ["unknown | - | - | true"]);
}

#[test]
fn parallel_calls_with_one_id_each_get_the_answer_that_fits() {
    let rollout = Rollout::legacy(1)
        .turn("go")
        .call("id", "exec_command", escalated("a"))
        .call("id", "exec_command", escalated("b"))
        .output("id", &exited(0, ""))
        .output("id", &refusal("b", "rejected by user"));
    let id = &*rollout.id;
    let image = with_log(
        Image::new().rollout(&rollout),
        &[(id, 66, "id", "Denied"), (id, 67, "id", "Approved")],
    );
    assert_eq!(
        image.run(&["actions"]).table(&WHO),
        ["accepted | user | 2000 | true", "declined | user | 0 | false"]
    );
}

#[test]
fn one_answer_for_two_calls_that_it_fits_goes_to_neither() {
    let rollout = Rollout::legacy(1)
        .turn_with(json!({"approval_policy": "untrusted"}))
        .call("id", "exec_command", json!({"cmd": "ls"}))
        .call("id", "exec_command", json!({"cmd": "deploy"}))
        .output("id", &exited(0, ""))
        .output("id", &exited(0, ""));
    let approved = |secs| (&*rollout.id, secs, "id", "Approved");
    let image = |answers: &[_]| with_log(Image::new().rollout(&rollout), answers);
    assert_eq!(approvals(&image(&[approved(64)])), ["unknown | -"; 2]);
    assert_eq!(approvals(&image(&[approved(64), approved(65)])), ["accepted | -"; 2]);
}

#[test]
fn the_log_outweighs_the_wording_of_a_result() {
    let rollout = Rollout::legacy(1).turn("go").call("c1", "exec_command", escalated("a"));
    let rollout = rollout.output("c1", &refusal("a", "rejected by user"));
    let image = with_log(Image::new().rollout(&rollout), &[(&rollout.id, 65, "c1", "Approved")]);
    assert_eq!(image.run(&["actions"]).table(&WHO), ["accepted | user | 0 | -"]);
}

#[test]
fn an_answer_about_typed_input_goes_to_the_input_and_not_to_its_process() {
    let rollout = Rollout::legacy(1)
        .turn("go")
        .call("c1", "exec_command", escalated("sh"))
        .output("c1", "Wall time: 1 seconds\nProcess running with session ID 4\nOutput:\n")
        .call("c2", "write_stdin", json!({"session_id": 4, "chars": "reboot\n"}))
        .output("c2", "write_stdin rejected: rejected by user");
    let id = &*rollout.id;
    let image = with_log(
        Image::new().rollout(&rollout),
        &[(id, 65, "c1", "Approved"), (id, 68, "c1", "Denied")],
    );
    assert_eq!(
        image.run(&["actions"]).table(&WHO),
        ["accepted | user | 0 | true", "declined | user | 1000 | false"]
    );
}

#[test]
fn an_mcp_call_is_joined_to_its_answer_in_either_form() {
    let rollout =
        Rollout::legacy(1).turn("go").call("c1", "mcp__post__send", json!({})).output("c1", "sent");
    for (op, expected) in [
        (
            r#"ResolveElicitation { request_id: String("mcp_tool_call_approval_c1"), decision: Accept, meta: None }"#,
            "accepted",
        ),
        (
            r#"UserInputAnswer { id: "t", response: RequestUserInputResponse { answers: {"mcp_tool_call_approval_c1": RequestUserInputAnswer { answers: ["Allow for this session"] }} } }"#,
            "remembered",
        ),
    ] {
        let image = Image::new().rollout(&rollout).log([LogLine::submission(&rollout.id, 66, op)]);
        assert_eq!(
            image.run(&["actions"]).table(&WHO),
            [format!("{expected} | user | 1000 | true")]
        );
    }
}

#[test]
fn the_result_of_a_request_for_permissions_is_its_answer() {
    let answer = |permissions| {
        let rollout = Rollout::legacy(1).turn_with(json!({"approvals_reviewer": "user"}));
        let output = json!({"permissions": permissions, "scope": "session"}).to_string();
        actions(&rollout.call("c1", "request_permissions", json!({})).output("c1", &output), &WHO)
    };
    assert_eq!(answer(json!({"network": {"enabled": true}})), ["remembered | user | 1000 | true"]);
    assert_eq!(answer(json!({"network": null})), ["declined | user | 1000 | false"]);
}

#[test]
fn a_review_is_one_decision_of_the_model_in_however_many_stores() {
    let mut parent = Rollout::legacy(1).turn("go").call("c1", "exec_command", escalated("a"));
    let verdict = json!({"outcome": "deny", "rationale": "No."}).to_string();
    let reviewer = Rollout::legacy(2)
        .header(
            json!({"source": {"subagent": {"other": "guardian"}}, "parent_thread_id": parent.id}),
        )
        .event(json!({"type": "task_complete", "last_agent_message": verdict}));
    parent = parent.output("c1", &refusal("a", "words of its own"));
    parent.lines[6]["timestamp"] = crate::support::rollout::stamp(EPOCH_SECS + 130).into();
    let record = json!({
        "reviewed_thread_id": parent.id, "target_item_id": "c1", "reviewer_thread_id": reviewer.id,
        "status": "denied", "decision": verdict,
    });
    for (has_thread, has_record) in [(true, false), (false, true), (true, true)] {
        let image = Image::new().rollout(&parent);
        let image = if has_thread { image.rollout(&reviewer) } else { image };
        let state =
            rusqlite::Connection::open(image.path(&format!("{HOME}/state_5.sqlite"))).unwrap();
        state
            .execute_batch(
                "CREATE TABLE guardian_review_feedback (id TEXT, thread_id TEXT, record BLOB)",
            )
            .unwrap();
        if has_record {
            let row = (uuid(EPOCH_SECS + 121, 1), &parent.id, record.to_string().into_bytes());
            state.execute("INSERT INTO guardian_review_feedback VALUES (?1, ?2, ?3)", row).unwrap();
        }
        assert_eq!(image.timeline().events("permission_decision", &["session_id"]), [&*parent.id]);
        assert_eq!(image.run(&["actions"]).table(&WHO), ["declined | model | 56000 | false"]);
    }
}
