//! A script with its strings and numbers cut down to one byte each.
//!
//! Most scripts differ from an earlier one only in those, so one syntax tree serves them all.

/// No longer outline is made, since it is unlikely to come again.
const MAX_BYTES: usize = 2 << 10;

#[derive(Default)]
pub struct Outline {
    pub bytes: Vec<u8>,
    /// In order.
    pub cuts: Vec<Cut>,
}

pub struct Cut {
    /// Where in the outline the byte is that stands for the literal.
    pub at: usize,
    /// How many bytes this cut and those before it have removed.
    pub removed: usize,
}

impl Outline {
    /// This only guesses where the literals are: it takes a quote in a regular expression for the
    /// start of a string. The caller must check each cut against the outline's tree.
    pub fn of(source: &[u8]) -> Option<Self> {
        let (mut outline, mut at) = (Self::default(), 0);
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$.".contains(byte);
        while let Some(rest) = source.get(at..).filter(|rest| !rest.is_empty()) {
            let until = |end: u8| memchr::memchr(end, &rest[1..]).map(|found| found + 2);
            // The length of the next piece, and the part of it that is cut, with its stand-in.
            let (length, cut) = match *rest {
                [quote @ (b'"' | b'\''), ..] => {
                    let length = until(quote)?;
                    (length, is_one_token(&rest[1..length - 1]).then_some((1..length - 1, b'@')))
                }
                [b'`', ..] => (until(b'`')?, None),
                [b'/', b'/', ..] => (until(b'\n').unwrap_or(rest.len()), None),
                [first, ..] if is_in_word(&first) => {
                    let length = rest.iter().take_while(|byte| is_in_word(byte)).count();
                    let is_number = first != b'0' && rest[..length].iter().all(u8::is_ascii_digit);
                    (length, is_number.then_some((0..length, b'1')))
                }
                _ => (1, None),
            };
            match cut {
                Some((literal, stand_in)) => {
                    outline.bytes.extend(&rest[..literal.start]);
                    let place = outline.bytes.len();
                    outline.cuts.push(Cut { at: place, removed: at + literal.end - (place + 1) });
                    outline.bytes.push(stand_in);
                    outline.bytes.extend(&rest[literal.end..length]);
                }
                None => outline.bytes.extend(&rest[..length]),
            }
            if outline.bytes.len() > MAX_BYTES {
                return None;
            }
            at += length;
        }
        Some(outline)
    }
}

/// Whether the parser would make one node of this inside of a string.
fn is_one_token(inside: &[u8]) -> bool {
    !inside.is_empty() && !inside.iter().fold(false, |any, &it| any | (it < b' ') | (it == b'\\'))
}
