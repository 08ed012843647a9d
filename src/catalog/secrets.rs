//! The catalog's secrets.
