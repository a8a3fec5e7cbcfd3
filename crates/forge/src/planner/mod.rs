//! Making the plan for a pull request or an issue, and failing early where it cannot succeed.
//!
//! An event's payload is stale, and partly written by whoever opened the pull request. So it gives
//! only a number. The branch and the fork come from the API, and every commit from Git. A fork
//! that names its branch `main`, for example, gets a plan for the fork and not for our `main`.

mod approval;
mod attempt;
mod standing;

use std::rc::Rc;

use octocrab::params::State;
use patchgate_core::error::{Error, Failure, Result, Stop, UsageError, Warning};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::{Branch, Commit, CommitId, Refs, Store, history};
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{
    self, Conversation, Delivery, Destination, Home, IssueNumber, MergeChoice, Offer, OnMoved,
    Opener, Overrides, Plan, PlanRequest, RunId, SurveyDepth,
};
use patchgate_core::policy::{Feedback, Hold, PolicySource};
use patchgate_core::secrets::Scanner;
use patchgate_core::target::{ConversationState, LiveState, PullLink, check_target};
use patchgate_round::conversation::{Pull, User};
use patchgate_round::report::{Inputs, PULL_MARKER};
use patchgate_round::variables::TOKEN_VARIABLE;

use self::approval::Approving;
use crate::connection::Connection;
use crate::github::{Api, Event, Occasion, Subject, WorkflowRun};
use crate::publish::check_comment_token;
use crate::publish::pull::Opening;
use crate::task::command;

pub struct Planner {
    pub api: Rc<Api>,
    /// Who asked for the run.
    pub actor: Option<String>,
    pub approve: Option<PatchDigest>,
    pub overrides: Overrides,
    pub delivery: Delivery,
    pub merge: Option<MergeChoice>,
    /// A task will tell whether there is any work.
    pub has_task: bool,
    /// For a new pull request: its branch. An issue's has `{number}` in it.
    pub branch: String,
    /// For a new pull request: where its branch starts.
    pub base_branch: Option<Branch>,
    /// The run that this is part of.
    pub run: Option<RunId>,
}

/// What a run is for, once its event has been looked into.
pub struct Trigger {
    pub conversation: Conversation,
    /// `None` for an issue.
    pub(crate) pull: Option<Pull>,
    pub(crate) occasion: Occasion,
    /// The head that a finished run saw.
    head: Option<CommitId>,
}

pub struct Planned {
    pub plan: Plan,
    /// An issue's fix is in this one already.
    pub open_pull: Option<PullLink>,
    /// An issue's last one.
    pub(crate) closed_pulls: Vec<Pull>,
    orphan: Option<Commit>,
}

impl Planned {
    /// Opens the pull request that an earlier run did not get to.
    pub fn adopt_orphan(&mut self, api: &Api, scanner: &Scanner) -> Result<Vec<Warning>> {
        let (inputs, mut warnings) = (Inputs::of_plan(&self.plan, scanner, None), Vec::new());
        if let Some(commit) = &self.orphan
            && let Some(opening) = Opening::new(
                commit.id,
                commit.message.lines().next().unwrap_or_default(),
                &inputs,
            )
        {
            let link = opening.open(api, scanner, &mut warnings)?;
            let message = format!(
                "an earlier run pushed a fix without its pull request, which is now #{}",
                link.number
            );
            warnings.push(Warning::new(message, "Go on there."));
            self.open_pull = Some(link);
        }
        Ok(warnings)
    }
}

impl Planner {
    /// Before the pull request is known, so that an outsider cannot even cause a comment.
    fn check_actor(&self) -> Result<()> {
        self.actor
            .iter()
            .try_for_each(|login| self.api.check_has_write_access(login))
    }

    fn home(&self, run: Option<RunId>) -> Home {
        Home {
            server: self.api.addresses.server.to_string(),
            repository: self.api.repository.clone(),
            run,
        }
    }

    /// Without an event, whoever runs the command chose `subject`.
    pub fn resolve(&self, subject: Subject, event: Option<Event>) -> Result<Trigger> {
        self.check_actor()?;
        let number = match &subject {
            Subject::Issue(number) | Subject::Pull(number) => *number,
            Subject::Run(run) => self.pull_of_run(run)?,
        };
        let occasion = match event {
            Some(event) => event.occasion(number),
            None => Occasion {
                is_choice: true,
                ..Occasion::default()
            },
        };
        let (pull, run, head) = match subject {
            Subject::Issue(_) => (None, self.run, None),
            Subject::Pull(_) => (Some(self.api.pull(number)?), self.run, None),
            Subject::Run(run) => (
                Some(self.api.pull(number)?),
                Some(run.id),
                Some(run.head_sha),
            ),
        };
        let conversation = self.home(run).conversation(number);
        Ok(Trigger {
            conversation,
            pull,
            occasion,
            head,
        })
    }

    pub fn plan(&self, trigger: &Trigger) -> Result<Planned, Error> {
        let approving = Approving::of(self, trigger)?;
        let offer = approving.as_ref().and_then(|one| one.offer.as_ref());
        let conversation = Conversation {
            run: offer.map_or(trigger.conversation.run, |offer| offer.run),
            ..trigger.conversation.clone()
        };
        let mut planned = match &trigger.pull {
            Some(pull) => self.plan_pull(trigger, pull, conversation, offer)?,
            None => self.plan_issue(conversation, offer)?,
        };
        if let Some(approving) = approving {
            planned.plan.task = approving.task(self.run);
            planned.plan.approval = Some(approving.approval);
        }
        Ok(planned)
    }

    fn plan_pull(
        &self,
        trigger: &Trigger,
        pull: &Pull,
        conversation: Conversation,
        offer: Option<&Offer>,
    ) -> Result<Planned, Error> {
        let destination = Destination::PullRequest {
            pull: conversation,
            branch: pull.head.branch.clone(),
            base_branch: Some(pull.base.branch.clone()),
            fork: pull.fork().cloned(),
        };
        let state = pull.state();
        state.check_open()?;
        let connection = Connection::to_forge(self.api.clone(), pull.fork(), None).read_only();
        let is_denied = match state.check_takes_edits() {
            Err(refusal) if !self.delivery.may_suggest => return Err(refusal.into()),
            Err(_) => true,
            Ok(()) => match self.check_can_push(&connection) {
                Err(Stop::Failed(failure))
                    if failure.is(Cause::Denied) && self.delivery.may_suggest =>
                {
                    true
                }
                other => other.map(|()| false)?,
            },
        };
        if is_denied {
            check_comment_token(&self.api)?;
        }

        let refs = connection.refs(&destination)?;
        let base_tip = refs
            .tip(&pull.base.branch)
            .ok_or_else(plan::no_base_branch)?;
        let mut store = connection.store(base_tip.hash_kind());
        let tip = connection.tip(refs, &pull.head.branch)?;
        let head = self.pin_head(&mut store, trigger, pull, tip, offer)?;
        let request = PlanRequest {
            merge: offer.map_or(self.merge, |offer| offer.merge.map(MergeChoice::Commit)),
            ..self.request(refs, destination, head, self.opener(pull)?)
        };
        let plan = Plan::new(&mut store, request)?;
        check_early(&mut store, &connection, &plan, state)?;
        Ok(Planned {
            plan,
            open_pull: None,
            closed_pulls: Vec::new(),
            orphan: None,
        })
    }

    fn plan_issue(
        &self,
        conversation: Conversation,
        offer: Option<&Offer>,
    ) -> Result<Planned, Error> {
        if self.merge.is_some() {
            let hint = "Use --merge with a pull request.";
            return Err(UsageError::new("an issue has nothing to merge", hint).into());
        }
        let number = conversation.number;
        let issue = self.api.issue(number)?;
        if issue.pull_request.is_some() {
            let message = format!("#{number} is a pull request, not an issue");
            return Err(UsageError::new(message, format!("Use `--pr {number}`.")).into());
        }
        let state = issue.state(number);
        state.check_open()?;
        let connection = Connection::to_forge(self.api.clone(), None, None).read_only();
        self.check_can_push(&connection)?;
        let attempt = self.attempt(number)?;
        let destination = |base_branch| Destination::NewPullRequest {
            issue: conversation.clone(),
            branch: attempt.branch.clone(),
            base_branch,
        };

        let refs = connection.refs(&destination(self.base_branch.clone()))?;
        let (start, base_tip) = refs
            .named_or_default(self.base_branch.as_ref())
            .ok_or_else(plan::no_base_branch)?;
        let mut store = connection.store(base_tip.hash_kind());
        let orphan = attempt.orphan(&mut store, refs, Some(start))?;
        let base = match (offer, &orphan) {
            (Some(offer), _) => offer.base,
            (None, Some(orphan)) => orphan.parents[0],
            (None, None) => base_tip,
        };
        let request = self.request(refs, destination(Some(start.clone())), base, Opener::Other);
        let mut plan = Plan::new(&mut store, request)?;
        check_early(&mut store, &connection, &plan, state)?;
        if plan.policy.commit.hold == Hold::OutsideIssue {
            let author = issue.description.user.as_ref();
            plan.is_outside_issue = !self.trusts(author, &plan.policy.feedback)?;
        }
        if !(self.has_task && attempt.open.is_some()) {
            check_name_is_free(&mut store, refs, &attempt.branch, base)?;
        }
        Ok(Planned {
            plan,
            open_pull: attempt.open.as_ref().map(Pull::link),
            closed_pulls: attempt.closed,
            orphan,
        })
    }

    /// `None` is a deleted account.
    fn trusts(&self, user: Option<&User>, feedback: &Feedback) -> Result<bool, Failure> {
        let Some(User { login }) = user else {
            return Ok(false);
        };
        Ok(feedback.lists(login) || self.api.has_write_access(login)?)
    }

    fn request(
        &self,
        refs: &Refs,
        destination: Destination,
        base: CommitId,
        opener: Opener,
    ) -> PlanRequest {
        PlanRequest {
            base,
            base_tip: refs
                .named_or_default(destination.base_branch())
                .map(|(_, tip)| tip),
            destination,
            merge: None,
            delivery: self.delivery.clone(),
            overrides: self.overrides.clone(),
            policy_sources: Vec::from_iter(PolicySource::default_branch(refs)),
            opener,
            survey: SurveyDepth::WholeTree,
        }
    }

    fn check_can_push(&self, connection: &Connection) -> Result<()> {
        if self.api.lacks_push_token() {
            let failure = Failure::new(
                format!("{TOKEN_VARIABLE} is not set"),
                "Set it to a token with `contents: write`.",
            );
            return Err(failure.because(Cause::Denied).into());
        }
        self.api.check_writable()?;
        Ok(connection.check_push_access()?)
    }

    /// The event's own list of pull requests is empty for a fork, and may name others.
    fn pull_of_run(&self, run: &WorkflowRun) -> Result<IssueNumber> {
        let event = &run.event;
        if !event.starts_with("pull_request") || event == "pull_request_target" {
            let message =
                format!("the run was started by `{event}`, so its head is no pull request's");
            let hint = "Follow a workflow that runs on `pull_request`, or pass `--pr N`.";
            return Err(Finding::target(message, hint).into());
        }
        let (Some(repo), Some(branch)) = (&run.head_repository, &run.head_branch) else {
            let hint = "There is nothing to fix any more.";
            return Err(
                Finding::target("the run's branch or fork was deleted", hint)
                    .because(Cause::Closed)
                    .into(),
            );
        };
        let mut pulls = self.api.pulls_from(&repo.full_name, branch, State::Open)?;
        pulls.retain(|pull| {
            pull.head
                .repo
                .as_ref()
                .is_some_and(|head| head.id == repo.id)
        });
        if pulls.len() > 1 {
            pulls.retain(|pull| pull.is_at(run.head_sha));
        }
        if let [pull] = &pulls[..] {
            return Ok(pull.number);
        }
        let (count, name) = (pulls.len(), &repo.full_name);
        let message =
            format!("{count} open pull requests come from {name}:{branch}, and exactly one must");
        let finding = Finding::target(message, "Reopen the pull request, or close the extra ones.");
        Err(if pulls.is_empty() {
            finding.because(Cause::Closed)
        } else {
            finding
        }
        .into())
    }

    /// `tip` is read from Git, since the API lags a push by seconds.
    fn pin_head(
        &self,
        store: &mut Store,
        trigger: &Trigger,
        pull: &Pull,
        tip: Option<CommitId>,
        offer: Option<&Offer>,
    ) -> Result<CommitId> {
        let branch = &pull.head.branch;
        let Some(tip) = tip else {
            let message = format!("the branch {branch} was deleted");
            return Err(
                Finding::target(message, "Restore it, or open a new pull request.")
                    .because(Cause::Closed)
                    .into(),
            );
        };
        if let Some(offer) = offer {
            if offer.base != tip {
                let message = format!(
                    "{branch} moved since the patch was made on {}",
                    offer.base.short()
                );
                let hint = "An approval holds for that commit alone. Ask for another fix.";
                return Err(Finding::lease(message, hint).into());
            }
            return Ok(tip);
        }
        let (head, hint) = match (trigger.fix(), &trigger.occasion.comment) {
            (Some(fix), Some(comment)) => (
                fix.head(pull, tip, comment.created_at)?,
                command::advice(tip),
            ),
            _ => (
                trigger.head.unwrap_or(tip),
                "The run for the new head will publish instead.".into(),
            ),
        };
        if head == tip {
            return Ok(head);
        }
        if self.delivery.on_moved == OnMoved::Replay {
            match history::is_ancestor(store, head, tip) {
                Ok(true) => return Ok(head),
                Err(stop) if !stop.is_not_found() => return Err(stop),
                Ok(false) | Err(_) => {}
            }
        }
        let (from, to) = (head.short(), tip.short());
        let message = format!("{branch} moved from {from} to {to} since the run was asked for");
        Err(Finding::lease(message, hint).into())
    }

    /// Anyone can write our marker, so the author must be the token's owner too.
    fn opener(&self, pull: &Pull) -> Result<Opener> {
        let (Some(author), None) = (&pull.description.user, pull.fork()) else {
            return Ok(Opener::Other);
        };
        if author.login != self.api.viewer()?.login {
            return Ok(Opener::Other);
        }
        Ok(match &pull.description.body {
            Some(body) if body.starts_with(PULL_MARKER) => Opener::Us,
            _ => Opener::TokenOwner,
        })
    }
}

/// `publish` checks the target again. Doing so now spares a run that could never land.
fn check_early(
    store: &mut Store,
    connection: &Connection,
    plan: &Plan,
    state: ConversationState,
) -> Result<()> {
    let live = LiveState {
        refs: connection.refs(&plan.destination)?,
        conversation: Some(state),
        requires_review: connection.requires_review(&plan.destination)?,
    };
    check_target(store, plan, &live).map(drop)
}

/// Only our commit right on the base can turn out to be this very fix, from an earlier attempt.
fn check_name_is_free(
    store: &mut Store,
    refs: &Refs,
    branch: &Branch,
    base: CommitId,
) -> Result<()> {
    let Some(tip) = refs.tip(branch) else {
        return Ok(());
    };
    let commit = store.commit(tip)?;
    if commit.parents != [base] || commit.patch_digest().is_none() {
        let message = format!("{branch} exists already with other content");
        let hint = "It is never overwritten. Go on in its pull request, delete it, or choose another name with --branch.";
        return Err(Finding::name_taken(message, hint).into());
    }
    Ok(())
}
