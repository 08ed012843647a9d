//! IPython's `history.sqlite`, which logs the Python that the tool ran and outlasts `%undo`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::code::{self, CodeHash};
use super::message::code_call;
use crate::model::{
    Detail, InStore, LocalTime, Name, Origin, Recovery, Row, Scope, SourceFile, TimeSource,
    Timestamp, Zone,
};
use crate::read::sqlite::{ALL_ROWS, Database, Error, Record};

/// One run of a kernel that the tool started.
#[derive(Default)]
pub struct Kernel {
    table: Option<Arc<InStore>>,
    started: Option<Timestamp>,
    /// The blocks that a model asked for, in order.
    pub cells: Vec<Cell>,
    is_the_tools: bool,
}

pub struct Cell {
    pub fingerprint: CodeHash,
    code: String,
    rowid: Option<u64>,
}

/// What a database gave before any error.
#[derive(Default)]
pub struct History {
    pub kernels: Vec<Kernel>,
    /// The tool's own set-up, and the person's other work.
    pub other_cells: u64,
    pub error: Option<Error>,
}

pub fn read_kernels(database: &mut Database, zone: Option<&Zone>) -> History {
    let (mut kernels, mut read) = (BTreeMap::<i64, Kernel>::new(), 0);
    let columns = ["session", "source", "source_raw"];
    let layout = database.layout("history").ok().flatten();
    let table = layout.and_then(|layout| layout.in_store("history"));
    let cells = database.scan("history", &columns, ALL_ROWS, |record| {
        read += 1;
        if let Some((cell, is_marked)) = cell(record) {
            let kernel = kernels.entry(record.get("session").int().unwrap_or(0)).or_default();
            kernel.table.clone_from(&table);
            kernel.is_the_tools |= is_marked;
            kernel.cells.extend(Some(cell).filter(|cell| !code::is_setup(&cell.code)));
        }
    });
    kernels.retain(|_, kernel| kernel.is_the_tools);
    let starts = database.scan("sessions", &["session", "start"], ALL_ROWS, |record| {
        if let Some(kernel) = record.get("session").int().and_then(|id| kernels.get_mut(&id)) {
            kernel.started = record.get("start").str().and_then(|start| instant(&start, zone));
        }
    });
    let kernels: Vec<_> = kernels.into_values().collect();
    let kept: usize = kernels.iter().map(|kernel| kernel.cells.len()).sum();
    History { kernels, other_cells: read - kept as u64, error: cells.and(starts).err() }
}

/// A cell that can be the tool's, and whether it bears the tool's marks. The tool marks every
/// block but those with a line for the shell or a magic command.
fn cell(record: &Record) -> Option<(Cell, bool)> {
    let logged = record.get("source_raw").str().or_else(|| record.get("source").str())?;
    let (code, is_marked) = match code::unmarked(&logged) {
        Some(code) => (code, true),
        None if logged.lines().any(|line| line.trim_start().starts_with(['!', '%'])) => {
            (logged.into_owned(), false)
        }
        None => return None,
    };
    let rowid = record.rowid.and_then(|rowid| rowid.try_into().ok());
    Some((Cell { fingerprint: CodeHash::of(&code), code, rowid }, is_marked))
}

/// IPython 8 writes local time; later releases can add an offset.
fn instant(text: &str, zone: Option<&Zone>) -> Option<Timestamp> {
    let local = || LocalTime::parse(&text.replace('T', " "), "%F %T%.f")?.in_zone(zone?);
    Timestamp::parse(text).or_else(local)
}

impl Kernel {
    /// The call that `cell` shows was made. Its output was not logged.
    pub fn recovered(&self, cell: &Cell, session_id: Option<Name>, file: &Arc<SourceFile>) -> Row {
        let call = code_call(Some("python".into()), &cell.code);
        let origin =
            Origin { line: cell.rowid, in_store: self.table.clone(), ..Origin::whole(file) };
        let scope = Arc::new(Scope { session_id, ..Scope::default() });
        let row = Row::in_scope(call.event, cell.code.as_str().into(), origin, scope);
        let row = row.dated(self.started, TimeSource::Session).with(Detail::Call(call));
        Row { recovered_from: Some(Recovery::Database), ..row }
    }
}
