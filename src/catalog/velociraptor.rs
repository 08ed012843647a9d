//! The locations as a Velociraptor artifact.

use super::locations::{self, Entry, Layout, Location, Os, Secrecy, USERS};

const TEMPLATE: &str = include_str!("../../catalog/velociraptor.yaml");
/// Between two lines of a parameter's default.
const NEXT_LINE: &str = "\n      ";

pub fn artifact() -> String {
    let rows = Os::ALL.iter().flat_map(|&os| {
        let name = if os == Os::Macos { "darwin" } else { os.as_str() };
        let places =
            locations::locations().filter(move |(_, at)| at.os.is_empty() || at.os.contains(&os));
        let globs = places.flat_map(move |(layout, place)| globs(layout, place, os));
        let globs = globs.chain(zone_file(os).map(String::from));
        globs.map(move |glob| format!("{name},\"{glob}\""))
    });
    TEMPLATE
        .replace("@LOCATIONS@", &rows.collect::<Vec<_>>().join(NEXT_LINE))
        .replace("@EXCLUDED@", &pattern(|entry| entry.excluded))
        .replace("@CREDENTIALS@", &pattern(|entry| entry.secrecy == Secrecy::Credential))
}

/// The Python tool names its conversations in local time.
fn zone_file(os: Os) -> Option<&'static str> {
    match os {
        Os::Linux => Some("/etc/localtime"),
        Os::Macos => Some("/private/etc/localtime"),
        Os::Windows => None,
    }
}

fn globs(layout: &Layout, place: &Location, os: Os) -> Vec<String> {
    let root = if os == Os::Windows { "C:/" } else { "/" };
    let users = USERS.folders.iter().filter(|folder| folder.os.contains(&os));
    let bases = if place.is_per_user() {
        users.map(|folder| format!("{root}{}/", folder.path.text)).collect()
    } else {
        vec![root.to_owned()]
    };
    let paths = layout.entries.iter().flat_map(|entry| &entry.paths).map(String::as_str);
    let paths: Vec<_> = if layout.is_whole() { vec!["**"] } else { paths.collect() };
    let folder = folder(place);
    bases
        .iter()
        .flat_map(|base| paths.iter().map(move |path| format!("{base}{folder}/{path}")))
        .collect()
}

/// A pattern that matches the paths of the `chosen` entries, and everything below them.
fn pattern(chosen: fn(&Entry) -> bool) -> String {
    let of_layout = |layout: &Layout| {
        let paths =
            layout.entries.iter().filter(|entry| chosen(entry)).flat_map(|entry| &entry.paths);
        let paths: Vec<_> = paths.map(|path| locations::regex_of(path)).collect();
        let folders: Vec<_> =
            layout.places.iter().map(|place| locations::regex_of(folder(place))).collect();
        (!paths.is_empty()).then(|| format!("/({})/({})", folders.join("|"), paths.join("|")))
    };
    let layouts: Vec<_> = locations::layouts().iter().filter_map(of_layout).collect();
    format!("(?i)({})(/|$)", layouts.join("|"))
}

fn folder(place: &Location) -> &str {
    place.path.text.trim_start_matches(['~', '/'])
}
