use serde_json::json;

use super::two_sessions;
use crate::support::Image;
use crate::support::rollout::{Rollout, thread_id};

fn prompts(image: &Image, args: &[&str]) -> Vec<String> {
    image.run(args).expect_exit(0).events("prompt", &["text"])
}

#[test]
fn a_period_includes_both_ends_and_the_whole_of_a_date() {
    let image = two_sessions();
    let times = image.timeline().events("prompt", &["timestamp_utc"]);
    assert_eq!(prompts(&image, &["--since", &times[1]]), ["price the pears"]);
    assert_eq!(prompts(&image, &["--until", &times[0]]), ["count the apples"]);
    assert_eq!(prompts(&image, &["--since", "2026-03-02T10:02:00+01:00"]), ["price the pears"]);
    assert_eq!(prompts(&image, &["--since", "2026-03-02", "--until", "2026-03-02"]).len(), 2);
    assert_eq!(prompts(&image, &["--until", "2026-03-01"]).len(), 0);
    assert_eq!(prompts(&image, &["--since", "9000w"]).len(), 2);
    assert_eq!(prompts(&image, &["--until", "9000w"]).len(), 0);
}

#[test]
fn undated_rows_and_standing_settings_stay_unless_time_is_strict() {
    let rollout = Rollout::legacy(1).turn("hello").end();
    let image = Image::new()
        .home_file(&rollout.path(), rollout.text() + "{torn\n")
        .home_file("config.toml", "approval_policy = \"never\"\n");
    let events = |args| image.run(args).table(&["event"]);
    assert_eq!(events(&["--until", "2001-01-01"]), ["damage", "permission_setting"]);
    assert_eq!(events(&["--until", "2001-01-01", "--strict-time"]), [""; 0]);
}

#[test]
fn a_full_project_path_does_not_match_its_longer_sibling() {
    let image = two_sessions();
    assert_eq!(prompts(&image, &["--project", "/home/dev1/orchard/"]), ["count the apples"]);
    assert_eq!(prompts(&image, &["--project", "/home/dev1"]).len(), 2);
    assert_eq!(prompts(&image, &["--project", "SHOP"]), ["price the pears"]);
}

#[test]
fn values_of_one_filter_add_up_and_different_filters_narrow() {
    let image = two_sessions();
    let (first, second) = (thread_id(1), thread_id(2));
    assert_eq!(prompts(&image, &["--session", &second[28..]]), ["price the pears"]);
    assert_eq!(prompts(&image, &["--session", &first, "timeline", "--session", &second]).len(), 2);
    assert_eq!(prompts(&image, &["--user", "DEV1", "--session", &first]), ["count the apples"]);
    assert_eq!(prompts(&image, &["--user", "dev"]).len(), 0);
    let run = image.run(&["--type", "tool_result,assistant", "--event", "command"]);
    assert_eq!(run.table(&["text"]), ["12 apples.txt", "no such file"]);
}

#[test]
fn a_match_keeps_a_call_and_its_result_together_and_in_order() {
    let rollout = Rollout::legacy(1)
        .turn("look")
        .call("a", "exec_command", json!({"cmd": "cat one"}))
        .call("b", "lookup", json!({"term": "needle"}))
        .call("c", "exec_command", json!({"cmd": "cat three"}))
        .output("a", "hay\nneedle")
        .output("b", "nothing")
        .output("c", "hay")
        .reply("a needle")
        .call("d", "exec_command", json!({"cmd": "sleep 9"}));
    let image = Image::new().rollout(&rollout);
    assert_eq!(
        image.run(&["--match", "needle"]).table(&["turn_type", "tool_use_id"]),
        ["tool_use | a", "tool_use | b", "tool_result | a", "tool_result | b", "assistant | -"]
    );
    let calls = image.run(&["--match", r"hay\nneedle", "--type", "tool_use"]);
    assert_eq!(calls.table(&["command"]), ["cat one"]);
}

#[test]
fn a_bad_filter_is_wrong_usage_and_says_what_is_expected() {
    let image = two_sessions();
    for (args, complaint) in [
        (&["--since", "yesterday"][..], "an age such as"),
        (&["--since", "2026-03-03", "--until", "2026-03-02"], "is after --until"),
        (&["--match", "("], "unclosed group"),
        (&["--event", "promt"], "prompt"),
        (&["--timezone", "Mars/Base"], "Europe/Berlin"),
        (&["--fields", "text,colour"], "no field 'colour'; it has timestamp_utc"),
        (&["--excel", "-f", "jsonl"], "--excel writes CSV"),
    ] {
        let run = image.run(args).expect_exit(2);
        assert!(run.stderr.contains(complaint), "{args:?}: {}", run.stderr);
        assert_eq!(run.stdout, "");
    }
}
