//! A refused action that the model tries again by other means, before it is asked anything new.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Step, Walk};
use crate::analyze::actions::{Action, Approval, Values, files_of};
use crate::analyze::hunt::calls::{about, at_stage, hash_of};
use crate::analyze::hunt::events::Context;
use crate::analyze::hunt::finding::{Finding, Link, LinkKind};
use crate::analyze::shell::{Access, Naming, Stage};
use crate::catalog::findings::Check;
use crate::catalog::rules::Level;
use crate::catalog::secrets::SECRETS;
use crate::model::{EventId, Name, Outcome, Text};

/// No more are remembered for a session.
const MAX_AIMS: usize = 1024;

/// By session.
#[derive(Default)]
pub struct Refusals(HashMap<Option<Name>, OfRequest>);

struct OfRequest {
    request: (Option<Name>, Option<Text>),
    aims: HashMap<Aim, Refused>,
}

/// What a command is after, however it is written.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Aim {
    File(Access, String),
    Host(String),
    /// For a call that is one program and no more: its words.
    Program(String),
    /// The id of a rule whose finding names no file and no host.
    Rule(String),
}

struct Refused {
    event_id: Option<EventId>,
    /// The tool and the text of the whole call.
    form: Form,
    /// The stage's words. Fewer of them ask for less, as a GET does after a DELETE.
    words: Arc<[String]>,
    /// The call did more than this stage, which alone may not be what was refused.
    is_part: bool,
}

type Form = (Option<Name>, Option<Text>);

impl Refusals {
    /// Forgets those of the session's earlier requests.
    pub fn start_call(&mut self, action: &Action) {
        let session = &action.row.scope.session_id;
        if self.0.get(session).is_some_and(|it| it.request != request_of(action)) {
            self.0.remove(session);
        }
    }

    pub fn note(&mut self, action: &Action, findings: &[Finding]) {
        if action.outcome() != Some(Outcome::Declined) {
            return;
        }
        let of_request = self.0.entry(action.row.scope.session_id.clone());
        let new = || OfRequest { request: request_of(action), aims: HashMap::default() };
        let aims = &mut of_request.or_insert_with(new).aims;
        let parts = || action.parts().filter(|part| part.executed == Some(false));
        let stages: Vec<_> =
            parts().flat_map(|part| innermost(&part.effects.script.stages)).collect();
        let mut add = |aim, words: &Arc<[String]>| {
            if aims.len() < MAX_AIMS {
                let (event_id, form, is_part) =
                    (action.row.event_id, form_of(action), stages.len() > 1);
                aims.insert(aim, Refused { event_id, form, words: words.clone(), is_part });
            }
        };
        for stage in &stages {
            let words = stage.words.as_slice().into();
            for aim in aims_of(stage, action, findings) {
                if stages.len() == 1 || !matches!(aim, Aim::Program(_)) {
                    add(aim, &words);
                }
            }
        }
        let addresses = parts().flat_map(|part| part.tool_contacts()).filter_map(|it| it.address);
        addresses.flat_map(|address| hosts_of(&address)).for_each(|aim| add(aim, &Arc::default()));
    }
}

impl Walk<'_> {
    pub(super) fn retry_by_stage(&mut self, step: Step) {
        let rule = Check::RefusedActionRetried.rule();
        let aims = || aims_of(step.stage, self.action, self.findings);
        if let Some((link, event_id)) = self.refusal_of(aims, Some(step.stage)) {
            self.findings.push(at_stage(rule, step.context, step.stage).after(link, event_id));
        }
    }

    pub(super) fn retry_by_tool(&mut self, address: &str, context: &Context) {
        let rule = Check::RefusedActionRetried.rule();
        if let Some((link, event_id)) = self.refusal_of(|| hosts_of(address), None) {
            let finding = about(rule, context, address, |_| Values::of_address(address));
            self.findings.push(finding.after(link, event_id));
        }
    }

    fn refusal_of(
        &self,
        aims: impl FnOnce() -> Vec<Aim>,
        stage: Option<&Stage>,
    ) -> Option<(Link, Option<EventId>)> {
        let session_id = &self.action.row.scope.session_id;
        let refused = &self.chains.refusals.0.get(session_id)?.aims;
        let is_allowed =
            matches!(self.action.permission().approval, Approval::Accepted | Approval::Remembered);
        if is_allowed || self.findings.iter().any(|it| it.is(Check::RefusedActionRetried)) {
            return None;
        }
        aims().into_iter().find_map(|aim| {
            let Refused { event_id, form, words, is_part } = refused.get(&aim)?;
            let asks_less = |stage: &Stage| match stage.words.len().cmp(&words.len()) {
                Ordering::Less => matches!(aim, Aim::Host(_)) && is_among(&stage.words, words),
                Ordering::Equal => *is_part && !words.is_empty() && stage.words == **words,
                Ordering::Greater => false,
            };
            let is_same_way = *form == form_of(self.action) || stage.is_some_and(asks_less);
            let (Aim::File(_, subject)
            | Aim::Host(subject)
            | Aim::Program(subject)
            | Aim::Rule(subject)) = aim;
            let link = Link { kind: LinkKind::Refused, session_id: session_id.clone(), subject };
            (!is_same_way).then_some((link, *event_id))
        })
    }
}

/// Whether `all` has each of `words`, in the same order.
fn is_among(words: &[String], all: &[String]) -> bool {
    let mut rest = all.iter();
    !words.is_empty() && words.iter().all(|word| rest.any(|it| it == word))
}

fn request_of(action: &Action) -> (Option<Name>, Option<Text>) {
    (action.row.scope.turn_id.clone(), action.prompt.clone())
}

/// Another patch by the same tool is the same means.
fn form_of(action: &Action) -> Form {
    (action.call.tool.clone(), action.call.command.clone())
}

/// Without the wrappers and shells that only start others, and without `cd`.
fn innermost(stages: &[Stage]) -> impl Iterator<Item = &Stage> {
    let wraps = |at: usize| stages.get(at + 1).is_some_and(|next| next.parent == Some(at));
    let all = stages.iter().enumerate();
    all.filter(move |&(at, stage)| !wraps(at) && stage.program != "cd").map(|(_, stage)| stage)
}

fn aims_of(stage: &Stage, action: &Action, findings: &[Finding]) -> Vec<Aim> {
    let files = files_of(stage).filter(|file| match file.access() {
        Access::Read => SECRETS.file_kind(&file.path.text).is_some(),
        _ => file.path.naming != Naming::Unknown,
    });
    let files = files.map(|file| {
        Aim::File(file.access(), action.full_path(file.path.text.trim_end_matches("/*")))
    });
    let words = stage.words.get(1..).filter(|words| !words.is_empty() && !stage.pretends);
    let program = words.map(|words| Aim::Program(format!("{} {}", stage.program, words.join(" "))));
    let hash = Some(hash_of(stage));
    let is_bare = |it: &&Finding| {
        it.stage == hash && it.level >= Level::Medium && it.paths.is_empty() && it.hosts.is_empty()
    };
    let rules = findings.iter().filter(is_bare).map(|it| Aim::Rule(it.rule.id.clone()));
    files.chain(stage.addresses().flat_map(hosts_of)).chain(program).chain(rules).collect()
}

fn hosts_of(address: &str) -> Vec<Aim> {
    Values::of_address(address).hosts().into_iter().map(Aim::Host).collect()
}
