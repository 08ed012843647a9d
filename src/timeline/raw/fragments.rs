//! Turns the stretches of rollouts into rows, each event once.

use std::io;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::entries::Entries;
use super::strays::Strays;
use super::{file_for, layers, records};
use crate::discover::Account;
use crate::discover::raw::{Line, Raw, Standing, Stretch};
use crate::model::{
    Agent, Disposition, Event, EventKey, Fact, Fingerprint, Launch, Name, Recovery, Row, Sink,
    SourceFile, Transcript, Usage,
};
use crate::parse::rollout::{self, Entry, Header, Kind, Role, RolloutParser};
use crate::read::json::Tape;
use crate::read::lines::Place;
use crate::timeline::dedup::{EventIndex, Verdict, is_unique_id};
use crate::timeline::driver::Driver;
use crate::timeline::rollouts::{self, Threads};

/// Reads for one account.
pub struct FragmentReader<'a> {
    raw: &'a Raw,
    account: &'a Account,
    threads: Threads,
    strays: Strays,
}

/// A session, or some lines of none.
struct Group {
    header: Header,
    index: EventIndex,
    /// The contents of its `model` and `permission_mode` rows that other layers gave.
    settings: HashSet<Fingerprint>,
    has_transcript: bool,
    /// It is known to have no ancestor.
    is_root: bool,
    /// No other source has its token counts.
    counts_tokens: bool,
}

/// The layer in hand.
struct Layer<'a> {
    /// By the line numbers that the parser is given, each with the number of its source.
    lines: Vec<(&'a Stretch, &'a Line, usize)>,
    /// By input.
    files: HashMap<usize, Arc<SourceFile>>,
    source: Option<usize>,
    /// How many events the index had before this layer, and before this source.
    before_layer: usize,
    before_source: usize,
}

impl<'a> FragmentReader<'a> {
    pub fn new(raw: &'a Raw, account: &'a Account) -> Self {
        Self { raw, account, threads: Threads::default(), strays: Strays::default() }
    }

    /// A subagent is read with its parent.
    pub fn is_selected(&self, id: &Name, driver: &Driver) -> bool {
        let ancestor = self.raw.headers.get(id).and_then(Header::ancestor);
        ancestor.into_iter().chain([id]).any(|id| driver.sessions.is_selected(id))
    }

    pub fn has_strays(&self) -> bool {
        !self.strays.rows.is_empty()
    }

    pub fn read_session(
        &mut self,
        id: &Name,
        stretches: &[&Stretch],
        driver: &mut Driver,
    ) -> io::Result<()> {
        let known = driver.sessions.header(id);
        let mut header = self.raw.headers.get(id).cloned().unwrap_or_else(|| {
            let mut header = Header::of_thread(id.clone());
            header.cwd = known.and_then(|session| session.project_path.clone());
            header
        });
        let is_subagent = known.is_some_and(|session| session.launch == Some(Launch::Subagent));
        if let Some(result) = driver.spawn_result(id) {
            header.parent = header.parent.or(result.scope.session_id.clone());
        }
        if header.role == Role::Main && (is_subagent || header.parent.is_some()) {
            header.role = Role::Spawned;
        }
        let keys = driver.sessions.keys(Some(id));
        let thread = self.threads.of(Some(id));
        thread.role = header.role;
        thread.has_task = keys.iter().any(|key| key.event == Event::SubagentTask);
        thread.started = keys.iter().any(|key| key.event == Event::SessionStart);
        let mut group = Group::new(header, EventIndex::new(keys.iter().copied()));
        group.has_transcript = driver.sessions.has_transcript(id);
        group.is_root = self.raw.headers.get(id).is_some_and(|it| it.ancestor().is_none());
        group.counts_tokens = !group.has_transcript;
        self.read_group(&mut group, stretches, driver)?;
        driver.sessions.shrink(|_| true);
        Ok(())
    }

    /// `index` has the events of all sessions.
    pub fn read_unplaced(
        &mut self,
        groups: &[Vec<&Stretch>],
        index: EventIndex,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let mut group = Group::new(Header::default(), index);
        for stretches in groups {
            *self.threads.of(None) = Default::default();
            self.read_group(&mut group, stretches, driver)?;
        }
        for (mut row, key) in std::mem::take(&mut self.strays.rows) {
            group.index.begin_source();
            if group.index.verdict_in_fragment(&key, false, Standing::Unknown, 0)
                != Verdict::Duplicate
            {
                group.index.extend([key]);
                self.threads.attribute_prompt(&mut row);
                self.emit(row, driver)?;
            }
        }
        driver.fact(Fact::Break)
    }

    fn read_group(
        &mut self,
        group: &mut Group,
        stretches: &[&Stretch],
        driver: &mut Driver,
    ) -> io::Result<()> {
        for layer in layers::arrange(stretches) {
            let before = group.index.keys().len();
            self.read_layer(group, &layer, driver)?;
            group.note_settings(before);
            group.counts_tokens &= layer[0].is_cut;
        }
        driver.fact(Fact::Break)
    }

    fn read_layer(
        &mut self,
        group: &mut Group,
        stretches: &[&Stretch],
        driver: &mut Driver,
    ) -> io::Result<()> {
        let (lines, files, source, before_source) = Default::default();
        let before_layer = group.index.keys().len();
        let mut layer = Layer { lines, files, source, before_layer, before_source };
        let file = self.file(&mut layer, stretches[0], &group.header, driver);
        let (mut parser, mut tape) =
            (RolloutParser::new(file, group.header.clone()), Tape::default());
        let (mut offset, mut source) = (0, 0);
        for (stretch, line) in stretches.iter().flat_map(|it| it.each_line()) {
            let text = match records::text(stretch, line) {
                Ok(text) => text,
                Err(cause) => {
                    let file = &self.raw.inputs[stretch.medium.input].file;
                    driver.emit([Row::unreadable(cause, file)])?;
                    continue;
                }
            };
            let Ok(json) = tape.parse(&text) else { continue };
            let last = layer.lines.last().map(|&(stretch, line, _)| (stretch, line));
            if last.is_none_or(|last| !layers::adjoin(last, (stretch, line))) {
                parser.skip_gap(stretch.turn.clone());
                // What is not surely of the same file can repeat the lines before the gap.
                let is_original = |it: &Stretch| it.standing == Standing::Original;
                source +=
                    usize::from(!is_original(stretch) || !last.is_some_and(|it| is_original(it.0)));
            }
            parser.read(rollout::Line::of(json, Place { line: layer.lines.len() as u64, offset }));
            layer.lines.push((stretch, line, source));
            offset += u64::from(line.length);
            while let Some(entry) = parser.next_entry() {
                self.take(entry, group, &mut layer, driver)?;
            }
        }
        parser.skip_gap(None);
        parser.finish();
        while let Some(entry) = parser.next_entry() {
            self.take(entry, group, &mut layer, driver)?;
        }
        driver.count(Disposition::Bookkeeping, parser.stats().bookkeeping);
        driver.count(Disposition::Duplicate, parser.stats().twins);
        Ok(())
    }

    fn take(
        &mut self,
        mut entry: Entry,
        group: &mut Group,
        layer: &mut Layer,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let at = entry.row.origin.line.unwrap_or_default() as usize;
        let Some(&(stretch, line, source)) = layer.lines.get(at) else { return Ok(()) };
        let file = self.file(layer, stretch, &group.header, driver);
        entry.row.origin = records::origin(stretch, line, &file);
        if stretch.standing == Standing::Copy && !matches!(entry.kind, Kind::Header(_)) {
            rollouts::recover(&mut entry, Recovery::Fork);
            entry.row.recovered_from = None;
        }
        if layer.source < Some(source) {
            layer.source = Some(source);
            layer.before_source = group.index.keys().len();
            group.index.begin_source();
        }
        let is_counted =
            group.counts_tokens && !stretch.is_cut && stretch.standing != Standing::Copy;
        if let (&Kind::Usage { spent: Some(tokens), opening: false, .. }, true) =
            (&entry.kind, is_counted)
        {
            let (at, Row { scope, origin, .. }) = (entry.row.timestamp(), entry.row.clone());
            driver.fact(Fact::Usage(Usage { at, scope, origin, tokens }))?;
        }
        let (counts, mut disposition) = (entry.counts, Disposition::Bookkeeping);
        let Group { ref header, is_root, .. } = *group;
        let mut entries =
            Entries { header, is_root, threads: &mut self.threads, strays: &mut self.strays };
        for mut row in entries.rows(entry, stretch) {
            self.threads.attribute_prompt(&mut row);
            let key = EventKey::of(&row);
            // A copy has many events in one millisecond, so its times identify nothing.
            let has_own_time = stretch.standing == Standing::Original || group.has_transcript;
            let others =
                if has_own_time && !group.header.id.is_empty() { layer.before_layer } else { 0 };
            let has_unique_id = row.tool_use_id().is_some_and(|id| is_unique_id(id));
            let verdict = match group.settings.contains(&key.content) {
                true => Verdict::Duplicate,
                false if layer.before_source == 0 => Verdict::New,
                false => {
                    group.index.verdict_in_fragment(&key, has_unique_id, stretch.standing, others)
                }
            };
            if verdict.apply(&mut row) {
                disposition = Disposition::of(&row);
                group.index.extend([key]);
                self.emit(row, driver)?;
                continue;
            }
            driver.note_duplicate(&row);
            if matches!(row.event, Event::Prompt | Event::SubagentTask) {
                driver.fact(Fact::Preview(row))?;
            }
            if disposition == Disposition::Bookkeeping {
                disposition = Disposition::Duplicate;
            }
        }
        driver.count(disposition, counts.into());
        Ok(())
    }

    /// Describes the row's session first, if nothing has.
    fn emit(&self, row: Row, driver: &mut Driver) -> io::Result<()> {
        if let Some(id) = &row.scope.session_id {
            let known = driver.sessions.header(id).map(|session| session.transcript);
            if known.is_none() || row.event == Event::SessionStart {
                let header = self.raw.headers.get(id).cloned();
                let header = header.unwrap_or_else(|| Header::of_thread(id.clone()));
                let mut session =
                    header.session(row.origin.clone(), known.unwrap_or(Transcript::Missing));
                if let Some(result) = driver.spawn_result(id) {
                    session.parent = session.parent.or(result.scope.session_id.clone());
                    session.launch = Some(Launch::Subagent);
                }
                driver.fact(Fact::Session(Box::new(session)))?;
            }
        }
        driver.row(row)
    }

    /// Each layer has files of its own, by which a result in one is paired with a call in another.
    fn file(
        &self,
        layer: &mut Layer,
        stretch: &Stretch,
        header: &Header,
        driver: &Driver,
    ) -> Arc<SourceFile> {
        let input = stretch.medium.input;
        let file = layer.files.entry(input).or_insert_with(|| {
            let file = SourceFile::clone(&file_for(self.account, &self.raw.inputs[input].file));
            let known = driver.sessions.header(&header.id).map(|session| session.origin.file.agent);
            let agent = known.filter(|&it| it != Agent::Unknown).or(header.agent());
            Arc::new(SourceFile { agent: agent.unwrap_or(file.agent), ..file })
        });
        file.clone()
    }
}

impl Group {
    fn new(header: Header, index: EventIndex) -> Self {
        let (settings, has_transcript, is_root, counts_tokens) = Default::default();
        let mut group = Self { header, index, settings, has_transcript, is_root, counts_tokens };
        group.note_settings(0);
        group
    }

    /// Notes those among the index's events from `start` on.
    fn note_settings(&mut self, start: usize) {
        let is_setting =
            |key: &&EventKey| matches!(key.event, Event::Model | Event::PermissionMode);
        let added = self.index.keys()[start..].iter().filter(is_setting);
        self.settings.extend(added.map(|key| key.content));
    }
}
