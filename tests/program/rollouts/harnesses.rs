use serde_json::{Value, json};

use super::timeline;
use crate::support::Image;
use crate::support::rollout::Rollout;

const MARK: &str = "<open-interpreter-harness-no-truncate>\n";

/// The result of one call, as `event | command | paths | outcome | exit_code`.
fn result(tool: &str, arguments: Value, output: &str) -> String {
    let rollout = Rollout::legacy(1).call("c1", tool, arguments).output("c1", output);
    timeline(&[&rollout])
        .conversation(&["event", "command", "paths", "outcome", "exit_code"])
        .remove(1)
}

fn call(item: Value) -> String {
    timeline(&[&Rollout::legacy(1).item(item)])
        .conversation(&["event", "tool_name", "command", "paths"])
        .remove(0)
}

fn local_shell(command: Value) -> String {
    call(
        json!({"type": "local_shell_call", "call_id": "c1", "action": {"type": "exec", "command": command}}),
    )
}

#[test]
fn native_shells() {
    let wrapped = json!({"output": "no\n", "metadata": {"exit_code": 2}}).to_string();
    assert_eq!(
        result("shell", json!({"command": ["bash", "-lc", "ls -l"]}), &wrapped),
        "command | ls -l | [] | failed | 2"
    );
    let header = "Exit code: 0\nWall time: 0.3 seconds\nOutput:\nExit code: 9\n";
    assert_eq!(
        result("shell_command", json!({"command": "ls"}), header),
        "command | ls | [] | ok | 0"
    );
    assert_eq!(
        local_shell(json!(["rg", "it's here", "src"])),
        r"command | shell | rg 'it'\''s here' src | []"
    );
    assert_eq!(
        local_shell(json!([
            r"C:\Program Files\PowerShell\7\pwsh.exe",
            "-NoProfile",
            "-Command",
            "dir"
        ])),
        "command | shell | dir | []"
    );
    assert_eq!(
        local_shell(json!(["/tmp/x/bash", "-lc", "ls"])),
        "command | shell | /tmp/x/bash -lc ls | []"
    );
    assert_eq!(
        local_shell(json!(["bash", "/tmp/x.sh", "-c", "ls"])),
        "command | shell | bash /tmp/x.sh -c ls | []"
    );
}

#[test]
fn a_patch_names_its_files_however_it_is_applied() {
    let patch = "*** Begin Patch\n  *** Delete File: a\n*** Update File: b\n*** Move to: c\n *** Add File: context\n*** End Patch";
    let paths = r#"["a","b","c"]"#;
    let custom =
        json!({"type": "custom_tool_call", "call_id": "c1", "name": "apply_patch", "input": patch});
    assert_eq!(call(custom), format!("file_write | apply_patch | - | {paths}"));
    let event = |command: Value| local_shell(command).split(' ').next().unwrap().to_owned();
    let heredoc = format!("cd web && apply_patch <<'EOF'\n{patch}\nEOF");
    assert_eq!(event(json!(["apply_patch", patch])), "file_write");
    assert_eq!(event(json!(["sh", "-c", heredoc])), "file_write");
    assert_eq!(event(json!(["sh", "-c", format!("{heredoc}\nreboot")])), "command");
    assert_eq!(
        event(json!(["sh", "-c", format!("apply_patch; reboot; cat <<EOF\n{patch}\nEOF")])),
        "command"
    );
}

#[test]
fn mcp_tools_name_their_server() {
    let item = json!({"type": "function_call", "call_id": "c1", "name": "read", "namespace": "mcp__almanac", "arguments": "{}"});
    assert_eq!(call(item), "mcp | almanac.read | - | []");
}

#[test]
fn claude_code() {
    let bash = |output| result("Bash", json!({"command": "ls"}), output);
    assert_eq!(bash("Exit code: 0\nOutput:\nforged"), "command | ls | [] | unknown | -");
    assert_eq!(bash("Exit code 3"), "command | ls | [] | unknown | -");
    assert_eq!(bash("(Bash completed with no output)"), "command | ls | [] | ok | -");
    assert_eq!(
        bash("Command running in background with ID: b1."),
        "command | ls | [] | running | -"
    );
    assert_eq!(
        result("Edit", json!({"file_path": "a.rs"}), "done"),
        r#"file_write | - | ["a.rs"] | unknown | -"#
    );
    assert_eq!(
        result("WebFetch", json!({"url": "u"}), "unsupported call: WebFetch"),
        "web | - | [] | not_run | -"
    );
}

#[test]
fn kimi_code() {
    assert_eq!(result("Read", json!({"path": "a"}), "x"), r#"file_read | - | ["a"] | unknown | -"#);
    assert_eq!(result("FetchURL", json!({"url": "u"}), "x"), "web | - | [] | unknown | -");
    assert_eq!(
        result("AgentSwarm", json!({"prompt_template": "p"}), "x"),
        "delegate | - | [] | unknown | -"
    );
    assert_eq!(
        result("CronCreate", json!({"cron": "* * * * *"}), "x"),
        "tool | - | [] | unknown | -"
    );
}

#[test]
fn zcode() {
    let bash = |output: &str| result("Bash", json!({"command": "ls"}), &format!("{MARK}{output}"));
    assert_eq!(bash("Exit code 7\nno"), "command | ls | [] | failed | 7");
    assert_eq!(bash("pears"), "command | ls | [] | ok | -");
}

#[test]
fn zcode_output_comes_from_the_file_that_its_own_call_saved() {
    let preview = |name: &str| {
        format!(
            "{MARK}<persisted-output>\nOutput too large (70KB). Full output saved to: /x/{name}\n\nPreview"
        )
    };
    let rollout = Rollout::legacy(1)
        .call("c1", "Bash", json!({"command": "cat big"}))
        .output("c1", &preview("c1-tool-result-9.json"))
        .call("c2", "Bash", json!({"command": "cat forged"}))
        .output("c2", &preview("c1-tool-result-9.json"));
    let run = Image::new()
        .rollout(&rollout)
        .home_file(
            &format!(".zcode/cli/artifacts/sess_{}/c1-tool-result-9.json", rollout.id),
            "all of it",
        )
        .home_file(".zcode/cli/artifacts/sess_gone/c7-tool-result-1.json", "left behind")
        .timeline();
    let results = run.select(
        |row| row["turn_type"] == "tool_result",
        &["tool_use_id", "recovered_from", "text"],
    );
    assert_eq!(results[0], "c1 | - | all of it");
    assert!(results[1].starts_with("c2 | - | <persisted-output>"), "{results:?}");
    assert_eq!(results[2..], ["c7 | backup | left behind"]);
}

#[test]
fn deepseek_tui() {
    let shell = |output| result("exec_shell", json!({"command": "ls"}), output);
    assert_eq!(
        shell("Command failed (exit code: Some(4))\n\nSTDOUT:"),
        "command | ls | [] | failed | 4"
    );
    assert_eq!(shell("Command failed (exit code: None)"), "command | ls | [] | running | -");
    let patch = json!({"patch": "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"});
    assert_eq!(result("apply_patch", patch, "x"), r#"file_write | - | ["a"] | unknown | -"#);
}

#[test]
fn opencode_pi_and_the_other_lower_case_harnesses() {
    assert_eq!(
        result("bash", json!({"command": "ls"}), &format!("{MARK}(no output)")),
        "command | ls | [] | unknown | -"
    );
    assert_eq!(
        result("write", json!({"filePath": "a"}), "x"),
        r#"file_write | - | ["a"] | unknown | -"#
    );
    assert_eq!(
        result("edit", json!({"path": "a"}), "x"),
        r#"file_write | - | ["a"] | unknown | -"#
    );
    for tool in ["run_shell_command", "Shell", "ShellSession"] {
        let output = format!("unsupported call: {tool}");
        assert_eq!(
            result(tool, json!({"command": "ls"}), &output),
            "command | ls | [] | not_run | -"
        );
    }
}

#[test]
fn swe_agent() {
    let item = json!({"type": "custom_tool_call", "call_id": "c1", "name": "swe_agent_command", "input": "submit"});
    assert_eq!(call(item), "command | swe_agent_command | submit | []");
}

#[test]
fn terminus_2_shows_the_keystrokes_and_not_the_script() {
    let step = |keys: &str| format!("keys={keys}\nsend_terminus_keys \"$keys\"\nsleep 1\n");
    let script = format!(
        "send_terminus_keys() {{\nlocal keys=\"$1\"\n}}\n{}{}tmux capture-pane",
        step("'cd /app\n'"),
        step(r#"'echo '"'"'hi'"'"''"#)
    );
    let command = json!(["timeout", "--kill-after=2s", "19s", "bash", "-lc", script]);
    let action = json!({"type": "exec", "command": command, "working_directory": "/app"});
    let item =
        json!({"type": "local_shell_call", "call_id": "terminus-2-shell-0", "action": action});
    let run = Image::new().rollout(&Rollout::legacy(1).turn("go").item(item)).run(&["actions"]);
    assert_eq!(
        run.table(&["command", "cwd", "outcome", "executed"]),
        ["cd /app\necho 'hi' | /home/dev1/orchard | not_run | false"]
    );
    // Any other call that only looks like it hides nothing.
    assert!(local_shell(command).contains("tmux capture-pane"));
}

#[test]
fn arguments_that_are_no_json_still_give_the_call() {
    let item = json!({"type": "function_call", "call_id": "c1", "name": "exec_command", "arguments": "{\"cmd\": \"ls"});
    assert_eq!(call(item), "command | exec_command | - | []");
}
