//! The legacy tool's conversations, each message once, then the code that only its kernel logged.

use std::collections::BTreeMap;
use std::io;

use foldhash::{HashMap, HashSet};

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Disposition, Fact, Name, Row, Sink, Zone};
use crate::parse::legacy::{self, CodeHash, Conversation, Kernel};
use crate::read::sqlite::{Database, Error, Pages, journal_damage, wal_damage};
use crate::source::Artifact;
use crate::timeline::driver::Driver;

pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut saved = Saved::default();
    for copies in conversations(account) {
        saved.read(&copies, account.zone.as_ref(), driver)?;
    }
    let files: BTreeMap<_, _> =
        account.files(Parser::KernelHistory).map(|file| (&*file.file.path, file)).collect();
    for (path, &artifact) in &files {
        if artifact.file_name().to_ascii_lowercase().ends_with(".sqlite") {
            let wal = files.get(&*format!("{path}-wal")).copied();
            if let Some(row) =
                files.get(&*format!("{path}-journal")).and_then(|it| journal_damage(it))
            {
                driver.emit([row])?;
            }
            saved.recover(artifact, wal, account.zone.as_ref(), driver)?;
        }
        (driver.progress)(artifact.source.meta.size);
    }
    Ok(())
}

/// The files of each name, by start time. What `%save_message` wrote comes last, as it can repeat
/// any of the others.
fn conversations(account: &Account) -> Vec<Vec<&Artifact>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for artifact in account.files(Parser::LegacyConversation) {
        by_name.entry(legacy::stem(artifact)).or_default().push(artifact);
    }
    let mut all: Vec<_> = by_name.into_values().collect();
    all.sort_by_cached_key(|copies| {
        let started = legacy::first_saved(copies[0], account.zone.as_ref());
        (legacy::is_export(copies[0]), started.map(|time| time.at))
    });
    all
}

/// What the conversations have given.
#[derive(Default)]
struct Saved {
    /// The digests of all files' messages.
    digests: HashSet<u64>,
    python: HashMap<CodeHash, Block>,
}

/// One piece of Python.
struct Block {
    /// How often it is saved, less the kernel's cells that have been matched to it.
    unmatched: u64,
    /// The conversation that holds it, unless several do.
    session: Option<Name>,
}

impl Saved {
    /// Migration leaves the original in place, and either copy can then be resumed or cut back.
    fn read(
        &mut self,
        copies: &[&Artifact],
        zone: Option<&Zone>,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let mut readable = Vec::new();
        for artifact in copies {
            match Conversation::read(artifact, zone) {
                Ok(conversation) => readable.push(conversation),
                Err(failure) => driver.emit([failure.row(&artifact.file)])?,
            }
            (driver.progress)(artifact.source.meta.size);
        }
        readable.sort_by_key(|conversation| std::cmp::Reverse(conversation.messages.len()));
        let is_export = legacy::is_export(copies[0]);
        let mut in_copies = HashSet::default();
        let mut is_announced = false;
        for Conversation { session, start, messages } in readable {
            let related = if is_export { &self.digests } else { &in_copies };
            let common = messages.iter().take_while(|it| related.contains(&it.digest)).count();
            // A prompt alone does not show that an export is of that conversation.
            let common = if is_export && common < 2 { 0 } else { common };
            driver.count(Disposition::Duplicate, common as u64);
            in_copies.extend(messages.iter().map(|message| message.digest));
            self.digests.extend(messages.iter().map(|message| message.digest));
            let id = session.id.clone();
            if !is_announced && (common == 0 || common < messages.len()) {
                is_announced = true;
                driver.fact(Fact::Session(Box::new(session)))?;
                driver.row(start)?;
            }
            for message in messages.into_iter().skip(common) {
                message.python.into_iter().for_each(|python| self.note(python, &id));
                driver.emit(message.rows)?;
            }
        }
        driver.fact(Fact::Break)
    }

    fn note(&mut self, python: CodeHash, session: &Name) {
        let block = self.python.entry(python);
        let block = block.or_insert_with(|| Block { unmatched: 0, session: Some(session.clone()) });
        block.unmatched += 1;
        block.session.take_if(|other| other != session);
    }

    fn recover(
        &mut self,
        artifact: &Artifact,
        wal: Option<&Artifact>,
        zone: Option<&Zone>,
        driver: &mut Driver,
    ) -> io::Result<()> {
        let pages = Pages::open(Some(&artifact.source), wal.map(|wal| &wal.source));
        if let Some(row) = pages.as_ref().ok().and_then(|pages| wal_damage(pages, wal?)) {
            driver.emit([row])?;
        }
        let history = match pages.map_err(Error::from).and_then(Database::open) {
            Ok(mut database) => legacy::read_kernels(&mut database, zone),
            Err(cause) => return driver.emit([Row::unreadable(cause, &artifact.file)]),
        };
        driver.count(Disposition::Bookkeeping, history.other_cells);
        for kernel in &history.kernels {
            let session = self.session_of(kernel);
            for cell in &kernel.cells {
                match self.python.get_mut(&cell.fingerprint).filter(|block| block.unmatched > 0) {
                    Some(block) => {
                        block.unmatched -= 1;
                        driver.count(Disposition::Duplicate, 1);
                    }
                    None => {
                        driver.kernel_code.push(cell.fingerprint);
                        driver.emit([kernel.recovered(cell, session.clone(), &artifact.file)])?
                    }
                }
            }
            driver.fact(Fact::Break)?;
        }
        let cause = history.error.into_iter();
        cause
            .map(|cause| Row::unreadable(cause, &artifact.file))
            .try_for_each(|row| driver.emit([row]))
    }

    /// A kernel serves one conversation, which its saved blocks name if they all agree.
    fn session_of(&self, kernel: &Kernel) -> Option<Name> {
        let blocks = kernel.cells.iter().filter_map(|cell| self.python.get(&cell.fingerprint));
        let saved_here = blocks.filter(|block| block.unmatched > 0);
        let mut sessions = saved_here.filter_map(|block| block.session.as_ref());
        let first = sessions.next()?;
        sessions.all(|other| other == first).then(|| first.clone())
    }
}
