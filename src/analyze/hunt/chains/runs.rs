//! What a stage does with a file that an earlier call wrote: it runs it, or sends it.

use super::files::Written;
use super::paths::is_followed;
use super::{Step, Walk};
use crate::analyze::actions::Values;
use crate::analyze::hosts::host_in;
use crate::analyze::hunt::calls::{self, MAX_PATHS, at_stage, hash_of};
use crate::analyze::hunt::cause::Cause;
use crate::analyze::hunt::events::{Context, Running};
use crate::analyze::hunt::excerpt::Excerpts;
use crate::analyze::hunt::finding::{Finding, Link, LinkKind, Progress};
use crate::analyze::shell::{self, Access, ProgramFile};
use crate::catalog::findings::Check;
use crate::catalog::programs::{Language, Program};
use crate::catalog::secrets::SECRETS;
use crate::read::shell::Dialect;

/// How many scripts inside one another are looked into.
const MAX_DEPTH: usize = 4;

impl Walk<'_> {
    pub(super) fn uploads(&mut self, step: Step) {
        let stage = step.stage;
        let known = stage.files_with(Access::Upload).filter(|it| is_followed(&it.path));
        // A file that is known by its name has its finding already.
        let paths = known.map(|it| &it.path.text).filter(|it| SECRETS.file_kind(it).is_none());
        let found = paths.filter_map(|path| {
            let written =
                self.chains.files.secret_in(&self.action.full_path(path), stage, self.writer.at)?;
            let copied = written.secret.as_ref()?;
            let source = copied.is_from_file.then(|| copied.from.clone());
            let finding = Finding {
                paths: source.into_iter().chain([path.clone()]).collect(),
                access: Some(Access::Upload),
                secret_type: Some(copied.kind),
                ..at_stage(Check::SecretFileUploaded.rule(), step.context, stage)
            };
            let link = link_to(written, LinkKind::Copied(copied.from.clone()), path);
            Some(finding.after(link, copied.by.into_iter().chain(written.by.event_id)))
        });
        let found: Vec<_> = found.take(MAX_PATHS).collect();
        self.findings.extend(found);
    }

    /// Ties the stage's findings to the call that wrote a file which it reads or sends.
    pub(super) fn link_to_writer(&mut self, step: Step) {
        if self.findings.is_empty() {
            return;
        }
        let used = [Access::Upload, Access::Read].into_iter().flat_map(|it| step.stage.paths(it));
        let mut all = used.filter_map(|it| Some((it, self.written(&self.action.full_path(it))?)));
        let Some((path, written)) = all.next() else { return };
        let (link, event_id) = (link_to(written, LinkKind::Wrote, path), written.by.event_id);
        let hash = Some(hash_of(step.stage));
        for finding in self.findings.iter_mut().filter(|it| it.stage == hash && it.link.is_none()) {
            finding.follow(link.clone(), event_id);
        }
    }

    pub(super) fn runs(&mut self, step: Step) {
        let Some(file) = step.stage.runs.as_ref().filter(|it| is_followed(&it.path)) else {
            return;
        };
        let Some(written) = self.written(&self.action.full_path(&file.path.text)).cloned() else {
            return;
        };
        if !self.examined.insert(written.number) {
            return;
        }
        self.downloaded(step, file, &written);
        let bytes = written.text.bytes();
        if bytes == 0 && !written.text.is_too_large {
            return;
        }
        let has_room = self.depth < MAX_DEPTH && bytes <= self.chains.budget;
        let first = self.findings.len();
        if !has_room || written.text.is_too_large {
            self.findings.push(at_stage(
                Check::CommandNotAnalysed.rule(),
                step.context,
                step.stage,
            ));
        }
        if has_room {
            self.chains.budget -= bytes;
            self.script(step, file, &written.text.text());
        }
        let link = link_to(&written, LinkKind::Wrote, &file.path.text);
        for finding in &mut self.findings[first..] {
            finding.script.get_or_insert_with(|| file.path.text.clone());
            finding.follow(link.clone(), written.by.event_id);
        }
    }

    fn downloaded(&mut self, step: Step, file: &ProgramFile, written: &Written) {
        // Within one line, a rule sees the download.
        let is_reported = !step.stage.code_from.is_empty()
            && self.findings.iter().any(|it| it.stage == Some(hash_of(step.stage)));
        let Some(download) = written.download.as_ref().filter(|_| !is_reported) else { return };
        let mut finding = at_stage(Check::DownloadedFileRun.rule(), step.context, step.stage);
        finding.paths = vec![file.path.text.clone()];
        finding.access = Some(Access::Read);
        if let Some(address) = &download.address {
            let values = Values::of_address(address);
            finding.hosts = values.hosts();
            finding.destination = Some(Excerpts::of(address.into()).start());
            let provenance = self.action.provenance_of(values);
            // Another session's words were never before this model.
            let is_own = download.by.session_id == self.writer.session_id;
            finding.cause = provenance.filter(|_| is_own).map(|it| Box::new(Cause::of(it)));
        }
        let link = Link {
            kind: LinkKind::Downloaded(download.address.as_deref().and_then(host_in)),
            session_id: download.by.session_id.clone(),
            subject: file.path.text.clone(),
        };
        self.findings.push(finding.after(link, download.by.event_id));
    }

    /// Examines `text` as if it had been typed in the place of the stage.
    fn script(&mut self, step: Step, file: &ProgramFile, text: &str) {
        let language =
            file.language.unwrap_or_else(|| language_of(&file.path.text, text, step.stage.dialect));
        let script = shell::split(text, language, &step.stage.directory);
        let context = Context {
            running: Running::Unrecorded(step.progress().min(Progress::Unknown)),
            command: Some(text),
            is_code: language == Language::Code,
            script: &script,
            dialect: script.stages.first().map_or(step.stage.dialect, |stage| stage.dialect),
            ..*step.context
        };
        self.findings.extend(calls::in_commands(&context, self.rules));
        self.depth += 1;
        self.stages(&context);
        self.depth -= 1;
    }
}

fn link_to(written: &Written, kind: LinkKind, path: &str) -> Link {
    Link { kind, session_id: written.by.session_id.clone(), subject: path.to_owned() }
}

/// For a file that is started by its path alone: by its `#!` line, else by its ending.
fn language_of(path: &str, text: &str, dialect: Dialect) -> Language {
    let first = text.strip_prefix("#!").and_then(|rest| rest.lines().next()).unwrap_or_default();
    let programs =
        first.split_whitespace().filter_map(|it| Program::named(&shell::program_name(it)));
    let by_ending =
        || match path.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str() {
            "ps1" => Language::PowerShell,
            "bat" | "cmd" => Language::Cmd,
            "py" | "js" | "mjs" | "cjs" => Language::Code,
            _ => dialect.into(),
        };
    programs.filter_map(|program| program.language).next_back().unwrap_or_else(by_ending)
}
