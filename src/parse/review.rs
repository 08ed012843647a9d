//! Decisions of the automatic reviewer: a model, in a "guardian" thread of its own, that answers
//! requests for approval in the person's place.

use super::draft::Draft;
use crate::model::{Decider, Decision, Detail, Event, Fingerprint, Name, Verdict};
use crate::read::json::{Json, Tape};

/// From a `guardian_assessment` event.
pub fn assessment(event: Json) -> Draft {
    decision(event, event.get("target_item_id").name(), None)
}

/// From the last reply of the thread `reviewer`, if that holds a decision.
pub fn from_reply(reply: &str, reviewer: &str, call_id: Option<Name>) -> Option<Draft> {
    let mut tape = Tape::default();
    let answer = tape.parse(reply.get(reply.find('{')?..=reply.rfind('}')?)?).ok()?;
    answer.get("outcome").exists().then(|| decision(answer, call_id, Some(reviewer)))
}

/// From a record of `guardian_review_feedback`, which keeps the reviews that did not allow.
pub fn from_feedback(record: Json) -> Draft {
    let reviewer = record.get("reviewer_thread_id").word();
    let call_id = record.get("target_item_id").name();
    let reply = record.get("decision").str().filter(|_| record.get("status").is("denied"));
    reply
        .and_then(|reply| from_reply(&reply, &reviewer, call_id.clone()))
        .unwrap_or_else(|| decision(record, call_id, Some(&reviewer)))
}

fn decision(answer: Json, call_id: Option<Name>, reviewer: Option<&str>) -> Draft {
    let shown = |keys: &[&str]| answer.any(keys).display().unwrap_or_else(|| "-".into());
    let outcome = shown(&["outcome", "status"]);
    let (risk, authorization) = (shown(&["risk_level"]), shown(&["user_authorization"]));
    let rationale = shown(&["rationale", "decision"]);
    let text = format!(
        "permission decision: {outcome} (auto_review risk_level={risk} \
         user_authorization={authorization}) exec {} reviewer {}: {rationale}",
        call_id.as_deref().unwrap_or("-"),
        reviewer.unwrap_or("-"),
    );
    let verdict = match &*outcome.decode() {
        "allow" | "approved" => Verdict::Accepted,
        "deny" | "denied" => Verdict::Declined,
        _ => Verdict::Unknown,
    };
    let by = (verdict != Verdict::Unknown).then_some(Decider::Model);
    let review = reviewer.map(|reviewer| {
        Fingerprint::words(Event::PermissionDecision, &rationale)
            .and(reviewer)
            .and(&*outcome.decode())
    });
    let reason = answer.any(&["rationale", "decision"]).display();
    let note = match answer.get("risk_level").str() {
        Some(risk) => Some(reason.unwrap_or_default().prefixed(&format!("{risk} risk. "))),
        None => reason,
    };
    let decision = Decision { note, review, ..Decision::new(verdict, by, call_id) };
    let detail = Detail::Decision(Box::new(decision));
    Draft { event: Event::PermissionDecision, text: text.into(), detail }
}
