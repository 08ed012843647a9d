//! SQLite databases, read without writing.
