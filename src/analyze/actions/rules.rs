//! Prefix rules, matched against a command as the agent matches them.

use foldhash::HashMap;

use crate::analyze::shell;
use crate::model::{Agent, Call, Execution, Layer, Name, Row, Setting, SettingKind, Timestamp};

#[derive(Clone, Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    /// For a program's name, the only absolute paths that match its rules.
    program_paths: HashMap<String, Vec<String>>,
}

#[derive(Clone, Debug)]
struct Rule {
    /// Each token lists its alternatives.
    pattern: Vec<Vec<String>>,
    allows: bool,
    /// None for a rule of the whole system.
    agent: Option<Agent>,
    /// The folder whose own rules file holds it.
    project: Option<Name>,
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
    Silent,
}

impl Rules {
    pub fn add_setting(&mut self, setting: &Setting, row: &Row) {
        if let SettingKind::HostExecutable { name, paths } = &setting.kind {
            self.program_paths.insert(name.clone(), paths.clone());
        }
        if let SettingKind::PrefixRule { pattern, allows } = &setting.kind
            && !pattern.is_empty()
        {
            self.rules.push(Rule {
                pattern: pattern.clone(),
                allows: *allows,
                agent: (setting.layer == Layer::User).then_some(row.origin.file.agent),
                project: row.scope.project_path.clone().filter(|_| setting.layer == Layer::Project),
                known_at: row.timestamp(),
                is_saved: false,
            });
        }
    }

    /// Whether a transcript has already told of `prefix` being saved, as the one of `row` does.
    pub fn has_saved(&self, prefix: &[String], row: &Row) -> bool {
        prefix.is_empty() || self.rules.iter().any(|rule| rule.is_saved && rule.is_for(prefix, row))
    }

    pub fn add_saved(&mut self, prefix: &[String], row: &Row) {
        self.rules.retain(|rule| !rule.is_for(prefix, row));
        self.rules.push(Rule {
            pattern: prefix.iter().map(|token| vec![token.clone()]).collect(),
            allows: true,
            agent: Some(row.origin.file.agent),
            project: None,
            known_at: row.timestamp(),
            is_saved: true,
        });
    }

    /// What the rules say of `call`, which was made at `row`.
    pub fn ruling(&self, call: &Call, row: &Row) -> Ruling {
        if self.rules.is_empty() {
            return Ruling::Silent;
        }
        let Some(commands) = Commands::of(call) else { return Ruling::Silent };
        let predates_call =
            |rule: &Rule| rule.known_at.is_some() && rule.known_at <= row.timestamp();
        let applies = |rule: &&Rule| {
            let folder = row.scope.project_path.as_deref().unwrap_or_default();
            rule.agent.is_none_or(|agent| agent == row.origin.file.agent)
                && rule.project.as_deref().is_none_or(|it| shell::below(folder, it).is_some())
                && (predates_call(rule) || !rule.is_saved)
        };
        let (mut all_allowed, mut all_predate_call) = (true, true);
        for command in commands.each() {
            let name = self.program_name(command);
            let matching =
                || self.rules.iter().filter(|rule| rule.matches(command, name)).filter(applies);
            if matching().any(|rule| !rule.allows) {
                return Ruling::Restricts;
            }
            all_allowed &= matching().next().is_some();
            all_predate_call &= matching().any(predates_call);
        }
        if all_allowed {
            Ruling::Allows { predates_call: all_predate_call }
        } else {
            Ruling::Silent
        }
    }

    /// The name by which a program at an absolute path also matches.
    fn program_name<'c>(&self, command: Command<'c>) -> Option<&'c str> {
        let Command::Words([path, ..]) = command else { return None };
        let name = path.strip_prefix('/')?.rsplit('/').next()?;
        self.program_paths.get(name).is_none_or(|paths| paths.contains(path)).then_some(name)
    }
}

impl Rule {
    fn is_for(&self, prefix: &[String], row: &Row) -> bool {
        let same_token = |(token, word): (&Vec<String>, &String)| *token == [word.as_str()];
        self.allows
            && self.agent == Some(row.origin.file.agent)
            && self.pattern.len() == prefix.len()
            && self.pattern.iter().zip(prefix).all(same_token)
    }

    fn matches(&self, command: Command, name: Option<&str>) -> bool {
        match (command, &self.pattern[..]) {
            (Command::Words(words), pattern) if words.len() >= pattern.len() => {
                let names = |token: &String| *token == words[0] || Some(&**token) == name;
                pattern[0].iter().any(names)
                    && pattern.iter().zip(words).skip(1).all(|(token, word)| token.contains(word))
            }
            // A transcript does not name the shell, so any will do.
            (Command::Whole(line), [_, flag, script]) => {
                let is_flag = |flag: &String| matches!(&**flag, "-lc" | "-c" | "-Command");
                flag.iter().any(is_flag) && script.iter().any(|script| script == line)
            }
            _ => false,
        }
    }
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

#[derive(Clone, Copy)]
enum Command<'a> {
    Words(&'a [String]),
    Whole(&'a str),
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
