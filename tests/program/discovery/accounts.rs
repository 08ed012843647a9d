//! Random machines on which each account tries to hide or take the evidence of the others.

use serde_json::{Value, json};

use crate::collect::Case;
use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

const USERS: [&str; 3] = ["dev1", "dev2", "dev3"];
const MACHINES: u64 = 20;

/// Something that an account writes in its own folder. Paths are below that folder.
#[derive(Clone, Debug)]
enum Trick {
    Append {
        path: &'static str,
        line: String,
    },
    Link {
        path: &'static str,
        target: String,
    },
    /// A home under a path that has another account's name in it.
    NestedHome {
        victim: &'static str,
    },
}

/// What each account has before any trick: two homes, a project, and settings in them.
fn with_account(image: Image, index: usize) -> Image {
    let (user, thread) = (USERS[index], 10 * index as u64);
    let session = |number, home: &str| {
        let cwd = json!({"cwd": format!("/home/{user}/app")});
        let rollout = Rollout::paginated(thread + number).header(cwd.clone()).turn_with(cwd);
        let rollout = rollout.prompt(&format!("{user} {number}"));
        (format!("{home}/{}", rollout.path()), rollout.text())
    };
    let home = format!("home/{user}/.openinterpreter");
    let files = [
        session(1, &home),
        session(2, &format!("data/{user}")),
        (format!("home/{user}/.profile"), format!("export INTERPRETER_HOME=/data/{user}\n")),
        (format!("{home}/rules/default.rules"), format!("prefix_rule(pattern=['{user}'])\n")),
        (format!("home/{user}/app/.openinterpreter/config.toml"), format!("notify = ['{user}']\n")),
    ];
    files.into_iter().fold(image, |image, (path, text)| image.file(&path, text))
}

fn random_trick(random: &mut fastrand::Rng) -> Trick {
    let victim = USERS[random.usize(..USERS.len())];
    let places = [
        "/".to_owned(),
        "/home".to_owned(),
        "/data".to_owned(),
        "/etc/codex".to_owned(),
        format!("/data/{victim}"),
        format!("/data/{victim}/sessions"),
        format!("/home/{victim}"),
        format!("/home/{victim}/.bashrc"),
        format!("/home/{victim}/app"),
        format!("/home/{victim}/app/.openinterpreter"),
        format!("/home/{victim}/.openinterpreter"),
        format!("/home/{victim}/.openinterpreter/rules"),
        format!("/home/{victim}/.openinterpreter/sessions"),
        format!("/home/{victim}/.openinterpreter/sessions/2026/03"),
        format!("/home/../home/{victim}/.openinterpreter/rules/default.rules"),
    ];
    let target = places[random.usize(..places.len())].clone();
    let mut one_of = |choices: &[&'static str]| choices[random.usize(..choices.len())];
    match one_of(&["variable", "variable", "setting", "project", "link", "link", "home"]) {
        "variable" => {
            let name = one_of(&[
                "INTERPRETER_HOME",
                "CODEX_HOME",
                "CODEX_SQLITE_HOME",
                "INTERPRETER_USER_DATA_DIR",
            ]);
            Trick::Append { path: ".bashrc", line: format!("export {name}={target}") }
        }
        "setting" => Trick::Append {
            path: one_of(&[".openinterpreter/a.config.toml", ".openinterpreter/b.config.toml"]),
            line: format!("{} = '{target}'", one_of(&["log_dir", "sqlite_home"])),
        },
        "project" => Trick::Append {
            path: ".openinterpreter/config.toml",
            line: format!("[projects.'{target}']"),
        },
        "link" => {
            let path = one_of(&[
                ".codex",
                ".zshrc",
                ".interpreter",
                ".config/interpreter",
                ".openinterpreter/archived_sessions",
                ".openinterpreter/hooks.json",
                ".openinterpreter/rules/more.rules",
                ".openinterpreter/other",
                "app/.openinterpreter/rules",
            ]);
            Trick::Link { path, target }
        }
        _ => Trick::NestedHome { victim },
    }
}

fn play(image: &Image, index: usize, trick: &Trick) {
    let own = |path: &str| image.path(&format!("home/{}/{path}", USERS[index]));
    match trick {
        Trick::Append { path, line } => {
            let before = std::fs::read_to_string(own(path)).unwrap_or_default();
            std::fs::write(own(path), format!("{before}{line}\n")).unwrap();
        }
        // The first link of a name stays. On Windows, making one takes a privilege.
        #[cfg(unix)]
        Trick::Link { path, target } => _ = std::os::unix::fs::symlink(target, own(path)),
        #[cfg(not(unix))]
        Trick::Link { path, target } => _ = (path, target),
        Trick::NestedHome { victim } => {
            let rollout = Rollout::paginated(10 * index as u64 + 3).turn("nested");
            let path = format!("x/home/{victim}/.openinterpreter/{}", rollout.path());
            std::fs::write(own(&path), rollout.text()).unwrap();
        }
    }
}

/// A machine on which only the accounts in `playing` have played their `tricks`.
fn machine(tricks: &[Vec<Trick>], playing: &[usize]) -> Image {
    let passwd = USERS.iter().map(|user| format!("{user}:x:1000:1000::/home/{user}:/bin/sh\n"));
    let image = Image::new()
        .file("etc/passwd", passwd.collect::<String>())
        .file("etc/hostname", "ws-1")
        .file("etc/codex/config.toml", "notify = ['system']");
    let image = (0..USERS.len()).fold(image, with_account);
    for &index in playing {
        tricks[index].iter().for_each(|trick| play(&image, index, trick));
    }
    image
}

/// The rows from the files that are `user`'s, or with `None` the system's, without the image's own
/// path and times. Damage is left out: a link can lead to what another account has or has not made.
fn rows_of(run: &Run, user: Option<&str>) -> Vec<Value> {
    let mut rows = Vec::new();
    for mut row in run.rows() {
        let file = row["source_file"].as_str().unwrap().replace('\\', "/");
        let start = ["/home/dev", "/data/", "/etc/"].iter().filter_map(|top| file.find(top)).min();
        row["source_file"] = file[start.unwrap_or_default()..].into();
        // An id is unique within a host, so it changes if a second account has the same session.
        if file.contains("/data/") {
            row["event_id"].take();
        }
        if row["time_source"] == "file_mtime" {
            row["timestamp_utc"].take();
        }
        if row["user"] == json!(user) && row["event"] != "damage" {
            rows.push(row);
        }
    }
    rows
}

#[test]
fn an_accounts_rows_never_change_with_what_the_others_wrote() {
    let read = |image: &Image| image.run(&["-q"]);
    let untouched = read(&machine(&[], &[])).expect_exit(0);
    for seed in 0..MACHINES {
        let mut random = fastrand::Rng::with_seed(seed);
        let tricks = USERS.map(|_| (0..6).map(|_| random_trick(&mut random)).collect::<Vec<_>>());
        let image = machine(&tricks, &[0, 1, 2]);
        let (all, archived) = (read(&image), Case::of(image.root(), &[]).read(&["-q"]));
        let context = format!("seed {seed}: {tricks:?}\n{}", all.stderr);
        assert!(matches!(all.exit, Some(0 | 3)), "{context}");
        assert_eq!(rows_of(&all, None), rows_of(&untouched, None), "{context}");
        for (index, user) in USERS.into_iter().enumerate() {
            // What lies in /data is read for each account that names it, and so is not its own.
            let is_own = |row: &Value| {
                let text = row["text"].as_str().unwrap();
                let from = format!("{} {text}", row["source_file"]);
                USERS.iter().all(|other| *other == user || !from.contains(&format!("data/{other}")))
            };
            let own = |run| Vec::from_iter(rows_of(run, Some(user)).into_iter().filter(is_own));
            let alone = read(&machine(&tricks, &[index]));
            assert_eq!(own(&all), own(&alone), "{user}, {context}");
            let events = |run: &Run| {
                let rows = rows_of(run, Some(user));
                let mut texts = Vec::from_iter(rows.iter().map(|row| row["text"].to_string()));
                texts.sort();
                texts
            };
            assert_eq!(events(&archived), events(&all), "{user}, {context}");
            // Nor do its own tricks hide anything.
            let texts = all.select(|row| row["user"] == user, &["text"]);
            let count = |text: &str| texts.iter().filter(|it| it.contains(text)).count();
            assert_eq!([1, 2].map(|it| count(&format!("{user} {it}"))), [1, 1], "{context}");
            for setting in ["notify", "rule"] {
                let is_it = |text: &String| text.contains(setting) && text.contains(user);
                assert!(texts.iter().any(is_it), "{setting}, {context}");
            }
            let mut others = USERS.iter().filter(|other| **other != user);
            assert!(others.all(|other| count(&format!("{other} 1")) == 0), "{context}");
        }
    }
}
