//! Settings and the other small files of a home, a project and the desktop app.
//!
//! Each is read whole, and each record of it gives one fact.

mod autorun;
mod config;
mod facts;
mod logs;
mod mask;
mod notes;
mod plugin;
mod rules;
mod settings;
mod standing;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use config::Config;
use facts::Facts;
pub use logs::{cloud_task, session_grant};
pub use plugin::{PluginHome, PluginSwitches, plugin_id};

use crate::catalog::locations::Parser;
use crate::model::{Fact, Layer, Name, Origin, Scope};
use crate::read::document::Document;
use crate::source::Artifact;

pub const MAX_BYTES: u64 = 16 << 20;

/// Where a settings file applies.
#[derive(Clone, Debug)]
pub struct Reach {
    pub layer: Layer,
    pub project: Option<Name>,
}

pub fn reads(parser: Parser) -> bool {
    parser_for(parser).is_some()
}

/// The facts in a file of any kind that this module [`reads`]; none in any other.
pub fn parse(artifact: &Artifact, reach: &Reach) -> Vec<Fact> {
    parse_in(&PluginHome::default(), artifact, reach)
}

/// As [`parse`], where the file can be one of a plugin in `home`.
pub fn parse_in(home: &PluginHome, artifact: &Artifact, reach: &Reach) -> Vec<Fact> {
    let Some(parse) = artifact.parser.and_then(parser_for) else {
        return Vec::new();
    };
    match Document::read_up_to(&artifact.source, MAX_BYTES) {
        Ok(document) => {
            let damage = document.damage(&artifact.file);
            let file = File { artifact, document, reach, home };
            let mut facts = Facts::new(&file);
            let _ = parse(&file, &mut facts);
            let mut facts = facts.finish();
            facts.extend(damage.map(Fact::Row));
            facts
        }
        Err(failure) => vec![Fact::Row(failure.row(&artifact.file))],
    }
}

/// It breaks at a limit, for which `Facts` has a row.
type Parse = fn(&File, &mut Facts) -> ControlFlow<()>;

fn parser_for(parser: Parser) -> Option<Parse> {
    Some(match parser {
        Parser::Config
        | Parser::Role
        | Parser::Hooks
        | Parser::PluginManifest
        | Parser::PluginServers
        | Parser::PluginHooks
        | Parser::DesktopConfig
        | Parser::LegacyProfile => settings::parse,
        Parser::Rules => rules::parse,
        Parser::Cron => notes::cron_job,
        Parser::ImportLedger => notes::import_ledger,
        Parser::MemorySummary => notes::memory_summary,
        Parser::DesktopWakeSources => notes::wake_sources,
        _ => return None,
    })
}

/// A file that is being parsed.
struct File<'a> {
    artifact: &'a Artifact,
    document: Document,
    reach: &'a Reach,
    home: &'a PluginHome<'a>,
}

impl File<'_> {
    fn origin(&self, at: usize) -> Origin {
        self.document.origin(&self.artifact.file, at)
    }
}

fn scope(session_id: Option<Name>, project_path: Option<Name>) -> Arc<Scope> {
    Arc::new(Scope { session_id, project_path, ..Scope::default() })
}
