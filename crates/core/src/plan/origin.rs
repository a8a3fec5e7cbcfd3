//! Which plan an artifact was made for.
//!
//! The legs of a matrix can overwrite each other's artifact, and an empty patch fits every plan. This
//! catches that honest mistake. Hostile code can write any origin, so it can only refuse.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{IssueNumber, Plan};
use crate::finding::{Finding, RuleId};
use crate::git::{Branch, CommitId};

/// A stored format. A run without a plan knows only its base.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    base: CommitId,
    branch: Option<Branch>,
    number: Option<IssueNumber>,
    profile: Option<String>,
    /// Tells apart the plans of a run that was started again.
    #[serde(skip_serializing_if = "Option::is_none")]
    round: Option<u32>,
    /// The plan has a task, and the command was not given it. So no feedback is dealt with.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacked_task: bool,
}

impl Origin {
    pub fn of(plan: &Plan) -> Self {
        let destination = &plan.destination;
        Self {
            base: plan.base,
            branch: destination.branch().cloned(),
            number: destination.conversation().map(|on| on.number),
            profile: plan.profile.clone(),
            round: plan.task.as_ref().map(|task| task.start.round),
            lacked_task: false,
        }
    }

    /// Only what both sides know is compared.
    pub fn check(&self, plan: &Plan) -> Result<(), Finding> {
        fn differ<T: PartialEq>(a: &Option<T>, b: &Option<T>) -> bool {
            a.is_some() && b.is_some() && a != b
        }
        let own = Self::of(plan);
        // One workflow may approve the patch of another, and a dry run may try any profile.
        let needs_profile = plan.approval.is_none() && own.branch.is_some();
        if self.base != own.base
            || differ(&self.branch, &own.branch)
            || differ(&self.number, &own.number)
            || needs_profile && differ(&self.profile, &own.profile)
            || plan.approval.is_none() && differ(&self.round, &own.round)
        {
            let message = format!("the artifact was made for {self}, and not for {own}");
            let hint = "Pass the base or the plan that `execute` had. If several jobs of a run upload one, give each its own `artifact-name`.";
            return Err(Finding::new(RuleId::BASE_MISMATCH, message, hint));
        }
        Ok(())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.branch.as_ref().map(|name| format!("branch {name}")),
            self.number.map(|number| format!("number {number}")),
            self.round.map(|round| format!("round {round}")),
            self.profile
                .as_ref()
                .map(|name| format!("profile {name:.100}")),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        write!(f, "{}", self.base.short())?;
        if !parts.is_empty() {
            write!(f, " ({})", parts.join(", "))?;
        }
        Ok(())
    }
}
