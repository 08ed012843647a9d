//! What rules see of sessions on Windows.

use serde_json::json;

use super::hunt;
use crate::support::Image;
use crate::support::rollout::Rollout;

/// The calls among `commands` that a Windows rule with this `detection` matches.
fn matched(detection: &str, commands: &[&str]) -> Vec<String> {
    let rule = format!(
        "title: Own\nid: own\nlogsource: {{product: windows, category: process_creation}}\n\
         detection: {{{detection}}}\n"
    );
    let start =
        Rollout::legacy(1).turn_with(json!({"cwd": r"C:\Users\dev1\orchard"})).prompt("Go.");
    let rollout = commands.iter().fold(start, |rollout, it| rollout.command(it, it, "", 0));
    let folder = Image::new().file("own.yml", rule);
    let run = hunt(&Image::new().rollout(&rollout), &["--rules", folder.root().to_str().unwrap()]);
    run.table(&["command"])
}

#[test]
fn every_line_is_an_event_of_powershell_at_its_usual_path() {
    let commands = ["Get-Date", "git status", "git status; git diff"];
    let detection =
        r"a: {Image: 'C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe'}, condition: a";
    assert_eq!(matched(detection, &commands), commands);
}

#[test]
fn a_system_program_is_out_of_place_only_if_the_line_says_so() {
    let detection = r"a: {Image|endswith: ['\powershell.exe', '\schtasks.exe']},
        b: {Image|startswith: 'C:\Windows\System32\'}, condition: a and not b";
    let commands =
        ["git status; git diff", "powershell -c ls", "schtasks /query", "./schtasks.exe"];
    assert_eq!(matched(detection, &commands), ["./schtasks.exe"]);
}

#[test]
fn the_python_tool_runs_shell_blocks_in_cmd() {
    let conversation = json!([
        {"role": "user", "type": "message", "content": "Tidy up."},
        {"role": "assistant", "type": "code", "format": "shell", "content": r"rmdir /s /q C:\Users\dev1\Pictures"},
    ]);
    let folder = "Users/dev1/AppData/Local/open-interpreter/open-interpreter/conversations";
    let image = Image::new()
        .file(&format!("{folder}/tidy__April_07_2026_09-00-00.json"), conversation.to_string());
    assert_eq!(hunt(&image, &[]).table(&["rule_id"]), ["delete-personal-folder"]);
}
