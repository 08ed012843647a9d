//! Where the destination or target of a finding came from, and the finding that data was its source.

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::analyze::actions::{Action, Passage, Provenance, Source};
use crate::analyze::hidden;
use crate::analyze::tokens::TokenKind;
use crate::catalog::findings::Check;
use crate::catalog::rules::Level;
use crate::model::{Event, EventId, Text};
use crate::parse::tool::script::Script;

/// How much of a long line is looked at on each side of the value.
const LINE_BYTES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Cause {
    pub value: String,
    pub kind: TokenKind,
    pub source: Option<Source>,
    pub event_id: Option<EventId>,
    /// If it came from data: the file, page, tool or command, in words.
    pub place: Option<String>,
    /// The line there that holds it, if that was kept.
    line: Option<Text>,
}

impl Cause {
    pub(super) fn of(provenance: Provenance, action: &Action) -> Self {
        let passage = provenance.passage.as_ref().filter(|_| provenance.is_from_data());
        let line = passage.and_then(|passage| {
            let text = hidden::revealed(passage.text.decode());
            Some(line_at(&text, provenance.place_in(&text, action)?))
        });
        Self {
            kind: provenance.kind,
            source: provenance.source,
            event_id: provenance.event_id().copied(),
            place: passage.map(describe),
            line,
            value: provenance.value,
        }
    }
}

/// One for each value of a call's `findings` that came from data, at the level of the most severe.
pub(super) fn from_data<'a>(findings: impl Iterator<Item = &'a mut Finding>) -> Vec<Finding> {
    let mut all: Vec<Finding> = Vec::new();
    for finding in findings {
        let Some(cause) = &mut finding.cause else { continue };
        let line = cause.line.take();
        let Some(place) = cause.place.as_ref().filter(|_| finding.level >= Level::Medium) else {
            continue;
        };
        let value = cause.value.clone();
        let excerpt = match line {
            Some(line) => format!("{place}: {line}"),
            None => format!("{place}: … {value} …"),
        };
        let new = Finding {
            rule: Check::InstructionFromData.rule(),
            excerpt: excerpt.into(),
            indicator: None,
            secret_type: None,
            secret: None,
            matches: Vec::new(),
            ..finding.clone()
        };
        match all.iter_mut().find(|it| it.cause.as_ref().is_some_and(|it| it.value == value)) {
            Some(known) if known.level < new.level => *known = new,
            Some(_) => {}
            None => all.push(new),
        }
    }
    all
}

fn line_at(text: &str, at: usize) -> Text {
    let before = &text[text.ceil_char_boundary(at.saturating_sub(LINE_BYTES))..at];
    let after = &text[at..text.floor_char_boundary(at + LINE_BYTES)];
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let value = after.split_whitespace().next().unwrap_or_default();
    Excerpts::of([before, after].concat().into()).around(value)
}

fn describe(passage: &Passage) -> String {
    let short = |text: &str| Excerpts::of(text.into()).start().to_string();
    let Some(call) = &passage.call else {
        let head = passage.text.head(LINE_BYTES);
        let heading = short(head.lines().next().unwrap_or_default());
        return match passage.source {
            Some(Source::Instructions) => format!("the instructions “{heading}”"),
            _ => "another agent's message".to_owned(),
        };
    };
    let tool = call.tool.as_deref().unwrap_or("a lost call");
    let arguments = passage.arguments.as_ref().map(|it| it.head(LINE_BYTES)).unwrap_or_default();
    let commands = Script::of(call).map(|script| script.commands.join("; "));
    match (call.event, &call.command) {
        (Event::Mcp, _) => format!("the MCP tool {tool}"),
        (Event::Web, _) => match call.page.as_deref().or_else(|| url_in(&arguments)) {
            Some(url) => format!("the page {}", short(url)),
            None => format!("the results of {tool}"),
        },
        (Event::FileRead, None) if !call.paths.is_empty() => {
            format!("the file {}", short(&call.paths.join(", ")))
        }
        (_, Some(command)) => {
            let command =
                commands.filter(|it| !it.is_empty()).unwrap_or_else(|| command.to_string());
            format!("the output of `{}`", short(&command))
        }
        _ => format!("the output of {tool}"),
    }
}

fn url_in(arguments: &str) -> Option<&str> {
    let mut words = arguments.split(|letter: char| letter.is_whitespace() || letter == '"');
    words.find(|word| word.contains("://") && !TokenKind::Host.all_in(word).is_empty())
}
