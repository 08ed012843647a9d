//! Which paths are followed, and which files a folder or a pattern stands for.

use globset::{GlobBuilder, GlobMatcher};

use crate::analyze::shell::{Naming, Path, Stage, file_name, has_drive};
use crate::catalog::findings::FINDINGS;

/// A folder's files, or those that fit a pattern and the files in such folders.
pub struct Members {
    /// What all their keys start with.
    pub start: String,
    pattern: Option<Option<GlobMatcher>>,
}

/// The files that a program such as `tar` or `rsync` is told to leave out.
#[derive(Default)]
pub struct Exclusions {
    patterns: Vec<GlobMatcher>,
    /// Some are listed in a file.
    is_unknown: bool,
}

/// A path that depends on a variable is followed if that is the same in every call.
pub fn is_followed(path: &Path) -> bool {
    let is_fixed = |(first, rest): (&str, &str)| {
        FINDINGS.fixed_variables.iter().any(|it| it.eq_ignore_ascii_case(first))
            && !rest.contains(['$', '%', '`'])
    };
    path.naming != Naming::Unknown || path.text.split_once('/').is_some_and(is_fixed)
}

/// Windows ignores letter case.
pub fn key(path: &str) -> String {
    match path.starts_with(['$', '%']) {
        true => path.to_lowercase().replace(['{', '}'], ""),
        false if has_drive(path) => path.to_lowercase(),
        false => path.to_owned(),
    }
}

impl Members {
    pub fn of(path: &str) -> Self {
        let key = key(path);
        match key.find(['*', '?', '[']) {
            Some(at) => Self { start: key[..at].to_owned(), pattern: Some(matcher(&key)) },
            None => Self { start: key + "/", pattern: None },
        }
    }

    /// `key` has [`Self::start`].
    pub fn has(&self, key: &str) -> bool {
        let Some(pattern) = &self.pattern else { return true };
        // A wildcard does not match the dot that starts a name.
        let is_hidden = self.start.ends_with('/') && key[self.start.len()..].starts_with('.');
        let folders = key.match_indices('/').map(|(end, _)| &key[..end]);
        !is_hidden
            && pattern.as_ref().is_some_and(|it| folders.chain([key]).any(|path| it.is_match(path)))
    }
}

impl Exclusions {
    pub fn of(stage: &Stage) -> Self {
        let mut all = Self::default();
        for (at, word) in stage.words.iter().enumerate().filter(|(_, it)| it.starts_with('-')) {
            let (option, value) = match word.split_once('=') {
                Some((option, value)) => (option, Some(value)),
                None => (&**word, stage.words.get(at + 1).map(String::as_str)),
            };
            let has = |options: &[String]| options.iter().any(|it| it == option);
            all.is_unknown |= has(&FINDINGS.exclude_list_options);
            // Only its last name is compared.
            let pattern = value.filter(|_| has(&FINDINGS.exclude_options));
            let name = pattern.map(|it| file_name(it.trim_end_matches("/*")));
            all.patterns.extend(name.and_then(matcher));
        }
        all
    }

    /// `below` is a member's path inside its folder.
    pub fn may_have(&self, below: &str) -> bool {
        self.is_unknown
            || below.split('/').any(|name| self.patterns.iter().any(|it| it.is_match(name)))
    }
}

fn matcher(pattern: &str) -> Option<GlobMatcher> {
    Some(GlobBuilder::new(pattern).literal_separator(true).build().ok()?.compile_matcher())
}
