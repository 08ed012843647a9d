//! The catalog's settings.
