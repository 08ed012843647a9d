//! Files that are read whole: configuration and single JSON documents.
