use super::{disk, work};
use crate::support::rollout::Rollout;
use crate::support::{Image, Run, fixture, program};

fn sample(args: &[&str]) -> Run {
    Run::of(program().args(args).arg(fixture("workstation")))
}

#[test]
fn letter_case_and_comma_lists_give_the_same_rows() {
    for (typed, plain) in [
        (
            "HUNT --Min-Level=HIGH -f CSV --fields Rule_ID",
            "hunt --min-level high -f csv --fields rule_id",
        ),
        ("hunt --exclude-rule CRON-JOB,Hook", "hunt --exclude-rule cron-job --exclude-rule hook"),
        (
            "--session 449CDBAD,84A60CCD --sort TIME",
            "--session 449cdbad --session 84a60ccd --sort time",
        ),
        ("sessions --user DEV1,dev2 --by HOST", "sessions --user dev1 --user dev2 --by host"),
        ("actions --project /none,/home/dev1/src", "actions --project /home/dev1/src"),
        ("show 449CDBAD", "show 449cdbad"),
        (
            "--since 2026-03-04t01:00:00z --timezone utc+1",
            "--since 2026-03-04T01:00:00Z --timezone +01:00",
        ),
    ] {
        let [typed, plain] = [typed, plain].map(|line| sample(&Vec::from_iter(line.split(' '))));
        assert!(!plain.stdout.is_empty());
        assert_eq!(typed.expect_exit(0).stdout, plain.stdout);
    }
}

#[test]
fn findings_and_actions_can_be_narrowed() {
    let rules = |args: &[&str]| sample(&[&["hunt"], args].concat()).table(&["rule_id"]);
    assert_eq!(rules(&["--rule", "cron-job,HOOK"]), ["cron-job", "cron-job", "hook"]);
    assert_eq!(
        rules(&["--category", "integrity"]),
        ["transcript-missing", "transcript-missing", "delete-request"]
    );
    assert!(
        sample(&["hunt", "--rule", "cron"]).expect_exit(2).stderr.contains("no rule has this id")
    );
    let whole = sample(&["incidents", "--min-level", "critical"]).stdout;
    assert_eq!(sample(&["incidents", "--rule", "cron-job"]).stdout, whole);
    assert_eq!(
        sample(&["actions", "--approval", "remembered,by_rule"]).table(&["command"]),
        ["git push origin fix/rounding", "git push origin v2.8.1"]
    );
}

#[test]
fn a_dash_is_stdout_and_never_a_file() {
    let (image, here) = (disk("ws-1", Some(&work(1))), Image::new());
    let run =
        |args: &[&str]| Run::of(program().current_dir(here.root()).args(args).arg(image.root()));
    assert!(run(&["report", "-o", "-"]).expect_exit(0).stdout.contains("<html"));
    assert_eq!(run(&["actions", "--summary", "-"]).rows()[1]["rows_written"], 1);
    for args in [
        &["report", "-o", "-", "--summary", "-"][..],
        &["collect", "-o", "-", "--summary", "-"],
        &["changes", "--extract", "-"],
        &["--baseline", "-"],
    ] {
        assert_eq!(run(args).expect_exit(2).stdout, "");
    }
    assert_eq!(here.root().read_dir().unwrap().count(), 0);
    assert!(run(&["-q", "-o", "rows.xlsx"]).expect_exit(0).stderr.contains("--excel"));
}

#[test]
fn a_mistyped_command_gets_a_suggestion_unless_it_is_an_input() {
    for (typed, meant) in [("sesions", "sessions"), ("incident", "incidents"), ("hnut", "hunt")] {
        let run = sample(&[typed, "--min-level", "high"]).expect_exit(2);
        assert!(run.stderr.contains(&format!("did you mean '{meant}'?")), "{}", run.stderr);
    }
    assert!(Run::with_args(["help", "hunt"]).expect_exit(0).stdout.contains("--min-level"));
    assert!(sample(&[".", "hunt"]).expect_exit(2).stderr.contains("must come before the INPUTs"));
    let rollout = Rollout::legacy(1).turn("go");
    let image = Image::new().file(&format!("Hunts/{}", rollout.path()), rollout.text());
    let run = Run::of(program().current_dir(image.root()).arg("Hunts")).expect_exit(0);
    assert_eq!(run.conversation(&["text"]), ["go"]);
}

#[test]
fn times_are_shown_in_the_named_zone_and_data_stays_in_utc() {
    // The call is at 09:01:05 UTC on 2 March, which is the evening before in Honolulu.
    let image = disk("ws-1", Some(&work(1)));
    let zoned =
        |args: &[&str]| image.run(&[args, &["--display-zone", "pacific/honolulu"]].concat());
    for (args, shown) in [
        (&["actions", "-f", "text"][..], "2026-03-01 23:01:05"),
        (&["actions", "-f", "text", "--fields", "timestamp_utc"], "2026-03-01 23:01:05"),
        (&["network", "--by", "destination", "-f", "text"], "2026-03-01 23:01:05"),
        (&["show", "0001"], "23:01:05     run"),
        (&["incidents", "-f", "text"], "On 2026-03-01 at 23:01 Pacific/Honolulu"),
        (&["report", "-o", "-"], "2026-03-01 23:01:05"),
    ] {
        let text = zoned(args).stdout;
        assert!(text.contains(shown) && text.contains("Pacific/Honolulu"), "{text}");
        assert!(![" UTC", "(UTC", "09:01"].iter().any(|it| text.contains(it)), "{text}");
    }
    for table in ["actions", "incidents"] {
        assert_eq!(zoned(&[table]).stdout, image.run(&[table]).stdout);
    }
    let warning = "--since names no zone, so it is UTC: 2026-03-01 14:00:00 Pacific/Honolulu";
    assert!(zoned(&["-q", "--since", "2026-03-02"]).stderr.contains(warning));
}
