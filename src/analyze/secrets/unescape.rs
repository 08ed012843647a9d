//! A text without its escapes, and the way back from a place in that to the text as it is written.

use std::ops::Range;

/// Which characters are special.
#[derive(Clone, Copy)]
pub enum Escapes {
    /// Those of a string in JSON, TOML, Python or JavaScript.
    OfString,
    /// Any that a shell, JSON or a URL may have added, to any depth. Quotes and backslashes are
    /// dropped, so every spelling of a value comes to the same bytes.
    Any,
}

pub struct Unescaped<'a> {
    written: &'a str,
    escapes: Escapes,
    pub bytes: Vec<u8>,
}

/// What a stretch of the written text stands for.
enum Piece {
    Itself,
    Nothing,
    Byte(u8),
    Char(char),
}

impl<'a> Unescaped<'a> {
    pub fn new(written: &'a str, escapes: Escapes) -> Self {
        let mut bytes = Vec::with_capacity(written.len());
        for (range, piece) in pieces(written.as_bytes(), escapes) {
            match piece {
                Piece::Itself => bytes.extend_from_slice(&written.as_bytes()[range]),
                Piece::Nothing => {}
                Piece::Byte(byte) => bytes.push(byte),
                Piece::Char(it) => bytes.extend_from_slice(it.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        Self { written, escapes, bytes }
    }

    /// Turns ranges of `bytes` into ranges of the written text, with whole escapes and characters.
    /// None may be empty.
    pub fn to_written<'r>(&self, ranges: impl Iterator<Item = &'r mut Range<usize>>) {
        // Each position with the byte that it is at, or that it comes after if it is an end.
        let ends = ranges.flat_map(|Range { start, end }| {
            [(*start, false, start), (end.saturating_sub(1), true, end)]
        });
        let mut ends: Vec<_> = ends.collect();
        ends.sort_by_key(|&(byte, ..)| byte);
        let (mut ends, mut passed) = (ends.into_iter().peekable(), 0);
        for (range, piece) in pieces(self.written.as_bytes(), self.escapes) {
            if ends.peek().is_none() {
                break;
            }
            let length = match piece {
                Piece::Itself => range.len(),
                Piece::Nothing => 0,
                Piece::Byte(_) => 1,
                Piece::Char(it) => it.len_utf8(),
            };
            while let Some((byte, is_end, position)) = ends.next_if(|it| it.0 < passed + length) {
                let part = match piece {
                    Piece::Itself => range.start + byte - passed..range.start + byte - passed + 1,
                    _ => range.clone(),
                };
                *position = if is_end {
                    self.written.ceil_char_boundary(part.end)
                } else {
                    // Backslashes that were left would escape whatever takes the range's place.
                    let start = self.written.floor_char_boundary(part.start);
                    self.written[..start].trim_end_matches('\\').len()
                };
            }
            passed += length;
        }
    }
}

fn pieces(text: &[u8], escapes: Escapes) -> impl Iterator<Item = (Range<usize>, Piece)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text.get(at..).filter(|rest| !rest.is_empty())?;
        let (length, piece) = match escapes {
            Escapes::OfString => piece_of_string(rest),
            Escapes::Any => any_piece(rest),
        };
        at += length;
        Some((at - length..at, piece))
    })
}

fn piece_of_string(rest: &[u8]) -> (usize, Piece) {
    match *rest {
        [b'\\', b'n', ..] => (2, Piece::Byte(b'\n')),
        [b'\\', b'r', ..] => (2, Piece::Byte(b'\r')),
        [b'\\', b't', ..] => (2, Piece::Byte(b'\t')),
        [b'\\', same @ (b'\\' | b'"' | b'\'' | b'/' | b'$'), ..] => (2, Piece::Byte(same)),
        [b'\\', ..] => unicode(rest).map_or((1, Piece::Itself), |it| (6, Piece::Char(it))),
        _ => (memchr::memchr(b'\\', rest).unwrap_or(rest.len()), Piece::Itself),
    }
}

fn any_piece(rest: &[u8]) -> (usize, Piece) {
    let is_quoting = |byte: u8| matches!(byte, b'\\' | b'"' | b'\'');
    let byte = |byte: u8| if is_quoting(byte) { Piece::Nothing } else { Piece::Byte(byte) };
    match rest[0] {
        b'%' => hex(rest.get(1..3)).map_or((1, Piece::Itself), |code| (3, byte(code as u8))),
        first if is_quoting(first) => match unicode(rest) {
            Some(it) if it.is_ascii() => (6, byte(it as u8)),
            Some(it) => (6, Piece::Char(it)),
            None => (1, Piece::Nothing),
        },
        _ => {
            let special = rest.iter().position(|&byte| byte == b'%' || is_quoting(byte));
            (special.unwrap_or(rest.len()), Piece::Itself)
        }
    }
}

/// The character of a `\u0000` at the start of `rest`.
fn unicode(rest: &[u8]) -> Option<char> {
    char::from_u32(hex(rest.strip_prefix(b"\\u")?.get(..4))?)
}

fn hex(digits: Option<&[u8]>) -> Option<u32> {
    digits?.iter().try_fold(0, |sum, &digit| Some(sum * 16 + char::from(digit).to_digit(16)?))
}
