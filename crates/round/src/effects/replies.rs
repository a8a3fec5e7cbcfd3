//! The agent's replies to review threads.
//!
//! The answer is hostile, and "Fixed!" with a resolved thread hides a reviewer's concern. So a reply
//! goes only to a thread that the plan pinned, and only once the work is on the branch. A thread is
//! resolved on our own evidence: the commit changes its file, and the agent saw all that is there.

use std::collections::BTreeSet;

use bstr::BString;
use patchgate_core::git::CommitId;
use patchgate_core::plan::{Conversation, PinnedThread};
use patchgate_core::policy::Resolve;

use crate::conversation::{Post, Thread};
use crate::ledger::{Record, Stage};
use crate::report::{Inputs, reply};
use crate::run::{Outcome, Run};
use crate::task::threads;

pub struct Replies {
    pub pull: Conversation,
    pub replies: Vec<PinnedReply>,
    /// How many of the answer's are for no pinned thread, or for one that has a reply already.
    pub dropped: usize,
    pub commit: Option<CommitId>,
    /// The round that they are of.
    pub round: Record,
    /// The files whose threads may be resolved.
    settled: BTreeSet<BString>,
}

pub struct PinnedReply {
    pub pin: PinnedThread,
    /// Inert. `None` if the agent only asks to resolve.
    pub quote: Option<String>,
    pub asks_to_resolve: bool,
}

impl Replies {
    pub fn of(run: &Run, inputs: &Inputs) -> Option<Self> {
        let plan = inputs.plan?;
        let answer = inputs.artifact?.answer.as_ref()?;
        let is_on_the_branch = matches!(
            run.outcome(),
            Outcome::Published | Outcome::AlreadyPublished | Outcome::NoChange
        );
        if !is_on_the_branch || answer.replies.is_empty() {
            return None;
        }
        let mut replies = Vec::new();
        for pin in plan.task.iter().flat_map(|task| &task.threads) {
            if let Some(given) = answer.replies.iter().find(|given| given.id == pin.id) {
                replies.push(PinnedReply {
                    pin: pin.clone(),
                    quote: reply::quote(&given.body, inputs.scanner),
                    asks_to_resolve: given.resolve,
                });
            }
        }
        let mut settled = BTreeSet::new();
        if run.is_as_made() && plan.policy.feedback.resolve == Resolve::WhenChanged {
            for file in &run.review()?.files {
                settled.extend(file.old_path.iter().chain([&file.path]).cloned());
            }
        }
        Some(Self {
            pull: inputs.conversation?.clone(),
            dropped: answer.replies.len().saturating_sub(replies.len()),
            replies,
            commit: run.commit(),
            round: Record::of(plan, Stage::Working),
            settled,
        })
    }

    pub fn is_settled(&self, thread: &Thread) -> bool {
        !thread.is_resolved && self.settled.contains(thread.path.as_bytes())
    }
}

impl PinnedReply {
    pub fn thread_in<'t>(&self, threads: &'t [Thread]) -> Option<&'t Thread> {
        threads.iter().find(|thread| thread.id == self.pin.id)
    }

    fn is(&self, post: &Post, us: &str) -> bool {
        !self.pin.is_answered && reply::marker_of(post, us) == Some(reply::Marker::of(&self.pin))
    }

    pub fn is_in(&self, thread: &Thread, us: &str) -> bool {
        thread.comments.iter().any(|post| self.is(post, us))
    }

    /// Whether the thread is as it was in the task, but for this reply.
    pub fn saw_all_of(&self, thread: &Thread, us: &str) -> bool {
        let others = Vec::from_iter(thread.comments.iter().filter(|post| !self.is(post, us)));
        let last = others.last().map(|post| post.id);
        let state = self.pin.state.as_ref();
        others.len() == self.pin.comments
            && last == Some(self.pin.last_comment)
            && state.is_none_or(|state| *state == threads::state_of(others.into_iter()))
    }
}
