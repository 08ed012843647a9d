//! What the agent notes down about a thread outside its transcript: schedules, imports, memories.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::{Facts, File, mask, scope};
use crate::model::{Damage, Event, Fact, Name, Row, Scope, Text, TimeSource, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::tool;
use crate::read::array::Elements;
use crate::read::json::{Json, Tape};

/// `cron/<thread id>/<job id>.json`
pub fn cron_job(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    let (mut tape, text) = (Tape::default(), file.document.text());
    let job = match tape.parse(text) {
        Ok(job) if job.get("prompt").exists() || job.get("cron").exists() => job,
        Ok(_) => return unparseable(file, facts, text, "not a scheduled task"),
        Err(cause) => return unparseable(file, facts, text, cause),
    };
    let millis = |key| job.get(key).int().and_then(Timestamp::from_millis);
    let mut prefix = format!("scheduled task:{}", fields(job, &["id", "cron", "recurring"]));
    prefix.extend(millis("lastFiredAt").map(|at| format!(" last_fired={at}")));
    let thread = file.artifact.relative.rsplit('/').nth(1).map(Name::from);
    let prompt = job.get("prompt").display().unwrap_or_default();
    let row = quoting(file, Event::Scheduled, &(prefix + " prompt: "), prompt, 0);
    let fact = placed(file, row, scope(thread, None), millis("createdAt"));
    if let Some(cause) = tape.skipped_values() {
        facts.damage(Damage::OverLimit, 0, || cause);
    }
    facts.add(fact)
}

/// The desktop app's scheduled prompts, and the commands that it runs to get one.
pub fn wake_sources(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    records(file, facts, "sources", "threadId", |source, at| {
        let keys = ["id", "kind", "status", "at", "everyMs", "dailyAt", "timeZone", "nextAt"];
        let argv: Vec<_> = source.get("argv").items().filter_map(Json::str).collect();
        let command = mask::command(&tool::join(&argv).decode());
        let (label, words) = match source.get("message").text() {
            Some(message) if argv.is_empty() => ("prompt", message),
            _ => ("command", command.into()),
        };
        let prefix = format!("scheduled task:{} {label}: ", fields(source, &keys));
        let row = quoting(file, Event::Scheduled, &prefix, words, at);
        Some(placed(file, row, scope(Some(source.get("threadId").name()?), None), None))
    })
}

/// `external_agent_session_imports.json`
pub fn import_ledger(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    records(file, facts, "records", "source_path", |record, at| {
        let shown = |key| record.get(key).display().unwrap_or_else(|| "-".into());
        let path = record.get("source_path").str()?;
        let mut text = format!("session imported: {path} sha256={}", shown("content_sha256"));
        let nanos = record.get("source_modified_at").int();
        let modified = nanos.and_then(|nanos| Timestamp::from_millis(nanos / 1_000_000));
        text.extend(modified.map(|at| format!(" source_modified={at}")));
        let row = Row::new(Event::Import, text, file.origin(at));
        let imported = record.get("imported_at").int().and_then(Timestamp::from_secs);
        Some(placed(file, row, scope(record.get("imported_thread_id").name(), None), imported))
    })
}

/// `memories/rollout_summaries/*.md`: header lines, a blank line, then what the model wrote.
pub fn memory_summary(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    let text = file.document.text().trim();
    let header: Vec<_> =
        text.split_inclusive('\n').take_while(|line| !line.trim().is_empty()).collect();
    let summary = text[header.iter().map(|line| line.len()).sum()..].trim();
    let field = |name: &str| {
        let mut pairs = header.iter().filter_map(|line| line.split_once(':'));
        let value = pairs.find(|pair| pair.0.trim() == name)?.1.trim();
        Some(Name::from(value)).filter(|value| !value.is_empty())
    };
    let Some(thread) = field("thread_id") else {
        let cause = || format!("memory summary has no thread_id header: {text}");
        facts.damage(Damage::BadRecord, 0, cause);
        return ControlFlow::Continue(());
    };
    let updated = field("updated_at").and_then(|at| Timestamp::parse(&at));
    let prefix = format!(
        "memory summary: thread {thread} rollout={} (from {}, {}): ",
        field("rollout_path").as_deref().unwrap_or("-"),
        file.artifact.file_name(),
        if updated.is_some() { "updated_at" } else { "file mtime" },
    );
    let row = quoting(file, Event::Memory, &prefix, summary.into(), 0);
    let (session_id, project_path, git_branch) = (Some(thread), field("cwd"), field("git_branch"));
    let scope = Scope { session_id, project_path, git_branch, ..Scope::default() };
    facts.add(placed(file, row, Arc::new(scope), updated))
}

/// A fact for each object in the array `list`, all of which have `key`. `read` is also given the
/// object's position. Damage to one leaves the rest.
fn records(
    file: &File,
    facts: &mut Facts,
    list: &str,
    key: &'static str,
    read: impl Fn(Json, usize) -> Option<Fact>,
) -> ControlFlow<()> {
    let text = file.document.text();
    let after_name = text.split(&format!("\"{list}\"")).skip(1).find_map(|after| {
        let inside = after.trim_start().strip_prefix(':')?.trim_start().strip_prefix('[')?;
        Some(&text[file.document.position_of(inside)..])
    });
    let Some(inside) = after_name else {
        return unparseable(file, facts, text, format!("no list of {list}"));
    };
    let mut elements = Elements::new(inside, key);
    while let Some(element) = elements.next() {
        let record = match element {
            Ok(record) => record,
            Err(broken) => {
                unparseable(file, facts, broken.text, broken.error)?;
                continue;
            }
        };
        let at = file.document.position_of(record.raw());
        match read(record, at) {
            Some(fact) => facts.add(fact)?,
            None => unparseable(file, facts, record.raw(), format_args!("no {key}"))?,
        }
        if let Some(cause) = elements.skipped_values() {
            facts.damage(Damage::OverLimit, at, || cause);
        }
    }
    ControlFlow::Continue(())
}

/// ` key=value` for each of `keys` that `object` has.
fn fields(object: Json, keys: &[&str]) -> String {
    let field = |key: &&str| {
        let value = object.get(key);
        let plain = value.str().filter(|text| !text.contains(' '));
        value
            .exists()
            .then(|| format!(" {key}={}", plain.unwrap_or_else(|| value.compact().into())))
    };
    keys.iter().filter_map(field).collect()
}

fn quoting(file: &File, event: Event, prefix: &str, words: Text, at: usize) -> Row {
    Draft::quoting(event, prefix, words).place(file.origin(at), Arc::default())
}

/// With its own time if it has one, else with its file's.
fn placed(file: &File, row: Row, scope: Arc<Scope>, recorded: Option<Timestamp>) -> Fact {
    let row = Row { scope, ..row };
    Fact::Row(match recorded {
        Some(_) => row.dated(recorded, TimeSource::Record),
        None => row.dated(file.artifact.source.meta.modified, TimeSource::FileMtime),
    })
}

fn unparseable(
    file: &File,
    facts: &mut Facts,
    text: &str,
    cause: impl std::fmt::Display,
) -> ControlFlow<()> {
    facts.damage(Damage::BadRecord, file.document.position_of(text), || {
        let (name, shown) = (file.artifact.file_name(), mask::command(text.trim()));
        format!("unreadable {name} ({cause}): {shown}")
    });
    ControlFlow::Continue(())
}
