//! What the agent changed: files with their rebuilt contents, commits and packages.
//!
//! Each action is reduced to its [`steps`] on every thread. When an account has been read, its steps
//! are put in order and replayed, since any of its sessions can have changed a file.

mod commits;
mod on_disk;
mod replay;
mod steps;
mod table;

use std::path::Path;
use std::{io, mem};

use self::steps::{Entry, Step};
pub use self::table::{ChangeKind, ChangeRow};
use super::actions::{Action, Actions};
use super::batches::{self, Batcher, ReadFacts};
use super::filter::Filter;
use super::scratch::Scratch;
use super::waiting::Item as _;
use crate::discover::Evidence;
use crate::model::{Event, Fact};

/// What `changes` could not say.
#[derive(Debug, Default)]
pub struct Gaps {
    /// Changes to a file whose path depends on a variable or on a command's output.
    pub unnamed: u64,
    /// Commands that were not understood, or lie beyond a bound.
    pub unread_commands: u64,
    /// Versions that were not rebuilt because of a bound.
    pub over_limit: u64,
}

pub struct Changes<'a> {
    pub evidence: &'a Evidence,
    pub filter: &'a Filter<ChangeRow>,
    pub threads: usize,
    pub temp_dir: &'a Path,
    /// Whether rows get [`ChangeRow::contents`].
    pub with_contents: bool,
}

enum Item {
    Action(Box<Action>),
    Entry(Entry),
    AccountEnd,
}

impl Changes<'_> {
    /// `read` is to give every fact of the evidence, whichever sessions are wanted.
    pub fn run(
        &self,
        read: impl ReadFacts,
        mut out: impl FnMut(&ChangeRow) -> io::Result<()>,
    ) -> io::Result<Gaps> {
        let feed = |batcher: &mut Batcher<Item>| {
            let mut actions = Actions::default();
            read(&mut |fact| {
                actions.fact(&fact, |action| {
                    let bytes = action.weight();
                    batcher.push(Item::Action(Box::new(action)), bytes)
                })?;
                match &fact {
                    // What is lost there can have been a change.
                    Fact::Row(row)
                        if matches!(row.event, Event::Damage | Event::UnknownRecord)
                            && row.scope.session_id.is_some() =>
                    {
                        batcher.push(Item::Entry(Entry::of_gap(actions.order_of(row))), 0)
                    }
                    Fact::AccountEnd => batcher.push(Item::AccountEnd, 0),
                    _ => Ok(()),
                }
            })
        };
        let reduce = |item| match item {
            Item::Action(action) => Entry::of(&action).map(Item::Entry),
            other => Some(other),
        };
        let (mut entries, mut gaps) = (Vec::new(), Gaps::default());
        let mut scratch = Scratch::new(self.temp_dir);
        let take = |item| match item {
            Item::Entry(mut entry) => entry.move_texts(&mut scratch).map(|()| entries.push(entry)),
            Item::AccountEnd => {
                let scratch = mem::replace(&mut scratch, Scratch::new(self.temp_dir));
                self.finish_account(mem::take(&mut entries), scratch, &mut gaps, &mut out)
            }
            Item::Action(_) => Ok(()),
        };
        batches::run(
            self.threads,
            feed,
            |batch| batch.into_iter().filter_map(reduce).collect(),
            take,
        )?;
        Ok(gaps)
    }

    fn finish_account(
        &self,
        mut entries: Vec<Entry>,
        mut scratch: Scratch,
        gaps: &mut Gaps,
        out: &mut impl FnMut(&ChangeRow) -> io::Result<()>,
    ) -> io::Result<()> {
        entries.sort_unstable_by_key(|entry| entry.order);
        gaps.over_limit += replay::run(&mut entries, &mut scratch)?;
        commits::join_polls(&mut entries);
        on_disk::compare(&mut entries, self.evidence);
        for Entry { by, prompt, steps, .. } in entries {
            let Some(mut by) = by else { continue };
            by.prompt = prompt
                .map(|it| scratch.span_of(&it).and_then(|span| scratch.prompt(span)))
                .transpose()?;
            let mut ids = by.row_ids();
            let mut row = ChangeRow::new(*by);
            for step in steps {
                let is_wanted = |row: &ChangeRow| self.filter.selects(row);
                match &step {
                    Step::Unnamed => gaps.unnamed += u64::from(is_wanted(&row)),
                    Step::Unread => gaps.unread_commands += u64::from(is_wanted(&row)),
                    _ => {}
                }
                let span = step.version().filter(|_| self.with_contents).map(|it| it.span);
                if row.fill(step, &mut ids) && self.filter.keeps(&row) {
                    row.contents = span.map(|span| scratch.read(span)).transpose()?;
                    out(&row)?;
                }
            }
        }
        Ok(())
    }
}
