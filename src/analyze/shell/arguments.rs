//! Sorts a known program's words into options and operands.

use std::ops::Range;

use super::dry_runs::{self, Switch};
use crate::catalog::programs::{HandsOn, Operands, Program, Takes};
use crate::read::shell::{Command, Dialect, Expansions};

/// A word, or the value that is attached to an option.
#[derive(Clone, Copy, Default)]
pub struct Word<'a> {
    pub text: &'a str,
    pub expansions: Expansions,
}

pub struct Arguments<'a> {
    pub program: &'static Program,
    name: &'static str,
    dialect: Dialect,
    command: &'a Command,
    options: Vec<(Takes, Word<'a>)>,
    /// Without the subcommand, but with those that the catalog says to skip.
    pub all_operands: Vec<Word<'a>>,
    /// The words that are a command or a line of their own.
    pub inner: Vec<Range<usize>>,
    /// How many words come before those that it only passes to another command, if it passes any.
    pub own_words: Option<usize>,
    /// It has an option that the catalog does not list.
    has_other_option: bool,
    /// The word that follows the latest such option, and so may be its value.
    possible_value: usize,
    /// It pretends by an option that nothing takes back, such as `--help` or `--cached`.
    always_pretends: bool,
}

impl<'a> Word<'a> {
    /// Text that no shell expands.
    pub fn literal(text: &'a str) -> Self {
        Self { text, expansions: Expansions::default() }
    }

    /// Whether `part` is this very word or was cut from it.
    pub fn holds(self, part: Word) -> bool {
        !part.text.is_empty() && self.text.as_bytes().as_ptr_range().contains(&part.text.as_ptr())
    }

    /// A part of this word. A shell expands `~` only at a word's start.
    pub fn part(self, text: &'a str) -> Self {
        let other = self.expansions.other || text.starts_with('~') && !self.expansions.home;
        Self { text, expansions: Expansions { other, ..self.expansions } }
    }
}

impl<'a> Arguments<'a> {
    /// `None` if the catalog does not describe this program with this subcommand.
    pub fn read(name: &str, dialect: Dialect, command: &'a Command) -> Option<Self> {
        // git has a dozen entries, and most lines have the subcommand of none.
        let may_fit = |program: &&&Program| {
            let is_among_words =
                |wanted: &String| command.words.iter().any(|word| is_one_of(wanted, word));
            program.subcommand.first().is_none_or(is_among_words)
        };
        Program::all_named(name)
            .iter()
            .filter(may_fit)
            .find_map(|program| Self::read_as(program, name, dialect, command))
    }

    fn read_as(
        program: &'static Program,
        name: &str,
        dialect: Dialect,
        command: &'a Command,
    ) -> Option<Self> {
        let (options, all_operands, inner) = Default::default();
        let mut arguments = Self {
            program,
            name: program.names.iter().find(|it| *it == name)?,
            dialect,
            command,
            options,
            all_operands,
            inner,
            own_words: None,
            has_other_option: false,
            possible_value: 0,
            always_pretends: false,
        };
        let mut subcommand = program.subcommand.iter().peekable();
        let (mut at, mut options_ended) = (1, false);
        while let Some(word) = arguments.word(at) {
            at += 1;
            // tar's first word is a group of options even without a dash.
            let is_group = at == 2 && program.operands == Some(Operands::Archived);
            if subcommand.next_if(|it| is_one_of(it, word.text)).is_some() {
                continue;
            } else if word.text == "--" && !options_ended {
                options_ended = true;
                if program.hands_on == Some(HandsOn::AfterDashes) {
                    arguments.pass_on_from(at);
                }
            } else if !options_ended && (is_group || is_option(program, word.text)) {
                at = arguments.option(word, at);
            } else if subcommand.peek().is_some() {
                // As in `cargo +nightly install`.
                word.text.starts_with('+').then_some(())?;
            } else if word.text.is_empty() && arguments.has(Takes::InPlace) {
                // The suffix of macOS's `sed -i ''`.
            } else if arguments.all_operands.len() < program.skip {
                arguments.all_operands.push(word);
            } else if program.operands == Some(Operands::Command) {
                arguments.inner.push(at - 1..command.words.len());
                arguments.pass_on_from(at);
                break;
            } else {
                arguments.all_operands.push(word);
                // What follows a script, or the start of a line, is theirs.
                options_ended |=
                    matches!(program.operands, Some(Operands::Script | Operands::Line));
                let is_last_own = program.hands_on == Some(HandsOn::AfterOperand)
                    && arguments.possible_value != at - 1;
                options_ended |= is_last_own;
                if is_last_own || program.operands == Some(Operands::Script) {
                    arguments.pass_on_from(at);
                } else if program.operands == Some(Operands::Line) && program.remote {
                    arguments.pass_on_from(at - 1);
                }
            }
        }
        let named: Vec<_> = arguments.values(Takes::Operand).collect();
        arguments.all_operands.splice(..0, named);
        subcommand.next().is_none().then_some(arguments)
    }

    fn pass_on_from(&mut self, at: usize) {
        if at < self.command.words.len() {
            self.own_words.get_or_insert(at);
        }
    }

    pub fn word(&self, at: usize) -> Option<Word<'a>> {
        Some(Word { text: self.command.words.get(at)?, expansions: self.command.expansions[at] })
    }

    /// Reads the option `word`, which stands before `next`, and says where the following word is.
    fn option(&mut self, word: Word<'a>, mut next: usize) -> usize {
        let (name, attached) = word.text.split_once('=').unwrap_or((word.text, ""));
        // An option that would hide a contact does not count where it can be another's value.
        let mut may_be_value = self.possible_value == next - 1
            && dry_runs::may_take_option(self.name, &self.command.words[next - 2]);
        let has_contacts = self.program.contacts.is_some();
        let hides = |takes| has_contacts && matches!(takes, Takes::Pretends | Takes::Local);
        if let Some(takes) = self.program.takes(name) {
            if may_be_value && hides(takes) {
                return next;
            }
            self.always_pretends |= takes == Takes::Pretends && name.starts_with("--");
            return self.value(takes, word.part(attached), next);
        }
        let following = self.word(next).map(|it| it.text);
        // In `sh -c 'script' --help`, the option is an argument of the script.
        let switch = dry_runs::switch(self.name, self.dialect, word.text, following);
        if let Some(switch) = switch.filter(|_| !self.has_script()) {
            match switch {
                Switch::RealRun if self.always_pretends => {}
                Switch::RealRun => self.options.retain(|(takes, _)| *takes != Takes::Pretends),
                _ if may_be_value && has_contacts => {}
                Switch::Help if may_be_value && word.text.starts_with("--") => {}
                Switch::Help | Switch::DryRun => {
                    self.always_pretends |= switch == Switch::Help;
                    self.options.push((Takes::Pretends, Word::default()));
                }
            }
            return next;
        }
        if self.program.long_options || word.text.starts_with("--") {
            self.has_other_option = true;
            if name == word.text {
                self.possible_value = next;
            }
            return next;
        }
        let has_dash = word.text.starts_with('-');
        let letters = word.text.bytes().enumerate().skip(has_dash.into());
        for (at, letter) in letters.take_while(|(_, letter)| letter.is_ascii_alphanumeric()) {
            let name = [b'-', letter];
            match self.program.takes(str::from_utf8(&name).unwrap_or_default()) {
                Some(takes) if may_be_value && hides(takes) => {}
                Some(takes) if takes.is_flag() || !has_dash => {
                    next = self.value(takes, Word::default(), next);
                }
                // In `bash -cl`, the `l` is no script.
                Some(Takes::Script) if word.text.len() <= 5 => {
                    return self.value(Takes::Script, Word::default(), next);
                }
                Some(takes) => return self.value(takes, word.part(&word.text[at + 1..]), next),
                None => {
                    self.has_other_option = true;
                    may_be_value = true;
                    if at + 1 == word.text.len() {
                        self.possible_value = next;
                    }
                }
            }
        }
        next
    }

    fn value(&mut self, takes: Takes, attached: Word<'a>, next: usize) -> usize {
        let words = &self.command.words;
        let (value, after) = match takes {
            _ if takes.is_flag() => (Word::default(), next),
            Takes::Module if !attached.text.is_empty() => (attached, words.len()),
            Takes::Line | Takes::Command | Takes::Module => {
                let is_end =
                    |word: &String| takes == Takes::Command && (word == ";" || word == "+");
                let end = next + words.iter().skip(next).take_while(|word| !is_end(word)).count();
                self.inner.extend((next < end).then_some(next..end));
                if takes != Takes::Command {
                    self.pass_on_from(next);
                }
                (Word::default(), end)
            }
            Takes::Pair => (Word::default(), next + 2),
            _ if attached.text.is_empty() => (self.word(next).unwrap_or_default(), next + 1),
            _ => (attached, next),
        };
        if takes == Takes::Runs {
            self.pass_on_from(after);
        }
        self.options.push((takes, value));
        after
    }

    fn has_script(&self) -> bool {
        [Takes::Script, Takes::Encoded, Takes::Runs].into_iter().any(|takes| self.has(takes))
    }

    pub fn values(&self, wanted: Takes) -> impl Iterator<Item = Word<'a>> {
        self.options.iter().filter(move |(takes, _)| *takes == wanted).map(|&(_, value)| value)
    }

    pub fn value_of(&self, wanted: Takes) -> Option<Word<'a>> {
        self.values(wanted).last()
    }

    pub fn has(&self, wanted: Takes) -> bool {
        self.values(wanted).next().is_some()
    }

    pub fn operands(&self) -> &[Word<'a>] {
        let skip = if self.has(Takes::Instead) { 0 } else { self.program.skip };
        self.all_operands.get(skip..).unwrap_or_default()
    }

    /// Whether the catalog says all that it does.
    pub fn is_plain(&self) -> bool {
        self.program.utility && !self.has_other_option
    }

    /// The words after the program's name.
    pub fn words(&self) -> impl Iterator<Item = Word<'a>> {
        (1..).map_while(|at| self.word(at))
    }
}

/// `names` has `|` between them.
fn is_one_of(names: &str, word: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b'|').any(|name| name == word.as_bytes())
}

fn is_option(program: &Program, word: &str) -> bool {
    // cmd's switches can be joined, as in `/s/q`. Git Bash needs the slash doubled.
    let are_switches = || {
        let mut letters = word.trim_start_matches('/').split('/');
        letters.all(|it| it.len() == 1 && program.takes(&format!("/{it}")).is_some())
    };
    word.len() > 1 && word.starts_with('-')
        || word.starts_with('/')
            && (program.takes(word).is_some()
                || program.long_options && (word == "/?" || are_switches()))
}
