//! Tells a line's keywords, assignments and prose from its commands.

use crate::read::shell::{self, Command, Dialect};

/// Words that lead into a command, and words after which there is none.
const LEAD_INS: [&str; 10] = ["if", "then", "elif", "else", "while", "until", "do", "!", "{", "="];
const NO_COMMAND: [&str; 9] =
    ["for", "case", "select", "[[", "}", "fi", "done", "esac", "function"];

/// `line` without its comments, here-documents and quoted prose.
pub fn outline(line: &str, dialect: Dialect) -> String {
    let mut prose = shell::parse(line, dialect).prose;
    prose.sort_by_key(|range| range.start);
    let (mut outline, mut copied) = (String::new(), 0);
    for range in prose {
        outline.push_str(line.get(copied..range.start).unwrap_or_default());
        copied = copied.max(line.ceil_char_boundary(range.end));
    }
    outline + &line[copied..]
}

/// The words of each command, if `line` only chains commands of literal words, or is one such
/// command with a here-document. Only to these does the agent apply its prefix rules one by one.
pub fn plain_commands(line: &str) -> Option<Vec<Vec<String>>> {
    let parsed = shell::parse(line, Dialect::Posix);
    let commands: Vec<Command> = parsed.pipelines.into_iter().flatten().collect();
    let is_plain = |command: &Command| {
        command.words.first().is_some_and(|first| !is_syntax(first))
            && command.redirects.is_empty()
            && command.nested.is_empty()
            && (command.input.is_none() || commands.len() == 1 && !line.contains("<<<"))
    };
    let all_plain = !(parsed.has_other_syntax || parsed.is_over_limit || commands.is_empty())
        && commands.iter().all(is_plain);
    all_plain.then(|| commands.into_iter().map(|command| command.words).collect())
}

/// Whether a command's first word is a keyword or an assignment, and so names no program.
fn is_syntax(word: &str) -> bool {
    LEAD_INS.contains(&word) || NO_COMMAND.contains(&word) || is_assignment(word)
}

pub fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map_or("", |(name, _)| name);
    !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_$:".contains(&b))
}

/// How many of `words` are keywords and assignments, and whether a program follows them.
pub fn lead_ins(words: &[String]) -> (usize, bool) {
    let leads_in = |&at: &usize| {
        let is_variable =
            words[at].starts_with('$') && words.get(at + 1).is_some_and(|it| it == "=");
        is_variable || LEAD_INS.contains(&&*words[at]) || is_assignment(&words[at])
    };
    let mut count = (0..words.len()).take_while(leads_in).count();
    // cmd's `if [not] exist PATH command`.
    let is_word =
        |at: usize, wanted| words.get(at).is_some_and(|it| it.eq_ignore_ascii_case(wanted));
    let test = 1 + usize::from(is_word(1, "not"));
    if is_word(0, "if") && is_word(test, "exist") {
        count = words.len().min(test + 2);
    }
    // After `$name =`, PowerShell takes a string as a value.
    let is_value =
        |word: &String| words[..count].last().is_some_and(|it| it == "=") && word.contains(' ');
    (count, words.get(count).is_some_and(|word| !is_value(word) && !NO_COMMAND.contains(&&**word)))
}

/// PowerShell's `$name = "URL"` as `name=URL`, unless `line` may give that variable another value.
pub fn only_url_assignment(words: &[String], line: &str) -> Option<String> {
    /// A longer line is not searched, since that is done for each assignment.
    const MAX_LINE_BYTES: usize = 16 << 10;
    let (name, url) = match words {
        [word] => word.split_once('=')?,
        [name, sign, url] if sign == "=" => (&**name, &**url),
        _ => return None,
    };
    let bare = name.strip_prefix('$')?;
    if !crate::analyze::hosts::is_url(url) || line.len() > MAX_LINE_BYTES {
        return None;
    }
    let (line, name) = (line.to_ascii_lowercase(), name.to_ascii_lowercase());
    let sets =
        |after: &&str| ["=", "+=", "in "].iter().any(|it| after.trim_start().starts_with(it));
    let is_only = line.split(&name).skip(1).filter(sets).count() == 1 && !line.contains("function");
    is_only.then(|| format!("{bare}={url}"))
}
