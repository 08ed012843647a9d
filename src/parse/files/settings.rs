//! Grants, autoruns and providers, found in a settings file by the catalog's keys.

use std::ops::ControlFlow;

use super::autorun::Program;
use super::mask::{self, MASK};
use super::{Config, Facts, File};
use crate::catalog::locations::Parser;
use crate::catalog::settings::{Dialect, SETTINGS};
use crate::model::{Damage, Fact, Name, SettingKind, Starter};
use crate::read::tree::{Fault, Found, dotted};

pub fn parse(file: &File, facts: &mut Facts) -> ControlFlow<()> {
    let parser = file.artifact.parser.unwrap_or(Parser::Config);
    let mut config = Config::parse(&file.document, parser, file.artifact.file_name());
    let dialect = config.dialect;
    if std::ptr::eq(dialect, &SETTINGS.plugin) {
        config.tree.root = file.home.as_settings(config.tree.root, file.artifact);
    }
    for fault in &config.tree.faults {
        facts.damage(fault.kind, fault.at, || cause(file, dialect, fault));
    }
    // These come first, so that no number of grants pushes them past the limit on rows.
    for autorun in &dialect.autoruns {
        let found = config.find(&autorun.key);
        // The hooks of a group share its matcher, which is looked up once for them all.
        let group = |found: &Found| found.ancestors.iter().nth_back(1).map(|group| group.at);
        for in_group in found.chunk_by(|one, next| group(one) == group(next)) {
            let group = in_group[0]
                .ancestors
                .iter()
                .nth_back(1)
                .filter(|_| autorun.starter == Starter::Hook);
            let matcher = group.and_then(|group| group.get("matcher").scalar());
            for Found { node, names, .. } in in_group {
                let program = match autorun.starter {
                    Starter::Exporter => Program::exporter(node),
                    _ => Program::at(node, matcher),
                };
                let Some(program) = program else { continue };
                let name =
                    dotted(&names[..autorun.name_parts.unwrap_or(names.len()).min(names.len())]);
                let (shown, kind) = program.describe(autorun.starter, name);
                facts.add(file.setting_row(node.at, &shown, kind, None))?;
            }
        }
    }
    let mut each = |key: &str, read: &dyn Fn(&Found) -> Option<Fact>| {
        config.find(key).iter().filter_map(read).try_for_each(|fact| facts.add(fact))
    };
    for key in &dialect.grants {
        each(key, &|found| Some(grant(file, dialect, found)))?;
    }
    for key in &dialect.scripts {
        each(key, &|found| {
            let (shown, kind) = Program::unshown_script().describe(Starter::Other, key.clone());
            Some(file.setting_row(found.node.at, &shown, kind, None))
        })?;
    }
    for provider in &dialect.providers {
        each(&provider.key, &|found| {
            let id = provider.id.as_deref().or_else(|| found.names.iter().nth_back(1).copied())?;
            let base_url = mask::command(found.node.scalar()?);
            Some(file.observation(found.node.at, SettingKind::Provider { id: id.into(), base_url }))
        })?;
    }
    if let Some(switch) = &dialect.history_off {
        each(&switch.key, &|found| {
            let is_off = switch.values.iter().any(|off| Some(&**off) == found.node.scalar());
            is_off.then(|| file.observation(found.node.at, SettingKind::HistoryOff))
        })?;
    }
    ControlFlow::Continue(())
}

fn grant(file: &File, dialect: &Dialect, found: &Found) -> Fact {
    let key = mask::urls(&dotted(&found.names));
    let value = mask::urls(&found.node.display(&SETTINGS.withheld));
    let project = match found.names[..] {
        [table, path, ..] if dialect.project_tables.as_deref() == Some(table) => {
            Some(Name::from(path))
        }
        _ => None,
    };
    let shown = format!("{key}={value}");
    file.setting_row(found.node.at, &shown, SettingKind::Grant { key, value }, project)
}

fn cause(file: &File, dialect: &Dialect, fault: &Fault) -> String {
    let (name, number) = (file.artifact.file_name(), file.document.line(fault.at));
    if fault.kind == Damage::OverLimit {
        return format!("{name}: line {number}: {}", fault.cause);
    }
    let line = safe_part(file.document.line_at(fault.at).trim(), dialect);
    format!("unreadable {name}: line {number} ({}): {line}", fault.cause)
}

/// What can be shown of a broken line, whose value could be any secret at all.
fn safe_part(line: &str, dialect: &Dialect) -> String {
    let is_name = |text: &str| {
        text.trim_matches(['"', ' ']).chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
    };
    match line.split_once(['=', ':']) {
        Some((name, value)) if is_name(name) => {
            let leaf = name.trim_matches(['"', ' ']).rsplit('.').next();
            let is_grant = dialect.grants.iter().any(|key| key.rsplit('.').next() == leaf);
            // JSON can go on to other keys on the same line.
            match is_grant && !value.contains([':', '=']) {
                true => mask::command(line),
                false => mask::command(&line[..=name.len()]) + " " + MASK,
            }
        }
        None if line.starts_with('[') && !line.contains(',') => mask::command(line),
        _ => MASK.to_owned(),
    }
}
