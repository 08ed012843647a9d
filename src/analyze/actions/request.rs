//! Follows what a session was last asked to do, and by whom.

use crate::model::{Agent, Detail, Event, EventId, Name, Recovery, Requester, Row, Text};

#[derive(Clone, Debug)]
pub struct Request {
    pub by: Option<Requester>,
    pub text: Text,
    pub event_id: Option<EventId>,
    turn: Option<Name>,
}

#[derive(Default)]
pub struct LatestRequest(Option<Request>);

impl LatestRequest {
    pub fn note(&mut self, row: &Row, is_subagent: bool) {
        let turn = row.scope.turn_id.clone();
        // What software sends into a running turn does not take that turn over.
        let opens_turn = turn.is_none() || self.0.as_ref().is_none_or(|latest| latest.turn != turn);
        let (by, text) = match (row.event, &row.detail, &mut self.0) {
            // A subagent's later prompts can be its parent's or a person's.
            (Event::Prompt, ..) => ((!is_subagent).then_some(Requester::User), row.words()),
            (Event::SubagentTask, ..) => (Some(Requester::Agent), row.words()),
            (Event::AgentMessage, ..) if opens_turn && (is_subagent || turn.is_some()) => {
                (Some(Requester::Agent), row.words())
            }
            // A harness reminds the model to go on with what it was asked.
            (_, Detail::Machine(message), _)
                if message.by.is_none() && message.submitted.is_some() =>
            {
                return;
            }
            (_, Detail::Machine(message), _) if opens_turn => (message.by, &message.request),
            // Some releases write a prompt before the start of its turn.
            (Event::Turn, _, Some(latest)) if latest.turn.is_none() => {
                latest.turn = turn;
                return;
            }
            _ => return,
        };
        self.0 = Some(Request { by, text: text.clone(), event_id: row.event_id, turn });
    }

    /// The request behind the call in `row`. That of an earlier turn is not.
    pub fn behind(&self, row: &Row) -> Option<&Request> {
        let turn = &row.scope.turn_id;
        self.0.as_ref().filter(|latest| match row.recovered_from {
            // Each run of a legacy conversation is followed by a break.
            Some(Recovery::Raw) if row.origin.file.agent == Agent::Legacy => true,
            // Among recovered rows, the request of the call's own turn may be the one that is lost.
            Some(_) => row.scope.session_id.is_some() && latest.turn == *turn,
            None => latest.turn == *turn || latest.turn.is_none() || turn.is_none(),
        })
    }
}
