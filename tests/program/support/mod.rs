//! A scratch disk image, and the program run on it.

pub mod log;
pub mod rollout;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The agent home of the user `dev1`, below an image's root.
pub const HOME: &str = "home/dev1/.openinterpreter";

/// The program, cut off from the agent homes and settings of whoever runs the tests.
pub fn program() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_oi-collect"));
    for variable in
        ["INTERPRETER_HOME", "CODEX_HOME", "CODEX_SQLITE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"]
    {
        command.env_remove(variable);
    }
    for variable in ["COLUMNS", "NO_COLOR", "CLICOLOR_FORCE"] {
        command.env_remove(variable);
    }
    command
}

/// A path in the repository's `fixtures/`.
pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

pub struct Image(tempfile::TempDir);

impl Image {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    /// The place for a file below the root, with its folders made.
    pub fn path(&self, path: &str) -> PathBuf {
        let path = self.root().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::write(self.path(path), contents).unwrap();
        self
    }

    /// Writes a file in [`HOME`].
    pub fn home_file(self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.file(&format!("{HOME}/{path}"), contents)
    }

    pub fn rollout(self, rollout: &rollout::Rollout) -> Self {
        self.home_file(&rollout.path(), rollout.text())
    }

    /// Runs the program with `args` and then the image as its INPUT.
    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(program().args(args).arg(self.root()))
    }

    /// The timeline of a run that must succeed.
    #[track_caller]
    pub fn timeline(&self) -> Run {
        self.run(&["timeline"]).expect_exit(0)
    }
}

pub struct Run {
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            exit: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    pub fn with_args(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self::of(program().args(args))
    }

    #[track_caller]
    pub fn expect_exit(self, code: i32) -> Self {
        assert_eq!(self.exit, Some(code), "{}", self.stderr);
        self
    }

    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// `fields` of every row, joined by ` | `, with `-` for null.
    pub fn table(&self, fields: &[&str]) -> Vec<String> {
        self.select(|_| true, fields)
    }

    /// As [`Run::table`], for the rows of one `event`.
    pub fn events(&self, event: &str, fields: &[&str]) -> Vec<String> {
        self.select(|row| row["event"] == event, fields)
    }

    /// As [`Run::table`], for all but the `system` rows.
    pub fn conversation(&self, fields: &[&str]) -> Vec<String> {
        self.select(|row| row["turn_type"] != "system", fields)
    }

    pub fn select(&self, keep: impl Fn(&Value) -> bool, fields: &[&str]) -> Vec<String> {
        let cell = |row: &Value, field: &str| match row.get(field) {
            None => panic!("no field {field} in {row}"),
            Some(Value::Null) => "-".to_owned(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        let line = |row: &Value| {
            fields.iter().map(|field| cell(row, field)).collect::<Vec<_>>().join(" | ")
        };
        self.rows().iter().filter(|row| keep(row)).map(line).collect()
    }
}
