//! Holds each record against the transcripts. Most records repeat them, so this runs on every core.

use std::sync::Arc;

use super::findings::{Entry, Noted};
use super::store::Address;
use super::tail::Tail;
use crate::model::{Damage, Event, Name, Observation, Row, Scope, Timestamp, TurnType};
use crate::parse::stores::logs::{self, Message};
use crate::parse::stores::threads::Thread;
use crate::parse::stores::{Found, Table, items, notes};
use crate::read::json::Tape;
use crate::read::sqlite::Record;
use crate::timeline::Options;
use crate::timeline::ledger::{Ledger, RolloutFile};
use crate::timeline::stream::Disposition;

const BOOKKEEPING: Noted = Noted::Settled(Disposition::Bookkeeping);

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub ledger: &'a Ledger,
    pub options: &'a Options,
    /// The conversation in the logs is not wanted: the transcripts have not been read yet.
    pub only_decisions: bool,
}

/// A record, and where it is.
pub struct Case<'a> {
    pub table: Table,
    pub record: &'a Record<'a>,
    pub key: u64,
    pub found: Found,
    pub store: u16,
    pub address: Address,
}

impl Judge<'_> {
    pub fn judge(&self, case: Case, tape: &mut Tape) -> Noted {
        let Case { record, found, .. } = &case;
        let row = |row: Option<Row>| row.map(|row| Noted::Row(Box::new(row)));
        let noted = match case.table {
            Table::Threads => Thread::read(record, found.clone()).map(|mut thread| {
                thread.remains.take_if(|_| self.ledger.has_transcript(&thread.session.id));
                Noted::Thread(Box::new(thread))
            }),
            Table::Edges => {
                let [parent, child] =
                    ["parent_thread_id", "child_thread_id"].map(|id| record.get(id).name());
                parent.zip(child).map(|(parent, child)| Noted::Edge { parent, child })
            }
            Table::Enrollments => row(Some(notes::enrollment(record, found))),
            Table::Projections => self.projection(&case),
            Table::Turns | Table::Items => self.projected(&case, tape),
            Table::Logs => self.logged(&case),
            Table::Reviews => row(notes::review(record, found)),
            Table::Goals => row(notes::goal(record, found)),
            Table::Queue => row(notes::queued(record, found)),
            Table::Memories => row(notes::memory(record, found)),
        };
        noted.unwrap_or(BOOKKEEPING)
    }

    /// Whether a carved record could be news, going by its head.
    pub fn may_matter(&self, table: Table, head: &Record) -> bool {
        table != Table::Logs
            || head.is_cut("thread_id")
            || logs::parse(head).is_some_and(|line| {
                match (&line.message_kind, &line.scope.session_id) {
                    (Message::Conversation(_) | Message::Request, Some(session)) => {
                        self.wants_conversation(session, line.at)
                    }
                    _ => true,
                }
            })
    }

    pub fn is_selected(&self, session: &str) -> bool {
        let parts = &self.options.sessions;
        parts.is_empty()
            || parts.iter().any(|part| session.contains(part))
            || self.ledger.has_transcript(session)
    }

    fn wants_conversation(&self, session: &str, at: Option<Timestamp>) -> bool {
        let may_be_lost = || {
            !self.ledger.is_whole(session)
                || self
                    .ledger
                    .end_of_whole(session)
                    .is_some_and(|end| Tail::after(end).may_hold(at))
        };
        !self.only_decisions && self.is_selected(session) && may_be_lost()
    }

    fn projection(&self, Case { record, found, .. }: &Case) -> Option<Noted> {
        let file = self.ledger.rollout(&record.get("thread_id").str()?)?;
        let number = |column| u64::try_from(record.get(column).int()?).ok();
        let projected_bytes = number("next_rollout_byte_offset")?;
        // A transfer that changes line ends can hide a loss from the length alone.
        let lacks_records = number("next_rollout_ordinal")? > file.last_ordinal?.saturating_add(1);
        let (session_id, transcript_bytes) = (file.session_id.clone(), file.length);
        let short = Observation::TranscriptShort { session_id, projected_bytes, transcript_bytes };
        let is_short = (lacks_records || projected_bytes > file.length) && !file.has_grown();
        is_short.then(|| Noted::Short(file.session_id.clone(), short, found.origin.clone()))
    }

    fn projected(&self, case: &Case, tape: &mut Tape) -> Option<Noted> {
        let (id, order) = (case.record.get("thread_id").name()?, items::ordinal(case.record));
        let file =
            self.ledger.rollout(&id).filter(|file| file.intact && Some(order) <= file.last_ordinal);
        let differs = file
            .filter(|_| case.table == Table::Items)
            .and_then(|file| self.difference(case, file, tape));
        Some(differs.unwrap_or_else(|| {
            Noted::Entry(id, Entry { is_covered: file.is_some(), ..case.entry(order) })
        }))
    }

    /// For an item whose line the transcript has, and which is therefore no second event.
    fn difference(&self, case: &Case, file: &RolloutFile, tape: &mut Tape) -> Option<Noted> {
        let Case { record, found, .. } = case;
        let known = self.ledger.session(&file.session_id).filter(|_| record.rowid.is_some())?;
        let scope =
            Arc::new(Scope { session_id: Some(file.session_id.clone()), ..Scope::default() });
        let mut rows = items::rows(record, found, &scope, tape).into_iter();
        let row = rows.find(|row| row.event == Event::Damage || known.contradicts(row))?;
        if row.event == Event::Damage {
            return Some(Noted::Row(Box::new(row)));
        }
        // A turn from before the thread began is its parent's, and was given there.
        let turn_id = record.get("turn_id").name();
        let began = turn_id.as_deref().and_then(Timestamp::from_uuid);
        if began.is_some_and(|began| Some(began) < Timestamp::from_uuid(&file.session_id)) {
            return None;
        }
        let what =
            if row.turn_type() == TurnType::ToolUse { "command" } else { row.event.as_str() };
        let item_id = record.get("item_id").name().unwrap_or_default();
        let cause = format!(
            "the transcript differs from the database, where {what} {item_id} is: {}",
            row.text
        );
        let scope = Arc::new(Scope { turn_id, ..(*scope).clone() });
        let damage =
            Row { time: row.time, scope, ..Row::damage(Damage::BadRecord, cause, row.origin) };
        let differs =
            Observation::TranscriptDiffers { session_id: file.session_id.clone(), item_id };
        Some(Noted::Differs(differs, Box::new(damage)))
    }

    fn logged(&self, case: &Case) -> Option<Noted> {
        let line = logs::parse(case.record)?;
        if !matches!(line.message_kind, Message::Conversation(_) | Message::Request) {
            return Some(Noted::Logged(Box::new((line, case.found.clone()))));
        }
        let session: Name = line.scope.session_id?;
        if !self.wants_conversation(&session, line.at) {
            return Some(Noted::Settled(Disposition::Duplicate));
        }
        let entry = case.entry(line.at.map_or(0, |at| at.millis() as u64));
        Some(Noted::Entry(session, entry))
    }
}

impl Case<'_> {
    fn entry(&self, order: u64) -> Entry {
        let Self { table, key, store, address, .. } = *self;
        let may_be_prompt = items::may_be_prompt(self.record);
        let is_partial = self.record.is_cut("item_json");
        let (place, is_carved) = match address {
            Address::Row(rowid) => (rowid, false),
            Address::Carved(index) => (index.into(), true),
        };
        Entry {
            order,
            key,
            place,
            is_carved,
            store,
            table,
            is_partial,
            may_be_prompt,
            is_covered: false,
        }
    }
}
