//! Tool calls, each joined to its prompt, its approval and its result.

mod answers;
mod attribution;
mod contacts;
mod effects;
mod join;
mod judge;
mod origin;
mod patterns;
mod policy;
mod remotes;
mod request;
mod rules;
mod stages;
mod stream;
mod table;
mod totals;
mod unopened;
mod updates;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use super::filter::Filter;
use super::hosts::hosts;
use crate::model::{
    Call, Event, EventId, Fingerprint, Flag, Flags, Name, Outcome, Permissions, Requester, Row,
    Status, Text, TimeSource, Timestamp, words,
};
use crate::parse::tool::script::Script;
pub use answers::Answer;
pub use attribution::Attribution;
pub(crate) use attribution::attributed_columns;
pub use contacts::{Basis, Contact};
pub use effects::{Part, files_of, native_path};
pub use join::{Actions, Order};
use judge::Permission;
pub use origin::{Passage, PassageKind, Provenance, Source, Values};
use policy::Policy;
pub use stages::StageOutcome;
pub use stream::for_each;
pub use table::OUTCOMES;
pub use totals::{ToolTotal, ToolTotals};

words! {
    /// What let a call run, or stopped it.
    Approval {
        Accepted = "accepted",
        Declined = "declined",
        Remembered = "remembered",
        /// An inference: no answer is recorded, and a prefix rule allows the command.
        ByRule = "by_rule",
        NotRequired = "not_required",
        Unknown = "unknown",
    }
}

/// What `outcome` says of a call with no result.
pub const NO_RESULT: &str = "no_result";

#[derive(Debug)]
pub struct Action {
    /// The call's row; or its result's, if the call itself is lost.
    pub row: Row,
    pub call: Arc<Call>,
    /// The result or `late_result` that holds the output.
    pub result: Option<Row>,
    /// What its results show, and for a long command a later poll. [`Action::outcome`] and
    /// [`Action::executed`] weigh that against the other evidence.
    pub status: Option<Status>,
    pub prompt: Option<Text>,
    pub prompt_id: Option<EventId>,
    pub requested_by: Option<Requester>,
    pub parent_session: Option<Name>,
    pub cwd: Option<Name>,
    remote: Option<remotes::SessionRemote>,
    pub order: Order,
    /// When its last result came, that of a poll included.
    pub ended_at: Option<Timestamp>,
    /// What later polls of its process have shown, the oldest first.
    polled: VecDeque<Text>,
    /// When it could no longer ask for approval: at its first result, or at a script's end.
    result_at: Option<Timestamp>,
    /// By the turn's policy.
    may_ask: bool,
    /// The call that started the process which it writes to or polls.
    started_by: Option<Arc<Call>>,
    /// Another call that may ask was open at the same time.
    has_other_asker: bool,
    /// A call made before it was still open, so it may have been waiting for its turn to run.
    may_be_queued: bool,
    /// The other calls with the same id that were open at the same time.
    same_id: Vec<answers::ParallelCall>,
    /// For a script, the commands that the transcript records as items of their own.
    item_commands: Vec<Fingerprint>,
    /// Such items that came after its end. They can be another script's.
    late_items: Vec<Fingerprint>,
    /// The kinds of its other calls that have items.
    item_events: Vec<Event>,
    /// The transcript notes a prefix of its command as saved just after it.
    saved_prefix: bool,
    joined: answers::Joined,
    /// Set only when it is finished: while an action shares the rules, a new one copies them all.
    rules: Option<Arc<rules::Rules>>,
    earlier: origin::Earlier,
    derived: Derived,
}

/// Worked out on first use, since some tables need none of it.
#[derive(Debug, Default)]
struct Derived {
    provenance: OnceLock<Option<Provenance>>,
    permission: OnceLock<Permission>,
    script: OnceLock<Option<Script>>,
    hosts: OnceLock<Vec<String>>,
    effects: OnceLock<Vec<effects::Effects>>,
    files: OnceLock<effects::FileLists>,
    contacts: OnceLock<Vec<Contact>>,
    errors: OnceLock<stages::Failures>,
    /// The programs that its output says were not found.
    missing: OnceLock<foldhash::HashSet<String>>,
}

impl Action {
    pub fn outcome_word(&self) -> &'static str {
        self.outcome().map_or(NO_RESULT, Outcome::as_str)
    }

    /// What it calls, if it is a code-mode script.
    pub fn script(&self) -> Option<&Script> {
        self.derived.script.get_or_init(|| Script::of(&self.call)).as_ref()
    }

    /// The reason that the model gave for asking; for a script, the first.
    pub fn justification(&self) -> Option<&Text> {
        self.calls().find_map(|call| call.justification.as_ref())
    }

    /// The call itself, then those inside its script.
    fn calls(&self) -> impl Iterator<Item = &Call> {
        let inner = self.script().into_iter().flat_map(|script| &script.calls);
        [&*self.call].into_iter().chain(inner.map(|inner| &inner.call))
    }

    /// When the call was made, if its own record says so.
    fn made(&self) -> Option<Timestamp> {
        let row = self.call_row()?;
        row.time.filter(|time| time.source == TimeSource::Record).map(|time| time.at)
    }

    fn policy(&self) -> Policy<'_> {
        Policy(&self.row.scope)
    }

    pub fn permissions(&self) -> Option<&Permissions> {
        self.row.scope.permissions.as_deref()
    }

    pub fn output(&self) -> Option<&Text> {
        self.result.as_ref().map(Row::words)
    }

    /// Its output, and then what polls have shown. They can overlap.
    pub fn outputs(&self) -> impl Iterator<Item = &Text> {
        self.output().into_iter().chain(&self.polled)
    }

    /// The hosts that the command or the arguments name. A URL in a file being written is no target.
    pub fn hosts(&self) -> &[String] {
        self.derived.hosts.get_or_init(|| match &self.call.command {
            _ if self.call.event == Event::FileWrite => Vec::new(),
            Some(command) => {
                // A script can put a command together from pieces.
                let built = self.script().into_iter().flat_map(|script| &script.commands);
                hosts(&built.fold(command.to_string(), |all, built| all + "\n" + built))
            }
            None => self.call_row().map_or_else(Vec::new, |row| hosts(&row.text.decode())),
        })
    }

    pub fn call_row(&self) -> Option<&Row> {
        self.row.status().is_none().then_some(&self.row)
    }

    /// Whether the timeline, under the same filter, would show the call or its result.
    pub fn passes(&self, filter: &Filter<Row>) -> bool {
        let rows = || [&self.row].into_iter().chain(&self.result);
        rows().any(|row| filter.selects(row)) && rows().any(|row| filter.matches(row))
    }

    /// The recorded answers to its requests for approval, the oldest first.
    pub fn answers(&self) -> &[Answer] {
        &self.joined.answers
    }

    pub fn flags(&self) -> Flags {
        let mut flags = self.row.flags;
        self.result
            .iter()
            .flat_map(|result| result.flags.iter())
            .for_each(|flag| flags.insert(flag));
        if self.script().is_some_and(|script| script.is_unresolved) {
            flags.insert(Flag::Unresolved);
        }
        flags
    }
}
