//! Judging a repository's own commits, as if each had been a fix.

mod mainline;
mod summary;

use std::rc::Rc;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use patchgate_core::error::{Failure, Result, Stop};
use patchgate_core::git::{Commit, CommitId};
use patchgate_core::judge::{Judge, Review};
use patchgate_core::plan::Plan;
use patchgate_core::secrets::Scanner;
use regex::Regex;

use self::mainline::Mainline;
use self::summary::{Summary, Tally};
use crate::local::Local;

/// Their commits change only what a fix may not, and would drown out the others.
const DEPENDENCY_BOTS: [&str; 8] = [
    "dependabot",
    "renovate",
    "pre-commit-ci",
    "depfu",
    "greenkeeper",
    "pyup-bot",
    "scala-steward",
    "snyk-bot",
];

pub struct Selection<'a> {
    pub tips: Vec<CommitId>,
    pub hidden: Vec<CommitId>,
    pub authors: &'a [Regex],
    pub max_count: Option<usize>,
}

impl Selection<'_> {
    /// Newest first. A merge or a first commit is nothing like a fix.
    pub fn commits(&self, repo: &Local) -> Result<Vec<Commit>, Failure> {
        let is_wanted = |commit: &Commit| {
            let is_by_them = self
                .authors
                .iter()
                .any(|author| author.is_match(&commit.author));
            let author = commit.author.to_lowercase();
            let is_a_bump = DEPENDENCY_BOTS.iter().any(|bot| author.contains(bot));
            commit.parents.len() == 1 && (is_by_them || self.authors.is_empty() && !is_a_bump)
        };
        repo.log(&self.tips, &self.hidden)?
            .filter(|commit| commit.as_ref().map_or(true, is_wanted))
            .take(self.max_count.unwrap_or(usize::MAX))
            .collect()
    }
}

pub fn run(
    repo: &Rc<Local>,
    mut plan: Plan,
    scanner: &Scanner,
    tip: CommitId,
    commits: &[Commit],
) -> Result<Summary> {
    let mut mainline = Mainline::of(repo, tip);
    let mut tally = Tally::new(scanner);
    // It is drawn only on a terminal.
    let progress = ProgressBar::new(commits.len() as u64).with_finish(ProgressFinish::AndClear);
    if let Ok(style) = ProgressStyle::with_template("Judging {wide_bar} {pos}/{len}, {eta} left") {
        progress.set_style(style);
    }
    for commit in progress.wrap_iter(commits.iter()) {
        match review(repo, &mut plan, scanner, &mut mainline, commit) {
            Ok(review) if review.files.is_empty() => tally.empty += 1,
            Ok(review) => tally.add(commit, plan.pull_request_paths.is_some(), review.findings()),
            Err(Stop::Refused(findings)) => tally.add(commit, false, findings.iter()),
            Err(stop) if stop.is_not_found() => tally.missing += 1,
            Err(stop) => return Err(stop),
        }
    }
    Ok(tally.summary(&plan.policy_source))
}

/// A commit on a branch is a round on the pull request that the commits before it make. One that
/// starts a branch, or is on the mainline, is like the fix for an issue.
fn review(
    repo: &Rc<Local>,
    plan: &mut Plan,
    scanner: &Scanner,
    mainline: &mut Mainline,
    commit: &Commit,
) -> Result<Review> {
    // A store of its own gives each commit the whole budget, and frees the last one's objects.
    let mut store = repo.store();
    let parent = commit.parents[0];
    let fork = mainline
        .newest_below(repo, plan, parent)
        .filter(|fork| *fork != parent);
    match fork {
        // Walking the branch again for each of its commits would take quadratic time.
        Some(fork) if !mainline.is_after_a_round(parent) => {
            plan.move_past(&mut store, parent, fork)?;
        }
        _ => plan.move_to(&mut store, parent, fork)?,
    }
    Judge { plan, scanner }.review_commit(&mut store, commit)
}
