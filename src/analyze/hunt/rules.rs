//! Loads Sigma rules, and has rsigma run them.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use foldhash::HashMap;
use rsigma_eval::Engine;
use rsigma_parser::{CorrelationRule, FilterRule, LogSource, SigmaRule};
use walkdir::WalkDir;

use super::correlations::Correlations;
use super::events::{Event, Kind};
use crate::catalog::findings::Check;
use crate::catalog::rules::{Category, Level, PACK, Rule};
use crate::read::document::Document;

pub struct Rules {
    engine: Engine,
    loaded: HashMap<String, Loaded>,
    /// Each rule's id, by the name that a correlation can call it.
    ids: HashMap<String, String>,
    pub(super) correlations: Correlations,
    /// How many of the user's rules run.
    pub added: u64,
    /// How many of the user's rules are about logs that an agent does not keep.
    pub unsuited: u64,
    /// What did not load, and why.
    pub problems: Vec<String>,
}

struct Loaded {
    rule: &'static Rule,
    audience: Audience,
}

/// What can be loaded only once every rule is in.
#[derive(Default)]
struct Deferred {
    filters: Vec<FilterRule>,
    /// Each with its file.
    correlations: Vec<(String, CorrelationRule)>,
}

/// The events that a rule's `logsource` asks for; `None` is any.
#[derive(Clone, Copy)]
struct Audience {
    kind: Option<Kind>,
    windows: Option<bool>,
}

impl Rules {
    /// The built-in pack, and the rules in or below `paths`.
    pub fn load(paths: &[PathBuf]) -> anyhow::Result<Self> {
        let (engine, loaded, ids, correlations, problems) = Default::default();
        let mut rules = Self { engine, loaded, ids, correlations, added: 0, unsuited: 0, problems };
        let mut deferred = Deferred::default();
        PACK.iter().for_each(|(name, yaml)| rules.add(name, yaml, &mut deferred));
        let built_in = rules.loaded.len();
        for path in paths {
            for file in rules.files(path)? {
                let name = file.display().to_string();
                match std::fs::read(&file) {
                    Ok(bytes) => {
                        let document = Document::decode(&bytes);
                        rules.problems.extend(document.problem().map(|it| format!("{name}: {it}")));
                        rules.add(&name, document.text(), &mut deferred);
                    }
                    Err(error) => rules.problems.push(format!("{name}: {error}")),
                }
            }
        }
        for filter in deferred.filters {
            if let Err(error) = rules.engine.apply_filter(&filter) {
                rules.problems.push(format!("filter \"{}\": {error}", filter.title));
            }
        }
        // Rules added one by one are outside the engine's index until a batch rebuilds it.
        rules.engine.add_rules([]);
        rules.add_correlations(deferred.correlations);
        rules.added = (rules.loaded.len() - built_in + rules.correlations.rules().count()) as u64;
        Ok(rules)
    }

    /// These and the checks that are not Sigma rules, by category and then the most severe first.
    pub fn all(&self) -> Vec<&'static Rule> {
        let checks = Check::ALL.iter().map(|check| check.rule());
        let mut all: Vec<_> = self
            .loaded
            .values()
            .map(|loaded| loaded.rule)
            .chain(checks)
            .chain(self.correlations.rules())
            .collect();
        all.sort_by_key(|rule| (rule.category, std::cmp::Reverse(rule.level), &rule.id));
        all
    }

    fn has(&self, id: &str) -> bool {
        self.loaded.contains_key(id)
            || Check::from_word(id).is_some()
            || self.correlations.rules().any(|rule| rule.id == id)
    }

    /// The id of the rule that `name` stands for, as its id or its label. Failing an exact one, those
    /// that differ only in letter case.
    pub fn ids_of(&self, name: &str) -> Vec<String> {
        let rules = self.all();
        let ids = |fits: &dyn Fn(&Rule) -> bool| -> Vec<_> {
            rules.iter().filter(|rule| fits(rule)).map(|rule| rule.id.clone()).collect()
        };
        match ids(&|rule| rule.id == name) {
            none if none.is_empty() => {
                ids(&|rule| [&rule.id, rule.label()].iter().any(|it| it.eq_ignore_ascii_case(name)))
            }
            exact => exact,
        }
    }

    /// A responder's correlation never hides the findings of a built-in rule.
    pub(super) fn is_reported(&self, rule: &Rule) -> bool {
        !self.correlations.is_only_counted(rule)
            || rule.is_built_in()
            || Check::from_word(&rule.id).is_some()
    }

    /// Whether its `logsource` asks for processes alone, or for written files alone.
    pub(super) fn is_for_one_kind(&self, rule: &Rule) -> bool {
        self.loaded.get(&rule.id).is_some_and(|loaded| loaded.audience.kind.is_some())
    }

    pub(super) fn matching(&self, event: &Event) -> impl Iterator<Item = &'static Rule> {
        let results = self.engine.evaluate(event).into_iter();
        let loaded = results.filter_map(|result| self.loaded.get(&result.header.rule_id?));
        loaded.filter(|loaded| loaded.audience.includes(event)).map(|loaded| loaded.rule)
    }

    fn files(&mut self, path: &Path) -> anyhow::Result<Vec<PathBuf>> {
        let meta = path.metadata().with_context(|| format!("--rules {}", path.display()))?;
        if !meta.is_dir() {
            return Ok(vec![path.to_owned()]);
        }
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
        let mut files = Vec::new();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()))
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                Ok(_) => {}
                Err(error) => self.problems.push(error.to_string()),
            }
        }
        let is_yaml = |ending: &std::ffi::OsStr| {
            ending.eq_ignore_ascii_case("yml") || ending.eq_ignore_ascii_case("yaml")
        };
        files.retain(|file| file.extension().is_some_and(is_yaml));
        ensure!(!files.is_empty(), "--rules {} holds no .yml or .yaml file", path.display());
        Ok(files)
    }

    fn add(&mut self, file: &str, yaml: &str, deferred: &mut Deferred) {
        let parsed = rsigma_parser::parse_sigma_yaml(yaml).unwrap_or_else(|error| {
            rsigma_parser::SigmaCollection { errors: vec![error.to_string()], ..Default::default() }
        });
        let mut problems = parsed.errors;
        for mut rule in parsed.rules {
            if let Err(cause) = self.add_rule(&mut rule) {
                problems.push(format!("\"{}\": {cause}", rule.title));
            }
        }
        self.problems.extend(problems.iter().map(|problem| format!("{file}: {problem}")));
        deferred.filters.extend(parsed.filters);
        deferred
            .correlations
            .extend(parsed.correlations.into_iter().map(|it| (file.to_owned(), it)));
    }

    /// One that refers to another waits for that. Those left at the end refer to what did not load.
    fn add_correlations(&mut self, mut waiting: Vec<(String, CorrelationRule)>) {
        while !waiting.is_empty() {
            let is_ready =
                |it: &CorrelationRule| it.rules.iter().all(|it| self.id_of(it).is_some());
            let next = waiting.iter().position(|(_, sigma)| is_ready(sigma)).unwrap_or(0);
            let (file, sigma) = waiting.remove(next);
            let title = sigma.title.clone();
            if let Err(cause) = self.add_correlation(sigma) {
                self.problems.push(format!("{file}: \"{title}\": {cause}"));
            }
        }
    }

    fn add_correlation(&mut self, sigma: CorrelationRule) -> anyhow::Result<()> {
        let id = sigma.id.as_ref().or(sigma.name.as_ref()).unwrap_or(&sigma.title).clone();
        ensure!(!self.has(&id), "another rule has the id {id}");
        let ids = sigma.rules.iter().map(|name| {
            self.id_of(name).with_context(|| format!("it refers to {name}, which is not loaded"))
        });
        let ids = ids.collect::<anyhow::Result<_>>()?;
        let CorrelationRule { title, level, tags, author, falsepositives, name, .. } = &sigma;
        let rule = describe(&id, title, *level, tags, author, falsepositives);
        let name = name.clone();
        self.correlations.add(sigma, rule, ids)?;
        self.ids.extend(name.map(|name| (name, id)));
        Ok(())
    }

    fn id_of(&self, name: &str) -> Option<String> {
        if self.has(name) { Some(name.to_owned()) } else { self.ids.get(name).cloned() }
    }

    fn add_rule(&mut self, sigma: &mut SigmaRule) -> anyhow::Result<()> {
        let Some(audience) = Audience::of(&sigma.logsource) else {
            self.unsuited += 1;
            return Ok(());
        };
        let id = sigma.id.as_ref().or(sigma.name.as_ref()).unwrap_or(&sigma.title).clone();
        ensure!(!self.has(&id), "another rule has the id {id}");
        sigma.id = Some(id.clone());
        self.engine.add_rule(sigma)?;
        let SigmaRule { title, level, tags, author, falsepositives, name, .. } = &*sigma;
        let rule = describe(&id, title, *level, tags, author, falsepositives);
        self.ids.extend(name.clone().map(|name| (name, id.clone())));
        self.loaded.insert(id, Loaded { rule, audience });
        Ok(())
    }
}

fn describe(
    id: &str,
    title: &str,
    level: Option<rsigma_parser::Level>,
    tags: &[String],
    author: &Option<String>,
    falsepositives: &[String],
) -> &'static Rule {
    // Rules are loaded once and needed to the end, like those of the catalog.
    Box::leak(Box::new(Rule {
        id: id.to_owned(),
        category: Category::Action,
        title: title.to_owned(),
        level: level.and_then(|level| Level::from_word(level.as_str())).unwrap_or(Level::Medium),
        in_project: None,
        tags: tags.to_vec(),
        author: author.clone(),
        innocent: Some(falsepositives.join("; ")).filter(|text| !text.is_empty()),
    }))
}

impl Audience {
    /// `None` if no event here is of that source. A transcript does not tell Linux from macOS.
    fn of(source: &LogSource) -> Option<Self> {
        let word = |word: &Option<String>| word.as_deref().map(str::to_ascii_lowercase);
        let kind = match word(&source.category).as_deref() {
            Some("process_creation") => Some(Kind::Process),
            Some("file_event") => Some(Kind::FileWritten),
            None if source.service.is_none() => None,
            _ => return None,
        };
        let windows = match word(&source.product).as_deref() {
            Some("windows") => Some(true),
            Some("linux" | "macos" | "unix") => Some(false),
            Some(other) if other != "open-interpreter" && kind.is_none() => return None,
            _ => None,
        };
        Some(Self { kind, windows })
    }

    fn includes(self, event: &Event) -> bool {
        self.kind.is_none_or(|kind| kind == event.kind)
            && self.windows.is_none_or(|windows| windows == event.windows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::findings::FINDINGS;

    #[test]
    fn every_built_in_rule_loads_and_explains_itself() {
        let rules = Rules::load(&[]).unwrap();
        let replaced = FINDINGS.replaces.iter().flat_map(|(id, ids)| ids.iter().chain([id]));
        for id in replaced.chain(&FINDINGS.secret_output_rules) {
            assert!(rules.has(id), "{id}");
        }
        assert_eq!((rules.problems, rules.unsuited), (Vec::new(), 0));
        for Loaded { rule, .. } in rules.loaded.values() {
            let has_technique = rule.tags.iter().any(|tag| tag.starts_with("attack.t1"));
            assert!(has_technique && rule.innocent.is_some(), "{}", rule.id);
        }
    }
}
