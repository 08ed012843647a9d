//! Puts the outputs that zcode saved in files in place of their previews.

use std::collections::BTreeMap;
use std::io;

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Disposition, Row, Sink};
use crate::parse::saved_output;
use crate::source::Artifact;
use crate::timeline::driver::{Comparison, Driver};

/// By file name.
pub struct SavedOutputs<'a>(BTreeMap<&'a str, &'a Artifact>);

impl<'a> SavedOutputs<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self(account.files(Parser::ToolOutput).map(|file| (file.file_name(), file)).collect())
    }

    pub fn restore(&self, result: &mut Row, driver: &mut Driver) -> io::Result<()> {
        let Some(name) = saved_output::file_name(result) else { return Ok(()) };
        let Some(artifact) = self.0.get(&*name) else { return Ok(()) };
        let (whole, damage) = saved_output::read(artifact);
        if let Some(whole) = whole {
            result.text = whole.text;
            result.origin = whole.origin;
        }
        if !driver.files_read.insert(name) {
            return Ok(());
        }
        driver.count(Disposition::Duplicate, 1);
        damage.map_or(Ok(()), |damage| driver.row(damage))
    }
}

/// The saved outputs that no transcript refers to. They outlive their sessions.
pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut comparison = Comparison::default();
    for (name, artifact) in SavedOutputs::of(account).0 {
        if !driver.files_read.contains(name) {
            let (result, damage) = saved_output::read(artifact);
            driver.emit_if_new(result.into_iter().chain(damage), &mut comparison)?;
        }
    }
    Ok(())
}
