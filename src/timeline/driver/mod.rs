//! The one way out of the timeline. Sources hand it their records, and it counts and emits them.

mod ahead;

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Options;
use super::dedup::{EventIndex, Verdict};
use super::sessions::Sessions;
use super::sqlite::StoreKeys;
use super::unanswered::Unanswered;
use crate::model::{
    Call, Detail, Disposition, Event, EventKey, Fact, Name, NotRead, Recovery, Row, Sink, Stats,
    Transcript,
};
use crate::parse::legacy::CodeHash;
use crate::parse::stores::items::Rows;
use crate::parse::tool;

/// One account's facts on their way to the sink. As a [`Sink`] it counts rows but no record.
pub struct Driver<'a> {
    pub options: &'a Options<'a>,
    /// Takes each further amount of stored bytes read.
    pub progress: &'a (dyn Fn(u64) + Sync),
    pub sessions: Sessions<'a>,
    /// The small files that have been read and their rows, each by a name that its copies share.
    pub files_read: HashSet<String>,
    /// Those that this account's sessions recorded.
    pub working_dirs: BTreeSet<Name>,
    last_dir: Option<Name>,
    /// The rows so far that are flagged as conflicts.
    pub conflicts: Vec<Row>,
    /// Each subagent that a call started, with that call's result.
    pub spawned: Vec<(Name, Row)>,
    /// The keys of the databases' rows so far. Kept only if a raw input can repeat them.
    pub store_keys: Option<StoreKeys>,
    /// The code that only the legacy tool's kernel had.
    pub kernel_code: Vec<CodeHash>,
    /// The rows in hand are from a raw input. They are compared as what they were in their files.
    pub is_raw: bool,
    /// Kept only if another source can hold a call's result.
    unanswered: Option<Unanswered>,
    stats: &'a mut Stats,
    sink: &'a mut dyn Sink,
}

/// The claims of a source that is read in one pass, and can hold events of any session.
#[derive(Default)]
pub struct Comparison(HashMap<Option<Name>, EventIndex>);

impl Comparison {
    pub fn verdict(&mut self, row: &Row, sessions: &Sessions) -> Verdict {
        self.index(&row.scope.session_id, sessions).verdict(&EventKey::of(row))
    }

    pub fn index(&mut self, id: &Option<Name>, sessions: &Sessions) -> &mut EventIndex {
        let emitted = || EventIndex::new(sessions.keys(id.as_ref()).iter().copied());
        self.0.entry(id.clone()).or_insert_with(emitted)
    }
}

impl<'a> Driver<'a> {
    pub fn new(
        options: &'a Options<'a>,
        progress: &'a (dyn Fn(u64) + Sync),
        sessions: Sessions<'a>,
        stats: &'a mut Stats,
        sink: &'a mut dyn Sink,
    ) -> Self {
        Self {
            options,
            progress,
            sessions,
            files_read: HashSet::default(),
            working_dirs: BTreeSet::new(),
            last_dir: None,
            conflicts: Vec::new(),
            spawned: Vec::new(),
            store_keys: None,
            kernel_code: Vec::new(),
            is_raw: false,
            unanswered: None,
            stats,
            sink,
        }
    }

    /// Counts records that give no rows, or whose rows are emitted apart.
    pub fn count(&mut self, disposition: Disposition, records: u64) {
        self.stats.records.add(disposition, records);
    }

    /// Emits the rows of a record that no other source can hold. With none, it was bookkeeping.
    pub fn emit(&mut self, rows: impl IntoIterator<Item = Row>) -> io::Result<()> {
        let rows = self.admit(rows.into_iter().map(|row| (row, Verdict::New)));
        rows.into_iter().try_for_each(|row| self.row(row))
    }

    /// Emits those rows of a record that are no duplicates.
    pub fn emit_if_new(
        &mut self,
        rows: impl IntoIterator<Item = Row>,
        source: &mut Comparison,
    ) -> io::Result<()> {
        let compared = rows.into_iter().map(|row| {
            let verdict = source.verdict(&row, &self.sessions);
            (row, verdict)
        });
        let compared: SmallVec<[_; 2]> = compared.collect();
        self.admit(compared).into_iter().try_for_each(|row| self.row(row))
    }

    /// Counts one record by the verdicts on its rows, and returns those that are to be emitted.
    pub fn admit(&mut self, compared: impl IntoIterator<Item = (Row, Verdict)>) -> Rows {
        let (mut kept, mut disposition) = (Rows::new(), Disposition::Bookkeeping);
        for (mut row, verdict) in compared {
            if verdict.apply(&mut row) {
                kept.push(row);
                continue;
            }
            disposition = Disposition::Duplicate;
            // A call that is emitted without its result still says how it ended.
            if let (Some(status), Some(Row { detail: Detail::Call(call), .. })) =
                (row.status(), kept.last_mut())
            {
                *call = Arc::new(Call { own_status: Some(Box::new(*status)), ..Call::clone(call) });
            }
        }
        let records = kept.first().map_or(1, Row::records);
        self.count(kept.first().map_or(disposition, Disposition::of), records);
        kept
    }

    /// The result of the call that started `subagent`.
    pub fn spawn_result(&self, subagent: &Name) -> Option<&Row> {
        self.spawned.iter().find(|(id, _)| id == subagent).map(|(_, result)| result)
    }

    /// For a raw input's row that is not emitted. If it is a call, its result still can be.
    pub fn note_duplicate(&mut self, row: &Row) {
        self.unanswered.iter_mut().for_each(|unanswered| unanswered.note_duplicate(row));
    }

    fn note_dir(&mut self, dir: Option<&Name>) {
        let is_last =
            |dir: &Name| self.last_dir.as_ref().is_some_and(|last| Name::ptr_eq(last, dir));
        if let Some(dir) = dir.filter(|dir| !is_last(dir)) {
            self.last_dir = Some(dir.clone());
            self.working_dirs.insert(dir.clone());
        }
    }

    fn note_row(&mut self, row: &mut Row) {
        if let Some(unanswered) = &mut self.unanswered {
            unanswered.pair(row, self.is_raw);
            if self.sessions.keeps_all_keys && !self.is_raw {
                unanswered.note_logged(row);
            }
        }
        row.event_id = Some(self.sessions.add_event(row));
        if self.is_raw {
            row.recovered_from = Some(Recovery::Raw);
        }
        self.stats.rows += 1;
        self.stats.recovered_rows += u64::from(row.recovered_from.is_some());
        self.stats.damage_rows += u64::from(row.event == Event::Damage);
        if let Some(cause) = row.unread_cause() {
            self.stats.not_read.push(NotRead::of(&row.origin.file, cause));
        }
        if row.scope.session_id.is_some() {
            self.note_dir(row.scope.project_path.as_ref());
        }
        if row.conflicts_with.is_some() {
            self.conflicts.push(row.clone());
        }
        self.spawned.extend(tool::spawned_session(row).map(|id| (id, row.clone())));
    }
}

impl Sink for Driver<'_> {
    fn fact(&mut self, mut fact: Fact) -> io::Result<()> {
        match &mut fact {
            Fact::StoresFollow { has_raw } => self.unanswered = Some(Unanswered::new(*has_raw)),
            Fact::Row(row) => self.note_row(row),
            Fact::Session(session) => {
                if session.transcript == Transcript::Missing
                    && self.sessions.unread.may_have(&session.id)
                {
                    session.transcript = Transcript::Unread;
                }
                self.stats.sessions += u64::from(self.sessions.add_header(session));
                self.note_dir(session.project_path.as_ref());
            }
            _ => {}
        }
        self.sink.fact(fact)
    }
}
