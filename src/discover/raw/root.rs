//! Gives each line its session in a run that starts with its file's own header.

use super::stretch::Standing;
use crate::model::{Name, Timestamp};
use crate::parse::rollout::{Clues, Header};

/// A copy is written in one burst, with a few milliseconds between its lines at most.
pub const PAUSE_MILLIS: i64 = 100;

pub struct Root {
    header: Header,
    /// The headers that the file has copied, the nearest ancestor's first.
    ancestors: Vec<Header>,
    /// Nothing so far is the file's own.
    is_copying: bool,
}

impl Root {
    pub fn new(header: Header) -> Self {
        let is_copying = header.ancestor().is_some() && header.base.is_none();
        Self { header, ancestors: Vec::new(), is_copying }
    }

    /// Whether `header` can be a later line of this file.
    pub fn can_hold(&self, header: &Header) -> bool {
        let mut known = self.ancestors.iter().chain([&self.header]);
        header.id == self.header.id
            || self.is_copying
                && known.any(|it| it.id == header.id || it.ancestor() == Some(&header.id))
    }

    /// The standing and the session of the file's next line, which is in `turn`.
    pub fn place(
        &mut self,
        clues: &Clues,
        turn: &Option<Name>,
        is_after_pause: bool,
    ) -> (Standing, Option<Name>) {
        match clues.header.as_deref() {
            Some(own) if own.id == self.header.id => {
                return (Standing::Original, Some(own.id.clone()));
            }
            Some(copied) => {
                self.is_copying = true;
                self.ancestors.push(copied.clone());
                return (Standing::Copy, Some(copied.id.clone()));
            }
            None => {}
        }
        let turn_started = turn.as_deref().and_then(Timestamp::from_uuid);
        let is_copy = match (self.header.own_from.zip(clues.ordinal), turn_started) {
            (Some((own_from, ordinal)), _) => ordinal < own_from,
            (None, Some(started)) => self.is_copying && Some(started) < self.header.started,
            (None, None) => self.is_copying && !self.ancestors.is_empty() && !is_after_pause,
        };
        // A subagent's copy can come without its parent's header, and after some lines of its own.
        self.is_copying &= is_copy || turn.is_none() && self.ancestors.is_empty();
        match is_copy {
            true => (Standing::Copy, self.ancestor_at(turn_started)),
            false => (Standing::Original, Some(self.header.id.clone())),
        }
    }

    /// The nearest ancestor that had started by then.
    fn ancestor_at(&self, at: Option<Timestamp>) -> Option<Name> {
        let copied = self.ancestors.iter().map(|it| (&it.id, it.started));
        let named = self.header.ancestor().map(|id| (id, Timestamp::from_uuid(id)));
        let mut all = copied.chain(named);
        match (at, &self.ancestors[..]) {
            (Some(_), _) => all.find(|&(_, started)| started <= at).map(|(id, _)| id.clone()),
            (None, [] | [_]) => all.next().map(|(id, _)| id.clone()),
            (None, _) => None,
        }
    }
}
