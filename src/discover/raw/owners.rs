//! Finds the sessions of stretches from the turns and the lines that they share with others, and
//! from their neighbours in their run.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::stretch::{Standing, Stretch};
use crate::model::{Name, Timestamp};
use crate::parse::rollout::{Header, is_uuid};

/// A fork writes its copy within this time of its header.
const COPY_MILLIS: i64 = 1000;
/// Each pass follows chains of runs one way through time.
const MAX_PASSES: usize = 16;

#[derive(Default)]
pub struct Owners {
    /// The best header of each session, and how good it is.
    headers: HashMap<Name, (Header, Rank)>,
    turns: HashMap<Name, Name>,
    /// By their hashes, for the dated lines that are in no known turn.
    lines: HashMap<u64, (Name, Standing)>,
    /// When each fork and subagent wrote its header, and its id.
    forks: Vec<(i64, Name)>,
}

/// The least is the best: whole, a session's first, and in its own file.
type Rank = (bool, bool, Standing);

impl Owners {
    /// Notes what a stretch shows. That of a file that was read is given first.
    pub fn learn(&mut self, stretch: &Stretch) {
        if let Some(header) = &stretch.header {
            self.add_header(header, stretch);
        }
        let Some(session) = &stretch.session else { return };
        let times = stretch.turn_started().zip(Timestamp::from_uuid(session));
        match unique_turn(stretch) {
            // A subagent's first lines of its own are in the last turn of its copy.
            Some(_) if times.is_some_and(|(turn, started)| turn < started) => {}
            Some(turn) => _ = self.turns.entry(turn.clone()).or_insert_with(|| session.clone()),
            None => {
                for line in stretch.lines.iter().filter(|line| line.millis().is_some()) {
                    self.lines.entry(line.hash).or_insert((session.clone(), stretch.standing));
                }
            }
        }
    }

    /// Sets the session of each stretch for which something shows it, and gives the best headers.
    pub fn assign(mut self, stretches: &mut [Stretch]) -> HashMap<Name, Header> {
        for standing in [Standing::Original, Standing::Unknown, Standing::Copy] {
            stretches.iter().filter(|it| it.standing == standing).for_each(|it| self.learn(it));
        }
        self.forks.sort_unstable();
        for stretch in stretches.iter_mut().filter(|it| it.standing == Standing::Unknown) {
            if stretch.ends_on_time && !self.is_in_time_of_copy(stretch) {
                stretch.standing = Standing::Original;
            }
        }
        let mut runs = Vec::from_iter(stretches.chunk_by_mut(Stretch::is_in_run_of));
        runs.sort_by_key(|run| run[0].first_millis());
        for _ in 0..MAX_PASSES {
            if runs.iter_mut().map(|run| self.assign_run(run)).sum::<usize>() == 0 {
                break;
            }
            runs.reverse();
        }
        for stretch in stretches.iter_mut().filter(|it| it.standing == Standing::Unknown) {
            if self.is_in_time_of_copy(stretch) {
                stretch.standing = Standing::Copy;
            }
        }
        self.headers.into_iter().map(|(id, (header, _))| (id, header)).collect()
    }

    fn add_header(&mut self, header: &Header, stretch: &Stretch) {
        let rank = (stretch.is_cut, header.base.is_some(), stretch.standing);
        match self.headers.entry(header.id.clone()) {
            Entry::Occupied(best) if best.get().1 <= rank => {}
            entry => _ = entry.insert_entry((header.clone(), rank)),
        }
        if header.ancestor().is_some() && header.base.is_none() {
            self.forks.extend(stretch.first_millis().map(|at| (at, header.id.clone())));
        }
    }

    /// Says how many stretches have got a session.
    fn assign_run(&mut self, run: &mut [Stretch]) -> usize {
        let unplaced = |run: &[Stretch]| run.iter().filter(|it| it.session.is_none()).count();
        let before = unplaced(run);
        // After a file's first line of its own, every line is its own.
        let (mut is_original, mut file) = (false, None);
        for stretch in run.iter_mut() {
            self.look_up(stretch);
            is_original |= stretch.standing == Standing::Original && stretch.header.is_none();
            if is_original && stretch.standing != Standing::Copy {
                stretch.standing = Standing::Original;
                file = file.or(stretch.session.clone());
            }
        }
        let mut next = None;
        for stretch in run.iter_mut().rev() {
            if stretch.session.is_none() {
                stretch.session = match stretch.standing {
                    Standing::Original => file.clone(),
                    _ => next.clone().filter(|next| self.is_of(stretch, next)),
                };
                self.learn(stretch);
            }
            next = stretch.session.clone().or(next);
        }
        before - unplaced(run)
    }

    fn look_up(&self, stretch: &mut Stretch) {
        let by_turn = unique_turn(stretch).and_then(|turn| self.turns.get(turn));
        // Which ancestor a copy is of can be less sure than what the turn's own file says.
        if by_turn.is_some() && (stretch.session.is_none() || stretch.standing == Standing::Copy) {
            stretch.session = by_turn.cloned();
        } else if stretch.session.is_none()
            && let Some((session, standing)) =
                stretch.lines.iter().find_map(|line| self.lines.get(&line.hash))
        {
            stretch.session = Some(session.clone());
            if stretch.standing == Standing::Unknown {
                stretch.standing = *standing;
            }
        }
    }

    /// Whether `stretch` is of `session`, given that some lines of that follow it in its file.
    /// Before those, a file has only that session's lines and those of its ancestors.
    fn is_of(&self, stretch: &Stretch, session: &Name) -> bool {
        let header = self.headers.get(session);
        let is_whole_root =
            header.is_some_and(|(header, (is_cut, ..))| !is_cut && header.ancestor().is_none());
        let started = Timestamp::from_uuid(session).or(header.and_then(|it| it.0.started));
        match stretch.turn_started().zip(started) {
            Some((turn, started)) => turn >= started,
            None => is_whole_root && stretch.first_millis() >= started.map(Timestamp::millis),
        }
    }

    fn is_in_time_of_copy(&self, stretch: &Stretch) -> bool {
        let Some(written) = stretch.first_millis() else { return false };
        let earlier = &self.forks[..self.forks.partition_point(|(at, _)| *at <= written)];
        let mut recent = earlier.iter().rev().take_while(|(at, _)| written - at <= COPY_MILLIS);
        recent.any(|(at, fork)| {
            stretch.session.as_ref() != Some(fork)
                && stretch.turn_started().is_none_or(|turn| turn.millis() < *at)
        })
    }
}

/// Some releases only number their turns.
pub fn unique_turn(stretch: &Stretch) -> Option<&Name> {
    stretch.turn.as_ref().filter(|turn| is_uuid(turn.as_bytes()))
}
