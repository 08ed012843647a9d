//! Letting flags stand before the command, as in `oi-collect -f csv sessions`.
//!
//! clap's global flags would do that, but they offer every flag to every command, and keep only
//! one side of a repeatable flag that is given both before and after it.

use std::ffi::OsString;

use clap::{Arg, Command};

/// Moves the command, if the first argument that is no flag names one, to the front.
pub fn put_first(mut args: Vec<OsString>, cli: &Command) -> Vec<OsString> {
    let flags = || {
        let all = cli.get_subcommands().flat_map(Command::get_arguments);
        all.filter(|flag| flag.get_action().takes_values())
    };
    let mut at = 1;
    while let Some(arg) = args.get(at).map(|arg| arg.to_string_lossy()) {
        let takes_next = if arg == "--" {
            break;
        } else if let Some(long) = arg.strip_prefix("--") {
            flags().any(|flag| flag.get_long() == Some(long))
        } else if let Some(shorts) = arg.strip_prefix('-') {
            let takes_value =
                |short| flags().filter_map(Arg::get_short).any(|known| known == short);
            shorts.find(takes_value).is_some_and(|found| found + 1 == shorts.len())
        } else {
            if cli.find_subcommand(&*arg).is_some() {
                args[1..=at].rotate_right(1);
            }
            break;
        };
        at += 1 + usize::from(takes_next);
    }
    args
}
