//! A writer's word that one held or refused patch may be pushed.
//!
//! A branch's CI runs with the repository's secrets. So code that a model wrote from a stranger's
//! words is held until a writer has read it, even if it passes every rule.

use serde::{Deserialize, Serialize};

use super::{PinnedThread, Plan, RunId};
use crate::git::CommitId;
use crate::patch::PatchDigest;
use crate::policy::Hold;

impl Plan {
    /// Whether passing the rules is not enough for a push.
    pub fn needs_approval(&self) -> bool {
        match self.policy.commit.hold {
            Hold::OutsideIssue => self.is_outside_issue,
            Hold::Always => true,
            Hold::Never => false,
        }
    }

    pub fn is_held(&self) -> bool {
        self.needs_approval() && self.approval.is_none()
    }
}

/// It holds for the plan's base alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub digest: PatchDigest,
    /// A login with write access.
    pub by: String,
}

/// The patch that a comment of ours shows. It approves nothing: it only says on which base
/// a digest was read, and which run has the patch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub digest: PatchDigest,
    pub base: CommitId,
    pub merge: Option<CommitId>,
    pub run: Option<RunId>,
    /// Those of that run's task, so that an approval posts its replies.
    pub threads: Vec<PinnedThread>,
}
