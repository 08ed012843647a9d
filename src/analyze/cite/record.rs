//! How far a record reaches, and its hash.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::UTF_8;
use serde::de::IgnoredAny;
use sha2::{Digest, Sha256};

use super::Cited;
use crate::catalog::locations::Parser;
use crate::model::{Event, Span};
use crate::read::lines::Utf8;
use crate::source::{Source, hex};

/// With no spans, it is a whole file or a table's row.
#[derive(Default)]
pub struct Record {
    pub is_compressed: bool,
    /// Set unless it is UTF-8. Offsets count the bytes after the conversion to that.
    pub encoding: Option<&'static str>,
    pub spans: Vec<Span>,
    pub sha256: Option<String>,
}

enum Unit {
    /// A JSON value, or if there is none, the rest of the line.
    Value,
    /// The same, but padding before a value can be the damage itself.
    Damage,
    Line,
}

impl Record {
    /// A file of settings is one record, since a setting's meaning depends on the lines around it.
    pub fn in_file(file: &Source, parser: Option<Parser>, cited: &Cited) -> io::Result<Self> {
        use Parser::{
            CloudTaskLog, DesktopEvents, DesktopLog, History, LegacyConversation, Rollout,
            SessionIndex,
        };
        let (offset, unit) = match (cited.origin.offset, parser) {
            (
                Some(offset),
                Some(Rollout | History | SessionIndex | DesktopEvents | LegacyConversation),
            ) => (
                offset,
                if cited.event == Some(Event::Damage) { Unit::Damage } else { Unit::Value },
            ),
            (Some(offset), Some(CloudTaskLog | DesktopLog)) => (offset, Unit::Line),
            _ => return Ok(Self::default()),
        };
        let mut input = Utf8::open(file.stream()?)?;
        let (is_compressed, encoding) = (input.is_compressed(), input.encoding);
        io::copy(&mut input.by_ref().take(offset), &mut io::sink())?;
        let (lead, bytes) = first(unit, &mut input)?;
        if input.first_invalid.is_some_and(|at| at < offset + lead + bytes.len() as u64) {
            return Err(io::Error::other(format!(
                "iconv would stop at bytes that are not {}",
                encoding.name()
            )));
        }
        if bytes.is_empty() {
            return Err(io::Error::other(format!("the file has no record at byte {offset}")));
        }
        Ok(Self {
            is_compressed,
            encoding: (encoding != UTF_8).then(|| encoding.name()),
            spans: vec![Span { in_wal: false, offset: offset + lead, length: bytes.len() as u64 }],
            sha256: Some(hex(Sha256::new_with_prefix(&bytes))),
        })
    }

    /// `files` are the database and its WAL.
    pub fn carved(spans: &[Span], files: [Option<&Source>; 2]) -> io::Result<Self> {
        let open = |file: Option<&Source>| file.map(Source::random_access).transpose();
        let (files, mut hasher) = ([open(files[0])?, open(files[1])?], Sha256::new());
        for span in spans {
            let file = files[usize::from(span.in_wal)].as_ref().ok_or(io::ErrorKind::NotFound)?;
            let mut bytes = vec![0; span.length as usize];
            let count = file.read_at(&mut bytes, span.offset)?;
            hasher.update(&bytes[..count]);
        }
        Ok(Self { spans: spans.to_vec(), sha256: Some(hex(hasher)), ..Self::default() })
    }
}

/// The bytes of the unit that comes first, and how many bytes of padding come before it.
fn first(unit: Unit, input: impl Read) -> io::Result<(u64, Vec<u8>)> {
    let (mut input, mut bytes) = (BufReader::new(input), Vec::new());
    input.read_until(b'\n', &mut bytes)?;
    let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let padding = unmarked.iter().take_while(|byte| matches!(byte, 0 | b' ' | b'\t')).count();
    let may_be_value = matches!((unit, padding), (Unit::Value, _) | (Unit::Damage, 0));
    let has_value = may_be_value && unmarked.get(padding) == Some(&b'{');
    let lead = bytes.len() - unmarked.len() + if has_value { padding } else { 0 };
    bytes.drain(..lead);
    let line = bytes.strip_suffix(b"\n").unwrap_or(&bytes);
    let mut length = line.strip_suffix(b"\r").unwrap_or(line).len();
    if has_value {
        // A pretty-printer spreads a value over lines. Doubling keeps the scans linear.
        loop {
            let mut values = serde_json::Deserializer::from_slice(&bytes).into_iter::<IgnoredAny>();
            match values.next() {
                Some(Ok(_)) => length = values.byte_offset(),
                Some(Err(error)) if error.is_eof() => {
                    let more = input.by_ref().take(bytes.len() as u64).read_to_end(&mut bytes);
                    if more.is_ok_and(|count| count > 0) {
                        continue;
                    }
                }
                _ => {}
            }
            break;
        }
    }
    bytes.truncate(length);
    Ok((lead as u64, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_its_value_and_damage_the_rest_of_its_line() {
        for (text, lead, record) in [
            ("{\"a\":1}\r\n{\"b\":2}\n", 0, "{\"a\":1}"),
            ("\u{feff} {\"a\":1}{\"b\":2}", 4, "{\"a\":1}"),
            ("{\n  \"a\": [\n    1\n  ]\n},\n{\n", 0, "{\n  \"a\": [\n    1\n  ]\n}"),
            ("{\"a\":\"cut\r\n{\"b\":2}\n", 0, "{\"a\":\"cut"),
            ("{\"a\":\n{\"b\":2}\n", 0, "{\"a\":"),
            ("\0\0\n{\"b\":2}\n", 0, "\0\0"),
        ] {
            assert_eq!(
                first(Unit::Value, text.as_bytes()).unwrap(),
                (lead, record.into()),
                "{text:?}"
            );
        }
    }
}
