//! Pairing removed files with added ones by content. What a patch calls a rename is not used.

use std::cmp::{Ordering, Reverse};
use std::hash::BuildHasher;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::{Delta, Entry, ObjectId, Store, tree};
use crate::error::Result;

/// Git's threshold, in percent.
pub const SIMILAR: usize = 50;
/// Git's threshold for a file that kept its name.
const SIMILAR_BY_NAME: usize = 75;
/// Cap on the pieces that files have in common, summed over every pair of files.
const MAX_STEPS: usize = 1_000_000_000;
const MAX_PAIRS: usize = 1_000_000;

/// Indexes into the deltas, and the share of content in common.
#[derive(Clone, Copy, Debug)]
pub struct Rename {
    pub from: usize,
    pub to: usize,
    pub percent: usize,
}

#[derive(Default)]
pub struct Renames {
    pub pairs: Vec<Rename>,
    /// Removed files that were not tried against everything, because of the cap.
    pub untried: Vec<usize>,
}

/// Finds exact renames, and renames of at least `threshold` percent from `wanted` paths.
pub fn find(
    store: &mut Store,
    deltas: &[Delta],
    threshold: usize,
    wanted: impl Fn(&Delta) -> bool,
) -> Result<Renames> {
    let empty = store.hash.empty_blob();
    let only = |side: fn(&Delta) -> [Option<Entry>; 2]| -> Vec<(usize, Entry)> {
        let lone = |(at, delta)| match side(delta) {
            [Some(entry), None] if entry.id != empty => Some((at, entry)),
            _ => None,
        };
        deltas.iter().enumerate().filter_map(lone).collect()
    };
    let (mut removed, mut added) = (only(|d| [d.old, d.new]), only(|d| [d.new, d.old]));
    let mut search = Search {
        deltas,
        taken: vec![false; deltas.len()],
        found: Renames::default(),
    };
    search.exact(&removed, &added);
    removed.retain(|(at, entry)| {
        !search.taken[*at] && entry.mode.is_regular() && wanted(&deltas[*at])
    });
    added.retain(|(at, entry)| !search.taken[*at] && entry.mode.is_regular());
    if removed.is_empty() || added.is_empty() {
        return Ok(search.found);
    }
    store.load(
        removed
            .iter()
            .chain(&added)
            .filter_map(|(_, entry)| entry.object()),
    )?;
    let mut sketch = |files: Vec<(usize, Entry)>| -> Result<Vec<Sketch>> {
        files
            .into_iter()
            .map(|(at, entry)| Ok(Sketch::new(at, &store.blob(entry.id)?)))
            .collect()
    };
    let (mut removed, mut added) = (sketch(removed)?, sketch(added)?);
    search.by_name(&removed, &added);
    for files in [&mut removed, &mut added] {
        files.retain(|file| !search.taken[file.at]);
    }
    search.by_content(&removed, &added, threshold);
    Ok(search.found)
}

struct Search<'a> {
    deltas: &'a [Delta],
    taken: Vec<bool>,
    found: Renames,
}

impl<'a> Search<'a> {
    fn name(&self, at: usize) -> &'a [u8] {
        tree::split(&self.deltas[at].path).1
    }

    fn pair(&mut self, from: usize, to: usize, percent: usize) -> bool {
        let free = !self.taken[from] && !self.taken[to];
        if free {
            (self.taken[from], self.taken[to]) = (true, true);
            self.found.pairs.push(Rename { from, to, percent });
        }
        free
    }

    fn exact(&mut self, removed: &[(usize, Entry)], added: &[(usize, Entry)]) {
        type Key<'a> = (ObjectId, bool, Option<&'a [u8]>);
        let keys = |entry: &Entry, name| {
            [Some(name), None].map(|name| (entry.id, entry.mode.is_regular(), name))
        };
        let mut sources: HashMap<Key, Vec<usize>> = HashMap::default();
        for (at, entry) in removed.iter().rev() {
            for key in keys(entry, self.name(*at)) {
                sources.entry(key).or_default().push(*at);
            }
        }
        for (to, entry) in added {
            for key in keys(entry, self.name(*to)) {
                while !self.taken[*to]
                    && let Some(from) = sources.get_mut(&key).and_then(Vec::pop)
                {
                    self.pair(from, *to, 100);
                }
            }
        }
    }

    /// A moved folder pairs up here, in linear time.
    fn by_name(&mut self, removed: &[Sketch], added: &[Sketch]) {
        let mut names: HashMap<&[u8], [Vec<&Sketch>; 2]> = HashMap::default();
        for (side, files) in [removed, added].into_iter().enumerate() {
            files
                .iter()
                .for_each(|file| names.entry(self.name(file.at)).or_default()[side].push(file));
        }
        for [from, to] in names.values() {
            if let ([from], [to]) = (&from[..], &to[..])
                && let percent @ SIMILAR_BY_NAME.. = from.percent(to)
            {
                self.pair(from.at, to.at, percent);
            }
        }
    }

    /// Goes by the pieces that files share, so that long files with little in common cost little.
    fn by_content(&mut self, removed: &[Sketch], added: &[Sketch], threshold: usize) {
        let mut holders: Vec<(u32, u32, usize)> = Vec::new();
        for (n, file) in removed.iter().enumerate() {
            holders.extend(file.pieces.iter().map(|(hash, size)| (*hash, *size, n)));
        }
        holders.sort_unstable();
        let holders_of = |hash: u32| {
            let start = holders.partition_point(|holder| holder.0 < hash);
            &holders[start..holders.partition_point(|holder| holder.0 <= hash)]
        };
        let pieces = added.iter().flat_map(|file| &file.pieces);
        if removed.len() * added.len() > MAX_PAIRS
            || pieces
                .map(|(hash, _)| holders_of(*hash).len())
                .sum::<usize>()
                > MAX_STEPS
        {
            self.found.untried = removed.iter().map(|file| file.at).collect();
            return;
        }
        let mut ranked = Vec::new();
        for to in added {
            let mut common = vec![0; removed.len()];
            for (hash, size) in &to.pieces {
                for (_, held, n) in holders_of(*hash) {
                    common[*n] += *size.min(held) as usize;
                }
            }
            for (from, common) in removed.iter().zip(common) {
                let percent = from.share(to, common);
                if percent >= threshold {
                    let has_new_name = self.name(from.at) != self.name(to.at);
                    ranked.push((Reverse(percent), has_new_name, to.at, from.at));
                }
            }
        }
        ranked.sort_unstable();
        for (Reverse(percent), _, to, from) in ranked {
            self.pair(from, to, percent);
        }
    }
}

/// A file as the sorted hashes and lengths of its lines, long ones cut at 64 bytes as Git does.
struct Sketch {
    at: usize,
    size: usize,
    pieces: Vec<(u32, u32)>,
}

impl Sketch {
    fn new(at: usize, data: &[u8]) -> Self {
        // Fixed, so that every run reaches the same decision.
        let hasher = foldhash::quality::FixedState::default();
        let mut sizes: HashMap<u32, u32> = HashMap::default();
        for piece in data
            .lines_with_terminator()
            .flat_map(|line| line.chunks(64))
        {
            let text = piece.trim_end_with(|c| c == '\r' || c == '\n');
            *sizes.entry(hasher.hash_one(text) as u32).or_default() += piece.len() as u32;
        }
        let mut pieces: Vec<_> = sizes.into_iter().collect();
        pieces.sort_unstable();
        Self {
            at,
            size: data.len(),
            pieces,
        }
    }

    fn percent(&self, other: &Self) -> usize {
        let (mut a, mut b) = (&self.pieces[..], &other.pieces[..]);
        let mut common = 0;
        while let ([x, a_rest @ ..], [y, b_rest @ ..]) = (a, b) {
            match x.0.cmp(&y.0) {
                Ordering::Less => a = a_rest,
                Ordering::Greater => b = b_rest,
                Ordering::Equal => {
                    (a, b) = (a_rest, b_rest);
                    common += x.1.min(y.1) as usize;
                }
            }
        }
        self.share(other, common)
    }

    /// `common` bytes, as a percentage of the larger file.
    fn share(&self, other: &Self, common: usize) -> usize {
        common * 100 / self.size.max(other.size).max(1)
    }
}
