//! The difference between two trees, with content and counts. This is all that the rules see.
//!
//! A patch can describe itself falsely, as by naming one file in its header and another below it.
//! So no rule reads the patch: the change is computed from the tree that would be pushed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use bstr::{BStr, BString};
use bytes::Bytes;

use crate::error::{Result, Stop};
use crate::git::lines::{self, Counts, Differ};
use crate::git::merge::Merged;
use crate::git::renames::Renames;
use crate::git::{self, Delta, Entry, FileMode, Store, Tree, TreeId, renames, tree};
use crate::limits;

pub struct Change {
    pub files: Vec<FileChange>,
    pub new_names: Vec<NewNames>,
    /// Removed files that a limit kept us from comparing with the new ones.
    pub unpaired: usize,
}

pub struct FileChange {
    pub path: BString,
    pub moved_from: Option<BString>,
    pub old: Option<Side>,
    pub new: Option<Side>,
    pub counts: Counts,
    /// The merge that the change is judged against has a conflict here.
    pub conflicted: bool,
    /// In a conflict, what each side of the merge has at this path.
    pub conflicting: Vec<Side>,
}

pub struct Side {
    pub entry: Entry,
    /// Empty for a submodule.
    pub data: Bytes,
}

/// Names of files and folders that a folder did not have before.
pub struct NewNames {
    pub folder: BString,
    pub names: BTreeSet<BString>,
    pub siblings: Rc<Tree>,
}

impl FileChange {
    /// Both ends of a rename.
    pub fn paths(&self) -> impl Iterator<Item = &BStr> {
        self.moved_from
            .iter()
            .chain([&self.path])
            .map(AsRef::as_ref)
    }

    pub fn old_data(&self) -> &[u8] {
        self.old.as_ref().map_or(&[], |side| &side.data)
    }

    pub fn new_data(&self) -> &[u8] {
        self.new.as_ref().map_or(&[], |side| &side.data)
    }

    pub fn has_new_path(&self) -> bool {
        self.new.is_some() && (self.old.is_none() || self.moved_from.is_some())
    }

    pub fn has_new_content(&self) -> bool {
        self.new.as_ref().is_some_and(|new| {
            self.old
                .as_ref()
                .is_none_or(|old| old.entry.id != new.entry.id)
        })
    }
}

impl Change {
    /// How `result` differs from `reference`. A conflicted path counts even where they agree.
    pub fn between(store: &mut Store, reference: &Merged, result: TreeId) -> Result<Self> {
        let mut deltas = git::diff(store, reference.tree, result)?;
        let differing = deltas.len();
        for path in &reference.conflicts {
            if deltas[..differing]
                .binary_search_by(|delta| delta.path.cmp(path))
                .is_err()
            {
                let entry = tree::lookup(store, result, path)?.filter(|entry| !entry.is_folder());
                deltas.push(Delta {
                    path: path.clone(),
                    old: entry,
                    new: entry,
                });
            }
        }
        store.load(deltas.iter().flat_map(Delta::objects))?;
        // Every path is compared and scanned, so many copies of one blob cost as many files do.
        let mut seen = foldhash::HashSet::default();
        for (id, _) in deltas.iter().flat_map(Delta::objects) {
            if !seen.insert(id) {
                let size = store.blob(id)?.len();
                store.budget.charge(size)?;
            }
        }
        let Renames { pairs, untried } = renames::find(store, &deltas, renames::SIMILAR, |_| true)?;
        let source_of: BTreeMap<_, _> = pairs
            .iter()
            .map(|pair| (pair.to, &deltas[pair.from]))
            .collect();
        let sources: BTreeSet<_> = pairs.iter().map(|pair| pair.from).collect();
        if deltas.len() - sources.len() > limits::FILES {
            return Err(limits::over_files().into());
        }

        let mut files = Vec::with_capacity(deltas.len());
        let mut differ = Differ::default();
        for (at, delta) in deltas
            .iter()
            .enumerate()
            .filter(|(at, _)| !sources.contains(at))
        {
            let source = source_of.get(&at);
            let mut file = FileChange {
                path: delta.path.clone(),
                moved_from: source.map(|source| source.path.clone()),
                old: side(
                    store,
                    source.map_or(delta.old, |source| source.old),
                    &delta.path,
                )?,
                new: side(store, delta.new, &delta.path)?,
                counts: Counts::default(),
                conflicted: false,
                conflicting: Vec::new(),
            };
            let conflicted = file.paths().any(|path| reference.conflicts.contains(path));
            file.counts = counts(&file, &mut differ);
            file.conflicted = conflicted;
            for root in reference.sides.iter().filter(|_| conflicted) {
                let entry = tree::lookup(store, *root, &file.path)?;
                let entry = entry.filter(|entry| !entry.is_folder());
                file.conflicting.extend(side(store, entry, &file.path)?);
            }
            files.push(file);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self {
            new_names: new_names(store, &files, reference.tree, result)?,
            files,
            unpaired: untried.len(),
        })
    }
}

fn side(store: &mut Store, entry: Option<Entry>, path: &[u8]) -> Result<Option<Side>> {
    let read = |entry: Entry| {
        let data = if entry.mode == FileMode::Submodule {
            Bytes::new()
        } else {
            store.blob(entry.id)?
        };
        Ok(Side { entry, data })
    };
    entry
        .map(read)
        .transpose()
        .map_err(|error: Stop| error.at(path))
}

fn counts(file: &FileChange, differ: &mut Differ) -> Counts {
    let [old, new] = [file.old_data(), file.new_data()]
        .map(|data| if lines::has_lines(data) { data } else { b"" });
    let mut counts = differ
        .counts(old, new)
        .unwrap_or_else(|| Counts::rewritten(old, new));
    if file.has_new_content() && lines::is_binary(file.new_data()) {
        counts.added_bytes = file.new_data().len();
    }
    counts
}

fn new_names(
    store: &mut Store,
    files: &[FileChange],
    old: TreeId,
    new: TreeId,
) -> Result<Vec<NewNames>> {
    let mut by_folder: BTreeMap<&[u8], BTreeSet<BString>> = BTreeMap::new();
    for file in files.iter().filter(|file| file.has_new_path()) {
        // From the file upwards, until a name is old or was seen already.
        let mut path = file.path.as_slice();
        while !path.is_empty() && tree::lookup(store, old, path)?.is_none() {
            let (folder, name) = tree::split(path);
            let first = by_folder.entry(folder).or_default().insert(name.into());
            path = if first { folder } else { b"" };
        }
    }
    let mut found = Vec::new();
    for (folder, names) in by_folder {
        if let Some(entry) = tree::lookup(store, new, folder)? {
            found.push(NewNames {
                folder: folder.into(),
                names,
                siblings: store.tree(entry.id)?,
            });
        }
    }
    Ok(found)
}
