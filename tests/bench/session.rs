//! An ordinary session. The sizes and odds reproduce the mix of 85 real rollouts from public
//! repositories, which `docs/benchmark.md` lists.

use serde_json::json;

use crate::agent::{Client, Format, MINUTE, MONDAY, Setup, Thread};
use crate::project::Project;
use crate::script;
use crate::text::{Corpus, Size, Writer, size};

pub const ROLLOUT: Size = size(230_000, 620_000, 4_100_000);
/// The last turn adds the rest of 50 KB.
pub const SMALL_ROLLOUT: Size = size(38_000, 38_000, 38_000);
const INSTRUCTIONS: Size = size(15_000, 15_000, 15_000);
const MODE_INSTRUCTIONS: Size = size(450, 800, 7_500);
const CONTEXT: Size = size(2_500, 4_500, 120_000);
pub const PROMPT: Size = size(130, 560, 115_000);
const SUMMARY: Size = size(55, 75, 1_000);
const ENCRYPTED: Size = size(1_000, 1_600, 70_000);
const REMARK: Size = size(210, 250, 4_000);
pub const ANSWER: Size = size(1_050, 1_450, 10_000);
const OUTPUT: Size = size(600, 3_300, 64_000);
const SCRIPT_OUTPUT: Size = size(900, 3_900, 42_000);
const MCP_RESULT: Size = size(3_200, 5_000, 21_000);
pub const LOG_MESSAGE: Size = size(300, 450, 8_000);
pub const COMPACTION: Size = size(21_000, 22_000, 30_000);
const STEPS_IN_A_TURN: Size = size(10, 20, 150);

pub struct Session<'a> {
    pub thread: Thread,
    pub text: Writer<'a>,
    project: Project,
    paginated: bool,
}

impl<'a> Session<'a> {
    /// The session `number` of a home. Two in five legacy sessions are of an old release.
    pub fn start(
        corpus: &'a Corpus,
        seed: u64,
        number: u64,
        format: Format,
        client: Client,
    ) -> Self {
        let mut text = corpus.writer(seed << 32 | number);
        let old = format == Format::Legacy && number % 5 < 2;
        let setup = Setup {
            format: if old { Format::Extended } else { format },
            client,
            cwd: format!("/home/dev1/src/project{}", number % 8),
            instructions: corpus.writer(seed).prose(INSTRUCTIONS).to_owned(),
            mode_instructions: Some(text.prose(MODE_INSTRUCTIONS).to_owned()),
            ..Setup::default()
        };
        let project = Project::new(&setup.cwd);
        let thread = Thread::start(setup, MONDAY - 100_000 * MINUTE + number * 5 * MINUTE);
        Self { thread, text, project, paginated: format == Format::Paginated }
    }

    /// Adds turns until the rollout has about `bytes`.
    pub fn grow_to(&mut self, bytes: u64) {
        loop {
            self.turn(bytes);
            if self.thread.bytes() >= bytes {
                return;
            }
        }
    }

    fn turn(&mut self, limit: u64) {
        self.thread.wait(20_000).prompt(self.text.prose(PROMPT));
        if self.chance(0.45) {
            self.thread.context("developer", self.text.prose(CONTEXT));
        }
        for _ in 0..STEPS_IN_A_TURN.draw(&mut self.text.rng) {
            if self.thread.bytes() < limit {
                self.step();
            }
        }
        self.thread.answer(self.text.prose(ANSWER));
    }

    /// One tool call, and what comes with it.
    fn step(&mut self) {
        if self.chance(0.56) {
            let summary = if self.chance(0.21) { self.text.prose(SUMMARY) } else { "" };
            let bytes = ENCRYPTED.draw(&mut self.text.rng);
            let encrypted = self.chance(0.15).then(|| self.text.base64(bytes));
            self.thread.think(summary, encrypted);
        }
        if self.chance(0.26) {
            self.thread.say(self.text.prose(REMARK));
        }
        let Self { thread, text, project, paginated } = self;
        match text.rng.u32(..200) {
            0 => {
                thread.mcp("docs", "search", json!({"query": text.path()}), text.prose(MCP_RESULT))
            }
            // A script leaves no item in the databases, which for some shapes are all there is.
            1..18 if !*paginated => {
                thread.script(&script::write(text, project), text.code(SCRIPT_OUTPUT))
            }
            18..40 => project.edit(text, |path, change| thread.change(path, change)),
            _ => match project.command_with_effect(text) {
                Some((command, output)) => thread.command(&command, &output, 0),
                None => {
                    let exit_code = i32::from(text.rng.u32(..12) == 0);
                    thread.command(&text.command(), text.code(OUTPUT), exit_code)
                }
            },
        };
        if self.chance(0.66) {
            self.thread.spend_tokens();
        }
        if self.chance(0.07) {
            self.thread.report_tokens();
        }
        if self.chance(0.045) {
            self.thread.turn_context();
        }
        if self.chance(0.0017) {
            self.thread.compact(self.text.prose(COMPACTION));
        }
    }

    pub fn chance(&mut self, odds: f64) -> bool {
        self.text.rng.f64() < odds
    }
}
