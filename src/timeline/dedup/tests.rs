use std::sync::Arc;

use super::*;
use crate::model::{Agent, Origin, Recovery, Scope, SourceFile, Status, TimeSource, Timestamp};
use crate::parse::draft::Draft;
use crate::parse::tool;

/// From a word such as `t1:go` for a prompt in turn 1, or `t1:c1=ls` for a call with an id. `t-` is
/// no turn, and a last `…` makes it partial.
fn key(word: &str, recovered_from: Option<Recovery>) -> EventKey {
    let (turn, rest) = word.split_once(':').unwrap();
    let text = rest.trim_end_matches('…');
    let draft = match text.split_once('=') {
        Some((id, output)) if id.starts_with('r') => {
            let call = tool::call("Bash", None, Some(id.into()), &"{}".into());
            Draft::result(&Arc::new(call), "".into(), Status::exited(output.parse().unwrap()))
        }
        Some((id, command)) => {
            let arguments = format!(r#"{{"command": "{command}"}}"#).into();
            let id = (!id.is_empty()).then(|| id.into());
            Draft::call(&Arc::new(tool::call("Bash", None, id, &arguments)), arguments)
        }
        None => Draft::new(Event::Prompt, text),
    };
    let file = SourceFile {
        path: "f".into(),
        host: None,
        user: None,
        user_folder: None,
        agent: Agent::Unknown,
    };
    let scope = Scope { turn_id: (turn != "t-").then(|| turn.into()), ..Scope::default() };
    let row = draft.place(Origin::whole(&Arc::new(file)), Arc::new(scope));
    let row =
        Row { recovered_from, ..row.dated(Timestamp::from_secs(1_800_000_000), TimeSource::Turn) };
    let mut key = EventKey::of(&row);
    key.is_partial = text != rest;
    key
}

/// A letter for each verdict on each of `sources`.
fn verdicts(transcript: &str, sources: &[&str]) -> String {
    let mut index = EventIndex::new(transcript.split_whitespace().map(|word| key(word, None)));
    let keys = |source: &&str| source.split(' ').map(|it| key(it, Some(Recovery::Log))).collect();
    let sources: Vec<_> = sources.iter().map(keys).collect();
    let letter = |verdict| match verdict {
        Verdict::New => 'N',
        Verdict::Duplicate => 'D',
        Verdict::Conflict(_) => 'C',
    };
    let all = compare_sources(&mut index, &mut EventIndex::new([]), &sources).into_iter();
    Vec::from_iter(all.map(|source| String::from_iter(source.into_iter().map(letter)))).join(" ")
}

#[test]
fn each_source_claims_an_event_once() {
    assert_eq!(verdicts("t-:go", &["t-:go t-:go", "t-:go t-:go t-:go"]), "DN DDN");
}

#[test]
fn the_turn_says_which_of_several_equal_events_is_missing() {
    assert_eq!(verdicts("t1:go t3:go", &["t1:go t2:go t3:go"]), "DND");
}

#[test]
fn one_id_with_other_content_is_a_conflict_that_later_sources_can_repeat() {
    assert_eq!(verdicts("t1:c1=ls t1:r1=0", &["t1:c1=rm t1:r1=7", "t1:=rm"]), "CC D");
}

#[test]
fn another_id_is_another_event_whatever_it_holds() {
    assert_eq!(verdicts("t1:c1=ls", &["t1:c2=ls"]), "N");
}

#[test]
fn an_id_that_repeats_is_no_id() {
    assert_eq!(verdicts("t1:c=ls t2:c=id", &["t2:c=id t3:c=rm"]), "DN");
    assert_eq!(verdicts("t2:c=id", &["t1:c=rm t2:c=id"]), "ND");
}

#[test]
fn without_an_id_a_version_must_stand_in_the_same_place() {
    assert_eq!(verdicts("t1:one t1:two t1:three", &["t1:one t1:2 t1:three"]), "DCD");
    assert_eq!(verdicts("t1:one t1:two", &["t1:two t1:three"]), "DN");
}

#[test]
fn two_poorer_sources_with_different_events_do_not_conflict() {
    assert_eq!(verdicts("", &["t1:one", "t1:two"]), "N N");
}

#[test]
fn a_partial_event_is_a_copy_of_one_that_it_starts_in_any_source() {
    assert_eq!(verdicts("t1:grafting", &["t1:gra… t1:pru…"]), "DN");
    assert_eq!(verdicts("t1:gr", &["t1:grafting…"]), "C");
    assert_eq!(verdicts("", &["t1:gra…", "t1:grafting"]), "D N");
    assert_eq!(verdicts("", &["t1:grafting t1:gra…"]), "NN");
}

#[test]
fn many_equal_events_are_all_matched() {
    let all = vec!["t-:go"; 10 * MAX_CANDIDATES].join(" ");
    assert_eq!(verdicts(&all, &[&all]), "D".repeat(10 * MAX_CANDIDATES));
}
