//! What a call looks like to a Sigma rule. docs/hunting.md lists the fields.

use std::borrow::Cow;
use std::cell::OnceCell;

use rsigma_eval::EventValue;

use super::finding::Progress;
use super::rules::Rules;
use crate::analyze::actions::{self, Action};
use crate::analyze::shell::{Access, Script, Stage, Target, file_name, program_name};
use crate::catalog::programs::PROGRAMS;
use crate::catalog::rules::Rule;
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
    view: View,
    subcommand: OnceCell<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    /// A stage as a process monitor would record it, which other people's rules are written for.
    Typed,
    /// Only what the stage itself does. The built-in rules see this.
    Own,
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
        Self { kind, windows, context, part, view: View::Typed, subcommand: OnceCell::new() }
    }

    /// The rules that match `part`, each in the view that it is written for.
    pub fn matches(context: &'a Context, part: Part<'a>, rules: &Rules) -> Vec<&'static Rule> {
        let typed = Self::new(context, part);
        let differs = |it: &Stage| it.pretends || it.is_elsewhere || it.own_words.is_some();
        if !matches!(part, Part::Stage(stage) if differs(stage)) {
            return rules.matching(&typed).collect();
        }
        let own = Self { view: View::Own, ..Self::new(context, part) };
        let mut found: Vec<_> = rules.matching(&own).filter(|it| it.is_built_in()).collect();
        if rules.added > 0 {
            found.extend(rules.matching(&typed).filter(|it| !it.is_built_in()));
        }
        found
    }

    /// A field of [`View::Own`].
    fn own_field(&self, stage: &'a Stage, name: &str) -> Option<EventValue<'a>> {
        match name {
            "FilesUploaded" if stage.is_elsewhere => None,
            "FilesRead" => self.own_paths(stage, Access::Read),
            "FilesWritten" => self.own_paths(stage, Access::Write),
            "FilesDeleted" => self.own_paths(stage, Access::Delete),
            // Whatever it is asked, its redirections are made, and a downloaded program runs.
            _ if stage.pretends && !matches!(name, "CodeFrom" | "Elsewhere") => None,
            "Arguments" => list(stage.own_arguments().iter().map(String::as_str)),
            "CommandLine" if stage.own_words.is_some() => {
                let words = stage.words.get(..stage.own_words?)?.join(" ");
                let all_words = stage.words.iter().map(|word| word.len() + 1).sum::<usize>() - 1;
                owned(words + stage.line.get(all_words..).unwrap_or_default())
            }
            _ => self.stage_field(stage, name),
        }
    }

    /// On another machine, a relative path does not start from this one's working directory.
    fn own_paths(&self, stage: &'a Stage, access: Access) -> Option<EventValue<'a>> {
        let local = &*self.context.script.stages.first()?.directory;
        if !stage.is_elsewhere || local.is_empty() || stage.line.contains(local) {
            return list(stage.paths(access));
        }
        list(stage.paths(access).map(|path| match path.strip_prefix(local) {
            Some("") => ".",
            Some(rest) => rest.strip_prefix('/').unwrap_or(path),
            None => path,
        }))
    }

    fn stage_field(&self, stage: &'a Stage, name: &str) -> Option<EventValue<'a>> {
        let stages = &self.context.script.stages;
        let parent = stage.parent.map(|parent| &stages[parent]);
        let names = |names: &'a [String]| list(names.iter().map(String::as_str));
        match name {
            "Program" => text(&stage.program),
            "Image" => self.image(host_shell(stage).unwrap_or(stage.words.first()?)),
            "CommandLine" if self.kind == Kind::Process => text(&stage.line),
            "CurrentDirectory" if self.windows => owned(stage.directory.replace('/', "\\")),
            "CurrentDirectory" => text(&stage.directory),
            "ParentImage" => self.image(host_shell(parent?).unwrap_or(parent?.words.first()?)),
            "ParentCommandLine" => text(&parent?.line),
            "Arguments" => names(stage.words.get(1..)?),
            "Expanded" => {
                list(stage.expanded.iter().filter_map(|&at| Some(&**stage.words.get(at)?)))
            }
            "PassedOn" => owned(stage.words.get(stage.own_words?..)?.join(" ")),
            "Addresses" => list(stage.contacts.iter().filter_map(|it| match &it.target {
                Target::Address(address) => Some(&**address),
                _ => None,
            })),
            "Assignments" => names(&stage.assignments),
            "Elsewhere" => stage.is_elsewhere.then_some(EventValue::Bool(true)),
            "Input" => text(stage.input.as_ref()?),
            "PipedFrom" => list(stages[stage.upstream.clone()].iter().map(|stage| &*stage.line)),
            "CodeFrom" => names(&stage.code_from),
            "SendsFrom" => names(&stage.sends_from),
            "Destination" => text(stage.destination.as_ref()?),
            "FilesUploadedElsewhere" if stage.is_elsewhere => self.own_paths(stage, Access::Upload),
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

    /// Rules match the end of a path, so a bare name gets a separator. Only Windows' own programs
    /// get a folder, since rules take them for fakes anywhere else.
    fn image(&self, word: &'a str) -> Option<EventValue<'a>> {
        let is_bare = !word.contains(['/', '\\']);
        if !self.windows {
            return owned(format!("{}{word}", if is_bare { "/" } else { "" }));
        }
        // The dot in `python3.12` starts no ending.
        let after_dot = file_name(word).rsplit_once('.').map_or("", |(_, it)| it);
        let ending = if after_dot.starts_with(char::is_alphabetic) { "" } else { ".exe" };
        if !is_bare {
            return owned(format!("{}{ending}", word.replace('/', "\\")));
        }
        let folder = PROGRAMS.windows_folder(&program_name(word)).unwrap_or_default();
        owned(format!("{folder}\\{word}{ending}"))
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
            (Part::Stage(stage), "Subcommand") if self.view == View::Typed || !stage.pretends => {
                text(self.subcommand.get_or_init(|| stage.subcommand()))
            }
            (Part::Stage(stage), _) if self.view == View::Own => self.own_field(stage, name),
            (Part::Stage(stage), _) => self.stage_field(stage, name),
            (Part::Outline(_), "Image") => self.image(match self.context.dialect {
                Dialect::Posix => "sh",
                Dialect::PowerShell => "powershell",
                Dialect::Cmd => "cmd",
            }),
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

/// The shell in whose process a stage of Windows runs, if it is no program of its own.
fn host_shell(stage: &Stage) -> Option<&'static str> {
    let word = stage.words.first().filter(|_| stage.dialect != Dialect::Posix)?;
    // The name of a program such as `npm.cmd` has lost its ending.
    let has_ending =
        |ending| word.rsplit_once('.').is_some_and(|it| it.1.eq_ignore_ascii_case(ending));
    if has_ending("bat") || has_ending("cmd") {
        return Some("cmd");
    }
    let has_verb = |(verb, _)| PROGRAMS.cmdlet_verbs.iter().any(|it| it == verb);
    let is_cmdlet =
        !word.contains(['/', '\\', '.']) && stage.program.split_once('-').is_some_and(has_verb);
    let is_expression =
        word.starts_with(['$', '(', '[', '@']) && !word.to_ascii_lowercase().ends_with(".exe");
    let is_inside = is_cmdlet || is_expression || has_ending("ps1");
    (stage.dialect == Dialect::PowerShell && is_inside).then_some("powershell")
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
