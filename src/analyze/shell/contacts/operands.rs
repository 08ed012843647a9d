//! Which of a known program's operands name another machine.

use std::sync::Arc;

use super::{Contacting, Direction, Found, MAX_ADDRESSES, Target, assigned, is_path};
use crate::analyze::hosts::{host_in, is_git_address, is_url, login_targets};
use crate::analyze::shell::arguments::{Arguments, Word};
use crate::analyze::shell::files::{Usage, is_remote};
use crate::analyze::shell::paths::{Naming, Path};
use crate::catalog::programs::{Contacts, PROGRAMS, Takes};

impl<'w> Contacting<'_, 'w> {
    pub(super) fn operands(
        &mut self,
        kind: Contacts,
        arguments: &Arguments<'w>,
        found: &mut Found<'w>,
    ) {
        let operands = arguments.operands();
        let (all, first) = (operands.iter().copied(), operands.first().copied());
        match kind {
            Contacts::Urls => {
                // The value of an option that the catalog lacks is among the operands.
                let has_url = operands.iter().any(|it| is_url(it.text));
                let follows_option = |word: Word| {
                    let mut pairs = arguments.words().zip(arguments.words().skip(1));
                    pairs.any(|(before, it)| {
                        std::ptr::eq(it.text, word.text)
                            && before.text.starts_with("--")
                            && !before.text.contains('=')
                            && arguments.program.takes(before.text).is_none()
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
            // `nc -c` takes a command in one version and nothing in another, so the host can
            // have been read as its value.
            Contacts::Host if operands.len() == 1 && operands[0].text.parse::<u16>().is_ok() => {
                let before = arguments.words().take_while(|it| !it.holds(operands[0])).last();
                found.receivers.extend(before.filter(|it| looks_like_host(it.text)));
                found.unnamed = Some(Target::Unknown);
            }
            Contacts::Mail => found.receivers.extend(all.filter(|it| it.text.contains(['@', '$']))),
            Contacts::Modules => {
                found.receivers.extend(all.filter(|it| {
                    it.text.contains('/') && !is_path(it.text) && looks_like_host(it.text)
                }));
                found.receivers.extend(assigned(self.lead_ins, &PROGRAMS.registry_variables));
            }
            Contacts::Registry => {
                found.receivers.extend(assigned(self.lead_ins, &PROGRAMS.registry_variables));
            }
            Contacts::Remotes => {
                found.unnamed = Some(Target::Remote {
                    name: None,
                    direction: Direction::Fetch,
                    directory: None,
                });
            }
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
                let named = arguments.value_of(Takes::Target).map(|target| (target, operands));
                let last = operands.split_last().map(|(&target, sources)| (target, sources));
                let Some((target, sources)) = named.or(last) else { return };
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
                    registry.contains('$') || looks_like_host(registry)
                };
                found.receivers.extend(first.filter(has_registry));
                found.unnamed = (kind == Contacts::PushedImage).then_some(Target::Unknown);
            }
            Contacts::Push | Contacts::Fetch | Contacts::Clone => {
                let direction =
                    if kind == Contacts::Push { Direction::Push } else { Direction::Fetch };
                if kind == Contacts::Clone {
                    self.files.stage.other_origin = self.clone_folder(arguments);
                }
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
            Contacts::Repoints => {
                // With no value after it, `git config` only prints a key.
                let sets_key = operands.len() > 1 && all.clone().any(|it| is_remote_key(it.text));
                let names_origin = operands.iter().any(|it| it.text == "origin")
                    && arguments.program.subcommand.len() > 1;
                if sets_key || names_origin {
                    self.files.stage.other_origin =
                        Some(Path { text: String::new(), naming: Naming::Unknown });
                }
            }
        }
    }

    fn clone_folder(&self, arguments: &Arguments) -> Option<Path> {
        let mut environment = self.files.environment.clone();
        arguments.values(Takes::Directory).for_each(|folder| environment.enter(folder));
        let (&source, rest) = arguments.operands().split_first()?;
        let name = source.text.rsplit(['/', ':']).find(|it| !it.is_empty())?;
        let usual = source.part(name.trim_end_matches(".git"));
        Some(environment.path(rest.first().copied().unwrap_or(usual)))
    }

    /// Where the project's own settings decide the remote.
    fn directory(&self, arguments: &Arguments) -> Option<Arc<str>> {
        let mut environment = self.files.environment.clone();
        arguments.values(Takes::Directory).for_each(|folder| environment.enter(folder));
        let is_moved = arguments
            .words()
            .any(|word| word.text.starts_with("--git-dir") || is_remote_key(word.text));
        (environment.knows_directory() && !is_moved).then_some(environment.directory)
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

/// Whether a key of git's settings affects where `origin` leads, or which remote is used.
fn is_remote_key(key: &str) -> bool {
    let key = key.split('=').next().unwrap_or(key).to_ascii_lowercase();
    matches!(&*key, "remote.origin.url" | "remote.origin.pushurl" | "remote.pushdefault")
        || key.starts_with("url.") && key.ends_with("insteadof")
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
