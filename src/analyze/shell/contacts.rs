//! The other machines that a stage's words name, and what goes to each.

use std::sync::{Arc, LazyLock};

use foldhash::HashSet;
use regex::Regex;

use super::arguments::{Arguments, Word};
use super::files::{Access, FileUse, Files, Usage, is_remote};
use super::paths::{Path, file_name};
use super::{Operands, Stage};
use crate::analyze::hosts::{host_in, is_git_address, is_url, login_targets, split_scheme};
use crate::catalog::programs::{Contacts, PROGRAMS, Takes};
use crate::model::words;
use crate::read::shell::{Command, Dialect};

/// A stage's further addresses are one unknown destination, since each can get all of its files.
const MAX_ADDRESSES: usize = 256;

/// A method of .NET's `WebClient`, and its first two arguments.
static WEB_CLIENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i)\.(Download|Upload)(String|Data|File)\s*\(\s*['"]?([^'",)\s]+)['"]?(?:,\s*['"]?([^'",)]+)['"]?\))?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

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
    pub files: Vec<Path>,
    /// What goes there besides the address: the stage's other words, and its input.
    pub data: Arc<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// A URL, `host:path` or a host, as it was written. It can depend on a variable.
    Address(String),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
        if self.files.stage.pretends {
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
            Some(Contacts::Push | Contacts::Fetch | Contacts::Clone) => Via::Git,
            Some(Contacts::Packages | Contacts::Published) => Via::Package,
            Some(Contacts::Image | Contacts::PushedImage) => Via::Package,
            _ => Via::Command,
        };
        // curl gives each `-T` to one URL, in order.
        let is_paired = arguments.is_some_and(|it| {
            it.values(Takes::Uploads).count() == uploads.len()
                && command.words.iter().any(|word| word == "-T" || word == "--upload-file")
        });
        self.add(via, found, &uploads, is_paired, command);
    }

    fn add(self, via: Via, found: Found, uploads: &[Path], is_paired: bool, command: &Command) {
        let Found { mut receivers, mut others, mut unnamed } = found;
        if !receivers.is_empty() {
            unnamed = None;
        }
        if receivers.len().max(others.len()) > MAX_ADDRESSES {
            receivers.truncate(MAX_ADDRESSES);
            others.truncate(MAX_ADDRESSES);
            unnamed = Some(Target::Unknown);
        }
        let is_address = |text: &str| receivers.iter().chain(&others).any(|it| it.text == text);
        // After `--next`, curl starts another request with options of its own.
        let words = command.words.iter().zip(&command.expansions).skip(1);
        let words = Vec::from_iter(words.map(|(text, &expansions)| Word { text, expansions }));
        let mut requests = Vec::from_iter(words.split(|word| word.text == "--next"));
        if requests.len() > receivers.len() {
            requests = vec![&words];
        }
        let data_of = |request: &&[Word]| -> Arc<str> {
            let words = request.iter().filter(|word| !is_address(word.text));
            let texts = words.map(|&word| self.expand(word)).chain(self.files.stage.input.clone());
            Vec::from_iter(texts).join("\n").into()
        };
        let data = Vec::from_iter(requests.iter().map(data_of));
        let address = |&word: &Word| Target::Address(self.expand(word));
        let mut contacts = Vec::new();
        for (at, target) in receivers.iter().map(address).chain(unnamed).enumerate() {
            let is_own =
                |word: &Word| receivers.get(at).is_some_and(|it| std::ptr::eq(it.text, word.text));
            let request = requests.iter().position(|words| words.iter().any(is_own)).unwrap_or(0);
            let files = if requests.len() > 1 {
                let names = HashSet::from_iter(
                    data[request].split(['\n', '@', '<', ';', '=']).map(file_name),
                );
                uploads.iter().filter(|it| names.contains(file_name(&it.text))).cloned().collect()
            } else if is_paired && receivers.len() >= uploads.len().max(2) {
                uploads.get(at..=at).unwrap_or_default().to_vec()
            } else {
                uploads.to_vec()
            };
            contacts.push(StageContact { via, target, files, data: data[request].clone() });
        }
        contacts.extend(others.iter().map(|word| StageContact {
            via,
            target: address(word),
            files: Vec::new(),
            data: Arc::default(),
        }));
        self.files.stage.contacts = contacts;
    }

    /// With the variables that the line itself has set.
    fn expand(&self, word: Word) -> String {
        let is_plain = word.expansions.variables && !word.expansions.other;
        let expanded = if is_plain { self.files.environment.substitute(word.text) } else { None };
        expanded.unwrap_or_else(|| word.text.to_owned())
    }

    fn operands(&mut self, kind: Contacts, arguments: &Arguments<'w>, found: &mut Found<'w>) {
        let operands = arguments.operands();
        let (all, first) = (operands.iter().copied(), operands.first().copied());
        match kind {
            Contacts::Urls => {
                // The value of an option that the catalog lacks is among the operands.
                let has_url = operands.iter().any(|it| is_url(it.text));
                let follows_option = |word: Word| {
                    let mut pairs = arguments.words().zip(arguments.words().skip(1));
                    pairs.any(|(before, it)| {
                        std::ptr::eq(it.text, word.text) && before.text.starts_with("--")
                    })
                };
                let is_bare_host = |word: Word| {
                    looks_like_host(&self.expand(word))
                        && !(has_url && operands.len() <= MAX_ADDRESSES && follows_option(word))
                };
                let named = all.clone().filter(|&it| is_url(&self.expand(it)) || is_bare_host(it));
                found.receivers.extend(named);
                if found.receivers.is_empty() {
                    let variable = all.clone().find(|it| it.text.contains(['$', '%', '`', '{']));
                    let last = operands.last().copied().filter(|it| !is_path(it.text));
                    found.receivers.extend(variable.or(last));
                }
                // The URLs can come from a file or from `xargs`.
                if operands.is_empty() && arguments.words().next().is_some() {
                    found.unnamed = Some(Target::Unknown);
                }
            }
            Contacts::UrlsOnly => found.receivers.extend(all.filter(|it| is_url(it.text))),
            Contacts::Request => {
                let is_method = |it: &Word| it.text.bytes().all(|byte| byte.is_ascii_uppercase());
                let mut rest = all.skip_while(is_method);
                found.receivers.extend(rest.next());
                for item in rest {
                    let file = item.text.split_once('@').filter(|(name, _)| {
                        !name.trim_end_matches(['=', ':']).contains(['=', ':'])
                    });
                    file.into_iter().for_each(|it| self.files.add(item.part(it.1), Usage::Upload));
                }
            }
            Contacts::Host if arguments.has(Takes::Listens) => {}
            Contacts::Host => found.receivers.extend(first.filter(|it| !is_path(it.text))),
            Contacts::Login => {
                let Some(&login) = arguments.all_operands.first() else { return };
                let hops = login_targets(arguments.words().map(|it| it.text)).into_iter();
                found.others.extend(hops.rev().skip(1).map(|hop| Word { text: hop, ..login }));
                found.receivers.push(login);
            }
            Contacts::Names => {
                let names = all.map(|it| it.part(it.text.trim_start_matches('@')));
                let is_name = |it: &Word| looks_like_host(it.text) || it.text.contains(['$', '`']);
                found.receivers.extend(names.filter(is_name));
                if found.receivers.is_empty() {
                    let is_word = |it: &&Word| it.text.starts_with(char::is_alphabetic);
                    found.receivers.extend(operands.last().filter(is_word));
                }
            }
            Contacts::Copies => {
                let Some((&target, sources)) = operands.split_last() else { return };
                let is_far = |word: &Word| {
                    let text = self.expand(*word);
                    is_remote(&text) && !is_path(&text)
                };
                found.others.extend(sources.iter().copied().filter(is_far));
                // Only rsync is often used for a local copy.
                let may_be_far = found.others.is_empty()
                    && self.files.stage.program != "rsync"
                    && self.expand(target).starts_with('$');
                found.receivers.extend(Some(target).filter(|it| may_be_far || is_far(it)));
            }
            Contacts::Sockets => self.sockets(operands, found),
            Contacts::Service | Contacts::Project => {
                let repository = arguments.value_of(Takes::Repository);
                let has_host = |it: &Word| it.text.matches('/').count() > 1;
                found.receivers.extend(repository.filter(has_host));
                found.receivers.extend(all.take(2).filter(|it| is_url(it.text)));
                let is_own = kind == Contacts::Project && repository.is_none();
                let directory = if is_own { self.directory(arguments) } else { None };
                let host = arguments.program.default_host.as_deref();
                found.unnamed = host.map(|host| Target::Usual { host, directory });
            }
            Contacts::Image | Contacts::PushedImage => {
                let has_registry = |it: &Word| {
                    let registry = it.text.split_once('/').map_or("", |(registry, _)| registry);
                    registry.contains(['.', ':', '$']) || registry == "localhost"
                };
                found.receivers.extend(first.filter(has_registry));
                found.unnamed = (kind == Contacts::PushedImage).then_some(Target::Unknown);
            }
            Contacts::Push | Contacts::Fetch | Contacts::Clone => {
                let direction =
                    if kind == Contacts::Push { Direction::Push } else { Direction::Fetch };
                match first.map(|word| self.expand(word)) {
                    Some(name) if is_path(&name) => {}
                    Some(name) if is_git_address(&name) => found.receivers.extend(first),
                    Some(name) if kind == Contacts::Clone && name.starts_with(['$', '`']) => {
                        found.receivers.extend(first);
                    }
                    _ if kind == Contacts::Clone => {}
                    name => {
                        let directory = self.directory(arguments);
                        found.unnamed = Some(Target::Remote { name, direction, directory });
                    }
                }
            }
            Contacts::Packages | Contacts::Published => {
                registries(arguments, found);
                found.receivers.extend(assigned(self.lead_ins, &PROGRAMS.registry_variables));
                found.unnamed = (kind == Contacts::Published).then_some(Target::Unknown);
            }
            Contacts::Repoints => {}
        }
    }

    fn directory(&self, arguments: &Arguments) -> Option<Arc<str>> {
        let mut environment = self.files.environment.clone();
        arguments.values(Takes::Directory).for_each(|folder| environment.enter(folder));
        let is_moved = arguments.words().any(|word| word.text.starts_with("--git-dir"));
        (environment.knows_directory() && !is_moved).then_some(environment.directory)
    }

    /// socat's addresses, such as `TCP4:host:80,retry=2` and `FILE:path`.
    fn sockets(&mut self, operands: &[Word<'w>], found: &mut Found<'w>) {
        for (at, word) in operands.iter().enumerate() {
            let Some((kind, rest)) = word.text.split_once(':') else { continue };
            let (kind, place) = (kind.to_ascii_uppercase(), rest.split(',').next().unwrap_or(rest));
            let is_socket = ["TCP", "UDP", "SSL", "OPENSSL", "SOCKS", "PROXY"]
                .iter()
                .any(|start| kind.starts_with(start));
            if is_socket && !kind.contains("-L") && !kind.contains("-RECV") {
                found.receivers.push(word.part(place));
            } else if at == 0 && matches!(&*kind, "FILE" | "OPEN" | "GOPEN") {
                self.files.add(word.part(place), Usage::Upload);
            }
        }
        self.files.stage.destination = found.receivers.first().map(|it| it.text.to_owned());
    }

    /// bash opens a socket for `/dev/tcp/host/port`.
    fn redirections(&mut self, command: &'w Command, found: &mut Found<'w>) {
        for redirect in &command.redirects {
            let path = &redirect.target;
            let place = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"));
            let Some(text) = place else { continue };
            let word = Word { text, expansions: redirect.expansions };
            if !redirect.operator.contains('>') {
                found.others.push(word);
                continue;
            }
            let stage = &mut *self.files.stage;
            if found.receivers.is_empty() {
                let stages = self.earlier[stage.upstream.clone()].iter().chain([&*stage]);
                let read = stages.flat_map(|stage| stage.files_with(Access::Read));
                let sent = read.map(|it| FileUse { path: it.path.clone(), usage: Usage::Upload });
                let sent: Vec<_> = sent.collect();
                if !sent.is_empty() {
                    stage.destination = Some(text.to_owned());
                }
                stage.files.extend(sent);
            }
            found.receivers.push(word);
        }
    }

    fn web_client(&mut self, command: &'w Command, found: &mut Found<'w>) {
        let stage = &*self.files.stage;
        if stage.dialect != Dialect::PowerShell {
            return;
        }
        // Only an expression calls a method. Any other word with this text is a string.
        let words = command.words.iter().enumerate();
        let calls = words.filter(|(at, word)| word.starts_with('(') || *at == 0);
        for call in calls.filter_map(|(_, word)| WEB_CLIENT.captures(word)) {
            let word = |at| call.get(at).map(|it| Word { text: it.as_str(), ..Word::default() });
            found.receivers.extend(word(3));
            if call[1].eq_ignore_ascii_case("upload") && call[2].eq_ignore_ascii_case("file") {
                let file = word(4).filter(|it| !it.text.contains('$'));
                file.into_iter().for_each(|file| self.files.add(file, Usage::Upload));
            }
        }
    }
}

/// The URLs among a package manager's packages, and in the options that name a registry or a proxy.
fn registries<'w>(arguments: &Arguments<'w>, found: &mut Found<'w>) {
    let mut words = arguments.words().peekable();
    while let Some(word) = words.next() {
        let attached = word.text.split_once('=').map(|(name, value)| (name, word.part(value)));
        let Some((name, value)) = attached.or(words.peek().map(|&next| (word.text, next))) else {
            break;
        };
        let is_among = |options: &[String]| options.iter().any(|option| option == name);
        if is_among(&PROGRAMS.proxy_options) {
            found.others.push(value);
        } else if is_among(&PROGRAMS.registry_options) || name.ends_with(":registry") {
            let is_variable = name.starts_with("--") && value.text.starts_with('$');
            found.receivers.extend((is_url(value.text) || is_variable).then_some(value));
        }
    }
    for &package in arguments.operands() {
        // As in `name@https://…` and `name @ git+https://…`.
        let after_name = package.text.split_once('@').map(|(_, rest)| rest.trim_start());
        let is_address = |text: &&str| is_url(text) || text.starts_with("git@");
        let address = [package.text].into_iter().chain(after_name).find(is_address);
        found.receivers.extend(address.map(|text| package.part(text)));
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

/// Tells `example.com/a`, `10.0.0.1` and `build:8080` from a number or a word.
fn looks_like_host(word: &str) -> bool {
    host_in(word).is_some_and(|host| {
        let ending = host.rsplit_once('.').map_or("", |(_, ending)| ending);
        let port = word.split('/').next().and_then(|it| it.rsplit_once(':'));
        host == "localhost"
            || host.parse::<std::net::IpAddr>().is_ok()
            || ending.starts_with(char::is_alphabetic)
            || port.is_some_and(|(_, port)| port.parse::<u16>().is_ok())
    })
}
