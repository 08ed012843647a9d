//! From JSON escaping to CSV quoting, without decoding in between.

use wide::u8x32;

/// The byte that follows a backslash, to the byte that the two stand for.
const UNESCAPED: [u8; 256] = {
    let mut table = [b'\\'; 256];
    let (letters, meanings) = (b"ntrbf\"", b"\n\t\r\x08\x0c\"");
    let mut index = 0;
    while index < letters.len() {
        table[letters[index] as usize] = meanings[index];
        index += 1;
    }
    table
};

/// Turns canonical JSON escaping into CSV quoting without the outer quotes. A quote is always
/// escaped, so only backslashes matter and the text never grows.
pub fn requote(text: &[u8], out: &mut Vec<u8>) {
    const BLOCK: usize = 32;
    let (mut from, end) = (0, text.len());
    let mut to = out.len();
    out.resize(to + end + 2 * BLOCK, 0);
    let room = out.as_mut_slice();
    while from < end {
        let rest = &text[from..];
        let block = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        // The whole block is copied; what follows its first escape is overwritten next time round.
        room[to..to + BLOCK].copy_from_slice(&block);
        let backslashes = u8x32::from_array(block).simd_eq(u8x32::splat(b'\\')).to_bitmask();
        let plain = (backslashes.trailing_zeros() as usize).min(rest.len());
        (from, to) = (from + plain, to + plain);
        if backslashes == 0 {
            continue;
        }
        let letter = text[from + 1];
        if letter == b'u' {
            let digit = |at: usize| char::from(text[from + at]).to_digit(16).unwrap_or(0) as u8;
            room[to] = digit(4) << 4 | digit(5);
            (from, to) = (from + 6, to + 1);
        } else {
            room[to..to + 2].copy_from_slice(&[UNESCAPED[usize::from(letter)], b'"']);
            (from, to) = (from + 2, to + 1 + usize::from(letter == b'"'));
        }
    }
    out.truncate(to);
}
