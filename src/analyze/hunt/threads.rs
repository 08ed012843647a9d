//! Findings about whole sessions: what they were allowed, and whether the stores agree on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::catalog::findings::Check;
use crate::model::{
    Event, Flag, Launch, Name, Origin, Recovery, Row, Sandbox, Scope, Session, Text, Transcript,
    TurnType,
};

/// One account's sessions.
#[derive(Default)]
pub struct Threads {
    by_id: BTreeMap<Name, Thread>,
    /// The first of the events that only raw bytes hold and that name no session, with their count.
    unplaced: Option<Finding>,
}

#[derive(Default)]
struct Thread {
    header: Option<Box<Session>>,
    has_transcript: bool,
    /// Nothing can be said of a transcript that could not be looked at.
    is_unread: bool,
    sandbox: Option<Sandbox>,
    /// Each time that it came to have full access, and whether it had a sandbox until then.
    unsandboxed: Vec<(Row, bool)>,
    /// The first of its events that only another store holds, with their count.
    only_projected: Option<Finding>,
    /// The earliest of its events that any other store holds.
    first_recovered: Option<Finding>,
    /// What holding a database against its transcript showed, once for each check.
    mismatches: Vec<Finding>,
}

/// Whether [`Threads::row`] can learn anything from `row`.
pub fn is_relevant(row: &Row) -> bool {
    row.event == Event::PermissionMode || row.recovered_from.is_some()
}

impl Threads {
    pub fn session(&mut self, session: Box<Session>) {
        let thread = self.by_id.entry(session.id.clone()).or_default();
        thread.has_transcript |= session.transcript.was_read();
        thread.is_unread |= session.transcript == Transcript::Unread;
        thread.header.get_or_insert(session);
    }

    pub fn row(&mut self, row: Row) {
        let is_whole = !row.flags.contains(Flag::Partial) && !row.flags.contains(Flag::Conflict);
        let is_whole_event = is_whole && row.turn_type() != TurnType::System;
        let Some(id) = &row.scope.session_id else {
            if is_whole_event && row.recovered_from == Some(Recovery::Raw) {
                count(&mut self.unplaced, Check::TranscriptMissing, &row);
            }
            return;
        };
        let thread = self.by_id.entry(id.clone()).or_default();
        // A compaction can hold what was never a prompt of its own.
        let is_from_store = row.recovered_from.is_some_and(|it| it != Recovery::Compaction);
        if is_from_store && is_whole_event {
            count(&mut thread.only_projected, Check::TranscriptLacksEvents, &row);
        }
        if row.recovered_from.is_some() {
            // A prompt says best what the thread was.
            let is_better =
                |first: &Finding| row.event == Event::Prompt && first.event != Some(row.event);
            if thread.first_recovered.as_ref().is_none_or(is_better) {
                thread.first_recovered = Some(Finding::of_row(Check::TranscriptMissing, &row));
            }
        }
        let sandbox = row.scope.permissions.as_ref().and_then(|permissions| permissions.sandbox);
        if row.event == Event::PermissionMode && sandbox.is_some() {
            if sandbox == Some(Sandbox::FullAccess) && thread.sandbox != sandbox {
                thread.unsandboxed.push((row, thread.sandbox.is_some()));
            }
            thread.sandbox = sandbox;
        }
    }

    pub fn mismatch(&mut self, id: Name, check: Check, excerpt: String, origin: Origin) {
        let thread = self.by_id.entry(id.clone()).or_default();
        if let Some(first) = thread.mismatches.iter_mut().find(|first| first.is(check)) {
            first.occurrences += 1;
            return;
        }
        let scope = scope_of(id, thread.header.as_deref());
        thread
            .mismatches
            .push(Finding { scope, ..Finding::new(check.rule(), origin, excerpt.into()) });
    }

    pub fn header(&self, id: &Name) -> Option<&Session> {
        self.by_id.get(id)?.header.as_deref()
    }

    /// Unless files were `searched`, nothing shows that raw bytes are not those of a file.
    pub fn findings(self, searched: bool) -> Vec<Finding> {
        let unplaced = self.unplaced.filter(|_| searched);
        self.by_id.into_values().flat_map(Thread::findings).chain(unplaced).collect()
    }
}

fn count(first: &mut Option<Finding>, check: Check, row: &Row) {
    match first {
        Some(first) => first.occurrences += 1,
        none => *none = Some(Finding::of_row(check, row)),
    }
}

impl Thread {
    fn findings(self) -> Vec<Finding> {
        let launch = self.header.as_ref().and_then(|header| header.launch);
        let full_access = self.unsandboxed.iter().filter_map(|(row, switched)| {
            let permissions = row.scope.permissions.as_ref()?;
            let never_asks = permissions.approval.as_deref() == Some("never");
            let check = match launch {
                Some(Launch::Headless) if never_asks => Check::HeadlessFullAccess,
                _ if *switched => Check::SwitchedToFullAccess,
                // It has its parent's permissions, which are reported there.
                Some(Launch::Subagent) => return None,
                _ => Check::FullAccess,
            };
            Some(Finding::at_row(check.rule(), row, permissions.to_string().into()))
        });
        let mut findings: Vec<_> = full_access.chain(self.mismatches).collect();
        findings.extend(match self.header {
            _ if self.has_transcript => self.only_projected,
            Some(header) if !self.is_unread => Some(missing(*header, self.first_recovered)),
            _ => None,
        });
        findings
    }
}

/// Shows the transcript's version of an event and the other's, from shortly before they part.
pub fn conflict((first, later): &(Option<Row>, Row)) -> Finding {
    let Some(first) = first else { return Finding::of_row(Check::TranscriptDiffers, later) };
    let commands = [first, later].map(|row| {
        row.call().filter(|_| row.status().is_none()).and_then(|call| call.command.as_ref())
    });
    let texts = match commands {
        [Some(one), Some(other)] if one != other => [one, other],
        _ => [&first.text, &later.text],
    };
    let [one, other] = Excerpts::of_versions(texts.map(Text::decode));
    let version = |row: &Row, text: Text| {
        let code = row.status().and_then(|status| status.exit_code);
        let code = code.map(|code| format!(" (exit {code})")).unwrap_or_default();
        let source = row.recovered_from.map_or("transcript", Recovery::as_str);
        format!("{source}{code}: {text}")
    };
    let excerpt = format!("{}\n{}", version(first, one), version(later, other));
    Finding::at_row(Check::TranscriptDiffers.rule(), later, excerpt.into())
}

fn missing(header: Session, first_recovered: Option<Finding>) -> Finding {
    let finding = first_recovered.unwrap_or_else(|| {
        let excerpt = format!("thread {}", header.id).into();
        Finding::new(Check::TranscriptMissing.rule(), header.origin.clone(), excerpt)
    });
    Finding {
        at: finding.at.or(header.started),
        scope: scope_of(header.id.clone(), Some(&header)),
        ..finding
    }
}

fn scope_of(id: Name, header: Option<&Session>) -> Arc<Scope> {
    let project_path = header.and_then(|header| header.project_path.clone());
    Arc::new(Scope { session_id: Some(id), project_path, ..Scope::default() })
}
