//! Configuration and the other small files of a home.
