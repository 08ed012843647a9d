//! A settings file of any of the products, and the few values that other modules ask of it.

use crate::catalog::locations::Parser;
use crate::catalog::settings::{Dialect, PluginPart, SETTINGS};
use crate::model::{Damage, Name};
use crate::parse::legacy;
use crate::read::document::Document;
use crate::read::tree::{Found, Node, Tree, Value};
use crate::source::Source;

pub struct Config {
    pub(super) tree: Tree,
    pub(super) dialect: &'static Dialect,
    is_unread: bool,
}

impl Config {
    /// Empty if the file cannot be read. That is reported when the file is parsed for its rows.
    pub fn read(source: &Source, parser: Parser) -> Self {
        match Document::read_up_to(source, super::MAX_BYTES) {
            Ok(document) => Self::parse(&document, parser, ""),
            Err(_) => Self::unread(parser),
        }
    }

    pub fn unread(parser: Parser) -> Self {
        Self { is_unread: true, ..Self::parse(&Document::default(), parser, "") }
    }

    /// Whether a failure or a limit has kept some of it from being read.
    pub fn is_partial(&self) -> bool {
        self.is_unread || self.tree.faults.iter().any(|fault| fault.kind == Damage::OverLimit)
    }

    /// Only a legacy profile needs its `file_name` to tell its format.
    pub(super) fn parse(document: &Document, parser: Parser, file_name: &str) -> Self {
        let (tree, dialect) = match parser {
            Parser::Hooks => (Tree::from_json(document), &SETTINGS.agent),
            Parser::PluginManifest | Parser::PluginServers | Parser::PluginHooks => {
                (Tree::from_json(document), &SETTINGS.plugin)
            }
            Parser::DesktopConfig => (Tree::from_json(document), &SETTINGS.desktop),
            Parser::LegacyProfile => (legacy::profile(document, file_name), &SETTINGS.legacy),
            _ => (Tree::from_toml(document), &SETTINGS.agent),
        };
        Self { tree, dialect, is_unread: false }
    }

    /// The value at a dotted key, such as `sqlite_home`.
    pub fn text(&self, key: &str) -> Option<&str> {
        self.tree.root.find(key).pop()?.node.scalar()
    }

    pub fn approval(&self) -> Option<String> {
        self.in_force(self.dialect.approval.as_ref()?)
    }

    pub fn sandbox(&self) -> Option<String> {
        self.in_force(self.dialect.sandbox.as_ref()?)
    }

    /// The projects that it names, as paths on the source host.
    pub fn projects(&self) -> Vec<Name> {
        let root = &self.tree.root;
        let tables = self.dialect.project_tables.iter().flat_map(|key| root.get(key).entries());
        let values = self.dialect.project_paths.iter().flat_map(|key| root.find(key));
        let paths = tables.map(|(path, _)| path.as_str());
        paths.chain(values.filter_map(|found| found.node.scalar())).map(Name::from).collect()
    }

    /// The settings files of subagent roles, as it spells their paths.
    pub fn role_files(&self) -> impl Iterator<Item = &str> {
        let found = self.dialect.role_files.iter().flat_map(|key| self.find(key));
        found.filter_map(|found| found.node.scalar())
    }

    /// Whether it grants, starts or redirects anything.
    pub fn has_settings(&self) -> bool {
        let Dialect { grants, autoruns, providers, .. } = self.dialect;
        let keys = grants.iter().chain(autoruns.iter().map(|autorun| &autorun.key));
        let mut keys = keys.chain(providers.iter().map(|provider| &provider.key));
        keys.any(|key| !self.find(key).is_empty())
    }

    /// The files that hold `part` of the plugin whose manifest this is, below the plugin's folder.
    /// The agent ignores a path that can lead out of it.
    pub fn plugin_files<'a>(&'a self, part: &'a PluginPart) -> Vec<&'a str> {
        let node = self.tree.root.get(&part.key);
        let given = if part.takes_list && !node.items().is_empty() {
            node.items()
        } else {
            std::slice::from_ref(node)
        };
        if given.iter().all(|node| matches!(node.value, Value::Table(_))) {
            return Vec::new();
        }
        let is_inside = |path: &&str| {
            !path.is_empty()
                && !path.starts_with('/')
                && path.split(['/', '\\']).all(|name| name != "..")
        };
        let paths = given.iter().filter_map(|node| node.scalar()?.strip_prefix("./"));
        let paths: Vec<_> = paths.filter(is_inside).collect();
        if paths.is_empty() { vec![&part.default] } else { paths }
    }

    /// What `key` leads to in each profile, and then outside them.
    pub(super) fn find(&self, key: &str) -> Vec<Found<'_>> {
        let in_profiles = self.dialect.profiles.iter().map(|table| format!("{table}.*.{key}"));
        in_profiles.chain([key.to_owned()]).flat_map(|key| self.tree.root.find(&key)).collect()
    }

    fn in_force(&self, key: &str) -> Option<String> {
        let layers = self.chosen_profile().into_iter().chain([&self.tree.root]);
        let value = layers.map(|layer| layer.get(key)).find(|value| value.exists())?;
        Some(value.display(&SETTINGS.withheld))
    }

    fn chosen_profile(&self) -> Option<&Node> {
        Some(self.tree.root.get(self.dialect.profiles.as_ref()?).get(self.text("profile")?))
    }
}
