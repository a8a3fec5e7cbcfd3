//! Reading, looking into and editing trees.

use std::collections::BTreeMap;
use std::fmt;

use bstr::{BString, ByteSlice};
use bytes::Bytes;
use gix_object::tree::EntryKind;

use super::{CommitId, Kind, ObjectId, Store, TreeId};
use crate::error::{Failure, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileMode {
    File,
    Executable,
    Symlink,
    Submodule,
    Folder,
}

impl FileMode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
            Self::Folder => "40000",
        }
    }

    /// The four spellings that a patch may use.
    pub fn of_leaf(text: &[u8]) -> Option<Self> {
        let modes = [Self::File, Self::Executable, Self::Symlink, Self::Submodule];
        modes
            .into_iter()
            .find(|mode| mode.octal().as_bytes() == text)
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    pub fn same_type(self, other: Self) -> bool {
        self == other || self.is_regular() && other.is_regular()
    }
}

impl fmt::Display for FileMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.octal())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: FileMode,
    pub id: ObjectId,
}

impl Entry {
    pub fn is_folder(&self) -> bool {
        self.mode == FileMode::Folder
    }

    /// The object behind the entry. A submodule's commit lives in another repository.
    pub fn object(self) -> Option<(ObjectId, Kind)> {
        match self.mode {
            FileMode::Submodule => None,
            FileMode::Folder => Some((self.id, Kind::Tree)),
            _ => Some((self.id, Kind::Blob)),
        }
    }
}

/// A tree's entries, ordered by plain name.
#[derive(Debug, Default)]
pub struct Tree(Vec<(Bytes, Entry)>);

impl Tree {
    pub fn parse(id: ObjectId, data: &Bytes) -> Result<Self, Failure> {
        let broken = || {
            Failure::new(
                format!("tree {id} is broken"),
                "Run `git fsck` on the repository.",
            )
        };
        let mut entries = Vec::new();
        for entry in gix_object::TreeRefIter::from_bytes(data, id.kind()) {
            let entry = entry.map_err(|_| broken())?;
            let mode = match entry.mode.kind() {
                EntryKind::Tree => FileMode::Folder,
                EntryKind::Blob => FileMode::File,
                EntryKind::BlobExecutable => FileMode::Executable,
                EntryKind::Link => FileMode::Symlink,
                EntryKind::Commit => FileMode::Submodule,
            };
            entries.push((
                data.slice_ref(entry.filename),
                Entry {
                    mode,
                    id: entry.oid.to_owned(),
                },
            ));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        // Either would let one path mean two files, of which we judge only one.
        let twice = entries.windows(2).any(|pair| pair[0].0 == pair[1].0);
        if twice
            || entries
                .iter()
                .any(|(name, _)| name.is_empty() || name.contains(&b'/'))
        {
            return Err(broken());
        }
        Ok(Self(entries))
    }

    pub fn get(&self, name: &[u8]) -> Option<Entry> {
        let at = self
            .0
            .binary_search_by(|(other, _)| other.as_ref().cmp(name))
            .ok()?;
        Some(self.0[at].1)
    }

    pub fn entries(&self) -> impl Iterator<Item = (&[u8], Entry)> {
        self.0.iter().map(|(name, entry)| (name.as_ref(), *entry))
    }
}

pub fn join(folder: &[u8], name: &[u8]) -> BString {
    if folder.is_empty() {
        name.into()
    } else {
        [folder, b"/", name].concat().into()
    }
}

/// The folder and the last name of `path`.
pub fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.rsplit_once_str("/").unwrap_or((b"", path))
}

/// The folders above `path`, outermost first, without the root.
pub fn parents(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|at| &path[..at])
}

/// `path` without empty parts, `.` and `..`. `None` if it leaves the root.
pub fn normalized(path: &[u8]) -> Option<BString> {
    let mut parts = Vec::new();
    for part in path.split_str("/") {
        match part {
            b"" | b"." => {}
            b".." => parts.truncate(parts.len().checked_sub(1)?),
            name => parts.push(name),
        }
    }
    Some(parts.join(&b'/').into())
}

/// The entry at `path`; the empty path is the root.
pub fn lookup(store: &mut Store, root: TreeId, path: &[u8]) -> Result<Option<Entry>> {
    let mut entry = Entry {
        mode: FileMode::Folder,
        id: root.0,
    };
    for name in path.split_str("/").filter(|name| !name.is_empty()) {
        if !entry.is_folder() {
            return Ok(None);
        }
        match store.tree(entry.id)?.get(name) {
            Some(child) => entry = child,
            None => return Ok(None),
        }
    }
    Ok(Some(entry))
}

/// Loads all that lies on each path of each commit, with one request for a whole level.
pub fn prefetch<'a>(
    store: &mut Store,
    walks: impl IntoIterator<Item = (CommitId, &'a [u8])>,
) -> Result<()> {
    let mut walks: Vec<_> = walks
        .into_iter()
        .map(|(id, path)| ((id.0, Kind::Commit), path))
        .collect();
    while !walks.is_empty() {
        let mut waiting = Vec::new();
        let mut commit = None;
        while let Some((object @ (id, kind), path)) = walks.pop() {
            match kind {
                Kind::Blob | Kind::Tag if store.has(id) || !path.is_empty() => {}
                Kind::Commit if store.has(id) => {
                    let root = match commit {
                        Some((last, root)) if last == id => root,
                        _ => store.commit(CommitId(id))?.tree.0,
                    };
                    commit = Some((id, root));
                    walks.push(((root, Kind::Tree), path));
                }
                Kind::Tree if store.has(id) => {
                    let (name, rest) = path.split_once_str("/").unwrap_or((path, b""));
                    let child = store.tree(id)?.get(name).and_then(Entry::object);
                    walks.extend(child.map(|child| (child, rest)));
                }
                _ => waiting.push((object, path)),
            }
        }
        // Commits take a request of their own, so the rest waits and shares the one for their trees.
        let mut wants: Vec<_> = waiting.iter().map(|(object, _)| *object).collect();
        if wants.iter().any(|(_, kind)| *kind == Kind::Commit) {
            wants.retain(|(_, kind)| *kind == Kind::Commit);
        }
        store.load(wants)?;
        walks = waiting;
    }
    Ok(())
}

/// New leaves by path; `None` removes one.
pub type Edits = BTreeMap<BString, Option<Entry>>;

pub struct Edited {
    pub tree: TreeId,
    /// Paths that would be both a file and a folder. What was there before stays.
    pub clashes: Vec<BString>,
}

pub fn edit(store: &mut Store, root: TreeId, edits: &Edits) -> Result<Edited> {
    let edits: Vec<_> = edits
        .iter()
        .map(|(path, entry)| (path.as_slice(), *entry))
        .collect();
    let mut clashes = Vec::new();
    let tree = match edit_folder(store, Some(root.0), &edits, 0, &mut clashes)? {
        Some(tree) => tree,
        None => store.add(Kind::Tree, Bytes::new())?,
    };
    Ok(Edited {
        tree: TreeId(tree),
        clashes,
    })
}

/// Applies `edits`, whose first `skip` bytes name this folder. An emptied folder goes.
fn edit_folder(
    store: &mut Store,
    id: Option<ObjectId>,
    edits: &[(&[u8], Option<Entry>)],
    skip: usize,
    clashes: &mut Vec<BString>,
) -> Result<Option<ObjectId>> {
    let old = id.map(|id| store.tree(id)).transpose()?.unwrap_or_default();
    let mut folders = BTreeMap::new();
    let mut leaves = BTreeMap::new();
    for (name, entry) in old.entries() {
        if entry.is_folder() {
            folders.insert(name, entry);
        } else {
            leaves.insert(name, entry);
        }
    }
    let step = |path: &[u8]| path[skip..].find_byte(b'/').map(|at| skip + at);
    let same_step = |a: &[u8], b: &[u8]| step(a).is_some_and(|end| b.starts_with(&a[..=end]));
    for group in edits.chunk_by(|a, b| same_step(a.0, b.0)) {
        let (path, entry) = group[0];
        let (map, name, entry) = match step(path) {
            None => (&mut leaves, &path[skip..], entry),
            Some(end) => {
                let name = &path[skip..end];
                let old = folders.get(name).map(|entry: &Entry| entry.id);
                let new = edit_folder(store, old, group, end + 1, clashes)?;
                (
                    &mut folders,
                    name,
                    new.map(|id| Entry {
                        mode: FileMode::Folder,
                        id,
                    }),
                )
            }
        };
        match entry {
            Some(entry) => map.insert(name, entry),
            None => map.remove(name),
        };
    }
    let here = edits.first().map_or(&[][..], |(path, _)| &path[..skip]);
    for (name, folder) in folders {
        if let Some(leaf) = leaves.insert(name, folder) {
            clashes.push([here, name].concat().into());
            if old.get(name).is_some_and(|was| !was.is_folder()) {
                leaves.insert(name, leaf);
            }
        }
    }
    if leaves.is_empty() {
        return Ok(None);
    }
    let data = encode(leaves.into_iter().collect());
    store.budget.charge_object(data.len())?;
    store.add(Kind::Tree, data).map(Some)
}

fn encode(mut entries: Vec<(&[u8], Entry)>) -> Vec<u8> {
    // Git orders a folder as if its name ended in a slash.
    fn key<'a>((name, entry): &(&'a [u8], Entry)) -> impl Iterator<Item = &'a u8> + use<'a> {
        name.iter().chain(entry.is_folder().then_some(&b'/'))
    }
    entries.sort_by(|a, b| key(a).cmp(key(b)));
    let mut data = Vec::new();
    for (name, entry) in entries {
        for part in [
            entry.mode.octal().as_bytes(),
            b" ",
            name,
            b"\0",
            entry.id.as_bytes(),
        ] {
            data.extend_from_slice(part);
        }
    }
    data
}
