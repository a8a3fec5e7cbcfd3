//! Our earlier commits on a branch.
//!
//! A limit on each patch is no limit if a bot can push a hundred of them. Anyone can write our
//! trailer, so it only helps to pick the commits to count. Their growth is measured from their trees.

use super::Plan;
use super::maker::Maker;
use crate::change::Change;
use crate::error::Result;
use crate::git::history::Range;
use crate::git::{self, CommitId, Store, merge_commits};
use crate::growth::{Growth, History, Round};

/// Each can cost a request.
const MAX_BOT_COMMITS: usize = 100;

/// The plan's history, followed by the commits of `range`.
pub fn extended(store: &mut Store, plan: &Plan, range: &Range) -> Result<History> {
    let mut history = plan.history.clone();
    let mut in_a_row = 0;
    for commit in range.first_parents() {
        // A merge of the base branch is a click, and no sign that anybody has looked at our work.
        let merges_base = commit.parents.get(1).is_some_and(|id| !range.contains(*id));
        match plan.maker_of(commit) {
            Maker::Us => in_a_row += 1,
            Maker::Person if !merges_base => {
                history.in_a_row = 0;
                history.last_by_a_person = Some(commit.id);
                break;
            }
            Maker::Person | Maker::OtherBot => {}
        }
    }
    history.in_a_row = history.in_a_row.saturating_add(in_a_row);

    // `git pull` puts our commits behind a second parent; they count all the same.
    let ours: Vec<_> = range
        .oldest_first()
        .filter(|commit| plan.is_round(commit) && !commit.parents.is_empty())
        .collect();
    store.load_each_commit(ours.iter().map(|commit| commit.parents[0]))?;
    let merges = ours
        .iter()
        .filter_map(|commit| commit.parents.first_chunk().copied());
    merge_commits::prefetch(store, &merges.collect::<Vec<_>>())?;
    let mut references = Vec::new();
    for commit in &ours {
        let second = commit.parents.get(1).copied();
        references.push(merge_commits::of_parents(store, commit.parents[0], second)?);
    }
    // Fetched together, since each change by itself would cost its own round trips.
    let pairs: Vec<_> = references
        .iter()
        .zip(&ours)
        .map(|(reference, commit)| (reference.tree, commit.tree))
        .collect();
    let deltas = git::diff_many(store, &pairs)?.concat();
    store.load(deltas.iter().flat_map(git::Delta::objects))?;

    for (reference, commit) in references.iter().zip(ours) {
        let change = Change::between(store, reference, commit.tree)?;
        let growth = Growth::measure(plan.matchers(), &change);
        let grown = |lines: i64| u32::try_from(lines.max(0)).unwrap_or(u32::MAX);
        history.rounds.push(Round {
            commit: commit.id,
            net_lines: grown(growth.net_lines),
            test_net_lines: grown(growth.test_net_lines),
        });
    }
    Ok(history)
}

/// Without a pull request: counts the rounds since `base_tip`, if a rule could depend on them.
pub fn count(store: &mut Store, plan: &mut Plan, base_tip: Option<CommitId>) -> Result<()> {
    let budgets = &plan.policy.growth;
    let has_totals = budgets.total_net_lines.is_some() || budgets.total_test_net_lines.is_some();
    let tip = store.commit(plan.base)?;
    if !has_totals && plan.maker_of(&tip) == Maker::Person && tip.parents.len() < 2 {
        return Ok(());
    }
    if let Some(stop) = base_tip
        && stop != plan.base
    {
        match Range::load(store, plan.base, stop).and_then(|range| extended(store, plan, &range)) {
            Ok(history) => {
                plan.history = history;
                return Ok(());
            }
            // A dry run in a shallow clone counts what it can see. A push must know.
            Err(stop) if stop.is_not_found() && plan.destination.branch().is_none() => {
                plan.policy_source += "; earlier rounds are not in this clone";
            }
            Err(stop) => return Err(stop),
        }
    }
    // On the base branch itself there is no pull request to total over, but a loop is still a loop.
    if !plan.destination.creates_branch() {
        plan.history.in_a_row = ours_in_a_row(store, plan)?;
    }
    Ok(())
}

/// How many of our commits the base ends with, among other bots', up to `max-rounds`.
fn ours_in_a_row(store: &mut Store, plan: &Plan) -> Result<usize> {
    let (mut ours, mut others, mut next) = (0, 0, Some(plan.base));
    while let Some(id) = next
        && ours < plan.policy.commit.max_rounds as usize
        && others < MAX_BOT_COMMITS
    {
        let commit = match store.commit(id) {
            Err(stop) if stop.is_not_found() => break,
            other => other?,
        };
        match plan.maker_of(&commit) {
            Maker::Us => ours += 1,
            Maker::OtherBot => others += 1,
            Maker::Person => break,
        }
        next = commit.parents.first().copied();
    }
    Ok(ours)
}
