//! Contacts as a table.

use crate::analyze::actions::{Attribution, Basis, attributed_columns};
use crate::analyze::hosts::host_in;
use crate::analyze::shell::Via;
use crate::analyze::timeline::typed_by;
use crate::model::table::{Column, Kind, Table, columns};
use crate::model::{EventId, Name, Timestamp};

#[derive(Clone)]
pub struct NetworkRow {
    pub by: Attribution,
    pub event_id: Option<EventId>,
    pub via: Via,
    pub destination: Option<String>,
    pub(super) basis: Option<Basis>,
    pub(super) urls: Vec<String>,
    pub(super) program: Option<String>,
    pub provider: Option<Name>,
    pub files: Vec<String>,
    pub secrets: Vec<String>,
    /// They were not looked for.
    pub(super) are_secrets_unknown: bool,
    pub executed: Option<bool>,
    pub(super) last: Option<Timestamp>,
    pub(super) is_standing: bool,
    /// An earlier row is another version of the same call.
    pub(super) is_second_version: bool,
}

impl NetworkRow {
    pub(super) fn new(by: Attribution, via: Via) -> Self {
        Self {
            by,
            event_id: None,
            via,
            destination: None,
            basis: None,
            urls: Vec::new(),
            program: None,
            provider: None,
            files: Vec::new(),
            secrets: Vec::new(),
            are_secrets_unknown: false,
            executed: None,
            last: None,
            is_standing: false,
            is_second_version: false,
        }
    }

    pub(super) fn set_url(&mut self, url: &str, basis: Basis) {
        self.destination = host_in(url);
        self.basis = self.destination.is_some().then_some(basis);
        self.urls = vec![url.to_owned()];
    }
}

impl Table for NetworkRow {
    const NAME: &str = "network";
    const ABOUT: &str = "One row per call and destination, per session and model provider, and per feedback upload and telemetry exporter.";
    const COLUMNS: &[Column<Self>] = attributed_columns! {
        "destination": Kind::Name, "A host or an MCP server's name; null if it cannot be told",
            |row| Cell::str(row.destination.as_deref());
        "url": Kind::Name, "The URL or remote path, as it was written",
            |row| Cell::str(row.urls.first().map(String::as_str));
        "via": Kind::Word(Via::WORDS), "By what means", |row| Cell::Str(row.via.as_str());
        "files_sent": Kind::List, "The full paths of the files that the call sends there",
            |row| Cell::List(&row.files);
        "secrets_sent": Kind::ListOrNull, "The fingerprints, as in hunt, of the secrets in what goes there. For a provider, null without --all-secrets",
            |row| if row.are_secrets_unknown { Cell::Null } else { Cell::List(&row.secrets) };
        "executed": Kind::Bool, "Whether this part of the call ran, or the model answered; null where the evidence does not say",
            |row| Cell::bool(row.executed);
        "destination_from": Kind::Word(Basis::WORDS), "How the destination is known. All but named and output are inferences",
            |row| Cell::str(row.basis.map(Basis::as_str));
        "urls": Kind::List, "All of the call's URLs for this destination", |row| Cell::List(&row.urls);
        "program": Kind::Name, "The program that makes the contact", |row| Cell::str(row.program.as_deref());
        "provider": Kind::Name, "The model provider's id", |row| Cell::name(&row.provider);
        "last_seen": Kind::Time, "For a provider, the session's last message with it", |row| Cell::time(row.last);
    };
    const BRIEF: &[&str] = &[
        "timestamp_utc",
        "user",
        "session_id",
        "via",
        "executed",
        "by",
        "destination",
        "files_sent",
        "secrets_sent",
        "url",
    ];
    const SPARE: &[&str] = &["user", "session_id", "url"];
    const DIGESTS: &[Column<Self>] = columns! {
        "by": Kind::Word(&[]), "Set if the person typed the command", |row| typed_by(Some(row.by.event));
    };
    const SEARCHED: &[&str] = &["destination", "provider", "program"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.by.time.map(|time| time.at)
    }

    fn is_standing(&self) -> bool {
        self.is_standing
    }
}
