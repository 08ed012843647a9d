//! Where a git remote leads, by what git printed or by the session's header.

use std::sync::LazyLock;

use regex::Regex;

use super::Action;
use crate::analyze::hosts::is_git_address;
use crate::analyze::shell::{Direction, below};
use crate::catalog::programs::Contacts;
use crate::model::{Name, Session};

/// No more of the remotes in one call's output are taken.
const MAX_PRINTED: usize = 32;
/// The remote that a session's header records.
pub const ORIGIN: &str = "origin";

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
}

/// A URL or a local path in git's output.
#[derive(PartialEq)]
pub struct Printed {
    /// An error can be of either.
    pub direction: Option<Direction>,
    pub address: String,
}

impl SessionRemote {
    pub fn of(session: &Session) -> Option<Self> {
        Some(Self { url: session.git_remote.clone()?, folder: session.project_path.clone()? })
    }
}

impl Action {
    /// Where `origin` is taken to lead in `directory`.
    pub(super) fn origin_in(&self, directory: Option<&str>) -> Option<&str> {
        let remote = self.remote.as_ref()?;
        below(&self.full_path(directory?), &remote.folder).map(|_| &*remote.url)
    }

    /// Whether it may have pointed `origin` somewhere else.
    pub fn repoints_origin(&self) -> bool {
        let parts = self.parts().filter(|part| part.executed != Some(false));
        parts.flat_map(|part| part.stages()).any(|stage| {
            stage.known.is_some_and(|it| it.contacts == Some(Contacts::Repoints))
                && stage.words.iter().any(|word| word == ORIGIN)
        })
    }

    pub(super) fn printed_remotes(&self) -> Vec<Printed> {
        let mut all = Vec::new();
        for output in self.outputs().map(|output| output.decode()) {
            for found in PRINTED.captures_iter(&output) {
                let direction = match found.get(1).or(found.get(3)).map(|word| word.as_str()) {
                    Some("From") => Some(Direction::Fetch),
                    Some(_) => Some(Direction::Push),
                    None => None,
                };
                let address = found.get(2).or(found.get(4)).map_or("", |it| it.as_str());
                let printed = Printed { direction, address: address.to_owned() };
                let is_place = is_git_address(address) && !address.ends_with(':')
                    || address.starts_with(['/', '.'])
                    || address.starts_with("file://");
                if is_place && all.len() < MAX_PRINTED && !all.contains(&printed) {
                    all.push(printed);
                }
            }
        }
        all
    }
}
