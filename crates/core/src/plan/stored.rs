//! A plan as JSON. It is a stored format: these types must keep reading what they wrote.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize, Serializer};

use super::{
    Approval, Delivery, Destination, Home, IssueNumber, PathSet, Plan, RepoName, RunId, Survey,
    Task, Unlocks,
};
use crate::error::UsageError;
use crate::git::{Branch, CommitId, Identity};
use crate::growth::History;
use crate::policy::{Matchers, Policy};

/// Each version reads the fields of the ones before.
const VERSION: u32 = 3;
const PASS_IT_ON: &str = "Pass the output of `patchgate plan` unchanged. In a workflow, check that the plan job succeeded.";

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredPlan {
    version: u32,
    base: CommitId,
    merge: Option<CommitId>,
    conflicts: Option<bool>,
    target: Option<StoredTarget>,
    subject: Option<StoredSubject>,
    delivery: Delivery,
    message: Option<String>,
    author: Option<Identity>,
    policy_source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<String>,
    policy: Policy,
    scope: StoredScope,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Task>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<Approval>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredTarget {
    branch: Branch,
    create: bool,
    base_branch: Option<Branch>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replaces: Option<CommitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    closed: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredSubject {
    server: String,
    repository: RepoName,
    kind: SubjectKind,
    number: Option<IssueNumber>,
    fork: Option<RepoName>,
    run: Option<RunId>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SubjectKind {
    PullRequest,
    Issue,
    Standing,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StoredScope {
    pull_request_paths: Option<PathSet>,
    unlocked: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unlocked_files: Option<PathSet>,
    #[serde(skip_serializing_if = "Survey::is_empty")]
    survey: Survey,
    /// Repeats the subject's number.
    issue: Option<IssueNumber>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    outside_issue: bool,
    policy_file: Option<String>,
    history: History,
}

impl Plan {
    pub fn parse(json: &str) -> Result<Self, UsageError> {
        if json.trim().is_empty() {
            let hint = "In a workflow, check that the plan job succeeded and has `plan` among its `outputs`. The runner also drops an output that holds the value of a secret.";
            return Err(UsageError::new("the plan is empty", hint));
        }
        let unreadable =
            |error| UsageError::new(format!("cannot read the plan: {error}"), PASS_IT_ON);
        let Versioned { version } = serde_json::from_str(json).map_err(unreadable)?;
        if !(1..=VERSION).contains(&version) {
            return Err(UsageError::new(
                format!("the plan has version {version}, and this release reads 1 to {VERSION}"),
                "Use the same release of patchgate in every job.",
            ));
        }
        let stored: StoredPlan = serde_json::from_str(json).map_err(unreadable)?;
        super::validate(&stored.policy, stored.message.as_deref())?;
        Ok(Self {
            base: stored.base,
            merge: stored.merge,
            conflicts: stored.conflicts,
            destination: destination(stored.target, stored.subject)?,
            delivery: stored.delivery,
            message: stored.message,
            author: stored.author,
            matchers: Matchers::new(&stored.policy, stored.scope.policy_file.as_deref())?,
            policy: stored.policy,
            policy_source: stored.policy_source,
            profile: stored.profile,
            policy_file: stored.scope.policy_file,
            pull_request_paths: stored.scope.pull_request_paths,
            unlocks: Unlocks {
                classes: stored.scope.unlocked,
                files: stored.scope.unlocked_files,
            },
            survey: stored.scope.survey,
            approval: stored.approval,
            is_outside_issue: stored.scope.outside_issue,
            history: stored.scope.history,
            task: stored.task,
            warnings: Vec::new(),
        })
    }
}

fn destination(
    target: Option<StoredTarget>,
    subject: Option<StoredSubject>,
) -> Result<Destination, UsageError> {
    let Some(StoredTarget {
        branch,
        create,
        base_branch,
        replaces,
        closed,
    }) = target
    else {
        return Ok(Destination::DryRun);
    };
    let Some(subject) = subject else {
        return Ok(Destination::Branch {
            branch,
            base_branch,
            create,
        });
    };
    let home = Home {
        server: subject.server,
        repository: subject.repository,
        run: subject.run,
    };
    let conversation = subject
        .number
        .map(|number| home.clone().conversation(number));
    match (subject.kind, conversation) {
        (SubjectKind::PullRequest, Some(pull)) => Ok(Destination::PullRequest {
            pull,
            branch,
            base_branch,
            fork: subject.fork,
        }),
        (SubjectKind::Issue, Some(issue)) => Ok(Destination::NewPullRequest {
            issue,
            branch,
            base_branch,
        }),
        (SubjectKind::Standing, pull) => Ok(Destination::Standing {
            home,
            pull,
            branch,
            base_branch,
            replaces,
            closed,
        }),
        (_, None) => Err(UsageError::new(
            "the plan's subject has no number",
            PASS_IT_ON,
        )),
    }
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored(self.task.clone()).serialize(serializer)
    }
}

impl Plan {
    /// All that judging needs. The ids of a task can be many.
    pub fn without_task(&self) -> impl Serialize {
        self.stored(None)
    }

    fn stored(&self, task: Option<Task>) -> StoredPlan {
        let destination = &self.destination;
        let (kind, replaces, closed) = match destination {
            Destination::Standing {
                replaces, closed, ..
            } => (SubjectKind::Standing, *replaces, *closed),
            Destination::NewPullRequest { .. } => (SubjectKind::Issue, None, None),
            _ => (SubjectKind::PullRequest, None, None),
        };
        let target = destination.branch().map(|branch| StoredTarget {
            branch: branch.clone(),
            create: destination.creates_branch(),
            base_branch: destination.base_branch().cloned(),
            replaces,
            closed,
        });
        let subject = destination.home().map(|home| StoredSubject {
            server: home.server,
            repository: home.repository,
            kind,
            number: destination.conversation().map(|on| on.number),
            fork: destination.fork().cloned(),
            run: home.run,
        });
        StoredPlan {
            version: VERSION,
            base: self.base,
            merge: self.merge,
            conflicts: self.conflicts,
            target,
            subject,
            delivery: self.delivery.clone(),
            message: self.message.clone(),
            author: self.author.clone(),
            policy_source: self.policy_source.clone(),
            profile: self.profile.clone(),
            policy: self.policy.clone(),
            scope: StoredScope {
                pull_request_paths: self.pull_request_paths.clone(),
                unlocked: self.unlocks.classes.clone(),
                unlocked_files: self.unlocks.files.clone(),
                survey: self.survey.clone(),
                issue: destination.issue(),
                outside_issue: self.is_outside_issue,
                policy_file: self.policy_file.clone(),
                history: self.history.clone(),
            },
            task,
            approval: self.approval.clone(),
        }
    }
}
