//! `patchgate plan`

use std::path::PathBuf;

use patchgate_core::error::{Error, Stop, UsageError};
use patchgate_core::finding::Finding;
use patchgate_core::git::Branch;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{
    Conversation, Delivery, Destination, IssueNumber, MergeChoice, Plan, RepoName, RunId,
};
use patchgate_core::secrets::Scanner;
use patchgate_core::target::PullLink;
use patchgate_core::{rules, text};
use patchgate_forge::github::{Event, Subject};
use patchgate_forge::planner::{Planned, Planner, Trigger};
use patchgate_forge::publish::effects::{self, Effect};
use patchgate_forge::publish::status_comment;
use patchgate_forge::task::{Collected, Collector};
use patchgate_round::report::{Inputs, inert};
use patchgate_round::run::{Ending, Outcome, Run};

use super::flags::{CommentFlag, DeliveryFlags, Format, RuleFlags, checked};
use super::known::Known;
use super::reporter::Reporter;
use super::server::{ServerFlags, request_log};
use super::task;
use crate::files;
use crate::output::{actions, console};

const DEFAULT_BRANCH: &str = "autofix/issue-{number}";
/// Linux allows 128 KiB for one environment variable or argument.
const MAX_PLAN_BYTES: usize = 120 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// Plan a fix on this pull request [default: from the Actions event]
    #[arg(long, value_name = "N", conflicts_with = "issue")]
    pr: Option<u64>,
    /// Plan a new branch and pull request for this issue
    #[arg(long, value_name = "N")]
    issue: Option<u64>,
    /// Plan a pull request without an issue, from --branch. A later run refreshes it
    #[arg(long, requires = "branch", conflicts_with_all = ["pr", "issue", "task", "merge", "approve"])]
    new_pr: bool,
    /// The trusted repository
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY", hide_env_values = true, value_parser = checked::<RepoName>)]
    repository: RepoName,
    /// Refuse unless this user, who asked for the run, has write access
    #[arg(long, value_name = "LOGIN")]
    actor: Option<String>,
    /// Approve the held or refused patch with this SHA-256 [default: from a `/fix approve` comment]
    #[arg(long, value_name = "DIGEST", requires = "actor", value_parser = checked::<PatchDigest>)]
    approve: Option<PatchDigest>,
    /// Collect the feedback that an agent should act on into this file, for `execute --task`
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// Plan a merge round: with the base branch's `tip`, only `if-conflicts`, or with a commit of it
    #[arg(long, value_name = "WHAT", num_args = 0..=1, default_missing_value = "tip", value_parser = merge_choice)]
    merge: Option<MergeChoice>,
    /// For a new pull request: its branch [default for an issue: autofix/issue-{number}]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// For a new pull request: its title [default: the commit's subject]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// For a new pull request: where its branch starts [default: the default branch]
    #[arg(long, value_name = "NAME", value_parser = Branch::from_flag)]
    base_branch: Option<Branch>,
    /// For a new pull request: open it as a draft
    #[arg(long)]
    draft: bool,
    /// For a new pull request: a label; repeatable
    #[arg(long, value_name = "NAME")]
    label: Vec<String>,
    /// For a new pull request: a user, or ORG/TEAM, to ask for a review; repeatable
    #[arg(long, value_name = "NAME")]
    reviewer: Vec<String>,
    #[command(flatten)]
    delivery: DeliveryFlags,
    /// The status comment, when the plan stops the run or its task has work [default: off; with --task or --new-pr in a workflow, update]
    #[arg(long, value_enum, value_name = "HOW")]
    comment: Option<CommentFlag>,
    /// How to print the decision, when the plan stops the run. A plan is always JSON
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    server: ServerFlags,
}

fn merge_choice(text: &str) -> Result<MergeChoice, String> {
    match text {
        "tip" => Ok(MergeChoice::Tip),
        "if-conflicts" => Ok(MergeChoice::TipIfConflicts),
        _ => text
            .parse()
            .map(MergeChoice::Commit)
            .map_err(|_| "write `tip`, `if-conflicts` or a full commit id".into()),
    }
}

pub fn run(args: &Args, known: &Known, verbose: bool) -> Result<u8, Error> {
    args.warn_of_unused_flags();
    if args.new_pr {
        return standing(args, known, verbose);
    }
    let (subject, event) = args.subject_and_event()?;
    if args.task.is_some() && event.as_ref().is_some_and(Event::is_near_miss) {
        actions::set_outputs(&[("has-work", false.to_string())])?;
        task::tell(false, "The comment's first word is not `/fix`.")?;
        return Ok(0);
    }
    let (planner, plain) = (args.planner(known, verbose)?, known.plain_scanner()?);
    let trigger = match console::with_progress("Planning", || planner.resolve(subject, event)) {
        Ok(trigger) => trigger,
        Err(stop) => return args.stop(stop, &planner, None, Inputs::unknown(&plain)),
    };
    let on = &trigger.conversation;
    let mut planned = match console::with_progress("Planning", || planner.plan(&trigger)) {
        Ok(planned) => planned,
        Err(Error::Stop(stop)) => {
            return args.stop(stop, &planner, Some(on), Inputs::unknown(&plain));
        }
        Err(usage) => return Err(usage),
    };
    let scanner = known.scanner(&planned.plan.policy)?;
    let collected = match args.find_work(&planner, &trigger, &mut planned, &scanner) {
        Ok(collected) => collected,
        Err(stop) => {
            return args.stop(
                stop,
                &planner,
                Some(on),
                Inputs::of_plan(&planned.plan, &scanner, None),
            );
        }
    };
    let Planned {
        mut plan,
        open_pull,
        ..
    } = planned;
    let (Some(path), Some(collected)) = (&args.task, collected) else {
        print(&plan, plan.approval.is_none(), open_pull.as_ref())?;
        return Ok(0);
    };
    task::write(path, &collected, &scanner)?;
    let Collected {
        task,
        summary,
        is_awaited,
        ..
    } = collected;
    plan.task = Some(task.clone());
    print(&plan, task.has_work, open_pull.as_ref())?;

    // Last, so that whoever must end "working" has the plan.
    let (api, mode) = (&planner.api, args.comment().into());
    let posted = match (task.has_work, is_awaited) {
        (true, _) => status_comment::working(api, on, mode, &task, &summary),
        (false, true) => {
            status_comment::idle(api, on, mode, &summary, open_pull.map(|pull| pull.number))
        }
        (false, false) => Ok(()),
    };
    if let Err(failure) = posted {
        console::warning(&scanner.mask(&failure.message), &failure.hint);
    }
    Ok(0)
}

fn standing(args: &Args, known: &Known, verbose: bool) -> Result<u8, Error> {
    let planner = args.planner(known, verbose)?;
    let pull = console::with_progress("Planning", || planner.standing_pull())?;
    match console::with_progress("Planning", || planner.plan_standing(pull.clone())) {
        Ok(plan) => print(&plan, true, None).map(|()| 0),
        Err(Error::Stop(stop)) => args.stop(
            stop,
            &planner,
            pull.as_ref(),
            Inputs::unknown(&known.plain_scanner()?),
        ),
        Err(usage) => Err(usage),
    }
}

impl Args {
    pub fn reporter(&self) -> Reporter {
        Reporter {
            format: self.format,
            text_to_stderr: true,
        }
    }

    /// On a laptop, no `publish` may follow to end "working".
    fn comment(&self) -> CommentFlag {
        match self.comment {
            Some(given) => given,
            None if (self.task.is_some() || self.new_pr) && run_id().is_some() => {
                CommentFlag::Update
            }
            None => CommentFlag::Off,
        }
    }

    fn subject_and_event(&self) -> Result<(Subject, Option<Event>), UsageError> {
        let named = match (self.pr, self.issue) {
            (Some(number), _) => Some(Subject::Pull(IssueNumber(number))),
            (None, Some(number)) => Some(Subject::Issue(IssueNumber(number))),
            (None, None) => None,
        };
        let missing = |cause: &str| UsageError::new(cause, "Pass `--pr N` or `--issue N`.");
        match (named, read_event()) {
            (Some(subject), Ok(event)) => Ok((subject, event)),
            (Some(subject), Err(_)) if self.task.is_none() => Ok((subject, None)),
            (Some(_), Err(cause)) => Err(UsageError::new(cause, "Check GITHUB_EVENT_PATH.")),
            (None, Ok(Some(mut event))) => match event.take_subject() {
                Some(subject) => Ok((subject, Some(event))),
                None => Err(missing(
                    "this event names no pull request, issue or workflow run",
                )),
            },
            (None, Ok(None)) => Err(missing(
                "there is no Actions event to plan for (GITHUB_EVENT_PATH)",
            )),
            (None, Err(cause)) => Err(missing(&cause)),
        }
    }

    /// Stops where no patch could pass. Gives the task, if one is wanted.
    fn find_work(
        &self,
        planner: &Planner,
        trigger: &Trigger,
        planned: &mut Planned,
        scanner: &Scanner,
    ) -> Result<Option<Collected>, Stop> {
        let warnings = planned.adopt_orphan(&planner.api, scanner)?;
        for warning in planned.plan.warnings.iter().chain(&warnings) {
            console::warning(&scanner.mask(&warning.message), &warning.hint);
        }
        if planned.plan.approval.is_some() {
            return Ok(None);
        }
        let collector = Collector {
            api: &planner.api,
            planned,
            trigger,
            scanner,
            actor: self.actor.as_deref(),
            run: planner.run,
        };
        let mut collected = None;
        if self.task.is_some() {
            collected = Some(console::with_progress("Collecting the task", || {
                collector.collect()
            })?);
        }
        // With nothing to do, a spent budget is no failure. A scan would be red for ever otherwise.
        if collected.as_ref().is_none_or(|found| found.task.has_work) {
            let spent = rules::spent_budgets(&planned.plan);
            if spent.iter().any(Finding::is_error) {
                return Err(Stop::Refused(spent));
            }
            for finding in spent {
                console::warning(&finding.message, &finding.hint);
            }
        }
        Ok(collected)
    }

    /// Reports why there is no plan, and gives the exit code.
    fn stop(
        &self,
        stop: Stop,
        planner: &Planner,
        conversation: Option<&Conversation>,
        inputs: Inputs,
    ) -> Result<u8, Error> {
        let inputs = Inputs {
            conversation,
            ..inputs
        };
        let run = Run::from(Ending::stopped(stop, None, &planner.delivery));
        if run.outcome() == Outcome::Skipped {
            actions::set_outputs(&[("has-work", false.to_string())])?;
        }
        let notice = conversation.map(|on| Effect::Notice(on, self.comment().into()));
        let run = effects::perform(&planner.api, Vec::from_iter(notice), &inputs, run);
        Ok(self.reporter().report(&run, &inputs))
    }

    fn planner(&self, known: &Known, verbose: bool) -> Result<Planner, Error> {
        let delivery = self.delivery.over(Delivery {
            title: self.title.clone(),
            draft: self.draft,
            labels: self.label.clone(),
            reviewers: self.reviewer.clone(),
            ..Delivery::default()
        });
        Ok(Planner {
            actor: self.actor.clone(),
            approve: self.approve,
            overrides: self.rules.overrides()?,
            api: self.server.forge(
                &self.repository,
                delivery.may_suggest,
                request_log(verbose, known)?,
            )?,
            delivery,
            merge: self.merge,
            has_task: self.task.is_some(),
            branch: self.branch.as_deref().unwrap_or(DEFAULT_BRANCH).into(),
            base_branch: self.base_branch.clone(),
            run: run_id(),
        })
    }

    /// With an event, one workflow may well serve both pull requests and issues. With `--pr`,
    /// these flags can only be a mistake.
    fn warn_of_unused_flags(&self) {
        let flags = [
            ("--branch", self.branch.is_some()),
            ("--title", self.title.is_some()),
            ("--base-branch", self.base_branch.is_some()),
            ("--draft", self.draft),
            ("--label", !self.label.is_empty()),
            ("--reviewer", !self.reviewer.is_empty()),
        ];
        for (flag, is_given) in flags {
            if is_given && self.pr.is_some() {
                let hint =
                    "It is for the pull request that `--issue` or `--new-pr` opens. Remove it.";
                console::warning(&format!("{flag} has no effect with --pr"), hint);
            }
        }
    }
}

fn run_id() -> Option<RunId> {
    files::variable("GITHUB_RUN_ID")?.parse().ok().map(RunId)
}

fn read_event() -> Result<Option<Event>, String> {
    let Some(path) = files::variable("GITHUB_EVENT_PATH") else {
        return Ok(None);
    };
    let unreadable =
        |cause: &dyn std::error::Error| format!("cannot read the event in {path}: {cause}");
    let bytes = std::fs::read(&path).map_err(|error| unreadable(&error))?;
    let (json, _) = text::decode(&bytes);
    Event::parse(&json)
        .map(Some)
        .map_err(|error| unreadable(&error))
}

fn print(plan: &Plan, has_work: bool, open_pull: Option<&PullLink>) -> Result<(), Error> {
    let json = inert::output_json(plan);
    if json.len() > MAX_PLAN_BYTES {
        let message = "the plan is too large for an environment variable";
        let hint = "Set `pull-request = \"areas\"` under [footprint], or shorten the policy.";
        return Err(UsageError::new(message, hint).into());
    }
    let destination = &plan.destination;
    let pull = match destination {
        Destination::NewPullRequest { .. } => open_pull.map(|pull| pull.number),
        _ => destination.conversation().map(|pull| pull.number),
    };
    let artifact_run = destination.conversation().and_then(|on| on.run);
    let earlier_run = artifact_run.filter(|run| Some(*run) != run_id());
    // The outputs come first: if they fail, standard output is still free for the decision.
    actions::set_outputs(&[
        ("base", plan.base.to_string()),
        ("branch", or_empty(destination.branch())),
        ("merge", or_empty(plan.merge)),
        ("conflicts", or_empty(plan.conflicts)),
        ("pr-number", or_empty(pull)),
        ("issue-number", or_empty(destination.issue())),
        ("has-work", has_work.to_string()),
        (
            "approved",
            or_empty(plan.approval.as_ref().map(|approval| approval.digest)),
        ),
        ("run-id", or_empty(earlier_run.map(|run| run.0))),
        ("plan", json.clone()),
    ])?;
    Ok(console::deliver("the plan", &format!("{json}\n"))?)
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
