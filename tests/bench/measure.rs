//! The time and peak memory of one run of a command.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Known on Unix only.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu_seconds: f64,
    /// The part of that which the main thread took. Known on Linux only.
    pub main_thread_seconds: Option<f64>,
    pub peak_mb: f64,
}

/// What becomes of the command's output.
pub enum Reader<'a> {
    Null,
    /// As `| head -1`.
    FirstLine,
    /// Reads nothing for as long as given, then all.
    Stalled(Duration),
    Lines(&'a mut dyn FnMut(&[u8])),
}

/// Fails unless the command exits with 0.
pub fn measure(command: &mut Command, reader: &mut Reader) -> Result<Cost> {
    let mut errors = tempfile::tempfile()?;
    let stdout = if matches!(reader, Reader::Null) { Stdio::null() } else { Stdio::piped() };
    let start = Instant::now();
    let mut child =
        command.stdin(Stdio::null()).stdout(stdout).stderr(errors.try_clone()?).spawn()?;
    if let Some(output) = child.stdout.take() {
        read(BufReader::new(output), reader)?;
    }
    let (status, usage) = wait(child)?;
    let seconds = start.elapsed().as_secs_f64();
    let mut message = String::new();
    errors.rewind()?;
    errors.take(1000).read_to_string(&mut message).ok();
    ensure!(
        status.success(),
        "{} ended with {status}: {}",
        command.get_program().display(),
        message.trim()
    );
    Ok(Cost { seconds, usage })
}

fn read(mut output: impl BufRead, reader: &mut Reader) -> io::Result<()> {
    match reader {
        Reader::Null => Ok(()),
        Reader::FirstLine => output.skip_until(b'\n').map(drop),
        Reader::Stalled(pause) => {
            std::thread::sleep(*pause);
            io::copy(&mut output, &mut io::sink()).map(drop)
        }
        Reader::Lines(each) => {
            output.split(b'\n').try_for_each(|line| line.map(|line| each(&line)))
        }
    }
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "std does not give a child's resource usage")]
fn wait(child: Child) -> io::Result<(ExitStatus, Option<Usage>)> {
    use std::os::unix::process::ExitStatusExt;

    let main_thread_seconds = main_thread_seconds(&child);
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and both pointers outlive the call.
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    if reaped < 0 {
        return Err(io::Error::last_os_error());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    let usage = Usage {
        cpu_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        main_thread_seconds,
        peak_mb: usage.ru_maxrss as f64 * unit / 1e6,
    };
    Ok((ExitStatus::from_raw(status), Some(usage)))
}

/// Waits for the child to end, and leaves it for `wait4` to reap.
#[cfg(unix)]
#[expect(unsafe_code, reason = "std cannot wait for a child without reaping it")]
fn main_thread_seconds(child: &Child) -> Option<f64> {
    let id = child.id();
    // SAFETY: `siginfo_t` is plain integers, and the pointer outlives the call.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, id, &mut info, libc::WEXITED | libc::WNOWAIT);
    }
    let stats = std::fs::read_to_string(format!("/proc/{id}/task/{id}/schedstat")).ok()?;
    let nanoseconds: f64 = stats.split(' ').next()?.parse().ok()?;
    Some(nanoseconds / 1e9)
}

#[cfg(not(unix))]
fn wait(mut child: Child) -> io::Result<(ExitStatus, Option<Usage>)> {
    Ok((child.wait()?, None))
}

impl Cost {
    /// The run of median time, with the highest peak of any.
    pub fn median(mut runs: Vec<Self>) -> Self {
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let peak_mb = runs.iter().filter_map(|run| run.peak_mb()).fold(0.0, f64::max);
        let median = runs[runs.len() / 2];
        Self { usage: median.usage.map(|usage| Usage { peak_mb, ..usage }), ..median }
    }

    /// The main thread's share of the CPU time, in percent.
    pub fn serial_percent(self) -> Option<f64> {
        let usage = self.usage?;
        Some(100.0 * usage.main_thread_seconds? / usage.cpu_seconds)
    }

    pub fn peak_mb(self) -> Option<f64> {
        self.usage.map(|usage| usage.peak_mb)
    }
}
