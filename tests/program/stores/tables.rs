use std::fs;

use super::{STORY, one_thread, sql};
use crate::agent::Close;
use crate::support::{HOME, Image};

const HISTORY: &str = "thread_history_1.sqlite";

#[test]
fn a_session_without_its_rollout_comes_back_whole_also_from_the_wal_alone() {
    for close in [Close::Cleanly, Close::Killed] {
        let (image, home, thread) = one_thread();
        let before = image.timeline();
        assert_eq!(before.conversation(&["recovered_from"]), ["-"; 8]);
        home.remove_rollout(&thread);
        home.close(close);
        let after = image.timeline();
        assert_eq!(after.conversation(&STORY), before.conversation(&STORY));
        assert_eq!(
            after.conversation(&["session_id", "recovered_from"]),
            vec![format!("{} | database", thread.id); 8]
        );
    }
}

#[test]
fn a_backup_gives_only_what_the_live_stores_lack() {
    let (image, home, thread) = one_thread();
    home.remove_rollout(&thread);
    home.close(Close::Cleanly);
    let live = image.path(&format!("{HOME}/{HISTORY}"));
    fs::copy(&live, image.path(&format!("{HOME}/db-backups/sqlite-1-0/{HISTORY}"))).unwrap();
    assert_eq!(image.timeline().conversation(&["recovered_from"]), ["database"; 8]);
    fs::remove_file(live).unwrap();
    assert_eq!(image.timeline().conversation(&["recovered_from"]), ["backup"; 8]);
}

#[test]
fn moved_databases_are_found_and_their_version_number_is_not_trusted() {
    let (image, home, thread) = one_thread();
    home.remove_rollout(&thread);
    home.close(Close::Cleanly);
    fs::rename(
        image.path(&format!("{HOME}/{HISTORY}")),
        image.path("var/db/thread_history_9.sqlite"),
    )
    .unwrap();
    let image = image.home_file("config.toml", "sqlite_home = '/var/db'");
    assert_eq!(
        image.timeline().events("reply", &["user", "text"]),
        ["dev1 | Seen apples 0.", "dev1 | Seen apples 1."]
    );
}

#[test]
fn a_bad_value_costs_one_row_and_is_shown() {
    let (image, home, thread) = one_thread();
    home.remove_rollout(&thread);
    home.close(Close::Cleanly);
    sql(
        &image,
        HISTORY,
        "UPDATE thread_items SET item_json = '{oops' WHERE item_json LIKE '%Seen apples 0%'; VACUUM",
    );
    let run = image.timeline();
    assert_eq!(run.events("reply", &["text"]), ["Seen apples 1."]);
    assert!(matches!(&run.events("damage", &["text"])[..], [text] if text.contains("{oops")));
}

#[test]
fn goals_queued_prompts_memories_and_enrollments_are_rows() {
    let image = Image::new();
    let schema = include_str!("../../../catalog/stores.sql");
    let rows = r#"
        INSERT INTO thread_goals VALUES ('t1', 'g1', 'Ship it', 'active', NULL, 0, 0, 1772442000000, 1772442001000);
        INSERT INTO queued_items VALUES ('q1', 't1', '{"UserInput": {"content": [{"type": "text", "text": "And then?"}]}}', 1, 1772442002000, 1772442002000);
        INSERT INTO stage1_outputs VALUES ('t1', 1772442000, 'raw', 'It shipped.', NULL, 1772442003);
        INSERT INTO remote_control_enrollments VALUES ('wss://relay.example.com', 'a1', 'phone', 's1', 'e1', 'ws-1', 1772442004, 1);"#;
    sql(&image, "state_5.sqlite", &format!("{schema}{rows}"));
    assert_eq!(
        image.timeline().table(&["timestamp_utc", "session_id", "text"]),
        [
            "2026-03-02T09:00:01.000Z | t1 | thread goal: status=active turn=- objective: Ship it",
            "2026-03-02T09:00:02.000Z | t1 | queued prompt: And then?",
            "2026-03-02T09:00:03.000Z | t1 | memory summary: thread t1 (from state_5.sqlite, generated_at): It shipped.",
            "2026-03-02T09:00:04.000Z | - | remote control: enabled=1 server=s1 environment=e1 host=ws-1 client=phone account=a1",
        ]
    );
}

#[test]
fn columns_that_shadow_the_rowid_hide_no_event() {
    let (image, home, thread) = one_thread();
    home.remove_rollout(&thread);
    home.close(Close::Cleanly);
    let story = image.timeline().conversation(&STORY);
    for (name, exit) in [("_rowid_", 0), ("rowid", 0), ("oid", 3)] {
        let change = format!(
            "ALTER TABLE thread_items ADD extra AS (NULL); PRAGMA writable_schema=ON;
             UPDATE sqlite_schema SET sql = replace(sql, 'extra AS', '{name} AS')"
        );
        sql(&image, HISTORY, &change);
        let run = image.run(&["timeline"]).expect_exit(exit);
        assert_eq!(run.conversation(&STORY), story, "{name}");
        assert_eq!(run.stdout.contains("hide the rowids of the table thread_items"), exit == 3);
    }
}
