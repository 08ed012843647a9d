//! A command as a person would type it, out of the wrappers that it was run in.

use std::borrow::Cow;
use std::sync::LazyLock;

use smallvec::SmallVec;

use crate::catalog::tools::TOOLS;
use crate::model::{Call, Event, Execution, Phrase, Shell, Text, TextSlice};
use crate::read::json::Json;
use crate::read::shell::{self, Dialect};

/// How many places in a text are tried as the end of a quoted command.
const MAX_QUOTED_ENDS: usize = 64;

/// The fields of a [`Call`] of the same names.
#[derive(Default)]
pub struct Typed {
    pub command: Text,
    inner_line: Option<Text>,
    shell: Option<Shell>,
}

impl Typed {
    /// As [`Call::line`].
    pub fn line(self) -> Text {
        self.inner_line.unwrap_or(self.command)
    }

    /// This line, given to the shell at the path `shell`.
    pub fn in_shell(self, shell: &str) -> Self {
        if TOOLS.is_in_system_folder(shell) {
            return Self { shell: Shell::named(shell), ..self };
        }
        let command = join(&[shell, "-c", &self.command.decode()]);
        Self { command, inner_line: Some(self.command), shell: None }
    }

    fn of_words(words: &[impl AsRef<str>], whole: impl FnOnce() -> Text) -> Self {
        match shell_and_script(words) {
            Some((shell, script)) if TOOLS.is_in_system_folder(shell) => {
                Self::from(Text::from(script)).in_shell(shell)
            }
            Some((_, script)) => {
                Self { command: whole(), inner_line: Some(script.into()), shell: None }
            }
            None => whole().into(),
        }
    }
}

impl From<Text> for Typed {
    fn from(command: Text) -> Self {
        Self { command, inner_line: None, shell: None }
    }
}

/// From a string, which is typed already, or from an argument vector.
pub fn typed_form(command: Json) -> Option<Typed> {
    if !command.is_array() {
        return command.text().map(Typed::from);
    }
    let words: SmallVec<[_; 4]> = command.items().filter_map(Json::str).collect();
    Some(Typed::of_words(&words, || join(&words)))
}

/// From an argument vector that was quoted into one string, as the databases hold it.
pub fn unquote(quoted: &Text) -> Typed {
    Typed::of_words(&shell::split(&quoted.decode()).unwrap_or_default(), || quoted.clone())
}

/// The length of the quoted argument vector that `text` starts with, and that `next` follows. The
/// command can hold `next` too, but only inside quotes.
pub fn quoted_len(text: &str, next: &str) -> Option<usize> {
    let mut ends = text.match_indices(next).map(|(at, _)| at).take(MAX_QUOTED_ENDS);
    ends.find(|&end| shell::split(&text[..end]).is_some()).or_else(|| text.find(next))
}

/// Also notes the files of a patch that the command applies.
pub fn set_command(call: &mut Call, command: impl Into<Typed>) {
    static PATCH: LazyLock<Phrase> = LazyLock::new(|| Phrase::new("*** Begin Patch"));
    let Typed { command, inner_line, shell } = command.into();
    if call.event == Event::Command
        && let Some((before, _)) = PATCH.split(command.as_slice())
        && names_patch_tool(before)
    {
        call.paths = super::patch_paths(&command);
        // With anything else in it, it stays a command, so that a patch hides nothing.
        if is_only_patch(&command.decode()) {
            call.event = Event::FileWrite;
            call.execution = Execution::Patch;
        }
    }
    call.command = Some(command);
    call.inner_line = inner_line;
    call.shell = shell;
}

pub fn names_patch_tool(command: TextSlice) -> bool {
    command.contains("apply_patch") || command.contains("applypatch")
}

/// `apply_patch` and one patch, as its argument or a here-document, perhaps after a `cd`.
fn is_only_patch(command: &str) -> bool {
    let mut rest = command.trim();
    if let Some((directory, after)) = rest.strip_prefix("cd ").and_then(|cd| cd.split_once("&&"))
        && !directory.contains(['&', ';', '|', '$', '`', '\n'])
    {
        rest = after.trim_start();
    }
    let Some(patch) = rest.strip_prefix("apply_patch").or_else(|| rest.strip_prefix("applypatch"))
    else {
        return false;
    };
    let Some((opener, body)) =
        patch.trim_start().strip_prefix("<<").and_then(|document| document.split_once('\n'))
    else {
        let parsed = shell::parse(rest, Dialect::Posix);
        let is_plain = |it: &shell::Command| {
            it.words.len() == 2 && it.nested.is_empty() && it.redirects.is_empty()
        };
        return matches!(&parsed.pipelines[..], [only] if matches!(&only[..], [it] if is_plain(it)));
    };
    let delimiter = opener.trim().trim_matches(['\'', '"']);
    let mut after = body.lines().skip_while(|&line| line != delimiter).skip(1);
    delimiter.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && after.next().is_none()
}

/// The path of a shell, and the script that it is told to run.
fn shell_and_script(words: &[impl AsRef<str>]) -> Option<(&str, &str)> {
    let [path, options @ .., flag, script] = words else {
        return None;
    };
    let flag = lower_case(flag.as_ref());
    let (runs_script, sign) = match Shell::named(path.as_ref())? {
        Shell::BashOrZsh | Shell::OtherPosix => (["-c", "-lc", "-ic"].contains(&&*flag), '-'),
        Shell::PowerShell => (["-c", "-command"].contains(&&*flag), '-'),
        Shell::Cmd => (flag == "/c", '/'),
    };
    let only_options = options.iter().all(|option| option.as_ref().starts_with(sign));
    (runs_script && only_options).then_some((path.as_ref(), script.as_ref()))
}

fn lower_case(word: &str) -> Cow<'_, str> {
    let has_capitals = word.bytes().any(|byte| byte.is_ascii_uppercase());
    if has_capitals { word.to_ascii_lowercase().into() } else { word.into() }
}

/// terminus-2 buries each line that it types in a tmux script, as `keys='…'`.
pub fn keystrokes(script: &str) -> Option<Text> {
    const SEND: &str = "\nsend_terminus_keys \"$keys\"\n";
    let typed = script.rsplit_once(SEND).into_iter().flat_map(|(sends, _)| sends.split(SEND));
    let lines = typed.map(|step| {
        let (_, quoted) = step.split_once("\nkeys=")?;
        Some(shell::split(quoted)?.concat().trim_end_matches('\n').to_owned())
    });
    let lines: Option<Vec<String>> = lines.collect();
    lines.filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n").into())
}

/// An argument vector, quoted for a shell.
pub fn join(words: &[impl AsRef<str>]) -> Text {
    shell::join(words).into()
}
