//! Transcripts: each event once, whatever repeats it and however the file was damaged.

mod copies;
mod damage;
mod harnesses;
mod prompts;
mod results;
mod settings;
mod twins;
mod workers;

use crate::support::rollout::Rollout;
use crate::support::{Image, Run};

fn timeline(rollouts: &[&Rollout]) -> Run {
    rollouts.iter().fold(Image::new(), |image, rollout| image.rollout(rollout)).timeline()
}

/// The conversation in one transcript, as `event | text`.
fn story(rollout: &Rollout) -> Vec<String> {
    timeline(&[rollout]).conversation(&["event", "text"])
}

/// Without the lines that hold `needle`.
fn without(mut rollout: Rollout, needle: &str) -> Rollout {
    rollout.lines.retain(|line| !line.to_string().contains(needle));
    rollout
}
