//! Posting the agent's replies, and resolving the threads that its commit settles.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::text;
use patchgate_round::conversation::Thread;
use patchgate_round::effects::{PinnedReply, Replies};
use patchgate_round::report::reply;
use patchgate_round::run::{HandledThread, Told};

use crate::server::Server;

/// Nothing here can undo the push, so every failure is a warning.
pub(super) fn post(
    server: &Server,
    replies: &Replies,
    told: &mut Told,
    warnings: &mut Vec<Warning>,
) {
    if replies.dropped > 0 {
        let ids = text::count(replies.dropped, "id");
        warnings.push(Warning::new(
            format!("the answer has {ids} that the task does not list as a thread, or has twice"),
            "Those replies were not posted. They are in the artifact's answer.json.",
        ));
    }
    if !replies.replies.is_empty()
        && let Err(failure) = reply_and_resolve(server, replies, &mut told.threads, warnings)
    {
        warnings.push(
            failure
                .context("the review threads could not be read")
                .into(),
        );
    }
}

fn reply_and_resolve(
    server: &Server,
    replies: &Replies,
    handled: &mut Vec<HandledThread>,
    warnings: &mut Vec<Warning>,
) -> Result<(), Failure> {
    let us = &server.commenter().viewer()?.login;
    let threads = server.reader().threads(replies.pull.number)?;
    let mut to_resolve = Vec::new();
    for reply in &replies.replies {
        // A thread that was deleted has nobody left to tell.
        let Some(thread) = reply.thread_in(&threads) else {
            continue;
        };
        let is_replied_to = reply.is_in(thread, us)
            || post_one(server, replies, reply, thread, us).unwrap_or_else(|failure| {
                warnings.push(failure.context("a reply was not posted").into());
                false
            });
        let unposted = reply.quote.clone().filter(|_| !is_replied_to);
        if reply.asks_to_resolve && unposted.is_none() && replies.is_settled(thread) {
            to_resolve.push((handled.len(), reply));
        }
        handled.push(HandledThread {
            id: thread.id.clone(),
            path: thread.path.clone(),
            line: thread.lines.map(|(_, last)| last),
            url: replies.pull.url_of(&thread.page),
            is_replied_to,
            is_resolved: thread.is_resolved,
            unposted,
        });
    }
    if to_resolve.is_empty() {
        return Ok(());
    }

    // Read again, since posting takes time in which a reviewer may write.
    let threads = server.reader().threads(replies.pull.number)?;
    for (index, reply) in to_resolve {
        if let Some(thread) = reply.thread_in(&threads)
            && reply.saw_all_of(thread, us)
        {
            match server.writer().resolve(thread) {
                Ok(is_resolved) => handled[index].is_resolved = is_resolved,
                Err(failure) => warnings.push(failure.context("a thread was not resolved").into()),
            }
        }
    }
    Ok(())
}

/// Whether anything was posted.
fn post_one(
    server: &Server,
    replies: &Replies,
    reply: &PinnedReply,
    thread: &Thread,
    us: &str,
) -> Result<bool, Failure> {
    let (Some(quote), Some(first)) = (&reply.quote, thread.comments.first()) else {
        return Ok(false);
    };
    let number = replies.pull.number;
    let body = reply::body(reply.pin.last_comment, quote, replies.commit);
    let exists = || {
        let threads = server.reader().threads(number)?;
        let thread = reply.thread_in(&threads);
        Ok(thread.is_some_and(|thread| reply.is_in(thread, us)))
    };
    server.commenter().reply(number, first, &body, &exists)
}
