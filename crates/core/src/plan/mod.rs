//! The plan: everything that `publish` trusts, as one value.
//!
//! The job that runs the branch's code writes the artifact, so nothing in there can be believed.
//! The target, base, policy, grants and author are therefore pinned here, before that job starts.
//! A patch that names another base is refused; it never moves the plan's.

mod access;
mod approval;
mod destination;
mod maker;
mod origin;
mod path_set;
mod pull_paths;
pub(crate) mod rounds;
mod stored;
mod survey;
mod task;
mod usage;

pub use self::access::{Access, Unlocks};
pub use self::approval::{Approval, Offer};
pub use self::destination::{
    Conversation, Delivery, Destination, Home, IssueNumber, OnMoved, RepoName, RunId, Signing,
};
pub use self::origin::Origin;
pub use self::path_set::PathSet;
pub use self::survey::{Survey, SurveyDepth};
pub use self::task::{Cursor, PinnedThread, Start, Task};
pub use self::usage::Usage;
use crate::error::{Error, Result, Stop, UsageError, Warning};
use crate::finding::Cause;
use crate::finding::Finding;
use crate::git::history::Range;
use crate::git::{CommitId, Identity, Store, merge_commits};
use crate::growth::History;
use crate::hint::Hint;
use crate::policy::{self, Glob, LoadedPolicy, Matchers, Policy, PolicySource};

pub struct Plan {
    /// The commit that the patch applies to, and the lease.
    pub base: CommitId,
    /// The second parent of a merge round.
    pub merge: Option<CommitId>,
    /// Whether the pull request conflicts with its base branch, where that is known.
    pub conflicts: Option<bool>,
    pub destination: Destination,
    pub delivery: Delivery,
    pub message: Option<String>,
    /// `None` is the Actions bot.
    pub author: Option<Identity>,
    pub policy: Policy,
    /// Where the policy came from, in words.
    pub policy_source: String,
    /// It is laid over `policy` already.
    pub profile: Option<String>,
    /// The pull request's areas or files, as the policy chooses. `None` adds no limit of its own.
    pub pull_request_paths: Option<PathSet>,
    pub unlocks: Unlocks,
    pub survey: Survey,
    pub history: History,
    /// Set by `plan --task`.
    pub task: Option<Task>,
    /// Set by `plan --approve`.
    pub approval: Option<Approval>,
    /// The issue's author is neither a writer nor trusted. Asked only if the policy holds for that.
    pub is_outside_issue: bool,
    /// From making the plan. They are not stored with it.
    pub warnings: Vec<Warning>,
    /// A policy file in the repository other than the usual one.
    policy_file: Option<String>,
    matchers: Matchers,
}

/// What a plan is made from.
pub struct PlanRequest {
    pub base: CommitId,
    pub destination: Destination,
    /// The tip of the base branch, if there is one.
    pub base_tip: Option<CommitId>,
    pub merge: Option<MergeChoice>,
    pub delivery: Delivery,
    pub overrides: Overrides,
    /// Where to look for the policy, best first, unless `overrides` has one.
    pub policy_sources: Vec<PolicySource>,
    pub opener: Opener,
    pub survey: SurveyDepth,
}

/// Who opened the pull request, by the forge's word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Opener {
    /// The token's owner, with our marker in the body.
    Us,
    TokenOwner,
    /// Also when there is no pull request.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub enum MergeChoice {
    Tip,
    TipIfConflicts,
    Commit(CommitId),
}

/// The flags that are laid over the policy.
#[derive(Clone, Default)]
pub struct Overrides {
    pub policy: Option<LoadedPolicy>,
    pub profile: Option<String>,
    pub allow: Vec<Glob>,
    pub grant: Vec<String>,
    pub max_net_lines: Option<u32>,
    pub message: Option<String>,
    pub author: Option<Identity>,
}

impl Plan {
    /// Every command makes its plan here, so a dry run decides as the real one will.
    pub fn new(store: &mut Store, request: PlanRequest) -> Result<Self, Error> {
        let mut plan = Self::draft(store, &request)?;
        if request.survey == SurveyDepth::WholeTree {
            let commits = Vec::from_iter(request.base_tip.into_iter().chain([request.base]));
            store.reading_history(|store| store.expect_folders(&commits))?;
        }
        store.reading_history(|store| plan.survey_base(store, request.survey))?;
        let unmerged_tip = store
            .reading_history(|store| plan.read_history(store, request.base_tip, request.opener))?;
        plan.merge = match request.merge {
            Some(MergeChoice::Commit(id)) => Some(id),
            Some(MergeChoice::Tip) => unmerged_tip,
            Some(MergeChoice::TipIfConflicts) if plan.conflicts == Some(true) => unmerged_tip,
            Some(MergeChoice::TipIfConflicts) | None => None,
        };
        Ok(plan)
    }

    /// Reads only the policy. That is enough to learn that there is no work, and never to judge by.
    pub fn draft(store: &mut Store, request: &PlanRequest) -> Result<Self, Error> {
        let overrides = request.overrides.clone();
        let LoadedPolicy {
            mut policy,
            mut source,
            file,
        } = match overrides.policy {
            Some(named) => named,
            None => LoadedPolicy::find(store, &request.policy_sources)?,
        };
        if let Some(name) = &overrides.profile {
            policy = policy.with_profile(name, &source)?;
            source += &format!(", profile {name}");
        }
        policy.footprint.allow.extend(overrides.allow);
        policy.grant.extend(overrides.grant);
        if let Some(lines) = overrides.max_net_lines {
            policy.growth.net_lines = lines;
        }
        validate(&policy, overrides.message.as_deref())?;

        Ok(Self {
            base: request.base,
            merge: None,
            conflicts: None,
            destination: request.destination.clone(),
            delivery: request.delivery.clone(),
            message: overrides.message,
            author: overrides.author.or(policy.commit.author.clone()),
            matchers: Matchers::new(&policy, file.as_deref())?,
            policy,
            policy_source: source,
            profile: overrides.profile,
            policy_file: file,
            pull_request_paths: None,
            unlocks: Unlocks::default(),
            survey: Survey::default(),
            approval: None,
            is_outside_issue: false,
            history: History::default(),
            task: None,
            warnings: Vec::new(),
        })
    }

    fn survey_base(&mut self, store: &mut Store, depth: SurveyDepth) -> Result<()> {
        match Survey::of(store, &self.matchers.classes, self.base, depth) {
            Ok(survey) => self.survey = survey,
            // A dry run in a partial clone goes by what it can see. A push must know.
            Err(stop) if stop.is_not_found() && self.destination.branch().is_none() => {}
            Err(stop) => return Err(stop),
        }
        Ok(())
    }

    /// Makes this dry run one for a fix on `base`. With `base_tip`, it is judged as in a pull
    /// request from `base` into that.
    pub fn move_to(
        &mut self,
        store: &mut Store,
        base: CommitId,
        base_tip: Option<CommitId>,
    ) -> Result<()> {
        self.base = base;
        self.pull_request_paths = None;
        self.unlocks = Unlocks::default();
        self.history = History::default();
        self.warnings.clear();
        if let Some(base_tip) = base_tip {
            store
                .reading_history(|store| self.read_pull_request(store, base_tip, Opener::Other))?;
        }
        Ok(())
    }

    fn read_pull_request(
        &mut self,
        store: &mut Store,
        base_tip: CommitId,
        opener: Opener,
    ) -> Result<Range> {
        let range = Range::load(store, self.base, base_tip)?;
        pull_paths::widen(store, self, &range, opener)?;
        self.history = rounds::extended(store, self, &range)?;
        Ok(range)
    }

    /// Fills in what the branch's commits say. Gives the base branch's tip, if a pull request lacks it.
    fn read_history(
        &mut self,
        store: &mut Store,
        base_tip: Option<CommitId>,
        opener: Opener,
    ) -> Result<Option<CommitId>> {
        let base_tip = match &self.destination {
            Destination::DryRun | Destination::Branch { .. } => {
                rounds::count(store, self, base_tip)?;
                return Ok(None);
            }
            Destination::NewPullRequest { .. } | Destination::Standing { .. } => return Ok(None),
            Destination::PullRequest { .. } => base_tip.ok_or_else(no_base_branch)?,
        };
        let range = self.read_pull_request(store, base_tip, opener)?;
        if range.reaches(base_tip) {
            self.conflicts = Some(false);
            return Ok(None);
        }
        match merge_commits::merge(store, self.base, base_tip) {
            Ok(merged) => self.conflicts = Some(!merged.conflicts.is_empty()),
            Err(Stop::Failed(failure)) if !failure.is(Cause::NotFound) => {
                return Err(failure.into());
            }
            // A merge that we cannot make is no reason to stop a round that may not need it.
            Err(stop) => self.warnings.push(Warning::new(
                format!(
                    "cannot tell whether the pull request conflicts: {}",
                    stop.into_failure()
                ),
                Hint::new("With ")
                    .flag("merge", "if-conflicts")
                    .text(", no merge is planned then. Merge the base branch by hand."),
            )),
        }
        Ok(Some(base_tip))
    }

    pub(crate) fn matchers(&self) -> &Matchers {
        &self.matchers
    }

    pub fn author(&self) -> Identity {
        self.author.clone().unwrap_or_else(Identity::actions_bot)
    }

    /// The message when the patch's is not used.
    pub fn trusted_message(&self) -> &str {
        self.message
            .as_ref()
            .unwrap_or(&self.policy.commit.default_message)
    }

    /// Fails for a plan that found nothing new, so that no agent starts for it.
    pub fn check_has_work(&self) -> Result<(), UsageError> {
        if self.approval.is_none() && self.task.as_ref().is_some_and(|task| !task.has_work) {
            let hint = "Run this job only if the plan's output `has-work` is `true`.";
            return Err(UsageError::new("the plan has no work", hint));
        }
        Ok(())
    }

    /// Whether anything limits the paths that may change.
    pub fn has_footprint(&self) -> bool {
        !self.policy.footprint.allow.is_empty() || self.pull_request_paths.is_some()
    }
}

pub fn no_base_branch() -> Finding {
    Finding::target(
        "the base branch does not exist",
        Hint::new("Name one that does with ")
            .flag("base-branch", "")
            .text("."),
    )
}

fn validate(policy: &Policy, message: Option<&str>) -> Result<(), UsageError> {
    policy.validate().map_err(|invalid| invalid.error)?;
    message.map_or(Ok(()), policy::check_message)
}
