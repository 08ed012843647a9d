//! Encoders.

pub mod report;
