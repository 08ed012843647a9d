//! What every sum of rows tells: on how many hosts, in how many sessions, and when.

use foldhash::HashSet;

use super::sessions::SessionKey;
use crate::model::{Name, Scope, SourceFile, Timestamp};

#[derive(Default)]
pub struct Spread {
    pub hosts: HashSet<Option<Name>>,
    /// In order, without the hosts that have no name.
    pub host_names: Vec<String>,
    pub sessions: HashSet<SessionKey>,
    pub first: Option<Timestamp>,
    pub last: Option<Timestamp>,
}

impl Spread {
    /// Adds a row, which can stand for a stretch of time.
    pub fn add(&mut self, file: &SourceFile, scope: &Scope, times: &[Option<Timestamp>]) {
        if self.hosts.insert(file.host.clone())
            && let Some(name) = file.host.as_deref()
        {
            let place = self.host_names.partition_point(|other| other.as_str() < name);
            self.host_names.insert(place, name.to_owned());
        }
        self.sessions.extend(scope.session_id.as_ref().map(|id| SessionKey::new(file, id)));
        self.first = times.iter().flatten().copied().chain(self.first).min();
        self.last = times.iter().flatten().copied().chain(self.last).max();
    }
}
