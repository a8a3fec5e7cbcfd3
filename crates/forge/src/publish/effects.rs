//! What follows a decision on the forge.
//!
//! A job can die after any request and be run again. So each effect first looks for what an earlier
//! run did: after a crash between the push and the pull request, a re-run finds its commit and opens
//! just that one pull request. No effect can move a branch.

use patchgate_core::plan::Conversation;
use patchgate_round::report::Inputs;
use patchgate_round::run::{Ending, Rest, Run};

use super::status_comment::{self, CommentMode};
use super::{pull, replies};
use crate::github::Api;

pub enum Effect<'a> {
    OpenPull(pull::Opening),
    /// Replies in the threads that the plan pinned, and resolves some of them.
    Replies(replies::Replies<'a>),
    StatusComment(&'a Conversation, CommentMode),
    /// Why a plan stopped, above the last report.
    Notice(&'a Conversation, CommentMode),
}

/// What `run` calls for, in order. The comment is last, so that it can tell of the others.
pub fn following<'a>(run: &Run, inputs: &Inputs<'a>, comment: CommentMode) -> Vec<Effect<'a>> {
    let effects = [
        pull::Opening::of(run, inputs).map(Effect::OpenPull),
        replies::Replies::of(run, inputs).map(Effect::Replies),
        inputs
            .conversation
            .map(|on| Effect::StatusComment(on, comment)),
    ];
    effects.into_iter().flatten().collect()
}

/// `run`, with what came of each effect. One that fails does not keep the next from running.
pub fn perform(api: &Api, effects: Vec<Effect>, inputs: &Inputs, mut run: Run) -> Run {
    for effect in effects {
        match effect {
            Effect::OpenPull(opening) => opening.perform(api, inputs.scanner, &mut run),
            Effect::Replies(replies) => replies.perform(api, &mut run),
            Effect::StatusComment(on, mode) => {
                match status_comment::report(api, on, mode, inputs, &run) {
                    Ok(()) => run.told.is_reported = true,
                    Err(failure) if needs_comment(&run) => run.told.failure = Some(failure),
                    Err(failure) => run.warnings.push(failure.into()),
                }
            }
            Effect::Notice(on, mode) => {
                if let Err(failure) = status_comment::notice(api, on, mode, inputs, &run) {
                    run.warnings.push(failure.into());
                }
            }
        }
    }
    run
}

/// Whether the fix, or a part of it, would reach nobody without the comment.
fn needs_comment(run: &Run) -> bool {
    let rest = run.suggested().map(|one| &one.rest);
    matches!(
        run.ending,
        Ending::Held {
            has_comment: true,
            ..
        }
    ) || matches!(rest, Some(Rest::Patch(_) | Rest::InArtifact))
}
