//! A repository in a folder or on a server, for reading.

use patchgate_core::error::Failure;
use patchgate_core::git::{Branch, CommitId, ObjectSource, Refs};

pub trait Repository: ObjectSource {
    /// At least `branches`, those below them such as `a/b` for `a`, and the default one.
    fn refs(&self, branches: &[Branch]) -> Result<Refs, Failure>;

    /// Where `branch` is now.
    fn tip(&self, branch: &Branch) -> Result<Option<CommitId>, Failure> {
        Ok(self.refs(std::slice::from_ref(branch))?.tip(branch))
    }
}
