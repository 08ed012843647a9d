//! The head of a JSON value, made whole.

use super::Tape;

/// `head` with its open string and brackets closed, less any member that has no value yet.
pub fn close(head: &str) -> Option<String> {
    let (mut closers, mut in_string, mut escape_at) = (Vec::new(), false, None);
    let mut last_member = (0, 0);
    let mut bytes = head.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => {
                let escaped = bytes.next().map(|(_, letter)| letter);
                let width = if escaped == Some(b'u') { 6 } else { 2 };
                escape_at = escape_at.or((at + width > head.len()).then_some(at));
            }
            (b'{' | b'[', false) => {
                closers.push(byte + 2);
                last_member = (at + 1, closers.len());
            }
            (b'}' | b']', false) => {
                closers.pop();
                last_member = (at + 1, closers.len());
            }
            (b',', false) => last_member = (at, closers.len()),
            _ => {}
        }
    }
    let closed = |end: usize, quote: bool, depth: usize| {
        let closers = closers[..depth].iter().rev().map(|&closer| char::from(closer));
        let mut text = head[..end].to_owned();
        text.extend(quote.then_some('"').into_iter().chain(closers));
        Tape::default().parse(&text).is_ok().then_some(text)
    };
    // A number may have lost digits, so it goes with its member.
    let ends_in_number = !in_string && head.ends_with(|last: char| last.is_ascii_digit());
    let whole = closed(escape_at.unwrap_or(head.len()), in_string, closers.len());
    whole.filter(|_| !ends_in_number).or_else(|| closed(last_member.0, false, last_member.1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_cut_anywhere_closes_and_gains_nothing() {
        let whole = r#"{"a":"x\n\u00e9 \"é","b":[{"c":true},{}],"code":127,"d":null}"#;
        for end in (1..=whole.len()).filter(|&end| whole.is_char_boundary(end)) {
            let closed = close(&whole[..end]).unwrap();
            let value: serde_json::Value = serde_json::from_str(&closed).unwrap();
            assert!("x\né \"é".starts_with(value["a"].as_str().unwrap_or_default()), "{closed}");
            assert!(value.get("code").is_none_or(|code| code == 127), "{closed}");
        }
    }
}
