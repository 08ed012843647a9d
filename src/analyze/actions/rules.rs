//! Prefix rules, matched against a command as the agent matches them.

use super::Action;
use crate::model::{Agent, Event, Layer, Name, Row, Setting, SettingKind, Timestamp};

#[derive(Default)]
pub struct Rules(Vec<Rule>);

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
    /// `stood` says that the rules are known to be older than the call.
    Allows {
        stood: bool,
    },
    /// A rule asks about the command, or forbids it.
    Restricts,
    Silent,
}

impl Rules {
    pub fn add_setting(&mut self, setting: &Setting, row: &Row) {
        if let SettingKind::PrefixRule { pattern, allows } = &setting.kind
            && !pattern.is_empty()
        {
            self.0.push(Rule {
                pattern: pattern.clone(),
                allows: *allows,
                agent: (setting.layer == Layer::User).then_some(row.origin.file.agent),
                project: row.scope.project_path.clone().filter(|_| setting.layer == Layer::Project),
                known_at: row.timestamp(),
                is_saved: false,
            });
        }
    }

    /// Says whether this is the first that the transcripts tell of `prefix`.
    pub fn add_saved(&mut self, prefix: &[String], row: &Row) -> bool {
        let pattern: Vec<_> = prefix.iter().map(|token| vec![token.clone()]).collect();
        let agent = Some(row.origin.file.agent);
        let is_same = |rule: &Rule| rule.allows && rule.pattern == pattern && rule.agent == agent;
        if pattern.is_empty() || self.0.iter().any(|rule| rule.is_saved && is_same(rule)) {
            return false;
        }
        self.0.retain(|rule| !is_same(rule));
        let known_at = row.timestamp();
        self.0.push(Rule { pattern, allows: true, agent, project: None, known_at, is_saved: true });
        true
    }

    pub fn ruling(&self, action: &Action) -> Ruling {
        let is_shell = action.call.event == Event::Command && action.call.process.is_none();
        let Some(command) = action.call.command.as_ref().filter(|_| is_shell && !self.0.is_empty())
        else {
            return Ruling::Silent;
        };
        let at = action.row.timestamp();
        let stood = |rule: &Rule| rule.known_at.is_some() && rule.known_at <= at;
        let applies = |rule: &&Rule| {
            let folder = action.row.scope.project_path.as_deref().unwrap_or_default();
            rule.agent.is_none_or(|agent| agent == action.row.origin.file.agent)
                && rule.project.as_deref().is_none_or(|project| folder.starts_with(project))
                && (stood(rule) || !rule.is_saved)
        };
        let Some(commands) = plain_commands(&command.decode()) else { return Ruling::Silent };
        let (mut all_allowed, mut all_stood) = (true, true);
        for words in &commands {
            let matching = || self.0.iter().filter(|rule| rule.matches(words)).filter(applies);
            if matching().any(|rule| !rule.allows) {
                return Ruling::Restricts;
            }
            all_allowed &= matching().next().is_some();
            all_stood &= matching().any(stood);
        }
        if all_allowed { Ruling::Allows { stood: all_stood } } else { Ruling::Silent }
    }
}

impl Rule {
    fn matches(&self, words: &[String]) -> bool {
        words.len() >= self.pattern.len()
            && self.pattern.iter().zip(words).all(|(token, word)| token.contains(word))
    }
}

/// Whether some part of `line` starts with `prefix`.
pub fn runs_prefix(line: &str, prefix: &[String]) -> bool {
    // A line that is not plain is saved whole, in its shell's wrapper.
    prefix.last().is_some_and(|last| last == line)
        || plain_commands(line)
            .is_some_and(|commands| commands.iter().any(|words| words.starts_with(prefix)))
}

/// The words of each command in a line that only chains plain commands. The agent applies no rule
/// to the parts of any other line: one with a redirection, an expansion or a subshell.
fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let (mut parts, mut start, mut quote, mut is_escaped) = (Vec::new(), 0, None, false);
    for (at, byte) in line.bytes().enumerate() {
        match (quote, byte) {
            _ if is_escaped => is_escaped = false,
            (Some(open), _) if byte == open => quote = None,
            (Some(b'\''), _) => {}
            (_, b'\\') => is_escaped = true,
            (_, b'$' | b'`') | (None, b'<' | b'>' | b'(' | b')' | b'{' | b'}') => return None,
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b';' | b'|' | b'&' | b'\n') => {
                parts.push(&line[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&line[start..]);
    let commands: Vec<_> = parts
        .into_iter()
        .filter(|part| !part.trim().is_empty())
        .map(shlex::split)
        .collect::<Option<_>>()?;
    (!commands.is_empty()).then_some(commands)
}
