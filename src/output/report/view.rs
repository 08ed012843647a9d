//! The values that the template is given. All evidence text is masked and clipped on its way here.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use minijinja::value::Serde;
use minijinja::{Value, context};

use super::chart::Chart;
use super::clip::shown;
use super::transcripts::{MAX_FINDINGS, Transcript};
use super::{Report, SessionKey};
use crate::analyze::hunt::Finding;
use crate::analyze::secrets::Masker;
use crate::analyze::sessions::Counts;
use crate::catalog::findings::Check;
use crate::catalog::rules::{Category, Level};
use crate::model::table::{Cell, Column, Table};
use crate::model::{Name, Timestamp};
use crate::output::terminal;

const CELL_CHARS: usize = 400;
/// The most lines of any list that has no limit of its own.
const MAX_LINES: usize = 1024;

type Record = BTreeMap<&'static str, Value>;

/// Each of the page's lists is cut to half its length, `halvings` times.
pub fn of(report: &Report, halvings: u32) -> Value {
    let sessions = &report.transcripts.sessions;
    let sessions = &sessions[..sessions.len() >> halvings];
    let entries = sessions.iter().flat_map(|transcript| &transcript.entries);
    let anchored = entries.flat_map(|entry| &entry.findings).copied().collect();
    let view = View { report, halvings, sessions, anchored };
    let (survey, result) = (report.survey, report.result);
    let sum = |count: fn(&Counts) -> u64| {
        survey.sessions.iter().map(|session| count(&session.counts)).sum::<u64>()
    };
    let spans = || survey.sessions.iter().filter_map(|session| session.span());
    let to_rotate = result.findings.iter().filter(|finding| {
        // A secret that was sent is listed where it was exposed.
        finding.rule.category == Category::Secret
            && finding.executed != Some(false)
            && !finding.is(Check::SecretSent)
    });
    let (values, files): (Vec<_>, Vec<_>) = to_rotate.partition(|it| it.is(Check::SecretExposed));
    let standing = survey.standing.iter().map(|row| view.record(row).into());
    context! {
        version => env!("CARGO_PKG_VERSION"),
        // A known zone's name or an offset, and never the evidence's text.
        zone => Value::from_safe_string(report.zone.name()),
        made => report.zone.time(Timestamp::now()),
        first => spans().map(|span| span.0).min().map(|at| report.zone.time(at)),
        last => spans().map(|span| span.1).max().map(|at| report.zone.time(at)),
        prompts => sum(|counts| counts.prompts),
        calls => sum(|counts| counts.tool_calls),
        declined => sum(|counts| counts.declined),
        scope => view.scope(),
        finding_count => result.findings.len(),
        levels => Level::ALL.iter().rev().map(|&level| view.level(level)).collect::<Value>(),
        marks => report.transcripts.findings.iter().map(|finding| view.mark(finding)).collect::<Value>(),
        chart => Serde(Chart::new(&survey.activity, &result.findings, report.zone)),
        secrets => view.list(values.len(), values.iter().map(|finding| view.finding(finding, None))),
        secret_files => view.secret_files(&files),
        standing => view.list(survey.standing_count, standing),
        session_count => survey.sessions.len(),
        whole_count => sessions.iter().filter(|transcript| transcript.is_whole).count(),
        sessions => sessions.iter().map(|transcript| view.session(transcript)).collect::<Value>(),
    }
}

struct View<'a> {
    report: &'a Report<'a>,
    halvings: u32,
    sessions: &'a [Transcript<'a>],
    /// The findings whose own place in a transcript is on the page.
    anchored: HashSet<usize>,
}

impl View<'_> {
    fn text(&self, text: &str) -> Value {
        shown(&text.into(), CELL_CHARS, &self.report.result.masker).into()
    }

    /// A row of any table, by the names of its columns.
    fn record<T: Table>(&self, row: &T) -> Record {
        let value = |column: &Column<T>| match (column.cell)(row) {
            Cell::Null | Cell::Flags(_) => Value::from(()),
            Cell::Bool(value) => value.into(),
            Cell::Integer(value) => value.into(),
            Cell::Time(at) => self.report.zone.time(at).into(),
            Cell::Str(text) if !Masker::applies_to(column) && text.len() <= CELL_CHARS => {
                text.into()
            }
            Cell::Str(text) => self.text(text),
            Cell::Text(text) | Cell::Head(text, _) => {
                shown(text, CELL_CHARS, &self.report.result.masker).into()
            }
            Cell::List(items) => self.text(&items.join(", ")),
        };
        T::COLUMNS.iter().map(|column| (column.name, value(column))).collect()
    }

    /// As many `lines` as there is room for, out of `all`.
    fn list(&self, all: usize, lines: impl Iterator<Item = Value>) -> Value {
        let lines: Vec<_> = lines.take(MAX_LINES >> self.halvings).collect();
        context! { all, left_out => all - lines.len(), lines }
    }

    fn texts(&self, texts: &[String]) -> Value {
        self.list(texts.len(), texts.iter().map(|text| self.text(text)))
    }

    fn scope(&self) -> Value {
        let Report { evidence, stats, .. } = self.report;
        let name = |name: &Option<Name>| name.as_deref().map(|name| self.text(name));
        let homes = evidence.accounts.iter().flat_map(|account| {
            account.homes.iter().map(move |home| {
                let (host, user) = (name(&account.host), name(&account.user));
                let (agent, kind) = (home.agent.as_str(), home.kind.as_str());
                context! { host, user, agent, kind, path => self.text(&home.path), files => home.files.len() }
            })
        });
        let not_read = stats.not_read.iter();
        let not_read = not_read
            .map(|it| context! { path => self.text(&it.path), cause => self.text(&it.cause) });
        context! {
            command_line => shown(&self.report.command_line.as_str().into(), 4000, &self.report.result.masker),
            homes => self.list(homes.clone().count(), homes),
            not_read => self.list(stats.not_read.len(), not_read),
            searched => self.texts(&evidence.searched),
            remarks => self.texts(&[&evidence.remarks, self.report.caveats].concat()),
            rule_problems => self.texts(self.report.rule_problems),
            events => stats.rows,
            recovered => stats.recovered_rows,
            damaged => stats.damage_rows,
            records => Serde(stats.records),
        }
    }

    /// One level's findings, rule by rule.
    fn level(&self, level: Level) -> Value {
        let mut rules: Vec<(&Finding, usize, Vec<Value>)> = Vec::new();
        let mut places: HashMap<&str, usize> = HashMap::default();
        for finding in self.report.result.findings.iter().filter(|finding| finding.level == level) {
            let place = *places.entry(&finding.rule.id).or_insert(rules.len());
            rules.extend((place == rules.len()).then_some((finding, 0, Vec::new())));
            rules[place].1 += 1;
        }
        let listed = self.report.transcripts.findings.iter().take(MAX_FINDINGS >> self.halvings);
        for (number, finding) in listed.enumerate().filter(|(_, finding)| finding.level == level) {
            rules[places[&*finding.rule.id]].2.push(self.finding(finding, Some(number)));
        }
        let count: usize = rules.iter().map(|(_, count, _)| count).sum();
        let rule = |(first, all, lines): (&Finding, usize, Vec<Value>)| {
            context! { about => self.record(first), all, left_out => all - lines.len(), lines }
        };
        context! { name => level.as_str(), count, rules => self.list(rules.len(), rules.into_iter().map(rule)) }
    }

    /// With a link to its place in a transcript, else to its session.
    fn finding(&self, finding: &Finding, number: Option<usize>) -> Value {
        let transcripts = self.report.transcripts;
        let number = number
            .or_else(|| transcripts.findings.iter().position(|it| std::ptr::eq(*it, finding)));
        let key =
            finding.scope.session_id.as_ref().map(|id| SessionKey::new(&finding.origin.file, id));
        let session = key
            .and_then(|key| transcripts.numbers.get(&key))
            .filter(|&&at| at < self.sessions.len());
        let place =
            number.filter(|number| self.anchored.contains(number)).map(|it| format!("place-{it}"));
        let mut record = self.record(finding);
        record.insert("link", place.or(session.map(|at| format!("session-{at}"))).into());
        record.insert("sent", finding.secret.as_ref().map(|secret| secret.sent).into());
        record.into()
    }

    fn mark(&self, finding: &Finding) -> Value {
        context! { level => finding.level.as_str(), title => self.text(&finding.rule.title) }
    }

    /// Each user's file once for each destination, with its first finding.
    fn secret_files(&self, findings: &[&Finding]) -> Value {
        let mut seen = HashSet::default();
        let is_new = |finding: &&&Finding| {
            let file = &finding.origin.file;
            seen.insert((
                file.host.clone(),
                file.user.clone(),
                finding.paths.clone(),
                finding.destination.clone(),
            ))
        };
        let files: Vec<_> = findings.iter().filter(is_new).collect();
        self.list(files.len(), files.iter().map(|finding| self.finding(finding, None)))
    }

    fn session(&self, transcript: &Transcript) -> Value {
        let mut entries: Vec<_> = transcript.entries.iter().collect();
        entries.sort_by_key(|entry| entry.order);
        let title = transcript.session.title().map(|title| {
            let title = shown(title, CELL_CHARS, &self.report.result.masker);
            terminal::cut_end(title.trim().lines().next().unwrap_or_default(), 90).into_owned()
        });
        context! {
            about => self.record(transcript.session),
            title,
            level => transcript.level.map(Level::as_str),
            finding_count => transcript.finding_count,
            whole => transcript.is_whole,
            skipped => transcript.skipped,
            entries => Serde(entries),
        }
    }
}
