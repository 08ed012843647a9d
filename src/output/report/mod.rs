//! The report: one page that opens offline and fetches nothing.
//!
//! Its figures come from the tables that the commands print. Those are made first, since only then
//! is it known which parts of the [`Transcripts`] deserve the room, and which values to mask in them.

mod changed;
mod chart;
mod clip;
mod contacts;
mod custody;
mod page;
mod room;
mod steps;
mod survey;
mod transcripts;
mod view;
mod words;

use foldhash::HashMap;

pub use self::changed::Changed;
pub use self::contacts::Contacts;
pub use self::custody::Archive;
use self::page::Templates;
pub use self::survey::Survey;
pub use self::transcripts::Transcripts;
use self::view::View;
use crate::analyze::hunt::{Finding, HuntResult};
use crate::analyze::incidents::Story;
use crate::discover::Evidence;
use crate::model::Stats;
use crate::model::human::DisplayZone;

/// Small enough to attach to a mail or a ticket.
const MAX_BYTES: usize = 19_000_000;
/// The most that all but the transcripts can take of that.
const MAX_LIST_BYTES: usize = 5_000_000;
const MAX_INCIDENTS: usize = 512;
const MAX_FINDINGS: usize = 2048;
/// So many of each rule's findings are listed before any more of one, so that a noisy rule does
/// not crowd out the others.
const FINDINGS_OF_A_RULE: usize = 100;

/// What one reading of the evidence gives.
pub struct Tables {
    pub result: HuntResult,
    pub survey: Survey,
}

/// How the report was asked for.
pub struct Request {
    pub command_line: String,
    pub case: Option<String>,
    pub operator: Option<String>,
    pub zone: DisplayZone,
    /// In words, the filters that apply to every table.
    pub row_filters: Vec<String>,
    /// The same for those that apply only to findings.
    pub finding_filters: Vec<String>,
    pub carves: bool,
}

/// Everything but the transcripts.
pub struct Report<'a> {
    pub request: &'a Request,
    pub evidence: &'a Evidence,
    pub archives: &'a [Archive],
    pub stats: &'a Stats,
    pub rule_problems: &'a [String],
    /// What the search and the masking left out.
    pub remarks: &'a [String],
    /// Of the selected accounts, with no other filter.
    pub whole: &'a Tables,
    pub all_stories: &'a [Story<'a>],
    /// What the filters keep.
    pub selected: &'a Tables,
    pub stories: &'a [Story<'a>],
    pub contacts: &'a Contacts,
}

impl<'a> Report<'a> {
    /// The lists are halved until they fit their share. The transcripts get all that is left.
    pub fn html(&self, changed: &Changed, mut transcripts: Transcripts) -> anyhow::Result<String> {
        let templates = Templates::new()?;
        let mut halvings = 0;
        loop {
            let view = View::new(self, changed, &transcripts, halvings);
            let (lists, links) = view.lists();
            if templates.page(&lists, &[])?.len() > MAX_LIST_BYTES {
                halvings += 1;
                continue;
            }
            let sessions = view.transcripts(&links).map(|it| templates.transcript(&it));
            let html = templates.page(&lists, &sessions.collect::<Result<Vec<_>, _>>()?)?;
            if html.len() <= MAX_BYTES {
                return Ok(html);
            }
            transcripts.give_up(html.len() - MAX_BYTES);
        }
    }

    fn listed_stories(&self, halvings: u32) -> &'a [Story<'a>] {
        &self.stories[..self.stories.len().min(MAX_INCIDENTS >> halvings)]
    }

    /// The most urgent first.
    fn listed_findings(&self, halvings: u32) -> Vec<&'a Finding> {
        let mut all: Vec<_> = self.selected.result.findings.iter().collect();
        all.sort_by_key(|finding| finding.urgency());
        let mut of_rule = HashMap::<&str, usize>::default();
        let (first, more): (Vec<_>, Vec<_>) = all.into_iter().partition(|finding| {
            let seen = of_rule.entry(&finding.rule.id).or_default();
            *seen += 1;
            *seen <= FINDINGS_OF_A_RULE
        });
        let mut listed: Vec<_> = first.into_iter().chain(more).collect();
        listed.truncate(MAX_FINDINGS >> halvings);
        listed.sort_by_key(|finding| finding.urgency());
        listed
    }
}
