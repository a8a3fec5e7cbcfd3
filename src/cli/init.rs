//! `patchgate init`

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use patchgate_core::error::{Error, Failure, UsageError};
use patchgate_core::git::CommitId;
use patchgate_core::plan::RepoName;
use patchgate_core::policy::POLICY_PATH;
use patchgate_forge::net::RequestLog;
use patchgate_forge::server::settings::Settings;
use patchgate_round::report::inert;

use super::known::Known;
use super::server::{ServerFlags, request_log};
use crate::agent::Agent;
use crate::files;
use crate::init::origin::ClonedFrom;
use crate::init::paste::Gh;
use crate::init::trial::Trial;
use crate::init::{self, Action, Ecosystem, Installed, Setup, Template};
use crate::local::Local;
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// The workflows to write [default: review-address issue-autofix]
    #[arg(value_enum, value_name = "WORKFLOW", value_delimiter = ',')]
    workflows: Vec<Template>,
    /// Bring the workflows that an earlier init wrote up to today's templates and pin, keeping your edits
    #[arg(long, conflicts_with_all = ["app", "no_environments", "agent", "setup", "run", "gate"])]
    update: bool,
    /// Write nothing: run the set-up, the formatter and the gate in a scratch copy of the last commit
    #[arg(long = "try", conflicts_with = "update")]
    pub trial: bool,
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
            needs_formatter: args.workflows.contains(&Template::Autofix),
        };
        return Ok(if trial.run()? { 0 } else { 1 });
    }
    let templates = match (&args.workflows[..], args.update) {
        ([], true) => Template::value_variants(),
        ([], false) => &[Template::ReviewAddress, Template::IssueAutofix],
        (named, _) => named,
    };
    let ecosystem = Ecosystem::of(&root);
    let kept_profiles = profiles_in(&root.join(POLICY_PATH));
    let setup = Setup {
        templates,
        action: &action(args, known, verbose)?,
        agent: args.agent.unwrap_or_default(),
        run: args.run.as_deref(),
        setup: args.setup.as_deref(),
        gates: &args.gate,
        uses_app: args.app,
        has_environments: !args.no_environments,
        ecosystem: ecosystem.as_ref(),
        root: &root,
        kept_profiles: kept_profiles.as_deref(),
    };
    if args.update {
        return super::update::run(&setup);
    }
    if let Some(found) = &ecosystem {
        console::out(&format!(
            "Found {}. `patchgate init --try` runs its commands in a scratch copy.\n",
            found.name
        ));
    }
    let written = write(&setup)?;
    if args.agent.is_some() && !written.iter().any(|template| template.has_agent()) {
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
    if !written.is_empty() {
        // Elsewhere, `gh` takes the host as well as the name from the folder in which it runs.
        let origin = ClonedFrom::of(&root.join(".")).filter(|origin| origin.host == "github.com");
        let repository = origin.as_ref().map(|origin| origin.repository.as_str());
        let setup = Setup {
            templates: &written,
            ..setup
        };
        console::out(&setup.next_steps(Gh(repository)));
    }
    Ok(0)
}

/// Gives the templates whose workflows were written.
fn write(setup: &Setup) -> Result<Vec<Template>, Failure> {
    if setup.root.join(POLICY_PATH).symlink_metadata().is_ok() {
        console::out(&format!("Kept the existing {POLICY_PATH}\n"));
    } else {
        init::create(setup.root, &[(POLICY_PATH.into(), setup.policy())])?;
        console::out(&format!("Wrote {POLICY_PATH}\n"));
    }
    let mut written = Vec::new();
    for template in setup.templates {
        if written.contains(template) {
            continue;
        }
        let sources = template.sources().iter();
        let kept = Vec::from_iter(sources.filter_map(|one| Installed::find(setup.root, one)));
        for Installed { path, .. } in &kept {
            console::out(&format!("Kept the existing {}\n", inert::line(path)));
        }
        if !kept.is_empty() {
            console::warning(
                &format!("nothing was written for {}", template.name()),
                "`patchgate init --update` brings it up to date. To have it written anew, move its files aside.",
            );
            continue;
        }
        let files = setup.workflows(*template);
        init::create(setup.root, &files)?;
        for (path, _) in files {
            console::out(&format!("Wrote {path}\n"));
        }
        warn_of_missing_profile(setup, *template);
        written.push(*template);
    }
    Ok(written)
}

pub fn warn_of_missing_profile(setup: &Setup, template: Template) {
    let name = template.name();
    if setup.lacks_profile(name) {
        console::warning(
            &format!("the policy has no [profile.{name}], so that workflow runs without one"),
            "Add the table, and uncomment `profile` in the workflow. `patchgate init --update` lists what a new policy has.",
        );
    }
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
