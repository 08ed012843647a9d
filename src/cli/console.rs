//! Remarks and progress on stderr, and what kind of screen stdout is.

use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output::terminal::{self, PLAIN, RED, Screen};

/// The progress bar appears only after this long.
const LONG_WORK: Duration = Duration::from_millis(500);

/// One line on stderr. It can quote evidence, so it is escaped.
pub fn note(text: &str) {
    styled(PLAIN, text);
}

/// Prints one line on stdout and ignores failure. For results that are also stored elsewhere.
pub fn print(text: &str) {
    let _ = writeln!(io::stdout(), "{}", terminal::escape(text));
}

pub fn styled(style: Style, text: &str) {
    // A failure to write to stderr cannot be reported anywhere.
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", terminal::escape(text));
}

pub fn error(text: &str) {
    let style = RED.bold();
    let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {}", terminal::escape(text));
}

/// `COLUMNS` overrides the terminal's width, and gives a pipe one.
pub fn screen() -> Screen {
    let stdout = io::stdout();
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok());
    let measured = || terminal_size::terminal_size_of(&stdout).map(|(width, _)| width.0);
    Screen {
        is_terminal: stdout.is_terminal(),
        width: asked.filter(|&columns| columns > 0).or_else(measured).map(usize::from),
        colour: AutoStream::choice(&stdout) != ColorChoice::Never,
    }
}

/// On Windows this turns on the console's colours, or translates them for one that has none.
pub fn stdout() -> Box<dyn Write> {
    let screen = screen();
    if screen.is_terminal && screen.colour {
        Box::new(anstream::stdout())
    } else {
        Box::new(io::stdout())
    }
}

/// A bar of bytes read, shown only at a terminal and only for long work.
#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    /// When the bar is to appear, if ever.
    due: Option<Instant>,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        let template = "{wide_bar:.cyan/dim} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
        let style =
            ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let due = (!quiet && io::stderr().is_terminal()).then(|| Instant::now() + LONG_WORK);
        Self { bar: ProgressBar::hidden().with_style(style.progress_chars("━╸─")), due }
    }

    /// Zero stands for an amount that is not known, as that of a pipe.
    pub fn expect(&self, bytes: u64) {
        if let (0, Ok(style)) =
            (bytes, ProgressStyle::with_template("{decimal_bytes} read, {decimal_bytes_per_sec}"))
        {
            self.bar.set_style(style);
        }
        self.bar.set_length(bytes);
        self.bar.set_position(0);
    }

    pub fn advance(&self, bytes: u64) {
        let Some(due) = self.due else { return };
        if self.bar.is_finished() {
            return;
        }
        if self.bar.is_hidden() && due <= Instant::now() {
            self.bar.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.bar.inc(bytes);
    }

    /// Takes the bar away for good.
    pub fn clear(&self) {
        if !self.bar.is_finished() {
            self.bar.finish_and_clear();
        }
    }
}

/// Whether what is written to stdout may end up on the screen, at once or through `jq` or a pager.
pub fn stdout_may_show() -> bool {
    #[cfg(unix)]
    let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
    #[cfg(windows)]
    let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
    !handle
        .and_then(|handle| std::fs::File::from(handle).metadata())
        .is_ok_and(|meta| meta.is_file())
}
