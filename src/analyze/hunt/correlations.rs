//! A responder's Sigma correlation rules, which rsigma runs over the findings in order of time.

use anyhow::ensure;
use foldhash::{HashMap, HashSet};
use rsigma_eval::{
    CorrelationAction, CorrelationConfig, CorrelationEngine, CorrelationEventMode, DetectionBody,
    EvaluationResult, EventValue, JsonEvent, ResultBody, RuleHeader,
};
use rsigma_parser::{ConditionOperator, CorrelationCondition, CorrelationRule, CorrelationType};
use serde_json::{Map, Value};

use super::excerpt::Excerpts;
use super::finding::Finding;
use crate::catalog::rules::Rule;
use crate::model::Timestamp;
use crate::model::table::{Cell, Table};

/// A finding lists no more of the events that a correlation counted.
const MAX_RELATED: usize = 20;
/// The engine counts whole seconds, and takes events of one second to be in any order. So it is given
/// microseconds, and no two events get the same.
const TICKS_PER_SECOND: u64 = 1_000_000;

#[derive(Default)]
pub struct Correlations {
    sigma: Vec<CorrelationRule>,
    rules: HashMap<String, &'static Rule>,
    /// By a rule's id: what the correlations call it.
    references: HashMap<String, HashSet<String>>,
    /// The rules that a correlation wants findings of as well.
    generated: HashSet<String>,
    /// Those that are grouped by or summed up.
    fields: HashSet<String>,
}

impl Correlations {
    /// `ids` are those of the rules that it refers to, in its own order.
    pub fn add(
        &mut self,
        mut sigma: CorrelationRule,
        rule: &'static Rule,
        ids: Vec<String>,
    ) -> anyhow::Result<()> {
        ensure!(HashSet::from_iter(&ids).len() == ids.len(), "it refers to one rule twice");
        if let CorrelationCondition::Threshold { predicates, .. } = &mut sigma.condition {
            use ConditionOperator::{Eq, Gt, Gte};
            let is_lower_bound =
                predicates.iter().all(|(operator, _)| matches!(operator, Gt | Gte | Eq));
            ensure!(is_lower_bound, "only the conditions gt, gte and eq are run");
            // In Sigma, a temporal rule with no condition needs all its rules. rsigma asks for one.
            if sigma.correlation_type == CorrelationType::Temporal && predicates[..] == [(Gte, 1)] {
                predicates[0].1 = ids.len() as u64;
            }
        }
        for span in sigma.gap.iter_mut().chain([&mut sigma.timespan]) {
            span.seconds = span.seconds.min(u32::MAX.into()) * TICKS_PER_SECOND;
        }
        sigma.id = Some(rule.id.clone());
        CorrelationEngine::new(CorrelationConfig::default()).add_correlation(&sigma)?;
        for (reference, id) in sigma.rules.iter().zip(ids) {
            self.generated.extend(sigma.generate.then(|| id.clone()));
            self.references.entry(id).or_default().insert(reference.clone());
        }
        self.fields.extend(sigma.group_by.iter().cloned());
        self.fields.extend(sigma.aliases.iter().flat_map(|it| it.mapping.values()).cloned());
        if let CorrelationCondition::Threshold { field: Some(fields), .. } = &sigma.condition {
            self.fields.extend(fields.iter().cloned());
        }
        self.rules.insert(rule.id.clone(), rule);
        self.sigma.push(sigma);
        Ok(())
    }

    pub fn rules(&self) -> impl Iterator<Item = &'static Rule> {
        self.rules.values().copied()
    }

    pub fn counts(&self, rule: &Rule) -> bool {
        !self.references.is_empty() && self.references.contains_key(&rule.id)
    }

    /// In Sigma, a rule that a correlation refers to gives no findings unless that says `generate`.
    pub fn is_only_counted(&self, rule: &Rule) -> bool {
        self.counts(rule) && !self.generated.contains(&rule.id)
    }

    /// What is to be kept of an event that a counted rule has matched.
    pub fn fields_of(&self, event: &impl rsigma_eval::Event) -> Value {
        let field = |name: &String| {
            let value = match event.get_field(name)? {
                // rsigma takes a list for no value.
                EventValue::Array(items) => Value::from(
                    Vec::from_iter(items.iter().filter_map(EventValue::as_str)).join(" "),
                ),
                value => value.to_json(),
            };
            Some((name.clone(), value))
        };
        Value::Object(self.fields.iter().filter_map(field).collect())
    }

    /// Each correlation's finding is at the call that fulfils it. The count then starts again.
    pub fn run(&self, findings: &[Finding]) -> Vec<Finding> {
        let mut engine = CorrelationEngine::new(CorrelationConfig {
            action_on_match: CorrelationAction::Reset,
            correlation_event_mode: CorrelationEventMode::Refs,
            max_correlation_events: MAX_RELATED,
            ..CorrelationConfig::default()
        });
        // Each was tried when it was loaded.
        self.sigma.iter().for_each(|sigma| _ = engine.add_correlation(sigma));
        let (mut found, mut clock) = (Vec::new(), 0);
        for (at, _, finding, fields) in self.counted(findings) {
            let event = self.event(finding, fields);
            let detections =
                self.references[&finding.rule.id].iter().map(|it| detection(it)).collect();
            clock = (at.millis() * (TICKS_PER_SECOND / 1000) as i64).max(clock + 1);
            let results =
                engine.process_with_detections(&JsonEvent::borrow(&event), detections, clock);
            found.extend(results.iter().filter_map(|result| self.finding(result, finding)));
        }
        found
    }

    /// By time, then by call, then by place in the call. The time of a setting is only its file's.
    fn counted<'a>(
        &self,
        findings: &'a [Finding],
    ) -> Vec<(Timestamp, (usize, usize), &'a Finding, &'a Value)> {
        let mut all = Vec::new();
        let calls = findings.chunk_by(|one, other| one.source_event_id == other.source_event_id);
        for (call, findings) in calls.enumerate() {
            for finding in findings.iter().filter(|it| self.counts(it.rule) && !it.is_standing()) {
                let Some(at) = finding.at else { continue };
                all.extend(
                    finding
                        .matches
                        .iter()
                        .map(|(part, fields)| (at, (call, *part), finding, fields)),
                );
                if finding.matches.is_empty() {
                    all.push((at, (call, finding.stage_number), finding, &Value::Null));
                }
            }
        }
        all.sort_by_key(|&(at, place, ..)| (at, place));
        all
    }

    /// A column of `hunt` stands in for a field that the event lacks.
    fn event(&self, finding: &Finding, fields: &Value) -> Value {
        let column = |name: &str| match (Finding::column(&name.to_ascii_lowercase())?.cell)(finding)
        {
            Cell::Str(value) => Some(Value::from(value)),
            Cell::Text(value) => Some(value.decode().into()),
            Cell::List(items) => Some(items.join(" ").into()),
            Cell::Bool(value) => Some(value.into()),
            _ => None,
        };
        let value = |name: &String| {
            Some((name.clone(), fields.get(name).cloned().or_else(|| column(name))?))
        };
        let mut event: Map<_, _> = self.fields.iter().filter_map(value).collect();
        event.extend(finding.source_event_id.map(|id| ("id".to_owned(), id.as_str().into())));
        event.into()
    }

    fn finding(&self, result: &EvaluationResult, last: &Finding) -> Option<Finding> {
        let body = result.as_correlation()?;
        let rule = *self.rules.get(result.header.rule_id.as_ref()?)?;
        let group: String =
            body.group_key.iter().map(|(name, it)| format!(", {name} {it}")).collect();
        let (kind, value) = (body.correlation_type.as_str(), body.aggregated_value);
        let counted =
            format!("{kind} {value} in {} s{group}", body.timespan_secs / TICKS_PER_SECOND);
        let ids = body.event_refs.iter().flatten().filter_map(|it| it.id.clone());
        let own = last.source_event_id.as_ref().map(|id| id.as_str());
        let mut related: Vec<_> = ids.filter(|id| Some(&**id) != own).collect();
        related.dedup();
        Some(Finding {
            rule,
            level: rule.level,
            excerpt: format!("{} ({})", last.excerpt, Excerpts::of(counted.into()).start()).into(),
            related,
            matches: Vec::new(),
            ..last.clone()
        })
    }
}

/// All that the engine asks of a detection is which rule it is of.
fn detection(reference: &str) -> EvaluationResult {
    let header = RuleHeader {
        rule_title: String::new(),
        rule_id: Some(reference.to_owned()),
        level: None,
        tags: Vec::new(),
        custom_attributes: Default::default(),
        enrichments: None,
    };
    let body =
        DetectionBody { matched_selections: Vec::new(), matched_fields: Vec::new(), event: None };
    EvaluationResult { header, body: ResultBody::Detection(body) }
}
