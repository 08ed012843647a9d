//! Decides whether a source's event is a duplicate of an earlier source's, conflicts with one, or
//! is new. The Python tool's files are compared in `legacy.rs`.

mod fragment;
#[cfg(test)]
mod tests;

use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;

pub use fragment::is_unique_id;

use crate::model::{Event, EventKey, Fingerprint, Flag, Forms, Row, TurnType};

/// How many events under one lookup are tried before the search gives up and the row is kept.
const MAX_CANDIDATES: usize = 256;
/// Where one store's second is looked for in another's. A prompt is typed before it is recorded.
const NEAR_SECONDS: [i64; 5] = [0, 1, -1, 2, 3];

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    New,
    Duplicate,
    /// It is another version of this event.
    Conflict(Box<EventKey>),
}

impl Verdict {
    /// Flags `row` if it conflicts, and says whether it is to be emitted. Damage always is.
    pub fn apply(self, row: &mut Row) -> bool {
        match self {
            Self::New => true,
            Self::Duplicate => row.event == Event::Damage,
            Self::Conflict(first) => {
                row.flags.insert(Flag::Conflict);
                row.conflicts_with = Some(first);
                true
            }
        }
    }
}

/// One session's events so far. Each source can claim each of them once.
pub struct EventIndex {
    keys: Vec<EventKey>,
    /// For each event, the last source that claimed it.
    claimed_by: Vec<u32>,
    source: u32,
    /// No event after this time is claimed by its content.
    latest: i64,
    /// Built on first use: most sources need only one or two.
    lookups: [[Lookup; 3]; 5],
}

/// What events are looked up by.
#[derive(Clone, Copy)]
enum Field {
    Id,
    ItemForm,
    SentForm,
    Content,
    Kind,
}

/// Which of several equal events is meant.
#[derive(Clone, Copy)]
enum Near {
    Turn,
    Second,
    Anywhere,
}

#[derive(Default)]
struct Lookup {
    buckets: HashMap<Fingerprint, Bucket>,
    /// How many of the index's events are in the buckets.
    filled: usize,
}

#[derive(Default)]
struct Bucket {
    positions: SmallVec<[u32; 2]>,
    /// `source` has claimed this many from the front.
    claimed: u32,
    source: u32,
}

/// The verdicts on each of `sources`, which come in order of trust. What is no duplicate is added
/// to `index`. `ancestors` has the events that the session can have inherited.
pub fn compare_sources(
    index: &mut EventIndex,
    ancestors: &mut EventIndex,
    sources: &[Vec<EventKey>],
) -> Vec<Vec<Verdict>> {
    let mut all: Vec<_> = sources.iter().map(|keys| vec![Verdict::New; keys.len()]).collect();
    // A whole copy in a poorer source is better than a partial one in a better source.
    for is_last_round in [false, true] {
        for (keys, verdicts) in sources.iter().zip(&mut all) {
            let is_in_round = |key: &EventKey| is_compared_last(key) == is_last_round;
            if !keys.iter().any(is_in_round) {
                continue;
            }
            // In the second round the source's whole events claim their own places again.
            let mut own: Vec<usize> = (0..keys.len()).collect();
            own.retain(|&at| is_last_round || is_in_round(&keys[at]));
            ancestors.begin_source();
            own.retain(|&at| {
                let is_inherited =
                    keys[at].may_be_inherited && ancestors.verdict(&keys[at]) == Verdict::Duplicate;
                if is_inherited {
                    verdicts[at] = Verdict::Duplicate;
                }
                !is_inherited
            });
            index.begin_source();
            let own_keys: Vec<_> = own.iter().map(|&at| &keys[at]).collect();
            for (at, verdict) in own.into_iter().zip(index.verdicts(&own_keys)) {
                if is_in_round(&keys[at]) {
                    index.extend((verdict != Verdict::Duplicate).then_some(keys[at]));
                    verdicts[at] = verdict;
                }
            }
        }
    }
    all
}

/// A partial event waits for a whole copy from a poorer source. One with an id does not: that is a
/// database's masked call, and the log's whole copy of it has no result.
fn is_compared_last(key: &EventKey) -> bool {
    key.is_partial && key.id.is_none()
}

impl EventIndex {
    pub fn new(keys: impl IntoIterator<Item = EventKey>) -> Self {
        let keys = Vec::from_iter(keys);
        Self {
            claimed_by: vec![0; keys.len()],
            keys,
            source: 1,
            latest: i64::MAX,
            lookups: Default::default(),
        }
    }

    /// The source in hand cannot claim these: a second copy in one source is a real repeat.
    pub fn extend(&mut self, keys: impl IntoIterator<Item = EventKey>) {
        self.keys.extend(keys);
        self.claimed_by.resize(self.keys.len(), self.source);
    }

    pub fn keys(&self) -> &[EventKey] {
        &self.keys
    }

    /// Starts a new source. Its first copy of an indexed event is a duplicate.
    pub fn begin_source(&mut self) {
        self.source += 1;
    }

    /// The events within `range`, each with whether the source has claimed it.
    pub fn claims(&self, range: Range<usize>) -> impl Iterator<Item = (&EventKey, bool)> {
        let claimed = self.claimed_by.iter().map(|&by| by == self.source);
        self.keys.iter().zip(claimed).take(range.end).skip(range.start)
    }

    /// For a source that is read in one pass, and so cannot show which events it lacks.
    pub fn verdict(&mut self, key: &EventKey) -> Verdict {
        // In a copy of a transcript, an equal event that comes later has a copy of its own to come.
        let latest = key.millis().filter(|_| key.is_conversation() && !key.is_recovered);
        self.latest = latest.unwrap_or(i64::MAX);
        let mut steps = COPY_STEPS.into_iter();
        let copy = self.claim_by_id(key).or_else(|| steps.find_map(|step| step(self, key)));
        self.latest = i64::MAX;
        copy.map_or_else(|| self.other_version(key, true, None), |_| Verdict::Duplicate)
    }

    /// As [`EventIndex::verdict`], for a source of which only some events are known.
    pub fn verdict_by_id(&mut self, key: &EventKey) -> Verdict {
        match self.claim_only_one_with_id(key, |_| true).map(|at| self.keys[at]) {
            Some(first) if !key.agrees_with(&first) => Verdict::Conflict(Box::new(first)),
            first => first.map_or(Verdict::New, |_| Verdict::Duplicate),
        }
    }

    /// For all of a source's events, in their order. The surest matches are made first.
    fn verdicts(&mut self, keys: &[&EventKey]) -> Vec<Verdict> {
        let mut uses = HashMap::<Fingerprint, u32>::default();
        keys.iter().filter_map(|key| key.id).for_each(|id| *uses.entry(id).or_default() += 1);
        let has_own_id = |key: &EventKey| key.id.is_some_and(|id| uses[&id] == 1);
        let by_id = |key: &&EventKey| if has_own_id(key) { self.claim_by_id(key) } else { None };
        let mut claims: Vec<Option<usize>> = keys.iter().map(by_id).collect();
        for step in COPY_STEPS {
            for (key, claim) in keys.iter().zip(&mut claims) {
                *claim = claim.or_else(|| step(self, key));
            }
        }
        // Another version of an event lies between the matches of its neighbours.
        let mut ends = vec![0; keys.len()];
        let mut nearest = [self.keys.len(); TurnType::ALL.len()];
        for (at, key) in keys.iter().enumerate().rev() {
            ends[at] = nearest[key.kind as usize];
            nearest[key.kind as usize] = claims[at].unwrap_or(ends[at]);
        }
        nearest.fill(0);
        let verdict = |(at, key): (usize, &&EventKey)| match claims[at] {
            Some(position) => {
                nearest[key.kind as usize] = position;
                Verdict::Duplicate
            }
            None => {
                self.other_version(key, has_own_id(key), Some(nearest[key.kind as usize]..ends[at]))
            }
        };
        keys.iter().enumerate().map(verdict).collect()
    }

    fn claim_by_id(&mut self, key: &EventKey) -> Option<usize> {
        self.claim_only_one_with_id(key, |other| key.agrees_with(other))
    }

    /// An id that repeats in the session counts as no id.
    fn claim_only_one_with_id(
        &mut self,
        key: &EventKey,
        fits: impl Fn(&EventKey) -> bool,
    ) -> Option<usize> {
        let id = key.id?;
        self.fill(Field::Id, Near::Anywhere);
        let bucket = self.lookups[Field::Id as usize][Near::Anywhere as usize].buckets.get(&id)?;
        (bucket.positions.len() == 1).then_some(())?;
        self.claim(key, Field::Id, &[Near::Anywhere], |_, other| fits(other))
    }

    fn claim_by_content(&mut self, key: &EventKey, near: &[Near]) -> Option<usize> {
        // A request to the model can respell an id. It is the only store without a form.
        let may_differ_in_id = key.forms == Forms::default();
        let latest = Some(self.latest);
        let fits = |_, other: &EventKey| {
            let is_in_time =
                other.millis() <= latest || key.turn.is_some() && key.turn == other.turn;
            key.agrees_with(other)
                && is_in_time
                && (may_differ_in_id || !key.has_other_id_than(other))
        };
        let fields = [Field::ItemForm, Field::SentForm, Field::Content];
        fields.into_iter().find_map(|field| self.claim(key, field, near, fits))
    }

    /// Where either is partial, one must be the start of the other.
    fn claim_by_prefix(&mut self, key: &EventKey) -> Option<usize> {
        let fits = |_, other: &EventKey| {
            (key.is_partial || other.is_partial)
                && key.agrees_with(other)
                && !key.has_other_id_than(other)
        };
        self.claim(key, Field::Kind, &[Near::Turn, Near::Second], fits).or_else(|| {
            // The turn must fit too, unless the other is a transcript's: a log can name turns otherwise.
            let fits = |at, other: &EventKey| {
                fits(at, other) && (!other.is_recovered || key.may_share_turn(other))
            };
            self.claim(key, Field::Kind, &[Near::Anywhere], fits)
        })
    }

    /// The items of a database or a notification word these in their own way.
    fn claim_by_kind(&mut self, key: &EventKey) -> Option<usize> {
        use Event::{AgentMessage, Compaction, Context, Turn, UnknownRecord};
        let is_reworded = key.is_recovered
            && matches!(key.event, AgentMessage | Compaction | Context | Turn | UnknownRecord);
        is_reworded.then_some(())?;
        self.claim(key, Field::Kind, &[Near::Turn, Near::Anywhere], |_, other| {
            key.boundary == other.boundary && !other.is_recovered && key.may_share_turn(other)
        })
    }

    /// For an event that has no copy. `between` is where its neighbours put it, if they are known.
    fn other_version(
        &mut self,
        key: &EventKey,
        has_own_id: bool,
        between: Option<Range<usize>>,
    ) -> Verdict {
        let by_id = if has_own_id { self.claim_only_one_with_id(key, |_| true) } else { None };
        let is_in_its_place = |position: usize, other: &EventKey| {
            let is_there = match &between {
                Some(between) => key.is_conversation() && between.contains(&position),
                None => !key.is_recovered && key.millis() == other.millis(),
            };
            // Two poorer stores can each have a different event here, so only a transcript's counts.
            is_there
                && !other.is_recovered
                && other.event == key.event
                && !key.has_other_id_than(other)
        };
        let near: &[Near] = match (key.turn, key.millis()) {
            (Some(_), _) => &[Near::Turn],
            (None, Some(_)) => &[Near::Second],
            (None, None) => &[],
        };
        // A result's content is its call. That differs in a logged request after a hook's rewrite,
        // and if a person's own command was edited.
        let is_known_by_place =
            key.forms == Forms::default() || key.kind == TurnType::ToolResult && key.id.is_none();
        match by_id.or_else(|| self.claim(key, Field::Kind, near, is_in_its_place)) {
            None => Verdict::New,
            Some(at) if is_known_by_place && key.agrees_with(&self.keys[at]) => Verdict::Duplicate,
            Some(at) => Verdict::Conflict(Box::new(self.keys[at])),
        }
    }

    /// Claims the first free event that has the same `field` as `key`, is `near` it and `fits`.
    fn claim(
        &mut self,
        key: &EventKey,
        field: Field,
        near: &[Near],
        fits: impl Fn(usize, &EventKey) -> bool,
    ) -> Option<usize> {
        if self.keys.is_empty() {
            return None;
        }
        let shifts = |near| if let Near::Second = near { &NEAR_SECONDS[..] } else { &[0] };
        let mut places =
            near.iter().flat_map(|&near| shifts(near).iter().map(move |&by| (near, by)));
        let position = places.find_map(|(near, shift)| {
            let name = bucket_name(key, field, near, shift)?;
            self.fill(field, near);
            let bucket = self.lookups[field as usize][near as usize].buckets.get_mut(&name)?;
            let is_free = |position: usize| self.claimed_by[position] != self.source;
            let skipped = if bucket.source == self.source { bucket.claimed as usize } else { 0 };
            let rest = bucket.positions[skipped..].iter().map(|&position| position as usize);
            let claimed = rest.clone().take_while(|&position| !is_free(position)).count();
            bucket.source = self.source;
            bucket.claimed = (skipped + claimed) as u32;
            let mut candidates = rest.skip(claimed).take(MAX_CANDIDATES);
            candidates.find(|&position| is_free(position) && fits(position, &self.keys[position]))
        })?;
        self.claimed_by[position] = self.source;
        Some(position)
    }

    fn fill(&mut self, field: Field, near: Near) {
        let lookup = &mut self.lookups[field as usize][near as usize];
        lookup.buckets.reserve(self.keys.len() - lookup.filled);
        for (position, key) in self.keys.iter().enumerate().skip(lookup.filled) {
            if let Some(name) = bucket_name(key, field, near, 0) {
                lookup.buckets.entry(name).or_default().positions.push(position as u32);
            }
        }
        lookup.filled = self.keys.len();
    }
}

/// The ways to find an event's copy other than by its id, the surest first.
type Step = fn(&mut EventIndex, &EventKey) -> Option<usize>;
const COPY_STEPS: [Step; 4] = [
    |index, key| index.claim_by_content(key, &[Near::Turn, Near::Second]),
    |index, key| index.claim_by_content(key, &[Near::Anywhere]),
    EventIndex::claim_by_prefix,
    EventIndex::claim_by_kind,
];

/// `None` if `key` has no such field, turn or time.
fn bucket_name(key: &EventKey, field: Field, near: Near, shift: i64) -> Option<Fingerprint> {
    let kind =
        Fingerprint::kind(if key.kind == TurnType::User { Event::Prompt } else { key.event });
    let is_call = key.kind == TurnType::ToolUse;
    let form = |form: Option<_>| form.filter(|_| is_call).map(Fingerprint::from);
    let name = match field {
        Field::Id => key.id?,
        Field::ItemForm => form(key.forms.item)?,
        Field::SentForm => form(key.forms.sent)?,
        Field::Content => key.content,
        Field::Kind => kind.and([key.kind as u8]),
    };
    Some(match near {
        Near::Turn => name.and(key.turn?.bytes()),
        Near::Second => name.and((key.millis()? / 1000 + shift).to_le_bytes()),
        Near::Anywhere => name,
    })
}
