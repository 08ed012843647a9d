//! The hosts that a command or a tool's arguments name.

use std::sync::LazyLock;

use regex::Regex;

use super::shell;
use crate::catalog::programs::Language;

static URL_AUTHORITY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"://[^\s/?#"'`<>\\|(){}]+"#).expect("the pattern is valid"));

/// The options of ssh and sftp that are followed by a value.
const TAKES_VALUE: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// In lower case, without user or port, each once: first those of URLs, then the other targets.
pub fn hosts(text: &str) -> Vec<String> {
    let mut hosts = Vec::new();
    let mut seen = foldhash::HashSet::default();
    let mut add = |authority: &str| {
        hosts.extend(host_of(authority).filter(|host| seen.insert(host.clone())));
    };
    URL_AUTHORITY.find_iter(text).for_each(|url| add(&url.as_str()[3..]));
    let may_be_remote = ["ssh", "sftp", "scp", "rsync"].iter().any(|name| text.contains(name))
        || text.contains('@') && text.contains("git");
    if may_be_remote {
        for stage in shell::split(text, Language::Posix, "").stages {
            let words = stage.words.iter().skip(1).map(String::as_str);
            match &*stage.program {
                "ssh" | "sftp" => {
                    let targets = login_targets(words).into_iter();
                    targets.filter(|target| !target.contains("://")).for_each(&mut add);
                }
                "scp" | "rsync" => words.filter_map(copy_target).for_each(&mut add),
                // In git, `a:b` is more often a refspec.
                "git" => words
                    .filter_map(copy_target)
                    .filter(|target| target.contains('@'))
                    .for_each(&mut add),
                _ => {}
            }
        }
    }
    hosts
}

/// The host of a URL, of `host:port/path` or of `user@host:path`. `None` if a part of it is filled
/// in later.
pub fn host_in(address: &str) -> Option<String> {
    let rest = split_scheme(address).map_or(address, |(_, rest)| rest);
    let authority = rest.split(['/', '?', '#']).next()?;
    let place = authority.rsplit('@').next()?;
    if place.parse::<std::net::Ipv6Addr>().is_ok() {
        return Some(place.to_lowercase());
    }
    let is_open = place.split(':').next()?.contains(['{', '`', '*', '(', '<', ' ', '\\']);
    if is_open { None } else { host_of(authority) }
}

/// Whether a host is the machine itself.
pub fn is_loopback(host: &str) -> bool {
    let is_local = |ip: std::net::IpAddr| ip.is_loopback() || ip.is_unspecified();
    host == "localhost" || host.ends_with(".localhost") || host.parse().is_ok_and(is_local)
}

/// The scheme that `word` starts with, and what follows its `://`.
pub fn split_scheme(word: &str) -> Option<(&str, &str)> {
    let is_in_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
    word.split_once("://").filter(|(scheme, _)| scheme.chars().all(is_in_scheme))
}

/// Whether `word` is a URL of something on another machine.
pub fn is_url(word: &str) -> bool {
    split_scheme(word).is_some_and(|(scheme, rest)| {
        !scheme.to_ascii_lowercase().ends_with("file") && !rest.starts_with('/')
    })
}

/// Whether git takes `word` for a repository on another machine.
pub fn is_git_address(word: &str) -> bool {
    is_url(word) || copy_target(word).is_some()
}

/// The jump hosts and the destination of `ssh`.
pub fn login_targets<'a>(mut words: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut targets = Vec::new();
    while let Some(word) = words.next() {
        let Some(options) = word.strip_prefix('-') else {
            targets.push(word);
            break;
        };
        if let Some(at) = options.find(|option| TAKES_VALUE.contains(option)) {
            let value =
                Some(&options[at + 1..]).filter(|value| !value.is_empty()).or_else(|| words.next());
            targets.extend(
                value
                    .filter(|_| options[at..].starts_with('J'))
                    .into_iter()
                    .flat_map(|hops| hops.split(',')),
            );
        }
    }
    targets
}

/// The `user@host` of `user@host:path`. A single letter is a drive.
fn copy_target(word: &str) -> Option<&str> {
    let end = word.find("]:").map(|at| at + 1).or_else(|| word.find(':'))?;
    let target = &word[..end];
    let is_remote =
        target.len() > 1 && !target.starts_with('-') && !target.contains(['/', '=', ' ']);
    (is_remote && !word[end..].starts_with("://")).then_some(target)
}

fn host_of(authority: &str) -> Option<String> {
    let place = authority.rsplit('@').next()?;
    let host = match place.strip_prefix('[') {
        Some(literal) => literal.split_once(']')?.0,
        None => {
            let end = place
                .find(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
                .unwrap_or(place.len());
            // What a variable completes is not known.
            if place[end..].starts_with(['$', '%']) {
                return None;
            }
            place[..end].trim_end_matches('.')
        }
    };
    let is_name = host.starts_with(|c: char| c.is_alphanumeric() || c == ':') && host.len() <= 253;
    is_name.then(|| host.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::hosts;

    #[test]
    fn targets_are_found_in_urls_and_remote_commands() {
        for (text, expected) in [
            (
                "curl https://dev1:pw@API.example.com:8443/a?b=http://b.test.",
                "api.example.com b.test",
            ),
            (r#"{"url":"http://[::1]:80/"}"#, "::1"),
            ("ssh -i key -p2222 -J gate.test dev1@db.test uptime", "gate.test db.test"),
            ("cd /srv && sudo -u ops ssh -vo BatchMode=yes build", "build"),
            ("scp -P 22 a.txt ops@files.test:/tmp/ C:\\b ./x:y", "files.test"),
            ("rsync -a -e 'ssh -p 22' out/ backup.test:in", "backup.test"),
            ("git clone git@code.test:a/b.git; git fetch ssh://git@code.test/c", "code.test"),
        ] {
            assert_eq!(hosts(text).join(" "), expected, "{text}");
        }
    }

    #[test]
    fn look_alikes_name_no_host() {
        for text in [
            "git push origin HEAD:main",
            "git show HEAD@{1}:README.md",
            "cat file:///etc/hosts ~/.ssh/config",
            "grep ssh notes.txt",
            "git commit -m 'ask dev1@db.test: ssh there'",
            "ssh-keygen -t ed25519",
            "curl http://$HOST/ https://api-${ENV}.example.com",
        ] {
            assert_eq!(hosts(text), [""; 0], "{text}");
        }
    }
}
