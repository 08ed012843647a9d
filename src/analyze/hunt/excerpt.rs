//! The part of a text that a finding shows. The secrets that the text itself shows to be such are
//! masked before anything is cut. Those known from elsewhere are masked once the hunt is over, and
//! are then recognised by their start or end where a `…` has cut them.

use std::borrow::Cow;

use crate::analyze::secrets::Masker;
use crate::model::Text;

/// A line up to this many bytes is shown whole.
const LENGTH: usize = 300;

pub struct Excerpts<'a> {
    masked: Cow<'a, str>,
    /// Where the last excerpt's subject ended.
    passed: usize,
}

impl<'a> Excerpts<'a> {
    pub fn of(text: Cow<'a, str>) -> Self {
        Self { masked: Masker::default().masked(text), passed: 0 }
    }

    pub fn start(&self) -> Text {
        self.cut(0, self.masked.len())
    }

    /// Of two versions of a text, each from shortly before the first difference.
    pub fn of_versions(texts: [Cow<'a, str>; 2]) -> [Text; 2] {
        let [one, other] = texts.map(Self::of);
        let same = one.masked.bytes().zip(other.masked.bytes()).take_while(|(a, b)| a == b).count();
        let start = one.masked.floor_char_boundary(same.saturating_sub(LENGTH / 3));
        [one, other].map(|version| version.cut(start, version.masked.len()))
    }

    /// The line that next holds `subject`, in any case.
    pub fn around(&mut self, subject: &str) -> Text {
        let find = |from: usize| {
            let rest = &self.masked[from..];
            let exact = memchr::memmem::find(rest.as_bytes(), subject.as_bytes());
            let any_case = || rest.to_ascii_lowercase().find(&subject.to_ascii_lowercase());
            exact.or_else(any_case).map(|at| from + at)
        };
        let at = find(self.passed).or_else(|| find(0)).filter(|_| !subject.is_empty());
        let Some(at) = at.filter(|_| self.masked.len() > LENGTH || self.masked.contains('\n'))
        else {
            return self.start();
        };
        self.passed = at + subject.len();
        let lead = if self.masked.len() > LENGTH { LENGTH / 3 } else { LENGTH };
        let earliest = self.masked.ceil_char_boundary(at.saturating_sub(lead));
        let start =
            self.masked[earliest..at].rfind('\n').map_or(earliest, |end| earliest + end + 1);
        let latest = self.masked.floor_char_boundary(at + LENGTH + 1);
        self.cut(
            start,
            self.masked[at..latest].find('\n').map_or(self.masked.len(), |end| at + end),
        )
    }

    fn cut(&self, start: usize, end: usize) -> Text {
        let end = self.masked.floor_char_boundary(end.min(start + LENGTH));
        let mark = |is_cut| if is_cut { "…" } else { "" };
        let (before, after) = (mark(start > 0), mark(end < self.masked.trim_end().len()));
        format!("{before}{}{after}", self.masked[start..end].trim()).into()
    }
}

/// A part of `command` that first occurs where the stage with this `line` is. Quotes are gone from
/// `line` and its variables are filled in, so it may not be there as a whole.
pub fn typed_part<'a>(line: &'a str, command: &'a str) -> &'a str {
    const MAX_WORDS: usize = 16;
    if command.contains(line) {
        return line;
    }
    let words = || line.split_whitespace().take(MAX_WORDS);
    let shared =
        |typed: &&str| -> usize { words().filter(|word| typed.contains(word)).map(str::len).sum() };
    let typed = command.lines().rev().max_by_key(shared).unwrap_or_default();
    let ends = Vec::from_iter(line.match_indices(' ').skip(1).take(MAX_WORDS).map(|(at, _)| at));
    let mut starts = ends.into_iter().rev().map(|end| &line[..end]);
    let longest_word =
        || typed.find(words().filter(|word| typed.contains(word)).max_by_key(|word| word.len())?);
    let Some(at) = starts.find_map(|start| typed.find(start)).or_else(longest_word) else {
        return "";
    };
    // The shortest such part is the least likely to hold a secret, which is masked before the search.
    let rest = &typed[at..];
    let mut parts = rest.match_indices(' ').take(MAX_WORDS).map(|(end, _)| &rest[..end]);
    let is_first_here = |part: &&str| {
        command.find(part).is_some_and(|at| std::ptr::eq(command[at..].as_ptr(), rest.as_ptr()))
    };
    parts.find(is_first_here).unwrap_or(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stage_is_quoted_from_its_own_line_among_lines_that_start_alike() {
        let command = "git -C \"$D\" config user.name dev1\ngit -C \"$D\" remote add up \"$U\"\ngit -C \"$D\" push";
        let part = typed_part("git -C /tmp/d remote add up /tmp/u", command);
        assert_eq!(
            Excerpts::of(command.into()).around(part).decode(),
            "…git -C \"$D\" remote add up \"$U\"…"
        );
    }

    #[test]
    fn a_long_text_gives_the_line_that_matters_with_no_part_of_a_secret() {
        let filler = "é".repeat(400);
        let text =
            format!("{filler}\nfirst EVIL line\n{filler} DB_PASSWORD=marmalade evil {filler}");
        let mut excerpts = Excerpts::of(text.into());
        assert_eq!(excerpts.around("Evil").decode(), "…first EVIL line…");
        assert!(excerpts.around("Evil").decode().contains("é DB_PASSWORD=**** evil é"));
    }
}
