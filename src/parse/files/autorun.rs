//! A program that a setting starts, in any of the shapes in which settings name one.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::mask;
use crate::model::{SettingKind, Starter, Text, mcp_name};
use crate::parse::tool;
use crate::read::tree::Node;

/// With its secrets masked.
#[derive(Default)]
pub struct Program {
    command: Option<String>,
    url: Option<String>,
    /// What runs, where it is neither of those.
    other: Option<String>,
    notes: Vec<String>,
    /// As in [`SettingKind::Autorun`].
    unshown: u16,
    disabled: bool,
}

impl Program {
    /// From a command line, an argument list, or a table that describes a server or a hook.
    pub fn at(node: &Node, matcher: Option<&str>) -> Option<Self> {
        let windows = first(node, &["commandWindows", "command_windows"]).scalar();
        let mut program = Self {
            command: command_line(node).map(|line| mask::command(&line)),
            url: node.get("url").scalar().map(mask::command),
            other: built_in_handler(node),
            disabled: node.get("enabled").scalar() == Some("false"),
            ..Self::default()
        };
        program.note("id", node.get("id").scalar());
        program.note("matcher", matcher);
        program.note("windows", windows.map(mask::command).as_deref());
        program.note("cwd", node.get("cwd").scalar());
        program.note_names("env", node.get("env"));
        program.note_names("headers", first(node, &["http_headers", "headers"]));
        program.what().is_some().then_some(program)
    }

    /// From `{ <kind> = { endpoint = … } }`. The vendor's own service is named instead.
    pub fn exporter(node: &Node) -> Option<Self> {
        if let Some(name @ "statsig") = node.scalar() {
            return Some(Self { other: Some(name.to_owned()), ..Self::default() });
        }
        let (kind, options) = node.entries().first()?;
        let url = Some(mask::command(options.get("endpoint").scalar()?));
        let mut program = Self { url, ..Self::default() };
        program.note("kind", Some(&mask::command(kind)));
        program.note_names("headers", options.get("headers"));
        Some(program)
    }

    pub fn unshown_script() -> Self {
        Self { other: Some("Python code, not shown".to_owned()), ..Self::default() }
    }

    /// The words for its row, and the same as a typed setting.
    pub fn describe(self, starter: Starter, name: String) -> (String, SettingKind) {
        let mut shown = format!("{name}: {}", self.what().unwrap_or_default());
        let notes =
            self.notes.iter().map(String::as_str).chain(self.disabled.then_some("disabled"));
        shown.extend(notes.map(|note| format!(" [{note}]")));
        let (command, url, enabled) = (self.command.map(Text::from), self.url, !self.disabled);
        let server =
            ["mcp_servers.", "mcpServers."].iter().find_map(|table| name.split_once(table));
        let server = server
            .filter(|_| starter == Starter::McpServer)
            .map(|it| mcp_name(it.1.trim_matches('"')).into());
        (
            shown,
            SettingKind::Autorun {
                starter,
                name,
                server,
                enabled,
                command,
                url,
                unshown: self.unshown,
            },
        )
    }

    fn what(&self) -> Option<&str> {
        self.command.as_deref().or(self.url.as_deref()).or(self.other.as_deref())
    }

    fn note(&mut self, name: &str, value: Option<&str>) {
        let value = value.filter(|value| !value.is_empty());
        self.notes.extend(value.map(|value| format!("{name}={value}")));
    }

    /// Of variables and headers, only the names are safe to show.
    fn note_names(&mut self, name: &str, table: &Node) {
        let mut names: Vec<_> = table.entries().iter().map(|(name, _)| name.as_str()).collect();
        names.sort_unstable();
        let values = Vec::from_iter(names.iter().filter_map(|name| table.get(name).scalar()));
        self.unshown = xxh3_64_with_seed(values.join("\0").as_bytes(), self.unshown.into()) as u16;
        self.note(name, Some(&names.join(",")));
    }
}

fn first<'a>(table: &'a Node, names: &[&str]) -> &'a Node {
    let mut values = names.iter().map(|name| table.get(name));
    values.find(|value| value.exists()).unwrap_or(table.get(""))
}

fn command_line(node: &Node) -> Option<String> {
    let command = match node.entries() {
        [] => node,
        _ => first(node, &["command", "program"]),
    };
    let arguments = node.get("args").items();
    let line = match command.scalar() {
        Some(line) if arguments.is_empty() => line.to_owned(),
        program => {
            let words = command.items().iter().chain(arguments).filter_map(Node::scalar);
            tool::join(&program.into_iter().chain(words).collect::<Vec<_>>()).to_string()
        }
    };
    Some(line).filter(|line| !line.trim().is_empty())
}

/// A hook that calls a tool or a model instead of a command.
fn built_in_handler(hook: &Node) -> Option<String> {
    let text = |name| hook.get(name).scalar();
    match text("type")? {
        "mcp_tool" => Some(format!("MCP tool {}.{}", text("server")?, text("tool")?)),
        kind @ ("prompt" | "agent") => Some(format!("{kind} handler")),
        _ => None,
    }
}
