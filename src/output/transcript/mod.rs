//! One session as a person wants to read it.

mod action;
mod heading;
mod message;

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use super::Settings;
use super::sort::{Key, Sorter};
use crate::analyze::actions::Actions;
use crate::analyze::filter::Filter;
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::SessionRow;
use crate::model::{CallNumber, Event, Fact, Row, Timestamp};
use crate::output::page::{Page, same_day};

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
    actions: Actions,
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
        out: Box<dyn Write>,
    ) -> Self {
        let (actions, places, clock, serial) = Default::default();
        let (entries, out) = (Sorter::new(settings.temp_dir.clone()), BufWriter::new(out));
        Self {
            sessions: sessions.into(),
            filter,
            settings,
            masker,
            full,
            actions,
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
        let dated = session.span().is_some_and(|(first, last)| !same_day(first, last));
        let (settings, masker, full) = (&self.settings, self.masker.as_deref(), self.full);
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
                    None if self.filter.keeps(row) => add(key, &|page| message::draw(row, page))?,
                    _ => {}
                }
            }
            Fact::Break => self.clock = None,
            _ => {}
        }
        self.actions.fact(fact, |action| match self.places.remove(&action.call.number) {
            Some(key) if action.passes(&self.filter) => {
                add(key, &|page| action::draw(&action, page))
            }
            _ => Ok(()),
        })?;
        if matches!(fact, Fact::AccountEnd) && self.serial > 0 { self.write() } else { Ok(()) }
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
