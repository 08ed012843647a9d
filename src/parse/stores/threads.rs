//! The agent's index of threads.

use std::sync::Arc;

use super::{Found, millis, partial_if, secs};
use crate::model::{
    Event, Fingerprint, Launch, Name, Row, Scope, Session, Text, TimeSource, Transcript,
};
use crate::parse::draft::Draft;
use crate::parse::message::UserMessage;
use crate::parse::rollout::{FileName, masked_remote};
use crate::read::json::Tape;
use crate::read::sqlite::Record;

pub struct Thread {
    pub session: Session,
    pub found: Found,
    /// After a revert, the id under which its turns are stored.
    pub rollout_id: Option<Name>,
    /// That of its last turn.
    pub model: Option<Name>,
    /// The text of its own row, which only a session without a transcript gets.
    pub summary: Option<Text>,
    first_message: Option<Text>,
    first_message_is_cut: bool,
}

impl Thread {
    pub fn read(record: &Record, found: Found) -> Option<Self> {
        let name = |column| record.whole(column).name();
        let mut session = Session::new(name("id")?, found.origin.clone(), Transcript::Missing);
        session.started = millis(record, "created_at_ms").or_else(|| secs(record, "created_at"));
        session.project_path = name("cwd");
        session.git_branch = name("git_branch");
        session.git_commit = name("git_sha");
        session.git_remote = name("git_origin_url").map(|url| masked_remote(&url).into());
        session.client = name("originator");
        session.version = name("cli_version");
        session.provider = name("model_provider");
        (session.launch, session.parent) = launch(&name("source").unwrap_or_default());

        let first = record.get("first_user_message").name();
        // For a non-paginated session, `title` is the name if one was set, and otherwise the first
        // prompt.
        let is_name = |title: &Name| {
            first
                .as_ref()
                .is_some_and(|first| !first.starts_with(title.trim_end_matches(['.', '…'])))
                && !record.is_cut("first_user_message")
        };
        session.name = name("name").or(name("title").filter(is_name)).map(|name| (*name).into());

        let path = name("rollout_path").unwrap_or_default();
        Some(Self {
            rollout_id: path
                .rsplit(['/', '\\'])
                .next()
                .and_then(|name| FileName::parse(name).rollout),
            model: name("model"),
            summary: Some(summary(record, &session.id)),
            first_message: first
                .filter(|first| !matches!(&**first, "[Image]" | "[Audio]"))
                .map(|first| (*first).into()),
            first_message_is_cut: record.is_cut("first_user_message"),
            session,
            found,
        })
    }

    /// Of its first prompt, which a fork shares with its parent.
    pub fn first_fingerprint(&self) -> Option<Fingerprint> {
        self.first_message.as_ref().map(|first| Fingerprint::words(Event::Prompt, first))
    }

    /// Its own row, its first prompt if that is wanted, and its name.
    pub fn rows(&self, scope: &Arc<Scope>, with_first_prompt: bool) -> Vec<Row> {
        let started = self.session.started;
        let record = self.summary.clone().map(|text| Draft::new(Event::ThreadRecord, text));
        let record = record.map(|draft| self.found.native(draft, scope, started));
        let first = self.first_message.clone().filter(|_| with_first_prompt);
        let first = first.and_then(|text| UserMessage::submitted(text).prompt().cloned());
        let first = first.map(|prompt| {
            // It has no time of its own.
            let row = self.found.recovered(prompt, scope, None).dated(started, TimeSource::Session);
            partial_if(self.first_message_is_cut, row)
        });
        let name = self.session.name.clone().map(super::notes::name);
        let name = name.map(|draft| self.found.native(draft, scope, None));
        [record, first, name].into_iter().flatten().collect()
    }
}

fn summary(record: &Record, id: &str) -> Text {
    let shown = |column| record.get(column).name().unwrap_or_else(|| "-".into());
    let mut text =
        format!("thread record: {id} title={} rollout={}", shown("title"), shown("rollout_path"));
    let optional = [
        ("name", "name"),
        ("branch", "git_branch"),
        ("model", "model"),
        ("approval", "approval_mode"),
    ];
    for (label, column) in optional {
        text.extend(record.whole(column).name().map(|value| format!(" {label}={value}")));
    }
    if record.get("archived").int().is_some_and(|archived| archived != 0) {
        text.push_str(" archived");
    }
    text.into()
}

/// How a thread was started and by which other, from a bare word or JSON.
fn launch(source: &str) -> (Option<Launch>, Option<Name>) {
    let mut tape = Tape::default();
    let subagent = tape.parse(source).unwrap_or_default().get("subagent");
    let launch = match source.trim_matches('"') {
        "cli" | "vscode" => Some(Launch::Interactive),
        "exec" | "mcp" => Some(Launch::Headless),
        _ => subagent.exists().then_some(Launch::Subagent),
    };
    (launch, subagent.get("thread_spawn").get("parent_thread_id").name())
}
