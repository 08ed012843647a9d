//! The credentials among the words of one command.

use foldhash::HashSet;

use super::secret::{Secret, looks_generated};
use crate::analyze::shell::{has_drive, program_name};
use crate::catalog::programs::{Operands, Program};
use crate::catalog::secrets::{
    CREDENTIALS, Credential, NameKind, Role, SECRETS, Usage, is_in_name, looks_random,
};

/// After this many programs in one command, each further one is tried only where it is first named.
const MAX_PROGRAMS: usize = 8;
/// The least length of a value that only looks like a token, and like a key.
const MIN_TOKEN_LEN: usize = 8;
const MIN_KEY_LEN: usize = 16;

pub struct Argument {
    /// The word that the secret's range is in. `None` is stdin.
    pub word: Option<usize>,
    pub secret: Secret,
}

/// `input` is the text on the command's stdin, and `line` the shell's line that the words are from.
pub fn find(words: &[String], input: Option<&str>, line: &str) -> Vec<Argument> {
    // After an unknown wrapper, such as `docker exec db`, any word can be the program. After
    // `grep` or `find` none is, and what a known wrapper starts is a command of its own.
    let first = words.first().and_then(|word| Program::named(&program_name(word)));
    let can_wrap = first.is_none_or(|it| {
        matches!(it.operands, Some(Operands::Printed | Operands::Command | Operands::Line))
    });
    let mut seen = HashSet::default();
    let programs: Vec<_> = (0..words.len())
        .filter(|&at| at == 0 || can_wrap && !words[at - 1].starts_with("--name"))
        .filter(|&at| !words[at].contains("://"))
        .map(|at| (at, CREDENTIALS.of(&program_name(&words[at]))))
        .filter(|(_, usages)| !usages.is_empty())
        .enumerate()
        .filter(|(count, (at, _))| seen.insert(program_name(&words[*at])) || *count < MAX_PROGRAMS)
        .map(|(_, program)| program)
        .collect();
    let mut command =
        Command { words, input, line, is_sure: true, separator: ':', found: Vec::new() };
    for (at, word) in words.iter().enumerate() {
        let mut usages = programs.iter().filter(|it| it.0 < at).flat_map(|it| it.1);
        if !word.starts_with('-') || !usages.any(|usage| usage.harmless.contains(word)) {
            command.by_name(at);
        }
    }
    CREDENTIALS.of_every_program().for_each(|usage| command.by_usage(usage, 0));
    for (at, usages) in programs {
        command.is_sure = at == 0;
        usages.iter().for_each(|usage| command.by_usage(usage, at + 1));
    }
    command.found
}

/// The value of a variable, field or setting, if its name and its look make it a secret.
pub fn named(name: &str, value: &str) -> Option<Secret> {
    named_in("", name, value)
}

fn named_in(line: &str, name: &str, value: &str) -> Option<Secret> {
    if is_path(value) || is_switch(value) || value.contains("://") {
        return None;
    }
    let is_generated = |least: usize| {
        value.len() >= least
            && !value.contains([' ', ','])
            && (looks_random(value) || looks_generated(value.as_bytes()) && !value.contains('.'))
    };
    match SECRETS.names.kind(name)? {
        NameKind::Password => secret(line, Role::Password, value, true),
        NameKind::Token => secret(line, Role::Token, value, is_generated(MIN_TOKEN_LEN)),
        NameKind::Key if is_generated(MIN_KEY_LEN) && !value.contains(['/', '.']) => {
            secret(line, Role::Token, value, true)
        }
        NameKind::Key => None,
    }
}

/// The credential in the value of a header such as `Authorization`, without its scheme.
pub fn without_scheme(value: &str) -> &str {
    match value.split_once(' ') {
        Some((scheme, rest)) if is_word(scheme) && !rest.contains(' ') => rest,
        _ => value,
    }
}

/// Only a name in capitals is taken for a variable: `password=x` is as often a line of code.
pub fn is_variable(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
        || SECRETS.names.variable_prefixes.iter().any(|prefix| name.starts_with(prefix))
}

pub fn is_cookie(header: &str) -> bool {
    header.eq_ignore_ascii_case("cookie")
}

struct Command<'a> {
    words: &'a [String],
    input: Option<&'a str>,
    line: &'a str,
    /// Whether the program is the first word. If not, the words may be a sentence about it.
    is_sure: bool,
    /// What parts a user from the password, for the program that is being read.
    separator: char,
    found: Vec<Argument>,
}

impl<'a> Command<'a> {
    /// An option or an assignment whose own name says that it holds a secret.
    fn by_name(&mut self, at: usize) {
        let word = self.words[at].as_str();
        let word = word.strip_prefix("$env:").unwrap_or(word);
        let (name, rest) = word.split_at(word.bytes().take_while(|&byte| is_in_name(byte)).count());
        let is_option = name.starts_with('-');
        let (at, value) = match (rest.strip_prefix('='), self.words.get(at + 1)) {
            (Some(value), _) if is_option => (at, value),
            // A whole command line can be one word, and start with an assignment.
            (Some(value), _)
                if is_variable(name) && !value.contains(' ') || self.sets_variable(at) =>
            {
                (at, value)
            }
            (_, Some(next)) if is_option && rest.is_empty() && !next.starts_with('-') => {
                (at + 1, next.as_str())
            }
            _ => return,
        };
        match (named_in(self.line, name, value), value.split_once('=')) {
            (Some(mut secret), _) => {
                if is_option && secret.kind.name == SECRETS.kind_of(Role::Password).name {
                    secret.kind = SECRETS.kind_of(Role::Argument);
                    // As in "the --password option", or `--password PASSWORD` in a help text.
                    secret.is_reported &=
                        !is_word(value) && !value.contains(' ') || !rest.is_empty();
                }
                self.add(Some(at), value, Some(secret));
            }
            // As in `--env=DB_PASSWORD=…`.
            (None, Some((name, value))) if is_option && !rest.is_empty() && is_variable(name) => {
                self.add(Some(at), value, named_in(self.line, name, value));
            }
            _ => {}
        }
    }

    fn sets_variable(&self, at: usize) -> bool {
        at > 0 && [0, at - 1].iter().any(|&word| SECRETS.names.setters.contains(&self.words[word]))
    }

    /// Reads the words from `first` on as the arguments of a program with this usage.
    fn by_usage(&mut self, usage: &Usage, first: usize) {
        let words = self.words;
        self.separator = usage.separator.unwrap_or(':');
        let is_it = |word: &str, wanted: &str| {
            is_named(word, wanted)
                || usage.clusters
                    && is_cluster(word)
                    && wanted.len() == 2
                    && word[1..].contains(&wanted[1..])
        };
        if !usage.subcommand.iter().all(|it| words[first..].iter().any(|word| is_it(word, it))) {
            return;
        }
        if (usage.pairs || usage.operand.is_some())
            && !starts_with_subcommand(&words[first..], usage)
        {
            return;
        }
        let (mut at, mut operands, mut input) = (first, Vec::new(), usage.input);
        while let Some(word) = words.get(at) {
            let next = words.get(at + 1).map(String::as_str);
            let mut options = usage
                .options
                .iter()
                .flat_map(|(&takes, names)| names.iter().map(move |name| (takes, name)));
            match options.find_map(|(takes, name)| Some((takes, attached(word, name, usage)?))) {
                _ if usage
                    .options
                    .get(&Credential::Stdin)
                    .into_iter()
                    .flatten()
                    .any(|it| is_it(word, it)) =>
                {
                    input = Some(Credential::Password);
                }
                Some((Credential::Attached, "") | (Credential::Stdin, _)) => {}
                Some((takes, "")) => {
                    if let Some(next) = next.filter(|next| usage.wraps || !is_option(next)) {
                        at += 1;
                        self.take(takes, Some(at), next);
                    }
                }
                Some((takes, value)) => self.take(takes, Some(at), value),
                None if usage.values.contains(word) => at += 1,
                None if word.starts_with('-')
                    || usage.subcommand.iter().any(|it| is_it(word, it)) => {}
                None if usage.wraps => break,
                None if usage.fields && word.contains('=') => {
                    self.take(Credential::Fields, Some(at), word)
                }
                None => {
                    if let Some(next) = next.filter(|it| usage.pairs && !it.starts_with('-')) {
                        // In a sentence, any word can come after `pass` or `token`.
                        let is_value =
                            !is_word(next) && (self.is_sure || looks_generated(next.as_bytes()));
                        self.add(
                            Some(at + 1),
                            next,
                            named(word, next).filter(|it| it.is_reported && is_value),
                        );
                    }
                    operands.extend((!word.starts_with('/')).then_some(at));
                }
            }
            at += 1;
        }
        let operand = usage.operand.and_then(|number| match usize::try_from(number) {
            Ok(number) => operands.get(number.checked_sub(1)?),
            // A lone operand says what the password is for.
            Err(_) => operands.get(1..)?.last(),
        });
        // In a sentence, too many words would pass for an operand.
        if let Some(&at) = operand.filter(|&&at| self.is_sure || !is_word(&words[at])) {
            // `net use` also takes a drive and a share.
            if !words[at].starts_with('\\') && !has_drive(&words[at]) {
                self.take(usage.operand_is.unwrap_or(Credential::Password), Some(at), &words[at]);
            }
        }
        if let (Some(takes), Some(input)) = (input, self.input) {
            // What `printf '%s\n' …` prints is not spelled out.
            let lines = input.trim_start_matches("%s").trim_start().lines();
            // After a password comes the program's own input, but logins come one a line.
            let count = if takes == Credential::Login { usize::MAX } else { 1 };
            lines.take(count).for_each(|line| self.take(takes, None, line));
        }
    }

    /// `value` is a part of the word.
    fn take(&mut self, takes: Credential, word: Option<usize>, value: &'a str) {
        match takes {
            Credential::Password | Credential::Attached | Credential::Stdin => {
                let is_reported = self.is_sure || !is_word(value);
                let is_port =
                    || value.contains(':') && value.bytes().all(|it| b"0123456789:.".contains(&it));
                // In `docker run mongo -p 80:80`, the name is that of an image.
                if self.is_sure || !is_port() {
                    self.add(word, value, secret(self.line, Role::Argument, value, is_reported));
                }
            }
            Credential::Login => match value.split_once(self.separator) {
                // A script, as in `sqlplus @sql/a.sql`, or a parameter, as in `expdp parfile=a/b`.
                Some((user, _))
                    if user.starts_with('@') || self.separator == '/' && user.contains('=') => {}
                // An API key is given as the user, with no password.
                Some((key, "")) => self.add(word, key, named("key", key)),
                Some((_, password)) if !has_drive(value) => {
                    // Oracle's `user/password@database`.
                    let at = password.rfind('@').filter(|_| self.separator == '/');
                    self.take(
                        Credential::Password,
                        word,
                        &password[..at.unwrap_or(password.len())],
                    );
                }
                _ => {}
            },
            Credential::Header => match value.split_once(':') {
                Some((name, cookies)) if is_cookie(name) => {
                    self.take(Credential::Fields, word, cookies)
                }
                Some((name, value)) => {
                    let value = without_scheme(value.trim());
                    let (kind, found) = (SECRETS.kind_of(Role::Header), named(name, value));
                    self.add(word, value, found.map(|found| Secret { kind, ..found }));
                }
                None => {}
            },
            Credential::Fields => {
                let is_one = value.matches('=').count() == 1;
                for field in value.split(|c| !is_one && "&,; ".contains(c)) {
                    if let Some((name, value)) = field.split_once('=') {
                        let mut found = named_in(self.line, name.trim(), value);
                        found
                            .iter_mut()
                            .for_each(|it| it.is_reported &= self.is_sure || !is_word(value));
                        self.add(word, value, found);
                    }
                }
            }
        }
    }

    /// `value` is a part of the word, and starts with the secret.
    fn add(&mut self, word: Option<usize>, value: &str, secret: Option<Secret>) {
        let Some(secret) = secret else { return };
        let whole = word.map_or(self.input.unwrap_or_default(), |word| &self.words[word]);
        let start = value.as_ptr().addr() - whole.as_ptr().addr();
        let range = start..start + secret.plain.len();
        self.found.push(Argument { word, secret: Secret { range, ..secret } });
    }
}

/// Whether the subcommand comes before any operand: `cargo test login` logs nobody in.
fn starts_with_subcommand(words: &[String], usage: &Usage) -> bool {
    let mut operands = words.iter().enumerate().filter(|&(at, word)| {
        !word.starts_with(['-', '+']) && (at == 0 || !usage.values.contains(&words[at - 1]))
    });
    let mut wanted = usage.subcommand.iter().filter(|it| !it.starts_with('-'));
    wanted.all(|it| operands.next().is_some_and(|(_, word)| is_named(word, it)))
}

/// A generated password can start with `-` too.
fn is_option(word: &str) -> bool {
    word.starts_with("--") || word.starts_with('-') && !looks_generated(word.as_bytes())
}

/// What follows the option `name` in `word`, if the word is that option.
fn attached<'a>(word: &'a str, name: &str, usage: &Usage) -> Option<&'a str> {
    let is_letter = name.len() == 2 && name.starts_with('-');
    let (start, rest) = word.split_at_checked(name.len())?;
    if !is_named(start, name) {
        let ends_cluster =
            usage.clusters && is_letter && is_cluster(word) && word.ends_with(&name[1..]);
        if ends_cluster || !is_letter {
            return ends_cluster.then_some("");
        }
        // As in `curl -suadmin:…`.
        let letters = word.strip_prefix('-')?.trim_start_matches(|it| usage.switches.contains(it));
        return letters.strip_prefix(&name[1..]);
    }
    if rest.is_empty() || is_letter && !usage.detached || name.ends_with(':') {
        return Some(rest);
    }
    rest.strip_prefix(['=', ':']).filter(|value| !value.is_empty())
}

/// The case of a single letter after `-` matters, and no other does.
fn is_named(word: &str, name: &str) -> bool {
    word == name || (name.len() > 2 || name.starts_with('/')) && word.eq_ignore_ascii_case(name)
}

fn is_cluster(word: &str) -> bool {
    word.len() <= 7
        && word
            .strip_prefix('-')
            .is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_alphabetic()))
}

/// `None` if `value` only stands for a secret. A quote that was never closed can have run on to
/// further lines, so only the first is taken.
fn secret(line: &str, role: Role, value: &str, is_reported: bool) -> Option<Secret> {
    let value = value.lines().next()?;
    let is_real = value.contains(char::is_alphanumeric)
        && (!is_reference(value) || is_literal(value, line))
        && if role == Role::Token {
            !SECRETS.is_placeholder(value)
        } else {
            !SECRETS.is_stand_in(value)
        };
    is_real.then(|| Secret {
        kind: SECRETS.kind_of(role),
        range: 0..value.len(),
        plain: value.to_owned(),
        is_reported: is_reported && !SECRETS.is_placeholder(value),
    })
}

/// Whether single quotes keep the shell from expanding `value`, and it is no template's field.
fn is_literal(value: &str, line: &str) -> bool {
    let is_field = match value.strip_prefix('$') {
        Some(name) => is_variable(name) || name.starts_with(['{', '(']),
        None => value.contains("{{") || !value.contains(|it: char| it.is_ascii_digit()),
    };
    !is_field && line.contains(&format!("'{value}'"))
}

/// A variable, a substitution, a template's field, or the name of a variable.
fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| is_in_name(byte) || byte == b':');
    let is_within = |open, close| value.starts_with(open) && value.ends_with(close);
    let is_variable_name =
        |name: &str| is_name(name) && (is_variable(name) || !looks_generated(name.as_bytes()));
    ["$(", "${", "{{"].iter().any(|opening| value.contains(opening))
        || value.strip_prefix('$').is_some_and(is_variable_name)
        || [('<', '>'), ('{', '}'), ('[', ']'), ('(', ')'), ('%', '%'), ('`', '`')]
            .into_iter()
            .any(|(open, close)| is_within(open, close))
        || value.contains('_') && is_variable(value) && !looks_random(value)
}

fn is_path(value: &str) -> bool {
    let is_base64 = value.len() >= 32
        && value.contains(char::is_uppercase)
        && !value.contains(['.', '_', '-'])
        && looks_generated(value.as_bytes());
    value.starts_with('/') && !is_base64
        || ["~/", "./", "../"].iter().any(|it| value.starts_with(it))
        || has_drive(value) && value[2..].starts_with(['/', '\\'])
}

/// A count, or a way to say yes or no.
fn is_switch(value: &str) -> bool {
    value.len() < 4 && value.bytes().all(|byte| byte.is_ascii_digit())
        || ["yes", "no", "on", "off"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// A word of a sentence, with any punctuation after it.
pub fn is_word(value: &str) -> bool {
    let word = value.trim_end_matches(['.', ',', ':', ';', ')', '?']);
    word.bytes().all(|byte| byte.is_ascii_alphabetic()) && !looks_generated(word.as_bytes())
}
