//! The other machines that a stage's words name, and what goes to each.

mod operands;
mod routes;
mod sockets;

use std::sync::Arc;

use foldhash::HashSet;

use super::arguments::{Arguments, Word};
use super::files::{Access, Files};
use super::paths::{Path, file_name};
use super::{Operands, Stage};
use crate::analyze::hosts::{is_url, split_scheme};
use crate::catalog::programs::{Contacts, PROGRAMS, Takes};
use crate::model::words;
use crate::read::shell::Command;

/// A stage's further addresses are one unknown destination, since each can get all of its files.
const MAX_ADDRESSES: usize = 256;

words! {
    /// By what means something left.
    Via {
        Command = "command",
        Web = "web",
        Mcp = "mcp",
        Git = "git",
        Package = "package",
        Model = "model",
        Telemetry = "telemetry",
    }
}

#[derive(Clone, Debug)]
pub struct StageContact {
    pub via: Via,
    pub target: Target,
    /// Among the stage's uploads.
    pub files: Arc<[Path]>,
    /// What goes there besides the address: the stage's other words, and its input.
    pub data: Arc<str>,
}

impl Target {
    /// Where the data goes, if the stage spells that out.
    pub fn address(&self) -> Option<&str> {
        match self {
            Self::Address(address) | Self::Rerouted { host: address, .. } => Some(address),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A URL, `host:path` or a host, as it was written. It can depend on a variable.
    Address(String),
    /// An option sends what is meant for `address` to `host`.
    Rerouted {
        address: String,
        host: String,
    },
    /// A git remote by its name, if one is given. `directory` is where git runs, if that is known.
    Remote {
        name: Option<String>,
        direction: Direction,
        directory: Option<Arc<str>>,
    },
    /// The program's usual host. With a `directory`, the remote of the project there comes first.
    Usual {
        host: &'static str,
        directory: Option<Arc<str>>,
    },
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Push,
    Fetch,
}

/// Notes the contacts of one stage, whose files are known.
pub struct Contacting<'a, 'w> {
    pub files: Files<'a>,
    pub earlier: &'a [Stage],
    /// The keywords and assignments before its program.
    pub lead_ins: &'w [String],
}

#[derive(Default)]
struct Found<'a> {
    /// Those that get the stage's data and files.
    receivers: Vec<Word<'a>>,
    /// Proxies, and the sources of a copy.
    others: Vec<Word<'a>>,
    /// What gets the data if no word names a receiver.
    unnamed: Option<Target>,
}

impl<'w> Contacting<'_, 'w> {
    pub fn note(mut self, command: &'w Command, arguments: Option<&Arguments<'w>>) {
        if arguments.is_some_and(|it| {
            it.has(Takes::Local) || self.files.stage.pretends && !self.connects_anyway(it)
        }) {
            return;
        }
        let mut found = Found::default();
        let kind = arguments.and_then(|it| {
            let installs = it.program.operands == Some(Operands::Installed);
            it.program.contacts.or(installs.then_some(Contacts::Packages))
        });
        if let Some(arguments) = arguments {
            found.receivers.extend(arguments.values(Takes::Host).filter(|it| !is_path(it.text)));
            found.others.extend(arguments.values(Takes::Proxy).filter(|it| !it.text.is_empty()));
            kind.into_iter().for_each(|kind| self.operands(kind, arguments, &mut found));
        }
        self.redirections(command, &mut found);
        self.web_client(command, &mut found);
        let uploads = self.files.stage.files_with(Access::Upload).map(|file| file.path.clone());
        let uploads: Vec<_> = uploads.collect();
        if !uploads.is_empty() {
            found.unnamed.get_or_insert(Target::Unknown);
        }
        if found.receivers.is_empty() && found.others.is_empty() && found.unnamed.is_none() {
            return;
        }
        found.others.extend(assigned(self.lead_ins, &PROGRAMS.proxy_variables));
        let via = match kind {
            Some(Contacts::Push | Contacts::Fetch | Contacts::Remotes | Contacts::Clone) => {
                Via::Git
            }
            Some(Contacts::Packages | Contacts::Published | Contacts::Registry) => Via::Package,
            Some(Contacts::Image | Contacts::PushedImage | Contacts::Modules) => Via::Package,
            _ => Via::Command,
        };
        self.add(via, found, uploads.into(), command, arguments);
    }

    fn add(
        self,
        via: Via,
        found: Found,
        uploads: Arc<[Path]>,
        command: &Command,
        arguments: Option<&Arguments>,
    ) {
        // curl gives each `-T` to one URL, in order.
        let is_paired = arguments.is_some_and(|it| {
            it.values(Takes::Uploads).count() == uploads.len()
                && command.words.iter().any(|word| word == "-T" || word == "--upload-file")
        });
        let Found { mut receivers, mut others, mut unnamed } = found;
        if !receivers.is_empty() {
            unnamed = None;
        }
        if receivers.len().max(others.len()) > MAX_ADDRESSES {
            receivers.truncate(MAX_ADDRESSES);
            others.truncate(MAX_ADDRESSES);
            unnamed = Some(Target::Unknown);
        }
        let for_proxy = arguments.into_iter().flat_map(|it| it.values(Takes::ForProxy));
        let for_proxy = Vec::from_iter(for_proxy.take(MAX_ADDRESSES));
        // An address can be a part of a word, as in `--proxy=URL`, and goes only to its own host.
        let without_addresses = |word: &Word| {
            let parts = receivers.iter().chain(&others).chain(&for_proxy);
            let parts = parts.filter(|part| word.holds(**part));
            let rest = parts.fold(word.text.to_owned(), |rest, it| rest.replacen(it.text, "", 1));
            self.expand(Word { text: &rest, ..*word })
        };
        // After `--next`, curl starts another request with options of its own.
        let words = command.words.iter().zip(&command.expansions).skip(1);
        let words = Vec::from_iter(words.map(|(text, &expansions)| Word { text, expansions }));
        let mut requests = Vec::from_iter(words.split(|word| word.text == "--next"));
        if requests.len() > receivers.len() {
            requests = vec![&words];
        }
        let data_of = |request: &&[Word]| -> Arc<str> {
            let input = self.files.stage.input.clone();
            let texts = request.iter().map(without_addresses).chain(input).chain(self.logins());
            Vec::from_iter(texts).join("\n").into()
        };
        let data = Vec::from_iter(requests.iter().map(data_of));
        let files_of = |data: &Arc<str>| -> Arc<[Path]> {
            let names = HashSet::from_iter(data.split(['\n', '@', '<', ';', '=']).map(file_name));
            let is_own = |it: &&Path| requests.len() == 1 || names.contains(file_name(&it.text));
            uploads.iter().filter(is_own).cloned().collect()
        };
        let files = Vec::from_iter(data.iter().map(files_of));
        let receiver = |&word: &Word| {
            let address = self.expand(word);
            match arguments.and_then(|it| routes::rerouted(it, &address)) {
                Some(host) => Target::Rerouted { address, host: host.to_owned() },
                None => Target::Address(address),
            }
        };
        let mut contacts = Vec::new();
        for (at, target) in receivers.iter().map(receiver).chain(unnamed).enumerate() {
            let is_own = |word: &Word| receivers.get(at).is_some_and(|&it| word.holds(it));
            let request = requests.iter().position(|words| words.iter().any(is_own)).unwrap_or(0);
            let files =
                if is_paired && requests.len() == 1 && receivers.len() >= uploads.len().max(2) {
                    uploads.get(at..=at).unwrap_or_default().into()
                } else {
                    files[request].clone()
                };
            contacts.push(StageContact { via, target, files, data: data[request].clone() });
        }
        let data: Arc<str> =
            Vec::from_iter(for_proxy.iter().map(|&it| self.expand(it))).join("\n").into();
        contacts.extend(others.iter().map(|&word| StageContact {
            via,
            target: Target::Address(self.expand(word)),
            files: Arc::default(),
            data: data.clone(),
        }));
        self.files.stage.contacts = contacts;
    }

    /// With the variables that the line itself has set.
    fn expand(&self, word: Word) -> String {
        let is_plain = word.expansions.variables && !word.expansions.other;
        let expanded = if is_plain { self.files.environment.substitute(word.text) } else { None };
        expanded.unwrap_or_else(|| word.text.to_owned())
    }

    /// Whether it is a dry run that asks the other end what it would do.
    fn connects_anyway(&self, arguments: &Arguments) -> bool {
        let asks_for_help = |word: Word| {
            word.text == "--help"
                || word.text == "-h" && arguments.program.takes("-h") == Some(Takes::Pretends)
        };
        PROGRAMS.dry_runs_connect.contains(&self.files.stage.program)
            && arguments.program.contacts != Some(Contacts::Published)
            && !arguments.words().any(asks_for_help)
    }

    /// The assignments before the program with which it logs in.
    fn logins(&self) -> impl Iterator<Item = String> {
        let names =
            PROGRAMS.login_variables.get(&self.files.stage.program).map_or(&[][..], |it| it);
        let is_login = |word: &&String| {
            word.split_once('=').is_some_and(|(name, _)| names.iter().any(|it| it == name))
        };
        self.lead_ins.iter().filter(is_login).cloned()
    }
}

/// The URLs that `lead_ins` assign to any of `variables`.
fn assigned<'w>(lead_ins: &'w [String], variables: &[String]) -> impl Iterator<Item = Word<'w>> {
    let assignments = lead_ins.iter().take(MAX_ADDRESSES).filter_map(|word| word.split_once('='));
    assignments
        .filter(|(name, url)| {
            is_url(url) && variables.iter().any(|it| it.eq_ignore_ascii_case(name))
        })
        .map(|(_, text)| Word { text, ..Word::default() })
}

fn is_path(word: &str) -> bool {
    word.is_empty()
        || word.starts_with(['/', '.', '~', '\\'])
        || super::has_drive(word)
        || split_scheme(word).is_some() && !is_url(word)
}
