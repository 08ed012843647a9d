//! The harnesses' edit tools, which replace strings exactly as they are given.

use super::{Budget, argument};
use crate::catalog::tools::{ReplaceKeys, StringKeys};
use crate::model::{EditKind, Occurrence, Text};
use crate::read::json::Json;

/// A call's replacements, in one form for all tools.
pub fn read(keys: &ReplaceKeys, arguments: Json) -> Option<(EditKind, Text)> {
    let pair = |object: Json, keys: &StringKeys| {
        Some(
            [argument(object, &keys.old).str()?, argument(object, &keys.new).str()?]
                .map(String::from),
        )
    };
    // If the list has entries, the tool ignores the strings beside it.
    let listed = argument(arguments, &keys.list).items().map(|entry| pair(entry, &keys.entry));
    let mut pairs: Vec<_> = listed.collect::<Option<_>>()?;
    if pairs.is_empty() {
        pairs.push(pair(arguments, &keys.single)?);
    }
    let is_all = argument(arguments, &keys.all).bool() == Some(true);
    let occurrence = if is_all { Occurrence::All } else { keys.occurrence };
    Some((EditKind::Replace(occurrence), serde_json::to_string(&pairs).ok()?.into()))
}

pub fn apply(occurrence: Occurrence, pairs: &str, before: &str) -> Option<String> {
    let pairs: Vec<[String; 2]> = serde_json::from_str(pairs).ok()?;
    let (mut after, mut budget) = (before.to_owned(), Budget::new());
    for [old, new] in &pairs {
        budget.spend(before.len() + after.len())?;
        // The tool counts in the file as it was, but replaces in what the earlier pairs have left.
        let found = before.matches(old).take(2).count();
        if found == 0 || found > 1 && occurrence == Occurrence::Only {
            return None;
        }
        let count = if occurrence == Occurrence::All { after.matches(old).count() } else { 1 };
        budget.spend(count.checked_mul(new.len())?)?;
        after = after.replacen(old, new, count);
    }
    Some(after)
}
