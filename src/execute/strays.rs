//! Which untracked files are part of the work, where the repository's ignore rules do not settle it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use patchgate_core::error::Failure;
use patchgate_core::git::tree;
use patchgate_round::artifact::{self, read_regular};

use super::capture::Differences;
use super::git::{PrivateGit, copy, fields};
use crate::files::entries_in;

/// A file's change time, in seconds and nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Moment(pub i64, i64);

impl Moment {
    /// Read off a new file in `folder`, since the clock of file times lags the system's.
    pub fn now(folder: &Path) -> Result<Self, Failure> {
        let about = tempfile::tempfile_in(folder).and_then(|file| file.metadata());
        about
            .map(Self::of)
            .map_err(|error| Failure::io(format!("write to {}", folder.display()), &error))
    }

    fn of(about: std::fs::Metadata) -> Self {
        Self(about.ctime(), about.ctime_nsec())
    }

    fn of_path(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(Self::of)
    }

    /// Whether anything at or below `path` has changed since, other than in a `.git`.
    pub fn precedes_change_in(self, path: &Path) -> bool {
        let mut next = vec![path.to_owned()];
        while let Some(path) = next.pop() {
            if Self::of_path(&path).is_none_or(|changed| changed >= self) {
                return true;
            }
            if !path.is_symlink() {
                let inside = entries_in(path).filter(|entry| entry.file_name() != ".git");
                next.extend(inside.map(|entry| entry.path()));
            }
        }
        false
    }
}

#[derive(Default)]
pub struct Strays {
    pub start: Moment,
    /// Files and folders of ours inside the work tree.
    own: Vec<PathBuf>,
    /// A copy of the caller's own ignore file.
    personal: Option<PathBuf>,
    /// When gates ran. What they wrote to ignored paths is not undone, since the next round needs those caches.
    pub gates: Vec<Range<Moment>>,
    /// These stay work, although a gate or the undoing of it may have written them anew.
    pub work_before_gates: BTreeSet<BString>,
}

/// Untracked paths by where they go.
#[derive(Default)]
pub struct Sorted<'a> {
    pub work: Vec<&'a [u8]>,
    /// Ignored when a gate wrote them, and no longer.
    pub by_gates: Vec<&'a [u8]>,
}

impl Strays {
    /// `folder` is a private one.
    pub fn new(
        own: Vec<PathBuf>,
        ignore_file: Option<PathBuf>,
        folder: &Path,
    ) -> Result<Self, Failure> {
        let mut personal = None;
        if let Some(file) = ignore_file.filter(|file| file.is_file()) {
            copy(&file, personal.insert(folder.join("ignore")))
                .map_err(|error| Failure::io(format!("read {}", file.display()), &error))?;
        }
        Ok(Self {
            start: Moment::now(folder)?,
            own,
            personal,
            ..Self::default()
        })
    }

    /// The output folder, an earlier run's artifact, or our own log, as in `nohup.out`.
    pub fn is_own(&self, git: &PrivateGit, path: &[u8]) -> bool {
        let file = git.on_disk(path);
        is_artifact(path) || self.own.iter().any(|own| file.starts_with(own)) || is_our_log(&file)
    }

    /// Whether the command or a repair wrote the file.
    pub fn is_new_work(&self, git: &PrivateGit, path: &[u8]) -> bool {
        let is_theirs =
            |at: Moment| at >= self.start && !self.gates.iter().any(|times| times.contains(&at));
        Moment::of_path(&git.on_disk(path)).is_some_and(is_theirs) && !self.is_own(git, path)
    }

    pub fn sort<'a>(&self, git: &PrivateGit, untracked: &'a [u8]) -> Result<Sorted<'a>, Failure> {
        let changed = |path: &[u8]| Moment::of_path(&git.on_disk(path));
        let mut paths: Vec<_> = fields(untracked)
            .filter(|path| !self.is_own(git, path))
            .collect();
        if let Some(file) = &self.personal {
            // The caller's ignore file hides only what was there before, so a planted one hides no work.
            let is_old = |path: &[u8]| changed(path).is_some_and(|at| at < self.start);
            if paths.iter().any(|path| is_old(path)) {
                let also = format!("--exclude-from={}", file.display());
                let listing =
                    git.run(&["ls-files", "-z", "--others", "--exclude-standard", &also])?;
                let shown: BTreeSet<_> = fields(&listing).collect();
                paths.retain(|path| shown.contains(path) || !is_old(path));
            }
        }
        let is_by_gate = |path: &&[u8]| {
            !self.work_before_gates.contains(path.as_bstr())
                && changed(path)
                    .is_some_and(|at| self.gates.iter().any(|times| times.contains(&at)))
        };
        let (by_gates, work) = paths.into_iter().partition(is_by_gate);
        Ok(Sorted { work, by_gates })
    }

    /// Where files went that were tracked although they are ignored. After a plain `mv`, Git sees
    /// only that they are gone.
    pub fn moved_while_ignored(
        &self,
        git: &PrivateGit,
        found: &Differences,
    ) -> Result<Vec<BString>, Failure> {
        if found.removed.is_empty() {
            return Ok(Vec::new());
        }
        let list = |which| git.run(&["ls-files", "-z", which, "--ignored", "--exclude-standard"]);
        let tracked = list("--cached")?;
        let gone: Vec<_> = fields(&tracked)
            .filter_map(|path| found.removed.get_key_value(path.as_bstr()))
            .collect();
        if gone.is_empty() {
            return Ok(Vec::new());
        }
        // Moving a folder changes its time, and not that of the files in it.
        let may_have_moved = |path: &&[u8]| {
            let mut times = tree::parents(path)
                .chain([*path])
                .map(|path| Moment::of_path(&git.on_disk(path)));
            times.any(|time| time.is_some_and(|time| time >= self.start))
        };
        let ignored = list("--others")?;
        let candidates = fields(&ignored)
            .filter(may_have_moved)
            .filter(|path| !self.is_own(git, path));
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        let mut by_size = BTreeMap::<_, Vec<_>>::new();
        for path in candidates {
            let size = git
                .on_disk(path)
                .symlink_metadata()
                .map_or(0, |about| about.len());
            by_name.entry(tree::split(path).1).or_default().push(path);
            by_size.entry(size).or_default().push(path);
        }
        let new = found.changed.iter().filter(|(_, old)| old.is_none());
        let folders_with_work: BTreeSet<_> = new.map(|(path, _)| tree::split(path).0).collect();

        let mut store = git.store()?;
        let mut moved = BTreeSet::new();
        for (path, entry) in gone {
            let bytes = store.blob(entry.id).unwrap_or_default();
            let namesakes = by_name
                .get(tree::split(path).1)
                .map_or(&[][..], Vec::as_slice);
            let mut same_size = by_size.get(&(bytes.len() as u64)).into_iter().flatten();
            let has_its_bytes = |other: &&&[u8]| {
                let theirs = read_regular(&git.on_disk(other), bytes.len())
                    .ok()
                    .flatten();
                !bytes.is_empty()
                    && !moved.contains(*other)
                    && theirs.is_some_and(|theirs| theirs == bytes)
            };
            let is_beside_work = |other: &&&[u8]| folders_with_work.contains(tree::split(other).0);
            let only_namesake = || {
                namesakes.first().filter(|only| {
                    namesakes.len() == 1 && self.start.precedes_change_in(&git.on_disk(only))
                })
            };
            let place = namesakes
                .iter()
                .find(has_its_bytes)
                .or_else(|| same_size.find(has_its_bytes))
                .or_else(|| namesakes.iter().find(is_beside_work))
                .or_else(only_namesake);
            moved.extend(place.copied());
        }
        Ok(moved.into_iter().map(BString::from).collect())
    }
}

/// What an earlier run left, as from another folder of the checkout.
fn is_artifact(path: &[u8]) -> bool {
    let mut names = path.rsplit_str("/");
    names
        .next()
        .is_some_and(|name| artifact::FILES.iter().any(|ours| ours.as_bytes() == name))
        && names.next() == Some(artifact::DEFAULT_FOLDER.as_bytes())
}

fn is_our_log(file: &Path) -> bool {
    let Ok(file) = rustix::fs::lstat(file) else {
        return false;
    };
    let logs = [
        rustix::fs::fstat(std::io::stdout()),
        rustix::fs::fstat(std::io::stderr()),
    ];
    logs.iter()
        .flatten()
        .any(|log| (log.st_dev, log.st_ino) == (file.st_dev, file.st_ino))
}
