//! Damaged evidence, hostile sizes and a machine that misbehaves. All chance comes from fixed seeds.

mod damage;
mod histories;
mod limits;
#[cfg(unix)]
mod machine;
mod races;
mod specimens;

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Image, Run, program};

/// Longer than this is a hang, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(300);

/// What a run may take if it has no long line.
const MEMORY_MIB: u64 = 128;

/// Runs `args` on `image`, and fails on a hang or on more memory than any run should need.
#[track_caller]
fn run(image: &Image, args: &[&str]) -> Run {
    watch(program().args(args).arg(image.root()), MEMORY_MIB)
}

/// Runs `command`, and ends it at the deadline or, on Linux, once it holds over `memory_mib`.
#[track_caller]
fn watch(command: &mut Command, memory_mib: u64) -> Run {
    let [stdout, stderr] = [(); 2].map(|()| tempfile::tempfile().unwrap());
    command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap());
    let mut child = command.stderr(stderr.try_clone().unwrap()).spawn().unwrap();
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
        let peak = peak_mib(child.id()).unwrap_or(0);
        if peak > memory_mib || start.elapsed() > DEADLINE {
            child.kill().unwrap();
            panic!("stopped after {:?} with {peak} MiB: {command:?}", start.elapsed());
        }
        std::thread::sleep(Duration::from_millis(5));
    };
    let text = |mut file: File| {
        let mut text = String::new();
        file.rewind().and_then(|()| file.read_to_string(&mut text)).unwrap();
        text
    };
    Run { exit: status.code(), stdout: text(stdout), stderr: text(stderr) }
}

fn peak_mib(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? / 1024)
}

/// The text of a field, empty for null.
fn field<'a>(row: &'a Value, name: &str) -> &'a str {
    row[name].as_str().unwrap_or_default()
}
