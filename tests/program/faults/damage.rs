//! Cuts and flipped bytes in each kind of file. Each variant is one user's home on the same image,
//! so that one run of the program reads them all.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use fastrand::Rng;
use serde_json::Value;

use super::specimens::{self, Specimen};
use super::{field, run};
use crate::support::Image;

const FLIPS: usize = 200;

/// Databases are too large to cut at every byte. This step meets every part of a page.
const DATABASE_STEP: usize = 509;

struct Variant {
    name: String,
    bytes: Vec<u8>,
    harmed: Range<usize>,
}

fn cuts(specimen: &Specimen) -> Vec<Variant> {
    let size = specimen.bytes.len();
    let lengths: BTreeSet<_> = if size < 8192 {
        (0..=size).collect()
    } else {
        (0..size).step_by(DATABASE_STEP).chain((0..size).step_by(4096)).chain([size]).collect()
    };
    let cut = |length| Variant {
        name: format!("cut{length}"),
        bytes: specimen.bytes[..length].to_vec(),
        harmed: length..size,
    };
    lengths.into_iter().map(cut).collect()
}

/// Half flip one bit, and half put a byte that means something to a parser.
fn flips(specimen: &Specimen) -> Vec<Variant> {
    let mut rng = Rng::with_seed(specimen.bytes.len() as u64);
    // Most of a small database is zeros that nothing reads.
    let bytes = &specimen.bytes;
    let used = (0..bytes.len()).filter(|&at| bytes[at..].iter().take(4).any(|&byte| byte != 0));
    let used: Vec<_> = used.collect();
    let flip = |number| {
        let (at, mut bytes) = (*rng.choice(&used).unwrap(), bytes.clone());
        bytes[at] = match number % 2 {
            0 => bytes[at] ^ 1 << rng.u8(..8),
            _ => *rng.choice(b"\0\n\"\\{}[],\xff").unwrap(),
        };
        Variant { name: format!("flip{at}to{}-{number}", bytes[at]), bytes, harmed: at..at + 1 }
    };
    (0..FLIPS).map(flip).collect()
}

/// Each variant with its rows.
fn read<'a>(specimen: &Specimen, variants: &'a [Variant]) -> Vec<(&'a Variant, Vec<Value>)> {
    let mut image = Image::new();
    for (number, Variant { name, bytes, .. }) in variants.iter().enumerate() {
        // Forty users to a disk, since looking for projects lists `home` for each.
        let home = format!("disk{}/home/{name}", number / 40);
        image = image.file(&format!("{home}/{}", specimen.path), bytes);
        if let Some((path, bytes)) = &specimen.companion {
            image = image.file(&format!("{home}/{path}"), bytes);
        }
    }
    let run = run(&image, &["timeline", "--fields", "user,event,text"]);
    assert!(matches!(run.exit, Some(0 | 3)), "exit {:?}: {}", run.exit, run.stderr);
    let mut by_user: HashMap<_, Vec<_>> = HashMap::new();
    for row in run.rows() {
        by_user.entry(field(&row, "user").to_owned()).or_default().push(row);
    }
    variants
        .iter()
        .map(|variant| (variant, by_user.remove(&variant.name).unwrap_or_default()))
        .collect()
}

/// What is wrong with the `rows` of a variant. A flip can make two copies of an event disagree, and
/// then both may stay.
fn faults(specimen: &Specimen, variant: &Variant, rows: &[Value], is_cut: bool) -> Vec<String> {
    let harmed = &variant.harmed;
    let is_harmed = |range: &Range<usize>| range.start < harmed.end && harmed.start < range.end;
    let is_report = |row: &&Value| matches!(field(row, "event"), "damage" | "unknown_record");
    let markers: BTreeSet<_> = specimen.records.iter().map(|record| &record.marker).collect();
    let mut faults = Vec::new();
    // A flip can make or unmake a marker, which then no longer stands for its event.
    let stands = |marker: &&String| {
        is_cut || mentions(&variant.bytes, marker) == mentions(&specimen.bytes, marker)
    };
    for marker in markers.into_iter().filter(stands) {
        let copies = specimen.records.iter().filter(|record| record.marker == *marker);
        let whole: Vec<_> = copies.map(|copy| !copy.needs.iter().any(is_harmed)).collect();
        let events = rows.iter().filter(|row| !is_report(row));
        match events.filter(|row| field(row, "text").contains(marker)).count() {
            0 if whole.contains(&true) => faults.push(format!("{marker} is lost")),
            2.. if is_cut || !whole.contains(&false) => faults.push(format!("{marker} is doubled")),
            _ => {}
        }
    }
    let reported = rows.iter().any(|row| is_report(&row));
    if harmed.is_empty() && reported {
        faults.push("the whole file is called damaged".into());
    } else if is_cut && !harmed.is_empty() && !reported && !(specimen.looks_whole)(&variant.bytes) {
        faults.push("the cut is not reported".into());
    }
    faults
}

fn mentions(bytes: &[u8], marker: &str) -> usize {
    memchr::memmem::find_iter(bytes, marker).count()
}

fn check(specimen: Specimen) {
    assert!(!specimen.records.is_empty());
    let mut failures = Vec::new();
    for (variants, is_cut) in [(cuts(&specimen), true), (flips(&specimen), false)] {
        for (variant, rows) in read(&specimen, &variants) {
            let faults = faults(&specimen, variant, &rows, is_cut);
            if !faults.is_empty() {
                let row =
                    |row| format!("\n    {}: {:.150}", field(row, "event"), field(row, "text"));
                let rows: String = rows.iter().map(row).collect();
                failures.push(format!("{}: {}{rows}", variant.name, faults.join(", ")));
            }
        }
    }
    let some: Vec<_> = failures.iter().step_by(failures.len() / 6 + 1).cloned().collect();
    assert!(failures.is_empty(), "{} variants fail, such as\n{}", failures.len(), some.join("\n"));
}

macro_rules! damage_costs_only_what_it_touches {
    ($($kind:ident),*) => {$(
        #[test]
        fn $kind() {
            check(specimens::$kind());
        }
    )*};
}

damage_costs_only_what_it_touches!(
    legacy_rollout,
    paginated_rollout,
    compressed_rollout,
    history,
    session_index,
    rules,
    config,
    hooks,
    legacy_conversation,
    database,
    wal
);
