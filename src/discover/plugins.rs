//! The files that a home's settings point to: those of enabled plugins that say what starts by
//! itself, and the settings of subagent roles.

use std::collections::HashSet;
use std::sync::LazyLock;

use semver::Version;

use super::candidate::{Candidate, Start};
use super::image;
use super::path::{EvidencePath, Fault};
use super::volume::HostPath;
use crate::catalog::locations::{self, Entry, HomeKind, Parser, Pattern, Secrecy};
use crate::catalog::settings::SETTINGS;
use crate::model::Name;
use crate::parse::files::{Config, PluginSwitches, plugin_id};
use crate::source::Kind;

/// The walk would miss them: a plugin's lie in an excluded folder, and a role's can lie anywhere.
///
/// Every file that decides the result is in it, so an archive gives the same result as its disk.
/// A path that could not be looked at is in it too, for the walk to report.
pub fn files(home: &Candidate) -> Vec<Start> {
    let mut search = Search { home, starts: Vec::new(), seen: HashSet::new() };
    let mut switches = PluginSwitches::default();
    for (file, entry) in search.settings_files() {
        let config = search.read(&file, Parser::Config);
        switches.add(&config);
        for path in config.role_files() {
            search.role(&file, path, entry);
        }
    }
    search.plugins(&switches);
    search.starts
}

struct Search<'a> {
    home: &'a Candidate,
    starts: Vec<Start>,
    /// The paths that have been met, each with its entry's id, since settings can name one many times.
    seen: HashSet<(&'static str, Name)>,
}

impl Search<'_> {
    fn settings_files(&self) -> Vec<(EvidencePath, &'static Entry)> {
        static PATTERNS: LazyLock<Vec<(&str, &Entry, Pattern)>> = LazyLock::new(|| {
            let entries = locations::entries().filter(|(_, it)| it.parser == Some(Parser::Config));
            let patterns = entries.flat_map(|(layout, entry)| {
                entry.paths.iter().map(move |path| (&*layout.id, entry, path.clone().into()))
            });
            patterns.collect()
        });
        let Candidate { owner, folder, layout, .. } = self.home;
        let own = PATTERNS.iter().filter(|(id, ..)| *id == layout.id);
        // The walk reports the faults.
        let files = own.flat_map(|(_, entry, pattern)| {
            owner
                .volume
                .find(folder, &pattern.parts)
                .into_iter()
                .flatten()
                .map(|file| (file, *entry))
        });
        files.filter(|(file, _)| file.kind() == Kind::File).collect()
    }

    /// The account chooses `path`, so the file is taken only if it is in the account's folder or in
    /// this home, is no other kind of evidence, and holds a setting or may hold one.
    fn role(&mut self, named_in: &EvidencePath, path: &str, named_by: &Entry) -> Option<()> {
        let Candidate { owner, folder, layout, .. } = self.home;
        let is_role = |it: &&Entry| it.parser == Some(Parser::Role) && it.agent == named_by.agent;
        let entry = layout.entries.iter().find(is_role)?;
        // An archive does not record `owner.folder`. A project can lie in anybody's folder.
        let user_folder = match layout.kind {
            HomeKind::Agent => folder.ancestors().find(|up| image::user_at(up).is_some()),
            _ => None,
        };
        let found = match path.strip_prefix("~/") {
            _ if HostPath::of(path).is_some() => owner.volume.resolve(path),
            Some(below) => owner.volume.at(user_folder?, below),
            None => owner.volume.at(named_in.parent()?, &path.replace('\\', "/")),
        };
        let file = found.ok()?.filter(|file| file.kind() == Kind::File)?;
        let is_in = |base: &EvidencePath| file.place().is_within(base.place());
        if !is_in(folder) && !user_folder.is_some_and(is_in) {
            return None;
        }
        let known = layout.classify(&file.relative_to(folder)).filter(|_| is_in(folder));
        let is_other =
            known.is_some_and(|it| it.parser.is_some() || it.secrecy == Secrecy::Credential);
        let may_count = |config: Config| config.has_settings() || config.is_partial();
        if !is_other
            && self.seen.insert((&entry.id, file.shown()))
            && may_count(self.read(&file, Parser::Role))
        {
            self.starts.push(Start { location: file, entry: Some(entry) });
        }
        Some(())
    }

    fn plugins(&mut self, switches: &PluginSwitches) -> Option<()> {
        let names = &SETTINGS.plugin_files;
        let record = self.home.layout.entries.iter().find(|entry| entry.id == "plugin-records")?;
        let cache = self.at(&self.home.folder, &names.cache, record)?;
        for marketplace in self.subfolders(&cache, record) {
            for plugin in self.subfolders(&marketplace, record) {
                // The vendor's server switches such a plugin on or off, whatever the settings say.
                let is_remote = self.add(&plugin, &names.remote_install, record).is_some();
                if is_remote || switches.enables(&plugin_id(&marketplace.name(), &plugin.name())) {
                    self.plugin(&plugin, record);
                }
            }
        }
        Some(())
    }

    fn plugin(&mut self, plugin: &EvidencePath, record: &'static Entry) -> Option<()> {
        let (names, layout) = (&SETTINGS.plugin_files, self.home.layout);
        let entry = |parser| layout.entries.iter().find(|entry| entry.parser == Some(parser));
        let root = active_version(self.children(plugin, record))?;
        let of_manifest = entry(Parser::PluginManifest)?;
        if let Some(file) = self.add(&root, &names.portable.manifest, record) {
            let manifest = self.read(&file, Parser::PluginManifest);
            let is_portable =
                manifest.text("$schema").is_some_and(|it| it.starts_with(&names.portable.schema));
            if is_portable || manifest.is_partial() {
                self.add(&root, &names.portable.servers, entry(Parser::PluginServers)?);
            }
            // Its format is then not known. Parsing it gives the row that says why.
            if manifest.is_partial() {
                self.push(file, of_manifest);
            }
            if is_portable {
                return Some(());
            }
        }
        let manifest =
            names.manifests.iter().find_map(|path| self.add(&root, path, of_manifest))?;
        let manifest = self.read(&manifest, Parser::PluginManifest);
        for part in &names.parts {
            for path in manifest.plugin_files(part) {
                self.add(&root, &path.replace('\\', "/"), entry(part.parser)?);
            }
        }
        Some(())
    }

    /// Adds the file at `path` below `folder`, if there is one.
    fn add(
        &mut self,
        folder: &EvidencePath,
        path: &str,
        entry: &'static Entry,
    ) -> Option<EvidencePath> {
        let location = self.at(folder, path, entry).filter(|it| it.kind() != Kind::Folder)?;
        self.push(location.clone(), entry);
        Some(location).filter(|it| it.kind() == Kind::File)
    }

    fn subfolders(&mut self, folder: &EvidencePath, entry: &'static Entry) -> Vec<EvidencePath> {
        let children = self.children(folder, entry);
        let followed = children.iter().filter_map(|child| {
            self.or_report(self.home.owner.volume.follow(child).map(Some), entry)
        });
        followed.filter(|child| child.kind() == Kind::Folder).collect()
    }

    fn children(&mut self, folder: &EvidencePath, entry: &'static Entry) -> Vec<EvidencePath> {
        if folder.kind() != Kind::Folder {
            return Vec::new();
        }
        self.home.owner.volume.children(folder).unwrap_or_else(|_| {
            self.push(folder.clone(), entry);
            Vec::new()
        })
    }

    fn at(
        &mut self,
        folder: &EvidencePath,
        path: &str,
        entry: &'static Entry,
    ) -> Option<EvidencePath> {
        self.or_report(self.home.owner.volume.at(folder, path), entry)
    }

    fn or_report(
        &mut self,
        found: Result<Option<EvidencePath>, Fault>,
        entry: &'static Entry,
    ) -> Option<EvidencePath> {
        found.unwrap_or_else(|fault| {
            // The walk meets the home and what is outside the cache by itself.
            let depth = fault.location.below(Some(&self.home.folder)).len();
            if depth >= SETTINGS.plugin_files.cache.split('/').count() {
                self.push(fault.location, entry);
            }
            None
        })
    }

    fn push(&mut self, location: EvidencePath, entry: &'static Entry) {
        if self.seen.insert((&entry.id, location.shown())) {
            self.starts.push(Start { location, entry: Some(entry) });
        }
    }

    fn read(&self, file: &EvidencePath, parser: Parser) -> Config {
        let source = self.home.owner.volume.source(file);
        source.map_or_else(|_| Config::unread(parser), |source| Config::read(&source, parser))
    }
}

/// The folder that the agent loads. It follows no link here.
fn active_version(mut folders: Vec<EvidencePath>) -> Option<EvidencePath> {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-_.+".contains(letter);
    folders.retain(|folder| folder.kind() == Kind::Folder && folder.name().chars().all(is_allowed));
    let preferred = folders.iter().find(|it| it.name() == SETTINGS.plugin_files.preferred_version);
    let highest = || {
        folders.iter().max_by(|one, other| {
            match (Version::parse(&one.name()), Version::parse(&other.name())) {
                (Ok(one), Ok(other)) => one.cmp(&other),
                _ => one.name().cmp(&other.name()),
            }
        })
    };
    preferred.or_else(highest).cloned()
}
