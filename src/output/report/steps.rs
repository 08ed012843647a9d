//! The events that an incident's story goes through.

use crate::analyze::hunt::Finding;
use crate::analyze::incidents::Story;
use crate::catalog::findings::Check;
use crate::model::EventId;
use crate::output::transcript::EventOfHost;

/// A story is told from so many of its findings, the most urgent ones.
const MAX_FINDINGS: usize = 32;

/// Why an event is in the story. Of events with one time, the earlier role comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// The finding's call was made on this request.
    Request,
    /// The finding's destination or target first appeared here.
    Source,
    /// The finding follows from this call.
    Earlier,
    Found,
}

#[derive(Clone, Copy)]
pub struct Mention<'a> {
    pub role: Role,
    pub finding: &'a Finding,
    event_id: Option<EventId>,
}

impl<'a> Mention<'a> {
    pub fn found(finding: &'a Finding) -> Self {
        Self { role: Role::Found, finding, event_id: finding.source_event_id }
    }

    pub fn event(&self) -> Option<EventOfHost> {
        Some((self.finding.origin.file.host.clone(), self.event_id?))
    }
}

pub fn mentions<'a>(story: &Story<'a>, halvings: u32) -> Vec<Mention<'a>> {
    let mut findings = story.findings.clone();
    findings.sort_by_key(|finding| finding.urgency());
    findings.truncate((MAX_FINDINGS >> halvings).max(1));
    let mut all = Vec::new();
    for &finding in &findings {
        let mut add =
            |role, event_id| all.push(Mention { role, finding, event_id: Some(event_id) });
        finding
            .call
            .iter()
            .flat_map(|call| call.prompt_ids)
            .flatten()
            .for_each(|id| add(Role::Request, id));
        let related = finding.related.iter().filter_map(|id| EventId::from_text(id));
        related.take(MAX_FINDINGS).for_each(|id| add(Role::Earlier, id));
        all.push(Mention::found(finding));
    }
    let from_data = findings.iter().copied().filter(|it| it.is(Check::InstructionFromData));
    for finding in story.cause.into_iter().chain(from_data) {
        let event_id = finding.cause.as_ref().and_then(|cause| cause.event_id);
        all.push(Mention {
            role: Role::Source,
            finding,
            event_id: event_id.or(finding.source_event_id),
        });
    }
    all
}
