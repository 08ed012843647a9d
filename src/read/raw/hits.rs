//! Where in a chunk something can start. Every byte of an input passes through here.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{CHUNK_BYTES, SECTOR_BYTES, frame};
use crate::catalog::raw::{RAW, RecordSign, Role};
use crate::read::sqlite::scattered;

/// Nearly any stretch of binary data of this length has a byte that no text has.
const BINARY_WITHIN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hit {
    Record,
    Page,
    Frame,
}

/// `window` is a chunk and some of what follows it. The hits of each kind are in order.
pub fn in_chunk(window: &[u8]) -> impl Iterator<Item = (usize, Hit)> {
    static OBJECT: LazyLock<Finder> = LazyLock::new(|| Finder::new(b"{\""));
    let objects = OBJECT.find_iter(&window[..window.len().min(CHUNK_BYTES + 1)]);
    let records = objects.filter(|&at| starts_record(window, at));
    let pages = scattered::leaves(window).take_while(|&at| at < CHUNK_BYTES);
    (records.map(|at| (at, Hit::Record)))
        .chain(pages.map(|at| (at, Hit::Page)))
        .chain(frames(window).map(|at| (at, Hit::Frame)))
}

pub fn frames(window: &[u8]) -> impl Iterator<Item = usize> {
    static FRAME: LazyLock<Finder> = LazyLock::new(|| Finder::new(&frame::MAGIC));
    FRAME.find_iter(&window[..window.len().min(CHUNK_BYTES + frame::MAGIC.len() - 1)])
}

/// An object that other text leads up to is a part of that text, or is quoted by it.
fn starts_record(window: &[u8], at: usize) -> bool {
    let can_start = |sign: &RecordSign| sign.role != Role::Continues;
    let sign = || RAW.record(&window[at..]).filter(|sign| can_start(sign));
    match window[..at] {
        _ if (at as u64).is_multiple_of(SECTOR_BYTES) => sign().is_some(),
        [.., b'['] | [.., b',', b' '] => sign().is_some_and(|sign| sign.element),
        // The end of a ", " that began in the sector before.
        [.., b' '] if (at as u64 - 1).is_multiple_of(SECTOR_BYTES) => {
            sign().is_some_and(|sign| sign.element)
        }
        // In memory, a line can follow any bytes. Some of those are letters by chance.
        [.., b'\t' | b' '..=b'~'] if !is_after_binary(&window[..at]) => false,
        _ => sign().is_some_and(|sign| !sign.element),
    }
}

fn is_after_binary(before: &[u8]) -> bool {
    let is_binary = |&byte: &u8| byte < b'\t' || (0x0e..b' ').contains(&byte) || byte >= 0xf8;
    !before.last().is_some_and(|last| br#":,["'`"#.contains(last))
        && before.iter().rev().take(BINARY_WITHIN).any(is_binary)
}
