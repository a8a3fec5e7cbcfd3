//! `plan --new-pr`: a pull request that has no issue, and that later runs refresh.

use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::Store;
use patchgate_core::plan::{self, Destination, IssueNumber, Plan};
use patchgate_core::target::check_untouched;

use super::Planner;
use crate::observed::Observed;

impl Planner<'_> {
    pub(super) fn plan_standing(
        &self,
        store: &mut Store,
        open: Option<IssueNumber>,
    ) -> Result<Plan, Error> {
        let Observed { refs, branch, .. } = self.observed;
        let (start, base) = refs
            .named_or_default(self.request.base_branch.as_ref())
            .ok_or_else(plan::no_base_branch)?;
        if refs.tip(branch).is_some() && refs.record(branch).is_none() {
            let message = format!("the branch {branch} exists, and `--new-pr` did not make it");
            return Err(UsageError::new(message, "Choose another name with --branch.").into());
        }
        let destination = Destination::Standing {
            home: self.request.home.clone(),
            pull: open.map(|number| self.conversation(number)),
            branch: branch.clone(),
            base_branch: Some(start.clone()),
            replaces: refs.untouched_tip(branch),
        };
        let plan = Plan::new(store, self.plan_request(destination, base))?;
        self.check_target(store, &plan, None)?;
        check_untouched(refs, branch)?;
        Ok(plan)
    }
}
