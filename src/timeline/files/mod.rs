//! Settings, small files and legacy conversations.
