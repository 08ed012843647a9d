//! The lines of raw inputs that are no rollout's: histories and legacy conversations.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::file_for;
use crate::catalog::raw::Format;
use crate::discover::Account;
use crate::discover::raw::{Line, Raw, Stretch};
use crate::model::{Agent, Event, Fact, InStore, Origin, Row, Sink, SourceFile, Span, TurnType};
use crate::parse::legacy::CodeHash;
use crate::parse::stores::{history, partial_if};
use crate::parse::{cut, legacy};
use crate::read::json::Tape;
use crate::timeline::driver::Driver;

/// The line as whole JSON, which a cut one has been made.
pub fn text(stretch: &Stretch, line: &Line) -> io::Result<String> {
    let text = stretch.medium.text(line)?;
    Ok(if stretch.is_cut { cut::complete(&text).unwrap_or_default() } else { text })
}

pub fn origin(stretch: &Stretch, line: &Line, file: &Arc<SourceFile>) -> Origin {
    let span = Span { in_wal: false, offset: line.offset, length: line.length.into() };
    let (offset, in_store) = match stretch.medium.frame {
        Some(frame) => (frame, InStore::InFrame(span)),
        None => (line.offset, InStore::Carved { table: None, spans: vec![span] }),
    };
    Origin { offset: Some(offset), in_store: Some(in_store.into()), ..Origin::whole(file) }
}

/// Each with whether it is of a history, and not of the index of sessions. A line that cannot be
/// read again is reported if `reports`.
pub fn history_rows(
    raw: &Raw,
    account: &Account,
    driver: &mut Driver,
    reports: bool,
) -> io::Result<Vec<(Row, bool)>> {
    let files = Vec::from_iter(raw.inputs.iter().map(|input| file_for(account, &input.file)));
    let (mut rows, mut tape) = (Vec::new(), Tape::default());
    for stretch in &raw.stretches {
        let read = match stretch.format {
            Format::History => history::entry,
            Format::Index => history::naming,
            _ => continue,
        };
        let file = &files[stretch.medium.input];
        for line in &stretch.lines {
            match text(stretch, line) {
                Ok(text) => {
                    let row = tape.parse(&text).map(|json| read(json, origin(stretch, line, file)));
                    let row = row.ok().filter(|row| row.event != Event::UnknownRecord);
                    let row = row.map(|row| partial_if(stretch.is_cut, row));
                    rows.extend(row.map(|row| (row, stretch.format == Format::History)));
                }
                Err(cause) if reports => driver.emit([Row::unreadable(cause, file)])?,
                Err(_) => {}
            }
        }
    }
    rows.sort_by_key(|(row, _)| (row.origin.file.path.clone(), row.timestamp()));
    Ok(rows)
}

/// A conversation is named and dated only by its file's name, so these rows are neither.
/// `kernel_code` has had its rows already.
pub fn read_legacy(raw: &Raw, kernel_code: &[CodeHash], driver: &mut Driver) -> io::Result<()> {
    let mut logged = HashMap::<_, usize>::default();
    kernel_code.iter().for_each(|&code| *logged.entry(code).or_default() += 1);
    for run in raw.stretches.chunk_by(Stretch::is_in_run_of) {
        if run[0].format != Format::Legacy {
            continue;
        }
        let input = SourceFile::clone(&raw.inputs[run[0].medium.input].file);
        let file = Arc::new(SourceFile { agent: Agent::Legacy, ..input });
        let lines = Vec::from_iter(run.iter().flat_map(Stretch::each_line));
        let texts = lines.iter().map(|(stretch, line)| text(stretch, line));
        let texts = match texts.collect::<io::Result<Vec<_>>>() {
            Ok(texts) => texts,
            Err(cause) => {
                driver.emit([Row::unreadable(cause, &file)])?;
                continue;
            }
        };
        for (mut message, &(stretch, line)) in
            legacy::loose_messages(&texts, &file).into_iter().zip(&lines)
        {
            let unmatched = message.python.and_then(|code| logged.get_mut(&code));
            if let Some(unmatched) = unmatched.filter(|unmatched| **unmatched > 0) {
                *unmatched -= 1;
                let calls = message.rows.extract_if(.., |row| row.turn_type() == TurnType::ToolUse);
                calls.for_each(|call| driver.note_duplicate(&call));
            }
            let says_something = |row: &Row| !stretch.is_cut || cut::says_enough(row);
            let placed = |row| Row { origin: origin(stretch, line, &file), ..row };
            let rows = message.rows.into_iter().filter(says_something).map(placed);
            driver.emit(rows.map(|row| partial_if(stretch.is_cut, row)))?;
        }
        driver.fact(Fact::Break)?;
    }
    Ok(())
}
