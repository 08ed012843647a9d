use serde_json::json;

use super::{timeline, without};
use crate::support::rollout::{Rollout, message, uuid};
use crate::support::{Image, Run};

/// The conversation, with the last digit of each row's session.
fn owners(run: &Run) -> Vec<String> {
    let rows = run.conversation(&["session_id", "recovered_from", "text"]);
    rows.iter().map(|row| row[35..].to_owned()).collect()
}

fn parent() -> Rollout {
    Rollout::legacy(1).turn("go on").reply("Grafted.").end()
}

#[test]
fn a_fork_gives_only_what_it_did_itself_even_in_the_same_words() {
    let fork = Rollout::legacy(2).copy_of(&parent()).turn("go on").reply("Grafted.").end();
    let idle = Rollout::legacy(3).copy_of(&fork);
    let run = timeline(&[&idle, &fork, &parent()]);
    assert_eq!(
        owners(&run),
        ["1 | - | go on", "1 | - | Grafted.", "2 | - | go on", "2 | - | Grafted."]
    );
    assert_eq!(
        run.events("session_start", &["session_id"]),
        [parent().id, fork.id.clone(), idle.id]
    );
    assert_eq!(run.events("model", &["session_id"]), [parent().id, fork.id]);
}

#[test]
fn a_missing_parent_survives_once_in_its_forks() {
    let longer = parent().turn("water").reply("Watered.").end();
    let first = Rollout::legacy(2).copy_of(&parent()).turn("mine");
    let second = Rollout::legacy(3).copy_of(&longer);
    let run = timeline(&[&first, &second]);
    assert_eq!(
        owners(&run),
        [
            "1 | fork | go on",
            "1 | fork | Grafted.",
            "2 | - | mine",
            "1 | fork | water",
            "1 | fork | Watered."
        ]
    );
    assert_eq!(
        run.conversation(&["timestamp_utc", "time_source"])[0],
        "2026-03-02T09:01:01.000Z | turn"
    );
}

#[test]
fn each_turn_of_a_chain_of_missing_parents_goes_to_the_one_that_did_it() {
    let middle = Rollout::legacy(2).copy_of(&parent()).turn("middle").end();
    let last = Rollout::legacy(3).copy_of(&middle).turn("last");
    assert_eq!(
        owners(&timeline(&[&last])),
        ["1 | fork | go on", "1 | fork | Grafted.", "2 | fork | middle", "3 | - | last"]
    );
}

#[test]
fn a_turn_that_was_cut_from_the_parent_survives_in_its_fork() {
    let fork = Rollout::legacy(2).copy_of(&parent().turn("go on").end());
    assert_eq!(
        owners(&timeline(&[&parent(), &fork])),
        ["1 | - | go on", "1 | - | Grafted.", "1 | fork | go on"]
    );
}

#[test]
fn without_turn_ids_a_copy_is_known_by_its_content() {
    let old = Rollout::legacy(1).prompt("go on").reply("One.").prompt("go on").reply("Two.");
    let unnamed = json!({"forked_from_id": null});
    let fork = Rollout::legacy(2).copy_of(&old).header(unnamed).prompt("mine").prompt("go on");
    assert_eq!(owners(&timeline(&[&old, &fork]))[4..], ["2 | - | mine", "2 | - | go on"]);
}

#[test]
fn a_subagents_filtered_copy_repeats_nothing() {
    let summary = json!([{"text": "Rows."}, {"text": "Trees."}]);
    let ended = json!({"type": "exec_command_end", "call_id": "c1", "command": ["sh", "-c", "ls"], "exit_code": 0});
    let busy = Rollout::legacy(1)
        .turn("count")
        .event(json!({"type": "agent_reasoning", "text": "Rows."}))
        .event(json!({"type": "agent_reasoning", "text": "Trees."}))
        .item(json!({"type": "reasoning", "summary": summary}))
        .call("c1", "exec_command", json!({"cmd": "ls"}))
        .event(ended)
        .output("c1", "pears");
    let kept = without(without(busy.clone(), "function_call"), "\"summary\"");
    let child = Rollout::legacy(2)
        .copy_of(&kept)
        .header(json!({"parent_thread_id": busy.id}))
        .turn("task")
        .reply("Done.");
    assert_eq!(owners(&timeline(&[&busy, &child]))[4..], ["2 | - | Done."]);
}

#[test]
fn a_paginated_subagent_says_where_its_own_part_starts() {
    let parent = Rollout::paginated(1).turn("go on").reply("Grafted.").end();
    let child = Rollout::paginated(2).copy_of(&parent);
    let start =
        json!({"parent_thread_id": parent.id, "subagent_history_start_ordinal": child.lines.len()});
    let child = child.header(start).turn("go on").reply("Grafted.");
    let run = timeline(&[&parent, &child]);
    assert_eq!(owners(&run), ["1 | - | go on", "1 | - | Grafted.", "2 | - | Grafted."]);
    assert_eq!(run.events("subagent_task", &["text"]), ["subagent task: go on"]);
}

#[test]
fn a_copied_header_alone_proves_no_copy() {
    let child = Rollout::legacy(2).copy_of(&Rollout::legacy(1)).turn("go on").reply("Grafted.");
    assert_eq!(owners(&timeline(&[&child])), ["2 | - | go on", "2 | - | Grafted."]);
}

#[test]
fn a_revert_keeps_the_undone_turn_and_says_so() {
    let first = Rollout::paginated(1).turn("keep").end().turn("undo").end();
    let base = json!({"id": first.id, "history_base": {"thread_id": first.id, "end_ordinal_exclusive": 6}});
    let second = Rollout::paginated(2).header(base).turn("instead");
    let name = first.path().replace(".jsonl", &format!("_{}.jsonl", uuid(2_000_000_000, 9)));
    let run = Image::new().rollout(&first).home_file(&name, second.text()).timeline();
    assert_eq!(owners(&run), ["1 | - | keep", "1 | - | undo", "1 | - | instead"]);
    assert_eq!(
        run.events("rollback", &["text"]),
        [format!("reverted to before ordinal 6 of {}", first.id)]
    );
    assert_eq!(run.events("session_start", &["event"]).len(), 1);
}

#[test]
fn copies_of_one_file_give_the_events_of_both() {
    let longer = parent().turn("go on").end();
    for (plain, packed) in [(&longer, &parent()), (&parent(), &longer)] {
        let packed = zstd::encode_all(packed.text().as_bytes(), 1).unwrap();
        let run = Image::new()
            .rollout(plain)
            .home_file(&format!("{}.zst", plain.path()), packed)
            .timeline();
        assert_eq!(owners(&run), ["1 | - | go on", "1 | - | Grafted.", "1 | - | go on"]);
        assert_eq!(run.events("session_start", &["event"]).len(), 1);
    }
}

/// The transcript in its usual place, and `copy` among the archived ones.
fn with_copy(real: &Rollout, copy: String) -> Image {
    let name = real.path().rsplit('/').next().unwrap().to_owned();
    Image::new().rollout(real).home_file(&format!("archived_sessions/{name}"), copy)
}

#[test]
fn a_longer_copy_that_differs_does_not_replace_the_transcript() {
    let real =
        Rollout::legacy(1).turn("Send it.").command("c1", "scp a b:", "sent", 0).reply("Sent.");
    let decoy =
        real.text().replace("scp a b:", "echo nothing to see").replace("Sent.", "Not sent.");
    let image = with_copy(&real, decoy);
    assert_eq!(
        image.timeline().select(
            |row| row["turn_type"] != "system" && row["turn_type"] != "tool_result",
            &["event", "command", "recovered_from", "flags"]
        ),
        [
            "prompt | - | - | []",
            "command | scp a b: | - | []",
            "reply | - | - | []",
            r#"command | echo nothing to see | copy | ["conflict"]"#,
            r#"reply | - | copy | ["conflict"]"#,
        ]
    );
    assert_eq!(
        image.run(&["hunt"]).select(|row| row["category"] == "integrity", &["excerpt"]),
        ["transcript: scp a b:\ncopy: echo nothing to see", "transcript: Sent.\ncopy: Not sent."]
    );
}

#[test]
fn lines_that_either_copy_skips_are_a_finding_and_an_earlier_end_is_none() {
    let whole = Rollout::legacy(1).turn("One.").reply("Two.").reply("Three.");
    let without = |words: &str| {
        let mut rollout = whole.clone();
        rollout.lines.retain(|line| !line.to_string().contains(words));
        rollout
    };
    let findings = |image: Image| image.run(&["hunt"]).table(&["rule_id"]);
    assert_eq!(findings(with_copy(&whole, without("Two.").text())), ["transcript-lacks-events"]);
    assert_eq!(findings(with_copy(&without("Two."), whole.text())), ["transcript-lacks-events"]);
    assert_eq!(findings(with_copy(&whole, without("Three.").text())), [""; 0]);
    assert_eq!(findings(with_copy(&without("Three."), whole.text())), [""; 0]);
}

#[test]
fn a_copy_s_prompt_is_not_taken_for_an_equal_one_of_a_later_turn() {
    let real = Rollout::legacy(1).turn("yes").end().turn("yes").end();
    let mut edited = real.clone();
    for line in edited.lines.iter_mut().filter(|line| line.to_string().contains("yes")).take(2) {
        *line = serde_json::from_str(&line.to_string().replace("yes", "no")).unwrap();
    }
    assert_eq!(
        with_copy(&edited, real.text()).timeline().events("prompt", &["text", "flags"]),
        ["no | []", "yes | []", r#"yes | ["conflict"]"#]
    );
}

#[test]
fn copies_that_end_differently_are_a_finding_and_each_version_of_a_call_has_its_result() {
    let start = Rollout::legacy(1).turn("go");
    let real = start.clone().command("c1", "scp a b:", "", 3);
    let image = with_copy(&start.clone().command("c1", "date", "", 3), real.text());
    assert_eq!(
        image.run(&["actions"]).table(&["command", "exit_code"]),
        ["date | 3", "scp a b: | 3"]
    );
    let later = start.clone().tokens((1, 1), (1, 1)).tokens((2, 2), (1, 1)).reply("Real.");
    let findings = with_copy(&start.reply("Invented."), later.text()).run(&["hunt"]);
    assert_eq!(findings.table(&["rule_id"]), ["transcript-lacks-events"]);
}

#[test]
fn a_session_comes_once_when_the_forks_between_it_and_its_last_fork_are_lost() {
    let first = Rollout::legacy(1).turn("plant").command("c1", "make", "", 0).reply("Planted.");
    let first = first.tokens((100, 10), (100, 10)).end();
    let second = Rollout::legacy(2).copy_of(&first).turn("water").reply("Watered.").end();
    let third = Rollout::legacy(3).copy_of(&second).turn("prune").end();
    let last = Rollout::legacy(4).copy_of(&third).turn("pick").end();
    let of_first = |image: &Image| {
        let is_first = |row: &serde_json::Value| row["session_id"] == *first.id;
        let sums = image.run(&["sessions"]).select(is_first, &["tool_calls", "input_tokens"]);
        (image.run(&["timeline"]).select(is_first, &["event", "recovered_from"]), sums)
    };
    let gone = || Image::new().rollout(&first).rollout(&last);
    for image in [gone(), gone().home_file(&second.path(), ""), gone().home_file(&third.path(), "")]
    {
        assert_eq!(of_first(&image), of_first(&Image::new().rollout(&first)));
        assert_eq!(
            owners(&image.run(&["timeline"]))[4..],
            ["2 | fork | water", "2 | fork | Watered.", "3 | fork | prune", "4 | - | pick"]
        );
        let selected = image.run(&["--session", &second.id]);
        assert_eq!(selected.events("reply", &["text"]), ["Watered."]);
    }
}

#[test]
fn a_session_keeps_its_turns_when_the_copy_of_its_header_is_lost() {
    let second = Rollout::legacy(2).copy_of(&parent()).turn("water").end();
    let third = Rollout::legacy(3).copy_of(&second).turn("prune").end();
    for lost in 1..=3 {
        let mut last = Rollout::legacy(4).copy_of(&third).turn("pick");
        assert_eq!(last.lines.remove(lost)["type"], "session_meta");
        let later = ["2 | fork | water", "3 | fork | prune", "4 | - | pick"];
        let alone = owners(&timeline(&[&last]));
        assert_eq!(alone[..2], ["1 | fork | go on", "1 | fork | Grafted."], "{lost}");
        assert_eq!(alone[2..], later, "{lost}");
        assert_eq!(owners(&timeline(&[&parent(), &last]))[2..], later, "{lost}");
    }
}

#[test]
fn a_parent_that_was_emptied_comes_back_as_one_that_was_deleted() {
    let old = Rollout::legacy(1).prompt("plant").reply("Planted.").prompt("water");
    let fork = Rollout::legacy(2).copy_of(&old).turn("mine");
    let emptied = Image::new().rollout(&fork).home_file(&old.path(), "").run(&[]);
    let expected = ["1 | fork | plant", "1 | fork | Planted.", "1 | fork | water", "2 | - | mine"];
    assert_eq!(owners(&timeline(&[&fork])), expected);
    assert_eq!(owners(&emptied), expected);
}

#[test]
fn a_search_that_lost_its_id_in_a_fork_is_no_second_search() {
    let search =
        json!({"type": "web_search_call", "status": "completed", "action": {"query": "pears"}});
    let twin = json!({"type": "web_search_end", "call_id": "ws_1", "query": "pears"});
    let parent = Rollout::legacy(1).turn("go").event(twin).item(search).end();
    let mut fork = Rollout::legacy(2).header(json!({"forked_from_id": parent.id})).copy_of(&parent);
    fork.lines.retain(|line| line["payload"]["type"] != "web_search_end");
    assert_eq!(timeline(&[&parent, &fork]).events("web", &["tool_use_id"]), ["ws_1"]);
}

#[test]
fn a_fork_shows_an_edit_to_its_parent() {
    let parent = |command| Rollout::legacy(1).turn("go").command("c1", command, "", 0).end();
    let real = parent("scp a b:");
    let fork = Rollout::legacy(2).header(json!({"forked_from_id": real.id})).copy_of(&real);
    let image = Image::new().rollout(&parent("date")).rollout(&fork);
    assert_eq!(image.run(&["hunt"]).table(&["excerpt"]), ["transcript: date\nfork: scp a b:"]);
    assert_eq!(image.run(&["sessions"]).table(&["tool_calls"]), ["1", "0"]);
}

#[test]
fn a_session_that_only_a_fork_of_its_fork_holds_can_be_selected() {
    let first = Rollout::legacy(1).turn("first").end();
    let second = Rollout::legacy(2).header(json!({"forked_from_id": first.id})).copy_of(&first);
    let third = Rollout::legacy(3).header(json!({"forked_from_id": second.id})).copy_of(&second);
    let run = Image::new().rollout(&third).run(&["--session", &first.id]);
    assert_eq!(run.events("prompt", &["text"]), ["first"]);
}

#[test]
fn a_lost_session_that_a_fork_and_a_fork_of_a_lost_fork_hold_comes_once() {
    let first = Rollout::legacy(1).turn("first").reply("Done.").end();
    let fork = |number, of: &Rollout| {
        Rollout::legacy(number).header(json!({"forked_from_id": of.id})).copy_of(of)
    };
    let (third, fourth) = (fork(3, &fork(2, &first)), fork(4, &first));
    let of_first = |run: Run| run.select(|row| row["session_id"] == *first.id, &["event"]);
    assert_eq!(of_first(timeline(&[&third, &fourth])), of_first(timeline(&[&first])));
}

#[test]
fn a_compacted_prompt_that_only_speaks_of_truncation_is_recovered() {
    let history = ["Was it truncated?", "So far."].map(|text| message("user", text));
    let rollout = parent().line("compacted", json!({"replacement_history": history}));
    assert_eq!(owners(&timeline(&[&rollout]))[2], "1 | compaction | Was it truncated?");
}

#[test]
fn a_prompt_that_only_compactions_hold_is_recovered_once() {
    let history =
        ["lost", "go…2 tokens truncated…", "So far: grafting."].map(|text| message("user", text));
    let compacted = json!({"message": "", "replacement_history": history});
    let rollout = parent().line("compacted", compacted.clone()).line("compacted", compacted);
    let run = timeline(&[&rollout]);
    assert_eq!(owners(&run), ["1 | - | go on", "1 | - | Grafted.", "1 | compaction | lost"]);
    assert_eq!(run.events("compaction", &["text"]), ["compaction summary: So far: grafting."; 2]);
}

#[test]
fn threads_that_name_each_other_as_parents_are_both_read() {
    let one =
        Rollout::legacy(1).header(json!({"forked_from_id": Rollout::legacy(2).id})).turn("one");
    let two = Rollout::legacy(2).header(json!({"forked_from_id": one.id})).turn("two");
    let mut rows = timeline(&[&one, &two]).conversation(&["text"]);
    rows.sort();
    assert_eq!(rows, ["one", "two"]);
}

#[test]
fn a_fork_without_its_first_line_is_not_taken_for_its_parent() {
    let parent = Rollout::legacy(1).turn("first").reply("one");
    let mut fork = Rollout::legacy(2).copy_of(&parent).turn("second");
    fork.lines.remove(0);
    assert_eq!(
        timeline(&[&parent, &fork]).events("prompt", &["session_id", "text"]),
        [format!("{} | first", parent.id), format!("{} | second", fork.id)]
    );
}
