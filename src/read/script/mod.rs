//! Finds the calls that a piece of JavaScript makes on its global `tools`, without running it.
//!
//! The syntax tree is walked in the order of execution, and constants are followed through
//! variables, lists, objects, loops and functions. What depends on a result, or on anything that is
//! not modelled, is unknown. Whatever could hide a call makes the [`Script`] incomplete.

mod calls;
mod expressions;
mod memory;
mod outline;
mod statements;
mod syntax;
#[cfg(test)]
mod tests;

use foldhash::HashMap;

use memory::{Memory, ScopeId, Value};
use syntax::Node;

/// Of nested syntax and function calls together.
const MAX_DEPTH: usize = 128;
/// Work allowed for each byte of source, beyond [`BASE_STEPS`]. Loops and doubled strings use it up.
const STEPS_PER_BYTE: usize = 16;
const BASE_STEPS: usize = 50_000;
/// This bounds the memory too: a step keeps at most one value, or 8 bytes of text.
const MAX_STEPS: usize = 4_000_000;

#[derive(Debug, Default)]
pub struct Script {
    pub calls: Vec<ToolCall>,
    /// It parses, and can make no other calls than these.
    pub is_complete: bool,
    /// Part of it lies beyond a bound on size, nesting or work, and was not read.
    pub is_over_limit: bool,
    /// It can raise an error in its own words.
    pub throws: bool,
    /// It can go on after a call has failed.
    pub catches: bool,
}

#[derive(Debug, PartialEq)]
pub struct ToolCall {
    pub tool: String,
    /// With what is known of it. An unknown part of a string stands as it is written, in `${…}`.
    pub argument: serde_json::Value,
    /// The keys of `argument` whose values are not known, or only in part.
    unsure_keys: Vec<String>,
    /// `argument` can have more keys.
    has_unknown_keys: bool,
    pub reach: Reach,
    /// It stands for any number of equal calls, as in a loop of unknown length.
    pub may_repeat: bool,
}

/// When a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Whenever the script gets that far, and the script waits for it.
    InSequence,
    /// Whenever the script gets that far, perhaps beside other calls.
    Concurrent,
    /// Only under some condition.
    Conditional,
}

impl ToolCall {
    /// Whether the value at `key`, or its absence, is certain.
    pub fn is_sure(&self, key: &str) -> bool {
        let is_known = self.argument.get(key).is_some() || !self.has_unknown_keys;
        is_known && !self.unsure_keys.iter().any(|unsure| unsure == key)
    }
}

pub fn read(source: &str) -> Script {
    let Some(tree) = syntax::parse(source) else {
        return Script { is_over_limit: true, ..Script::default() };
    };
    let mut walker = Walker {
        source,
        script: Script { is_complete: !tree.has_error, ..Script::default() },
        memory: Memory::default(),
        scope: Memory::GLOBAL,
        flow: Flow { is_conditional: tree.has_error, ..Flow::default() },
        branches: 0,
        last_call_at: HashMap::default(),
        depth: 0,
        steps_left: (BASE_STEPS + STEPS_PER_BYTE * source.len()).min(MAX_STEPS),
        calls_in_sequence: 0,
        calls_before_last_await: 0,
    };
    walker.walk(tree.root());
    // A script ends without the calls that it has not waited for.
    for call in &mut walker.script.calls[walker.calls_before_last_await..] {
        call.reach = Reach::Conditional;
    }
    walker.script
}

struct Walker<'t> {
    source: &'t str,
    script: Script,
    memory: Memory<'t>,
    scope: ScopeId,
    flow: Flow<'t>,
    /// How many branches have been opened.
    branches: usize,
    /// For each call in the source, by its node's id, where in `script.calls` it last was.
    last_call_at: HashMap<usize, usize>,
    calls_in_sequence: usize,
    /// How many calls had been made when the last `await` outside a function ended.
    calls_before_last_await: usize,
    depth: usize,
    steps_left: usize,
}

/// Under what conditions the node in hand is reached.
#[derive(Clone, Default)]
struct Flow<'t> {
    is_conditional: bool,
    /// The stretch of code that is reached as a whole. An assignment is certain only in the
    /// branch that declared its variable.
    branch: usize,
    /// The farthest that a statement passed so far may have jumped.
    jump: Option<Jump>,
    /// The scope in which the function in hand began.
    function: Option<ScopeId>,
    returned: Option<Value<'t>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Jump {
    InLoop,
    OutOfFunction,
    OutOfScript,
}

impl<'t> Walker<'t> {
    /// Follows a statement or an expression, and gives its value.
    fn walk(&mut self, node: Node<'t>) -> Value<'t> {
        if self.depth == MAX_DEPTH || !self.spend(1) {
            self.script.is_complete = false;
            self.script.is_over_limit = true;
            return Value::Unknown;
        }
        self.depth += 1;
        let value = if self.statement(node) { Value::Unknown } else { self.expression(node) };
        self.depth -= 1;
        value
    }

    /// The value of the child `field`, which is absent if there is no such child.
    fn walk_field(&mut self, node: Node<'t>, field: &str) -> Value<'t> {
        node.field(field).map_or(Value::Undefined, |child| self.walk(child))
    }

    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.script.is_complete &= self.steps_left > 0;
        self.script.is_over_limit |= self.steps_left == 0;
        self.steps_left > 0
    }

    fn spend_on_text(&mut self, bytes: usize) -> bool {
        self.spend(bytes / 8)
    }

    fn is_certain(&self) -> bool {
        !self.flow.is_conditional && self.flow.jump.is_none()
    }

    fn open_branch(&mut self) {
        self.branches += 1;
        self.flow.branch = self.branches;
    }

    /// Follows code that may or may not be reached.
    fn conditionally<T>(&mut self, follow: impl FnOnce(&mut Self) -> T) -> T {
        let (was_conditional, branch) = (self.flow.is_conditional, self.flow.branch);
        self.flow.is_conditional = true;
        self.open_branch();
        let result = follow(self);
        self.flow.is_conditional = was_conditional;
        if self.flow.jump.is_none() {
            self.flow.branch = branch;
        }
        result
    }

    fn in_scope<T>(&mut self, parent: ScopeId, follow: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, self.memory.new_scope(parent));
        let result = follow(self);
        self.scope = outer;
        result
    }

    fn text_of(&self, node: Node) -> &'t str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }
}
