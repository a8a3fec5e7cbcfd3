//! The files that must not go through `git add`.
//!
//! Git may normalise line endings, which would turn a file that was only touched or moved into an
//! edit. And we run no filter, so a file under one would go into the patch raw.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

use bstr::{BString, ByteSlice};
use patchgate_core::error::Result;
use patchgate_core::git::tree::Edits;
use patchgate_core::git::{Entry, FileMode, Kind, Object, ObjectId};
use patchgate_core::{limits, text};
use patchgate_round::artifact::read_regular;
use sha2::{Digest, Sha256};

use super::capture::Differences;
use super::git::PrivateGit;

/// Its files are useless raw, so it counts even where it is not installed.
const LFS: &str = "lfs";
const LFS_START: &str = "version https://git-lfs.github.com/spec/v1\n";
const MAX_POINTER_BYTES: usize = 1024;

#[derive(Default)]
pub struct Verbatim {
    /// Files whose blob the repository has already.
    pub entries: Edits,
    /// Changed files that only a filter could store.
    pub filtered: BTreeSet<BString>,
}

/// `filters` are the names of those that are configured.
pub fn find(git: &PrivateGit, found: &Differences, filters: &BTreeSet<String>) -> Result<Verbatim> {
    let filter_of = filters_of(git, &Vec::from_iter(found.changed.keys()))?;
    let removed = found
        .removed
        .values()
        .filter(|entry| entry.mode.is_regular());
    let moved: BTreeMap<ObjectId, Entry> = removed.map(|entry| (entry.id, *entry)).collect();
    let mut verbatim = Verbatim::default();
    for (path, old) in &found.changed {
        let filter = filter_of.get(path).map_or("", String::as_str);
        let known = |bytes: Vec<u8>| {
            let id = Object::new(git.hash, Kind::Blob, bytes).ok()?.id;
            let entry = old.filter(|old| old.id == id).or(moved.get(&id).copied())?;
            Some(Entry {
                mode: mode_on_disk(git, path, entry.mode),
                id,
            })
        };
        let read = |cap| read_regular(&git.on_disk(path), cap).ok().flatten();
        let mut entry = None;
        if old.is_some() || !moved.is_empty() {
            entry = read(limits::FILE_BYTES).and_then(known);
        }
        if entry.is_none() && filter == LFS {
            entry = lfs_pointer(git, path).and_then(known);
        }
        let is_pointer =
            || read(MAX_POINTER_BYTES).is_some_and(|start| start.starts_with_str(LFS_START));
        if entry.is_some() {
            verbatim.entries.insert(path.clone(), entry);
        } else if filter == LFS && !is_pointer() || filter != LFS && filters.contains(filter) {
            verbatim.filtered.insert(path.clone());
        }
    }
    Ok(verbatim)
}

/// The `filter` attribute of each regular file.
fn filters_of(git: &PrivateGit, paths: &[&BString]) -> Result<BTreeMap<BString, String>> {
    let output = git.run_on(&["check-attr", "filter"], paths)?;
    let parts: Vec<_> = output.split_str("\0").collect();
    let is_regular = |path| {
        git.on_disk(path)
            .symlink_metadata()
            .is_ok_and(|about| about.is_file())
    };
    Ok(parts
        .chunks_exact(3)
        .filter(|row| row[2] != b"unspecified" && is_regular(row[0]))
        .map(|row| (row[0].into(), row[2].to_str_lossy().into_owned()))
        .collect())
}

/// `before` stands where the file system has no executable bit.
fn mode_on_disk(git: &PrivateGit, path: &[u8], before: FileMode) -> FileMode {
    let about = git.on_disk(path).metadata();
    if !before.is_regular() && git.is_off("core.symlinks") || git.is_off("core.filemode") {
        before
    } else if about.is_ok_and(|about| about.permissions().mode() & 0o100 != 0) {
        FileMode::Executable
    } else {
        FileMode::File
    }
}

/// What Git LFS would store for the file.
fn lfs_pointer(git: &PrivateGit, path: &[u8]) -> Option<Vec<u8>> {
    let mut file = File::open(git.on_disk(path)).ok()?;
    let mut hasher = Sha256::new();
    let mut size = 0;
    let mut buffer = vec![0; 64 << 10];
    while let count @ 1.. = file.read(&mut buffer).ok()? {
        hasher.update(&buffer[..count]);
        size += count;
    }
    let digest = text::hex(&hasher.finalize());
    Some(format!("{LFS_START}oid sha256:{digest}\nsize {size}\n").into())
}
