//! Writing and verifying an evidence archive.
