//! One thread: its header, its turns and what is said in them.

use fastrand::Rng;

use super::clock::{self, Millis, ZONE, stamp};
use super::json::{Json, NONE, NULL};
use super::setup::Setup;
use super::stores::{Rows, Turn};

pub(super) const COMMIT: &str = "5d1c0a7e93b24f6a8c7d0e1f2a3b4c5d6e7f8091";

/// How many prompts a compaction repeats.
const PROMPTS_KEPT: usize = 45;

const SUMMARY_OPENER: &str = "Another language model started to solve this problem and produced \
                              a summary of its thinking process.";

pub struct Thread {
    pub id: String,
    pub now: Millis,
    /// How many prompts, replies, thoughts, calls and results were this thread's own.
    pub events: u64,
    pub lines: u64,
    pub longest_line: u64,
    pub(super) setup: Setup,
    pub(super) rng: Rng,
    pub(super) started: Millis,
    pub(super) parent: Option<String>,
    pub(super) source: Json,
    /// The last id in the file's name: the thread's own, until a revert.
    pub(super) rollout_id: String,
    pub(super) text: String,
    /// How much of `text` is on disk, and how much before it has been forgotten.
    pub(super) saved: usize,
    pub(super) forgotten: u64,
    pub(super) ordinal: u64,
    pub(super) turn: Turn,
    pub(super) prompts: Vec<Prompt>,
    pub(super) tokens: Tokens,
    pub(super) rows: Rows,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    pub total: [u64; 2],
    last: [u64; 2],
}

#[derive(Clone)]
pub(super) struct Prompt {
    pub text: String,
    /// A `data:` URL.
    image: Option<String>,
}

impl Prompt {
    fn message(&self) -> Json {
        let Some(image) = &self.image else { return message("user", &self.text) };
        let text = |text: &str| object! {"type": "input_text", "text": text};
        let image = object! {"type": "input_image", "image_url": image};
        let content = [text("<image>"), image, text("</image>"), text(&self.text)];
        object! {"type": "message", "role": "user", "content": content}
    }
}

fn message(role: &str, text: &str) -> Json {
    let kind = if role == "assistant" { "output_text" } else { "input_text" };
    object! {"type": "message", "role": role, "content": [object! {"type": kind, "text": text}]}
}

impl Thread {
    /// Its ids follow from `now`, so no two threads may start at the same time.
    pub fn start(setup: Setup, now: Millis) -> Self {
        let mut thread = Self::blank(setup, now);
        thread.line("session_meta", thread.header());
        thread
    }

    pub(super) fn blank(setup: Setup, now: Millis) -> Self {
        let mut rng = Rng::with_seed(now);
        let id = clock::uuid(now, &mut rng);
        Self {
            rollout_id: id.clone(),
            id,
            now,
            events: 0,
            lines: 0,
            longest_line: 0,
            source: Json::of(setup.client_names().1),
            setup,
            rng,
            started: now,
            parent: None,
            text: String::new(),
            saved: 0,
            forgotten: 0,
            ordinal: 0,
            turn: Turn::default(),
            prompts: Vec::new(),
            tokens: Tokens::default(),
            rows: Rows::default(),
        }
    }

    pub(super) fn header(&self) -> Json {
        let setup = &self.setup;
        let git = object! {"commit_hash": COMMIT, "branch": setup.branch, "repository_url": setup.remote()};
        object! {
            "session_id": self.parent.as_ref().unwrap_or(&self.id), "id": self.id,
            "timestamp": stamp(self.started), "cwd": setup.cwd,
            "originator": setup.client_names().0, "cli_version": setup.version,
            "source": self.source, "model_provider": setup.provider,
            "base_instructions": object! {"text": setup.instructions},
            "history_mode": setup.history_mode(), "git": git,
        }
    }

    /// Where its rollout is, below the home.
    pub fn path(&self) -> String {
        let time = clock::local(self.started);
        let mut name = format!("rollout-{time}-{}", self.id);
        if self.rollout_id != self.id {
            name = format!("{name}_{}", self.rollout_id);
        }
        format!("sessions/{}/{name}.jsonl", time[..10].replace('-', "/"))
    }

    /// The size of its rollout.
    pub fn bytes(&self) -> u64 {
        self.forgotten + self.text.len() as u64
    }

    pub fn wait(&mut self, span: Millis) -> &mut Self {
        self.now += span;
        self
    }

    pub fn prompt(&mut self, text: &str) -> &mut Self {
        self.prompt_with(text, None)
    }

    /// A prompt with a pasted picture, given as a `data:` URL.
    pub fn prompt_with(&mut self, text: &str, image: Option<&str>) -> &mut Self {
        let prompt = Prompt { text: text.to_owned(), image: image.map(str::to_owned) };
        self.begin_turn();
        if self.prompts.is_empty() {
            let cwd = &self.setup.cwd;
            let environment = format!(
                "<environment_context>\n  <cwd>{cwd}</cwd>\n  <shell>bash</shell>\n</environment_context>"
            );
            self.context("user", &environment);
        }
        self.turn_context().response(prompt.message());
        if self.setup.paginated() {
            let id = self.uuid();
            let content = [object! {"type": "text", "text": text, "text_elements": NONE}];
            self.completed(
                &id,
                object! {"type": "UserMessage", "id": id, "content": content},
                object! {"type": "userMessage", "id": id, "clientId": NULL, "content": content},
            );
        } else {
            self.event(object! {"type": "user_message", "message": text, "images": image.as_slice()[..], "local_images": NONE});
        }
        self.typed(text).submit(&format!(
            "TurnInput {{ request: TurnInputRequest {{ input: UserInput {{ content: [Text {{ text: \
             {text:?}, text_elements: [] }}], client_id: None }}, start: TurnStartOptions {{ \
             final_output_json_schema: None }} }} }}"
        ));
        self.prompts.push(prompt);
        self.happened(1)
    }

    /// Text that the agent injects under `role`.
    pub fn context(&mut self, role: &str, text: &str) -> &mut Self {
        self.response(message(role, text))
    }

    /// Reasoning. With an empty summary there is nothing to read, and so no event.
    pub fn think(&mut self, summary: &str, encrypted: Option<&str>) -> &mut Self {
        let id = self.name("rs");
        let parts: &[&str] = if summary.is_empty() { &[] } else { &[summary] };
        self.work(900..4000);
        if self.setup.paginated() {
            self.completed(
                &id,
                object! {"type": "Reasoning", "id": id, "summary_text": parts, "raw_content": NONE},
                object! {"type": "reasoning", "id": id, "summary": parts, "content": NONE},
            );
        } else if !summary.is_empty() {
            self.event(object! {"type": "agent_reasoning", "text": summary});
        }
        let parts: Vec<_> =
            parts.iter().map(|text| object! {"type": "summary_text", "text": text}).collect();
        self.response(object! {"type": "reasoning", "summary": parts[..], "content": NULL, "encrypted_content": encrypted})
            .happened(parts.len() as u64)
    }

    /// A remark in the middle of a turn.
    pub fn say(&mut self, text: &str) -> &mut Self {
        self.assistant(text, "commentary")
    }

    /// The reply that ends a turn.
    pub fn answer(&mut self, text: &str) -> &mut Self {
        self.assistant(text, "final_answer").spend_tokens().end_turn(Some(text))
    }

    fn assistant(&mut self, text: &str, phase: &str) -> &mut Self {
        let id = self.name("msg");
        self.work(1200..5000);
        let mut item = message("assistant", text).with("phase", phase);
        if self.setup.paginated() {
            item = item.with("id", &id);
            let content = [object! {"type": "Text", "text": text}];
            self.completed(
                &id,
                object! {"type": "AgentMessage", "id": id, "content": content, "phase": phase},
                object! {"type": "agentMessage", "id": id, "text": text, "phase": phase},
            );
        } else {
            self.event(object! {"type": "agent_message", "message": text, "phase": phase, "memory_citation": NULL});
        }
        self.response(item).happened(1)
    }

    /// Replaces the model's memory by the latest prompts and a summary.
    pub fn compact(&mut self, summary: &str) -> &mut Self {
        let summary = format!("{SUMMARY_OPENER}\n{summary}");
        let recent = &self.prompts[self.prompts.len().saturating_sub(PROMPTS_KEPT)..];
        let mut history: Vec<_> = recent.iter().map(Prompt::message).collect();
        history.push(message("user", &summary));
        self.line("compacted", object! {"message": summary, "replacement_history": history[..]});
        if self.setup.paginated() {
            let id = self.uuid();
            self.completed(
                &id,
                object! {"type": "ContextCompaction", "id": id},
                object! {"type": "contextCompaction", "id": id},
            )
        } else {
            self.event(object! {"type": "context_compacted"})
        }
    }

    /// Ends a response of the model.
    pub fn spend_tokens(&mut self) -> &mut Self {
        let last = [self.rng.u64(4_000..30_000), self.rng.u64(40..900)];
        let total = [0, 1].map(|side| self.tokens.total[side] + last[side]);
        self.tokens = Tokens { total, last };
        self.report_tokens()
    }

    /// Writes the token counts as they stand, which the agent also does when nothing was spent.
    pub fn report_tokens(&mut self) -> &mut Self {
        let usage = |[input, output]: [u64; 2]| {
            object! {
                "input_tokens": input, "cached_input_tokens": input / 2, "output_tokens": output,
                "reasoning_output_tokens": output / 4, "total_tokens": input + output,
            }
        };
        let info = object! {
            "total_token_usage": usage(self.tokens.total),
            "last_token_usage": usage(self.tokens.last), "model_context_window": 258_400,
        };
        let window = object! {"used_percent": 4.0, "window_minutes": 300};
        let limits = object! {"limit_id": "codex", "primary": window, "secondary": window, "plan_type": NULL};
        self.event(object! {"type": "token_count", "info": info, "rate_limits": limits})
    }

    pub(super) fn begin_turn(&mut self) -> &mut Self {
        self.work(5..40);
        let start = (self.ordinal, self.bytes());
        self.turn = Turn { id: self.uuid(), started: self.now, start, ..Turn::default() };
        self.event(object! {"type": "task_started", "turn_id": self.turn.id, "started_at": self.now / 1000})
    }

    pub fn turn_context(&mut self) -> &mut Self {
        let setup = &self.setup;
        let context = object! {
            "turn_id": self.turn.id, "cwd": setup.cwd, "workspace_roots": [&setup.cwd],
            "current_date": clock::local(self.now)[..10], "timezone": ZONE,
            "approval_policy": setup.approval_policy(), "approvals_reviewer": "user",
            "sandbox_policy": setup.sandbox_policy(),
            "permission_profile": setup.permission_profile(), "model": setup.model,
            "collaboration_mode": object! {"mode": "default", "settings": object! {"model": setup.model, "developer_instructions": setup.mode_instructions}},
        };
        self.line("turn_context", context)
    }

    pub(super) fn end_turn(&mut self, last_reply: Option<&str>) -> &mut Self {
        let ordinal = self.ordinal;
        self.event(object! {
            "type": "task_complete", "turn_id": self.turn.id, "last_agent_message": last_reply,
            "started_at": self.turn.started / 1000, "completed_at": self.now / 1000,
            "duration_ms": self.now - self.turn.started,
        });
        if self.setup.paginated() {
            let end = (ordinal, self.bytes());
            self.rows.turns.push(Turn { completed: self.now, end, ..self.turn.clone() });
        }
        self
    }
}
