//! Finds the end of a JSON string and checks its escapes, many bytes at a time.

use wide::u8x16;

use super::scan::Kind;

/// One bit for each byte of a block.
#[derive(Clone, Copy, Default)]
struct Masks {
    backslashes: u64,
    /// Quotes, control characters, and the places past the end of the input.
    ends: u64,
    /// The bytes that make nearly all escapes: `n`, `t`, a quote and a backslash.
    usual: u64,
}

/// Reads from just after an opening quote to just after the closing one.
#[inline(always)]
pub fn read_string(bytes: &[u8], start: usize) -> Result<(Kind, usize), usize> {
    // Keys and most values are short, and have no escape.
    if let Some(block) = bytes.get(start..).and_then(<[u8]>::first_chunk::<32>) {
        let masks = Masks::of(block);
        let stop = start + (masks.backslashes | masks.ends).trailing_zeros() as usize;
        if stop < start + 32 && bytes[stop] == b'"' {
            return Ok((Kind::Plain, stop + 1));
        }
    }
    read_any_string(bytes, start)
}

fn read_any_string(bytes: &[u8], mut block: usize) -> Result<(Kind, usize), usize> {
    let (mut kind, mut backslashes, mut escapes_next) = (Kind::Plain, 0, false);
    loop {
        let masks = Masks::at(bytes, block);
        let escaped = escaped(masks.backslashes, &mut escapes_next);
        let mut stops = masks.ends & !escaped | escaped & !masks.usual;
        while stops != 0 {
            let (at, before) = (block + stops.trailing_zeros() as usize, stops ^ (stops - 1));
            if escaped & stops & before != 0 {
                kind = kind.max(read_escape(bytes, at)?);
            } else if bytes.get(at) == Some(&b'"') {
                let has_escape = backslashes | masks.backslashes & before != 0;
                return Ok((if has_escape { kind.max(Kind::Escaped) } else { kind }, at + 1));
            } else {
                // An unescaped control character, such as the NULs that a torn write leaves.
                return Err(at);
            }
            stops &= !before;
        }
        backslashes |= masks.backslashes;
        block += 64;
    }
}

/// The bytes that a backslash escapes. `escapes_next` carries that from one block to the next.
///
/// In a run of backslashes every second one is itself escaped. The subtraction borrows along each
/// run, which tells the runs that start on an even bit from the others without a branch.
#[inline(always)]
fn escaped(backslashes: u64, escapes_next: &mut bool) -> u64 {
    const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;
    let first = u64::from(*escapes_next);
    let runs = backslashes & !first;
    let openers_and_letters = (runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS;
    *escapes_next = (openers_and_letters & backslashes) >> 63 == 1;
    openers_and_letters ^ (backslashes | first)
}

impl Masks {
    /// Of the 64 bytes at `at`.
    #[inline(always)]
    fn at(bytes: &[u8], at: usize) -> Self {
        let rest = bytes.get(at..).unwrap_or_default();
        rest.first_chunk::<64>().map_or_else(|| Self::of_end(bytes, rest), Self::of)
    }

    /// Of the `rest` of `bytes`, which is less than a block.
    fn of_end(bytes: &[u8], rest: &[u8]) -> Self {
        let Some(last) = bytes.last_chunk::<64>().filter(|_| !rest.is_empty()) else {
            let mut padded = [0; 64];
            padded[..rest.len()].copy_from_slice(rest);
            return Self::of(&padded);
        };
        let (masks, passed) = (Self::of(last), 64 - rest.len());
        Self {
            backslashes: masks.backslashes >> passed,
            ends: masks.ends >> passed | u64::MAX << rest.len(),
            usual: masks.usual >> passed,
        }
    }

    #[inline(always)]
    fn of<const BYTES: usize>(block: &[u8; BYTES]) -> Self {
        let mut masks = Self::default();
        for (index, lane) in block.as_chunks().0.iter().enumerate() {
            let lane = u8x16::from_array(*lane);
            let equals = |byte| lane.simd_eq(u8x16::splat(byte));
            let bits = |found: u8x16| u64::from(found.to_bitmask()) << (16 * index);
            let (backslashes, quotes) = (equals(b'\\'), equals(b'"'));
            masks.backslashes |= bits(backslashes);
            masks.ends |= bits(quotes | lane.min(u8x16::splat(0x1f)).simd_eq(lane));
            masks.usual |= bits(backslashes | quotes | equals(b'n') | equals(b't'));
        }
        masks
    }
}

/// Checks the escape whose letter is at `at`.
fn read_escape(bytes: &[u8], at: usize) -> Result<Kind, usize> {
    match *bytes.get(at).ok_or(at)? {
        b'"' | b'\\' | b'n' | b't' | b'r' | b'b' | b'f' => Ok(Kind::Escaped),
        b'/' => Ok(Kind::Loose),
        b'u' => match *bytes.get(at + 1..at + 5).ok_or(bytes.len())? {
            [b'0', b'0', b'0', b'8' | b'9' | b'a' | b'c' | b'd'] => Ok(Kind::Loose),
            [b'0', b'0', b'0' | b'1', b'0'..=b'9' | b'a'..=b'f'] => Ok(Kind::Escaped),
            ref digits if digits.iter().all(u8::is_ascii_hexdigit) => Ok(Kind::Loose),
            _ => Err(at),
        },
        _ => Err(at),
    }
}
