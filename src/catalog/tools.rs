//! The catalog's tools.
