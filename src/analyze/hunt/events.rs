//! What a call looks like to a Sigma rule. docs/hunting.md lists the fields.

use std::borrow::Cow;

use rsigma_eval::EventValue;

use super::finding::Progress;
use crate::analyze::actions::{self, Action};
use crate::analyze::shell::{Access, Script, Stage};
use crate::model::Row;
use crate::model::table::{Cell, Table};
use crate::read::shell::Dialect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Process,
    FileWritten,
    Other,
}

/// What all the events of one call, or of one autorun, have in common.
pub struct Context<'a> {
    pub row: &'a Row,
    pub action: Option<&'a Action>,
    /// Of the call or, inside a script, of the one that `command` belongs to.
    pub executed: Option<bool>,
    pub running: Running<'a>,
    pub command: Option<&'a str>,
    /// `command` is a program's source, and no shell's line.
    pub is_code: bool,
    pub script: &'a Script,
    pub dialect: Dialect,
}

/// What shows how far the commands got.
#[derive(Clone, Copy)]
pub enum Running<'a> {
    Call(actions::Part<'a>),
    /// They are in a file, and no record says more of any of them than this.
    Unrecorded(Progress),
}

impl Running<'_> {
    pub fn progress(self, stage: Option<&Stage>) -> Progress {
        match (self, stage) {
            (Self::Call(part), Some(stage)) => Progress::of_stage(part, stage),
            (Self::Call(part), None) => Progress::of_call(part),
            (Self::Unrecorded(progress), _) => progress,
        }
    }
}

pub struct Event<'a> {
    pub kind: Kind,
    pub windows: bool,
    context: &'a Context<'a>,
    part: Part<'a>,
}

#[derive(Clone, Copy)]
pub enum Part<'a> {
    Stage(&'a Stage),
    /// The whole line without its prose, as the shell's own process.
    Outline(&'a str),
    Code(&'a str),
    Written(&'a str),
    /// A call with nothing more to it.
    Call,
}

impl<'a> Event<'a> {
    pub fn new(context: &'a Context, part: Part<'a>) -> Self {
        let kind = match part {
            Part::Stage(stage) if stage.words.is_empty() => Kind::Other,
            Part::Stage(_) | Part::Outline(_) => Kind::Process,
            Part::Written(_) => Kind::FileWritten,
            Part::Code(_) | Part::Call => Kind::Other,
        };
        let windows = context.dialect != Dialect::Posix
            || matches!(part, Part::Stage(stage) if stage.dialect != Dialect::Posix);
        Self { kind, windows, context, part }
    }

    fn stage_field(&self, stage: &'a Stage, name: &str) -> Option<EventValue<'a>> {
        let stages = &self.context.script.stages;
        let parent = stage.parent.map(|parent| &stages[parent]);
        let names = |names: &'a [String]| list(names.iter().map(String::as_str));
        match name {
            "Program" => text(&stage.program),
            "Image" => self.image(stage.words.first()?),
            "CommandLine" if self.kind == Kind::Process => text(&stage.line),
            "CurrentDirectory" if self.windows => owned(stage.directory.replace('/', "\\")),
            "CurrentDirectory" => text(&stage.directory),
            "ParentImage" => self.image(parent?.words.first()?),
            "ParentCommandLine" => text(&parent?.line),
            "Arguments" => names(stage.words.get(1..)?),
            "Input" => text(stage.input.as_ref()?),
            "PipedFrom" => list(stages[stage.upstream.clone()].iter().map(|stage| &*stage.line)),
            "CodeFrom" => names(&stage.code_from),
            "SendsFrom" => names(&stage.sends_from),
            "Destination" => text(stage.destination.as_ref()?),
            "FilesRead" => list(stage.paths(Access::Read)),
            "FilesWritten" => list(stage.paths(Access::Write)),
            "FilesDeleted" => list(stage.paths(Access::Delete)),
            "FilesUploaded" => list(stage.paths(Access::Upload)),
            _ => self.call_field(name),
        }
    }

    fn call_field(&self, name: &str) -> Option<EventValue<'a>> {
        let Context { row, action, command, .. } = *self.context;
        match name {
            "User" => text(row.origin.file.user.as_ref()?),
            "CurrentDirectory" => text(row.scope.project_path.as_ref()?),
            "command" => text(command?),
            "executed" => self.context.executed.map(EventValue::Bool),
            "text" => Some(EventValue::Str(row.text.decode())),
            _ => action_field(action?, name),
        }
    }

    /// Rules match the end of a path, so a bare name gets a separator but no invented folder.
    fn image(&self, word: &'a str) -> Option<EventValue<'a>> {
        let separator = if self.windows { "\\" } else { "/" };
        let separator = if word.contains(['/', '\\']) { "" } else { separator };
        let ending = if self.windows && !word.contains('.') { ".exe" } else { "" };
        owned(format!("{separator}{word}{ending}"))
    }

    /// What a rule's keywords are looked for in.
    fn keyword_text(&self) -> Option<&'a str> {
        match self.part {
            Part::Stage(stage) => Some(&stage.line),
            Part::Outline(text) | Part::Code(text) => Some(text),
            Part::Written(_) | Part::Call => None,
        }
    }
}

impl rsigma_eval::Event for Event<'_> {
    fn get_field(&self, name: &str) -> Option<EventValue<'_>> {
        match (self.part, name) {
            (Part::Stage(stage), _) => self.stage_field(stage, name),
            (Part::Outline(_), "Image") => {
                self.image(if self.windows { "powershell" } else { "sh" })
            }
            (Part::Outline(line), "CommandLine") => text(line),
            (Part::Code(code), "Code") => text(code),
            (Part::Written(path), "TargetFilename") if self.windows => {
                owned(path.replace('/', "\\"))
            }
            (Part::Written(path), "TargetFilename") => text(path),
            _ => self.call_field(name),
        }
    }

    fn any_string_value(&self, fits: &dyn Fn(&str) -> bool) -> bool {
        self.keyword_text().is_some_and(fits)
    }

    fn all_string_values(&self) -> Vec<Cow<'_, str>> {
        self.keyword_text().into_iter().map(Cow::Borrowed).collect()
    }

    /// The engine asks for this only to echo it in a result, and nothing reads that.
    fn to_json(&self) -> serde_json::Value {
        serde_json::Value::Null
    }
}

/// A column of the `actions` table.
fn action_field<'a>(action: &'a Action, name: &str) -> Option<EventValue<'a>> {
    match (Action::column(name)?.cell)(action) {
        Cell::Null | Cell::Flags(_) => None,
        Cell::Bool(value) => Some(EventValue::Bool(value)),
        Cell::Integer(value) => Some(EventValue::Int(value)),
        Cell::Time(at) => owned(at.to_string()),
        Cell::Str(value) => text(value),
        Cell::Text(value) | Cell::Head(value, _) => Some(EventValue::Str(value.decode())),
        Cell::List(items) => list(items.iter().map(String::as_str)),
    }
}

fn text(value: &str) -> Option<EventValue<'_>> {
    (!value.is_empty()).then_some(EventValue::Str(value.into()))
}

fn owned<'a>(value: String) -> Option<EventValue<'a>> {
    Some(EventValue::Str(value.into()))
}

/// An empty list is no field at all, which lets the engine skip the rules that need it.
fn list<'a>(items: impl Iterator<Item = &'a str>) -> Option<EventValue<'a>> {
    let items: Vec<_> = items.map(|item| EventValue::Str(item.into())).collect();
    (!items.is_empty()).then_some(EventValue::Array(items))
}
