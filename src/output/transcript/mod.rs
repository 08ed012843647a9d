//! One session as a person wants to read it.

mod action;
pub(super) mod answer;
pub(super) mod entries;
mod heading;
mod marks;
mod message;

use std::collections::VecDeque;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use self::entries::{Entries, Entry, Position};
pub use self::marks::Marks;
pub(super) use self::marks::{EventOfHost, longest_verbatim_part};
use super::Settings;
use super::sort::{Key, Sorter};
use crate::analyze::filter::Filter;
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::SessionRow;
use crate::model::{Event, Fact, Row};
use crate::output::page::Page;

/// Takes facts, and at the end of each account that has the session writes it out.
pub struct Transcript {
    /// The session, once for each account that has it.
    sessions: VecDeque<SessionRow>,
    filter: Filter<Row>,
    settings: Settings,
    masker: Option<Arc<Masker>>,
    full: bool,
    marks: Marks,
    entries: Entries,
    /// The account in hand has rows of the session.
    has_rows: bool,
    drawn: Sorter,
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
        Self {
            sessions: sessions.into(),
            filter,
            drawn: Sorter::new(settings.temp_dir.clone()),
            settings,
            masker,
            full,
            marks,
            entries: Entries::default(),
            has_rows: false,
            out: BufWriter::new(out),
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
        match fact {
            Fact::Row(row) if !is_ours(row) => return Ok(()),
            Fact::Row(_) => self.has_rows = true,
            _ => {}
        }
        let (marks, filter) = (&self.marks, &self.filter);
        self.entries.fact(fact, |Position { clock, serial }, entry| {
            let page = &mut Page::new(&mut self.drawn.bytes, settings, masker, full, dated);
            match entry {
                Entry::Action(action) if action.passes(filter) => action::draw(action, marks, page),
                Entry::Message(row) if filter.keeps(row) => message::draw(row, marks, page),
                Entry::Answer(row) if filter.keeps(row) => marks.draw(row, page),
                Entry::Result(row)
                    if row.event == Event::LateResult && marks.has(row) && filter.keeps(row) =>
                {
                    message::draw(row, marks, page);
                }
                _ => return Ok(()),
            }
            self.drawn.end_row(Key::new(clock.or(start), serial))
        })?;
        if matches!(fact, Fact::AccountEnd) && self.has_rows { self.write() } else { Ok(()) }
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
        self.has_rows = false;
        let drawn = std::mem::replace(&mut self.drawn, Sorter::new(self.settings.temp_dir.clone()));
        drawn.finish(&mut self.out)?;
        if !self.sessions.is_empty() {
            writeln!(self.out)?;
        }
        self.out.flush()
    }
}
