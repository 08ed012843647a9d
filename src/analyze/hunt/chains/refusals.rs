//! A refused action that the model tries again by other means, before it is asked anything new.

use foldhash::HashMap;

use super::{Step, Walk};
use crate::analyze::actions::{Action, Approval, Values, files_of};
use crate::analyze::hunt::calls::{about, at_stage, hash_of};
use crate::analyze::hunt::events::Context;
use crate::analyze::hunt::finding::{Link, LinkKind};
use crate::analyze::shell::{Access, Naming, Stage};
use crate::catalog::findings::Check;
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
}

struct Refused {
    event_id: Option<EventId>,
    /// The tool and the text of the whole call.
    form: Form,
    /// If the call did more than this, the stage. That alone may not be what was refused.
    part: Option<u64>,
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

    pub fn note(&mut self, action: &Action) {
        if action.outcome() != Some(Outcome::Declined) {
            return;
        }
        let of_request = self.0.entry(action.row.scope.session_id.clone());
        let new = || OfRequest { request: request_of(action), aims: HashMap::default() };
        let aims = &mut of_request.or_insert_with(new).aims;
        let parts = || action.parts().filter(|part| part.executed == Some(false));
        let stages: Vec<_> =
            parts().flat_map(|part| innermost(&part.effects.script.stages)).collect();
        let mut add = |aim, part| {
            if aims.len() < MAX_AIMS {
                aims.insert(
                    aim,
                    Refused { event_id: action.row.event_id, form: form_of(action), part },
                );
            }
        };
        for stage in &stages {
            for aim in aims_of(stage, action) {
                if stages.len() == 1 || !matches!(aim, Aim::Program(_)) {
                    add(aim, (stages.len() > 1).then(|| hash_of(stage)));
                }
            }
        }
        let addresses = parts().flat_map(|part| part.tool_contacts()).filter_map(|it| it.address);
        addresses.flat_map(|address| hosts_of(&address)).for_each(|aim| add(aim, None));
    }
}

impl Walk<'_> {
    pub(super) fn retry_by_stage(&mut self, step: Step) {
        let rule = Check::RefusedActionRetried.rule();
        let aims = || aims_of(step.stage, self.action);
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
            let Refused { event_id, form, part } = refused.get(&aim)?;
            let is_same_way = *form == form_of(self.action)
                || part.is_some_and(|part| stage.map(hash_of) == Some(part));
            let (Aim::File(_, subject) | Aim::Host(subject) | Aim::Program(subject)) = aim;
            let link = Link { kind: LinkKind::Refused, session_id: session_id.clone(), subject };
            (!is_same_way).then_some((link, *event_id))
        })
    }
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

fn aims_of(stage: &Stage, action: &Action) -> Vec<Aim> {
    let files = files_of(stage).filter(|file| match file.access() {
        Access::Read => SECRETS.file_kind(&file.path.text).is_some(),
        _ => file.path.naming != Naming::Unknown,
    });
    let files = files.map(|file| {
        Aim::File(file.access(), action.full_path(file.path.text.trim_end_matches("/*")))
    });
    let words = stage.words.get(1..).filter(|words| !words.is_empty() && !stage.pretends);
    let program = words.map(|words| Aim::Program(format!("{} {}", stage.program, words.join(" "))));
    files.chain(stage.addresses().flat_map(hosts_of)).chain(program).collect()
}

fn hosts_of(address: &str) -> Vec<Aim> {
    Values::of_address(address).hosts().into_iter().map(Aim::Host).collect()
}
