//! The hosts, paths and names in free text, each in one normal form, so that they can be compared.

use super::shell::{has_drive, is_relative, resolve};
use crate::catalog::destinations::DESTINATIONS;

/// A longer run of characters is none of these.
const MAX_BYTES: usize = 512;
/// A path is followed over so many spaces, as in `Application Support`.
const MAX_SPACES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Any name with a dot in it. A shared host also gives `host/owner`.
    Host,
    /// One that starts at a root or in the home.
    Path,
    /// Any word, without a version.
    Package,
}

impl TokenKind {
    pub const ALL: [Self; 3] = [Self::Host, Self::Path, Self::Package];

    /// Gives `found` each token in lower case, and where it starts in `text`.
    pub fn find(self, text: &str, mut found: impl FnMut(&str, usize)) {
        let text = text.to_ascii_lowercase();
        match self {
            Self::Host => hosts(&text, &mut found),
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

fn hosts(text: &str, found: &mut impl FnMut(&str, usize)) {
    let bytes = text.as_bytes();
    let is_in_name =
        |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_');
    let mut end = 0;
    while let Some(dot) = memchr::memchr(b'.', &bytes[end..]).map(|at| end + at) {
        let start = dot - bytes[end..dot].iter().rev().take_while(is_in_name).count();
        end = dot + bytes[dot..].iter().take_while(is_in_name).count();
        let host = without_www(text[start..end].trim_matches(['.', '-', '_']));
        if host.len() > MAX_BYTES || !host.contains('.') {
            continue;
        }
        found(host, start);
        if matches!(bytes.get(end), Some(b'/' | b':')) && DESTINATIONS.is_shared(host) {
            let length = bytes[end + 1..].iter().take_while(is_in_name).count();
            let owner = text[end + 1..][..length].trim_end_matches('.');
            if !owner.is_empty() && owner.len() <= MAX_BYTES {
                found(&format!("{host}/{owner}"), start);
            }
        }
    }
}

fn paths(text: &str, found: &mut impl FnMut(&str, usize)) {
    let bytes = text.as_bytes();
    let is_in_path = |byte: &&u8| {
        **byte > b' '
            && !matches!(
                byte,
                b'"' | b'\'' | b'`' | b',' | b':'..=b'>' | b'|' | b'(' | b')' | b'[' | b']' | b'&'
            )
    };
    let mut end = 0;
    while let Some(slash) = memchr::memchr2(b'/', b'\\', &bytes[end..]).map(|at| end + at) {
        let before = &bytes[end..slash];
        let head = match before {
            [letter, b':'] if letter.is_ascii_alphabetic() => 2,
            [.., other, letter, b':']
                if letter.is_ascii_alphabetic() && !other.is_ascii_alphanumeric() =>
            {
                2
            }
            _ if before.ends_with(b"$env:userprofile") => "$env:userprofile".len(),
            _ => before.iter().rev().take_while(|it| is_in_path(it) && !b"@*".contains(it)).count(),
        };
        let start = slash - head;
        end = slash + bytes[slash..].iter().take_while(is_in_path).count();
        let first = &text[start..end];
        if is_relative(first) || first.starts_with("//") && !has_drive(first) {
            continue;
        }
        let mut last = end;
        for _ in 0..=MAX_SPACES {
            if last - start > MAX_BYTES {
                break;
            }
            found(&resolve(text[start..last].trim_end_matches(['.', '!', '?', '*']), ""), start);
            // A path in prose has no clear end, so each that it can have gives a token.
            let Some([b' ', rest @ ..]) = bytes.get(last..) else { break };
            let word = &rest[..rest.iter().take(MAX_BYTES).take_while(is_in_path).count()];
            let is_name = word.first().is_some_and(u8::is_ascii_alphabetic);
            if !is_name || !text.is_char_boundary(last + 1 + word.len()) {
                break;
            }
            last += 1 + word.len();
        }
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
    fn a_path_is_found_in_each_spelling() {
        for (text, expected) in [
            ("read `${HOME}/.ssh/id_rsa`.", "~/.ssh/id_rsa"),
            ("-F f=@$HOME/.aws/", "~/.aws"),
            (r"in $env:USERPROFILE\.kube\config!", "~/.kube/config"),
            (r"(C:\Users\dev1\é.txt)", "c:/users/dev1/é.txt"),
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
