//! A person can type what software usually sends. The prompt history, which has only what was
//! typed, then shows it.

use std::convert::Infallible;
use std::sync::OnceLock;

use foldhash::HashSet;

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Detail, Event, Fingerprint, Name, Row};
use crate::parse::stores::history;

pub struct TypedLines<'a> {
    account: &'a Account,
    /// By session. Most accounts never need them, so they are read on first use.
    fingerprints: OnceLock<HashSet<(Option<Name>, Fingerprint)>>,
}

impl<'a> TypedLines<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self { account, fingerprints: OnceLock::new() }
    }

    /// Makes a prompt of a machine's message that the history holds.
    pub fn restore(&self, row: &mut Row) {
        let Detail::Machine(message) = &row.detail else { return };
        let Some(text) = message.submitted.clone() else { return };
        let key = (row.scope.session_id.clone(), Fingerprint::words(Event::Prompt, &text));
        if self.fingerprints.get_or_init(|| self.read()).contains(&key) {
            row.event = Event::Prompt;
            row.text = text;
            row.detail = Detail::None;
        }
    }

    /// Damage is reported when the history is read as a store.
    fn read(&self) -> HashSet<(Option<Name>, Fingerprint)> {
        let mut fingerprints = HashSet::default();
        for file in self.account.files(Parser::History) {
            let Ok(()) = history::read::<Infallible>(file, |row| {
                let typed = Fingerprint::words(Event::Prompt, &row.text);
                fingerprints.insert((row.scope.session_id.clone(), typed));
                Ok(())
            });
        }
        fingerprints
    }
}
