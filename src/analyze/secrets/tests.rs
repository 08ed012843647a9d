use std::collections::BTreeSet;

use super::*;
use crate::catalog::secrets::SECRETS;

/// Real-looking values are put together here, so that no scanner finds one in the repository.
fn filler(len: usize) -> String {
    "Fake0Key1".chars().cycle().take(len).collect()
}

fn private_key() -> String {
    let (line, label) = (filler(64), "RSA PRIVATE KEY");
    format!("-----BEGIN {label}-----\n{line}\n{line}\nTail9==\n-----END {label}-----\n")
}

/// Each kind's name, the text before its secret, the secret, and the text after.
fn samples() -> Vec<(&'static str, &'static str, String, &'static str)> {
    let token = |name, prefix: &str, len| (name, "use ", prefix.to_owned() + &filler(len), " now");
    let spelled = |name, value| (name, "use ", value, ".");
    vec![
        spelled("AWS access key id", format!("AKIA{}", "FAKE".repeat(4))),
        ("AWS secret access key", "aws_secret_access_key\t= ", filler(40), "\n"),
        token("Google API key", "AIza", 35),
        token("Google OAuth credential", "ya29.", 40),
        ("Azure storage key", "AccountName=a;AccountKey=", filler(86) + "==", ";"),
        spelled("DigitalOcean token", format!("dop_v1_{}", "0f".repeat(32))),
        token("Vault token", "hvs.", 30),
        token("GitHub token", "ghp_", 36),
        ("GitHub token", "https://x:", format!("ghs_{}", filler(36)), "@example.com"),
        token("GitLab token", "glpat-", 20),
        token("Atlassian token", "ATATT", 60),
        token("npm token", "npm_", 36),
        token("PyPI token", "pypi-Ag", 60),
        spelled("RubyGems key", format!("rubygems_{}", "0f".repeat(24))),
        token("Docker Hub token", "dckr_pat_", 27),
        token("Anthropic API key", "sk-ant-api03-", 60),
        token("OpenRouter API key", "sk-or-v1-", 64),
        ("OpenAI API key", "export API_KEY=\"", format!("sk-proj-{}", filler(48)), "\""),
        ("OpenAI API key", "line\n", format!("sk-proj-{}", filler(48)), "\n"),
        ("OpenAI API key", "\u{1b}[31m", format!("sk-proj-{}", filler(48)), "\u{1b}[0m"),
        token("Model provider API key", "sk-", 48),
        token("Groq API key", "gsk_", 52),
        token("xAI API key", "xai-", 80),
        token("Hugging Face token", "hf_", 34),
        token("Slack token", "xoxb-1-", 24),
        ("Slack webhook", "https://hooks.slack.com/services/T0/B0/", filler(24), ""),
        ("Discord webhook", "https://discord.com/api/webhooks/1/", filler(68), ""),
        ("Telegram bot token", "bot12345678:", format!("AAF{}", filler(32)), "/getMe"),
        token("Stripe key", "sk_live_", 24),
        spelled("SendGrid key", format!("SG.{}.{}", filler(22), filler(43))),
        spelled("age identity", format!("AGE-SECRET-KEY-1{}", "F0".repeat(29))),
        ("JSON Web Token", "Bearer ", format!("eyJ{0}.eyJ{0}.{0}", filler(20)), "\""),
        ("Password in a URL", "postgres://app:", "p@ss-wörd".into(), "@db.example.com/shop"),
        ("Authorization header", "Authorization: Bearer ", filler(32), "'"),
        ("Basic authorization header", "Authorization: Basic ", filler(22) + "==", ""),
        ("Password in a command", "curl -s -u 'ops:", "marmalade".into(), "' example.com"),
        ("Password in a command", "mysql -u root -p", "marmalade".into(), " shop"),
        ("Assigned password", "DB_PASSWORD=", "marmalade".into(), "\n"),
        ("Assigned password", "{\"password\": \"", "Plum!tree7".into(), "\"}"),
        ("Assigned key or token", "client_secret: '", filler(32), "'"),
    ]
}

#[test]
fn every_kind_is_found_alike_in_plain_escaped_and_twice_escaped_text() {
    for (name, before, value, after) in samples() {
        let plain = format!("{before}{value}{after}");
        let [_, escaped] = plain_and_escaped(&plain);
        let [_, twice] = plain_and_escaped(&escaped);
        for text in [&plain, &escaped, &twice] {
            let found: Vec<_> = find(text).iter().map(|s| (&*s.kind.name, s.value())).collect();
            assert_eq!(found, [(name, value.as_str().into())], "{text}");
        }
        let masked = format!("{before}{}{after}", mask(&value));
        assert_eq!(redact_text(&plain.into()), Some(Text::from(masked.as_str())));
        assert_eq!(redact(&masked), None, "a mask is no secret: {masked}");
    }
    let tried: BTreeSet<_> =
        samples().iter().map(|sample| sample.0).chain(["Private key"]).collect();
    assert_eq!(tried, SECRETS.values.iter().map(|kind| &*kind.name).collect());
}

#[test]
fn a_private_key_is_one_secret_however_its_lines_are_dressed() {
    let key = private_key();
    let dressed = |prefix: &str| key.lines().map(|line| format!("{prefix}{line}\r\n")).collect();
    let [_, escaped] = plain_and_escaped(&key);
    for text in [key.clone(), escaped, dressed("+"), dressed("    12\t")] {
        let prints: Vec<_> = find(&text).iter().map(Secret::fingerprint).collect();
        assert_eq!(prints, [find(&key)[0].fingerprint()], "{text}");
        let masked = redact_text(&Text::from(text)).unwrap().to_string();
        assert!(!masked.contains("Fake") && !masked.contains("Tail9"), "{masked}");
    }
}

#[test]
fn code_and_placeholders_are_no_secrets() {
    for text in [
        "the task-management-dashboard-component-library and disk-usage-by-directory-and-owner",
        "OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "API_KEY=your_api_key_here_12345 PASSWORD=$DB_PASSWORD",
        "let token = self.settings.oauth2_access_token;",
        "password = hash_sha256_v2(password)",
        "postgres://user:password@localhost:5432 https://example.com:8443/a@b",
        "https://x-access-token:${TOKEN}@example.com",
        "Authorization: Bearer $ACCESS_TOKEN",
        "if pem.starts_with(\"-----BEGIN PRIVATE KEY-----\") {",
        "mysql -u root -p shop",
    ] {
        assert_eq!(redact(text), None, "{text}");
    }
}

#[test]
fn a_short_password_shows_nothing_of_itself() {
    let found = find("DB_PASSWORD=marmalade");
    assert_eq!((found[0].masked().as_str(), found[0].fingerprint().len()), ("****", 4));
}
