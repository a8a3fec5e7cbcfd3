//! `patchgate init`

use std::path::{Path, PathBuf};

use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::CommitId;
use patchgate_core::plan::RepoName;
use patchgate_core::policy::POLICY_PATH;
use patchgate_forge::net::RequestLog;
use patchgate_forge::server::settings::Settings;

use super::known::Known;
use super::server::{ServerFlags, request_log};
use crate::files;
use crate::init::origin::ClonedFrom;
use crate::init::paste::Gh;
use crate::init::trial::Trial;
use crate::init::{self, Action, Agent, Ecosystem, Habits, Setup, Template};
use crate::local::Local;
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// The workflows to write [default: review-address issue-autofix]
    #[arg(value_enum, value_name = "WORKFLOW", value_delimiter = ',')]
    workflows: Vec<Template>,
    /// Where the patchgate Action is, best with a commit as the ref [default: this release, pinned]
    #[arg(long, value_name = "OWNER/REPO@REF", value_parser = Action::parse)]
    action: Option<Action>,
    /// Ask the server for the commit of the tag in --action, and pin that
    #[arg(long, requires = "action")]
    pin: bool,
    /// Push with a GitHub App's token, which each trusted job makes. Recommended
    #[arg(long)]
    app: bool,
    /// Keep secrets in the repository, as a private one on the free plan must
    #[arg(long)]
    no_environments: bool,
    /// The agent to install and run [default: codex]
    #[arg(long, value_enum, value_name = "NAME", conflicts_with = "run")]
    agent: Option<Agent>,
    /// A shell command that installs the project's dependencies, before the agent or formatter [default: detected]
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The shell command that makes the fix, in place of that agent or the detected formatter
    #[arg(long, value_name = "CMD")]
    run: Option<String>,
    /// A shell command that must pass, such as your tests; repeatable [default: detected]
    #[arg(long, value_name = "CMD")]
    gate: Vec<String>,
    /// Write nothing: run the set-up, the formatter and the gate in a scratch copy of the last commit
    #[arg(long = "try")]
    pub trial: bool,
    /// The repository to write to [default: the one around this folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    #[command(flatten)]
    server: ServerFlags,
}

pub fn run(args: &Args, known: &Known, verbose: bool) -> Result<u8, Error> {
    if args.gate.iter().any(|gate| gate.trim().contains('\n')) {
        return Err(UsageError::new(
            "a --gate has several lines, and the Action would run each in a shell of its own",
            "Join the lines with `&&`, or repeat --gate for separate commands.",
        )
        .into());
    }
    let around = || {
        Local::discover(Path::new("."))
            .ok()?
            .work_tree()
            .map(Path::to_owned)
    };
    let root = args.repo.clone().or_else(around).unwrap_or_default();
    if args.trial {
        let trial = Trial {
            root: &root,
            setup: args.setup.as_deref(),
            formatter: args.run.as_deref(),
            gates: &args.gate,
        };
        return Ok(if trial.run()? { 0 } else { 1 });
    }
    let templates = if args.workflows.is_empty() {
        &[Template::ReviewAddress, Template::IssueAutofix]
    } else {
        &args.workflows[..]
    };
    let setup = Setup {
        templates,
        action: action(args, known, verbose)?,
        agent: args.agent.unwrap_or_default(),
        run: args.run.as_deref(),
        setup: args.setup.as_deref(),
        gates: &args.gate,
        uses_app: args.app,
        has_environments: !args.no_environments,
        ecosystem: Ecosystem::of(&root),
        habits: Habits::of(&root.join(".")),
        root: &root,
        kept_profiles: profiles_in(&root.join(POLICY_PATH)),
    };
    if let Some(found) = &setup.ecosystem {
        console::out(&format!(
            "Found {}. Check its commands in the workflows.\n",
            found.name
        ));
    }
    // Elsewhere, `gh` takes the host as well as the name from the folder in which it runs.
    let origin = ClonedFrom::of(&root.join(".")).filter(|origin| origin.host == "github.com");
    let mut is_agent_written = false;
    let mut is_workflow_kept = false;
    for (path, content) in setup.files() {
        let word = if init::create(&root.join(&path), &content)? {
            is_agent_written |= content.contains(setup.agent.key());
            "Wrote"
        } else {
            is_workflow_kept |= path.starts_with(crate::lint::WORKFLOWS);
            "Kept the existing"
        };
        console::out(&format!("{word} {path}\n"));
    }
    if is_workflow_kept {
        console::warning(
            "the steps below follow this run's flags, and may not fit a workflow that was kept",
            "Move it aside to have it written anew. `patchgate doctor` checks the set-up as it is.",
        );
    }
    if args.agent.is_some() && !is_agent_written {
        console::warning(
            "--agent had no effect, since no workflow with an agent was written",
            "It is for review-address and issue-autofix. Move an existing one aside first.",
        );
    }
    if !root.join(".git").exists() {
        let folder = std::path::absolute(root.join(".")).unwrap_or(root.clone());
        console::warning(
            &format!("{} is not the root of a Git checkout", folder.display()),
            "Move the files to one.",
        );
    }
    let repository = origin.as_ref().map(|origin| origin.repository.as_str());
    console::out(&setup.next_steps(Gh(repository)));
    Ok(0)
}

/// Without a server, the tag still makes workflows that run, so that is only a warning.
fn action(args: &Args, known: &Known, verbose: bool) -> Result<Action, UsageError> {
    let action = match (args.action.clone(), Action::released()) {
        (Some(named), _) if !args.pin || named.is_pinned() => return Ok(named),
        (Some(action), _) | (None, Some(action)) => action,
        (None, None) => return Ok(Action::placeholder()),
    };
    let cause = match commit_of(&action, &args.server, request_log(verbose, known)?) {
        Ok(commit) => return Ok(action.pinned_to(commit)),
        Err(Error::Usage(error)) => error.message,
        Err(Error::Stop(stop)) => stop.into_failure().message,
    };
    console::warning(
        &known.plain_scanner()?.mask(&format!(
            "cannot find the commit of {action}, so the workflows name the tag: {cause}"
        )),
        "Put the commit's id in its place. For a private repository, init needs a token in PATCHGATE_TOKEN.",
    );
    Ok(action)
}

fn commit_of(
    action: &Action,
    server: &ServerFlags,
    log: Option<RequestLog>,
) -> Result<CommitId, Error> {
    let name = RepoName::try_from(action.name.clone())
        .map_err(|cause| UsageError::new(cause, "Name the Action as OWNER/REPO@TAG."))?;
    let api = server.api(server.net(server.addresses()?.all(), log)?, name)?;
    Ok(Settings(&api).commit_of_tag(&action.rev)?)
}

/// `None` if there is no policy.
fn profiles_in(file: &Path) -> Option<Vec<String>> {
    let policy = file
        .exists()
        .then(|| files::read_policy(file).unwrap_or_default())?;
    Some(policy.profile.into_keys().collect())
}
