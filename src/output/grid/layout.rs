//! Sharing a terminal's width among columns.

use std::cmp::Reverse;

use anstyle::Style;

use super::Heading;
use crate::model::table::Kind;
use crate::output::terminal::{self, BOLD, DIM, PLAIN, Screen};

const GAP: usize = 2;
/// Spare columns are left out before free text or a name gets narrower than this.
const COMFORTABLE_TEXT: usize = 30;
const COMFORTABLE_NAME: usize = 18;
const NARROWEST: usize = 6;
const LONGEST_HOST: usize = 40;
/// If the width is unlimited, columns are padded up to this. A longer cell shifts the rest of its
/// row.
const WIDEST_UNFITTED: usize = 60;

pub struct Layout {
    slots: Vec<Slot>,
    screen: Screen,
}

struct Slot {
    index: usize,
    label: String,
    kind: Kind,
    spare: Option<usize>,
    is_never_cut: bool,
    width: usize,
}

impl Layout {
    /// `is_whole` says that no row follows the `sample`.
    pub fn new(headings: &[Heading], sample: &[String], is_whole: bool, screen: Screen) -> Self {
        let mut widths = vec![0; headings.len()];
        for line in sample {
            for (widest, cell) in widths.iter_mut().zip(line.split('\t')) {
                *widest = terminal::width(cell).max(*widest);
            }
        }
        let mut slots = Vec::new();
        for (index, (heading, width)) in headings.iter().zip(widths).enumerate() {
            if width > 0 || heading.chosen || !is_whole {
                let Heading { label, kind, spare, is_never_cut, .. } = heading.clone();
                let width = width.max(label.len());
                slots.push(Slot { index, label, kind, spare, is_never_cut, width });
            }
        }
        match screen.width {
            Some(room) => fit(&mut slots, room),
            None => slots.iter_mut().for_each(|slot| slot.width = slot.width.min(WIDEST_UNFITTED)),
        }
        Self { slots, screen }
    }

    pub fn header(&self) -> String {
        self.line(|slot| (&slot.label, BOLD))
    }

    pub fn row(&self, line: &str) -> String {
        let cells: Vec<&str> = line.split('\t').collect();
        self.line(|slot| {
            let cell = cells[slot.index];
            let style = match slot.kind {
                Kind::Time => DIM,
                Kind::Integer if cell == "0" => DIM,
                Kind::Word(_) => terminal::style_of(cell.trim_start_matches("← ")),
                _ => PLAIN,
            };
            (cell, style)
        })
    }

    fn line<'a>(&'a self, cell: impl Fn(&'a Slot) -> (&'a str, Style)) -> String {
        let mut line = String::new();
        let (mut used, mut start) = (0, 0);
        for (position, slot) in self.slots.iter().enumerate() {
            let (text, style) = cell(slot);
            let lead =
                if slot.kind == Kind::Integer { slot.width.saturating_sub(text.len()) } else { 0 };
            let at = (start + lead).max(if used == 0 { 0 } else { used + GAP });
            start += slot.width + GAP;
            let left = self.screen.width.map_or(usize::MAX, |room| room.saturating_sub(at));
            let yields = slot.is_elastic() && position + 1 < self.slots.len();
            let room =
                if yields && self.screen.width.is_some() { slot.width.min(left) } else { left };
            let text = match slot.kind {
                Kind::Name if text.contains(['/', '\\']) => terminal::cut_start(text, room),
                _ => terminal::cut_end(text, room),
            };
            if !text.is_empty() {
                line.extend(std::iter::repeat_n(' ', at - used));
                self.screen.paint(style, &text, &mut line);
                used = at + terminal::width(&text);
            }
        }
        line + "\n"
    }
}

impl Slot {
    /// Whether the column may be narrowed. A cut number, time or keyword would mislead.
    fn is_elastic(&self) -> bool {
        // An image's owner chooses its name, which must not push the other columns out.
        matches!(self.kind, Kind::Name | Kind::Text | Kind::List | Kind::ListOrNull)
            && !(self.is_never_cut && self.width <= LONGEST_HOST)
    }

    fn comfortable(&self) -> usize {
        match self.kind {
            _ if !self.is_elastic() => self.width,
            Kind::Text => self.width.min(COMFORTABLE_TEXT),
            _ => self.width.min(COMFORTABLE_NAME),
        }
    }
}

fn fit(slots: &mut Vec<Slot>, room: usize) {
    let total = |slots: &[Slot], width: fn(&Slot) -> usize| {
        slots.iter().map(|slot| width(slot) + GAP).sum::<usize>().saturating_sub(GAP)
    };
    let mut spares: Vec<Slot> = slots.extract_if(.., |slot| slot.spare.is_some()).collect();
    spares.sort_by_key(|slot| Reverse(slot.spare));
    for spare in spares {
        if total(slots, Slot::comfortable) + GAP + spare.comfortable() <= room {
            slots.push(spare);
        }
    }
    slots.sort_by_key(|slot| slot.index);
    slots.iter_mut().for_each(|slot| slot.width = slot.width.min(room));
    for _ in room..total(slots, |slot| slot.width) {
        // Text keeps twice the room of a name.
        let claim = |slot: &&mut Slot| slot.width * if slot.kind == Kind::Text { 1 } else { 2 };
        let elastic = slots.iter_mut().filter(|slot| slot.is_elastic() && slot.width > NARROWEST);
        let Some(widest) = elastic.max_by_key(claim) else { break };
        widest.width -= 1;
    }
}
