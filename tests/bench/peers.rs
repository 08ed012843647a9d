//! The programs that `oi-collect` is timed against, each given its nearest job.

use std::path::Path;
use std::process::Command;

const JQ: &str = r#"select(.type == "response_item") | .timestamp as $time | .payload
    | {time: $time, kind: (.role // .type), name, call_id,
       text: (.arguments // .input // .output // ([.content[]?.text] | join("\n")))}"#;

const DUCKDB: &str = "
    COPY (
        SELECT timestamp, filename, payload.name, payload.call_id,
            coalesce(payload.role, payload.type) AS kind,
            coalesce(payload.arguments, payload.input, payload.output, payload.content) AS text
        FROM read_ndjson('sessions/**/*.jsonl', filename = true, ignore_errors = true, columns = {
            type: 'VARCHAR', timestamp: 'VARCHAR',
            payload: 'STRUCT(type VARCHAR, role VARCHAR, name VARCHAR, call_id VARCHAR,
                content VARCHAR, arguments VARCHAR, input VARCHAR, output VARCHAR)'})
        WHERE type = 'response_item'
    ) TO '/dev/null' (FORMAT json, USE_TMP_FILE false)";

const TAR: &str = r#"set -e
    tar -cf - . | gzip -1 > "$0/peer.tar.gz"
    find . -type f -exec sha256sum {} + > "$0/SHA256SUMS""#;

#[derive(Clone, Copy)]
pub enum Peer {
    Jq,
    DuckDb,
    Ccusage,
    Tar,
}

impl Peer {
    pub fn job(self) -> &'static str {
        match self {
            Self::Jq | Self::DuckDb => "flat projection",
            Self::Ccusage => "token totals",
            Self::Tar => "archive and hash",
        }
    }

    pub fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Jq => &["jq"],
            Self::DuckDb => &["duckdb"],
            Self::Ccusage => &["ccusage"],
            Self::Tar => &["tar", "gzip", "sha256sum"],
        }
    }

    /// The command for the agent home `home`. Files that it writes go to `scratch`.
    pub fn command(self, home: &Path, scratch: &Path) -> Command {
        let program = match self {
            Self::Jq => "find",
            Self::Tar => "sh",
            Self::DuckDb | Self::Ccusage => self.programs()[0],
        };
        let mut command = Command::new(program);
        command.current_dir(home);
        match self {
            Self::Jq => {
                command.args(["sessions", "-type", "f", "-exec", "jq", "-c", JQ, "{}", "+"])
            }
            Self::DuckDb => command.args(["-c", DUCKDB]),
            Self::Ccusage => {
                command.args(["codex", "session", "--offline", "--json"]).env("CODEX_HOME", home)
            }
            Self::Tar => command.args(["-c", TAR]).arg(scratch),
        };
        command
    }
}

/// The first version number in what `program --version` prints, if it is installed.
pub fn version(program: &str) -> Option<String> {
    let output = Command::new(program).arg("--version").output().ok()?;
    let number = regex::Regex::new(r"\d+(\.\d+)+").unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    Some(number.find(&text).map_or("", |found| found.as_str()).to_owned())
}
