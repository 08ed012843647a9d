//! Actions for a table, with their costly fields worked out on every thread.

use std::io;

use super::{Action, Actions};
use crate::analyze::batches::{self, Batcher, ReadFacts};
use crate::analyze::filter::Filter;
use crate::analyze::waiting::Item;
use crate::model::{Fact, Row};

/// Gives `out` each action that passes `filter`, and `None` where a family of sessions has ended.
pub fn for_each(
    threads: usize,
    filter: &Filter<Row>,
    read: impl ReadFacts,
    out: impl FnMut(Option<Action>) -> io::Result<()>,
) -> io::Result<()> {
    let feed = |batcher: &mut Batcher<Option<Action>>| {
        let mut actions = Actions::with_origins();
        read(&mut |fact| {
            let family_bytes = matches!(fact, Fact::Break).then(|| actions.shared_bytes());
            actions.fact(&fact, |action| {
                let bytes = action.weight();
                batcher.push(Some(action), bytes)
            })?;
            family_bytes.map_or(Ok(()), |bytes| batcher.push(None, bytes))
        })
    };
    let prepare = |mut batch: Vec<Option<Action>>| {
        batch.retain(|action| action.as_ref().is_none_or(|action| action.passes(filter)));
        for action in batch.iter().flatten() {
            action.files();
            action.hosts();
            action.permission();
            action.provenance();
        }
        batch
    };
    batches::run(threads, feed, prepare, out)
}
