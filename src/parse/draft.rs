//! Rows that are not yet placed in a session.

use std::sync::Arc;

use crate::model::{Boundary, Call, Context, Detail, Event, Origin, Row, Scope, Status, Text};

/// What a record says by itself.
#[derive(Clone, Debug)]
pub struct Draft {
    pub event: Event,
    pub text: Text,
    pub detail: Detail,
}

impl Draft {
    pub fn new(event: Event, text: impl Into<Text>) -> Self {
        Self { event, text: text.into(), detail: Detail::None }
    }

    /// A system row that quotes `words` after `prefix`.
    pub fn quoting(event: Event, prefix: &str, words: Text) -> Self {
        Self { event, text: words.prefixed(prefix), detail: Detail::Quote(words) }
    }

    pub fn boundary(boundary: Boundary, text: impl Into<Text>) -> Self {
        Self { detail: Detail::Boundary(boundary), ..Self::new(Event::Turn, text) }
    }

    pub fn context(label: &str, text: &Text) -> Self {
        Self::context_after(&format!("context: {label}: "), label, text)
    }

    pub fn context_after(prefix: &str, label: &str, text: &Text) -> Self {
        let context = Context { label: label.to_owned(), text: text.clone() };
        Self {
            event: Event::Context,
            text: text.prefixed(prefix),
            detail: Detail::Context(context.into()),
        }
    }

    pub fn call(call: &Arc<Call>, arguments: Text) -> Self {
        Self { event: call.event, text: arguments, detail: Detail::Call(call.clone()) }
    }

    pub fn result(call: &Arc<Call>, output: Text, status: Status) -> Self {
        Self { event: call.event, text: output, detail: Detail::Result(call.clone(), status) }
    }

    /// As [`Row::words`].
    pub fn words(&self) -> &Text {
        match &self.detail {
            Detail::Quote(words) => words,
            _ => &self.text,
        }
    }

    /// An undated row.
    pub fn place(self, origin: Origin, scope: Arc<Scope>) -> Row {
        Row::in_scope(self.event, self.text, origin, scope).with(self.detail)
    }
}
