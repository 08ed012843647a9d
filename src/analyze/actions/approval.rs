//! What allowed a call: a recorded answer, else a rule, else the turn's policy.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::rules::{Rules, Ruling};
use super::{Action, Approval};
use crate::analyze::shell;
use crate::catalog::programs::Language;
use crate::model::{Detail, Event, Flag, Name, Outcome, Row, Sandbox, Text, Timestamp, Verdict};

/// An id this long was drawn at random. Shorter ones count up from one in every session.
const UNIQUE_ID_LEN: usize = 24;
/// A log's clock and a transcript's can disagree by this much.
const SLACK_MILLIS: i64 = 2000;

/// One account's answers and rules.
#[derive(Default)]
pub struct Approvals {
    answers: HashMap<Name, Vec<Answer>>,
    /// When each session gave answers that name no call.
    unnamed: HashMap<Name, BTreeSet<Timestamp>>,
    rules: Rules,
}

#[derive(PartialEq)]
struct Answer {
    session: Option<Name>,
    at: Option<Timestamp>,
    verdict: Verdict,
}

impl Approvals {
    pub fn note(&mut self, row: &Row) {
        match &row.detail {
            Detail::Decision(decision) => {
                let session = row.scope.session_id.clone();
                let Some(id) = &decision.call_id else {
                    if let Some(session) = session {
                        self.unnamed.entry(session).or_default().extend(row.timestamp());
                    }
                    return;
                };
                let answer = Answer { session, at: row.timestamp(), verdict: decision.verdict };
                let answers =
                    self.answers.entry(id.clone()).or_insert_with(|| Vec::with_capacity(1));
                if !answers.contains(&answer) {
                    answers.push(answer);
                }
            }
            Detail::Setting(setting) => self.rules.add_setting(setting, row),
            _ => {}
        }
    }

    /// Notes that a transcript's `row` tells of `prefix` being saved, and says whether that is news.
    pub fn save(&mut self, prefix: &[String], row: &Row) -> bool {
        self.rules.add_saved(prefix, row)
    }

    /// An action arrives `Unknown`, or `Remembered` if its transcript says so.
    pub fn judge(&self, action: &mut Action) {
        if action.row.flags.contains(Flag::Imported) {
            return;
        }
        action.approval = match (action.outcome(), self.verdict(action)) {
            (Some(Outcome::Declined), _) | (_, Some(Verdict::Declined)) => Approval::Declined,
            (_, Some(Verdict::Remembered)) => Approval::Remembered,
            (_, Some(Verdict::Accepted)) => Approval::Accepted,
            (_, Some(Verdict::Unknown)) => action.approval,
            _ if action.approval == Approval::Remembered => Approval::Remembered,
            (Some(Outcome::NotRun), _) => Approval::NotRequired,
            _ if self.may_have_been_asked(action) => Approval::Unknown,
            _ => match self.rules.ruling(action) {
                Ruling::Allows { stood } => {
                    action.rule_stood = stood;
                    Approval::ByRule
                }
                Ruling::Silent if runs_unasked(action) => Approval::NotRequired,
                Ruling::Silent | Ruling::Restricts => Approval::Unknown,
            },
        };
    }

    /// Whether its session answered some question while the call was open.
    fn may_have_been_asked(&self, action: &Action) -> bool {
        let times = action.row.scope.session_id.as_ref().and_then(|id| self.unnamed.get(id));
        let end = action.result.as_ref().and_then(Row::timestamp);
        let (Some(times), Some(start), Some(end)) = (times, action.row.timestamp(), end) else {
            return false;
        };
        times.range(start..).next().is_some_and(|&at| at <= end)
    }

    /// The last answer that names this very call. One call can ask more than once.
    fn verdict(&self, action: &Action) -> Option<Verdict> {
        let id = action.call.id.as_ref()?;
        let session = &action.row.scope.session_id;
        let start = action.call_row().and_then(Row::timestamp).map(Timestamp::millis);
        let end = action.result.as_ref().and_then(Row::timestamp).map(Timestamp::millis);
        let answers = self.answers.get(id)?;
        if id.len() >= UNIQUE_ID_LEN {
            return answers.iter().max_by_key(|answer| answer.at).map(|answer| answer.verdict);
        }
        // How far an answer lies outside the time that the call took.
        let distance = |answer: &Answer| {
            let at = answer.at?.millis();
            Some((start.or(end)? - at).max(end.map_or(0, |end| at - end)).max(0))
        };
        let own = answers.iter().filter(|answer| answer.session == *session);
        let near = own.filter_map(|answer| {
            Some((distance(answer).filter(|&millis| millis <= SLACK_MILLIS)?, answer))
        });
        near.max_by_key(|&(distance, answer)| (-distance, answer.at))
            .map(|(_, answer)| answer.verdict)
    }
}

/// Whether the agent, under the turn's policy, runs such a call without asking anyone.
fn runs_unasked(action: &Action) -> bool {
    let call = &action.call;
    let permissions = action.permissions();
    let policy = permissions.and_then(|permissions| permissions.approval.as_deref());
    let sandbox = permissions.and_then(|permissions| permissions.sandbox);
    let is_open = matches!(sandbox, Some(Sandbox::FullAccess | Sandbox::External));
    // The other policies ask about most commands, or about any that fails in the sandbox.
    let asks_on_request =
        policy.is_some_and(|policy| policy == "on-request" || policy.contains("granular"));
    let command = call.command.as_ref();
    match call.event {
        Event::UserCommand => true,
        _ if policy == Some("never") || call.process.is_some() => true,
        _ if call.escalated && !is_open || call.tool.is_none() => false,
        Event::Command => asks_on_request && !command.is_some_and(removes_by_force),
        Event::FileWrite => {
            let is_writable = sandbox == Some(Sandbox::WorkspaceWrite) && stays_in_project(action);
            asks_on_request && (is_open || is_writable)
        }
        // A script's own commands can ask, under ids of their own.
        Event::Code => asks_on_request && !action.row.text.escaped().contains("require_escalated"),
        // Each server says which of its tools ask.
        Event::Mcp => false,
        _ => call.tool.as_deref() != Some("request_permissions"),
    }
}

/// The agent asks before a forced `rm`, even in a sandbox.
fn removes_by_force(command: &Text) -> bool {
    let forces = |word: &String| {
        word == "--force" || word.starts_with('-') && !word.starts_with("--") && word.contains('f')
    };
    command.escaped().contains("rm ") && {
        let stages = shell::split(&command.decode(), Language::Posix, "").stages;
        stages.iter().any(|stage| stage.program == "rm" && stage.words.iter().any(forces))
    }
}

fn stays_in_project(action: &Action) -> bool {
    let (Some(project), Some(cwd)) = (&action.row.scope.project_path, &action.cwd) else {
        return false;
    };
    let project = shell::resolve(project, "") + "/";
    action.call.paths.iter().all(|path| shell::resolve(path, cwd).starts_with(&project))
}
