//! What a thread's earlier rows mean for its later ones: who gives it its prompts, and which
//! settings it has announced.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::{Detail, Event, Fingerprint, Name, Row, Scope};
use crate::parse::rollout::Role;

#[derive(Default)]
pub struct Threads {
    by_id: HashMap<Name, Thread>,
    /// What the threads told their subagents.
    tasks: HashSet<Fingerprint>,
}

#[derive(Clone, Default)]
pub struct Thread {
    pub started: bool,
    /// As its last `model` and `permission_mode` rows gave it.
    announced: Arc<Scope>,
    pub role: Role,
    pub has_task: bool,
}

impl Threads {
    pub fn of(&mut self, id: Option<&Name>) -> &mut Thread {
        self.by_id.entry(id.cloned().unwrap_or_default()).or_default()
    }

    /// A row for the model and one for the permissions of `settings`, if they are new to its thread.
    pub fn announce(&mut self, settings: &Row) -> Vec<Row> {
        let now = &settings.scope;
        let before =
            std::mem::replace(&mut self.of(now.session_id.as_ref()).announced, now.clone());
        let row = |(event, text): (_, String)| Row { event, text: text.into(), ..settings.clone() };
        now.changes_from(&before).map(row).collect()
    }

    /// In a subagent, what looks like a prompt mostly comes from the agent.
    pub fn attribute_prompt(&mut self, row: &mut Row) {
        if let Detail::Call(call) = &row.detail {
            self.tasks
                .extend(call.task.as_ref().map(|task| Fingerprint::words(Event::Prompt, task)));
        }
        if !matches!(row.event, Event::Prompt | Event::AgentMessage) {
            return;
        }
        let fingerprint = Fingerprint::of(row);
        let sent = self.tasks.contains(&fingerprint);
        let thread = self.of(row.scope.session_id.as_ref());
        let (event, prefix) = match thread.role {
            Role::Main => return,
            _ if !std::mem::replace(&mut thread.has_task, true) => {
                (Event::SubagentTask, "subagent task: ")
            }
            _ if row.event == Event::AgentMessage => return,
            Role::Spawned if !sent => return,
            _ => (Event::AgentMessage, "agent message: "),
        };
        let words = row.words().clone();
        let shown = if row.event == Event::Prompt { &row.text } else { &words };
        (row.event, row.text) = (event, shown.prefixed(prefix));
        row.detail = Detail::Quote(words);
    }
}
