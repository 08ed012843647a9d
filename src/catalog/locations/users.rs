//! Where users' folders lie, and the files in them that can move a home.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Os, Pattern};

pub static USERS: LazyLock<Users> = LazyLock::new(|| {
    let text = include_str!("../../../catalog/locations/users.toml");
    crate::catalog::load("locations/users.toml", text)
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Users {
    pub folders: Vec<UserFolder>,
    pub not_users: Vec<String>,
    pub no_shells: Vec<String>,
    pub open_to_all: Vec<Pattern>,
    pub startup_files: Vec<Pattern>,
    pub windows_startup_files: Vec<Pattern>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserFolder {
    pub path: Pattern,
    /// The user, unless the folder is named after them.
    pub user: Option<String>,
    /// The systems on which it is the usual place.
    #[serde(default)]
    pub os: Vec<Os>,
}
