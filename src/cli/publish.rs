//! `patchgate publish`

use std::path::PathBuf;

use patchgate_core::error::{Error, Stop, UsageError, Warning};
use patchgate_core::git::{Branch, CommitId, Store};
use patchgate_core::judge::Judge;
use patchgate_core::patch::Patch;
use patchgate_core::plan::{
    Delivery, Destination, MergeChoice, Opener, Plan, PlanRequest, RunId, SurveyDepth,
};
use patchgate_core::policy::{POLICY_PATH, PolicySource};
use patchgate_forge::connection::Connection;
use patchgate_forge::net::RequestLog;
use patchgate_forge::publish::{Publisher, Signer};
use patchgate_round::artifact::{self, Artifact};
use patchgate_round::report::Inputs;
use patchgate_round::run::Run;
use patchgate_round::variables::KEY_VARIABLE;

use super::flags::{self, CommentFlag, DeliveryFlags, Format, PlanFlags};
use super::known::Known;
use super::reporter::Reporter;
use super::server::{ServerFlags, request_log};
use super::{connect, download};
use crate::files;
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// A folder, a zip of one, a patch file, or - for standard input
    #[arg(default_value = artifact::DEFAULT_FOLDER)]
    artifact: PathBuf,
    /// Do everything but write
    #[arg(long)]
    dry_run: bool,
    /// The repository to push to: an HTTP(S) address or a folder
    #[arg(
        long,
        value_name = "URL|PATH",
        required_unless_present = "plan",
        conflicts_with = "plan"
    )]
    remote: Option<String>,
    /// The branch to push to
    #[arg(long, value_name = "NAME", required_unless_present = "plan", conflicts_with = "plan", value_parser = Branch::from_flag)]
    branch: Option<Branch>,
    /// The commit that the patch applies to, and that the branch must still be at
    #[arg(
        long,
        value_name = "SHA",
        required_unless_present = "plan",
        conflicts_with = "plan"
    )]
    base: Option<CommitId>,
    /// Create the branch, which must not exist
    #[arg(long, conflicts_with = "plan")]
    create: bool,
    /// A merge round: the second parent, a commit of the base branch
    #[arg(long, value_name = "SHA", conflicts_with = "plan")]
    merge: Option<CommitId>,
    /// The branch that --create starts from and --merge merges [default: the default branch]
    #[arg(long, value_name = "NAME", conflicts_with = "plan", value_parser = Branch::from_flag)]
    base_branch: Option<Branch>,
    #[command(flatten)]
    delivery: DeliveryFlags,
    /// The workflow run that holds the artifact, if not the plan's
    #[arg(long, value_name = "ID")]
    run_id: Option<u64>,
    /// The status comment on the plan's pull request or issue [default: update]
    #[arg(long, value_enum, value_name = "HOW")]
    comment: Option<CommentFlag>,
    /// How to print the decision
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    trusted: PlanFlags,
    #[command(flatten)]
    server: ServerFlags,
}

/// What the flow starts from, whether the plan was given or made from flags.
struct Prepared {
    connection: Connection,
    store: Store,
    plan: Plan,
}

pub fn run(args: &Args, known: &Known, verbose: bool) -> Result<u8, Error> {
    let given = args.trusted.given_plan(Some(&args.artifact))?;
    let artifact = download::read(&args.artifact);
    let (base, branch) = match &given {
        Some(plan) => (Some(plan.base), plan.destination.branch().cloned()),
        None => (args.base, args.branch.clone()),
    };
    let log = request_log(verbose, known)?;
    let prepared = match given {
        Some(plan) => args.prepare_given(plan, log),
        None => console::with_progress("Planning", || args.prepare_from_flags(&artifact, log)),
    };
    let Prepared {
        mut connection,
        mut store,
        plan,
    } = match prepared {
        Ok(prepared) => prepared,
        Err(Error::Stop(stop)) => {
            let scanner = known.plain_scanner()?;
            let inputs = Inputs {
                base,
                branch: branch.as_ref(),
                artifact: artifact.as_ref().ok(),
                ..Inputs::unknown(&scanner)
            };
            return Ok(args.reporter().report(&Run::stopped(stop), &inputs));
        }
        Err(usage) => return Err(usage),
    };
    let artifact = artifact.and_then(|artifact| artifact.made_for(&plan));
    if args.dry_run {
        connection = connection.read_only();
    }

    let scanner = known.scanner(&plan.policy)?;
    let publisher = Publisher {
        connection: &connection,
        judge: Judge {
            plan: &plan,
            scanner: &scanner,
        },
        signer: Signer::new(&plan, &connection, files::variable(KEY_VARIABLE).as_deref())?,
        comment: args.comment.unwrap_or(CommentFlag::Update).into(),
        run: flags::run_id(),
        may_hear_comments: files::variable("GITHUB_EVENT_NAME")
            .is_none_or(|name| name == "issue_comment" || name == "workflow_dispatch"),
    };
    let mut run = console::with_progress("Publishing", || publisher.publish(&mut store, &artifact));
    run.warnings.extend(args.unused_flags());
    let inputs = Inputs {
        may_hear_comments: publisher.may_hear_comments,
        ..Inputs::of_plan(&plan, &scanner, artifact.as_ref().ok())
    };
    Ok(args.reporter().report(&run, &inputs))
}

impl Args {
    pub fn reporter(&self) -> Reporter {
        Reporter::new(self.format)
    }

    fn prepare_given(&self, mut plan: Plan, log: Option<RequestLog>) -> Result<Prepared, Error> {
        plan.check_has_work()?;
        plan.delivery = self.delivery.over(plan.delivery);
        if let Some(id) = self.run_id {
            plan.destination.set_run(RunId(id));
        }
        let connection = connect::to_forge(&self.server, &plan, log)?;
        Ok(Prepared {
            store: connection.store(plan.base.hash_kind()),
            connection,
            plan,
        })
    }

    fn prepare_from_flags(
        &self,
        artifact: &Result<Artifact, Stop>,
        log: Option<RequestLog>,
    ) -> Result<Prepared, Error> {
        let (Some(remote), Some(branch), Some(base)) = (&self.remote, &self.branch, self.base)
        else {
            let hint = "Pass --plan, or --remote, --branch and --base.";
            return Err(UsageError::new("there is no target", hint).into());
        };
        let destination = Destination::Branch {
            branch: branch.clone(),
            base_branch: self.base_branch.clone(),
            create: self.create,
        };
        let delivery = self.delivery.over(Delivery::default());
        let overrides = self.trusted.rules.overrides()?;
        let connection = connect::to_remote(&self.server, remote, base, delivery.sign, log)?;
        let artifact = artifact.as_ref().map_err(Stop::clone)?;

        let mut store = connection.store(base.hash_kind());
        let refs = connection.refs(&destination)?;
        let policy_source = match overrides.policy {
            Some(_) => None,
            None => PolicySource::default_branch(refs),
        };
        // The policy, the protected folder that most repositories have, and the patch's files
        // are fetched together, to share their round trips.
        let patch = artifact
            .fix
            .as_ref()
            .and_then(|fix| fix.patch.as_ref().ok());
        let mut also = vec![(base, &b".github/workflows"[..])];
        also.extend(
            policy_source
                .iter()
                .map(|source| (source.commit, POLICY_PATH.as_bytes())),
        );
        patch
            .unwrap_or(&Patch::default())
            .prefetch(&mut store, base, also)?;

        let request = PlanRequest {
            base,
            base_tip: refs
                .named_or_default(self.base_branch.as_ref())
                .map(|(_, tip)| tip),
            destination,
            merge: self.merge.map(MergeChoice::Commit),
            delivery,
            overrides,
            policy_sources: Vec::from_iter(policy_source),
            opener: Opener::Other,
            survey: if connect::is_address(remote) {
                SurveyDepth::AtHand
            } else {
                SurveyDepth::WholeTree
            },
        };
        let plan = Plan::new(&mut store, request)?;
        Ok(Prepared {
            connection,
            store,
            plan,
        })
    }

    /// These were always accepted with `--remote`, so they warn and do not fail.
    fn unused_flags(&self) -> Vec<Warning> {
        let mut unused = Vec::new();
        if self.remote.is_some() && self.comment.is_some_and(|how| how != CommentFlag::Off) {
            unused.push("--comment");
        }
        if self.remote.is_some() && self.server.bot_login.is_some() {
            unused.push("--bot-login");
        }
        if self.remote.is_some() && self.delivery.over(Delivery::default()).may_suggest {
            unused.push("--on-unpushable");
        }
        let warning = |flag| {
            Warning::new(
                format!("{flag} has no effect with --remote, which names no pull request or issue"),
                "Pass the output of `patchgate plan` as --plan.",
            )
        };
        unused.into_iter().map(warning).collect()
    }
}
