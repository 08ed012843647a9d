//! What the desktop app's event logs hold and no transcript or database has given.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::catalog::locations::Parser;
use crate::discover::{Account, Home};
use crate::model::{
    Call, Disposition, Event, EventKey, Fact, Name, Row, Scope, Session, Sink, TimeSource,
    Timestamp, Transcript, TurnType,
};
use crate::parse::desktop::{self, Entry, ItemId, Stamp, TranscriptLine};
use crate::parse::draft::Draft;
use crate::parse::item::Item;
use crate::read::lines;
use crate::timeline::dedup::{EventIndex, Verdict};
use crate::timeline::driver::{Comparison, Driver};

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    account.homes.iter().try_for_each(|home| read_home(home, driver))
}

/// The app starts a log at each launch. Together they have each event once, and so are one source.
fn read_home(home: &Home, driver: &mut Driver) -> io::Result<()> {
    let mut source = Source::default();
    for artifact in home.files(Parser::DesktopEvents) {
        let mut log = Log::default();
        lines::read(artifact, desktop::is_entry, |line| match line {
            Ok((line, origin)) => {
                let at = line.get("timestamp").str().and_then(|at| Timestamp::parse(&at));
                log.read(desktop::entry(line), Stamp { origin, at }, &mut source, driver)
            }
            Err(damage) => {
                log.echoes = false;
                driver.emit([damage])
            }
        })?;
        let mut unfinished: Vec<_> = log.started.into_iter().collect();
        unfinished.sort_by_key(|(_, (_, stamp))| stamp.origin.offset);
        for (id, (item, stamp)) in unfinished {
            source.emit_item(item, &id.scope(), &stamp, None, driver)?;
        }
        driver.fact(Fact::Break)?;
        (driver.progress)(artifact.source.meta.size);
    }
    Ok(())
}

#[derive(Default)]
struct Source {
    by_session: Comparison,
    /// The events of all sessions, once a line is met that names none.
    anywhere: Option<EventIndex>,
}

#[derive(Default)]
struct Log {
    /// Calls that have not ended. If one never does, its start is all there is.
    started: HashMap<ItemId, (Item, Stamp)>,
    completed: HashSet<ItemId>,
    /// The `transcript` lines that come now repeat a notification.
    echoes: bool,
    // The rest is for `transcript` lines that stand alone.
    scope: Arc<Scope>,
    /// The calls that await a result, by their tool's name, each with its verdict.
    open_calls: HashMap<Option<Name>, VecDeque<(Arc<Call>, Verdict)>>,
}

impl Log {
    fn read(
        &mut self,
        entry: Entry,
        stamp: Stamp,
        source: &mut Source,
        driver: &mut Driver,
    ) -> io::Result<()> {
        self.echoes |= matches!(entry, Entry::Item { .. } | Entry::Plan);
        match entry {
            Entry::Item { id, is_complete: false, item: item @ Item::Tool(_) } => {
                let repeated = self.started.insert(id, (item, stamp));
                driver.count(Disposition::Duplicate, repeated.is_some().into());
            }
            Entry::Item { id, is_complete: true, item } => {
                let start = self.started.remove(&id).map(|(_, stamp)| stamp.at);
                driver.count(Disposition::Duplicate, start.is_some().into());
                if self.completed.insert(id.clone()) {
                    return source.emit_item(item, &id.scope(), &stamp, start.flatten(), driver);
                }
                driver.count(Disposition::Duplicate, 1);
            }
            Entry::TranscriptLine(line) if !self.echoes => {
                return self.emit_line(line, &stamp, source, driver);
            }
            Entry::Item { .. } | Entry::TranscriptLine(_) => {
                driver.count(Disposition::Duplicate, 1)
            }
            Entry::Thread(session_id) => {
                self.scope = Arc::new(Scope { session_id, ..Scope::default() });
                driver.count(Disposition::Bookkeeping, 1);
            }
            Entry::Unknown(draft) => {
                return driver
                    .emit([Row { recovered_from: None, ..stamp.row(draft, &self.scope) }]);
            }
            Entry::Plan | Entry::Bookkeeping => driver.count(Disposition::Bookkeeping, 1),
        }
        Ok(())
    }

    /// Such a line has no ids, so it is compared with every session. A result goes with its call.
    fn emit_line(
        &mut self,
        line: TranscriptLine,
        stamp: &Stamp,
        source: &mut Source,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let emitted = || driver.sessions.all().flat_map(|(_, state)| &state.keys).copied();
        let index = source.anywhere.get_or_insert_with(|| EventIndex::new(emitted()));
        let mut verdict_on = |row: &Row| {
            let mut key = EventKey::of(row);
            // Only the start of a thought is logged.
            key.is_partial |= row.event == Event::Reasoning;
            index.verdict(&key)
        };
        let row = |draft| stamp.row(draft, &self.scope);
        let (rows, verdict): (Vec<_>, _) = match line {
            TranscriptLine::Message(item) => {
                let rows: Vec<_> = item.into_drafts().into_iter().map(row).collect();
                let verdict = rows.last().map_or(Verdict::New, verdict_on);
                (rows, verdict)
            }
            TranscriptLine::Call(call, arguments) => {
                let call = Arc::new(call);
                let row = row(Draft::call(&call, arguments));
                let verdict = verdict_on(&row);
                self.open_calls
                    .entry(call.tool.clone())
                    .or_default()
                    .push_back((call, verdict.clone()));
                (vec![row], verdict)
            }
            TranscriptLine::Result(tool, output, status) => {
                let open = self.open_calls.get_mut(&tool).and_then(VecDeque::pop_front);
                let lost = || (Arc::new(Call { tool, ..Call::lost(None) }), Verdict::New);
                let (call, verdict) = open.unwrap_or_else(lost);
                (vec![row(Draft::result(&call, output, status))], verdict)
            }
        };
        emit(rows.into_iter().map(|row| (row, verdict.clone())).collect(), driver)
    }
}

impl Source {
    fn emit_item(
        &mut self,
        item: Item,
        scope: &Arc<Scope>,
        stamp: &Stamp,
        started: Option<Timestamp>,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let compare = |draft| {
            let mut row = stamp.row(draft, scope);
            if row.turn_type() == TurnType::ToolUse {
                row.time = started.map(|at| at.taken_from(TimeSource::Record)).or(row.time);
            }
            let verdict = self.by_session.verdict(&row, &driver.sessions);
            (row, verdict)
        };
        emit(item.into_drafts().into_iter().map(compare).collect(), driver)
    }
}

/// Emits what is kept of one record, after a description of its session if that is the first of it.
fn emit(compared: Vec<(Row, Verdict)>, driver: &mut Driver) -> io::Result<()> {
    for row in driver.admit(compared) {
        if let Some(id) =
            row.scope.session_id.as_ref().filter(|id| driver.sessions.header(id).is_none())
        {
            let session = Session::new(id.clone(), row.origin.clone(), Transcript::Missing);
            driver.fact(Fact::Session(Box::new(session)))?;
        }
        driver.row(row)?;
    }
    Ok(())
}
