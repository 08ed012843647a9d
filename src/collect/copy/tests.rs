use std::fs;
use std::path::Path;

use super::*;

const SIZE: usize = 3 * CHUNK as usize;

/// Copies a file, and lets `meddle` change it after the first chunk.
fn copy_while(meddle: impl Fn(&Path)) -> (Outcome, usize) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rollout.jsonl");
    fs::write(&path, vec![b'a'; SIZE]).unwrap();
    let source = Source::on_disk(path.clone()).unwrap();
    let (mut copied, mut meddle) = (Vec::new(), Some(meddle));
    let between = |_| {
        meddle.take().into_iter().for_each(|meddle| meddle(&path));
        None
    };
    let outcome = Copy::start(&source).ok().unwrap().copy_to(&mut copied, between).unwrap();
    let hash = hex(Sha256::new_with_prefix(&copied));
    assert_eq!(outcome.read, Some((copied.len() as u64, hash)));
    (outcome, copied.len())
}

fn resize(path: &Path, size: usize) {
    fs::File::options().write(true).open(path).unwrap().set_len(size as u64).unwrap();
}

#[test]
fn a_file_at_rest_is_collected() {
    let (outcome, copied) = copy_while(|_| ());
    assert_eq!((outcome.status, outcome.reason, copied), (Status::Collected, None, SIZE));
}

#[test]
fn a_growing_file_is_copied_as_far_as_it_went_at_the_start() {
    let (outcome, copied) = copy_while(|path| resize(path, SIZE + 5));
    assert_eq!((outcome.status, copied), (Status::Changed, SIZE));
    assert_eq!(outcome.reason.unwrap(), "it grew from 786432 to 786437 bytes during collection");
}

#[test]
fn a_shrinking_file_gives_what_is_left() {
    let (outcome, copied) = copy_while(|path| resize(path, 300_000));
    assert_eq!((outcome.status, copied), (Status::Changed, 300_000));
    assert_eq!(outcome.reason.unwrap(), "it shrank from 786432 to 300000 bytes during collection");
}

#[test]
fn a_file_that_vanishes_is_whole_if_it_was_open() {
    let (outcome, copied) = copy_while(|path| fs::remove_file(path).unwrap());
    assert_eq!(copied, SIZE);
    // Windows can keep the name of a deleted file until it is closed.
    assert!(cfg!(windows) || outcome.reason.unwrap().starts_with("it vanished"));
}

#[test]
fn a_file_that_vanished_before_its_turn_has_failed() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let source = Source::on_disk(file.path().into()).unwrap();
    drop(file);
    let outcome = Copy::start(&source).err().unwrap();
    assert_eq!(outcome.status, Status::Failed);
    assert_eq!(outcome.reason.unwrap(), "it vanished during collection");
}

#[test]
fn a_wal_that_is_reset_after_its_database_was_copied_marks_both() {
    let folder = tempfile::tempdir().unwrap();
    let wanted = |(line, name): (usize, &str)| {
        fs::write(folder.path().join(name), [1; 40]).unwrap();
        let source = Source::on_disk(folder.path().join(name)).unwrap();
        Wanted { line, name: name.into(), source, withheld: false }
    };
    let files = ["logs_2.sqlite", "logs_2.sqlite-wal"].into_iter().enumerate().map(wanted);
    let outcomes = unit(&Unit { files: files.collect(), parser: None }, |file| {
        let outcome = Copy::start(&file.source).ok().unwrap().copy_to(&mut io::sink(), |_| None);
        fs::write(folder.path().join("logs_2.sqlite-wal"), [2; 40]).unwrap();
        outcome
    });
    let reasons: Vec<_> = outcomes.unwrap().into_iter().map(|(_, it)| it.reason.unwrap()).collect();
    assert_eq!(reasons, ["the database's WAL was reset between the two copies"; 2]);
}
