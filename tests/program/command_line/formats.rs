use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{saying, two_sessions};
use crate::support::rollout::Rollout;
use crate::support::{Image, Run, program};

const AWKWARD: &str = "a \"quote\", a \\n, a\r\nbreak, \0\x1b[2J\u{202e} 注文 🛒";

fn records(text: &str) -> Vec<Vec<String>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn prompt_cells(image: &Image, args: &[&str]) -> Vec<Vec<String>> {
    records(&image.run(&[args, &["--event", "prompt"]].concat()).expect_exit(0).stdout).split_off(1)
}

#[test]
fn csv_holds_what_jsonl_holds() {
    let patch = "*** Begin Patch\n*** Add File: a, \"b\".txt\n+x\n*** End Patch";
    let rollout = Rollout::legacy(1)
        .turn(AWKWARD)
        .command("c1", "kill $$", &AWKWARD.repeat(12_000), -1)
        .item(json!({"type": "custom_tool_call", "call_id": "c2", "name": "apply_patch", "input": patch}));
    let image = Image::new().rollout(&rollout);
    let (rows, mut table) = (image.timeline().rows(), records(&image.run(&["-f", "csv"]).stdout));
    let header = table.remove(0);
    assert_eq!((table.len(), header.len()), (rows.len(), 30));
    for (row, cells) in rows.iter().zip(table) {
        for (name, cell) in header.iter().zip(cells) {
            let expected = match &row[name] {
                Value::Null => String::new(),
                Value::Array(items) if items.is_empty() => String::new(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            assert!(cell == expected, "{name}");
        }
    }
}

#[test]
fn a_cell_that_would_be_a_formula_stays_text() {
    let image = saying(&["=1+1", "+1", "-rf", "@SUM(A1)", "a=b"]);
    for format in [&["-f", "csv"][..], &["--excel"]] {
        let cells = prompt_cells(&image, &[format, &["--fields", "text"]].concat());
        assert_eq!(cells.concat(), ["'=1+1", "'+1", "'-rf", "'@SUM(A1)", "a=b"]);
    }
    let labelled = prompt_cells(&image, &["-f", "csv", "--fields", "host", "--host-label", "=A1"]);
    assert_eq!(labelled[0], ["'=A1"]);
}

#[test]
fn excel_gets_a_bom_its_dates_and_one_line_cells_that_fit() {
    let image = saying(&["one\ntwo", &"🛒".repeat(20_000)]);
    assert!(image.run(&["--excel"]).stdout.starts_with("\u{feff}timestamp_utc,host,"));
    let cells = prompt_cells(&image, &["--excel", "--fields", "timestamp_utc,text,flags"]);
    assert_eq!(cells[0], ["2026-03-02 09:01:03.000", r"one\ntwo", ""]);
    assert_eq!((cells[1][1].encode_utf16().count(), &*cells[1][2]), (32_766, "clipped"));
}

#[test]
fn timesketch_gets_its_fields_and_no_invented_date() {
    let rollout = Rollout::legacy(1).turn("hello").end();
    let image = Image::new().home_file(&rollout.path(), rollout.text() + "{torn\n");
    let run = image.run(&["-f", "timesketch", "--event", "prompt,damage"]).expect_exit(0);
    assert_eq!(
        run.table(&["datetime", "timestamp", "timestamp_desc", "message"]),
        ["2026-03-02T09:01:03.000Z | 1772442063000000 | Event Recorded | prompt | hello"]
    );
    assert!(run.stderr.contains("1 row written, 1 undated left out"), "{}", run.stderr);
}

#[test]
fn fields_come_in_the_order_asked_and_clipping_is_flagged() {
    let image = saying(&["注文\n\"abc", "tiny"]);
    let run = image.run(&["--event", "prompt", "--fields", "text, flags,event", "--max-text", "4"]);
    assert_eq!(
        run.stdout,
        "{\"text\":\"注文\\n\\\"\",\"flags\":[\"clipped\"],\"event\":\"prompt\"}\n\
         {\"text\":\"tiny\",\"flags\":[],\"event\":\"prompt\"}\n"
    );
}

#[test]
fn a_secret_is_masked_before_it_is_clipped_in_every_format() {
    let secret = ["ghp", "Qw3rTy7uI9oPa2sDf4gHj6kLz8xCv1bNm5Aa"].join("_");
    let rollout = Rollout::legacy(1).turn(&format!("use {secret}")).command(
        "c1",
        &format!("gh {secret}"),
        &secret,
        0,
    );
    let image = Image::new().rollout(&rollout);
    for command in [&["timeline"][..], &["actions"], &["sessions"], &["show", &rollout.id]] {
        for format in ["jsonl", "csv", "text", "timesketch"] {
            let args = [command, &["-f", format, "--max-text", "24"]].concat();
            assert!(image.run(&args).stdout.contains(&secret[4..16]), "{args:?}");
            let masked = image.run(&[&args[..], &["--redact"]].concat()).expect_exit(0);
            assert!(!masked.stdout.contains(&secret[4..16]), "{args:?}");
        }
    }
    assert_eq!(image.run(&["--redact"]).events("prompt", &["flags"]), [r#"["redacted"]"#]);
}

#[test]
fn text_fits_the_terminal_and_cannot_drive_it() {
    let prompt = AWKWARD.repeat(9);
    let rollout = Rollout::legacy(1).turn(&prompt).command("c1", &"注".repeat(99), &prompt, 0);
    let image = Image::new().rollout(&rollout);
    for command in
        [&["timeline"][..], &["actions"], &["sessions"], &["show", &rollout.id, "--full"]]
    {
        for columns in [40, 81, 160] {
            let mut program = program();
            program.env("COLUMNS", columns.to_string()).args(command).args(["-f", "text"]);
            let text = Run::of(program.arg(image.root())).expect_exit(0).stdout;
            assert!(text.lines().all(|line| line.width() <= columns), "{text}");
            assert!(!text.contains(['\x1b', '\r', '\0', '\u{202e}']), "{text}");
            assert!(columns < 160 || text.contains('注'), "{text}");
        }
    }
}

#[test]
fn text_is_aligned_and_coloured_only_on_request() {
    let image = two_sessions();
    let run = |variables: &[(&str, &str)]| {
        let args = ["actions", "-f", "text", "--fields", "exit_code,outcome,command"];
        Run::of(program().envs(variables.iter().copied()).args(args).arg(image.root())).stdout
    };
    let plain = "EXIT_CODE  OUTCOME  COMMAND\n        0  ok       wc -l apples.txt\n        1  failed   cat prices\n";
    assert_eq!(run(&[]), plain);
    assert!(run(&[("CLICOLOR_FORCE", "1")]).contains("\x1b[31mfailed"));
    assert_eq!(run(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), plain);
}

#[test]
fn sorting_interleaves_sessions_and_puts_undated_rows_last() {
    let long = (0..20).fold(Rollout::legacy(1), |rollout, _| rollout.turn("first").end());
    let image = Image::new()
        .home_file(&long.path(), long.text() + "{torn\n")
        .rollout(&Rollout::legacy(2).turn("second").end());
    let mut expected = image.timeline().rows();
    expected.sort_by_key(|row| row["timestamp_utc"].as_str().unwrap_or("~").to_owned());
    assert_ne!(expected, image.timeline().rows());
    assert_eq!(image.run(&["--sort", "time"]).rows(), expected);
    assert_eq!(expected.last().unwrap()["event"], "damage");
}
