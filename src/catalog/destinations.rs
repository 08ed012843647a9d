//! Hosts that many share, and the services that secrets belong to.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static DESTINATIONS: LazyLock<Destinations> = LazyLock::new(|| {
    super::load("destinations.toml", include_str!("../../catalog/destinations.toml"))
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Destinations {
    shared_hosts: Vec<String>,
    pub logins: Vec<String>,
    pub label_words: Vec<String>,
    pub services: BTreeMap<String, Vec<String>>,
}

impl Destinations {
    pub fn is_shared(&self, host: &str) -> bool {
        self.shared_hosts.iter().any(|shared| shared == host)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::secrets::SECRETS;

    #[test]
    fn every_kind_of_secret_that_is_named_exists() {
        for name in DESTINATIONS.services.keys().chain(&DESTINATIONS.logins) {
            assert!(SECRETS.values.iter().any(|kind| kind.name == *name), "{name}");
        }
    }
}
