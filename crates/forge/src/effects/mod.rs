//! Performing effects.
//!
//! A job can die after any request and be run again. So each effect first looks for what an earlier
//! run did: after a crash between the push and the pull request, a re-run finds its commit and opens
//! just that one pull request.

mod pull;
mod replies;

use patchgate_core::error::{Failure, Warning};
use patchgate_round::conversation::last_of;
use patchgate_round::effects::{Effect, Posting, StatusChange};
use patchgate_round::report::{STATUS_MARKER, Status};
use patchgate_round::run::Told;

use crate::server::{Commenter, Server};

/// An effect that fails does not keep the next from running.
pub fn perform(
    server: &Server,
    effects: impl IntoIterator<Item = Effect>,
    told: &mut Told,
    warnings: &mut Vec<Warning>,
) {
    for effect in effects {
        match effect {
            Effect::OpenPull(opening) => match pull::open(server.writer(), opening, warnings) {
                Ok(link) => told.opened = Some(link),
                Err(failure) => told.failure = Some(failure),
            },
            Effect::Replies(replies) => replies::post(server, &replies, told, warnings),
            Effect::Status(change) => match change_status(server.commenter(), &change, told) {
                Ok(was_written) => told.is_reported = was_written,
                Err(failure) if change.is_essential() => told.failure = Some(failure),
                Err(failure) => warnings.push(failure.into()),
            },
        }
    }
}

fn change_status(
    commenter: &dyn Commenter,
    change: &StatusChange,
    told: &Told,
) -> Result<bool, Failure> {
    let number = change.on.number;
    let post = || {
        let comments = commenter.comments(number)?;
        let before = last_of(&comments, &commenter.viewer()?.login, STATUS_MARKER);
        let mut status = Status::of(before);
        match (change.apply(&mut status, told), before) {
            (Posting::Nothing, _) | (Posting::EditOnly, None) => return Ok(false),
            (Posting::EditOnly | Posting::EditOrCreate, Some(comment)) => {
                commenter.edit_comment(comment, &status.body())?;
            }
            (Posting::EditOrCreate, None) | (Posting::Create, _) => {
                commenter.add_comment(number, STATUS_MARKER, &status.body(), before)?;
            }
        }
        Ok(true)
    };
    post().map_err(|failure: Failure| failure.context("the status comment was not posted"))
}
