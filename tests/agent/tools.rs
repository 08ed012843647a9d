//! Tool calls and their results.

use serde_json::Value;

use super::json::{Encode, Json, NONE, NULL};
use super::setup::Format;
use super::thread::Thread;

/// What the person says when a command asks to leave the sandbox.
#[derive(Clone, Copy)]
pub enum Answer<'a> {
    Decline,
    /// The command runs and prints `output`.
    Accept {
        output: &'a str,
    },
    /// As `Accept`, and commands that start with `prefix` never ask again.
    Remember {
        prefix: &'a [&'a str],
        output: &'a str,
    },
    /// Nothing: a remembered prefix matches.
    ByRule {
        output: &'a str,
    },
}

/// What a patch does to one file.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    /// With the file's text.
    Add(&'a str),
    /// With the hunks of a unified diff.
    Update(&'a str),
    /// With the file's text.
    Delete(&'a str),
}

impl Change<'_> {
    /// As the model writes it, which is without line numbers.
    pub fn patch(self, path: &str) -> String {
        let (verb, body): (_, String) = match self {
            Self::Add(text) => ("Add", text.lines().flat_map(|line| ["+", line, "\n"]).collect()),
            Self::Delete(_) => ("Delete", String::new()),
            Self::Update(diff) => {
                let lines = diff.split_inclusive('\n');
                (
                    "Update",
                    lines.map(|it| if it.starts_with("@@ -") { "@@\n" } else { it }).collect(),
                )
            }
        };
        format!("*** Begin Patch\n*** {verb} File: {path}\n{body}*** End Patch")
    }
}

/// How much of a command's output `exec_command_end` keeps.
const KEPT_OUTPUT: usize = 10_000;

impl Thread {
    pub fn command(&mut self, command: &str, output: &str, exit_code: i32) -> &mut Self {
        let arguments =
            object! {"cmd": command, "workdir": self.setup.cwd, "yield_time_ms": 10_000};
        let id = self.call(None, "exec_command", &arguments.0);
        self.run(&id, command, output, exit_code)
    }

    pub fn escalate(&mut self, command: &str, why: &str, answer: Answer) -> &mut Self {
        let mut arguments = object! {"cmd": command, "sandbox_permissions": "require_escalated", "justification": why};
        if let Answer::Remember { prefix, .. } = answer {
            arguments = arguments.with("prefix_rule", prefix);
        }
        let id = self.call(None, "exec_command", &arguments.0);
        let decision = match answer {
            Answer::ByRule { output } => return self.run(&id, command, output, 0),
            Answer::Decline => r#"Denied { rejection: "rejected by user" }"#.to_owned(),
            Answer::Accept { .. } => "Approved".to_owned(),
            Answer::Remember { prefix, .. } => format!(
                "ApprovedExecpolicyAmendment {{ proposed_execpolicy_amendment: \
                 ExecPolicyAmendment {{ command: {prefix:?} }} }}"
            ),
        };
        self.work(3000..9000);
        let turn = &self.turn.id;
        self.submit(&format!(
            "ExecApproval {{ id: {id:?}, turn_id: Some({turn:?}), decision: {decision} }}"
        ));
        match answer {
            Answer::Decline => {
                let refusal = format!(
                    r#"exec_command failed for `{}`: CreateProcess {{ message: "Rejected(\"rejected by user\")" }}"#,
                    in_shell(command)
                );
                self.output("function_call_output", &id, &refusal)
            }
            Answer::Accept { output } | Answer::ByRule { output } => {
                self.run(&id, command, output, 0)
            }
            Answer::Remember { prefix, output } => self
                .run(&id, command, output, 0)
                .context("developer", &format!("Approved command prefix saved:\n- {prefix:?}")),
        }
    }

    /// The person's own `!` command, which is a turn by itself.
    pub fn user_command(&mut self, command: &str, output: &str) -> &mut Self {
        let id = self.uuid();
        self.typed(&format!("!{command}")).begin_turn();
        let millis = self.work(10..90);
        if self.setup.paginated() {
            self.execution(&id, ["user_shell", "userShell"], command, output, 0, millis);
        }
        let text = format!(
            "<user_shell_command>\n<command>\n{command}\n</command>\n<result>\nExit code: 0\n\
             Duration: 0.{millis:03}0 seconds\nOutput:\n{output}\n</result>\n</user_shell_command>"
        );
        self.context("user", &text).happened(2).end_turn(None)
    }

    /// Updates the file at `path`, below the project, by the hunks in `diff`.
    pub fn patch(&mut self, path: &str, diff: &str) -> &mut Self {
        self.change(path, Change::Update(diff))
    }

    pub fn change(&mut self, path: &str, change: Change) -> &mut Self {
        let id = self.custom_call("apply_patch", &change.patch(path));
        let (letter, kind, text) = match change {
            Change::Add(text) => ('A', "add", text),
            Change::Delete(text) => ('D', "delete", text),
            Change::Update(diff) => ('M', "update", diff),
        };
        let (twin, kind) = match change {
            Change::Update(_) => (
                object! {"type": kind, "unified_diff": text, "move_path": NULL},
                object! {"type": kind, "move_path": NULL},
            ),
            _ => (object! {"type": kind, "content": text}, object! {"type": kind}),
        };
        let report = format!("Success. Updated the following files:\n{letter} {path}\n");
        let path = format!("{}/{path}", self.setup.cwd);
        let stored = [object! {"path": path, "kind": kind, "diff": text}];
        let changes = object! {}.with(&path, &twin);
        if self.setup.paginated() {
            self.completed(
                &id,
                object! {"type": "FileChange", "id": id, "changes": changes, "status": "completed", "stdout": report, "stderr": ""},
                object! {"type": "fileChange", "id": id, "changes": stored, "status": "completed"},
            );
        } else {
            self.event(object! {
                "type": "patch_apply_end", "call_id": id, "turn_id": self.turn.id, "stdout": report,
                "stderr": "", "success": true, "changes": changes, "status": "completed",
            });
        }
        let output = format!("Exit code: 0\nWall time: 0 seconds\nOutput:\n{report}");
        self.output("custom_tool_call_output", &id, &output)
    }

    /// JavaScript for the `exec` tool.
    pub fn script(&mut self, code: &str, output: &str) -> &mut Self {
        let id = self.custom_call("exec", code);
        let blocks = ["Script completed\nWall time 0.2 seconds\nOutput:\n", output]
            .map(|text| object! {"type": "input_text", "text": text});
        self.output("custom_tool_call_output", &id, &blocks)
    }

    pub fn mcp(&mut self, server: &str, tool: &str, arguments: Value, text: &str) -> &mut Self {
        let id = self.call(Some(&format!("mcp__{server}")), tool, &arguments.to_string());
        let result = object! {"content": [object! {"type": "text", "text": text}]};
        let millis = self.work(80..600);
        if self.setup.paginated() {
            let item = |kind| object! {"type": kind, "id": id, "server": server, "tool": tool, "arguments": arguments, "status": "completed", "result": result};
            let twin = item("McpToolCall").with("duration", &duration(millis));
            self.completed(&id, twin, item("mcpToolCall").with("durationMs", &millis));
        } else {
            let invocation = object! {"server": server, "tool": tool, "arguments": arguments};
            self.event(object! {
                "type": "mcp_tool_call_end", "call_id": id, "invocation": invocation,
                "duration": duration(millis), "result": object! {"Ok": result},
            });
        }
        self.output("function_call_output", &id, text)
    }

    /// A tool that leaves no twin, such as most of an emulated harness.
    pub fn tool(&mut self, name: &str, arguments: Value, output: &str) -> &mut Self {
        let id = self.call(None, name, &arguments.to_string());
        self.work(20..700);
        self.output("function_call_output", &id, output)
    }

    /// Returns the call's id.
    pub(super) fn call(&mut self, namespace: Option<&str>, name: &str, arguments: &str) -> String {
        let mut call = object! {"type": "function_call", "name": name};
        if let Some(namespace) = namespace {
            call = call.with("namespace", namespace);
        }
        let logged = format!("{}{name} {arguments}", namespace.unwrap_or_default());
        self.request(call.with("arguments", arguments), &logged)
    }

    fn custom_call(&mut self, name: &str, input: &str) -> String {
        let call = object! {"type": "custom_tool_call", "status": "completed", "name": name, "input": input};
        self.request(call, &format!("{name} {input}"))
    }

    fn request(&mut self, call: Json, logged: &str) -> String {
        let id = self.name("call");
        let logged = format!(
            "run_sampling_request{{turn_id={} model={} cwd={}}}:handle_output_item_done: \
             ToolCall: {logged} thread_id={}",
            self.turn.id, self.setup.model, self.setup.cwd, self.id
        );
        self.work(700..3500);
        self.response(call.with("call_id", &id)).happened(1);
        self.log("INFO", "codex_core::stream_events_utils", &logged);
        id
    }

    pub(super) fn output(
        &mut self,
        kind: &str,
        id: &str,
        output: &(impl Encode + ?Sized),
    ) -> &mut Self {
        self.response(object! {"type": kind, "call_id": id, "output": output}).happened(1)
    }

    fn run(&mut self, id: &str, command: &str, output: &str, exit_code: i32) -> &mut Self {
        let millis = self.work(20..990);
        match self.setup.format {
            Format::Legacy => {}
            Format::Extended => {
                let kept = &output[..output.floor_char_boundary(KEPT_OUTPUT)];
                self.event(object! {
                    "type": "exec_command_end", "call_id": id, "turn_id": self.turn.id,
                    "command": ["/bin/bash", "-lc", command], "cwd": self.setup.cwd,
                    "parsed_cmd": [object! {"type": "unknown", "cmd": command}],
                    "source": "unified_exec_startup", "stdout": "", "stderr": "",
                    "aggregated_output": kept, "exit_code": exit_code, "duration": duration(millis),
                    "formatted_output": "", "status": status(exit_code),
                });
            }
            Format::Paginated => {
                let source = ["unified_exec_startup", "unifiedExecStartup"];
                self.execution(id, source, command, output, exit_code, millis);
            }
        }
        let text = format!(
            "Chunk ID: {:06x}\nWall time: 0.{millis:03}0 seconds\nProcess exited with code \
             {exit_code}\nOriginal token count: {}\nOutput:\n{output}",
            self.rng.u32(..1 << 24),
            output.len().div_ceil(4),
        );
        self.output("function_call_output", id, &text)
    }

    /// `source` is spelled as in the rollout, then as in the database.
    fn execution(
        &mut self,
        id: &str,
        source: [&str; 2],
        command: &str,
        output: &str,
        exit_code: i32,
        millis: u64,
    ) {
        let (cwd, status) = (&self.setup.cwd, status(exit_code));
        let output = Json::of(output);
        let twin = object! {
            "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command],
            "cwd": format!("file://{cwd}"), "parsed_cmd": NONE, "source": source[0],
            "status": status, "stdout": output, "stderr": "", "aggregated_output": output,
            "exit_code": exit_code, "duration": duration(millis), "formatted_output": output,
        };
        let stored = object! {
            "type": "commandExecution", "id": id, "command": in_shell(command), "cwd": cwd,
            "source": source[1], "status": status, "commandActions": NONE,
            "aggregatedOutput": output, "exitCode": exit_code, "durationMs": millis,
        };
        self.completed(id, twin, stored);
    }
}

fn in_shell(command: &str) -> String {
    shlex::try_join(["/bin/bash", "-lc", command]).unwrap()
}

fn status(exit_code: i32) -> &'static str {
    if exit_code == 0 { "completed" } else { "failed" }
}

fn duration(millis: u64) -> Json {
    object! {"secs": millis / 1000, "nanos": millis % 1000 * 1_000_000}
}
