//! The pieces that got room, put together again as transcripts.

use foldhash::HashMap;

use super::{Entry, Piece, Session, Slot, Transcripts};
use crate::analyze::sessions::SessionKey;
use crate::output::transcript::EventOfHost;

pub struct Kept<'a> {
    pub transcripts: Vec<Transcript<'a>>,
    /// Of all sessions, whether or not they are on the page.
    pub left_out: Counts,
    pub cut: Counts,
    pub sessions_left_out: usize,
    /// Places in `transcripts`.
    sessions: HashMap<SessionKey, usize>,
    events: HashMap<EventOfHost, (usize, usize)>,
}

pub struct Transcript<'a> {
    pub session: &'a Session<'a>,
    pub entries: Vec<Shown<'a>>,
    pub left_out: Counts,
}

pub struct Shown<'a> {
    pub entry: &'a Entry,
    /// What follows [`Entry::start`].
    pub rest: &'a str,
    /// Its start and what follows that.
    pub output: [&'a str; 2],
    output_bytes: usize,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counts {
    pub commands: u64,
    /// The other entries.
    pub others: u64,
    pub outputs: u64,
}

impl Shown<'_> {
    /// The bytes at the end of its text that are not shown.
    pub fn text_cut(&self) -> usize {
        self.entry.bytes - self.entry.start.len() - self.rest.len()
    }

    pub fn output_cut(&self) -> usize {
        self.output_bytes - self.output[0].len() - self.output[1].len()
    }
}

impl Counts {
    fn of(entries: &[Shown], text: fn(&Shown) -> bool, output: fn(&Shown) -> bool) -> Self {
        let count = |is: &dyn Fn(&Shown) -> bool| entries.iter().filter(|it| is(it)).count() as u64;
        Self {
            commands: count(&|it| it.entry.is_command && text(it)),
            others: count(&|it| !it.entry.is_command && text(it)),
            outputs: count(&output),
        }
    }

    fn zip(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            commands: combine(self.commands, other.commands),
            others: combine(self.others, other.others),
            outputs: combine(self.outputs, other.outputs),
        }
    }
}

impl<'a> Kept<'a> {
    pub fn of(all: &'a Transcripts<'a>) -> Self {
        let mut kept = Self {
            transcripts: Vec::new(),
            left_out: Counts::default(),
            cut: Counts::default(),
            sessions_left_out: 0,
            sessions: HashMap::default(),
            events: HashMap::default(),
        };
        let mut numbers = Vec::with_capacity(all.sessions.len());
        for (session, entries) in all.sessions.iter().zip(entries_of(all)) {
            let shown = entries.as_deref().unwrap_or_default();
            let counts = Counts::of(shown, |_| true, |it| it.output_bytes > 0);
            let cut = Counts::of(shown, |it| it.text_cut() > 0, |it| it.output_cut() > 0);
            let left_out = session.counts.zip(counts, u64::saturating_sub);
            kept.left_out = kept.left_out.zip(left_out, u64::saturating_add);
            kept.cut = kept.cut.zip(cut, u64::saturating_add);
            numbers.push(entries.is_some().then_some(kept.transcripts.len()));
            match entries {
                Some(entries) => kept.add(Transcript { session, entries, left_out }),
                None => kept.sessions_left_out += usize::from(session.is_selected),
            }
        }
        let on_page = |(key, &number): (&SessionKey, &usize)| Some((key.clone(), numbers[number]?));
        kept.sessions = all.numbers.iter().filter_map(on_page).collect();
        kept
    }

    /// Its place in `transcripts`.
    pub fn session(&self, key: &SessionKey) -> Option<usize> {
        self.sessions.get(key).copied()
    }

    /// The event's entry, after the place of its transcript.
    pub fn entry(&self, event: &EventOfHost) -> Option<(usize, &Shown<'a>)> {
        let &(transcript, entry) = self.events.get(event)?;
        Some((transcript, &self.transcripts[transcript].entries[entry]))
    }

    fn add(&mut self, mut transcript: Transcript<'a>) {
        let start = transcript.session.row.and_then(|row| row.span()).map(|(first, _)| first);
        transcript
            .entries
            .sort_by_key(|it| (it.entry.position.clock.or(start), it.entry.position.serial));
        for (number, shown) in transcript.entries.iter().enumerate() {
            for &id in &shown.entry.ids {
                let event = (transcript.session.file.host.clone(), id);
                self.events.insert(event, (self.transcripts.len(), number));
            }
        }
        self.transcripts.push(transcript);
    }
}

/// For each session, `None` if not even its heading got room.
fn entries_of<'a>(all: &'a Transcripts) -> Vec<Option<Vec<Shown<'a>>>> {
    let mut pieces: Vec<_> = all.room.iter().collect();
    pieces.sort_unstable_by_key(|(key, _)| (key.session, key.serial, key.slot));
    let mut sessions: Vec<_> = all.sessions.iter().map(|_| None).collect();
    for (key, piece) in pieces {
        let entries: &mut Vec<Shown> = sessions[key.session].get_or_insert_default();
        // The other pieces of an entry are of later tiers, so none is kept without it.
        match (piece, entries.last_mut()) {
            (Piece::Entry(entry), _) => {
                entries.push(Shown { entry, rest: "", output: ["", ""], output_bytes: 0 });
            }
            (Piece::Text(text, bytes), Some(shown)) => match key.slot {
                Slot::RestOfText => shown.rest = text,
                Slot::Output => {
                    shown.output[0] = text;
                    shown.output_bytes = *bytes;
                }
                Slot::RestOfOutput => shown.output[1] = text,
                Slot::Heading | Slot::Entry => {}
            },
            (Piece::Text(..), None) => {}
        }
    }
    sessions
}
