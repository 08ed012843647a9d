//! The files in a known program's arguments.

use crate::analyze::shell::Stage;
use crate::analyze::shell::arguments::{Arguments, Word};
use crate::analyze::shell::output::{self, Contents, MAX_FILES, Piece};
use crate::analyze::shell::paths::file_name;
use crate::catalog::programs::{Contacts, Operands, PROGRAMS, Takes};
use crate::parse::tool::edit;
use crate::read::shell::{Dialect, Expansions};

use super::{Access, Change, FileUse, Files, Operation, Usage};

impl Files<'_> {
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
                    may_keep_old: false,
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
                let change = Change {
                    operation: Operation::Write,
                    contents: None,
                    source: None,
                    may_keep_old: true,
                };
                operands.iter().take(1).for_each(|&it| self.add(it, Usage::Change(change.clone())));
            }
            Some(Operands::Converted) => {
                operands.iter().take(1).for_each(|&word| self.add(word, Usage::Read));
                operands.iter().skip(1).take(1).for_each(|&word| self.write(word, false, &None));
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
        self.stage.summarises = arguments.has(Takes::Counts) && !arguments.has(Takes::Reveals)
            || PROGRAMS.summaries.contains(&self.stage.program);
        if sends_input {
            let mut read = passed_on(upstream, self.stage.upstream.start);
            // In `ssh host cat a | curl -T -`, the file is not this machine's.
            for other in upstream.iter().filter(|it| it.is_elsewhere && !self.stage.is_elsewhere) {
                read.retain(|&file| {
                    !other.files.as_ptr_range().contains(&std::ptr::from_ref(file))
                });
            }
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
            let sources = upstream.iter().filter(|stage| !stage.pretends);
            self.stage.sends_from = sources.map(|stage| stage.program.clone()).collect();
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
        let adds = arguments.has(Takes::Appends);
        if !adds && !arguments.has(Takes::Creates) {
            return self.add(archive, Usage::Read);
        }
        let mut environment = self.environment.clone();
        arguments.values(Takes::Folder).for_each(|folder| environment.enter(folder));
        let mut members = Files { stage: self.stage, environment: &environment };
        arguments.operands().iter().for_each(|&word| members.add(word, Usage::Read));
        self.add(archive, Usage::of(if adds { Operation::Edit } else { Operation::Write }));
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
        if stage.summarises || stage.keeps_output {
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
