//! RFC 4180, exact or in the form that Excel and Timeline Explorer want.

use std::io;

use super::buffer::{OutputBuffer, holds_control_or};
use super::jsonl::put_array;
use super::values::{Value, add_flag};
use crate::model::{Flag, Flags, Quoting, TextSlice};

/// Excel counts UTF-16 units. One is kept back for the mark that defuses a formula.
const EXCEL_CELL_UNITS: usize = 32_767 - 1;

pub fn header(names: &[&str]) -> String {
    names.join(",") + "\r\n"
}

pub fn encode(values: &[Value], buffer: &mut OutputBuffer) -> io::Result<()> {
    for (index, value) in values.iter().enumerate() {
        if index > 0 {
            buffer.put(b",");
        }
        match *value {
            // A lone empty cell is quoted, because CSV readers skip an empty line.
            _ if values.len() == 1 && is_empty(value) => buffer.put(b"\"\""),
            _ if is_empty(value) => {}
            Value::Null => {}
            Value::Bool(value) => buffer.put(if value { b"true" } else { b"false" }),
            Value::Integer(value) => buffer.put_integer(value),
            Value::Time(at) => buffer.put(&at.to_ascii()),
            Value::Str(text) => put_plain(text, buffer),
            Value::Text(text) => {
                buffer.put(if is_formula_text(text) { b"\"'" } else { b"\"" });
                buffer.put_text(text, Quoting::Csv)?;
                buffer.put(b"\"");
            }
            Value::List(items) => put_list(items.iter().map(String::as_str), buffer),
            Value::Flags(flags) => put_list(flags.iter().map(Flag::as_str), buffer),
        }
    }
    buffer.put(b"\r\n");
    Ok(())
}

/// Every cell on one line and within Excel's limit, with times that it reads as times.
pub fn encode_for_excel(values: &mut [Value], buffer: &mut OutputBuffer) -> io::Result<()> {
    let mut cells: Vec<_> = values.iter().map(excel_text).collect();
    let mut clipped = false;
    for cell in cells.iter_mut().flatten().filter(|cell| cell.len() > EXCEL_CELL_UNITS) {
        let mut units = 0;
        let over = cell.char_indices().find(|(_, character)| {
            units += character.len_utf16();
            units > EXCEL_CELL_UNITS
        });
        if let Some((end, _)) = over {
            cell.truncate(end);
            clipped = true;
        }
    }
    if clipped {
        add_flag(values, Flag::Clipped);
    }
    for (cell, value) in cells.iter_mut().zip(&*values) {
        if let Value::Flags(flags) = value {
            *cell = Some(flags.iter().map(Flag::as_str).collect::<Vec<_>>().join("; "));
        }
    }
    let pairs = cells.iter().zip(&*values);
    let values: Vec<_> =
        pairs.map(|(cell, &value)| cell.as_deref().map_or(value, Value::Str)).collect();
    encode(&values, buffer)
}

fn excel_text(value: &Value) -> Option<String> {
    let one_line = |text: &str| {
        let start = &text[..text.ceil_char_boundary(4 * EXCEL_CELL_UNITS)];
        super::terminal::escape(start).into_owned()
    };
    match *value {
        Value::Time(at) => Some(at.to_string()[..23].replace('T', " ")),
        Value::Str(text) => Some(one_line(text)),
        // A character's size is at most six bytes, so this is more than a cell can hold.
        Value::Text(text) => Some(one_line(&text.split_at_size(7 * EXCEL_CELL_UNITS).0.decode())),
        Value::List(items) => Some(one_line(&items.join("; "))),
        _ => None,
    }
}

fn is_empty(value: &Value) -> bool {
    match *value {
        Value::Null | Value::List([]) | Value::Str("") => true,
        Value::Text(text) => text.is_empty(),
        Value::Flags(flags) => flags == Flags::default(),
        _ => false,
    }
}

/// Whether a spreadsheet would run `text` as a formula. Some ignore leading spaces.
fn is_formula(text: &str) -> bool {
    match text.as_bytes() {
        [b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r', ..] => true,
        [b' ' | b'\n', ..] => text.trim_ascii_start().starts_with('='),
        _ => false,
    }
}

/// As [`is_formula`], but also any start of a formula after empty lines.
fn is_formula_text(text: TextSlice) -> bool {
    let mut rest = text;
    while let Some(after) = rest.strip_prefix("\n") {
        rest = after;
    }
    text.starts_with("\t")
        || text.starts_with("\r")
        || ["=", "+", "-", "@"].into_iter().any(|sign| rest.starts_with(sign))
        || rest.split_word(|byte| byte == b' ').1.starts_with("=")
}

fn put_plain(text: &str, buffer: &mut OutputBuffer) {
    let is_formula = is_formula(text);
    if !is_formula && !holds_control_or(text, [b'"', b',']) {
        return buffer.put(text.as_bytes());
    }
    buffer.put(if is_formula { b"\"'" } else { b"\"" });
    buffer.put(text.replace('"', "\"\"").as_bytes());
    buffer.put(b"\"");
}

/// As a JSON array, since a path can hold any separator.
fn put_list<'a>(items: impl Iterator<Item = &'a str>, buffer: &mut OutputBuffer) {
    let mut array = Vec::new();
    put_array(items, &mut array);
    put_plain(&String::from_utf8_lossy(&array), buffer);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Text;
    use crate::output::buffer::BATCH;

    #[test]
    fn requoting_agrees_with_decoding_at_every_alignment() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet =
            ['a', 'n', 'u', ',', '注', '"', '\\', '\n', '\r', '\t', '\0', '\x1b', '\x08'];
        for length in (1..200).chain([BATCH]) {
            let mut pick = |_| if random.bool() { 'x' } else { alphabet[random.usize(..13)] };
            let plain: String = ['x'].into_iter().chain((0..length).map(&mut pick)).collect();
            let mut bytes = Vec::new();
            let mut buffer = OutputBuffer { bytes: &mut bytes, drain: None };
            encode(&[Value::Text(Text::from(plain.as_str()).as_slice())], &mut buffer).unwrap();
            assert!(bytes == format!("\"{}\"\r\n", plain.replace('"', "\"\"")).as_bytes());
        }
    }
}
