//! The files that a stage reads, changes or sends away.

use super::Stage;
use super::arguments::{Arguments, Word};
use super::output::{self, Contents, MAX_FILES, Piece};
use super::paths::{Environment, MAX_PATH, Naming, Path, below, file_name, has_drive, resolve};
use crate::catalog::programs::{Contacts, Operands, PROGRAMS, Takes};
use crate::model::{EditKind, FileEdit, words};
use crate::parse::tool::edit;
use crate::read::shell::{Dialect, Expansions, Redirect};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Touch,
    Delete,
    Upload,
}

words! {
    /// What is done to a file.
    Operation {
        /// It is made, or replaced as a whole.
        Write = "write",
        Append = "append",
        Edit = "edit",
        Copy = "copy",
        MoveTo = "move_to",
        MoveFrom = "move_from",
        Link = "link",
        /// It is made if it is missing, and otherwise keeps its contents.
        Touch = "touch",
        Delete = "delete",
    }
}

#[derive(Clone, Debug)]
pub struct FileUse {
    pub path: Path,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub enum Usage {
    Read,
    Upload,
    Change(Change),
}

#[derive(Clone, Debug)]
pub struct Change {
    pub operation: Operation,
    /// What the file holds afterwards. It is empty for a file that is sure to be gone.
    pub contents: Contents,
    /// The file that is copied, moved or linked to.
    pub source: Option<Path>,
}

impl FileUse {
    pub fn access(&self) -> Access {
        match &self.usage {
            Usage::Read => Access::Read,
            Usage::Upload => Access::Upload,
            Usage::Change(change) => match change.operation {
                Operation::Delete | Operation::MoveFrom => Access::Delete,
                Operation::Touch => Access::Touch,
                _ => Access::Write,
            },
        }
    }
}

impl Usage {
    /// A change that leaves contents which cannot be told.
    pub fn of(operation: Operation) -> Self {
        Self::Change(Change { operation, contents: None, source: None })
    }

    fn removal(operation: Operation, is_sure: bool) -> Self {
        Self::Change(Change { operation, contents: is_sure.then(Vec::new), source: None })
    }
}

/// Notes the files of one stage.
pub struct Files<'a> {
    pub stage: &'a mut Stage,
    pub environment: &'a Environment,
}

impl Files<'_> {
    pub fn add(&mut self, word: Word, usage: Usage) {
        let is_nothing = match self.environment.dialect {
            Dialect::Posix => word.text == "/dev/null",
            // `Env:` and `HKCU:` hold no files.
            Dialect::PowerShell if is_remote(word.text) => true,
            _ => ["nul", "$null", "/dev/null"].iter().any(|it| it.eq_ignore_ascii_case(word.text)),
        };
        if !is_nothing && !matches!(word.text, "" | "-") {
            self.push(self.environment.path(word), usage);
        }
    }

    fn push(&mut self, path: Path, usage: Usage) {
        if path.text.len() <= MAX_PATH && !path.text.contains('\n') {
            self.stage.files.push(FileUse { path, usage });
        } else {
            self.stage.is_opaque = true;
        }
    }

    /// Writes `contents` to a file, or adds them at its end.
    fn write(&mut self, word: Word, appends: bool, contents: &Contents) {
        let own = Piece::File(self.environment.path(word).text);
        // A file that is opened for writing is empty by the time it is read.
        let contents = contents.clone().filter(|pieces| !pieces.contains(&own));
        let (operation, contents) = match appends {
            true => (Operation::Append, contents.map(|pieces| [vec![own], pieces].concat())),
            false => (Operation::Write, contents),
        };
        self.add(word, Usage::Change(Change { operation, contents, source: None }));
    }

    /// `printed` is the stage's output.
    pub fn redirect(&mut self, redirects: &[Redirect], printed: &Contents) {
        let is_only_output = redirects.iter().filter(|it| takes_output(it)).count() == 1;
        for redirect in redirects {
            let Redirect { operator, target, expansions } = redirect;
            let word = Word { text: target, expansions: *expansions };
            if operator.ends_with('&') && target.len() == 1 {
                // It names a descriptor.
            } else if operator.contains('>') {
                let is_printed =
                    is_only_output && takes_output(redirect) && !operator.contains('<');
                self.write(word, operator.contains(">>"), if is_printed { printed } else { &None });
            } else {
                self.add(word, Usage::Read);
            }
        }
    }

    /// What a file tool or a patch does. `is_exact` if the edits are known to the byte.
    pub fn edit(&mut self, edits: Vec<FileEdit>, is_exact: bool) {
        for FileEdit { path, moved_to, kind, text } in edits {
            let word = Word::literal(&path);
            let own = self.environment.path(word);
            let is_known = is_exact && own.naming == Naming::Exact;
            let (operation, piece) = match kind {
                EditKind::Write => (Operation::Write, Some(Piece::Text(text))),
                EditKind::Delete => {
                    self.add(word, Usage::removal(Operation::Delete, true));
                    continue;
                }
                EditKind::Unknown => (Operation::Edit, None),
                EditKind::Append => {
                    (Operation::Append, Some(Piece::Edited(own.text.clone(), kind, text)))
                }
                _ => (Operation::Edit, Some(Piece::Edited(own.text.clone(), kind, text))),
            };
            let contents = piece.filter(|_| is_known).map(|piece| vec![piece]);
            match moved_to {
                Some(target) => {
                    let change =
                        Change { operation: Operation::MoveTo, contents, source: Some(own) };
                    self.add(Word::literal(&target), Usage::Change(change));
                    self.add(word, Usage::removal(Operation::MoveFrom, true));
                }
                None => self.add(word, Usage::Change(Change { operation, contents, source: None })),
            }
        }
    }

    /// Notes what its arguments say of files. `upstream` are the stages whose output it gets, and
    /// `folders` those that the line has made.
    pub fn arguments(
        &mut self,
        arguments: &Arguments,
        input: &Contents,
        upstream: &[Stage],
        folders: &[String],
    ) {
        let from_stdin = self.stage.files_with(Access::Read).cloned().collect::<Vec<_>>();
        let program = arguments.program;
        arguments.values(Takes::Reads).for_each(|word| self.add(word, Usage::Read));
        arguments.values(Takes::Uploads).for_each(|word| self.add(word, Usage::Upload));
        for word in arguments.values(Takes::Writes) {
            match arguments.value_of(Takes::Folder) {
                Some(folder) => self.write_in(folder, word),
                None => self.write(word, false, &None),
            }
        }
        let operands = &*self.operands(arguments);
        let mut each = |usage: Usage| operands.iter().for_each(|&it| self.add(it, usage.clone()));
        let appends = program.appends || arguments.has(Takes::Appends);
        let mut sends_input = program.remote && !arguments.has(Takes::Local);
        let first = arguments.all_operands.first().copied();
        let peer = arguments.value_of(Takes::Host).or(first).map(|word| word.text);
        let mut peer = program.default_host.as_deref().or(peer);
        match program.operands {
            Some(Operands::Edited | Operands::Script) if arguments.has(Takes::InPlace) => {
                each(Usage::of(Operation::Edit));
            }
            Some(Operands::Rewritten) => each(Usage::of(Operation::Edit)),
            // What follows sqlite3's database is SQL.
            Some(Operands::Read | Operands::Edited) => {
                let is_text = |it: &&Word| it.text.contains([';', '(']) && it.text.contains(' ');
                operands.iter().filter(|it| !is_text(it)).for_each(|&it| self.add(it, Usage::Read));
            }
            Some(Operands::Touched) => operands.iter().for_each(|&word| {
                let own = output::file(word, self.environment).filter(|_| arguments.is_plain());
                let change = Change {
                    operation: Operation::Touch,
                    contents: own.map(|it| vec![it]),
                    source: None,
                };
                self.add(word, Usage::Change(change));
            }),
            Some(Operands::Deleted) => {
                each(Usage::removal(Operation::Delete, arguments.is_plain()))
            }
            Some(Operands::Written) => {
                let contents =
                    if arguments.is_plain() && operands.len() <= MAX_FILES { input } else { &None };
                operands.iter().for_each(|&word| self.write(word, appends, contents));
            }
            // New-Item makes a folder, or a file by another name than its path.
            Some(Operands::FirstWritten)
                if arguments.has(Takes::Instead)
                    || arguments
                        .values(Takes::Value)
                        .any(|it| it.text.eq_ignore_ascii_case("directory")) => {}
            Some(Operands::Renamed) => self.rename(
                operands.first(),
                arguments.value_of(Takes::Target).as_ref().or(operands.get(1)),
            ),
            Some(Operands::FirstWritten) => {
                operands.iter().take(1).for_each(|&word| self.write(word, appends, &None));
            }
            Some(Operands::Shared) => {
                each(Usage::Upload);
                (sends_input, peer) = (true, None);
            }
            Some(Operands::Copied) => {
                peer = self.copy(arguments, operands, Operation::Copy, folders)
            }
            Some(Operands::Moved) => {
                peer = self.copy(arguments, operands, Operation::MoveTo, folders)
            }
            Some(Operands::Linked) => {
                peer = self.copy(arguments, operands, Operation::Link, folders)
            }
            Some(Operands::Archived) => self.tar(arguments),
            Some(Operands::Zipped) => {
                operands.iter().skip(1).for_each(|&word| self.add(word, Usage::Read));
                operands.iter().take(1).for_each(|&word| self.write(word, false, &None));
            }
            Some(Operands::Assigned) => {
                operands.iter().for_each(|&word| match word.text.split_once('=') {
                    Some(("if", path)) => self.add(word.part(path), Usage::Read),
                    Some(("of", path)) => self.write(word.part(path), false, &None),
                    _ => {}
                })
            }
            Some(Operands::Patch) => self.patch(operands.first().copied(), input),
            Some(Operands::Fetched) => {
                let url = operands.iter().find(|url| url.text.contains("://")).or(operands.first());
                peer = url.map(|url| url.text);
                sends_input |= self.request(arguments, url.copied().unwrap_or_default());
            }
            _ if program.contacts == Some(Contacts::Names) => {
                sends_input |= operands
                    .iter()
                    .any(|it| is_substituted(it.text) && !it.text.ends_with([')', '`']));
            }
            _ if program.default_host.is_some() => {
                sends_input |= self.request(arguments, Word::default())
            }
            _ => {}
        }
        self.stage.summarises =
            arguments.has(Takes::Counts) || PROGRAMS.summaries.contains(&self.stage.program);
        if sends_input {
            let mut read = passed_on(upstream, self.stage.upstream.start);
            // What a substitution reads for a header or a login is authentication.
            for value in
                arguments.values(Takes::Value).filter(|it| is_substituted(it.text)).take(MAX_FILES)
            {
                let own = read.iter().rposition(|it| value.text.contains(file_name(&it.path.text)));
                own.into_iter().for_each(|at| _ = read.remove(at));
            }
            let sent = read
                .into_iter()
                .chain(&from_stdin)
                .map(|it| FileUse { path: it.path.clone(), usage: Usage::Upload });
            self.stage.files.extend(sent);
            self.stage.sends_from = upstream.iter().map(|stage| stage.program.clone()).collect();
        }
        if sends_input || self.stage.paths(Access::Upload).next().is_some() {
            self.stage.destination = peer.map(str::to_owned);
        }
    }

    /// PowerShell lists paths with commas.
    fn operands<'a>(&self, arguments: &Arguments<'a>) -> Vec<Word<'a>> {
        let is_list = self.environment.dialect == Dialect::PowerShell
            && matches!(
                arguments.program.operands,
                Some(Operands::Deleted | Operands::Read | Operands::Copied)
            );
        let parts = |&word: &Word<'a>| {
            word.text.split(move |letter| is_list && letter == ',').map(move |it| word.part(it))
        };
        let operands = arguments.operands();
        if is_list {
            operands.iter().flat_map(parts).filter(|it| !it.text.is_empty()).collect()
        } else {
            operands.to_vec()
        }
    }

    fn write_in(&mut self, folder: Word, name: Word) {
        let mut environment = self.environment.clone();
        environment.enter(folder);
        Files { stage: self.stage, environment: &environment }.write(name, false, &None);
    }

    fn rename(&mut self, file: Option<&Word>, name: Option<&Word>) {
        let (Some(&file), Some(name)) = (file, name) else { return };
        let from = self.environment.path(file);
        let naming = if name.expansions.is_literal() { from.naming } else { Naming::Unknown };
        let path =
            Path { text: resolve(&format!("../{}", file_name(name.text)), &from.text), naming };
        let contents = output::file(file, self.environment).map(|piece| vec![piece]);
        self.push(
            path,
            Usage::Change(Change { operation: Operation::MoveTo, contents, source: Some(from) }),
        );
        self.add(file, Usage::of(Operation::MoveFrom));
    }

    fn patch(&mut self, operand: Option<Word>, input: &Contents) {
        let (patch, is_exact) = match (operand, input.as_deref()) {
            (Some(word), _) => (word.text.to_owned(), word.expansions.is_literal()),
            // The agent applies a lone patch as it was typed, and a shell what it has expanded.
            (None, Some([Piece::Text(text)])) => {
                let patch = text.decode().into_owned();
                let is_as_typed =
                    self.stage.has_document && self.stage.input.as_ref() == Some(&patch);
                (patch, is_as_typed || !self.stage.has_document)
            }
            (None, _) => (self.stage.input.clone().unwrap_or_default(), false),
        };
        let edits = edit::of_patch(&patch);
        self.stage.is_opaque |= edits.is_empty();
        self.edit(edits, is_exact && !self.environment.is_expanded_outside);
    }

    fn tar(&mut self, arguments: &Arguments) {
        let archive = arguments.value_of(Takes::Archive).unwrap_or_default();
        if !arguments.has(Takes::Creates) {
            return self.add(archive, Usage::Read);
        }
        let mut environment = self.environment.clone();
        arguments.values(Takes::Folder).for_each(|folder| environment.enter(folder));
        let mut members = Files { stage: self.stage, environment: &environment };
        arguments.operands().iter().for_each(|&word| members.add(word, Usage::Read));
        self.write(archive, false, &None);
    }

    /// Gives the target, if it is on another machine.
    fn copy<'a>(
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
        for &source in sources {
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
            self.push(path, Usage::Change(Change { operation, contents, source: from }));
            if operation == Operation::MoveTo {
                self.add(source, Usage::removal(Operation::MoveFrom, is_copy));
            }
        }
        None
    }

    /// Says whether the request's body is its stdin or another command's output.
    fn request(&mut self, arguments: &Arguments, url: Word) -> bool {
        let saves = arguments.program.saves
            && !arguments.has(Takes::Writes)
            && !arguments.has(Takes::Discards);
        if saves || arguments.has(Takes::Saves) {
            let path = url.text.split(['?', '#']).next().unwrap_or_default();
            let below_host = path.split("://").last().and_then(|it| it.split_once('/'));
            let name = below_host.and_then(|(_, path)| path.rsplit('/').next()).unwrap_or_default();
            let other = url.expansions.other || name.contains('$');
            let name =
                Word { text: name, expansions: Expansions { other, ..Expansions::default() } };
            self.write_in(arguments.value_of(Takes::Folder).unwrap_or(Word::literal(".")), name);
        }
        let mut sends_input = arguments.values(Takes::Uploads).any(|path| path.text == "-");
        // A substitution before the path only supplies the server's address.
        let path = url.text.split_once("://").and_then(|(_, rest)| rest.split_once(['/', '?']));
        sends_input |= path
            .is_some_and(|(host, path)| !is_substituted(host) && is_substituted(path))
            && url.expansions.other;
        for word in arguments.values(Takes::Data) {
            let data = word.text;
            let field = data.split_once('=').filter(|(name, _)| !name.contains(['{', '"', '@']));
            let file = field.map_or(data.strip_prefix('@'), |(_, it)| it.strip_prefix(['@', '<']));
            match file.and_then(|file| file.split(';').next()) {
                Some("-") => sends_input = true,
                Some(file) if !file.starts_with('{') => self.add(word.part(file), Usage::Upload),
                _ => sends_input |= data.contains("$(") || data.starts_with(['(', '`']),
            }
        }
        sends_input
    }
}

/// The files whose contents can be in the output of `upstream`, which starts at the stage `first`.
pub fn passed_on(upstream: &[Stage], first: usize) -> Vec<&FileUse> {
    let mut passing: Vec<(usize, &Stage)> = Vec::new();
    for (at, stage) in (first..).zip(upstream) {
        if stage.summarises {
            passing.retain(|(earlier, _)| !stage.upstream.contains(earlier));
        } else {
            passing.push((at, stage));
        }
    }
    passing.into_iter().flat_map(|(_, stage)| stage.files_with(Access::Read)).collect()
}

fn is_substituted(text: &str) -> bool {
    text.contains("$(") || text.contains('`')
}

/// Whether it sends stdout somewhere.
pub fn takes_output(redirect: &Redirect) -> bool {
    redirect.operator.contains('>')
        && !redirect.operator.starts_with(['0', '2', '3', '4', '5', '6', '7', '8', '9'])
}

/// As in `host:path` and `s3://bucket`.
pub fn is_remote(operand: &str) -> bool {
    let first = operand.split('/').next().unwrap_or_default();
    first.contains(':') && !has_drive(operand) && !operand.starts_with("$env:")
}

/// Whether the target of a copy is taken for a file: it has an ending, or the source's own name.
fn names_file(target: &str, source: &str) -> bool {
    let ending = target.rsplit_once('.').filter(|(stem, _)| !stem.is_empty());
    target == source
        || ending.is_some_and(|(_, ending)| ending.starts_with(|it: char| it.is_ascii_alphabetic()))
}
