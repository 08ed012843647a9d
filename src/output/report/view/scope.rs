//! What was read, who collected it, and how the report was made.

use minijinja::value::Serde;
use minijinja::{Value, context};

use super::{View, name};
use crate::analyze::lists::distinct;
use crate::discover::Custody;
use crate::model::Timestamp;
use crate::output::report::{Archive, clip};

const COMMAND_LINE_CHARS: usize = 4000;
/// The most cases or operators that the heading names.
const MAX_NAMED: usize = 3;

impl View<'_> {
    pub(super) fn scope(&self) -> Value {
        let report = self.report;
        let (evidence, request) = (report.evidence, report.request);
        let named = |given: &Option<String>, recorded: fn(&Custody) -> &Option<String>| {
            let custodies = report.archives.iter().filter_map(|it| it.volume.custody.as_deref());
            let all = custodies.filter_map(|it| recorded(it).as_ref()).filter(|_| given.is_none());
            let all = distinct(given.iter().chain(all));
            let lines = all.iter().take(MAX_NAMED).map(|name| self.text(name).into());
            super::some_of(all.len(), lines.collect())
        };
        let homes = Vec::from_iter(evidence.homes());
        context! {
            version => env!("CARGO_PKG_VERSION"),
            made => self.time(Some(Timestamp::now())),
            command_line => clip::shown(&request.command_line, COMMAND_LINE_CHARS, self.masker()),
            cases => named(&request.case, |custody| &custody.case),
            operators => named(&request.operator, |custody| &custody.operator),
            archives => self.list(report.archives, |archive| self.archive(archive)),
            hosts => self.list(&evidence.hosts, |host| context! {
                name => name(&host.name),
                is_whole => host.whole,
                homes => homes.iter().filter(|it| it.is_agents_own() && it.volume.host == host.name).count(),
                not_read => report.stats.not_read.iter().filter(|it| it.host == host.name).count(),
            }),
            homes => self.list(&homes, |home| context! {
                host => name(&home.volume.host),
                user => name(&home.user),
                agent => home.agent.as_str(),
                path => self.text(&home.path),
                files => home.files.len(),
            }),
            not_read => self.list(&report.stats.not_read, |it| {
                context! { path => self.text(&it.path), cause => self.text(&it.cause) }
            }),
            damage => self.rows(&report.whole.survey.rows.damage),
            raw_inputs => self.texts(evidence.raw.as_ref().map_or(&[], |raw| &raw.named[..])),
            searched => self.texts(&evidence.searched),
            remarks => self.texts(&[&evidence.remarks, report.remarks].concat()),
            rule_problems => self.texts(report.rule_problems),
            events => report.stats.rows,
            records => Serde(report.stats.records),
        }
    }

    fn archive(&self, Archive { path, sha256, volume }: &Archive) -> Value {
        let custody = volume.custody.as_deref();
        let text = |text: &Option<String>| text.as_deref().map(|text| self.text(text));
        context! {
            path => self.text(path),
            sha256 => sha256.as_ref().and_then(|hash| hash.as_deref().ok()),
            problem => sha256.as_ref().and_then(|hash| hash.as_ref().err()).map(|it| self.text(it)),
            host => name(&volume.host),
            collected => self.time(volume.collected),
            case => custody.and_then(|it| text(&it.case)),
            operator => custody.and_then(|it| text(&it.operator)),
            version => custody.map(|it| self.text(&it.version)),
        }
    }
}
