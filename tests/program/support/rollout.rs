//! Writes transcripts as the agent does, twins included.

use serde_json::{Value, json};

/// 2026-03-02T09:00:00Z. Thread `n` starts `n` minutes later, and each line takes a second.
pub const EPOCH_SECS: u64 = 1_772_442_000;
pub const PROJECT: &str = "/home/dev1/orchard";

pub fn thread_id(thread: u64) -> String {
    uuid(EPOCH_SECS + 60 * thread, thread)
}

/// A version 7 UUID made at `secs`.
pub fn uuid(secs: u64, serial: u64) -> String {
    let millis = secs * 1000;
    format!("{:08x}-{:04x}-7000-8000-{serial:012x}", millis >> 16, millis & 0xffff)
}

pub fn stamp(secs: u64) -> String {
    let of_day = secs - EPOCH_SECS + 9 * 3600;
    format!("2026-03-02T{:02}:{:02}:{:02}.000Z", of_day / 3600, of_day / 60 % 60, of_day % 60)
}

pub fn message(role: &str, text: &str) -> Value {
    let kind = if role == "assistant" { "output_text" } else { "input_text" };
    json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]})
}

#[derive(Clone)]
pub struct Rollout {
    pub id: String,
    pub lines: Vec<Value>,
    thread: u64,
    paginated: bool,
    now: u64,
    turn: Option<String>,
}

impl Rollout {
    pub fn legacy(thread: u64) -> Self {
        Self::new(thread, false)
    }

    pub fn paginated(thread: u64) -> Self {
        Self::new(thread, true)
    }

    fn new(thread: u64, paginated: bool) -> Self {
        let (id, now) = (thread_id(thread), EPOCH_SECS + 60 * thread);
        let header = json!({
            "id": id, "timestamp": stamp(now), "cwd": PROJECT, "originator": "codex-tui",
            "cli_version": "0.0.40", "source": "cli", "model_provider": "acme",
            "history_mode": if paginated { "paginated" } else { "legacy" }, "git": {"branch": "main"},
        });
        Self { id, lines: Vec::new(), thread, paginated, now, turn: None }
            .line("session_meta", header)
    }

    /// Sets fields of the header.
    pub fn header(mut self, fields: Value) -> Self {
        merge(&mut self.lines[0]["payload"], fields);
        self
    }

    /// Appends the lines of `parent`, stamped with the time of this header, as a fork does.
    pub fn copy_of(mut self, parent: &Self) -> Self {
        for mut line in parent.lines.clone() {
            line["timestamp"] = self.lines[0]["timestamp"].clone();
            if self.paginated {
                line["ordinal"] = self.lines.len().into();
            }
            self.lines.push(line);
        }
        self.header(json!({"forked_from_id": parent.id}))
    }

    pub fn line(mut self, kind: &str, payload: Value) -> Self {
        let mut line = json!({"timestamp": stamp(self.now), "type": kind, "payload": payload});
        if self.paginated {
            line["ordinal"] = self.lines.len().into();
        }
        self.lines.push(line);
        self.now += 1;
        self
    }

    pub fn item(self, payload: Value) -> Self {
        self.line("response_item", payload)
    }

    pub fn event(self, payload: Value) -> Self {
        self.line("event_msg", payload)
    }

    pub fn completed(self, item: Value) -> Self {
        let event = json!({"type": "item_completed", "thread_id": self.id, "turn_id": self.turn, "item": item});
        self.event(event)
    }

    /// Starts a turn in the default sandbox, with its prompt.
    pub fn turn(self, prompt: &str) -> Self {
        self.turn_with(json!({})).prompt(prompt)
    }

    /// Starts a turn whose `turn_context` has these fields.
    pub fn turn_with(mut self, fields: Value) -> Self {
        let turn = uuid(self.now, 0xa000 + self.thread);
        let mut context = json!({
            "turn_id": turn, "cwd": PROJECT, "model": "acme-1", "approval_policy": "on-request",
            "sandbox_policy": {"type": "workspace-write", "network_access": false},
        });
        merge(&mut context, fields);
        let start = json!({"type": "task_started", "turn_id": turn, "started_at": self.now});
        self.turn = Some(turn);
        self.event(start).line("turn_context", context)
    }

    pub fn prompt(self, text: &str) -> Self {
        let with_item = self.item(message("user", text));
        if with_item.paginated {
            let id = uuid(with_item.now, 0xb000);
            with_item.completed(json!({"type": "UserMessage", "id": id, "content": [{"type": "text", "text": text}]}))
        } else {
            with_item.event(json!({"type": "user_message", "message": text}))
        }
    }

    pub fn reply(self, text: &str) -> Self {
        let with_twin = if self.paginated {
            let id = format!("msg_{}", self.now);
            self.completed(json!({"type": "AgentMessage", "id": id, "content": [{"type": "Text", "text": text}]}))
        } else {
            self.event(json!({"type": "agent_message", "message": text}))
        };
        with_twin.item(message("assistant", text))
    }

    pub fn call(self, id: &str, tool: &str, arguments: Value) -> Self {
        self.item(json!({"type": "function_call", "call_id": id, "name": tool, "arguments": arguments.to_string()}))
    }

    pub fn output(self, id: &str, output: &str) -> Self {
        self.item(json!({"type": "function_call_output", "call_id": id, "output": output}))
    }

    /// A shell command and its result.
    pub fn command(self, id: &str, command: &str, output: &str, exit_code: i32) -> Self {
        let mut rollout = self.call(id, "exec_command", json!({"cmd": command}));
        if rollout.paginated {
            rollout = rollout.completed(execution(id, command, output, exit_code));
        }
        rollout.output(
            id,
            &format!(
                "Wall time: 0.2500 seconds\nProcess exited with code {exit_code}\nOutput:\n{output}"
            ),
        )
    }

    /// A `token_count` with the thread's running `(input, output)` and the last response's.
    pub fn tokens(self, total: (u64, u64), last: (u64, u64)) -> Self {
        let usage = |(input, output): (u64, u64)| json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output});
        self.event(json!({"type": "token_count", "info": {"total_token_usage": usage(total), "last_token_usage": usage(last)}}))
    }

    pub fn end(self) -> Self {
        let event = json!({"type": "task_complete", "turn_id": self.turn});
        self.event(event)
    }

    /// Where the agent puts it, below its home.
    pub fn path(&self) -> String {
        let time = stamp(EPOCH_SECS + 60 * self.thread)[..19].replace(':', "-");
        format!("sessions/2026/03/02/rollout-{time}-{}.jsonl", self.id)
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

/// The `CommandExecution` item of a paginated transcript.
pub fn execution(id: &str, command: &str, output: &str, exit_code: i32) -> Value {
    json!({
        "type": "CommandExecution", "id": id, "command": ["/bin/bash", "-lc", command],
        "cwd": format!("file://{PROJECT}"), "source": "unified_exec_startup", "exit_code": exit_code,
        "status": if exit_code == 0 { "completed" } else { "failed" }, "aggregated_output": output,
    })
}

fn merge(object: &mut Value, fields: Value) {
    for (key, value) in fields.as_object().unwrap() {
        object[key] = value.clone();
    }
}
