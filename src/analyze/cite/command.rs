//! A line for a POSIX shell that prints a record with stock programs.

use std::fmt::Write;
use std::path::Path;

use super::record::Record;
use crate::model::Span;
use crate::source::archive::{Codec, Member, Packing};

const WILDCARDS: &[u8] = br"\*?[";

/// A file on the disk, or a member of it, or a member of that.
#[derive(Clone, Copy)]
pub struct Packed<'a> {
    pub file: &'a Path,
    pub members: &'a [Member],
}

/// Where some bytes come from.
enum Input {
    /// A word that names a file.
    File(String),
    Pipeline(String),
}

/// The commands that must come first.
#[derive(Default)]
struct Line {
    steps: Vec<String>,
    has_scratch: bool,
}

pub fn in_file(file: Packed, record: &Record) -> String {
    let mut line = Line::default();
    let mut input = line.unpack(file);
    if record.is_compressed {
        input = input.through("zstd -dc");
    }
    if let Some(encoding) = record.encoding {
        input = input.through(&format!("iconv -f {encoding} -t UTF-8"));
    }
    line.end_with(match record.spans.first() {
        Some(span) => input.part(span.offset + 1, span.length),
        None => input.printed(),
    })
}

/// SQLite gets copies, because opening a database can change it and its WAL.
pub fn row(database: Option<Packed>, wal: Option<Packed>, query: &str) -> String {
    let mut line = Line::default();
    for (file, name) in [(database, "db"), (wal, "db-wal")] {
        if let Some(file) = file {
            let input = line.unpack(file);
            line.save(input, name);
        }
    }
    line.end_with(format!("sqlite3 -safe -line \"$d/db\" {}", quoted(query.as_bytes())))
}

pub fn carved(database: Option<Packed>, wal: Option<Packed>, spans: &[Span]) -> String {
    let mut line = Line::default();
    if let ([span], Some(file)) = (spans, if spans[0].in_wal { wal } else { database }) {
        let input = line.unpack(file);
        return line.end_with(input.part(span.offset + 1, span.length));
    }
    for (file, name) in [(database, "db"), (wal, "wal")] {
        if let Some(file) = file {
            let input = line.unpack(file);
            let input = Input::File(line.file_of(input));
            line.steps.push(format!("{name}() {{ {}; }}", input.part("$1", "$2")));
        }
    }
    let call = |span: &Span| {
        format!("{} {} {}", if span.in_wal { "wal" } else { "db" }, span.offset + 1, span.length)
    };
    line.end_with(format!("{{ {}; }}", Vec::from_iter(spans.iter().map(call)).join("; ")))
}

/// `frame` is where the zstd frame starts in whose contents the span is, if it is in one.
pub fn in_raw(input: &Path, frame: Option<u64>, span: Span) -> String {
    let mut bytes = Line::default().unpack(Packed { file: input, members: &[] });
    if let Some(frame) = frame {
        // zstd objects to whatever follows the frame.
        bytes = bytes.through(&format!("tail -c +{}", frame + 1)).through("zstd -dc 2> /dev/null");
    }
    bytes.part(span.offset + 1, span.length)
}

impl Line {
    fn unpack(&mut self, Packed { file, members }: Packed) -> Input {
        // Otherwise it would be an option, or for tar a file on another machine.
        let is_plain =
            file.is_absolute() || file.to_string_lossy().starts_with(char::is_alphanumeric);
        let path = if is_plain { file.to_owned() } else { Path::new(".").join(file) };
        let mut start = Input::File(quoted(path.as_os_str().as_encoded_bytes()));
        // To unzip, an archive's own name is a pattern too, and can match another.
        let is_pattern = path
            .file_name()
            .is_some_and(|it| it.as_encoded_bytes().iter().any(|byte| WILDCARDS.contains(byte)));
        if is_pattern && members.first().is_some_and(|it| it.packing == Packing::Zip) {
            start = Input::Pipeline(start.printed());
        }
        members.iter().fold(start, |archive, member| match member.packing {
            Packing::Zip => {
                let archive = self.file_of(archive);
                Input::Pipeline(format!("unzip -p {archive} {}", quoted(&unzip_pattern(member))))
            }
            Packing::Tar(codec) => {
                let tar = match codec {
                    Codec::Plain => archive,
                    Codec::Gzip => archive.through("gzip -dc"),
                    Codec::Zstd => archive.through("zstd -dc"),
                    Codec::Xz => archive.through("xz -dc"),
                    Codec::Bzip2 => archive.through("bzip2 -dc"),
                };
                // To tar, a backslash starts an escape.
                let name =
                    Vec::from_iter(member.name.split(|&byte| byte == b'\\')).join(&br"\\"[..]);
                tar.through(&format!("tar --ignore-zeros -xOf - -- {}", quoted(&name)))
            }
        })
    }

    /// For a program that cannot read a pipe.
    fn file_of(&mut self, input: Input) -> String {
        match input {
            Input::File(word) => word,
            Input::Pipeline(_) => self.save(input, &self.steps.len().to_string()),
        }
    }

    fn save(&mut self, input: Input, name: &str) -> String {
        let word = format!("\"$d/{name}\"");
        self.has_scratch = true;
        self.steps.push(format!("{} > {word}", input.printed()));
        word
    }

    fn end_with(mut self, last: String) -> String {
        if self.steps.is_empty() {
            return last;
        }
        if self.has_scratch {
            self.steps.insert(0, r#"d=$(mktemp -d) || exit; trap 'rm -r "$d"' EXIT"#.to_owned());
        }
        // tar and unzip can give a member whole, and still fail for damage elsewhere.
        format!("({}; {last})", self.steps.join("; "))
    }
}

impl Input {
    fn through(self, filter: &str) -> Self {
        Self::Pipeline(match self {
            Self::File(word) => format!("{filter} < {word}"),
            Self::Pipeline(before) => format!("{before} | {filter}"),
        })
    }

    /// `start` counts from 1.
    fn part(self, start: impl std::fmt::Display, length: impl std::fmt::Display) -> String {
        format!("{} | head -c {length}", self.through(&format!("tail -c +{start}")).printed())
    }

    fn printed(self) -> String {
        match self {
            Self::File(word) => format!("cat {word}"),
            Self::Pipeline(line) => line,
        }
    }
}

/// How unzip spells a letter outside ASCII depends on the locale and on who made the zip, so a `*`
/// stands for those if it can.
fn unzip_pattern(Member { name, is_told_by_ascii, .. }: &Member) -> Vec<u8> {
    let mut pattern = Vec::from_iter(name.starts_with(b"-").then_some(b'\\'));
    for run in name.chunk_by(|one, next| !one.is_ascii() && !next.is_ascii()) {
        match run {
            // After a `*`, unzip takes a backslash for itself unless a wildcard follows.
            b"\\" => pattern.extend(br"[\\]"),
            [byte] if WILDCARDS.contains(byte) => pattern.extend([b'[', *byte, b']']),
            _ if !run.is_ascii() && *is_told_by_ascii => pattern.push(b'*'),
            _ => pattern.extend(run),
        }
    }
    pattern
}

/// One word. The account under investigation chose the name, so it must neither run anything nor
/// act on a terminal.
fn quoted(name: &[u8]) -> String {
    let is_shown =
        |letter: char| letter == ' ' || letter.is_ascii_graphic() || letter.is_alphanumeric();
    match str::from_utf8(name) {
        Ok(text)
            if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte)) =>
        {
            text.to_owned()
        }
        Ok(text) if text.chars().all(is_shown) => format!("'{}'", text.replace('\'', r"'\''")),
        _ => {
            let mut format = String::new();
            for &byte in name {
                let _ = match byte {
                    b' '..=b'~' if !br"\'%-".contains(&byte) => write!(format, "{}", byte as char),
                    b'-' if !format.is_empty() => write!(format, "-"),
                    _ => write!(format, "\\{byte:03o}"),
                };
            }
            format!("\"$(printf '{format}')\"")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_can_end_its_word() {
        assert_eq!(quoted(b"fs/home/a-1.jsonl"), "fs/home/a-1.jsonl");
        assert_eq!(quoted("josé's $(id)".as_bytes()), r"'josé'\''s $(id)'");
        assert_eq!(quoted(b"a'\n\x1b\xe9\\"), r#""$(printf 'a\047\012\033\351\134')""#);
    }
}
