use std::collections::HashSet;

use super::*;

fn entry_of(layout_id: &str, path: &str) -> &'static str {
    layout(layout_id).unwrap().classify(path).map_or("-", |entry| &entry.id)
}

#[test]
fn ids_are_unique_and_every_glob_compiles() {
    let mut ids = HashSet::new();
    for (layout, entry) in entries() {
        assert!(ids.insert(&entry.id), "{} is used twice", entry.id);
        assert!(!entry.excluded || entry.parser.is_none(), "{} is excluded but parsed", entry.id);
        assert!(entry.secrecy != Secrecy::Credential || entry.parser.is_none(), "{}", entry.id);
        assert!(layout.nested.iter().all(|nested| super::layout(&nested.layout).is_some()));
        layout.classify("name");
    }
}

#[test]
fn every_parser_has_files() {
    for &parser in Parser::ALL {
        assert!(entries().any(|(_, entry)| entry.parser == Some(parser)), "{parser}");
    }
}

#[test]
fn paths_find_their_entries() {
    for (layout, path, entry) in [
        ("agent", "sessions/2026/08/03/rollout-a.jsonl", "transcripts"),
        ("agent", "SESSIONS/2026/08/03/ROLLOUT-A.JSONL.ZST", "transcripts"),
        ("agent", "sessions/rollout-a.jsonl.zst.81.tmp", "transcripts"),
        ("agent", "sessions/2026/.DS_Store", "other"),
        ("agent", "state_5.sqlite", "databases"),
        ("agent", "memories_v2_1.sqlite-wal", "databases"),
        ("agent", "db-backups/sqlite-17-0/logs_2.sqlite", "database-backups"),
        ("agent", "skills/deploy/SKILL.md", "instructions"),
        ("agent", "skills/.system", "downloads"),
        ("agent", "credentials/kimi-code.json", "credentials"),
        ("desktop", "Partitions/workstation/Cookies", "desktop-credentials"),
        ("desktop", "Local Storage/leveldb/000003.log", "desktop-credentials"),
        ("desktop", "Code Cache", "desktop-caches"),
        ("desktop", "logs/session-1.agent.log", "desktop-agent-log"),
        ("project", ".git/HEAD", "project-git"),
        ("project", "src/AGENTS.md", "-"),
    ] {
        assert_eq!(entry_of(layout, path), entry, "{path}");
    }
}

#[test]
fn only_folders_that_can_hold_an_entry_are_entered() {
    let project = layout("project").unwrap();
    assert!([".git", ".agents/skills", ".agents/skills/a/b"].iter().all(|p| project.reaches(p)));
    assert!(![".git/objects", "src", ".claude/projects"].iter().any(|p| project.reaches(p)));
}

#[test]
fn only_a_telling_name_is_known_outside_a_home() {
    let id = |name| loose(name).map(|(_, entry)| entry.id.as_str());
    assert_eq!(id("Count_the_rows__December_24_2026_23-24-40.json"), Some("conversations"));
    assert_eq!(id("state_5.sqlite-wal"), Some("databases"));
    assert_eq!([id("history.jsonl"), id("places_1.sqlite"), id("config.toml")], [None; 3]);
}

#[test]
fn a_full_path_shows_the_users_folder_that_it_lies_in() {
    for (path, folder) in [
        ("/home/dev1/app", Some("/home/dev1")),
        ("/home/dev1", Some("/home/dev1")),
        ("/var/home/zoë/", Some("/var/home/zoë")),
        ("/root/home/dev2", Some("/root")),
        ("C:/Users/dev1/x", Some("C:/Users/dev1")),
        ("c:/users/All Users/x", None),
        ("/home/", None),
        ("/home/../etc", None),
        ("/rootless", None),
        ("/srv/home/dev1", None),
        ("home/dev1", None),
        ("", None),
    ] {
        assert_eq!(super::user_folder_in(path), folder, "{path}");
    }
}
