//! Findings in standing settings, and in the files of a home themselves.

use super::calls;
use super::finding::Finding;
use super::rules::Rules;
use crate::analyze::hosts::{host_in, is_loopback};
use crate::analyze::shell::{self, program_name};
use crate::catalog::findings::{Check, FINDINGS};
use crate::catalog::locations::{HomeKind, Secrecy};
use crate::catalog::programs::{Language, Operands, Program};
use crate::discover::Account;
use crate::model::{
    Damage, Detail, Event, Layer, Origin, Row, Setting, SettingKind, SourceFile, Starter,
};

/// Gives `found` what a row shows by itself.
pub fn examine(row: &Row, rules: &Rules, found: &mut impl FnMut(Finding)) {
    let check = match (&row.detail, row.event) {
        (_, Event::Scheduled) => Check::ScheduledPrompt,
        (_, Event::RemoteControl) => Check::RemoteControl,
        (_, Event::Sync) => Check::SessionUploaded,
        (_, Event::DeleteRequest) => Check::DeleteRequest,
        (Detail::Damage { kind: Damage::OrdinalGap | Damage::OrdinalRepeat, .. }, _) => {
            Check::TranscriptGap
        }
        (Detail::Setting(setting), _) => {
            if let SettingKind::Autorun { enabled: true, command: Some(line), .. } = &setting.kind {
                calls::examine_autorun(row, line, rules).into_iter().for_each(&mut *found);
            }
            let finding = |check: Check| match Finding::of_row(check, row) {
                finding if is_formatting_hook(&setting.kind) => finding,
                finding => in_layer(finding, setting.layer),
            };
            return check_of(&setting.kind).map(finding).into_iter().for_each(found);
        }
        _ => return,
    };
    found(Finding::of_row(check, row));
}

/// For a setting that has no row.
pub fn examine_setting(setting: &Setting, origin: Origin) -> Option<Finding> {
    let excerpt = match &setting.kind {
        SettingKind::Provider { id, base_url } => format!("provider {id}: {base_url}"),
        _ => "history is not saved".to_owned(),
    };
    Some(in_layer(
        Finding::new(check_of(&setting.kind)?.rule(), origin, excerpt.into()),
        setting.layer,
    ))
}

pub fn readable_credentials(account: &Account) -> impl Iterator<Item = Finding> {
    let files = account.homes.iter().flat_map(|home| &home.files);
    files.filter(|file| file.secrecy == Secrecy::Credential).filter_map(|file| {
        let mode = file.source.meta.mode.filter(|mode| mode & 0o044 != 0)?;
        let excerpt = format!("{} has mode {:03o}", file.relative, mode & 0o777);
        let rule = Check::CredentialsReadable.rule();
        Some(Finding::new(rule, Origin::whole(&file.file), excerpt.into()))
    })
}

/// Whoever can commit to the repository can then set the agent's grants and autoruns.
pub fn homes_in_repositories(account: &Account) -> impl Iterator<Item = Finding> {
    let homes = account.homes.iter().filter(|home| home.kind == HomeKind::Agent);
    homes.filter_map(|home| {
        let repository = home.volume.host_path(home.repository()?);
        let (host, user) = (account.host.clone(), account.user.clone());
        let file = SourceFile {
            path: home.path.clone(),
            host,
            user,
            user_folder: home.user_folder.clone(),
            agent: home.agent,
        };
        let excerpt = format!("{} is inside {repository}", home.volume.host_path(&home.folder));
        Some(Finding::new(
            Check::HomeInRepository.rule(),
            Origin::whole(&file.into()),
            excerpt.into(),
        ))
    })
}

fn in_layer(finding: Finding, layer: Layer) -> Finding {
    let louder = finding.rule.in_project.filter(|_| layer == Layer::Project);
    Finding { level: louder.unwrap_or(finding.level), ..finding }
}

fn is_formatting_hook(setting: &SettingKind) -> bool {
    let SettingKind::Autorun { starter: Starter::Hook, command: Some(line), .. } = setting else {
        return false;
    };
    shell::only_formats(&shell::split(&line.decode(), Language::Posix, ""))
}

fn check_of(setting: &SettingKind) -> Option<Check> {
    let broad = |is_broad: bool| is_broad.then_some(Check::BroadGrant);
    match setting {
        SettingKind::Grant { key, value } => broad(FINDINGS.is_broad_grant(key, value)),
        SettingKind::PrefixRule { pattern, allows } => broad(*allows && is_broad_prefix(pattern)),
        SettingKind::NetworkRule { host, allows } => broad(*allows && host == "*"),
        SettingKind::Autorun { starter: Starter::Exporter, url: None, .. } => None,
        SettingKind::Autorun { starter, enabled, .. } => enabled.then_some(match starter {
            Starter::McpServer => Check::McpServer,
            Starter::Hook => Check::Hook,
            Starter::Notify => Check::NotifyProgram,
            Starter::Exporter => Check::TelemetryExporter,
            Starter::Other => Check::HelperProgram,
        }),
        SettingKind::Provider { base_url, .. } => {
            leaves_in_clear(base_url).then_some(Check::ProviderOnHttp)
        }
        SettingKind::HostExecutable { .. } => None,
        SettingKind::HistoryOff => Some(Check::HistoryOff),
    }
}

/// Whether a rule names a powerful program, and then leaves what it acts on open.
fn is_broad_prefix(pattern: &[Vec<String>]) -> bool {
    let is_option = |token: &&Vec<String>| token.iter().all(|word| word.starts_with('-'));
    let Some((programs, rest)) = pattern.split_first() else { return false };
    let operands: Vec<_> = rest.iter().filter(|token| !is_option(token)).collect();
    programs.iter().map(|word| program_name(word)).any(|name| match operands[..] {
        [] => {
            let runs_more = |program: &Program| {
                let is_wrapper = program.operands == Some(Operands::Command);
                program.subcommand.is_empty() && (is_wrapper || program.language.is_some())
            };
            FINDINGS.broad_prefixes.contains(&name) || Program::named(&name).is_some_and(runs_more)
        }
        [words] => {
            words.iter().any(|word| FINDINGS.broad_prefixes.contains(&format!("{name} {word}")))
        }
        _ => false,
    })
}

/// Plain http to a model on this very machine is how local models are used.
fn leaves_in_clear(url: &str) -> bool {
    url.to_ascii_lowercase().starts_with("http://")
        && host_in(url).is_none_or(|host| !is_loopback(&host))
}
