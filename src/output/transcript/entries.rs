//! What a transcript is made of: each call with its result and answers, and the other rows.

use std::io;

use foldhash::HashMap;

use crate::analyze::actions::{Action, Actions, Answer};
use crate::model::{Boundary, CallNumber, Detail, Event, Fact, Name, Row, Timestamp};

pub enum Entry<'a> {
    Action(&'a Action),
    Message(&'a Row),
    /// A result, which the entry of its call stands for.
    Result(&'a Row),
    /// An answer to a request for approval, which the entry of its call stands for.
    Answer(&'a Row),
}

/// Where an entry belongs. Stores are merged by time, but one store's own order is never changed.
#[derive(Clone, Copy)]
pub struct Position {
    /// The latest time so far in its store's account of the session.
    pub clock: Option<Timestamp>,
    /// No two entries have the same.
    pub serial: u64,
}

#[derive(Default)]
pub struct Entries {
    actions: Actions,
    /// The answers that have been joined to calls, by their times.
    joined: HashMap<Option<Timestamp>, Vec<Answer>>,
    /// The rows of all answers. They wait, since a call can come after its answer.
    decisions: Vec<(Position, Row)>,
    /// Where each call belongs whose action has not come yet.
    positions: HashMap<CallNumber, Position>,
    clocks: HashMap<Option<Name>, Option<Timestamp>>,
    serial: u64,
}

impl Entries {
    /// Gives `out` each entry once it is complete, which is not in the order of their positions.
    pub fn fact(
        &mut self,
        fact: &Fact,
        mut out: impl FnMut(Position, Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        match fact {
            Fact::Row(row) => self.row(row, &mut out)?,
            Fact::Break | Fact::AccountEnd => self.clocks.clear(),
            _ => {}
        }
        self.actions.fact(fact, |action| {
            let Some(position) = self.positions.remove(&action.call.number) else { return Ok(()) };
            for answer in action.answers() {
                self.joined.entry(answer.at).or_default().push(answer.clone());
            }
            out(position, Entry::Action(&action))
        })?;
        if matches!(fact, Fact::AccountEnd) { self.end_account(out) } else { Ok(()) }
    }

    fn row(
        &mut self,
        row: &Row,
        mut out: impl FnMut(Position, Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        let clock = self.clocks.entry(row.scope.session_id.clone()).or_default();
        *clock = row.timestamp().max(*clock);
        self.serial += 1;
        let position = Position { clock: *clock, serial: self.serial };
        match row.call() {
            Some(call)
                if row.event != Event::LateResult
                    && (row.status().is_none() || call.tool.is_none()) =>
            {
                self.positions.entry(call.number).or_insert(position);
            }
            Some(_) => out(position, Entry::Result(row))?,
            None if row.event == Event::PermissionDecision => {
                self.decisions.push((position, row.clone()));
            }
            None => out(position, Entry::Message(row))?,
        }
        Ok(())
    }

    fn end_account(
        &mut self,
        mut out: impl FnMut(Position, Entry) -> io::Result<()>,
    ) -> io::Result<()> {
        let joined = std::mem::take(&mut self.joined);
        for (position, row) in self.decisions.drain(..) {
            let Detail::Decision(decision) = &row.detail else { continue };
            let answer = Answer::of(decision, &row);
            let is_joined = joined.get(&answer.at).is_some_and(|all| all.contains(&answer));
            out(position, if is_joined { Entry::Answer(&row) } else { Entry::Message(&row) })?;
        }
        Ok(())
    }
}

/// Whether it only says what a transcript's heading and prompts show anyway.
pub fn is_routine(row: &Row) -> bool {
    match row.event {
        Event::SessionStart | Event::ThreadRecord => true,
        Event::Turn => matches!(row.detail, Detail::Boundary(Boundary::Start | Boundary::End)),
        _ => false,
    }
}
