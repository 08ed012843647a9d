use std::fs;

use serde_json::{Value, json};

use super::{collect, config, disk, work};
use crate::support::rollout::Rollout;
use crate::support::{Image, Run, fixture, program};

/// Archives of two hosts with the agent and one without.
fn fleet() -> Image {
    let folder = Image::new();
    for (host, rollout) in [("ws-1", Some(&work(1))), ("ws-2", Some(&work(2))), ("ws-3", None)] {
        let args = ["--case", &format!("IR-{host}"), "--operator", "analyst1"];
        collect(&disk(host, rollout), &folder, &format!("{host}.zip"), &args);
    }
    folder
}

fn summary(run: &Run) -> Value {
    run.rows().pop().unwrap()
}

#[test]
fn a_clean_host_is_collected_under_its_name_and_stays_in_the_summary() {
    let folder = Image::new();
    let run = collect(&disk("ws-3", None), &folder, "", &["--summary", "-"]);
    let archive = &summary(&run)["archive"];
    let path = archive["path"].as_str().unwrap();
    assert!(path.contains("ws-3_"), "{path}");
    Run::with_args(["verify", path, "--sha256", archive["sha256"].as_str().unwrap()])
        .expect_exit(0);

    let run = fleet().run(&["hunt", "--summary", "-"]);
    assert!(run.stderr.contains("No home was found on 1 host: ws-3\n"), "{}", run.stderr);
    let hosts = summary(&run)["hosts"].as_array().unwrap().clone();
    let homes: Vec<_> = hosts.iter().map(|it| format!("{} {}", it["host"], it["homes"])).collect();
    assert_eq!(homes, [r#""ws-1" 1"#, r#""ws-2" 1"#, r#""ws-3" 0"#]);
    assert_eq!(
        summary(&run)["findings"],
        json!({"critical": 0, "high": 2, "medium": 0, "low": 0, "informational": 0})
    );
}

#[test]
fn one_archive_of_several_disks_remembers_the_clean_one() {
    let (busy, clean, folder) = (disk("ws-1", Some(&work(1))), disk("ws-3", None), Image::new());
    collect(&busy, &folder, "both.zip", &[clean.root().to_str().unwrap()]);
    assert!(folder.run(&["inventory"]).stderr.contains("No home was found on 1 host: ws-3\n"));
}

#[test]
fn a_host_that_was_not_read_whole_is_not_called_clean() {
    let image = disk("ws-1", Some(&work(1)));
    let (folder, unpacked) = (Image::new(), Image::new());
    collect(&disk("ws-3", None), &folder, "a.zip", &[]);
    let zip = fs::File::open(folder.path("a.zip")).unwrap();
    zip::ZipArchive::new(zip).unwrap().extract(unpacked.root()).unwrap();
    fs::remove_file(unpacked.path("SHA256SUMS")).unwrap();
    let run = image.run(&["inventory", unpacked.root().to_str().unwrap()]).expect_exit(3);
    assert!(run.stderr.contains("in what could be read on 1 host: ws-3\n"), "{}", run.stderr);
    image.run(&["--host", "ws-1", unpacked.root().to_str().unwrap()]).expect_exit(0);
}

#[test]
fn a_host_that_was_searched_in_part_is_not_called_clean() {
    let (image, clean) = (disk("ws-1", Some(&work(1))), disk("ws-3", None));
    let [of_user, of_agent, merged] = [(); 3].map(|()| Image::new());
    collect(&disk("ws-1", None), &of_user, "earlier.zip", &[]);
    collect(&image, &of_user, "later.zip", &["--user", "dev2"]);
    collect(&image, &of_agent, "a.zip", &["--agent", "codex-cli"]);
    collect(&of_user, &merged, "a.zip", &[clean.root().to_str().unwrap()]);
    for run in
        [image.run(&["--user", "dev2"]), of_user.run(&[]), of_agent.run(&[]), merged.run(&[])]
    {
        assert!(run.stderr.contains("some accounts or agents on 1 host: ws-1\n"), "{}", run.stderr);
    }
}

#[test]
fn what_was_not_recorded_or_looked_for_is_not_claimed() {
    let uac = Image::new()
        .file("uac.log", "")
        .file("[root]/etc/hostname", "ws-3")
        .file("[root]/home/dev1/.profile", "");
    let released =
        Run::of(program().args(["inventory", "--summary", "-"]).arg(fixture("archives")));
    for run in [uac.run(&["inventory", "--summary", "-"]), released] {
        assert_eq!(summary(&run)["hosts"][0]["whole"], false, "{}", run.stdout);
    }

    let fleet = fleet();
    let zip = fs::File::open(fleet.path("ws-3.zip")).unwrap();
    zip::ZipArchive::new(zip).unwrap().extract(fleet.path("unpacked")).unwrap();
    assert_eq!(fleet.run(&["verify"]).table(&["hash_file"]), ["-", "true", "true", "true"]);

    let rollout = Rollout::legacy(1).turn("go").command("c1", "echo evil.example.net", "", 0);
    let list = Image::new().file("ioc.txt", "evil.example.net");
    let ioc = list.path("ioc.txt");
    let run =
        disk("ws-1", Some(&rollout)).run(&["hunt", "--by", "rule", "--ioc", ioc.to_str().unwrap()]);
    assert_eq!(run.table(&["rule_id", "ran"]), ["indicator-mentioned | 0"]);
}

#[test]
fn hosts_can_be_selected_and_summed() {
    let fleet = fleet();
    assert_eq!(fleet.run(&["actions", "--host", "WS-2,ws-3"]).table(&["host"]), ["ws-2"]);
    assert_eq!(fleet.run(&["inventory", "--host", "ws-1"]).table(&["host"]), ["ws-1"]);
    assert!(fleet.run(&["-q", "--host", "ws-9"]).stderr.contains("found: ws-1, ws-2, ws-3"));
    assert_eq!(
        fleet.run(&["sessions", "--by", "host,user"]).table(&["host", "user", "actions"]),
        ["ws-1 | dev1 | 1", "ws-2 | dev1 | 1"]
    );
    assert_eq!(
        fleet.run(&["hunt", "--by", "rule"]).table(&["rule_id", "findings", "ran", "host_names"]),
        [r#"download-and-execute | 2 | 2 | ["ws-1","ws-2"]"#]
    );
}

#[test]
fn text_has_the_whole_name_of_the_host_if_there_are_several() {
    let names = ["build-runner-eu-west-0041", "build-runner-eu-west-0042"];
    let [one, other] = [0, 1].map(|at| disk(names[at], Some(&work(at as u64))));
    for table in ["timeline", "actions", "sessions", "network", "hunt", "inventory"] {
        let mut command = program();
        command.env("COLUMNS", "80").args([table, "-f", "text"]).args([one.root(), other.root()]);
        let text = Run::of(&mut command).stdout;
        assert!(names.iter().all(|name| text.contains(name)), "{text}");
    }
    assert!(!one.run(&["actions", "-f", "text"]).stdout.contains("HOST"));
}

#[test]
fn verify_gives_each_archive_of_a_folder_a_row() {
    let fleet = fleet();
    let run = fleet.run(&["verify"]).expect_exit(0);
    assert_eq!(
        run.table(&["verdict", "host", "case", "operator", "hash_file"]),
        [1, 2, 3].map(|it| format!("intact | ws-{it} | IR-ws-{it} | analyst1 | true"))
    );
    assert!(run.table(&["started_utc"]).iter().all(|time| time.ends_with('Z')));

    let fleet = fleet.file("older/other.zip.age", "no zip");
    assert_eq!(fleet.run(&["verify"]).expect_exit(3).table(&["verdict"])[0], "not_checked");
    fs::copy(fleet.path("ws-3.zip"), fleet.path("ws-1.zip")).unwrap();
    fs::remove_file(fleet.path("ws-2.zip")).unwrap();
    let run = fleet.run(&["verify", "-q"]).expect_exit(4);
    assert_eq!(run.table(&["verdict"])[1..], ["not_intact", "not_intact", "intact"]);
    assert!(run.stderr.contains("ws-2.zip: archive missing"), "{}", run.stderr);
    assert_eq!(
        fleet
            .run(&["verify", &format!("{}/older/../ws-3.zip", fleet.root().display())])
            .rows()
            .len(),
        4
    );
    Image::new().run(&["verify"]).expect_exit(2);
}

#[test]
fn an_mcp_tool_has_one_name_in_every_release_and_its_server_has_fields() {
    let called = |name: &str, namespace: Option<&str>| json!({"type": "function_call", "call_id": name, "name": name, "namespace": namespace, "arguments": "{}"});
    let item = json!({"type": "McpToolCall", "id": "c3", "server": "team-notes", "tool": "look-up", "arguments": {}, "status": "completed"});
    let toml = "[mcp_servers.team-notes]\nurl = 'https://notes.example.com/mcp'\n\
        [mcp_servers.files]\ncommand = 'npx'\nargs = ['files-mcp']\nenabled = false\n";
    let image = config(Image::new(), toml)
        .rollout(&Rollout::legacy(1).turn("a").item(called("mcp__team-notes__look-up", None)))
        .rollout(&Rollout::legacy(2).turn("b").item(called("look_up", Some("mcp__team_notes__"))))
        .rollout(&Rollout::paginated(3).turn("c").completed(item));
    assert_eq!(
        image.run(&["actions"]).table(&["tool_name"]),
        ["mcp__team-notes__look-up", "team_notes.look_up", "team-notes.look-up"]
    );
    assert_eq!(
        image.run(&["actions", "--by", "tool"]).table(&["tool", "mcp_server", "calls"]),
        ["team_notes.look_up | team_notes | 3"]
    );
    assert_eq!(
        image.run(&["network", "--event", "mcp"]).table(&["destination", "url"]),
        ["team_notes | https://notes.example.com/mcp"; 3]
    );
    let mut servers = image
        .timeline()
        .events("autorun", &["mcp_server", "mcp_command", "mcp_url", "mcp_enabled"]);
    servers.sort();
    assert_eq!(
        servers,
        [
            "files | npx files-mcp | - | false",
            "team_notes | - | https://notes.example.com/mcp | true"
        ]
    );
}
