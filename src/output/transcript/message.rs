//! A transcript's entry for a row that is no call.

use super::marks::Marks;
use super::{answer, entries};
use crate::model::{Detail, Event, Row};
use crate::output::page::{Fold, Page, caveats};
use crate::output::terminal::{BOLD, CYAN, DIM, GREEN, MAGENTA, PLAIN, RED, YELLOW};

pub fn draw(row: &Row, marks: &Marks, page: &mut Page) {
    let is_routine = entries::is_routine(row);
    let shows_all = page.full || marks.has(row);
    if is_routine && !shows_all {
        return;
    }
    let (label, label_style, style, fold) = match row.event {
        Event::Prompt => ("user", CYAN.bold(), BOLD, Fold::Never),
        Event::SubagentTask => ("task", CYAN.bold(), BOLD, Fold::Never),
        Event::Reply => ("agent", GREEN.bold(), PLAIN, Fold::Never),
        Event::Reasoning => ("thinks", DIM, DIM.italic(), marks.fold(row, 2)),
        Event::Context => ("context", DIM, DIM, marks.fold(row, 1)),
        Event::PermissionMode | Event::PermissionSetting => {
            ("policy", MAGENTA, MAGENTA, Fold::Never)
        }
        Event::PermissionDecision => ("answer", MAGENTA, MAGENTA, Fold::Never),
        Event::Unsent | Event::Queued | Event::Remnant | Event::AgentMessage => {
            ("note", YELLOW, PLAIN, Fold::Never)
        }
        Event::Rollback | Event::Turn if !is_routine => ("note", YELLOW, YELLOW, Fold::Never),
        Event::Damage => ("damage", RED.bold(), RED, marks.fold(row, 2)),
        Event::UnknownRecord => ("unknown", YELLOW, DIM, marks.fold(row, 1)),
        _ => ("note", DIM, DIM, marks.fold(row, 3)),
    };
    if matches!(row.event, Event::Prompt | Event::SubagentTask) {
        page.gap();
    }
    page.entry(row.timestamp(), label, label_style);
    if let Detail::Decision(it) = &row.detail {
        page.text(&answer::words(it.verdict, it.by, it.note.as_ref()), style, fold);
        let call = it.call_id.as_ref().map(|id| format!(" (it names {id})")).unwrap_or_default();
        page.field(&format!("[joined to no call here{call}]"), YELLOW);
    } else if row.event == Event::Context && !shows_all {
        let text = page.prepare(&row.text);
        let words: Vec<_> = text.split_whitespace().take(60).collect();
        page.block("", &words.join(" "), fold, |_| style);
    } else {
        page.text(
            if row.event == Event::SubagentTask { row.words() } else { &row.text },
            style,
            fold,
        );
    }
    page.remarks("", &caveats(row.recovered_from, row.flags));
    page.close();
    marks.draw(row, page);
}
