//! Scheduled tasks, the import ledger, memory summaries and cloud tasks.

use serde_json::json;

use super::{THREAD, fates, resaved};
use crate::support::Image;

const FIELDS: [&str; 4] = ["timestamp_utc", "session_id", "event", "text"];
const LEDGER: &str = "external_agent_session_imports.json";

fn cron_job() -> String {
    let job = json!({"id": "j1", "cron": "*/5 * * * *", "prompt": "check the queue", "recurring": true,
        "createdAt": 1_785_741_300_000_i64, "lastFiredAt": 1_785_741_600_000_i64});
    job.to_string()
}

fn ledger(paths: &[&str]) -> String {
    let record = |path| {
        json!({"source_path": path, "content_sha256": "9c1e", "imported_thread_id": THREAD,
            "imported_at": 1_785_743_800, "source_modified_at": 1_785_650_000_123_456_789_i64})
    };
    let records: Vec<_> = paths.iter().map(record).collect();
    format!("{:#}", json!({"records": records, "detected_connector_records": []}))
}

#[test]
fn a_cron_job_is_scheduled_in_its_thread() {
    let run = Image::new().home_file(&format!("cron/{THREAD}/j1.json"), cron_job()).timeline();
    assert_eq!(
        run.table(&FIELDS),
        [format!(
            "2026-08-03T07:15:00.000Z | {THREAD} | scheduled | scheduled task: id=j1 \
             cron=\"*/5 * * * *\" recurring=true last_fired=2026-08-03T07:20:00.000Z \
             prompt: check the queue"
        )]
    );
}

#[test]
fn what_the_desktop_app_copied_to_a_new_home_counts_once() {
    let job = format!("cron/{THREAD}/j1.json");
    let image = Image::new()
        .home_file(&job, cron_job())
        .file(&format!("home/dev1/.config/interpreter/codex-home/{job}"), cron_job());
    assert_eq!(image.timeline().table(&["event"]), ["scheduled"]);
    assert_eq!(fates(&image), [2, 1, 1, 0, 0, 0]);
}

#[test]
fn the_import_ledger_names_each_source() {
    let clean = ledger(&["/home/dev1/.claude/a.jsonl"]);
    for saved in resaved(&clean).into_iter().chain([clean.into_bytes()]) {
        assert_eq!(
            Image::new().home_file(LEDGER, saved).timeline().table(&FIELDS),
            [format!(
                "2026-08-03T07:56:40.000Z | {THREAD} | import | session imported: \
                 /home/dev1/.claude/a.jsonl sha256=9c1e source_modified=2026-08-02T05:53:20.123Z"
            )]
        );
    }
}

#[test]
fn a_cut_ledger_gives_the_records_before_the_cut() {
    let whole = ledger(&["/a.jsonl", "/b.jsonl"]);
    let run = Image::new().home_file(LEDGER, &whole[..whole.find("/b.").unwrap()]).timeline();
    assert_eq!(run.table(&["event"]), ["import", "damage"]);
}

#[test]
fn a_memory_summary_is_a_row_of_its_thread() {
    let summary = format!(
        "thread_id: {THREAD}\nupdated_at: 2026-08-03T07:20:11+00:00\nrollout_path: /r.jsonl\n\
         cwd: /home/dev1/shop\ngit_branch: main\n\n# Build\n\ncwd: fixed the build\n"
    );
    let run = Image::new()
        .home_file("memories/rollout_summaries/a.md", summary)
        .home_file("memories/rollout_summaries/b.md", "no header")
        .timeline();
    assert_eq!(
        run.table(&["timestamp_utc", "project_path", "git_branch", "recovered_from", "text"]),
        [
            format!(
                "2026-08-03T07:20:11.000Z | /home/dev1/shop | main | - | memory summary: thread \
                 {THREAD} rollout=/r.jsonl (from a.md, updated_at): # Build\n\ncwd: fixed the build"
            ),
            "- | - | - | - | parser: memory summary has no thread_id header: no header".to_owned(),
        ]
    );
}

#[test]
fn only_the_cloud_task_in_a_project_s_error_log_is_a_row() {
    let log = "server: disk full\n\
        [2026-08-03T07:20:11.482913+00:00] new_task: created id=task_1 env=e7 prompt_chars=21\n\
        [2026-08-03T07:20:11.490000+00:00] new-task: created id=task_1\n\
        [2026-08-03T07:21:00.000000+00:00] new_task: create failed env=e7 prompt_chars=3: 401\n";
    let run = Image::new()
        .home_file("config.toml", "projects.'/home/dev1/shop'.trust_level = 'trusted'")
        .file("home/dev1/shop/error.log", log)
        .timeline();
    assert_eq!(run.table(&["event"]), ["permission_setting", "sync"]);
    assert_eq!(
        run.events("sync", &["timestamp_utc", "project_path", "source_line", "text"]),
        ["2026-08-03T07:20:11.482Z | /home/dev1/shop | 2 | session synced: cloud task created \
          id=task_1 env=e7 prompt_chars=21 (from error.log)"]
    );
}
