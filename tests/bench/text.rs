//! Invented prose, code and commands, with the escapes and non-ASCII text of real transcripts.

use base64::Engine;
use fastrand::Rng;

const POOL_BYTES: usize = 8 << 20;

/// A session reads the same files again and again, so it draws on this much of a pool.
const WORKING_SET: usize = 480 << 10;

const WORDS: &str = "the to a of and in is for that it with test file on this not error value \
    return name data from be as result path type by new string self config are if user request \
    session change build check update list item state key token client server response message id \
    context handler cache index order invoice total line parse read write open close retry limit \
    timeout queue worker schema column query branch commit merge module import export option \
    default status event stream buffer offset length password secret header route render layout";

const FOREIGN: [&str; 10] =
    ["—", "’s", "→", "✓", "│", "Größe", "café", "注文を確認", "заказ", "🛒"];

/// In a template `@` stands for a word, `#` for a number and `~` for a hash.
const CODE: [&str; 18] = [
    "    let @_@ = self.@.@(&@)?;",
    "\tif err := @.@(ctx, \"@\"); err != nil {",
    "\t\treturn fmt.Errorf(\"@ @: %w\", err)",
    "    }",
    "\t}",
    "",
    "def @_@(self, @, @=None):",
    "        \"@_@\": \"@\",",
    "src/@/@.rs:#:    pub fn @(&self) -> Result<@> {",
    "   #\t  const @ = await @.@(\"/@/@\");",
    "// @ @ @ @ @ @ @ @",
    "test @::@_@_@ ... ok",
    "~ @ @ @ @",
    "-rw-r--r-- 1 dev1 dev1 # Mar  2 09:12 @_@.go",
    "import { @, @ } from \"./@\";",
    "+    assert_eq!(@.@(), \"@\\n\");",
    "See https://docs.example.com/@/@ for @ @.",
    "        \"\"\"@ @ @ @ @.\"\"\"",
];

const PROSE: [&str; 5] = [
    "I @ @ @ @ @ @, @ @ @ `@_@` @ @ @ @.",
    "The @ @ @ @ \"@ @\" @ @ @ @ @ @ @ @ @ @.",
    "- `src/@/@.rs`: @ @ @ @ @ @",
    "**@ @ @**",
    "",
];

const COMMANDS: [&str; 11] = [
    "rg -n \"@_@|@\" src/@ -g '*.rs'",
    "sed -n '#,#p' src/@/@.rs",
    "nl -ba src/@/@_@.go | sed -n '#,#p'",
    "git status --short && git diff --stat",
    "git log --oneline -# -- src/@",
    "cargo test -p @ @_@ 2>&1 | tail -#",
    "go test ./@/... -run 'Test@' -count=1",
    "ls -la @/@",
    "cat docs/@-@.md",
    "npm run @ -- --@",
    "find . -name '*@*' -not -path './node_modules/*' | head -#",
];

/// A size in bytes, log-normal but for a ceiling.
#[derive(Clone, Copy)]
pub struct Size {
    median: f64,
    mean: f64,
    max: f64,
}

pub const fn size(median: u32, mean: u32, max: u32) -> Size {
    Size { median: median as f64, mean: mean as f64, max: max as f64 }
}

impl Size {
    pub fn draw(self, rng: &mut Rng) -> usize {
        let sigma = (2.0 * (self.mean / self.median).ln()).sqrt();
        let normal =
            (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
        (self.median * (sigma * normal).exp()).min(self.max) as usize
    }
}

pub struct Corpus {
    words: Vec<&'static str>,
    code: String,
    prose: String,
    base64: String,
}

impl Corpus {
    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut noise = vec![0; POOL_BYTES];
        rng.fill(&mut noise);
        let mut corpus = Self {
            words: WORDS.split_whitespace().collect(),
            code: String::new(),
            prose: String::new(),
            base64: base64::prelude::BASE64_STANDARD.encode(noise),
        };
        corpus.code = corpus.pool(&CODE, 170, rng);
        corpus.prose = corpus.pool(&PROSE, 10, rng);
        corpus
    }

    /// Lines made from `templates`, of which one in `rarity` has something that is not ASCII.
    fn pool(&self, templates: &[&str], rarity: u32, rng: &mut Rng) -> String {
        let mut pool = String::new();
        while pool.len() < POOL_BYTES {
            pool += &self.fill(rng.choice(templates).unwrap(), rng);
            if rng.u32(..rarity) == 0 {
                pool.extend([" ", rng.choice(FOREIGN).unwrap()]);
            }
            pool.push('\n');
        }
        pool
    }

    fn fill(&self, template: &str, rng: &mut Rng) -> String {
        let mut text = String::new();
        for letter in template.chars() {
            match letter {
                // Early words are the frequent ones.
                '@' => text += self.words[(rng.f64().powi(2) * self.words.len() as f64) as usize],
                '#' => text += &rng.u32(1..400).to_string(),
                '~' => text += &format!("{:07x}", rng.u32(..1 << 28)),
                _ => text.push(letter),
            }
        }
        text
    }

    pub fn writer(&self, seed: u64) -> Writer<'_> {
        let mut rng = Rng::with_seed(seed);
        let start = rng.usize(..POOL_BYTES - WORKING_SET);
        Writer { corpus: self, start, rng }
    }
}

/// The text of one session.
pub struct Writer<'a> {
    corpus: &'a Corpus,
    start: usize,
    pub rng: Rng,
}

impl<'a> Writer<'a> {
    pub fn code(&mut self, size: Size) -> &'a str {
        self.cut(&self.corpus.code, size)
    }

    pub fn prose(&mut self, size: Size) -> &'a str {
        self.cut(&self.corpus.prose, size)
    }

    /// Real commands have 80 bytes on average, which takes two of these.
    pub fn command(&mut self) -> String {
        let template = self.rng.choice(COMMANDS).unwrap();
        let first = self.fill(template);
        if self.rng.f64() < 0.47 { format!("{first} && {}", self.command()) } else { first }
    }

    pub fn path(&mut self) -> String {
        self.fill("src/@/@_@.rs")
    }

    pub fn fill(&mut self, template: &str) -> String {
        self.corpus.fill(template, &mut self.rng)
    }

    pub fn base64(&mut self, bytes: usize) -> &'a str {
        let start = self.rng.usize(..self.corpus.base64.len() - bytes);
        &self.corpus.base64[start..start + bytes]
    }

    /// Never blank, since a blank message is no event.
    fn cut(&mut self, pool: &'a str, size: Size) -> &'a str {
        let length = size.draw(&mut self.rng).clamp(12, WORKING_SET - 1);
        let start = pool.floor_char_boundary(self.start + self.rng.usize(..WORKING_SET - length));
        let rest = pool[start..].trim_start();
        &rest[..rest.floor_char_boundary(length)]
    }
}
