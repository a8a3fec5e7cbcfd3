//! `patchgate plan`

use std::path::PathBuf;

use patchgate_core::error::{Error, Stop, UsageError, Warning};
use patchgate_core::git::Branch;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Delivery, Destination, Home, IssueNumber, MergeChoice, Plan, RepoName};
use patchgate_core::text;
use patchgate_forge::effects::perform;
use patchgate_forge::observe::{Observer, Wanted};
use patchgate_round::decide::{self, Decision, Request};
use patchgate_round::report::{Inputs, inert};
use patchgate_round::run::Told;
use patchgate_round::trigger::{Topic, Trigger};

use super::flags::{CommentFlag, DeliveryFlags, Format, RuleFlags, checked, run_id};
use super::known::Known;
use super::reporter::Reporter;
use super::server::{ServerFlags, request_log};
use super::task;
use super::teller::Teller;
use crate::files;
use crate::lint::yaml;
use crate::output::{actions, console};

const DEFAULT_BRANCH: &str = "autofix/issue-{number}";
const NAME_ONE: &str = "Pass `--pr N` or `--issue N`.";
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
    /// Do nothing for this user, who asked for the run, unless they have write access
    #[arg(long, value_name = "LOGIN")]
    actor: Option<String>,
    /// Approve the held or refused patch with this SHA-256 [default: from a `/fix approve` comment]
    #[arg(long, value_name = "DIGEST", requires = "actor", value_parser = checked::<PatchDigest>)]
    approve: Option<PatchDigest>,
    /// Collect the feedback that an agent should act on into this file, for `execute --task`
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// Start a round only for an open command or after `/fix auto`, as under workflow_run
    #[arg(long, requires = "task")]
    only_auto: bool,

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
    let trigger = args.trigger()?;
    let wanted = args.wanted(&trigger)?;
    let request = args.request(known)?;
    let log = request_log(verbose, known)?;
    let server = args
        .server
        .forge(&args.repository, request.delivery.may_suggest, log)?;
    let workflow = own_workflow();
    let observer = Observer {
        readers: server.readers(),
        request: &request,
        workflow: workflow.as_deref(),
        wakers_in,
    };
    let teller = Teller {
        reporter: args.reporter(),
        server: &server,
        request: &request,
        trigger: &trigger,
        scanner: known.plain_scanner()?,
    };

    let found = match console::with_progress("Planning", || observer.find(&trigger, wanted)) {
        Err(Error::Stop(cause)) => return teller.stop_unfound(cause, observer, wanted),
        other => other?,
    };
    let number = found.place.number();
    let is_by_a_stranger = found.is_by_a_stranger;
    let observed = console::with_progress("Planning", || {
        decide::admit(&request, &trigger, &found)?;
        observer.observe(&trigger, found)
    });
    let (observed, mut store) = match observed {
        Err(Error::Stop(cause)) => return teller.stop_early(cause, number, is_by_a_stranger),
        other => other?,
    };
    let read_evidence = |checks: &[&_]| observer.evidence(checks);
    let decided = console::with_progress("Planning", || {
        decide::decide(&request, &trigger, &observed, &mut store, &read_evidence)
    });
    match decided {
        // On an issue, a plan can stop before it has looked for work.
        Err(Error::Stop(cause)) if observed.place.pull().is_none() => {
            teller.stop_early(cause, number, is_by_a_stranger)
        }
        Err(Error::Stop(cause)) => teller.stop_on(cause, number),
        other => args.act(other?, &teller),
    }
}

/// From `OWNER/NAME/PATH@REF`.
fn own_workflow() -> Option<String> {
    let reference = files::variable("GITHUB_WORKFLOW_REF")?;
    let (path, _) = reference.splitn(3, '/').nth(2)?.split_once('@')?;
    Some(path.into())
}

fn wakers_in(workflow: &str) -> Vec<String> {
    let workflow = yaml::parse(workflow).ok();
    let list = workflow
        .as_ref()
        .and_then(|root| root.at(&["on", "workflow_run", "workflows"]));
    let names = list.into_iter().flat_map(|list| list.names());
    // GitHub reads each name as a pattern, in which a backslash makes the next sign plain.
    names.map(|name| name.replace('\\', "")).collect()
}

impl Args {
    /// Performs the effects, and hands the plan on.
    fn act(&self, decision: Decision, teller: &Teller) -> Result<u8, Error> {
        let Decision {
            mut plan,
            scanner,
            task,
            effects,
            spent,
            open_pull,
        } = decision;
        // What could still fail comes first, so that "working" is never said in vain.
        plan_json(&plan)?;
        if let (Some(path), Some(collected), None) = (&self.task, &task, &spent) {
            task::write(path, collected, &scanner)?;
        }
        let mut told = Told::default();
        let mut warnings = plan.warnings.clone();
        perform(teller.server, effects, &mut told, &mut warnings);
        let opened = told.opened.map(|link| link.number);
        warnings.extend(opened.map(|number| {
            let message = format!(
                "an earlier run pushed a fix without its pull request, which is now #{number}"
            );
            Warning::new(message, "Go on there.")
        }));
        for warning in &warnings {
            console::warning(&scanner.mask(&warning.message), &warning.hint);
        }
        if let Some(stop) = told.failure.map(Stop::from).or(spent) {
            return teller.stop(stop, &Inputs::of_plan(&plan, &scanner, None));
        }
        if let Some((task, collected)) = plan.task.as_mut().zip(task) {
            task.has_work &= !told.is_overtaken;
            let summary = match told.is_overtaken {
                true => "Another run has just begun this round.",
                false => &collected.summary,
            };
            task::tell(task.has_work, summary)?;
        }
        let has_work = plan.task.as_ref().is_none_or(|task| task.has_work);
        print(&plan, &plan_json(&plan)?, has_work, open_pull.or(opened))?;
        Ok(0)
    }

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

    fn topic(&self) -> Option<Topic> {
        let pull = self.pr.map(IssueNumber).map(Topic::Pull);
        pull.or(self.issue.map(IssueNumber).map(Topic::Issue))
    }

    fn trigger(&self) -> Result<Trigger, UsageError> {
        match (read_event(), self.topic()) {
            _ if self.new_pr => Ok(Trigger::Other),
            // A run's end chooses nothing, and must not pass for a scan either.
            (Ok(ended @ Trigger::RunEnded(_)), _) if self.task.is_some() => Ok(ended),
            (Ok(trigger), Some(topic)) => Ok(trigger.for_number(topic.number())),
            (Ok(trigger), None) => Ok(trigger),
            // Only a task needs more of the event than the number.
            (Err(_), Some(_)) if self.task.is_none() => Ok(Trigger::Other),
            (Err(cause), Some(_)) => Err(UsageError::new(
                cause,
                "Set both variables as Actions does.",
            )),
            (Err(cause), None) => Err(UsageError::new(cause, NAME_ONE)),
        }
    }

    fn wanted<'a>(&self, trigger: &'a Trigger) -> Result<Wanted<'a>, UsageError> {
        let cause = match (self.topic().or(trigger.act().map(|act| act.topic)), trigger) {
            _ if self.new_pr => return Ok(Wanted::Standing),
            (Some(topic), _) => return Ok(Wanted::Topic(topic)),
            (None, Trigger::RunEnded(run)) => {
                return Ok(match run.reviewed_pull().filter(|_| self.task.is_some()) {
                    Some(number) => Wanted::Topic(Topic::Pull(number)),
                    None => Wanted::PullOf(run),
                });
            }
            (None, Trigger::Terminal) => {
                "there is no Actions event to plan for (GITHUB_EVENT_PATH)"
            }
            (None, _) => {
                "this event (GITHUB_EVENT_NAME) names no pull request, issue or workflow run"
            }
        };
        Err(UsageError::new(cause, NAME_ONE))
    }

    fn request(&self, known: &Known) -> Result<Request, Error> {
        Ok(Request {
            overrides: self.rules.overrides()?,
            home: Home {
                server: self.server.addresses()?.server.to_string(),
                repository: self.repository.clone(),
                run: run_id(),
            },
            actor: self.actor.clone(),
            approve: self.approve,
            delivery: self.delivery.over(Delivery {
                title: self.title.clone(),
                draft: self.draft,
                labels: self.label.clone(),
                reviewers: self.reviewer.clone(),
                ..Delivery::default()
            }),
            merge: self.merge,
            wants_task: self.task.is_some(),
            only_auto: self.only_auto,
            comment: self.comment().into(),
            branch: self.branch.as_deref().unwrap_or(DEFAULT_BRANCH).into(),
            base_branch: self.base_branch.clone(),
            secrets: known.values.clone(),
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

fn read_event() -> Result<Trigger, String> {
    let name = files::variable("GITHUB_EVENT_NAME");
    let (name, path) = match (name, files::variable("GITHUB_EVENT_PATH")) {
        (Some(name), Some(path)) => (name, path),
        (None, None) => return Ok(Trigger::Terminal),
        (Some(_), None) => return Ok(Trigger::Other),
        (None, Some(_)) => return Err("GITHUB_EVENT_PATH is set without GITHUB_EVENT_NAME".into()),
    };
    let unreadable =
        |cause: &dyn std::error::Error| format!("cannot read the event in {path}: {cause}");
    let bytes = std::fs::read(&path).map_err(|error| unreadable(&error))?;
    let (json, _) = text::decode(&bytes);
    Trigger::parse(&name, &json).map_err(|error| unreadable(&error))
}

fn plan_json(plan: &Plan) -> Result<String, UsageError> {
    let json = inert::output_json(plan);
    if json.len() > MAX_PLAN_BYTES {
        let message = "the plan is too large for an environment variable";
        let hint = "Set `pull-request = \"areas\"` under [footprint], or shorten the policy.";
        return Err(UsageError::new(message, hint));
    }
    Ok(json)
}

fn print(
    plan: &Plan,
    json: &str,
    has_work: bool,
    open_pull: Option<IssueNumber>,
) -> Result<(), Error> {
    let destination = &plan.destination;
    let pull = match destination {
        Destination::NewPullRequest { .. } => open_pull,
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
        ("plan", json.into()),
    ])?;
    Ok(console::deliver("the plan", &format!("{json}\n"))?)
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
