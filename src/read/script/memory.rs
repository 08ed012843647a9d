//! What is known of a script's values, variables, lists and objects.

use std::rc::Rc;

use foldhash::HashMap;

use super::Walker;
use super::syntax::Node;

pub type ScopeId = usize;

#[derive(Clone, Debug, Default)]
pub enum Value<'t> {
    #[default]
    Unknown,
    Undefined,
    Null,
    Bool(bool),
    Number(f64),
    Text(Rc<str>),
    /// Text that is known only in part, or is one of several, each on a line.
    Guess(Rc<str>),
    /// A list or an object, by its place in the memory.
    Container(usize),
    Function(Node<'t>, ScopeId),
    /// The dotted path of something that the script did not declare. Empty for the global object.
    Global(Rc<str>),
}

#[derive(Default)]
pub struct Container<'t> {
    /// A list's keys are empty.
    pub entries: Vec<(Rc<str>, Value<'t>)>,
    pub is_list: bool,
    /// It can have other entries than these.
    pub has_unknown_entries: bool,
    /// The branch that made it.
    pub branch: usize,
}

struct Variable<'t> {
    value: Value<'t>,
    branch: usize,
    /// A function that was declared outside has read its text, and may in truth run later.
    is_captured: bool,
}

pub struct Memory<'t> {
    scopes: Vec<(Option<ScopeId>, HashMap<&'t str, Variable<'t>>)>,
    pub containers: Vec<Container<'t>>,
}

impl Default for Memory<'_> {
    fn default() -> Self {
        Self { scopes: vec![(None, HashMap::default())], containers: Vec::new() }
    }
}

impl<'t> Memory<'t> {
    pub const GLOBAL: ScopeId = 0;

    pub fn new_scope(&mut self, parent: ScopeId) -> ScopeId {
        self.scopes.push((Some(parent), HashMap::default()));
        self.scopes.len() - 1
    }

    fn find(&mut self, from: ScopeId, name: &str) -> Option<(ScopeId, &mut Variable<'t>)> {
        let mut chain = std::iter::successors(Some(from), |&scope| self.scopes[scope].0);
        let scope = chain.find(|&scope| self.scopes[scope].1.contains_key(name))?;
        Some((scope, self.scopes[scope].1.get_mut(name)?))
    }
}

impl Value<'_> {
    /// As JavaScript turns it into a string, if that is known.
    pub fn to_text(&self) -> Option<Rc<str>> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::Number(number) => Some(number.to_string().into()),
            Self::Bool(value) => Some(value.to_string().into()),
            _ => None,
        }
    }

    pub fn known_text(&self) -> Option<&Rc<str>> {
        match self {
            Self::Text(text) | Self::Guess(text) => Some(text),
            _ => None,
        }
    }

    /// The value after code that may have changed it: known text becomes a guess, and anything else
    /// unknown.
    pub fn as_guess(&self) -> Self {
        self.known_text().map_or(Self::Unknown, |text| Self::Guess(text.clone()))
    }
}

impl<'t> Walker<'t> {
    pub(super) fn declare(&mut self, scope: ScopeId, name: &'t str, value: Value<'t>) {
        let variable = Variable { value, branch: self.flow.branch, is_captured: false };
        self.memory.scopes[scope].1.insert(name, variable);
    }

    /// A `var` belongs to its whole function, however often it is declared there.
    pub(super) fn declare_var(&mut self, name: &'t str) {
        let scope = self.flow.function.unwrap_or(Memory::GLOBAL);
        if !self.memory.scopes[scope].1.contains_key(name) {
            self.declare(scope, name, Value::Unknown);
        }
    }

    pub(super) fn read_variable(&mut self, name: &str) -> Value<'t> {
        let Some((scope, variable)) = self.memory.find(self.scope, name) else {
            return self.member(Value::Global("".into()), &Value::Text(name.into()));
        };
        let is_outside = self.flow.function.is_some_and(|function| scope < function);
        variable.is_captured |= is_outside && matches!(variable.value, Value::Text(_));
        variable.value.clone()
    }

    pub(super) fn assign(&mut self, name: &'t str, value: Value<'t>) {
        if self.memory.find(self.scope, name).is_none() {
            self.declare(Memory::GLOBAL, name, Value::Unknown);
        }
        let Some((_, variable)) = self.memory.find(self.scope, name) else { return };
        self.script.is_complete &= !variable.is_captured;
        if variable.branch == self.flow.branch {
            variable.value = value;
            return;
        }
        let before = std::mem::take(&mut variable.value);
        let either = self.either(before, value);
        if let Some((_, variable)) = self.memory.find(self.scope, name) {
            variable.value = either;
        }
    }

    /// A value that is one of these two.
    pub(super) fn either(&mut self, one: Value<'t>, other: Value<'t>) -> Value<'t> {
        let texts: Vec<&str> =
            [&one, &other].into_iter().filter_map(|value| Some(&**value.known_text()?)).collect();
        let guess = (!texts.is_empty()).then(|| texts.join("\n"));
        self.lose_track(one);
        self.lose_track(other);
        guess.map_or(Value::Unknown, |guess| self.string(guess, false))
    }

    pub(super) fn string(&mut self, text: String, is_exact: bool) -> Value<'t> {
        match (self.spend_on_text(text.len()), is_exact) {
            (false, _) => Value::Unknown,
            (true, true) => Value::Text(text.into()),
            (true, false) => Value::Guess(text.into()),
        }
    }

    pub(super) fn store(&mut self, container: Container<'t>) -> Value<'t> {
        self.spend(container.entries.len());
        self.memory.containers.push(Container { branch: self.flow.branch, ..container });
        Value::Container(self.memory.containers.len() - 1)
    }

    pub(super) fn list(&mut self, items: Vec<Value<'t>>) -> Value<'t> {
        let entries = items.into_iter().map(|item| (Rc::default(), item)).collect();
        self.store(Container { entries, is_list: true, ..Container::default() })
    }

    /// The items that are known, and whether they are all.
    pub(super) fn items(&mut self, list: &Value<'t>) -> (Vec<Value<'t>>, bool) {
        let Value::Container(index) = *list else { return (Vec::new(), false) };
        if !self.spend(self.memory.containers[index].entries.len()) {
            return (Vec::new(), false);
        }
        let Container { entries, is_list, has_unknown_entries, .. } =
            &self.memory.containers[index];
        (entries.iter().map(|(_, item)| item.clone()).collect(), *is_list && !has_unknown_entries)
    }

    /// Records that `value` was passed to code that is not followed, which may change or call it.
    pub(super) fn lose_track(&mut self, value: Value<'t>) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            match value {
                Value::Container(index) => {
                    let container = &mut self.memory.containers[index];
                    container.has_unknown_entries = true;
                    for (_, entry) in &mut container.entries {
                        pending.push(std::mem::replace(entry, entry.as_guess()));
                    }
                }
                Value::Function(..) => {
                    let result = self.conditionally(|walker| walker.invoke(value, None));
                    pending.push(result);
                }
                Value::Global(path) => {
                    let leads_to_tools = matches!(path.split('.').next(), Some("" | "tools"));
                    self.script.is_complete &= !leads_to_tools;
                }
                _ => {}
            }
            if !self.spend(1) {
                return;
            }
        }
    }
}
