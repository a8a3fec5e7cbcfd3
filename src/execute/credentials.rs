//! Keeping credentials out of the artifact, which anybody who can read the run can download.
//!
//! Every file of it is put to the `secret` rule's check: a patch file by file, and the rest as text.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;

use bstr::{BString, ByteSlice};
use patchgate_core::change::{FileChange, Side};
use patchgate_core::error::{Failure, Result};
use patchgate_core::git::lines::Counts;
use patchgate_core::git::{self, CommitId, Entry, TreeId};
use patchgate_core::judge::Judge;
use patchgate_core::rules;
use patchgate_core::secrets::{KnownValue, RELIABLE_LENGTH};
use patchgate_round::report::inert;

use super::checkout::Config;
use super::environment::{self, Variables};
use super::git::{PrivateGit, fields};
use super::scratch::Scratch;
use crate::local::Local;
use crate::output::console;

pub(super) const CREDENTIAL_ENDINGS: [&str; 4] = ["_KEY", "TOKEN", "SECRET", "PASSWORD"];

/// The values of the variables whose names mark a credential, and what Git's configuration holds
/// for a server. One that is short occurs by chance, and one that `base` holds is a dummy.
pub fn inherited(repo: &Local, base: CommitId) -> Result<Vec<KnownValue>, Failure> {
    let mut values = BTreeSet::new();
    let mut variables = Vec::new();
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy().to_uppercase();
        let value = value.into_vec().trim().to_vec();
        let is_marked = CREDENTIAL_ENDINGS.iter().any(|end| name.ends_with(end));
        if is_marked {
            values.insert(value.clone());
            variables.push((name, value));
        }
    }
    let Some(work_tree) = repo.work_tree() else {
        return Ok(Vec::new());
    };
    let config = Config::read(work_tree, &environment::inherited(&Variables::new()))?;
    values.extend(config.credentials().into_iter().map(|value| value.0));
    values.retain(|value| value.len() >= RELIABLE_LENGTH);
    if !values.is_empty() {
        let scratch = Scratch::for_capture(repo.git_dir())?;
        let git = PrivateGit::create(repo, scratch.path().into(), work_tree.into(), Vec::new())?;
        remove_held(&git, base, &mut values);
    }
    variables.retain(|(_, value)| values.contains(value));
    if !variables.is_empty() {
        let names = Vec::from_iter(variables.into_iter().map(|(name, _)| name)).join(", ");
        console::err(&format!("Taken for credentials: {}\n", inert::line(&names)));
    }
    Ok(values.into_iter().map(KnownValue).collect())
}

/// A value that cannot be looked up stays a secret.
fn remove_held(git: &PrivateGit, base: CommitId, values: &mut BTreeSet<Vec<u8>>) {
    // Git searches by line, so this only finds the files that are worth reading.
    let longest_lines = values
        .iter()
        .filter_map(|value| value.lines().max_by_key(|line| line.len()));
    let patterns = bstr::join("\n", longest_lines);
    let search = ["grep", "-l", "-z", "-F", "-f", "-", &base.to_string()];
    let found = git.output(&search, &patterns).map(|found| found.stdout);
    for name in fields(&found.unwrap_or_default()) {
        let data = git.run(&["cat-file", "blob", &name.to_str_lossy()]);
        let data = data.unwrap_or_default();
        values.retain(|value| !data.contains_str(value));
        if values.is_empty() {
            break;
        }
    }
}

/// The paths at which `to` adds a credential to `from`. Unlike the judge, this has no size limit.
pub fn added(
    git: &PrivateGit,
    judge: &Judge,
    from: TreeId,
    to: TreeId,
) -> Result<BTreeSet<BString>> {
    let deltas = git::diff(&mut git.store()?, from, to)?;
    let repo = git.repository()?;
    let side = |entry: Option<Entry>| {
        let entry = entry?;
        // A partial clone may lack an old blob. All of the new one then counts as added.
        let data = entry.object().and_then(|(id, _)| repo.blob(id));
        let data = data.unwrap_or_default().into();
        Some(Side { entry, data })
    };
    let file = |delta: git::Delta| FileChange {
        path: delta.path,
        moved_from: None,
        old: side(delta.old),
        new: side(delta.new),
        counts: Counts::default(),
        conflicted: false,
        conflicting: Default::default(),
    };
    let files = Vec::from_iter(deltas.into_iter().map(file));
    Ok(rules::files_with_credentials(
        judge.plan,
        judge.scanner,
        &files,
    ))
}
