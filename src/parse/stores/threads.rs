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
    /// Of its first prompt, which a fork shares with its parent.
    pub first_fingerprint: Option<Fingerprint>,
    /// What only matters if the transcript is gone.
    pub remains: Option<Box<Remains>>,
}

pub struct Remains {
    summary: Text,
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
        // A thread without pages keeps its name as its title, which is else its first prompt.
        let is_name = |title: &Name| {
            first
                .as_ref()
                .is_some_and(|first| !first.starts_with(title.trim_end_matches(['.', '…'])))
                && !record.is_cut("first_user_message")
        };
        session.name = name("name").or(name("title").filter(is_name)).map(|name| (*name).into());

        let path = name("rollout_path").unwrap_or_default();
        let remains = Remains {
            summary: summary(record, &session.id),
            first_message: first
                .filter(|first| !matches!(&**first, "[Image]" | "[Audio]"))
                .map(|first| (*first).into()),
            first_message_is_cut: record.is_cut("first_user_message"),
        };
        Some(Self {
            rollout_id: path
                .rsplit(['/', '\\'])
                .next()
                .and_then(|name| FileName::parse(name).rollout),
            model: name("model"),
            first_fingerprint: remains
                .first_message
                .as_ref()
                .map(|first| Fingerprint::words(Event::Prompt, first)),
            remains: Some(Box::new(remains)),
            session,
            found,
        })
    }

    pub fn record_row(&self, scope: &Arc<Scope>) -> Option<Row> {
        let draft = Draft::new(Event::ThreadRecord, self.remains.as_ref()?.summary.clone());
        Some(self.found.native(draft, scope, self.session.started))
    }

    pub fn name_row(&self, scope: &Arc<Scope>) -> Option<Row> {
        Some(self.found.native(super::notes::name(self.session.name.clone()?), scope, None))
    }

    /// The first prompt, which has no time of its own.
    pub fn first_prompt(&self, scope: &Arc<Scope>) -> Option<Row> {
        let remains = self.remains.as_ref()?;
        let prompt = UserMessage::submitted(remains.first_message.clone()?).prompt()?.clone();
        let row = self.found.recovered(prompt, scope, None);
        let row = row.dated(self.session.started, TimeSource::Session);
        Some(partial_if(remains.first_message_is_cut, row))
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
