//! The long outputs that zcode saves in files of their own, leaving a preview in the transcript.

use std::sync::Arc;

use super::draft::Draft;
use crate::model::{Call, Origin, Recovery, Row, Scope, Status, TimeSource};
use crate::read::document::Document;
use crate::source::Artifact;

const PREVIEW: &str = "<persisted-output>";
const AFTER_CALL_ID: &str = "-tool-result-";

/// The name of the file of which `result` is a preview. Any command can print a preview, so only a
/// file of this very call counts.
pub fn file_name(result: &Row) -> Option<String> {
    (result.status().is_some() && result.text.trim_start().starts_with(PREVIEW)).then_some(())?;
    let preview = result.text.decode();
    let path = preview.split_once("saved to: ")?.1.lines().next()?;
    let name = path.rsplit(['/', '\\']).next()?;
    let (call, _) = name.split_once(AFTER_CALL_ID)?;
    (call == result.tool_use_id().map_or("", |id| id)).then(|| name.to_owned())
}

/// The file as a result whose call is lost, and a row for what could not be read or decoded.
pub fn read(artifact: &Artifact) -> (Option<Row>, Option<Row>) {
    let document = match Document::read(&artifact.source) {
        Ok(document) => document,
        Err(failure) => return (None, Some(failure.row(&artifact.file))),
    };
    let session = artifact.relative.split('/').find_map(|folder| folder.strip_prefix("sess_"));
    let scope = Scope { session_id: session.map(Into::into), ..Scope::default() };
    let id = artifact.file_name().split_once(AFTER_CALL_ID).map(|(id, _)| id.into());
    let result = Draft::result(&Arc::new(Call::lost(id)), document.text().into(), Status::ran())
        .place(Origin::whole(&artifact.file), Arc::new(scope))
        .dated(artifact.source.meta.modified, TimeSource::FileMtime);
    let result = Row { recovered_from: Some(Recovery::Backup), ..result };
    (Some(result), document.damage(&artifact.file))
}
