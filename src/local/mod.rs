//! A repository in a folder.
//!
//! Its configuration can name programs: hooks, filters, a file system monitor. Only objects and refs
//! are touched here, and there is no work tree or index, so none of them can run.

mod log;
pub mod passed_over;
mod writer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use patchgate_core::error::{Error, Failure, Result, UsageError, causes};
use patchgate_core::git::{
    self, Branch, CommitId, HashKind, Kind, Object, ObjectId, ObjectSource, Refs, Store,
};
use patchgate_core::limits::{self, Budget};
use patchgate_core::policy::{LoadedPolicy, POLICY_PATH, PolicySource};
use patchgate_forge::repository::Repository;

pub use self::writer::LocalWriter;

pub struct Local {
    repo: gix::Repository,
}

impl Local {
    /// The repository that holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self, UsageError> {
        let Ok(absolute) = folder.canonicalize() else {
            return Self::open(folder);
        };
        let holds_one = |dir: &&Path| {
            dir.join(".git").exists() || dir.join("objects").is_dir() && dir.join("HEAD").is_file()
        };
        Self::open(absolute.ancestors().find(holds_one).unwrap_or(folder))
    }

    pub fn open(folder: &Path) -> Result<Self, UsageError> {
        // CI checkouts often belong to another user, and no setting of theirs is ever run here.
        let options = gix::open::Options::isolated().with_enforced_trust(gix::sec::Trust::Full);
        let mut repo = gix::open_opts(folder, options).map_err(|error| {
            UsageError::new(
                format!("cannot open a Git repository at {}: {}", folder.display(), causes(&error)),
                "Run inside a Git checkout, or name one. In a workflow, check out with Git installed.",
            )
        })?;
        // A replace ref would show us another object than the one that is pushed onto.
        repo.objects.ignore_replacements = true;
        Ok(Self { repo })
    }

    pub fn hash(&self) -> HashKind {
        self.repo.object_hash()
    }

    pub fn store(self: &Rc<Self>) -> Store {
        Store::new(self.hash(), vec![self.clone()])
    }

    pub fn work_tree(&self) -> Option<&Path> {
        self.repo.workdir()
    }

    pub fn git_dir(&self) -> &Path {
        self.repo.git_dir()
    }

    pub fn common_dir(&self) -> &Path {
        self.repo.common_dir()
    }

    /// The commit that `rev` names; `flag` is for the error.
    pub fn resolve(&self, rev: &str, flag: &str) -> Result<CommitId, UsageError> {
        let commit = self
            .repo
            .rev_parse_single(rev)
            .ok()
            .and_then(|id| id.object().ok()?.peel_to_commit().ok());
        commit.map(|commit| CommitId(commit.id)).ok_or_else(|| {
            UsageError::new(
                format!("{flag} `{rev}` is not a commit in this repository"),
                "Check the name, or get the commit with `git fetch origin ID`. A new repository needs a first commit.",
            )
        })
    }

    /// A clone's view of the default branch: the local branch, else the remote-tracking one.
    pub fn default_branch(&self) -> Option<(String, CommitId)> {
        let named = self.link("refs/remotes/origin/HEAD");
        let named =
            named.and_then(|name| Branch::new(name.strip_prefix("refs/remotes/origin/")?).ok());
        let bare_head = self.head().filter(|_| self.repo.is_bare());
        named
            .into_iter()
            .chain(bare_head)
            .chain(Branch::usual_defaults())
            .find_map(|branch| {
                if let Some(id) = self.read_ref(&branch.full_name()).ok()? {
                    return Some((branch.to_string(), id));
                }
                let tracking = format!("origin/{branch}");
                let id = self.read_ref(&format!("refs/remotes/{tracking}")).ok()??;
                Some((tracking, id))
            })
    }

    /// Where a clone's policy is: on its default branch, else in the base commit.
    pub fn policy_sources(&self, base: CommitId) -> Vec<PolicySource> {
        let base = ("the base commit".to_owned(), base);
        let places = self.default_branch().into_iter().chain([base]);
        places
            .map(|(name, commit)| PolicySource { name, commit })
            .collect()
    }

    /// For a decision that only warns, which a policy that a partial clone lacks need not stop.
    pub fn policy_or_defaults(self: &Rc<Self>, base: CommitId) -> Result<LoadedPolicy, Error> {
        match LoadedPolicy::find(&mut self.store(), &self.policy_sources(base)) {
            Err(Error::Stop(stop)) if stop.is_not_found() => Ok(LoadedPolicy::defaults(&format!(
                "this clone has not fetched {POLICY_PATH}"
            ))),
            other => other,
        }
    }

    pub fn has(&self, id: ObjectId) -> bool {
        self.repo.has_object(id)
    }

    /// Whatever its size, unlike through a [`Store`].
    pub fn blob(&self, id: ObjectId) -> Option<Vec<u8>> {
        Some(self.repo.find_blob(id).ok()?.take_data())
    }

    /// Every ref that names an object, by its full name.
    pub fn all_refs(&self) -> BTreeMap<String, CommitId> {
        let mut refs = BTreeMap::new();
        if let Ok(references) = self.repo.references() {
            for reference in references.all().into_iter().flatten().flatten() {
                let name = reference.name().as_bstr().to_string();
                refs.extend(reference.try_id().map(|id| (name, CommitId(id.detach()))));
            }
        }
        refs
    }

    /// The folders of the main work tree and of every linked one.
    pub fn work_trees(&self) -> Vec<PathBuf> {
        let linked = self.repo.worktrees().unwrap_or_default();
        let main = self
            .repo
            .main_repo()
            .ok()
            .and_then(|main| main.workdir().map(PathBuf::from));
        linked
            .iter()
            .flat_map(|tree| tree.base())
            .chain(main)
            .collect()
    }

    pub fn has_origin(&self) -> bool {
        self.repo
            .config_snapshot()
            .string("remote.origin.url")
            .is_some()
    }

    fn head(&self) -> Option<Branch> {
        Branch::from_full_name(self.link("HEAD")?.as_bytes())
    }

    /// What a symbolic ref points at.
    fn link(&self, name: &str) -> Option<String> {
        let reference = self.repo.try_find_reference(name).ok()??;
        reference
            .target()
            .try_name()
            .map(|name| name.as_bstr().to_string())
    }

    fn read_ref(&self, name: &str) -> Result<Option<CommitId>, Failure> {
        let action = || format!("read {name}");
        let found = self
            .repo
            .try_find_reference(name)
            .map_err(|error| Failure::io(action(), &error))?;
        // The search also tries the name below `refs/tags/` and others.
        let Some(mut reference) = found.filter(|reference| reference.name().as_bstr() == name)
        else {
            return Ok(None);
        };
        reference
            .peel_to_id()
            .map(|id| Some(CommitId(id.detach())))
            .map_err(|error| Failure::io(action(), &error))
    }

    fn branches_below(&self, folders: &[Branch]) -> Result<Vec<Branch>, Failure> {
        let failed = |error: gix::Error| Failure::io("list the branches", &error);
        let references = self.repo.references().map_err(failed)?;
        let all = references.local_branches().map_err(failed)?.flatten();
        Ok(all
            .filter_map(|reference| Branch::from_full_name(reference.name().as_bstr()))
            .filter(|branch| {
                branch
                    .folders()
                    .iter()
                    .any(|folder| folders.contains(folder))
            })
            .collect())
    }

    fn checked_out(&self) -> Result<Vec<Branch>, Failure> {
        let failed = |error: gix::Error| Failure::io("list the remote's work trees", &error);
        let main = self.repo.main_repo().map_err(failed)?;
        let mut heads = vec![];
        if !main.is_bare() {
            heads.push(main.git_dir().join("HEAD"));
        }
        heads.extend(
            main.worktrees()
                .map_err(failed)?
                .iter()
                .map(|tree| tree.git_dir().join("HEAD")),
        );
        let branch = |file| {
            Branch::from_full_name(
                std::fs::read(file)
                    .ok()?
                    .strip_prefix(b"ref: ")?
                    .trim_ascii(),
            )
        };
        Ok(heads.into_iter().filter_map(branch).collect())
    }

    /// `ids`, less those that a shallow clone has cut off. As for Git, its history ends there.
    fn present(&self, ids: &[CommitId]) -> Result<Vec<ObjectId>, Failure> {
        let (present, absent): (Vec<_>, Vec<_>) = ids
            .iter()
            .map(|id| id.0)
            .partition(|id| id.kind() == self.hash() && self.repo.has_object(id));
        let shallow = self.repo.shallow_commits().ok().flatten();
        let is_cut_off = |id: &ObjectId| {
            let children = shallow.iter().flat_map(|list| list.iter());
            children
                .filter_map(|child| self.repo.find_commit(*child).ok())
                .any(|child| child.parent_ids().any(|parent| parent == *id))
        };
        match absent.iter().find(|id| !is_cut_off(id)) {
            Some(id) => Err(git::not_found(*id, Kind::Commit)),
            None => Ok(present),
        }
    }

    fn object(&self, id: ObjectId, budget: &mut Budget) -> Result<Option<Object>> {
        let failed = |error: gix::Error| Failure::io(format!("read object {id}"), &error);
        if id.kind() != self.hash() {
            return Ok(None);
        }
        let Some(header) = self.repo.try_find_header(id).map_err(failed)? else {
            return Ok(None);
        };
        let size = usize::try_from(header.size()).unwrap_or(usize::MAX);
        limits::check_file_size(size)?;
        budget.charge_object(size)?;
        let object = self.repo.try_find_object(id).map_err(failed)?;
        Ok(object.map(|object| Object {
            id,
            kind: object.kind,
            data: object.data.as_slice().to_vec().into(),
        }))
    }
}

impl ObjectSource for Local {
    fn objects(&self, wants: &[(ObjectId, Kind)], budget: &mut Budget) -> Result<Vec<Object>> {
        wants
            .iter()
            .filter_map(|(id, _)| self.object(*id, budget).transpose())
            .collect()
    }

    fn commits(
        &self,
        tips: &[CommitId],
        stop: CommitId,
        budget: &mut Budget,
    ) -> Result<Vec<Object>> {
        let tips = self.present(tips)?;
        let stop = self.present(&[stop])?;
        let failed = |error: gix::Error| Failure::io("walk the history", &error);
        let mut commits = Vec::new();
        for step in self
            .repo
            .rev_walk(tips)
            .with_hidden(stop)
            .all()
            .map_err(failed)?
        {
            commits.extend(self.object(step.map_err(failed)?.id, budget)?);
        }
        Ok(commits)
    }
}

impl Repository for Local {
    fn refs(&self, branches: &[Branch]) -> Result<Refs, Failure> {
        let mut refs = Refs::default();
        // In a work tree, HEAD is merely what is checked out.
        let head = self.head().into_iter();
        let usual = Branch::usual_defaults().into_iter();
        let defaults: Vec<_> = if self.repo.is_bare() {
            head.chain(usual).collect()
        } else {
            usual.chain(head).collect()
        };
        let below = self.branches_below(branches)?;
        for branch in branches.iter().chain(&below).chain(&defaults) {
            refs.tips.extend(
                self.read_ref(&branch.full_name())?
                    .map(|id| (branch.clone(), id)),
            );
            if self.link(&branch.full_name()).is_some() {
                refs.held
                    .insert(branch.clone(), "is an alias of another branch");
            }
        }
        refs.default = defaults
            .into_iter()
            .find(|branch| refs.tips.contains_key(branch));
        refs.held.extend(
            self.checked_out()?
                .into_iter()
                .map(|branch| (branch, "is checked out in the remote")),
        );
        Ok(refs)
    }
}
