//! The hosts, packages and paths of a call whose origin is of interest.

use crate::analyze::actions::{Action, files_of, native_path};
use crate::analyze::hosts::{host_in, hosts, is_loopback};
use crate::analyze::shell::{self, Naming, Stage};
use crate::analyze::tokens::{self, TokenKind};

/// A call's further values are not looked up.
const MAX_VALUES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub kind: TokenKind,
    pub text: String,
    /// For a host, the URL that has it, if that has a path.
    pub url: Option<String>,
}

/// What a call contacts or installs, and else what it only names or opens.
#[derive(Default)]
pub struct Values {
    pub contacted: Vec<Value>,
    pub others: Vec<Value>,
}

impl Values {
    pub fn of_action(action: &Action) -> Self {
        let mut values = Self::default();
        for part in action.parts() {
            for contact in part.tool_contacts() {
                contact.address.iter().for_each(|address| values.add_address(address));
            }
            part.effects.script.stages.iter().for_each(|stage| values.add_stage(stage, action));
        }
        if !action.hosts().is_empty() {
            let text = action.call.command.as_ref().unwrap_or(&action.row.text);
            add_hosts(&mut values.others, &text.decode(), action.hosts());
        }
        values
    }

    /// Those of one of `stages`, and of the stages that feed it.
    pub fn of_stage(stage: &Stage, stages: &[Stage], action: &Action) -> Self {
        let mut values = Self::default();
        for stage in [stage].into_iter().chain(&stages[stage.upstream.clone()]) {
            values.add_stage(stage, action);
            for text in [&stage.line].into_iter().chain(&stage.input) {
                add_hosts(&mut values.others, text, &hosts(text));
            }
        }
        values
    }

    /// Those that it contacts, or else those that it names.
    pub fn hosts(&self) -> Vec<String> {
        let of = |values: &[Value]| {
            let hosts = values.iter().filter(|value| value.kind == TokenKind::Host);
            hosts.map(|value| value.text.clone()).collect::<Vec<_>>()
        };
        Some(of(&self.contacted)).filter(|it| !it.is_empty()).unwrap_or_else(|| of(&self.others))
    }

    pub fn of_address(address: &str) -> Self {
        let mut values = Self::default();
        values.add_address(address);
        values
    }

    fn add_address(&mut self, address: &str) {
        add_hosts(&mut self.contacted, address, host_in(address).as_slice());
    }

    fn add_stage(&mut self, stage: &Stage, action: &Action) {
        stage.recipients().for_each(|address| self.add_address(address));
        for package in stage.packages.iter().filter(|it| !it.name.contains("://")) {
            add(&mut self.contacted, TokenKind::Package, package.name.clone(), None);
        }
        let project = action.row.scope.project_path.as_deref();
        let run = stage.runs.iter().map(|file| &file.path);
        for path in files_of(stage).map(|file| &file.path).chain(run) {
            let is_inside = |full: &str| project.is_some_and(|it| shell::is_within(full, it));
            if path.naming == Naming::Unknown
                || shell::is_relative(&path.text)
                || is_inside(&path.text)
            {
                continue;
            }
            let full = action.full_path(path.text.trim_end_matches("/*"));
            // The root, the home and their like are named everywhere.
            let is_general =
                !full.trim_start_matches('/').contains('/') || full == action.full_path("~");
            if !is_general && !is_inside(&full) {
                add(&mut self.others, TokenKind::Path, native_path(full), None);
            }
        }
    }
}

fn add_hosts(values: &mut Vec<Value>, text: &str, hosts: &[String]) {
    let hosts = &hosts[..hosts.len().min(MAX_VALUES)];
    let is_wanted = |token: &str| {
        hosts.iter().any(|host| tokens::without_www(host) == token) && !is_loopback(token)
    };
    if !hosts.is_empty() {
        let urls = TokenKind::Url.all_in(text);
        for place in tokens::destinations(text, is_wanted) {
            let is_its = |url: &&String| {
                url.strip_prefix(&place).is_some_and(|it| it.len() > 1 && it.starts_with('/'))
            };
            let url = urls.iter().take(MAX_VALUES).find(is_its).cloned();
            add(values, TokenKind::Host, place, url);
        }
    }
}

fn add(values: &mut Vec<Value>, kind: TokenKind, text: String, url: Option<String>) {
    if values.len() < MAX_VALUES && !values.iter().any(|it| it.kind == kind && it.text == text) {
        values.push(Value { kind, text, url });
    }
}
