//! The requests that Python or JavaScript makes with a function that the catalog knows.

use foldhash::HashMap;

use super::code::{self, Literal, Use, is_name};
use super::contacts::{StageContact, Target, Via};
use super::files::{Access, Files, Usage};
use crate::analyze::hosts::is_url;
use crate::catalog::programs::Function;

/// No more of a call's arguments is read.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;
/// Stands for the part of a URL that the code works out.
const UNKNOWN_PART: &str = "${…}";

#[derive(Debug)]
pub struct Request {
    address: Option<String>,
    arguments: String,
    /// The files that its arguments open for reading.
    files: Vec<Literal>,
}

/// Follows the names of one piece of code, in order.
#[derive(Default)]
pub struct Requests<'a> {
    /// The variables that were last set to a URL.
    urls: HashMap<&'a str, String>,
    /// How much of the code follows the latest request. One inside its arguments is not read to its
    /// end again, so that the time stays linear.
    after_request: Option<usize>,
}

impl<'a> Requests<'a> {
    /// The request that `name` makes. `rest` is the code after it.
    pub fn at(&mut self, name: &'a str, rest: &'a str) -> Option<Request> {
        let assigned = rest.trim_start_matches([' ', '+']).strip_prefix('=');
        if let Some(value) = assigned.filter(|value| !value.starts_with(['=', '>'])) {
            let adds = rest.trim_start_matches(' ').starts_with('+');
            match self.address(value).filter(|url| is_url(url) && !adds) {
                Some(url) => self.urls.insert(name, url),
                None => self.urls.remove(name),
            };
            return None;
        }
        let rest = rest.strip_prefix('(')?;
        let does = code::function(name)?;
        let mut first = rest;
        // In `requests.request("POST", url)`, the method comes first.
        if code::argument(&mut first).is_none_or(|it| !is_method(&it.text)) {
            first = rest;
        }
        let address = match does {
            Function::Requests => self.address(first),
            Function::MayRequest => Some(self.address(first).filter(|url| is_url(url))?),
            Function::Connects => self.address(first.trim_start_matches('(')),
            _ => return None,
        };
        let is_inner = self.after_request.is_some_and(|after| rest.len() > after);
        let (arguments, files) = if is_inner { Default::default() } else { arguments_of(rest) };
        if !is_inner {
            self.after_request = Some(rest.len() - arguments.len());
        }
        Some(Request { address, arguments: arguments.to_owned(), files })
    }

    /// What the expression at the start of `rest` is known to start with.
    fn address(&self, rest: &str) -> Option<String> {
        let rest = rest.trim_start_matches(|it: char| it == ',' || it.is_whitespace());
        let mut rest = rest.strip_prefix("url=").unwrap_or(rest);
        let mut inside = rest.strip_prefix("new ").unwrap_or(rest);
        if code::next_function(&mut inside) == Some(Function::Prepares) {
            rest = inside.trim_start();
        }
        let (name, after) = rest.split_at(rest.find(|it| !is_name(it)).unwrap_or(rest.len()));
        let start = match code::argument(&mut rest) {
            Some(literal) => literal.text,
            None => {
                rest = after;
                self.urls.get(name)?.clone()
            }
        };
        let start = &start[..start.floor_char_boundary(MAX_ARGUMENT_BYTES / 4)];
        let goes_on = rest.trim_start_matches(' ').starts_with(['+', '"', '\'']);
        Some(format!("{start}{}", if goes_on { UNKNOWN_PART } else { "" }))
    }
}

impl Request {
    pub fn note(self, mut files: Files) {
        self.files.iter().for_each(|file| files.add(file.word(), Usage::Upload));
        let stage = files.stage;
        let sent: Vec<_> = stage.files_with(Access::Upload).map(|it| it.path.clone()).collect();
        if !sent.is_empty() {
            stage.destination.clone_from(&self.address);
            stage.line = self.address.clone().unwrap_or_default();
        }
        stage.contacts.push(StageContact {
            via: Via::Command,
            target: self.address.map_or(Target::Unknown, Target::Address),
            files: sent,
            data: self.arguments.into(),
        });
    }
}

fn is_method(text: &str) -> bool {
    ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"].iter().any(|it| it.eq_ignore_ascii_case(text))
}

/// The text up to the bracket that closes a call, and the files that are read in it.
fn arguments_of(code: &str) -> (&str, Vec<Literal>) {
    let code = &code[..code.floor_char_boundary(MAX_ARGUMENT_BYTES)];
    let (mut rest, mut depth, mut files) = (code, 0_usize, Vec::new());
    while let Some(first) = rest.chars().next().filter(|&first| first != ')' || depth > 0) {
        if is_name(first) {
            let (name, after) = rest.split_at(rest.find(|it| !is_name(it)).unwrap_or(rest.len()));
            let call = after.strip_prefix('(').and_then(|inside| code::call(name, false, inside));
            if let Some(Use::File(Function::Reads, path, _)) = call {
                files.push(path);
            }
            rest = after;
        } else if code::string(&mut rest).is_none() {
            depth = depth + usize::from(first == '(') - usize::from(first == ')');
            rest = &rest[first.len_utf8()..];
        }
    }
    (&code[..code.len() - rest.len()], files)
}
