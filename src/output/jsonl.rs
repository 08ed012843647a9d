//! One JSON object per line.

use std::io;

use super::buffer::{OutputBuffer, holds_control_or};
use super::values::Value;
use crate::model::{Flag, Quoting, Text};

/// More than the longest field's name takes, with its punctuation.
const KEY_BYTES: usize = 32;

#[derive(Clone)]
pub struct Jsonl {
    /// `{"first":`, `,"second":` and so on, each with its length. They are padded because a copy of
    /// a fixed size needs no call.
    keys: Vec<([u8; KEY_BYTES], usize)>,
}

impl Jsonl {
    pub fn new(names: &[&str]) -> Self {
        let key = |(index, name)| {
            let key = format!("{}\"{name}\":", if index == 0 { '{' } else { ',' });
            let mut padded = [0; KEY_BYTES];
            padded[..key.len()].copy_from_slice(key.as_bytes());
            (padded, key.len())
        };
        Self { keys: names.iter().enumerate().map(key).collect() }
    }

    pub fn encode<'a>(
        &self,
        mut values: impl Iterator<Item = Value<'a>>,
        buffer: &mut OutputBuffer,
    ) -> io::Result<()> {
        for (key, length) in &self.keys {
            let end = buffer.bytes.len() + length;
            buffer.put(key);
            buffer.bytes.truncate(end);
            match values.next().unwrap_or(Value::Null) {
                Value::Null => buffer.put(b"null"),
                Value::Bool(true) => buffer.put(b"true"),
                Value::Bool(false) => buffer.put(b"false"),
                Value::Integer(value) => buffer.put_integer(value),
                Value::Time(at) => put_quoted(&at.to_ascii(), buffer.bytes),
                Value::Str(text) => put_string(text, buffer.bytes),
                Value::Text(text) => {
                    buffer.put(b"\"");
                    buffer.put_text(text, Quoting::Json)?;
                    buffer.put(b"\"");
                }
                Value::List(items) => put_array(items.iter().map(String::as_str), buffer.bytes),
                Value::Flags(flags) => put_array(flags.iter().map(Flag::as_str), buffer.bytes),
            }
        }
        buffer.put(b"}\n");
        Ok(())
    }
}

pub fn put_array<'a>(items: impl Iterator<Item = &'a str>, out: &mut Vec<u8>) {
    out.push(b'[');
    for (index, item) in items.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        put_string(item, out);
    }
    out.push(b']');
}

#[inline]
fn put_string(text: &str, out: &mut Vec<u8>) {
    if !holds_control_or(text, [b'"', b'\\']) {
        return put_quoted(text.as_bytes(), out);
    }
    out.push(b'"');
    Text::from(text).as_slice().write(Quoting::Json, out);
    out.push(b'"');
}

#[inline]
fn put_quoted(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    out.extend_from_slice(bytes);
    out.push(b'"');
}
