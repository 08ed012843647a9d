//! Places the stores' rows in their session and sends them on.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::records::SessionRecords;
use crate::model::{
    Event, Fact, Launch, Name, Origin, Recovery, Row, Scope, Session, Sink, Text, Timestamp,
    Transcript,
};
use crate::parse::draft::Draft;
use crate::timeline::driver::Driver;

pub struct SessionWriter<'a, 's> {
    pub driver: &'a mut Driver<'s>,
    /// What the session's header says.
    base: Scope,
    /// Model and directory by turn, where a log line or the index has them.
    turns: HashMap<Name, Scope>,
    /// Emitted ahead of the first row.
    header: Option<Header>,
    /// Rows from outside the projection, by time.
    pub waiting: VecDeque<Row>,
    awaits_task: bool,
}

impl<'a, 's> SessionWriter<'a, 's> {
    pub fn new(id: Option<&Name>, records: &SessionRecords, driver: &'a mut Driver<'s>) -> Self {
        let first = id.and_then(|id| driver.sessions.header(id));
        let indexed = records.thread.as_ref().map(|thread| &thread.session);
        let either = |field: fn(&Session) -> &Option<Name>| {
            first.into_iter().chain(indexed).find_map(|session| field(session).clone())
        };
        let base = Scope {
            session_id: id.cloned(),
            project_path: either(|session| &session.project_path),
            git_branch: either(|session| &session.git_branch),
            provider: either(|session| &session.provider),
            ..Scope::default()
        };
        let parent = either(|session| &session.parent).or(records.parent.clone());
        let header = id.map(|id| {
            let names = records.notes.iter().filter(|row| row.event == Event::ThreadName);
            Header {
                indexed: indexed.or(first).cloned(),
                id: id.clone(),
                name: names.max_by_key(|row| row.timestamp()).map(|row| row.words().clone()),
                transcript: first.map_or(Transcript::Missing, |session| session.transcript),
                parent: parent.clone(),
            }
        });
        let is_subagent = parent.is_some()
            || indexed.is_some_and(|session| session.launch == Some(Launch::Subagent));
        let awaits_task = is_subagent && first.is_none();
        let (turns, waiting) = Default::default();
        Self { driver, base, turns, header, waiting, awaits_task }
    }

    /// Takes note of a turn's model and directory, unless they are known.
    pub fn learn(&mut self, scope: &Scope) {
        if let Some(turn) = scope.turn_id.clone() {
            let known = self.turns.entry(turn).or_default();
            known.model = known.model.take().or(scope.model.clone());
            known.project_path = known.project_path.take().or(scope.project_path.clone());
        }
    }

    pub fn scope(&self, turn_id: Option<Name>) -> Arc<Scope> {
        let turn =
            turn_id.as_ref().and_then(|turn| self.turns.get(turn)).cloned().unwrap_or_default();
        let project_path = turn.project_path.or(self.base.project_path.clone());
        Arc::new(Scope { turn_id, model: turn.model, project_path, ..self.base.clone() })
    }

    /// Sends a row of the projection, after the other rows that are older.
    pub fn merge(&mut self, row: Row) -> io::Result<()> {
        if row.time.is_some() {
            self.flush(row.timestamp())?;
        }
        self.send(row)
    }

    pub fn flush(&mut self, until: Option<Timestamp>) -> io::Result<()> {
        let is_due =
            |row: &mut Row| until.is_none() || row.time.is_some() && row.timestamp() < until;
        while let Some(row) = self.waiting.pop_front_if(is_due) {
            self.send(Row { scope: self.scope(row.scope.turn_id.clone()), ..row })?;
        }
        Ok(())
    }

    pub fn send(&mut self, mut row: Row) -> io::Result<()> {
        self.open(Some(&row.origin))?;
        let is_typed = row.recovered_from == Some(Recovery::History);
        if row.event == Event::Prompt && std::mem::take(&mut self.awaits_task) && !is_typed {
            let task = Draft::quoting(Event::SubagentTask, "subagent task: ", row.text);
            row = Row { event: task.event, text: task.text, detail: task.detail, ..row };
        }
        self.driver.row(row)
    }

    /// Describes the session, once. One that no store indexes is known by its first row.
    pub fn open(&mut self, first_row: Option<&Origin>) -> io::Result<()> {
        let Some(Header { indexed, id, name, transcript, parent }) = self.header.take() else {
            return Ok(());
        };
        let unindexed = || {
            Some(Session {
                started: Timestamp::from_uuid(&id),
                ..Session::new(id.clone(), first_row?.clone(), transcript)
            })
        };
        let Some(session) = indexed.or_else(unindexed) else {
            return Ok(());
        };
        let launch = session.launch.or(parent.as_ref().map(|_| Launch::Subagent));
        let name = name.or(session.name.clone());
        self.driver.fact(Fact::Session(Box::new(Session {
            name,
            transcript,
            parent,
            launch,
            ..session
        })))
    }
}

/// What will be said of a session.
struct Header {
    indexed: Option<Session>,
    id: Name,
    name: Option<Text>,
    transcript: Transcript,
    parent: Option<Name>,
}
