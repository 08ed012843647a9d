//! What installed plugins start.

use serde_json::{Value, json};

use super::settings;
use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

const MANIFEST: &str = ".codex-plugin/plugin.json";

fn hooks(command: &str) -> Value {
    json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}})
}

fn servers(command: &str) -> Value {
    json!({"mcpServers": {"db": {"command": command}}})
}

/// A home with `files` in the cache's folder of the plugin `lint@shop`.
fn installed(config: &str, files: &[(&str, Value)]) -> Image {
    let image =
        Image::new().rollout(&Rollout::legacy(1).turn("go")).home_file("config.toml", config);
    files.iter().fold(image, |image, (path, json)| {
        image.home_file(&format!("plugins/cache/shop/lint/{path}"), json.to_string())
    })
}

/// The same, enabled, with `files` in its one version.
fn enabled(files: &[(&str, Value)]) -> Image {
    files.iter().fold(installed("[plugins.'lint@shop']", &[]), |image, (path, json)| {
        image.home_file(&format!("plugins/cache/shop/lint/1.0.0/{path}"), json.to_string())
    })
}

/// Sorted and without the plugin's name. The image's archive must give the same.
#[track_caller]
pub(super) fn autoruns(image: &Image) -> Vec<String> {
    let sorted = |run: &Run| {
        let rows = settings(run, "autorun").into_iter();
        let mut rows: Vec<_> = rows.map(|row| row.replace("plugins.\"lint@shop\".", "")).collect();
        rows.sort();
        rows
    };
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("a.zip");
    let archive = archive.to_str().unwrap();
    image.run(&["collect", "-o", archive]).expect_exit(0);
    let rows = sorted(&image.timeline());
    assert_eq!(sorted(&Run::with_args(["timeline", archive]).expect_exit(0)), rows);
    rows
}

#[test]
fn an_enabled_plugin_s_servers_and_hooks_are_rows_and_findings() {
    let mut hooks = hooks("lint --all");
    hooks["sandbox_mode"] = json!("danger-full-access");
    let image = enabled(&[
        (MANIFEST, json!({})),
        (".mcp.json", servers("db --token hunter2")),
        ("hooks/hooks.json", hooks),
    ]);
    assert_eq!(autoruns(&image), ["hooks.Stop: lint --all", "mcp_servers.db: db --token [masked]"]);
    let mut found = image.run(&["hunt", "-f", "jsonl"]).table(&["rule_id"]);
    found.retain(|rule| !rule.starts_with("secret"));
    found.sort();
    assert_eq!(found, ["hook", "mcp-server"]);
}

#[test]
fn the_manifest_says_where_servers_and_hooks_are() {
    let bare = json!({"$comment": "not a server", "db": {"command": "named"}});
    for (manifest, expected) in [
        (
            json!({"mcpServers": "./etc/s", "hooks": "./etc/h"}),
            &["hooks.Stop: named", "mcp_servers.db: named"][..],
        ),
        (
            json!({"mcpServers": {"db": {"command": "inline"}}, "hooks": hooks("inline")}),
            &["hooks.Stop: inline", "mcp_servers.db: inline"],
        ),
        (
            json!({"mcpServers": {}, "hooks": [hooks("one"), hooks("two")]}),
            &["hooks.Stop: one", "hooks.Stop: two"],
        ),
        (
            json!({"mcpServers": "./missing", "hooks": ["./etc/h", "./etc/h", "./hooks/hooks.json"]}),
            &["hooks.Stop: default", "hooks.Stop: named"],
        ),
        (
            json!({"mcpServers": "etc/s", "hooks": "./../1.0.0/etc/h"}),
            &["hooks.Stop: default", "mcp_servers.db: default"],
        ),
    ] {
        let image = enabled(&[
            (".claude-plugin/plugin.json", manifest),
            (".mcp.json", servers("default")),
            ("hooks/hooks.json", hooks("default")),
            ("etc/s", bare.clone()),
            ("etc/h", hooks("named")),
        ]);
        assert_eq!(autoruns(&image), expected);
    }
}

#[test]
fn a_portable_plugin_has_its_own_servers_file_and_no_hooks() {
    let image = enabled(&[
        (
            "plugin.json",
            json!({"$schema": "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json"}),
        ),
        (MANIFEST, json!({})),
        ("mcp.json", servers("portable")),
        (".mcp.json", servers("unused")),
        ("hooks/hooks.json", hooks("unused")),
    ]);
    assert_eq!(autoruns(&image), ["mcp_servers.db: portable"]);
}

#[test]
fn only_the_version_that_the_agent_loads_is_read() {
    for (versions, loaded) in
        [(["1.9.0", "1.10.0"], "1.10.0"), (["zz", "local"], "local"), (["0a1b", "9f8e"], "9f8e")]
    {
        let image = versions.iter().fold(enabled(&[]), |image, version| {
            let manifest = servers(version).to_string();
            image.home_file(&format!("plugins/cache/shop/lint/{version}/{MANIFEST}"), manifest)
        });
        assert_eq!(autoruns(&image), [format!("mcp_servers.db: {loaded}")]);
    }
}

#[test]
fn the_settings_switch_a_plugin_and_each_of_its_servers() {
    let files = [("1.0.0/.codex-plugin/plugin.json", servers("db"))];
    let off = "plugins.'lint@shop'.enabled = false";
    assert_eq!(autoruns(&installed("", &files)), [""; 0]);
    assert_eq!(autoruns(&installed(off, &files)), [""; 0]);
    let in_profile = installed(off, &files).home_file("work.config.toml", "[plugins.'lint@shop']");
    assert_eq!(autoruns(&in_profile), ["mcp_servers.db: db"]);
    let remote = [files[0].clone(), (".codex-remote-plugin-install.json", json!({}))];
    assert_eq!(autoruns(&installed("", &remote)), ["mcp_servers.db: db"]);
    let server_off = installed("plugins.'lint@shop'.mcp_servers.db.enabled = false", &files);
    assert_eq!(autoruns(&server_off), ["mcp_servers.db: db [disabled]"]);
}

#[test]
fn the_rest_of_the_cache_is_not_collected() {
    let image = enabled(&[(MANIFEST, json!({})), ("package.json", json!({}))]);
    let folder = tempfile::tempdir().unwrap();
    let archive = folder.path().join("a.zip");
    image.run(&["collect", "-o", archive.to_str().unwrap()]).expect_exit(0);
    let archive = std::fs::read(archive).unwrap();
    let has = |name: &str| archive.windows(name.len()).any(|bytes| bytes == name.as_bytes());
    assert_eq!([has("1.0.0/.codex-plugin/plugin.json"), has("package.json")], [true, false]);
}

#[cfg(unix)]
#[test]
fn a_plugin_s_file_that_cannot_be_looked_at_is_reported() {
    let image = enabled(&[(MANIFEST, json!({}))]);
    let link = format!("{}/plugins/cache/shop/lint/1.0.0/.mcp.json", crate::support::HOME);
    std::os::unix::fs::symlink(".mcp.json", image.path(&link)).unwrap();
    let damage = image.run(&["timeline"]).expect_exit(3).events("damage", &["source_file"]);
    assert!(matches!(&damage[..], [file] if file.ends_with(&link)), "{damage:?}");
}

#[test]
fn one_file_can_hold_both_servers_and_hooks() {
    let mut both = servers("server");
    both["hooks"] = hooks("hook")["hooks"].take();
    let manifest = json!({"mcpServers": "./both.json", "hooks": "./both.json"});
    let found = autoruns(&enabled(&[(MANIFEST, manifest), ("both.json", both)]));
    assert!(
        found.len() == 2 && found[0].contains("hook") && found[1].contains("server"),
        "{found:?}"
    );
}

#[test]
fn a_manifest_or_a_role_over_a_limit_is_named() {
    let padded =
        json!({"a": " ".repeat(17 << 20), "$schema": "https://agent-plugins.org/schemas/1"});
    let role = format!("notify = ['x',\n{}]", "#\n".repeat(60_000));
    let image = enabled(&[("plugin.json", padded), ("mcp.json", servers("server"))])
        .home_file("a.config.toml", "agents.a.config_file = '~/role.toml'")
        .file("home/dev1/role.toml", role);
    let run = image.run(&["-q"]).expect_exit(3);
    assert!(
        ["plugin.json", "role.toml"].iter().all(|it| run.stderr.contains(it)),
        "{}",
        run.stderr
    );
    assert_eq!(settings(&run, "autorun").len(), 1);
}
