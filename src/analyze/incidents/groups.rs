//! Which findings belong together.

use foldhash::HashMap;

use crate::analyze::hunt::{Finding, HuntResult};
use crate::analyze::lists::grouped;
use crate::analyze::sessions::SessionKey;
use crate::analyze::shell::{Access, file_name};
use crate::analyze::tokens;
use crate::catalog::findings::{Check, FINDINGS};
use crate::catalog::rules::{Category, Level};
use crate::model::Name;

/// A crafted header can make a session its own ancestor.
const MAX_ANCESTORS: usize = 256;
/// The length of a session's id, with which a rollout's name ends.
const ID_BYTES: usize = 36;

pub struct Group<'a> {
    /// In order of time.
    pub findings: Vec<&'a Finding>,
    /// The standing conditions of its sessions.
    pub context: Vec<&'a Finding>,
    /// The secrets that its sessions hold, and that were first seen elsewhere.
    pub other_secrets: Vec<&'a Finding>,
    /// It is about a host's settings or other records, and not about what a session did.
    pub is_of_host: bool,
}

/// The families that have findings, as sets that can be joined.
struct Families<'a> {
    result: &'a HuntResult,
    numbers: HashMap<SessionKey, usize>,
    /// For each, a family that it has been joined to, or itself.
    joined: Vec<usize>,
}

pub fn of(result: &HuntResult) -> Vec<Group<'_>> {
    let mut all: Vec<_> = result.findings.iter().collect();
    all.sort_by_key(|finding| (finding.at.is_none(), finding.at));
    let (of_hosts, of_sessions): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| is_of_host(it));
    let mut families = Families { result, numbers: HashMap::default(), joined: Vec::new() };
    let numbered: Vec<_> = of_sessions.into_iter().map(|it| (families.add(it), it)).collect();
    families.join_by_destination(&numbered);
    families.join_by_file(&numbered);
    let mut context = HashMap::<_, Vec<_>>::default();
    for &finding in &of_hosts {
        if let Some(number) = families.of(finding, &finding.scope.session_id) {
            context.entry(families.first(number)).or_default().push(finding);
        }
    }
    let mut other_secrets = HashMap::<_, Vec<_>>::default();
    for finding in result.findings.iter().filter(|it| it.is(Check::SecretExposed)) {
        for session in finding.secret.iter().flat_map(|secret| secret.sessions.keys()) {
            if let Some(number) = families.of(finding, &Some(session.clone())) {
                other_secrets.entry(families.first(number)).or_default().push(finding);
            }
        }
    }
    let by_family =
        grouped(numbered.into_iter().map(|(it, finding)| (families.first(it), finding)));
    let of_sessions = by_family.into_iter().map(|(number, findings)| Group {
        findings,
        context: context.remove(&number).unwrap_or_default(),
        other_secrets: other_secrets.remove(&number).unwrap_or_default(),
        is_of_host: false,
    });
    let by_host =
        grouped(of_hosts.into_iter().map(|it| ((&it.origin.file.host, condition_of(it)), it)));
    let of_hosts = by_host.into_iter().map(|(_, findings)| Group {
        findings,
        context: Vec::new(),
        other_secrets: Vec::new(),
        is_of_host: true,
    });
    of_sessions.chain(of_hosts).collect()
}

pub fn is_full_access(finding: &Finding) -> bool {
    FINDINGS.full_access.iter().any(|&check| finding.is(check))
}

/// What the findings of one host's row have in common.
pub fn condition_of(finding: &Finding) -> &str {
    if is_full_access(finding) { Check::FullAccess.as_str() } else { &finding.rule.id }
}

fn is_of_host(finding: &Finding) -> bool {
    finding.scope.session_id.is_none()
        || finding.rule.category == Category::Configuration && !finding.is(Check::SessionUploaded)
}

impl Families<'_> {
    fn root(&self, finding: &Finding, session: &Name) -> SessionKey {
        let key = |id| SessionKey::new(&finding.origin.file, id);
        let line = std::iter::successors(Some(session), |id| self.result.ancestors.get(&key(id)));
        key(line.take(MAX_ANCESTORS).last().unwrap_or(session))
    }

    fn add(&mut self, finding: &Finding) -> usize {
        let root = self.root(finding, &finding.scope.session_id.clone().unwrap_or_default());
        let number = *self.numbers.entry(root).or_insert(self.joined.len());
        if number == self.joined.len() {
            self.joined.push(number);
        }
        number
    }

    /// The family of a session of the same account as `finding`, if it has findings.
    fn of(&self, finding: &Finding, session: &Option<Name>) -> Option<usize> {
        self.numbers.get(&self.root(finding, session.as_ref()?)).copied()
    }

    fn first(&mut self, mut number: usize) -> usize {
        while self.joined[number] != number {
            self.joined[number] = self.joined[self.joined[number]];
            number = self.joined[number];
        }
        number
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.first(one), self.first(other));
        self.joined[one.max(other)] = one.min(other);
    }

    /// Through a host that one call contacts and another contacts or names. Mild findings do not
    /// count, or everyday hosts would join everything.
    fn join_by_destination(&mut self, numbered: &[(usize, &Finding)]) {
        let calls =
            || numbered.iter().filter(|(_, it)| it.level >= Level::Medium && it.call.is_some());
        let mut first = HashMap::default();
        for &(number, finding) in calls() {
            for host in &finding.hosts {
                first.entry((account_of(finding), host.clone())).or_insert(number);
            }
        }
        for &(number, finding) in calls() {
            let named =
                if finding.is(Check::InstructionFromData) { Vec::new() } else { named_in(finding) };
            for host in named.into_iter().chain(finding.hosts.iter().cloned()) {
                if let Some(&other) = first.get(&(account_of(finding), host)) {
                    self.join(number, other);
                }
            }
        }
    }

    /// Through a file that one wrote and another used. A session writes its own transcript.
    fn join_by_file(&mut self, numbered: &[(usize, &Finding)]) {
        for &(number, finding) in numbered {
            let writer = finding.link.as_ref().and_then(|link| link.session_id.clone());
            let changed = finding.paths.iter().filter(|_| finding.access != Some(Access::Read));
            for session in changed.map(|path| session_of(path)).chain([writer]) {
                if let Some(other) = self.of(finding, &session) {
                    self.join(number, other);
                }
            }
        }
    }
}

/// The words of its excerpt that can be hosts. What ends a path is a file, as in `./transfer.sh`.
fn named_in(finding: &Finding) -> Vec<String> {
    let excerpt = finding.excerpt.decode();
    let words =
        excerpt.split_whitespace().filter(|word| word.contains("://") || !word.contains('/'));
    let mut named: Vec<_> = words.flat_map(|word| tokens::destinations(word, |_| true)).collect();
    named.retain(|name| {
        !finding.paths.iter().any(|path| file_name(path).eq_ignore_ascii_case(name))
    });
    named
}

fn account_of(finding: &Finding) -> [&Option<Name>; 2] {
    [&finding.origin.file.host, &finding.origin.file.user]
}

/// The session whose rollout is at `path`.
fn session_of(path: &str) -> Option<Name> {
    let (name, _) = file_name(path).strip_prefix("rollout-")?.split_once(".jsonl")?;
    Some(name.get(name.len().checked_sub(ID_BYTES)?..)?.into())
}
