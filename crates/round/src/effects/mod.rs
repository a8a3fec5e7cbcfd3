//! All that a run writes to the server, other than a commit and its suggestions.
//!
//! An effect is only data. None can move a branch, and each is safe to perform again.

mod opening;
mod replies;
mod status_change;

pub use self::opening::{NewPull, Opening};
pub use self::replies::{PinnedReply, Replies};
pub use self::status_change::{CommentMode, Posting, Say, StatusChange};
use crate::report::Inputs;
use crate::run::Run;

pub enum Effect {
    OpenPull(Opening),
    /// Replies in the threads that the plan pinned, and resolves some of them.
    Replies(Replies),
    Status(StatusChange),
}

/// What `run` calls for, in order. The report follows these, so that it can tell of them.
pub fn following(run: &Run, inputs: &Inputs) -> Vec<Effect> {
    let effects = [
        Opening::of(run, inputs).map(Effect::OpenPull),
        Replies::of(run, inputs).map(Effect::Replies),
    ];
    effects.into_iter().flatten().collect()
}
