//! `rules/*.rules`

use super::{resaved, settings};
use crate::support::Image;

const RULES: &str = r#"# Remembered approvals
prefix_rule(pattern=["make", "check"], decision="allow")
prefix_rule(
    pattern = ['git', ['push', 'pull']],  # either way
    justification = "see #12 (ask first",
    decision = "prompt",
)
network_rule(host="pkg.example.com", protocol="https", decision="allow")
prefix_rule(pattern=["vault", "--token", "hunter2"])
"#;

fn with_rules(rules: impl AsRef<[u8]>) -> Image {
    Image::new().home_file("rules/default.rules", rules)
}

#[test]
fn each_statement_is_one_row_on_one_line() {
    let [utf16, utf8] = resaved(RULES);
    for saved in [RULES.as_bytes().to_vec(), utf16, utf8] {
        let run = with_rules(saved).timeline();
        assert_eq!(
            settings(&run, "permission_setting"),
            [
                r#"prefix_rule(pattern=["make", "check"], decision="allow")"#,
                r#"prefix_rule(pattern = ['git', ['push', 'pull']], justification = "see #12 (ask first", decision = "prompt")"#,
                r#"network_rule(host="pkg.example.com", protocol="https", decision="allow")"#,
                r#"prefix_rule(pattern=["vault", "--token", "[masked]"])"#,
            ]
        );
        assert_eq!(run.table(&["source_line"]), ["2", "3", "8", "9"]);
    }
}

#[test]
fn a_torn_rule_costs_only_itself() {
    let run =
        with_rules("prefix_rule(pattern=[\"mak\nprefix_rule(pattern=[\"ls\"])\nstray words\n");
    assert_eq!(
        run.timeline().table(&["source_line", "text"]),
        [
            r#"1 | parser: unterminated rule: prefix_rule(pattern=["mak"#,
            r#"2 | permission setting: prefix_rule(pattern=["ls"]) (from default.rules, file mtime)"#,
            "3 | parser: unreadable rule: stray words",
        ]
    );
}

#[test]
fn a_loop_is_shown_and_not_run() {
    let run =
        with_rules("for tool in ['ls', 'cat']:\n    prefix_rule(pattern=[tool])\n").timeline();
    assert_eq!(
        settings(&run, "permission_setting"),
        ["for tool in ['ls', 'cat']:", "prefix_rule(pattern=[tool])"]
    );
}

#[test]
fn a_rule_with_bytes_that_are_not_utf8_is_read_and_reported() {
    let run = with_rules(b"# Mine\nprefix_rule(pattern=[\"caf\xe9\"])\n").timeline();
    assert_eq!(settings(&run, "permission_setting"), ["prefix_rule(pattern=[\"caf\u{fffd}\"])"]);
    assert_eq!(
        run.events("damage", &["source_line", "source_offset", "text"]),
        ["2 | 32 | parser: bytes that are not UTF-8 were read as U+FFFD"]
    );
}

#[test]
fn utf16_without_a_mark_is_damage_and_no_rule() {
    let rule = "prefix_rule(pattern=[\"make\"])\n";
    let bytes: Vec<u8> = rule.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(with_rules(bytes).timeline().table(&["event"]), ["damage"]);
}
