//! A transcript's entry for a row that is no call.

use crate::model::{Boundary, Detail, Event, Row};
use crate::output::page::{Fold, Page, caveats};
use crate::output::terminal::{BOLD, CYAN, DIM, GREEN, MAGENTA, PLAIN, RED, YELLOW};

pub fn draw(row: &Row, page: &mut Page) {
    let is_routine = match row.event {
        // The transcript's heading already shows these.
        Event::SessionStart | Event::ThreadRecord => true,
        Event::Turn => matches!(row.detail, Detail::Boundary(Boundary::Start | Boundary::End)),
        _ => false,
    };
    if is_routine && !page.full {
        return;
    }
    let (label, label_style, style, fold) = match row.event {
        Event::Prompt => ("user", CYAN.bold(), BOLD, Fold::Never),
        Event::SubagentTask => ("task", CYAN.bold(), BOLD, Fold::Never),
        Event::Reply => ("agent", GREEN.bold(), PLAIN, Fold::Never),
        Event::Reasoning => ("thinks", DIM, DIM.italic(), Fold::Lines(2)),
        Event::Context => ("context", DIM, DIM, Fold::Lines(1)),
        Event::PermissionMode | Event::PermissionSetting | Event::PermissionDecision => {
            ("policy", MAGENTA, MAGENTA, Fold::Never)
        }
        Event::Unsent | Event::Queued | Event::Remnant | Event::AgentMessage => {
            ("note", YELLOW, PLAIN, Fold::Never)
        }
        Event::Rollback | Event::Turn if !is_routine => ("note", YELLOW, YELLOW, Fold::Never),
        Event::Damage => ("damage", RED.bold(), RED, Fold::Lines(2)),
        Event::UnknownRecord => ("unknown", YELLOW, DIM, Fold::Lines(1)),
        _ => ("note", DIM, DIM, Fold::Lines(3)),
    };
    if matches!(row.event, Event::Prompt | Event::SubagentTask) {
        page.gap();
    }
    page.entry(row.timestamp(), label, label_style);
    if row.event == Event::Context && !page.full {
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
}
