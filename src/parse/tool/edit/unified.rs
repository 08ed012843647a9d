//! Applies the unified diff of a `FileChange`. The agent computed it from the file itself, so it
//! must fit exactly.

const NO_NEWLINE: &str = "\\ No newline at end of file\n";

pub fn apply(diff: &str, before: &str) -> Option<String> {
    let old: Vec<&str> = lines(before).collect();
    let (mut new, mut copied) = (Vec::new(), 0);
    let mut diff = lines(diff).peekable();
    while let Some(header) = diff.next() {
        let ranges = header.strip_prefix("@@ -")?.strip_suffix(" @@\n")?.split_once(" +")?;
        let (old_range, new_range) = (range(ranges.0)?, range(ranges.1)?);
        new.extend(old.get(copied..old_range.start)?);
        copied = old_range.start;
        // A hunk has context, so it covers no old line only if the file was empty.
        if new.len() != new_range.start || old_range.is_empty() != old.is_empty() {
            return None;
        }
        while let Some(line) = diff.next_if(|line| !line.starts_with('@')) {
            let (sign, mut line) = line.split_at_checked(1)?;
            // A diff's own last line has an ending too, unless the diff was cut short.
            if !has_ending(line) {
                return None;
            }
            if diff.next_if_eq(&NO_NEWLINE).is_some() {
                line = line.strip_suffix('\n')?;
            }
            match sign {
                "+" => {}
                " " | "-" if old.get(copied) == Some(&line) => copied += 1,
                _ => return None,
            }
            if sign != "-" {
                new.push(line);
            }
        }
        if copied != old_range.end || new.len() != new_range.end {
            return None;
        }
    }
    new.extend(&old[copied..]);
    new.iter().rev().skip(1).all(|line| has_ending(line)).then(|| new.concat())
}

/// The indexes of the lines that `start,count` or `start` names.
fn range(numbers: &str) -> Option<std::ops::Range<usize>> {
    let (start, count) = numbers.split_once(',').unwrap_or((numbers, "1"));
    let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
    // Lines count from 1, but an empty range names the line before it.
    let start = if count == 0 { start } else { start.checked_sub(1)? };
    Some(start..start.checked_add(count)?)
}

/// Each line with its ending. For the agent's diffs, a lone carriage return is one too.
fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = match memchr::memchr2(b'\r', b'\n', text.as_bytes()) {
            Some(at) if text[at..].starts_with("\r\n") => at + 2,
            Some(at) => at + 1,
            None => text.len(),
        };
        let line;
        (line, text) = text.split_at(end);
        (!line.is_empty()).then_some(line)
    })
}

fn has_ending(line: &str) -> bool {
    line.ends_with(['\r', '\n'])
}
