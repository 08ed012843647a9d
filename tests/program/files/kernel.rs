//! Python that only IPython's `history.sqlite` still holds.

use super::legacy::{STEM, code, saved, user};
use crate::support::Image;

const HISTORY: &str = "home/dev1/.ipython/profile_default/history.sqlite";

/// Each cell comes with the number of its kernel.
fn logged(image: Image, cells: &[(i64, &str)]) -> Image {
    let database = rusqlite::Connection::open(image.path(HISTORY)).unwrap();
    let schema = "PRAGMA synchronous=OFF;
        CREATE TABLE sessions (session integer primary key, start timestamp, end timestamp);
        CREATE TABLE history (session integer, line integer, source text, source_raw text);
        INSERT INTO sessions VALUES (1, '2024-07-04 09:29:50.250000', NULL)";
    database.execute_batch(schema).unwrap();
    for (kernel, cell) in cells {
        database.execute("INSERT INTO history VALUES (?1, 0, ?2, ?2)", (kernel, cell)).unwrap();
    }
    image
}

fn marked(code: &str) -> String {
    code.lines().map(|line| format!("print('##active_line1##')\n{line}\n")).collect()
}

fn recovered(image: &Image) -> Vec<String> {
    image.timeline().select(|row| row["recovered_from"] == "database", &["command"])
}

#[test]
fn erased_code_comes_back_in_its_conversation_and_saved_code_does_not_repeat() {
    let image = logged(
        saved(&[user("go"), code("python", "# count\nn = len(\"ab\")")]),
        &[(1, &marked("pass\nn = len('ab')")), (1, &marked("import os\nos.remove('a.txt')"))],
    );
    let run = image.run(&["timeline", "--timezone", "Europe/Berlin"]).expect_exit(0);
    let fields =
        ["timestamp_utc", "time_source", "session_id", "recovered_from", "source_line", "text"];
    assert_eq!(
        run.events("code", &fields),
        [
            format!(
                "2024-07-04T07:30:00.000Z | file_name | {STEM} | - | 2 | # count\nn = len(\"ab\")"
            ),
            format!(
                "2024-07-04T07:29:50.250Z | session | {STEM} | database | 2 | import os\nos.remove('a.txt')"
            ),
        ]
    );
}

#[test]
fn the_person_s_own_work_and_the_tool_s_set_up_give_no_row() {
    let image = logged(
        saved(&[user("go")]),
        &[
            (1, "%matplotlib inline\nimport matplotlib.pyplot as plt"),
            (1, &marked("import json\ncomputer_dict = computer.to_dict()\nprint(computer_dict)")),
            (1, "!pip install requests"),
            (2, "salary = 1000"),
            (2, "!ls ~/private"),
            (2, "s = \"print('##active_line1##')\""),
        ],
    );
    assert_eq!(recovered(&image), ["!pip install requests"]);
}

#[test]
fn code_that_ran_more_often_than_it_is_saved_comes_back_that_often() {
    let declined = user("I have declined to run this code.");
    let messages = [code("python", "send()"), declined, code("python", "send()")];
    let cell = marked("send()");
    let image = logged(saved(&messages), &[(1, &cell), (1, &cell), (1, &cell)]);
    assert_eq!(recovered(&image), ["send()", "send()"]);
}

#[test]
fn code_comes_back_with_no_session_when_every_conversation_is_gone() {
    let run = logged(Image::new(), &[(1, &marked("send()"))]).timeline();
    assert_eq!(
        run.table(&["agent", "user", "session_id", "command"]),
        ["open-interpreter-legacy | dev1 | - | send()"]
    );
}

#[test]
fn a_corrupt_history_makes_the_run_incomplete() {
    let run = saved(&[user("go")]).file(HISTORY, "not a database".repeat(400)).run(&["timeline"]);
    assert_eq!(run.expect_exit(3).table(&["event"]), ["session_start", "prompt", "damage"]);
}
