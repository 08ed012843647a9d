//! The requests that Python or JavaScript makes with a function that the catalog knows.

use std::cell::OnceCell;
use std::net::IpAddr;
use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::code::{self, Literal, Use, is_name};
use super::contacts::{StageContact, Target, Via};
use super::files::{Access, Files, Operation, Usage};
use crate::analyze::hosts::is_url;
use crate::catalog::programs::Function;

/// No more of a call's arguments is read.
const MAX_ARGUMENT_BYTES: usize = 16 << 10;
/// Stands for the part of a URL that the code works out.
const UNKNOWN_PART: &str = "${…}";

/// Where names get a value other than by a plain assignment: loops, parameters, `as` and tuples.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\bfor\b[\w ,()\[\]]{1,80}? (?:in|of)\b",
        r"\b(?:def|function)\b[\w ]{0,80}\([^()]*",
        r"\blambda [\w ,=*]{1,80}",
        r"\bas \w+",
        r"(?:\([\w ,]*\)|\w+) ?=>",
        r"(?m:^)[ \t]*\w+(?:, ?\w+)+ ?=",
    ];
    // Only ASCII counts as a letter, which keeps the automaton small.
    let pattern = forms.join("|").replace(r"\w", "[0-9A-Za-z_]").replace(r"\b", r"(?-u:\b)");
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Debug)]
pub struct Request {
    address: Option<String>,
    arguments: String,
    /// The files that its arguments open for reading.
    files: Vec<Literal>,
    /// Where it saves the answer.
    saved: Option<Literal>,
}

/// Follows the names of one piece of code, in order.
#[derive(Default)]
pub struct Requests<'a> {
    code: &'a str,
    /// The names in a [`BINDING`] anywhere in the code. Scopes are not followed, so none has a known value.
    bound: OnceCell<HashSet<&'a str>>,
    /// The variables that hold a request which has not been made yet, with its arguments and files.
    prepared: HashMap<&'a str, (&'a str, Vec<Literal>)>,
    /// The variables that were last set to a URL or an IP address.
    urls: HashMap<&'a str, String>,
    /// How much of the code follows the latest request. One inside its arguments is not read to its
    /// end again, so that the time stays linear.
    after_request: Option<usize>,
}

impl<'a> Requests<'a> {
    pub fn new(code: &'a str) -> Self {
        Self { code, ..Self::default() }
    }

    /// The request that `name` makes. `rest` is the code after it.
    pub fn at(&mut self, name: &'a str, rest: &'a str) -> Option<Request> {
        let assigned = rest.trim_start_matches([' ', '+']).strip_prefix('=');
        if let Some(value) = assigned.filter(|value| !value.starts_with(['=', '>'])) {
            let adds = rest.trim_start_matches(' ').starts_with('+');
            match self
                .address(value)
                .filter(|url| (is_url(url) || url.parse::<IpAddr>().is_ok()) && !adds)
            {
                Some(url) => self.urls.insert(name, url),
                None => self.urls.remove(name),
            };
            self.prepared.remove(name);
            let mut inside = value.trim_start();
            if code::next_function(&mut inside) == Some(Function::Prepares) && !self.is_bound(name)
            {
                let arguments = self.arguments(inside);
                self.prepared.insert(name, arguments);
            }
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
            Function::Requests | Function::Downloads => self.address(first),
            Function::MayRequest => Some(self.address(first).filter(|url| is_url(url))?),
            Function::Connects => self.address(first.trim_start_matches('(')),
            Function::MayConnect => self.address(first.strip_prefix('(')?),
            _ => return None,
        };
        let (arguments, mut files) = self.arguments(rest);
        let variable = rest.split(|it| !is_name(it)).next().unwrap_or_default();
        let (earlier, earlier_files) = self.prepared.remove(variable).unwrap_or_default();
        files.extend(earlier_files);
        let saved = if does == Function::Downloads { second_argument(rest) } else { None };
        Some(Request { address, arguments: [earlier, arguments].join("\n"), files, saved })
    }

    fn arguments(&mut self, rest: &'a str) -> (&'a str, Vec<Literal>) {
        if self.after_request.is_some_and(|after| rest.len() > after) {
            return Default::default();
        }
        let (arguments, files) = arguments_of(rest);
        self.after_request = Some(rest.len() - arguments.len());
        (arguments, files)
    }

    fn is_bound(&self, name: &str) -> bool {
        let bindings = || BINDING.find_iter(self.code).map(|found| found.as_str());
        let names = || bindings().flat_map(|text| text.split(|it| !is_name(it))).collect();
        self.bound.get_or_init(names).contains(name)
    }

    fn value_of(&self, name: &str) -> Option<&String> {
        self.urls.get(name).filter(|_| !self.is_bound(name))
    }

    /// Fills in the variable that a template starts with, as in `f"{base}/x"` and `${base}/x`.
    fn filled(&self, template: &str) -> Option<String> {
        let (name, rest) = template.trim_start_matches('$').strip_prefix('{')?.split_once('}')?;
        Some(format!("{}{rest}", self.value_of(name)?))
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
            Some(literal) if literal.is_exact => literal.text,
            Some(literal) => self.filled(&literal.text).unwrap_or(literal.text),
            None => {
                rest = after;
                self.value_of(name)?.clone()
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
        if let Some(saved) = &self.saved {
            files.add(saved.word(), Usage::of(Operation::Write));
            files.stage.line.clone_from(&saved.text);
        }
        let stage = files.stage;
        let sent: Vec<_> = stage.files_with(Access::Upload).map(|it| it.path.clone()).collect();
        if !sent.is_empty() {
            stage.destination.clone_from(&self.address);
            stage.line = self.address.clone().unwrap_or_default();
        }
        stage.contacts.push(StageContact {
            via: Via::Command,
            target: self.address.map_or(Target::Unknown, Target::Address),
            files: sent.into(),
            data: self.arguments.into(),
        });
    }
}

/// The path after a first argument that is a string or a variable.
fn second_argument(rest: &str) -> Option<Literal> {
    let mut rest = rest.trim_start();
    rest = rest.strip_prefix("url=").unwrap_or(rest);
    if code::argument(&mut rest).is_none() {
        rest = rest.trim_start_matches(is_name);
    }
    rest = rest.trim_start().strip_prefix(',')?.trim_start();
    code::path_argument(&mut rest.strip_prefix("filename=").unwrap_or(rest))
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
