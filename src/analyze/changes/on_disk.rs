//! Compares each file's last known version with the file on the evidence's disk.

use foldhash::HashMap;

use super::steps::{Entry, FileStep, Step};
use crate::analyze::actions::StageOutcome;
use crate::analyze::shell::{Naming, Operation};
use crate::discover::{DiskFile, Disks, Evidence};
use crate::model::words;
use crate::source::hex_of;

words! {
    OnDisk {
        Same = "same",
        Differs = "differs",
        Missing = "missing",
    }
}

/// Sets `on_disk` on the last change to each file, and on the last one that has a version.
pub fn compare(entries: &mut [Entry], evidence: &Evidence) {
    let mut disks = Disks::new(evidence);
    // For each file that has been met, whether with a version.
    let mut met: HashMap<String, bool> = HashMap::default();
    for Entry { by, steps, .. } in entries.iter_mut().rev() {
        let Some(transcript) = by.as_ref().map(|by| &by.origin.file) else { continue };
        for step in steps.iter_mut().rev() {
            let Step::File(step) = step else { continue };
            let is_file = step.naming == Naming::Exact && step.outcome > StageOutcome::Failed;
            let is_last = met.get(&step.path).is_none_or(|had| !had && step.version.is_some());
            if is_file && is_last {
                met.insert(step.path.clone(), step.version.is_some());
                step.on_disk = verdict(step, disks.file(transcript, &step.path));
            }
        }
    }
}

fn verdict(step: &FileStep, file: DiskFile) -> Option<OnDisk> {
    match (file, &step.version) {
        (DiskFile::Unknown, _) => None,
        (DiskFile::Missing, _) => Some(OnDisk::Missing),
        (DiskFile::Found(source), Some(version)) => {
            let is_same = source.meta.size == version.span.length as u64
                && source.sha256().ok()? == hex_of(&version.sha256);
            Some(if is_same { OnDisk::Same } else { OnDisk::Differs })
        }
        (DiskFile::Found(_), None) => {
            let is_removal = matches!(step.operation, Operation::Delete | Operation::MoveFrom);
            is_removal.then_some(OnDisk::Differs)
        }
    }
}
