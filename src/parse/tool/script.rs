//! The calls inside a code-mode script.

use std::sync::LazyLock;

use regex::Regex;

use crate::catalog::tools;
use crate::model::{Call, Escalation, Execution, Text};
use crate::read::script::{self, ToolCall};
pub use script::Reach;

/// As in `text(result.output)` and `text(JSON.stringify(result))`.
static PRINTS_OUTPUT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)\btext\(\s*(await |(JSON\.stringify\()?\w+(\.output)?\s*[,)])";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug)]
pub struct Script {
    pub calls: Vec<InnerCall>,
    /// The shell commands that it spells out in full, and what it types into running ones.
    pub commands: Vec<String>,
    /// It may run other commands than these.
    pub is_unresolved: bool,
    /// It is unresolved because part of it lies beyond a bound.
    pub is_over_limit: bool,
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
    /// What it runs or writes can have parts that stand as `${…}`.
    pub has_gaps: bool,
    /// As far as they are known.
    pub arguments: Text,
}

impl Script {
    /// Whether it runs one command, and prints what that has printed. `source` is its text.
    pub fn shows_output(&self, source: &Text) -> bool {
        let commands = self.calls.iter().filter(|inner| inner.call.command.is_some());
        commands.take(2).count() == 1 && PRINTS_OUTPUT.is_match(&source.decode())
    }

    /// `None` for a call that is no script.
    pub fn of(call: &Call) -> Option<Self> {
        if call.execution != Execution::Script {
            return None;
        }
        let source = call.command.as_ref().map(|source| script::read(&source.decode()));
        let script::Script { calls, is_complete, is_over_limit, throws, catches } =
            source.unwrap_or_default();
        let calls: Vec<_> = calls.iter().map(InnerCall::of).collect();
        let exact = calls.iter().filter(|inner| inner.is_exact);
        let commands = exact.filter_map(|inner| Some(inner.call.command.as_ref()?.to_string()));
        Some(Self {
            commands: commands.collect(),
            is_unresolved: !is_complete || calls.iter().any(|inner| !inner.is_exact),
            is_over_limit,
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
        if !is_sure(|tool| &tool.cwd) {
            call.cwd = Some("${workdir}".into());
        }
        let is_exact = is_sure(|tool| &tool.command) && is_sure(|tool| &tool.shell);
        let has_gaps = !(is_exact && is_sure(|tool| &tool.patch) && is_sure(|tool| &tool.paths))
            || call.command.is_none() && made.argument.is_object();
        Self {
            call,
            reach: made.reach,
            may_repeat: made.may_repeat,
            is_exact,
            has_gaps,
            arguments: input,
        }
    }
}
