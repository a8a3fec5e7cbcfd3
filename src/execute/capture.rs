//! The work tree as a Git tree.
//!
//! Each snapshot starts from the index that the checkout had before the command, and the files on
//! disk decide. The command's own index adds only what no file can say, so it hides no change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use patchgate_core::error::{Error, Failure, Result};
use patchgate_core::git::tree::{self, Edits};
use patchgate_core::git::{CommitId, Entry, FileMode, TreeId};
use patchgate_core::limits;

use super::git::{PrivateGit, raw_changes};
use super::index::{self, Index};
use super::strays::{Sorted, Strays};
use super::verbatim::{self, Verbatim};
use crate::local::Local;

pub struct Capture {
    pub git: PrivateGit,
    /// The listing of the index at the start.
    start: Vec<u8>,
    pub strays: Strays,
}

/// What a snapshot needs to know beside the files.
#[derive(Default)]
pub struct Context {
    /// What a planned merge makes of the base. A file with those bytes is taken as it is.
    pub merged: Edits,
    /// The filters that would change a file on its way into Git.
    pub filters: BTreeSet<String>,
}

pub struct Snapshot {
    pub tree: TreeId,
    /// Changes that a patch cannot carry.
    pub left_out: BTreeMap<BString, Obstacle>,
    /// Files that were ignored when a gate wrote them, and no longer are.
    pub by_gates: Vec<BString>,
    /// A path that is in conflict in the checkout's own index.
    pub unmerged: Option<BString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    Filtered,
    NestedRepository,
    EditedSubmodule,
    /// A file of the repository, or a folder that holds some.
    Unreadable,
    UnreadableNewFolder,
}

impl Obstacle {
    pub fn words(self) -> &'static str {
        match self {
            Self::Filtered => "is stored through Git LFS or another filter",
            Self::NestedRepository => "is a nested repository",
            Self::EditedSubmodule => "is a submodule with edits inside",
            Self::Unreadable | Self::UnreadableNewFolder => "cannot be read",
        }
    }
}

/// How the files differ from the index.
#[derive(Default)]
pub struct Differences {
    /// Each with the entry that the index has for it.
    pub changed: BTreeMap<BString, Option<Entry>>,
    pub removed: BTreeMap<BString, Entry>,
    left_out: BTreeMap<BString, Obstacle>,
    by_gates: Vec<BString>,
}

struct OtherCheckout {
    git: PrivateGit,
    edits: Edits,
    /// A patch can carry all of its changes.
    is_whole: bool,
}

impl Capture {
    /// `folder` is for our private Git folder.
    pub fn start(
        repo: &Local,
        work_tree: &Path,
        folder: PathBuf,
        settings: Vec<String>,
        strays: Strays,
    ) -> Result<Self, Error> {
        let git = PrivateGit::create(repo, folder, work_tree.to_owned(), settings)?;
        if !git.copy_checkouts_index()? {
            let head = repo.resolve("HEAD", "the checkout's")?;
            git.run(&["read-tree", &head.to_string()])?;
        }
        let start = git.run(&index::LIST)?;
        let index = Index::parse(&start);
        let assumed = index.iter().filter(|staged| staged.is_assumed_unchanged);
        let assumed: Vec<_> = assumed.map(|staged| staged.path).collect();
        git.run_on(&["update-index", "--no-assume-unchanged"], &assumed)?;
        git.save_index()?;
        Ok(Self { git, start, strays })
    }

    pub fn snapshot(&self, context: &Context) -> Result<Snapshot> {
        let git = &self.git;
        // An index that the command removed or broke says nothing.
        let mut listing = None;
        if git.has_new_checkouts_index() && git.copy_checkouts_index()? {
            listing = git.run(&index::LIST).ok();
        }
        let start = Index::parse(&self.start);
        let newer = listing.as_deref().map(Index::parse);
        let staged = newer.as_ref().unwrap_or(&start);
        git.restore_index()?;

        // A skipped file that is there after all is compared like any other.
        let skipped = start
            .iter()
            .filter(|old| old.is_skipped)
            .map(|old| old.path);
        let compared: Vec<_> = skipped
            .filter(|path| git.has_file(path) || !staged.skips(path))
            .collect();
        git.run_on(&["update-index", "--no-skip-worktree"], &compared)?;
        let mut known = context.merged.clone();
        known.retain(|path, entry| entry.is_some() || !git.has_file(path));
        let mut added = Vec::new();
        if let Some(newer) = &newer {
            known.extend(self.known_only_to_the_index(&start, newer));
            added.extend(
                newer
                    .iter()
                    .map(|new| new.path)
                    .filter(|path| start.get(path).is_none()),
            );
        }
        git.set_entries(&known)?;

        let mut found = self.differences(&start, staged, &known)?;
        // What the command staged is meant, even if it is ignored.
        for path in added {
            if git.has_file(path) && !known.contains_key(path) && !self.strays.is_own(git, path) {
                found.changed.entry(path.into()).or_insert(None);
            }
        }
        for path in self.strays.moved_while_ignored(git, &found)? {
            found.changed.entry(path).or_insert(None);
        }
        let Verbatim { entries, filtered } = verbatim::find(git, &found, &context.filters)?;
        found
            .changed
            .retain(|path, _| !entries.contains_key(path) && !filtered.contains(path));
        found
            .left_out
            .extend(filtered.into_iter().map(|path| (path, Obstacle::Filtered)));
        for submodule in start
            .submodules()
            .filter(|old| self.has_edits_inside(old.path))
        {
            found
                .left_out
                .insert(submodule.path.into(), Obstacle::EditedSubmodule);
        }

        git.run_on(
            &["update-index", "--force-remove"],
            &Vec::from_iter(found.removed.keys()),
        )?;
        git.set_entries(&entries)?;
        let update = ["update-index", "--add", "--remove", "--replace"];
        git.run_on(&update, &Vec::from_iter(found.changed.keys()))?;
        found
            .by_gates
            .retain(|path| !found.changed.contains_key(path));
        let unmerged = staged.iter().find(|staged| staged.is_unmerged);
        Ok(Snapshot {
            tree: git.write_tree()?,
            left_out: found.left_out,
            by_gates: found.by_gates,
            unmerged: unmerged.map(|staged| staged.path.into()),
        })
    }

    /// The command's changes to submodules, and to files that a sparse checkout has off the disk.
    fn known_only_to_the_index(&self, start: &Index, staged: &Index) -> Edits {
        let mut edits = Edits::new();
        for new in staged
            .iter()
            .filter(|new| new.is_submodule() || new.is_skipped)
        {
            if new.is_unmerged || start.entry(new.path) == new.entry() {
                continue;
            }
            // `git add -A` also stages any nested repository, which is no submodule for that.
            let is_meant = if new.is_submodule() {
                start
                    .submodules()
                    .any(|old| old.path == new.path || old.entry() == new.entry())
            } else {
                !self.git.has_file(new.path)
            };
            if is_meant {
                edits.insert(new.path.into(), new.entry());
            }
        }
        for old in start
            .submodules()
            .filter(|old| staged.get(old.path).is_none())
        {
            edits.insert(old.path.into(), None);
        }
        edits
    }

    fn differences(&self, start: &Index, staged: &Index, known: &Edits) -> Result<Differences> {
        let git = &self.git;
        let (tracked, untracked) = git.compare_with_disk()?;
        let mut found = Differences::default();
        for (path, old, new) in raw_changes(&tracked.stdout) {
            // Merging does not check a submodule out, so one that stayed behind undoes nothing.
            let stayed_behind = || {
                known.contains_key(&path)
                    && self.head_of(&path) == start.entry(&path).map(|old| CommitId(old.id))
            };
            match (old, new) {
                (_, None) if staged.skips(&path) => {}
                (Some(old), None) => drop(found.removed.insert(path, old)),
                (_, Some(FileMode::Submodule)) if stayed_behind() => {}
                _ => drop(found.changed.insert(path, old)),
            }
        }
        let Sorted { work, by_gates } = self.strays.sort(git, &untracked.stdout)?;
        found.by_gates = by_gates.into_iter().map(BString::from).collect();
        for path in work {
            match path.strip_suffix(b"/") {
                Some(folder) => {
                    found
                        .left_out
                        .insert(folder.into(), Obstacle::NestedRepository);
                }
                None => drop(found.changed.entry(path.into()).or_insert(None)),
            }
        }
        // Git only warns of what it cannot read, and goes on as if that were unchanged or gone.
        for line in untracked.stderr.lines().chain(tracked.stderr.lines()) {
            if let Some(path) = denied_path(line) {
                let is_tracked = start.iter().any(|old| is_at_or_below(old.path, path));
                let obstacle = if is_tracked {
                    Obstacle::Unreadable
                } else {
                    Obstacle::UnreadableNewFolder
                };
                if !found
                    .left_out
                    .keys()
                    .any(|known| is_at_or_below(path, known))
                {
                    found.left_out.insert(path.into(), obstacle);
                }
                found
                    .removed
                    .retain(|removed, _| !is_at_or_below(removed, path));
            }
        }
        Ok(found)
    }

    fn head_of(&self, path: &[u8]) -> Option<CommitId> {
        Local::open(&self.git.on_disk(path))
            .ok()?
            .resolve("HEAD", "HEAD")
            .ok()
    }

    fn has_edits_inside(&self, submodule: &[u8]) -> bool {
        let folder = self.git.on_disk(submodule);
        if folder.join(".git").exists() {
            return self.has_edits(&folder);
        }
        !folder.is_symlink()
            && std::fs::read_dir(&folder).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// Whether another checkout's files differ from its `HEAD`. In doubt they do.
    pub fn has_edits(&self, work_tree: &Path) -> bool {
        self.read_other(work_tree)
            .map_or(true, |other| !other.is_whole || !other.edits.is_empty())
    }

    /// How the files of another work tree of this repository differ from its `HEAD`.
    pub fn edits_in(&self, work_tree: &Path) -> Result<Edits> {
        let other = self.read_other(work_tree).map_err(|error| match error {
            Error::Usage(error) => Failure::new(error.message, error.hint).into(),
            Error::Stop(stop) => stop,
        })?;
        self.git.borrow_objects_of(&other.git)?;
        Ok(other.edits)
    }

    fn read_other(&self, work_tree: &Path) -> Result<OtherCheckout, Error> {
        let repo = Local::open(work_tree)?;
        // It is removed with our own folder.
        let folder = tempfile::tempdir_in(&self.git.folder)
            .map_err(|error| Failure::io("make a folder", &error))?
            .keep();
        let settings = self.git.settings.clone();
        let inner = Self::start(&repo, work_tree, folder, settings, Strays::default())?;
        let snapshot = inner.snapshot(&Context::default())?;
        let head = inner.git.store()?.commit(repo.resolve("HEAD", "HEAD")?)?;
        Ok(OtherCheckout {
            edits: inner.git.undoing(snapshot.tree.0, head.tree)?,
            is_whole: snapshot.left_out.is_empty(),
            git: inner.git,
        })
    }

    /// Puts the work tree back to the snapshot `tree`, which undoes what a gate left behind.
    pub fn restore(&self, tree: TreeId, context: &Context) -> Result<()> {
        let git = &self.git;
        // Removing a gate's `.gitignore` can bring more of its files to light.
        for _ in 0..limits::PATH_DEPTH {
            let mut undo = git.undoing(tree.0, self.snapshot(context)?.tree)?;
            undo.retain(|path, old| match old {
                Some(entry) => entry.mode != FileMode::Submodule,
                None => git.has_file(path),
            });
            if undo.is_empty() {
                break;
            }
            git.set_entries(&undo)?;
            let (added, changed): (Vec<_>, Vec<_>) =
                undo.keys().partition(|path| undo[*path].is_none());
            for path in added {
                std::fs::remove_file(git.on_disk(path)).map_err(|error| {
                    Failure::io(format!("remove {path}, which a gate left"), &error)
                })?;
                let folders: Vec<_> = tree::parents(path).collect();
                let _ = folders
                    .iter()
                    .rev()
                    .try_for_each(|folder| std::fs::remove_dir(git.on_disk(folder)));
            }
            git.run_on(&["checkout-index", "--force", "--index"], &changed)?;
        }
        Ok(())
    }
}

/// The path in `PATH: Permission denied`, or in `warning: could not open directory 'PATH/': …`.
fn denied_path(line: &[u8]) -> Option<&[u8]> {
    let subject = line.strip_suffix(b": Permission denied")?;
    match subject.strip_prefix(b"warning: ") {
        Some(warning) => warning
            .strip_prefix(b"could not open directory '")?
            .strip_suffix(b"/'"),
        None => Some(subject),
    }
}

fn is_at_or_below(path: &[u8], folder: &[u8]) -> bool {
    matches!(path.strip_prefix(folder), Some([] | [b'/', ..]))
}
