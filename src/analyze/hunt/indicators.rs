//! The user's indicators of compromise.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use anyhow::{Context, ensure};
use regex::Regex;

use super::excerpt::Excerpts;
use super::files::SearchedFile;
use super::finding::Finding;
use crate::catalog::findings::Check;
use crate::catalog::secrets::ends_a_word;
use crate::model::{Prefilter, Row};
use crate::read::document::Document;

/// How reports write an address so that nobody follows it, and what each spelling stands for.
const DEFANGED: [(&str, &[&str]); 7] = [
    (".", &["[.]", "(.)", "{.}", "[dot]", "(dot)", "[DOT]", " [.] "]),
    ("://", &["[://]"]),
    (":", &["[:]"]),
    ("/", &["[/]"]),
    ("@", &["[@]", "[at]", "(at)"]),
    ("http", &["hxxp", "hXXp", "HXXP"]),
    ("ftp:", &["fxp:"]),
];

pub struct Indicators {
    values: Vec<String>,
    /// Two patterns for each value: plain, then JSON-escaped.
    searcher: AhoCorasick,
}

impl Indicators {
    pub fn load(files: &[PathBuf]) -> anyhow::Result<Self> {
        let mut values = Vec::new();
        for file in files {
            let bytes = std::fs::read(file).with_context(|| format!("--ioc {}", file.display()))?;
            let before = values.len();
            values.extend(Document::decode(&bytes).text().lines().flat_map(read_line));
            ensure!(values.len() > before, "--ioc {} holds no indicator", file.display());
            // Such an indicator would match nothing, and the hunt would look clean.
            ensure!(
                !values[before..].iter().any(|value| value.contains(['\0', '\u{fffd}'])),
                "--ioc {} is not UTF-8, or UTF-16 with a byte order mark: save it as UTF-8",
                file.display()
            );
        }
        Self::new(values)
    }

    fn new(mut values: Vec<String>) -> anyhow::Result<Self> {
        values.sort_by_cached_key(|value| value.to_ascii_lowercase());
        values.dedup_by(|one, other| one.eq_ignore_ascii_case(other));
        let forms = |value: &String| {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            [value.clone(), quoted[1..quoted.len() - 1].to_owned()]
        };
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true);
        builder.kind((values.len() <= 1000).then_some(AhoCorasickKind::DFA));
        Ok(Self { searcher: builder.build(values.iter().flat_map(forms))?, values })
    }

    pub fn count(&self) -> u64 {
        self.values.len() as u64
    }

    /// Those that `text`, plain or escaped, holds as whole names; each once.
    pub(super) fn in_text(&self, text: &str) -> Vec<&str> {
        let found: BTreeSet<_> = self.places(text).map(|(index, _)| index).collect();
        found.into_iter().map(|index| &*self.values[index]).collect()
    }

    /// Each indicator's index and place. One place can be given twice.
    fn places(&self, text: &str) -> impl Iterator<Item = (usize, Range<usize>)> {
        let text = if self.values.is_empty() { "" } else { text };
        let matches = self.searcher.find_overlapping_iter(text);
        let whole = matches.filter(|it| stands_alone(text.as_bytes(), it.start(), it.end()));
        whole.map(|it| (it.pattern().as_usize() / 2, it.range()))
    }

    /// One finding for each indicator in the file, which counts the lines that hold it.
    pub(super) fn in_file(&self, file: SearchedFile) -> impl Iterator<Item = Finding> {
        let mut found: BTreeMap<_, (Range<usize>, BTreeSet<u64>)> = BTreeMap::new();
        for (index, range) in self.places(file.document.text()) {
            let line = file.document.line(range.start);
            found.entry(index).or_insert((range, BTreeSet::new())).1.insert(line);
        }
        found.into_iter().map(move |(index, (first, lines))| Finding {
            indicator: Some(self.values[index].clone()),
            executed: Some(false),
            occurrences: lines.len() as u64,
            ..file.finding(Check::IndicatorMentioned, first.clone(), &file.document.text()[first])
        })
    }

    /// As [`Indicators::in_text`], for the text of `row`.
    pub(super) fn in_row(&self, row: &Row) -> Vec<&str> {
        row.text.decode_if(self).map_or_else(Vec::new, |text| self.in_text(&text))
    }

    pub(super) fn mentions(&self, row: &Row) -> impl Iterator<Item = Finding> {
        let mut excerpts = None;
        self.in_row(row).into_iter().map(move |indicator| {
            let excerpts = excerpts.get_or_insert_with(|| Excerpts::of(row.text.decode()));
            let rule = Check::IndicatorMentioned.rule();
            let finding = Finding::at_row(rule, row, excerpts.around(indicator));
            Finding { indicator: Some(indicator.to_owned()), executed: Some(false), ..finding }
        })
    }
}

impl Prefilter for Indicators {
    fn may_match(&self, haystack: &str) -> bool {
        !self.in_text(haystack).is_empty()
    }
}

/// A line is one indicator, unless it is a list or a table's row with addresses or hashes in it.
fn read_line(line: &str) -> Vec<String> {
    let line = line.trim();
    if ["#", "//", ";"].iter().any(|comment| line.starts_with(comment)) {
        return Vec::new();
    }
    let notes = [" #", "\t#", " //"].iter().filter_map(|note| line.find(note));
    let line = &line[..notes.min().unwrap_or(line.len())];
    let line =
        ["- ", "* ", "• "].iter().find_map(|bullet| line.strip_prefix(bullet)).unwrap_or(line);
    let mut line = line.to_owned();
    for (plain, spellings) in DEFANGED {
        spellings.iter().rev().for_each(|spelling| line = line.replace(spelling, plain));
    }
    let in_cell = |cell: &str| {
        let words = unquoted(cell).split_whitespace().map(|word| address(unquoted(word)));
        words.collect::<Option<Vec<_>>>().unwrap_or_default()
    };
    let mut values: Vec<String> = line.split([',', ';', '\t', '|']).flat_map(in_cell).collect();
    if values.is_empty() {
        let first = unquoted(line.split('\t').next().unwrap_or_default());
        values.extend((!first.is_empty()).then(|| first.to_owned()));
    }
    values
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "\"'`“”,;\u{200b}\u{feff}".contains(c))
}

/// A hash, a URL, or a host without its scheme and port, which the evidence may spell otherwise.
fn address(word: &str) -> Option<String> {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        let host = r"(?:[\w-]+\.)+[A-Za-z][\w-]+|(?:\d{1,3}\.){3}\d{1,3}";
        Regex::new(&format!(r"^(?:\w+://|\*\.)?({host})\.?(?::\d+)?/?$")).expect("it compiles")
    });
    let is_hash = word.len() >= 32 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let host = HOST.captures(word).map(|found| found[1].to_owned());
    host.or_else(|| (is_hash || word.contains("://")).then(|| word.to_owned()))
}

/// `example.com` is in `www.example.com/a`, but not in `myexample.com` or `example.com.au`.
fn stands_alone(text: &[u8], start: usize, end: usize) -> bool {
    let (before, found, after) = (&text[..start], &text[start..end], &text[end..]);
    let is_host = found.contains(&b'.') && !found.contains(&b'/') && !found.contains(&b' ');
    let runs_back = !ends_a_word(before) || is_host && before.ends_with(b"-");
    let runs_on = match after {
        [b'.' | b'-', next, ..] => is_host && next.is_ascii_alphanumeric(),
        [next, ..] => next.is_ascii_alphanumeric(),
        [] => false,
    };
    !(found[0].is_ascii_alphanumeric() && runs_back
        || found[found.len() - 1].is_ascii_alphanumeric() && runs_on)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_read_as_people_paste_it() {
        for (line, values) in [
            ("  example[.]com  # seen on Monday", &["example.com"][..]),
            ("- \"hxxps[://]example(.)com/a#b\",", &["https://example.com/a#b"]),
            ("192.0.2[.]7\tthe relay", &["192.0.2.7"]),
            ("*.example.test", &["example.test"]),
            ("C:\\Temp\\a b.exe", &["C:\\Temp\\a b.exe"]),
            ("python3 setup.py", &["python3 setup.py"]),
            ("domain\ta.example.com\t2026-03-02", &["a.example.com"]),
            ("\"a.example.com\",\"domain\",\"seen at 9.30\"", &["a.example.com"]),
            (
                "a.example.com b.example.com, 192.0.2.7:80",
                &["a.example.com", "b.example.com", "192.0.2.7"],
            ),
            ("hxxp://example[.]com/", &["example.com"]),
            ("example.com.", &["example.com"]),
            ("# example.com", &[]),
            (" ", &[]),
        ] {
            assert_eq!(read_line(line), values);
        }
    }

    #[test]
    fn only_a_whole_name_matches() {
        let indicators = Indicators::new(vec!["example.com".into(), "192.0.2.7".into()]).unwrap();
        for hit in ["https://WWW.Example.com/a", "see example.com.", r"a\n192.0.2.7:80"] {
            assert_eq!(indicators.in_text(hit).len(), 1, "{hit}");
        }
        for miss in ["myexample.com", "my-example.com", "example.com.au", "192.0.2.77"] {
            assert_eq!(indicators.in_text(miss).len(), 0, "{miss}");
        }
    }
}
