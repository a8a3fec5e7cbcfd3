//! `plan --new-pr`: a pull request that has no issue, and that later runs refresh.

use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::Store;
use patchgate_core::plan::{self, Destination, Plan};
use patchgate_core::target;

use super::Planner;
use crate::conversation::{self, Pull};
use crate::observed::Observed;

impl Planner<'_> {
    pub(super) fn plan_standing(&self, store: &mut Store, pulls: &[Pull]) -> Result<Plan, Error> {
        let Observed { refs, branch, .. } = self.observed;
        let (start, base) = refs
            .named_or_default(self.request.base_branch.as_ref())
            .ok_or_else(plan::no_base_branch)?;
        if refs.tip(branch).is_some() && refs.record(branch).is_none() {
            let message = format!("the branch {branch} exists, and `--new-pr` did not make it");
            return Err(UsageError::new(message, "Choose another name with --branch.").into());
        }
        let closed = conversation::closed(pulls);
        let replaces = target::replaceable_tip(store, refs, branch, base, &closed)?;
        let open = self.observed.place.number();
        let destination = Destination::Standing {
            home: self.request.home.clone(),
            pull: open.map(|number| self.conversation(number)),
            branch: branch.clone(),
            base_branch: Some(start.clone()),
            replaces,
            closed: Some(closed.len()),
        };
        let plan = Plan::new(store, self.plan_request(destination, base))?;
        self.check_target(store, &plan, None)?;
        target::check_untouched(refs, branch, replaces)?;
        Ok(plan)
    }
}
