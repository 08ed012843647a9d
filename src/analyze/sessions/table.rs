//! Sessions as a table.

use super::{PROMPT_CHARS, Recovered, SessionRow};
use crate::model::table::{Cell, Column, Kind, Table, columns};
use crate::model::{Agent, Flag, Launch, Sandbox, Timestamp, Transcript};

impl Table for SessionRow {
    const NAME: &str = "sessions";
    const ABOUT: &str =
        "One row per session. What a fork inherits is counted in the session that did it.";
    const COLUMNS: &[Column<Self>] = columns! {
        "first_timestamp_utc": Kind::Time, "When it began",
            |session| Cell::time(session.timestamp());
        "last_timestamp_utc": Kind::Time, "Its last activity",
            |session| Cell::time(session.span().map(|(_, last)| last));
        "host": Kind::Name, "The machine that the evidence comes from",
            |session| Cell::name(&session.file().host);
        "user": Kind::Name, "The account whose home holds the evidence",
            |session| Cell::name(&session.file().user);
        "agent": Kind::Word(Agent::WORDS), "The program that wrote the evidence",
            |session| Cell::Str(session.file().agent.as_str());
        "session_id": Kind::Name, "The thread's own id; for a legacy chat, the file's stem",
            |session| Cell::Str(&session.header.id);
        "name": Kind::Text, "Its name, which the person or the model gave it",
            |session| Cell::text(session.header.name.as_ref());
        "first_prompt": Kind::Text, "The first 1,000 characters of its first surviving prompt or task",
            |session| session.first_prompt.as_ref().map_or(Cell::Null, |prompt| Cell::Head(prompt, PROMPT_CHARS));
        "project_path": Kind::Name, "The working directory at its start",
            |session| Cell::name(&session.header.project_path);
        "git_branch": Kind::Name, "The branch at its start",
            |session| Cell::name(&session.header.git_branch);
        "git_commit": Kind::Name, "The commit at its start",
            |session| Cell::name(&session.header.git_commit);
        "git_remote": Kind::Name, "The repository's URL, with any password masked",
            |session| Cell::name(&session.header.git_remote);
        "client": Kind::Name, "The program that drove the agent",
            |session| Cell::name(&session.header.client);
        "version": Kind::Name, "The agent's version",
            |session| Cell::name(&session.header.version);
        "launch": Kind::Word(Launch::WORDS), "How it was started",
            |session| Cell::str(session.header.launch.map(Launch::as_str));
        "provider": Kind::Name, "The model's provider at its start",
            |session| Cell::name(&session.header.provider);
        "models": Kind::List, "Its models, in the order of their first use",
            |session| Cell::List(&session.models);
        "parent_session_id": Kind::Name, "For a subagent, the session that started it",
            |session| Cell::name(&session.header.parent);
        "forked_from": Kind::Name, "The session whose history it began with",
            |session| Cell::name(&session.header.forked_from);
        "prompts": Kind::Integer, "Prompts that a person or their script submitted",
            |session| Cell::integer(Some(session.counts.prompts));
        "replies": Kind::Integer, "The model's replies",
            |session| Cell::integer(Some(session.counts.replies));
        "tool_calls": Kind::Integer, "Its rows in `actions`, less those flagged as conflicts",
            |session| Cell::integer(Some(session.counts.tool_calls));
        "failed": Kind::Integer, "Calls that failed",
            |session| Cell::integer(Some(session.counts.failed));
        "declined": Kind::Integer, "Calls that were declined",
            |session| Cell::integer(Some(session.counts.declined));
        "files_written": Kind::Integer, "Distinct paths that patches and file tools changed; commands can change more",
            |session| Cell::integer(Some(session.written_files.len()));
        "loosest_sandbox": Kind::Word(Sandbox::WORDS), "The loosest sandbox of any turn",
            |session| Cell::str(session.loosest_sandbox.map(Sandbox::as_str));
        "loosest_approval_policy": Kind::Name, "The policy of any turn that asks least",
            |session| Cell::name(&session.loosest_approval);
        "state": Kind::Word(Transcript::WORDS), "What is left of its own transcript",
            |session| Cell::Str(session.header.transcript.as_str());
        "imported": Kind::Bool, "Whether it began in another agent",
            |session| Cell::Bool(session.flags.contains(Flag::Imported));
        "synced": Kind::Bool, "Whether a record of its upload survives. Some releases write none",
            |session| Cell::Bool(session.synced);
        "recovered": Kind::Word(Recovered::WORDS), "Whether its conversation comes from outside its own transcript",
            |session| Cell::Str(session.recovered().as_str());
        "recovered_rows": Kind::Integer, "How many rows of its conversation come from outside its own transcript",
            |session| Cell::integer(Some(session.recovered_rows));
        "input_tokens": Kind::Integer, "Tokens sent, cached ones included; null if no usage is recorded",
            |session| Cell::integer(session.counts.tokens.map(|tokens| tokens.input));
        "cached_input_tokens": Kind::Integer, "The part of the input that was cached",
            |session| Cell::integer(session.counts.tokens.map(|tokens| tokens.cached_input));
        "output_tokens": Kind::Integer, "Tokens received, reasoning included",
            |session| Cell::integer(session.counts.tokens.map(|tokens| tokens.output));
        "reasoning_tokens": Kind::Integer, "The part of the output that was reasoning",
            |session| Cell::integer(session.counts.tokens.map(|tokens| tokens.reasoning));
        "total_tokens": Kind::Integer, "All tokens, each response counted once",
            |session| Cell::integer(session.counts.tokens.map(|tokens| tokens.total));
        "source_file": Kind::Name, "Its transcript, else the first file that tells of it",
            |session| Cell::Str(&session.file().path);
        "flags": Kind::Flags, "Whether it is imported, and its text clipped or redacted",
            |session| Cell::Flags(session.flags);
        "event_id": Kind::Name, "This row's own id. It changes when the session goes on, loses its transcript or is uploaded",
            |session| Cell::event_id(&session.event_id);
    };
    const BRIEF: &[&str] = &[
        "first_timestamp_utc",
        "user",
        "session_id",
        "state",
        "project_path",
        "models",
        "prompts",
        "tool_calls",
        "failed",
        "total_tokens",
        "title",
    ];
    const SPARE: &[&str] =
        &["models", "failed", "project_path", "prompts", "total_tokens", "user", "tool_calls"];
    const DIGESTS: &[Column<Self>] = columns! {
        "title": Kind::Text, "Its name, else its task or its first prompt",
            |session| session.title().map_or(Cell::Null, |title| Cell::Head(title, PROMPT_CHARS));
    };

    fn timestamp(&self) -> Option<Timestamp> {
        self.span().map(|(first, _)| first)
    }

    fn time_meaning(&self) -> &'static str {
        "Session Started"
    }
}
