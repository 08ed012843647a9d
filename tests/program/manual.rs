//! Runs the `console` blocks of the README and the manual, so that they cannot drift.
//!
//! Each page runs in a folder of its own that holds a copy of `fixtures/`. A command must succeed
//! unless `echo $?` follows it. Output that a page shows is compared with stdout and then stderr,
//! where `…` stands for any text.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Run, fixture};

/// Programs that a machine with only Rust may lack.
const PEERS: [&str; 7] = ["jq", "duckdb", "unzip", "sha256sum", "age", "age-keygen", "ssh-keygen"];

struct Example {
    command: String,
    shown: String,
}

#[test]
fn the_documented_commands_do_what_is_shown() {
    let own =
        |example: &Example| !example.command.split_whitespace().any(|word| PEERS.contains(&word));
    assert!(run_pages(own) > 10);
}

#[test]
#[ignore = "needs jq, DuckDB, unzip, sha256sum, age and ssh-keygen"]
fn the_documented_commands_do_what_is_shown_with_peers() {
    assert!(run_pages(|_| true) > 20);
}

#[test]
fn links_between_the_pages_lead_somewhere() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| !target.contains([':', '<', ' '])) {
            assert!(page.parent().unwrap().join(target).exists(), "{}: {target}", page.display());
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([root.join("README.md")])
        .collect()
}

/// Says how many commands ran.
fn run_pages(chosen: impl Fn(&Example) -> bool) -> usize {
    let (mut ran, mut faults) = (0, Vec::new());
    for page in pages() {
        let folder = tempfile::tempdir().unwrap();
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(fixture(""))
                .arg(folder.path().join("fixtures"))
                .status()
                .unwrap()
                .success()
        );
        let mut examples =
            examples(&fs::read_to_string(&page).unwrap()).into_iter().filter(&chosen).peekable();
        let mut exit = 0;
        while let Some(Example { command, shown }) = examples.next() {
            let run = shell(&format!("(exit {exit}); {command}"), folder.path());
            exit = run.exit.unwrap();
            let may_fail = examples.peek().is_some_and(|next| next.command == "echo $?");
            let printed = run.stdout + &run.stderr;
            if exit != 0 && !may_fail || !shown.is_empty() && !fits(&shown, &printed) {
                faults.push(format!("{}\n$ {command}\nexit {exit}\n{printed}", page.display()));
            }
            ran += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    ran
}

fn examples(page: &str) -> Vec<Example> {
    let mut examples: Vec<Example> = Vec::new();
    for block in page.split("```console\n").skip(1) {
        for line in block.lines().take_while(|&line| line != "```") {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (Some(command), _) => {
                    examples.push(Example { command: command.into(), shown: String::new() })
                }
                (None, Some(last))
                    if shlex::split(&last.command).is_none() || last.command.ends_with('|') =>
                {
                    last.command += &format!("\n{line}");
                }
                (None, last) => last.unwrap().shown += &format!("{line}\n"),
            }
        }
    }
    examples
}

pub fn shell(script: &str, folder: &Path) -> Run {
    let programs = Path::new(env!("CARGO_BIN_EXE_oi-collect")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("bash");
    shell.args(["-o", "pipefail", "-c", script]).current_dir(folder);
    Run::of(shell.env_clear().env("PATH", path).env("HOME", folder).env("COLUMNS", "100"))
}

fn fits(shown: &str, printed: &str) -> bool {
    let tidy = |text: &str| text.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let parts: Vec<String> = tidy(shown).split('…').map(regex::escape).collect();
    let pattern = parts.join(".*").replace("\n.*", ".*").replace(".*\n", ".*");
    regex::Regex::new(&format!("(?s)^{pattern}$")).unwrap().is_match(tidy(printed).trim_end())
}
