//! Getting an approved change onto a branch that other people push to as well.
//!
//! Nobody's commit may be dropped, and a re-run must not add a second one. So the branch moves only
//! from the head that was judged. If it is elsewhere, we look for our own earlier commit, and then
//! either stop as `stale` or merge onto the new head and judge again.

use std::collections::BTreeSet;

use patchgate_core::error::{Result, Stop};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::history::{self, Range};
use patchgate_core::git::{self, Commit, CommitId, Refs, Store, tree};
use patchgate_core::hint::Hint;
use patchgate_core::judge::{Approved, Judgement};
use patchgate_core::plan::OnMoved;
use patchgate_core::target::{
    LiveState, OpenTarget, check_conversation, check_not_closed_since, check_untouched,
};
use patchgate_round::run::{Ending, Judged, Landing};

use super::{CommentMode, Publisher};
use crate::connection::in_fork;
use crate::ref_update::{RefUpdate, Swapped};

/// Pushes of one run, when the head keeps moving.
const MAX_PUSHES: usize = 4;
/// Each costs a merge, and anyone can write a commit that claims to be ours.
const MAX_CLAIMS: usize = 4;
const WORKFLOWS: &[u8] = b".github/workflows";
const RUN_AGAIN: &str = "Start a new run on the new head.";

enum Attempt {
    Landed(Landing),
    Held,
    /// The push lost its lease; this is where the branch is now.
    Overtaken(Option<CommitId>),
    /// The judgement of the fix on top of a newer commit.
    Replayed(CommitId, Box<Judgement>),
    /// The target no longer passes, or could not be checked again.
    TargetLost(Stop),
}

impl Publisher<'_> {
    /// Also says whether the target still passes.
    pub(super) fn land(
        &self,
        store: &mut Store,
        live: &LiveState,
        target: &OpenTarget,
        mut judged: Judged,
    ) -> (Ending, bool) {
        let mut tip = match self.connection.tip(live, target.branch()) {
            Ok(tip) => tip,
            Err(failure) => return (Ending::Stopped(failure.into(), Some(judged)), true),
        };
        let mut pushes = 1;
        let ending = loop {
            // A replay can be refused, or leave nothing to change.
            let Judgement::Approved(approved, _) = &judged.judgement else {
                break Ending::Judged(judged);
            };
            match self.attempt(store, live, target, approved, tip) {
                Ok(Attempt::Landed(landing)) => break Ending::Landed(judged, landing),
                Ok(Attempt::Held) => {
                    let has_comment =
                        self.comment != CommentMode::Off && self.connection.writer.is_some();
                    break Ending::Held {
                        judged,
                        has_comment,
                    };
                }
                Ok(Attempt::Replayed(onto, replayed)) => {
                    judged = Judged {
                        judgement: *replayed,
                        replayed_onto: Some(onto),
                    };
                }
                Ok(Attempt::Overtaken(now)) if pushes < MAX_PUSHES => {
                    pushes += 1;
                    tip = now;
                }
                Ok(Attempt::Overtaken(_)) => {
                    break Ending::Stopped(stale(target, "keeps moving", RUN_AGAIN), Some(judged));
                }
                Ok(Attempt::TargetLost(stop)) => {
                    return (Ending::Stopped(stop, Some(judged)), false);
                }
                Err(Stop::Failed(failure)) if self.judge.plan.destination.fork().is_some() => {
                    break Ending::Stopped(in_fork(failure).into(), Some(judged));
                }
                Err(stop) => break Ending::Stopped(stop, Some(judged)),
            }
        };
        (ending, true)
    }

    fn attempt(
        &self,
        store: &mut Store,
        live: &LiveState,
        target: &OpenTarget,
        approved: &Approved,
        tip: Option<CommitId>,
    ) -> Result<Attempt> {
        let refs = live.refs;
        if let Some(tip) = tip.filter(|_| target.is_standing())
            && let Some(landing) = look_at_standing(store, refs, target, approved, tip)?
        {
            return Ok(Attempt::Landed(landing));
        }
        if tip != target.lease(approved.head()) {
            return self.catch_up(store, refs, target, approved, tip);
        }
        if let Err(finding) = check_not_closed_since(self.judge.plan, &live.closed) {
            return Ok(Attempt::TargetLost(finding.into()));
        }
        if let Some(onto) = self.newer_start(store, refs, approved)? {
            // The base branch's commits are no rounds of this branch, so the range is empty.
            let range = Range::load(store, onto, onto)?;
            match self.judge.replay(store, approved, &range) {
                // The fix conflicts there, and the server may still take it on its own base.
                Err(stop) if is_conflict(&stop) => {}
                replayed => return Ok(Attempt::Replayed(onto, Box::new(replayed?))),
            }
        }
        self.push(store, target, approved)
    }

    /// The default branch's tip, if a pull request's new branch should start there. GitHub takes a new branch
    /// with older workflows for a change to them, which the token may not make.
    fn newer_start(
        &self,
        store: &mut Store,
        refs: &Refs,
        approved: &Approved,
    ) -> Result<Option<CommitId>> {
        let destination = &self.judge.plan.destination;
        let Some(tip) = refs
            .default_tip()
            .filter(|_| destination.opens_pull_request())
        else {
            return Ok(None);
        };
        // An approval holds on its own base alone.
        if self.judge.plan.approval.is_some()
            || self.judge.plan.is_held()
            || tip == approved.head()
            || destination.base_branch() != refs.default.as_ref()
        {
            return Ok(None);
        }
        let mut workflows_of = |id| {
            let root = store.commit(id)?.tree;
            tree::lookup(store, root, WORKFLOWS)
        };
        Ok((workflows_of(tip)? != workflows_of(approved.head())?).then_some(tip))
    }

    /// The branch is at the approved head.
    fn push(&self, store: &mut Store, target: &OpenTarget, approved: &Approved) -> Result<Attempt> {
        if self.judge.plan.is_held() {
            return Ok(Attempt::Held);
        }
        let Some(writer) = self.connection.writer.as_deref() else {
            return Ok(Attempt::Landed(Landing::Ready));
        };
        let (commit, objects) = self
            .signer
            .commit(self.connection, writer, store, approved)?;
        let update = RefUpdate::publish(store, target, approved, commit, objects)?;
        // A push to a pull request that was merged a moment ago would succeed and reach nobody.
        if let Err(stop) = self.check_still_open() {
            return Ok(Attempt::TargetLost(stop));
        }
        let contains_ours = |tip| history::is_ancestor(store, commit, tip);
        Ok(
            match update.swap(writer, self.connection.head(), contains_ours)? {
                Swapped::Done => Attempt::Landed(Landing::Pushed(commit)),
                Swapped::Moved(tip) => Attempt::Overtaken(tip),
            },
        )
    }

    fn check_still_open(&self) -> Result<()> {
        let destination = &self.judge.plan.destination;
        let state = self.connection.conversation(destination)?;
        Ok(check_conversation(self.judge.plan, state.as_ref())?)
    }

    /// The branch is at `tip`, which is not the approved head.
    fn catch_up(
        &self,
        store: &mut Store,
        refs: &Refs,
        target: &OpenTarget,
        approved: &Approved,
        tip: Option<CommitId>,
    ) -> Result<Attempt> {
        let plan = self.judge.plan;
        let Some(tip) = tip else {
            let hint = Hint::new("Restore the branch, or pass ")
                .flag("create", "")
                .text(" to make a new one.");
            return Err(stale(target, "does not exist", hint));
        };
        let head = store.commit(tip)?;
        if head.tree == approved.tree() && head.parents == approved.parents() {
            return Ok(Attempt::Landed(Landing::Found(tip)));
        }
        let base = plan.base.short();
        let now = tip.short();
        let base_tip = refs
            .named_or_default(plan.destination.base_branch())
            .map(|(_, tip)| tip);
        // A new branch may have been started from a newer commit of the base branch.
        let start = base_tip.filter(|_| plan.destination.creates_branch());
        let mut range = Range::load(store, tip, start.unwrap_or(plan.base))?;
        if (start.is_some() || range.reaches(plan.base))
            && let Some(landing) = self.find_in(store, approved, &range)?
        {
            return Ok(Attempt::Landed(landing));
        }
        if plan.destination.creates_branch() {
            if target.is_standing() {
                return Err(stale(
                    target,
                    &format!("moved to {now} since the plan was made"),
                    "Start a new run.",
                ));
            }
            let message = format!(
                "{} exists already with other content, at {now}",
                target.branch()
            );
            let hint = "It is never overwritten. Delete it, or choose another branch name.";
            return Err(Finding::name_taken(message, hint).into());
        }
        let moved = format!("moved from {base} to {now}");
        // On another head, the result is not the one that the approver reads.
        if plan.needs_approval() {
            return Err(stale(target, &moved, RUN_AGAIN));
        }
        if plan.delivery.on_moved == OnMoved::Stale {
            let hint = Hint::new(format!("{RUN_AGAIN} With "))
                .flag("on-moved", "replay")
                .text(", a fix that still merges is pushed anyway.");
            return Err(stale(target, &moved, hint));
        }
        if !range.reaches(plan.base) {
            let what = format!("was rewritten: {now} does not descend from {base}");
            return Err(stale(target, &what, RUN_AGAIN));
        }
        let has_merge = range.oldest_first().any(|commit| commit.parents.len() > 1);
        if let Some(base_tip) = base_tip
            && has_merge
        {
            range = range.without(store, base_tip)?;
        }
        let replayed = self.judge.replay(store, approved, &range)?;
        Ok(Attempt::Replayed(tip, Box::new(replayed)))
    }

    /// The commit that an earlier run made of this patch, also below newer ones.
    fn find_in(
        &self,
        store: &mut Store,
        approved: &Approved,
        range: &Range,
    ) -> Result<Option<Landing>> {
        let claims = range
            .oldest_first()
            .filter(|commit| claims_to_be(commit, approved));
        for commit in claims.take(MAX_CLAIMS) {
            if commit.parents == approved.parents() && commit.tree == approved.tree() {
                return Ok(Some(
                    match has_changed_since(store, approved, range.tip())? {
                        true => Landing::FoundMoved(commit.id),
                        false => Landing::Found(commit.id),
                    },
                ));
            }
            if self.is_this_fix(store, approved, commit)? {
                return Ok(Some(Landing::FoundMoved(commit.id)));
            }
        }
        Ok(None)
    }

    /// Whether an earlier run made `commit` of this patch. Anyone can write the trailer, so it only
    /// picks a candidate. Comparing trees confirms it.
    fn is_this_fix(&self, store: &mut Store, approved: &Approved, commit: &Commit) -> Result<bool> {
        let Some(parent) = commit
            .parents
            .first()
            .filter(|_| claims_to_be(commit, approved))
        else {
            return Ok(false);
        };
        if let Some(merge) = self.judge.plan.merge
            && !history::is_ancestor(store, merge, commit.id)?
        {
            return Ok(false);
        }
        match self.judge.rebase(store, approved, *parent) {
            Err(stop) if is_conflict(&stop) => Ok(false),
            tree => Ok(tree? == commit.tree),
        }
    }
}

/// A standing branch that somebody touched is left alone, and so is one that has this result already.
fn look_at_standing(
    store: &mut Store,
    refs: &Refs,
    target: &OpenTarget,
    approved: &Approved,
    tip: CommitId,
) -> Result<Option<Landing>> {
    check_untouched(refs, target.branch(), target.lease(approved.head()))?;
    let commit = store.commit(tip)?;
    if refs.untouched_tip(target.branch()) != Some(tip) || commit.tree != approved.tree() {
        return Ok(None);
    }
    // Once the base branch is rewritten, the pull request would bring its old commits back.
    let is_on_the_base = match commit.parents[..] {
        [parent] => history::is_ancestor(store, parent, approved.head())?,
        _ => false,
    };
    Ok(is_on_the_base.then_some(Landing::Found(tip)))
}

/// Whether a file of the fix is otherwise at `tip`.
fn has_changed_since(store: &mut Store, approved: &Approved, tip: CommitId) -> Result<bool> {
    let before = store.commit(approved.head())?.tree;
    let now = store.commit(tip)?.tree;
    let ours = git::diff(store, before, approved.tree())?;
    let ours = BTreeSet::from_iter(ours.into_iter().map(|delta| delta.path));
    let later = git::diff(store, approved.tree(), now)?;
    Ok(later.iter().any(|delta| ours.contains(&delta.path)))
}

fn claims_to_be(commit: &Commit, approved: &Approved) -> bool {
    commit.patch_digest() == Some(&approved.digest().to_string())
}

/// Merging a fix onto another commit loses the lease when they conflict.
fn is_conflict(stop: &Stop) -> bool {
    stop.cause() == Some(Cause::HeadMoved)
}

fn stale(target: &OpenTarget, what: &str, hint: impl Into<Hint>) -> Stop {
    Finding::lease(format!("{} {what}", target.branch()), hint).into()
}
