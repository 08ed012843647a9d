//! `schema`: what a table's rows hold.

use std::io::Write;

use clap::builder::PossibleValuesParser;

use super::exit::Exit;
use crate::analyze::actions::{Action, ToolTotal};
use crate::analyze::changes::ChangeRow;
use crate::analyze::cite::Citation;
use crate::analyze::hunt::{Finding, RuleTotal};
use crate::analyze::incidents::Incident;
use crate::analyze::inventory::{FileRow, HomeRow};
use crate::analyze::knowledge::LocationRow;
use crate::analyze::network::{Destination, NetworkRow};
use crate::analyze::sessions::{SessionRow, Total};
use crate::catalog::rules::Rule;
use crate::catalog::tools::Tool;
use crate::collect::checked::Checked;
use crate::collect::verify::Problem;
use crate::model::Row;
use crate::model::table::Table;
use crate::output::schema::Schema;

/// Every table that a command writes.
fn schemas() -> Vec<Schema> {
    vec![
        Schema::of::<Row>(),
        Schema::of::<Action>(),
        Schema::of::<ToolTotal>(),
        Schema::of::<ChangeRow>(),
        Schema::of::<NetworkRow>(),
        Schema::of::<Destination>(),
        Schema::of::<SessionRow>(),
        Schema::of::<Total>(),
        Schema::of::<Finding>(),
        Schema::of::<RuleTotal>(),
        Schema::of::<Incident>(),
        Schema::of::<HomeRow>(),
        Schema::of::<FileRow>(),
        Schema::of::<Problem>(),
        Schema::of::<Checked>(),
        Schema::of::<Citation>(),
        Schema::of::<LocationRow>(),
        Schema::of::<Tool>(),
        Schema::of::<Rule>(),
    ]
}

#[derive(clap::Args)]
pub struct Args {
    /// The table to describe
    #[arg(default_value = "timeline")]
    #[arg(value_parser = PossibleValuesParser::new(schemas().iter().map(|schema| schema.title).chain(["show"])))]
    table: String,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    // As data, a transcript is its session's part of the timeline.
    let table = if args.table.eq_ignore_ascii_case("show") { Row::NAME } else { &args.table };
    for schema in schemas().iter().filter(|schema| schema.title.eq_ignore_ascii_case(table)) {
        writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(schema)?)?;
    }
    Ok(Exit::Finished)
}
