//! Where the base branch stood when a commit was made on a side branch.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use patchgate_core::git::CommitId;
use patchgate_core::plan::Plan;

use crate::local::Local;

pub struct Mainline {
    /// The base branch along its first parents, newest first.
    commits: Vec<CommitId>,
    /// For each commit that was asked about, the position of the newest of those that it reaches.
    reached: HashMap<CommitId, Option<usize>>,
    /// Those of them that are a round of ours, or follow one on their side branch.
    after_a_round: HashSet<CommitId>,
}

impl Mainline {
    pub fn of(repo: &Local, tip: CommitId) -> Self {
        let commits = Vec::from_iter(std::iter::successors(Some(tip), |id| {
            repo.parents_of(*id).first().copied()
        }));
        let positions = commits.iter().enumerate();
        let reached = positions
            .map(|(position, id)| (*id, Some(position)))
            .collect();
        Self {
            commits,
            reached,
            after_a_round: HashSet::new(),
        }
    }

    /// Known once `newest_below` has been asked about `id`.
    pub fn is_after_a_round(&self, id: CommitId) -> bool {
        self.after_a_round.contains(&id)
    }

    /// `None` for a history of its own.
    pub fn newest_below(
        &mut self,
        repo: &Rc<Local>,
        plan: &Plan,
        start: CommitId,
    ) -> Option<CommitId> {
        let mut waiting = vec![start];
        while let Some(id) = waiting.pop() {
            if self.reached.contains_key(&id) {
                continue;
            }
            let parents = repo.parents_of(id);
            match parents
                .iter()
                .find(|parent| !self.reached.contains_key(parent))
            {
                Some(unknown) => waiting.extend([id, *unknown]),
                None => {
                    let newest = parents.iter().flat_map(|parent| self.reached[parent]).min();
                    self.reached.insert(id, newest);
                    let commit = repo.store().commit(id);
                    if commit.is_ok_and(|commit| plan.is_round(&commit))
                        || parents.iter().any(|parent| self.is_after_a_round(*parent))
                    {
                        self.after_a_round.insert(id);
                    }
                }
            }
        }
        Some(self.commits[self.reached[&start]?])
    }
}
