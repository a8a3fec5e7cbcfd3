//! `patchgate execute`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use patchgate_core::error::{Error, Stop, UsageError};
use patchgate_core::judge::Judge;
use patchgate_core::plan::Plan;
use patchgate_core::policy::{Glob, Globs};
use patchgate_core::secrets::Scanner;
use patchgate_round::artifact::{self, Artifact, Verdict};
use patchgate_round::report::{Inputs, Report, inert};
use patchgate_round::run::{Outcome, Run};
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, KEY_VARIABLE, TOKEN_VARIABLE};

use super::flags::{Format, LocalFlags, duration};
use super::known::Known;
use crate::execute::{
    self, EarlierEdits, Executed, Job, OnRefused, ScopeKind, credentials, environment, gates,
};
use crate::files;
use crate::local::Local;
use crate::output::console::{self, BAD, GOOD};
use crate::output::{actions, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The command. With none, the edits already in the work tree are the change
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Where to write the artifact
    #[arg(long, value_name = "DIR", default_value = artifact::DEFAULT_FOLDER)]
    out: PathBuf,
    /// The checkout, and the folder in which every step runs
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// What to do: the file of `plan --task`, or your own. With the rules, it becomes $PATCHGATE_TASK
    #[arg(long, value_name = "FILE")]
    task: Option<PathBuf>,
    /// Keep changes to these paths out of the patch, and from the gates; repeatable
    #[arg(long, value_name = "GLOB", value_parser = Glob::protecting)]
    leave_out: Vec<Glob>,
    /// What to do with a file that the policy refuses
    #[arg(long, value_enum, value_name = "HOW", default_value_t)]
    on_refused: OnRefused,
    /// An exit code of the command or the repair that counts as success; repeatable
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    ok_exit: Vec<u8>,
    /// What to do with edits that are in the work tree before the command
    #[arg(long, value_enum, value_name = "HOW")]
    earlier_edits: Option<EarlierEdits>,
    /// A command that must pass, or the patch is withheld. Each has its own `bash -eo pipefail`; repeatable
    #[arg(long, value_name = "CMD")]
    gate: Vec<String>,
    /// A shell command to run after a red gate or a refusal, with the causes in $PATCHGATE_FEEDBACK
    #[arg(long, value_name = "CMD")]
    repair: Option<String>,
    /// How often the repair may run
    #[arg(long, value_name = "N", default_value_t = 1)]
    repair_attempts: u32,
    /// A shell command to run after every step, for what no signal reaches, such as containers
    #[arg(long, value_name = "CMD")]
    cleanup: Option<String>,
    /// The time limit for the command, and for each repair, such as 90m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    timeout: Option<Duration>,
    /// The time limit for each gate
    #[arg(long, value_name = "TIME", value_parser = duration)]
    gate_timeout: Option<Duration>,
    /// A variable for the command and the repair alone, masked in all output; repeatable
    #[arg(long, value_name = "ENV_NAME")]
    secret: Vec<String>,
    /// Use the caller's HOME and temporary folder, not fresh ones
    #[arg(long)]
    keep_home: bool,
    /// Override diff.external for the command even where it is not set yet
    #[arg(long)]
    force_git_safety: bool,
    /// How a step's processes are tracked
    #[arg(long, value_enum, default_value_t)]
    scope: ScopeKind,
    #[command(flatten)]
    flags: LocalFlags,
}

pub fn run(args: &Args, known: &mut Known) -> Result<u8, Error> {
    // First of all, so that no way out of here leaves an earlier run's patch to be uploaded.
    execute::claim(&args.out)?;
    check_environment(&args.secret)?;
    known.learn(&args.secret)?;
    known.values.extend(environment::withheld_tokens());
    let secrets = environment::take_secrets(&args.secret)?;
    let earlier_edits = earlier_edits(args)?;
    let gates = gates::checked(&args.gate)?;
    let folder = args.repo.as_deref().map(existing_folder).transpose()?;
    let repo = Rc::new(Local::discover(
        folder.as_deref().unwrap_or(Path::new(".")),
    )?);
    let plan = plan(&args.flags, &repo)?;
    // Without the profile that publish will use, it is not known which files will be refused.
    let on_refused = if args.flags.trusted.rules.profile.is_some() && plan.profile.is_none() {
        OnRefused::Keep
    } else {
        args.on_refused
    };
    plan.check_has_work()?;
    if plan.approval.is_some() {
        console::warning(
            "the plan approves an earlier patch, and publish will refuse any other",
            "Run this job only if the plan's output `has-work` is `true`.",
        );
    } else if plan.task.is_some() && args.task.is_none() {
        console::warning(
            "the plan has a task, but $PATCHGATE_TASK is not set, so its feedback stays open",
            "Pass its file as --task. In the Action, that is `task: true`.",
        );
    }
    known
        .values
        .extend(credentials::inherited(&repo, plan.base)?);
    let scanner = known.scanner(&plan.policy)?;
    let job = Job {
        command: args.command.clone(),
        task: args.task.as_deref().map(files::read_document).transpose()?,
        task_file: args.task.clone(),
        folder,
        ok_exits: args.ok_exit.iter().copied().map(i32::from).collect(),
        earlier_edits,
        leave_out: Globs::new(&args.leave_out)?,
        on_refused,
        force_git_safety: args.force_git_safety,
        gates,
        repair: args.repair.clone(),
        repair_attempts: args.repair_attempts,
        cleanup: args.cleanup.clone(),
        timeout: args.timeout,
        gate_timeout: args.gate_timeout,
        secrets,
        keep_home: args.keep_home,
        scope: args.scope,
        out: args.out.clone(),
        log_to_stderr: args.flags.format == Format::Json,
    };
    let judge = Judge {
        plan: &plan,
        scanner: &scanner,
    };
    let executed = execute::execute(&job, &repo, &judge)?;
    Ok(report(
        args,
        executed,
        Inputs::of_plan(&plan, &scanner, None),
    ))
}

pub fn report_early_stop(args: &Args, stop: Stop, scanner: &Scanner) -> u8 {
    let executed = Executed {
        verdict: Verdict::CommandFailed,
        run: Run::stopped(stop.into_failure()),
        candidate: None,
        answer: None,
    };
    report(args, executed, Inputs::unknown(scanner))
}

fn earlier_edits(args: &Args) -> Result<EarlierEdits, UsageError> {
    if !args.command.is_empty() {
        return Ok(args.earlier_edits.unwrap_or(EarlierEdits::LeaveOut));
    }
    if args.earlier_edits == Some(EarlierEdits::LeaveOut) {
        return Err(UsageError::new(
            "without a command, `--earlier-edits leave-out` would leave out everything",
            "Give the command after `--`, or remove the flag.",
        ));
    }
    Ok(EarlierEdits::Include)
}

fn existing_folder(path: &Path) -> Result<PathBuf, UsageError> {
    let folder = path.canonicalize().ok().filter(|folder| folder.is_dir());
    folder.ok_or_else(|| {
        let message = format!("--repo {} is not a folder", path.display());
        UsageError::new(
            message,
            "Name the checkout. In a workflow, that is the `path` of actions/checkout.",
        )
    })
}

fn check_environment(secrets: &[String]) -> Result<(), UsageError> {
    for name in [TOKEN_VARIABLE, COMMENT_TOKEN_VARIABLE, KEY_VARIABLE] {
        if files::variable(name).is_some() {
            return Err(UsageError::new(
                format!("{name} is set in the job that runs untrusted code"),
                "Give it to the publish job alone. Nothing in this job can keep it from the command.",
            ));
        }
    }
    if let Some(name) = secrets.iter().find(|name| environment::is_control(name)) {
        let message = format!("--secret {name}: that variable is never passed on");
        return Err(UsageError::new(message, "Remove the flag."));
    }
    Ok(())
}

fn plan(flags: &LocalFlags, repo: &Rc<Local>) -> Result<Plan, Error> {
    if let Some(plan) = flags.trusted.given_plan(None)? {
        return Ok(plan);
    }
    let mut overrides = flags.trusted.rules.overrides()?;
    if overrides.policy.is_none() {
        let found = repo.policy_or_defaults(flags.base(repo)?)?;
        // A shallow checkout of an older branch has an older policy, and this decision is only advice.
        if let Some(name) = &overrides.profile
            && let Err(missing) = found.policy.with_profile(name, &found.source)
        {
            console::warning(&missing.message, &missing.hint);
            overrides.profile = None;
        }
        overrides.policy = Some(found);
    }
    flags.plan(repo, &mut repo.store(), overrides)
}

/// Gives the exit code, which follows the verdict: the decision here is only advice.
fn report(args: &Args, executed: Executed, inputs: Inputs) -> u8 {
    let Executed {
        verdict,
        run,
        candidate,
        answer,
    } = executed;
    let was_captured = candidate.is_some();
    let artifact = Artifact {
        fix: candidate,
        verdict: Some(verdict),
        answer,
        ..Artifact::default()
    };
    let mut report = Report::new(
        &run,
        &Inputs {
            artifact: Some(&artifact),
            ..inputs
        },
    );
    match args.flags.format {
        Format::Json => {
            console::err(&terminal::problems(&report));
            console::out(&(report.json() + "\n"));
        }
        Format::Text => {
            // The closing line gives it.
            report.verdict = None;
            let closing = closing_line(verdict, was_captured, &run, &args.out);
            console::out(&format!("\n{}{closing}", terminal::details(&report)));
        }
    }
    if let Err(failure) = actions::set_outputs(&[("verdict", verdict.word().into())]) {
        console::warning(&failure.message, &failure.hint);
    }
    if was_captured {
        u8::from(!verdict.offers_patch())
    } else {
        Outcome::Failed.exit_code()
    }
}

fn closing_line(verdict: Verdict, was_captured: bool, run: &Run, out: &Path) -> String {
    let kept = out.join(artifact::WITHHELD).metadata();
    let is_unchanged = kept.is_ok_and(|kept| kept.len() == 0);
    let [fix, withheld] = [artifact::FIX, artifact::WITHHELD]
        .map(|name| inert::line(&out.join(name).display().to_string()));
    let (style, text) = if !was_captured {
        (BAD, "nothing was captured".into())
    } else if verdict == Verdict::NoChange && out.join(artifact::LEFT_OUT).exists() {
        (GOOD, "all that changed was left out".into())
    } else if verdict == Verdict::NoChange {
        (GOOD, "there is nothing to push".into())
    } else if verdict == Verdict::NoAnswer {
        (BAD, "the command changed nothing and gave no answer".into())
    } else if !verdict.offers_patch() && is_unchanged {
        (
            BAD,
            "no patch is offered, and withheld.patch is empty".into(),
        )
    } else if !verdict.offers_patch() {
        (
            BAD,
            format!("no patch is offered; the work is kept in {withheld}"),
        )
    } else if run.outcome() == Outcome::Refused {
        (BAD, format!("wrote {fix}, but publish will refuse it"))
    } else {
        (GOOD, format!("wrote {fix}"))
    };
    format!("{style}{}{style:#}: {text}\n", verdict.word())
}
