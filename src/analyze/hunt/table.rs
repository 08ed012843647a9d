//! Findings as a table.

use super::finding::{Entry, Finding};
use crate::analyze::actions::{Approval, OUTCOMES, Source};
use crate::analyze::timeline::typed_by;
use crate::catalog::rules::{Category, Level};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Agent, Event, EventId, Recovery, Timestamp};

impl Table for Finding {
    const NAME: &str = "hunt";
    const ABOUT: &str = "One row per finding, the most severe first.";
    const COLUMNS: &[Column<Self>] = columns! {
        "timestamp_utc": Kind::Time, "When it happened or was first seen; for a setting, when its file last changed",
            |finding| Cell::time(finding.at);
        "host": Kind::Name, "The machine that the evidence comes from",
            |finding| Cell::name(&finding.origin.file.host);
        "user": Kind::Name, "The account whose home holds the evidence",
            |finding| Cell::name(&finding.origin.file.user);
        "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
            |finding| Cell::Str(finding.origin.file.agent.as_str());
        "session_id": Kind::Name, "The session, if it is about one",
            |finding| Cell::name(&finding.scope.session_id);
        "project_path": Kind::Name, "The working directory in force",
            |finding| Cell::name(&finding.scope.project_path);
        "level": Kind::Word(Level::WORDS), "How much it matters if it is what it seems, whether or not it ran",
            |finding| Cell::Str(finding.level.as_str());
        "rule_id": Kind::Name, "What --exclude-rule takes: a Sigma rule's id, else its name, else its title",
            |finding| Cell::Str(&finding.rule.id);
        "title": Kind::Name, "What was found",
            |finding| Cell::Str(&finding.rule.title);
        "category": Kind::Word(Category::WORDS), "What kind of finding it is",
            |finding| Cell::Str(finding.rule.category.as_str());
        "tags": Kind::List, "The rule's tags, such as ATT&CK tactics and techniques",
            |finding| Cell::List(&finding.rule.tags);
        "author": Kind::Name, "Who wrote the Sigma rule",
            |finding| Cell::str(finding.rule.author.as_deref());
        "excerpt": Kind::Text, "The part of the evidence that matched",
            |finding| Cell::Text(&finding.excerpt);
        "event": Kind::Word(Event::WORDS), "The timeline event that it is about",
            |finding| Cell::str(finding.event.map(Event::as_str));
        "tool_use_id": Kind::Name, "The call's id",
            |finding| Cell::str(finding.call.as_ref().and_then(|call| call.id.as_deref()));
        "command": Kind::Text, "The first 2,000 characters of the call's command or code",
            |finding| Cell::text(finding.call.as_ref().and_then(|call| call.command.as_ref()));
        "outcome": Kind::Word(&OUTCOMES), "How the call ended",
            |finding| Cell::str(finding.call.as_ref().map(|call| call.outcome));
        "executed": Kind::Bool, "Whether the call ran; false for an indicator that was only mentioned",
            |finding| Cell::bool(finding.executed);
        "approval": Kind::Word(Approval::WORDS), "What let the call run or stopped it",
            |finding| Cell::str(finding.call.as_ref().map(|call| call.approval.as_str()));
        "prompt": Kind::Text, "The first 300 characters of the request before the call",
            |finding| Cell::text(finding.call.as_ref().and_then(|call| call.prompt.as_ref()));
        "paths": Kind::List, "The files that the matching part of the call touches",
            |finding| Cell::List(&finding.paths);
        "destination": Kind::Name, "Where it sends them",
            |finding| Cell::text(finding.destination.as_ref());
        "indicator": Kind::Name, "The line of --ioc that matched",
            |finding| Cell::str(finding.indicator.as_deref());
        "secret_type": Kind::Name, "What kind of secret, or of secret file",
            |finding| Cell::str(finding.secret_type);
        "secret_masked": Kind::Name, "The secret's first and last four characters, if it is long",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| &*secret.masked));
        "fingerprint": Kind::Name, "The start of the secret's SHA-256",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| &*secret.fingerprint));
        "entered_by": Kind::Word(Entry::WORDS), "Where the secret was first seen",
            |finding| Cell::str(finding.secret.as_ref().map(|secret| secret.entry.as_str()));
        "sent_to": Kind::List, "The model providers of the conversations that hold the secret, and other hosts that a call sent it to",
            |finding| Cell::List(finding.secret.as_ref().map_or(&[], |secret| &secret.sent_to));
        "provider_urls": Kind::List, "The providers' addresses in today's settings",
            |finding| Cell::List(finding.secret.as_ref().map_or(&[], |secret| &secret.urls));
        "occurrences": Kind::Integer, "How many records the finding stands for",
            |finding| Cell::integer(Some(finding.occurrences));
        "last_seen_utc": Kind::Time, "The time of the last of them",
            |finding| Cell::time(finding.last_seen.or(finding.at));
        "innocent_explanation": Kind::Name, "How it can come about with nothing amiss",
            |finding| Cell::str(finding.rule.innocent.as_deref());
        "source_file": Kind::Name, "The file that holds the record, as a path that starts with the INPUT",
            |finding| Cell::Str(&finding.origin.file.path);
        "source_line": Kind::Integer, "The line or array index, counted from 1, or the rowid",
            |finding| Cell::integer(finding.origin.line);
        "source_offset": Kind::Integer, "The record's byte offset, after decompression",
            |finding| Cell::integer(finding.origin.offset);
        "recovered_from": Kind::Word(Recovery::WORDS), "Where it survived, if not in its own transcript",
            |finding| Cell::str(finding.recovered_from.map(Recovery::as_str));
        "flags": Kind::Flags, "How the row differs from a whole, first-hand record",
            |finding| Cell::Flags(finding.flags);
        "event_id": Kind::Name, "This finding's own id",
            |finding| Cell::event_id(&finding.event_id);
        "source_event_id": Kind::Name, "The id of the timeline event that it is about, if it is about one",
            |finding| Cell::event_id(&finding.source_event_id);
        "origin": Kind::Word(Source::WORDS), "Where the destination or target of the matching part first appeared; an inference",
            |finding| Cell::str(finding.cause.as_ref().and_then(|it| it.source).map(Source::as_str));
        "origin_value": Kind::Name, "The host, package or path that origin is about",
            |finding| Cell::str(finding.cause.as_ref().map(|it| &*it.value));
        "origin_event_id": Kind::Name, "The timeline event in which it first appeared",
            |finding| Cell::str(finding.cause.as_ref().and_then(|it| it.event_id.as_ref()).map(EventId::as_str));
        "related_event_ids": Kind::List, "The earlier calls that it follows from, such as the one that wrote the file",
            |finding| Cell::List(&finding.related);
        "script": Kind::Name, "If the excerpt is from a script that the agent wrote and the call runs, its path",
            |finding| Cell::str(finding.script.as_deref());
    };
    const BRIEF: &[&str] =
        &["level", "timestamp_utc", "user", "session_id", "rule", "outcome", "by", "excerpt"];
    const SPARE: &[&str] = &["user", "timestamp_utc", "session_id"];
    const DIGESTS: &[Column<Self>] = columns! {
        "by": Kind::Word(&[]), "Set if the person typed the command", |finding| typed_by(finding.event);
        "rule": Kind::Name, "The rule's id, or its title where the id is a UUID",
            |finding| Cell::Str(finding.rule.label());
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.at
    }

    fn is_standing(&self) -> bool {
        self.is_in_settings
            || self.scope.session_id.is_none() && self.rule.category == Category::Configuration
    }
}
