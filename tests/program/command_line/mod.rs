//! Flags, formats and exit codes.

mod filters;
mod formats;
mod reference;
mod running;

use crate::support::Image;
use crate::support::rollout::Rollout;

/// Two sessions, from 09:01 and from 09:02 on 2026-03-02.
fn two_sessions() -> Image {
    let first = Rollout::legacy(1)
        .turn("count the apples")
        .command("c1", "wc -l apples.txt", "12 apples.txt", 0)
        .reply("twelve")
        .end();
    let second = Rollout::paginated(2)
        .header(serde_json::json!({"cwd": "/home/dev1/orchard-shop"}))
        .turn_with(serde_json::json!({"cwd": "/home/dev1/orchard-shop"}))
        .prompt("price the pears")
        .command("c2", "cat prices", "no such file", 1)
        .reply("there are no prices")
        .end();
    Image::new().rollout(&first).rollout(&second)
}

/// One session whose prompts are `texts`.
fn saying(texts: &[&str]) -> Image {
    let rollout = texts.iter().fold(Rollout::legacy(1), |rollout, text| rollout.turn(text).end());
    Image::new().rollout(&rollout)
}
