//! Holds an archive against its manifest, its list of sums and the hash that was saved beside it.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;

use anyhow::bail;

use crate::discover::{Archive, LaterFormat};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Timestamp, words};
use crate::read::ordered;
use crate::source::manifest::{self, COLLECTION, Collection, MANIFEST, SUMS};
use crate::source::{Place, Source, Spool, archive};

words! {
    Flaw {
        Changed = "changed",
        Missing = "missing",
        Added = "added",
        Unreadable = "unreadable",
    }
}

pub struct Problem {
    flaw: Flaw,
    /// None for the archive as a whole.
    member: Option<String>,
    detail: String,
}

/// An expected hash of the whole archive, and where it came from.
pub struct Expected {
    pub sha256: String,
    pub from: String,
}

#[derive(Default)]
pub struct Verdict {
    pub problems: Vec<Problem>,
    pub members: u64,
    /// None for an unpacked archive.
    pub sha256: Option<String>,
    pub collection: Option<Collection>,
}

/// An error means that no verdict can be given: it is no archive of ours, or of a later format.
pub fn packed(file: &Source, expected: &[Expected], threads: usize) -> anyhow::Result<Verdict> {
    let sha256 = file.sha256()?;
    let mut verdict = Verdict::default();
    for Expected { sha256: wanted, from } in expected.iter().filter(|it| it.sha256 != sha256) {
        verdict.note(
            Flaw::Changed,
            None,
            format!("its SHA-256 is {sha256}, but {from} has {wanted}"),
        );
    }
    let checked = match archive::open(file, &Spool::new(None), |_, _| true) {
        Ok(Some(archive)) => {
            archive.flaw.into_iter().for_each(|flaw| verdict.note(Flaw::Unreadable, None, flaw));
            verdict.check(&archive.root, threads)
        }
        Err(cause) if file.head(2)? == b"PK" => {
            verdict.note(Flaw::Unreadable, None, cause.to_string());
            Ok(())
        }
        Err(cause) => Err(cause.into()),
        Ok(None) => Err(anyhow::anyhow!("not a zip")),
    };
    match checked {
        Err(cause) if verdict.problems.is_empty() => return Err(cause),
        Err(cause) => verdict.note(Flaw::Unreadable, None, format!("{cause:#}")),
        Ok(()) => {}
    }
    Ok(Verdict { sha256: Some(sha256), ..verdict })
}

pub fn unpacked(folder: &Place, threads: usize) -> anyhow::Result<Verdict> {
    let mut verdict = Verdict::default();
    verdict.check(folder, threads)?;
    Ok(verdict)
}

impl Verdict {
    fn check(&mut self, root: &Place, threads: usize) -> anyhow::Result<()> {
        let children = root.list()?;
        let (present, missing): (Vec<_>, Vec<_>) = [COLLECTION, MANIFEST, SUMS]
            .into_iter()
            .partition(|name| children.iter().any(|child| child.0 == *name));
        if present.len() < 2 {
            bail!(
                "not an archive that `oi-collect collect` wrote: it has no {}",
                missing.join(" or ")
            );
        }
        for name in &missing {
            self.note(Flaw::Missing, Some(name), "every archive has one".into());
        }
        match Archive::read(root) {
            Ok(archive) => self.check_members(archive, threads),
            Err(cause) if cause.is::<LaterFormat>() => return Err(cause),
            Err(cause) => {
                self.note(Flaw::Unreadable, None, format!("{cause:#}; no member was checked"))
            }
        }
        Ok(())
    }

    fn check_members(&mut self, mut archive: Archive, threads: usize) {
        let mut sums = manifest::parse_sums(&archive.sums);
        let has_sums = archive.members.remove(SUMS).is_some();
        let mut wanted: BTreeMap<&str, (Option<String>, &str)> = BTreeMap::new();
        for name in [COLLECTION, MANIFEST] {
            wanted.insert(name, (sums.get(name).cloned(), SUMS));
        }
        for line in archive.lines.iter().filter(|line| line.status.has_member()) {
            wanted.insert(&line.archive_path, (line.sha256.clone(), MANIFEST));
        }
        for (name, (hash, _)) in wanted.iter().filter(|_| has_sums) {
            if hash.is_none() || sums.remove(name) != *hash {
                self.note(
                    Flaw::Changed,
                    Some(SUMS),
                    format!("it does not agree with {MANIFEST} on {name}"),
                );
            }
        }
        for name in sums.keys() {
            self.note(
                Flaw::Changed,
                Some(SUMS),
                format!("it lists {name}, which {MANIFEST} does not"),
            );
        }
        let members: Vec<_> =
            wanted.iter().map(|entry| (entry, archive.members.remove(*entry.0))).collect();
        let hash = |(entry, member): (_, Option<Place>)| {
            (entry, member.map(|member| member.source().and_then(|source| source.sha256())))
        };
        let jobs = members.into_iter().map(|member| (member, 4096));
        let Ok(()) = ordered::map(jobs, threads, hash, |((name, (wanted, from)), found)| {
            self.compare(name, wanted.as_deref(), from, found);
            Ok::<_, Infallible>(())
        });
        for name in archive.members.keys() {
            self.note(Flaw::Added, Some(name), format!("it is not in {MANIFEST}"));
        }
        self.collection = Some(archive.collection);
    }

    fn compare(
        &mut self,
        name: &str,
        wanted: Option<&str>,
        from: &str,
        found: Option<io::Result<String>>,
    ) {
        self.members += 1;
        match (found, wanted) {
            (None, _) => self.note(Flaw::Missing, Some(name), format!("{from} lists it")),
            (Some(Err(cause)), _) => self.note(Flaw::Changed, Some(name), cause.to_string()),
            (Some(Ok(found)), Some(wanted)) if found != wanted => {
                self.note(
                    Flaw::Changed,
                    Some(name),
                    format!("its SHA-256 is {found}, but {from} has {wanted}"),
                );
            }
            _ => {}
        }
    }

    fn note(&mut self, flaw: Flaw, member: Option<&str>, detail: String) {
        self.problems.push(Problem { flaw, member: member.map(Into::into), detail });
    }
}

impl Table for Problem {
    const NAME: &str = "verify";
    const ABOUT: &str = "One row for each way in which an archive is not as it was sealed.";
    const COLUMNS: &[Column<Self>] = columns! {
        "problem": Kind::Word(Flaw::WORDS), "What is wrong", |it| Cell::Str(it.flaw.as_str());
        "member": Kind::Name, "The member's name; null for the archive as a whole",
            |it| Cell::str(it.member.as_deref());
        "detail": Kind::Name, "What was found, and what was expected", |it| Cell::Str(&it.detail);
    };
    const BRIEF: &[&str] = &["problem", "member", "detail"];

    fn timestamp(&self) -> Option<Timestamp> {
        None
    }
}
