//! Incidents as a table.

use super::Incident;
use crate::analyze::actions::Source;
use crate::catalog::rules::Level;
use crate::model::Timestamp;
use crate::model::table::{Cell, Column, Kind, Table, columns};

impl Table for Incident {
    const NAME: &str = "incidents";
    const ABOUT: &str = "One row per group of findings that belong together, the worst first.";
    const COLUMNS: &[Column<Self>] = columns! {
        "host": Kind::Name, "The machine that the evidence comes from",
            |incident| Cell::name(&incident.host);
        "user": Kind::Name, "The account; null for a host's row that is about several",
            |incident| Cell::name(&incident.user);
        "session_id": Kind::Name, "The first session with a finding; null for a standing condition or another row of a host",
            |incident| Cell::str(incident.sessions.first().map(String::as_str));
        "level": Kind::Word(Level::WORDS), "That of its most severe finding",
            |incident| Cell::Str(incident.level.as_str());
        "title": Kind::Name, "That finding's title",
            |incident| Cell::Str(&incident.title);
        "summary": Kind::Text, "What happened, in plain sentences",
            |incident| Cell::Text(&incident.summary);
        "first_seen_utc": Kind::Time, "The time of its first finding",
            |incident| Cell::time(incident.first);
        "last_seen_utc": Kind::Time, "The time of its last",
            |incident| Cell::time(incident.last);
        "cause": Kind::Text, "Where a destination or target came from, with the file, page or tool; an inference",
            |incident| Cell::str(incident.cause.as_deref());
        "origin": Kind::Word(Source::WORDS), "The kind of that place",
            |incident| Cell::str(incident.origin.map(Source::as_str));
        "destinations": Kind::List, "The hosts that its calls contact or name, whether or not they ran",
            |incident| Cell::List(&incident.destinations);
        "sent": Kind::List, "What left, and to where, by calls that ran or may have",
            |incident| Cell::List(&incident.sent);
        "rotate": Kind::List, "The secrets, and files of secrets, to rotate",
            |incident| Cell::List(&incident.to_rotate);
        "persists": Kind::List, "The changes that outlast a session, unless they were undone",
            |incident| Cell::List(&incident.lasting);
        "deleted": Kind::List, "The paths deleted or moved away, by calls that ran or may have",
            |incident| Cell::List(&incident.deleted);
        "context": Kind::List, "The rule ids of its sessions' standing conditions, such as full access",
            |incident| Cell::List(&incident.context);
        "session_ids": Kind::List, "Every session with one of its findings",
            |incident| Cell::List(&incident.sessions);
        "rule_ids": Kind::List, "The rules of its findings",
            |incident| Cell::List(&incident.rule_ids);
        "finding_ids": Kind::List, "The event_id of each of its rows in hunt, in order of time",
            |incident| Cell::List(&incident.finding_ids);
        "summary_ids": Kind::List, "For each sentence of summary, the finding that it rests on",
            |incident| Cell::List(&incident.summary_ids);
        "event_id": Kind::Name, "This row's own id. It changes when the incident gains a finding",
            |incident| Cell::Str(incident.event_id.as_str());
    };
    const BRIEF: &[&str] = &["level", "first_seen_utc", "user", "session_id", "summary"];

    fn timestamp(&self) -> Option<Timestamp> {
        self.first
    }
}
