//! Where a copy, a move or a link goes.

use crate::analyze::shell::arguments::{Arguments, Word};
use crate::analyze::shell::output::{self};
use crate::analyze::shell::paths::{Naming, Path, below, file_name, resolve};
use crate::catalog::programs::{PROGRAMS, Takes};

use super::{Change, Files, Operation, Usage, is_remote};

impl Files<'_> {
    pub(super) fn rename(&mut self, file: Option<&Word>, name: Option<&Word>) {
        let (Some(&file), Some(name)) = (file, name) else { return };
        let from = self.environment.path(file);
        let naming = if name.expansions.is_literal() { from.naming } else { Naming::Unknown };
        let path =
            Path { text: resolve(&format!("../{}", file_name(name.text)), &from.text), naming };
        let contents = output::file(file, self.environment).map(|piece| vec![piece]);
        self.push(
            path,
            Usage::Change(Change {
                operation: Operation::MoveTo,
                contents,
                source: Some(from),
                may_keep_old: false,
            }),
        );
        self.add(file, Usage::of(Operation::MoveFrom));
    }

    /// Gives the target, if it is on another machine.
    pub(super) fn copy<'a>(
        &mut self,
        arguments: &Arguments<'a>,
        operands: &[Word<'a>],
        operation: Operation,
        folders: &[String],
    ) -> Option<&'a str> {
        let named = arguments.value_of(Takes::Folder).or(arguments.value_of(Takes::Target));
        let (target, sources) = match named {
            Some(target) => (target, operands),
            None => operands.split_last().map(|(&target, sources)| (target, sources))?,
        };
        if is_remote(target.text) {
            let local = sources.iter().filter(|source| !is_remote(source.text));
            local.for_each(|&source| self.add(source, Usage::Upload));
            return Some(target.text).filter(|_| !sources.is_empty());
        }
        // An option such as `--backup` or `--parents` writes other files.
        self.stage.is_opaque |= operation != Operation::Link && !arguments.is_plain();
        let to = self.environment.path(target);
        let is_folder = arguments.has(Takes::Folder)
            || sources.len() > 1 && arguments.program.utility
            || target.text.ends_with(['/', '\\'])
            || matches!(file_name(target.text), "." | ".." | "~" | "$HOME")
            || folders.iter().any(|folder| below(folder, &to.text).is_some())
            || PROGRAMS.folders.iter().any(|end| to.text.ends_with(end));
        for (at, &source) in sources.iter().enumerate() {
            let from = (!is_remote(source.text)).then(|| self.environment.path(source));
            let naming = from.as_ref().map_or(Naming::Exact, |from| from.naming);
            let name = source.text.rsplit(['/', '\\', ':']).find(|it| !it.is_empty());
            let name = from.as_ref().map_or(name.unwrap_or_default(), |it| file_name(&it.text));
            let path = match is_folder {
                // `cp -r a/. b` and `rsync a/ b` copy what is in the folder.
                _ if source.text.ends_with(['.', '/']) => {
                    Path { naming: to.naming.max(Naming::Pattern), ..to.clone() }
                }
                true => Path {
                    text: format!("{}/{name}", to.text.trim_end_matches('/')),
                    naming: naming.max(to.naming),
                },
                false if names_file(file_name(&to.text), name) => to.clone(),
                false => Path { naming: to.naming.max(Naming::FileOrFolder), ..to.clone() },
            };
            let is_copy = arguments.is_plain()
                && operation != Operation::Link
                && from.as_ref() != Some(&path);
            let contents =
                output::file(source, self.environment).filter(|_| is_copy).map(|it| vec![it]);
            if operation != Operation::MoveTo && from.is_some() {
                self.add(source, Usage::Read);
            }
            // `Compress-Archive` puts several files in one.
            let may_keep_old = at > 0 && !is_folder;
            self.push(
                path,
                Usage::Change(Change { operation, contents, source: from, may_keep_old }),
            );
            if operation == Operation::MoveTo {
                self.add(source, Usage::removal(Operation::MoveFrom, is_copy));
            }
        }
        None
    }
}

/// Whether the target of a copy is taken for a file: it has an ending, or the source's own name.
fn names_file(target: &str, source: &str) -> bool {
    let ending = target.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    target == source
        || ending.is_some_and(|(_, ending)| ending.starts_with(|it: char| it.is_ascii_alphabetic()))
}
