//! Sorting facts into sessions, and choosing the sessions that the filters ask for.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::totals::{By, Key};
use super::{Counts, SessionRow, start_of};
use crate::analyze::actions::{Action, Actions};
use crate::analyze::filter::{Criteria, Filter, Period};
use crate::model::{
    Event, Fact, Flag, Name, Origin, Outcome, Part, Row, Scope, Session, Sink, Text, TimeSource,
    Timestamp, Transcript,
};
use crate::parse::tool;

/// Takes facts, and at the end of each account gives those of its sessions in which some row passes
/// the filters, in the order of their first mention.
pub struct Sessions {
    actions: Actions,
    account: AccountSessions,
}

struct AccountSessions {
    filter: Arc<Filter<Row>>,
    period: Period,
    by: Vec<By>,
    #[expect(
        clippy::vec_box,
        reason = "a home can have tens of thousands, and growing copies them"
    )]
    entries: Vec<Box<FilteredSession>>,
    places: HashMap<Name, usize>,
    /// The task in each call that started a subagent, for those whose own record of it is lost.
    tasks: HashMap<Name, Text>,
    /// The scope last looked up, and its session's place. Most rows share it with the one before.
    latest: Option<(Arc<Scope>, usize)>,
}

struct FilteredSession {
    session: SessionRow,
    dated_row_passed: bool,
    undated_row_passed: bool,
}

impl Sessions {
    pub fn new(criteria: &Criteria, by: &[By]) -> anyhow::Result<Self> {
        Ok(Self::with(Filter::new(criteria)?.into(), criteria.period, by))
    }

    /// With the same filters, and no session yet.
    pub fn blank(&self) -> Self {
        Self::with(self.account.filter.clone(), self.account.period, &self.account.by)
    }

    fn with(filter: Arc<Filter<Row>>, period: Period, by: &[By]) -> Self {
        let (by, (entries, places, tasks)) = (by.to_vec(), Default::default());
        Self {
            actions: Actions::default(),
            account: AccountSessions { filter, period, by, entries, places, tasks, latest: None },
        }
    }

    /// Takes over a `family` whose sessions are all new.
    pub fn absorb(&mut self, family: Self) -> io::Result<()> {
        let account = &mut self.account;
        for entry in family.account.entries {
            account.places.insert(entry.session.header.id.clone(), account.entries.len());
            account.entries.push(entry);
        }
        account.tasks.extend(family.account.tasks);
        self.actions.absorb(family.actions);
        Sink::fact(self, Fact::Break)
    }

    pub fn fact(
        &mut self,
        fact: &Fact,
        out: impl FnMut(SessionRow) -> io::Result<()>,
    ) -> io::Result<()> {
        let account = &mut self.account;
        self.actions.fact(fact, |action| {
            account.action(&action);
            Ok(())
        })?;
        match fact {
            Fact::Row(row) => account.row(row),
            Fact::Session(header) => account.header(header),
            Fact::Usage(usage) => {
                if let Some(place) = account.place(&usage.scope, &usage.origin) {
                    let counts = Counts { tokens: Some(usage.tokens), ..Counts::default() };
                    account.count(place, &usage.scope, usage.at, counts);
                }
            }
            Fact::AccountEnd => account.close(out)?,
            _ => {}
        }
        Ok(())
    }
}

impl Sink for Sessions {
    fn fact(&mut self, fact: Fact) -> io::Result<()> {
        Self::fact(self, &fact, |_| Ok(()))
    }
}

impl Part for Sessions {
    fn weight(&self) -> usize {
        self.account.entries.len() * size_of::<FilteredSession>() + self.actions.unanswered_bytes()
    }
}

impl AccountSessions {
    fn place(&mut self, scope: &Arc<Scope>, origin: &Origin) -> Option<usize> {
        if let Some((latest, place)) = &self.latest
            && Arc::ptr_eq(latest, scope)
        {
            return Some(*place);
        }
        let place = self.place_of(scope.session_id.as_ref()?, origin);
        self.entries[place].session.note_scope(scope);
        self.latest = Some((scope.clone(), place));
        Some(place)
    }

    fn place_of(&mut self, id: &Name, origin: &Origin) -> usize {
        *self.places.entry(id.clone()).or_insert_with(|| {
            let session =
                SessionRow::new(Session::new(id.clone(), origin.clone(), Transcript::Missing));
            self.entries.push(Box::new(FilteredSession {
                session,
                dated_row_passed: false,
                undated_row_passed: false,
            }));
            self.entries.len() - 1
        })
    }

    fn header(&mut self, header: &Session) {
        let place = self.place_of(&header.id, &header.origin);
        let entry = &mut self.entries[place];
        entry.session.describe(header);
        // A session with no rows is judged by its header.
        let (session_id, project_path) = (Some(header.id.clone()), header.project_path.clone());
        let scope = Arc::new(Scope { session_id, project_path, ..Scope::default() });
        let text = header.name.clone().unwrap_or_default();
        let start = Row::in_scope(Event::SessionStart, text, header.origin.clone(), scope);
        entry.try_row(&start.dated(header.started, TimeSource::Session), &self.filter);
    }

    fn row(&mut self, row: &Row) {
        let Some(place) = self.place(&row.scope, &row.origin) else { return };
        self.entries[place].session.note_row(row);
        if let Some(task) = row.call().and_then(|call| call.task.as_ref()) {
            self.tasks.extend(tool::spawned_session(row).map(|id| (id, start_of(task))));
        }
        self.entries[place].try_row(row, &self.filter);
        let counts = match row.event {
            _ if row.flags.contains(Flag::Conflict) => return,
            Event::Prompt => Counts { prompts: 1, ..Counts::default() },
            Event::Reply => Counts { replies: 1, ..Counts::default() },
            _ => return,
        };
        self.count(place, &row.scope, row.timestamp(), counts);
    }

    fn action(&mut self, action: &Action) {
        let row = &action.row;
        let Some(place) = self.place(&row.scope, &row.origin) else { return };
        self.entries[place].session.note_action(action);
        if row.flags.contains(Flag::Conflict) {
            return;
        }
        let ended = |outcome| u64::from(action.outcome() == Some(outcome));
        let (failed, declined) = (ended(Outcome::Failed), ended(Outcome::Declined));
        let counts = Counts { tool_calls: 1, failed, declined, ..Counts::default() };
        self.count(place, &row.scope, row.timestamp(), counts);
    }

    fn count(&mut self, place: usize, scope: &Scope, at: Option<Timestamp>, counts: Counts) {
        let session = &mut self.entries[place].session;
        session.counts.add(counts);
        if self.by.is_empty() || !self.period.holds(at) {
            return;
        }
        let key = Key::new(&self.by, scope, &session.header, at);
        session.shares.entry(key).or_default().add(counts);
    }

    fn close(&mut self, mut out: impl FnMut(SessionRow) -> io::Result<()>) -> io::Result<()> {
        self.places.clear();
        self.latest = None;
        for entry in self.entries.drain(..) {
            let FilteredSession { mut session, dated_row_passed, undated_row_passed } = *entry;
            self.tasks.remove(&session.header.id).iter().for_each(|task| session.note_task(task));
            let overlaps =
                session.span().is_none_or(|(first, last)| self.period.overlaps(first, last));
            if dated_row_passed || undated_row_passed && overlaps {
                if session.shares.is_empty() && !self.by.is_empty() {
                    let start = session
                        .span()
                        .map(|(first, _)| first)
                        .filter(|&at| self.period.holds(Some(at)));
                    let key = Key::new(&self.by, &Scope::default(), &session.header, start);
                    session.shares.insert(key, Counts::default());
                }
                session.give_id();
                out(session)?;
            }
        }
        self.tasks.clear();
        Ok(())
    }
}

impl FilteredSession {
    fn try_row(&mut self, row: &Row, filter: &Filter<Row>) {
        if !self.dated_row_passed && filter.keeps(row) {
            *if row.time.is_some() {
                &mut self.dated_row_passed
            } else {
                &mut self.undated_row_passed
            } = true;
        }
    }
}
