//! Finding the policy in a repository.
//!
//! A pull request that could bring its own policy would grant itself anything. So the policy is
//! read from the default branch, never from the branch that is being fixed.

use bstr::ByteSlice;

use super::{POLICY_PATH, Policy};
use crate::error::{Error, Stop, UsageError};
use crate::finding::Cause;
use crate::git::{CommitId, Refs, Store, TreeId, tree};
use crate::text;

#[derive(Clone)]
pub struct LoadedPolicy {
    pub policy: Policy,
    /// Where it came from, in words.
    pub source: String,
    /// Its path in the repository, if it is kept there under another name than the usual one.
    pub file: Option<String>,
}

impl LoadedPolicy {
    pub fn defaults(reason: &str) -> Self {
        Self {
            policy: Policy::default(),
            source: format!("built-in defaults; {reason}"),
            file: None,
        }
    }

    /// From the first of `sources` whose objects are at hand, which in a partial clone some are not.
    pub fn find(store: &mut Store, sources: &[PolicySource]) -> Result<Self, Error> {
        let mut not_found = None;
        for source in sources {
            match source.read(store) {
                Err(Error::Stop(Stop::Failed(failure))) if failure.is(Cause::NotFound) => {
                    not_found = Some(failure)
                }
                other => return other,
            }
        }
        match not_found {
            Some(failure) => Err(failure.context(format!("cannot read {POLICY_PATH}")).into()),
            None => Ok(Self::defaults("the repository has no default branch")),
        }
    }
}

/// A commit that may hold the policy, and what to call it.
pub struct PolicySource {
    pub name: String,
    pub commit: CommitId,
}

impl PolicySource {
    pub fn default_branch(refs: &Refs) -> Option<Self> {
        Some(Self {
            name: refs.default.as_ref()?.to_string(),
            commit: refs.default_tip()?,
        })
    }

    fn read(&self, store: &mut Store) -> Result<LoadedPolicy, Error> {
        let place = format!("{} ({})", self.name, self.commit.short());
        let root = store.commit(self.commit)?.tree;
        let Some(entry) = tree::lookup(store, root, POLICY_PATH.as_bytes())? else {
            // Falling back to the defaults would quietly ignore what the maintainer wrote.
            if let Some(name) = name_in_other_case(store, root)? {
                let message = format!("the policy on {place} is named `{name}`");
                return Err(
                    UsageError::new(message, format!("Rename it to {POLICY_PATH}.")).into(),
                );
            }
            return Ok(LoadedPolicy::defaults(&format!(
                "no {POLICY_PATH} on {place}"
            )));
        };
        let source = format!("{POLICY_PATH} on {place}");
        if !entry.mode.is_regular() {
            let message = format!("{source} is not a regular file");
            return Err(UsageError::new(message, "Replace it with the file itself.").into());
        }
        let policy = Policy::parse(&text::document(&store.blob(entry.id)?, &source)?, &source)?;
        Ok(LoadedPolicy {
            policy,
            source,
            file: None,
        })
    }
}

fn name_in_other_case(store: &mut Store, root: TreeId) -> Result<Option<String>, Stop> {
    let (folder, file) = tree::split(POLICY_PATH.as_bytes());
    let Some(folder) = tree::lookup(store, root, folder)?.filter(|entry| entry.is_folder()) else {
        return Ok(None);
    };
    let folder = store.tree(folder.id)?;
    let twin = folder
        .entries()
        .find(|(name, _)| name.eq_ignore_ascii_case(file));
    Ok(twin.map(|(name, _)| name.as_bstr().to_string()))
}
