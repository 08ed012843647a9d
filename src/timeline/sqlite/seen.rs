//! The events of one session that better sources hold, so that a poorer one adds only the rest.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::{Event, Fingerprint, Flag, Name, Recovery, Row, Text, Timestamp, TurnType};
use crate::parse::stores::history;
use crate::timeline::ledger::{Known, REDACTED, likeness};

/// A line of the history has whole seconds, and precedes its prompt by a moment.
const TYPED_TO_SENT_MILLIS: std::ops::RangeInclusive<i64> = -1000..=3000;
const LOGGED_TO_SENT_MILLIS: u64 = 1000;
const GIST_CHARS: usize = 200;

pub struct Seen<'a> {
    known: Option<&'a Known>,
    /// When each event happened, every time that it did.
    times: HashMap<Fingerprint, Vec<Option<Timestamp>>>,
    gists: Vec<Gist>,
}

/// Enough of a row to know a copy of it that is cut short or has a secret struck out.
pub struct Gist {
    event: Event,
    turn: Option<Name>,
    at: Option<Timestamp>,
    head: String,
    is_redacted: bool,
}

impl<'a> Seen<'a> {
    pub fn new(known: Option<&'a Known>) -> Self {
        let mut times = HashMap::<_, Vec<_>>::default();
        for &(fingerprint, at) in known.iter().flat_map(|known| &known.typed) {
            times.entry(fingerprint).or_default().push(at);
        }
        Self { known, times, gists: Vec::new() }
    }

    /// Adds the rows of a source that is given as it is.
    pub fn add(&mut self, told: Vec<(Fingerprint, Option<Timestamp>, Gist)>) {
        let mut times = HashMap::<_, Vec<_>>::default();
        for (fingerprint, at, gist) in told {
            times.entry(fingerprint).or_default().push(at);
            self.gists.push(gist);
        }
        for (fingerprint, times) in times {
            let held = self.times_of(fingerprint);
            if held.len() < times.len() {
                *held = times;
            }
        }
    }

    pub fn has(&self, fingerprint: Fingerprint) -> bool {
        let given = self.known.is_some_and(|known| known.given(fingerprint) > 0);
        given || self.times.get(&fingerprint).is_some_and(|times| !times.is_empty())
    }

    pub fn has_prompts(&self) -> bool {
        self.gists.iter().any(|gist| gist.event == Event::Prompt)
    }

    /// Those of one source's `rows` that are new, in their order. What it repeats happened again.
    pub fn news(&mut self, rows: Vec<Row>) -> Vec<Row> {
        let fingerprints: Vec<Fingerprint> = rows.iter().map(|row| self.fingerprint(row)).collect();
        let mut alike = HashMap::<_, BTreeSet<_>>::default();
        for (index, row) in rows.iter().enumerate() {
            alike.entry(fingerprints[index]).or_default().insert((row.timestamp(), index));
        }
        let mut unclaimed = self.unclaimed_prompts(&alike);
        let mut is_new = vec![false; rows.len()];
        for (fingerprint, mut told) in alike {
            for &at in self.times_of(fingerprint).iter() {
                take_nearest(&mut told, at);
            }
            told.into_iter().for_each(|(_, index)| is_new[index] = true);
        }
        let mut news = Vec::new();
        for ((row, fingerprint), _) in
            rows.into_iter().zip(fingerprints).zip(is_new).filter(|(_, is_new)| *is_new)
        {
            let gist = Gist::of(&row);
            if !was_reworded(&row, &mut unclaimed) && !self.has_other_form(&row, &gist) {
                self.times_of(fingerprint).push(row.timestamp());
                self.gists.push(gist);
                news.push(row);
            }
        }
        news
    }

    /// Whether a whole row that was seen starts as this one does.
    pub fn resembles(&self, gist: &Gist) -> bool {
        self.gists.iter().any(|seen| seen.resembles(gist))
    }

    fn has_other_form(&mut self, row: &Row, gist: &Gist) -> bool {
        if row.flags.contains(Flag::Partial) {
            return self.resembles(gist);
        }
        let is_its_copy = |seen: &Gist| seen.is_redacted && seen.resembles(gist);
        let copy = (row.event == Event::Command).then(|| self.gists.iter().position(is_its_copy));
        copy.flatten().map(|copy| self.gists[copy].is_redacted = false).is_some()
    }

    fn fingerprint(&mut self, row: &Row) -> Fingerprint {
        let fingerprint = likeness(row);
        let unlinked = (row.event == Event::Prompt).then(|| history::without_links(&row.text));
        match unlinked.flatten() {
            Some(text) if self.times_of(fingerprint).is_empty() => {
                Fingerprint::words(Event::Prompt, &text)
            }
            _ => fingerprint,
        }
    }

    fn times_of(&mut self, fingerprint: Fingerprint) -> &mut Vec<Option<Timestamp>> {
        let given = || vec![None; self.known.map_or(0, |known| known.given(fingerprint))];
        self.times.entry(fingerprint).or_insert_with(given)
    }

    /// The times of the transcript's prompts that this source does not hold word for word.
    fn unclaimed_prompts<T>(&self, told: &HashMap<Fingerprint, T>) -> BTreeSet<i64> {
        let typed = self.known.iter().flat_map(|known| &known.typed);
        typed
            .filter(|(fingerprint, _)| !told.contains_key(fingerprint))
            .filter_map(|(_, at)| Some((*at)?.millis()))
            .collect()
    }
}

/// A client can expand what was typed before it sends it.
fn was_reworded(row: &Row, unclaimed: &mut BTreeSet<i64>) -> bool {
    let is_typed = row.event == Event::Prompt && row.recovered_from == Some(Recovery::History);
    let sent = row.timestamp().filter(|_| is_typed).and_then(|at| {
        let (from, to) = TYPED_TO_SENT_MILLIS.into_inner();
        unclaimed.range(at.millis() + from..=at.millis() + to).next().copied()
    });
    sent.is_some_and(|sent| unclaimed.remove(&sent))
}

fn take_nearest(told: &mut BTreeSet<(Option<Timestamp>, usize)>, at: Option<Timestamp>) {
    let millis = |time: Option<Timestamp>| time.map_or(0, Timestamp::millis);
    let around = [told.range(..(at, 0)).next_back(), told.range((at, 0)..).next()];
    if let Some(nearest) = around
        .into_iter()
        .flatten()
        .min_by_key(|(time, _)| millis(*time).abs_diff(millis(at)))
        .copied()
    {
        told.remove(&nearest);
    }
}

impl Gist {
    pub fn of(row: &Row) -> Self {
        let (nothing, is_call) = (Text::default(), row.turn_type() == TurnType::ToolUse);
        let words = match row.call() {
            Some(call) => call.line().filter(|_| row.event != Event::FileWrite).unwrap_or(&nothing),
            None => row.words(),
        };
        let head = words.head(GIST_CHARS);
        Self {
            event: if row.event == Event::SubagentTask { Event::Prompt } else { row.event },
            turn: row.scope.turn_id.clone(),
            at: row.timestamp(),
            head: head.split(REDACTED).next().unwrap_or_default().split_whitespace().collect(),
            is_redacted: is_call && words.escaped().contains(REDACTED),
        }
    }

    pub fn resembles(&self, other: &Self) -> bool {
        let shares_turn = self.turn.as_ref().zip(other.turn.as_ref()).is_none_or(|(a, b)| a == b);
        // The log knows a prompt by its submission's id, which need not become a turn's.
        let apart = self.at.zip(other.at).map(|(a, b)| a.millis().abs_diff(b.millis()));
        let is_one_prompt =
            self.event == Event::Prompt && apart.is_some_and(|it| it <= LOGGED_TO_SENT_MILLIS);
        self.event == other.event
            && (shares_turn || is_one_prompt)
            && (self.head.starts_with(&other.head) || other.head.starts_with(&self.head))
    }
}
