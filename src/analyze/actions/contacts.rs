//! The one place where it is worked out what a call contacts, and what it sends there.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::HashSet;

use super::effects::is_device;
use super::remotes::{ORIGIN, Printed};
use super::{Action, Part, StageOutcome, native_path};
use crate::analyze::hosts::{host_in, is_git_address, is_url};
use crate::analyze::shell::{Direction, Naming, Path, Stage, StageContact, Target, Via};
use crate::catalog::programs::Contacts;
use crate::model::{Event, Execution, words};
use crate::read::json::{Json, Tape};

/// The arguments in which a web tool takes a page's address.
const URL_KEYS: [&str; 4] = ["url", "urls", "uri", "ref_id"];
/// How deep in a web tool's arguments they are looked for.
const MAX_DEPTH: usize = 4;

words! {
    /// How a destination is known. All but the first two are inferences.
    Basis {
        /// The call, or the setting itself, names it.
        Named = "named",
        Output = "output",
        SessionRemote = "session_remote",
        /// The host that the program uses unless it is set up otherwise.
        Default = "default",
        /// The settings as they were when the evidence was read.
        Settings = "settings",
    }
}

#[derive(Clone, Debug)]
pub struct Contact {
    pub via: Via,
    /// A host or an MCP server, if that can be told.
    pub destination: Option<String>,
    pub basis: Basis,
    /// As it was written.
    pub address: Option<String>,
    pub program: Option<String>,
    /// Full paths.
    pub files: Vec<String>,
    /// The text that goes there besides the address.
    pub data: Arc<str>,
    pub executed: Option<bool>,
}

impl Action {
    /// In the order of the call. A destination can be there several times.
    pub fn contacts(&self) -> &[Contact] {
        self.contacts.get_or_init(|| {
            let remotes = LazyCell::new(|| Remotes::of(self));
            let mut contacts = Vec::new();
            for part in self.parts().filter(|part| !part.has_item()) {
                contacts.extend(part.tool_contacts());
                for (stage, contact) in part.stage_contacts() {
                    let addresses = match &contact.target {
                        Target::Address(address) => vec![(Some(&**address), Basis::Named)],
                        Target::Unknown => vec![(None, Basis::Named)],
                        Target::Usual { host, directory } => {
                            let origin = self.origin_in(directory.as_deref());
                            vec![match origin.filter(|url| is_git_address(url)) {
                                Some(url) => (Some(url), Basis::SessionRemote),
                                None => (Some(*host), Basis::Default),
                            }]
                        }
                        Target::Remote { name, direction, directory } => {
                            let is_origin = name.as_deref().is_none_or(|name| name == ORIGIN);
                            let origin = self.origin_in(directory.as_deref());
                            remotes.addresses(*direction, origin.filter(|_| is_origin))
                        }
                    };
                    let each = addresses.into_iter();
                    contacts
                        .extend(each.map(|(to, basis)| part.contact(stage, contact, to, basis)));
                }
            }
            contacts
        })
    }
}

/// What a whole call shows of its git remotes. Its output does not say which stage printed a line.
struct Remotes {
    /// Without those of hosts that the call names itself.
    printed: Vec<Printed>,
    /// For each [`Direction`], how many remotes the call uses by name.
    used: [usize; 2],
    /// The call clones or repoints, so `origin` may not be the session's.
    has_other_origin: bool,
}

impl Remotes {
    fn of(action: &Action) -> Self {
        let (mut named, mut used) = (HashSet::default(), [(); 2].map(|()| HashSet::default()));
        let mut has_other_origin = action.repoints_origin();
        for (stage, contact) in action.parts().flat_map(Part::stage_contacts) {
            has_other_origin |= stage.known.is_some_and(|it| it.contacts == Some(Contacts::Clone));
            match &contact.target {
                Target::Address(url) if contact.via == Via::Git => _ = named.insert(bare(url)),
                Target::Remote { name, direction, .. } => {
                    used[*direction as usize].insert(name.as_deref().unwrap_or(ORIGIN));
                }
                _ => {}
            }
        }
        let mut printed = action.printed_remotes();
        printed.retain(|it| !named.contains(&bare(&it.address)));
        Self { printed, used: used.map(|names| names.len()), has_other_origin }
    }

    /// A local repository gives none.
    fn addresses<'a>(
        &'a self,
        direction: Direction,
        origin: Option<&'a str>,
    ) -> Vec<(Option<&'a str>, Basis)> {
        let printed =
            self.printed.iter().filter(|it| it.direction.is_none_or(|it| it == direction));
        let mut addresses: Vec<_> = printed.map(|it| (Some(&*it.address), Basis::Output)).collect();
        if addresses.len() < self.used[direction as usize] {
            addresses.push((origin.filter(|_| !self.has_other_origin), Basis::SessionRemote));
        }
        addresses.retain(|(address, _)| address.is_none_or(is_git_address));
        addresses
    }
}

/// A repository's address without the user and the ending, which git leaves out when it prints it.
fn bare(address: &str) -> &str {
    let place = address.rsplit("://").next().and_then(|rest| rest.rsplit('@').next());
    place.unwrap_or(address).trim_end_matches('/').trim_end_matches(".git")
}

impl<'a> Part<'a> {
    fn stage_contacts(self) -> impl Iterator<Item = (&'a Stage, &'a StageContact)> {
        self.stages().flat_map(|stage| stage.contacts.iter().map(move |contact| (stage, contact)))
    }

    fn contact(
        self,
        stage: &Stage,
        contact: &StageContact,
        address: Option<&str>,
        basis: Basis,
    ) -> Contact {
        let is_listed = |path: &&Path| path.naming != Naming::Unknown && !is_device(&path.text);
        let files = contact.files.iter().filter(is_listed);
        // A project's remote tells such a program's host, but not the URL that it requests.
        let is_usual = matches!(contact.target, Target::Usual { .. });
        Contact {
            via: contact.via,
            destination: address.and_then(host_in),
            basis,
            address: address.filter(|_| !is_usual).map(str::to_owned),
            program: Some(stage.program.clone())
                .filter(|name| !name.is_empty() && stage.known.is_some()),
            files: files.map(|path| native_path(self.action.full_path(&path.text))).collect(),
            data: contact.data.clone(),
            executed: self.was_started(stage),
        }
    }

    /// A program that fails can have sent everything, so only whether it was reached counts.
    fn was_started(self, stage: &Stage) -> Option<bool> {
        match self.outcome_of(stage) {
            StageOutcome::NotRun => Some(false),
            StageOutcome::Ran | StageOutcome::Succeeded => Some(true),
            StageOutcome::Failed | StageOutcome::Possible => {
                let flow = stage.flow;
                let is_first =
                    stage.upstream.start == 0 || flow.is_early && self.action.errors().is_empty();
                let is_reached = is_first && !flow.is_conditional && !flow.follows_stop;
                if is_reached && self.call.execution != Execution::Input {
                    self.executed
                } else {
                    None
                }
            }
        }
    }

    fn tool_contacts(self) -> Vec<Contact> {
        let via = match self.call.event {
            Event::Web => Via::Web,
            Event::Mcp => Via::Mcp,
            _ => return Vec::new(),
        };
        let own = || self.action.call_row().map(|row| &row.text);
        let text = self.inner.map(|inner| &inner.arguments).or_else(own).map(|it| it.decode());
        let (text, mut tape) = (text.unwrap_or_default(), Tape::default());
        let arguments = tape.parse(&text).unwrap_or_default();
        let contact = |destination, address, data: &str| Contact {
            via,
            destination,
            basis: Basis::Named,
            address,
            program: None,
            files: Vec::new(),
            data: data.into(),
            executed: self.executed,
        };
        if via == Via::Mcp {
            let named = self.call.tool.as_deref().and_then(server_of).map(str::to_owned);
            let server = named.or_else(|| arguments.get("server").str().map(Into::into));
            return vec![contact(server, None, &text)];
        }
        let (mut urls, mut rest) = (Vec::new(), String::new());
        urls.extend(self.call.page.as_deref().map(str::to_owned));
        sort_arguments(arguments, "", 0, &mut urls, &mut rest);
        // One call can both search and open pages.
        let searches = arguments.entries().any(|(key, _)| key.ends_with("query"));
        let data = if urls.len() == 1 && !searches { &*text } else { "" };
        let search = match urls.is_empty() {
            true => Some(contact(None, None, &text)),
            false => searches.then(|| contact(None, None, &rest)),
        };
        urls.into_iter().map(|url| contact(host_in(&url), Some(url), data)).chain(search).collect()
    }
}

/// Of `mcp__server__tool` and `server.tool`.
fn server_of(tool: &str) -> Option<&str> {
    let server = match tool.strip_prefix("mcp__") {
        Some(rest) => rest.split("__").next(),
        None => tool.split_once('.').map(|(server, _)| server),
    };
    server.filter(|server| !server.is_empty())
}

/// Puts the addresses of pages in `urls`, and all else in `rest`.
fn sort_arguments(value: Json, key: &str, depth: usize, urls: &mut Vec<String>, rest: &mut String) {
    match value.str() {
        // A `ref_id` is more often the id of an earlier result.
        Some(url)
            if URL_KEYS.contains(&key)
                && (is_url(&url) || key == "url" && url.contains('.') && !url.contains("://")) =>
        {
            urls.push(url.into_owned());
        }
        None if depth < MAX_DEPTH => {
            value.items().for_each(|item| sort_arguments(item, key, depth + 1, urls, rest));
            value.entries().for_each(|(key, it)| sort_arguments(it, &key, depth + 1, urls, rest));
        }
        _ => rest.extend([value.raw(), "\n"]),
    }
}
