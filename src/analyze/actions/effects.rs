//! The one place where it is worked out what a call does: the programs that it starts, and the
//! files that those or the tool itself read, change and send.

use foldhash::HashSet;

use super::Action;
use super::join::{RECENT_CALLS, working_directory};
use crate::analyze::shell::{self, Access, FileUse, Line, Naming, Script, Stage, has_drive};
use crate::catalog::locations::user_folder_in;
use crate::catalog::programs::{Inner, Language, PROGRAMS};
use crate::model::{Call, Event, Execution, FileEdit, Fingerprint, Flag, Shell, Text};
use crate::parse::tool::edit;
use crate::parse::tool::script::InnerCall;
use crate::read::shell::Dialect;

#[derive(Debug)]
pub struct Effects {
    pub script: Script,
    /// Of the shell that runs the call's line, or that would.
    pub dialect: Dialect,
}

/// An action's own call, or one of the calls inside its script.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub action: &'a Action,
    pub call: &'a Call,
    pub executed: Option<bool>,
    pub effects: &'a Effects,
    pub(super) inner: Option<&'a InnerCall>,
}

/// Full paths, each once.
#[derive(Debug, Default)]
pub struct FileLists {
    pub read: Vec<String>,
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    pub uploaded: Vec<String>,
}

impl Action {
    /// The call itself, then those inside its script.
    pub fn parts(&self) -> impl Iterator<Item = Part<'_>> {
        let inner = self.script().map_or(&[][..], |script| &script.calls);
        let effects = self.derived.effects.get_or_init(|| {
            let mut own = self.effects_of(&self.call, &self.row.text, self.has_gaps());
            if !own.script.stages.is_empty() && self.is_typed_elsewhere() {
                own.script.stages.iter_mut().for_each(|stage| stage.is_elsewhere = true);
            }
            let has_gaps = |inner: &InnerCall| inner.has_gaps || self.has_gaps();
            let inner =
                inner.iter().map(|it| self.effects_of(&it.call, &it.arguments, has_gaps(it)));
            [own].into_iter().chain(inner).collect()
        });
        effects.iter().enumerate().map(move |(at, effects)| {
            let index = at.checked_sub(1);
            let inner = index.map(|index| &inner[index]);
            Part {
                action: self,
                call: inner.map_or(&*self.call, |inner| &inner.call),
                executed: index.map_or_else(|| self.executed(), |index| self.inner_executed(index)),
                effects,
                inner,
            }
        })
    }

    /// The parts that may have run, without those that are actions of their own.
    pub fn parts_that_may_change(&self) -> impl Iterator<Item = Part<'_>> {
        self.parts().filter(|part| part.executed != Some(false) && !part.has_item())
    }

    /// A quick test, true only for a call that changes and contacts nothing.
    pub fn only_reads(&self) -> bool {
        let Call { event, execution, command, .. } = &*self.call;
        let is_posix = || {
            self.dialect_of(&self.call, self.cwd.as_deref().unwrap_or_default()) == Dialect::Posix
        };
        match (event, execution, command) {
            (Event::FileRead, ..) => true,
            (Event::Command, Execution::Shell, Some(line)) => {
                is_posix() && shell::only_reads(&line.decode())
            }
            _ => false,
        }
    }

    pub fn files(&self) -> &FileLists {
        self.derived.files.get_or_init(|| {
            let (mut lists, mut seen) = (FileLists::default(), HashSet::default());
            for file in self.parts().flat_map(Part::files) {
                let (list, access) = match file.access() {
                    Access::Read => (&mut lists.read, Access::Read),
                    Access::Write | Access::Touch => (&mut lists.written, Access::Write),
                    Access::Delete => (&mut lists.deleted, Access::Delete),
                    Access::Upload => (&mut lists.uploaded, Access::Upload),
                };
                if file.path.naming != Naming::Unknown && seen.insert((access, &file.path.text)) {
                    list.push(native_path(self.full_path(&file.path.text)));
                }
            }
            lists
        })
    }

    /// The full paths of a `file_write` call's files. Unlike [`Action::files`], this does not read
    /// the text of a patch.
    pub fn edited_paths(&self) -> Vec<String> {
        let full = |file: &FileUse| self.full_path(&file.path.text);
        if self.call.command.is_some() {
            return self.parts().flat_map(Part::files).map(full).collect();
        }
        let edits = self.call.paths.iter().map(FileEdit::unknown).collect();
        let script =
            Script::editing(edits, self.cwd.as_deref().unwrap_or_default(), self.has_gaps());
        script.stages.iter().flat_map(files_of).map(full).collect()
    }

    /// A path of its effects, with the account's folder for `~` if that is known.
    pub fn full_path(&self, path: &str) -> String {
        let cwd = self.cwd.as_deref().unwrap_or_default();
        if let Some(below) =
            path.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'))
        {
            let (file, cwd) = (&self.row.origin.file, shell::resolve(cwd, ""));
            // The working directory can lie in another account's folder.
            let is_own = |folder: &&str| {
                file.user
                    .as_ref()
                    .is_none_or(|user| user.eq_ignore_ascii_case(shell::file_name(folder)))
            };
            let folder = user_folder_in(&cwd).filter(is_own).or(file.user_folder.as_deref());
            return format!("{}{below}", folder.unwrap_or("~"));
        }
        let lacks_drive = has_drive(cwd) && path.starts_with('/') && !path.starts_with("//");
        format!("{}{path}", if lacks_drive { cwd.get(..2).unwrap_or_default() } else { "" })
    }

    /// Whether it writes to a process whose line ends in a program such as `ssh`.
    fn is_typed_elsewhere(&self) -> bool {
        let Some(starter) = &self.started_by else { return false };
        let stages = self.effects_of(starter, &Text::default(), false).script.stages;
        let last_pipeline = &stages[stages.last().map_or(0, |last| last.upstream.start)..];
        last_pipeline.iter().any(|stage| {
            stage.is_elsewhere || stage.known.is_some_and(|it| it.inner == Some(Inner::Elsewhere))
        })
    }

    /// Whether its own text can differ from what ran.
    fn has_gaps(&self) -> bool {
        // The Python tool puts a marker before each line of a block, even in a here-document.
        let is_marked = self.call.execution == Execution::Legacy
            && self.call.command.as_ref().is_some_and(|command| command.contains("\n"));
        let flags = [Flag::Partial, Flag::Clipped, Flag::Redacted];
        is_marked || flags.into_iter().any(|flag| self.row.flags.contains(flag))
    }

    fn effects_of(&self, call: &Call, arguments: &Text, has_gaps: bool) -> Effects {
        let directory = working_directory(call.cwd.as_ref(), self.row.scope.project_path.as_ref());
        let directory = directory.as_deref().unwrap_or_default();
        let dialect = self.dialect_of(call, directory);
        let split = |text: &Text, language| {
            let is_plain_sh = call.shell == Some(Shell::OtherPosix);
            let errors = &|| self.errors();
            Line { text: &text.decode(), language, directory, has_gaps, is_plain_sh, errors }
                .split()
        };
        let script = match (call.event, &call.command) {
            (Event::FileRead, _) => Script::reading(&call.paths, directory),
            (Event::FileWrite, None) => {
                Script::editing(edit::of_call(call, arguments), directory, has_gaps)
            }
            // The agent reads such a line itself, as bash would, and starts no program.
            (Event::FileWrite, Some(line)) => {
                split(call.inner_line.as_ref().unwrap_or(line), Language::Posix).without_programs()
            }
            (_, Some(code)) if call.execution == Execution::Script => {
                let is_over_limit = std::ptr::eq(call, &*self.call)
                    && self.script().is_some_and(|script| script.is_over_limit);
                Script { code: vec![code.to_string()], is_over_limit, ..Script::default() }
            }
            (Event::Code, Some(code)) => split(code, Language::Code),
            // What the last known word of `cp a b` means depends on the words that were cut off.
            (_, Some(line))
                if self.row.flags.contains(Flag::Partial) && line.decode().ends_with(' ') =>
            {
                let unknown = if dialect == Dialect::Cmd { "%CUT_OFF%" } else { "$CUT_OFF" };
                split(&format!("{line}{unknown}").into(), dialect.into())
            }
            (_, Some(line)) => split(line, dialect.into()),
            (_, None) => Script::default(),
        };
        Effects { script, dialect }
    }

    fn dialect_of(&self, call: &Call, directory: &str) -> Dialect {
        let known = self.row.origin.file.user_folder.as_deref().filter(|_| directory.is_empty());
        // The Python tool records no directory, and an image of a Windows disk may name no drive.
        let is_in_app_data =
            || self.row.origin.file.path.split(['/', '\\']).any(|it| it == "AppData");
        let is_windows = shell::usual_in(known.unwrap_or(directory)) == Language::PowerShell
            || directory.is_empty() && is_in_app_data();
        match call.shell {
            Some(Shell::BashOrZsh | Shell::OtherPosix) => Dialect::Posix,
            Some(Shell::PowerShell) => Dialect::PowerShell,
            Some(Shell::Cmd) => Dialect::Cmd,
            None if !is_windows => Dialect::Posix,
            None if call.execution == Execution::Legacy => Dialect::Cmd,
            None => Dialect::PowerShell,
        }
    }
}

impl<'a> Part<'a> {
    pub fn is_own(self) -> bool {
        self.inner.is_none()
    }

    /// Those that run on this machine. A line that a shell would refuse has none.
    pub fn stages(self) -> impl Iterator<Item = &'a Stage> {
        let script = &self.effects.script;
        script.stages.iter().filter(|stage| !script.is_malformed && !stage.is_elsewhere)
    }

    /// The files of [`Self::stages`].
    pub fn files(self) -> impl Iterator<Item = &'a FileUse> {
        self.stages().flat_map(files_of)
    }

    /// Whether the transcript also has this call of a script as an action of its own.
    pub fn has_item(self) -> bool {
        let Action { item_commands, late_items, item_events, .. } = self.action;
        match self.call.line() {
            _ if self.is_own() => false,
            Some(_) if self.inner.is_some_and(|inner| !inner.is_exact) => !item_commands.is_empty(),
            // A script is told of no more items than this.
            Some(_) if item_commands.len() + item_events.len() >= RECENT_CALLS => {
                !item_commands.is_empty()
            }
            Some(line) => {
                let line = Fingerprint::words(Event::Command, line);
                item_commands.contains(&line) || late_items.contains(&line)
            }
            None => item_events.contains(&self.call.event),
        }
    }

    /// Whether it can change files in ways that none of its stages accounts for.
    pub fn is_opaque(self) -> bool {
        let (call, script) = (self.call, &self.effects.script);
        match (call.event, call.execution) {
            _ if !script.is_understood() => true,
            (_, Execution::Script) => self.action.script().is_some_and(|it| it.is_unresolved),
            (Event::Code, _) | (_, Execution::Mcp) | (Event::Tool, Execution::Unknown) => true,
            (Event::Command, execution) => execution == Execution::Input || call.command.is_none(),
            _ => false,
        }
    }
}

/// Without devices that hold nothing.
pub fn files_of(stage: &Stage) -> impl Iterator<Item = &FileUse> {
    stage.files.iter().filter(|file| !is_device(&file.path.text))
}

pub fn is_device(path: &str) -> bool {
    PROGRAMS.devices.iter().any(|start| path.starts_with(start))
}

/// A full path as its own system spells it.
pub fn native_path(path: String) -> String {
    if has_drive(&path) || path.starts_with("//") { path.replace('/', "\\") } else { path }
}
