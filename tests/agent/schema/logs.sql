CREATE TABLE logs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, ts INTEGER, ts_nanos INTEGER, level TEXT, target TEXT,
    feedback_log_body TEXT, module_path TEXT, file TEXT, line INTEGER, thread_id TEXT,
    process_uuid TEXT, estimated_bytes INTEGER
);
CREATE INDEX idx_logs_ts ON logs (ts DESC, ts_nanos DESC, id DESC);
CREATE INDEX idx_logs_thread_id ON logs (thread_id);
