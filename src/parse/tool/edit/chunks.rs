//! Applies the chunks that follow a patch's `*** Update File:`.
//!
//! The agent has two ways to update a file, and no transcript says which was set. The older one
//! rewrites each line that a chunk covers, and the newer one preserves line endings and context.
//! There is a result only where the two agree.

use super::Budget;

#[derive(Default)]
struct Chunk<'a> {
    /// What follows `@@`: a line that comes somewhere before the chunk.
    heading: Option<&'a str>,
    old: Vec<&'a str>,
    new: Vec<&'a str>,
    /// Which of `old` are context, by index.
    context: Vec<usize>,
    is_at_end: bool,
}

/// The lines of the file before the update, and how far the chunks have come in them.
struct Search<'a> {
    lines: Vec<&'a str>,
    from: usize,
    budget: Budget,
}

enum Found {
    At(usize),
    Nowhere,
}

/// The agent searches the rest of the file with each of these before it tries the next.
const COMPARISONS: [fn(&str, &str) -> bool; 4] = [
    |one, other| one == other,
    |one, other| one.trim_end() == other.trim_end(),
    |one, other| one.trim() == other.trim(),
    |one, other| one.trim().chars().map(to_ascii).eq(other.trim().chars().map(to_ascii)),
];

pub fn apply(body: &str, before: &str) -> Option<String> {
    // Only the newer way takes a carriage return for a line's end.
    if before.contains('\r') {
        return None;
    }
    let mut search = Search { lines: before.lines().collect(), from: 0, budget: Budget::new() };
    let (mut after, mut copied) = (Vec::new(), 0);
    for mut chunk in parse(body)? {
        let start = search.place(&mut chunk)?;
        // There is no such range if this chunk lies before the last, and releases differ on that.
        after.extend(search.lines.get(copied..start)?);
        after.extend(chunk.new);
        copied = start + chunk.old.len();
    }
    after.extend(&search.lines[copied..]);
    // Only the older way drops an empty last line.
    if after.last() == Some(&"") {
        return None;
    }
    Some(after.into_iter().flat_map(|line| [line, "\n"]).collect())
}

fn parse(body: &str) -> Option<Vec<Chunk<'_>>> {
    // Older releases skip a blank first line, and newer ones take it for context.
    if body.lines().next()?.trim().is_empty() {
        return None;
    }
    let mut chunks = Vec::new();
    if !body.starts_with("@@") {
        chunks.push(Chunk::default());
    }
    for line in body.lines() {
        if line == "@@" {
            chunks.push(Chunk::default());
        } else if let Some(heading) = line.strip_prefix("@@ ") {
            // Only older releases search for the spaces at its end too.
            if line != line.trim_end() {
                return None;
            }
            chunks.push(Chunk { heading: Some(heading), ..Chunk::default() });
        } else {
            chunks.last_mut()?.add_line(line)?;
        }
    }
    chunks.iter().all(|chunk| chunk.old.len() + chunk.new.len() > 0).then_some(chunks)
}

impl<'a> Chunk<'a> {
    fn add_line(&mut self, line: &'a str) -> Option<()> {
        if self.is_at_end {
            return line.trim().is_empty().then_some(());
        }
        // An empty line is context that has lost its space.
        match if line.is_empty() { (" ", "") } else { line.split_at_checked(1)? } {
            ("+", added) => self.new.push(added),
            ("-", removed) => self.old.push(removed),
            (" ", context) => {
                self.context.push(self.old.len());
                self.old.push(context);
                self.new.push(context);
            }
            _ if line.trim_end() == "*** End of File" => self.is_at_end = true,
            _ => return None,
        }
        Some(())
    }
}

impl Search<'_> {
    /// The index of the line at which `chunk` starts. It may lose an empty last line to fit.
    fn place(&mut self, chunk: &mut Chunk) -> Option<usize> {
        if let Some(heading) = chunk.heading {
            let Found::At(index) = self.find(&[heading], false)? else { return None };
            self.from = index + 1;
        }
        // Lines without context go to the end, even under a heading. If the last line is empty,
        // the older way puts them before it.
        if chunk.old.is_empty() {
            return (self.lines.last() != Some(&"")).then_some(self.lines.len());
        }
        let mut found = self.find(&chunk.old, chunk.is_at_end)?;
        // Models write the file's last line feed as one more empty line.
        if matches!(found, Found::Nowhere) && chunk.old.pop_if(|last| last.is_empty()).is_some() {
            chunk.new.pop_if(|last| last.is_empty());
            found = self.find(&chunk.old, chunk.is_at_end)?;
        }
        let Found::At(start) = found else { return None };
        // Of context that matches only loosely, the older way writes the patch's spelling.
        let is_exact = |&index: &usize| {
            chunk.old.get(index).is_none_or(|context| *context == self.lines[start + index])
        };
        if start < self.from || !chunk.context.iter().all(is_exact) {
            return None;
        }
        self.from = start + chunk.old.len();
        Some(start)
    }

    /// `None` if the search takes too long.
    fn find(&mut self, wanted: &[&str], is_at_end: bool) -> Option<Found> {
        if wanted.is_empty() {
            return Some(Found::At(self.from));
        }
        let Some(last) = self.lines.len().checked_sub(wanted.len()) else {
            return Some(Found::Nowhere);
        };
        let first = if is_at_end { last } else { self.from };
        for is_same in COMPARISONS {
            'starts: for start in first..=last {
                for (line, wanted) in self.lines[start..].iter().zip(wanted) {
                    self.budget.spend(1 + line.len() + wanted.len())?;
                    if !is_same(line, wanted) {
                        continue 'starts;
                    }
                }
                return Some(Found::At(start));
            }
        }
        Some(Found::Nowhere)
    }
}

/// Typographic dashes, quotes and spaces match their plain forms.
fn to_ascii(letter: char) -> char {
    match letter {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    }
}
