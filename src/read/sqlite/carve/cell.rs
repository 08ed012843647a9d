//! One record in a page. Every length in it is untrusted.

use smallvec::SmallVec;

use crate::read::sqlite::{Layout, Record, Value, u32_at};

const MAX_COLUMNS: usize = 96;
/// SQLite's own limit on a value.
const MAX_PAYLOAD: usize = 1_000_000_000;
/// Below this, a cell's payload length takes one byte.
const SHORT_PAYLOAD: usize = 128;
/// Data that overwrote a record can start with up to this many bytes that look like text.
const DISGUISED: usize = 8;

/// How much of a record's header is gone. A freeblock overwrites a cell's first four bytes: its
/// length, its rowid, often the length of its header and in a short record the first type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    Nothing,
    /// The header's length is lost, so the number of values is unknown.
    Length,
    FirstType,
}

/// Where a record's parts lie in its page.
#[derive(Clone, Debug)]
pub struct Cell {
    /// The first serial type that is left.
    pub types_at: usize,
    pub first_type_lost: bool,
    pub types: SmallVec<[u64; 16]>,
    pub body_at: usize,
    /// The end of the part of the body that is kept in this page.
    pub local_end: usize,
    /// How many bytes more are in overflow pages.
    pub spilled: usize,
    payload: usize,
}

impl Cell {
    /// The cell that a table leaf points to at `at`.
    pub fn pointed_to(page: &[u8], at: usize, layout: &Layout) -> Option<Self> {
        let (payload, at) = varint(page, at)?;
        let (_rowid, at) = varint(page, at)?;
        let (header, types_at) = varint(page, at)?;
        let mut types = SmallVec::new();
        let mut body_at = types_at;
        while ((body_at - at) as u64) < header {
            body_at = push_type(page, body_at, layout, &mut types)?;
        }
        let cell = Self::new(page, types_at, false, types, body_at)?;
        let fits = cell.types.len() >= layout.required && cell.payload as u64 == payload;
        fits.then_some(cell)
    }

    /// Reconstructs a cell whose start is lost and whose serial types begin at `types_at`. Returns
    /// the likeliest reading that `is_right` accepts.
    pub fn guessed(
        page: &[u8],
        types_at: usize,
        lost: Lost,
        layout: &Layout,
        mut is_right: impl FnMut(&Self) -> bool,
    ) -> Option<Self> {
        let first_type_lost = lost == Lost::FirstType;
        let mut types = SmallVec::<[u64; 16]>::new();
        if first_type_lost {
            types.push(layout.first_type?);
        }
        let stated_end = types_at - 1 + usize::from(page[types_at - 1]);
        let (mut at, mut ends) = (types_at, SmallVec::<[(usize, usize); 16]>::new());
        while at < stated_end && !first_type_lost
            || lost != Lost::Nothing && types.len() < layout.names.len()
        {
            let Some(next) = push_type(page, at, layout, &mut types) else { break };
            at = next;
            if types.len() >= layout.required {
                ends.push((types.len(), at));
            }
        }
        let stated = ends.iter().filter(|(_, end)| *end == stated_end);
        let others = ends
            .iter()
            .rev()
            .filter(|(count, _)| lost != Lost::Nothing && *count <= layout.names.len());
        let cells = stated.chain(others).filter_map(|&(count, end)| {
            Self::new(page, types_at, first_type_lost, types[..count].into(), end)
        });
        let mut possible = cells.filter(|cell| !first_type_lost || cell.payload < SHORT_PAYLOAD);
        possible.find(|cell| is_right(cell))
    }

    /// Reads a cell again, from the position and number of values that were recorded when it was
    /// found.
    pub fn again(
        page: &[u8],
        at: usize,
        lost: bool,
        count: usize,
        layout: &Layout,
    ) -> Option<Self> {
        let mut types = SmallVec::from_iter(layout.first_type.filter(|_| lost));
        let mut body_at = at;
        while types.len() < count {
            body_at = push_type(page, body_at, layout, &mut types)?;
        }
        Self::new(page, at, lost, types, body_at)
    }

    fn new(
        page: &[u8],
        types_at: usize,
        first_type_lost: bool,
        types: SmallVec<[u64; 16]>,
        body_at: usize,
    ) -> Option<Self> {
        let body = types.iter().try_fold(0usize, |sum, &kind| sum.checked_add(width(kind)))?;
        let listed = body_at - types_at + usize::from(first_type_lost);
        let header = listed + if listed < 127 { 1 } else { 2 };
        let payload = body.checked_add(header).filter(|&payload| payload <= MAX_PAYLOAD)?;
        let local = local_payload(payload, page.len());
        let local_end = body_at + local.checked_sub(header)?;
        let spilled = payload - local;
        let cell = Self { types_at, first_type_lost, types, body_at, local_end, spilled, payload };
        (cell.end() <= page.len()).then_some(cell)
    }

    pub fn end(&self) -> usize {
        self.local_end + if self.spilled > 0 { 4 } else { 0 }
    }

    pub fn first_overflow(&self, page: &[u8]) -> u32 {
        u32_at(page, self.local_end)
    }

    /// Where the intact part of the record ends: at `limit`, or where a text value stops being
    /// valid text.
    pub fn intact_until(&self, page: &[u8], limit: usize) -> usize {
        let local = &page[..self.local_end.min(limit).max(self.body_at)];
        let flaw = self.first_flaw(&local[self.body_at..]).map(|flaw| self.body_at + flaw);
        let cut = flaw.or((limit < self.end()).then_some(limit));
        cut.map_or(self.end(), |cut| cut.saturating_sub(DISGUISED).max(self.body_at))
    }

    /// The first place in `body`, which can end early, where a text value holds what is no text.
    pub fn first_flaw(&self, body: &[u8]) -> Option<usize> {
        let mut at = 0;
        for &kind in &self.types {
            let end = (at + width(kind)).min(body.len());
            if kind >= 13 && kind % 2 == 1 {
                let text = at + text_len(&body[at..end]);
                let ends_mid_character = end == body.len()
                    && str::from_utf8(&body[text..end])
                        .is_err_and(|e| e.valid_up_to() == 0 && e.error_len().is_none());
                if text < end && !ends_mid_character {
                    return Some(text);
                }
            }
            at = end;
        }
        None
    }

    /// Decodes `body`, which may be cut short, and passes the record to `read`.
    pub fn read<T>(&self, body: &[u8], layout: &Layout, read: impl FnOnce(&Record) -> T) -> T {
        let (mut values, mut rest, mut cut) = (SmallVec::<[Value; 16]>::new(), body, None);
        for (column, &kind) in self.types.iter().enumerate() {
            let Some((bytes, after)) = rest.split_at_checked(width(kind)) else {
                let head = &rest[..text_len(rest)];
                values.extend((kind >= 12 && !head.is_empty()).then_some(Value::Bytes(head)));
                cut = Some(column);
                break;
            };
            values.push(value(kind, bytes));
            rest = after;
        }
        read(&Record { rowid: None, columns: &layout.names, values: &values, cut })
    }
}

/// How many bytes at the start of `bytes` are UTF-8 with no controls but tab, line ends and escape.
pub fn text_len(bytes: &[u8]) -> usize {
    let is_control = |byte: u8| (byte < 0x20) & !matches!(byte, b'\t' | b'\n' | b'\r' | 0x1b);
    let clean = skip_until(bytes, is_control);
    simdutf8::compat::from_utf8(&bytes[..clean]).map_or_else(|flaw| flaw.valid_up_to(), str::len)
}

/// The place of the first byte that `is_wanted`, else the length. Written so that it vectorises.
pub fn skip_until(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> usize {
    let has_none =
        |block: &&[u8; 32]| !block.iter().fold(false, |any, &byte| any | is_wanted(byte));
    let from = 32 * bytes.as_chunks::<32>().0.iter().take_while(has_none).count();
    from + bytes[from..].iter().take_while(|&&byte| !is_wanted(byte)).count()
}

fn push_type(
    page: &[u8],
    at: usize,
    layout: &Layout,
    types: &mut SmallVec<[u64; 16]>,
) -> Option<usize> {
    let (kind, next) = varint(page, at)?;
    let fits = types.len() < MAX_COLUMNS && kind <= 2 * MAX_PAYLOAD as u64;
    (fits && layout.admits(types.len(), kind)).then(|| {
        types.push(kind);
        next
    })
}

/// The number at `at`, and where it ends.
fn varint(bytes: &[u8], mut at: usize) -> Option<(u64, usize)> {
    let mut number = 0;
    for _ in 0..8 {
        let byte = *bytes.get(at)?;
        (number, at) = (number << 7 | u64::from(byte & 0x7f), at + 1);
        if byte < 0x80 {
            return Some((number, at));
        }
    }
    Some((number << 8 | u64::from(*bytes.get(at)?), at + 1))
}

fn width(serial_type: u64) -> usize {
    match serial_type {
        0..=4 => serial_type as usize,
        5 => 6,
        6 | 7 => 8,
        8..=11 => 0,
        _ => (serial_type as usize - 12) / 2,
    }
}

fn value(serial_type: u64, bytes: &[u8]) -> Value<'_> {
    let number = || {
        let sign = -i64::from(bytes[0] >> 7);
        bytes.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte))
    };
    match serial_type {
        0 => Value::Null,
        1..=6 => Value::Int(number()),
        7 => Value::Real(f64::from_bits(number() as u64)),
        8 | 9 => Value::Int(serial_type as i64 - 8),
        _ => Value::Bytes(bytes),
    }
}

/// How much of a payload a table leaf keeps, by the rule of SQLite's file format.
fn local_payload(payload: usize, usable: usize) -> usize {
    let (most, least) = (usable - 35, (usable - 12) * 32 / 255 - 23);
    if payload <= most {
        return payload;
    }
    Some(least + (payload - least) % (usable - 4)).filter(|&local| local <= most).unwrap_or(least)
}
