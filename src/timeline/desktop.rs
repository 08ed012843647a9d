//! What the desktop app's event logs hold and no transcript or database has given.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{
    Call, Event, Fact, Flag, Name, Origin, Recovery, Row, Scope, Session, Sink, TimeSource,
    Timestamp, Transcript, TurnType,
};
use crate::parse::desktop::{self, Entry, ItemId, REDACTED, TranscriptLine};
use crate::parse::draft::Draft;
use crate::parse::item::Item;
use crate::read::lines;
use crate::timeline::stream::{Disposition, Stream};

pub fn run(account: &Account, stream: &mut Stream) -> io::Result<()> {
    // The app starts a log at each launch; together they tell of each event once.
    stream.ledger.begin_store();
    for artifact in account.files(Parser::DesktopEvents) {
        let mut log = Log::default();
        lines::read(artifact, desktop::is_entry, |line| match line {
            Ok((line, origin)) => {
                let at = line.get("timestamp").str().and_then(|at| Timestamp::parse(&at));
                log.read(desktop::entry(line), Stamp { origin, at }, stream)
            }
            Err(damage) => {
                log.echoes = false;
                stream.give([damage])
            }
        })?;
        let mut unfinished: Vec<_> = log.started.into_iter().collect();
        unfinished.sort_by_key(|(_, (_, stamp))| stamp.origin.offset);
        for (id, (item, stamp)) in unfinished {
            give_item(item, &id.scope(), &stamp, None, stream)?;
        }
        stream.fact(Fact::Break)?;
        (stream.progress)(artifact.source.meta.size);
    }
    Ok(())
}

struct Stamp {
    origin: Origin,
    at: Option<Timestamp>,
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
    turn_is_known: bool,
    /// The calls that await a result, by their tool's name, and whether each was new.
    open_calls: HashMap<Option<Name>, VecDeque<(Arc<Call>, bool)>>,
}

impl Log {
    fn read(&mut self, entry: Entry, stamp: Stamp, stream: &mut Stream) -> io::Result<()> {
        self.echoes |= matches!(entry, Entry::Item { .. } | Entry::Plan);
        match entry {
            Entry::Item { id, is_complete: false, item: item @ Item::Tool(_) } => {
                let repeated = self.started.insert(id, (item, stamp));
                stream.count(Disposition::Duplicate, repeated.is_some().into());
            }
            Entry::Item { id, is_complete: true, item } => {
                let start = self.started.remove(&id).map(|(_, stamp)| stamp.at);
                stream.count(Disposition::Duplicate, start.is_some().into());
                if self.completed.insert(id.clone()) {
                    return give_item(item, &id.scope(), &stamp, start.flatten(), stream);
                }
                stream.count(Disposition::Duplicate, 1);
            }
            Entry::TranscriptLine(line) if !self.echoes => return self.tell(line, &stamp, stream),
            Entry::Item { .. } | Entry::TranscriptLine(_) => {
                stream.count(Disposition::Duplicate, 1)
            }
            Entry::Thread(session_id) => {
                self.scope = Arc::new(Scope { session_id, ..Scope::default() });
                stream.count(Disposition::Bookkeeping, 1);
            }
            Entry::Unknown(draft) => {
                return stream
                    .give([Row { recovered_from: None, ..stamp.row(draft, &self.scope) }]);
            }
            Entry::Plan | Entry::Bookkeeping => stream.count(Disposition::Bookkeeping, 1),
        }
        Ok(())
    }

    /// Such a line has no ids, so it is held against every session by its contents.
    fn tell(&mut self, line: TranscriptLine, stamp: &Stamp, stream: &mut Stream) -> io::Result<()> {
        let row = |draft| stamp.row(draft, &self.scope);
        let (rows, is_new): (Vec<_>, _) = match line {
            TranscriptLine::Message(item) => {
                let rows: Vec<_> = item.into_drafts().into_iter().map(row).collect();
                let is_new = match rows.last() {
                    None => true,
                    // Only its start is logged, which matches nothing.
                    Some(row) if row.event == Event::Reasoning => !self.turn_is_known,
                    Some(row) => stream.ledger.is_new_anywhere(row),
                };
                if rows.last().is_some_and(|row| row.event == Event::Prompt) {
                    self.turn_is_known = !is_new;
                }
                (rows, is_new)
            }
            TranscriptLine::Call(call, arguments) => {
                let call = Arc::new(call);
                let row = row(Draft::call(&call, arguments));
                let is_new = stream.ledger.is_new_anywhere(&row);
                self.open_calls.entry(call.tool.clone()).or_default().push_back((call, is_new));
                (vec![row], is_new)
            }
            TranscriptLine::Result(tool, output, status) => {
                let open = self.open_calls.get_mut(&tool).and_then(VecDeque::pop_front);
                let lost = || (Arc::new(Call { tool, ..Call::lost(None) }), !self.turn_is_known);
                let (call, is_new) = open.unwrap_or_else(lost);
                (vec![row(Draft::result(&call, output, status))], is_new)
            }
        };
        give_if(is_new, rows, stream)
    }
}

impl Stamp {
    fn row(&self, draft: Draft, scope: &Arc<Scope>) -> Row {
        let mut row = draft.place(self.origin.clone(), scope.clone());
        if row.text.escaped().contains(REDACTED) {
            row.flags.insert(Flag::Redacted);
        }
        Row { recovered_from: Some(Recovery::Log), ..row.dated(self.at, TimeSource::Record) }
    }
}

fn give_item(
    item: Item,
    scope: &Arc<Scope>,
    stamp: &Stamp,
    started: Option<Timestamp>,
    stream: &mut Stream,
) -> io::Result<()> {
    let known = scope.session_id.as_ref().and_then(|id| stream.ledger.session(id));
    let is_intact = known.is_some_and(|known| known.intact);
    let is_echo = matches!(item, Item::Echo(_));
    let is_tool = matches!(item, Item::Tool(_));
    let mut rows: Vec<_> =
        item.into_drafts().into_iter().map(|draft| stamp.row(draft, scope)).collect();
    if is_tool {
        if let Some(call) = rows.iter_mut().find(|row| row.turn_type() == TurnType::ToolUse) {
            call.time = started.map(|at| at.taken_from(TimeSource::Record)).or(call.time);
        }
        rows.retain(|row| stream.ledger.is_new(row));
        return give_if(!rows.is_empty(), rows, stream);
    }
    // A message's context goes with its prompt. One that the app redacted matches nothing.
    let is_new = rows.last().is_none_or(|row| {
        let cannot_match =
            is_echo || row.event == Event::Context || row.flags.contains(Flag::Redacted);
        if cannot_match { !is_intact } else { stream.ledger.is_new(row) }
    });
    give_if(is_new, rows, stream)
}

/// Gives the rows of one record, unless it is a duplicate.
fn give_if(is_new: bool, rows: Vec<Row>, stream: &mut Stream) -> io::Result<()> {
    if !is_new {
        stream.count(Disposition::Duplicate, 1);
        return Ok(());
    }
    if let Some(row) = rows.first()
        && let Some(id) = &row.scope.session_id
        && stream.ledger.session(id).is_none_or(|known| known.session.is_none())
    {
        let session = Session::new(id.clone(), row.origin.clone(), Transcript::Missing);
        stream.fact(Fact::Session(Box::new(session)))?;
    }
    stream.give(rows)
}
