//! What left the host, and to where.
//!
//! No row is given before all the evidence has been read, since a secret that a call sends bare can
//! be recognised anywhere, and the settings come after the transcripts. Texts wait in a scratch file.

mod calls;
mod family;
mod providers;
mod sent;
mod table;
mod totals;

use std::path::Path;
use std::sync::Arc;
use std::{io, mem};

use foldhash::{HashMap, HashSet};

use self::calls::CallRows;
use self::family::Family;
use self::providers::{Conversations, ProviderUrls};
use self::sent::Sent;
pub use self::table::NetworkRow;
pub use self::totals::{Destination, Destinations};
use super::actions::{Action, Actions, Basis};
use super::batches::{self, Batcher, ReadFacts};
use super::filter::{Filter, Period};
use super::hunt::Exposures;
use super::scratch::{Scratch, Span};
use super::secrets::{self, Secret, SettingsFiles, Values};
use super::shell::Via;
use crate::discover::Evidence;
use crate::model::{Detail, Event, Fact, Row, Text};

pub struct Network<'a> {
    pub evidence: &'a Evidence,
    pub filter: &'a Filter<NetworkRow>,
    pub period: Period,
    pub threads: usize,
    pub temp_dir: &'a Path,
    /// All text is searched for secrets, and not only what [`Family`] picks.
    pub all_secrets: bool,
}

/// What `network` could not say.
#[derive(Debug, Default)]
pub struct Gaps {
    /// Commands that were not understood, or lie beyond a bound.
    pub unread_commands: u64,
    /// Calls that give a URL to a program of which the catalog knows nothing.
    pub unknown_programs: u64,
    pub has_too_many_secrets: bool,
}

enum Item {
    Action(Box<Action>),
    Row(Row),
    FamilyEnd,
    AccountEnd(Conversations, SettingsFiles),
}

/// What an item comes down to.
enum Reduced {
    Call(Box<CallRows>),
    Telemetry(Box<NetworkRow>),
    /// A row, the text of it that holds secrets, and those.
    Exposing(Box<Row>, Text, Vec<Secret>),
    Unsearched(Row),
    FamilyEnd,
    AccountEnd(Conversations, SettingsFiles),
}

/// A row without its texts.
struct Waiting {
    row: NetworkRow,
    prompt: Option<Span>,
    sent: Vec<Sent<Span>>,
}

struct Gathered {
    rows: Vec<Waiting>,
    scratch: Scratch,
    /// With their fingerprints.
    values: Values<String>,
    settings: Vec<SettingsFiles>,
    gaps: Gaps,
    // Of the account in hand.
    exposures: Exposures,
    family: Family,
}

impl Network<'_> {
    /// `read` is to give every fact of the evidence, whichever sessions are wanted.
    pub fn run(
        &self,
        read: impl ReadFacts,
        mut out: impl FnMut(NetworkRow) -> io::Result<()>,
    ) -> io::Result<Gaps> {
        let mut urls = ProviderUrls::new(self.evidence);
        let Gathered { rows, mut scratch, mut values, settings, mut gaps, .. } =
            self.gather(read, &mut urls)?;
        secrets::gather_from_settings(self.evidence, settings, |it| note(&mut values, it));
        gaps.has_too_many_secrets = values.is_full;
        // The secrets in each text that has been searched. Many rows can share one.
        let mut searched = HashMap::<Span, Vec<String>>::default();
        for Waiting { mut row, prompt, sent } in rows {
            row.by.prompt = prompt.map(|span| scratch.prompt(span)).transpose()?;
            sent::list(&mut row, sent, |&span| {
                if let Some(secrets) = searched.get(&span) {
                    return Ok(secrets.clone());
                }
                let secrets =
                    Vec::from_iter(values.in_text(&scratch.read(span)?).into_iter().cloned());
                searched.insert(span, secrets.clone());
                Ok(secrets)
            })?;
            urls.fill(&mut row);
            if self.filter.matches(&row) {
                out(row)?;
            }
        }
        Ok(gaps)
    }

    fn gather(&self, read: impl ReadFacts, urls: &mut ProviderUrls) -> io::Result<Gathered> {
        let feed = |batcher: &mut Batcher<Item>| {
            let mut actions = Actions::default();
            let (mut conversations, mut files) =
                (Conversations::default(), SettingsFiles::default());
            read(&mut |fact| {
                actions.fact(&fact, |action| batcher.push(Item::Action(Box::new(action)), 0))?;
                conversations.observe(&fact);
                files.observe(&fact);
                urls.observe(&fact);
                match fact {
                    // The model's own words are no source of its secrets.
                    Fact::Row(row)
                        if !self.all_secrets
                            && matches!(
                                row.event,
                                Event::Reply | Event::Reasoning | Event::Turn
                            ) =>
                    {
                        Ok(())
                    }
                    Fact::Row(row) => {
                        let bytes = row.weight();
                        batcher.push(Item::Row(row), bytes)
                    }
                    Fact::Break => batcher.push(Item::FamilyEnd, 0),
                    Fact::AccountEnd => {
                        batcher.push(Item::FamilyEnd, 0)?;
                        batcher.push(
                            Item::AccountEnd(mem::take(&mut conversations), mem::take(&mut files)),
                            0,
                        )
                    }
                    _ => Ok(()),
                }
            })
        };
        let mut gathered = Gathered {
            rows: Vec::new(),
            scratch: Scratch::new(self.temp_dir),
            values: Values::default(),
            settings: Vec::new(),
            gaps: Gaps::default(),
            exposures: Exposures::default(),
            family: Family::default(),
        };
        batches::run(
            self.threads,
            feed,
            |batch| self.reduce(batch),
            |reduced| self.take(reduced, &mut gathered),
        )?;
        Ok(gathered)
    }

    fn take(&self, reduced: Reduced, all: &mut Gathered) -> io::Result<()> {
        let mut spans = HashMap::<Arc<str>, Span>::default();
        let mut keep = |mut row: NetworkRow, texts: Vec<Sent<Arc<str>>>| {
            if self.filter.selects(&row) {
                let prompt =
                    row.by.prompt.take().map(|it| all.scratch.keep_prompt(it)).transpose()?;
                let mut sent = Vec::with_capacity(texts.len());
                for part in texts {
                    let span = match spans.get(&part.text) {
                        Some(&span) => span,
                        None => all.scratch.keep(&part.text)?,
                    };
                    spans.insert(part.text.clone(), span);
                    sent.push(part.with_text(span));
                }
                all.rows.push(Waiting { row, prompt, sent });
            }
            io::Result::Ok(())
        };
        match reduced {
            Reduced::Call(call) => {
                if self.filter.selects(&call.blank) {
                    all.gaps.unread_commands += u64::from(call.is_unread);
                    all.gaps.unknown_programs += u64::from(call.has_unknown_program);
                }
                // A remote that git has looked up is not something that the model sent.
                let named = call
                    .rows
                    .iter()
                    .filter(|(row, _)| row.via != Via::Git || row.basis == Some(Basis::Named));
                let sent = named.flat_map(|(_, sent)| sent).map(|part| &part.text);
                let mut noted = HashSet::default();
                sent.filter(|text| noted.insert(text.as_ptr()))
                    .for_each(|text| all.family.note_sent(text));
                call.rows.into_iter().try_for_each(|(row, sent)| keep(row, sent))?;
            }
            Reduced::Telemetry(row) => keep(*row, Vec::new())?,
            Reduced::Exposing(row, text, secrets) => {
                secrets.iter().for_each(|secret| note(&mut all.values, secret));
                if !matches!(row.detail, Detail::Setting(_)) {
                    all.exposures.row(&row, &text, &secrets);
                }
            }
            Reduced::Unsearched(row) => {
                all.family.keep(row).iter().for_each(|it| note(&mut all.values, it))
            }
            Reduced::FamilyEnd => {
                mem::take(&mut all.family).finish().iter().for_each(|it| note(&mut all.values, it))
            }
            Reduced::AccountEnd(conversations, files) => {
                let exposures = self.all_secrets.then(|| mem::take(&mut all.exposures));
                let rows = conversations.into_rows(exposures, self.period);
                rows.into_iter().try_for_each(|row| keep(row, Vec::new()))?;
                all.settings.push(files);
            }
        }
        Ok(())
    }

    fn reduce(&self, batch: Vec<Item>) -> Vec<Reduced> {
        let mut reduced = Vec::new();
        for item in batch {
            match item {
                Item::Action(action) => {
                    reduced.extend(CallRows::of(&action).map(|call| Reduced::Call(call.into())));
                }
                Item::Row(row) => {
                    reduced
                        .extend(providers::telemetry(&row).map(|it| Reduced::Telemetry(it.into())));
                    if !self.all_secrets {
                        reduced.push(Reduced::Unsearched(row));
                    } else if let Some((text, secrets)) = secrets::in_row(&row) {
                        reduced.push(Reduced::Exposing(row.clone().into(), text.clone(), secrets));
                    }
                }
                Item::FamilyEnd => reduced.push(Reduced::FamilyEnd),
                Item::AccountEnd(all, files) => reduced.push(Reduced::AccountEnd(all, files)),
            }
        }
        reduced
    }
}

fn note(values: &mut Values<String>, secret: &Secret) {
    values.add_if_distinct(secret, Secret::fingerprint);
}
