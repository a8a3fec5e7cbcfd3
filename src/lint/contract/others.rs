//! The jobs that have no part in the split, in any workflow of the repository.

use super::Contract;
use crate::lint::exposure;
use crate::lint::jobs::local_path;
use crate::lint::{permissions, trusted};

/// Writing these changes no code and speaks for nobody, and ordinary checks of a pull request need them.
const MINOR_SCOPES: [&str; 6] = [
    "id-token",
    "copilot-requests",
    "security-events",
    "checks",
    "statuses",
    "attestations",
];
const SPLIT_IT: &str = "Split the job: run this in `patchgate execute` with `contents: read`, and write from another job. \
    `patchgate init autofix` writes that for a formatter, and `patchgate init` for an agent.";

impl Contract<'_> {
    /// Another job of the run that has the branch's code is as untrusted as the execute job.
    pub(super) fn check_bystander(&mut self, index: usize) {
        let job = &self.jobs.all[index];
        if trusted::check(job, self.policy)
            .iter()
            .any(|finding| finding.rule == "trusted-checkout")
        {
            self.findings
                .extend(permissions::check_read_only(self.jobs, index, self.policy));
        }
        if let Some(uses) = job
            .node
            .get("uses")
            .filter(|uses| local_path(uses.text()).is_none() && self.jobs.inherits(index))
        {
            self.error(
                index,
                "push-secret",
                uses.line,
                "`secrets: inherit` hands the push secret to a workflow that cannot be checked",
                "Pass each secret by name.",
            );
        }
    }

    /// One job that leaks the push secret undoes the split for all.
    pub(super) fn check_exposure(&mut self, index: usize) {
        let secrets = self.push_secret_uses(index);
        let Some((line, what)) = exposure::untrusted_step(self.jobs, index, !secrets.is_empty())
        else {
            return;
        };
        let job = &self.jobs.all[index];
        for (line, secret) in &secrets {
            let message = format!("`{}` runs {what} and gets {secret}", job.key.text());
            self.error(index, "push-secret", *line, &message, SPLIT_IT);
        }
        if secrets.is_empty()
            && let Some(token) = self.write_token(index)
        {
            let message = format!("`{}` runs {what} beside {token}", job.key.text());
            self.warn(job, "exposed-token", line, &message, SPLIT_IT);
        }
    }

    fn write_token(&self, index: usize) -> Option<String> {
        let job = &self.jobs.all[index];
        let own = match permissions::of(self.jobs, index) {
            Some((_, node)) => permissions::writes(node)
                .find(|grant| !MINOR_SCOPES.contains(&grant.scope))
                .map(|grant| format!("`{grant}`")),
            None => exposure::is_privileged(job)
                .then(|| "the default permissions, which may include writing".into()),
        };
        own.or_else(|| exposure::stored_token(job))
    }
}
