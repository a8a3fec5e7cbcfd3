//! Who made a commit.
//!
//! What people changed sets a pull request's footprint, so a round of ours must never pass for a
//! person's. A patch chooses its message but not its author or headers. So a commit with our trailer
//! is ours, unless all else says that a person squashed that trailer into a commit of their own.

use super::{Plan, Signing};
use crate::git::{Commit, Identity, TRAILER};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Maker {
    Us,
    OtherBot,
    Person,
}

impl Plan {
    pub(super) fn maker_of(&self, commit: &Commit) -> Maker {
        let is_bot = commit.author.contains("[bot]");
        match commit.patch_digest() {
            Some(_) if is_bot || self.may_have_made(commit) => Maker::Us,
            None if is_bot => Maker::OtherBot,
            _ => Maker::Person,
        }
    }

    /// The one test of whether a commit is ours.
    pub fn is_round(&self, commit: &Commit) -> bool {
        self.maker_of(commit) == Maker::Us
    }

    fn may_have_made(&self, commit: &Commit) -> bool {
        let is_author = |author: &Identity| author.to_string() == commit.author;
        let has_our_author = self
            .author
            .iter()
            .chain(&self.policy.commit.author)
            .any(is_author);
        // GitHub signs as the token's owner, whose name and address we do not know.
        let is_by_github = commit.committer.starts_with("GitHub ") && commit.signed
            || self.delivery.sign == Some(Signing::Github);
        // A squash joins two messages, and is committed later than it was authored.
        let (before_trailer, _) = commit.message.split_once(TRAILER).unwrap_or_default();
        let is_unlike_a_squash = !commit.was_rewritten && before_trailer.trim().lines().count() < 2;
        has_our_author || commit.has_our_header || is_by_github || is_unlike_a_squash
    }
}
