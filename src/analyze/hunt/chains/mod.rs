//! Findings that take more than one call: an account's calls are followed in order.

mod contents;
mod files;
mod paths;
mod refusals;
mod runs;
mod secrets;
mod writes;

use std::sync::Arc;

use foldhash::HashSet;

use self::files::{Files, Writer, Written};
use self::refusals::Refusals;
use self::secrets::KnownSecrets;
use super::calls::context_of;
use super::events::Context;
use super::finding::{Finding, Progress};
use super::rules::Rules;
use crate::analyze::actions::Action;
use crate::analyze::shell::Stage;
use crate::model::Text;

/// So many bytes of scripts are examined for an account, and so many more for each of its calls.
const BASE_SCRIPT_BYTES: usize = 32 << 20;
const SCRIPT_BYTES_PER_CALL: usize = 8 << 10;

pub struct Chains {
    pub secrets: KnownSecrets,
    files: Files,
    refusals: Refusals,
    /// How many more bytes of scripts may be examined. One script can be run any number of times.
    budget: usize,
}

/// The pass over one action.
struct Walk<'a> {
    chains: &'a mut Chains,
    rules: &'a Rules,
    action: &'a Action,
    writer: Arc<Writer>,
    findings: &'a mut Vec<Finding>,
    /// How many scripts the stage in hand is inside.
    depth: usize,
    /// The [`Written::number`] of each file that the call has run. One run says all.
    examined: HashSet<u64>,
    /// Files as they were before writes that did not happen. Those count for the rest of the call,
    /// so that a declined line is judged by what it would have done.
    undo: Vec<(String, Option<Written>)>,
}

/// One stage, in its line or script.
#[derive(Clone, Copy)]
struct Step<'a> {
    context: &'a Context<'a>,
    stage: &'a Stage,
}

impl Default for Chains {
    fn default() -> Self {
        let (secrets, files, refusals) = Default::default();
        Self { secrets, files, refusals, budget: BASE_SCRIPT_BYTES }
    }
}

impl Chains {
    /// Adds to the `findings` that `action` gives by itself.
    pub fn follow(&mut self, action: &Action, rules: &Rules, findings: &mut Vec<Finding>) {
        self.budget += SCRIPT_BYTES_PER_CALL;
        self.refusals.start_call(action);
        let row = &action.row;
        let writer = Writer {
            event_id: row.event_id,
            session_id: row.scope.session_id.clone(),
            at: row.timestamp(),
        };
        let (writer, (examined, undo)) = (writer.into(), Default::default());
        let mut walk =
            Walk { chains: self, rules, action, writer, findings, depth: 0, examined, undo };
        for part in action.parts().filter(|part| !part.has_item()) {
            let command = part.call.command.as_ref().map(Text::decode);
            let context = context_of(part, command.as_deref());
            walk.secrets_of_tool(part, &context);
            for address in part.tool_contacts().into_iter().filter_map(|it| it.address) {
                walk.retry_by_tool(&address, &context);
            }
            walk.stages(&context);
        }
        for (path, before) in walk.undo.into_iter().rev() {
            self.files.set(&path, before);
        }
        self.refusals.note(action, findings);
    }
}

impl Walk<'_> {
    fn stages(&mut self, context: &Context) {
        for stage in &context.script.stages {
            let step = Step { context, stage };
            self.retry_by_stage(step);
            self.secrets_of_stage(step);
            if !stage.is_elsewhere {
                self.uploads(step);
                self.link_to_writer(step);
                self.runs(step);
                self.note_writes(step);
            }
        }
    }

    /// `path` is a full one.
    fn written(&self, path: &str) -> Option<&Written> {
        self.chains.files.get(path, self.writer.at)
    }
}

impl<'a> Step<'a> {
    fn progress(self) -> Progress {
        self.context.running.progress(Some(self.stage))
    }

    fn upstream(self) -> &'a [Stage] {
        &self.context.script.stages[self.stage.upstream.clone()]
    }
}
