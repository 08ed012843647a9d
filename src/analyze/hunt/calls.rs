//! Findings in one call: rules that match it, secret files and indicators that it uses.

use std::cell::LazyCell;

use super::events::{Context, Event, Part};
use super::excerpt::Excerpts;
use super::finding::Finding;
use super::indicators::Indicators;
use super::rules::Rules;
use crate::analyze::actions::{self, Action};
use crate::analyze::shell::{self, Access, Script, Stage};
use crate::catalog::findings::Check;
use crate::catalog::programs::Language;
use crate::catalog::rules::Rule;
use crate::catalog::secrets::SECRETS;
use crate::model::{self, Execution, Row, Text};
use crate::read::shell::Dialect;

/// A finding lists no more of a stage's files.
const MAX_PATHS: usize = 20;

pub fn examine(action: &Action, rules: &Rules, indicators: &Indicators) -> Vec<Finding> {
    // Each finding is about one of a script's calls, and says whether that call ran.
    let mut parts = action.parts().map(Subject);
    let own = parts.next();
    let mut subjects: Vec<_> = parts.filter(|it| it.0.call.command.is_some()).collect();
    if subjects.is_empty() {
        return own.map(|own| own.examine(rules, indicators)).unwrap_or_default();
    }
    subjects.sort_by_key(|Subject(part)| (part.executed != Some(true), part.executed.is_some()));
    let mut findings: Vec<Finding> = Vec::new();
    for subject in subjects.into_iter().chain(own) {
        for new in subject.examine(rules, indicators) {
            if !findings.iter().any(|known| says_as_much(known, &new)) {
                findings.push(new);
            }
        }
    }
    findings
}

#[derive(Clone, Copy)]
struct Subject<'a>(actions::Part<'a>);

impl Subject<'_> {
    fn examine(self, rules: &Rules, indicators: &Indicators) -> Vec<Finding> {
        let actions::Part { action, call, executed, effects, .. } = self.0;
        let command = call.command.as_ref().map(Text::decode);
        let context = Context {
            row: &action.row,
            action: Some(action),
            executed,
            command: command.as_deref(),
            is_code: call.event == model::Event::Code,
            script: &effects.script,
            dialect: effects.dialect,
        };
        let mut findings = by_rules(&context, rules);
        findings.extend(secret_files(&context));
        findings.extend(self.by_indicators(&context, indicators));
        findings
    }

    fn by_indicators(self, context: &Context, indicators: &Indicators) -> Vec<Finding> {
        let mut found = indicators.in_text(context.command.unwrap_or_default());
        if let Some(row) = self.0.action.call_row().filter(|_| self.0.is_own()) {
            found.extend(indicators.in_row(row));
        }
        found.sort_unstable();
        found.dedup();
        let acted_on = LazyCell::new(|| acted_on(context));
        let finding = |indicator: &str| {
            let is_used = indicators.in_text(&acted_on).contains(&indicator);
            let (check, executed) = match self.0.executed {
                _ if !is_used => (Check::IndicatorMentioned, Some(false)),
                // Its commands have been examined, so this is some other part of its text.
                _ if self.0.call.execution == Execution::Script => {
                    (Check::IndicatorAttempted, None)
                }
                Some(true) => (Check::IndicatorExecuted, Some(true)),
                other => (Check::IndicatorAttempted, other),
            };
            let finding = at_subject(check.rule(), context, indicator);
            Finding { indicator: Some(indicator.to_owned()), executed, ..finding }
        };
        found.into_iter().map(finding).collect()
    }
}

/// Whether `new`, which is about another part of the same script, adds nothing to `known`.
fn says_as_much(known: &Finding, new: &Finding) -> bool {
    match &new.indicator {
        Some(_) if known.is(Check::IndicatorMentioned) && new.is(Check::IndicatorExecuted) => false,
        Some(_) => known.indicator == new.indicator,
        None => std::ptr::eq(known.rule, new.rule) && known.stage == new.stage,
    }
}

/// The rules that match the command line of a hook or a server.
pub fn examine_autorun(row: &Row, line: &Text, rules: &Rules) -> Vec<Finding> {
    let (line, directory) = (line.decode(), row.scope.project_path.as_deref().unwrap_or_default());
    let script = shell::split(&line, Language::Posix, directory);
    let context = Context {
        row,
        action: None,
        executed: None,
        command: Some(&line),
        is_code: false,
        script: &script,
        dialect: Dialect::Posix,
    };
    by_rules(&context, rules)
}

/// Each rule once, at the first part that it matches.
fn by_rules(context: &Context, rules: &Rules) -> Vec<Finding> {
    let Script { stages, code, .. } = context.script;
    // Only other people's rules are written for a shell's whole line.
    let is_whole_stage = stages.len() <= 1 && context.dialect == Dialect::Posix;
    let has_shell = !context.is_code && stages.iter().any(|stage| !stage.words.is_empty());
    let is_line = rules.added > 0 && has_shell && !is_whole_stage;
    let outline = context.command.filter(|_| is_line).map(|it| shell::outline(it, context.dialect));
    let written = stages.iter().flat_map(|stage| stage.paths(Access::Write)).map(Part::Written);
    let parts = (stages.iter().map(Part::Stage))
        .chain(outline.as_deref().map(Part::Outline))
        .chain(code.iter().map(|code| Part::Code(code)))
        .chain(written.chain([Part::Call]).filter(|_| rules.added > 0));
    let mut findings: Vec<Finding> = Vec::new();
    for part in parts {
        for rule in Event::matches(context, part, rules) {
            if !findings.iter().any(|finding| std::ptr::eq(finding.rule, rule)) {
                findings.push(match part {
                    Part::Stage(stage) => at_stage(rule, context, stage),
                    _ => at_subject(rule, context, ""),
                });
            }
        }
    }
    findings
}

/// Each file once: an upload is also a read.
fn secret_files(context: &Context) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for (access, check) in
        [(Access::Upload, Check::SecretFileUploaded), (Access::Read, Check::SecretFileRead)]
    {
        for stage in context.script.stages.iter().filter(|stage| !stage.is_elsewhere) {
            for path in stage.paths(access) {
                let Some(kind) = SECRETS.file_kind(path) else { continue };
                if findings.len() < MAX_PATHS && !findings.iter().any(|it| it.paths == [path]) {
                    let finding = at_stage(check.rule(), context, stage);
                    let level =
                        kind.level.filter(|_| access == Access::Read).unwrap_or(finding.level);
                    let (paths, secret_type) = (vec![path.to_owned()], Some(&*kind.name));
                    findings.push(Finding { level, paths, secret_type, ..finding });
                }
            }
        }
    }
    findings
}

/// What a call runs, opens or contacts, as against what it prints, searches for or writes down.
fn acted_on(context: &Context) -> String {
    let Script { stages, code, .. } = context.script;
    if stages.is_empty() && code.is_empty() {
        let text = context.row.text.decode();
        let words = text.split(|c: char| c.is_whitespace() || c == '"');
        let is_contact =
            matches!(context.row.event, model::Event::Web | model::Event::Mcp | model::Event::Tool);
        return words
            .filter(|word| is_contact && word.contains("://"))
            .collect::<Vec<_>>()
            .join("\n");
    }
    stages.iter().map(Stage::acted_on).chain(code.iter().cloned()).collect::<Vec<_>>().join("\n")
}

fn at_stage(rule: &'static Rule, context: &Context, stage: &Stage) -> Finding {
    let changed = [Access::Upload, Access::Delete, Access::Write, Access::Read];
    let paths =
        changed.into_iter().map(|access| stage.paths(access).take(MAX_PATHS).map(str::to_owned));
    let paths: Vec<_> =
        paths.map(Vec::from_iter).find(|paths| !paths.is_empty()).unwrap_or_default();
    // Quotes are gone from the stage's line, so it may not be found in the command as it is.
    let is_typed = |part: &&str| context.command.is_some_and(|command| command.contains(part));
    let longest_word = stage.line.split_whitespace().max_by_key(|word| word.len());
    let subject = Some(&*stage.line).filter(is_typed).or(longest_word).unwrap_or_default();
    let mut finding = at_subject(rule, context, subject);
    if stage.line.is_empty() {
        finding.excerpt = Excerpts::of(paths.join(", ").into()).start();
    }
    let destination = stage.destination.as_deref().map(|place| Excerpts::of(place.into()).start());
    // `paths` are files of this machine.
    let paths = if stage.is_elsewhere { Vec::new() } else { paths };
    let stage = Some(xxhash_rust::xxh3::xxh3_64(stage.line.as_bytes()));
    Finding { paths, destination, stage, ..finding }
}

fn at_subject(rule: &'static Rule, context: &Context, subject: &str) -> Finding {
    let text = context.command.filter(|_| context.action.is_some());
    let text = text.map_or_else(|| context.row.text.decode(), Into::into);
    let finding = Finding::at_row(rule, context.row, Excerpts::of(text).around(subject));
    match context.action {
        Some(action) => Finding { executed: context.executed, ..finding.with_action(action) },
        None => finding,
    }
}
