//! Settings and the other small files of a home, a project and the desktop app.
//!
//! Each is read whole, and each record of it gives one fact.

mod autorun;
mod config;
mod logs;
mod mask;
mod notes;
mod rules;
mod settings;
mod standing;

use std::sync::Arc;

pub use config::Config;
pub use logs::{cloud_task, session_grant};

use crate::catalog::locations::Parser;
use crate::model::{Damage, Fact, Layer, Name, Origin, Row, Scope};
use crate::read::document::Document;
use crate::source::Artifact;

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
    let Some(parse) = artifact.parser.and_then(parser_for) else {
        return Vec::new();
    };
    match Document::read(&artifact.source) {
        Ok(document) => {
            let damage = document.damage(&artifact.file);
            let mut facts = parse(&File { artifact, document, reach });
            facts.extend(damage.map(Fact::Row));
            facts
        }
        Err(failure) => vec![Fact::Row(failure.row(&artifact.file))],
    }
}

fn parser_for(parser: Parser) -> Option<fn(&File) -> Vec<Fact>> {
    Some(match parser {
        Parser::Config | Parser::Hooks | Parser::DesktopConfig | Parser::LegacyProfile => {
            settings::parse
        }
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
}

impl File<'_> {
    fn origin(&self, at: usize) -> Origin {
        self.document.origin(&self.artifact.file, at)
    }

    fn damage(&self, at: usize, cause: impl std::fmt::Display) -> Fact {
        Fact::Row(Row::damage(Damage::BadRecord, cause, self.origin(at)))
    }
}

fn scope(session_id: Option<Name>, project_path: Option<Name>) -> Arc<Scope> {
    Arc::new(Scope { session_id, project_path, ..Scope::default() })
}
