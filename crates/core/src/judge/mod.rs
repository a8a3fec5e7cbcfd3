//! The judge: a plan and a patch in, a [`Judgement`] out.
//!
//! The threat is a commit that differs from what the rules saw. An [`Approved`] holds the very
//! tree, parents and message that passed, its fields are private, and only [`Judge::review`] makes
//! one. When the branch has moved, for example, the merged tree is judged anew before it can be
//! pushed. `check`, `execute` and `publish` all decide here.

mod candidate;
mod message;
mod review;
mod shown_diff;

pub use self::candidate::Candidate;
pub use self::review::{FileSummary, Review};
pub use self::shown_diff::ShownDiff;
use crate::change::Change;
use crate::error::{Result, Stop};
use crate::finding::{Finding, RuleId};
use crate::git::history::{self, Range};
use crate::git::{Commit, CommitId, Identity, Store, TreeId, merge, merge_commits};
use crate::growth::{Growth, History};
use crate::patch::{self, PatchDigest};
use crate::plan::{Plan, rounds};
use crate::rules::{self, Case, Message};
use crate::secrets::Scanner;

#[must_use]
pub enum Judgement {
    /// The rules could not run. `tree` is set if the patch did apply.
    Stopped {
        tree: Option<TreeId>,
        stop: Stop,
    },
    NoChange(TreeId),
    Refused(Review),
    Approved(Box<Approved>, Review),
}

impl Judgement {
    pub fn review(&self) -> Option<&Review> {
        match self {
            Self::Stopped { .. } | Self::NoChange(_) => None,
            Self::Refused(review) | Self::Approved(_, review) => Some(review),
        }
    }

    pub fn tree(&self) -> Option<TreeId> {
        match self {
            Self::Stopped { tree, .. } => *tree,
            Self::NoChange(tree) => Some(*tree),
            Self::Refused(review) | Self::Approved(_, review) => Some(review.tree),
        }
    }

    pub fn findings(&self) -> Vec<&Finding> {
        match self {
            Self::Stopped { stop, .. } => stop.findings().iter().collect(),
            Self::NoChange(_) => Vec::new(),
            Self::Refused(review) | Self::Approved(_, review) => review.findings().collect(),
        }
    }
}

/// A commit that every rule has passed.
pub struct Approved {
    tree: TreeId,
    head: CommitId,
    merge: Option<CommitId>,
    author: Identity,
    message: String,
    applied: Applied,
}

impl Approved {
    pub fn tree(&self) -> TreeId {
        self.tree
    }

    /// The first parent. It is also the lease, so that no commit can be dropped.
    pub fn head(&self) -> CommitId {
        self.head
    }

    pub fn parents(&self) -> Vec<CommitId> {
        [self.head].into_iter().chain(self.merge).collect()
    }

    pub fn message(&self) -> String {
        self.message.clone()
    }

    pub fn author(&self) -> &Identity {
        &self.author
    }

    pub fn digest(&self) -> PatchDigest {
        self.applied.digest
    }
}

/// A patch that applied to the base.
#[derive(Clone)]
struct Applied {
    proposal: Proposal,
    digest: PatchDigest,
}

#[derive(Clone)]
struct Proposal {
    tree: TreeId,
    message: Message,
    claimed_merge: Option<CommitId>,
}

pub struct Judge<'a> {
    pub plan: &'a Plan,
    pub scanner: &'a Scanner,
}

impl Judge<'_> {
    /// Applies the candidate to the plan's base, and runs every rule on the result.
    pub fn judge(&self, store: &mut Store, candidate: &Candidate) -> Judgement {
        let plan = self.plan;
        let applied = match self.apply(store, candidate) {
            Ok(applied) => applied,
            Err(stop) => return Judgement::Stopped { tree: None, stop },
        };
        let tree = applied.proposal.tree;
        self.review(store, applied, plan.base, tree, &plan.history)
            .unwrap_or_else(|stop| Judgement::Stopped {
                tree: Some(tree),
                stop,
            })
    }

    /// Merges an approved fix onto the tip of `range`, which descends from the base, and runs
    /// every rule again.
    pub fn replay(
        &self,
        store: &mut Store,
        approved: &Approved,
        range: &Range,
    ) -> Result<Judgement> {
        let head = range.tip();
        let tree = self.rebase(store, approved, head)?;
        let history = store.reading_history(|store| rounds::extended(store, self.plan, range))?;
        self.review(store, approved.applied.clone(), head, tree, &history)
    }

    /// The tree that the fix would have on top of `head`. A conflict loses the lease.
    pub fn rebase(&self, store: &mut Store, approved: &Approved, head: CommitId) -> Result<TreeId> {
        let base = store.commit(self.plan.base)?.tree;
        let ours = store.commit(head)?.tree;
        let sides = [ours, approved.applied.proposal.tree];
        let merged = store.reading_history(|store| merge::trees(store, base, sides))?;
        let Some(path) = merged.conflicts.first() else {
            return Ok(merged.tree);
        };
        let message = format!(
            "the branch moved to {}, and the fix conflicts with that here",
            head.short()
        );
        let hint = "Nothing was pushed. Run the job again on the new head.";
        Err(Finding::lease(message, hint).at(path).into())
    }

    /// What the rules make of a commit on the base, had `execute` captured it. Nothing is approved.
    pub fn review_commit(&self, store: &mut Store, commit: &Commit) -> Result<Review> {
        let plan = self.plan;
        let message = rules::mended(plan, &message::choose(plan, Some(&commit.message)).text);
        let proposal = Proposal {
            tree: commit.tree,
            message: message::choose(plan, Some(&message)),
            claimed_merge: None,
        };
        let (review, _) = self.run_rules(
            store,
            &proposal,
            plan.base,
            None,
            commit.tree,
            &plan.history,
        )?;
        Ok(review)
    }

    fn apply(&self, store: &mut Store, candidate: &Candidate) -> Result<Applied> {
        if let Some(approval) = &self.plan.approval
            && approval.digest != candidate.digest
        {
            let message = format!(
                "the artifact holds the patch {}, and not the approved one",
                candidate.digest
            );
            let hint = "A later job has replaced it. Ask for another fix.";
            return Err(Finding::new(RuleId::APPROVAL, message, hint).into());
        }
        let patch = candidate.patch.as_ref().map_err(Finding::clone)?;
        store.budget.charge(candidate.size)?;
        let proposal = Proposal {
            tree: patch::apply(store, self.plan.base, patch)?,
            message: message::choose(self.plan, patch.message.as_deref()),
            claimed_merge: patch.merges,
        };
        Ok(Applied {
            proposal,
            digest: candidate.digest,
        })
    }

    /// Judges `tree` as a commit on `head`.
    fn review(
        &self,
        store: &mut Store,
        applied: Applied,
        head: CommitId,
        tree: TreeId,
        history: &History,
    ) -> Result<Judgement> {
        let plan = self.plan;
        let merge = match plan.merge {
            Some(second) if !history::is_ancestor(store, second, head)? => Some(second),
            _ => None,
        };
        if merge.is_none() && tree == store.commit(head)?.tree {
            return Ok(Judgement::NoChange(tree));
        }
        let (mut review, change) =
            self.run_rules(store, &applied.proposal, head, merge, tree, history)?;
        // On another head, the result is not the one that the approver read.
        if let Some(approval) = &plan.approval
            && head == plan.base
        {
            review.lift(&approval.by);
        }
        if review.has_errors() || plan.is_held() {
            let at_fault = review
                .findings()
                .flat_map(|finding| &finding.path)
                .collect();
            review.diff = Some(ShownDiff::of(&change, &at_fault));
        }
        if review.has_errors() {
            return Ok(Judgement::Refused(review));
        }
        let approved = Approved {
            tree,
            head,
            merge,
            author: plan.author(),
            message: message::with_trailers(plan, &review.message, applied.digest),
            applied,
        };
        Ok(Judgement::Approved(Box::new(approved), review))
    }

    fn run_rules(
        &self,
        store: &mut Store,
        proposal: &Proposal,
        head: CommitId,
        merge: Option<CommitId>,
        tree: TreeId,
        history: &History,
    ) -> Result<(Review, Change)> {
        let plan = self.plan;
        // A merge is judged against our own merge, so that only what the patch adds to it counts.
        let reference = merge_commits::of_parents(store, head, merge)?;
        let change = Change::between(store, &reference, tree)?;
        let growth = Growth::measure(plan.matchers(), &change);
        let budgets = growth.allowances(&plan.policy, history);
        let rules = rules::run_all(&Case {
            plan,
            scanner: self.scanner,
            change: &change,
            budgets: &budgets,
            message: &proposal.message,
            history,
            is_merge: merge.is_some(),
            claimed_merge: proposal.claimed_merge,
        });
        let review = Review {
            tree,
            tree_on_base: proposal.tree,
            merge,
            message: proposal.message.text.clone(),
            files: change.files.iter().map(FileSummary::from).collect(),
            growth,
            budgets,
            rounds: history.rounds.clone(),
            rules,
            unlocked: rules::unlocked(plan, &change),
            diff: None,
        };
        Ok((review, change))
    }
}
