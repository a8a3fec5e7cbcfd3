//! Objects in memory, read in batches from repositories and counted against a budget.

use std::rc::Rc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use gix_object::CommitRefIter;

use super::graph::Graph;
use super::{Commit, CommitId, HashKind, Kind, Object, ObjectId, Tree, TreeId};
use crate::error::{Failure, Result};
use crate::limits::{self, Budget};

/// Where objects come from: a folder or a server. It has no way to write.
pub trait ObjectSource {
    /// At least those of `wants` that it has.
    fn objects(&self, wants: &[(ObjectId, Kind)], budget: &mut Budget) -> Result<Vec<Object>>;
    /// Every folder of `commits`, which is not empty, if that spares asking for each level.
    fn folders(&self, _commits: &[CommitId], _budget: &mut Budget) -> Result<Vec<Object>> {
        Ok(Vec::new())
    }

    /// At least the commits that `tips`, which is not empty, reach and `stop` does not.
    fn commits(
        &self,
        tips: &[CommitId],
        stop: CommitId,
        budget: &mut Budget,
    ) -> Result<Vec<Object>>;
}

pub struct Store {
    pub hash: HashKind,
    /// The patch's, or the history's while that is being read.
    pub budget: Budget,
    /// `None` while it is in use.
    history_budget: Option<Budget>,
    pub(super) graph: Graph,
    sources: Vec<Rc<dyn ObjectSource>>,
    objects: HashMap<ObjectId, Object>,
    trees: HashMap<ObjectId, Rc<Tree>>,
    /// Objects that we computed, and that no repository is known to have.
    made: HashSet<ObjectId>,
    /// Blobs that will probably be wanted. They ride along with the next request for trees.
    pub likely: Vec<ObjectId>,
}

impl Store {
    /// Reads from each of `sources` in turn.
    pub fn new(hash: HashKind, sources: Vec<Rc<dyn ObjectSource>>) -> Self {
        let (objects, trees, made) = Default::default();
        Self {
            hash,
            budget: Budget::default(),
            history_budget: Some(Budget::for_history()),
            graph: Graph::default(),
            sources,
            objects,
            trees,
            made,
            likely: Vec::new(),
        }
    }

    pub fn has(&self, id: ObjectId) -> bool {
        id == self.hash.empty_tree() || self.objects.contains_key(&id)
    }

    /// Makes `wants` present, with one request.
    pub fn load(&mut self, wants: impl IntoIterator<Item = (ObjectId, Kind)>) -> Result<()> {
        let mut wants: Vec<_> = wants.into_iter().filter(|(id, _)| !self.has(*id)).collect();
        wants.sort_unstable();
        wants.dedup();
        if !self.likely.is_empty() && wants.iter().any(|(_, kind)| *kind == Kind::Tree) {
            let guesses = std::mem::take(&mut self.likely)
                .into_iter()
                .map(|id| (id, Kind::Blob));
            // A wrong guess spoils the request, which is then made again without any.
            match self.load(guesses.chain(wants.iter().copied()).collect::<Vec<_>>()) {
                Err(error) if error.is_not_found() => wants.retain(|(id, _)| !self.has(*id)),
                other => return other,
            }
        }
        for source in self.sources.clone() {
            // Git leaves out a wanted object that it has already met below another wanted tree.
            while !wants.is_empty() {
                let asked = wants.len();
                let objects = source.objects(&wants, &mut self.budget)?;
                self.keep(objects);
                wants.retain(|(id, _)| !self.has(*id));
                if wants.len() == asked {
                    break;
                }
            }
        }
        match wants.first() {
            Some((id, kind)) => Err(not_found(*id, *kind).into()),
            None => Ok(()),
        }
    }

    /// Makes the commits `ids` present, with one request.
    pub fn load_each_commit(&mut self, ids: impl IntoIterator<Item = CommitId>) -> Result<()> {
        self.load(ids.into_iter().map(|id| (id.0, Kind::Commit)))
    }

    /// For a walk through all folders of `commits`. What does not come is asked for later.
    pub fn expect_folders(&mut self, commits: &[CommitId]) -> Result<()> {
        if let Some(source) = self.sources.first().cloned() {
            match source.folders(commits, &mut self.budget) {
                Err(stop) if stop.is_not_found() => {}
                objects => self.keep(objects?),
            }
        }
        Ok(())
    }

    /// Runs `read` on the history's budget, so that a long history leaves the patch its own.
    pub fn reading_history<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let Some(for_history) = self.history_budget.take() else {
            return read(self);
        };
        let for_patch = std::mem::replace(&mut self.budget, for_history);
        let result = read(self);
        self.history_budget = Some(std::mem::replace(&mut self.budget, for_patch));
        result
    }

    /// Completes the graph with the commits that `tip` reaches and `stop` does not.
    pub(super) fn load_history(&mut self, tip: CommitId, stop: CommitId) -> Result<()> {
        let unread = self.graph.unread_between(tip, stop);
        if unread.is_empty() {
            return Ok(());
        }
        let mut outcome = Err(not_found(tip.0, Kind::Commit).into());
        for source in self.sources.clone() {
            outcome =
                self.reading_history(|store| source.commits(&unread, stop, &mut store.budget));
            if !outcome.as_ref().is_err_and(|error| error.is_not_found()) {
                break;
            }
        }
        self.keep(outcome?);
        self.graph.mark_read(tip, stop);
        Ok(())
    }

    fn keep(&mut self, objects: Vec<Object>) {
        for object in objects {
            if object.kind == Kind::Commit {
                let parents = CommitRefIter::from_bytes(&object.data, self.hash).parent_ids();
                self.graph
                    .insert(CommitId(object.id), parents.map(CommitId).collect());
            }
            self.objects.insert(object.id, object);
        }
    }

    /// Adds a computed object, whose bytes the caller has charged.
    pub fn add(&mut self, kind: Kind, data: impl Into<Bytes>) -> Result<ObjectId> {
        let object = Object::new(self.hash, kind, data)?;
        let id = object.id;
        if !self.objects.contains_key(&id) {
            self.keep(vec![object]);
            self.made.insert(id);
        }
        Ok(id)
    }

    fn data(&mut self, id: ObjectId, kind: Kind) -> Result<Bytes> {
        if kind == Kind::Tree && id == self.hash.empty_tree() {
            return Ok(Bytes::new());
        }
        self.load([(id, kind)])?;
        match self.objects.get(&id) {
            Some(object) if object.kind == kind => Ok(object.data.clone()),
            _ => Err(Failure::new(format!("object {id} is not a {kind}"), "Check the id.").into()),
        }
    }

    pub fn blob(&mut self, id: ObjectId) -> Result<Bytes> {
        let data = self.data(id, Kind::Blob)?;
        limits::check_file_size(data.len())?;
        Ok(data)
    }

    pub fn tree(&mut self, id: ObjectId) -> Result<Rc<Tree>> {
        let tree = self.tree_once(id)?;
        self.trees.insert(id, tree.clone());
        Ok(tree)
    }

    /// Does not keep the parsed tree. That takes twice its bytes, and a long history has many
    /// versions of a large folder.
    pub(crate) fn tree_once(&mut self, id: ObjectId) -> Result<Rc<Tree>> {
        match self.trees.get(&id) {
            Some(tree) => Ok(tree.clone()),
            None => Ok(Rc::new(Tree::parse(id, &self.data(id, Kind::Tree)?)?)),
        }
    }

    pub fn commit(&mut self, id: CommitId) -> Result<Commit> {
        Ok(Commit::parse(id, &self.data(id.0, Kind::Commit)?)?)
    }

    /// The computed objects that `root` needs. Steps of a series that left no trace stay behind.
    pub fn made_below(&mut self, root: TreeId) -> Result<Vec<Object>> {
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        let mut next = vec![root.0];
        while let Some(id) = next.pop() {
            if !self.made.contains(&id) || !seen.insert(id) {
                continue;
            }
            let Some(object) = self.objects.get(&id).cloned() else {
                continue;
            };
            if object.kind == Kind::Tree {
                next.extend(
                    self.tree(id)?
                        .entries()
                        .filter_map(|(_, entry)| entry.object())
                        .map(|(id, _)| id),
                );
            }
            found.push(object);
        }
        Ok(found)
    }
}

pub fn not_found(id: ObjectId, kind: Kind) -> Failure {
    Failure::not_found(
        format!("the repository does not have {kind} {id}"),
        "Check the id. In a shallow or partial clone, fetch that commit with its files first.",
    )
}
