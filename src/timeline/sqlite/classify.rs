//! Sorts each record of a database by what it can add. This runs on every core.

use super::projection;
use super::records::StoredRow;
use crate::discover::Account;
use crate::model::{Name, Observation, Origin, Row};
use crate::parse::stores::logs::{self, Line};
use crate::parse::stores::store::Address;
use crate::parse::stores::threads::Thread;
use crate::parse::stores::{Found, Table, items, notes};
use crate::read::json::Tape;
use crate::read::sqlite::Record;
use crate::timeline::sessions::Sessions;

#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    pub account: &'a Account,
    pub sessions: &'a Sessions<'a>,
    /// The conversation in the logs is not wanted: the transcripts have not been read yet.
    pub only_decisions: bool,
}

/// A record, and where it is.
pub struct StoreRow<'a> {
    pub table: Table,
    pub record: &'a Record<'a>,
    pub found: Found,
    pub store: u16,
    /// The place of the store's home among the account's.
    pub home: usize,
    pub address: Address,
}

pub enum Classified {
    Bookkeeping,
    /// With what it shows of the transcript, if anything.
    Thread(Box<Thread>, Option<Observation>),
    Edge {
        parent: Name,
        child: Name,
    },
    /// About the transcript of this session.
    Observation(Name, Observation, Origin),
    /// Of the rollout with this id.
    Projected(Name, StoredRow),
    /// A log line of this session's conversation, and what it shows of the transcript.
    Conversation(Name, StoredRow, Option<Box<(Observation, Origin)>>),
    /// Any other log line that tells something.
    Logged(Box<(Line, Found)>),
    Note(Box<Row>),
}

impl Classifier<'_> {
    pub fn classify(&self, row: StoreRow, tape: &mut Tape) -> Classified {
        let StoreRow { record, found, .. } = &row;
        let note = |row: Option<Row>| row.map(|row| Classified::Note(Box::new(row)));
        let classified = match row.table {
            Table::Threads => self.thread(&row),
            Table::Edges => {
                let [parent, child] =
                    ["parent_thread_id", "child_thread_id"].map(|id| record.get(id).name());
                parent.zip(child).map(|(parent, child)| Classified::Edge { parent, child })
            }
            Table::Enrollments => note(Some(notes::enrollment(record, found))),
            Table::Projections => self.projection_state(&row),
            Table::Turns | Table::Items => self.projected(&row, tape),
            Table::Logs => self.logged(&row),
            Table::Reviews => note(notes::review(record, found)),
            Table::Goals => note(notes::goal(record, found)),
            Table::Queue => note(notes::queued(record, found)),
            Table::Memories => note(notes::memory(record, found)),
        };
        classified.unwrap_or(Classified::Bookkeeping)
    }

    /// Whether a carved record is worth reading whole, going by its head.
    pub fn may_matter(&self, table: Table, head: &Record) -> bool {
        table != Table::Logs
            || head.is_cut("thread_id")
            || logs::parse(head).is_some_and(|line| match &line.scope.session_id {
                Some(session) if line.is_conversation() => self.wants_conversation(session),
                _ => true,
            })
    }

    fn wants_conversation(&self, session: &str) -> bool {
        !self.only_decisions && self.sessions.is_selected(session)
    }

    /// Another copy of the home must not make up for a transcript that this one has lost.
    fn thread(&self, row: &StoreRow) -> Option<Classified> {
        let mut thread = Thread::read(row.record, row.found.clone())?;
        let session_id = thread.session.id.clone();
        if !self.sessions.has_transcript(&session_id) {
            return Some(Classified::Thread(Box::new(thread), None));
        }
        thread.summary = None;
        let files = &self.sessions.get(&session_id)?.files;
        let is_removed = row.found.is_live()
            && self.account.homes.get(row.home).is_some_and(|home| home.whole && !home.loose)
            && files.iter().all(|file| file.home != row.home || file.length == 0)
            && !self.sessions.unread.may_have(&session_id);
        let removed = is_removed.then_some(Observation::TranscriptRemoved { session_id });
        Some(Classified::Thread(Box::new(thread), removed))
    }

    fn projection_state(&self, row: &StoreRow) -> Option<Classified> {
        let rollout = row.record.get("thread_id").str()?;
        let (id, session) = self.sessions.of_rollout(&rollout)?;
        let copies = session.files.iter().filter(|file| *file.rollout == *rollout);
        let file = copies.max_by_key(|file| (file.home == row.home, file.length))?;
        let number = |column| u64::try_from(row.record.get(column).int()?).ok();
        let projected_bytes = number("next_rollout_byte_offset")?;
        // A transfer that changes line ends can hide a loss from the length alone.
        let lacks_records = number("next_rollout_ordinal")? > file.last_ordinal?.saturating_add(1);
        let size_now = || file.source.random_access().and_then(|file| file.size());
        let has_grown = || size_now().is_ok_and(|size| size > file.source.meta.size);
        let (session_id, transcript_bytes) = (id.clone(), file.length);
        let short = Observation::TranscriptShort { session_id, projected_bytes, transcript_bytes };
        let is_short = (lacks_records || projected_bytes > file.length) && !has_grown();
        is_short.then(|| Classified::Observation(id.clone(), short, row.found.origin.clone()))
    }

    fn projected(&self, row: &StoreRow, tape: &mut Tape) -> Option<Classified> {
        let StoreRow { table, record, .. } = *row;
        let rollout = record.get("thread_id").name()?;
        let mut stored = StoredRow::new(row.store, table, row.address, items::ordinal(record));
        stored.may_be_prompt = table == Table::Items && items::may_be_prompt(record);
        stored.is_migrated = stored.may_be_prompt && items::is_migrated(record);
        // Nearly all of these repeat the transcript, and so need not be read a second time.
        if let Some((session, _)) = self.sessions.of_rollout(&rollout) {
            stored.keys = Some(projection::keys(session, table, record, &row.found, tape));
        }
        Some(Classified::Projected(rollout, stored))
    }

    fn logged(&self, row: &StoreRow) -> Option<Classified> {
        let line = logs::parse(row.record)?;
        if !line.is_conversation() {
            return Some(Classified::Logged(Box::new((line, row.found.clone()))));
        }
        let session = line.scope.session_id.filter(|session| self.wants_conversation(session))?;
        let order = line.at.map_or(0, |at| at.millis() as u64);
        let stored = StoredRow::new(row.store, row.table, row.address, order);
        // A longer copy has the event, and so would hide that this home's transcript was cut.
        let state = self.sessions.get(&session).filter(|_| row.found.is_live());
        let is_cut = state.is_some_and(|state| state.ends_early_in(row.home, line.at));
        let lacks = || Observation::CopyLacksEvents { session_id: session.clone(), events: 1 };
        let observation = is_cut.then(|| Box::new((lacks(), row.found.origin.clone())));
        Some(Classified::Conversation(session, stored, observation))
    }
}
