//! The one test of whether writing a file would change the evidence.

use std::path::{Component, Path, PathBuf};

use anyhow::{bail, ensure};

use super::{Archive, Evidence};
use crate::catalog::locations;
use crate::source::Source;

impl Evidence {
    /// Fails if writing at `path` would change one of the `inputs`, a home or a project. `path`
    /// is a file, or a folder that gets new files. The folders above it need not exist yet.
    pub fn keep_out(&self, inputs: &[PathBuf], path: &Path) -> anyhow::Result<()> {
        let shown = path.display();
        let Some(target) = resolve(path) else { bail!("cannot tell where {shown} would be") };
        let inside = |folder: &dyn std::fmt::Display| {
            format!("{shown} is inside {folder}, which is being read; write somewhere else")
        };
        let is_read = format!("{shown} is being read, and evidence is never changed");
        for input in inputs {
            let Ok(real) = input.canonicalize() else { continue };
            ensure!(real != target || real.is_dir(), is_read);
            // A file added to an unpacked archive would make it fail its check.
            let is_archive = Archive::is_shown_by(|name| Source::on_disk(real.join(name)).ok());
            ensure!(!is_archive || !target.starts_with(real), inside(&input.display()));
        }
        let accounts = self.accounts.iter().chain(&self.passed_over);
        for home in accounts.flat_map(|account| &account.homes) {
            // Through its links, a home can have files and folders anywhere.
            let listed = home.listing.iter().map(|listed| &listed.location);
            let linked = listed.clone().flat_map(|it| it.links_from(&home.folder));
            // A home in an unpacked archive has no place on the disk, but its path leads to its files.
            let own = if home.loose { None } else { Path::new(&*home.path).canonicalize().ok() };
            let mut folders =
                own.as_deref().into_iter().chain(linked.filter_map(|it| it.place().on_disk()));
            ensure!(!folders.any(|folder| target.starts_with(folder)), inside(&home.path));
            ensure!(listed.clone().all(|it| it.place().on_disk() != Some(&target)), is_read);
        }
        // Projects are found only as the sessions are read, so any folder can be one.
        let names: Vec<_> = target.iter().map(|name| name.to_string_lossy()).collect();
        if let Some(folder) = names.iter().find(|name| locations::is_project_layer(name)) {
            bail!(
                "{shown} is inside a {folder} folder, which may be evidence; write somewhere else"
            );
        }
        let is_projects = |from: usize| {
            locations::layout("project")
                .is_some_and(|it| it.classify(&names[from..].join("/")).is_some())
        };
        let may_be_evidence = target.is_file() && (0..names.len()).any(is_projects);
        ensure!(!may_be_evidence, "{shown} may be a project's evidence; write somewhere else");
        Ok(())
    }
}

/// Where `path` is, or would be once created. `None` if `..` follows a folder that does not exist.
fn resolve(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    if path.is_dir() {
        return path.canonicalize().ok();
    }
    let mut folders = path.ancestors().skip(1);
    let (folder, real) = folders.find_map(|it| Some((it, it.canonicalize().ok()?)))?;
    let new = path.strip_prefix(folder).ok()?;
    new.components().all(|part| part != Component::ParentDir).then(|| real.join(new))
}
