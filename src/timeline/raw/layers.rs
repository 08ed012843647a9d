//! Puts a session's stretches back in the order of its file.
//!
//! A disk can hold several versions of that file: edited, migrated, or copied into a fork. A layer
//! has stretches that can all be of one version, and is parsed as one file with gaps.

use crate::discover::raw::{Line, Standing, Stretch};

/// More versions than this are parsed stretch by stretch.
const MAX_LAYERS: usize = 16;

/// In order of trust: the session's own lines, then copies, then each cut line.
pub fn arrange<'a>(stretches: &[&'a Stretch]) -> Vec<Vec<&'a Stretch>> {
    let mut sorted = stretches.to_vec();
    sorted.sort_by_key(|it| (it.first_millis(), it.lines[0].ordinal()));
    let (mut own, mut copies, mut cut) = (Vec::new(), Vec::new(), Vec::new());
    for stretch in sorted {
        let layers: &mut Vec<Vec<&Stretch>> = match stretch.standing {
            _ if stretch.is_cut => &mut cut,
            Standing::Copy => &mut copies,
            Standing::Original | Standing::Unknown => &mut own,
        };
        let fits =
            |layer: &&mut Vec<&Stretch>| layer.last().is_some_and(|it| can_follow(stretch, it));
        match layers.iter_mut().take(MAX_LAYERS).find(fits) {
            Some(layer) => layer.push(stretch),
            None => layers.push(vec![stretch]),
        }
    }
    own.sort_by_key(|layer| {
        std::cmp::Reverse(layer.iter().map(|it| it.lines.len()).sum::<usize>())
    });
    // A header that is cut still comes before its session's rows.
    let headers = Vec::from_iter(cut.extract_if(.., |layer| layer[0].header.is_some()));
    [headers, own, copies, cut].concat()
}

fn can_follow(next: &Stretch, before: &Stretch) -> bool {
    let (Some(first), Some(last)) = (next.lines.first(), before.lines.last()) else { return false };
    match next.standing {
        _ if next.is_cut => false,
        // Each fork has a copy of its own.
        Standing::Copy => next.is_in_run_of(before),
        _ => {
            first.ordinal().is_some() == last.ordinal().is_some()
                && match first.ordinal() {
                    Some(_) => (first.millis(), first.ordinal()) > (last.millis(), last.ordinal()),
                    None => first.millis() >= last.millis(),
                }
        }
    }
}

/// Whether no line is missing between the two.
pub fn adjoin((one, last): (&Stretch, &Line), (other, next): (&Stretch, &Line)) -> bool {
    match last.ordinal().zip(next.ordinal()) {
        Some((last, next)) => last + 1 == next,
        None => one.is_in_run_of(other) && next.offset.wrapping_sub(last.end()) <= 2,
    }
}
