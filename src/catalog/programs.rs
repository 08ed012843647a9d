//! What common programs do with their arguments. The catalog's header explains each word.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use serde::{Deserialize, Deserializer};

pub static PROGRAMS: LazyLock<Programs> =
    LazyLock::new(|| super::load("programs.toml", include_str!("../../catalog/programs.toml")));

static HARMLESS: LazyLock<HarmlessList> =
    LazyLock::new(|| super::load("harmless.toml", include_str!("../../catalog/harmless.toml")));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Programs {
    pub help_options: Vec<String>,
    /// Each option with the programs that have it.
    pub dry_runs: BTreeMap<String, Vec<String>>,
    pub real_runs: Vec<String>,
    pub what_if_aliases: Vec<String>,
    pub plain_options: Vec<String>,
    pub no_dashed_values: Vec<String>,
    pub shims: Vec<String>,
    pub file_printers: Vec<String>,
    pub pretend_values: Vec<String>,
    pub pretends_alone: Vec<String>,
    pub never_pretend: Vec<String>,
    pub help_words: BTreeMap<String, Vec<String>>,
    pub general_options: BTreeMap<String, Vec<String>>,
    pub cmdlet_verbs: Vec<String>,
    windows_folders: BTreeMap<String, Vec<String>>,
    pub folders: Vec<String>,
    pub devices: Vec<String>,
    pub errors: Errors,
    pub powershell_aliases: BTreeMap<String, String>,
    pub file_modules: Vec<String>,
    pub registry_options: Vec<String>,
    pub proxy_options: Vec<String>,
    pub registry_variables: Vec<String>,
    pub proxy_variables: Vec<String>,
    pub dry_runs_connect: Vec<String>,
    pub summaries: Vec<String>,
    pub login_variables: BTreeMap<String, Vec<String>>,
    pub functions: BTreeMap<Function, Vec<String>>,
    #[serde(rename = "program")]
    programs: Vec<Program>,
}

/// What errors say that do not start with the name of a shell, a wrapper or a utility.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Errors {
    pub cd: Vec<String>,
    pub cmd: Vec<String>,
    pub code: Vec<String>,
    pub git: Vec<String>,
    pub unopened: Vec<String>,
    pub unopened_codes: std::collections::BTreeMap<String, i32>,
    pub no_commit: Vec<String>,
}

/// What a function of Python or JavaScript does with its first arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Function {
    Runs,
    Opens,
    Reads,
    Writes,
    Appends,
    Deletes,
    Copies,
    Moves,
    Enters,
    /// Makes an object of a path. The method that follows says what happens.
    Names,
    /// Puts the user's folder in the place of `~`. From here on, none names a file by itself.
    Expands,
    Requests,
    /// The same, and saves the answer in the file that its second argument names.
    Downloads,
    /// The name is too common to mean a request unless it is given a URL.
    MayRequest,
    /// To a host, not a URL.
    Connects,
    /// The same, but only if it is given a host and a port in brackets.
    MayConnect,
    /// Makes an object of a URL, which another function can request.
    Prepares,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    pub names: Vec<String>,
    pub starts: Vec<String>,
    pub subcommand: Vec<String>,
    pub operands: Option<Operands>,
    pub skip: usize,
    pub language: Option<Language>,
    pub inner: Option<Inner>,
    pub hands_on: Option<HandsOn>,
    pub prints: Option<Prints>,
    pub manager: Option<String>,
    pub contacts: Option<Contacts>,
    pub default_host: Option<String>,
    pub utility: bool,
    pub appends: bool,
    pub remote: bool,
    pub saves: bool,
    pub long_options: bool,
    options: BTreeMap<Takes, Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operands {
    Command,
    Line,
    FirstLine,
    Script,
    Printed,
    Read,
    Written,
    FirstWritten,
    Deleted,
    Edited,
    Rewritten,
    Touched,
    Folders,
    Entered,
    Copied,
    Moved,
    Renamed,
    Linked,
    Archived,
    Zipped,
    Converted,
    Assigned,
    Patch,
    Peer,
    Fetched,
    Shared,
    Installed,
    Committed,
}

/// Which of a program's operands name another machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Contacts {
    Urls,
    UrlsOnly,
    Request,
    Host,
    Login,
    Names,
    Copies,
    Sockets,
    Service,
    Project,
    Image,
    PushedImage,
    Push,
    Fetch,
    Clone,
    Remotes,
    Repoints,
    Mail,
    Modules,
    Registry,
    Packages,
    Published,
}

/// How what a wrapper starts differs from the same words without it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inner {
    /// It runs any number of times.
    Conditional,
    /// The same, with more operands from its input.
    Extended,
    /// It runs after the stages that follow it, or beside them.
    Later,
    /// It runs in the same shell, so a `cd` holds afterwards.
    SameShell,
    OtherUser,
    /// Its paths are not this machine's.
    Elsewhere,
}

/// Where the words start that a program passes to a command which gets no stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HandsOn {
    AfterOperand,
    AfterDashes,
}

/// What a program writes to stdout, where that follows from its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prints {
    Nothing,
    Words,
    Format,
    Files,
    Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Posix,
    PowerShell,
    Cmd,
    /// Python, JavaScript and the like.
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Takes {
    Value,
    Pair,
    Instead,
    Script,
    Line,
    Encoded,
    Command,
    Module,
    Runs,
    Reads,
    Writes,
    Uploads,
    Data,
    Operand,
    Target,
    Folder,
    Directory,
    Archive,
    Version,
    Host,
    Proxy,
    ForProxy,
    Route,
    Setting,
    Repository,
    Stdin,
    Listens,
    Local,
    Counts,
    Reveals,
    InPlace,
    Saves,
    Appends,
    Creates,
    Discards,
    Pretends,
    Plain,
}

/// Matches an error of a shell, a wrapper or a utility, to the end of its line. A script can print it as JSON.
pub static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let reports = |it: &&Program| {
        it.utility
            || it.operands == Some(Operands::Command)
            || it.operands == Some(Operands::Script) && it.language == Some(Language::Posix)
    };
    let names = PROGRAMS.programs.iter().filter(reports).flat_map(|program| &program.names);
    let names = names
        .filter(|name| name.len() > 1)
        .map(|name| format!("(?i-u:{}) ?:", regex::escape(name)));
    // sudo does not name itself in this one.
    let starts = names.chain([r"\S+ is not in the sudoers".to_owned()]);
    let pattern = format!(r#"(?m)(?:^|"|bin/|\\n)(?:{}).*"#, Vec::from_iter(starts).join("|"));
    Regex::new(&pattern).expect("the parts are escaped")
});

impl Programs {
    /// Where Windows keeps one of its own programs.
    pub fn windows_folder(&self, program: &str) -> Option<&str> {
        let mut folders = self.windows_folders.iter();
        folders.find(|(_, names)| names.iter().any(|it| it == program)).map(|(folder, _)| &**folder)
    }
}

impl Takes {
    /// Whether the option takes no value.
    pub fn is_flag(self) -> bool {
        self >= Self::Stdin
    }
}

impl Program {
    /// The entries for a program, in the order in which to try them.
    pub fn all_named(name: &str) -> &'static [&'static Self] {
        static BY_NAME: LazyLock<HashMap<&str, Vec<&Program>>> = LazyLock::new(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
            for program in &PROGRAMS.programs {
                program
                    .names
                    .iter()
                    .for_each(|name| by_name.entry(&**name).or_default().push(program));
            }
            by_name
        });
        BY_NAME.get(name).map_or(&[], Vec::as_slice)
    }

    /// The entry that needs no subcommand. One that only says where the program hands on its words
    /// is left out, so that `kubectl` still counts as an unknown wrapper.
    pub fn named(name: &str) -> Option<&'static Self> {
        let fits = |it: &&&Self| it.subcommand.is_empty() && it.hands_on.is_none();
        Self::all_named(name).iter().find(fits).copied()
    }

    /// PowerShell's parameters and cmd's switches are in any case; the case of a POSIX letter matters.
    pub fn takes(&self, option: &str) -> Option<Takes> {
        let folds = option.len() > 2 || option.starts_with('/');
        let is_it = |name: &String| name == option || folds && name.eq_ignore_ascii_case(option);
        self.options.iter().find(|(_, names)| names.iter().any(is_it)).map(|(&takes, _)| takes)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct HarmlessList {
    #[serde(rename = "group")]
    groups: Vec<Harmless>,
    formatting: Formatting,
}

/// What a line that only formats or lints may consist of.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Formatting {
    pub tools: Vec<String>,
    pub launchers: Vec<String>,
    pub helpers: Vec<String>,
    pub folders: Vec<String>,
    #[serde(deserialize_with = "pattern")]
    pub unless: Option<Regex>,
}

pub fn formatting() -> &'static Formatting {
    &HARMLESS.formatting
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Harmless {
    commands: Vec<String>,
    #[serde(default, deserialize_with = "pattern")]
    unless: Option<Regex>,
    #[serde(default, deserialize_with = "pattern")]
    script: Option<Regex>,
}

fn pattern<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Regex>, D::Error> {
    Regex::new(&String::deserialize(from)?).map(Some).map_err(serde::de::Error::custom)
}

/// Whether a command changes no file but those that its entry in `programs.toml` names.
pub fn is_harmless(program: &str, arguments: &[String]) -> bool {
    type Entry = (Vec<&'static str>, &'static Harmless);
    static BY_PROGRAM: LazyLock<HashMap<&str, Vec<Entry>>> = LazyLock::new(|| {
        let mut by_program: HashMap<_, Vec<_>> = HashMap::default();
        for group in &HARMLESS.groups {
            for mut words in group.commands.iter().map(|command| command.split(' ')) {
                let entries = by_program.entry(words.next().unwrap_or_default()).or_default();
                entries.push((words.collect(), group));
            }
        }
        by_program
    });
    BY_PROGRAM.get(program).into_iter().flatten().any(
        |(subcommand, Harmless { unless, script, .. })| {
            let first = || arguments.iter().find(|word| !word.is_empty() && !word.starts_with('-'));
            arguments.get(..subcommand.len()).is_some_and(|start| start == subcommand)
                && unless.as_ref().is_none_or(|it| !arguments.iter().any(|word| it.is_match(word)))
                && script.as_ref().is_none_or(|it| first().is_some_and(|word| it.is_match(word)))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_entry_is_hidden_by_an_earlier_one() {
        for name in PROGRAMS.programs.iter().flat_map(|program| &program.names) {
            let entries = Program::all_named(name);
            for (at, later) in entries.iter().enumerate() {
                let hides = |it: &&Program| later.subcommand.starts_with(&it.subcommand);
                assert!(!entries[..at].iter().any(hides), "{name} {:?}", later.subcommand);
            }
        }
    }
}
