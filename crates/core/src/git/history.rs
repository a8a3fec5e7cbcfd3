//! Ranges, ancestors and merge bases, the same as Git's whatever the commit dates.
//!
//! A source finds the commits between two others by walking in date order. After a wrong clock it
//! sends too many, and commits of the base branch would pass for a pull request's own. So no date
//! is read here: a commit is in a range only once the other side has been read down to below it.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

use super::{Commit, CommitId, Store};
use crate::error::Result;
use crate::finding::Finding;

/// Each can cost a request and a walk of the graph.
const MAX_FORKS: usize = 1000;
/// Each is compared with every other.
const MAX_MERGE_BASES: usize = 16;

/// The commits that `tip` reaches and another commit does not.
pub struct Range {
    tip: CommitId,
    commits: HashMap<CommitId, Commit>,
    /// The commits as the walk met them, the tip first.
    order: Vec<CommitId>,
    /// Where the walk left the range, nearest first.
    boundary: Vec<CommitId>,
}

impl Range {
    pub fn load(store: &mut Store, tip: CommitId, stop: CommitId) -> Result<Self> {
        store.load_history(tip, stop)?;
        let at_most = Self::of_graph(store, tip, stop)?;
        let forks = at_most.forks();
        if forks.len() > MAX_FORKS {
            let message = "the branch forks from its base in more than 1,000 places";
            return Err(Finding::history_limit(message).into());
        }
        // If `stop` reaches a commit of the range after all, the way there lies above a fork.
        for fork in forks {
            store.load_history(stop, fork)?;
        }
        Self::of_graph(store, tip, stop)
    }

    fn of_graph(store: &mut Store, tip: CommitId, stop: CommitId) -> Result<Self> {
        let hidden = store.graph.ancestors(stop);
        let mut range = Self {
            tip,
            commits: HashMap::default(),
            order: Vec::new(),
            boundary: Vec::new(),
        };
        let mut seen = HashSet::default();
        let mut next = VecDeque::from([tip]);
        while let Some(id) = next.pop_front() {
            if !seen.insert(id) {
                continue;
            }
            if hidden.contains(&id) {
                range.boundary.push(id);
                continue;
            }
            let commit = store.commit(id)?;
            next.extend(&commit.parents);
            range.order.push(id);
            range.commits.insert(id, commit);
        }
        Ok(range)
    }

    /// Commits such that each commit of the range is one of them, or descends from one. The
    /// deepest come first, since reading down to those usually settles the rest.
    fn forks(&self) -> Vec<CommitId> {
        let mut seen = BTreeSet::new();
        self.oldest_first()
            .filter(|commit| !commit.parents.iter().any(|id| self.contains(*id)))
            .map(|lowest| lowest.parents.first().copied().unwrap_or(lowest.id))
            .filter(|fork| seen.insert(*fork))
            .collect()
    }

    /// Without the commits that `other` reaches, such as those of a base branch that was merged.
    pub fn without(mut self, store: &mut Store, other: CommitId) -> Result<Self> {
        let kept = Self::load(store, self.tip, other)?;
        self.commits.retain(|id, _| kept.contains(*id));
        Ok(self)
    }

    pub fn tip(&self) -> CommitId {
        self.tip
    }

    pub fn get(&self, id: CommitId) -> Option<&Commit> {
        self.commits.get(&id)
    }

    pub fn contains(&self, id: CommitId) -> bool {
        self.commits.contains_key(&id)
    }

    /// Whether the tip descends from `stop`, the commit that the range was loaded down to.
    pub fn reaches(&self, stop: CommitId) -> bool {
        self.boundary.contains(&stop)
    }

    pub fn oldest_first(&self) -> impl Iterator<Item = &Commit> {
        self.order.iter().rev().filter_map(|id| self.get(*id))
    }

    /// From the tip down, along first parents.
    pub fn first_parents(&self) -> impl Iterator<Item = &Commit> {
        std::iter::successors(self.get(self.tip), |commit| {
            self.get(*commit.parents.first()?)
        })
    }

    /// The best common ancestors of the tip and the other commit.
    pub fn merge_bases(&self, store: &mut Store) -> Result<Vec<CommitId>> {
        let mut best: Vec<CommitId> = Vec::new();
        let mut below_best = HashSet::default();
        for candidate in &self.boundary {
            if below_best.contains(candidate) {
                continue;
            }
            // The links that are known settle nearly all. Only the rest costs requests.
            let below = store.graph.ancestors(*candidate);
            best.retain(|other| !below.contains(other));
            best.push(*candidate);
            below_best.extend(below);
        }
        if best.len() > MAX_MERGE_BASES {
            let message = "the branch may have more than 16 merge bases with its base";
            return Err(Finding::history_limit(message).into());
        }
        for candidate in best.clone() {
            for other in best.clone() {
                if other != candidate && is_ancestor(store, candidate, other)? {
                    best.retain(|id| *id != candidate);
                    break;
                }
            }
        }
        Ok(best)
    }
}

/// A commit counts as its own ancestor. Every link of a yes is a commit that we hashed, so a server
/// cannot invent one.
pub fn is_ancestor(store: &mut Store, ancestor: CommitId, tip: CommitId) -> Result<bool> {
    if !store.graph.proven_ancestors(tip).contains(&ancestor) {
        store.load_history(tip, ancestor)?;
    }
    Ok(store.graph.proven_ancestors(tip).contains(&ancestor))
}

/// Parses every commit on `branch`'s side, so name the shorter side first.
pub fn merge_bases(store: &mut Store, branch: CommitId, other: CommitId) -> Result<Vec<CommitId>> {
    Range::load(store, branch, other)?.merge_bases(store)
}
