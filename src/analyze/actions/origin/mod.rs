//! Where the model learned a call's destination or target. It is an inference from matching text.

mod passages;
mod values;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

pub use self::passages::Passage;
use self::passages::{Found, Gap, Passages, Place};
use self::values::Value;
pub use self::values::Values;
use super::Action;
use crate::analyze::shell;
use crate::analyze::tokens::TokenKind;
use crate::model::{EventId, Fact, Name, words};

words! {
    /// Who put a text before the model.
    Source {
        Prompt = "prompt",
        Instructions = "instructions",
        ToolOutput = "tool_output",
        Model = "model",
    }
}

/// One value of a call, and where it first appeared.
#[derive(Clone, Debug)]
pub struct Provenance {
    pub value: String,
    pub kind: TokenKind,
    /// `None` if the evidence lacks too much to say.
    pub source: Option<Source>,
    pub passage: Option<Passage>,
}

/// Takes facts, and keeps the text of the family of sessions in hand.
#[derive(Default)]
pub struct Recorder {
    family: Arc<Mutex<Passages>>,
    /// The account's sessions whose transcripts have been read.
    with_transcript: HashSet<Name>,
}

/// What an action can look its values up in. The threads that examine actions share it.
#[derive(Default)]
pub enum Earlier {
    /// The table has no use for origins.
    #[default]
    NotKept,
    Family(Arc<Mutex<Passages>>),
    /// For an action that outlasts its family: the answers for its own values.
    Settled(Vec<Provenance>),
}

impl Recorder {
    /// `calls` is the number of the account's calls so far.
    pub fn fact(&mut self, fact: &Fact, calls: u64) {
        match fact {
            Fact::Row(row) => {
                let id = row.scope.session_id.as_ref();
                let has_transcript = id.is_some_and(|id| self.with_transcript.contains(id));
                lock(&self.family).row(row, calls, has_transcript);
            }
            Fact::Session(header) => {
                if header.transcript.was_read() {
                    self.with_transcript.insert(header.id.clone());
                }
                lock(&self.family).session(header);
            }
            Fact::Break => self.family = Arc::default(),
            Fact::AccountEnd => *self = Self::default(),
            _ => {}
        }
    }

    pub fn earlier(&self) -> Earlier {
        Earlier::Family(self.family.clone())
    }

    /// The memory that the family's actions keep in use.
    pub fn bytes(&self) -> usize {
        lock(&self.family).whole_bytes
    }
}

impl Provenance {
    pub fn is_from_data(&self) -> bool {
        matches!(self.source, Some(Source::Instructions | Source::ToolOutput))
    }

    pub fn event_id(&self) -> Option<&EventId> {
        self.passage.as_ref()?.event_id.as_ref()
    }

    /// Where in `text` the value first stands.
    pub fn place_in(&self, text: &str, action: &Action) -> Option<usize> {
        let (spellings, mut first) = (action.spellings(self.kind, &self.value), None);
        self.kind.find(text, |token, at| {
            if first.is_none() && spellings.iter().any(|it| it == token) {
                first = Some(at);
            }
        });
        first
    }
}

impl Action {
    pub fn provenance(&self) -> Option<&Provenance> {
        self.derived.provenance.get_or_init(|| self.provenance_of(Values::of_action(self))).as_ref()
    }

    /// That of the first value which came from data, or else of the first.
    pub fn provenance_of(&self, Values { contacted, others }: Values) -> Option<Provenance> {
        let values = if contacted.is_empty() { others } else { contacted };
        let mut all = values.into_iter().map(|value| self.look_up(value));
        let first = all.next()?;
        if first.is_from_data() {
            Some(first)
        } else {
            all.find(Provenance::is_from_data).or(Some(first))
        }
    }

    /// Lets go of the family's text.
    pub(super) fn settle_origins(&mut self) {
        if let Earlier::Family(_) = self.earlier {
            let Values { contacted, others } = Values::of_action(self);
            let all = contacted.into_iter().chain(others).map(|value| self.look_up(value));
            self.earlier = Earlier::Settled(all.collect());
            // A result may still come and change it.
            self.derived = Default::default();
        }
    }

    fn look_up(&self, Value { kind, text }: Value) -> Provenance {
        let unknown = Provenance { value: text, kind, source: None, passage: None };
        let family = match &self.earlier {
            Earlier::NotKept => return unknown,
            Earlier::Settled(all) => {
                let is_it = |it: &&Provenance| it.kind == kind && it.value == unknown.value;
                return all.iter().find(is_it).cloned().unwrap_or(unknown);
            }
            Earlier::Family(family) => family,
        };
        let spellings = self.spellings(kind, &unknown.value);
        if spellings.is_empty() {
            return unknown;
        }
        let folders =
            if kind == TokenKind::Path { self.folders_of(&spellings) } else { Vec::new() };
        let place = Place { calls: self.order.number(), at: self.row.timestamp() };
        let Found { prompt, other, gap } =
            lock(family).find(&self.row.scope.session_id, place, kind, (&spellings, &folders));
        let (source, passage) = match (prompt, other) {
            (Some(prompt), _) => (prompt.source, Some(prompt)),
            _ if gap == Gap::Prompts => return unknown,
            (_, Some(other)) if other.source != Some(Source::Model) => (other.source, Some(other)),
            _ if gap == Gap::Output => return unknown,
            (_, own) => (Some(Source::Model), own),
        };
        Provenance { source, passage, ..unknown }
    }

    /// The tokens that stand for a value. None does if a text could not be seen to hold it.
    fn spellings(&self, kind: TokenKind, value: &str) -> Vec<String> {
        let mut all = match kind {
            TokenKind::Host => return vec![value.to_owned()],
            TokenKind::Package => return kind.all_in(value).into_iter().take(1).collect(),
            TokenKind::Path => vec![shell::resolve(value, "").to_ascii_lowercase()],
        };
        let home = self.full_path("~").to_ascii_lowercase();
        all.extend(shell::below(&all[0], &home).map(|rest| format!("~/{rest}")));
        all.retain(|path| kind.all_in(path).contains(path));
        all
    }

    /// A person who names a folder has named what is in it, unless it is as general as the home.
    fn folders_of(&self, paths: &[String]) -> Vec<String> {
        let home = self.full_path("~").to_ascii_lowercase();
        let all = paths.iter().flat_map(|it| it.match_indices('/').map(|(at, _)| &it[..at]));
        all.filter(|it| it.trim_start_matches('/').contains('/') && !home.starts_with(it))
            .map(str::to_owned)
            .collect()
    }
}

impl std::fmt::Debug for Earlier {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Earlier")
    }
}

fn lock(family: &Mutex<Passages>) -> MutexGuard<'_, Passages> {
    family.lock().unwrap_or_else(PoisonError::into_inner)
}
