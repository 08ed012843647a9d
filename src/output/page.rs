//! The layout of a page to read: a margin for time and speaker, and wrapped text beside it.
//!
//! Only the first line of an entry has anything in the margin, so no text can pose as an entry.

use anstyle::Style;

use crate::analyze::secrets::Masker;
use crate::model::human::{self, DisplayZone};
use crate::model::{Flag, Flags, Recovery, Text, Timestamp};
use crate::output::Settings;
use crate::output::terminal::{self, DIM, PLAIN, YELLOW};

const LABEL_WIDTH: usize = 7;
const HANG: &str = "  ";
/// Longer lines are hard to follow, however wide the terminal.
const WIDEST: usize = 140;
const NARROWEST_BODY: usize = 16;
/// The most of a folded line that is shown where there is no width to fit.
const FOLDED_LINE: usize = 200;

/// How much of a text is shown unless `--full` is given.
#[derive(Clone, Copy)]
pub enum Fold<'a> {
    Never,
    /// This many lines, each cut at the edge.
    Lines(usize),
    /// The same, and whole each line that holds one of these. If one is in no line, nothing is folded.
    Around(usize, &'a [String]),
}

pub struct Page<'a> {
    out: &'a mut Vec<u8>,
    settings: &'a Settings,
    masker: Option<&'a Masker>,
    pub full: bool,
    /// Times carry their month and day.
    dated: bool,
    margin_width: usize,
    /// What the next line has in its margin.
    margin: Option<String>,
    /// Set within [`Page::hanging`]: whether its first line has been drawn.
    hang: Option<bool>,
    /// The lines that have been drawn whole, before they were wrapped.
    whole_lines: String,
}

impl<'a> Page<'a> {
    pub fn new(
        out: &'a mut Vec<u8>,
        settings: &'a Settings,
        masker: Option<&'a Masker>,
        full: bool,
        dated: bool,
    ) -> Self {
        Self {
            out,
            settings,
            masker,
            full,
            dated,
            margin_width: 0,
            margin: None,
            hang: None,
            whole_lines: String::new(),
        }
    }

    pub fn zone(&self) -> &'a DisplayZone {
        &self.settings.zone
    }

    pub fn gap(&mut self) {
        self.out.push(b'\n');
    }

    pub fn entry(&mut self, at: Option<Timestamp>, label: &str, style: Style) {
        let shown = if self.dated { 5..19 } else { 11..19 };
        let time = at.map_or_else(
            || " ".repeat(shown.len()),
            |at| self.zone().time(at)[shown.start..].to_owned(),
        );
        self.margin(&[
            (DIM, &time),
            (PLAIN, " "),
            (style, &format!("{label:>LABEL_WIDTH$}")),
            (PLAIN, "  "),
        ]);
    }

    pub fn margin(&mut self, parts: &[(Style, &str)]) {
        self.margin_width = parts.iter().map(|(_, text)| text.len()).sum();
        let margin = self.margin.insert(String::new());
        parts.iter().for_each(|&(style, text)| self.settings.screen.paint(style, text, margin));
    }

    /// `text` as `--redact` and `--max-text` leave it.
    pub fn prepare(&self, text: &Text) -> String {
        let text = self.masked(text);
        let kept = text.as_slice().take(self.settings.max_text.unwrap_or(usize::MAX));
        let mut plain = kept.decode().into_owned();
        if kept.size() < text.size() {
            plain.push('…');
        }
        plain
    }

    /// A value of the heading, which `--max-text` leaves whole.
    pub fn field(&mut self, value: &str, style: Style) {
        self.wrapped("", &printable(&self.masked(&value.into()).decode()), style);
    }

    /// A path on one line, without its start if need be.
    pub fn path(&mut self, path: &str) {
        let path = printable(&self.masked(&path.into()).decode());
        let room = self.room("").filter(|_| !self.full).unwrap_or(usize::MAX);
        self.wrapped("", &terminal::cut_start(&path, room), DIM);
    }

    pub fn text(&mut self, text: &Text, style: Style, fold: Fold) {
        self.block("", &self.prepare(text), fold, |_| style);
    }

    /// Indents all but the first line that `draw` gives, so that none can pose as what follows them.
    pub fn hanging(&mut self, draw: impl FnOnce(&mut Self)) {
        self.hang = Some(false);
        draw(self);
        self.hang = None;
    }

    pub fn has_drawn(&self, part: &str) -> bool {
        self.whole_lines.contains(part)
    }

    /// Lines of prepared text, each after `rail`.
    pub fn block(&mut self, rail: &str, text: &str, fold: Fold, style: impl Fn(&str) -> Style) {
        let room = self.room(rail);
        let (limit, quotes) = match fold {
            Fold::Lines(limit) if !self.full => (Some(limit), &[][..]),
            Fold::Around(limit, quotes)
                if !self.full && quotes.iter().all(|quote| text.contains(quote)) =>
            {
                (Some(limit), quotes)
            }
            _ => (None, &[][..]),
        };
        let mut passed = 0;
        for (number, line) in text.trim_end().trim_start_matches('\n').lines().enumerate() {
            if limit.is_none() || quotes.iter().any(|quote| line.contains(quote)) {
                self.folded(rail, std::mem::take(&mut passed));
                self.wrapped(rail, &printable(line), style(line));
                self.whole_lines.extend([line, "\n"]);
            } else if Some(number) < limit {
                let room = room.unwrap_or(FOLDED_LINE);
                let start = printable(&line[..line.ceil_char_boundary(8 * room)]);
                self.line(rail, &[(style(line), &terminal::cut_end(&start, room))]);
            } else {
                passed += 1;
            }
        }
        self.folded(rail, passed);
    }

    /// Short remarks, as many to a line as fit.
    pub fn remarks(&mut self, rail: &str, remarks: &[(Style, String)]) {
        let room = self.room(rail).unwrap_or(usize::MAX);
        let (mut parts, mut used, mut rail) = (Vec::new(), 0, rail);
        for (style, remark) in remarks {
            if used > 0 && used + 3 + remark.len() > room {
                self.line(rail, &std::mem::take(&mut parts));
                (used, rail) = (0, &"  "[..terminal::width(rail)]);
            }
            if used > 0 {
                parts.push((DIM, " · "));
            }
            parts.push((*style, remark));
            used += remark.len() + if used > 0 { 3 } else { 0 };
        }
        if used > 0 {
            self.line(rail, &parts);
        }
    }

    /// Ends an entry, which shows even if it had no text.
    pub fn close(&mut self) {
        if self.margin.is_some() {
            self.line("", &[]);
        }
    }

    fn folded(&mut self, rail: &str, lines: u64) {
        if lines > 0 {
            self.line(rail, &[(DIM, &format!("… {}", human::count(lines, "more line")))]);
        }
    }

    fn masked(&self, text: &Text) -> Text {
        self.masker.and_then(|masker| masker.mask_text(text)).unwrap_or_else(|| text.clone())
    }

    fn room(&self, rail: &str) -> Option<usize> {
        let taken = self.margin_width + terminal::width(rail) + self.hang.map_or(0, |_| HANG.len());
        self.settings
            .screen
            .width
            .map(|width| width.min(WIDEST).saturating_sub(taken).max(NARROWEST_BODY))
    }

    fn wrapped(&mut self, rail: &str, mut line: &str, style: Style) {
        let room = self.room(rail).unwrap_or(usize::MAX);
        loop {
            let fits = terminal::start_within(line, room);
            if fits.len() == line.len() {
                return self.line(rail, &[(style, line)]);
            }
            let ends_a_word = line[fits.len()..].starts_with(' ');
            let space = if ends_a_word { Some(fits.len()) } else { fits.rfind(' ') };
            let (end, next) = space
                .filter(|&at| at > fits.len() / 2)
                .map_or((fits.len(), fits.len()), |at| (at, at + 1));
            self.line(rail, &[(style, &line[..end])]);
            line = &line[next..];
        }
    }

    fn line(&mut self, rail: &str, parts: &[(Style, &str)]) {
        let mut line = self.margin.take().unwrap_or_else(|| " ".repeat(self.margin_width));
        if self.hang.as_mut().is_some_and(|has_begun| std::mem::replace(has_begun, true)) {
            line.push_str(HANG);
        }
        for &(style, text) in [(DIM, rail)].iter().chain(parts) {
            self.settings.screen.paint(style, text, &mut line);
        }
        self.out.extend_from_slice(line.trim_end().as_bytes());
        self.out.push(b'\n');
    }
}

/// What a reader must know about where an entry comes from.
pub fn caveats(recovered_from: Option<Recovery>, flags: Flags) -> Vec<(Style, String)> {
    let recovered = recovered_from.map(|place| format!("recovered from {place}"));
    let flags = flags.iter().map(Flag::as_str).map(str::to_owned);
    recovered.into_iter().chain(flags).map(|caveat| (YELLOW, format!("[{caveat}]"))).collect()
}

fn printable(line: &str) -> String {
    terminal::escape(&line.replace('\t', "    ")).into_owned()
}
