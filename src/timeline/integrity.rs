//! What only a whole account shows: both versions of each conflict, and transcripts that are gone.

use std::collections::BTreeMap;
use std::io;

use foldhash::HashMap;

use super::driver::Driver;
use super::sessions::{SessionState, TranscriptFile};
use crate::discover::{Account, Home};
use crate::model::{
    EventKey, Fact, Fingerprint, Launch, Name, Observation, Origin, Recovery, Row, Session, Sink,
    Timestamp, Transcript,
};
use crate::parse::rollout;

pub fn report(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut by_session = BTreeMap::<Option<Name>, Vec<Row>>::new();
    for row in std::mem::take(&mut driver.conflicts) {
        by_session.entry(row.scope.session_id.clone()).or_default().push(row);
    }
    for (id, rows) in by_session {
        let keys: Vec<_> = rows.iter().filter_map(|row| row.conflicts_with.as_deref()).collect();
        let firsts = rows_again(id.and_then(|id| driver.sessions.get(&id)), &keys);
        for (first, later) in firsts.into_iter().zip(rows) {
            // With no transcript, a hook's rewrite leaves what was asked in the log and what ran in
            // the database.
            let is_from_store = later.conflicts_with.as_ref().is_some_and(|it| it.is_recovered);
            if is_from_store && later.recovered_from == Some(Recovery::Log) {
                continue;
            }
            let origin = later.origin.clone();
            driver
                .fact(Fact::Observation(Observation::Conflict(Box::new((first, later))), origin))?;
        }
    }
    report_lost_since(account, driver)?;
    report_spawned(account, driver)
}

/// The rows of a session's transcripts that had these keys. Their text is not kept, since a
/// conflict is rare, so the files are parsed again.
pub fn rows_again(session: Option<&SessionState>, keys: &[&EventKey]) -> Vec<Option<Row>> {
    let name = |key: &EventKey| (key.content, key.id, key.millis(), key.forms.sent);
    let mut found: HashMap<(Fingerprint, _, _, _), Option<Row>> =
        keys.iter().map(|key| (name(key), None)).collect();
    for TranscriptFile { file, source, .. } in session.iter().flat_map(|state| &state.files) {
        if found.values().any(Option::is_none) {
            rollout::read_rows(source, file, |row| {
                if let Some(slot @ None) = found.get_mut(&name(&EventKey::of(&row))) {
                    *slot = Some(row);
                }
            });
        }
    }
    keys.iter().map(|key| found[&name(key)].clone()).collect()
}

/// Transcripts that one collection of a home has, and a later collection of it has not.
fn report_lost_since(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let path = |home: &Home| home.volume.host_path(&home.folder);
    let mut lost = BTreeMap::new();
    for (number, later) in account.homes.iter().enumerate().filter(|(_, home)| home.whole) {
        let is_earlier = |home: &Home| {
            let times = home.volume.collected.zip(later.volume.collected);
            times.is_some_and(|(own, later)| own < later) && path(home) == path(later)
        };
        let earlier: Vec<bool> = account.homes.iter().map(is_earlier).collect();
        if !earlier.contains(&true) {
            continue;
        }
        for (id, SessionState { files, .. }) in driver.sessions.all() {
            if files.iter().all(|file| file.home != number) && !driver.sessions.unread.may_have(id)
            {
                let kept = files.iter().find(|file| earlier[file.home]);
                lost.extend(kept.map(|kept| (id.clone(), Origin::whole(&kept.file))));
            }
        }
    }
    lost.into_iter().try_for_each(|(session_id, origin)| {
        driver.fact(Fact::Observation(Observation::TranscriptRemoved { session_id }, origin))
    })
}

/// Subagents of which nothing is left but the call that started them.
fn report_spawned(account: &Account, driver: &mut Driver) -> io::Result<()> {
    // A transcript that was given alone is not expected to have its subagents beside it.
    let has_whole_home = account.homes.iter().any(|home| home.whole && !home.loose);
    for (id, result) in std::mem::take(&mut driver.spawned) {
        if has_whole_home
            && driver.sessions.header(&id).is_none()
            && driver.sessions.is_selected(&id)
        {
            driver.fact(Fact::Session(Box::new(Session {
                started: Timestamp::from_uuid(&id).or(result.timestamp()),
                project_path: result.scope.project_path.clone(),
                launch: Some(Launch::Subagent),
                parent: result.scope.session_id.clone(),
                ..Session::new(id, result.origin, Transcript::Missing)
            })))?;
        }
    }
    Ok(())
}
