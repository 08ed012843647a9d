//! The one place where it is worked out what a call contacts, and what it sends there.

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashSet};
use regex::Regex;

use super::effects::is_device;
use super::remotes::{Remotes, use_of};
use super::{Action, Part, StageOutcome, native_path};
use crate::analyze::hosts::{host_in, is_git_address, is_url};
use crate::analyze::shell::{Naming, Path, Stage, Target, Via, program_name};
use crate::model::{Event, Execution, mcp_name, words};
use crate::read::json::{Json, Tape};

/// The arguments in which a web tool takes a page's address.
const URL_KEYS: [&str; 4] = ["url", "urls", "uri", "ref_id"];
/// How deep in a web tool's arguments they are looked for.
const MAX_DEPTH: usize = 4;

/// The exit code of a shell that has not found a program.
const NOT_FOUND_CODE: i32 = 127;

/// How zsh, the other POSIX shells, cmd and PowerShell say which program they have not found.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"command not found: ([!-~]+)|([!-9;-~]+): (?:command )?not found(?:[^:]|$)|'([!-&(-~]+)' is not recognized as";
    Regex::new(pattern).expect("the pattern is valid")
});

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
    pub address: Option<Arc<str>>,
    pub program: Option<String>,
    /// Full paths. A stage's contacts share this and `data`.
    pub files: Arc<[String]>,
    /// The text that goes there besides the address.
    pub data: Arc<str>,
    pub executed: Option<bool>,
}

impl Action {
    /// In the order of the call. A destination can be there several times.
    pub fn contacts(&self) -> &[Contact] {
        self.derived.contacts.get_or_init(|| {
            let remotes = Remotes::of(self);
            let (mut contacts, mut lists, mut seen) =
                (Vec::new(), HashMap::default(), HashSet::default());
            for part in self.parts().filter(|part| !part.has_item()) {
                contacts.extend(part.tool_contacts());
                let stages = part.stages().filter(|stage| !stage.contacts.is_empty());
                for (stage, contact) in
                    stages.flat_map(|it| it.contacts.iter().map(move |to| (it, to)))
                {
                    let executed = part.was_started(stage);
                    // A repeat adds nothing, and a remote can have many addresses.
                    if use_of(&contact.target)
                        .is_some_and(|it| !seen.insert((it, &contact.data, executed)))
                    {
                        continue;
                    }
                    let files = lists
                        .entry(contact.files.as_ptr())
                        .or_insert_with(|| self.listed(&contact.files));
                    for (destination, address, basis) in self.places(&contact.target, &remotes) {
                        contacts.push(Contact {
                            via: contact.via,
                            destination,
                            basis,
                            address,
                            program: stage.known.map(|_| stage.program.clone()),
                            files: Arc::clone(files),
                            data: contact.data.clone(),
                            executed,
                        });
                    }
                }
            }
            contacts.extend(remotes.unassigned.into_iter().map(|address| Contact {
                via: Via::Git,
                destination: host_in(&address),
                basis: Basis::Output,
                address: Some(address),
                program: Some("git".to_owned()),
                files: Arc::default(),
                data: Arc::default(),
                executed: self.executed(),
            }));
            contacts
        })
    }

    /// Each with its host and its address.
    fn places<'a>(
        &self,
        target: &'a Target,
        remotes: &Remotes<'a>,
    ) -> Vec<(Option<String>, Option<Arc<str>>, Basis)> {
        match target {
            Target::Address(address) => {
                vec![(host_in(address), Some(address.as_str().into()), Basis::Named)]
            }
            Target::Rerouted { address, host } => {
                vec![(host_in(host), Some(address.as_str().into()), Basis::Named)]
            }
            Target::Unknown => vec![(None, None, Basis::Named)],
            Target::Usual { directory, .. } if self.has_other_origin(directory.as_deref()) => {
                vec![(None, None, Basis::SessionRemote)]
            }
            // A project's remote tells such a program's host, but not the URL that it requests.
            Target::Usual { host, directory } => {
                vec![match self.origin_in(directory.as_deref()).filter(|url| is_git_address(url)) {
                    Some(url) => (host_in(url), None, Basis::SessionRemote),
                    None => (host_in(host), None, Basis::Default),
                }]
            }
            Target::Remote { .. } => {
                let addresses =
                    use_of(target).into_iter().flat_map(|it| remotes.addresses(self, it));
                addresses.map(|(to, basis)| (to.as_deref().and_then(host_in), to, basis)).collect()
            }
        }
    }

    fn listed(&self, files: &[Path]) -> Arc<[String]> {
        let is_listed = |path: &&Path| path.naming != Naming::Unknown && !is_device(&path.text);
        files.iter().filter(is_listed).map(|path| native_path(self.full_path(&path.text))).collect()
    }

    fn missing_programs(&self) -> HashSet<String> {
        let mut names = HashSet::default();
        let outputs =
            self.outputs().filter(|it| it.contains("not found") || it.contains("not recognized"));
        for output in outputs.map(|output| output.decode()) {
            let found = NOT_FOUND
                .captures_iter(&output)
                .filter_map(|it| it.iter().skip(1).flatten().next());
            names.extend(found.map(|name| program_name(name.as_str())));
        }
        names
    }
}

impl Part<'_> {
    pub fn was_started(self, stage: &Stage) -> Option<bool> {
        let missing = self.action.derived.missing.get_or_init(|| self.action.missing_programs());
        let is_missing = missing.contains(&stage.program);
        let code = self.action.status.and_then(|status| status.exit_code);
        let has_code = self.is_own() && stage.flow.may_fail_line && code == Some(NOT_FOUND_CODE);
        match (is_missing, has_code) {
            (true, true) => Some(false),
            (false, false) => self.was_reached(stage),
            _ => self.was_reached(stage).filter(|&was_reached| !was_reached),
        }
    }

    /// A program that fails can have sent everything, so only whether it was reached counts.
    fn was_reached(self, stage: &Stage) -> Option<bool> {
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

    /// Those of a web tool or an MCP tool.
    pub fn tool_contacts(self) -> Vec<Contact> {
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
            files: Arc::default(),
            data: data.into(),
            executed: self.executed,
        };
        if via == Via::Mcp {
            let named = self.call.mcp.as_ref().map(|mcp| mcp.server.to_string());
            let server = named.or_else(|| arguments.get("server").str().map(|it| mcp_name(&it)));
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
        urls.into_iter()
            .map(|url| contact(host_in(&url), Some(url.into()), data))
            .chain(search)
            .collect()
    }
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
