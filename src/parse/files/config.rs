//! A settings file of any of the products, and the few values that other modules ask of it.

use crate::catalog::locations::Parser;
use crate::catalog::settings::{Dialect, SETTINGS};
use crate::model::Name;
use crate::parse::legacy;
use crate::read::document::Document;
use crate::read::tree::{Node, Tree};
use crate::source::Source;

pub struct Config {
    pub(super) tree: Tree,
    pub(super) dialect: &'static Dialect,
}

impl Config {
    /// Empty if the file cannot be read; the timeline is where that is reported.
    pub fn read(source: &Source, parser: Parser) -> Self {
        Self::parse(&Document::read(source).unwrap_or_default(), parser, "")
    }

    /// Only a legacy profile needs its `file_name` to tell its format.
    pub(super) fn parse(document: &Document, parser: Parser, file_name: &str) -> Self {
        let (tree, dialect) = match parser {
            Parser::Hooks => (Tree::from_json(document), &SETTINGS.agent),
            Parser::DesktopConfig => (Tree::from_json(document), &SETTINGS.desktop),
            Parser::LegacyProfile => (legacy::profile(document, file_name), &SETTINGS.legacy),
            _ => (Tree::from_toml(document), &SETTINGS.agent),
        };
        Self { tree, dialect }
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

    fn in_force(&self, key: &str) -> Option<String> {
        let layers = self.chosen_profile().into_iter().chain([&self.tree.root]);
        let value = layers.map(|layer| layer.get(key)).find(|value| value.exists())?;
        Some(value.display(&SETTINGS.withheld))
    }

    fn chosen_profile(&self) -> Option<&Node> {
        Some(self.tree.root.get(self.dialect.profiles.as_ref()?).get(self.text("profile")?))
    }
}
