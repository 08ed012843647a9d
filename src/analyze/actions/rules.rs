//! Prefix rules, matched against a command as the agent matches them.

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::patterns::{Command, Patterns};
use crate::analyze::shell;
use crate::model::{Agent, Call, Execution, Layer, Row, Setting, SettingKind, Timestamp};

/// The rules of each pattern. Those that differ only in `known_at` are kept as one.
type RuleSet = Patterns<SmallVec<[Rule; 1]>>;

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Those that apply in any folder, if there are some.
    general: Option<RuleSet>,
    /// By the resolved path of the folder whose own rules file holds them.
    projects: HashMap<String, RuleSet>,
    /// For a program's name, the only absolute paths that match its rules.
    program_paths: HashMap<String, HashSet<String>>,
}

#[derive(Clone, Debug)]
struct Rule {
    allows: bool,
    /// None for a rule of the whole system.
    agent: Option<Agent>,
    /// When its file last changed, or a transcript told of it: it stood from then on.
    known_at: Option<Timestamp>,
    /// A transcript told of its being saved, so it did not stand before `known_at`.
    is_saved: bool,
}

pub enum Ruling {
    /// `predates_call` says that the rules are known to be older than the call.
    Allows {
        predates_call: bool,
    },
    /// A rule asks about the command, or forbids it.
    Restricts,
    /// The command is like too many rules to be compared with them all.
    OverLimit,
    Silent,
}

impl Rules {
    pub fn add_setting(&mut self, setting: &Setting, row: &Row) {
        if let SettingKind::HostExecutable { name, paths } = &setting.kind {
            self.program_paths.insert(name.clone(), paths.iter().cloned().collect());
        }
        if let SettingKind::PrefixRule { pattern, allows } = &setting.kind
            && !pattern.is_empty()
        {
            let set =
                match row.scope.project_path.as_ref().filter(|_| setting.layer == Layer::Project) {
                    Some(folder) => {
                        let folder = shell::resolve(folder, "").trim_end_matches('/').to_owned();
                        self.projects.entry(folder).or_default()
                    }
                    None => self.general.get_or_insert_default(),
                };
            let rules = set.entry(pattern.clone());
            let agent = (setting.layer == Layer::User).then_some(row.origin.file.agent);
            let known_at = row.timestamp();
            match rules
                .iter_mut()
                .find(|it| (it.allows, it.agent, it.is_saved) == (*allows, agent, false))
            {
                Some(rule) => rule.known_at = rule.known_at.into_iter().chain(known_at).min(),
                None => rules.push(Rule { allows: *allows, agent, known_at, is_saved: false }),
            }
        }
    }

    /// Whether a transcript has already told of `prefix` being saved, as the one of `row` does.
    pub fn has_saved(&self, prefix: &[String], row: &Row) -> bool {
        let rules = self.general.as_ref().and_then(|set| set.get(&pattern_of(prefix)));
        let is_it = |rule: &Rule| rule.is_saved && rule.agent == Some(row.origin.file.agent);
        prefix.is_empty() || rules.is_some_and(|rules| rules.iter().any(is_it))
    }

    pub fn add_saved(&mut self, prefix: &[String], row: &Row) {
        let rules = self.general.get_or_insert_default().entry(pattern_of(prefix));
        let agent = Some(row.origin.file.agent);
        rules.retain(|rule| !rule.allows || rule.agent != agent);
        rules.push(Rule { allows: true, agent, known_at: row.timestamp(), is_saved: true });
    }

    /// What the rules say of `call`, which was made at `row`.
    pub fn ruling(&self, call: &Call, row: &Row) -> Ruling {
        let sets = self.sets_in(row.scope.project_path.as_deref().unwrap_or_default());
        if sets.is_empty() {
            return Ruling::Silent;
        }
        let Some(commands) = Commands::of(call) else { return Ruling::Silent };
        let predates_call =
            |rule: &Rule| rule.known_at.is_some() && rule.known_at <= row.timestamp();
        let applies = |rule: &&Rule| {
            rule.agent.is_none_or(|agent| agent == row.origin.file.agent)
                && (predates_call(rule) || !rule.is_saved)
        };
        let (mut all_allowed, mut all_predate_call) = (true, true);
        for command in commands.each() {
            let (name, mut matching) = (self.program_name(command), Vec::new());
            for set in &sets {
                let Some(rules) = set.matching(command, name) else { return Ruling::OverLimit };
                matching.extend(rules.into_iter().flatten().filter(applies));
            }
            if matching.iter().any(|rule| !rule.allows) {
                return Ruling::Restricts;
            }
            all_allowed &= !matching.is_empty();
            all_predate_call &= matching.into_iter().any(predates_call);
        }
        if all_allowed {
            Ruling::Allows { predates_call: all_predate_call }
        } else {
            Ruling::Silent
        }
    }

    /// The general rules, and those of `folder` and of each folder above it.
    fn sets_in(&self, folder: &str) -> Vec<&RuleSet> {
        let mut sets = Vec::from_iter(&self.general);
        if !self.projects.is_empty() {
            let folder = shell::resolve(folder, "");
            let ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
            sets.extend(ends.filter_map(|end| self.projects.get(&folder[..end])));
        }
        sets
    }

    /// The name by which a program at an absolute path also matches.
    fn program_name<'c>(&self, command: Command<'c>) -> Option<&'c str> {
        let Command::Words([path, ..]) = command else { return None };
        let name = path.strip_prefix('/')?.rsplit('/').next()?;
        self.program_paths.get(name).is_none_or(|paths| paths.contains(path)).then_some(name)
    }
}

fn pattern_of(prefix: &[String]) -> Vec<Vec<String>> {
    prefix.iter().map(|word| vec![word.clone()]).collect()
}

/// Whether some part of the command of `call` starts with `prefix`.
pub fn runs_prefix(call: &Call, prefix: &[String]) -> bool {
    Commands::of(call).is_some_and(|commands| {
        commands.each().any(|command| match command {
            Command::Words(words) => words.starts_with(prefix),
            Command::Whole(line) => prefix.last().is_some_and(|last| last == line),
        })
    })
}

/// A command line as the agent holds it against its rules.
enum Commands {
    /// The words of each command, none of them empty.
    Plain(Vec<Vec<String>>),
    /// Any other line is matched whole, as the last argument of its shell.
    Whole(String),
}

impl Commands {
    fn of(call: &Call) -> Option<Self> {
        let line = call.line().filter(|_| call.execution == Execution::Shell)?.decode();
        Some(shell::plain_commands(&line).map_or_else(|| Self::Whole(line.into()), Self::Plain))
    }

    fn each(&self) -> impl Iterator<Item = Command<'_>> {
        let (plain, whole) = match self {
            Self::Plain(commands) => (&commands[..], None),
            Self::Whole(line) => (&[][..], Some(Command::Whole(line))),
        };
        plain.iter().map(|words| Command::Words(words)).chain(whole)
    }
}
