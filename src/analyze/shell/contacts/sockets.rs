//! Connections that a line opens without a client program's usual operands.

use std::sync::LazyLock;

use regex::Regex;

use super::{Contacting, Found};
use crate::analyze::shell::arguments::Word;
use crate::analyze::shell::files::{Access, FileUse, Operation, Usage, passed_on};
use crate::read::shell::{Command, Dialect};

/// A method of .NET's `WebClient`, and its first two arguments.
static WEB_CLIENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?i)\.(Download|Upload)(String|Data|File)\s*\(\s*['"]?([^'",)\s]+)['"]?(?:,\s*['"]?([^'",)]+)['"]?\))?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

impl<'w> Contacting<'_, 'w> {
    /// socat's addresses, such as `TCP4:host:80,retry=2` and `FILE:path`.
    pub(super) fn sockets(&mut self, operands: &[Word<'w>], found: &mut Found<'w>) {
        for (at, word) in operands.iter().enumerate() {
            let Some((kind, rest)) = word.text.split_once(':') else { continue };
            let (kind, place) = (kind.to_ascii_uppercase(), rest.split(',').next().unwrap_or(rest));
            let is_socket = ["TCP", "UDP", "SSL", "OPENSSL", "SOCKS", "PROXY"]
                .iter()
                .any(|start| kind.starts_with(start));
            if is_socket && !kind.contains("-L") && !kind.contains("-RECV") {
                found.receivers.push(word.part(place));
            } else if at == 0 && matches!(&*kind, "FILE" | "OPEN" | "GOPEN") {
                self.files.add(word.part(place), Usage::Upload);
            }
        }
        self.files.stage.destination = found.receivers.first().map(|it| it.text.to_owned());
    }

    /// bash opens a socket for `/dev/tcp/host/port`.
    pub(super) fn redirections(&mut self, command: &'w Command, found: &mut Found<'w>) {
        for redirect in &command.redirects {
            let path = &redirect.target;
            let place = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/"));
            let Some(text) = place else { continue };
            let word = Word { text, expansions: redirect.expansions };
            if !redirect.operator.contains('>') {
                found.others.push(word);
                continue;
            }
            let stage = &mut *self.files.stage;
            if found.receivers.is_empty() {
                let read = passed_on(&self.earlier[stage.upstream.clone()], stage.upstream.start);
                let read = read.into_iter().chain(stage.files_with(Access::Read));
                let sent = read.map(|it| FileUse { path: it.path.clone(), usage: Usage::Upload });
                let sent: Vec<_> = sent.collect();
                if !sent.is_empty() {
                    stage.destination = Some(text.to_owned());
                }
                stage.files.extend(sent);
            }
            found.receivers.push(word);
        }
    }

    pub(super) fn web_client(&mut self, command: &'w Command, found: &mut Found<'w>) {
        let stage = &*self.files.stage;
        if stage.dialect != Dialect::PowerShell {
            return;
        }
        // Only an expression calls a method. Any other word with this text is a string.
        let words = command.words.iter().enumerate();
        let calls = words.filter(|(at, word)| {
            *at == 0 || word.starts_with('(') && command.expansions[*at].other
        });
        for call in calls.filter_map(|(_, word)| WEB_CLIENT.captures(word)) {
            let word = |at| call.get(at).map(|it| Word { text: it.as_str(), ..Word::default() });
            found.receivers.extend(word(3));
            if call[2].eq_ignore_ascii_case("file") {
                let usage = match call[1].eq_ignore_ascii_case("upload") {
                    true => Usage::Upload,
                    false => Usage::of(Operation::Write),
                };
                let file = word(4).filter(|it| !it.text.contains('$'));
                file.into_iter().for_each(|file| self.files.add(file, usage.clone()));
            }
        }
    }
}
