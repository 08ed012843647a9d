//! Where a git remote leads, by what git printed or by the session's header.

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::{Action, Basis, Part};
use crate::analyze::hosts::{host_in, is_git_address};
use crate::analyze::shell::{Direction, Naming, Target, Via, below};
use crate::model::{Name, Phrase, Session};

/// After more clones than this in a family of sessions, no folder is taken to have the header's remote.
const MAX_CLONES: usize = 64;
/// No more of the remotes in one call's output are taken.
const MAX_PRINTED: usize = 32;
/// The remote that a session's header records.
const ORIGIN: &str = "origin";

/// A line in which git names a remote. A script can print it inside a JSON string.
static PRINTED: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"(?m)(?:^|"|\\n|\r|\x1b\[[0-9;?]*[A-Za-z])"#;
    let line = r#"(To|From) ([^\s"\\]+)(?:\r?$|\\[rn]|")"#;
    let error = r"(?:fatal: unable to access|error: failed to (push) some refs to) '([^\s']+)'";
    Regex::new(&format!("{start}(?:{line}|{error})")).expect("the pattern is valid")
});

/// The URL of `origin` when a session started, and the folder in which it did.
#[derive(Clone, Debug)]
pub struct SessionRemote {
    url: Name,
    folder: Name,
    /// The folders in it that hold another repository.
    clones: Arc<Vec<String>>,
    /// A call may have pointed `origin` somewhere else.
    is_repointed: bool,
}

/// Follows what an account's calls do to their sessions' remotes.
#[derive(Default)]
pub struct SessionRemotes {
    headers: HashMap<Name, SessionRemote>,
    /// The first ancestor of each fork and subagent. A family shares its folders.
    roots: HashMap<Name, Name>,
    /// By the root of the family.
    clones: HashMap<Name, Arc<Vec<String>>>,
    repointed: HashSet<Name>,
}

impl SessionRemotes {
    pub fn add(&mut self, session: &Session) {
        if let Some(ancestor) = session.ancestor() {
            let root = self.roots.get(ancestor).unwrap_or(ancestor).clone();
            self.roots.insert(session.id.clone(), root);
        }
        if let Some((url, folder)) = session.git_remote.clone().zip(session.project_path.clone()) {
            let remote = SessionRemote { url, folder, clones: Arc::default(), is_repointed: false };
            self.headers.entry(session.id.clone()).or_insert(remote);
        }
    }

    /// The header's remote, and where it no longer holds after `action`.
    pub fn after(&mut self, action: &Action) -> Option<SessionRemote> {
        let session = action.row.scope.session_id.as_ref()?;
        let root = self.roots.get(session).unwrap_or(session);
        // This runs in order on one thread, so only likely calls are parsed.
        static GIT: LazyLock<Phrase> = LazyLock::new(|| Phrase::new("git"));
        static CHANGES: LazyLock<[Phrase; 4]> =
            LazyLock::new(|| ["remote", "clone", "config", "submodule"].map(Phrase::new));
        let after_git = action.call.command.as_ref().and_then(|line| GIT.split(line.as_slice()));
        let may_change =
            after_git.is_some_and(|(_, rest)| CHANGES.iter().any(|it| it.split(rest).is_some()));
        if may_change {
            let parts = action.parts().filter(|part| part.executed != Some(false));
            for folder in parts.flat_map(Part::stages).filter_map(|it| it.other_origin.as_ref()) {
                let clones = self.clones.entry(root.clone()).or_default();
                if folder.naming == Naming::Exact && clones.len() < MAX_CLONES {
                    Arc::make_mut(clones).push(action.full_path(&folder.text));
                } else {
                    self.repointed.insert(root.clone());
                }
            }
        }
        let is_repointed = self.repointed.contains(root);
        let clones = self.clones.get(root).cloned().unwrap_or_default();
        Some(SessionRemote { clones, is_repointed, ..self.headers.get(session)?.clone() })
    }
}

/// A remote as a stage uses it: the direction, its name, and the folder.
pub type Use<'a> = (Direction, &'a str, Option<&'a str>);

pub fn use_of(target: &Target) -> Option<Use<'_>> {
    let Target::Remote { name, direction, directory } = target else { return None };
    Some((*direction, name.as_deref().unwrap_or(ORIGIN), directory.as_deref()))
}

/// A URL or a local path in git's output.
struct Printed {
    /// An error can be of either.
    direction: Option<Direction>,
    address: Arc<str>,
}

impl Printed {
    fn fits(&self, used: Use) -> bool {
        self.direction.is_none_or(|direction| direction == used.0)
    }
}

/// Which of a call's remotes each printed address is. The output does not say which stage printed a line.
#[derive(Default)]
pub struct Remotes<'a> {
    printed: HashMap<Use<'a>, Vec<Arc<str>>>,
    /// The addresses that can be those of several remotes.
    pub unassigned: Vec<Arc<str>>,
}

impl<'a> Remotes<'a> {
    pub fn of(action: &'a Action) -> Self {
        let (mut uses, mut seen, mut named) = (Vec::new(), HashSet::default(), HashSet::default());
        let parts = action.parts().filter(|part| !part.has_item() && part.executed != Some(false));
        for contact in parts.flat_map(Part::stages).flat_map(|stage| &stage.contacts) {
            match &contact.target {
                Target::Address(url) if contact.via == Via::Git => _ = named.insert(bare(url)),
                target => uses.extend(use_of(target).filter(|&used| seen.insert(used))),
            }
        }
        let mut remotes = Self::default();
        if uses.is_empty() {
            return remotes;
        }
        let mut lines = action.printed_remotes();
        lines.retain(|line| !named.contains(bare(&line.address)));
        // A line that names the session's remote belongs to the stages that use that.
        lines.retain(|line| {
            let is_own = |&&used: &&Use| {
                line.fits(used)
                    && action.origin_of(used).is_some_and(|url| bare(url) == bare(&line.address))
            };
            uses.iter().filter(is_own).map(|&used| remotes.assign(used, line)).count() == 0
        });
        let owners = Vec::from_iter(lines.iter().map(|line| remotes.owners(action, &uses, line)));
        for (at, (line, own)) in lines.iter().zip(&owners).enumerate() {
            let alike = |all: &[Vec<Use>]| all.iter().filter(|it| *it == own).count();
            match own[..] {
                [] => {}
                [only] => remotes.assign(only, line),
                // Each has printed one line, in order.
                _ if alike(&owners) == own.len() => remotes.assign(own[alike(&owners[..at])], line),
                _ => remotes.unassigned.push(line.address.clone()),
            }
        }
        remotes.unassigned.retain(|address| is_git_address(address));
        remotes
    }

    /// The remotes that can have printed `line`, and of those the ones about which the least is known.
    fn owners(&self, action: &Action, uses: &[Use<'a>], line: &Printed) -> Vec<Use<'a>> {
        let known =
            |used: &Use| (self.printed.contains_key(used), action.origin_of(*used).is_some());
        let fitting = uses.iter().copied().filter(|&used| line.fits(used));
        let least = fitting.clone().map(|used| known(&used)).min();
        fitting.filter(|used| Some(known(used)) == least).collect()
    }

    fn assign(&mut self, used: Use<'a>, line: &Printed) {
        self.printed.entry(used).or_default().push(line.address.clone());
    }

    /// A local repository gives none.
    pub fn addresses(&self, action: &Action, used: Use<'a>) -> Vec<(Option<Arc<str>>, Basis)> {
        let mut addresses = match self.printed.get(&used) {
            Some(printed) => printed.iter().map(|it| (Some(it.clone()), Basis::Output)).collect(),
            None => vec![(action.origin_of(used).map(Arc::from), Basis::SessionRemote)],
        };
        addresses.retain(|(address, _)| address.as_deref().is_none_or(is_git_address));
        addresses
    }
}

/// A repository's address without the user and the ending, which git leaves out when it prints it.
fn bare(address: &str) -> &str {
    let place = address.rsplit("://").next().and_then(|rest| rest.rsplit('@').next());
    place.unwrap_or(address).trim_end_matches('/').trim_end_matches(".git")
}

impl Action {
    /// Where `origin` is taken to lead in `directory`.
    pub(super) fn origin_in(&self, directory: Option<&str>) -> Option<&str> {
        let remote = self.remote.as_ref()?;
        let is_inside = below(&self.full_path(directory?), &remote.folder).is_some();
        (is_inside && !self.has_other_origin(directory)).then_some(&*remote.url)
    }

    /// Whether a call has given `directory` an `origin` of which the header says nothing.
    pub(super) fn has_other_origin(&self, directory: Option<&str>) -> bool {
        let Some((remote, directory)) = self.remote.as_ref().zip(directory) else { return false };
        let directory = self.full_path(directory);
        remote.is_repointed || remote.clones.iter().any(|it| below(&directory, it).is_some())
    }

    fn origin_of(&self, (_, name, directory): Use) -> Option<&str> {
        if name == ORIGIN { self.origin_in(directory) } else { None }
    }

    fn printed_remotes(&self) -> Vec<Printed> {
        let mut all = Vec::<Printed>::new();
        for output in self.outputs().map(|output| output.decode()) {
            for found in PRINTED.captures_iter(&output) {
                let direction = match found.get(1).or(found.get(3)).map(|word| word.as_str()) {
                    Some("From") => Some(Direction::Fetch),
                    Some(_) => Some(Direction::Push),
                    None => None,
                };
                let address = found.get(2).or(found.get(4)).map_or("", |it| it.as_str());
                // As in `From 10:30`.
                let is_number = |host: String| host.bytes().all(|byte| byte.is_ascii_digit());
                let is_same = |it: &Printed| {
                    bare(&it.address) == bare(address)
                        && it.direction.zip(direction).is_none_or(|(a, b)| a == b)
                };
                let is_place = is_git_address(address)
                    && !address.ends_with(':')
                    && !host_in(address).is_some_and(is_number)
                    || address.starts_with(['/', '.'])
                    || address.starts_with("file://");
                if is_place && all.len() < MAX_PRINTED && !all.iter().any(is_same) {
                    all.push(Printed { direction, address: address.into() });
                }
            }
        }
        all
    }
}
