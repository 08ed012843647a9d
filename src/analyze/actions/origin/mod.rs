//! Where the model learned a call's destination or target. It is an inference from matching text.

mod family;
mod passage;
mod session;
mod values;

use std::slice;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;

use self::family::{Circumstances, Family, Found};
use self::passage::{Gap, Place};
pub use self::passage::{Passage, PassageKind};
pub use self::session::Sighting;
use self::values::Value;
pub use self::values::Values;
use super::Action;
use crate::analyze::shell;
use crate::analyze::tokens::TokenKind;
use crate::model::{Call, EventId, Fact, Name, Text, words};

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
    pub sighting: Option<Sighting>,
    /// For a path that no prompt has: a folder above it that one does.
    pub prompted_folder: Option<String>,
}

/// Takes facts, and keeps the text of the family of sessions in hand.
#[derive(Default)]
pub struct Recorder {
    family: Arc<Mutex<Family>>,
    /// The account's sessions whose transcripts have been read.
    with_transcript: HashSet<Name>,
}

/// What an action can look its values up in. The threads that examine actions share it.
#[derive(Default)]
pub enum Earlier {
    /// The table has no use for origins.
    #[default]
    NotKept,
    Family(Arc<Mutex<Family>>),
    /// For an action that outlasts its family: the answers for its own values.
    Settled(Vec<(Value, Provenance)>),
}

impl Recorder {
    /// `calls` is the number of the account's calls so far. `starter` is as in [`Circumstances`].
    pub fn fact(&mut self, fact: &Fact, calls: u64, starter: Option<&Arc<Call>>) {
        match fact {
            Fact::Row(row) => {
                let id = row.scope.session_id.as_ref();
                let has_transcript = id.is_some_and(|id| self.with_transcript.contains(id));
                lock(&self.family).row(row, Circumstances { calls, has_transcript, starter });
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
        self.sighting.as_ref()?.passage.event_id.as_ref()
    }

    fn unknown(kind: TokenKind, value: String) -> Self {
        Self { value, kind, source: None, sighting: None, prompted_folder: None }
    }

    fn new(kind: TokenKind, value: String, Found { prompt, other, gap }: Found) -> Self {
        let (source, sighting) = match (prompt, other) {
            (Some(prompt), _) => (Some(Source::Prompt), Some(prompt)),
            _ if gap == Gap::Prompts => (None, None),
            (_, Some(other)) if other.passage.source != Some(Source::Model) => {
                (other.passage.source, Some(other))
            }
            _ if gap == Gap::Output => (None, None),
            (_, own) => (Some(Source::Model), own),
        };
        Self { source, sighting, ..Self::unknown(kind, value) }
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

    /// For a subagent: the session at the top, and the prompt that it was working on, with its id.
    pub fn prompt_above(&self) -> Option<(Name, Text, Option<EventId>)> {
        let Earlier::Family(family) = &self.earlier else { return None };
        lock(family).prompt_above(&self.row.scope.session_id, self.place())
    }

    /// Lets go of the family's text.
    pub(super) fn settle_origins(&mut self) {
        if let Earlier::Family(_) = self.earlier {
            let Values { contacted, others } = Values::of_action(self);
            let all = contacted
                .into_iter()
                .chain(others)
                .map(|value| (value.clone(), self.look_up(value)));
            self.earlier = Earlier::Settled(all.collect());
            // A result may still come and change it.
            self.derived = Default::default();
        }
    }

    fn place(&self) -> Place {
        Place { calls: self.order.number(), at: self.row.timestamp() }
    }

    fn look_up(&self, value: Value) -> Provenance {
        let unknown = || Provenance::unknown(value.kind, value.text.clone());
        let family = match &self.earlier {
            Earlier::NotKept => return unknown(),
            Earlier::Settled(all) => {
                return all
                    .iter()
                    .find(|(it, _)| *it == value)
                    .map_or_else(unknown, |(_, it)| it.clone());
            }
            Earlier::Family(family) => family,
        };
        let spellings = self.spellings(value.kind, &value.text);
        if spellings.is_empty() {
            return unknown();
        }
        let find = |kind, tokens: &[String]| {
            lock(family).find(&self.row.scope.session_id, self.place(), kind, tokens)
        };
        let mut own = Provenance::new(value.kind, value.text.clone(), find(value.kind, &spellings));
        if value.kind == TokenKind::Path && own.source != Some(Source::Prompt) {
            let is_prompted =
                |it: &String| find(TokenKind::Path, slice::from_ref(it)).prompt.is_some();
            own.prompted_folder = self.folders_of(&spellings).into_iter().rfind(is_prompted);
        }
        // A page that the person asked for, or that the model fetched, can name another URL of its
        // own host. A prompt that has the host alone covers all its URLs.
        match value.url.filter(|_| !own.is_from_data()) {
            Some(url) if find(TokenKind::Url, &[format!("{}/", value.text)]).prompt.is_none() => {
                let found = find(TokenKind::Url, slice::from_ref(&url));
                Some(Provenance::new(TokenKind::Url, url, found))
                    .filter(Provenance::is_from_data)
                    .unwrap_or(own)
            }
            _ => own,
        }
    }

    /// The tokens that stand for a value. None does if a text could not be seen to hold it.
    fn spellings(&self, kind: TokenKind, value: &str) -> Vec<String> {
        let mut all = match kind {
            TokenKind::Host | TokenKind::Url => return vec![value.to_owned()],
            TokenKind::Package => return kind.all_in(value).into_iter().take(1).collect(),
            TokenKind::Path => vec![shell::resolve(value, "").to_ascii_lowercase()],
        };
        let home = self.full_path("~").to_ascii_lowercase();
        all.extend(shell::below(&all[0], &home).map(|rest| format!("~/{rest}")));
        all.retain(|path| kind.all_in(path).contains(path));
        all
    }

    /// The folders above them, without those that are as general as the home.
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

fn lock(family: &Mutex<Family>) -> MutexGuard<'_, Family> {
    family.lock().unwrap_or_else(PoisonError::into_inner)
}
