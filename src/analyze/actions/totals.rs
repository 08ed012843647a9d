//! Actions summed by tool.

use std::collections::BTreeMap;

use super::Action;
use crate::analyze::spread::Spread;
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Event, Flag, Name, Outcome, Timestamp};

#[derive(Default)]
pub struct ToolTotals(BTreeMap<(Option<Name>, Event), ToolTotal>);

pub struct ToolTotal {
    tool: Option<Name>,
    event: Event,
    server: Option<Name>,
    calls: u64,
    failed: u64,
    declined: u64,
    spread: Spread,
}

impl ToolTotals {
    /// Of two versions of a call, the first counts.
    pub fn add(&mut self, action: &Action) {
        let Action { call, row, .. } = action;
        if row.flags.contains(Flag::Conflict) {
            return;
        }
        let tool = call.mcp.as_ref().map(|mcp| mcp.name.clone()).or_else(|| call.tool.clone());
        let sum = self.0.entry((tool.clone(), call.event)).or_insert_with(|| ToolTotal {
            tool,
            event: call.event,
            server: call.mcp.as_ref().map(|mcp| mcp.server.clone()),
            calls: 0,
            failed: 0,
            declined: 0,
            spread: Spread::default(),
        });
        sum.calls += 1;
        sum.failed += u64::from(action.outcome() == Some(Outcome::Failed));
        sum.declined += u64::from(action.outcome() == Some(Outcome::Declined));
        sum.spread.add(&row.origin.file, &row.scope, &[row.timestamp()]);
    }

    /// The rarest first: that of the fewest hosts, and then of the fewest calls.
    pub fn into_rows(self) -> Vec<ToolTotal> {
        let mut rows: Vec<_> = self.0.into_values().collect();
        rows.sort_by_key(|row| (row.spread.hosts.len(), row.calls));
        rows
    }
}

impl Table for ToolTotal {
    const NAME: &str = "tool_totals";
    const ABOUT: &str = "What `actions --by tool` gives, the rarest first.";
    const COLUMNS: &[Column<Self>] = columns! {
        "tool": Kind::Name, "The calls' mcp_tool, else their tool_name", |sum| Cell::name(&sum.tool);
        "event": Kind::Word(Event::WORDS), "What kind of calls they are", |sum| Cell::Str(sum.event.as_str());
        "mcp_server": Kind::Name, "As in actions", |sum| Cell::name(&sum.server);
        "calls": Kind::Integer, "Its rows in actions, less those flagged as conflicts",
            |sum| Cell::integer(Some(sum.calls));
        "failed": Kind::Integer, "Those that failed", |sum| Cell::integer(Some(sum.failed));
        "declined": Kind::Integer, "Those that were declined", |sum| Cell::integer(Some(sum.declined));
        "hosts": Kind::Integer, "The machines that they come from",
            |sum| Cell::integer(Some(sum.spread.hosts.len()));
        "sessions": Kind::Integer, "The sessions that they come from",
            |sum| Cell::integer(Some(sum.spread.sessions.len()));
        "first_seen": Kind::Time, "The earliest of them", |sum| Cell::time(sum.spread.first);
        "last_seen": Kind::Time, "The latest", |sum| Cell::time(sum.spread.last);
        "host_names": Kind::List, "Those machines, as far as they have names", |sum| Cell::List(&sum.spread.host_names);
    };
    const BRIEF: &[&str] =
        &["tool", "event", "calls", "failed", "declined", "hosts", "last_seen", "host_names"];
    const SPARE: &[&str] = &["host_names", "last_seen", "declined"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.spread.first
    }
}
