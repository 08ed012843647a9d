use std::fs;

use super::{Case, Members};
use crate::support::Image;
use crate::support::rollout::Rollout;

const CONFIG: &str = "fs/home/dev1/.openinterpreter/config.toml";
const HISTORY: &str = "fs/home/dev1/.openinterpreter/history.jsonl";

fn case() -> Case {
    let image = Image::new()
        .rollout(&Rollout::paginated(1).turn("hello"))
        .home_file("config.toml", "approval_policy = 'never'")
        .home_file("history.jsonl", "");
    Case::of(image.root(), &[]).expect_exit(0)
}

fn replace(members: &mut Members, name: &str, old: &str, new: &str) {
    let text = String::from_utf8(members[name].clone()).unwrap();
    assert!(text.contains(old));
    members.insert(name.into(), text.replace(old, new).into());
}

fn problems(case: &Case) -> Vec<String> {
    case.read(&["verify"]).expect_exit(4).table(&["problem", "member"])
}

#[test]
fn an_untouched_archive_is_intact() {
    let case = case();
    let run =
        case.read(&["verify", "--sha256", &case.run.stdout[..64].to_uppercase()]).expect_exit(0);
    assert!(run.stdout.is_empty() && run.stderr.starts_with("Intact: 5 members"), "{}", run.stderr);
    case.read(&["verify", "--sha256", &"0".repeat(64)]).expect_exit(4);
}

#[test]
fn each_changed_missing_and_added_member_is_named_also_by_the_timeline() {
    let case = case().tamper(|members| {
        replace(members, CONFIG, "never", "often");
        members.remove(HISTORY);
        members.insert("fs/home/dev1/.openinterpreter/hooks.json".into(), "{}".into());
    });
    assert_eq!(
        problems(&case),
        [
            format!("changed | {CONFIG}"),
            format!("missing | {HISTORY}"),
            "added | fs/home/dev1/.openinterpreter/hooks.json".into(),
        ]
    );
    let run = case.read(&["timeline"]).expect_exit(3);
    for named in
        ["config.toml: its SHA-256 differs", "missing from the archive", "hooks.json is not in"]
    {
        assert!(run.stderr.contains(named), "{}", run.stderr);
    }
    assert_eq!(run.events("prompt", &["text"]), ["hello"]);
}

#[test]
fn the_archives_own_files_are_checked_too() {
    let edited =
        case().tamper(|members| replace(members, "manifest.jsonl", "\"dev1\"", "\"dev2\""));
    assert_eq!(problems(&edited), ["changed | manifest.jsonl"]);
    let without_sums = case().tamper(|members| _ = members.remove("SHA256SUMS"));
    assert_eq!(problems(&without_sums), ["missing | SHA256SUMS"]);
    let broken = case().tamper(|members| replace(members, "collection.json", "{", "<"));
    assert_eq!(problems(&broken), ["unreadable | -", "changed | collection.json"]);
}

#[test]
fn a_rewritten_or_cut_zip_fails_its_sidecar() {
    let case = case();
    let whole = fs::read(case.zip()).unwrap();
    fs::write(case.zip(), super::zip_of(case.members())).unwrap();
    assert_eq!(problems(&case), ["changed | -"]);
    fs::write(case.zip(), &whole[..whole.len() / 2]).unwrap();
    assert_eq!(problems(&case), ["changed | -", "unreadable | -"]);
    assert!(case.read(&["timeline"]).expect_exit(3).stderr.contains("cut short"));
}

#[test]
fn what_cannot_be_judged_is_an_error_and_not_a_verdict() {
    let later = case()
        .tamper(|members| replace(members, "collection.json", "\"format\": 1", "\"format\": 99"));
    assert!(later.read(&["verify"]).expect_exit(2).stderr.contains("needs a later oi-collect"));
    let foreign = case().tamper(|members| members.retain(|name, _| name.starts_with("fs/")));
    assert!(foreign.read(&["verify"]).expect_exit(2).stderr.contains("not an archive that"));
}

#[test]
fn a_changed_member_is_found_while_any_hash_list_is_left() {
    for lost in [
        &["collection.json"][..],
        &["manifest.jsonl"],
        &["SHA256SUMS"],
        &["collection.json", "manifest.jsonl"],
        &["collection.json", "SHA256SUMS"],
    ] {
        for is_garbled in [false, true] {
            let case = case().tamper(|members| {
                replace(members, CONFIG, "never", "often");
                for name in lost {
                    members.remove(*name);
                    members.extend(is_garbled.then(|| (name.to_string(), "{}".into())));
                }
            });
            assert!(problems(&case).contains(&format!("changed | {CONFIG}")), "{lost:?}");
            let run = case.read(&["timeline"]).expect_exit(3);
            assert!(run.stderr.contains("config.toml"), "{lost:?}: {}", run.stderr);
            assert_eq!(run.events("prompt", &["user", "text"]), ["dev1 | hello"], "{lost:?}");
        }
    }
}

#[test]
fn without_its_description_an_archive_still_gives_the_manifests_times() {
    let times = |case: &Case| case.read(&["inventory", "--files"]).table(&["modified_utc"]);
    let case = case();
    let expected = times(&case);
    assert!(expected.len() == 3 && !expected.contains(&"-".into()));
    assert_eq!(times(&case.tamper(|members| _ = members.remove("collection.json"))), expected);
}

#[test]
fn no_name_hides_an_added_member() {
    let attributes = b"\0\x05\x16\x07\0\x02\0\0".to_vec();
    let case = case().tamper(|members| {
        members.insert("extra/".into(), "data".into());
        members.insert("fs/._home".into(), attributes);
        members.insert("..".into(), "data".into());
    });
    assert_eq!(
        problems(&case),
        ["added | .~nameless~", "added | extra/.~nameless~", "added | fs/._home"]
    );
}
