//! Threads that come from another: forks, subagents and reverts.

use super::json::{Json, NULL};
use super::thread::Thread;

/// What a subagent's copy of its parent leaves out.
const NOT_INHERITED: [&str; 8] = [
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "reasoning",
    "item_completed",
    "token_count",
    "thread_rolled_back",
];

impl Thread {
    /// A fork made now. A legacy one copies every line; a paginated one refers to them.
    pub fn fork(&mut self) -> Self {
        let mut fork = self.child();
        fork.tokens = self.tokens;
        let header = fork.header().with("forked_from_id", &self.id);
        if self.setup.paginated() {
            fork.ordinal = self.ordinal;
            fork.line("session_meta", header.with("history_base", &self.base(self.end())));
        } else {
            fork.line("session_meta", header).copy(self.records());
        }
        fork
    }

    /// Hands `task` to a subagent that starts with a copy of the conversation. Its turn is open.
    pub fn spawn(&mut self, task: &str) -> Self {
        let name = format!("task{}", self.ordinal);
        let path = format!("/root/{name}");
        let arguments = object! {"message": task, "task_name": name};
        let call = self.call(Some("collaboration"), "spawn_agent", &arguments.0);

        let mut child = self.child();
        let spawn = object! {"parent_thread_id": self.id, "depth": 1, "agent_path": path, "agent_role": NULL};
        child.source = object! {"subagent": object! {"thread_spawn": spawn}};
        child.parent = Some(self.id.clone());
        let inherited: Vec<_> = self.records().filter(|record| is_inherited(record)).collect();
        let mut header = child.header().with("forked_from_id", &self.id);
        header = header.with("parent_thread_id", &self.id).with("thread_source", "subagent");
        if self.setup.paginated() {
            header = header.with("subagent_history_start_ordinal", &(inherited.len() as u64 + 1));
        }
        child.line("session_meta", header.with("agent_path", &path)).copy(inherited);
        let text =
            format!("Message Type: NEW_TASK\nTask name: {path}\nSender: /root\nPayload:\n{task}");
        child.begin_turn().turn_context();
        child.line("inter_agent_communication_metadata", object! {"trigger_turn": true});
        let (id, content) = (child.name("amsg"), [object! {"type": "input_text", "text": text}]);
        child.response(object! {"type": "agent_message", "id": id, "author": "/root", "recipient": path, "content": content});

        if self.setup.paginated() {
            self.completed(
                &call,
                object! {"type": "SubAgentActivity", "id": call, "kind": "started", "agent_thread_id": child.id, "agent_path": path},
                object! {"type": "subAgentActivity", "id": call, "kind": "started", "agentThreadId": child.id, "agentPath": path},
            );
        }
        self.output("function_call_output", &call, &object! {"task_name": path}.0);
        child
    }

    /// Takes back the last turn, which stays on disk. A paginated thread goes on in a second
    /// file, which is returned.
    pub fn undo(&mut self) -> Option<Self> {
        if !self.setup.paginated() {
            self.event(object! {"type": "thread_rolled_back", "num_turns": 1});
            return None;
        }
        let mut next = self.child();
        (next.id, next.ordinal, next.tokens) = (self.id.clone(), self.turn.start.0, self.tokens);
        next.line("session_meta", next.header().with("history_base", &self.base(self.turn.start)));
        Some(next)
    }

    fn child(&mut self) -> Self {
        self.work(50..900);
        let mut child = Self::blank(self.setup.clone(), self.now);
        child.prompts = self.prompts.clone();
        child
    }

    fn end(&self) -> (u64, u64) {
        (self.ordinal, self.bytes())
    }

    fn base(&self, (ordinal, offset): (u64, u64)) -> Json {
        object! {"thread_id": self.rollout_id, "end_ordinal_exclusive": ordinal, "end_byte_offset": offset}
    }

    /// Each line from its `type` on.
    fn records(&self) -> impl Iterator<Item = &str> {
        assert_eq!(self.forgotten, 0, "the lines to copy are gone");
        self.text.lines().map(|line| &line[line.find(",\"type\":").unwrap()..])
    }

    /// Writes `records` stamped with the time of the copy, and the event that closes one.
    fn copy<'a>(&mut self, records: impl IntoIterator<Item = &'a str>) {
        for record in records {
            self.write(&[record]);
        }
        let setup = &self.setup;
        let settings = object! {
            "model": setup.model, "model_provider_id": setup.provider,
            "approval_policy": setup.approval_policy(), "approvals_reviewer": "user",
            "permission_profile": setup.permission_profile(), "cwd": setup.cwd,
        };
        self.event(object! {"type": "thread_settings_applied", "thread_settings": settings});
    }
}

fn is_inherited(record: &str) -> bool {
    // ,"type":"response_item","payload":{"type":"reasoning"
    let payload_type = record.split('"').nth(9).unwrap_or_default();
    !NOT_INHERITED.contains(&payload_type)
}
