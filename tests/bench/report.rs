//! The results, as Markdown.

use std::fmt;

use crate::measure::Cost;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    None,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Times,
    Percent,
    Seconds,
    Kilobytes,
    Megabytes,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Times => format!("{value:.2}×"),
            Self::Percent => format!("{value:.0}%"),
            Self::Seconds => format!("{value:.2} s"),
            Self::Kilobytes => format!("{value:.1} KB"),
            Self::Megabytes => format!("{value:.0} MB"),
        }
    }
}

#[derive(Default)]
pub struct Report {
    figures: Vec<String>,
    runs: Vec<String>,
    notes: Vec<String>,
    failures: Vec<String>,
}

impl Report {
    pub fn run(&mut self, home: &str, job: &str, bytes: u64, cost: Cost) {
        let (cpu, peak) = cost.usage.map_or(Default::default(), |usage| {
            (Unit::Seconds.show(usage.cpu_seconds), Unit::Megabytes.show(usage.peak_mb))
        });
        let (wall, rate) = (Unit::Seconds.show(cost.seconds), bytes as f64 / 1e6 / cost.seconds);
        add(&mut self.runs, format!("| {home} | {job} | {wall} | {cpu} | {rate:.0} | {peak} |"));
    }

    /// A figure that could not be measured is left out.
    pub fn figure(
        &mut self,
        what: &str,
        value: impl Into<Option<f64>>,
        unit: Unit,
        target: Target,
    ) {
        let Some(value) = value.into() else { return };
        let verdict = |met| if met { "yes" } else { "**no**" };
        let (target, met) = match target {
            Target::AtLeast(bound) => (format!("≥ {}", unit.show(bound)), verdict(value >= bound)),
            Target::AtMost(bound) => (format!("≤ {}", unit.show(bound)), verdict(value <= bound)),
            Target::None => (String::new(), ""),
        };
        add(&mut self.figures, format!("| {what} | {} | {target} | {met} |", unit.show(value)));
    }

    pub fn note(&mut self, note: String) {
        add(&mut self.notes, format!("- {note}"));
    }

    pub fn fail(&mut self, failure: String) {
        add(&mut self.failures, format!("- **Failed.** {failure}"));
    }

    pub fn failed(&self) -> bool {
        !self.failures.is_empty()
    }
}

/// Also shows `line` at once, since a whole run takes minutes.
fn add(lines: &mut Vec<String>, line: String) {
    eprintln!("  {line}");
    lines.push(line);
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "\n| Figure | Measured | Target | Met |\n| --- | ---: | ---: | --- |")?;
        self.figures.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out, "\n| Home | Job | Wall | CPU | MB/s | Peak memory |")?;
        writeln!(out, "| --- | --- | ---: | ---: | ---: | ---: |")?;
        self.runs.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        writeln!(out)?;
        self.notes.iter().chain(&self.failures).try_for_each(|line| writeln!(out, "{line}"))
    }
}
