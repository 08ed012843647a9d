//! Folders that a variable or a setting has moved.

use std::collections::BTreeMap;

use super::candidate::{Basis, Candidate, Owner, SearchResult};
use super::path::EvidencePath;
use super::volume::{HostPath, Reach};
use crate::catalog::locations::{self, HomeKind, Layout, Parser, Pattern, USERS};
use crate::model::Agent;
use crate::parse::files::Config;
use crate::read::document::Document;
use crate::source::Kind;

const MAX_SCRIPT_BYTES: u64 = 4 << 20;
/// The spellings of a user's folder in shells and service units.
const USER_FOLDER: [&str; 8] =
    ["~", "$HOME", "${HOME}", "@{HOME}", "%h", "$env:USERPROFILE", "$env:HOME", "%USERPROFILE%"];

/// Every environment variable that relocates one of the catalog's folders.
pub fn variables() -> Vec<&'static str> {
    let of_places =
        locations::locations().flat_map(|(_, place)| place.moves().map(|moved| moved.0));
    let of_layouts = locations::layouts().iter().filter_map(|layout| layout.variable.as_deref());
    let mut names: Vec<_> = of_places.chain(of_layouts).collect();
    names.sort_unstable();
    names.dedup();
    names
}

pub fn follow_startup_files(owner: &Owner, findings: &mut SearchResult) {
    let Some(folder) = &owner.folder else { return };
    for pattern in &USERS.startup_files {
        for file in owner.volume.find(folder, &pattern.parts).into_iter().flatten() {
            for (name, value) in assignments_in(&file) {
                follow_variable(name, &value, &file.shown(), owner, findings);
            }
        }
    }
}

/// Adds the homes that `name=value`, set in `origin`, leads to.
pub fn follow_variable(
    name: &str,
    value: &str,
    origin: &str,
    owner: &Owner,
    findings: &mut SearchResult,
) {
    findings.variables.entry(origin.into()).or_default().insert(name.into(), value.into());
    let places = locations::locations().flat_map(|(layout, place)| {
        let moves = place.moves().filter(|moved| moved.0 == name);
        moves.map(move |(_, below)| (layout, place.agent, below))
    });
    let layouts = locations::layouts().iter().filter(|it| it.variable.as_deref() == Some(name));
    let sole_agent = sole_agent(owner, findings);
    for (layout, agent, below) in places.chain(layouts.map(|layout| (layout, sole_agent, ""))) {
        let path = if below.is_empty() { value.to_owned() } else { format!("{value}/{below}") };
        let what = below.is_empty().then(|| format!("{origin} sets {name}"));
        if let Some(folder) = locate(&path, None, what, owner, findings) {
            add(owner.candidate(folder, layout, agent, Basis::Relocation), findings);
        }
    }
}

/// Adds the folders that the homes found so far name in their settings, and those of other layouts
/// nested in them.
pub fn follow_settings(findings: &mut SearchResult) {
    let mut next = 0;
    while let Some(candidate) = findings.candidates.get(next) {
        next += 1;
        if candidate.parts.is_some()
            || candidate.basis == Basis::Manifest
            || candidate.layout.companion
        {
            continue;
        }
        let home = candidate.clone();
        let beside =
            |folder, layout| Candidate { folder, layout, basis: Basis::Relocation, ..home.clone() };
        if let Some(nested) = &home.layout.nested
            && let Ok(Some(folder)) = home.owner.volume.at(&home.folder, &nested.folder)
            && let Some(layout) = locations::layout(&nested.layout)
        {
            findings.candidates.push(beside(folder, layout));
        }
        for (layout, what, path) in settings(&home) {
            if let Some(folder) =
                locate(&path, Some(&home.folder), Some(what), &home.owner, findings)
            {
                add(beside(folder, layout), findings);
            }
        }
    }
}

/// Each folder that a home names: its layout, who names it, and its path.
fn settings(home: &Candidate) -> Vec<(&'static Layout, String, String)> {
    let mut named = Vec::new();
    if !matches!(home.layout.kind, HomeKind::Agent | HomeKind::System) {
        return named;
    }
    let files = |pattern: &str| {
        let found = home.owner.volume.find(&home.folder, &Pattern::from(pattern.to_owned()).parts);
        found.into_iter().flatten().filter(|file| file.kind() == Kind::File)
    };
    for file in files("*.toml") {
        let Ok(source) = file.place().source() else { continue };
        let config = Config::read(&source, Parser::Config);
        for layout in locations::layouts() {
            if let Some(key) = &layout.setting
                && let Some(path) = config.text(key)
            {
                named.push((layout, format!("{} sets {key}", file.shown()), path.to_owned()));
            }
        }
    }
    // A snapshot shows the variables of a shell that the agent started.
    if let Some(file) = files("shell_snapshots/*").next_back() {
        for (name, path) in assignments_in(&file) {
            let moved = locations::layouts().iter().find(|it| it.variable.as_deref() == Some(name));
            named.extend(
                moved.map(|layout| (layout, format!("{} sets {name}", file.shown()), path)),
            );
        }
    }
    named
}

/// The folder at `path`. If it is not available and `what` says which setting named it, the user is
/// told.
fn locate(
    path: &str,
    base: Option<&EvidencePath>,
    what: Option<String>,
    owner: &Owner,
    findings: &mut SearchResult,
) -> Option<EvidencePath> {
    let below = |folder: Option<&EvidencePath>, path: &str| {
        let found =
            folder.map_or(Ok(None), |folder| owner.volume.at(folder, &path.replace('\\', "/")));
        found.map(|location| location.filter(|location| owner.volume.holds(location)))
    };
    let found = match below_user_folder(path) {
        Some(rest) => below(owner.folder.as_ref(), rest),
        None if HostPath::of(path).is_some() => owner.volume.resolve(path),
        None => below(base, path),
    };
    match found {
        Ok(Some(folder)) if folder.kind() == Kind::Folder => return Some(folder),
        Ok(_) => findings
            .remarks
            .extend(what.map(|what| format!("{what} to {path}, which was not found"))),
        Err(fault) => findings.fault(fault, owner),
    }
    None
}

/// Adds a home that a user's file named, if the folder is that user's or looks like a home.
/// Otherwise a user could make a privileged run read any folder.
fn add(candidate: Candidate, findings: &mut SearchResult) {
    let volume = &candidate.owner.volume;
    let is_own = match &volume.reach {
        Reach::Owner(owner) => candidate.folder.place().owner() == *owner,
        Reach::Inside(_) => candidate.folder != volume.root,
    };
    let shows =
        |sign: &Vec<Pattern>| sign.iter().all(|path| volume.has(&candidate.folder, &path.parts));
    if is_own || !candidate.layout.is_whole() || candidate.layout.signs.iter().any(shows) {
        findings.candidates.push(candidate);
    } else {
        let cause = "named as a home, but it is not the user's and holds none";
        findings.fault(candidate.folder.fault(cause), &candidate.owner);
    }
}

/// The agent to assume for a variable that both agents obey. It is known only if the user has just
/// one of them.
fn sole_agent(owner: &Owner, findings: &SearchResult) -> Agent {
    let homes = findings.candidates.iter().filter(|candidate| {
        candidate.layout.kind == HomeKind::Agent
            && !candidate.layout.companion
            && candidate.owner.folder == owner.folder
    });
    let agent = homes
        .map(|candidate| candidate.agent)
        .reduce(|a, b| if a == b { a } else { Agent::Unknown });
    agent.unwrap_or(Agent::Unknown)
}

fn below_user_folder(path: &str) -> Option<&str> {
    let rests = USER_FOLDER.iter().filter_map(|spelling| path.strip_prefix(spelling));
    rests.into_iter().find(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
}

fn assignments_in(file: &EvidencePath) -> Vec<(&'static str, String)> {
    let head = file.place().source().and_then(|source| source.head(MAX_SCRIPT_BYTES));
    assignments(Document::decode(&head.unwrap_or_default()).text())
}

/// The values that a script in any common shell assigns to the relocating variables.
fn assignments(script: &str) -> Vec<(&'static str, String)> {
    let names = variables();
    let mut found = Vec::new();
    let mut known = BTreeMap::<&str, String>::new();
    for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
        for &name in &names {
            let Some(mut value) = value_in(line, name) else { continue };
            for (other, earlier) in &known {
                value = value
                    .replace(&format!("${{{other}}}"), earlier)
                    .replace(&format!("${other}"), earlier);
            }
            known.insert(name, value.clone());
            found.push((name, value));
        }
    }
    found
}

fn value_in(line: &str, name: &str) -> Option<String> {
    let (before, after) = line.split_once(name)?;
    if before.ends_with(|c: char| c.is_alphanumeric() || "_${".contains(c)) {
        return None;
    }
    let is_set_command = before.trim_start().starts_with("set") && after.starts_with(' ');
    let value = after.trim_start().strip_prefix('=').or(is_set_command.then_some(after))?;
    let (mut quote, mut word) = (before.chars().next_back().filter(|c| *c == '"'), String::new());
    for c in value.trim_start().chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            None if c.is_whitespace() || c == ';' => break,
            _ => word.push(c),
        }
    }
    let fallback =
        word.strip_prefix(&format!("${{{name}:-")).and_then(|rest| rest.strip_suffix('}'));
    Some(fallback.unwrap_or(&word).to_owned()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_common_shell_sets_a_variable() {
        for line in [
            r#"export INTERPRETER_HOME="$HOME/o i" # moved"#,
            r#"INTERPRETER_HOME=$HOME/"o i"; export INTERPRETER_HOME"#,
            r#"export INTERPRETER_HOME="${INTERPRETER_HOME:-$HOME/o i}""#,
            r#"set -gx INTERPRETER_HOME "$HOME/o i""#,
            r#"setenv INTERPRETER_HOME "$HOME/o i""#,
            r#"$env:INTERPRETER_HOME = "$HOME/o i""#,
            r#"Environment="INTERPRETER_HOME=$HOME/o i""#,
            "XDG_DATA_HOME=$HOME\nINTERPRETER_HOME=\"${XDG_DATA_HOME}/o i\"",
        ] {
            assert_eq!(assignments(line).pop(), Some(("INTERPRETER_HOME", "$HOME/o i".into())));
        }
    }

    #[test]
    fn a_comment_a_use_or_a_longer_name_sets_nothing() {
        let script = "# INTERPRETER_HOME=/a\nOPEN_INTERPRETER_HOME=/b\n[ $INTERPRETER_HOME = /c ]";
        assert_eq!(assignments(script), []);
    }
}
