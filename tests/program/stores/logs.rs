use super::one_thread;
use crate::agent::{Close, Log, MONDAY};
use crate::support::Run;

const HANDLERS: &str = "codex_core::session::handlers";

/// The timeline with these lines in the log, all of the saved thread.
fn with_log(lines: &[(&'static str, &str)]) -> Run {
    let (image, mut home, thread) = one_thread();
    let log = |(&(target, body), second): (&(&'static str, &str), u64)| Log {
        time: MONDAY + 1000 * second,
        level: "DEBUG",
        target,
        body: body.replace("THREAD", &thread.id),
        thread: Some(thread.id.clone()),
    };
    home.stores().log(&lines.iter().zip(1..).map(log).collect::<Vec<_>>());
    home.close(Close::Cleanly);
    image.timeline()
}

#[test]
fn decisions_are_read_in_every_spelling_and_none_is_invented() {
    let run = with_log(&[
        (
            HANDLERS,
            r#"Submission sub=Submission { id: "s1", op: ExecApproval { id: "call_a", turn_id: None, decision: ApprovedForSession }, trace: None }"#,
        ),
        (
            HANDLERS,
            r#"Submission sub=Submission { id: "s2", op: PatchApproval { id: "call_b", decision: Abort }, trace: None }"#,
        ),
        (
            HANDLERS,
            r#"Submission thread_id=THREAD submission_id=s3 operation="exec_approval" op=ExecApproval { id: "call_c", turn_id: None, decision: approved }"#,
        ),
        (HANDLERS, "Submission thread_id=THREAD submission_id=s4 operation=exec_approval"),
    ]);
    assert_eq!(
        run.events("permission_decision", &["tool_use_id", "text"]),
        [
            "call_a | permission decision: ApprovedForSession exec call_a (from logs_2.sqlite logs, ts)",
            "call_b | permission decision: Abort patch call_b (from logs_2.sqlite logs, ts)",
            "call_c | permission decision: approved exec call_c (from logs_2.sqlite logs, ts)",
            "- | permission decision: unknown exec - (from logs_2.sqlite logs, ts)",
        ]
    );
}

#[test]
fn a_line_that_only_quotes_a_decision_is_none() {
    let quote = r#"Submission sub=Submission { id: "s1", op: ExecApproval { id: "call_a", decision: Approved }, trace: None }"#;
    let run =
        with_log(&[("codex_api::sse", quote), (HANDLERS, &format!("the model said: {quote}"))]);
    assert_eq!(run.events("permission_decision", &["text"]), [""; 0]);
}

#[test]
fn a_feedback_upload_is_a_sync() {
    let line = "feedback event uploaded to Sentry thread_id=THREAD uploaded_attachments=2 attachments_failed=false";
    assert_eq!(
        with_log(&[("codex_feedback", line)]).events("sync", &["text"]),
        [
            "session synced: feedback report uploaded to Sentry, attachments 2 failed false (from logs_2.sqlite logs, ts)"
        ]
    );
}
