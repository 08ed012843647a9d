//! What a transcript opens with.

use crate::analyze::sessions::{Recovered, SessionRow};
use crate::model::human::{count, number};
use crate::model::{Text, Transcript};
use crate::output::page::Page;
use crate::output::terminal::{BOLD, DIM, PLAIN, YELLOW};

pub fn draw(session: &SessionRow, page: &mut Page) {
    let (header, file, counts) = (&session.header, session.file(), session.counts);
    let own = |name: &Option<_>| name.as_deref().map(str::to_owned);
    let commit = header.git_commit.as_ref().map(|commit| commit.chars().take(10).collect());
    let span = session.span().map(|(first, last)| {
        let zone = page.zone();
        let end = if zone.is_same_day(first, last) {
            zone.date_and_time(last).1
        } else {
            zone.time(last)
        };
        format!("{} to {end} {}", zone.time(first), zone.name())
    });
    let some = |value: u64, word: &str| (value > 0).then(|| format!("{} {word}", number(value)));
    let state = match (header.transcript, session.recovered()) {
        (Transcript::Unread, _) => "its transcript was not read, if it has one",
        (Transcript::Missing, Recovered::No) => "its transcript is missing",
        (Transcript::Missing, _) => "its transcript is missing; this is what survives elsewhere",
        (_, Recovered::Partial | Recovered::Yes) => "the marked parts are not in its transcript",
        (_, Recovered::No) => "",
    };
    let fields = [
        ("session", BOLD, vec![Some(header.id.to_string())]),
        ("name", BOLD, vec![header.name.as_ref().map(Text::to_string)]),
        ("parent", PLAIN, vec![own(&header.parent)]),
        ("fork of", PLAIN, vec![own(&header.forked_from)]),
        ("user", PLAIN, vec![own(&file.user), file.host.as_ref().map(|host| format!("on {host}"))]),
        ("project", PLAIN, vec![own(&header.project_path), own(&header.git_branch), commit]),
        ("remote", PLAIN, vec![own(&header.git_remote)]),
        (
            "client",
            PLAIN,
            vec![
                own(&header.client),
                own(&header.version),
                header.launch.map(|launch| launch.to_string()),
            ],
        ),
        ("model", PLAIN, vec![Some(session.models.join(", ")), own(&header.provider)]),
        ("time", PLAIN, vec![span]),
        (
            "work",
            PLAIN,
            vec![
                Some(count(counts.prompts, "prompt")),
                Some(count(counts.tool_calls, "call")),
                some(counts.failed, "failed"),
                some(counts.declined, "declined"),
                counts.tokens.map(|tokens| count(tokens.total, "token")),
            ],
        ),
        ("note", YELLOW, vec![Some(state.to_owned())]),
    ];
    for (label, style, parts) in fields {
        let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        if !parts.is_empty() {
            page.margin(&[(DIM, &format!("{label:>8}  "))]);
            page.field(&parts.join(" · "), style);
        }
    }
    page.margin(&[(DIM, "  source  ")]);
    page.path(&file.path);
    page.gap();
}
