//! Which home a file is read as part of, if the walks of several have met it.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::catalog::locations::{Entry, Parser};
use crate::discover::EvidencePath;
use crate::discover::candidate::Candidate;
use crate::model::{Agent, Name};
use crate::source::Place;

/// A walk's number, and the index of a path among those that it met.
pub type Address = (usize, usize);

/// How well the catalog knows a file as part of one home, from the best down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It is parsed, and lies where the agent puts such a file.
    Path,
    /// It is parsed, but lies somewhere else.
    NameOrContents,
    /// It has an entry of its own, but is not parsed.
    Listed,
    Other,
    Excluded,
    Failed,
}

pub struct Match {
    pub user: Option<Name>,
    /// The file lies in that user's folder or default home, or the user owns it.
    pub is_own: bool,
    pub fit: Fit,
    /// The walk has followed a link to it.
    pub is_linked: bool,
    /// `None` for a link, an exclusion or a failure.
    pub read_as: Option<(Option<Parser>, Agent)>,
    pub address: Address,
}

#[derive(Default)]
pub struct Matches {
    best: HashMap<Place, SmallVec<[Match; 1]>>,
    lost: HashSet<Address>,
}

impl Fit {
    pub fn of(entry: Option<&Entry>) -> Self {
        match entry {
            Some(entry) if entry.excluded => Self::Excluded,
            Some(entry) if entry.parser.is_some() => Self::Path,
            Some(entry) if !entry.is_catch_all() => Self::Listed,
            _ => Self::Other,
        }
    }
}

impl Match {
    /// The lower, the better.
    fn rank(&self) -> impl Ord + use<> {
        (!self.is_own, self.fit, self.user.is_none(), self.is_linked)
    }

    /// Whether only one of the two can have the file.
    fn competes_with(&self, other: &Self) -> bool {
        // Only reading a file makes up for a failure to read it.
        let outlasts = |it: &Self, rival: &Self| {
            it.fit == Fit::Failed && rival.fit != Fit::Failed && rival.read_as.is_none()
        };
        if outlasts(self, other) || outlasts(other, self) {
            return false;
        }
        if self.user != other.user {
            let is_named_by_both = self.user.is_some() && other.user.is_some();
            return !is_named_by_both || self.is_own || other.is_own;
        }
        // The agent reads a file by the name of the link to it, whatever else that file is.
        let is_second_use = |it: &Self| it.is_linked && it.fit == Fit::Path && it.read_as.is_some();
        let parser = |it: &Self| it.read_as.map(|(parser, _)| parser);
        // In a project, each agent has its own settings.
        let is_same_use = if self.address.0 == other.address.0 {
            self.read_as == other.read_as
        } else {
            parser(self) == parser(other)
        };
        // A plugin's manifest can name one file for its servers and for its hooks.
        let has_two_uses =
            self.address.0 == other.address.0 && [self.fit, other.fit] == [Fit::Path; 2];
        is_same_use || !(has_two_uses || is_second_use(self) || is_second_use(other))
    }
}

impl Matches {
    /// Of two matches that are equally good, the first keeps the file.
    pub fn offer(&mut self, place: &Place, offered: Match) {
        let best = self.best.entry(place.clone()).or_default();
        if best.iter().any(|it| it.competes_with(&offered) && it.rank() <= offered.rank()) {
            self.lost.insert(offered.address);
            return;
        }
        self.lost.extend(best.iter().filter(|it| it.competes_with(&offered)).map(|it| it.address));
        best.retain(|it| !it.competes_with(&offered));
        best.push(offered);
    }

    /// Whether an earlier home of the same user excludes `folder`. That is a home inside this one,
    /// which knows its own folders better.
    pub fn is_excluded(&self, folder: &EvidencePath, home: &Candidate) -> bool {
        let excludes = |it: &Match| it.fit == Fit::Excluded && it.user == home.owner.user;
        folder.link().is_none()
            && self.best.get(folder.place()).is_some_and(|best| best.iter().any(excludes))
    }

    pub fn into_lost(self) -> HashSet<Address> {
        self.lost
    }
}
