//! What went to one destination, and whether all of it did.

use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::NetworkRow;

/// One text that goes to a destination. `T` is the text, or where in the scratch file it is.
pub struct Sent<T> {
    pub text: T,
    pub files: Arc<[String]>,
    /// Those in the text that the call itself shows to be secrets.
    pub secrets: Arc<[String]>,
    pub executed: Option<bool>,
}

impl<T> Sent<T> {
    pub fn with_text<U>(self, text: U) -> Sent<U> {
        Sent { text, files: self.files, secrets: self.secrets, executed: self.executed }
    }
}

/// Lists the files and secrets in `row`. Its `executed` is kept only if it holds for each of them.
pub fn list<T>(
    row: &mut NetworkRow,
    mut all: Vec<Sent<T>>,
    mut secrets_in: impl FnMut(&T) -> io::Result<Vec<String>>,
) -> io::Result<()> {
    // What is sent twice counts with the part that is surest to have run.
    all.sort_by_key(|sent| (sent.executed != Some(true), sent.executed.is_some()));
    let (mut files, mut secrets) = (HashMap::default(), HashMap::default());
    for sent in &all {
        for file in sent.files.iter() {
            files.entry(file).or_insert_with(|| {
                row.files.push(file.clone());
                sent.executed
            });
        }
        for secret in secrets_in(&sent.text)?.into_iter().chain(sent.secrets.iter().cloned()) {
            secrets.entry(secret).or_insert(sent.executed);
        }
    }
    if files.values().chain(secrets.values()).any(|&executed| executed != row.executed) {
        row.executed = None;
    }
    row.secrets.extend(secrets.into_keys());
    row.secrets.sort_unstable();
    row.secrets.dedup();
    Ok(())
}
