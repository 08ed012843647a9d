//! What only the databases hold.
