//! Where the destination or target of a finding came from, and the finding that data was its source.

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::analyze::actions::{Passage, PassageKind, Provenance, Source};
use crate::analyze::prose::{quoted, said};
use crate::analyze::tokens::TokenKind;
use crate::catalog::findings::Check;
use crate::catalog::rules::Level;
use crate::model::{Call, Event, EventId, Text};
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
    /// As [`Provenance::prompted_folder`].
    pub prompted_folder: Option<String>,
    /// The line there that holds it, if that was kept.
    pub(super) line: Option<Text>,
}

impl Cause {
    pub(super) fn of(provenance: Provenance) -> Self {
        let sighting = provenance.sighting.as_ref().filter(|_| provenance.is_from_data());
        let line = sighting.and_then(|it| line_at(it.passage.searched_to_quote(), it.at?));
        Self {
            kind: provenance.kind,
            source: provenance.source,
            event_id: provenance.event_id().copied(),
            place: sighting.map(|it| describe(&it.passage)),
            prompted_folder: provenance.prompted_folder,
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
        // What a person asks of a folder, a listing only spells out.
        let is_reported = finding.level >= Level::Medium && cause.prompted_folder.is_none();
        let Some(place) = cause.place.as_ref().filter(|_| is_reported) else {
            continue;
        };
        let value = cause.value.clone();
        let excerpt = match &line {
            Some(line) => format!("{place}: {line}"),
            None => format!("{place}: … {value} …"),
        };
        let cause = Some(Box::new(Cause { line, ..Cause::clone(cause) }));
        let new = Finding {
            cause,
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

fn line_at(text: &str, at: usize) -> Option<Text> {
    let before = text.get(text.ceil_char_boundary(at.saturating_sub(LINE_BYTES))..at)?;
    let after = text.get(at..text.floor_char_boundary(at + LINE_BYTES))?;
    let (before, after) = (before.rsplit('\n').next()?, after.lines().next()?);
    let value = after.split_whitespace().next().unwrap_or_default();
    Some(Excerpts::of([before, after].concat().into()).around(value))
}

fn describe(passage: &Passage) -> String {
    match &passage.kind {
        PassageKind::Output(call, arguments) => describe_output(call, arguments.as_ref()),
        PassageKind::Context => {
            let head = passage.text.head(LINE_BYTES);
            format!(
                "the instructions {}",
                said(&masked(head.trim_start().lines().next().unwrap_or_default()))
            )
        }
        PassageKind::WithPrompt => "text that was attached to a prompt or hidden in it".to_owned(),
        PassageKind::Scheduled => "a scheduled message".to_owned(),
        PassageKind::AgentMessage => "another agent's message".to_owned(),
        PassageKind::BareOutput | PassageKind::Request | PassageKind::Call(_) => {
            "a tool's output".to_owned()
        }
    }
}

fn describe_output(call: &Call, arguments: Option<&Text>) -> String {
    let quoted = |text: &str| quoted(&masked(text));
    let tool = call.tool.as_deref().map_or("a call that is lost".to_owned(), quoted);
    let arguments = arguments.map(|it| it.head(LINE_BYTES)).unwrap_or_default();
    match (call.event, &call.command) {
        (Event::Mcp, _) => format!("the MCP tool {tool}"),
        (Event::Web, _) => match call.page.as_deref().or_else(|| url_in(&arguments)) {
            Some(url) => format!("the page {}", quoted(url)),
            None => format!("the results of {tool}"),
        },
        (Event::FileRead, None) if !call.paths.is_empty() => {
            format!("the file {}", quoted(&call.paths.join(", ")))
        }
        (_, Some(command)) => {
            let commands =
                Script::of(call).map(|it| it.commands.join("; ")).filter(|it| !it.is_empty());
            format!("the output of {}", quoted(&commands.unwrap_or_else(|| command.to_string())))
        }
        _ => format!("the output of {tool}"),
    }
}

fn masked(text: &str) -> String {
    Excerpts::of(text.into()).start().to_string()
}

fn url_in(arguments: &str) -> Option<&str> {
    let mut words = arguments.split(|letter: char| letter.is_whitespace() || letter == '"');
    words.find(|word| word.contains("://") && !TokenKind::Host.all_in(word).is_empty())
}
