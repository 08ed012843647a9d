//! Text in free space that has lost its record.

use std::io;

use foldhash::HashSet;

use crate::model::{Disposition, EventKey, Fact, Fingerprint, Row, Sink};
use crate::parse::stores::store::Store;
use crate::parse::stores::{Found, in_session, items, partial_if};
use crate::timeline::dedup::{EventIndex, Verdict};
use crate::timeline::driver::Driver;

/// The contents of the whole items among the pieces. They have lost only their session, and another
/// source may have them there.
pub fn loose_contents(stores: &[Store]) -> HashSet<Fingerprint> {
    let pieces = stores.iter().flat_map(Store::loose_text).flatten();
    let rows = pieces.flat_map(|(text, found)| item_rows(&text, &found)).flatten();
    rows.map(|row| EventKey::of(&row).content).collect()
}

pub fn emit(stores: &[Store], loose: &HashSet<Fingerprint>, driver: &mut Driver) -> io::Result<()> {
    let emitted = driver.sessions.all().flat_map(|(_, state)| &state.keys);
    let mut index = EventIndex::new(emitted.filter(|key| loose.contains(&key.content)).copied());
    for store in stores {
        for piece in store.loose_text() {
            let Some((text, found)) = piece else {
                driver.count(Disposition::Duplicate, 1);
                continue;
            };
            store.pieces.strike_out(text.as_bytes());
            let remnant = || vec![found.recovered(items::remnant(&text), &in_session(None), None)];
            let rows = item_rows(&text, &found).unwrap_or_else(remnant);
            // Nothing tells a second event from a second copy here, so each piece is a source.
            index.begin_source();
            let keys: Vec<_> = rows.iter().map(EventKey::of).collect();
            if keys.first().is_some_and(|key| index.verdict(key) == Verdict::Duplicate) {
                driver.count(Disposition::Duplicate, 1);
            } else {
                index.extend(keys);
                driver.emit(rows.into_iter().map(|row| partial_if(true, row)))?;
                driver.fact(Fact::Break)?;
            }
        }
    }
    Ok(())
}

fn item_rows(text: &str, found: &Found) -> Option<Vec<Row>> {
    let (drafts, scope) = (items::loose_item(text)?, in_session(None));
    Some(drafts.into_iter().map(|draft| found.recovered(draft, &scope, None)).collect())
}
