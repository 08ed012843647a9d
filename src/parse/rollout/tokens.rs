//! Counts each model response's tokens once.
//!
//! A `token_count` event has a running total and the latest response's share, and is often written
//! again unchanged. Two processes on one thread each keep their own total. Later releases also write
//! a `token_usage_record` for each response, which alone covers a compaction on the server.

use smallvec::SmallVec;

use super::RolloutParser;
use super::reorder::Kind;
use crate::model::{Event, Fingerprint, Tokens};

/// How many running totals are told apart.
const MAX_TOTALS: usize = 8;

#[derive(Default)]
pub struct Counters {
    /// The latest value of each running total, the one that moved last at the end.
    totals: SmallVec<[Tokens; 2]>,
    /// The latest response, if only one kind of record has told of it.
    unpaired: Option<(Source, Tokens)>,
    /// A damaged line since the latest count may have been another.
    pub may_have_lost: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Count,
    Record,
}

impl Counters {
    /// What the response cost that brought a running total to `total`; `None` if it is no news.
    fn advance(&mut self, total: Tokens, last: Option<Tokens>, inherits: bool) -> Option<Tokens> {
        // A context overflow overwrites the total with the window's size and zeroes its parts.
        let overflowed = total.input == 0 && total.output == 0;
        if self.totals.contains(&total) {
            return None;
        }
        let continues =
            |before: &Tokens| last.is_some_and(|it| before.plus(it).total == total.total);
        let continued = self.totals.iter().rposition(continues);
        let latest = self.totals.last().copied().or((!inherits).then(Tokens::default));
        let rise = latest.filter(|it| total.input >= it.input && total.output >= it.output);
        let rise = rise.map(|before| total.minus(before));
        let may_have_lost = std::mem::take(&mut self.may_have_lost);
        let spent = match last {
            Some(last) if continued.is_some() || last == total || !may_have_lost => last,
            _ => rise.or(last).unwrap_or(total),
        };
        if let Some(index) = continued.or((self.totals.len() == MAX_TOTALS).then_some(0)) {
            self.totals.remove(index);
        }
        self.totals.push(total);
        (!overflowed).then_some(spent)
    }

    /// Whether the other kind of record has just told of this response.
    fn is_paired(&mut self, source: Source, spent: Tokens) -> bool {
        let is_paired = self.unpaired.is_some_and(|(other, it)| other != source && it == spent);
        self.unpaired = (!is_paired).then_some((source, spent));
        is_paired
    }
}

impl RolloutParser {
    pub(super) fn token_count(&mut self, total: Tokens, last: Option<Tokens>) {
        let inherits = self.header.base.is_some() || self.header.ancestor().is_some();
        let is_first = self.counters.totals.is_empty();
        let Some(spent) = self.counters.advance(total, last, inherits) else {
            return self.stats.bookkeeping += 1;
        };
        let opening = is_first && !self.has_model_output && last != Some(total);
        self.usage(Source::Count, spent, total, opening);
    }

    pub(super) fn token_record(&mut self, spent: Tokens, thread_total: Tokens) {
        self.usage(Source::Record, spent, thread_total, false);
    }

    /// The second record of a response is given too, without its cost: a fork may copy only that.
    fn usage(&mut self, source: Source, spent: Tokens, total: Tokens, opening: bool) {
        self.calls.end_round();
        let spent = (!self.counters.is_paired(source, spent)).then_some(spent);
        let fingerprint = Fingerprint::kind(Event::Turn).and([source as u8]);
        let fingerprint = fingerprint.and(total.input.to_le_bytes()).and(total.total.to_le_bytes());
        self.mention(Kind::Usage { spent, fingerprint, opening });
    }
}
