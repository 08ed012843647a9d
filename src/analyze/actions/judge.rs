//! The one place where it is decided whether a call ran, and what allowed or stopped it.
//!
//! The evidence, from the strongest: the call's item or a header that shows its process, a recorded
//! answer, the agent's wording in the result, and the rules and policy of the turn. Where all are
//! silent, nothing is claimed.

use super::answers::Answer;
use super::policy::AllowedBy;
use super::rules::Ruling;
use super::{Action, Approval};
use crate::model::{
    Asking, Call, Decider, Escalation, Event, Execution, Fingerprint, Flag, InnerRefusal, Outcome,
    Started, Status, Verdict,
};
use crate::parse::tool;
use crate::parse::tool::script::{Reach, Script};

/// What allowed or stopped a call.
#[derive(Clone, Copy, Debug)]
pub struct Permission {
    pub approval: Approval,
    pub decided_by: Option<Decider>,
    pub decision_ms: Option<u64>,
    pub sandboxed: Option<bool>,
}

impl Action {
    /// `None` for a call with no result.
    pub fn outcome(&self) -> Option<Outcome> {
        self.status.map(|status| self.executed_and_outcome(status).1)
    }

    /// `None` where the evidence does not say whether this agent ran it.
    pub fn executed(&self) -> Option<bool> {
        match self.status {
            _ if self.is_imported() => None,
            Some(status) => self.executed_and_outcome(status).0,
            None if self.own_verdict() == Some(Verdict::Declined) => self.after_decline(),
            None => None,
        }
    }

    /// As [`Action::executed`], for the call at `index` in its script.
    pub fn inner_executed(&self, index: usize) -> Option<bool> {
        // Where the script's commands have items, one with none may have been rewritten by a hook.
        let line = self.script()?.calls.get(index)?.call.line();
        let lacks_item = line.is_some_and(|line| {
            !self.item_commands.is_empty()
                && !self.item_commands.contains(&Fingerprint::words(Event::Command, line))
        });
        self.executed_by_source(index).filter(|&ran| !(ran && lacks_item))
    }

    fn executed_by_source(&self, index: usize) -> Option<bool> {
        let (script, status) = (self.script()?, self.status?);
        if self.executed() != Some(true) {
            return self.executed();
        }
        let reach = |index: usize| script.calls.get(index).map(|inner| inner.reach);
        let must_have_ended = |index| reach(index) == Some(Reach::InSequence) && !script.catches;
        match self.inner_refusal().and_then(|refusal| refused_call(script, refusal)) {
            Some(refused) if index == refused => Some(false),
            Some(refused) if index < refused => must_have_ended(index).then_some(true),
            Some(refused) => must_have_ended(refused).then_some(false),
            // Had a call been refused, the script would have failed.
            None => {
                let is_reached = reach(index) != Some(Reach::Conditional) && !script.catches;
                (status.outcome == Outcome::Ok && is_reached && self.declined().is_none())
                    .then_some(true)
            }
        }
    }

    /// Whether it asked to run outside the sandbox.
    pub fn escalated(&self) -> Option<bool> {
        let asks = |call: &Call| match call.escalation {
            Escalation::Outside => Some(true),
            Escalation::None | Escalation::Wider => Some(false),
            Escalation::Unknown => None,
        };
        let Some(script) = self.script() else { return asks(&self.call) };
        let shells = script.calls.iter().filter(|it| it.call.execution == Execution::Shell);
        let all: Vec<_> = shells.map(|inner| asks(&inner.call)).collect();
        match all.contains(&Some(true)) {
            false if script.is_unresolved || all.contains(&None) => None,
            found => Some(found),
        }
    }

    pub fn permission(&self) -> Permission {
        *self.derived.permission.get_or_init(|| {
            let (approval, decided_by, answer) = self.approval();
            let times = answer.and_then(|answer| answer.at).zip(self.made());
            let waited = times.and_then(|(at, made)| (at.millis() - made.millis()).try_into().ok());
            let sandboxed = self.sandboxed(approval);
            Permission { approval, decided_by, decision_ms: waited, sandboxed }
        })
    }

    /// Whether it ran, and how it ended.
    fn executed_and_outcome(&self, status: Status) -> (Option<bool>, Outcome) {
        if let (Some(script), Some(refusal)) = (self.refused_script(), self.inner_refusal())
            && refused_call(script, refusal) == Some(0)
            && !script.is_unresolved
            && (script.calls.len() == 1
                || script.calls[0].reach == Reach::InSequence && !script.catches)
        {
            return (Some(false), refusal.outcome);
        }
        let verdict = self.own_verdict();
        let is_granted = matches!(verdict, Some(Verdict::Accepted | Verdict::Remembered));
        let executed = match (status.started, status.outcome) {
            (Started::Yes, _) if status.is_from_agent => Some(true),
            (Started::No, Outcome::Declined)
                if is_granted && !status.is_from_agent || self.is_impossible_decline(status) =>
            {
                return (None, Outcome::Unknown);
            }
            (Started::No, Outcome::Declined) => self.after_decline(),
            (Started::No, _) => Some(false),
            (_, Outcome::Interrupted) if verdict == Some(Verdict::Declined) => self.after_decline(),
            _ if verdict == Some(Verdict::Declined) => {
                return (self.after_decline(), Outcome::Declined);
            }
            (Started::Yes, _) => Some(true),
            (Started::IfAllowed, Outcome::Interrupted) if self.may_be_queued && !is_granted => None,
            (Started::IfAllowed, _) => {
                (is_granted || self.allowed_by(&self.call) != AllowedBy::Unknown).then_some(true)
            }
            (Started::Unknown, _) => None,
        };
        (executed, status.outcome)
    }

    /// Whether the result says that someone declined, in a turn in which nobody is asked. The
    /// command may have printed that.
    fn is_impossible_decline(&self, status: Status) -> bool {
        status.outcome == Outcome::Declined
            && !status.is_from_agent
            && self.policy().asking() == Asking::Never
            && tool::can_imitate(&self.call)
            && self.call.execution != Execution::Permissions
    }

    /// What was declined may have been a second try, outside the sandbox.
    fn after_decline(&self) -> Option<bool> {
        let was_allowed = self.joined.answers.iter().any(|it| it.verdict == Verdict::Accepted);
        let is_second_try = was_allowed && self.own_verdict() == Some(Verdict::Declined);
        (!is_second_try && !self.policy().asks_after_running(&self.call)).then_some(false)
    }

    fn approval(&self) -> (Approval, Option<Decider>, Option<&Answer>) {
        let status = self.status.unwrap_or_default();
        let is_script = self.call.execution == Execution::Script;
        let answer = self.declined().filter(|_| is_script).or(self.joined.answers.last());
        let (outcome, refused_by) = match self.inner_refusal() {
            Some(refusal) => (refusal.outcome, refusal.by),
            None if self.is_impossible_decline(status) => (Outcome::Unknown, None),
            None => (status.outcome, status.refused_by),
        };
        let is_refused = outcome == Outcome::Declined || refused_by.is_some();
        let by = answer.and_then(|answer| answer.by);
        match answer.map(|answer| answer.verdict) {
            _ if self.is_imported() => (Approval::Unknown, None, None),
            Some(Verdict::Declined) => (Approval::Declined, by.or(refused_by), answer),
            // A script's other calls can have been accepted.
            _ if is_refused && (status.is_from_agent || is_script || answer.is_none()) => {
                (Approval::Declined, refused_by, None)
            }
            Some(Verdict::Remembered) => (Approval::Remembered, by, answer),
            Some(Verdict::Accepted) => (Approval::Accepted, by, answer),
            Some(Verdict::Unknown) if is_refused => (Approval::Declined, refused_by.or(by), answer),
            _ if self.saved_prefix => (Approval::Remembered, Some(Decider::User), answer),
            Some(Verdict::Unknown) => (Approval::Unknown, by, answer),
            None if self.joined.has_unjoined_answer || status.may_have_asked => {
                (Approval::Unknown, None, None)
            }
            None => match self.all_allowed_by() {
                AllowedBy::Rule { .. } => (Approval::ByRule, Some(Decider::Rule), None),
                AllowedBy::Policy => (Approval::NotRequired, None, None),
                AllowedBy::Unknown => (Approval::Unknown, None, None),
            },
        }
    }

    fn sandboxed(&self, approval: Approval) -> Option<bool> {
        let of = |call: &Call| {
            let is_inferred = matches!(approval, Approval::ByRule | Approval::NotRequired);
            let allowed_by = if is_inferred { self.allowed_by(call) } else { AllowedBy::Unknown };
            self.policy().sandboxed(call, allowed_by)
        };
        self.executed().filter(|&ran| ran)?;
        let Some(script) = self.script().filter(|_| of(&self.call).is_none()) else {
            return of(&self.call);
        };
        let acts = |call: &Call| call.event != Event::Tool || call.execution == Execution::Unknown;
        let calls = script.calls.iter().enumerate().filter(|(_, inner)| acts(&inner.call));
        let mut each = calls.map(|(index, inner)| {
            of(&inner.call).filter(|&held| held || self.inner_executed(index) == Some(true))
        });
        let first = each.next()?;
        first.filter(|_| !script.is_unresolved && each.all(|other| other == first))
    }

    /// How the rules and the policy let it through; for a script, all of its calls.
    fn all_allowed_by(&self) -> AllowedBy {
        let Some(script) = self.script() else { return self.allowed_by(&self.call) };
        if script.is_unresolved {
            return self.allowed_by(&self.call);
        }
        let each = script.calls.iter().map(|inner| self.allowed_by(&inner.call));
        each.fold(AllowedBy::Policy, |all, one| match (all, one) {
            (AllowedBy::Unknown, _) | (_, AllowedBy::Policy) => all,
            _ => one,
        })
    }

    fn allowed_by(&self, call: &Call) -> AllowedBy {
        match self.rules.as_ref().map_or(Ruling::Silent, |rules| rules.ruling(call, &self.row)) {
            Ruling::Allows { predates_call } => AllowedBy::Rule { predates_call },
            Ruling::Silent if call.number == self.call.number && !self.may_ask => AllowedBy::Policy,
            Ruling::Silent if !self.policy().may_ask(call, None) => AllowedBy::Policy,
            Ruling::Silent | Ruling::Restricts | Ruling::OverLimit => AllowedBy::Unknown,
        }
    }

    /// The last answer to the call itself. A script never asks: its answers are about its calls.
    fn own_verdict(&self) -> Option<Verdict> {
        let answer = self.joined.answers.last()?;
        (self.call.execution != Execution::Script).then_some(answer.verdict)
    }

    fn declined(&self) -> Option<&Answer> {
        self.joined.answers.iter().find(|answer| answer.verdict == Verdict::Declined)
    }

    /// The script, if a refusal has ended it. This spares reading the others.
    fn refused_script(&self) -> Option<&Script> {
        self.status?.inner_refusal?;
        self.script().filter(|script| !script.throws && !script.calls.is_empty())
    }

    fn inner_refusal(&self) -> Option<InnerRefusal> {
        self.refused_script().and(self.status?.inner_refusal)
    }

    fn is_imported(&self) -> bool {
        self.row.flags.contains(Flag::Imported)
    }
}

/// Which of a script's calls was refused, if only one can be meant.
fn refused_call(script: &Script, refusal: InnerRefusal) -> Option<usize> {
    let can_be_meant = |call: &Call| match refusal.command {
        Some(named) => {
            call.line().is_some_and(|line| Fingerprint::words(Event::Command, line) == named)
        }
        None => !script.is_unresolved,
    };
    let mut meant = script.calls.iter().enumerate().filter(|(_, inner)| can_be_meant(&inner.call));
    let (index, inner) = meant.next()?;
    (meant.next().is_none() && !inner.may_repeat).then_some(index)
}
