//! The values that a start-up file of any common shell gives to variables. Nothing is run, so every
//! assignment counts, whatever condition it stands under.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

/// How many bytes are read to work out one value, those of the variables in it included.
pub const MAX_EXPANSION_BYTES: usize = 8 << 10;
/// What each variable in a value counts for against that, which also bounds the recursion.
const BYTES_PER_VARIABLE: usize = 64;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
          \bset(?:env|x)? (?:[\ \t]+-\w+)* [\ \t]+ (\w+) [\ \t]+ (?:=[\ \t]*)?
        | \$\{ (\w+) :?=
        | \b(\w+) [\ \t]+ (?:DEFAULT|OVERRIDE)=
        | SetEnvironmentVariable\( ['"](\w+)['"] [\ \t]*,[\ \t]*
        | (?:\$\{?)? \b(\w+) [\ \t]* = [\ \t]*"#;
    Regex::new(pattern).expect("a valid pattern")
});
static USE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\$(?:env:)?((?-u:\w)+)|\$\{((?-u:\w)+)(?::?[-=]((?:[^{}]|\{[^{}]*\})*))?\}";
    Regex::new(pattern).expect("a valid pattern")
});

pub struct Script<'a> {
    assignments: Vec<Assignment<'a>>,
    /// The indexes of each variable's assignments.
    by_name: HashMap<&'a str, Vec<usize>>,
    user: Option<&'a str>,
}

struct Assignment<'a> {
    name: &'a str,
    /// The line from the start of the value on.
    rest: &'a str,
    /// What ends the value, if it stands inside quotes or braces together with its name.
    closer: Option<char>,
}

/// Working out a value would take more than [`MAX_EXPANSION_BYTES`].
#[derive(Debug, PartialEq)]
pub struct TooLong;

impl<'a> Script<'a> {
    /// `user` is what `$USER` stands for.
    pub fn read(text: &'a str, user: Option<&'a str>) -> Self {
        let mut script = Self { assignments: Vec::new(), by_name: HashMap::default(), user };
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            for found in ASSIGNMENT.captures_iter(line) {
                let (whole, Some(name)) =
                    (found.get_match(), found.iter().skip(1).flatten().next())
                else {
                    continue;
                };
                let closer = match whole.as_str() {
                    _ if found.get(2).is_some() => Some('}'),
                    // As in `[ $NAME = value ]`.
                    comparison if comparison.starts_with('$') => continue,
                    _ => line[..whole.start()].ends_with('"').then_some('"'),
                };
                let (name, rest) = (name.as_str(), &line[whole.end()..]);
                script.by_name.entry(name).or_default().push(script.assignments.len());
                script.assignments.push(Assignment { name, rest, closer });
            }
        }
        script
    }

    /// Each value that is given to one of `names`. A variable that the script does not set, such as
    /// `$HOME`, stays as it is written.
    pub fn values<'n>(
        &self,
        names: &[&'n str],
    ) -> impl Iterator<Item = (&'n str, Result<String, TooLong>)> {
        self.assignments.iter().enumerate().filter_map(|(index, assignment)| {
            let name = *names.iter().find(|&&name| name == assignment.name)?;
            let value = self.value(index, &mut { MAX_EXPANSION_BYTES });
            (value.as_deref() != Ok("")).then_some((name, value))
        })
    }

    fn value(&self, index: usize, budget: &mut usize) -> Result<String, TooLong> {
        *budget = budget.checked_sub(BYTES_PER_VARIABLE).ok_or(TooLong)?;
        let word = self.assignments[index].word(budget)?;
        self.expand(&word, index, budget)
    }

    /// `word` as it reads just before the assignment at `index`.
    fn expand(&self, word: &str, index: usize, budget: &mut usize) -> Result<String, TooLong> {
        let (mut expanded, mut done) = (String::new(), 0);
        for found in USE.captures_iter(word) {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let earlier = self.by_name.get(name).map_or(&[][..], Vec::as_slice);
            let earlier = earlier[..earlier.partition_point(|&other| other < index)].last();
            let value = match (earlier, found.get(3), self.user) {
                (Some(&earlier), ..) => self.value(earlier, budget)?,
                (None, _, Some(user)) if matches!(name, "USER" | "LOGNAME" | "USERNAME") => {
                    user.into()
                }
                (None, Some(default), _) if name != "HOME" => {
                    self.expand(default.as_str(), index, budget)?
                }
                _ => continue,
            };
            expanded.extend([&word[done..found.get_match().start()], &value]);
            done = found.get_match().end();
        }
        Ok(expanded + &word[done..])
    }
}

impl Assignment<'_> {
    /// The value without its quotes.
    fn word(&self, budget: &mut usize) -> Result<String, TooLong> {
        let (mut quote, mut word, mut open_braces) =
            (self.closer.filter(|&it| it == '"'), String::new(), 0);
        for character in self.rest.chars() {
            *budget = budget.checked_sub(character.len_utf8()).ok_or(TooLong)?;
            open_braces += i32::from(character == '{') - i32::from(character == '}');
            match quote {
                Some(open) if character == open => quote = None,
                None if character == '"' || character == '\'' => quote = Some(character),
                None if character.is_whitespace()
                    || ";,)".contains(character)
                    || open_braces < 0 =>
                {
                    break;
                }
                _ => word.push(character),
            }
        }
        Ok(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn homes(script: &str) -> Vec<Result<String, TooLong>> {
        let script = Script::read(script, Some("dev1"));
        script.values(&["INTERPRETER_HOME"]).map(|(_, value)| value).collect()
    }

    #[test]
    fn every_common_shell_sets_a_variable() {
        for line in [
            r#"export INTERPRETER_HOME="$HOME/o i" # moved"#,
            r#"INTERPRETER_HOME=$HOME/"o i"; export INTERPRETER_HOME"#,
            r#"export INTERPRETER_HOME="${INTERPRETER_HOME:-$HOME/o i}""#,
            r#"[ -z "$INTERPRETER_HOME" ] && export INTERPRETER_HOME="$HOME/o i""#,
            r#": ${INTERPRETER_HOME:=$HOME/"o i"}"#,
            r#"alias oi='INTERPRETER_HOME="$HOME/o i" interpreter'"#,
            r#"set -gx INTERPRETER_HOME "$HOME/o i""#,
            r#"setenv INTERPRETER_HOME "$HOME/o i""#,
            r#"$env:INTERPRETER_HOME = "$HOME/o i""#,
            r#"[Environment]::SetEnvironmentVariable('INTERPRETER_HOME', "$HOME/o i", 'User')"#,
            r#"Environment="INTERPRETER_HOME=$HOME/o i""#,
            r#"INTERPRETER_HOME DEFAULT="$HOME/o i""#,
            "base=/old\nbase=$HOME\nINTERPRETER_HOME=\"${base}/o i\"\nbase=/later",
            r#"INTERPRETER_HOME="${XDG_DATA_HOME:-$HOME}/o i""#,
        ] {
            assert_eq!(homes(line), [Ok("$HOME/o i".into())], "{line}");
        }
        assert_eq!(homes("INTERPRETER_HOME=/data/$USER"), [Ok("/data/dev1".into())]);
    }

    #[test]
    fn a_comment_a_use_or_a_longer_name_sets_nothing() {
        let script = "# INTERPRETER_HOME=/a\nOPEN_INTERPRETER_HOME=/b\n[ $INTERPRETER_HOME = /c ]";
        assert_eq!(homes(script), []);
    }

    #[test]
    fn a_value_that_doubles_is_given_up_and_costs_no_other() {
        let doubling = "a=$a$a\n".repeat(5000);
        let script = format!("a=\n{doubling}INTERPRETER_HOME=$a\nINTERPRETER_HOME=/data");
        assert_eq!(homes(&script), [Err(TooLong), Ok("/data".into())]);
    }
}
