//! Posting the agent's replies, and resolving the threads that its commit settles.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::text;
use patchgate_round::conversation::Thread;
use patchgate_round::effects::{PinnedReply, Replies};
use patchgate_round::report::reply;
use patchgate_round::run::{HandledThread, Told};

use super::status::read_ledger;
use crate::net::Backoff;
use crate::server::Server;
use crate::together;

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
    if replies.replies.is_empty() {
        return;
    }
    let unread = |failure: Failure| failure.context("the review threads could not be read");
    match reply_to_all(server, replies, told, warnings) {
        Ok(true) => {
            let resolved = resolve(server, replies, told);
            warnings.extend(resolved.err().map(Warning::from));
        }
        Ok(false) => {}
        Err(failure) => {
            warnings.push(unread(failure).into());
            told.threads = replies.replies.iter().map(unposted).collect();
        }
    }
}

/// A reply that goes into the round's comment.
fn unposted(reply: &PinnedReply) -> HandledThread {
    HandledThread {
        id: reply.pin.id.clone(),
        unposted: reply.quote.clone(),
        ..HandledThread::default()
    }
}

/// Gives whether there may be a thread to resolve.
fn reply_to_all(
    server: &Server,
    replies: &Replies,
    told: &mut Told,
    warnings: &mut Vec<Warning>,
) -> Result<bool, Failure> {
    let us = &server.commenter().viewer()?.login;
    let threads = server.reader().threads(replies.pull.number)?;
    // One limit for all, or forty replies could outlast the job.
    let mut backoff = server.commenter().api().backoff();
    let mut may_resolve = false;
    for reply in &replies.replies {
        // A thread that was deleted has nobody left to tell.
        let Some(thread) = reply.thread_in(&threads) else {
            continue;
        };
        let mut is_replied_to = reply.is_in(thread, us);
        if !is_replied_to && !reply.pin.is_answered && !backoff.is_spent() {
            match post_one(server, replies, reply, thread, us, &mut backoff) {
                Ok(was_posted) => is_replied_to = was_posted,
                Err(failure) => warnings.push(failure.context("a reply was not posted").into()),
            }
            told.has_changed_threads |= is_replied_to;
        }
        may_resolve |= reply.asks_to_resolve && replies.is_settled(thread);
        told.threads.push(HandledThread {
            id: thread.id.clone(),
            path: thread.path.clone(),
            line: thread.lines.map(|(_, last)| last),
            url: Some(replies.pull.url_of(&thread.page)),
            is_replied_to,
            is_resolved: thread.is_resolved,
            unposted: reply.quote.clone().filter(|_| !is_replied_to),
        });
    }
    Ok(may_resolve)
}

/// Ends at the first failure, which the others would meet too.
fn resolve(server: &Server, replies: &Replies, told: &mut Told) -> Result<(), Failure> {
    let unresolved = |failure: Failure| failure.context("a thread was not resolved");
    let commenter = server.commenter();
    let us = &commenter.viewer()?.login;
    // The threads are read again, since posting takes time in which a reviewer may write.
    let (ledger, threads) = together::both(
        || read_ledger(commenter, replies.pull.number),
        || server.reader().threads(replies.pull.number),
    );
    let ledger = ledger.map_err(unresolved)?;
    let threads = threads.map_err(unresolved)?;
    let earlier_runs = ledger
        .records()
        .filter(|one| one.is_same_round(&replies.round));
    let resolved_before = Vec::from_iter(earlier_runs.flat_map(|record| &record.start.resolved));
    for handled in &mut told.threads {
        let reply = replies.replies.iter().find(|one| one.pin.id == handled.id);
        if resolved_before.contains(&&handled.id) {
            // If it is open now, a person has opened it again.
            handled.is_resolved = true;
        } else if let Some(reply) = reply
            && let Some(thread) = reply.thread_in(&threads)
            && reply.asks_to_resolve
            && (handled.unposted.is_none() || reply.pin.is_answered)
            && replies.is_settled(thread)
            && reply.saw_all_of(thread, us)
        {
            handled.is_resolved = server.writer().resolve(thread).map_err(unresolved)?;
            told.has_changed_threads |= handled.is_resolved;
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
    backoff: &mut Backoff,
) -> Result<bool, Failure> {
    let (Some(quote), Some(first)) = (&reply.quote, thread.comments.first()) else {
        return Ok(false);
    };
    let number = replies.pull.number;
    let body = reply::body(&reply.pin, quote, replies.commit);
    let exists = || {
        let threads = server.reader().threads(number)?;
        let thread = reply.thread_in(&threads);
        Ok(thread.is_some_and(|thread| reply.is_in(thread, us)))
    };
    server
        .commenter()
        .reply(number, first, &body, &exists, backoff)
}
