//! Which protected paths a fix may change, and on whose word.
//!
//! A grant is the maintainer's own word. An unlock only follows from what the pull request's author
//! changed, so it is narrower: the `dependency` rule still applies, and the comment names it.

use std::collections::BTreeSet;

use bstr::BString;

use super::{PathSet, Plan};
use crate::error::Result;
use crate::git::{FileMode, Store, tree};
use crate::manifests;
use crate::policy::Unlock;

/// What the pull request unlocks.
#[derive(Clone, Debug, Default)]
pub struct Unlocks {
    pub classes: BTreeSet<String>,
    /// Single files, of classes that the policy lets a pull request unlock. Governed lockfiles are
    /// given as `FOLDER/**/NAME`, since finding them would fetch every tree below the folder.
    pub files: Option<PathSet>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Granted,
    Unlocked,
    Closed,
}

impl Unlocks {
    /// `changed` is what people changed in the pull request.
    pub(super) fn of(store: &mut Store, plan: &Plan, changed: &BTreeSet<BString>) -> Result<Self> {
        let (policy, root) = (&plan.policy, store.commit(plan.base)?.tree);
        let mut classes = BTreeSet::new();
        for path in changed {
            for class in plan.matchers.classes.unlocked_by(path) {
                if policy.unlock(class) == Unlock::PullRequest {
                    classes.insert(class.to_owned());
                }
            }
        }
        let mut files = BTreeSet::new();
        for path in changed {
            let is_per_file =
                |class| policy.unlock(class) != Unlock::Grant && !classes.contains(class);
            if plan.classes_of(path, None).into_iter().any(is_per_file) {
                files.insert(path.to_vec());
            }
            if !policy.unlock("lockfiles").follows_manifests() {
                continue;
            }
            if policy.unlock("lockfiles") == Unlock::AnyManifest
                && let Some((folder, name)) = manifests::governed_by(path)
            {
                files.insert(anywhere_below(folder, name.as_bytes()).into());
            }
            // A workspace has one lockfile above its members, so the nearest one is meant.
            for name in manifests::lockfiles_of(path) {
                for folder in folders_above(path) {
                    let lockfile = tree::join(folder, name.as_bytes());
                    if tree::lookup(store, root, &lockfile)?.is_some() {
                        files.insert(lockfile.into());
                        break;
                    }
                }
            }
        }
        let files = (!files.is_empty()).then(|| PathSet::new(&files));
        Ok(Self { classes, files })
    }
}

/// From the nearest to the root.
fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let folders = Vec::from_iter([&b""[..]].into_iter().chain(tree::parents(path)));
    folders.into_iter().rev()
}

fn anywhere_below(folder: &[u8], name: &[u8]) -> BString {
    tree::join(&tree::join(folder, b"**"), name)
}

impl Plan {
    /// The classes of `path`, also by way of a symlink. `put` is what the change leaves there.
    pub(crate) fn classes_of(&self, path: &[u8], put: Option<FileMode>) -> BTreeSet<&str> {
        let names = self.survey.names_of(path).into_iter();
        names
            .flat_map(|name| self.matchers.classes.of(&name, put))
            .collect()
    }

    /// Whether a class or a file kind is granted, everywhere or at `path`.
    pub(crate) fn grants(&self, name: &str, path: &[u8]) -> bool {
        self.policy.grants(name) || self.matchers.is_granted_for(name, path)
    }

    pub(crate) fn access(&self, class: &str, path: &[u8]) -> Access {
        if self.grants(class, path) {
            Access::Granted
        } else if self.unlocks.classes.contains(class)
            || self.policy.unlock(class) != Unlock::Grant && self.unlocks_file(path)
            || class == "lockfiles" && self.follows_a_manifest(path)
        {
            Access::Unlocked
        } else {
            Access::Closed
        }
    }

    pub fn is_lockfile(&self, path: &[u8]) -> bool {
        self.classes_of(path, None).contains("lockfiles")
    }

    /// Whether a class keeps a fix from changing the file at `path`.
    pub fn is_closed(&self, path: &[u8]) -> bool {
        let mut classes = self.classes_of(path, None).into_iter();
        classes.any(|class| self.access(class, path) == Access::Closed)
    }

    /// Such a lockfile is inside the footprint, wherever it lies.
    pub(crate) fn follows_a_manifest(&self, path: &[u8]) -> bool {
        let is_governed = || {
            let name = tree::split(path).1;
            folders_above(path).any(|folder| self.unlocks_file(&anywhere_below(folder, name)))
        };
        let follows = match self.policy.unlock("lockfiles") {
            Unlock::Manifest => self.unlocks_file(path),
            Unlock::AnyManifest => {
                self.unlocks_every_lockfile() || self.unlocks_file(path) || is_governed()
            }
            Unlock::Grant | Unlock::PullRequest | Unlock::ChangedFiles => false,
        };
        follows && self.is_lockfile(path)
    }

    fn unlocks_every_lockfile(&self) -> bool {
        self.policy.unlock("lockfiles") == Unlock::AnyManifest
            && (self.policy.grants("manifests") || self.unlocks.classes.contains("manifests"))
    }

    pub fn unlocks_anything(&self) -> bool {
        self.unlocks.files.is_some()
            || !self.unlocks.classes.is_empty()
            || self.unlocks_every_lockfile()
    }

    fn unlocks_file(&self, path: &[u8]) -> bool {
        self.unlocks
            .files
            .as_ref()
            .is_some_and(|files| files.contains(path))
    }
}
