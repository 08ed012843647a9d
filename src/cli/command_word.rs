//! Finding the command among the arguments, however it and the flags are placed and spelled.
//!
//! clap's global flags would let flags stand before the command, as in `oi-collect -f csv sessions`.
//! But they offer every flag to every command, and keep only one side of a repeatable flag that is
//! given both before and after it.

use std::ffi::OsString;
use std::path::Path;

use anyhow::bail;
use clap::{Arg, Command};

/// From this Jaro similarity on, a word is taken for a mistyped command.
const SIMILAR: f64 = 0.8;

/// Puts long flags and the command in lower case, and moves the command to the front. The command
/// is the first argument that is no flag, unless that is an INPUT.
pub fn put_first(mut args: Vec<OsString>, cli: &Command) -> anyhow::Result<Vec<OsString>> {
    let flags = || cli.get_subcommands().flat_map(Command::get_arguments);
    let with_value = || flags().filter(|flag| flag.get_action().takes_values());
    let (mut at, mut is_first, mut has_command) = (1, true, false);
    while let Some(arg) = args.get(at).map(|arg| arg.to_string_lossy().into_owned()) {
        let lower = arg.to_ascii_lowercase();
        let takes_next = if arg == "--" {
            break;
        } else if let Some(long) = lower.strip_prefix("--") {
            let name = long.split('=').next().unwrap_or_default();
            if let Some(text) = args[at].to_str() {
                args[at] = format!("--{name}{}", &text[2 + name.len()..]).into();
            }
            with_value().any(|flag| flag.get_long() == Some(long))
        } else if let Some(shorts) = arg.strip_prefix('-') {
            let takes_value =
                |short| with_value().filter_map(Arg::get_short).any(|known| known == short);
            shorts.find(takes_value).is_some_and(|found| found + 1 == shorts.len())
        } else {
            let is_word = Path::new(&args[at]).symlink_metadata().is_err();
            let is_command = cli.find_subcommand(if is_word { &lower } else { &arg }).is_some();
            match (std::mem::take(&mut is_first), most_similar(&lower, cli)) {
                // clap adds this command only as it parses.
                (true, _) if arg == "help" => has_command = true,
                (true, _) if is_command => {
                    args[at] = lower.into();
                    args[1..=at].rotate_right(1);
                    has_command = true;
                }
                (true, Some(name)) if is_word => {
                    bail!("'{arg}' is no command and no file; did you mean '{name}'?")
                }
                _ if is_word && is_command && !has_command => {
                    bail!("the command '{lower}' must come before the INPUTs")
                }
                _ => {}
            }
            false
        };
        at += 1 + usize::from(takes_next);
    }
    Ok(args)
}

fn most_similar<'a>(word: &str, cli: &'a Command) -> Option<&'a str> {
    let is_word = word.bytes().all(|byte| byte.is_ascii_alphabetic());
    let names = cli.get_subcommands().map(Command::get_name);
    let scored = names.map(|name| (strsim::jaro(word, name), name));
    let (score, name) = scored.max_by(|one, other| one.0.total_cmp(&other.0))?;
    (is_word && score >= SIMILAR).then_some(name)
}
