//! The agent's replies to review threads.
//!
//! The answer is hostile, and "Fixed!" with a resolved thread hides a reviewer's concern. So a reply
//! goes only to a thread that the plan pinned, and only once the work is on the branch. A thread is
//! resolved on our own evidence: the commit changes its file, and the agent saw all that is there.

use std::collections::BTreeSet;

use bstr::BString;
use patchgate_core::error::{Failure, Warning};
use patchgate_core::git::CommitId;
use patchgate_core::plan::{Conversation, PinnedThread};
use patchgate_core::policy::Resolve;
use patchgate_core::text;
use patchgate_round::conversation::{Post, Thread};
use patchgate_round::report::{Inputs, reply};
use patchgate_round::run::{HandledThread, Outcome, Run};

use crate::github::Api;

pub struct Replies<'a> {
    pull: &'a Conversation,
    replies: Vec<PinnedReply<'a>>,
    /// How many of the answer's are for no pinned thread, or for one that has a reply already.
    dropped: usize,
    commit: Option<CommitId>,
    /// The files whose threads may be resolved.
    settled: BTreeSet<BString>,
}

struct PinnedReply<'a> {
    pin: &'a PinnedThread,
    /// Inert. `None` if the agent only asks to resolve.
    quote: Option<String>,
    asks_to_resolve: bool,
}

impl<'a> Replies<'a> {
    pub fn of(run: &Run, inputs: &Inputs<'a>) -> Option<Self> {
        let (plan, answer) = (inputs.plan?, inputs.artifact?.answer.as_ref()?);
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
                    pin,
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
            pull: inputs.conversation?,
            dropped: answer.replies.len().saturating_sub(replies.len()),
            replies,
            commit: run.commit(),
            settled,
        })
    }

    /// Nothing here can undo the push, so every failure is a warning.
    pub fn perform(self, api: &Api, run: &mut Run) {
        if self.dropped > 0 {
            let ids = text::count(self.dropped, "id");
            run.warnings.push(Warning::new(
                format!(
                    "the answer has {ids} that the task does not list as a thread, or has twice"
                ),
                "Those replies were not posted. They are in the artifact's answer.json.",
            ));
        }
        if !self.replies.is_empty()
            && let Err(failure) = self.reply_and_resolve(api, run)
        {
            let context = "the review threads could not be read";
            run.warnings.push(failure.context(context).into());
        }
    }

    fn reply_and_resolve(&self, api: &Api, run: &mut Run) -> Result<(), Failure> {
        let us = &api.commenter().viewer()?.login;
        let threads = api.threads(self.pull.number)?;
        let mut to_resolve = Vec::new();
        for reply in &self.replies {
            // A thread that was deleted has nobody left to tell.
            let Some(thread) = reply.thread_in(&threads) else {
                continue;
            };
            let mut is_replied_to = reply.is_in(thread, us);
            if !is_replied_to && api.can_reply_and_resolve() {
                match self.post(api, reply, thread, us) {
                    Ok(posted) => is_replied_to = posted,
                    Err(failure) => run
                        .warnings
                        .push(failure.context("a reply was not posted").into()),
                }
            }
            let unposted = if is_replied_to {
                None
            } else {
                reply.quote.clone()
            };
            if reply.asks_to_resolve && unposted.is_none() && self.is_settled(thread) {
                to_resolve.push((run.told.threads.len(), reply));
            }
            run.told.threads.push(HandledThread {
                id: thread.id.clone(),
                path: thread.path.clone(),
                line: thread.lines.map(|(_, last)| last),
                url: self.pull.url_of(&thread.page),
                is_replied_to,
                is_resolved: thread.is_resolved,
                unposted,
            });
        }
        if to_resolve.is_empty() || !api.can_reply_and_resolve() {
            return Ok(());
        }

        // Read again, since posting takes time in which a reviewer may write.
        let threads = api.threads(self.pull.number)?;
        for (index, reply) in to_resolve {
            if let Some(thread) = reply.thread_in(&threads)
                && reply.saw_all_of(thread, us)
            {
                match api.resolve(thread) {
                    Ok(()) => run.told.threads[index].is_resolved = true,
                    Err(failure) => run
                        .warnings
                        .push(failure.context("a thread was not resolved").into()),
                }
            }
        }
        Ok(())
    }

    fn is_settled(&self, thread: &Thread) -> bool {
        !thread.is_resolved && self.settled.contains(thread.path.as_bytes())
    }

    /// Whether there was anything to post.
    fn post(
        &self,
        api: &Api,
        reply: &PinnedReply,
        thread: &Thread,
        us: &str,
    ) -> Result<bool, Failure> {
        let (Some(quote), Some(first)) = (&reply.quote, thread.comments.first()) else {
            return Ok(false);
        };
        let body = reply::body(reply.pin.last_comment, quote, self.commit);
        let exists = || {
            let threads = api.threads(self.pull.number)?;
            let thread = reply.thread_in(&threads);
            Ok(thread.is_some_and(|thread| reply.is_in(thread, us)))
        };
        api.commenter()
            .reply(self.pull.number, first, &body, exists)?;
        Ok(true)
    }
}

impl PinnedReply<'_> {
    fn thread_in<'t>(&self, threads: &'t [Thread]) -> Option<&'t Thread> {
        threads.iter().find(|thread| thread.id == self.pin.id)
    }

    fn is(&self, post: &Post, us: &str) -> bool {
        reply::answered_by(post, us) == Some(self.pin.last_comment)
    }

    fn is_in(&self, thread: &Thread, us: &str) -> bool {
        thread.comments.iter().any(|post| self.is(post, us))
    }

    /// Whether the thread is as it was in the task, but for this reply.
    fn saw_all_of(&self, thread: &Thread, us: &str) -> bool {
        let others = Vec::from_iter(thread.comments.iter().filter(|post| !self.is(post, us)));
        let last = others.last().map(|post| post.id);
        others.len() == self.pin.comments && last == Some(self.pin.last_comment)
    }
}
