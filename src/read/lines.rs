//! Line-oriented files.
