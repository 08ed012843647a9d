//! Evidence text made safe for a terminal, measured and coloured.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const BLUE: Style = AnsiColor::Blue.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// What the output is shown on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Screen {
    pub is_terminal: bool,
    pub width: Option<usize>,
    pub colour: bool,
}

impl Screen {
    pub fn paint(self, style: Style, text: &str, out: &mut String) {
        if self.colour && style != PLAIN && !text.is_empty() {
            let _ = write!(out, "{style}{text}{style:#}");
        } else {
            out.push_str(text);
        }
    }
}

/// The colour of a word from any of the closed sets.
pub fn style_of(word: &str) -> Style {
    match word {
        "critical" => RED.bold(),
        "failed" | "damage" | "high" | "danger-full-access" | "missing" | "not_intact" => RED,
        "declined" | "not_run" | "interrupted" | "no_result" | "medium" | "unknown_record" => {
            YELLOW
        }
        "ok" | "intact" => GREEN,
        "prompt" | "user_command" | "user !" => CYAN.bold(),
        "command" | "code" | "file_write" | "file_read" | "web" | "mcp" | "delegate" | "tool" => {
            BLUE
        }
        "permission_mode" | "permission_setting" | "permission_decision" | "autorun" => MAGENTA,
        "accepted" | "remembered" | "by_rule" => MAGENTA,
        "unknown" | "not_required" | "informational" | "context" | "turn" | "reasoning" => DIM,
        _ => PLAIN,
    }
}

/// Controls, and the characters that reorder text, break a line or hide themselves.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(character, '\u{e0000}'..='\u{e007f}')
}

/// `text` on one line, with whatever a terminal would act on spelled as in JSON.
pub fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 16);
    for character in text.chars() {
        match character {
            '\n' => safe.push_str("\\n"),
            '\r' => safe.push_str("\\r"),
            '\t' => safe.push_str("\\t"),
            _ if is_unsafe(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(safe, "\\u{unit:04x}");
                }
            }
            _ => safe.push(character),
        }
    }
    Cow::Owned(safe)
}

/// The columns that escaped text takes up.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.width() }
}

/// The longest start of escaped `text` that fits in `columns`.
pub fn start_within(text: &str, columns: usize) -> &str {
    let mut used = 0;
    let over = text.char_indices().find(|&(_, character)| {
        used += advance(character);
        used > columns
    });
    &text[..over.map_or(text.len(), |(at, _)| at)]
}

/// Escaped `text` in at most `columns`, with an ellipsis for a lost end.
pub fn cut_end(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return Cow::Borrowed(text);
    }
    let ellipsis = if columns == 0 { "" } else { "…" };
    Cow::Owned(format!("{}{ellipsis}", start_within(text, columns.saturating_sub(1))))
}

/// As [`cut_end`] but losing the start, which suits a path.
pub fn cut_start(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns || columns == 0 {
        return cut_end(text, columns);
    }
    let mut used = 1;
    let kept = text.char_indices().rev().take_while(|&(_, character)| {
        used += advance(character);
        used <= columns
    });
    Cow::Owned(format!("…{}", &text[kept.last().map_or(text.len(), |(at, _)| at)..]))
}

/// An upper bound on the columns that `character` adds. The emoji selector counts as 1, because it
/// widens the character before it.
fn advance(character: char) -> usize {
    if character == '\u{fe0f}' { 1 } else { character.width().unwrap_or(0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_act_on_is_spelled_out() {
        assert_eq!(
            escape("a\x1b[2J\u{9b}\u{202e}\r\n\u{e0041}注"),
            r"a\u001b[2J\u009b\u202e\r\n\udb40\udc41注"
        );
    }

    #[test]
    fn a_cut_counts_wide_characters_twice() {
        assert_eq!(cut_end("注文を確認", 6), "注文…");
        assert_eq!(cut_start("/srv/注文", 6), "…/注文");
        assert_eq!(cut_end("注文", 4), "注文");
        assert!(width(&cut_end(&"❤\u{fe0f}".repeat(9), 6)) <= 6);
    }
}
