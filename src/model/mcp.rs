//! One name for an MCP server and for its tools, whichever release recorded them.

use super::Name;

#[derive(Clone, Debug)]
pub struct McpTool {
    pub server: Name,
    /// As `server.tool`.
    pub name: Name,
}

impl McpTool {
    pub fn new(server: &str, tool: &str) -> Option<Self> {
        let (server, tool) = (mcp_name(server), mcp_name(tool));
        (!server.is_empty() && !tool.is_empty())
            .then(|| Self { name: format!("{server}.{tool}").into(), server: server.into() })
    }
}

/// The agent shows the model each name with `_` for any character that is no letter or digit, and
/// some releases record only that form. In a qualified name, a `_` at either end is lost.
pub fn mcp_name(name: &str) -> String {
    let plain = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    match plain.trim_matches('_') {
        "" => name.to_owned(),
        trimmed => trimmed.to_owned(),
    }
}
