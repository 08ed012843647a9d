//! Where in a chunk something can start. Every byte of an input passes through here.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{CHUNK_BYTES, SECTOR_BYTES, frame};
use crate::catalog::raw::{RAW, RecordSign, Role};
use crate::read::sqlite::carve::text_len;
use crate::read::sqlite::scattered;

/// Nearly any binary data of this length is no valid text.
pub const LEAD_BYTES: usize = 12;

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

/// An object that other text leads up to is a part of that text, unless more records follow it.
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
        _ if !is_in_text(&window[..at]) => sign().is_some_and(|sign| !sign.element),
        [.., b':' | b',' | b'"'] => false,
        _ => sign().is_some_and(|sign| !sign.element) && has_next_line(&window[at..]),
    }
}

fn has_next_line(bytes: &[u8]) -> bool {
    let end = memchr::memchr(b'\n', bytes);
    end.is_some_and(|end| bytes[..end].ends_with(b"}") && RAW.record(&bytes[end + 1..]).is_some())
}

/// Whether what follows `before` is in the middle of a line of text. In memory, a record can follow
/// any bytes, of which the last few are letters by chance.
pub fn is_in_text(before: &[u8]) -> bool {
    let reach = match before.last() {
        Some(b':' | b',' | b'[' | b'"' | b'\'' | b'`') => LEAD_BYTES / 2,
        Some(b'\t' | b' '..=b'~') => LEAD_BYTES,
        _ => return false,
    };
    let lead = &before[before.len().saturating_sub(reach)..];
    // It can start inside a character.
    let start = lead.iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count();
    text_len(&lead[start..]) == lead.len() - start
}
