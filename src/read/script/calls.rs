//! Calls: of tools, of the script's own functions, and of the built-ins that are followed.

use serde_json::Value as Json;

use super::memory::{Container, Value};
use super::syntax::{Node, children};
use super::{Flow, Jump, Reach, ToolCall, Walker};

/// Built-ins that neither change nor call what they are given.
const READERS: [&str; 7] = ["text", "image", "notify", "store", "String", "console", "JSON"];
/// Methods and functions by which a script goes on after an error.
const CATCHERS: [&str; 5] = ["catch", "then", "allSettled", "any", "race"];
/// How many levels of lists and objects in an argument are written out.
const MAX_ARGUMENT_DEPTH: usize = 4;

impl<'t> Walker<'t> {
    pub(super) fn call(&mut self, node: Node<'t>) -> Value<'t> {
        let field = |name| node.field(name);
        let Some(callee) = field("function").or(field("constructor")) else {
            return Value::Unknown;
        };
        let (receiver, name, function) = match callee.rule() {
            "member_expression" | "subscript_expression" => {
                let (receiver, key) = self.object_and_key(callee);
                (receiver.clone(), key.to_text(), self.member(receiver, &key))
            }
            _ => (Value::Unknown, None, self.walk(callee)),
        };
        self.script.catches |= name.as_deref().is_some_and(|name| CATCHERS.contains(&name));
        let (mut arguments, is_all) = match field("arguments") {
            Some(tagged) if tagged.rule() == "template_string" => {
                let is_raw = matches!(&function, Value::Global(path) if &**path == "String.raw");
                let text = self.template(tagged, false);
                if is_raw {
                    return text;
                }
                (vec![text.as_guess()], false)
            }
            Some(list) => self.arguments(list),
            None => (Vec::new(), true),
        };
        if !is_all {
            arguments.drain(..).for_each(|argument| self.lose_track(argument));
            arguments.push(Value::Unknown);
        }
        match (function, name) {
            (function @ Value::Function(..), _) => {
                self.invoke(function, is_all.then_some(arguments))
            }
            (Value::Global(path), _) => self.call_global(node, &path, arguments),
            (_, Some(name)) => self.call_method(receiver, &name, arguments),
            (_, None) => {
                self.script.is_complete = false;
                self.call_unknown(receiver, arguments)
            }
        }
    }

    /// Follows one of the script's own functions. Without `arguments`, they are unknown.
    pub(super) fn invoke(
        &mut self,
        function: Value<'t>,
        arguments: Option<Vec<Value<'t>>>,
    ) -> Value<'t> {
        let Value::Function(node, closure) = function else {
            return self.call_unknown(function, arguments.unwrap_or_default());
        };
        let parameters = match node.field("parameters") {
            Some(list) => children(list).collect(),
            None => Vec::from_iter(node.field("parameter")),
        };
        self.in_scope(closure, |walker| {
            let is_conditional = !walker.is_certain();
            let (branch, function) = (walker.flow.branch, Some(walker.scope));
            let inner = Flow { is_conditional, branch, function, ..Flow::default() };
            let outer = std::mem::replace(&mut walker.flow, inner);
            for (index, parameter) in parameters.into_iter().enumerate() {
                let value = match &arguments {
                    Some(all) if parameter.rule() == "rest_pattern" => {
                        walker.list(all.iter().skip(index).cloned().collect())
                    }
                    Some(all) => all.get(index).cloned().unwrap_or(Value::Undefined),
                    None => Value::Unknown,
                };
                walker.bind(parameter, value, Some(walker.scope));
            }
            let value = walker.walk_field(node, "body");
            let inner = std::mem::replace(&mut walker.flow, outer);
            if inner.jump == Some(Jump::OutOfScript) {
                walker.jump(Jump::OutOfScript);
            }
            inner.returned.unwrap_or(value)
        })
    }

    fn call_global(&mut self, node: Node<'t>, path: &str, arguments: Vec<Value<'t>>) -> Value<'t> {
        let first = arguments.first().cloned().unwrap_or(Value::Undefined);
        match (path, &first) {
            _ if path.starts_with("tools.") => self.call_tool(node, &path["tools.".len()..], first),
            ("exit", _) => self.jump(Jump::OutOfScript),
            ("Promise.reject", _) => self.script.throws = true,
            ("Promise.all" | "Object.freeze", _) => return first,
            ("String", Value::Text(_) | Value::Guess(_)) => return first,
            ("JSON.stringify", Value::Text(text)) => {
                return self.string(Json::from(&**text).to_string(), true);
            }
            ("Object.values" | "Object.entries", &Value::Container(index))
                if !self.memory.containers[index].has_unknown_entries
                    && self.spend(self.memory.containers[index].entries.len()) =>
            {
                let entries = self.memory.containers[index].visible();
                let item = |(key, value)| match path {
                    "Object.values" => value,
                    _ => self.list(vec![Value::Text(key), value]),
                };
                let items = entries.into_iter().map(item).collect();
                return self.list(items);
            }
            _ if path.split('.').next().is_some_and(|root| READERS.contains(&root)) => {
                let callbacks =
                    arguments.into_iter().filter(|it| matches!(it, Value::Function(..)));
                callbacks.for_each(|callback| self.lose_track(callback));
            }
            _ => return self.call_unknown(Value::Unknown, arguments),
        }
        Value::Unknown
    }

    fn call_method(&mut self, receiver: Value<'t>, name: &str, given: Vec<Value<'t>>) -> Value<'t> {
        match (&receiver, name, &given[..]) {
            (Value::Text(text), "trim", []) => self.string(text.trim().to_owned(), true),
            (Value::Text(text), "split", [Value::Text(separator)])
                if !separator.is_empty() && self.spend(text.len() / separator.len().min(8)) =>
            {
                let parts = text.split(&**separator).map(|part| Value::Text(part.into()));
                self.list(parts.collect())
            }
            (_, "map" | "forEach", [callback]) => {
                let mut results = Vec::new();
                let is_all = self.each_item(&receiver, |walker, item, index| {
                    let arguments = vec![item, index, receiver.clone()];
                    results.push(walker.invoke(callback.clone(), Some(arguments)));
                });
                let list = self.list(results);
                if !is_all {
                    self.lose_track(list.clone());
                }
                list
            }
            (Value::Container(_), "join", [] | [Value::Text(_)]) => {
                let separator =
                    given.first().and_then(Value::to_text).unwrap_or_else(|| ",".into());
                let (items, mut is_exact) = self.items(&receiver);
                let mut joined = String::new();
                for (index, item) in items.into_iter().enumerate() {
                    let (text, is_known) = self.as_text(item, "${…}");
                    if !self.spend_on_text(separator.len() + text.len()) {
                        return Value::Unknown;
                    }
                    joined.extend([if index == 0 { "" } else { &separator }, &text]);
                    is_exact &= is_known;
                }
                self.string(joined, is_exact)
            }
            (&Value::Container(index), "push", _) => {
                let list = &mut self.memory.containers[index];
                list.entries.extend(given.into_iter().map(|item| ("".into(), item)));
                if list.branch != self.flow.branch {
                    self.lose_track(receiver);
                }
                Value::Unknown
            }
            _ => self.call_unknown(receiver, given),
        }
    }

    /// Most such methods give a part of their receiver, so what is known of that is kept as a guess.
    fn call_unknown(&mut self, receiver: Value<'t>, arguments: Vec<Value<'t>>) -> Value<'t> {
        let result = match receiver {
            Value::Container(_) => receiver.clone(),
            _ => receiver.as_guess(),
        };
        arguments.into_iter().chain([receiver]).for_each(|value| self.lose_track(value));
        result
    }

    fn call_tool(&mut self, node: Node<'t>, tool: &str, argument: Value<'t>) {
        // As in `tools.exec_command.call(…)`.
        self.script.is_complete &= !tool.contains('.');
        let reach = if self.is_certain() { Reach::Concurrent } else { Reach::Conditional };
        let mut unsure_keys = Vec::new();
        let mut has_unknown_keys = !matches!(argument, Value::Text(_));
        if let Value::Container(index) = argument
            && self.spend(self.memory.containers[index].entries.len())
        {
            let object = &self.memory.containers[index];
            has_unknown_keys = object.has_unknown_entries;
            let unsure = object.visible().into_iter().filter(|(_, it)| !self.is_exact(it, 1));
            unsure_keys.extend(unsure.map(|(key, _)| key.to_string()));
        }
        let (tool, argument) = (tool.to_owned(), self.json(&argument, 0));
        // The body of a loop of unknown length is followed twice, but its call is recorded once.
        if let Some(last) = self.last_call_at.get(&node.id()).map(|&at| &mut self.script.calls[at])
            && (last.reach, reach) == (Reach::Conditional, Reach::Conditional)
            && (&last.tool, &last.argument, &last.unsure_keys) == (&tool, &argument, &unsure_keys)
        {
            last.may_repeat = true;
            return;
        }
        self.last_call_at.insert(node.id(), self.script.calls.len());
        let may_repeat = false;
        let call = ToolCall { tool, argument, unsure_keys, has_unknown_keys, reach, may_repeat };
        self.script.calls.push(call);
    }

    fn is_exact(&self, value: &Value, depth: usize) -> bool {
        match value {
            Value::Undefined | Value::Null | Value::Bool(_) | Value::Number(_) | Value::Text(_) => {
                true
            }
            // An argument vector is the only list whose items matter.
            Value::Container(index) if depth == 1 => {
                let Container { entries, has_unknown_entries, .. } =
                    &self.memory.containers[*index];
                !has_unknown_entries
                    && entries.iter().all(|(_, item)| self.is_exact(item, depth + 1))
            }
            _ => false,
        }
    }

    fn json(&mut self, value: &Value<'t>, depth: usize) -> Json {
        match *value {
            Value::Bool(value) => value.into(),
            Value::Number(number) => number.into(),
            Value::Text(ref text) | Value::Guess(ref text) if self.spend_on_text(text.len()) => {
                Json::from(&**text)
            }
            Value::Container(index)
                if depth < MAX_ARGUMENT_DEPTH
                    && self.spend(self.memory.containers[index].entries.len()) =>
            {
                let Container { entries, is_list, .. } = &self.memory.containers[index];
                let (entries, is_list) = (entries.clone(), *is_list);
                let entries = entries
                    .iter()
                    .map(|(key, value)| (key.to_string(), self.json(value, depth + 1)));
                if is_list { entries.map(|(_, item)| item).collect() } else { entries.collect() }
            }
            _ => Json::Null,
        }
    }
}
