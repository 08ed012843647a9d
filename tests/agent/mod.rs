//! A stand-in for Open Interpreter: writes a home as the agent does, with every twin, copy and
//! store row. The sample workstation, the random histories and the benchmark all come from it.

#[macro_use]
mod json;

mod clock;
mod home;
mod lineage;
mod records;
mod setup;
mod stores;
mod thread;
mod tools;

pub use clock::{HOUR, MINUTE, MONDAY, Millis};
pub use home::Home;
pub use setup::{Access, Client, Format, Setup};
pub use stores::{Close, Log, Stores};
pub use thread::Thread;
pub use tools::{Answer, Change};
