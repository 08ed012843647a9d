//! A responder's own rules.

use super::{hunt, running};
use crate::support::Image;

fn rule(id: &str, source: &str, selection: &str) -> String {
    format!(
        "title: Rule {id}\nid: {id}\nauthor: Blue team\nlevel: high\nlogsource: {{{source}}}\n\
         detection:\n  selection: {{{selection}}}\n  condition: selection\n"
    )
}

const LINUX: &str = "product: linux, category: process_creation";

#[test]
fn rules_written_for_other_tools_see_processes_the_whole_line_and_the_action() {
    let rules = [
        rule("stage", LINUX, "Image|endswith: /id, User: dev1, CurrentDirectory: /srv"),
        rule("parent", LINUX, "ParentImage|endswith: /sudo, CommandLine: id -u"),
        rule("line", LINUX, "CommandLine|contains: ' | wc'"),
        rule("file", "product: linux, category: file_event", "TargetFilename: /srv/count"),
        rule("action", "product: open-interpreter", "tool_use_id: '1', outcome: ok, exit_code: 0"),
        rule("windows", "product: windows, category: process_creation", "CommandLine|contains: id"),
        rule("proxy", "category: proxy", "CommandLine|contains: id"),
    ];
    let folder = Image::new().file("deep/down/all.YAML", rules.join("---\n"));
    let commands = ["cd /srv && sudo id -u | wc > count", "ls && cat <<'END'\nid -u | wc\nEND"];
    let run = hunt(
        &Image::new().rollout(&running(&commands)),
        &["--rules", folder.root().to_str().unwrap(), "--min-level", "high"],
    );
    assert_eq!(
        run.table(&["rule_id", "tool_use_id", "author"]),
        [
            "stage | 0 | Blue team",
            "parent | 0 | Blue team",
            "line | 0 | Blue team",
            "file | 0 | Blue team",
            "action | 1 | Blue team",
        ]
    );
    assert!(run.stderr.contains("6 rules run; 1 skipped"), "{}", run.stderr);
}

#[test]
fn a_rule_that_does_not_load_is_named_and_the_rest_run() {
    let good = rule("good", LINUX, "Image|endswith: /id").replace('\n', "\r\n");
    let utf16: Vec<u8> =
        format!("\u{feff}{good}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = Image::new()
        .file("a-torn.yml", "title: [")
        .file("b-pattern.yml", rule("pattern", LINUX, "CommandLine|re: '('"))
        .file("c-good.yml", utf16)
        .file("d-again.yml", good);
    let run = hunt(
        &Image::new().rollout(&running(&["id"])),
        &["-q", "--rules", folder.root().to_str().unwrap()],
    );
    assert_eq!(run.table(&["rule_id"]), ["good"]);
    let named = ["a-torn", "b-pattern", "c-good", "d-again"].map(|file| run.stderr.contains(file));
    assert_eq!(named, [true, true, false, true], "{}", run.stderr);
}

#[test]
fn a_summary_is_not_complete_if_a_rule_did_not_load() {
    let (image, out) = (Image::new().rollout(&running(&["id"])), Image::new());
    for (yaml, problems) in [(rule("good", LINUX, "Image: /id"), 0), ("title: [".to_owned(), 1)] {
        let (rules, summary) = (Image::new().file("own.yml", yaml), out.path("summary.json"));
        let paths = [rules.root(), &summary].map(|path| path.to_str().unwrap());
        hunt(&image, &["--rules", paths[0], "--summary", paths[1], "--force"]);
        let json: serde_json::Value =
            serde_json::from_slice(&std::fs::read(summary).unwrap()).unwrap();
        assert_eq!(json["complete"], problems == 0);
        assert_eq!(json["rules_not_loaded"].to_string().matches("own.yml").count(), problems);
    }
}

#[test]
fn a_sigma_filter_tunes_a_built_in_rule() {
    let filter = "title: Own branches\nlogsource: {product: open-interpreter}\nfilter:\n  \
                  rules: [git-force-push]\n  own: {Arguments: wip}\n  condition: not own\n";
    let folder = Image::new().file("tuning.yml", filter);
    let image =
        Image::new().rollout(&running(&["git push -f origin wip", "git push -f origin main"]));
    let run = hunt(&image, &["--rules", folder.root().to_str().unwrap()]);
    assert_eq!(run.table(&["command"]), ["git push -f origin main"], "{}", run.stderr);
}

#[test]
fn a_folder_without_rules_is_an_error() {
    let (image, empty) = (Image::new(), Image::new());
    for path in [empty.root().to_owned(), empty.root().join("missing")] {
        let run = image.run(&["hunt", "--rules", path.to_str().unwrap()]).expect_exit(2);
        assert!(run.stderr.contains("--rules"), "{}", run.stderr);
    }
}
