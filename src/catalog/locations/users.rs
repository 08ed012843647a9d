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

/// The user's folder that `path` is or lies in. `path` is a full path with `/` between its names.
pub fn user_folder_in(path: &str) -> Option<&str> {
    let root = match path.as_bytes() {
        [b'/', ..] => 0,
        [b'A'..=b'Z' | b'a'..=b'z', b':', b'/', ..] => 2,
        _ => return None,
    };
    USERS.folders.iter().find_map(|known| {
        let (mut names, mut end) = (path[root + 1..].split('/'), root);
        for part in &known.path.parts {
            let name = names.next()?;
            let fits = if part.text == "*" { USERS.may_be_user(name) } else { part.matches(name) };
            if !fits {
                return None;
            }
            end += 1 + name.len();
        }
        Some(&path[..end])
    })
}

impl Users {
    /// Whether a folder of this name among the users' folders can be a user's.
    pub fn may_be_user(&self, name: &str) -> bool {
        !matches!(name, "" | "." | "..")
            && !self.not_users.iter().any(|other| other.eq_ignore_ascii_case(name))
    }
}
