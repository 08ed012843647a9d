//! What a session does to its project: patches, here-documents, commits and requests. The sizes and
//! odds are those of the 6,002 tool calls in 67 real rollouts.

use crate::agent::Change;
use crate::text::{Size, Writer, size};

const NEW_FILE: Size = size(4_000, 5_600, 26_000);
const HERE_DOCUMENT: Size = size(550, 700, 2_300);
const ADDED_IN_A_HUNK: Size = size(110, 230, 8_000);
const SUBJECT: &str = "@ @ @ @ @ @";
const PYTHON: &str = "for @ in json.load(open(\"@.json\"))[\"@\"]:\n    print(@[\"@_@\"], #)\n";

pub struct Project {
    pub folder: String,
    /// The files that the session has written, each with its present text.
    files: Vec<(String, String)>,
}

impl Project {
    pub fn new(folder: &str) -> Self {
        Self { folder: folder.to_owned(), files: Vec::new() }
    }

    /// Changes one file, and has `record` write that down.
    pub fn edit<T>(&mut self, text: &mut Writer, record: impl FnOnce(&str, Change) -> T) -> T {
        let own = text.rng.choice(0..self.files.len());
        match (text.rng.u32(..100), own) {
            (0..9, _) => {
                let (path, contents) = self.add(text, NEW_FILE);
                record(path, Change::Add(contents))
            }
            (9..12, Some(index)) => {
                let (path, contents) = self.files.swap_remove(index);
                record(&path, Change::Delete(&contents))
            }
            (12..55, Some(index)) => {
                let (path, contents) = &mut self.files[index];
                record(path, Change::Update(&update(contents, text)))
            }
            // A file that was there before the session.
            _ => {
                let mut contents = text.code(NEW_FILE).to_owned();
                record(&text.path(), Change::Update(&update(&mut contents, text)))
            }
        }
    }

    /// About one time in twenty, a command that does more than look or build, with its output.
    pub fn command_with_effect(&mut self, text: &mut Writer) -> Option<(String, String)> {
        Some(match text.rng.u32(..2_000) {
            0..8 => {
                let (path, contents) = self.add(text, HERE_DOCUMENT);
                (format!("cat > {path} <<'EOF'\n{contents}EOF"), String::new())
            }
            8..28 => {
                let program = text.fill(&PYTHON.repeat(6));
                (format!("python3 - <<'PY'\nimport json\n{program}PY"), text.fill("@ #\n@ #\n"))
            }
            28..72 => {
                let (subject, hash) = (text.fill(SUBJECT), text.fill("~"));
                let counts = text.fill(" # files changed, # insertions(+), # deletions(-)");
                let command = format!("git add -A && git commit -m \"{subject}\"");
                (command, format!("[main {hash}] {subject}\n{counts}\n"))
            }
            72..84 => {
                let output = "To https://git.example.com/shop/@.git\n   ~..~  main -> main\n";
                ("git push origin main".to_owned(), text.fill(output))
            }
            84..88 => ("git fetch origin".to_owned(), String::new()),
            88..101 => (format!("rm -f {}", text.path()), String::new()),
            101 => (text.fill("curl -fsS https://@.example.com/@/@"), text.fill("{\"@\": #}\n")),
            102 => (text.fill("npm install @-@"), text.fill("added # packages in 2s\n")),
            _ => return None,
        })
    }

    fn add(&mut self, text: &mut Writer, size: Size) -> &(String, String) {
        let path = text.path();
        self.files.retain(|(known, _)| *known != path);
        self.files.push((path, format!("{}\n", text.code(size).trim_end())));
        self.files.last().unwrap()
    }
}

/// Replaces a line in each of a few stretches of `contents`, and returns the unified diff.
fn update(contents: &mut String, text: &mut Writer) -> String {
    let old: Vec<_> = contents.lines().collect();
    let (mut new, mut diff) = (Vec::<&str>::new(), String::new());
    let length = old.len().div_ceil(text.rng.usize(1..=5)).max(7);
    for (index, stretch) in old.chunks(length).enumerate() {
        let at = text.rng.usize(..=stretch.len().saturating_sub(7));
        let (before, rest) = stretch[at..].split_at(3.min(stretch.len() - at - 1));
        let after = &rest[1..rest.len().min(4)];
        let added: Vec<_> = text.code(ADDED_IN_A_HUNK).lines().collect();
        // A few short lines can occur earlier too, and the patch would then apply there.
        if stretch.len() >= 7 || index == 0 {
            let (kept, start) = (before.len() + after.len(), new.len() + at + 1);
            let old_start = index * length + at + 1;
            diff += &format!("@@ -{old_start},{} +{start},{} @@\n", kept + 1, kept + added.len());
            for (mark, lines) in [(" ", before), ("-", &rest[..1]), ("+", &added), (" ", after)] {
                diff.extend(lines.iter().flat_map(|line| [mark, line, "\n"]));
            }
            new.extend([&stretch[..at], before, &added, &rest[1..]].concat());
        } else {
            new.extend(stretch);
        }
    }
    *contents = new.join("\n") + "\n";
    diff
}
