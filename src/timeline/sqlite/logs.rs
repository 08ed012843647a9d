//! A session's conversation as the log has it.

use std::io;

use foldhash::HashSet;

use super::records::{Source, StoredRow};
use super::writer::SessionWriter;
use crate::model::{Disposition, EventKey, Fingerprint, Name, Row};
use crate::parse::stores::conversation::Conversation;
use crate::parse::stores::store::Reader;
use crate::parse::stores::{Table, in_session};
use crate::timeline::driver::{Comparison, Driver};

/// One source for each database that has some of `lines`. A line that gives no row is counted here.
pub fn read(
    session: &Name,
    mut lines: Vec<StoredRow>,
    reader: &mut Reader,
    writer: &mut SessionWriter,
) -> io::Result<Vec<Source>> {
    lines.sort_by_key(|line| (line.store, line.order));
    let mut sources = Vec::new();
    for lines in lines.chunk_by(|one, next| one.store == next.store) {
        let (mut conversation, mut inherited) = (Conversation::default(), 0..0);
        for line in lines {
            let first = conversation.rows.len();
            let Some(added) = reader
                .read(line.store, Table::Logs, line.address(), |record, found| {
                    conversation.read(record, found)
                })
                .flatten()
            else {
                writer.driver.count(Disposition::Damaged, 1);
                continue;
            };
            writer.learn(&added.scope);
            if added.rows == 0 {
                writer.driver.count(Disposition::Duplicate, 1);
            } else if added.may_be_inherited {
                match guess_parent(session, &conversation.rows[first..], writer.driver) {
                    None => inherited = first..conversation.rows.len(),
                    parent => {
                        let scope = in_session(parent);
                        let rows = conversation.rows.drain(first..);
                        let rows = rows.map(|row| Row { scope: scope.clone(), ..row });
                        writer.driver.emit_if_new(rows, &mut Comparison::default())?;
                    }
                }
            }
        }
        let mut source = Source::new(conversation.rows);
        source.keys[inherited].iter_mut().for_each(|key| key.may_be_inherited = true);
        sources.push(source);
    }
    Ok(sources)
}

/// Only a transcript names a fork's parent. Without one, the parent is the session that has had
/// most of the `rows` in the first request, if it has had more than half.
fn guess_parent(session: &Name, rows: &[Row], driver: &Driver) -> Option<Name> {
    if driver.sessions.has_transcript(session) {
        return None;
    }
    let contents: Vec<Fingerprint> = rows.iter().map(|row| EventKey::of(row).content).collect();
    let wanted: HashSet<&Fingerprint> = contents.iter().collect();
    let shared = |keys: &[EventKey]| {
        let own = keys.iter().map(|key| key.content).filter(|content| wanted.contains(content));
        let own: HashSet<Fingerprint> = own.collect();
        contents.iter().filter(|content| own.contains(content)).count()
    };
    let others = driver.sessions.all().filter(|(id, _)| *id != session && !id.is_empty());
    let counts = others.map(|(id, state)| (shared(&state.keys), std::cmp::Reverse(id)));
    let (count, id) = counts.max()?;
    (2 * count > rows.len()).then(|| id.0.clone())
}
