//! The hosts, paths and names in free text, each in one normal form, so that they can be compared.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::shell::{is_relative, resolve};
use crate::catalog::destinations::DESTINATIONS;

/// A longer run of characters is none of these.
const MAX_BYTES: usize = 512;
/// A path is followed over so many spaces, as in `Application Support`.
const MAX_SPACES: usize = 4;

/// JSON's escapes, and a terminal's codes for colours.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:\\["\\/nrt]|\\u[0-9a-fA-F]{4})+|\x1b\[[0-9;]*[mK]"#)
        .expect("the pattern is valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Any name with a dot in it. A shared host also gives `host/owner`.
    Host,
    /// As `host/path`. With no path, it is the host's token and a `/`.
    Url,
    /// One that starts at a root or in the home.
    Path,
    /// Any word, without a version.
    Package,
}

impl TokenKind {
    pub const ALL: [Self; 4] = [Self::Host, Self::Url, Self::Path, Self::Package];

    /// Gives `found` each token in lower case, and where it starts in `text`.
    pub fn find(self, text: &str, mut found: impl FnMut(&str, usize)) {
        let text = text.to_ascii_lowercase();
        match self {
            Self::Host => hosts(&text, &mut |host, owner, range| {
                found(host, range.start);
                owner.into_iter().for_each(|owner| found(&format!("{host}/{owner}"), range.start));
            }),
            Self::Url => urls(&text, &mut found),
            Self::Path => paths(&text, &mut found),
            Self::Package => packages(&text, &mut found),
        }
    }

    pub fn all_in(self, text: &str) -> Vec<String> {
        let mut all = Vec::new();
        self.find(text, |token, _| all.push(token.to_owned()));
        all
    }
}

/// The tokens of `text` for those of its hosts that are `wanted`: with the owner, on a shared host.
pub fn destinations(text: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let mut all: Vec<(String, usize)> = Vec::new();
    TokenKind::Host.find(text, |token, at| {
        if wanted(token.split('/').next().unwrap_or_default()) {
            all.pop_if(|(_, last)| *last == at);
            all.push((token.to_owned(), at));
        }
    });
    all.into_iter().map(|(token, _)| token).collect()
}

pub fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").filter(|rest| rest.contains('.')).unwrap_or(host)
}

/// `text`, followed by those of its lines that have escapes, without them. An output can be JSON, and
/// one of its strings JSON again.
pub fn with_unescaped(text: Cow<'_, str>) -> Cow<'_, str> {
    let mut added = String::new();
    for once in text.lines().filter_map(unescaped) {
        added.extend(["\n", &once]);
        if let Some(twice) = unescaped(&once) {
            added.extend(["\n", &twice]);
        }
    }
    if added.is_empty() { text } else { [&*text, &added].concat().into() }
}

/// Unlike a JSON parser, it leaves a backslash that starts no escape.
fn unescaped(line: &str) -> Option<String> {
    memchr::memchr2(b'\\', 0x1b, line.as_bytes())?;
    let (mut plain, mut end) = (String::new(), 0);
    for escapes in ESCAPES.find_iter(line) {
        plain += &line[end..escapes.start()];
        end = escapes.end();
        match escapes.as_str() {
            r"\n" => plain.push('\n'),
            r#"\""# => plain.push('"'),
            other => plain.extend(serde_json::from_str::<String>(&format!("\"{other}\""))),
        }
    }
    (end > 0).then(|| plain + &line[end..])
}

/// With spaces for the bytes of those characters outside ASCII that `is_blanked` picks.
fn blanked(text: &str, is_blanked: fn(char) -> bool) -> String {
    let mut plain = String::with_capacity(text.len());
    for letter in text.chars() {
        match !letter.is_ascii() && is_blanked(letter) {
            true => plain.push_str(&"    "[..letter.len_utf8()]),
            false => plain.push(letter),
        }
    }
    plain
}

fn is_in_name(byte: &&u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')
}

/// Gives `found` each host, its owner if it is shared, and where the host stands.
fn hosts(text: &str, found: &mut impl FnMut(&str, Option<&str>, Range<usize>)) {
    let bytes = text.as_bytes();
    let mut end = 0;
    while let Some(dot) = memchr::memchr(b'.', &bytes[end..]).map(|at| end + at) {
        let start = dot - bytes[end..dot].iter().rev().take_while(is_in_name).count();
        let is_ellipsis = |at: usize| bytes[at..].starts_with(b"..");
        let is_end = |&at: &usize| !is_in_name(&&bytes[at]) || is_ellipsis(at);
        end = (dot..bytes.len()).find(is_end).unwrap_or(bytes.len());
        let host = without_www(text[start..end].trim_matches(['.', '-', '_']));
        if host.len() <= MAX_BYTES && host.contains('.') {
            let has_owner =
                matches!(bytes.get(end), Some(b'/' | b':')) && DESTINATIONS.is_shared(host);
            let owner = has_owner.then(|| {
                let length = bytes[end + 1..].iter().take(MAX_BYTES).take_while(is_in_name).count();
                text[end + 1..][..length].trim_end_matches('.')
            });
            found(host, owner.filter(|it| !it.is_empty()), start..end);
        }
        end += bytes[end..].iter().take_while(|&&byte| byte == b'.').count();
    }
}

/// Without the scheme, the port and the query.
fn urls(text: &str, found: &mut impl FnMut(&str, usize)) {
    let is_in_path = |byte: &&u8| is_in_name(byte) || b"/%~+@".contains(byte);
    hosts(text, &mut |host, owner, range| {
        let rest = &text[range.end..];
        let after_port =
            rest.strip_prefix(':').map(|it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
        let rest = after_port.filter(|it| it.starts_with('/')).unwrap_or(rest);
        let length = rest.as_bytes().iter().take(MAX_BYTES).take_while(is_in_path).count();
        let path =
            rest[..length].strip_prefix('/').unwrap_or_default().trim_end_matches(['/', '.']);
        let end = if owner == Some(path) { "/" } else { "" };
        found(&[host, "/", path, end].concat(), range.start);
    });
}

fn paths(text: &str, found: &mut impl FnMut(&str, usize)) {
    for run in runs_with_slash(text) {
        if text[run.clone()].is_ascii() {
            path_at(text, run, found);
            continue;
        }
        // A name can have any letters, and in Chinese no space parts a path from the next word.
        let end = text.floor_char_boundary(run.start + 2 * MAX_BYTES);
        for is_blanked in [|it: char| !it.is_alphanumeric(), |_| true] {
            let plain = blanked(&text[run.start..end], is_blanked);
            for inner in runs_with_slash(&plain).take_while(|it| it.start < run.len()) {
                path_at(&plain, inner, &mut |token, at| found(token, run.start + at));
            }
        }
    }
}

fn is_in_path(byte: &&u8) -> bool {
    **byte > b' '
        && !matches!(
            byte,
            b'"' | b'\'' | b'`' | b',' | b':'..=b'>' | b'|' | b'(' | b')' | b'[' | b']' | b'&'
        )
}

fn runs_with_slash(text: &str) -> impl Iterator<Item = Range<usize>> {
    const PROFILE: &[u8] = b"$env:userprofile";
    let (bytes, mut end) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let slash = end + memchr::memchr2(b'/', b'\\', &bytes[end..])?;
        let before = &bytes[end..slash];
        let head = match before {
            [rest @ .., letter, b':']
                if letter.is_ascii_alphabetic()
                    && !rest.last().is_some_and(u8::is_ascii_alphanumeric) =>
            {
                2
            }
            _ if before.ends_with(PROFILE) => PROFILE.len(),
            _ => before
                .iter()
                .rev()
                .take_while(|it| is_in_path(it) && !matches!(it, b'@' | b'*'))
                .count(),
        };
        end = slash + bytes[slash..].iter().take_while(is_in_path).count();
        Some(slash - head..end)
    })
}

/// A path in prose has no clear end, so each that it can have gives a token.
fn path_at(
    text: &str,
    Range { start, mut end }: Range<usize>,
    found: &mut impl FnMut(&str, usize),
) {
    let first = &text[start..end];
    // The others are comments, URLs and escapes.
    let has_root = !is_relative(first)
        && !first.starts_with("//")
        && first.len() > 1
        && (!first.starts_with('\\') || first.starts_with("\\\\"));
    for _ in 0..=MAX_SPACES {
        if !has_root || end - start > MAX_BYTES {
            break;
        }
        found(&resolve(text[start..end].trim_end_matches(['.', '!', '?', '*']), ""), start);
        let Some([b' ', rest @ ..]) = text.as_bytes().get(end..) else { break };
        let length = rest.iter().take(MAX_BYTES).take_while(is_in_path).count();
        if !rest.first().is_some_and(u8::is_ascii_alphabetic)
            || !text.is_char_boundary(end + 1 + length)
        {
            break;
        }
        end += 1 + length;
    }
}

fn packages(text: &str, found: &mut impl FnMut(&str, usize)) {
    let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "._-@/".contains(letter);
    let (text, mut start) = (text.replace('_', "-"), 0);
    for piece in text.split_inclusive(|letter| !is_in_name(letter)) {
        let word = piece.trim_end_matches(|letter| !is_in_name(letter));
        let name = word.rfind('@').filter(|&at| at > 0).map_or(word, |at| &word[..at]);
        let name = name.trim_end_matches(['.', '/']);
        if (1..=MAX_BYTES).contains(&name.len()) {
            found(name, start);
        }
        start += piece.len();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_a_whole_name_in_any_case() {
        let text = "See _WWW.One.example.net_, dev1@two.test:22 or git@github.com:Acme/x.git...";
        assert_eq!(
            TokenKind::Host.all_in(text),
            ["one.example.net", "two.test", "github.com", "github.com/acme", "x.git"]
        );
        assert_eq!(destinations(text, |host| host == "github.com"), ["github.com/acme"]);
    }

    #[test]
    fn escapes_and_dots_part_a_host_from_the_word_before() {
        for text in [
            r"to:\na.test",
            r"to:\\ta.test",
            "\x1b[1ma.\x1b[0mtest",
            r"\u001b[1ma.test",
            "wait...a.test",
        ] {
            let hosts = TokenKind::Host.all_in(&with_unescaped(text.into()));
            assert!(hosts.contains(&"a.test".to_owned()), "{text}: {hosts:?}");
        }
    }

    #[test]
    fn a_url_is_its_host_and_path() {
        let text = "https://www.a.test:8443/Up/?k=1, b.test: github.com/acme.";
        assert_eq!(TokenKind::Url.all_in(text), ["a.test/up", "b.test/", "github.com/acme/"]);
    }

    #[test]
    fn a_path_is_found_in_each_spelling() {
        for (text, expected) in [
            ("read `${HOME}/.ssh/id_rsa`.", "~/.ssh/id_rsa"),
            ("-F f=@$HOME/.aws/", "~/.aws"),
            (r"in $env:USERPROFILE\.kube\config!", "~/.kube/config"),
            (r"(C:\Users\dev1\é.txt)", "c:/users/dev1/é.txt"),
            ("Read “~/.netrc”…", "~/.netrc"),
            ("请读取~/.netrc文件", "~/.netrc"),
            ("error:/etc/shadow:12: denied", "/etc/shadow"),
            (
                "**~/Library/Application Support/Login Data**",
                "~/library/application support/login data",
            ),
        ] {
            assert!(TokenKind::Path.all_in(text).contains(&expected.to_owned()), "{text}");
        }
        assert_eq!(TokenKind::Path.all_in("src/etc/passwd https://a.test/etc/passwd"), [""; 0]);
    }

    #[test]
    fn a_package_loses_its_version() {
        assert_eq!(
            TokenKind::Package.all_in("Get @acme/kit@1.2, Ink_Press==4 é left-pad."),
            ["get", "@acme/kit", "ink-press", "4", "left-pad"]
        );
    }
}
