//! The offline report.
