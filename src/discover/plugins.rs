//! The few files of installed plugins that say what starts by itself.

use super::candidate::{Candidate, Start};

/// They lie in a folder that is otherwise excluded.
pub fn files(_home: &Candidate) -> Vec<Start> {
    Vec::new()
}
