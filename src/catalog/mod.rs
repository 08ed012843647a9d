//! Knowledge kept as data in `catalog/` and compiled into the binary.

pub mod destinations;
pub mod findings;
pub mod legacy;
pub mod locations;
pub mod markers;
pub mod programs;
pub mod raw;
pub mod rules;
pub mod secrets;
pub mod settings;
pub mod signs;
pub mod stores;
pub mod tools;
pub mod velociraptor;

/// Reads one of the embedded files. The tests load them all, so only a broken build can fail here.
fn load<T: serde::de::DeserializeOwned>(name: &str, text: &str) -> T {
    toml::from_str(text).unwrap_or_else(|error| panic!("catalog/{name}: {error}"))
}
