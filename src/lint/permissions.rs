//! What a job's own token may write.

use std::fmt;
use std::rc::Rc;

use patchgate_core::policy::Policy;

use super::jobs::{Jobs, WorkflowJob};
use super::yaml::Node;
use super::{Diagnostic, expression};

pub struct Grant<'a> {
    /// Empty for `write-all`.
    pub scope: &'a str,
    level: &'a Node,
}

impl fmt::Display for Grant<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.scope.is_empty() {
            write!(f, "{}: ", self.scope)?;
        }
        f.write_str(self.level.text())
    }
}

/// The permissions that hold for a job, and the job in whose file they are written.
pub fn of(jobs: &Jobs, index: usize) -> Option<(&WorkflowJob, &Rc<Node>)> {
    jobs.callers(index).find_map(|job| {
        let node = job
            .node
            .get("permissions")
            .or(job.workflow.root.get("permissions"))?;
        Some((job, node))
    })
}

/// A level that is computed may be `write`.
pub fn writes(permissions: &Node) -> impl Iterator<Item = Grant<'_>> {
    let scopes = permissions.pairs().iter().map(|(scope, level)| Grant {
        scope: scope.text(),
        level,
    });
    scopes
        .chain([Grant {
            scope: "",
            level: permissions,
        }])
        .filter(|grant| {
            let level = grant.level.text();
            level.to_lowercase().contains("write") || !expression::spans(level).is_empty()
        })
}

pub fn check_read_only(jobs: &Jobs, index: usize, policy: &Policy) -> Vec<Diagnostic> {
    let Some((owner, permissions)) = of(jobs, index) else {
        let job = &jobs.all[index];
        return vec![job.error(
            "write-permission",
            job.key.line,
            "the untrusted job has the repository's default permissions, which may include writing",
            "Give that job `permissions: { contents: read }`.",
        )];
    };
    let finding = |grant: Grant| {
        let hint = match grant.scope {
            // It pays for a model, and writes nothing.
            "copilot-requests" => return None,
            "id-token" if policy.lint.allow_id_token => return None,
            "id-token" => {
                "If that identity can only call a model, set `allow-id-token = true` under [lint] in the policy."
            }
            _ => "Give that job `permissions: { contents: read }`.",
        };
        let message = &format!("the untrusted job has `{grant}`");
        Some(owner.error("write-permission", grant.level.line, message, hint))
    };
    writes(permissions).filter_map(finding).collect()
}
