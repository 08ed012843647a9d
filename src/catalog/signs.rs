//! The agent's wording for how a call ended. `catalog/signs.toml` explains the keys.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::Deserialize;

use crate::model::{Decider, Outcome, Started, Text, words};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sign {
    pub says: Vec<Wording>,
    pub then: Option<String>,
    #[serde(default)]
    pub outcome: Outcome,
    pub started: Option<Started>,
    pub by: Option<Decider>,
    #[serde(default)]
    pub asked: bool,
    #[serde(default)]
    pub marked: bool,
    #[serde(default)]
    pub in_time: bool,
    #[serde(default)]
    pub patch: bool,
    pub polled: Option<Outcome>,
}

words! {
    /// A part of a wording that varies.
    Slot {
        Any = "{any}",
        Line = "{line}",
        Quoted = "{quoted}",
        Number = "{number}",
        Code = "{code}",
        Task = "{task}",
        Tool = "{tool}",
        Command = "{command}",
        Argv = "{argv}",
        Rest = "{rest}",
    }
}

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Wording {
    /// The fixed words before the first slot.
    pub opening: Text,
    /// Each slot, and the fixed words after it.
    pub slots: Vec<(Slot, String)>,
}

impl From<String> for Wording {
    fn from(pattern: String) -> Self {
        let (mut slots, mut head) = (Vec::new(), pattern.as_str());
        let last_slot = |text: &str| {
            Slot::ALL.iter().filter_map(|&slot| Some((text.rfind(slot.as_str())?, slot))).max()
        };
        while let Some((at, slot)) = last_slot(head) {
            slots.insert(0, (slot, head[at + slot.as_str().len()..].to_owned()));
            head = &head[..at];
        }
        Self { opening: head.into(), slots }
    }
}

static GROUPS: LazyLock<HashMap<String, Vec<Sign>>> =
    LazyLock::new(|| super::load("signs.toml", include_str!("../../catalog/signs.toml")));

pub fn group(name: &str) -> &'static [Sign] {
    GROUPS.get(name).map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tools::TOOLS;

    #[test]
    fn every_group_that_is_named_exists() {
        let of_tools = TOOLS.all.iter().flat_map(|tool| &tool.signs);
        let of_signs = GROUPS.values().flatten().filter_map(|sign| sign.then.as_ref());
        for name in of_tools.chain(of_signs) {
            assert!(!group(name).is_empty(), "{name}");
        }
    }

    #[test]
    fn a_sign_has_a_rest_just_if_it_says_where_to_look_that_up() {
        for sign in GROUPS.values().flatten() {
            for wording in &sign.says {
                let has_rest = wording.slots.iter().any(|(slot, _)| *slot == Slot::Rest);
                assert_eq!(has_rest, sign.then.is_some(), "{wording:?}");
            }
        }
    }
}
