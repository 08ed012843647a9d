//! The settings of subagent roles.

use super::plugins::autoruns;
use super::settings;
use crate::support::Image;
use crate::support::rollout::Rollout;

fn role(command: &str) -> String {
    format!("developer_instructions = 'help'\nmcp_servers.aid.command = '{command}'")
}

fn home() -> Image {
    Image::new().rollout(&Rollout::legacy(1).turn("go"))
}

#[test]
fn roles_are_read_in_every_layer() {
    let image = home()
        .home_file("agents/team/a.toml", role("user"))
        .home_file("agents/notes.md", role("no role"))
        .file("home/dev1/orchard/.openinterpreter/agents/a.toml", role("project"))
        .file("etc/codex/agents/a.toml", role("system"));
    assert_eq!(
        autoruns(&image),
        ["project", "system", "user"].map(|it| format!("mcp_servers.aid: {it}"))
    );
}

#[test]
fn a_role_that_the_settings_name_is_read_once() {
    let config = "[agents]
a.config_file = 'roles/a.conf'
again.config_file = './roles/a.conf'
b.config_file = 'agents/b.toml'
c.config_file = '/home/dev1/roles/c.toml'
d.config_file = '~/roles/d.toml'
";
    let image = home()
        .home_file("config.toml", config)
        .home_file("roles/a.conf", role("a"))
        .home_file("agents/b.toml", role("b"))
        .file("home/dev1/roles/c.toml", role("c"))
        .file("home/dev1/roles/d.toml", role("d"))
        .file(
            "home/dev1/orchard/.openinterpreter/config.toml",
            "agents.e.config_file = '../e.toml'",
        )
        .file("home/dev1/orchard/e.toml", role("e"));
    assert_eq!(
        autoruns(&image),
        ["a", "b", "c", "d", "e"].map(|it| format!("mcp_servers.aid: {it}"))
    );
}

#[test]
fn naming_a_file_as_a_role_takes_neither_a_secret_nor_another_user_s_file() {
    let config = "[agents]
a.config_file = '/home/dev2/role.toml'
b.config_file = '/home/dev1/.ssh/id_ed25519'
c.config_file = 'auth.json'
";
    let image = home()
        .home_file("config.toml", config)
        .home_file("auth.json", role("credential"))
        .file("home/dev1/.ssh/id_ed25519", "no setting")
        .file("home/dev2/role.toml", role("foreign"));
    let run = image.timeline();
    assert_eq!(autoruns(&image), [""; 0]);
    assert_eq!(run.events("damage", &["text"]), [""; 0]);
    assert_eq!(
        settings(&run, "permission_setting")[0],
        "agents.a.config_file=/home/dev2/role.toml"
    );
}

#[test]
fn naming_a_file_as_a_role_does_not_take_it_from_another_home() {
    let typed = r#"{"session_id":"s1","ts":1772000000,"text":"typed"}"#;
    let image = home()
        .home_file("config.toml", "agents.a.config_file = '~/.codex/history.jsonl'")
        .file("home/dev1/.codex/history.jsonl", format!("{typed}\nnotify = ['x']\n"));
    let run = image.run(&["timeline", "--agent", "all"]).expect_exit(0);
    assert_eq!(run.events("prompt", &["text"]), ["go", "typed"]);
}
