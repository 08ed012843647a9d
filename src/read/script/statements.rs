//! Declarations, branches and loops.

use super::memory::{ScopeId, Value};
use super::syntax::{Node, children};
use super::{Jump, Reach, Walker};

/// A counted loop is followed this far, and then taken to go on in some unknown way.
const MAX_ROUNDS: usize = 256;

impl<'t> Walker<'t> {
    /// Follows `node` if it is a statement, and says whether it is one.
    pub(super) fn statement(&mut self, node: Node<'t>) -> bool {
        match node.rule() {
            "program" | "statement_block" => self.in_scope(self.scope, |walker| walker.block(node)),
            "lexical_declaration" => self.declarations(node, Some(self.scope)),
            "variable_declaration" => self.declarations(node, None),
            "expression_statement" => self.expression_statement(node),
            "if_statement" => {
                self.walk_field(node, "condition");
                self.conditionally(|walker| walker.walk_field(node, "consequence"));
                self.conditionally(|walker| walker.walk_field(node, "alternative"));
            }
            "for_in_statement" => self.for_each(node),
            "for_statement" | "while_statement" | "do_statement" => {
                self.in_scope(self.scope, |walker| walker.counted_loop(node));
            }
            "try_statement" => {
                self.script.catches |= node.field("handler").is_some();
                // An error can skip any assignment in the body.
                let branch = self.flow.branch;
                self.open_branch();
                self.walk_field(node, "body");
                if self.flow.jump.is_none() {
                    self.flow.branch = branch;
                }
                self.conditionally(|walker| walker.walk_field(node, "handler"));
                self.conditionally(|walker| walker.walk_field(node, "finalizer"));
            }
            "return_statement" => {
                let value =
                    children(node).last().map_or(Value::Undefined, |value| self.walk(value));
                let value = match self.flow.returned.take() {
                    Some(earlier) => self.either(earlier, value),
                    None => value,
                };
                self.flow.returned = Some(value);
                self.jump(Jump::OutOfFunction);
            }
            "throw_statement" => {
                self.script.throws = true;
                children(node).for_each(|error| self.walk_and_lose(error));
                // Unless it is caught, the script's result shows that it happened.
            }
            "break_statement" | "continue_statement" => {
                let has_label = node.field("label").is_some();
                self.jump(if has_label { Jump::OutOfFunction } else { Jump::InLoop });
            }
            "with_statement" | "import_statement" => self.script.is_complete = false,
            // Its block has declared it.
            "function_declaration" => {}
            _ => return false,
        }
        true
    }

    pub(super) fn jump(&mut self, jump: Jump) {
        self.flow.jump = self.flow.jump.max(Some(jump));
        self.open_branch();
    }

    /// Gives the names in `pattern` their parts of `value`: as new variables of `scope`, if any.
    pub(super) fn bind(&mut self, pattern: Node<'t>, value: Value<'t>, scope: Option<ScopeId>) {
        if self.depth == super::MAX_DEPTH {
            self.script.is_over_limit = true;
            self.script.is_complete = false;
            return;
        }
        self.depth += 1;
        let field = |name| pattern.field(name);
        match (pattern.rule(), scope) {
            ("identifier" | "shorthand_property_identifier_pattern", Some(scope)) => {
                self.declare(scope, self.text_of(pattern), value);
            }
            ("identifier" | "shorthand_property_identifier_pattern", None) => {
                self.assign(self.text_of(pattern), value);
            }
            ("member_expression" | "subscript_expression", _) => self.assign_member(pattern, value),
            ("assignment_pattern" | "object_assignment_pattern", _) => {
                let value = match value {
                    Value::Undefined => self.walk_field(pattern, "right"),
                    Value::Unknown => {
                        self.conditionally(|it| it.walk_field(pattern, "right")).as_guess()
                    }
                    given => given,
                };
                field("left").into_iter().for_each(|left| self.bind(left, value.clone(), scope));
            }
            ("array_pattern", _) => self.bind_items(pattern, &value, scope),
            ("object_pattern", _) => {
                children(pattern).for_each(|part| self.bind_key(part, &value, scope));
            }
            _ => {
                self.lose_track(value);
                children(pattern).for_each(|it| self.bind(it, Value::Unknown, scope));
            }
        }
        self.depth -= 1;
    }

    fn bind_items(&mut self, pattern: Node<'t>, list: &Value<'t>, scope: Option<ScopeId>) {
        let mut index = 0.0;
        for part in pattern.all_children() {
            match part.rule() {
                "," => index += 1.0,
                "[" | "]" | "comment" => {}
                "rest_pattern" => self.bind(part, list.clone(), scope),
                _ => {
                    let item = self.member(list.clone(), &Value::Number(index));
                    self.bind(part, item, scope);
                }
            }
        }
    }

    fn bind_key(&mut self, part: Node<'t>, object: &Value<'t>, scope: Option<ScopeId>) {
        let field = |name| part.field(name);
        let (key, target) = match (part.rule(), field("key"), field("value")) {
            ("rest_pattern", ..) => return self.bind(part, object.clone(), scope),
            (_, Some(key), Some(target)) => (key, target),
            _ => (field("left").unwrap_or(part), part),
        };
        let key = self.key(key);
        let value = self.member(object.clone(), &key);
        self.bind(target, value, scope);
    }

    fn block(&mut self, block: Node<'t>) {
        for function in children(block).filter(|it| it.rule() == "function_declaration") {
            let name = function.field("name").map_or("", |name| self.text_of(name));
            self.declare(self.scope, name, Value::Function(function, self.scope));
        }
        children(block).for_each(|statement| _ = self.walk(statement));
    }

    /// `scope` is `None` for a `var`.
    fn declarations(&mut self, node: Node<'t>, scope: Option<ScopeId>) {
        for declarator in children(node) {
            let Some(name) = declarator.field("name") else { continue };
            if scope.is_none() && name.rule() == "identifier" {
                self.declare_var(self.text_of(name));
            }
            if scope.is_some() || declarator.field("value").is_some() {
                let value = self.walk_field(declarator, "value");
                self.bind(name, value, scope);
            }
        }
    }

    fn expression_statement(&mut self, node: Node<'t>) {
        for expression in children(node) {
            let first = self.script.calls.len();
            self.walk(expression);
            // Nothing can wait for a call whose promise is dropped.
            if expression.rule() == "call_expression" {
                let calls = self.script.calls[first..].iter_mut();
                let is_awaited = self.flow.function.is_some() || has_await(expression);
                for call in calls.filter(|_| !is_awaited) {
                    call.reach = Reach::Conditional;
                }
            }
        }
    }

    fn for_each(&mut self, node: Node<'t>) {
        let list = self.walk_field(node, "right");
        let is_of = node.field("operator").is_some_and(|it| it.rule() == "of");
        let declares = node.field("kind").is_some();
        let round = |walker: &mut Self, item: Value<'t>| {
            walker.in_scope(walker.scope, |walker| {
                if let Some(left) = node.field("left") {
                    walker.bind(left, item, declares.then_some(walker.scope));
                }
                walker.walk_field(node, "body");
            });
        };
        self.in_loop(|walker| {
            if is_of {
                walker.each_item(&list, |walker, item, _| round(walker, item));
            } else {
                walker.unknown_rounds(|walker| round(walker, Value::Unknown));
            }
        });
    }

    /// Gives `round` each item of `list`, with its index.
    pub(super) fn each_item(
        &mut self,
        list: &Value<'t>,
        mut round: impl FnMut(&mut Self, Value<'t>, Value<'t>),
    ) -> bool {
        let (items, is_all) = self.items(list);
        let count = items.len();
        for (index, item) in items.into_iter().enumerate() {
            if is_all {
                round(self, item, Value::Number(index as f64));
            } else {
                self.conditionally(|walker| round(walker, item, Value::Unknown));
            }
        }
        // The loop itself can add to its list.
        let (items, is_still_all) = self.items(list);
        let is_all = is_all && is_still_all && items.len() == count;
        if !is_all {
            self.unknown_rounds(|walker| round(walker, list.as_guess(), Value::Unknown));
        }
        is_all
    }

    fn counted_loop(&mut self, node: Node<'t>) {
        self.walk_field(node, "initializer");
        let branch = self.flow.branch;
        self.in_loop(|walker| {
            if node.rule() == "do_statement" {
                walker.walk_field(node, "body");
            }
            for _ in 0..MAX_ROUNDS {
                match walker.walk_field(node, "condition") {
                    Value::Bool(false) if walker.flow.jump.is_none() => return,
                    // It may have ended in any round, so the counter's last value is unknown.
                    Value::Bool(false) => {
                        walker.conditionally(|walker| walker.walk_field(node, "increment"));
                        return;
                    }
                    Value::Bool(true) if node.rule() == "for_statement" => {}
                    _ => break,
                }
                walker.walk_field(node, "body");
                // If there is a next round at all, the counter has certainly moved.
                let after_body = std::mem::replace(&mut walker.flow.branch, branch);
                walker.walk_field(node, "increment");
                walker.flow.branch = after_body;
            }
            walker.unknown_rounds(|walker| {
                for field in ["body", "increment", "condition"] {
                    walker.walk_field(node, field);
                }
            });
        });
    }

    /// Follows a loop of unknown length twice, so that the second round sees the variables that the
    /// first has changed.
    fn unknown_rounds(&mut self, mut round: impl FnMut(&mut Self)) {
        self.conditionally(&mut round);
        self.conditionally(&mut round);
    }

    fn in_loop(&mut self, follow: impl FnOnce(&mut Self)) {
        let (jump, branch) = (self.flow.jump, self.flow.branch);
        follow(self);
        if self.flow.jump <= Some(Jump::InLoop) {
            self.flow.jump = jump;
            self.flow.branch = branch;
        }
    }
}

/// Whether an argument of this call is awaited, as in `text(await …)`.
fn has_await(call: Node) -> bool {
    let mut pending = vec![call];
    while let Some(node) = pending.pop() {
        match node.rule() {
            "await_expression" => return true,
            "arrow_function" | "function_expression" => {}
            _ => pending.extend(children(node)),
        }
    }
    false
}
