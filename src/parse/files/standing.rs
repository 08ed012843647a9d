//! The rows of settings, which have no time but their file's.

use super::mask::MASK;
use super::{File, scope};
use crate::model::{
    Detail, Event, Fact, Flag, Name, Observation, Row, Setting, SettingKind, TimeSource,
};

impl File<'_> {
    /// `shown` must have its secrets masked. `project` is one that the setting itself names.
    pub(super) fn setting_row(
        &self,
        at: usize,
        shown: &str,
        kind: SettingKind,
        project: Option<Name>,
    ) -> Fact {
        let (event, prefix) = match kind {
            SettingKind::Autorun { .. } => (Event::Autorun, "autorun"),
            _ => (Event::PermissionSetting, "permission setting"),
        };
        let text = format!("{prefix}: {shown} (from {}, file mtime)", self.artifact.file_name());
        let scope = scope(None, project.or_else(|| self.reach.project.clone()));
        let mut row = Row::in_scope(event, text.into(), self.origin(at), scope)
            .dated(self.artifact.source.meta.modified, TimeSource::FileMtime)
            .with(Detail::Setting(Box::new(self.setting(kind))));
        if shown.contains(MASK) {
            row.flags.insert(Flag::Redacted);
        }
        Fact::Row(row)
    }

    pub(super) fn observation(&self, at: usize, kind: SettingKind) -> Fact {
        Fact::Observation(Observation::Setting(self.setting(kind)), self.origin(at))
    }

    fn setting(&self, kind: SettingKind) -> Setting {
        Setting { layer: self.reach.layer, kind }
    }
}
