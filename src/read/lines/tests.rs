use std::io::Cursor;

use super::*;

/// Each piece as `line@offset`, then the record's `n` or the cause of the damage.
fn pieces(bytes: impl Into<Vec<u8>>) -> Vec<String> {
    let mut found = Vec::new();
    for chunk in Chunks::new(Ok(Box::new(Cursor::new(bytes.into()))), 0) {
        chunk.pieces(
            |json| json.get("n").exists(),
            |Place { line, offset }, piece| {
                found.push(match piece {
                    Piece::Record(json) => format!("{line}@{offset} {}", json.get("n").compact()),
                    Piece::Damage(_, cause) => format!("{line}@{offset} {cause}"),
                });
            },
        );
    }
    found
}

#[test]
fn a_mark_line_ends_and_blank_lines_are_no_damage() {
    assert_eq!(
        pieces("\u{feff}{\"n\":1}\r\n\r\n{\"n\":2}\r{\"n\":3}"),
        ["1@3 1", "3@14 2", "3@22 3"]
    );
}

#[test]
fn utf16_has_the_offsets_of_its_conversion_to_utf8() {
    let text = "\u{feff}{\"n\":\"\u{10a}\u{a00}\"}\r\n{\"n\":2}\r\n";
    let expected = ["1@3 \"\u{10a}\u{a00}\"", "2@18 2"];
    assert_eq!(
        pieces(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
        expected
    );
    assert_eq!(
        pieces(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()),
        expected
    );
}

#[test]
fn pretty_printed_and_slurped_records_are_read() {
    assert_eq!(pieces("{\n  \"n\": 1\n}\n{\n  \"n\": 2\n}\n"), ["1@0 1", "4@13 2"]);
    assert_eq!(pieces("[\n  {\"n\": 1},\n  {\"n\": 2}\n]\n"), ["2@4 1", "3@16 2"]);
}

#[test]
fn a_record_after_a_torn_character_is_found_at_its_offset() {
    assert_eq!(
        pieces(&b"{\"n\":\"\xe6\xb3{\"n\":2}\n"[..]),
        ["1@0 unparseable line (cut short at byte 8): {\"n\":\"\u{fffd}", "1@8 2"]
    );
}

#[test]
fn an_object_inside_a_torn_record_is_not_taken_for_one() {
    let line = r#"{"n":1,"quoted":{"n":666},"mo"#;
    assert_eq!(pieces(line), [format!("1@0 unparseable line (cut short at byte 29): {line}")]);
}

#[test]
fn glued_records_and_runs_of_nul_are_read_and_reported() {
    assert_eq!(
        pieces("{\"n\":1}{\"n\":2}\0\0\0{\"n\":3}\n"),
        [
            "1@0 1",
            "1@7 2",
            "1@7 two records share a line; both were read",
            "1@14 unparseable line (a run of 3 NUL bytes)",
            "1@17 3"
        ]
    );
}

#[test]
fn lines_longer_and_shorter_than_a_chunk_keep_their_places() {
    let (mut text, mut expected) = (String::new(), Vec::new());
    for (index, width) in [10, 300_000, 5, 4090, 700_000, 1].into_iter().enumerate() {
        expected.push(format!("{}@{} {index}", index + 1, text.len()));
        text += &format!("{{\"n\":{index},\"pad\":\"{}\"}}\n", "x".repeat(width));
    }
    assert_eq!(pieces(zstd::encode_all(text.as_bytes(), 1).unwrap()), expected);
    assert_eq!(pieces(text), expected);
}

#[test]
fn a_cut_zstd_stream_gives_its_whole_blocks_and_says_so() {
    let mut packed = zstd::encode_all(&b"{\"n\":1}\n"[..], 1).unwrap();
    packed.extend(&zstd::encode_all(&b"{\"n\":2}\n"[..], 1).unwrap()[..8]);
    assert_eq!(pieces(packed), ["1@0 1", "2@8 zstd: the stream is cut short"]);
}

#[test]
fn a_record_with_a_duplicate_key_is_read_and_shown() {
    let line = r#"{"n":1,"in":{"cmd":"ls","cmd":"id"}}"#;
    let cause = format!("duplicate key \"cmd\", of which one value was read: {line}");
    assert_eq!(pieces(format!("{line}\r\n")), ["1@0 1".to_owned(), format!("1@0 {cause}")]);
    assert_eq!(pieces(format!("\u{feff}{line}")), ["1@3 1".to_owned(), format!("1@3 {cause}")]);
}

#[test]
fn long_utf16_reads_as_utf8_does_and_a_bad_unit_is_reported() {
    let text = format!("\u{feff}{}", "{\"n\":\"🛒é\"}\n".repeat(9000));
    let stored = |units: Vec<u16>| units.into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(pieces(stored(text.encode_utf16().collect())), pieces(text));

    let mut units: Vec<u16> = "\u{feff}{\"n\":\"?\"}\n".encode_utf16().collect();
    units[7] = 0xd800;
    assert_eq!(
        pieces(stored(units)),
        ["1@3 \"\u{fffd}\"", "1@3 bytes that are not UTF-16LE were read as U+FFFD"]
    );
}
