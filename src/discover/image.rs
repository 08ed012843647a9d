//! What a disk says of itself: its name, its time zone and its users.

use std::collections::HashMap;

use super::path::EvidencePath;
use super::volume::Volume;
use crate::catalog::locations::USERS;
use crate::model::{Name, Zone};
use crate::read::document::Document;
use crate::source::printable;

const MAX_FILE: u64 = 16 << 20;
/// macOS keeps `etc` in `private`.
const ETC: [&str; 2] = ["etc", "private/etc"];
const IN_ETC: [&str; 4] = ["hostname", "passwd", "localtime", "timezone"];
const MACOS_PREFERENCES: &str = "Library/Preferences/SystemConfiguration/preferences.plist";
/// The top folders in which Windows keeps users' folders. macOS has `Users` too.
const WINDOWS_TOPS: [&str; 3] = ["Users", "Documents and Settings", "Windows"];

/// A line of `etc/passwd`.
#[derive(Clone, Debug)]
pub struct Login {
    pub name: Name,
    pub uid: String,
    pub gid: Option<u32>,
    pub folder: String,
    /// False for a service, whose folder can be one that people work in, such as `/var/www`.
    pub can_log_in: bool,
}

/// Whether a folder with this child could be the root of a disk.
pub fn may_mark_root(name: &str) -> bool {
    ["etc", "private", "Library", "Windows"].iter().any(|mark| mark.eq_ignore_ascii_case(name))
}

pub fn describes_disk(path: &str) -> bool {
    let in_etc = |name| path.strip_suffix(name).is_some_and(|rest| rest.ends_with("etc/"));
    IN_ETC.into_iter().any(in_etc) || path.ends_with(MACOS_PREFERENCES)
}

pub fn is_root(volume: &Volume) -> bool {
    let exists = |path: &str| !matches!(volume.at(&volume.root, path), Ok(None));
    let in_etc = |name| ETC.iter().any(|etc| exists(&format!("{etc}/{name}")));
    IN_ETC.into_iter().any(in_etc)
        || [MACOS_PREFERENCES, "Windows/System32"].into_iter().any(exists)
}

pub fn host(volume: &Volume) -> Option<Name> {
    let from_etc = || {
        let text = etc_text(volume, "hostname")?;
        let mut lines = text.lines().map(str::trim);
        lines.find(|line| !line.is_empty() && !line.starts_with('#')).map(Name::from)
    };
    let from_preferences = || {
        let text = text(volume, MACOS_PREFERENCES)?;
        let value = |key| {
            let rest = text.split_once(key)?.1.trim_start().strip_prefix("<string>")?;
            Some(rest.split_once('<')?.0.into())
        };
        ["<key>HostName</key>", "<key>LocalHostName</key>"].into_iter().find_map(value)
    };
    from_etc().or_else(from_preferences)
}

/// `etc/localtime` is a zone's rules, or a link that names the zone and may lead nowhere here.
pub fn zone(volume: &Volume) -> Option<Zone> {
    let of = |etc: &str| {
        let etc = volume.at(&volume.root, etc).ok()??;
        let named = || {
            let target = etc.child("localtime").ok()??.link()?.link_target().ok()?;
            Zone::named(printable(&target).rsplit_once("zoneinfo/")?.1)
        };
        named().or_else(|| Zone::from_tzif(&volume.head(&etc, "localtime", MAX_FILE)?))
    };
    ETC.into_iter().find_map(of).or_else(|| Zone::named(etc_text(volume, "timezone")?.trim()))
}

pub fn logins(volume: &Volume) -> Vec<Login> {
    let login = |line: &str| match line.split(':').collect::<Vec<_>>()[..] {
        [name, _, uid, gid, _, folder, ref shell @ ..] if !name.starts_with('#') => {
            let shell = shell.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
            let folder = folder.trim_end_matches('/');
            Some(Login {
                name: name.into(),
                uid: uid.into(),
                gid: gid.parse().ok(),
                folder: if folder.is_empty() { "/" } else { folder }.into(),
                can_log_in: !folder.is_empty() && !USERS.no_shells.iter().any(|it| it == shell),
            })
        }
        _ => None,
    };
    etc_text(volume, "passwd").unwrap_or_default().lines().filter_map(login).collect()
}

/// The groups that `etc/group` lists each user in.
pub fn memberships(volume: &Volume) -> HashMap<String, Vec<u32>> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    for line in etc_text(volume, "group").unwrap_or_default().lines() {
        if let [_, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] {
            members
                .split(',')
                .for_each(|it| groups.entry(it.into()).or_default().extend(gid.parse::<u32>()));
        }
    }
    groups
}

/// The names of the disk's accounts, by user id.
pub fn account_names(volume: &Volume) -> HashMap<String, Name> {
    logins(volume).into_iter().rev().map(|login| (login.uid, login.name)).collect()
}

/// If `folder` has the path of a user's folder, returns that user and the disk root that the path
/// implies.
pub fn user_at(folder: &EvidencePath) -> Option<(Name, &EvidencePath)> {
    if !USERS.may_be_user(&folder.name()) {
        return None;
    }
    USERS.folders.iter().find_map(|known| {
        let root = folder.base_of(&known.path.parts)?;
        Some((known.user.as_deref().map_or_else(|| folder.name().into(), Name::from), root))
    })
}

/// The path that a user's `folder` had on the source host, with `/` between its names. `None` if
/// the evidence leaves open whether that path began with a drive, or with which.
pub fn user_folder(volume: &Volume, folder: &EvidencePath) -> Option<Name> {
    if volume.is_live() {
        let path = volume.host_path(folder);
        return Some(if cfg!(windows) { path.replace('\\', "/") } else { path }.into());
    }
    let (root, path) = (&volume.root, folder.relative_to(&volume.root));
    let top = path.split('/').next()?;
    let has = |base, path| matches!(volume.at(base, path), Ok(Some(_)));
    let is_unix = !WINDOWS_TOPS.iter().any(|name| name.eq_ignore_ascii_case(top));
    let drive = match *root.name().as_bytes() {
        _ if is_unix => None,
        // Acquire writes `C:`, and in a folder on Windows `C_`.
        [letter] | [letter, b':' | b'_'] if letter.is_ascii_alphabetic() => Some(letter),
        _ if root.name() == "sysvol" || has(root, "Windows") => Some(b'C'),
        _ if has(root, "private") || has(root, "Library") || has(folder, "Library") => None,
        _ => return None,
    };
    let drive = drive.map(|letter| format!("{}:", char::from(letter.to_ascii_uppercase())));
    Some(format!("{}/{path}", drive.unwrap_or_default()).into())
}

fn etc_text(volume: &Volume, name: &str) -> Option<String> {
    ETC.iter().find_map(|etc| text(volume, &format!("{etc}/{name}")))
}

fn text(volume: &Volume, path: &str) -> Option<String> {
    Some(Document::decode(&volume.head(&volume.root, path, MAX_FILE)?).text().to_owned())
}
