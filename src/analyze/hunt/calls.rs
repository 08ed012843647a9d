//! Findings in one call: rules that match it, secret files and indicators that it uses.

use std::cell::LazyCell;

use super::cause::Cause;
use super::events::{Context, Event, Part, Running};
use super::excerpt::{Excerpts, typed_part};
use super::finding::{Finding, Progress};
use super::indicators::Indicators;
use super::rules::Rules;
use crate::analyze::actions::{self, Action, Values};
use crate::analyze::hosts::host_in;
use crate::analyze::prose::QUOTE_CHARS;
use crate::analyze::shell::{self, Access, Script, Stage};
use crate::catalog::findings::Check;
use crate::catalog::programs::Language;
use crate::catalog::rules::Rule;
use crate::catalog::secrets::SECRETS;
use crate::model::{self, Execution, Row, Text};
use crate::read::shell::Dialect;

/// A finding lists no more of a stage's files.
pub const MAX_PATHS: usize = 20;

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
        let command = self.0.call.command.as_ref().map(Text::decode);
        let context = context_of(self.0, command.as_deref());
        let mut findings = in_commands(&context, rules);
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

/// `command` is the part's own, decoded.
pub fn context_of<'a>(part: actions::Part<'a>, command: Option<&'a str>) -> Context<'a> {
    Context {
        row: &part.action.row,
        action: Some(part.action),
        executed: part.executed,
        running: Running::Call(part),
        command,
        is_code: part.call.event == model::Event::Code,
        script: &part.effects.script,
        dialect: part.effects.dialect,
    }
}

/// What a line or a script shows by itself.
pub fn in_commands(context: &Context, rules: &Rules) -> Vec<Finding> {
    let mut findings = by_rules(context, rules);
    findings.extend(secret_files(context));
    if context.script.is_over_limit {
        findings.push(at_subject(Check::CommandNotAnalysed.rule(), context, ""));
    }
    findings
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
        running: Running::Unrecorded(Progress::Unknown),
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
    for (number, part) in parts.enumerate() {
        for rule in Event::matches(context, part, rules) {
            let known = findings.iter().position(|finding| std::ptr::eq(finding.rule, rule));
            if known.is_none() {
                findings.push(match part {
                    Part::Stage(stage) => at_stage(rule, context, stage),
                    _ => at_subject(rule, context, ""),
                });
            }
            if rules.correlations.counts(rule) {
                let event = Event::new(context, part);
                // The whole line repeats its stages, and a rule for any event matches each part.
                let is_another = !matches!(part, Part::Outline(_)) && rules.is_for_one_kind(rule);
                let fields = rules.correlations.fields_of(&event);
                let last = findings.len() - 1;
                let matches = &mut findings[known.unwrap_or(last)].matches;
                let is_stage = matches!(part, Part::Stage(_));
                if known.is_none()
                    || is_another
                    || is_stage && matches.iter().all(|(_, it)| *it != fields)
                {
                    matches.push((number, fields));
                }
            }
        }
    }
    findings
}

/// Each file once for each destination. An upload is also a read.
fn secret_files(context: &Context) -> Vec<Finding> {
    let mut uploads = Vec::new();
    let mut findings: Vec<Finding> = Vec::new();
    for (access, check) in
        [(Access::Upload, Check::SecretFileUploaded), (Access::Read, Check::SecretFileRead)]
    {
        for stage in context.script.stages.iter().filter(|stage| !stage.is_elsewhere) {
            for path in stage.paths(access) {
                let Some(kind) = SECRETS.file_kind(path) else { continue };
                let to = stage.destination.as_deref().filter(|_| access == Access::Upload);
                let is_repeat = match access {
                    Access::Upload => uploads.contains(&(path, to)),
                    _ => findings.iter().any(|it| it.paths == [path]),
                };
                if findings.len() < MAX_PATHS && !is_repeat {
                    uploads.push((path, to));
                    let is_unopened = match context.running {
                        Running::Call(part) => part.got_nothing(stage, path, access),
                        _ => false,
                    };
                    let finding = at_stage(check.rule(), context, stage);
                    let level =
                        kind.level.filter(|_| access == Access::Read).unwrap_or(finding.level);
                    let (paths, secret_type) = (vec![path.to_owned()], Some(&*kind.name));
                    findings.push(Finding {
                        level,
                        paths,
                        access: Some(access),
                        secret_type,
                        is_unopened,
                        ..finding
                    });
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

pub fn at_stage(rule: &'static Rule, context: &Context, stage: &Stage) -> Finding {
    let kinds = [Access::Upload, Access::Delete, Access::Write, Access::Read];
    let access = kinds.into_iter().find(|&access| stage.paths(access).next().is_some());
    let paths = access.into_iter().flat_map(|access| stage.paths(access).take(MAX_PATHS));
    let paths: Vec<_> = paths.map(str::to_owned).collect();
    let subject = typed_part(&stage.line, context.command.unwrap_or_default());
    let values = |action: &Action| Values::of_stage(stage, &context.script.stages, action);
    let mut finding = about(rule, context, subject, values);
    if stage.line.is_empty() {
        finding.excerpt = Excerpts::of(paths.join(", ").into()).start();
    }
    let destination = stage.destination.as_deref().map(|place| Excerpts::of(place.into()).start());
    let recipients = stage.recipients().filter(|_| destination.is_some()).take(MAX_PATHS);
    finding.recipients = recipients.filter_map(host_in).collect();
    finding.stage_number = context.script.stages.element_offset(stage).unwrap_or_default();
    let progress = context.running.progress(Some(stage));
    let is_like_rest = context.script.stages.len() == 1
        || stage.line.is_empty()
        || progress == finding.progress
            && progress != Progress::Failed
            && finding.excerpt.decoded_len() <= QUOTE_CHARS;
    let part = (!is_like_rest).then(|| Excerpts::of(stage.line.as_str().into()).start());
    // `paths` are files of this machine.
    let (paths, access) = if stage.is_elsewhere { (Vec::new(), None) } else { (paths, access) };
    Finding { paths, access, destination, stage: Some(hash_of(stage)), part, progress, ..finding }
}

pub fn hash_of(stage: &Stage) -> u64 {
    xxhash_rust::xxh3::xxh3_64(stage.line.as_bytes())
}

fn at_subject(rule: &'static Rule, context: &Context, subject: &str) -> Finding {
    about(rule, context, subject, Values::of_action)
}

/// The excerpt is the line with `subject`, and `values` gives those whose origin is wanted.
pub fn about(
    rule: &'static Rule,
    context: &Context,
    subject: &str,
    values: impl FnOnce(&Action) -> Values,
) -> Finding {
    let text = context.command.filter(|_| context.action.is_some());
    let text = text.map_or_else(|| context.row.text.decode(), Into::into);
    let finding = Finding::at_row(rule, context.row, Excerpts::of(text).around(subject));
    let Some(action) = context.action else { return finding };
    let values = values(action);
    Finding {
        executed: context.executed,
        progress: context.running.progress(None),
        hosts: values.hosts(),
        cause: action.provenance_of(values).map(|it| Box::new(Cause::of(it))),
        ..finding.with_action(action)
    }
}
