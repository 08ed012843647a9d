//! Folders that a variable or a setting has moved. These only add to the places that are read.

use std::io;

use foldhash::HashSet;

use super::candidate::{Basis, Candidate, Owner, SearchResult};
use super::path::{EvidencePath, SPECIAL};
use super::startup::{MAX_EXPANSION_BYTES, Script};
use super::volume::HostPath;
use crate::catalog::locations::{self, HomeKind, Layout, Parser, Pattern, USERS};
use crate::model::Agent;
use crate::parse::files::Config;
use crate::read::document::Document;
use crate::source::Kind;

const MAX_SCRIPT_BYTES: u64 = 4 << 20;
/// How many different values are followed from one account's start-up files, or from one home.
const MAX_RELOCATIONS: usize = 256;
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

/// Follows what one account's environment, start-up files or home names.
pub struct Relocations<'a> {
    owner: &'a Owner,
    /// The home whose settings are followed.
    home: Option<&'a Candidate>,
    /// The agent of a folder that both agents can be told to use.
    agent: Agent,
    results: &'a mut SearchResult,
    /// Each variable or setting with its value.
    followed: HashSet<(&'static str, String)>,
}

pub fn follow_startup_files(owner: &Owner, homes: &[Candidate], results: &mut SearchResult) {
    let Some(folder) = &owner.folder else { return };
    let (mut relocations, names) = (Relocations::new(owner, homes, results), variables());
    let may_be_windows = cfg!(windows) || !owner.volume.is_live();
    let of_windows = if may_be_windows { &USERS.windows_startup_files[..] } else { &[] };
    for pattern in USERS.startup_files.iter().chain(of_windows) {
        for found in owner.volume.find(folder, &pattern.parts) {
            let location = found.as_ref().unwrap_or_else(|fault| &fault.location);
            let target = location.link().and_then(|link| link.link_target().ok());
            let is_file = location.base_of(&pattern.parts) == Some(folder);
            match found {
                // That is how a service is masked.
                _ if target.as_ref().is_some_and(|it| it == "/dev/null") => {}
                Ok(file) if file.kind() == Kind::Folder => {}
                Ok(file) => relocations.follow_script(&file, &names),
                // A folder such as `Documents` can be a link to a disk that is not there.
                Err(_) if target.is_some() && !is_file => {}
                Err(fault) => relocations.results.fault(fault, owner),
            }
        }
    }
}

/// Adds the folders that `home` names in its settings, and that of another layout nested in it.
pub fn follow_settings(home: &Candidate, results: &mut SearchResult) {
    if home.basis == Basis::Manifest || home.layout.companion {
        return;
    }
    let (owner, volume) = (&home.owner, &home.owner.volume);
    if let Some(nested) = &home.layout.nested
        && let Ok(Some(folder)) = volume.at(&home.folder, &nested.folder)
        && let Some(layout) = locations::layout(&nested.layout)
    {
        let basis = if folder.link().is_some() { Basis::Relocation } else { home.basis };
        results.candidates.push(Candidate { folder, layout, basis, ..home.clone() });
    }
    if !matches!(home.layout.kind, HomeKind::Agent | HomeKind::System) {
        return;
    }
    let mut relocations = Relocations {
        home: Some(home),
        agent: home.agent,
        ..Relocations::new(owner, &[], results)
    };
    // What cannot be read here is reported by the walk of the home.
    let files = |pattern: &str| {
        let found = volume.find(&home.folder, &Pattern::from(pattern.to_owned()).parts);
        found.into_iter().flatten().filter(|file| file.kind() == Kind::File)
    };
    for file in files("*.toml") {
        let Ok(source) = volume.source(&file) else { continue };
        let config = Config::read(&source, Parser::Config);
        for layout in locations::layouts() {
            if let Some(key) = &layout.setting
                && let Some(path) = config.text(key)
                && relocations.is_new(key, path, Some(&file))
            {
                relocations.add(layout, home.agent, path, Some(key), Some(&file));
            }
        }
    }
    // A snapshot shows the variables of a shell that the agent started.
    let names: Vec<_> =
        locations::layouts().iter().filter_map(|it| it.variable.as_deref()).collect();
    if let Some(file) = files("shell_snapshots/*").next_back() {
        relocations.follow_script(&file, &names);
    }
}

impl<'a> Relocations<'a> {
    /// `homes` are those at the account's default places.
    pub fn new(owner: &'a Owner, homes: &[Candidate], results: &'a mut SearchResult) -> Self {
        let homes =
            homes.iter().filter(|it| it.layout.kind == HomeKind::Agent && !it.layout.companion);
        let agent = Agent::common_to(homes.map(|home| home.agent)).unwrap_or(Agent::Unknown);
        Self { owner, home: None, agent, results, followed: HashSet::default() }
    }

    /// Adds the homes that `name=value` leads to. It is set in `file`, or else in the environment.
    pub fn follow_variable(
        &mut self,
        name: &'static str,
        value: &str,
        file: Option<&EvidencePath>,
    ) {
        if !self.is_new(name, value, file) {
            return;
        }
        if self.home.is_none() {
            let variables = self.results.variables.entry(origin(file)).or_default();
            variables.insert(name.into(), value.into());
        }
        for (layout, place) in locations::locations() {
            for (_, below) in place.moves().filter(|moved| moved.0 == name) {
                match below {
                    "" => self.add(layout, place.agent, value, Some(name), file),
                    _ => self.add(layout, place.agent, &format!("{value}/{below}"), None, file),
                }
            }
        }
        for layout in locations::layouts().iter().filter(|it| it.variable.as_deref() == Some(name))
        {
            self.add(layout, self.agent, value, Some(name), file);
        }
    }

    fn follow_script(&mut self, file: &EvidencePath, names: &[&'static str]) {
        let read = || {
            if file.kind() == Kind::Special {
                return Err(io::Error::other(SPECIAL));
            }
            self.owner.volume.source(file)?.head(MAX_SCRIPT_BYTES + 1)
        };
        let bytes = match read() {
            Ok(bytes) => bytes,
            Err(cause) => return self.results.fault(file.fault(cause), self.owner),
        };
        if bytes.len() as u64 > MAX_SCRIPT_BYTES {
            let cause =
                format!("only its first {} MiB were searched for a home", MAX_SCRIPT_BYTES >> 20);
            self.results.fault(file.fault(cause), self.owner);
        }
        let document = Document::decode(&bytes);
        if !names.iter().any(|name| document.text().contains(name)) {
            return;
        }
        let script = Script::read(document.text(), self.owner.user.as_deref());
        for (count, (name, value)) in script.values(names).enumerate() {
            if count == MAX_RELOCATIONS {
                return self.report_limit(file);
            }
            match value {
                Ok(value) => self.follow_variable(name, &value, Some(file)),
                Err(_) => {
                    let limit = MAX_EXPANSION_BYTES >> 10;
                    let cause = format!("{name} expands over the limit of {limit} KiB");
                    self.results.fault(file.fault(cause), self.owner);
                }
            }
        }
    }

    fn is_new(&mut self, name: &'static str, value: &str, file: Option<&EvidencePath>) -> bool {
        match file {
            Some(file) if self.followed.len() == MAX_RELOCATIONS => self.report_limit(file),
            _ => return self.followed.insert((name, value.into())),
        }
        false
    }

    fn report_limit(&mut self, file: &EvidencePath) {
        let cause = format!("the folders that it names are over the limit of {MAX_RELOCATIONS}");
        self.results.fault(file.fault(cause), self.owner);
    }

    /// If there is no folder at `path`, and `setting` names just that folder, the user is told.
    fn add(
        &mut self,
        layout: &'static Layout,
        agent: Agent,
        path: &str,
        setting: Option<&str>,
        file: Option<&EvidencePath>,
    ) {
        let (owner, volume) = (self.owner, &self.owner.volume);
        let below = |folder: Option<&EvidencePath>, path: &str| {
            let found = folder.map_or(Ok(None), |it| volume.at(it, &path.replace('\\', "/")));
            found.map(|location| location.filter(|location| volume.holds(location)))
        };
        let found = match below_user_folder(path) {
            Some(rest) => below(owner.folder.as_ref(), rest),
            None if HostPath::of(path).is_some() => volume.resolve(path),
            None => below(self.home.map(|home| &home.folder), path),
        };
        match (found, setting) {
            (Ok(Some(folder)), _) if folder.kind() == Kind::Folder => {
                self.results.candidates.push(Candidate {
                    named: self.home.is_some_and(|home| home.named),
                    named_in: file.cloned(),
                    ..owner.candidate(folder, layout, agent, Basis::Relocation)
                });
            }
            (Ok(_), Some(name)) => {
                let remark = format!("{} sets {name} to {path}, which was not found", origin(file));
                self.results.remarks.push(remark);
            }
            (Ok(_), None) => {}
            (Err(fault), _) => self.results.fault(fault, owner),
        }
    }
}

fn origin(file: Option<&EvidencePath>) -> String {
    file.map_or("environment".into(), |file| file.shown().to_string())
}

fn below_user_folder(path: &str) -> Option<&str> {
    let rests = USER_FOLDER.iter().filter_map(|spelling| path.strip_prefix(spelling));
    rests.into_iter().find(|rest| rest.is_empty() || rest.starts_with(['/', '\\']))
}
