use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::*;

#[test]
fn lookups_chain_through_missing_and_mistyped_values() {
    let mut tape = Tape::default();
    let value =
        tape.parse(r#" {"a": {"b": [1, {"c": "x\ny"}]}, "\u0064": 2.0, "e": null} "#).unwrap();
    assert_eq!(value.get("a").get("b").items().nth(1).unwrap().get("c").word(), "x\ny");
    assert_eq!(value.any(&["e", "d"]).int(), Some(2));
    assert!(!value.get("d").get("x").get("y").exists());
    assert_eq!(value.get("a").items().count(), 0);
    assert_eq!(value.compact(), r#"{"a":{"b":[1,{"c":"x\ny"}]},"d":2.0,"e":null}"#);
}

#[test]
fn escapes_are_read_at_every_place_in_a_block() {
    let mut tape = Tape::default();
    for padding in 0..140 {
        for tail in ["\n", "\\n", "\\", "\"", "\\\\\"", "\u{1b}", "é\n"] {
            let plain = "x".repeat(padding) + tail;
            let source = json!([plain, "a\n".repeat(40)]).to_string();
            let first = tape.parse(&source).unwrap().items().next().unwrap();
            assert_eq!(first.text().unwrap(), Text::from(plain));
        }
    }
}

#[test]
fn runs_of_backslashes_are_paired_across_blocks_and_at_the_end_of_the_input() {
    let mut tape = Tape::default();
    for (padding, run) in (0..135).flat_map(|padding| (1..70).map(move |run| (padding, run))) {
        let start = "\"".to_owned() + &"x".repeat(padding) + &"\\".repeat(run);
        for end in ["", "\"", "\"\"", "q\"", "u0041\"", "u00\"", "\n\""] {
            assert_agrees_with_serde(&mut tape, &(start.clone() + end));
        }
    }
}

#[test]
fn it_accepts_and_refuses_what_serde_json_does() {
    let clean = json!({"k": ["a\"b\\", -1.5e3, true, null, {"long": "y\t".repeat(40)}], "z": {}});
    let mut random = fastrand::Rng::with_seed(7);
    let mut tape = Tape::default();
    for _ in 0..20_000 {
        let mut bytes = clean.to_string().into_bytes();
        let at = random.usize(..bytes.len());
        match random.u8(..3) {
            0 => bytes.truncate(at),
            1 => drop(bytes.remove(at)),
            _ => bytes[at] = *random.choice(b"\"\\{}[],: e-.02\0u").unwrap(),
        }
        assert_agrees_with_serde(&mut tape, &String::from_utf8(bytes).unwrap());
    }
}

#[test]
fn every_short_spelling_of_a_number_is_judged_as_serde_json_does() {
    let (mut tape, mut spellings) = (Tape::default(), vec![String::new()]);
    for _ in 0..5 {
        let longer = |start: &String| ["0", "1", "-", "+", ".", "e"].map(|it| start.clone() + it);
        spellings = spellings.iter().flat_map(longer).collect();
        for number in &spellings {
            assert_agrees_with_serde(&mut tape, number);
            assert_agrees_with_serde(&mut tape, &format!("[{number}]"));
        }
    }
}

fn assert_agrees_with_serde(tape: &mut Tape, source: &str) {
    let ours = tape.parse(source);
    // `IgnoredAny` checks syntax alone, where `Value` also refuses a number that is too large.
    assert_eq!(ours.is_ok(), serde_json::from_str::<IgnoredAny>(source).is_ok(), "{source}");
    if let (Ok(ours), Ok(theirs)) = (ours, serde_json::from_str::<Value>(source)) {
        assert_eq!(serde_json::from_str::<Value>(&ours.compact()).unwrap(), theirs, "{source}");
    }
}

#[test]
fn deep_nesting_costs_only_the_deep_value() {
    let source = format!(r#"{{"deep":{}{},"after":1}}"#, "[".repeat(100_000), "]".repeat(100_000));
    let mut tape = Tape::default();
    let value = tape.parse(&source).unwrap();
    assert_eq!((value.get("after").int(), value.compact()), (Some(1), source.clone()));
    assert!(tape.too_deep());
}

#[test]
fn a_duplicate_key_is_found_at_any_depth_and_in_any_spelling() {
    let wide: String = (0..5000).map(|number| format!("\"key{number}\":0,")).collect();
    let mut tape = Tape::default();
    for (source, duplicate) in [
        (r#"{"type":1,"payload":{"type":2},"type":3}"#, Some("type")),
        (r#"[{"a":[{"":1,"b":2,"":3}]}]"#, Some("")),
        (r#"{"\u0074ype":1,"type":2}"#, Some("type")),
        (r#"{"a\n":1,"a\u000a":2}"#, Some("a\n")),
        (&format!("{{{wide}\"key77\":1}}"), Some("key77")),
        (&format!("{{{wide}\"last\":1}}"), None),
        (r#"{"a":{"a":"a"},"b":[{"c":1},{"c":1}],"a1_id":1,"a2_id":2}"#, None),
    ] {
        tape.parse(source).unwrap();
        assert_eq!(tape.duplicate_key(source).as_deref(), duplicate, "{source}");
    }
}
