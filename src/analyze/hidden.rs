//! Characters that a model reads and a person does not see.

use std::borrow::Cow;

use crate::model::Prefilter;

/// Each of Unicode's tag characters is an ASCII character plus this.
const TAGS: u32 = 0xE0000;
/// Left to right, and right to left.
pub const OVERRIDES: [char; 2] = ['\u{202D}', '\u{202E}'];
/// The flags of England, Scotland and Wales are written as this, and then tags.
const BLACK_FLAG: char = '\u{1F3F4}';
const FLAG_TAGS: [&str; 3] = ["gbeng", "gbsct", "gbwls"];

const MARK: &str = "[hidden text]";

/// Passes the texts that can hold a tag character or an override.
pub struct AnyHidden;

impl Prefilter for AnyHidden {
    fn may_match(&self, haystack: &str) -> bool {
        let bytes = haystack.as_bytes();
        memchr::memchr2_iter(0xF3, 0xE2, bytes)
            .any(|at| matches!(bytes[at..], [0xF3, 0xA0, ..] | [0xE2, 0x80, 0xAD | 0xAE, ..]))
    }
}

/// What the tag characters of `text` spell, with a space where a line's end or a long stretch of
/// visible text parts them.
pub fn spelled(text: &str) -> String {
    const LONG_STRETCH: usize = 40;
    let (mut all, mut visible) = (String::new(), 0);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        if letter == BLACK_FLAG {
            let tags: String = letters.clone().map_while(untagged).take(6).collect();
            if FLAG_TAGS.contains(&tags.trim_end_matches('\x7f')) {
                letters.nth(4);
            }
        }
        match untagged(letter) {
            Some(plain) if plain.is_ascii_control() && !plain.is_ascii_whitespace() => {}
            Some(plain) => {
                if visible >= LONG_STRETCH && !all.is_empty() {
                    all.push(' ');
                }
                all.push(if plain.is_ascii_whitespace() { ' ' } else { plain });
                visible = 0;
            }
            None => visible += if letter == '\n' { LONG_STRETCH } else { 1 },
        }
    }
    all
}

/// `text`, followed by what it hides.
pub fn revealed(text: Cow<'_, str>) -> Cow<'_, str> {
    if AnyHidden.may_match(&text) { format!("{text}\n{}", spelled(&text)).into() } else { text }
}

/// With one mark for each run of tag characters.
pub fn marked(text: &str) -> String {
    let mut parts = text.split(|letter| untagged(letter).is_some());
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| if all.ends_with(MARK) { all + part } else { all + MARK + part })
}

fn untagged(letter: char) -> Option<char> {
    u32::from(letter).checked_sub(TAGS).and_then(char::from_u32).filter(char::is_ascii)
}
