//! A session's conversation as the log has it.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::records::StoredRow;
use super::store::Reader;
use super::writer::SessionWriter;
use crate::model::{
    Call, Detail, EventKey, Fingerprint, Name, Recovery, Row, Scope, TimeSource, TurnType,
};
use crate::parse::stores::logs::{self, Message};
use crate::parse::stores::requests::Requests;
use crate::parse::stores::{Table, in_session, partial_if};
use crate::timeline::driver::{Comparison, Driver};
use crate::timeline::stats::Disposition;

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
    inherited: Range<usize>,
}

/// One session's conversation in each database that has some of it.
#[derive(Default)]
pub struct Logged {
    pub stores: Vec<Vec<Row>>,
    /// For each store, the rows that can be an ancestor's: a fork's first request repeats its parent.
    pub inherited: Vec<Range<usize>>,
}

/// A line that gives no row is counted here.
pub fn read(
    session: &Name,
    mut lines: Vec<StoredRow>,
    reader: &mut Reader,
    writer: &mut SessionWriter,
) -> io::Result<Logged> {
    lines.sort_by_key(|line| (line.store, line.order));
    let mut logged = Logged::default();
    for lines in lines.chunk_by(|one, next| one.store == next.store) {
        let mut conversation = Conversation::default();
        let mut requests = Requests::default();
        for stored in lines {
            let read = reader.read(stored.store, Table::Logs, stored.address(), |record, found| {
                let line = logs::parse(record)?;
                let body = logs::body(record).filter(|_| matches!(line.message, Message::Request));
                Some((line, found, body.map(|body| requests.read(&body))))
            });
            let Some((line, mut found, drafts)) = read.flatten() else {
                writer.driver.count(Disposition::Damaged, 1);
                continue;
            };
            if found.is_live() {
                found.recovery = Recovery::Log;
            }
            writer.learn(&line.scope);
            let scope = Arc::new(line.scope);
            if let Message::Conversation(draft) = line.message {
                conversation.add(partial_if(line.partial, found.recovered(draft, &scope, line.at)));
                continue;
            }
            let own = conversation.scope_of_news(&scope);
            let row = |draft| found.recovered(draft, &own, None).dated(line.at, TimeSource::Copy);
            let mut news: Vec<Row> = drafts.into_iter().flatten().map(row).collect();
            let may_be_inherited = !news.is_empty() && conversation.may_be_inherited(&scope);
            conversation.first_turn.get_or_insert_with(|| scope.turn_id.clone());
            conversation.latest = Some(scope);
            if may_be_inherited && let Some(parent) = guess_parent(session, &news, writer.driver) {
                let scope = in_session(Some(parent));
                let rows = news.into_iter().map(|row| Row { scope: scope.clone(), ..row });
                writer.driver.emit_if_new(rows, &mut Comparison::default())?;
                continue;
            }
            news.retain(|row| !conversation.merge(row));
            writer.driver.count(Disposition::Duplicate, news.is_empty().into());
            if may_be_inherited {
                conversation.inherited =
                    conversation.rows.len()..conversation.rows.len() + news.len();
            }
            conversation.rows.extend(news);
        }
        logged.stores.push(conversation.rows);
        logged.inherited.push(conversation.inherited);
    }
    Ok(logged)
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

/// Only a transcript names a fork's parent. Without one, the parent is the session that has had
/// most of the `rows` in the first request, if it has had more than half.
fn guess_parent(session: &Name, rows: &[Row], driver: &Driver) -> Option<Name> {
    if driver.sessions.has_transcript(session) {
        return None;
    }
    let contents: Vec<Fingerprint> = rows.iter().map(|row| EventKey::of(row).content).collect();
    let wanted: HashSet<&Fingerprint> = contents.iter().collect();
    let shared = |keys: &[EventKey]| {
        let own = keys.iter().map(|key| key.content).filter(|content| wanted.contains(content));
        let own: HashSet<Fingerprint> = own.collect();
        contents.iter().filter(|content| own.contains(content)).count()
    };
    let others = driver.sessions.all().filter(|(id, _)| *id != session && !id.is_empty());
    let counts = others.map(|(id, state)| (shared(&state.keys), std::cmp::Reverse(id)));
    let (count, id) = counts.max()?;
    (2 * count > rows.len()).then(|| id.0.clone())
}
