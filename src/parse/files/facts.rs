//! The facts of one small file, up to the limits on how many and how long they are.

use std::ops::ControlFlow;

use super::File;
use crate::model::{Damage, DamageLimit, Fact, Origin, Row};

const MAX_FACTS: usize = 200_000;
/// A row repeats the names above its setting, so the rows can be far longer than their file.
const MAX_TEXT_BYTES: usize = 32 << 20;

pub struct Facts<'a> {
    file: &'a File<'a>,
    facts: Vec<Fact>,
    text_bytes: usize,
    damage_limit: DamageLimit,
}

impl<'a> Facts<'a> {
    pub fn new(file: &'a File<'a>) -> Self {
        Self { file, facts: Vec::new(), text_bytes: 0, damage_limit: DamageLimit::default() }
    }

    /// Breaks at a limit, with a `damage` row in place of `fact`.
    pub fn add(&mut self, fact: Fact) -> ControlFlow<()> {
        if let Fact::Row(row) = &fact {
            self.text_bytes += row.text.size();
        }
        if self.facts.len() < MAX_FACTS && self.text_bytes <= MAX_TEXT_BYTES {
            self.facts.push(fact);
            return ControlFlow::Continue(());
        }
        let cause = format!(
            "{} is over the limit of {MAX_FACTS} rows or {} MiB of text; the rest was not read",
            self.file.artifact.file_name(),
            MAX_TEXT_BYTES >> 20
        );
        let origin = origin(&fact).cloned().unwrap_or_else(|| self.file.origin(0));
        self.facts.push(Fact::Row(Row::damage(Damage::OverLimit, cause, origin)));
        ControlFlow::Break(())
    }

    /// `cause` is not asked for if the record is past the limit on `damage` rows.
    pub fn damage(&mut self, kind: Damage, at: usize, cause: impl FnOnce() -> String) {
        let origin = self.file.origin(at);
        match kind {
            Damage::Unlisted(records) => self.damage_limit.count(&origin, records),
            Damage::BadRecord if !self.damage_limit.lists(&origin) => {}
            _ => self.facts.push(Fact::Row(Row::damage(kind, cause(), origin))),
        }
    }

    /// In the order of the file.
    pub fn finish(mut self) -> Vec<Fact> {
        self.facts.sort_by_cached_key(|fact| origin(fact).map(|origin| origin.offset));
        self.facts.extend(self.damage_limit.finish().map(Fact::Row));
        self.facts
    }
}

fn origin(fact: &Fact) -> Option<&Origin> {
    match fact {
        Fact::Row(Row { origin, .. }) | Fact::Observation(_, origin) => Some(origin),
        _ => None,
    }
}
