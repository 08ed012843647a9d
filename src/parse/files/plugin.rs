//! A plugin's files, and what a home's settings say of its plugins.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Config;
use crate::catalog::locations::Parser;
use crate::catalog::settings::SETTINGS;
use crate::read::tree::{Node, Value};
use crate::source::Artifact;

/// Which plugins, and which of their MCP servers, a home's settings files switch on or off. What
/// any one file switches on is on, since that file can be the profile in use.
#[derive(Default)]
pub struct PluginSwitches {
    /// By `<name>@<marketplace>`.
    plugins: HashMap<String, bool>,
    /// By the plugin and the server's name.
    servers: HashMap<String, HashMap<String, bool>>,
}

impl PluginSwitches {
    pub fn add(&mut self, config: &Config) {
        let switch = |table: &Node| table.get("enabled").scalar().map(|on| on != "false");
        for (id, plugin) in config.tree.root.get("plugins").entries() {
            *self.plugins.entry(id.clone()).or_default() |= switch(plugin).unwrap_or(true);
            let servers = self.servers.entry(id.clone()).or_default();
            for (name, server) in plugin.get("mcp_servers").entries() {
                if let Some(on) = switch(server) {
                    *servers.entry(name.clone()).or_default() |= on;
                }
            }
        }
    }

    pub fn enables(&self, plugin: &str) -> bool {
        self.plugins.get(plugin).is_some_and(|&on| on)
    }
}

/// The files of the home that a plugin is in.
#[derive(Default)]
pub struct PluginHome<'a> {
    files: &'a [Artifact],
    /// Most homes have no plugin, so their settings are read for this on first use.
    switches: OnceCell<PluginSwitches>,
}

impl<'a> PluginHome<'a> {
    pub fn new(files: &'a [Artifact]) -> Self {
        Self { files, switches: OnceCell::new() }
    }

    /// The servers and hooks in `root`, the tree of one of a plugin's files, laid out as
    /// `plugins.<id>.mcp_servers` and `plugins.<id>.hooks`.
    pub(super) fn as_settings(&self, root: Node, artifact: &Artifact) -> Node {
        let id = id_of(&artifact.relative);
        let (servers, hooks) = match artifact.parser {
            Some(Parser::PluginServers) => (root, Node::default()),
            Some(Parser::PluginHooks) => (Node::default(), root),
            _ => (root.get("mcpServers").clone(), root.get("hooks").clone()),
        };
        let mut entries = vec![("mcp_servers".to_owned(), self.servers(&servers, &id))];
        // A manifest can hold what one hooks file would, or a list of such.
        let hook_files = std::iter::once(&hooks).chain(hooks.items());
        entries.extend(hook_files.map(|file| ("hooks".to_owned(), file.get("hooks").clone())));
        table(vec![("plugins".to_owned(), table(vec![(id, table(entries))]))])
    }

    /// They stand under `mcpServers`, or by themselves.
    fn servers(&self, holder: &Node, plugin: &str) -> Node {
        let wrapped = holder.get("mcpServers");
        let is_wrapped = matches!(wrapped.value, Value::Table(_));
        let mut servers = if is_wrapped { wrapped } else { holder }.entries().to_vec();
        servers.retain_mut(|(name, server)| {
            let Value::Table(entries) = &mut server.value else { return false };
            if let Some(on) = self.switches().servers.get(plugin).and_then(|it| it.get(name)) {
                let value = Value::Bare(on.to_string());
                entries.push(("enabled".to_owned(), Node { at: server.at, value }));
            }
            true
        });
        table(servers)
    }

    fn switches(&self) -> &PluginSwitches {
        self.switches.get_or_init(|| {
            let mut switches = PluginSwitches::default();
            for file in self.files.iter().filter(|file| file.parser == Some(Parser::Config)) {
                switches.add(&Config::read(&file.source, Parser::Config));
            }
            switches
        })
    }
}

/// What settings call the plugin in the folder `<marketplace>/<name>` of the cache.
pub fn plugin_id(marketplace: &str, name: &str) -> String {
    format!("{name}@{marketplace}")
}

fn id_of(relative: &str) -> String {
    let mut names = relative.split('/').skip(SETTINGS.plugin_files.cache.split('/').count());
    plugin_id(names.next().unwrap_or_default(), names.next().unwrap_or_default())
}

fn table(entries: Vec<(String, Node)>) -> Node {
    Node { at: 0, value: Value::Table(entries) }
}
