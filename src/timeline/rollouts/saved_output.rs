//! The long outputs that zcode saves in files of their own, leaving a preview in the transcript.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{
    Call, Disposition, Origin, Recovery, Row, Scope, Sink, Status, Text, TimeSource,
};
use crate::parse::draft::Draft;
use crate::read::document::Document;
use crate::source::Artifact;
use crate::timeline::driver::{Comparison, Driver};

const PREVIEW: &str = "<persisted-output>";
const AFTER_CALL_ID: &str = "-tool-result-";

/// By file name.
pub struct SavedOutputs<'a>(BTreeMap<&'a str, &'a Artifact>);

impl<'a> SavedOutputs<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self(account.files(Parser::ToolOutput).map(|file| (file.file_name(), file)).collect())
    }

    /// Any command can print a preview, so only a file of this very call is taken for its output.
    pub fn restore(&self, result: &mut Row, driver: &mut Driver) -> io::Result<()> {
        if self.0.is_empty()
            || result.status().is_none()
            || !result.text.trim_start().starts_with(PREVIEW)
        {
            return Ok(());
        }
        let preview = result.text.decode();
        let path = preview.split_once("saved to: ").and_then(|(_, rest)| rest.lines().next());
        let name = path.and_then(|path| path.rsplit(['/', '\\']).next()).unwrap_or_default();
        let id = result.tool_use_id().map_or("", |id| id);
        let is_own =
            |name: &&str| name.split_once(AFTER_CALL_ID).is_some_and(|(call, _)| call == id);
        let Some(artifact) = Some(name).filter(is_own).and_then(|name| self.0.get(name)) else {
            return Ok(());
        };
        let is_first_use = driver.files_read.insert(name.to_owned());
        let (text, damage) = text_of(artifact);
        if let Some(text) = text {
            result.text = text;
            result.origin = Origin::whole(&artifact.file);
        }
        if let (Some(damage), true) = (damage, is_first_use) {
            driver.row(damage)?;
        }
        driver.count(Disposition::Duplicate, is_first_use.into());
        Ok(())
    }
}

/// The saved outputs that no transcript refers to. They outlive their sessions.
pub fn read(account: &Account, driver: &mut Driver) -> io::Result<()> {
    let mut comparison = Comparison::default();
    for (name, artifact) in SavedOutputs::of(account).0 {
        if driver.files_read.contains(name) {
            continue;
        }
        let session = artifact.relative.split('/').find_map(|folder| folder.strip_prefix("sess_"));
        let scope = Scope { session_id: session.map(Into::into), ..Scope::default() };
        let call = Arc::new(Call::lost(name.split_once(AFTER_CALL_ID).map(|(id, _)| id.into())));
        let result = |text| {
            let row = Draft::result(&call, text, Status::ran())
                .place(Origin::whole(&artifact.file), Arc::new(scope))
                .dated(artifact.source.meta.modified, TimeSource::FileMtime);
            Row { recovered_from: Some(Recovery::Backup), ..row }
        };
        let (text, damage) = text_of(artifact);
        driver.emit_if_new(text.map(result).into_iter().chain(damage), &mut comparison)?;
    }
    Ok(())
}

/// With a row for what could not be read or decoded.
fn text_of(artifact: &Artifact) -> (Option<Text>, Option<Row>) {
    match Document::read(&artifact.source) {
        Ok(document) => (Some(document.text().into()), document.damage(&artifact.file)),
        Err(failure) => (None, Some(failure.row(&artifact.file))),
    }
}
