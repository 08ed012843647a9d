//! The long outputs that zcode saves in files of their own, leaving a preview in the transcript.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use crate::catalog::locations::Parser;
use crate::discover::Account;
use crate::model::{Call, Origin, Recovery, Row, Scope, Sink, Status, Text, TimeSource};
use crate::parse::draft::Draft;
use crate::read::document::Document;
use crate::source::Artifact;
use crate::timeline::stream::{Disposition, Stream};

const PREVIEW: &str = "<persisted-output>";
const AFTER_CALL_ID: &str = "-tool-result-";

/// By file name, each with whether a transcript has claimed it.
pub struct SavedOutputs<'a>(BTreeMap<&'a str, (&'a Artifact, bool)>);

impl<'a> SavedOutputs<'a> {
    pub fn of(account: &'a Account) -> Self {
        Self(
            account
                .files(Parser::ToolOutput)
                .map(|file| (file.file_name(), (file, false)))
                .collect(),
        )
    }

    /// Any command can print a preview, so only a file of this very call is taken for its output.
    pub fn restore(&mut self, result: &mut Row, stream: &mut Stream) -> io::Result<()> {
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
        let Some((artifact, claimed)) =
            Some(name).filter(is_own).and_then(|name| self.0.get_mut(name))
        else {
            return Ok(());
        };
        match read(artifact) {
            Ok(text) => (result.text, result.origin) = (text, Origin::whole(&artifact.file)),
            Err(damage) if !*claimed => stream.row(*damage)?,
            Err(_) => {}
        }
        stream.count(Disposition::Duplicate, (!std::mem::replace(claimed, true)).into());
        Ok(())
    }

    /// They outlive their sessions.
    pub fn give_unclaimed(self, stream: &mut Stream) -> io::Result<()> {
        stream.ledger.begin_store();
        for (name, (artifact, _)) in self.0.into_iter().filter(|(_, (_, claimed))| !claimed) {
            let session =
                artifact.relative.split('/').find_map(|folder| folder.strip_prefix("sess_"));
            let scope = Scope { session_id: session.map(Into::into), ..Scope::default() };
            let id = name.split_once(AFTER_CALL_ID).map(|(id, _)| id.into());
            let call = Arc::new(Call::lost(id));
            let row = read(artifact).map_or_else(
                |damage| *damage,
                |text| {
                    let row = Draft::result(&call, text, Status::ran())
                        .place(Origin::whole(&artifact.file), Arc::new(scope));
                    Row {
                        recovered_from: Some(Recovery::Backup),
                        ..row.dated(artifact.source.meta.modified, TimeSource::FileMtime)
                    }
                },
            );
            stream.offer([row])?;
        }
        Ok(())
    }
}

fn read(artifact: &Artifact) -> Result<Text, Box<Row>> {
    let document =
        Document::read(&artifact.source).map_err(|failure| failure.row(&artifact.file))?;
    Ok(document.text().into())
}
