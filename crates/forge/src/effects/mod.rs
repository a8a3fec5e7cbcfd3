//! Performing effects.
//!
//! A job can die after any request and be run again. So each effect first looks for what an earlier
//! run did: after a crash between the push and the pull request, a re-run finds its commit and opens
//! just that one pull request.

mod pull;
mod replies;
mod status;

use patchgate_core::error::Warning;
use patchgate_round::effects::Effect;
use patchgate_round::run::Told;

use crate::server::Server;

/// An effect that fails does not keep the next from running.
pub fn perform(
    server: &Server,
    effects: impl IntoIterator<Item = Effect>,
    told: &mut Told,
    warnings: &mut Vec<Warning>,
) {
    for effect in effects {
        match effect {
            Effect::OpenPull(opening) => match pull::open(server.writer(), *opening, warnings) {
                Ok(link) => told.opened = Some(link),
                Err(failure) => told.failure = Some(failure),
            },
            Effect::Replies(replies) => replies::post(server, &replies, told, warnings),
            Effect::Status(change) => {
                match status::write(server.commenter(), &change, told, warnings) {
                    Ok(()) => {}
                    Err(failure) if change.is_essential => told.failure = Some(failure),
                    Err(failure) => warnings.push(failure.into()),
                }
            }
            Effect::Edit(comment, body) => {
                let edited = server.commenter().edit_comment(comment, &body);
                warnings.extend(edited.err().map(Warning::from));
            }
            Effect::React(comment, reaction) => {
                let reacted = server.commenter().react(comment, reaction);
                warnings.extend(reacted.err().map(Warning::from));
            }
        }
    }
}
