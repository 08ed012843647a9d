use serde_json::json;

use super::{REJECTED, escalated, patch, subagent_of};
use crate::support::Image;
use crate::support::rollout::{EPOCH_SECS, Rollout, thread_id};

/// Two turns on two models, which cost 110 and 230 tokens.
fn busy() -> Rollout {
    let first = Rollout::legacy(1)
        .turn("tidy up")
        .command("c1", "make", "", 2)
        .call("c2", "exec_command", escalated("git push"))
        .output("c2", REJECTED)
        .reply("that failed")
        .tokens((100, 10), (100, 10))
        .tokens((100, 10), (100, 10))
        .end();
    let loose = json!({"model": "acme-2", "approval_policy": "never", "sandbox_policy": {"type": "danger-full-access"}});
    let second = patch(first.turn_with(loose).prompt("try again"), "c3", "Add File: a.txt\n+a");
    patch(second, "c4", "Update File: a.txt\n@@\n-a\n+b").tokens((300, 40), (200, 30)).end()
}

#[test]
fn a_session_is_summed_up_in_one_row() {
    let rollout = busy().turn("thanks").end();
    let name =
        json!({"id": rollout.id, "thread_name": "Tidying", "updated_at": "2026-04-01T00:00:00Z"});
    let run = Image::new()
        .rollout(&rollout)
        .home_file("session_index.jsonl", format!("{name}\n"))
        .run(&["sessions"]);
    assert_eq!(
        run.table(&[
            "name",
            "first_prompt",
            "client",
            "launch",
            "provider",
            "models",
            "state",
            "recovered"
        ]),
        [r#"Tidying | tidy up | codex-tui | interactive | acme | ["acme-1","acme-2"] | live | no"#]
    );
    assert_eq!(
        run.table(&["prompts", "replies", "tool_calls", "failed", "declined", "files_written"]),
        ["3 | 1 | 4 | 1 | 1 | 1"]
    );
    assert_eq!(
        run.table(&["loosest_sandbox", "loosest_approval_policy"]),
        ["danger-full-access | never"]
    );
    assert_eq!(run.table(&["input_tokens", "output_tokens", "total_tokens"]), ["300 | 40 | 340"]);
    assert_eq!(
        run.table(&["first_timestamp_utc", "last_timestamp_utc"]),
        [format!(
            "2026-03-02T09:01:00.000Z | {}",
            rollout.lines.last().unwrap()["timestamp"].as_str().unwrap()
        )]
    );
}

#[test]
fn a_fork_and_a_subagent_count_only_their_own_work() {
    let parent = busy();
    let fork =
        Rollout::legacy(2).copy_of(&parent).turn("another way").tokens((350, 45), (50, 5)).end();
    let child = subagent_of(&parent, 3).turn("look around").end();
    let run = Image::new().rollout(&parent).rollout(&fork).rollout(&child).run(&["sessions"]);
    assert_eq!(
        run.table(&[
            "first_prompt",
            "forked_from",
            "parent_session_id",
            "tool_calls",
            "total_tokens"
        ]),
        [
            "tidy up | - | - | 4 | 340".to_owned(),
            format!("another way | {} | - | 0 | 55", parent.id),
            format!("look around | - | {} | 0 | -", parent.id),
        ]
    );
}

#[test]
fn a_session_that_only_the_history_remembers_is_listed() {
    let line = json!({"session_id": thread_id(9), "ts": EPOCH_SECS, "text": "forget this"});
    let run = Image::new().home_file("history.jsonl", format!("{line}\n")).run(&["sessions"]);
    assert_eq!(
        run.table(&["first_prompt", "state", "recovered", "recovered_rows"]),
        ["forget this | missing | yes | 1"]
    );
}

#[test]
fn a_filter_chooses_sessions_and_leaves_their_counts_whole() {
    let (torn, later) = (busy(), Rollout::legacy(5).turn("later").end());
    let image = Image::new().home_file(&torn.path(), torn.text() + "{torn\n").rollout(&later);
    let chosen = |args: &[&str]| {
        image.run(&[&["sessions"], args].concat()).table(&["first_prompt", "prompts"])
    };
    assert_eq!(chosen(&["--match", "git push"]), ["tidy up | 2"]);
    assert_eq!(chosen(&["--event", "file_write"]), ["tidy up | 2"]);
    assert_eq!(chosen(&["--since", "2026-03-02T09:04:00Z"]), ["later | 1"]);
}

#[test]
fn sums_follow_the_model_that_did_the_work() {
    let other = Rollout::legacy(2).turn("hello").tokens((5, 1), (5, 1)).end();
    let image = Image::new().rollout(&busy()).rollout(&other);
    let sums = |key, field| {
        image.run(&["sessions", "--by", key]).table(&[field, "sessions", "actions", "total_tokens"])
    };
    assert_eq!(sums("model", "model"), ["acme-1 | 2 | 2 | 116", "acme-2 | 1 | 2 | 230"]);
    assert_eq!(sums("provider", "provider"), ["acme | 2 | 4 | 346"]);
    assert_eq!(sums("project", "project_path"), ["/home/dev1/orchard | 2 | 4 | 346"]);
    assert_eq!(sums("day", "day"), ["2026-03-02 | 2 | 4 | 346"]);
}
