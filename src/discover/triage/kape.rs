//! KAPE: a folder for each drive, a log of the files that it copied, and one of those that it
//! skipped as duplicates. Neither names the host or its zone.

use super::list::FileList;
use super::times::{self, Recorded, Trust};
use super::{Top, Triage};
use crate::model::{LocalTime, Timestamp};
use crate::source::Kind;

const COPY_LOG: &str = "_copylog.csv";
const SKIP_LOG: &str = "_skiplog.csv";

/// Some releases write `.csv` twice.
pub fn is_log(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with(COPY_LOG) || name.contains(SKIP_LOG)
}

pub fn identify(top: Top) -> Option<Triage> {
    let logs = || top.children.iter().filter(|it| it.kind() == Kind::File && is_log(&it.name()));
    let copy_log = logs().find(|log| log.name().to_ascii_lowercase().ends_with(COPY_LOG))?;
    let mut list = FileList::new(top.folder, std::slice::from_ref(top.folder));
    let mut started: Option<Timestamp> = None;
    for log in logs() {
        let mut columns = None;
        // A name on Windows holds no line break, so each line is a row.
        list.read(log, |list, line| {
            let Some(row) = fields(line) else { return };
            let Some(columns) = &columns else { return columns = Some(row) };
            let field = |name| row.get(columns.iter().position(|column| column == name)?);
            let time = |name| LocalTime::parse(field(name)?, "%F %T%.f")?.as_utc();
            started = started.into_iter().chain(time("CopiedTimestamp")).min();
            let recorded = || Recorded {
                modified: time("ModifiedOnUtc"),
                accessed: time("LastAccessedOnUtc"),
                created: time("CreatedOnUtc"),
                ..Recorded::default()
            };
            let Some(path) = field("SourceFile") else { return };
            let is_stored = match field("ModifiedOnUtc") {
                Some(_) => list.record(path, recorded),
                None => list.kind_at(path).is_some(),
            };
            if !is_stored {
                list.lacks(path, field("SourceFileSha1").is_none_or(|hash| !is_of_nothing(hash)));
            }
        });
    }
    let trust = started.map_or(Trust::None, |at| Trust::TimeBefore(times::start(at, copy_log)));
    Some(list.into_triage(trust))
}

fn fields(line: &[u8]) -> Option<csv::StringRecord> {
    // Making a reader takes far longer than splitting a line, and few lines need one.
    if !line.contains(&b'"') {
        return Some(str::from_utf8(line).ok()?.split(',').collect());
    }
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line);
    reader.records().next()?.ok()
}

/// All empty files but one are skipped as duplicates.
fn is_of_nothing(sha1: &str) -> bool {
    sha1.eq_ignore_ascii_case("da39a3ee5e6b4b0d3255bfef95601890afd80709")
}
