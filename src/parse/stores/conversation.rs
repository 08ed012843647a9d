//! One session's conversation in one log. An event can have a line of its own, and then be repeated
//! in a request to the model.

use std::sync::Arc;

use super::logs::{self, Message};
use super::requests::Requests;
use super::{Found, partial_if};
use crate::model::{Call, Detail, Fingerprint, Name, Recovery, Row, Scope, TimeSource, TurnType};
use crate::read::sqlite::Record;

/// How many lines back the one is looked for that a request repeats.
const RECENT_LINES: usize = 256;

#[derive(Default)]
pub struct Conversation {
    pub rows: Vec<Row>,
    /// Where in `rows` the events are that have a line of their own, and that no request has
    /// repeated yet.
    unrepeated: Vec<usize>,
    requests: Requests,
    /// The scope of the latest request.
    latest: Option<Arc<Scope>>,
    /// The turn of the first request, once there has been one.
    first_turn: Option<Option<Name>>,
}

/// What one line has added to the end of the rows.
pub struct Added {
    pub scope: Arc<Scope>,
    pub rows: usize,
    /// They can be an ancestor's events: a fork's first request repeats its parent.
    pub may_be_inherited: bool,
}

impl Conversation {
    /// Lines must come in order.
    pub fn read(&mut self, record: &Record, mut found: Found) -> Option<Added> {
        let line = logs::parse(record)?;
        let scope = Arc::new(line.scope);
        if found.is_live() {
            found.recovery = Recovery::Log;
        }
        if let Message::Conversation(draft) = line.message {
            self.unrepeated.push(self.rows.len());
            self.rows.push(partial_if(line.partial, found.recovered(draft, &scope, line.at)));
            return Some(Added { scope, rows: 1, may_be_inherited: false });
        }
        let (own, may_be_inherited) = (self.scope_of_news(&scope), self.may_be_inherited(&scope));
        self.first_turn.get_or_insert_with(|| scope.turn_id.clone());
        self.latest = Some(scope.clone());
        let row = |draft| found.recovered(draft, &own, None).dated(line.at, TimeSource::Copy);
        let mut news: Vec<Row> =
            self.requests.read(&logs::body(record)?).into_iter().map(row).collect();
        news.retain(|row| !self.merge(row));
        let rows = news.len();
        self.rows.extend(news);
        Some(Added { scope, rows, may_be_inherited })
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
        (Detail::None, Detail::None) | (Detail::Context(_), Detail::Context(_)) => {
            Fingerprint::of(logged) == Fingerprint::of(repeated)
        }
        _ => false,
    }
}
