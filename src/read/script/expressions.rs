//! Literals, operators and members.

use std::rc::Rc;

use foldhash::HashMap;

use super::memory::{Container, Value};
use super::syntax::{Node, children};
use super::{Reach, Walker};

/// Names that lead to code which the script does not spell out.
const OPAQUE_GLOBALS: [&str; 5] = ["eval", "Function", "Reflect", "Proxy", "require"];
const OPAQUE_MEMBERS: [&str; 3] = ["constructor", "prototype", "__proto__"];

impl<'t> Walker<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Value<'t> {
        match node.rule() {
            "string" | "template_string" => self.template(node, true),
            "number" => self.text_of(node).parse().map_or(Value::Unknown, Value::Number),
            "true" | "false" => Value::Bool(node.rule() == "true"),
            "null" => Value::Null,
            "undefined" => Value::Undefined,
            "identifier" | "shorthand_property_identifier" => {
                self.read_variable(self.text_of(node))
            }
            "this" => Value::Global("".into()),
            "array" => {
                let (items, is_all) = self.arguments(node);
                let list = self.list(items);
                if !is_all {
                    self.lose_track(list.clone());
                }
                list
            }
            "object" => self.object(node),
            "arrow_function" | "function_expression" => Value::Function(node, self.scope),
            "member_expression" | "subscript_expression" => {
                let (object, key) = self.object_and_key(node);
                self.member(object, &key)
            }
            "call_expression" | "new_expression" => self.call(node),
            "await_expression" => self.awaited(node),
            "parenthesized_expression" | "sequence_expression" | "template_substitution" => {
                children(node).fold(Value::Unknown, |_, child| self.walk(child))
            }
            "binary_expression" => self.binary(node),
            "assignment_expression" | "augmented_assignment_expression" | "update_expression" => {
                self.assignment(node)
            }
            "ternary_expression" => {
                self.walk_field(node, "condition");
                let one = self.conditionally(|walker| walker.walk_field(node, "consequence"));
                let other = self.conditionally(|walker| walker.walk_field(node, "alternative"));
                self.either(one, other)
            }
            _ => self.unmodelled(node),
        }
    }

    /// The values in a list or in a call's brackets, and whether they are all.
    pub(super) fn arguments(&mut self, node: Node<'t>) -> (Vec<Value<'t>>, bool) {
        let (mut values, mut is_all) = (Vec::new(), true);
        let mut commas = 0;
        for child in node.all_children() {
            commas = if child.rule() == "," { commas + 1 } else { 0 };
            // A list can leave a place empty, as in `[, "a"]`.
            if commas > 1 || commas == 1 && values.is_empty() {
                values.push(Value::Undefined);
            }
            if !child.is_named() || child.is_extra() {
                continue;
            }
            let spread =
                if child.rule() == "spread_element" { children(child).last() } else { None };
            match spread {
                Some(spread) => {
                    let list = self.walk(spread);
                    let (items, is_whole) = self.items(&list);
                    values.extend(items);
                    is_all &= is_whole;
                }
                None => values.push(self.walk(child)),
            }
        }
        (values, is_all)
    }

    /// A string or a template. `String.raw` leaves its escapes as they are.
    pub(super) fn template(&mut self, node: Node<'t>, decodes: bool) -> Value<'t> {
        // Two escapes in a row can be the halves of one character.
        let (mut whole, mut units, mut is_exact) = (String::new(), Vec::<u16>::new(), true);
        for part in children(node) {
            let source = self.text_of(part);
            if part.rule() != "escape_sequence" {
                whole.push_str(&String::from_utf16_lossy(&std::mem::take(&mut units)));
            }
            match part.rule() {
                "template_substitution" => {
                    let value = self.walk(part);
                    let (text, is_known) = self.as_text(value, source);
                    if !self.spend_on_text(text.len()) {
                        return Value::Unknown;
                    }
                    whole.push_str(&text);
                    is_exact &= is_known;
                }
                "escape_sequence" if decodes => unescape(source, &mut units),
                _ if decodes => unescape_simple(source, &mut whole),
                _ => whole.push_str(source),
            }
        }
        self.string(whole + &String::from_utf16_lossy(&units), is_exact)
    }

    /// The name of a property, as it stands in an object or a pattern.
    pub(super) fn key(&mut self, key: Node<'t>) -> Value<'t> {
        match key.rule() {
            "computed_property_name" => {
                children(key).last().map_or(Value::Unknown, |it| self.walk(it))
            }
            "string" | "number" => self.walk(key),
            _ => Value::Text(self.text_of(key).into()),
        }
    }

    pub(super) fn object_and_key(&mut self, member: Node<'t>) -> (Value<'t>, Value<'t>) {
        let object = self.walk_field(member, "object");
        match member.field("property") {
            Some(property) => (object, self.key(property)),
            None => (object, self.walk_field(member, "index")),
        }
    }

    pub(super) fn member(&mut self, object: Value<'t>, key: &Value<'t>) -> Value<'t> {
        let Some(name) = key.to_text() else {
            // Any of its members can be meant. Those of a list are still worth a look.
            let (items, _) = self.items(&object);
            self.lose_track(if items.is_empty() { object } else { Value::Unknown });
            return items.into_iter().fold(Value::Unknown, |all, item| self.either(all, item));
        };
        // An identifier can be written with escapes.
        self.script.is_complete &= !OPAQUE_MEMBERS.contains(&&*name) && !name.contains('\\');
        match object {
            Value::Global(path) if path.is_empty() && &*name == "globalThis" => Value::Global(path),
            Value::Global(path) if path.is_empty() => {
                self.script.is_complete &= !OPAQUE_GLOBALS.contains(&&*name);
                Value::Global(name)
            }
            Value::Global(path) => Value::Global(format!("{path}.{name}").into()),
            Value::Container(index) => self.memory.containers[index].get(&name),
            _ => Value::Unknown,
        }
    }

    pub(super) fn assign_member(&mut self, target: Node<'t>, value: Value<'t>) {
        let (object, key) = self.object_and_key(target);
        if let (Value::Container(index), Value::Text(key)) = (&object, &key) {
            // A function that made a call with this object may in truth run later.
            let may_be_pending = self.script.calls.len() > self.calls_in_sequence;
            let container = &mut self.memory.containers[*index];
            if !container.is_list && container.branch == self.flow.branch && !may_be_pending {
                return container.entries.push((key.clone(), value));
            }
            let is_argument = container.entries.iter().any(|(known, _)| known == key);
            self.script.is_complete &= !(is_argument && may_be_pending);
            container.entries.push((key.clone(), value.as_guess()));
        }
        // What is put on a global can be read back under a name that is not followed.
        self.script.is_complete &= !matches!(object, Value::Global(_));
        self.lose_track(object);
        self.lose_track(value);
    }

    pub(super) fn walk_and_lose(&mut self, node: Node<'t>) {
        let value = self.walk(node);
        self.lose_track(value);
    }

    /// Anything in it may be reached, changed or called.
    fn unmodelled(&mut self, node: Node<'t>) -> Value<'t> {
        if node.rule() == "unary_expression" && self.text_of(node).starts_with("delete") {
            let target = node.field("argument");
            target
                .into_iter()
                .for_each(|it| self.conditionally(|w| w.bind(it, Value::Unknown, None)));
            return Value::Unknown;
        }
        self.script.is_complete &= node.rule() != "import";
        if node.field("parameters").is_some() {
            self.lose_track(Value::Function(node, self.scope));
            return Value::Unknown;
        }
        self.conditionally(|walker| children(node).for_each(|it| walker.walk_and_lose(it)));
        Value::Unknown
    }

    fn awaited(&mut self, node: Node<'t>) -> Value<'t> {
        let first = self.script.calls.len();
        let value = children(node).last().map_or(Value::Unknown, |inner| self.walk(inner));
        if self.flow.function.is_some() {
            return value;
        }
        self.calls_before_last_await = self.script.calls.len();
        if let [call] = &mut self.script.calls[first..]
            && call.reach == Reach::Concurrent
        {
            call.reach = Reach::InSequence;
            self.calls_in_sequence += 1;
        }
        value
    }

    fn object(&mut self, node: Node<'t>) -> Value<'t> {
        let mut object = Container::default();
        for part in children(node) {
            let (key, value) = match (part.rule(), part.field("key")) {
                ("pair", Some(key)) => (self.key(key).to_text(), self.walk_field(part, "value")),
                ("shorthand_property_identifier", _) => {
                    (Some(self.text_of(part).into()), self.walk(part))
                }
                ("spread_element", _) => {
                    (None, children(part).last().map_or(Value::Unknown, |it| self.walk(it)))
                }
                _ => (None, self.walk(part)),
            };
            match (key, value) {
                (Some(key), value) if &*key != "__proto__" => object.entries.push((key, value)),
                (None, Value::Container(index))
                    if part.rule() == "spread_element"
                        && !self.memory.containers[index].has_unknown_entries =>
                {
                    self.spend(self.memory.containers[index].entries.len());
                    object.entries.extend(self.memory.containers[index].entries.clone());
                }
                // It can replace any of the entries so far.
                (_, value) => {
                    self.lose_track(value);
                    for (_, entry) in &mut object.entries {
                        self.lose_track(std::mem::replace(entry, entry.as_guess()));
                    }
                    object.has_unknown_entries = true;
                }
            }
        }
        self.store(object)
    }

    fn binary(&mut self, node: Node<'t>) -> Value<'t> {
        let operator = node.field("operator").map_or("", |it| it.rule());
        let left = self.walk_field(node, "left");
        if matches!(operator.trim_end_matches('='), "&&" | "||" | "??") {
            let right = self.conditionally(|walker| walker.walk_field(node, "right"));
            return self.either(left, right);
        }
        match (operator, left, self.walk_field(node, "right")) {
            ("+" | "+=", Value::Number(a), Value::Number(b)) => Value::Number(a + b),
            ("-" | "-=", Value::Number(a), Value::Number(b)) => Value::Number(a - b),
            ("*" | "*=", Value::Number(a), Value::Number(b)) => Value::Number(a * b),
            ("<", Value::Number(a), Value::Number(b)) => Value::Bool(a < b),
            ("<=", Value::Number(a), Value::Number(b)) => Value::Bool(a <= b),
            (">", Value::Number(a), Value::Number(b)) => Value::Bool(a > b),
            (">=", Value::Number(a), Value::Number(b)) => Value::Bool(a >= b),
            ("+" | "+=", left, right) if left.known_text().or(right.known_text()).is_some() => {
                let (left, is_left_known) = self.as_text(left, "${…}");
                let (right, is_right_known) = self.as_text(right, "${…}");
                self.string(format!("{left}{right}"), is_left_known && is_right_known)
            }
            _ => Value::Unknown,
        }
    }

    fn assignment(&mut self, node: Node<'t>) -> Value<'t> {
        let value = match node.rule() {
            "assignment_expression" => self.walk_field(node, "right"),
            "augmented_assignment_expression" => self.binary(node),
            _ => match self.walk_field(node, "argument") {
                Value::Number(count) if self.text_of(node).contains("++") => {
                    Value::Number(count + 1.0)
                }
                Value::Number(count) => Value::Number(count - 1.0),
                _ => Value::Unknown,
            },
        };
        let target = node.field("left").or(node.field("argument"));
        target.into_iter().for_each(|target| self.bind(target, value.clone(), None));
        // `i++` and `++i` have different values.
        if node.rule() == "update_expression" { Value::Unknown } else { value }
    }

    /// `value` inside a string, or `stand_in` for it, and whether that is exact.
    pub(super) fn as_text(&mut self, value: Value<'t>, stand_in: &str) -> (Rc<str>, bool) {
        match (value.to_text(), value.known_text()) {
            (Some(text), _) => (text, true),
            (None, guess) => (guess.cloned().unwrap_or_else(|| stand_in.into()), false),
        }
    }
}

impl<'t> Container<'t> {
    /// The entries that a script can see. Of an object's entries with one key, the first has the
    /// place and the last has the value.
    pub(super) fn visible(&self) -> Vec<(Rc<str>, Value<'t>)> {
        if self.is_list {
            let items = self.entries.iter().enumerate();
            return items.map(|(at, (_, item))| (at.to_string().into(), item.clone())).collect();
        }
        let mut latest: HashMap<_, _> = self.entries.iter().cloned().collect();
        self.entries.iter().filter_map(|(key, _)| latest.remove_entry(key)).collect()
    }

    fn get(&self, name: &str) -> Value<'t> {
        let entry = match name.parse::<usize>() {
            Ok(index) if self.is_list => self.entries.get(index),
            _ if self.is_list && name == "length" && !self.has_unknown_entries => {
                return Value::Number(self.entries.len() as f64);
            }
            _ if self.is_list => return Value::Unknown,
            _ => self.entries.iter().rfind(|(key, _)| &**key == name),
        };
        let missing = if self.has_unknown_entries { Value::Unknown } else { Value::Undefined };
        entry.map_or(missing, |(_, value)| value.clone())
    }
}

/// Adds text that has only the escapes which were hidden from the parser.
fn unescape_simple(mut text: &str, whole: &mut String) {
    while let Some((before, after)) = text.split_once('\\') {
        let mut rest = after.chars();
        whole.push_str(before);
        whole.extend(rest.next().map(|letter| match letter {
            'n' => '\n',
            't' => '\t',
            same => same,
        }));
        text = rest.as_str();
    }
    whole.push_str(text);
}

/// Adds the UTF-16 code units that an escape such as `\r`, `\x41` or `\u{1f6d2}` stands for.
fn unescape(escape: &str, units: &mut Vec<u16>) {
    let body = escape.strip_prefix('\\').unwrap_or(escape);
    let code = match body.as_bytes() {
        [b'x' | b'u', _, ..] => u32::from_str_radix(body[1..].trim_matches(['{', '}']), 16).ok(),
        [b'0'..=b'7', ..] => u32::from_str_radix(body, 8).ok(),
        b"r" => Some(0x0d),
        b"b" => Some(0x08),
        b"f" => Some(0x0c),
        b"v" => Some(0x0b),
        // The string goes on in the next line.
        [b'\r' | b'\n', ..] => return,
        _ => None,
    };
    match (code.map(u16::try_from), code.and_then(char::from_u32)) {
        (Some(Ok(unit)), _) => units.push(unit),
        (_, Some(character)) => units.extend(character.encode_utf16(&mut [0; 2]).iter()),
        _ => units.extend(body.encode_utf16()),
    }
}
