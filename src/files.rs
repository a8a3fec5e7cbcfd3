//! Reading what the user names: a file, or an environment variable.

use std::path::Path;

use patchgate_core::error::UsageError;
use patchgate_core::policy::{LoadedPolicy, Policy};
use patchgate_core::{limits, text};

/// Reads a configuration file.
pub fn read_document(path: &Path) -> Result<String, UsageError> {
    let name = path.display().to_string();
    let bytes = std::fs::File::open(path)
        .and_then(|file| limits::read_capped(file, limits::DOCUMENT_BYTES))
        .map_err(|error| {
            UsageError::new(format!("cannot read {name}: {error}"), "Check the path.")
        })?;
    text::document(&bytes, &name)
}

pub fn read_policy(path: &Path) -> Result<Policy, UsageError> {
    Policy::parse(&read_document(path)?, &path.display().to_string())
}

/// The policy that `--policy` names.
pub fn load_policy(path: &Path) -> Result<LoadedPolicy, UsageError> {
    Ok(LoadedPolicy {
        policy: read_policy(path)?,
        source: path.display().to_string(),
        file: path_in_checkout(path),
    })
}

/// A policy file that is kept in a checkout is protected there, like the usual one.
fn path_in_checkout(file: &Path) -> Option<String> {
    let file = file.canonicalize().ok()?;
    let root = file
        .ancestors()
        .skip(1)
        .find(|folder| folder.join(".git").exists())?;
    file.strip_prefix(root).ok()?.to_str().map(str::to_owned)
}

/// A variable's value; empty counts as unset, as that is how a workflow passes "nothing".
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// What can be listed of a folder. One that cannot be read is empty.
pub fn entries_in(folder: impl AsRef<Path>) -> impl Iterator<Item = std::fs::DirEntry> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}
