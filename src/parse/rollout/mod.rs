//! Transcripts ("rollouts") of Open Interpreter and Codex, in every layout that they have had.
//!
//! [`decode`] reads lines without any state. A [`RolloutParser`] takes one file's lines in order
//! and gives each event that the file tells of once. Whether another file tells of it too is the
//! timeline's question.

mod calls;
mod clues;
mod continuity;
mod event;
mod header;
mod import;
mod line;
mod opening;
mod record;
mod reorder;
mod response;
mod settings;
mod tokens;
mod turns;
mod twins;
mod values;

use std::sync::Arc;

use foldhash::HashSet;

use super::draft::Draft;
use crate::model::{
    Boundary, Damage, DamageLimit, Event, Flag, Name, Row, Scope, SourceFile, Text, Time,
    TimeSource, Timestamp,
};
use crate::read::lines::{Chunks, Place};
use crate::source::Source;
pub use clues::{Clues, Exchange, Step};
use continuity::Continuity;
pub use header::{FileName, Header, Role, is_uuid, masked_remote};
pub use line::{Line, decode};
pub use opening::{can_start_file, own_header, working_dirs};
use record::{CompactedPrompt, Record, Side};
pub use reorder::{Entry, Kind};
use reorder::{ReorderBuffer, Seq, Wait};
use turns::Turn;
pub use values::time;

pub struct RolloutParser {
    file: Arc<SourceFile>,
    header: Header,
    scope: Arc<Scope>,
    at: Position,
    turn: Turn,
    buffer: ReorderBuffer,
    unpaired: twins::Unpaired,
    calls: calls::Calls,
    continuity: Continuity,
    damage_limit: DamageLimit,

    /// Some files hold no events at all, so that a missing twin means nothing.
    has_events: bool,
    agent_message_ids: HashSet<Name>,
    goal: Option<Text>,
    has_model_output: bool,
    counters: tokens::Counters,
    stats: FileStats,
}

/// The line in hand.
struct Position {
    place: Place,
    written: Option<Timestamp>,
    created: Option<Timestamp>,
    ordinal: Option<u64>,
    counted: bool,
}

/// What a file held. Any record that is neither bookkeeping nor a twin is counted by an entry.
#[derive(Clone, Copy, Default)]
pub struct FileStats {
    pub records: u64,
    pub bookkeeping: u64,
    /// The records that only repeat another in the file.
    pub twins: u64,
    pub damaged: bool,
    pub last_ordinal: Option<u64>,
    pub last_written: Option<Timestamp>,
}

/// Gives `each` the rows of one file, on this thread and with no regard for other files.
pub fn read_rows(source: &Source, file: &Arc<SourceFile>, mut each: impl FnMut(Row)) {
    let mut parser = RolloutParser::new(file.clone(), Header::default());
    let chunks = Chunks::new(source.stream_either_form(), source.meta.size);
    for line in chunks.flat_map(|chunk| decode(&chunk)) {
        parser.read(line);
        std::iter::from_fn(|| parser.next_entry()).for_each(|entry| each(entry.row));
    }
    parser.finish();
    std::iter::from_fn(|| parser.next_entry()).for_each(|entry| each(entry.row));
}

impl RolloutParser {
    /// `header` is the file's own, or as much of it as its name gives.
    pub fn new(file: Arc<SourceFile>, header: Header) -> Self {
        let place = Place { line: 1, offset: 0 };
        Self {
            file,
            scope: Arc::new(header.scope()),
            header,
            at: Position { place, written: None, created: None, ordinal: None, counted: false },
            turn: Turn::default(),
            buffer: ReorderBuffer::default(),
            unpaired: Default::default(),
            calls: Default::default(),
            continuity: Continuity::default(),
            damage_limit: DamageLimit::default(),

            has_events: false,
            agent_message_ids: HashSet::default(),
            goal: None,
            has_model_output: false,
            counters: Default::default(),
            stats: FileStats::default(),
        }
    }

    pub fn read(&mut self, Line { place, written, created, ordinal, turn, record }: Line) {
        self.at = Position { place, written, created, ordinal, counted: false };
        self.stats.records += 1;
        if let Record::Damage(damage, cause) = &record {
            return self.damage(*damage, cause);
        }
        self.stats.last_written = self.stats.last_written.max(written);
        self.stats.last_ordinal = ordinal.or(self.stats.last_ordinal);
        for (damage, cause) in self.continuity.check(ordinal, written).into_iter().flatten() {
            self.stats.damaged |= damage == Damage::OrdinalGap;
            self.counters.may_have_lost |= damage == Damage::OrdinalGap;
            let row = Row::damage(damage, cause, place.origin(&self.file));
            self.fault(row.dated(written, TimeSource::Record), false);
        }
        self.enter_turn(turn, &record);
        self.record(record);
        self.stats.twins += u64::from(!self.at.counted);
    }

    /// Lines may be missing before the next one, which is in `turn` if that is known.
    pub fn skip_gap(&mut self, turn: Option<Name>) {
        self.resume_turn(turn);
        self.turn.damaged = true;
        self.continuity = Continuity::default();
        self.calls.end_round();
        self.counters.may_have_lost = self.stats.records > 0;
    }

    /// The next entry that no later line can change.
    pub fn next_entry(&mut self) -> Option<Entry> {
        self.buffer.release(self.at.place.offset)
    }

    /// The file has ended: every entry can go.
    pub fn finish(&mut self) {
        if let Some(row) = self.damage_limit.finish() {
            self.fault(row, true);
        }
        self.at.place.offset = u64::MAX;
    }

    pub fn stats(&self) -> FileStats {
        FileStats { twins: self.stats.twins + self.buffer.withdrawn, ..self.stats }
    }

    fn bookkeeping(&mut self) {
        self.stats.bookkeeping += 1;
        self.at.counted = true;
    }

    fn record(&mut self, record: Record) {
        match record {
            Record::Header(header) => self.header(header),
            Record::TurnContext(settings) => self.turn_context(*settings),
            Record::SettingsChange(settings) => self.settings_change(*settings),
            Record::TurnStarted(text) => self.note(Draft::boundary(Boundary::Start, text)),
            Record::TurnEnded { summary, last_reply } => self.end_turn(summary, last_reply),
            Record::User(side, message) => {
                self.user(side, *message);
                self.has_events |= side == Side::Twin;
            }
            Record::Message(side, model_message) => self.model_message(side, model_message),
            Record::Search(Side::Twin, search) if self.calls.knows(search.call.id.as_ref()) => {}
            Record::Search(side, search) => self.search(side, *search),
            Record::Call(call, arguments) => self.call(call, arguments),
            Record::Output { id, name, text, digest } => self.output(id, name, &text, digest),
            Record::ToolItem(item, started) => self.tool_item(*item, started),
            Record::AgentMessage(id, agent_message) => {
                if id.is_none_or(|id| self.agent_message_ids.insert(id)) {
                    self.note(agent_message);
                }
            }
            Record::Compacted(summary, prompts) => self.compacted(summary, prompts),
            Record::Tokens { total, last } => self.token_count(total, last),
            Record::ResponseTokens { spent, thread_total } => {
                self.token_record(spent, thread_total)
            }
            // A goal is written again whenever its token count moves.
            Record::Note(goal) if goal.event == Event::Goal => {
                if self.goal.replace(goal.text.clone()).is_none_or(|before| before != goal.text) {
                    self.note(goal);
                }
            }
            Record::Note(draft) => self.note(draft),
            Record::Bookkeeping => self.bookkeeping(),
            Record::Repeat | Record::Damage(..) => {}
        }
    }

    fn header(&mut self, mut header: Box<Header>) {
        if header.id == self.header.id && header.bare {
            header.started = self.header.started;
        }
        let start = Draft::new(Event::SessionStart, header.describe());
        let (scope, started) = (Arc::new(header.scope()), header.started);
        let source = if header.bare { TimeSource::Session } else { TimeSource::Record };
        let row = self.push(start, Kind::Header(header), Wait::Nothing);
        if let Some(Entry { row, .. }) = self.buffer.get(row) {
            (row.scope, row.time) = (scope, started.map(|at| at.taken_from(source)));
        }
    }

    fn compacted(&mut self, summary: Draft, prompts: Vec<CompactedPrompt>) {
        self.note(summary);
        for CompactedPrompt { prompt, created, turn } in prompts {
            let row = self.push(prompt, Kind::CompactedPrompt, Wait::Nothing);
            if let Some(entry) = self.buffer.get(row) {
                (entry.created, entry.turn_started) =
                    (created, turn.as_deref().and_then(Timestamp::from_uuid));
                entry.row.scope = Arc::new(Scope { turn_id: turn, ..self.header.scope() });
            }
        }
    }

    fn damage(&mut self, damage: Damage, cause: &str) {
        (self.turn.damaged, self.stats.damaged, self.turn.last_prompt) = (true, true, None);
        self.continuity.interrupt();
        self.calls.end_round();
        self.counters.may_have_lost = true;
        if let Some(row) =
            self.damage_limit.admit(self.at.place.damage_row(damage, cause, &self.file))
        {
            self.fault(row, true);
        }
    }

    fn fault(&mut self, row: Row, counts: bool) {
        let row = Row { scope: self.scope.clone(), ..row };
        let (ordinal, written, created, turn_started) = Default::default();
        let entry =
            Entry { row, kind: Kind::Fault, counts, ordinal, written, created, turn_started };
        self.buffer.push(entry, Wait::Nothing, self.at.place.offset);
    }

    fn is_importing(&self) -> bool {
        self.scope.turn_id.as_ref().is_some_and(|id| id.starts_with(import::TURN_PREFIX))
    }

    /// An entry whose row only carries its scope and place.
    fn mention(&mut self, kind: Kind) {
        self.push(Draft::new(Event::Turn, Text::default()), kind, Wait::Nothing);
    }

    fn note(&mut self, draft: Draft) {
        self.push(draft, Kind::Row, Wait::Nothing);
    }

    fn push(&mut self, draft: Draft, kind: Kind, wait: Wait) -> Seq {
        let mut row = draft.place(self.at.place.origin(&self.file), self.scope.clone());
        let imported = self.is_importing() && row.event != Event::Import;
        if imported {
            row.flags.insert(Flag::Imported);
        }
        row.time = self.time(imported);
        let Position { place, written, created, ordinal, .. } = self.at;
        let counts = !std::mem::replace(&mut self.at.counted, true);
        let turn_started = self.turn.started;
        let entry = Entry { row, kind, counts, ordinal, written, created, turn_started };
        let wait = wait.max(self.turn.awaiting_context.map_or(Wait::Nothing, |_| Wait::Output));
        self.buffer.push(entry, wait, place.offset)
    }

    fn time(&self, imported: bool) -> Option<Time> {
        let from = |time: Option<Timestamp>, source| time.map(|at| at.taken_from(source));
        let turn = || from(self.turn.started, TimeSource::Turn);
        if imported {
            return turn().or_else(|| from(self.at.written, TimeSource::Copy));
        }
        from(self.at.written.or(self.at.created), TimeSource::Record)
            .or_else(turn)
            .or_else(|| from(self.header.started, TimeSource::Session))
    }
}
