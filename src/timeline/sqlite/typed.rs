//! What it means that a typed or submitted line has no copy in its transcript.

use std::cell::LazyCell;

use foldhash::HashSet;

use crate::model::{Event, EventKey, Recovery, Row, Timestamp, TurnType};
use crate::parse::stores::history as typed;
use crate::timeline::dedup::Verdict;
use crate::timeline::sessions::SessionState;
use crate::timeline::{history, integrity};

/// A row of a source that is small enough to hold.
pub type Compared = (Row, Verdict);

/// A client can add to a typed line, or replace a command or a placeholder in it, before sending it.
pub fn explain_expansions(compared: &mut [Compared], session: &SessionState) {
    let mut differing: Vec<_> = compared
        .iter_mut()
        .filter(|(row, verdict)| {
            row.recovered_from == Some(Recovery::History) && matches!(verdict, Verdict::Conflict(_))
        })
        .collect();
    let firsts = differing.iter().filter_map(|(_, verdict)| match verdict {
        Verdict::Conflict(first) => Some(&**first),
        _ => None,
    });
    let sent = integrity::rows_again(Some(session), &firsts.collect::<Vec<_>>());
    for ((row, verdict), sent) in differing.iter_mut().zip(sent) {
        if let Some(context) = typed::as_expanded(row, sent.as_ref()) {
            *row = context;
            *verdict = Verdict::New;
        }
    }
}

/// A typed or submitted line that no turn answers to was never sent. `keys` are the session's events.
pub fn mark_unsent(compared: &mut [Compared], session: &SessionState, keys: &[EventKey]) {
    let is_typed = |row: &Row| {
        matches!(
            row.recovered_from,
            Some(Recovery::History | Recovery::Log | Recovery::Wal | Recovery::FreeSpace)
        ) && matches!(row.event, Event::Prompt | Event::UserCommand)
            && row.turn_type() != TurnType::ToolResult
    };
    let is_candidate = |(row, verdict): &Compared| *verdict == Verdict::New && is_typed(row);
    let end = session.last_written.map_or(i64::MAX, Timestamp::millis);
    let is_after_end = |(row, _): &Compared| {
        row.recovered_from == Some(Recovery::Log) && EventKey::of(row).millis() > Some(end)
    };
    // A transcript that was cut back at a line's end looks intact, but the log goes on.
    let goes_on =
        compared.iter().any(|it| is_after_end(it) && (it.1 == Verdict::New || is_typed(&it.0)));
    let typed: Vec<_> =
        compared.iter().filter(|it| is_candidate(it)).map(|(row, _)| EventKey::of(row)).collect();
    let unprompted = LazyCell::new(|| {
        let typed: HashSet<_> = typed.iter().map(|key| (key.content, key.millis())).collect();
        let mut others = keys.to_vec();
        others.retain(|key| !key.is_recovered || !typed.contains(&(key.content, key.millis())));
        others.sort_by_key(EventKey::millis);
        [history::unprompted(&others), session.unprompted.clone()].concat()
    });
    for (row, _) in compared.iter_mut().filter(|it| is_candidate(it)) {
        let was_sent = row.timestamp().map(Timestamp::millis).is_some_and(|at| {
            goes_on && at >= end - history::TYPED_EARLY_MILLIS
                || !typed::is_client_command(row)
                    && unprompted.iter().any(|span| span.contains(&at))
        });
        if !was_sent {
            *row = typed::unsent(row.clone());
        }
    }
}
