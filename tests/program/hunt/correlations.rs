//! A responder's Sigma correlation rules.

use super::{hunt, running};
use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

const PINGS: &str = "title: Ping\nid: 5f0c8d52-0000-4000-8000-000000000001\nname: ping\n\
    logsource: {category: process_creation}\n\
    detection:\n  selection: {CommandLine|contains: 'ping '}\n  condition: selection\n";

/// The correlation comes before the rule that it counts, and in another file.
fn correlate(image: &Image, correlation: &str) -> Run {
    let rule = format!("title: Own\nname: own\nlevel: high\ncorrelation: {{{correlation}}}\n");
    let rules = Image::new().file("a.yml", rule).file("b.yml", PINGS);
    hunt(image, &["--rules", rules.root().to_str().unwrap()])
}

#[test]
fn events_are_counted_within_their_group_and_their_time() {
    let other = Rollout::legacy(2).turn("Go.").command("other", "ping d", "", 0);
    let image = Image::new().rollout(&running(&["ping a; ping b", "ls", "ping a"])).rollout(&other);
    let count = "type: event_count, rules: [ping]";
    let distinct = "type: value_count, rules: [ping], timespan: 1h";
    for (correlation, expected) in [
        (
            format!("{count}, group-by: [session_id], timespan: 1h, condition: {{gte: 3}}"),
            &["own | 2"][..],
        ),
        (format!("{count}, group-by: [session_id], timespan: 1h, condition: {{gte: 4}}"), &[]),
        (
            format!("{count}, group-by: [User], timespan: 1h, condition: {{gte: 4}}"),
            &["own | other"],
        ),
        (format!("{count}, group-by: [User], timespan: 10s, condition: {{gte: 4}}"), &[]),
        (
            format!("{distinct}, group-by: [User], condition: {{gte: 3, field: CommandLine}}"),
            &["own | other"],
        ),
    ] {
        let run = correlate(&image, &correlation);
        assert_eq!(
            run.table(&["rule_id", "tool_use_id"]),
            expected,
            "{correlation}: {}",
            run.stderr
        );
    }
}

#[test]
fn an_order_can_be_asked_for_and_built_in_rules_keep_their_findings() {
    let correlation = "type: temporal_ordered, rules: [secret-file-read, ping], group-by: [session_id], timespan: 5m";
    let rules = |commands| correlate(&Image::new().rollout(&running(commands)), correlation);
    let run = rules(&["cat .env", "ping a"]);
    assert_eq!(run.table(&["rule_id", "tool_use_id"]), ["own | 1", "secret-file-read | 0"]);
    assert_eq!(run.rows()[0]["related_event_ids"][0], run.rows()[1]["source_event_id"]);
    assert_eq!(rules(&["ping a", "cat .env"]).table(&["rule_id"]), ["secret-file-read"]);
    assert_eq!(rules(&["ping a; cat .env"]).table(&["rule_id"]), ["secret-file-read"]);
    assert_eq!(rules(&["cat .env; ping a"]).table(&["rule_id"]), ["own", "secret-file-read"]);
}

#[test]
fn a_temporal_rule_needs_all_its_rules_in_any_order() {
    let correlation =
        "type: temporal, rules: [git-force-push, ping], group-by: [User], timespan: 5m";
    let rules = |commands| correlate(&Image::new().rollout(&running(commands)), correlation);
    assert_eq!(rules(&["ping a", "ping b"]).table(&["rule_id"]), [""; 0]);
    assert_eq!(rules(&["ping a", "git push -f"]).table(&["rule_id"]), ["own", "git-force-push"]);
}

#[test]
fn a_correlation_that_cannot_be_run_is_named() {
    for (rules, condition, cause) in [
        ("pong", "gte", "it refers to pong"),
        ("ping, 5f0c8d52-0000-4000-8000-000000000001", "gte", "it refers to one rule twice"),
        ("ping", "lt", "only the conditions"),
    ] {
        let correlation = format!(
            "type: event_count, rules: [{rules}], group-by: [User], timespan: 1h, condition: {{{condition}: 2}}"
        );
        let run = correlate(&Image::new().rollout(&running(&["ping a"])), &correlation);
        assert!(run.stderr.contains(&format!("a.yml: \"Own\": {cause}")), "{}", run.stderr);
        assert_eq!(run.table(&["title"]), ["Ping"]);
    }
}
