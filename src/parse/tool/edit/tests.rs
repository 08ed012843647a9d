use serde_json::{Value, json};

use super::*;
use crate::model::Occurrence;
use crate::parse::item::Item;

fn patch(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn unknown(paths: &[&str]) -> Vec<FileEdit> {
    paths.iter().map(|path| FileEdit::unknown(*path)).collect()
}

fn after(edits: &[FileEdit], before: &str) -> Option<String> {
    let [edit] = edits else { panic!("{edits:?}") };
    apply(edit.kind, &edit.text.decode(), before)
}

fn updated(before: &str, chunks: &str) -> Option<String> {
    after(&of_patch(&patch(&format!("*** Update File: a\n{chunks}"))), before)
}

fn called(tool: &str, arguments: impl ToString) -> Vec<FileEdit> {
    let arguments = Text::from(arguments.to_string());
    of_call(&crate::parse::tool::call(tool, None, None, &arguments), &arguments)
}

fn recorded(item: Value) -> Vec<FileEdit> {
    let (mut tape, item) = (Tape::default(), item.to_string());
    let Item::Tool(tool) = Item::decode(tape.parse(&item).unwrap()) else { panic!("{item}") };
    of_call(&tool.call, &tool.arguments)
}

#[test]
fn a_patch_gives_its_files_in_order_and_one_may_come_twice() {
    let text = patch(
        "*** Delete File: a\n  *** Add File: a \n+one\r\n+\n\
         *** Update File: b\n*** Move to: c\n *** Delete File: d\n+two\n",
    );
    let update = FileEdit::new("b", EditKind::Chunks, " *** Delete File: d\n+two\n".into());
    let edits = [
        FileEdit::new("a", EditKind::Delete, "".into()),
        FileEdit::new("a", EditKind::Write, "one\n\n".into()),
        FileEdit { moved_to: Some("c".into()), ..update },
    ];
    assert_eq!(of_patch(&text), edits);
    assert_eq!(of_patch(&format!("<<'EOF'\n{text}EOF\n")), edits);
    assert_eq!(called("apply_patch", &text), edits);
    assert_eq!(called("apply_patch", json!({"input": text})), edits);
}

#[test]
fn a_patch_that_is_malformed_ambiguous_or_for_another_machine_is_unknown() {
    for text in [
        "*** Begin Patch\n*** Add File: a\n+cut sh".to_owned(),
        patch("*** Add File: a\nno sign\n"),
        patch("*** Add File: a\n+one\r\r\n"),
        patch("*** Update File: a\n*** Move to: a\n+one\n"),
        patch("*** Environment ID: remote\n*** Add File: a\n+one\n"),
    ] {
        assert_eq!(of_patch(&text), unknown(&["a"]), "{text}");
        assert_eq!(called("apply_patch", &text), unknown(&["a"]), "{text}");
    }
}

#[test]
fn a_chunk_goes_where_the_agent_puts_it() {
    for (why, before, chunks, expected) in [
        ("first match", "x\nx\n", "-x\n+y\n", "y\nx\n"),
        ("after its heading", "x\nf\nx\n", "@@ f\n-x\n+y\n", "x\nf\ny\n"),
        ("after the last chunk", "x\nx\n", "@@\n-x\n+y\n@@\n-x\n+z\n", "y\nz\n"),
        ("end of file", "x\nx\n", "-x\n+y\n*** End of File\n\n", "x\ny\n"),
        ("exact before loose", " x\nx \nx\n", "-x\n+y\n", " x\nx \ny\n"),
        ("trailing spaces before leading", " x\nx \n", "-x\n+y\n", " x\ny\n"),
        ("typographic", "a\u{2014}\u{201C}b\n", "-a-\"b\n+y\n", "y\n"),
        ("no context", "f\nx\n", "@@ f\n+y\n", "f\nx\ny\n"),
        ("empty line past the end", "x\n", "-x\n+y\n\n", "y\n"),
        ("last line feed is added", "x\nz", "-x\n+y\n", "y\nz\n"),
        ("nothing is left", "x\n", "-x\n", ""),
    ] {
        assert_eq!(updated(before, chunks).as_deref(), Some(expected), "{why}");
    }
}

#[test]
fn chunks_give_nothing_where_they_do_not_fit_or_modes_or_releases_differ() {
    for (why, before, chunks) in [
        ("not there", "x\n", "-z\n"),
        ("heading not there", "x\n", "@@ f\n-x\n"),
        ("empty chunk", "x\n", "@@\n@@\n-x\n"),
        ("carriage returns", "x\r\nz\r\n", "-x\n+y\n"),
        ("loose context", "  f\nx\n", " f\n-x\n"),
        ("empty last line", "x\n\n", "-x\n+y\n"),
        ("addition after an empty last line", "x\n\n", "+y\n"),
        ("addition before another chunk", "x\n", "+y\n@@\n-x\n"),
        ("overlap at the end", "x\n", "@@ x\n-x\n+y\n*** End of File\n"),
        ("blank first line", "x\n\nx\n", "\n-x\n+y\n"),
        ("spaces after a heading", "x\n\nx\n", "@@ \n-x\n+y\n"),
    ] {
        assert_eq!(updated(before, chunks), None, "{why}");
    }
}

#[test]
fn searching_and_growing_are_bounded() {
    let line = format!("{}\n", "x".repeat(100));
    let chunks = format!("-{line}").repeat(1000) + "-y\n";
    assert_eq!(updated(&(line.repeat(3000) + "y\n"), &chunks), None);
    let pairs = json!(vec![["x".to_owned(), "x".repeat(1000)]; 9]).to_string();
    assert_eq!(apply(EditKind::Replace(Occurrence::All), &pairs, "x"), None);
}

#[test]
fn a_write_is_exact_and_only_some_tools_append() {
    let arguments = json!({"filePath": "a", "content": "new\r\nend", "mode": "append"});
    assert_eq!(after(&called("write", &arguments), "old").unwrap(), "oldnew\r\nend");
    assert_eq!(after(&called("write_file", &arguments), "old").unwrap(), "new\r\nend");
    assert_eq!(after(&called("Write", json!({"path": "a", "content": ""})), "old").unwrap(), "");
}

#[test]
fn an_edit_needs_one_occurrence_unless_it_replaces_all() {
    let edit = |flag: &str, before| {
        let arguments = json!({"file_path": "a", "oldString": "x", "new_string": "y", flag: true});
        after(&called("Edit", arguments), before)
    };
    assert_eq!(edit("", "x\r\n").unwrap(), "y\r\n");
    assert_eq!(edit("", "x x"), None);
    assert_eq!(edit("replaceAll", "x x"), None);
    assert_eq!(edit("replace_all", "x x").unwrap(), "y y");
    assert_eq!(edit("replace_all", "z"), None);
}

#[test]
fn several_edits_are_counted_in_the_old_file_and_made_in_turn() {
    let edits = json!([{"oldText": "a", "newText": "b"}, {"old_text": "b", "new_string": "c"}]);
    let edits = called("edit", json!({"path": "a", "edits": edits, "old_string": "ignored"}));
    assert_eq!(after(&edits, "a b").unwrap(), "c b");
    assert_eq!(after(&edits, "a"), None);
}

#[test]
fn edit_file_replaces_the_first_occurrence() {
    let arguments = json!({"path": "a", "search": "x", "replace": "y", "replace_all": true});
    assert_eq!(after(&called("edit_file", arguments), "x x").unwrap(), "y x");
}

#[test]
fn a_tool_that_does_not_do_what_its_arguments_say_is_unknown() {
    for (tool, arguments) in [
        ("apply_patch", json!({"path": "a", "patch": "@@ -1 +1 @@\n-x\n+y\n", "fuzz": 9})),
        ("apply_patch", json!({"patch": patch("*** Add File: a\n+x\n")})),
        ("WriteFile", json!({"path": "a", "content": "x"})),
        ("Write", json!({"path": "a", "content": 7})),
    ] {
        assert_eq!(called(tool, arguments), unknown(&["a"]), "{tool}");
    }
}

#[test]
fn an_item_keeps_line_endings_and_moves_but_a_database_diff_is_not_trusted() {
    let diff = "@@ -1 +1 @@\n-x\r\n+y\r\n";
    let update = FileEdit::new("/b", EditKind::UnifiedDiff, diff.into());
    let mut edits = [
        FileEdit::new("/a", EditKind::Write, "one\r\ntwo".into()),
        FileEdit { moved_to: Some("/c".into()), ..update },
        FileEdit::new("/d", EditKind::Delete, "".into()),
    ];
    let mapped = json!({
        "/a": {"type": "add", "content": "one\r\ntwo"},
        "/b": {"type": "update", "unified_diff": diff, "move_path": "/c"},
        "/d": {"type": "delete", "content": "old\n"},
    });
    assert_eq!(recorded(json!({"type": "FileChange", "changes": mapped})), edits);
    let moved = format!("{diff}\n\nMoved to: /c");
    let listed = json!([
        {"path": "/a", "kind": {"type": "add"}, "diff": "one\r\ntwo"},
        {"path": "/b", "kind": {"type": "update", "move_path": "/c"}, "diff": moved},
        {"path": "/d", "kind": {"type": "delete"}, "diff": "old\n"},
    ]);
    let item = json!({"type": "fileChange", "changes": listed, "status": "completed"});
    edits[1] = FileEdit { moved_to: Some("/c".into()), ..FileEdit::unknown("/b") };
    assert_eq!(recorded(item), edits);
    let cut_short = json!({"type": "fileChange", "changes": listed});
    assert_eq!(recorded(cut_short), unknown(&["/a", "/b", "/c", "/d"]));
}

#[test]
fn an_item_is_unknown_if_its_patch_changed_a_file_twice() {
    let update = |target| json!({"type": "update", "unified_diff": "", "move_path": target});
    let stdout = "Success. Updated the following files:\nM a\nM a\n";
    let item = json!({"type": "FileChange", "changes": {"/a": update(None)}, "stdout": stdout});
    assert_eq!(recorded(item), unknown(&["/a"]));
    let changes = json!({"/a": update(Some("/b")), "/b": update(None)});
    assert_eq!(recorded(json!({"type": "FileChange", "changes": changes})), unknown(&["/a", "/b"]));
}

#[test]
fn a_unified_diff_applies_only_where_it_fits_exactly() {
    let diffed = |before, diff| apply(EditKind::UnifiedDiff, diff, before);
    let diff = "@@ -2,2 +2,2 @@\n b\r-c\n+d\n\\ No newline at end of file\n";
    assert_eq!(diffed("a\r\nb\rc\n", diff).unwrap(), "a\r\nb\rd");
    for other in ["b\rc\n", "a\nb\nc\n", "a\nb\rc", "a\nb\rc\ne\n"] {
        assert_eq!(diffed(other, diff), None, "{other}");
    }
    assert_eq!(diffed("", "@@ -0,0 +1 @@\n+a\n").unwrap(), "a\n");
    assert_eq!(diffed("a\n", "@@ -0,0 +1 @@\n+a\n"), None);
    assert_eq!(diffed("", "@@ -0,0 +1,2 @@\n+a\n"), None);
    assert_eq!(diffed("", "@@ -0,0 +1 @@\n+a"), None);
    assert_eq!(diffed("same", "").unwrap(), "same");
}

#[test]
fn no_input_causes_a_panic() {
    let parts: Vec<&str> =
        "\n|\n|\n|\r| |+|-|x|é|@@|@@ |@@ -1 +1 @@\n|@@ -0,0 +1,2 @@\n|-x\n| x\n|\
        @@ -18446744073709551615,9 +0 @@\n|*** End of File\n|*** Move to: b\n|*** Add File: c\n|\
        \\ No newline at end of file\n"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |parts: &[&str]| -> String {
        (0..random.usize(..8)).map(|_| parts[random.usize(..parts.len())]).collect()
    };
    for _ in 0..20_000 {
        let (body, before) = (text(&parts), text(&["x\n", "\n", "é", "x", " ", "\r"]));
        of_patch(&patch(&format!("*** Update File: a\n{body}")));
        apply(EditKind::Chunks, &body, &before);
        apply(EditKind::UnifiedDiff, &body, &before);
        let pairs = json!([[text(&parts[..9]), body]]).to_string();
        apply(EditKind::Replace(Occurrence::All), &pairs, &before);
    }
}
