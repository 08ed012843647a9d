-- The columns are those of Open Interpreter 0.0.40, in its order, which carving depends on.
CREATE TABLE threads (
    id TEXT PRIMARY KEY, rollout_path TEXT, created_at INTEGER, updated_at INTEGER, source TEXT,
    model_provider TEXT, cwd TEXT, title TEXT, sandbox_policy TEXT, approval_mode TEXT,
    tokens_used INTEGER, has_user_event INTEGER DEFAULT 0, archived INTEGER DEFAULT 0,
    archived_at INTEGER, git_sha TEXT, git_branch TEXT, git_origin_url TEXT, cli_version TEXT,
    first_user_message TEXT, agent_nickname TEXT, agent_role TEXT,
    memory_mode TEXT DEFAULT 'enabled', model TEXT, reasoning_effort TEXT, agent_path TEXT,
    created_at_ms INTEGER, updated_at_ms INTEGER, thread_source TEXT, preview TEXT,
    recency_at INTEGER DEFAULT 0, recency_at_ms INTEGER DEFAULT 0, history_mode TEXT, name TEXT,
    is_pinned INTEGER DEFAULT 0, thread_section_id TEXT, section_position INTEGER,
    section_entered_at_ms INTEGER
);
CREATE TABLE thread_spawn_edges (
    parent_thread_id TEXT, child_thread_id TEXT PRIMARY KEY, status TEXT
);
