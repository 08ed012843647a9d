//! The report: one page that opens offline and fetches nothing.
//!
//! It takes two readings of the evidence. The first gives the findings and a [`Survey`]; only then
//! is it known which [`Transcripts`] deserve the room, and which values to mask in them.

mod chart;
mod clip;
mod page;
mod survey;
mod transcripts;
mod view;

pub use self::survey::Survey;
pub use self::transcripts::Transcripts;
use crate::analyze::hunt::HuntResult;
use crate::analyze::sessions::SessionKey;
use crate::discover::Evidence;
use crate::model::Stats;
use crate::model::human::DisplayZone;

/// Small enough to attach to a mail or a ticket.
const MAX_BYTES: usize = 19_000_000;

pub struct Report<'a> {
    /// The arguments that it was made with, which say what was filtered out.
    pub command_line: String,
    pub zone: &'a DisplayZone,
    pub rule_problems: &'a [String],
    /// What the search and the masking left out.
    pub caveats: &'a [String],
    pub evidence: &'a Evidence,
    pub stats: &'a Stats,
    pub result: &'a HuntResult,
    pub survey: &'a Survey,
    pub transcripts: &'a Transcripts<'a>,
}

impl Report<'_> {
    /// Where the page would be too large, each of its lists is halved until it fits.
    pub fn html(&self) -> anyhow::Result<String> {
        let mut halvings = 0;
        loop {
            let html = page::render(view::of(self, halvings))?;
            if html.len() <= MAX_BYTES {
                return Ok(html);
            }
            halvings += 1;
        }
    }
}
