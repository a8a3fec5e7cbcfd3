//! Flags that several subcommands share.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueEnum};
use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::{CommitId, Identity, Store};
use patchgate_core::plan::{
    Delivery, Destination, MergeChoice, OnMoved, Opener, Overrides, Plan, PlanRequest, RunId,
    Signing, SurveyDepth,
};
use patchgate_core::policy::Glob;
use patchgate_round::ledger::CommentMode;

use crate::files;
use crate::local::Local;

/// For a type that validates a `String`.
pub fn checked<T: TryFrom<String, Error = String>>(text: &str) -> Result<T, String> {
    text.to_owned().try_into()
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "Rules")]
#[group(id = "rules")]
pub struct RuleFlags {
    /// Use this policy instead of .github/patchgate.toml on the default branch
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Lay the policy's [profile.NAME] over the rest of it
    #[arg(long, value_name = "NAME")]
    pub profile: Option<String>,
    /// Add paths to the footprint; repeatable
    #[arg(long, value_name = "GLOB", value_parser = checked::<Glob>)]
    allow: Vec<Glob>,
    /// Permit a protected class, a file kind, `all` of those, `default-branch` or `protected-branch`; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    grant: Vec<String>,
    /// The budget of added less deleted lines, outside tests
    #[arg(long, value_name = "N")]
    max_net_lines: Option<u32>,
    /// The commit message, in place of the patch's
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// The commit's author and committer
    #[arg(long, value_name = "NAME <EMAIL>")]
    author: Option<Identity>,
}

impl RuleFlags {
    pub fn overrides(&self) -> Result<Overrides, UsageError> {
        Ok(Overrides {
            policy: self.policy.as_deref().map(files::load_policy).transpose()?,
            profile: self.profile.clone(),
            allow: self.allow.clone(),
            grant: self.grant.clone(),
            max_net_lines: self.max_net_lines,
            message: self.message.clone(),
            author: self.author.clone(),
        })
    }
}

/// A plan, or the flags that build one.
#[derive(Args)]
pub struct PlanFlags {
    /// The output of `patchgate plan`, as JSON text or a file
    #[arg(long, value_name = "PLAN", conflicts_with = "rules", help_heading = None)]
    plan: Option<String>,
    #[command(flatten)]
    pub rules: RuleFlags,
}

impl PlanFlags {
    /// `artifact` is the untrusted job's, so neither the plan nor the policy may be inside it.
    pub fn given_plan(&self, artifact: Option<&Path>) -> Result<Option<Plan>, UsageError> {
        if let Some(policy) = &self.rules.policy {
            check_outside(policy, artifact)?;
        }
        let Some(plan) = &self.plan else {
            return Ok(None);
        };
        read_plan(plan, artifact).map(Some)
    }
}

/// `plan` is JSON text or a file's name.
pub fn read_plan(plan: &str, artifact: Option<&Path>) -> Result<Plan, UsageError> {
    if plan.trim_start().starts_with('{') || plan.trim().is_empty() {
        return Plan::parse(plan);
    }
    let file = Path::new(plan);
    check_outside(file, artifact)?;
    Plan::parse(&files::read_document(file)?)
}

fn check_outside(file: &Path, artifact: Option<&Path>) -> Result<(), UsageError> {
    let Some(Ok(artifact)) = artifact.map(Path::canonicalize) else {
        return Ok(());
    };
    // The folder counts too, since the file may be a link that the job put there.
    let absolute = std::path::absolute(file).unwrap_or_default();
    let mut real_paths = absolute.ancestors().take(2).flat_map(Path::canonicalize);
    if real_paths.any(|path| path.starts_with(&artifact)) {
        return Err(UsageError::new(
            format!("{} is inside the artifact", file.display()),
            "The untrusted job could have written it. Pass the plan as a job output, and keep the policy elsewhere.",
        ));
    }
    Ok(())
}

/// What `execute` and `check` judge against.
#[derive(Args)]
pub struct LocalFlags {
    /// The commit that the change is made on [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "plan")]
    base: Option<String>,
    /// Judge as for a pull request from the base into this branch, with its footprint and unlocks
    #[arg(long, value_name = "REV", conflicts_with = "plan")]
    base_branch: Option<String>,
    /// A merge round: the second parent, which the change merges into the base
    #[arg(long, value_name = "REV", conflicts_with = "plan")]
    merge: Option<String>,
    /// How to print the decision
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten)]
    pub trusted: PlanFlags,
}

impl LocalFlags {
    pub fn base(&self, repo: &Local) -> Result<CommitId, UsageError> {
        repo.resolve(self.base.as_deref().unwrap_or("HEAD"), "the base")
    }

    /// The plan when none is given.
    pub fn plan(
        &self,
        repo: &Local,
        store: &mut Store,
        overrides: Overrides,
    ) -> Result<Plan, Error> {
        let base = self.base(repo)?;
        let merge = self.merge.as_ref().map(|rev| repo.resolve(rev, "--merge"));
        let request = PlanRequest {
            base,
            destination: Destination::DryRun,
            base_tip: repo.default_branch().map(|(_, tip)| tip),
            merge: merge.transpose()?.map(MergeChoice::Commit),
            delivery: Delivery::default(),
            overrides,
            policy_sources: repo.policy_sources(base),
            opener: Opener::Other,
            survey: SurveyDepth::WholeTree,
        };
        let mut plan = Plan::new(store, request)?;
        if let Some(rev) = &self.base_branch {
            plan.move_to(store, base, Some(repo.resolve(rev, "--base-branch")?))?;
        }
        Ok(plan)
    }
}

#[derive(Args)]
pub struct DeliveryFlags {
    /// What to do when the branch has moved on [default: stale]
    #[arg(long, value_enum, value_name = "HOW")]
    on_moved: Option<OnMovedFlag>,
    /// What to do when the fix cannot be pushed to its pull request [default: fail]
    #[arg(long, value_enum, value_name = "HOW")]
    on_unpushable: Option<OnUnpushable>,
    /// What to do when the pull request was merged, closed or moved meanwhile [default: fail]
    #[arg(long, value_enum, value_name = "HOW")]
    on_outdated: Option<OnOutdated>,
    /// The artifact's name in the workflow run, for advice on how to download it
    #[arg(long, value_name = "NAME")]
    artifact_name: Option<String>,
    /// Sign the commit
    #[arg(long, value_enum, value_name = "HOW")]
    sign: Option<SignFlag>,
}

#[derive(Clone, Copy, ValueEnum)]
enum OnMovedFlag {
    /// Push nothing
    Stale,
    /// Merge onto the new head, and judge again
    Replay,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OnUnpushable {
    /// End with an error
    Fail,
    /// Post a review of suggested changes, with PATCHGATE_COMMENT_TOKEN
    Suggest,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum OnOutdated {
    /// End as refused or stale
    Fail,
    /// End as skipped, with exit code 0 and no comment
    Skip,
}

#[derive(Clone, Copy, ValueEnum)]
enum SignFlag {
    /// With the key in PATCHGATE_SIGNING_KEY
    Ssh,
    /// Have GitHub make and sign the commit
    Github,
}

impl DeliveryFlags {
    /// `delivery`, with the flags that were given in place of its values.
    pub fn over(&self, delivery: Delivery) -> Delivery {
        Delivery {
            on_moved: match self.on_moved {
                Some(OnMovedFlag::Stale) => OnMoved::Stale,
                Some(OnMovedFlag::Replay) => OnMoved::Replay,
                None => delivery.on_moved,
            },
            sign: match self.sign {
                Some(SignFlag::Ssh) => Some(Signing::Ssh),
                Some(SignFlag::Github) => Some(Signing::Github),
                None => delivery.sign,
            },
            may_suggest: self
                .on_unpushable
                .map_or(delivery.may_suggest, |how| how == OnUnpushable::Suggest),
            skips_outdated: self
                .on_outdated
                .map_or(delivery.skips_outdated, |how| how == OnOutdated::Skip),
            artifact_name: self.artifact_name.clone().or(delivery.artifact_name),
            ..delivery
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum CommentFlag {
    /// Keep one comment, edited in place
    Update,
    /// Post a new comment each time
    New,
    /// Like update, but start a comment only when something went wrong
    Problems,
    /// Post nothing
    Off,
}

impl From<CommentFlag> for CommentMode {
    fn from(flag: CommentFlag) -> Self {
        match flag {
            CommentFlag::Update => Self::Update,
            CommentFlag::New => Self::New,
            CommentFlag::Problems => Self::Problems,
            CommentFlag::Off => Self::Off,
        }
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    humantime::parse_duration(text)
        .map(|time| time.min(YEAR))
        .map_err(|_| "write a time with its unit, such as 30s, 90m or 2h".into())
}

/// The workflow run that this is part of.
pub fn run_id() -> Option<RunId> {
    files::variable("GITHUB_RUN_ID")?.parse().ok().map(RunId)
}
