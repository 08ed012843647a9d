use serde_json::json;

use super::{timeline, without};
use crate::support::Image;
use crate::support::rollout::{Rollout, message};

#[test]
fn a_prompt_takes_the_context_that_follows_it() {
    let context = |model: &str| json!({"cwd": format!("/srv/{model}"), "model": model});
    let rollout = Rollout::legacy(1)
        .prompt("one")
        .line("turn_context", context("a"))
        .reply("1")
        .prompt("two")
        .line("turn_context", context("b"));
    let run = timeline(&[&rollout]);
    assert_eq!(
        run.conversation(&["text", "model", "project_path"]),
        ["one | a | /srv/a", "1 | a | /srv/a", "two | b | /srv/b"]
    );
    assert_eq!(run.events("model", &["text"]), ["model: a", "model: a -> b"]);
}

#[test]
fn a_change_during_a_turn_is_dated_then_and_in_force_from_the_next() {
    let settings = json!({
        "model": "acme-2", "approval_policy": "never", "permission_profile": {"type": "disabled"},
        "active_permission_profile": {"id": ":danger-full-access"},
    });
    let open = json!({"model": "acme-2", "approval_policy": "never", "sandbox_policy": {"mode": "danger-full-access"}});
    let rollout = Rollout::legacy(1)
        .turn("one")
        .event(json!({"type": "thread_settings_applied", "thread_settings": settings}))
        .reply("1")
        .end()
        .turn_with(open)
        .prompt("two");
    let run = timeline(&[&rollout]);
    let before = "approval=on-request sandbox=workspace-write profile=- network=restricted reviewer=- profile_id=-";
    let after = "approval=never sandbox=danger-full-access profile=disabled network=enabled reviewer=- profile_id=:danger-full-access";
    assert_eq!(
        run.events("permission_mode", &["source_line", "text"]),
        [
            format!("3 | permission mode: {before}"),
            format!("6 | permission mode: {before} -> {after}")
        ]
    );
    assert_eq!(
        run.conversation(&["text", "model"]),
        ["one | acme-1", "1 | acme-1", "two | acme-2"]
    );
}

#[test]
fn the_password_in_a_remote_is_masked() {
    let rollout = Rollout::legacy(1)
        .header(json!({"git": {"repository_url": "https://dev1:fake-pw@git.example.com/o.git"}}));
    let start = timeline(&[&rollout]).events("session_start", &["text"]).remove(0);
    assert!(start.ends_with("\ngit remote: https://dev1:***@git.example.com/o.git"), "{start}");
}

#[test]
fn before_the_envelope_rows_take_the_sessions_local_time() {
    let rollout = Rollout::legacy(0);
    let lines = [
        json!({"id": rollout.id, "timestamp": "2026-03-02T09:00:00.000Z", "instructions": null}),
        json!({"record_type": "state"}),
        message("user", "<environment_context>\n<cwd>/srv/old</cwd>\n</environment_context>"),
        message("user", "hello"),
    ];
    let image =
        Image::new().home_file(&rollout.path(), lines.map(|line| format!("{line}\n")).concat());
    let run = image.run(&["--timezone", "America/New_York"]).expect_exit(0);
    assert_eq!(
        run.conversation(&["timestamp_utc", "time_source", "project_path", "text"]),
        ["2026-03-02T14:00:00.000Z | session | /srv/old | hello"]
    );
}

#[test]
fn tokens_count_each_response_once() {
    let parent = Rollout::legacy(1)
        .turn("one")
        .tokens((100, 10), (100, 10))
        .tokens((100, 10), (100, 10))
        .tokens((250, 30), (150, 20))
        .end();
    let copying = Rollout::legacy(2).copy_of(&parent).turn("two").tokens((450, 35), (200, 5));
    let base = json!({"forked_from_id": parent.id, "history_base": {"thread_id": parent.id}});
    let referring = Rollout::paginated(3)
        .header(base)
        .turn("three")
        .tokens((250, 30), (150, 20))
        .tokens((550, 37), (300, 7));
    let restarted = without(Rollout::legacy(4).copy_of(&parent), "response_item")
        .turn("four")
        .tokens((900, 90), (900, 90));
    let image =
        [&parent, &copying, &referring, &restarted].into_iter().fold(Image::new(), Image::rollout);
    assert_eq!(
        image.run(&["sessions"]).expect_exit(0).table(&["input_tokens", "output_tokens"]),
        ["250 | 30", "200 | 5", "300 | 7", "900 | 90"]
    );
}
