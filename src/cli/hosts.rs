//! What the summary says of each host that was looked at.

use foldhash::HashMap;

use crate::discover::Evidence;
use crate::model::human::count;
use crate::model::{Name, NotRead, Timestamp};

/// Stderr names this many hosts in a line; `--summary` has them all.
const LISTED: usize = 100;

#[derive(serde::Serialize)]
pub struct HostFacts {
    host: Option<String>,
    homes: usize,
    not_read: usize,
    whole: bool,
    collected: Option<Timestamp>,
    roots: Vec<String>,
}

pub fn facts(
    evidence: &Evidence,
    not_read: &[NotRead],
    masked: impl Fn(&str) -> String,
) -> Vec<HostFacts> {
    let homes = evidence.homes().filter(|home| home.is_agents_own());
    let homes = counts(homes.map(|home| &home.volume.host));
    let not_read = counts(not_read.iter().map(|it| &it.host));
    let facts = evidence.hosts.iter().map(|host| HostFacts {
        host: host.name.as_deref().map(&masked),
        homes: homes.get(&host.name).copied().unwrap_or(0),
        not_read: not_read.get(&host.name).copied().unwrap_or(0),
        whole: host.whole,
        collected: host.collected,
        roots: host.searched.iter().map(|volume| masked(&volume.root.shown())).collect(),
    });
    facts.collect()
}

/// One host with a home needs no line. A host that was not read whole is never called clean.
pub fn lines(hosts: &[HostFacts]) -> Vec<String> {
    if matches!(hosts, [only] if only.homes > 0 || only.host.is_none()) {
        return Vec::new();
    }
    let line = |verdict: &str, applies: fn(&&HostFacts) -> bool| {
        let all = hosts.iter().filter(applies).map(|it| it.host.as_deref().unwrap_or("(no name)"));
        let names: Vec<_> = all.collect();
        let more = if names.len() > LISTED { " and more, which --summary lists" } else { "" };
        let (amount, listed) =
            (count(names.len() as u64, "host"), &names[..names.len().min(LISTED)]);
        (!names.is_empty()).then(|| format!("{verdict} on {amount}: {}{more}", listed.join(", ")))
    };
    let lines = [
        line("A home was found", |host| host.homes > 0),
        line("No home was found", |host| host.homes == 0 && host.not_read == 0 && host.whole),
        line(
            "No home was found by a search that may have skipped some accounts or agents",
            |host| host.homes == 0 && host.not_read == 0 && !host.whole,
        ),
        line("No home was found in what could be read", |host| {
            host.homes == 0 && host.not_read > 0
        }),
    ];
    lines.into_iter().flatten().collect()
}

fn counts<'a>(hosts: impl Iterator<Item = &'a Option<Name>>) -> HashMap<&'a Option<Name>, usize> {
    let mut counts = HashMap::default();
    hosts.for_each(|host| *counts.entry(host).or_default() += 1);
    counts
}
