//! Which attempt at an issue this is. Each has its own branch, and its own pull request.

use octocrab::params::State;
use patchgate_core::error::{Error, Result, UsageError};
use patchgate_core::finding::Finding;
use patchgate_core::git::{Branch, Commit, Refs, Store, history};
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::Pull;

use super::Planner;

/// Each costs a request.
const MAX_ATTEMPTS: usize = 20;

pub(crate) struct Attempt {
    pub branch: Branch,
    /// This attempt's.
    pub open: Option<Pull>,
    /// Those before it, oldest first.
    pub closed: Vec<Pull>,
}

impl Planner {
    /// The first branch of `NAME`, `NAME-2` and so on that has no pull request, or an open one.
    pub(super) fn attempt(&self, issue: IssueNumber) -> Result<Attempt, Error> {
        let name = self.branch.replace("{number}", &issue.to_string());
        let mut closed = Vec::new();
        for count in 1..=MAX_ATTEMPTS {
            let branch = named(&if count == 1 {
                name.clone()
            } else {
                format!("{name}-{count}")
            })?;
            let pulls = self
                .api
                .pulls_from(&self.api.repository, &branch, State::All)?;
            match pulls
                .into_iter()
                .max_by_key(|pull| (pull.is_open(), pull.number.0))
            {
                Some(pull) if !pull.is_open() => closed.push(pull),
                open => {
                    return Ok(Attempt {
                        branch,
                        open,
                        closed,
                    });
                }
            }
        }
        let message = format!("{MAX_ATTEMPTS} pull requests for issue #{issue} were closed");
        Err(Finding::target(
            message,
            "Fix it by hand, or choose another name with `--branch`.",
        )
        .into())
    }
}

pub(super) fn named(name: &str) -> Result<Branch, UsageError> {
    Branch::from_flag(name).map_err(|cause| UsageError::new(cause, "Check --branch."))
}

impl Attempt {
    /// The commit of a run that died between its push and its pull request. Anyone who may push can
    /// write our trailer, but gains by it only a pull request that they could open themselves.
    pub(super) fn orphan(
        &self,
        store: &mut Store,
        refs: &Refs,
        base_branch: Option<&Branch>,
    ) -> Result<Option<Commit>> {
        let (Some(tip), None, Some((_, base_tip))) = (
            refs.tip(&self.branch),
            &self.open,
            refs.named_or_default(base_branch),
        ) else {
            return Ok(None);
        };
        let commit = store.commit(tip)?;
        let is_orphan = match commit.parents[..] {
            [parent] if commit.patch_digest().is_some() => {
                history::is_ancestor(store, parent, base_tip)?
                    && !history::is_ancestor(store, tip, base_tip)?
            }
            _ => false,
        };
        Ok(is_orphan.then_some(commit))
    }
}
