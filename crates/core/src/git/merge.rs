//! A three-way merge in memory, with no drivers, filters or attributes.
//!
//! It reads only the trees and blobs on changed paths. Where Git might find a conflict, it does.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;

use super::lines::{self, Differ};
use super::{Delta, Entry, Kind, ObjectId, Store, TreeId, diff_many, renames, text_merge, tree};
use crate::error::Result;
use crate::limits;

/// Below Git's threshold but close enough that Git, which measures a little differently, may pair.
const PERHAPS_SIMILAR: usize = 40;

#[derive(Clone, Debug)]
pub struct Merged {
    /// A conflicted text file holds the lines of both sides, without markers.
    pub tree: TreeId,
    pub conflicts: BTreeSet<BString>,
    /// The trees that were merged.
    pub sides: Vec<TreeId>,
}

impl Merged {
    pub fn clean(tree: TreeId) -> Self {
        Self {
            tree,
            conflicts: BTreeSet::new(),
            sides: Vec::new(),
        }
    }
}

pub fn trees(store: &mut Store, base: TreeId, sides: [TreeId; 2]) -> Result<Merged> {
    let deltas = diff_many(store, &sides.map(|side| (base, side)))?;
    let changes = [0, 1].map(|n| {
        deltas[n]
            .iter()
            .map(|d| (d.path.clone(), d.clone()))
            .collect::<Changes>()
    });
    let mut merge = Merge {
        changes,
        jobs: BTreeMap::new(),
        conflicts: BTreeSet::new(),
        differ: Differ::default(),
    };
    for (path, theirs) in &merge.changes[1] {
        let ours = merge.changes[0]
            .get(path)
            .map_or(theirs.old, |delta| delta.new);
        merge
            .jobs
            .insert(path.clone(), [theirs.old, ours, theirs.new]);
    }
    let moves = [
        merge.moves(store, 0, &deltas[0], sides[0])?,
        merge.moves(store, 1, &deltas[1], sides[1])?,
    ];
    merge.follow(0, &moves);
    merge.follow(1, &moves);

    let jobs = std::mem::take(&mut merge.jobs);
    let contested = jobs
        .values()
        .filter(|[base, ours, theirs]| base != ours && base != theirs && ours != theirs);
    store.load(
        contested
            .flatten()
            .flatten()
            .filter_map(|entry| entry.object()),
    )?;
    let mut edits = tree::Edits::new();
    for (path, versions) in jobs {
        let (entry, clean) = merge.entry(store, versions)?;
        if !clean {
            merge.conflicts.insert(path.clone());
        }
        edits.insert(path, entry);
    }
    let edited = tree::edit(store, sides[0], &edits)?;
    let clashes = BTreeSet::from_iter(edited.clashes.iter().map(|path| path.as_slice()));
    // What a clash kept out of the tree must not vanish unjudged.
    let lost = |path: &&BString| tree::parents(path).any(|folder| clashes.contains(folder));
    merge.conflicts.extend(edits.keys().filter(lost).cloned());
    merge.conflicts.extend(edited.clashes);
    Ok(Merged {
        tree: edited.tree,
        conflicts: merge.conflicts,
        sides: sides.into(),
    })
}

type Changes = BTreeMap<BString, Delta>;
/// Where a side moved each file that the other side changed too.
type Moves = BTreeMap<BString, BString>;
/// The base's, our and their version of a file.
type Versions = [Option<Entry>; 3];

struct Merge {
    changes: [Changes; 2],
    jobs: BTreeMap<BString, Versions>,
    conflicts: BTreeSet<BString>,
    differ: Differ,
}

impl Merge {
    /// The renames of `side` that matter. A file added to a folder that it moved is a conflict.
    fn moves(
        &mut self,
        store: &mut Store,
        side: usize,
        deltas: &[Delta],
        root: TreeId,
    ) -> Result<Moves> {
        let other = &self.changes[1 - side];
        let additions = || {
            other
                .values()
                .filter(|delta| delta.old.is_none())
                .map(|delta| &delta.path)
        };
        let added_to: BTreeSet<_> = additions().flat_map(|path| tree::parents(path)).collect();
        let emptied = deltas
            .iter()
            .filter(|delta| delta.new.is_none())
            .flat_map(|d| tree::parents(&d.path));
        let mut gone = BTreeSet::new();
        for folder in emptied.collect::<BTreeSet<_>>().intersection(&added_to) {
            if !tree::lookup(store, root, folder)?.is_some_and(|entry| entry.is_folder()) {
                gone.insert(*folder);
            }
        }
        let in_gone =
            |delta: &Delta| tree::parents(&delta.path).any(|folder| gone.contains(folder));
        let found = renames::find(store, deltas, PERHAPS_SIMILAR, |d| {
            other.contains_key(&d.path) || in_gone(d)
        })?;

        let sources = found
            .pairs
            .iter()
            .map(|pair| pair.from)
            .chain(found.untried.iter().copied());
        let moved: BTreeSet<_> = sources
            .flat_map(|at| tree::parents(&deltas[at].path))
            .filter(|folder| gone.contains(folder))
            .collect();
        let strays =
            additions().filter(|path| tree::parents(path).any(|folder| moved.contains(folder)));
        self.conflicts.extend(strays.cloned());
        let untried = found.untried.iter().map(|at| &deltas[*at].path);
        self.conflicts
            .extend(untried.filter(|path| other.contains_key(*path)).cloned());

        let mut moves = Moves::new();
        for pair in found
            .pairs
            .iter()
            .filter(|pair| other.contains_key(&deltas[pair.from].path))
        {
            let (from, to) = (deltas[pair.from].path.clone(), deltas[pair.to].path.clone());
            if pair.percent < renames::SIMILAR {
                self.conflicts.extend([from, to]);
            } else {
                moves.insert(from, to);
            }
        }
        Ok(moves)
    }

    /// Carries the other side's edit of each file that `side` moved to its new path.
    fn follow(&mut self, side: usize, moves: &[Moves; 2]) {
        let (own, other) = (&self.changes[side], &self.changes[1 - side]);
        for (from, to) in &moves[side] {
            let counterpart = match other.get(to) {
                None => other[from].new,
                Some(delta) if moves[1 - side].get(from) == Some(to) => delta.new,
                Some(_) => None,
            };
            // A file that became a link, or the reverse, is no longer the one that moved.
            if counterpart
                .zip(own[from].old)
                .is_none_or(|(now, was)| !now.mode.same_type(was.mode))
            {
                self.conflicts.extend([from.clone(), to.clone()]);
                continue;
            }
            let mut versions = [own[from].old, own[to].new, counterpart];
            if side == 1 {
                versions.swap(1, 2);
            }
            self.jobs.insert(from.clone(), [None; 3]);
            self.jobs.insert(to.clone(), versions);
        }
    }

    /// The merged entry, and whether the merge was clean.
    fn entry(
        &mut self,
        store: &mut Store,
        [base, ours, theirs]: Versions,
    ) -> Result<(Option<Entry>, bool)> {
        if let Some(entry) = pick(base, ours, theirs) {
            return Ok((entry, true));
        }
        let (Some(ours), Some(theirs)) = (ours, theirs) else {
            return Ok((ours.or(theirs), false));
        };
        if !base
            .iter()
            .chain([&ours, &theirs])
            .all(|entry| entry.mode.is_regular())
        {
            return Ok((Some(ours), false));
        }
        let mode = pick(
            base.map(|entry| entry.mode),
            Some(ours.mode),
            Some(theirs.mode),
        )
        .flatten();
        let (id, clean) =
            match pick(base.map(|entry| entry.id), Some(ours.id), Some(theirs.id)).flatten() {
                Some(id) => (id, true),
                None => self.content(store, base, ours.id, theirs.id)?,
            };
        Ok((
            Some(Entry {
                mode: mode.unwrap_or(ours.mode),
                id,
            }),
            clean && mode.is_some() && base.is_some(),
        ))
    }

    fn content(
        &mut self,
        store: &mut Store,
        base: Option<Entry>,
        ours: ObjectId,
        theirs: ObjectId,
    ) -> Result<(ObjectId, bool)> {
        let old = base
            .map(|entry| store.blob(entry.id))
            .transpose()?
            .unwrap_or_default();
        let sides = [store.blob(ours)?, store.blob(theirs)?];
        let unmergeable = |side: &bytes::Bytes| {
            lines::is_binary(side) || self.differ.counts(&old, side).is_none()
        };
        if lines::is_binary(&old) || sides.iter().any(unmergeable) {
            return Ok((ours, false));
        }
        store
            .budget
            .charge_object(sides[0].len() + sides[1].len())?;
        let merged = text_merge::merge(&old, &sides[0], &sides[1]);
        limits::check_file_size(merged.text.len())?;
        Ok((store.add(Kind::Blob, merged.text)?, merged.is_clean))
    }
}

/// The side that changed, unless both did in different ways.
fn pick<T: PartialEq>(base: T, ours: T, theirs: T) -> Option<T> {
    if ours == base || ours == theirs {
        Some(theirs)
    } else {
        (theirs == base).then_some(ours)
    }
}
