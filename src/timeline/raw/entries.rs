//! What each of the parser's entries gives, in a file that has gaps.

use super::strays::{Strays, without_session};
use crate::discover::raw::{Standing, Stretch};
use crate::model::{Event, EventKey, Flag, Name, Recovery, Row};
use crate::parse::cut;
use crate::parse::rollout::{Entry, Header, Kind};
use crate::timeline::rollouts::{self, Threads};

pub struct Entries<'a> {
    /// The best header of the session, or one that has only its id. The id is empty for no session.
    pub header: &'a Header,
    /// The session is known to have no ancestor.
    pub is_root: bool,
    pub threads: &'a mut Threads,
    pub strays: &'a mut Strays,
}

impl Entries<'_> {
    /// The rows of `entry` that are the session's. Any other goes to the strays.
    pub fn rows(&mut self, mut entry: Entry, stretch: &Stretch) -> Vec<Row> {
        let id = &self.header.id;
        let is_own = entry.row.scope.session_id.as_deref().unwrap_or_default() == &**id;
        let is_copy = stretch.standing == Standing::Copy;
        if stretch.is_cut {
            entry.row.flags.insert(Flag::Partial);
        }
        let stray = match &entry.kind {
            Kind::Header(header) => return self.header_rows(header, &entry, stretch),
            Kind::Settings if !stretch.is_cut => return self.threads.announce(&entry.row),
            // The ordinals and the clock of a file with gaps show nothing.
            Kind::Fault | Kind::Settings | Kind::Usage { .. } => return Vec::new(),
            _ if stretch.is_cut && !cut::says_enough(&entry.row) => return Vec::new(),
            Kind::CompactedPrompt => {
                self.add_compacted(entry);
                return Vec::new();
            }
            // A fork adds context of its own to its copy, and nothing tells the two apart.
            _ if is_copy && entry.row.event == Event::Context => without_session(entry.row),
            _ if is_own => return vec![entry.row],
            _ => entry.row,
        };
        let key = EventKey::of(&stray);
        self.strays.add(id, stray, key);
        Vec::new()
    }

    fn add_compacted(&mut self, mut entry: Entry) {
        rollouts::recover(&mut entry, Recovery::Compaction);
        let made = entry.created.or(entry.turn_started);
        let can_be_ancestors = !self.is_root && (made.is_none() || made < self.header.started);
        let row = if can_be_ancestors { without_session(entry.row) } else { entry.row };
        let key = rollouts::compacted_key(&row);
        self.strays.add(&self.header.id, row, key);
    }

    fn header_rows(&mut self, header: &Header, entry: &Entry, stretch: &Stretch) -> Vec<Row> {
        let mut rows = Vec::new();
        let is_best = header.describe() == self.header.describe();
        if is_best && !std::mem::replace(&mut self.threads.of(Some(&header.id)).started, true) {
            rows.push(entry.row.clone());
        }
        // A fork's first header has a base too.
        let is_revert = |base: &&(Name, _)| {
            header.forked_from.is_none() || Some(*base) != self.header.base.as_ref()
        };
        let base = header.base.as_ref().filter(|base| !stretch.is_cut && is_revert(base));
        rows.extend(base.map(|base| rollouts::revert_row(entry, base)));
        rows
    }
}
