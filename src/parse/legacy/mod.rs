//! The Python tool of 2023 to 2025: conversations, profiles, and the code that its kernel logged.

mod code;
mod conversation;
mod kernel;
mod message;
mod name;
mod profile;

pub use code::CodeHash;
pub use conversation::{Conversation, loose_messages};
pub use kernel::{Kernel, read_kernels};
pub use message::{has_early_code, has_type};
pub use name::{first_saved, is_export, stem};
pub use profile::profile;
