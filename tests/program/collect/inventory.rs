use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

#[test]
fn a_home_is_described_without_opening_a_transcript() {
    let (first, second) = (Rollout::paginated(1), Rollout::paginated(2));
    let image = Image::new()
        .home_file(&first.path(), "not JSON")
        .home_file(&(first.path() + ".zst"), "")
        .home_file(&second.path(), "")
        .home_file("installation_id", "id-1\n")
        .home_file("auth.json", "")
        .home_file("packages/standalone/releases/0.0.41-rc.1-aarch64-apple-darwin/bin", "large")
        .home_file(
            "config.toml",
            "profile = 'ci'\nsandbox_mode = 'read-only'\n[profiles.ci]\napproval_policy = 'never'",
        );
    let fields = [
        "user",
        "versions",
        "installation_id",
        "sessions",
        "first_timestamp_utc",
        "files",
        "bytes",
    ];
    let run = image.run(&["inventory"]).expect_exit(0);
    assert_eq!(
        run.table(&fields),
        [r#"dev1 | ["0.0.41-rc.1"] | id-1 | 2 | 2026-03-02T09:01:00.000Z | 6 | 94"#]
    );
    assert_eq!(
        run.table(&["credential_files", "approval_policy", "sandbox"]),
        [r#"["auth.json"] | never | read-only"#]
    );
}

#[test]
fn the_python_tool_has_its_telemetry_id() {
    let image = Image::new()
        .file("home/dev2/.cache/open-interpreter/telemetry_user_id", "id-2")
        .file("home/dev2/.config/open-interpreter/profiles/default.yaml", "auto_run: true")
        .file(
            "home/dev2/.config/open-interpreter/conversations/Hi__March_02_2024_09-00-00.json",
            "[]",
        );
    let run = image.run(&["inventory", "--timezone", "+02:00"]);
    let fields = ["agent", "installation_id", "sessions", "first_timestamp_utc", "approval_policy"];
    assert_eq!(
        run.table(&fields)[0],
        "open-interpreter-legacy | id-2 | 1 | 2024-03-02T07:00:00.000Z | true"
    );
}

#[test]
fn files_are_listed_with_their_catalog_entry() {
    let image =
        Image::new().home_file("auth.json", "{}").home_file("cache/a", "").home_file("new.bin", "");
    assert_eq!(
        image
            .run(&["inventory", "--files"])
            .table(&["entry", "type", "status", "secrecy", "bytes"]),
        [
            "credentials | file | present | credential | 2",
            "downloads | folder | excluded | none | -",
            "other | file | present | none | 0",
        ]
    );
}

#[test]
fn the_catalog_prints_locations_tools_and_rules() {
    let locations = Run::with_args(["catalog"]).expect_exit(0);
    assert_eq!(
        locations.select(|row| row["entry"] == "history", &["paths", "parser"]),
        [r#"["history.jsonl"] | history"#]
    );
    let runs_commands =
        |row: &serde_json::Value| row["names"].to_string().contains("\"exec_command\"");
    assert_eq!(Run::with_args(["catalog", "tools"]).select(runs_commands, &["event"]), ["command"]);
    assert_eq!(
        Run::with_args(["catalog", "rules"]).select(|row| row["rule_id"] == "cron-job", &["level"]),
        ["high"]
    );
}

#[test]
fn the_velociraptor_artifact_follows_the_catalog() {
    let yaml = Run::with_args(["catalog", "--export", "velociraptor"]).expect_exit(0).stdout;
    let artifact: serde_json::Value = yaml_serde::from_str(&yaml).unwrap();
    let default = |index: usize| artifact["parameters"][index]["default"].as_str().unwrap();
    let rows: Vec<(String, String)> =
        csv::Reader::from_reader(default(1).as_bytes()).deserialize().map(Result::unwrap).collect();
    for row in [
        ("linux", "/root/.openinterpreter/**"),
        ("linux", "/etc/localtime"),
        ("darwin", "/private/etc/localtime"),
        ("windows", "C:/Users/*/AppData/Roaming/interpreter/**"),
    ] {
        assert!(rows.contains(&(row.0.into(), row.1.into())), "{row:?}");
    }
    let [excluded, credential] = [2, 3].map(|index| regex::Regex::new(default(index)).unwrap());
    let fate = |path| (excluded.is_match(path), credential.is_match(path));
    assert_eq!(fate("/C:/Users/dev1/.openinterpreter/Packages/standalone/a.exe"), (true, false));
    assert_eq!(fate("/home/dev1/.openinterpreter/auth.json"), (false, true));
    assert_eq!(fate("/Users/dev1/Library/Application Support/interpreter/Cookies"), (false, true));
    assert_eq!(fate("/home/tmp/.openinterpreter/sessions/cache/rollout-1.jsonl"), (false, false));
}
