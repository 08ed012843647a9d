//! Hashes of a text, taken without decoding it.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Text;

impl Text {
    pub fn hash_with(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(self.stored().as_bytes(), seed)
    }

    /// Of the text without its white space, and without what stands in any of these pairs of tags.
    pub fn hash_of_words(&self, seed: u64, left_out: &[(&str, &str)]) -> u64 {
        let mut squeezed = squeeze(self.stored().as_bytes());
        if memchr::memchr(b'<', &squeezed).is_some() {
            left_out.iter().for_each(|&tags| remove(&mut squeezed, tags));
        }
        xxh3_64_with_seed(&squeezed, seed)
    }
}

/// Escaped text without its spaces, tabs and line ends.
fn squeeze(escaped: &[u8]) -> Vec<u8> {
    let mut kept = vec![0; escaped.len()];
    let (mut length, mut at) = (0, 0);
    while let Some(&byte) = escaped.get(at) {
        at += 1;
        if byte == b'\\' {
            let letter = escaped.get(at).copied().unwrap_or_default();
            at += 1;
            kept[length] = letter;
            length += usize::from(!matches!(letter, b'n' | b'r' | b't'));
        } else {
            kept[length] = byte;
            length += usize::from(byte != b' ');
        }
    }
    kept.truncate(length);
    kept
}

fn remove(text: &mut Vec<u8>, (open, close): (&str, &str)) {
    let find = |text: &[u8], tag: &str| memchr::memmem::find(text, tag.as_bytes());
    let (mut kept, mut rest) = (Vec::new(), &text[..]);
    while let Some(start) = find(rest, open) {
        kept.extend(&rest[..start]);
        rest = find(&rest[start..], close).map_or(&[], |end| &rest[start + end + close.len()..]);
    }
    kept.extend(rest);
    *text = kept;
}
