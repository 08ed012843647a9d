//! The catalog's markers.
