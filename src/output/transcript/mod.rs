//! One session as a person wants to read it.

mod action;
mod answer;
mod heading;
mod marks;
mod message;

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

pub use self::marks::Marks;
use super::Settings;
use super::sort::{Key, Sorter};
use crate::analyze::actions::{Actions, Answer};
use crate::analyze::filter::Filter;
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::SessionRow;
use crate::model::{CallNumber, Detail, Event, Fact, Row, Timestamp};
use crate::output::page::Page;

/// Takes facts, and at the end of each account that has the session writes it out.
///
/// What other stores add is merged in by time, but one store's own order is never changed.
pub struct Transcript {
    /// The session, once for each account that has it.
    sessions: VecDeque<SessionRow>,
    filter: Filter<Row>,
    settings: Settings,
    masker: Option<Arc<Masker>>,
    full: bool,
    marks: Marks,
    actions: Actions,
    /// The answers that are drawn under their calls, by their times.
    joined: foldhash::HashMap<Option<Timestamp>, Vec<Answer>>,
    /// The rows of all answers. They wait, since a call can come after its answer.
    decisions: Vec<(Key, Row)>,
    /// Where each call belongs whose action has not come yet.
    places: foldhash::HashMap<CallNumber, Key>,
    clock: Option<Timestamp>,
    serial: u64,
    entries: Sorter,
    out: BufWriter<Box<dyn Write>>,
}

impl Transcript {
    pub fn new(
        sessions: Vec<SessionRow>,
        filter: Filter<Row>,
        settings: Settings,
        masker: Option<Arc<Masker>>,
        full: bool,
        marks: Marks,
        out: Box<dyn Write>,
    ) -> Self {
        let (actions, joined, decisions, places, clock, serial) = Default::default();
        let (entries, out) = (Sorter::new(settings.temp_dir.clone()), BufWriter::new(out));
        Self {
            sessions: sessions.into(),
            filter,
            settings,
            masker,
            full,
            marks,
            actions,
            joined,
            decisions,
            places,
            clock,
            serial,
            entries,
            out,
        }
    }

    pub fn fact(&mut self, fact: &Fact) -> io::Result<()> {
        let Some(session) = self.sessions.front() else { return Ok(()) };
        let is_ours = |row: &Row| {
            let (file, ours) = (&row.origin.file, session.file());
            row.scope.session_id.as_ref() == Some(&session.header.id)
                && (&file.host, &file.user) == (&ours.host, &ours.user)
        };
        let start = session.span().map(|(first, _)| first);
        let zone = &self.settings.zone;
        let dated = session.span().is_some_and(|(first, last)| !zone.is_same_day(first, last));
        let (settings, masker, full) = (&self.settings, self.masker.as_deref(), self.full);
        let marks = &self.marks;
        let mut add = |key, draw: &dyn Fn(&mut Page)| {
            draw(&mut Page::new(&mut self.entries.bytes, settings, masker, full, dated));
            self.entries.end_row(key)
        };
        match fact {
            Fact::Row(row) if !is_ours(row) => return Ok(()),
            Fact::Row(row) => {
                (self.clock, self.serial) = (self.clock.max(row.timestamp()), self.serial + 1);
                let key = Key::new(self.clock.or(start), self.serial);
                match row.call() {
                    Some(call)
                        if row.event != Event::LateResult
                            && (row.status().is_none() || call.tool.is_none()) =>
                    {
                        self.places.entry(call.number).or_insert(key);
                    }
                    _ if !self.filter.keeps(row) => {}
                    None if row.event == Event::PermissionDecision => {
                        self.decisions.push((key, row.clone()));
                    }
                    None => add(key, &|page| message::draw(row, marks, page))?,
                    Some(_) if row.event == Event::LateResult && marks.has(row) => {
                        add(key, &|page| message::draw(row, marks, page))?;
                    }
                    Some(_) => {}
                }
            }
            Fact::Break => self.clock = None,
            _ => {}
        }
        self.actions.fact(fact, |action| match self.places.remove(&action.call.number) {
            Some(key) if action.passes(&self.filter) => {
                for answer in action.answers() {
                    self.joined.entry(answer.at).or_default().push(answer.clone());
                }
                add(key, &|page| action::draw(&action, marks, page))
            }
            _ => Ok(()),
        })?;
        if !matches!(fact, Fact::AccountEnd) || self.serial == 0 {
            return Ok(());
        }
        let joined = std::mem::take(&mut self.joined);
        for (key, row) in self.decisions.drain(..) {
            let Detail::Decision(decision) = &row.detail else { continue };
            let answer = Answer::of(decision, &row);
            if joined.get(&answer.at).is_some_and(|answers| answers.contains(&answer)) {
                add(key, &|page| marks.draw(&row, page))?;
            } else {
                add(key, &|page| message::draw(&row, marks, page))?;
            }
        }
        self.write()
    }

    /// Writes the heading of a session that has no rows at all.
    pub fn finish(mut self) -> io::Result<()> {
        while !self.sessions.is_empty() {
            self.write()?;
        }
        Ok(())
    }

    fn write(&mut self) -> io::Result<()> {
        let Some(session) = self.sessions.pop_front() else { return Ok(()) };
        let mut top = Vec::new();
        heading::draw(
            &session,
            &mut Page::new(&mut top, &self.settings, self.masker.as_deref(), self.full, false),
        );
        self.out.write_all(&top)?;
        (self.clock, self.serial) = (None, 0);
        let entries =
            std::mem::replace(&mut self.entries, Sorter::new(self.settings.temp_dir.clone()));
        entries.finish(&mut self.out)?;
        if !self.sessions.is_empty() {
            writeln!(self.out)?;
        }
        self.out.flush()
    }
}
