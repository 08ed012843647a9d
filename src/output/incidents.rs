//! Incidents as a page to read.

use super::Settings;
use super::page::{Fold, Page};
use super::terminal::{BOLD, DIM, PLAIN, style_of};
use crate::analyze::incidents::Incident;
use crate::analyze::secrets::Masker;
use crate::model::human::{count, short_id};

/// So much of a finding's id is shown beside the sentence that rests on it.
const ID_CHARS: usize = 8;
const LISTED_SESSIONS: usize = 4;

pub fn draw(incident: &Incident, settings: &Settings, masker: &Masker) -> Vec<u8> {
    let mut out = Vec::new();
    let mut page = Page::new(&mut out, settings, Some(masker), true, true);
    let level = incident.level.as_str();
    let label =
        format!("{:ID_CHARS$.ID_CHARS$}  ", level.replace("informational", "info").to_uppercase());
    page.margin(&[(style_of(level), &label)]);
    page.field(&incident.title, BOLD);
    let sessions = incident.sessions.iter().take(LISTED_SESSIONS).map(|id| short_id(id));
    let more = if incident.sessions.len() > LISTED_SESSIONS { " …" } else { "" };
    let zone = &settings.zone;
    let span = incident.first.zip(incident.last).map(|(first, last)| match first == last {
        true => format!("{} {}", zone.time(first), zone.name()),
        false => format!("{} to {} {}", zone.time(first), zone.time(last), zone.name()),
    });
    let parts = [
        incident.host.as_deref().map(str::to_owned),
        incident.user.as_deref().map(str::to_owned),
        Some(Vec::from_iter(sessions).join(" ") + more).filter(|it| !it.is_empty()),
        span,
        Some(count(incident.finding_ids.len() as u64, "finding")),
    ];
    page.field(&Vec::from_iter(parts.into_iter().flatten()).join(" · "), DIM);
    for sentence in &incident.sentences {
        let id = sentence.finding_id.as_ref().map_or("", |id| id.as_str());
        page.margin(&[(DIM, &format!("{id:ID_CHARS$.ID_CHARS$}  "))]);
        page.text(&sentence.text.as_str().into(), PLAIN, Fold::Never);
    }
    page.gap();
    out
}
