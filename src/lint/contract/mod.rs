//! The contract between the jobs: who holds what, and who listens to whom.

mod agent;
mod events;
mod others;
mod split_job;

use std::collections::BTreeSet;
use std::rc::Rc;

use patchgate_core::policy::Policy;
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, KEY_VARIABLE, TOKEN_VARIABLE};

pub use self::split_job::SplitJob;
use super::jobs::{Jobs, Source, WorkflowJob, secret_names};
use super::roles::{self, Call, Use};
use super::yaml::Node;
use super::{Diagnostic, expression, permissions, trusted};

const OUR_VARIABLES: [&str; 3] = [TOKEN_VARIABLE, COMMENT_TOKEN_VARIABLE, KEY_VARIABLE];
/// Inputs and variables through which a trusted job gets the right to write.
const PUSH_KEYS: [&str; 7] = [
    "token",
    "comment-token",
    COMMENT_TOKEN_VARIABLE,
    "signing-key",
    "private-key",
    TOKEN_VARIABLE,
    KEY_VARIABLE,
];

pub struct Contract<'a> {
    jobs: &'a Jobs,
    policy: &'a Policy,
    calls: Vec<Vec<Call>>,
    /// In lower case.
    push_secrets: BTreeSet<String>,
    findings: Vec<Diagnostic>,
}

impl<'a> Contract<'a> {
    pub fn new(jobs: &'a Jobs, policy: &'a Policy) -> Self {
        let calls = jobs
            .all
            .iter()
            .map(|job| roles::calls(job, policy))
            .collect();
        let named = policy
            .lint
            .push_secrets
            .iter()
            .map(String::as_str)
            .chain(OUR_VARIABLES);
        let mut contract = Self {
            jobs,
            policy,
            calls,
            push_secrets: named.map(str::to_lowercase).collect(),
            findings: Vec::new(),
        };
        let found: Vec<_> = contract
            .indexes()
            .filter(|n| contract.pushes(*n))
            .flat_map(|n| contract.secrets_for_pushing(n))
            .collect();
        contract
            .push_secrets
            .extend(found.into_iter().filter(|name| name != "github_token"));
        contract
    }

    fn indexes(&self) -> std::ops::Range<usize> {
        0..self.jobs.all.len()
    }

    /// The job's parts in the split, each with its line.
    fn roles(&self, index: usize) -> Vec<(usize, Use)> {
        let calls = self.calls[index].iter();
        calls
            .filter_map(|call| Some((call.line, call.role?)))
            .collect()
    }

    fn has(&self, index: usize, wanted: Use) -> bool {
        self.calls[index]
            .iter()
            .any(|call| call.role == Some(wanted))
    }

    fn pushes(&self, index: usize) -> bool {
        self.has(index, Use::Plan) || self.has(index, Use::Publish)
    }

    /// The jobs that run together with job `index`.
    fn same_run(&self, index: usize) -> impl Iterator<Item = usize> {
        self.indexes()
            .filter(move |n| Rc::ptr_eq(&self.jobs.all[*n].entry, &self.jobs.all[index].entry))
    }

    fn is_beside_split(&self, index: usize) -> bool {
        self.same_run(index).any(|n| !self.roles(n).is_empty())
    }

    /// A job of a split workflow that holds the push secret is held to the same list, whatever it runs.
    fn is_trusted(&self, index: usize) -> bool {
        let runs_steps = self.jobs.all[index].node.get("uses").is_none();
        self.pushes(index)
            || runs_steps
                && !self.has(index, Use::Execute)
                && self.is_beside_split(index)
                && !self.push_secret_uses(index).is_empty()
    }

    /// How many jobs publish, and how many execute.
    pub fn counts(&self) -> (usize, usize) {
        [Use::Publish, Use::Execute]
            .map(|role| self.indexes().filter(|n| self.has(*n, role)).count())
            .into()
    }

    fn secrets_for_pushing(&self, index: usize) -> BTreeSet<String> {
        let job = &self.jobs.all[index];
        let mut values: Vec<&Rc<Node>> = Vec::new();
        // A composite action can take the token under any name.
        for call in &self.calls[index] {
            values.extend(PUSH_KEYS.iter().filter_map(|key| call.inputs.get(*key)));
        }
        for step in job.steps() {
            let keyed = job
                .environments(step)
                .chain(step.get("with"))
                .flat_map(|map| PUSH_KEYS.iter().filter_map(|key| map.get(key)));
            let script = step
                .get("run")
                .filter(|script| script.text().contains(TOKEN_VARIABLE));
            for value in keyed.chain(script) {
                // The secret may be one step away, in a variable.
                let mentions =
                    |name: &str| value.text().to_lowercase().contains(&name.to_lowercase());
                let variables = job.environments(step).flat_map(|map| map.pairs());
                let indirect = variables.filter(|(name, _)| {
                    ["env.", "env['", "$", "${"]
                        .iter()
                        .any(|mark| mentions(&format!("{mark}{}", name.text())))
                });
                values.extend(indirect.map(|(_, value)| value).chain([value]));
            }
        }
        let sources = values
            .into_iter()
            .flat_map(|value| self.jobs.sources(index, value));
        secret_names(sources)
    }

    fn sources(&self, index: usize) -> Vec<(usize, Source)> {
        self.jobs.all[index]
            .parts()
            .flat_map(|part| self.jobs.sources(index, part))
            .collect()
    }

    fn push_secret_uses(&self, index: usize) -> Vec<(usize, String)> {
        let describe = |(line, source)| match source {
            Source::Secret(name) if self.push_secrets.contains(&name) => {
                Some((line, format!("the push secret {}", name.to_uppercase())))
            }
            Source::AllSecrets => Some((line, "the whole `secrets` context".into())),
            _ => None,
        };
        self.sources(index)
            .into_iter()
            .filter_map(describe)
            .collect()
    }

    /// Whether nothing of the branch can have shaped a job's outputs.
    fn is_reliable(&self, index: usize, seen: &mut BTreeSet<usize>) -> bool {
        if !seen.insert(index) {
            return true;
        }
        let job = &self.jobs.all[index];
        let clean = self.is_trusted(index) || trusted::check(job, self.policy).is_empty();
        let upstream = |(_, source)| match source {
            Source::OutputOf(other) => self.is_reliable(other, seen),
            _ => true,
        };
        !self.has(index, Use::Execute) && clean && self.sources(index).into_iter().all(upstream)
    }

    pub fn check(mut self) -> Vec<Diagnostic> {
        for index in self.indexes() {
            let trusted = self.is_trusted(index);
            let untrusted = self.has(index, Use::Execute);
            for (line, role) in self.roles(index) {
                if role == Use::Unknown {
                    self.error(
                        index,
                        "both-roles",
                        line,
                        "the Action's command is missing or computed, so the job's role is unknown",
                        "Write the command out.",
                    );
                } else if role == Use::Execute && trusted {
                    self.error(
                        index,
                        "both-roles",
                        line,
                        "one job both runs branch code and holds the token",
                        "Put `execute` in a job of its own.",
                    );
                }
            }
            self.check_unknown_actions(index);
            self.check_agent_inputs(index);
            if trusted {
                self.check_trusted(index);
                self.check_awaited_workflows(index);
                self.check_own_command(index);
            }
            if untrusted {
                self.check_untrusted(index);
                self.check_own_artifact(index);
            }
            if trusted || untrusted {
                self.check_counterpart(index);
                self.check_habits(index);
                self.check_expressions(index);
            } else {
                if self.is_beside_split(index) {
                    self.check_bystander(index);
                }
                self.check_exposure(index);
            }
        }
        self.findings
    }

    fn error(&mut self, index: usize, rule: &'static str, line: usize, message: &str, fix: &str) {
        self.findings
            .push(self.jobs.all[index].error(rule, line, message, fix));
    }

    fn warn(
        &mut self,
        job: &WorkflowJob,
        rule: &'static str,
        line: usize,
        message: &str,
        fix: &str,
    ) {
        self.findings
            .push(job.error(rule, line, message, fix).into_warning());
    }

    /// A copy of the Action under another name would leave its job unchecked. Other actions take `command: publish` too.
    fn check_unknown_actions(&mut self, index: usize) {
        if !self.roles(index).is_empty() {
            return;
        }
        let job = &self.jobs.all[index];
        let executes = |step: &&Rc<Node>| {
            step.at(&["with", "command"])
                .is_some_and(|command| command.text() == "execute")
        };
        for uses in job
            .steps()
            .iter()
            .filter(executes)
            .filter_map(|step| step.get("uses"))
        {
            let message = format!(
                "`{}` is used like patchgate, but its job is not checked",
                uses.text()
            );
            self.warn(
                job,
                "unknown-action",
                uses.line,
                &message,
                "If it is patchgate, add it to `actions` under [lint] in the policy.",
            );
        }
    }

    fn check_trusted(&mut self, index: usize) {
        let jobs = self.jobs;
        let job = &jobs.all[index];
        self.findings.extend(trusted::check(job, self.policy));
        if job
            .entry
            .has_any_trigger(&["pull_request_review", "pull_request_review_comment"])
        {
            self.error(
                index,
                "review-event",
                job.key.line,
                "a trusted job starts on a review's event, which runs the pull request's own copy of the workflow",
                "Start it on `workflow_run` of a relay that has no secret, as `patchgate init` does.",
            );
        }
        for (line, source) in self.sources(index) {
            if let Source::OutputOf(other) = source
                && !self.is_reliable(other, &mut BTreeSet::new())
            {
                let message = format!(
                    "a trusted job uses outputs of `{}`, which branch code can forge",
                    jobs.all[other].key.text()
                );
                self.error(
                    index,
                    "untrusted-output",
                    line,
                    &message,
                    "Take the value from the plan job or from the event. `needs.JOB.result` is fine.",
                );
            }
        }
        if permissions::of(jobs, index).is_none() {
            self.warn(
                job,
                "default-permissions",
                job.key.line,
                "the job has the repository's default permissions, which may include writing",
                "Start the workflow with `permissions: {}`.",
            );
        }
        if let Some(runner) = job.node.get("runs-on") {
            let hosted = |label: &&str| {
                ["ubuntu-", "macos-", "windows-"]
                    .iter()
                    .any(|start| label.to_lowercase().starts_with(start))
            };
            if !matches!(&runner.names()[..], [label] if hosted(label)) {
                let fix = "Use a hosted runner, such as `ubuntu-latest`, or an ephemeral one that never runs branch code.";
                self.warn(
                    job,
                    "self-hosted",
                    runner.line,
                    "a trusted job may run on a self-hosted runner, which earlier jobs can have changed",
                    fix,
                );
            }
        }
    }

    fn check_untrusted(&mut self, index: usize) {
        let jobs = self.jobs;
        let job = &jobs.all[index];
        let fix = "Give it to the plan and publish jobs alone, on their steps.";
        for (line, what) in self.push_secret_uses(index) {
            self.error(
                index,
                "push-secret",
                line,
                &format!("the untrusted job gets {what}"),
                fix,
            );
        }
        let maps = job.steps().iter().flat_map(|step| job.environments(step));
        for (key, _) in maps
            .flat_map(|map| OUR_VARIABLES.map(|name| map.pair(name)))
            .flatten()
        {
            self.error(
                index,
                "push-secret",
                key.line,
                &format!("the untrusted job gets {}", key.text()),
                fix,
            );
        }
        for caller in jobs
            .callers(index)
            .filter_map(|job| job.caller)
            .filter(|caller| jobs.inherits(*caller))
        {
            let line = jobs.all[caller]
                .node
                .get("secrets")
                .map_or(1, |secrets| secrets.line);
            self.error(
                caller,
                "push-secret",
                line,
                "`secrets: inherit` hands every secret to a workflow with an untrusted job",
                "Pass each secret by name.",
            );
        }
        self.findings
            .extend(permissions::check_read_only(self.jobs, index, self.policy));
    }

    fn check_expressions(&mut self, index: usize) {
        for (text, is_condition) in self.jobs.all[index].parts().flat_map(|part| part.texts()) {
            if let Some((offset, cause)) = expression::first_error(text.text(), is_condition) {
                let message = format!("an expression cannot be read: {cause}");
                let fix = "Fix it; what cannot be read cannot be checked.";
                self.error(index, "unreadable", text.line_at(offset), &message, fix);
            }
        }
    }

    /// Whichever uploads last would have its patch published under the other's plan.
    fn check_own_artifact(&mut self, index: usize) {
        let Some((line, name)) = self.artifact_name(index) else {
            return;
        };
        let shares = |other: &usize| {
            *other < index
                && self
                    .artifact_name(*other)
                    .is_some_and(|(_, other)| other == name)
        };
        let Some(other) = self.same_run(index).find(shares) else {
            return;
        };
        let message = format!(
            "this job and `{}` both upload the artifact `{name}`",
            self.jobs.all[other].key.text()
        );
        let fix = "Give each its own `artifact-name`, in its plan and publish steps too.";
        self.error(index, "shared-artifact", line, &message, fix);
    }

    fn artifact_name(&self, index: usize) -> Option<(usize, String)> {
        let mut calls = self.calls[index].iter();
        let call = calls.find(|call| call.role == Some(Use::Execute))?;
        roles::artifact_name(&self.jobs.all[index], call.line)
    }

    /// Half a split means that something else now runs the code, or pushes.
    fn check_counterpart(&mut self, index: usize) {
        let job = &self.jobs.all[index];
        let triggered_by = |n: usize, event| self.jobs.all[n].entry.triggers().contains(&event);
        let in_run = |role| self.same_run(index).any(|n| self.has(n, role));
        // A run that plans a task is only woken by `workflow_run`, and makes its own artifact.
        let takes_over = |n: usize| {
            let mut calls = self.same_run(n).flat_map(|n| &self.calls[n]);
            triggered_by(n, "workflow_run") && !calls.any(|call| call.inputs.contains_key("task"))
        };
        let lacks = if triggered_by(index, "workflow_call") {
            return;
        } else if self.has(index, Use::Execute)
            && !in_run(Use::Publish)
            && !self
                .indexes()
                .any(|n| self.has(n, Use::Publish) && takes_over(n))
        {
            "publishes what this job makes"
        } else if self.has(index, Use::Publish) && !in_run(Use::Execute) && !takes_over(index) {
            "makes this job's artifact with `patchgate execute`"
        } else {
            return;
        };
        self.error(
            index,
            "no-split",
            job.key.line,
            &format!("no job {lacks}"),
            "Use patchgate on both sides. For a `workflow_run` pair, lint both files together.",
        );
    }

    fn check_habits(&mut self, index: usize) {
        let jobs = self.jobs;
        let job = &jobs.all[index];
        for (owner, (key, _)) in jobs
            .callers(index)
            .filter_map(|job| Some((job, job.node.get("strategy")?.pair("matrix")?)))
        {
            self.warn(
                owner,
                "matrix",
                key.line,
                "the legs of a matrix share their artifacts, so one pull request's code can supply another's patch",
                "Start one run for each pull request. An `artifact-name` for each leg keeps only honest legs apart.",
            );
        }
        for step in job.steps() {
            let persists = step
                .at(&["with", "persist-credentials"])
                .is_none_or(|value| !value.text().eq_ignore_ascii_case("false"));
            if let Some(uses) = step
                .get("uses")
                .filter(|uses| persists && roles::action_name(uses.text()) == "actions/checkout")
            {
                self.warn(
                    job,
                    "persisted-credentials",
                    uses.line,
                    "the checkout leaves its token on disk",
                    "Add `persist-credentials: false`.",
                );
            }
        }
    }
}
