//! What the checkout says before the command, and what the command did to its history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use gix::bstr::{BString, ByteSlice};

use super::environment::Variables;
use super::git::output;
use crate::artifact::read_regular;
use crate::error::{Error, Result};
use crate::git::history::{self, Range};
use crate::git::{self, Local, ObjectId, Store};
use crate::limits;

/// Git's configuration as the caller sees it, with includes resolved. The last value of each key.
pub struct Config(BTreeMap<String, String>);

impl Config {
    pub fn read(work_tree: &Path, variables: &Variables) -> Result<Self> {
        let mut command = Command::new("git");
        command
            .env_clear()
            .envs(variables)
            .current_dir(work_tree)
            .arg("--git-dir=.git")
            .args(["config", "--list", "-z"]);
        let listing = output(command, b"", work_tree)?;
        let entries = listing.split_str("\0").map(|entry| entry.split_once_str("\n").unwrap_or((entry, b"true")));
        Ok(Self(entries.map(|(key, value)| (key.to_str_lossy().into(), value.to_str_lossy().into())).collect()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The settings that say how work files relate to blobs, as `key=value`.
    pub fn conversions(&self) -> Vec<String> {
        let keys = ["autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode"]
            .map(|key| format!("core.{key}"));
        keys.iter().filter_map(|key| Some(format!("{key}={}", self.0.get(key)?))).collect()
    }

    pub fn holds_credentials(&self) -> bool {
        let has_password = |text: &str| {
            text.split("://")
                .nth(1)
                .and_then(|rest| rest.split('/').next())
                .is_some_and(|host| host.contains('@') && !text.contains("ssh://"))
        };
        self.0.iter().any(|(key, value)| {
            key.ends_with(".extraheader") && value.to_lowercase().contains("authorization")
                || key.starts_with("remote.") && has_password(value)
                || key.starts_with("url.") && has_password(key)
        })
    }
}

pub fn check_head(repo: &Local, base: ObjectId) -> Result<()> {
    let head = repo.resolve("HEAD", "the checkout's")?;
    if head == base {
        return Ok(());
    }
    Err(Error::usage(
        format!(
            "HEAD is {}, but the base is {}, so other changes would leak into the fix",
            git::short(head),
            git::short(base)
        ),
        format!(
            "Check out the base: give actions/checkout `ref: {base}`. On `pull_request`, its default is a test merge, not the head."
        ),
    ))
}

/// What the command did with Git. It is read in process, so nothing in a changed `.git` runs.
#[derive(Default)]
pub struct Activity {
    /// The message of its first commit.
    pub message: Option<String>,
    /// Files that its commits add, which may be ignored ones.
    pub committed: Vec<BString>,
    /// Every file that its commits change.
    pub touched: Vec<BString>,
    /// The commits since the base.
    pub commits: BTreeSet<ObjectId>,
    /// A commit that it merged, or is merging.
    pub merged: Option<ObjectId>,
    /// Whether the planned merge is part of the work.
    pub did_planned_merge: bool,
}

impl Activity {
    /// A repository that can no longer be read has no activity; the files still count.
    pub fn read(work_tree: &Path, base: ObjectId, planned: Option<ObjectId>, by_gates: &BTreeSet<ObjectId>) -> Self {
        Self::try_read(work_tree, base, planned, by_gates).unwrap_or_default()
    }

    fn try_read(
        work_tree: &Path,
        base: ObjectId,
        planned: Option<ObjectId>,
        by_gates: &BTreeSet<ObjectId>,
    ) -> Result<Self> {
        let git_dir = work_tree.join(".git");
        // Reading a pipe would never end.
        if ["config", "HEAD", "packed-refs"]
            .iter()
            .any(|name| git_dir.join(name).metadata().is_ok_and(|about| !about.is_file()))
        {
            return Ok(Self::default());
        }
        let repo = Rc::new(Local::open(work_tree)?);
        let head = repo.resolve("HEAD", "HEAD")?;
        let mut store = Store::new(base.kind(), vec![repo.clone()]);
        let range = Range::load(&mut store, head, base)?;
        let note =
            |name| read_regular(&repo.git_dir().join(name), limits::DOCUMENT_BYTES).ok().flatten().unwrap_or_default();
        let merging = note("MERGE_HEAD").lines().next().and_then(|line| ObjectId::from_hex(line).ok());
        let did_planned_merge = match planned {
            Some(id) => {
                merging == planned
                    || note("SQUASH_MSG").contains_str(id.to_string())
                    || history::is_ancestor(&mut store, id, head)?
            }
            None => false,
        };
        let mut changes = |from: ObjectId, to: ObjectId| -> Result<_> {
            let trees = (store.commit(from)?.tree, store.commit(to)?.tree);
            Ok(git::diff(&mut store, trees.0, trees.1).unwrap_or_default())
        };
        let (gates, own): (Vec<_>, Vec<_>) = range
            .first_parents()
            .filter(|commit| commit.parents.len() == 1)
            .partition(|commit| by_gates.contains(&commit.id));
        let mut deltas = changes(base, head)?;
        for commit in gates {
            let left: BTreeSet<_> =
                changes(commit.parents[0], commit.id)?.into_iter().map(|delta| delta.path).collect();
            deltas.retain(|delta| !left.contains(&delta.path));
        }
        Ok(Self {
            message: own.last().map(|commit| commit.message.clone()),
            committed: deltas.iter().filter(|delta| delta.old.is_none()).map(|delta| delta.path.clone()).collect(),
            touched: deltas.into_iter().map(|delta| delta.path).collect(),
            commits: range.oldest_first().map(|commit| commit.id).collect(),
            merged: merging.or(range.oldest_first().find_map(|commit| commit.parents.get(1).copied())),
            did_planned_merge,
        })
    }
}
