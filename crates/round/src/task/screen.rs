//! Whose words reach the agent.
//!
//! Anybody can comment on a public pull request, and a model obeys a stranger as readily as a
//! maintainer. So every piece of text passes through a [`Screen`], which also counts what it held back.

use jiff::Timestamp;
use patchgate_core::plan::Stamp;
use patchgate_core::policy::Feedback;
use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_core::text::count;

use super::text;
use crate::conversation::Post;
use crate::observed::Observed;
use crate::report::MARKER_START;

const MAX_TEXT_BYTES: usize = 32 << 10;

pub struct Screen<'a> {
    observed: &'a Observed,
    feedback: &'a Feedback,
    scanner: &'a Scanner,
    trigger: Timestamp,
    pub left_out: LeftOut,
}

#[derive(Default)]
pub struct LeftOut {
    pub by_others: usize,
    withdrawn: usize,
    /// These stay new, for the next round.
    pub edited: Vec<Stamp>,
    html_comments: usize,
    invisible: usize,
    /// Entries that did not fit. These stay new too.
    pub cut: usize,
}

impl<'a> Screen<'a> {
    pub fn new(
        observed: &'a Observed,
        feedback: &'a Feedback,
        scanner: &'a Scanner,
        trigger: Timestamp,
    ) -> Self {
        Self {
            observed,
            feedback,
            scanner,
            trigger,
            left_out: LeftOut::default(),
        }
    }

    pub fn trusts(&self, login: Option<&str>) -> bool {
        self.observed.trusts(login, self.feedback)
    }

    /// The text of `post`, if it counts and says anything.
    pub fn admit(&mut self, post: &Post, stamp: &Stamp) -> Option<String> {
        // Our own comments hold the agent's words, and a maintainer's token may have posted them.
        if post.body.starts_with(MARKER_START) || post.body.trim().is_empty() {
            return None;
        }
        if !self.trusts(post.author.as_deref()) {
            self.left_out.by_others += 1;
        } else if post.is_withdrawn {
            self.left_out.withdrawn += 1;
        } else if post.edited.is_some_and(|edited| edited > self.trigger) {
            self.left_out.edited.push(stamp.clone());
        } else {
            return Some(self.markdown(&post.body)).filter(|text| !text.is_empty());
        }
        None
    }

    /// What a reader sees of `source`.
    pub fn markdown(&mut self, source: &str) -> String {
        let (shown, comments) = text::without_comments(source);
        self.left_out.html_comments += comments;
        text::head(self.plain(&shown, TextKind::Source).trim(), MAX_TEXT_BYTES)
    }

    /// The task travels as an artifact, which any reader of the repository can download.
    pub fn plain(&mut self, source: &str, kind: TextKind) -> String {
        let (shown, invisible) = text::without_invisible(source);
        self.left_out.invisible += invisible;
        self.scanner.redact_text(&shown, kind)
    }
}

impl LeftOut {
    /// One phrase for each kind that there is.
    pub fn phrases(&self) -> Vec<String> {
        let kinds = [
            (self.by_others, "text", " by people without write access"),
            (self.withdrawn, "text", " hidden or dismissed"),
            (self.edited.len(), "text", " edited after the trigger"),
            (self.html_comments, "hidden HTML comment", ""),
            (self.invisible, "invisible character", ""),
            (
                self.cut,
                "item",
                " over the size limit, kept for a later round",
            ),
        ];
        let present = kinds.into_iter().filter(|(number, ..)| *number > 0);
        present
            .map(|(number, noun, rest)| count(number, noun) + rest)
            .collect()
    }
}
