//! A transcript's `session_meta`, and what its file name says.

use std::fmt::Write;

use foldhash::HashSet;

use crate::model::{Agent, Launch, LocalTime, Name, Origin, Scope, Session, Timestamp, Transcript};
use crate::read::json::Json;

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub id: Name,
    pub started: Option<Timestamp>,
    /// It has no envelope, and neither have the lines after it.
    pub bare: bool,
    pub cwd: Option<Name>,
    pub git_branch: Option<Name>,
    pub provider: Option<Name>,
    pub version: Option<Name>,
    pub parent: Option<Name>,
    pub forked_from: Option<Name>,
    /// The threads before [`Header::ancestor`], as far as the headers that the file copied name them.
    pub older_ancestors: Box<[Name]>,
    /// The rollout whose start this file continues without copying it, and the ordinal of the cut.
    pub base: Option<(Name, Option<u64>)>,
    /// The lines before this ordinal are the parent's.
    pub own_from: Option<u64>,
    pub role: Role,
    launch: Option<Launch>,
    client: Option<Name>,
    git_commit: Option<Name>,
    git_remote: Option<Name>,
    /// As ` key=value`, for the ones that are present.
    account: String,
    agent: String,
}

/// Who gives a thread its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Main,
    /// Its parent, and later perhaps a person.
    Spawned,
    /// Only the agent: a review, a compaction, memory.
    Internal,
    /// Only the agent, which asks it for approvals.
    Guardian,
}

impl Header {
    /// Whether its file begins with a copy of the session that it forks.
    pub fn copies_ancestor(&self) -> bool {
        self.forked_from.is_some() && self.base.is_none()
    }

    pub fn decode(meta: Json, bare: bool) -> Option<Self> {
        let (source, git, base) = (meta.get("source"), meta.get("git"), meta.get("history_base"));
        let subagent = source.any(&["subagent", "subAgent", "internal"]);
        let spawn = subagent.get("thread_spawn");
        let parent = meta.get("parent_thread_id").or(spawn.get("parent_thread_id")).name();
        let role = if subagent.get("other").is("guardian")
            || meta.get("thread_source").is("guardian_review")
        {
            Role::Guardian
        } else if subagent.exists() && !spawn.exists() {
            Role::Internal
        } else if spawn.exists() || parent.is_some() {
            Role::Spawned
        } else {
            Role::Main
        };
        let launch = match &*source.word() {
            _ if role != Role::Main => Some(Launch::Subagent),
            _ if meta.get("originator").is("codex_exec") => Some(Launch::Headless),
            "exec" | "mcp" => Some(Launch::Headless),
            "cli" | "vscode" => Some(Launch::Interactive),
            _ => None,
        };
        let labelled = |fields: &[(&str, &[&str])]| {
            let field = |(label, keys): &(&str, &[&str])| {
                Some(format!(" {label}={}", meta.any(keys).or(spawn.any(keys)).name()?))
            };
            fields.iter().filter_map(field).collect()
        };
        let cut = base.get("end_ordinal_exclusive").uint();
        Some(Self {
            id: meta.get("id").name().or_else(|| meta.get("session_id").name())?,
            started: super::values::time(meta.get("timestamp")),
            bare,
            cwd: meta.get("cwd").name(),
            git_branch: git.get("branch").name(),
            provider: meta.get("model_provider").name(),
            version: meta.get("cli_version").name(),
            parent,
            forked_from: meta.get("forked_from_id").name(),
            older_ancestors: Box::default(),
            base: base.get("thread_id").name().map(|rollout| (rollout, cut)),
            own_from: meta.get("subagent_history_start_ordinal").uint(),
            role,
            launch,
            client: meta.get("originator").name(),
            git_commit: git.get("commit_hash").name(),
            git_remote: git.get("repository_url").name().map(|url| masked_remote(&url).into()),
            account: labelled(&[
                ("account", &["creator_account_id"]),
                ("user", &["creator_user_id"]),
            ]),
            agent: labelled(&[
                ("agent_path", &["agent_path"]),
                ("agent_role", &["agent_role", "agent_type"]),
                ("agent_nickname", &["agent_nickname"]),
            ]),
        })
    }

    /// Uses the copy in `known` of each name that many sessions have.
    pub fn share_names(&mut self, known: &mut HashSet<Name>) {
        let Self { cwd, git_branch, provider, version, client, git_remote, git_commit, .. } = self;
        for name in [cwd, git_branch, provider, version, client, git_remote, git_commit]
            .into_iter()
            .flatten()
        {
            match known.get(name) {
                Some(shared) => *name = shared.clone(),
                None => _ = known.insert(name.clone()),
            }
        }
    }

    /// For a thread whose header is lost.
    pub fn of_thread(id: Name) -> Self {
        Self { started: Timestamp::from_uuid(&id), id, ..Self::default() }
    }

    /// Only Open Interpreter has versions from 0.0. Codex's do not show whose home a file was in.
    pub fn agent(&self) -> Option<Agent> {
        self.version.as_ref()?.starts_with("0.0.").then_some(Agent::OpenInterpreter)
    }

    /// The thread that this one's history can start with.
    pub fn ancestor(&self) -> Option<&Name> {
        self.forked_from.as_ref().or(self.parent.as_ref())
    }

    /// The nearest first.
    pub fn ancestors(&self) -> impl Iterator<Item = &Name> {
        self.ancestor().into_iter().chain(&self.older_ancestors)
    }

    /// What is in force before the first turn.
    pub fn scope(&self) -> Scope {
        Scope {
            session_id: Some(self.id.clone()).filter(|id| !id.is_empty()),
            project_path: self.cwd.clone(),
            git_branch: self.git_branch.clone(),
            provider: self.provider.clone(),
            ..Scope::default()
        }
    }

    pub fn session(&self, origin: Origin, transcript: Transcript) -> Session {
        Session {
            started: self.started,
            project_path: self.cwd.clone(),
            git_branch: self.git_branch.clone(),
            git_commit: self.git_commit.clone(),
            git_remote: self.git_remote.clone(),
            client: self.client.clone(),
            version: self.version.clone(),
            launch: self.launch,
            provider: self.provider.clone(),
            parent: self.parent.clone(),
            forked_from: self.forked_from.clone(),
            ..Session::new(self.id.clone(), origin, transcript)
        }
    }

    /// The text of the `session_start` row.
    pub fn describe(&self) -> String {
        let [client, version, provider, cwd, parent] =
            [&self.client, &self.version, &self.provider, &self.cwd, &self.parent]
                .map(|field| field.as_deref().unwrap_or("-"));
        let mut text = format!(
            "session start: {client} {version} provider={provider} cwd={cwd}{}",
            self.account
        );
        if let Some(remote) = &self.git_remote {
            let _ = write!(text, "\ngit remote: {remote}");
        }
        if self.role != Role::Main {
            let _ = write!(text, "\nsubagent {} of {parent}{}", self.id, self.agent);
        }
        if let Some(source) = &self.forked_from {
            let _ = write!(text, "\nforked from {source}");
        }
        text
    }
}

/// Over HTTP a lone user name is often a token too.
pub fn masked_remote(url: &str) -> String {
    let masked = url.split_once("://").and_then(|(scheme, rest)| {
        let (login, _) = rest.split('/').next()?.rsplit_once('@')?;
        let kept = match login.split_once(':') {
            Some((user, _)) if user.len() < 32 => &login[..=user.len()],
            None if !scheme.starts_with("http") || login.len() < 20 => return None,
            _ => "",
        };
        Some(format!("{scheme}://{kept}***{}", &rest[login.len()..]))
    });
    masked.unwrap_or_else(|| url.to_owned())
}

/// The parts of `rollout-<local time>-<thread id>[_<rollout id>].jsonl`.
#[derive(Debug, Default)]
pub struct FileName {
    pub clock: Option<LocalTime>,
    pub thread: Option<Name>,
    /// Only in the file that a revert starts.
    pub rollout: Option<Name>,
}

impl FileName {
    pub fn parse(name: &str) -> Self {
        let uuid_at = |at: usize| name.get(at..at + 36).filter(|id| is_uuid(id.as_bytes()));
        let start = (0..name.len()).find(|&at| uuid_at(at).is_some());
        let clock = name.split_once("rollout-").and_then(|(_, rest)| rest.get(..19));
        Self {
            clock: clock.and_then(|clock| LocalTime::parse(clock, "%Y-%m-%dT%H-%M-%S")),
            thread: start.and_then(uuid_at).map(Name::from),
            rollout: start.and_then(|at| uuid_at(at + 37)).map(Name::from),
        }
    }
}

pub fn is_uuid(id: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    id.len() == 36 && id.iter().enumerate().all(fits)
}
