//! The `target` rule: whether the plan's branch may be written to now.
//!
//! A plan can be hours old. Its pull request may have been merged since, or its branch made the
//! default. A push would then reach nobody, or everybody. Moving a branch takes an [`OpenTarget`],
//! and only [`check_target`] makes one, from what the server says at the time.

use crate::error::Result;
use crate::finding::{Cause, Finding};
use crate::git::{Branch, CommitId, Refs, Store, history};
use crate::hint::Hint;
use crate::plan::{self, Destination, IssueNumber, Plan, RepoName, Signing};

pub fn use_ssh() -> Hint {
    Hint::new("Use ")
        .flag("sign", "ssh")
        .text(", which signs every kind of change. Nothing is pushed unsigned.")
}

/// What the server says now.
pub struct LiveState<'a> {
    /// The trusted repository's.
    pub refs: &'a Refs,
    pub conversation: Option<ConversationState>,
    /// For a branch that we make: its pull requests that are over.
    pub closed: Vec<ClosedPull>,
    /// The forge lets only reviewed changes onto the branch.
    pub requires_review: bool,
}

pub struct ClosedPull {
    pub number: IssueNumber,
    /// The head that it had, if it was merged.
    pub merged_head: Option<CommitId>,
}

pub enum ConversationState {
    Issue {
        number: IssueNumber,
        is_open: bool,
        title: String,
    },
    Pull(PullState),
}

pub struct PullState {
    pub link: PullLink,
    pub status: PullStatus,
    pub branch: Branch,
    pub head: HeadRepository,
    /// The head by the API's word, which lags a push by seconds.
    pub commit: Option<CommitId>,
}

#[derive(Clone)]
pub struct PullLink {
    pub number: IssueNumber,
    pub url: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PullStatus {
    Open,
    Closed,
    Merged,
}

/// Where a pull request's branch is.
pub enum HeadRepository {
    Same,
    Fork { name: RepoName, allows_edits: bool },
    Deleted,
}

/// A branch that passed the `target` rule.
pub struct OpenTarget {
    branch: Branch,
    is_new: bool,
    /// The commit that may be replaced.
    replaces: Option<CommitId>,
    record: Option<Record>,
}

/// For a standing branch: the ref that moves with it.
pub struct Record {
    pub name: String,
    pub old: Option<CommitId>,
}

impl OpenTarget {
    pub fn branch(&self) -> &Branch {
        &self.branch
    }

    /// What the branch must be for a commit on `head` to be pushed. `None` is no branch at all.
    pub fn lease(&self, head: CommitId) -> Option<CommitId> {
        if self.is_new {
            self.replaces
        } else {
            Some(head)
        }
    }

    pub fn is_standing(&self) -> bool {
        self.is_new && self.record.is_some()
    }

    /// The record that moves with a commit on `head`. A fix of ours on top of a standing branch's
    /// recorded commit is recorded too, so the branch still counts as untouched.
    pub fn record(&self, head: CommitId) -> Option<&Record> {
        let record = self.record.as_ref();
        record.filter(|record| self.is_new || record.old == Some(head))
    }
}

pub fn check_target(store: &mut Store, plan: &Plan, live: &LiveState) -> Result<OpenTarget> {
    let Some(branch) = plan.destination.branch() else {
        let hint = "Make the plan with `patchgate plan`.";
        return Err(Finding::target("the plan names no branch to publish to", hint).into());
    };
    check_signing(plan)?;
    // A fork's branch may have any name, even `main`.
    if plan.destination.fork().is_none() {
        check_name(plan, branch, live)?;
    }
    if plan.destination.creates_branch() {
        check_nothing_in_the_way(branch, live.refs)?;
        check_on_base_branch(store, plan, live.refs, "base", plan.base)?;
    }
    if let Some(merge) = plan.merge {
        check_on_base_branch(store, plan, live.refs, "commit to merge", merge)?;
    }
    check_conversation(plan, live.conversation.as_ref())?;
    let mut target = OpenTarget {
        branch: branch.clone(),
        is_new: plan.destination.creates_branch(),
        replaces: None,
        record: None,
    };
    if let Destination::Standing { replaces, .. } = plan.destination {
        let (_, base_tip) = live
            .refs
            .named_or_default(plan.destination.base_branch())
            .ok_or_else(plan::no_base_branch)?;
        // The one case in which a commit is dropped. The plan's word alone is not enough for that.
        let tip = replaceable_tip(store, live.refs, branch, base_tip, &live.closed)?;
        target.replaces = tip.filter(|tip| Some(*tip) == replaces);
    }
    let record = Record {
        name: branch.record_name(),
        old: live.refs.record(branch),
    };
    target.record = match plan.destination {
        Destination::Standing { .. } => Some(record),
        Destination::PullRequest { fork: None, .. } => Some(record),
        _ => None,
    };
    Ok(target)
}

/// The tip of a standing branch, if nobody's work is lost with it: it is the very commit that we
/// recorded, or it was merged. A trailer would not tell, since an amend keeps it.
pub fn replaceable_tip(
    store: &mut Store,
    refs: &Refs,
    branch: &Branch,
    base_tip: CommitId,
    closed: &[ClosedPull],
) -> Result<Option<CommitId>> {
    let (Some(tip), Some(record)) = (refs.tip(branch), refs.record(branch)) else {
        return Ok(None);
    };
    let is_replaceable = tip == record
        || closed.iter().any(|pull| pull.merged_head == Some(tip))
        || history::is_ancestor(store, tip, base_tip)?;
    Ok(is_replaceable.then_some(tip))
}

/// A job that runs again must not bring back what a person has closed since the plan was made.
pub fn check_not_closed_since(plan: &Plan, closed: &[ClosedPull]) -> Result<(), Finding> {
    let known = match plan.destination {
        Destination::NewPullRequest { .. } => Some(0),
        Destination::Standing { closed, .. } => closed,
        _ => None,
    };
    match closed.iter().map(|pull| pull.number.0).max() {
        Some(last) if known.is_some_and(|known| closed.len() > known) => {
            let message = format!("pull request #{last} was closed since the plan was made");
            Err(Finding::target(message, "Start a new run.").because(Cause::Closed))
        }
        _ => Ok(()),
    }
}

/// Refuses if a standing branch ends in a commit that is neither ours nor the one that it `replaces`.
pub fn check_untouched(
    refs: &Refs,
    branch: &Branch,
    replaces: Option<CommitId>,
) -> Result<(), Finding> {
    match refs.tip(branch) {
        Some(tip) if refs.untouched_tip(branch).is_none() && replaces != Some(tip) => {
            let message = format!(
                "somebody else has pushed {} to {branch}, so it is not refreshed",
                tip.short()
            );
            let hint = "Their work is never overwritten. Merge its pull request, or close that and delete the branch.";
            Err(Finding::name_taken(message, hint))
        }
        _ => Ok(()),
    }
}

/// The part of [`check_target`] that is worth repeating just before the push.
pub fn check_conversation(plan: &Plan, state: Option<&ConversationState>) -> Result<(), Finding> {
    match (&plan.destination, state) {
        (Destination::DryRun | Destination::Branch { .. } | Destination::Standing { .. }, _) => {
            Ok(())
        }
        (Destination::NewPullRequest { .. }, Some(issue @ ConversationState::Issue { .. })) => {
            issue.check_open()
        }
        (
            Destination::PullRequest { branch, fork, .. },
            Some(state @ ConversationState::Pull(pull)),
        ) => {
            state.check_open()?;
            if !plan.delivery.may_suggest {
                state.check_takes_edits()?;
            }
            if pull.branch != *branch || pull.fork() != fork.as_ref() {
                let message = format!(
                    "pull request #{} no longer comes from {branch}",
                    pull.link.number
                );
                return Err(Finding::target(message, "Make a new plan."));
            }
            Ok(())
        }
        _ => Err(Finding::target(
            "the plan's pull request or issue was not found",
            "Make a new plan.",
        )),
    }
}

impl ConversationState {
    /// Refuses unless a push would reach somebody.
    pub fn check_open(&self) -> Result<(), Finding> {
        match self {
            Self::Issue { is_open: true, .. } => Ok(()),
            Self::Issue { number, .. } => Err(Finding::target(
                format!("issue #{number} is closed"),
                "Reopen it if it still needs a fix.",
            )),
            Self::Pull(pull) => pull.check_open(),
        }
    }

    pub fn check_takes_edits(&self) -> Result<(), Finding> {
        let Self::Pull(PullState {
            link,
            head:
                HeadRepository::Fork {
                    name,
                    allows_edits: false,
                },
            ..
        }) = self
        else {
            return Ok(());
        };
        Err(Finding::target(
            format!(
                "pull request #{} comes from the fork {name}, which does not allow edits by maintainers",
                link.number
            ),
            Hint::new("Its author can tick \"Allow edits by maintainers\".").then(or_suggest()),
        ).because(Cause::Denied))
    }

    pub fn link(&self) -> Option<PullLink> {
        match self {
            Self::Issue { .. } => None,
            Self::Pull(pull) => Some(pull.link.clone()),
        }
    }
}

impl PullState {
    pub fn fork(&self) -> Option<&RepoName> {
        match &self.head {
            HeadRepository::Fork { name, .. } => Some(name),
            HeadRepository::Same | HeadRepository::Deleted => None,
        }
    }

    fn check_open(&self) -> Result<(), Finding> {
        let pull = format!("pull request #{}", self.link.number);
        let reopen = "Reopen it, or put the fix in a new pull request.";
        let anew = "Put the fix in a new pull request.";
        let (message, hint, cause) = match (self.status, &self.head) {
            (PullStatus::Merged, _) => (format!("{pull} is merged"), anew, Cause::Merged),
            (PullStatus::Closed, _) => (format!("{pull} is closed"), reopen, Cause::Closed),
            (PullStatus::Open, HeadRepository::Deleted) => (
                format!("the fork behind {pull} was deleted"),
                anew,
                Cause::Closed,
            ),
            (PullStatus::Open, _) => return Ok(()),
        };
        Err(Finding::target(message, hint).because(cause))
    }
}

pub fn or_suggest() -> Hint {
    Hint::new("With ")
        .flag("on-unpushable", "suggest")
        .text(", the fix becomes a review.")
}

fn or_grant(first: &str, grant: &str) -> Hint {
    Hint::new(format!("{first}, pass "))
        .flag("grant", grant)
        .text(format!(", or add `grant = [\"{grant}\"]` to the policy."))
}

fn check_name(plan: &Plan, branch: &Branch, live: &LiveState) -> Result<(), Finding> {
    let refs = live.refs;
    // Some file systems take `Main` for `main`.
    let is_default = refs
        .default
        .as_ref()
        .is_some_and(|default| default.as_str().eq_ignore_ascii_case(branch.as_str()));
    if is_default && !plan.policy.grants_default_branch() {
        let hint = or_grant("Publish to another branch", "default-branch");
        return Err(Finding::target(
            format!("{branch} is the default branch"),
            hint,
        ));
    }
    // The grant for the default branch covers its protection too.
    if live.requires_review && !is_default && !plan.policy.grants_protected_branch() {
        let hint = or_grant(
            "Put the fix in a pull request of its own",
            "protected-branch",
        );
        let message = format!("{branch} takes only reviewed changes");
        return Err(Finding::target(message, hint));
    }
    if let Some(reason) = refs.held.get(branch) {
        let hint = "Publish to another branch, or to a bare repository.";
        return Err(Finding::target(format!("{branch} {reason}"), hint));
    }
    Ok(())
}

/// Git cannot have both `a` and `a/b`.
fn check_nothing_in_the_way(branch: &Branch, refs: &Refs) -> Result<(), Finding> {
    let clashes =
        |other: &&Branch| branch.folders().contains(other) || other.folders().contains(branch);
    match refs.tips.keys().find(clashes) {
        Some(other) => Err(Finding::target(
            format!("{branch} cannot be made while the branch {other} exists"),
            Hint::new("Delete or rename that branch, or choose another name with ")
                .flag("branch", "")
                .text("."),
        )),
        None => Ok(()),
    }
}

/// A server also hands out commits of its forks, which would bring in history that nobody judged.
fn check_on_base_branch(
    store: &mut Store,
    plan: &Plan,
    refs: &Refs,
    what: &str,
    id: CommitId,
) -> Result<()> {
    let Some((branch, tip)) = refs.named_or_default(plan.destination.base_branch()) else {
        return Err(plan::no_base_branch().into());
    };
    match history::is_ancestor(store, id, tip) {
        Ok(true) => Ok(()),
        Err(stop) if !stop.is_not_found() => Err(stop),
        Ok(false) | Err(_) => {
            let message = format!("the {what}, {}, is not on {branch}", id.short());
            let hint = Hint::new("Use a commit of that branch, or name the right branch with ")
                .flag("base-branch", "")
                .text(".");
            Err(Finding::target(message, hint).into())
        }
    }
}

/// What `--sign github` is known not to manage, whatever the patch.
fn check_signing(plan: &Plan) -> Result<(), Finding> {
    if plan.delivery.sign == Some(Signing::Github) {
        if plan.author.is_some() {
            return Err(github_cannot_sign("an author other than the token's owner"));
        }
        if plan.merge.is_some() {
            return Err(github_cannot_sign("a merge"));
        }
        // Edits by maintainers cover the pull request's branch, and no temporary one beside it.
        if plan.destination.fork().is_some() && !plan.delivery.may_suggest {
            return Err(github_cannot_sign("a commit in a fork"));
        }
    }
    Ok(())
}

pub(crate) fn github_cannot_sign(what: &str) -> Finding {
    Finding::target(format!("`--sign github` cannot express {what}"), use_ssh())
}
