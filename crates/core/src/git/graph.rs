//! The links between the commits that have been read so far.
//!
//! A source is asked only for the commits below where this graph ends, so none is fetched twice.

use foldhash::{HashMap, HashSet};

use super::CommitId;

#[derive(Default)]
pub(super) struct Graph {
    parents: HashMap<CommitId, Vec<CommitId>>,
    /// Unread commits that a source left out because the key reaches them. That is only its word,
    /// so it says where reading can stop, and never proves an ancestor.
    left_out: HashMap<CommitId, Vec<CommitId>>,
}

impl Graph {
    pub fn insert(&mut self, id: CommitId, parents: Vec<CommitId>) {
        self.parents.insert(id, parents);
    }

    /// Notes that a source has sent all that `tip` reaches and `stop` does not.
    pub fn mark_read(&mut self, tip: CommitId, stop: CommitId) {
        let unread = self.unread_between(tip, stop);
        self.left_out.entry(stop).or_default().extend(unread);
    }

    /// The unread commits that `tip` reaches, and that `stop` is not known to reach.
    pub fn unread_between(&self, tip: CommitId, stop: CommitId) -> Vec<CommitId> {
        let hidden = self.ancestors(stop);
        let mut unread = Vec::from_iter(self.proven_ancestors(tip));
        unread.retain(|id| !self.parents.contains_key(id) && !hidden.contains(id));
        unread.sort_unstable();
        unread
    }

    /// `tip`, and what it reaches through commits that we hashed.
    pub fn proven_ancestors(&self, tip: CommitId) -> HashSet<CommitId> {
        reach(tip, &[&self.parents])
    }

    /// The same, and what a source has said that it reaches.
    pub fn ancestors(&self, tip: CommitId) -> HashSet<CommitId> {
        reach(tip, &[&self.parents, &self.left_out])
    }
}

fn reach(tip: CommitId, links: &[&HashMap<CommitId, Vec<CommitId>>]) -> HashSet<CommitId> {
    let mut found = HashSet::default();
    let mut next = vec![tip];
    while let Some(id) = next.pop() {
        if found.insert(id) {
            next.extend(links.iter().filter_map(|links| links.get(&id)).flatten());
        }
    }
    found
}
