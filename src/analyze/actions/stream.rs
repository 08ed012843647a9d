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
        let mut actions = Actions::default();
        read(&mut |fact| {
            actions.fact(&fact, |action| {
                let bytes = action.weight();
                batcher.push(Some(action), bytes)
            })?;
            if let Fact::Break = fact { batcher.push(None, 0) } else { Ok(()) }
        })
    };
    let prepare = |mut batch: Vec<Option<Action>>| {
        batch.retain(|action| action.as_ref().is_none_or(|action| action.passes(filter)));
        for action in batch.iter().flatten() {
            action.files();
            action.hosts();
            action.permission();
        }
        batch
    };
    batches::run(threads, feed, prepare, out)
}
