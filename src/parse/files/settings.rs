//! Grants, autoruns and providers, found in a settings file by the catalog's keys.

use super::autorun::Program;
use super::mask::{self, MASK};
use super::{Config, File};
use crate::catalog::locations::Parser;
use crate::catalog::settings::{Dialect, SETTINGS};
use crate::model::{Fact, Name, SettingKind, Starter};
use crate::read::tree::{Fault, Found, dotted};

/// In the order of the file.
pub fn parse(file: &File) -> Vec<Fact> {
    let parser = file.artifact.parser.unwrap_or(Parser::Config);
    let config = Config::parse(&file.document, parser, file.artifact.file_name());
    let dialect = config.dialect;
    let mut facts = Vec::new();
    let mut each = |key: &str, read: &dyn Fn(&Found) -> Option<Fact>| {
        let in_profiles = dialect.profiles.iter().map(|table| format!("{table}.*.{key}"));
        for key in in_profiles.chain([key.to_owned()]) {
            let found = config.tree.root.find(&key);
            facts.extend(found.iter().filter_map(|found| Some((found.node.at, read(found)?))));
        }
    };
    for key in &dialect.grants {
        each(key, &|found| Some(grant(file, dialect, found)));
    }
    for autorun in &dialect.autoruns {
        each(&autorun.key, &|found| {
            let name = dotted(&found.names[..autorun.name_parts.unwrap_or(found.names.len())]);
            let (shown, kind) = Program::at(found)?.describe(autorun.starter, name);
            Some(file.setting_row(found.node.at, &shown, kind, None))
        });
    }
    for key in &dialect.scripts {
        each(key, &|found| {
            let (shown, kind) = Program::unshown_script().describe(Starter::Other, key.clone());
            Some(file.setting_row(found.node.at, &shown, kind, None))
        });
    }
    for provider in &dialect.providers {
        each(&provider.key, &|found| {
            let id = provider.id.as_deref().or_else(|| found.names.iter().nth_back(1).copied())?;
            let base_url = mask::command(found.node.scalar()?);
            Some(file.observation(found.node.at, SettingKind::Provider { id: id.into(), base_url }))
        });
    }
    if let Some(switch) = &dialect.history_off {
        each(&switch.key, &|found| {
            let is_off = switch.values.iter().any(|off| Some(&**off) == found.node.scalar());
            is_off.then(|| file.observation(found.node.at, SettingKind::HistoryOff))
        });
    }
    facts.extend(config.tree.faults.iter().map(|fault| (fault.at, damage(file, dialect, fault))));
    facts.sort_by_key(|&(at, _)| at);
    facts.into_iter().map(|(_, fact)| fact).collect()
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

fn damage(file: &File, dialect: &Dialect, fault: &Fault) -> Fact {
    let (name, number) = (file.artifact.file_name(), file.document.line(fault.at));
    let line = safe_part(file.document.line_at(fault.at).trim(), dialect);
    file.damage(fault.at, format!("unreadable {name}: line {number} ({}): {line}", fault.cause))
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
