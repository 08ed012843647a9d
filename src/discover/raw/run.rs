//! Divides the lines of one run into stretches, and notes what each shows of itself.

use std::sync::Arc;

use super::root::{PAUSE_MILLIS, Root};
use super::stretch::{Line, Medium, Standing, Stretch};
use crate::catalog::raw::Format;
use crate::model::Name;
use crate::parse::rollout::{Clues, Exchange, Step};

/// The agent writes a line within this time of its event. No copy is made so soon.
const ON_TIME_MILLIS: i64 = 50;
/// The end of a turn takes longer to write.
const END_MILLIS: i64 = 500;
/// Only a copy is written so long after its event.
const LATE_MILLIS: i64 = 60_000;
/// No model answers so soon, but a copy has its answer by then.
const INSTANT_MILLIS: i64 = 2;

pub struct FoundLine {
    pub line: Line,
    pub clues: Clues,
    pub format: Format,
    pub is_cut: bool,
    /// Nothing of its own file is before it, as far as the bytes there show.
    pub is_first: bool,
    /// Only the agent writes such a line.
    pub proves: bool,
}

#[derive(Default)]
pub struct Run {
    pub number: usize,
    pub stretches: Vec<Stretch>,
    pub lines: usize,
    pub is_proved: bool,
    pub root: Option<Root>,
    /// The one that is open.
    pub turn: Option<Name>,
    last_millis: Option<i64>,
    /// When the latest prompt or result was written.
    input_millis: Option<i64>,
    /// Since the start of the last stretch.
    has_paused: bool,
}

impl Run {
    pub fn numbered(number: usize) -> Self {
        Self { number, ..Self::default() }
    }

    /// Whether `found` is a file's own header, and not one that a fork has copied or a session has
    /// written again.
    pub fn is_new_file(&self, found: &FoundLine) -> bool {
        let Some(header) = &found.clues.header else { return false };
        match (found.clues.ordinal, self.stretches.last()) {
            (Some(0), _) => true,
            (Some(_), None) => header.base.is_some(),
            (None, None) => {
                // A copy of a header is written later than its session started.
                let age = found.line.millis().zip(header.started).map(|(at, it)| at - it.millis());
                found.is_first || header.bare || age.is_some_and(|age| age <= ON_TIME_MILLIS)
            }
            (_, Some(last)) => {
                last.header.is_none() && self.root.as_ref().is_none_or(|it| !it.can_hold(header))
            }
        }
    }

    pub fn add(&mut self, found: FoundLine, medium: &Arc<Medium>) {
        let FoundLine { line, clues, format, is_cut, proves, .. } = found;
        self.is_proved |= proves;
        let pause = self.last_millis.zip(line.millis()).map(|(before, now)| now - before);
        let is_after_pause = pause.is_some_and(|pause| pause >= PAUSE_MILLIS);
        self.last_millis = line.millis().or(self.last_millis);
        self.lines += 1;
        self.follow_turn(&clues);

        // A subagent names itself in a line of settings while a turn of its copy is still open.
        let names_only_thread = clues.thread.is_some() && clues.turn.is_none();
        let turn = if names_only_thread { None } else { self.turn.clone() };
        let placed = self.root.as_mut().map(|it| it.place(&clues, &turn, is_after_pause));
        let continues = self.stretches.last().is_some_and(|last| {
            let is_same = match &placed {
                Some((standing, session)) => (standing, session) == (&last.standing, &last.session),
                // A fork's own lines follow its copy after a pause.
                None => turn.is_some() || !is_after_pause || last.standing == Standing::Original,
            };
            is_same && last.turn == turn && last.header.is_none() && !last.is_cut
        });
        if !continues || is_cut || clues.header.is_some() {
            let (standing, session) = placed
                .unwrap_or_else(|| self.place_without_root(&clues, &turn, is_cut, is_after_pause));
            self.stretches.push(Stretch {
                medium: medium.clone(),
                run: self.number,
                format,
                lines: Vec::new(),
                is_cut,
                header: clues.header.clone(),
                turn: turn.clone(),
                session,
                standing,
                ends_on_time: false,
            });
            self.has_paused = false;
        } else {
            self.has_paused |= is_after_pause;
        }
        if let Some(stretch) = self.stretches.last_mut() {
            stretch.lines.push(line);
            let wait = line.millis().zip(self.input_millis).map(|(now, input)| now - input);
            stretch.learn(&clues, self.has_paused, wait);
        }
        if matches!(clues.exchange, Some(Exchange::Prompt | Exchange::Result)) {
            self.input_millis = line.millis();
        }
        if clues.step == Step::End {
            self.turn = None;
        }
    }

    /// What the lines before it show of a new stretch, in a run that has lost its header.
    fn place_without_root(
        &self,
        clues: &Clues,
        turn: &Option<Name>,
        is_cut: bool,
        is_after_pause: bool,
    ) -> (Standing, Option<Name>) {
        let just_before = self.stretches.last().filter(|_| !is_after_pause);
        let standing = match just_before {
            None if is_after_pause && turn.is_none() && clues.header.is_none() => {
                Standing::Original
            }
            Some(last) if is_cut && last.turn == *turn => last.standing,
            _ => Standing::Unknown,
        };
        // A header is followed by its own session's lines, in a copy too.
        let header = clues.header.as_ref().or(just_before.and_then(|last| last.header.as_ref()));
        (standing, header.map(|header| header.id.clone()))
    }

    fn follow_turn(&mut self, clues: &Clues) {
        let is_late = clues.step == Step::MayBeLate && self.turn.is_some();
        if clues.turn.is_none() && clues.step != Step::Start || is_late {
            return;
        }
        // A run that begins inside a turn learns only later which turn that is.
        if self.root.is_none() && clues.step != Step::Start && self.turn.is_none() {
            let is_open = |it: &Stretch| it.turn.is_none() && it.header.is_none();
            if self.stretches.len() <= 2 && self.stretches.iter().all(is_open) {
                self.stretches.iter_mut().for_each(|it| it.turn.clone_from(&clues.turn));
            }
        }
        self.turn.clone_from(&clues.turn);
    }
}

impl Stretch {
    /// `has_paused` says that some time has passed between two of its lines, as none does in a copy.
    /// `wait` is the time since the latest prompt or result.
    fn learn(&mut self, clues: &Clues, has_paused: bool, wait: Option<i64>) {
        if clues.turn.is_some() && clues.turn != self.turn {
            return;
        }
        if clues.thread.is_some() && (self.session.is_none() || self.standing == Standing::Copy) {
            self.session.clone_from(&clues.thread);
        }
        let delay = clues.written.zip(clues.happened).map(|(at, was)| at.millis() - was.millis());
        self.ends_on_time |= clues.step == Step::End && delay.is_some_and(|it| it <= END_MILLIS);
        let is_instant =
            clues.exchange == Some(Exchange::Answer) && wait.is_some_and(|it| it <= INSTANT_MILLIS);
        self.standing = match (self.standing, delay) {
            (Standing::Unknown, Some(..=ON_TIME_MILLIS)) => Standing::Original,
            (Standing::Unknown, _) if has_paused && clues.turn.is_some() => Standing::Original,
            // A turn's duration leaves out the time for which the machine slept.
            (Standing::Unknown, Some(LATE_MILLIS..)) if clues.step != Step::End => Standing::Copy,
            (Standing::Unknown, _) if is_instant && !has_paused => Standing::Copy,
            (standing, _) => standing,
        };
    }
}
