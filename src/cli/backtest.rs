//! `patchgate backtest`

use std::path::PathBuf;
use std::rc::Rc;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::CommitId;
use patchgate_core::plan::{
    Delivery, Destination, Opener, Overrides, Plan, PlanRequest, SurveyDepth,
};
use patchgate_core::policy::{LoadedPolicy, POLICY_PATH};
use patchgate_round::report::inert;
use regex::{Regex, RegexBuilder};

use super::flags::Format;
use super::known::Known;
use crate::backtest::{self, Selection};
use crate::files;
use crate::local::Local;
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// The commits, as for `git log`: REV, A..B or ^REV [default: HEAD]
    #[arg(value_name = "REVISIONS")]
    revisions: Vec<String>,
    /// Only commits whose `NAME <EMAIL>` matches this regex, in any case; repeatable [default: all but dependency bots]
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    author: Vec<Regex>,
    /// Only the newest N of them
    #[arg(long, short = 'n', value_name = "N")]
    max_count: Option<usize>,
    /// The branch that pull requests go into [default: the default branch]
    #[arg(long, value_name = "REV")]
    base_branch: Option<String>,
    /// The policy [default: .github/patchgate.toml in the work tree, else on the default branch]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Lay the policy's [profile.NAME] over the rest of it
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// `name[bot]` is meant as it stands, and not as one of three letters.
fn pattern(text: &str) -> Result<Regex, regex::Error> {
    let text = text
        .replace(r"\[bot]", "[bot]")
        .replace("[bot]", r"\[bot\]");
    RegexBuilder::new(&text).case_insensitive(true).build()
}

pub fn run(args: &Args, known: &Known) -> Result<u8, Error> {
    let repo = Rc::new(Local::discover(&args.repo)?.with_cache());
    let mainline = match (&args.base_branch, repo.default_branch()) {
        (Some(rev), _) => repo.resolve(rev, "--base-branch")?,
        (None, Some((_, tip))) => tip,
        (None, None) => repo.resolve("HEAD", "the branch")?,
    };
    let request = PlanRequest {
        base: mainline,
        destination: Destination::DryRun,
        base_tip: None,
        merge: None,
        delivery: Delivery::default(),
        overrides: Overrides {
            policy: args.policy(&repo)?,
            profile: args.profile.clone(),
            ..Overrides::default()
        },
        policy_sources: repo.policy_sources(mainline),
        opener: Opener::Other,
        survey: SurveyDepth::WholeTree,
    };
    let plan = Plan::new(&mut repo.store(), request)?;
    let scanner = known.scanner(&plan.policy)?;

    let selection = args.selection(&repo)?;
    let commits = console::with_progress("Reading the history", || selection.commits(&repo))?;
    if commits.is_empty() {
        let hint = "Check the revisions and --author, which is a regex. Merges and first commits do not count; a shallow clone needs `git fetch --unshallow`.";
        return Err(UsageError::new("there is no commit to judge", hint).into());
    }
    let summary = backtest::run(&repo, plan, &scanner, mainline, &commits)?;
    let text = match args.format {
        Format::Text => summary.text(),
        Format::Json => inert::pretty_json(&summary) + "\n",
    };
    console::deliver("the result", &text)?;
    Ok(0)
}

impl Args {
    /// The work tree's comes first, so that a policy can be tuned before it is committed.
    fn policy(&self, repo: &Local) -> Result<Option<LoadedPolicy>, UsageError> {
        let own = repo.work_tree().map(|root| root.join(POLICY_PATH));
        let file = self.policy.clone().or(own.filter(|file| file.exists()));
        file.as_deref().map(files::load_policy).transpose()
    }

    fn selection(&self, repo: &Local) -> Result<Selection<'_>, UsageError> {
        let resolve =
            |rev: &str| repo.resolve(if rev.is_empty() { "HEAD" } else { rev }, "the revision");
        let mut tips: Vec<CommitId> = Vec::new();
        let mut hidden = Vec::new();
        for revision in &self.revisions {
            match (revision.strip_prefix('^'), revision.split_once("..")) {
                (Some(rev), _) => hidden.push(resolve(rev)?),
                (None, Some((from, to))) => {
                    hidden.push(resolve(from)?);
                    tips.push(resolve(to)?);
                }
                (None, None) => tips.push(resolve(revision)?),
            }
        }
        if tips.is_empty() {
            tips.push(resolve("HEAD")?);
        }
        Ok(Selection {
            tips,
            hidden,
            authors: &self.author,
            max_count: self.max_count,
        })
    }
}
