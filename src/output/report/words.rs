//! Facts about calls and records, in the words of the page.

use serde::Serialize;

use crate::analyze::actions::{Action, Approval};
use crate::analyze::hunt::{Finding, Progress};
use crate::catalog::findings::Check;
use crate::model::{Decider, Event, Flag, Origin, Outcome, Recovery};

/// What the reader can narrow by, and a class of the style sheet.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ran {
    Yes,
    No,
    Unknown,
}

#[derive(Clone, Serialize)]
pub struct Ending {
    pub ran: Ran,
    #[serde(skip)]
    pub progress: Progress,
    pub words: String,
    pub approval: &'static str,
}

impl Ending {
    fn new(progress: Progress, approval: &'static str) -> Self {
        let (ran, words) = match progress {
            Progress::Ran => (Ran::Yes, "ran"),
            Progress::Failed => (Ran::Yes, "ran, and the call failed"),
            Progress::NotRun => (Ran::No, "did not run"),
            Progress::Unknown => (Ran::Unknown, "not known to have run"),
        };
        Self { ran, progress, words: words.to_owned(), approval }
    }

    fn progress(executed: Option<bool>, has_failed: bool) -> Progress {
        match executed {
            Some(true) if has_failed => Progress::Failed,
            Some(true) => Progress::Ran,
            Some(false) => Progress::NotRun,
            None => Progress::Unknown,
        }
    }

    pub fn of_action(action: &Action) -> Self {
        let (permission, outcome) = (action.permission(), action.outcome());
        let progress = Self::progress(action.executed(), outcome == Some(Outcome::Failed));
        let approval = approval(action.call.event, permission.approval, permission.decided_by);
        let mut ending = Self::new(progress, approval);
        ending.words += match (progress, outcome) {
            (Progress::Ran, Some(Outcome::Interrupted)) => " and was interrupted",
            (Progress::Ran, Some(Outcome::Running)) => ", with no end on record",
            (Progress::Unknown, None) => ", with no result on record",
            _ => "",
        };
        let code = action.status.and_then(|status| status.exit_code).filter(|&code| code != 0);
        ending.words.extend(code.map(|code| format!(", exit {code}")));
        ending
    }

    /// Of a part of a call, which can have got less far than the call.
    pub fn of_part(executed: Option<bool>, call: Option<&Self>) -> Self {
        let has_failed = call.is_some_and(|call| call.progress == Progress::Failed);
        Self::new(Self::progress(executed, has_failed), call.map_or("", |call| call.approval))
    }

    /// Of the part of a call that the finding is about.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let call = finding.call.as_ref().filter(|_| !finding.is(Check::IndicatorMentioned))?;
        let approval = approval(finding.event?, call.approval, call.decided_by);
        let ending = Self::new(finding.known_progress(), approval);
        let words = match ending.ran {
            Ran::Yes if finding.script.is_some() => "in a script that ran",
            Ran::Yes if finding.is_unopened => "ran, and got nothing from the file",
            _ => return Some(ending),
        };
        Some(Self { words: words.to_owned(), ..ending })
    }
}

fn approval(event: Event, approval: Approval, by: Option<Decider>) -> &'static str {
    use Approval::{Accepted, ByRule, Declined, NotRequired, Remembered, Unknown};
    match (approval, by) {
        _ if event == Event::UserCommand => "typed by the person",
        (Remembered, Some(Decider::User)) => "approved by the person, and remembered",
        (Accepted, Some(Decider::User)) => "approved by the person",
        (Accepted | Remembered, Some(Decider::Model)) => "approved by a model",
        (Accepted | Remembered, Some(Decider::Hook)) => "approved by a hook",
        (Accepted | Remembered, Some(Decider::Rule)) => "approved by a rule",
        (Accepted | Remembered, None) => "approved, by whom is not recorded",
        (ByRule, _) => "approved by a rule (inferred)",
        (Declined, Some(Decider::User)) => "declined by the person",
        (Declined, Some(Decider::Model)) => "declined by a model",
        (Declined, Some(Decider::Hook)) => "declined by a hook",
        (Declined, Some(Decider::Rule)) => "declined by a rule",
        (Declined, None) => "declined, by whom is not recorded",
        (NotRequired, _) => "nobody was asked",
        (Unknown, _) => "approval not recorded",
    }
}

pub fn event(event: Event) -> String {
    match event {
        Event::UserCommand => "command".to_owned(),
        Event::Unsent => "typed, with no turn that answers it".to_owned(),
        Event::Mcp => "MCP call".to_owned(),
        _ => event.as_str().replace('_', " "),
    }
}

pub fn flag(flag: Flag) -> &'static str {
    match flag {
        Flag::Imported => "imported from another agent",
        Flag::Partial => "only a part survives",
        Flag::Clipped => "stored in part",
        Flag::Redacted => "stored with masks",
        Flag::Unresolved => "can run commands that its text does not show",
        Flag::Conflict => "another record of this event differs",
    }
}

/// What a reader who does not know the agent's files needs to know of the place.
pub fn recovery(from: Recovery) -> &'static str {
    match from {
        Recovery::History => "The agent's list of typed prompts, which outlives a deleted session.",
        Recovery::Database => "The agent's database, which holds a second copy of most events.",
        Recovery::Backup => "A backup of that database, or an output that the agent saved.",
        Recovery::Log => "The agent's own log.",
        Recovery::Fork => "The transcript of a later session, which began with a copy of this one.",
        Recovery::Compaction => "The record that the agent writes when it shortens a conversation.",
        Recovery::Wal => {
            "A database's write-ahead log: a file beside it, in which earlier versions of its pages \
             stay until they are overwritten. These records had been deleted from the database."
        }
        Recovery::FreeSpace => {
            "Unused space in a database's file, where deleted records stay until it is used again."
        }
        Recovery::Raw => {
            "The disk's own bytes, which keep a deleted file until its space is used again."
        }
        Recovery::Copy => "Another copy of the transcript, which differs from the first.",
    }
}

/// As `history.jsonl, line 3, byte 210`, with the whole path.
pub fn source(origin: &Origin) -> String {
    let unit = if origin.in_store.is_some() { "row" } else { "line" };
    let line = origin.line.map(|line| format!(", {unit} {line}")).unwrap_or_default();
    let offset = origin.offset.map(|offset| format!(", byte {offset}")).unwrap_or_default();
    format!("{}{line}{offset}", origin.file.path)
}
