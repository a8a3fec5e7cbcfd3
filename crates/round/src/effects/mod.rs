//! All that a run writes to the server, other than a commit and its suggestions.
//!
//! An effect is only data. None can move a branch, and each is safe to perform again.

mod opening;
mod replies;
mod status_change;

pub use self::opening::{NewPull, Opening};
pub use self::replies::{PinnedReply, Replies};
pub use self::status_change::StatusChange;
use crate::report::Inputs;
use crate::run::Run;

pub enum Effect {
    OpenPull(Box<Opening>),
    /// Replies in the threads that the plan pinned, and resolves some of them.
    Replies(Box<Replies>),
    Status(Box<StatusChange>),
    /// Gives the comment of ours with this id a new body.
    Edit(u64, String),
    /// On the comment with this id.
    React(u64, Reaction),
}

#[derive(Clone, Copy, serde::Serialize)]
pub enum Reaction {
    /// Another run has served the request.
    #[serde(rename = "+1")]
    ThumbsUp,
    /// It stays open for a later run.
    #[serde(rename = "eyes")]
    Eyes,
}

/// What `run` calls for, in order. The report follows these, so that it can tell of them.
pub fn following(run: &Run, inputs: &Inputs) -> Vec<Effect> {
    let effects = [
        Opening::of(run, inputs).map(|opening| Effect::OpenPull(Box::new(opening))),
        Replies::of(run, inputs).map(|replies| Effect::Replies(Box::new(replies))),
    ];
    effects.into_iter().flatten().collect()
}
