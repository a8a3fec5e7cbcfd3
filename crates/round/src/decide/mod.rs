//! Making the plan for a pull request or an issue, and failing early where it cannot succeed.
//!
//! An event's payload is stale, and partly written by whoever opened the pull request. So the branch
//! and the fork come from what was observed, and every commit from Git. A fork that names its
//! branch `main`, for example, gets a plan for the fork and not for our `main`.
//!
//! Nothing here writes. Git's objects and the logs of finished checks never change, so they are the
//! only things that are read on demand.

mod approval;
mod checks;
mod commands;
mod issue;
mod pull;
mod round;
mod standing;

use patchgate_core::error::{Error, Failure, Result, Stop, UsageError, Warning};
use patchgate_core::finding::Finding;
use patchgate_core::git::{Branch, CommitId, Store};
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{
    Conversation, Delivery, Destination, Home, IssueNumber, MergeChoice, Opener, Overrides, Plan,
    PlanRequest, RunId, SurveyDepth,
};
use patchgate_core::policy::PolicySource;
use patchgate_core::rules;
use patchgate_core::secrets::{KnownValue, Scanner};
use patchgate_core::target::{ConversationState, LiveState, check_target};

use self::approval::Approving;
pub use self::pull::{named_head, pull_of_run};
use crate::effects::{Effect, StatusChange};
use crate::ledger::{CommentMode, Situation};
use crate::observed::{Access, Found, Observed, Place};
use crate::outcome::Outcome;
use crate::report::{Inputs, Report};
use crate::run::Run;
use crate::task::{Collected, ReadEvidence};
use crate::trigger::Trigger;
use crate::variables::COMMENT_TOKEN_VARIABLE;

/// The flags of `plan`.
pub struct Request {
    /// Its run is the one that this is part of.
    pub home: Home,
    /// Who asked for the run. It does nothing for them unless they have write access.
    pub actor: Option<String>,
    pub approve: Option<PatchDigest>,
    pub overrides: Overrides,
    pub delivery: Delivery,
    pub merge: Option<MergeChoice>,
    /// A task will tell whether there is any work.
    pub wants_task: bool,
    /// As under `workflow_run`, it takes a command or consent to start a round.
    pub only_auto: bool,
    pub comment: CommentMode,
    /// For a new pull request: its branch. An issue's has `{number}` in it.
    pub branch: String,
    /// For a new pull request: where its branch starts.
    pub base_branch: Option<Branch>,
    /// The values that no text may show.
    pub secrets: Vec<KnownValue>,
}

pub struct Decision {
    pub plan: Plan,
    pub scanner: Scanner,
    pub task: Option<Collected>,
    pub effects: Vec<Effect>,
    /// Why no patch could pass under this plan.
    pub spent: Option<Stop>,
    /// An issue's fix is in this one already.
    pub open_pull: Option<IssueNumber>,
}

/// Whether nobody may have asked for this run. It then says nothing, and is green, until it has
/// found work.
pub fn is_quiet(request: &Request, trigger: &Trigger, is_by_a_stranger: bool) -> bool {
    let was_woken = request.only_auto || matches!(trigger, Trigger::RunEnded(_));
    is_by_a_stranger || request.wants_task && was_woken
}

/// Stops where a fix could reach nobody, before anything more is read.
pub fn admit(request: &Request, trigger: &Trigger, found: &Found) -> Result<(), Error> {
    match &found.place {
        Place::Pull(pull) => pull.state().check_open()?,
        Place::Issue(number, issue) => {
            issue::check_is_one(request, *number, issue)?;
            issue.state(*number).check_open()?;
        }
        Place::Standing(_) => {}
    }
    if !is_quiet(request, trigger, found.is_by_a_stranger) {
        check_access(request, &found.place, &found.access)?;
    }
    Ok(())
}

fn check_access(request: &Request, place: &Place, access: &Access) -> Result<()> {
    let Some(pull) = place.pull() else {
        return access.push.clone();
    };
    let takes_edits = pull.state().check_takes_edits().map_err(Stop::from);
    match takes_edits.and(access.push.clone()) {
        Err(stop) if Outcome::of_stop(&stop, &request.delivery) == Outcome::Suggested => {
            Ok(check_comment_token(access.has_comment_token)?)
        }
        other => other,
    }
}

pub fn check_comment_token(is_set: bool) -> Result<(), Failure> {
    if is_set {
        return Ok(());
    }
    Err(Failure::new(
        format!("the fix cannot be pushed, and suggesting it takes {COMMENT_TOKEN_VARIABLE}"),
        "Set it to the job's own token, as `comment-token`. Suggested code is never posted in a writer's name.",
    ))
}

pub fn decide(
    request: &Request,
    trigger: &Trigger,
    observed: &Observed,
    store: &mut Store,
    read_evidence: ReadEvidence,
) -> Result<Decision, Error> {
    let commands = commands::commands(request, trigger, observed);
    let situation = Situation {
        commands: &commands,
        ledger: &observed.talk.ledger,
        run: request.home.run,
        head: observed
            .tip
            .filter(|_| matches!(observed.place, Place::Pull(_))),
        is_busy: observed.talk.is_busy,
    };
    let planner = Planner {
        request,
        trigger,
        observed,
        situation,
    };
    let approving = Approving::of(&planner)?;
    let offer = approving.as_ref().and_then(Approving::offer);
    if let Some(pull) = observed.place.pull()
        && request.wants_task
        && approving.is_none()
        && let Some(idle) = planner.idle_without_history(store, pull, read_evidence)?
    {
        return Ok(idle);
    }
    check_access(request, &observed.place, &observed.access)?;
    let mut plan = match &observed.place {
        Place::Pull(pull) => planner.plan_pull(store, pull, offer)?,
        Place::Issue(number, issue) => planner.plan_issue(store, *number, issue, offer)?,
        Place::Standing(pulls) => planner.plan_standing(store, pulls)?,
    };
    let scanner = Scanner::new(&request.secrets, plan.policy.patterns())?;
    let mut effects = Vec::from_iter(planner.adopt_orphan(store, &plan, &scanner)?);
    if let Some(run) = offer.map_or(planner.ended_run(), |offer| offer.run) {
        plan.destination.set_run(run);
    }

    let mut task = None;
    let mut spent = None;
    if let Some(approving) = approving {
        plan.task = Some(approving.task(request.home.run));
        plan.approval = Some(approving.approval);
        effects.extend(planner.tell_of_waiting_request(&plan));
    } else if request.wants_task {
        let has_pull = observed.attempts.open.is_some() || !effects.is_empty();
        effects.extend(planner.verdicts(&plan.policy.feedback, &scanner));
        let (collected, effect) =
            planner.round(store, &mut plan, &scanner, has_pull, read_evidence);
        // With nothing to do, a spent budget is no failure. A scan would be red for ever otherwise.
        if plan.check_has_work().is_ok() {
            spent = check_budgets(&mut plan).err();
        }
        match spent {
            Some(_) => plan.task = None,
            None => effects.extend(effect),
        }
        task = Some(collected);
    } else {
        spent = check_budgets(&mut plan).err();
    }
    Ok(Decision {
        plan,
        scanner,
        task,
        effects,
        spent,
        open_pull: observed.attempts.open.as_ref().map(|pull| pull.number),
    })
}

/// The comment on why a plan stopped. A command that was refused is answered by it, but one that
/// met a failure stays open.
pub fn notice(request: &Request, trigger: &Trigger, run: &Run, inputs: &Inputs) -> Option<Effect> {
    let command = trigger.command_id();
    match run.outcome() {
        Outcome::Skipped => None,
        _ if !request.wants_task && command.is_none() => {
            let profile = request.overrides.profile.clone();
            StatusChange::stopped(run, inputs, profile, request.comment)
        }
        outcome => {
            let served = command.into_iter().filter(|_| outcome != Outcome::Failed);
            let text = Report::new(run, inputs).comment();
            StatusChange::note(
                inputs.conversation?,
                text,
                served.collect(),
                request.comment,
            )
        }
    }
}

fn check_budgets(plan: &mut Plan) -> Result<()> {
    let spent = rules::spent_budgets(plan);
    if spent.iter().any(Finding::is_error) {
        return Err(Stop::Refused(spent));
    }
    let warning = |finding: Finding| Warning::new(finding.message, finding.hint);
    plan.warnings.extend(spent.into_iter().map(warning));
    Ok(())
}

pub fn branch_named(name: &str) -> Result<Branch, UsageError> {
    Branch::from_flag(name).map_err(|cause| UsageError::new(cause, "Check --branch."))
}

struct Planner<'a> {
    request: &'a Request,
    trigger: &'a Trigger,
    observed: &'a Observed,
    situation: Situation<'a>,
}

impl Planner<'_> {
    /// The run that holds the artifact, if `execute` has run already.
    fn ended_run(&self) -> Option<RunId> {
        match self.trigger {
            Trigger::RunEnded(run) if !self.request.wants_task => Some(run.id),
            _ => None,
        }
    }

    fn conversation(&self, number: IssueNumber) -> Conversation {
        self.request.home.clone().conversation(number)
    }

    fn plan_request(&self, destination: Destination, base: CommitId) -> PlanRequest {
        let refs = &self.observed.refs;
        let base_branch = refs.named_or_default(destination.base_branch());
        PlanRequest {
            base,
            base_tip: base_branch.map(|(_, tip)| tip),
            destination,
            merge: None,
            delivery: self.request.delivery.clone(),
            overrides: self.request.overrides.clone(),
            policy_sources: Vec::from_iter(PolicySource::default_branch(refs)),
            opener: Opener::Other,
            survey: SurveyDepth::WholeTree,
        }
    }

    /// `publish` checks the target again. Doing so now spares a run that could never land.
    fn check_target(
        &self,
        store: &mut Store,
        plan: &Plan,
        conversation: Option<ConversationState>,
    ) -> Result<()> {
        let live = LiveState {
            refs: &self.observed.refs,
            conversation,
            closed: match &self.observed.place {
                Place::Standing(pulls) => crate::conversation::closed(pulls),
                Place::Pull(_) | Place::Issue(..) => Vec::new(),
            },
            requires_review: self.observed.requires_review,
        };
        check_target(store, plan, &live).map(drop)
    }
}
