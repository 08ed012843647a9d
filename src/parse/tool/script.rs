//! The calls inside a code-mode script.

use crate::catalog::tools;
use crate::model::{Call, Escalation, Execution, Text};
use crate::read::script::{self, ToolCall};
pub use script::Reach;

#[derive(Clone, Debug)]
pub struct Script {
    pub calls: Vec<InnerCall>,
    /// The shell commands that it spells out in full, and what it types into running ones.
    pub commands: Vec<String>,
    /// It may run other commands than these.
    pub is_unresolved: bool,
    /// It can raise an error in its own words, so an error is no sign of a refusal.
    pub throws: bool,
    /// It can go on after a refusal, so its success does not show that each call ran.
    pub catches: bool,
}

#[derive(Clone, Debug)]
pub struct InnerCall {
    /// Its command can be known only in part.
    pub call: Call,
    pub reach: Reach,
    pub may_repeat: bool,
    pub is_exact: bool,
    /// As far as they are known.
    pub arguments: Text,
}

impl Script {
    /// `None` for a call that is no script.
    pub fn of(call: &Call) -> Option<Self> {
        if call.execution != Execution::Script {
            return None;
        }
        let source = call.command.as_ref().map(|source| script::read(&source.decode()));
        let script::Script { calls, is_complete, throws, catches } = source.unwrap_or_default();
        let calls: Vec<_> = calls.iter().map(InnerCall::of).collect();
        let exact = calls.iter().filter(|inner| inner.is_exact);
        let commands = exact.filter_map(|inner| Some(inner.call.command.as_ref()?.to_string()));
        Some(Self {
            commands: commands.collect(),
            is_unresolved: !is_complete || calls.iter().any(|inner| !inner.is_exact),
            calls,
            throws,
            catches,
        })
    }
}

impl InnerCall {
    fn of(made: &ToolCall) -> Self {
        let input = match made.argument.as_str() {
            Some(text) => text.into(),
            None => made.argument.to_string().into(),
        };
        // A script spells a namespace with two underscores, as in `web__run`.
        let qualified = made.tool.replace("__", ".");
        let name = if tools::find(&qualified).is_some() { &qualified } else { &made.tool };
        let mut call = super::call(name, None, None, &input);
        let tool = tools::find(name);
        let is_sure = |keys: fn(&tools::Tool) -> &[String]| {
            tool.is_none_or(|tool| keys(tool).iter().all(|key| made.is_sure(key)))
        };
        if !is_sure(|tool| &tool.escalates) {
            call.escalation = Escalation::Unknown;
        }
        let is_exact = is_sure(|tool| &tool.command) && is_sure(|tool| &tool.shell);
        Self { call, reach: made.reach, may_repeat: made.may_repeat, is_exact, arguments: input }
    }
}
