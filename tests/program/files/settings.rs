//! `config.toml` in every layer, `hooks.json` and legacy profiles.

use super::{LEGACY, MTIME, fates, modified, resaved, settings};
use crate::support::{HOME, Image};

const CONFIG: &str = r#"model = "small-1"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
notify = ["/home/dev1/bin/ping me", "--done"]

[sandbox_workspace_write]
writable_roots = ["/srv/café", "/tmp"]

[profiles.ci]
approval_policy = { granular = { rules = false } }

[projects."/home/dev1/shop"]
trust_level = "trusted"

[mcp_servers.notes]
command = "notes-mcp"
tools.save.approval_mode = "approve"

[[hooks.PreToolUse]]
matcher = "Bash"
hooks = [{ type = "command", command = "audit --all" }]
"#;

fn configured(config: impl AsRef<[u8]>) -> Image {
    Image::new().home_file("config.toml", config)
}

#[test]
fn grants_and_autoruns_are_rows_in_the_order_of_their_lines() {
    let run = configured(CONFIG).timeline();
    assert_eq!(
        settings(&run, "permission_setting"),
        [
            "approval_policy=on-request",
            "sandbox_mode=workspace-write",
            r#"sandbox_workspace_write.writable_roots=["/srv/café","/tmp"]"#,
            r#"profiles.ci.approval_policy={"granular":{"rules":false}}"#,
            r#"projects."/home/dev1/shop".trust_level=trusted"#,
            "mcp_servers.notes.tools.save.approval_mode=approve",
        ]
    );
    assert_eq!(
        settings(&run, "autorun"),
        [
            "notify: '/home/dev1/bin/ping me' --done",
            "mcp_servers.notes: notes-mcp",
            "hooks.PreToolUse: audit --all [matcher=Bash]",
        ]
    );
    assert_eq!(run.table(&["source_line"]), ["2", "3", "4", "7", "10", "13", "15", "17", "21"]);
    assert_eq!(run.table(&["project_path"])[5], "/home/dev1/shop");
}

#[test]
fn a_setting_has_its_file_s_time_and_no_session() {
    let image = configured("\nsandbox_mode = 'read-only'");
    let run = modified(image, &format!("{HOME}/config.toml")).timeline();
    let text = "permission setting: sandbox_mode=read-only (from config.toml, file mtime)";
    assert_eq!(
        run.table(&["timestamp_utc", "time_source", "session_id", "source_offset", "text"]),
        [format!("{MTIME} | file_mtime | - | 1 | {text}")]
    );
}

#[test]
fn a_file_saved_by_an_editor_reads_like_the_clean_one() {
    let rows = |bytes: &[u8]| configured(bytes).timeline().table(&["source_line", "text"]);
    for saved in resaved(CONFIG) {
        assert_eq!(rows(&saved), rows(CONFIG.as_bytes()));
    }
}

#[test]
fn every_layer_is_read_and_a_project_s_rows_name_it() {
    let run = configured("projects.'/home/dev1/shop'.trust_level = 'trusted'")
        .home_file("fast.config.toml", "approval_policy = 'never'")
        .file("etc/codex/requirements.toml", "allowed_sandbox_modes = ['read-only']")
        .file("home/dev1/shop/.openinterpreter/config.toml", "mcp_servers.x.command = './x.sh'")
        .timeline();
    let mut rows = run.table(&["project_path", "text"]);
    rows.sort();
    assert_eq!(
        rows.iter().map(|row| row.strip_suffix(", file mtime)").unwrap()).collect::<Vec<_>>(),
        [
            r#"- | permission setting: allowed_sandbox_modes=["read-only"] (from requirements.toml"#,
            "- | permission setting: approval_policy=never (from fast.config.toml",
            "/home/dev1/shop | autorun: mcp_servers.x: ./x.sh (from config.toml",
            r#"/home/dev1/shop | permission setting: projects."/home/dev1/shop".trust_level=trusted (from config.toml"#,
        ]
    );
}

#[test]
fn a_home_that_is_also_a_project_is_read_once() {
    let run = configured("projects.'/home/dev1'.trust_level = 'trusted'").timeline();
    assert_eq!(run.rows().len(), 1);
}

#[test]
fn every_kind_of_hook_is_an_autorun() {
    let hooks = r#"{"hooks": {
        "SessionStart": [{"hooks": [
            {"type": "command", "command": "./up.sh", "commandWindows": "up.cmd"},
            {"type": "mcp_tool", "server": "notes", "tool": "save", "input": {"key": "hunter2"}}]}],
        "Stop": [{"matcher": "", "hooks": [{"type": "prompt"}]}]}}"#;
    let run = Image::new().home_file("hooks.json", hooks).timeline();
    assert_eq!(
        settings(&run, "autorun"),
        [
            "hooks.SessionStart: ./up.sh [windows=up.cmd]",
            "hooks.SessionStart: MCP tool notes.save",
            "hooks.Stop: prompt handler",
        ]
    );
    assert_eq!(run.table(&["source_line"]), ["3", "4", "5"]);
}

#[test]
fn no_secret_in_configuration_reaches_any_output() {
    let config = r#"
        notify = ["curl", "-H", "X-Team: hunter2", "https://chat.test/send?room=hunter2"]
        shell_environment_policy.set.ANY = "hunter2"
        otel.exporter.otlp-http.headers.x = "hunter2"
        permissions.dev.network.proxy_url = "http://dev1:hunter2@proxy.test"
        [mcp_servers.db]
        command = "db-mcp"
        args = ["--password", "hunter2", "postgres://app:hunter2@db.test/shop"]
        env = { REGION = "hunter2", DB_KEY = "hunter2" }
        [mcp_servers.wiki]
        url = "https://wiki.test/mcp?k=hunter2"
        bearer_token = "hunter2"
        http_headers.X-Id = "hunter2"
        enabled = false
        [model_providers.lab]
        base_url = "http://dev1:hunter2@llm.test/v1"
        experimental_bearer_token = "hunter2"
        auth = { command = "vault", args = ["--token=hunter2"] }
        broken = "hunter2

        hunter2
    "#;
    let image = configured(config).home_file("auth.json", r#"{"OPENAI_API_KEY": "hunter2"}"#);
    let run = image.timeline();
    assert_eq!(
        settings(&run, "autorun"),
        [
            "notify: curl -H 'X-Team: [masked]' 'https://chat.test/send?room=[masked]'",
            "mcp_servers.db: db-mcp --password [masked] postgres://app:[masked]@db.test/shop \
             [env=DB_KEY,REGION]",
            "mcp_servers.wiki: https://wiki.test/mcp?k=[masked] [headers=X-Id] [disabled]",
            "model_providers.lab.auth: vault --token=[masked]",
        ]
    );
    assert_eq!(run.events("autorun", &["flags"]), [r#"["redacted"]"#; 4]);
    assert_eq!(run.events("damage", &["source_line"]), ["19", "21"]);
    for run in [run, image.run(&["hunt"]), image.run(&["inventory"])] {
        assert!(!(run.stdout + &run.stderr).contains("hunter2"));
    }
}

#[test]
fn a_broken_line_is_shown_and_costs_only_itself() {
    let image =
        configured("approval_policy = 'never'\nsandbox_mode = \"read-on\nnotify = ['ping']\n");
    let run = image.timeline();
    assert_eq!(
        run.table(&["source_line", "event"]),
        ["1 | permission_setting", "2 | damage", "3 | autorun"]
    );
    let damage = &run.events("damage", &["text"])[0];
    assert!(damage.starts_with("parser: unreadable config.toml: line 2 ("), "{damage}");
    assert!(damage.ends_with("): sandbox_mode = \"read-on"), "{damage}");
    assert_eq!(fates(&image), [3, 2, 0, 0, 1, 0]);
}

#[test]
fn broken_json_is_damage_at_its_line_and_gives_what_is_whole_before_it() {
    let hooks = r#"{"hooks": {
        "Stop": [{"hooks": [{"command": "one"},]}],
        "SessionEnd": [{"hooks": [{"command": "two"}, {"command": ["rm", "-r", "/tm"#;
    let run = Image::new().home_file("hooks.json", hooks).timeline();
    assert_eq!(settings(&run, "autorun"), ["hooks.Stop: one", "hooks.SessionEnd: two"]);
    assert_eq!(run.events("damage", &["source_line"]), ["2"]);
}

#[test]
fn nothing_is_guessed_from_an_open_list_or_a_broken_header() {
    let config = "notify = [\n  'ping',\napproval_policy = 'never'\n\
        [profiles.ci\nsandbox_mode = 'danger-full-access'\n\
        [mcp_servers.a]\ncommand = 'one'\nargs = [\n  '-v',\n]\ncommand = 'two'\n";
    let run = configured(config).timeline();
    assert_eq!(run.events("damage", &["source_line"]), ["1", "4", "11"]);
    assert_eq!(settings(&run, "permission_setting"), ["approval_policy=never"]);
    assert_eq!(settings(&run, "autorun"), ["mcp_servers.a: one -v"]);
}

#[test]
fn a_wiped_file_is_reported() {
    let run = configured([0; 64]).timeline();
    assert_eq!(run.table(&["text"]), ["parser: the file holds nothing but 64 NUL bytes"]);
}

#[test]
fn legacy_profiles_give_their_grants_in_each_format_and_never_their_key() {
    let yaml = "llm:\n  api_key: hunter2\nauto_run: false\nauto_run: Yes\ncomputer:\n  import_computer_api: True\n";
    let python = "from interpreter import interpreter\ninterpreter.llm.api_key = 'hunter2'\ninterpreter.os = True # on\n";
    let run = Image::new()
        .file("home/dev1/.config/Open Interpreter/config.yaml", "computer.import_skills: true")
        .file(&format!("{LEGACY}/profiles/a.yaml"), yaml)
        .file(&format!("{LEGACY}/profiles/b.json"), r#"{"safe_mode": "off"}"#)
        .file(&format!("{LEGACY}/profiles/c.py"), python)
        .timeline();
    let mut grants = run.events("permission_setting", &["source_line", "text"]);
    grants.sort();
    assert_eq!(
        grants,
        [
            "1 | permission setting: computer.import_skills=true (from config.yaml, file mtime)",
            "1 | permission setting: safe_mode=off (from b.json, file mtime)",
            "3 | permission setting: os=true (from c.py, file mtime)",
            "4 | permission setting: auto_run=true (from a.yaml, file mtime)",
            "6 | permission setting: computer.import_computer_api=true (from a.yaml, file mtime)",
        ]
    );
    assert_eq!(settings(&run, "autorun"), ["start_script: Python code, not shown"]);
    assert!(!run.stdout.contains("hunter2"));
}

#[test]
fn a_broken_profile_gives_its_sound_entries() {
    let yaml = "llm:\n  api_key: hunter2: x\nauto_run: true\n";
    let run = Image::new().file(&format!("{LEGACY}/profiles/default.yaml"), yaml).timeline();
    assert_eq!(
        run.table(&["text"]),
        [
            "parser: unreadable default.yaml: line 2 (not YAML): api_key: [masked]",
            "permission setting: auto_run=true (from default.yaml, file mtime)",
        ]
    );
}
