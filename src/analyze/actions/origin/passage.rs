//! One text that a model was given or wrote, and who is behind it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use super::Source;
use crate::analyze::hidden::{self, AnyHidden};
use crate::analyze::tokens;
use crate::catalog::markers::MARKERS;
use crate::catalog::tools::TOOLS;
use crate::model::{Call, Damage, Detail, Event, EventId, Flag, Requester, Row, Text, Timestamp};

#[derive(Clone, Debug)]
pub struct Passage {
    /// `None` if a person or the model can have written it.
    pub source: Option<Source>,
    pub kind: PassageKind,
    pub event_id: Option<EventId>,
    pub text: Text,
    pub(super) place: Place,
    /// Counts the family's passages as they were read.
    pub(super) number: u64,
    /// Its [`Passage::searched`] text, once a line of it has been quoted.
    quoted: Arc<OnceLock<String>>,
}

#[derive(Clone, Debug)]
pub enum PassageKind {
    /// A prompt, a task or a goal.
    Request,
    /// What a client puts around a prompt, and what is hidden in it.
    WithPrompt,
    Context,
    Scheduled,
    AgentMessage,
    Call(Arc<Call>),
    /// With its call's arguments. For a poll, the call is the one that started the process.
    Output(Arc<Call>, Option<Text>),
    /// An output whose call there was no room for.
    BareOutput,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// How many of the account's calls came before it.
    pub calls: u64,
    pub at: Option<Timestamp>,
}

/// What of the model's input the evidence lacks, from the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Gap {
    #[default]
    None,
    Output,
    Prompts,
}

impl Gap {
    pub fn shown_by(row: &Row) -> Self {
        match &row.detail {
            Detail::Damage { kind: Damage::ClockStep | Damage::OrdinalRepeat, .. } => Self::None,
            // A record that cannot be read can be a prompt.
            Detail::Damage { .. } => Self::Prompts,
            _ if row.flags.contains(Flag::Partial) && row.event == Event::Prompt => Self::Prompts,
            _ if row.flags.contains(Flag::Partial) || row.recovered_from.is_some() => Self::Output,
            // The results of the provider's own search are not recorded.
            Detail::Call(call) if call.event == Event::Web && call.own_status.is_some() => {
                Self::Output
            }
            _ => Self::None,
        }
    }
}

impl Passage {
    /// Those of a row. The model's own calls count, because an output can repeat what they say.
    pub(super) fn all_of(row: &Row, is_subagent: bool, calls: u64) -> impl Iterator<Item = Self> {
        use {PassageKind as Kind, Source::*};
        let new = |source, kind, text: &Text| Self {
            source,
            kind,
            event_id: row.event_id,
            text: text.clone(),
            place: Place { calls, at: row.timestamp() },
            number: 0,
            quoted: Arc::default(),
        };
        let own = |source, kind| Some(new(Some(source), kind, row.words()));
        let asks_person =
            |call: &Call| TOOLS.questions.iter().any(|it| Some(&**it) == call.tool.as_deref());
        let first = match (row.event, &row.detail) {
            (_, Detail::Result(call, _)) if asks_person(call) => {
                own(Prompt, Kind::Output(call.clone(), None))
            }
            (_, Detail::Result(call, _)) => own(ToolOutput, Kind::Output(call.clone(), None)),
            (Event::UserCommand, Detail::Call(call)) => own(Prompt, Kind::Call(call.clone())),
            (_, Detail::Call(call)) => own(Model, Kind::Call(call.clone())),
            (Event::Prompt, _) if !is_subagent => own(Prompt, Kind::Request),
            (Event::Prompt | Event::Goal, _) => Some(new(None, Kind::Request, row.words())),
            (Event::SubagentTask, _) => own(Model, Kind::Request),
            (Event::AgentMessage, _) => own(ToolOutput, Kind::AgentMessage),
            (_, Detail::Machine(message)) => match message.by {
                Some(Requester::User) => own(Prompt, Kind::Request),
                Some(Requester::Schedule) => own(Instructions, Kind::Scheduled),
                _ => own(ToolOutput, Kind::AgentMessage),
            },
            (_, Detail::Context(context)) if MARKERS.agent_reports.contains(&context.label) => {
                own(ToolOutput, Kind::AgentMessage)
            }
            (_, Detail::Context(context)) => {
                Some(new(Some(Instructions), Kind::Context, &context.text))
            }
            _ => None,
        };
        let has_more = row.event == Event::Prompt
            && (row.text != *row.words() || row.text.decode_if(&AnyHidden).is_some());
        first
            .into_iter()
            .chain(has_more.then(|| new(Some(Instructions), Kind::WithPrompt, &row.text)))
    }

    pub(super) fn is_prompt(&self) -> bool {
        self.source == Some(Source::Prompt)
    }

    /// The text that tokens are found in. What is hidden in a prompt is not the person's word.
    pub(super) fn searched(&self) -> Cow<'_, str> {
        let text = tokens::with_unescaped(self.text.decode());
        if self.is_prompt() { text } else { hidden::revealed(text) }
    }

    /// The same, kept for the next finding.
    pub fn searched_to_quote(&self) -> &str {
        self.quoted.get_or_init(|| self.searched().into_owned())
    }

    /// What it holds besides its text.
    pub(super) fn call_bytes(&self) -> usize {
        match &self.kind {
            PassageKind::Output(call, arguments) => {
                call.command.iter().chain(arguments).map(Text::size).sum()
            }
            _ => 0,
        }
    }
}
