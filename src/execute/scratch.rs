//! The folders of one run, which are removed afterwards.

use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use patchgate_core::error::Failure;

use crate::files::entries_in;

/// A socket's whole path must fit in about 100 bytes, and tools add their own folders to ours.
const MAX_TEMP_BYTES: usize = 32;

pub struct Scratch(PathBuf);

impl Scratch {
    /// For what the steps write. Sandboxes let an agent write to the temporary folder.
    pub fn for_steps(git_dir: &Path) -> Result<Self, Failure> {
        let mut places = [std::env::temp_dir(), "/tmp".into(), git_dir.into()];
        if places[0].as_os_str().len() > MAX_TEMP_BYTES {
            places.swap(0, 1);
        }
        Self::in_first_of(&places, "pg-")
    }

    /// For what capture needs. A step may fill or clear the temporary folder.
    pub fn for_capture(git_dir: &Path) -> Result<Self, Failure> {
        Self::in_first_of(&[git_dir.into(), std::env::temp_dir()], "patchgate-")
    }

    fn in_first_of(places: &[PathBuf], prefix: &str) -> Result<Self, Failure> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(prefix)
            .permissions(PermissionsExt::from_mode(0o700));
        let folder = places
            .iter()
            .find_map(|place| builder.tempdir_in(place).ok());
        folder.map(|folder| Self(folder.keep())).ok_or_else(|| {
            let hint = "Set TMPDIR to a folder that can be written to.";
            Failure::new("cannot make a temporary folder", hint)
        })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn home(&self) -> PathBuf {
        self.0.join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    /// Makes the folders, again if a step has cleared them. A step that needs one will say so itself.
    pub fn make_folders(&self) {
        for folder in [self.home(), self.temp()] {
            let _ = std::fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(folder);
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Go makes its module cache read-only, so folders are opened up before a second try.
        if std::fs::remove_dir_all(&self.0).is_err() {
            let mut folders = vec![self.0.clone()];
            while let Some(folder) = folders.pop() {
                let _ = std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o700));
                let below = entries_in(folder)
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                folders.extend(below.map(|entry| entry.path()));
            }
            let _ = std::fs::remove_dir_all(&self.0);
        }
    }
}
