//! A session's conversation as the log has it.

use std::io;
use std::sync::Arc;

use super::findings::Entry;
use super::outlet::Outlet;
use super::store::Reader;
use crate::model::{Call, Detail, Fingerprint, Name, Recovery, Row, Scope, TimeSource, TurnType};
use crate::parse::stores::logs::{self, Message};
use crate::parse::stores::requests::Requests;
use crate::parse::stores::{Table, in_session, partial_if};
use crate::timeline::stream::{Disposition, Stream};

/// How many lines back the one is looked for that a request repeats.
const RECENT_LINES: usize = 256;

#[derive(Default)]
struct Conversation {
    rows: Vec<Row>,
    /// Where in `rows` the events are that have a line of their own, and that no request has
    /// repeated yet.
    unrepeated: Vec<usize>,
    /// The scope of the latest request.
    latest: Option<Arc<Scope>>,
    /// The turn of the first request, once there has been one.
    first_turn: Option<Option<Name>>,
}

/// The rows of the log lines at `entries`, in order. The caller counts each as one record.
pub fn rows(
    mut entries: Vec<Entry>,
    reader: &mut Reader,
    outlet: &mut Outlet,
) -> io::Result<Vec<Row>> {
    entries.sort_by_key(|entry| entry.order);
    let (mut conversation, mut requests) = (Conversation::default(), Requests::default());
    for entry in entries {
        let read = reader.read(entry.store, Table::Logs, entry.address(), |record, found| {
            let line = logs::parse(record)?;
            let body = logs::body(record).filter(|_| matches!(line.message_kind, Message::Request));
            Some((line, found, body.map(|body| requests.read(&body))))
        });
        let Some((line, mut found, drafts)) = read.flatten() else {
            outlet.stream.count(Disposition::Damaged, 1);
            continue;
        };
        if found.is_live() {
            found.recovery = Recovery::Log;
        }
        outlet.learn(&line.scope);
        let scope = Arc::new(line.scope);
        if let Message::Conversation(draft) = line.message_kind {
            conversation.add(partial_if(line.partial, found.recovered(draft, &scope, line.at)));
            continue;
        }
        let own = conversation.scope_of_news(&scope);
        let row = |draft| found.recovered(draft, &own, None).dated(line.at, TimeSource::Copy);
        let mut news: Vec<Row> = drafts.into_iter().flatten().map(row).collect();
        if !news.is_empty() && conversation.may_be_inherited(&scope) {
            hand_to_parent(&mut news, outlet.stream)?;
        }
        conversation.first_turn.get_or_insert_with(|| scope.turn_id.clone());
        conversation.latest = Some(scope);
        news.retain(|row| !conversation.merge(row));
        outlet.stream.count(Disposition::Duplicate, news.is_empty().into());
        conversation.rows.extend(news);
    }
    Ok(conversation.rows)
}

impl Conversation {
    fn add(&mut self, row: Row) {
        self.unrepeated.push(self.rows.len());
        self.rows.push(row);
    }

    /// Whether the model has done nothing yet that `request` could repeat.
    fn may_be_inherited(&self, request: &Scope) -> bool {
        self.first_turn.as_ref().is_none_or(|first| *first == request.turn_id)
            && self.rows.iter().all(|row| row.turn_type() == TurnType::User)
    }

    /// A request holds only what has already happened. So the new events in a turn's first request
    /// are of an earlier turn, and get no turn.
    fn scope_of_news(&self, request: &Arc<Scope>) -> Arc<Scope> {
        match &self.latest {
            Some(latest) if latest.turn_id == request.turn_id => request.clone(),
            _ => Arc::new(Scope { session_id: request.session_id.clone(), ..Scope::default() }),
        }
    }

    /// Whether an event of a request was logged when it happened, with a better time. A call's own
    /// line has no id, and gets it here.
    fn merge(&mut self, repeated: &Row) -> bool {
        let skipped = self.unrepeated.len().saturating_sub(RECENT_LINES);
        let recent = || self.unrepeated[skipped..].iter().map(|&index| &self.rows[index]);
        let exact =
            recent().position(|row| is_same_event(row, repeated) && row.text == repeated.text);
        let Some(place) = exact.or_else(|| recent().position(|row| is_same_event(row, repeated)))
        else {
            return false;
        };
        let row = &mut self.rows[self.unrepeated.remove(skipped + place)];
        if let (Detail::Call(call), Some(named)) = (&mut row.detail, repeated.call()) {
            *call =
                Arc::new(Call { number: named.number, id: named.id.clone(), ..Call::clone(call) });
        }
        true
    }
}

/// A harness respells a tool's name in a request, and adds and drops arguments.
fn is_same_event(logged: &Row, repeated: &Row) -> bool {
    match (&logged.detail, &repeated.detail) {
        (Detail::Call(call), Detail::Call(other)) => {
            let letters = |call: &Call| {
                let name = call.tool.as_deref().unwrap_or_default();
                name.chars().filter(char::is_ascii_alphanumeric).collect::<String>()
            };
            let (name, other_name) = (letters(call), letters(other));
            (name.ends_with(&other_name) || other_name.ends_with(&name))
                && (&call.command, &call.paths) == (&other.command, &other.paths)
        }
        (Detail::None, Detail::None) => Fingerprint::of(logged) == Fingerprint::of(repeated),
        _ => false,
    }
}

/// The first request of a fork or a subagent begins with its parent's conversation. That is so if
/// another session has had most of these `rows`. The rest are then that session's too.
fn hand_to_parent(rows: &mut Vec<Row>, stream: &mut Stream) -> io::Result<()> {
    let Some((parent, known)) = stream.ledger.session_with_most_of(rows) else { return Ok(()) };
    let unknown: Vec<Row> = rows.drain(..).filter(|row| !known.has(row)).collect();
    if stream.ledger.is_whole(&parent) {
        return Ok(());
    }
    let scope = in_session(Some(parent));
    unknown.into_iter().try_for_each(|row| stream.give([Row { scope: scope.clone(), ..row }]))
}
