//! Each response's tokens count once.

use serde_json::{Value, json};

use crate::support::Image;
use crate::support::rollout::Rollout;

fn totals(rollouts: &[&Rollout]) -> Vec<String> {
    let image = rollouts.iter().fold(Image::new(), |image, rollout| image.rollout(rollout));
    image.run(&["sessions"]).table(&["input_tokens", "total_tokens"])
}

fn usage(input: u64, output: u64) -> Value {
    json!({"input_tokens": input, "output_tokens": output, "total_tokens": input + output})
}

#[test]
fn input_includes_what_was_cached_over_either_api() {
    for input in [100, 1000] {
        let usage = json!({"input_tokens": input, "cached_input_tokens": 900, "output_tokens": 5, "total_tokens": 1005});
        let info = json!({"total_token_usage": usage, "last_token_usage": usage});
        let rollout = Rollout::legacy(1).event(json!({"type": "token_count", "info": info}));
        assert_eq!(totals(&[&rollout]), ["1000 | 1005"]);
    }
}

#[test]
fn two_running_totals_can_take_turns() {
    let rollout = Rollout::legacy(1)
        .tokens((10, 1), (10, 1))
        .tokens((5020, 502), (20, 2))
        .tokens((10, 1), (10, 1))
        .tokens((40, 4), (30, 3))
        .tokens((5020, 502), (20, 2));
    assert_eq!(totals(&[&rollout]), ["60 | 66"]);
}

#[test]
fn a_response_counts_once_whichever_records_tell_of_it() {
    let record = |spent, total| json!({"usage": spent, "thread_token_usage": total});
    let rollout = Rollout::legacy(1)
        .line("token_usage_record", record(usage(10, 1), usage(10, 1)))
        .tokens((10, 1), (10, 1))
        .line("token_usage_record", record(usage(500, 50), usage(510, 51)))
        .tokens((30, 3), (20, 2))
        .line("token_usage_record", record(usage(20, 2), usage(530, 53)));
    assert_eq!(totals(&[&rollout]), ["530 | 583"]);
}

#[test]
fn a_fork_s_first_response_is_its_own_although_its_parent_reached_the_same_total() {
    let parent = Rollout::paginated(1).turn("a").tokens((10, 1), (10, 1)).tokens((30, 3), (20, 2));
    let base = json!({"thread_id": parent.id, "end_ordinal_exclusive": 6});
    let fork =
        Rollout::paginated(2).header(json!({"forked_from_id": parent.id, "history_base": base}));
    let fork = fork.turn("b").reply("done").tokens((30, 3), (20, 2));
    assert_eq!(totals(&[&parent, &fork]), ["30 | 33", "20 | 22"]);
}
