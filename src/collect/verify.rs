//! Holds an archive against its manifest, its list of sums and the hash that was saved beside it.

use std::convert::Infallible;
use std::{fmt, io};

use anyhow::bail;

use crate::discover::{Archive, LaterFormat};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Timestamp, words};
use crate::read::ordered;
use crate::source::manifest::{COLLECTION, Collection, MANIFEST, SUMS};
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
    /// Where the expected hashes of the whole archive came from.
    pub compared_with: Vec<String>,
    pub collection: Option<Collection>,
}

/// An error means that no verdict can be given: it is no archive of ours, or of a later format.
pub fn packed(file: &Source, expected: Vec<Expected>, threads: usize) -> anyhow::Result<Verdict> {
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
    let compared_with = expected.into_iter().map(|expected| expected.from).collect();
    Ok(Verdict { sha256: Some(sha256), compared_with, ..verdict })
}

pub fn unpacked(folder: &Place, threads: usize) -> anyhow::Result<Verdict> {
    let mut verdict = Verdict::default();
    verdict.check(folder, threads)?;
    Ok(verdict)
}

/// Whether `root` is the top of one of our archives, whole or not.
pub fn is_archive(root: &Place) -> bool {
    lacked_lists(root).is_ok_and(|lacked| lacked.is_empty())
}

/// Empty unless so many are missing that `root` is no archive of ours.
fn lacked_lists(root: &Place) -> io::Result<Vec<&'static str>> {
    let children = root.list()?;
    let child = |name: &str| children.iter().find(|child| child.0 == name).map(|child| &child.2);
    let lists = [COLLECTION, MANIFEST, SUMS];
    let missing: Vec<_> = lists.into_iter().filter(|name| child(name).is_none()).collect();
    let is_ours = missing.len() <= 1 || Archive::is_shown_by(|name| child(name)?.source().ok());
    Ok(if is_ours { Vec::new() } else { missing })
}

impl Verdict {
    /// For an archive of which only the saved hash is left.
    pub fn of_missing(Expected { from, .. }: &Expected) -> Self {
        let mut verdict = Self { compared_with: vec![from.clone()], ..Self::default() };
        verdict.note(Flaw::Missing, None, format!("{from} has its hash, but it is not there"));
        verdict
    }

    fn check(&mut self, root: &Place, threads: usize) -> anyhow::Result<()> {
        let lacked = lacked_lists(root)?;
        if !lacked.is_empty() {
            bail!(
                "not an archive that `oi-collect collect` wrote: it has no {}",
                lacked.join(" or ")
            );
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

    fn check_members(&mut self, archive: Archive, threads: usize) {
        for name in archive.missing_lists() {
            self.note(Flaw::Missing, Some(name), "every archive has one".into());
        }
        for cause in &archive.unreadable {
            self.note(Flaw::Unreadable, None, cause.clone());
        }
        for how in archive.disagreements() {
            self.note(Flaw::Changed, Some(SUMS), how);
        }
        let jobs = archive.listed().into_iter().map(|member| (member, 4096));
        let hash = |(name, listed)| (name, listed, archive.sha256_of(name));
        let Ok(()) = ordered::map(jobs, threads, hash, |(name, listed, found)| {
            self.compare(name, listed.sha256, listed.list, found);
            Ok::<_, Infallible>(())
        });
        let list = if archive.has_whole_manifest { MANIFEST } else { SUMS };
        for name in archive.added() {
            self.note(Flaw::Added, Some(name), format!("it is not in {list}"));
        }
        self.collection = archive.collection;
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

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", self.member.as_deref().unwrap_or("archive"), self.flaw, self.detail)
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
