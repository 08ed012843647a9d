//! What a file tool or a patch does to a file, byte for byte.
//!
//! The results are hashed, so nothing is guessed. A call names neither the agent's release nor its
//! settings, and where those would matter there is no result.

mod chunks;
mod patch;
mod replace;
#[cfg(test)]
mod tests;
mod unified;

use std::borrow::Cow;

use foldhash::HashSet;

use super::argument;
use crate::catalog::tools::{self, Edit};
use crate::model::{Call, EditKind, FileEdit, Text};
use crate::read::json::Tape;
pub(super) use patch::Verb;

/// The bytes that one edit may compare or copy in its searches.
const MAX_SEARCH_BYTES: usize = 64 << 20;

/// The edits of a call that writes files and has no command, in the order in which they are made.
/// They cover all of `call.paths`.
pub fn of_call(call: &Call, arguments: &Text) -> Vec<FileEdit> {
    let mut edits = if call.edits.is_empty() {
        of_arguments(call, &arguments.decode()).unwrap_or_default()
    } else {
        call.edits.clone()
    };
    let mut covered: HashSet<&String> =
        edits.iter().flat_map(|edit| edit.moved_to.iter().chain([&edit.path])).collect();
    let others: Vec<_> =
        call.paths.iter().filter(|path| covered.insert(path)).map(FileEdit::unknown).collect();
    edits.extend(others);
    edits
}

/// The edits of a patch for `apply_patch`, in the order in which they are made.
pub fn of_patch(patch: &str) -> Vec<FileEdit> {
    patch::split(patch).unwrap_or_else(|| {
        super::patch_paths(&patch.into()).into_iter().map(FileEdit::unknown).collect()
    })
}

/// The file's new contents. `None` if the edit does not fit, is not certain, or leaves no file.
pub fn apply(kind: EditKind, text: &str, before: &str) -> Option<String> {
    match kind {
        EditKind::Write => Some(text.to_owned()),
        EditKind::Append => Some([before, text].concat()),
        EditKind::Delete | EditKind::Unknown => None,
        EditKind::Chunks => chunks::apply(text, before),
        EditKind::UnifiedDiff => unified::apply(text, before),
        EditKind::Replace(occurrence) => replace::apply(occurrence, text, before),
    }
}

/// As [`apply`], where `before` may be only some lines of the file. An edit that does not fit takes
/// out what it removes, and puts what it adds at the end.
pub fn approximate(kind: EditKind, text: &str, before: &str) -> String {
    apply(kind, text, before).unwrap_or_else(|| match kind {
        EditKind::Chunks | EditKind::UnifiedDiff => {
            let with = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
            let removed: HashSet<_> = with('-').collect();
            let kept = before.lines().filter(|line| !removed.contains(line));
            kept.chain(with('+')).flat_map(|line| [line, "\n"]).collect()
        }
        EditKind::Replace(_) => {
            let pairs: Vec<(String, String)> = serde_json::from_str(text).unwrap_or_default();
            let removed: HashSet<_> = pairs.iter().flat_map(|(old, _)| old.lines()).collect();
            let kept = before.lines().filter(|line| !removed.contains(line));
            kept.chain(pairs.iter().map(|(_, new)| &**new)).flat_map(|line| [line, "\n"]).collect()
        }
        _ => String::new(),
    })
}

fn of_arguments(call: &Call, input: &str) -> Option<Vec<FileEdit>> {
    let tool = tools::find(call.tool.as_deref()?)?;
    let mut tape = Tape::default();
    let arguments = tape.parse(input).unwrap_or_default();
    let (kind, text) = match tool.edit.as_ref()? {
        Edit::Patch { key } => {
            // With more keys, it can be deepseek-tui's tool of the same name.
            let patch = match arguments.entries().count() {
                0 => Cow::Borrowed(input),
                1 => arguments.get(key).str()?,
                _ => return None,
            };
            return patch::split(&patch);
        }
        Edit::Write { content, mode } => {
            let appends = argument(arguments, mode).is("append");
            let kind = if appends { EditKind::Append } else { EditKind::Write };
            (kind, argument(arguments, content).text()?)
        }
        Edit::Replace(keys) => replace::read(keys, arguments)?,
    };
    Some(vec![FileEdit::new(argument(arguments, &tool.paths).str()?, kind, text)])
}

/// What is left of [`MAX_SEARCH_BYTES`].
struct Budget(usize);

impl Budget {
    fn new() -> Self {
        Self(MAX_SEARCH_BYTES)
    }

    /// `None` once it is used up.
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes)?;
        Some(())
    }
}
