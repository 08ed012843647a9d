//! Which files a stage reads, writes, deletes or sends away.

use super::Stage;
use super::arguments::Arguments;
use crate::catalog::programs::{Operands, Takes};

/// No file's name is longer.
const MAX_PATH: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Delete,
    Upload,
}

/// `path` with `/` between its parts and `~` for the home, from `directory` if it is relative.
pub fn resolve(path: &str, directory: &str) -> String {
    const HOMES: [&str; 4] = ["$HOME", "${HOME}", "$env:USERPROFILE", "%USERPROFILE%"];
    let mut path = path.replace('\\', "/");
    let first = path.split('/').next().unwrap_or_default();
    if HOMES.iter().any(|home| home.eq_ignore_ascii_case(first)) {
        path.replace_range(..first.len(), "~");
    }
    if !(directory.is_empty() || path.starts_with(['/', '~', '$', '%', '`']) || has_drive(&path)) {
        path = format!("{directory}/{path}");
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| !matches!(*last, ".." | "~")) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// The part of `path` below `folder`, which is empty for the folder itself. `None` if it lies outside.
pub fn below(path: &str, folder: &str) -> Option<String> {
    let (path, folder) = (resolve(path, ""), resolve(folder, ""));
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(String::new()) } else { rest.strip_prefix('/').map(str::to_owned) }
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':'] | [_, b':', b'/' | b'\\', ..])
}

/// As in `host:path` and `s3://bucket`.
fn is_remote(operand: &str) -> bool {
    let first = operand.split('/').next().unwrap_or_default();
    first.contains(':') && !has_drive(operand) && !operand.starts_with("$env:")
}

impl Stage {
    pub fn paths(&self, wanted: Access) -> impl Iterator<Item = &str> {
        self.files.iter().filter(move |(access, _)| *access == wanted).map(|(_, path)| &**path)
    }

    pub(super) fn touch(&mut self, access: Access, path: &str) {
        let is_file = !matches!(path, "" | "-" | "/dev/null" | "$null") && !path.contains('\n');
        if is_file && path.len() <= MAX_PATH {
            self.files.push((access, resolve(path, &self.directory)));
        }
    }

    pub(super) fn redirect(&mut self, operator: &str, target: &str) {
        let is_descriptor = operator.ends_with('&') && target.len() == 1;
        if !is_descriptor {
            self.touch(if operator.contains('>') { Access::Write } else { Access::Read }, target);
        }
    }

    /// Notes what its arguments say of files. `upstream` are the stages whose output it gets.
    pub(super) fn note_files(&mut self, arguments: &Arguments, upstream: &[Self]) {
        let from_stdin: Vec<String> = self.paths(Access::Read).map(str::to_owned).collect();
        let options = [
            (Takes::Reads, Access::Read),
            (Takes::Writes, Access::Write),
            (Takes::Uploads, Access::Upload),
        ];
        for (takes, access) in options {
            arguments.values(takes).for_each(|path| self.touch(access, path));
        }
        let operands = arguments.operands();
        let mut each = |access| operands.iter().for_each(|path| self.touch(access, path));
        let mut sends_input = arguments.program.remote;
        let mut peer = arguments.all_operands.first().copied();
        match arguments.program.operands {
            Some(Operands::Edited) if arguments.has(Takes::InPlace) => each(Access::Write),
            Some(Operands::Read | Operands::Edited) => each(Access::Read),
            Some(Operands::Written) => each(Access::Write),
            Some(Operands::Deleted) => each(Access::Delete),
            Some(Operands::Shared) => {
                each(Access::Upload);
                (sends_input, peer) = (true, None);
            }
            Some(Operands::Copied) => peer = self.copy(operands, Access::Read),
            Some(Operands::Moved) => peer = self.copy(operands, Access::Delete),
            Some(Operands::Fetched) => {
                peer = operands.iter().find(|url| url.contains("://")).copied().or(peer);
                sends_input = self.request(arguments, peer.unwrap_or_default());
            }
            _ => {}
        }
        if sends_input {
            let read = upstream.iter().flat_map(|stage| stage.paths(Access::Read));
            let sent = read.map(str::to_owned).chain(from_stdin);
            self.files.extend(sent.map(|path| (Access::Upload, path)));
            self.sends_from = upstream.iter().map(|stage| stage.program.clone()).collect();
        }
        if sends_input || self.paths(Access::Upload).next().is_some() {
            self.destination = peer.map(str::to_owned);
        }
    }

    /// Gives the target, if it is on another machine.
    fn copy<'a>(&mut self, operands: &[&'a str], of_sources: Access) -> Option<&'a str> {
        let (&target, sources) =
            operands.split_last().filter(|(_, sources)| !sources.is_empty())?;
        for source in sources.iter().filter(|source| !is_remote(source)) {
            self.touch(if is_remote(target) { Access::Upload } else { of_sources }, source);
        }
        if is_remote(target) {
            return Some(target);
        }
        let name = sources[0].rsplit(['/', '\\']).next().filter(|_| target.ends_with('/'));
        self.touch(Access::Write, &format!("{target}{}", name.unwrap_or_default()));
        None
    }

    /// Says whether the request's body is its stdin or another command's output.
    fn request(&mut self, arguments: &Arguments, url: &str) -> bool {
        if arguments.has(Takes::Saves) || arguments.program.saves && !arguments.has(Takes::Writes) {
            let name = url.split('?').next().and_then(|url| url.rsplit('/').next());
            self.touch(Access::Write, name.unwrap_or_default());
        }
        let mut sends_input = arguments.values(Takes::Uploads).any(|path| path == "-");
        for data in arguments.values(Takes::Data) {
            let field = data.split_once('=').filter(|(name, _)| !name.contains(['{', '"', '@']));
            let file = field.map_or(data.strip_prefix('@'), |(_, it)| it.strip_prefix(['@', '<']));
            match file.and_then(|file| file.split(';').next()) {
                Some("-") => sends_input = true,
                Some(file) if !file.starts_with('{') => self.touch(Access::Upload, file),
                _ => sends_input |= data.contains("$(") || data.starts_with(['(', '`']),
            }
        }
        sends_input
    }
}
