//! `schema`: what a table's rows hold.

use std::io::Write;

use clap::builder::PossibleValuesParser;

use super::exit::Exit;
use crate::analyze::actions::Action;
use crate::analyze::sessions::{SessionRow, Total};
use crate::model::Row;
use crate::output::schema::Schema;

/// Every table that a command writes.
fn schemas() -> Vec<Schema> {
    vec![
        Schema::of::<Row>(),
        Schema::of::<Action>(),
        Schema::of::<SessionRow>(),
        Schema::of::<Total>(),
    ]
}

#[derive(clap::Args)]
pub struct Args {
    /// The table to describe
    #[arg(default_value = "timeline")]
    #[arg(value_parser = PossibleValuesParser::new(schemas().iter().map(|schema| schema.title)))]
    table: String,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    for schema in schemas().iter().filter(|schema| schema.title == args.table) {
        writeln!(std::io::stdout(), "{}", serde_json::to_string_pretty(schema)?)?;
    }
    Ok(Exit::Finished)
}
