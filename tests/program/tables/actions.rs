use serde_json::json;

use super::{REJECTED, actions, escalated, exited, subagent_of};
use crate::support::Image;
use crate::support::rollout::{Rollout, message};

#[test]
fn one_row_says_what_ran_who_asked_and_how_it_ended() {
    let rollout = Rollout::legacy(1)
        .turn("fetch the list")
        .call(
            "c1",
            "exec_command",
            json!({"cmd": "curl https://example.com/list", "workdir": "data"}),
        )
        .output("c1", &exited(6, "é\n"));
    assert_eq!(
        actions(&rollout, &["command", "cwd", "hosts", "prompt"]),
        [
            r#"curl https://example.com/list | /home/dev1/orchard/data | ["example.com"] | fetch the list"#
        ]
    );
    assert_eq!(
        actions(
            &rollout,
            &["executed", "outcome", "exit_code", "duration_ms", "output", "output_bytes"]
        ),
        ["true | failed | 6 | 250 | é\n | 3"]
    );
    assert_eq!(
        actions(
            &rollout,
            &[
                "approval_policy",
                "turn_sandbox",
                "turn_network",
                "source_line",
                "result_source_line"
            ]
        ),
        ["on-request | workspace-write | false | 6 | 7"]
    );
}

#[test]
fn only_what_ran_is_executed() {
    let own = "<user_shell_command>\n<command>\nid -u\n</command>\n<result>\nExit code: 0\n\
               Duration: 0.0120 seconds\nOutput:\n1000\n\n</result>\n</user_shell_command>";
    let rollout = Rollout::legacy(1)
        .turn("go")
        .call("c1", "exec_command", escalated("git push"))
        .output("c1", REJECTED)
        .call("c2", "Bash", json!({"command": "ls"}))
        .output("c2", "unsupported call: Bash")
        .item(message("user", own))
        .call("c3", "exec_command", json!({"cmd": "sleep 99"}));
    assert_eq!(
        actions(&rollout, &["command", "outcome", "executed", "prompt"]),
        [
            "git push | declined | false | go",
            "ls | not_run | false | go",
            "id -u | ok | true | -",
            "sleep 99 | no_result | - | go"
        ]
    );
}

#[test]
fn a_long_command_gets_the_exit_code_of_the_poll_that_saw_it_end() {
    let running =
        |id| format!("Wall time: 1.0 seconds\nProcess running with session ID {id}\nOutput:\n");
    let rollout = Rollout::legacy(1)
        .turn("build")
        .call("c1", "exec_command", json!({"cmd": "make"}))
        .output("c1", &running(7))
        .call("c2", "exec_command", json!({"cmd": "serve"}))
        .output("c2", &running(8))
        .call("c3", "write_stdin", json!({"session_id": 7, "chars": ""}))
        .output("c3", &running(7))
        .call("c4", "write_stdin", json!({"session_id": 7, "chars": ""}))
        .output("c4", &exited(2, "stop"));
    assert_eq!(
        actions(&rollout, &["tool_use_id", "outcome", "exit_code"]),
        ["c1 | failed | 2", "c2 | running | -", "c3 | running | -", "c4 | failed | 2"]
    );
}

#[test]
fn a_repeated_id_pairs_with_the_nearest_unanswered_call() {
    let rollout = Rollout::legacy(1)
        .turn("one")
        .command("call_0", "first", "1", 1)
        .call("call_0", "exec_command", json!({"cmd": "lost"}))
        .turn("two")
        .command("call_0", "second", "2", 2);
    assert_eq!(
        actions(&rollout, &["prompt", "command", "exit_code"]),
        ["one | first | 1", "one | lost | -", "two | second | 2"]
    );
}

#[test]
fn a_result_whose_call_is_lost_is_still_an_action() {
    let rollout = Rollout::legacy(1).turn("go").output("c1", &exited(3, "left over"));
    assert_eq!(
        actions(&rollout, &["exit_code", "output", "source_line", "result_source_line"]),
        ["3 | left over | - | 6"]
    );
}

#[test]
fn a_subagent_s_call_names_its_task_and_its_parent() {
    let parent = Rollout::legacy(1).turn("check everything").end();
    let child =
        subagent_of(&parent, 2).turn("check the docs").command("c1", "ls docs", "", 0).end();
    let run = Image::new().rollout(&parent).rollout(&child).run(&["actions"]);
    assert_eq!(
        run.table(&["prompt", "parent_session_id"]),
        [format!("check the docs | {}", parent.id)]
    );
}

#[test]
fn filters_apply_after_the_join_and_see_the_whole_output() {
    let output = "hay ".repeat(500) + "needle";
    let rollout = Rollout::legacy(1)
        .turn("go")
        .command("c1", "cat a", &output, 0)
        .command("c2", "cat b", "", 0);
    let run =
        Image::new().rollout(&rollout).run(&["actions", "--match", "needle", "--event", "command"]);
    assert_eq!(
        run.table(&["command", "prompt", "output_bytes", "flags"]),
        ["cat a | go | 2006 | []"]
    );
    assert_eq!(run.table(&["output"]), [&output[..1000]]);
}

#[test]
fn a_result_is_joined_across_more_output_than_is_held() {
    let output = "x".repeat(1 << 20);
    let rollout =
        Rollout::legacy(1).turn("go").call("slow", "exec_command", json!({"cmd": "make"}));
    let rollout =
        (0..10).fold(rollout, |rollout, n| rollout.command(&format!("c{n}"), "cat", &output, 0));
    let rows = actions(&rollout.output("slow", &exited(4, "")), &["command", "exit_code"]);
    assert_eq!(rows.len(), 11);
    assert!(rows.contains(&"make | 4".to_owned()), "{rows:?}");
}
