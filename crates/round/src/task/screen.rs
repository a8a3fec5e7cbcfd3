//! Whose words reach the agent.
//!
//! Anybody can comment on a public pull request, and a model obeys a stranger as readily as a
//! maintainer. So every piece of text passes through a [`Screen`], which also counts what it held back.

use std::collections::BTreeSet;

use patchgate_core::plan::Plan;
use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_core::text::count;

use super::text;
use crate::conversation::{Post, Stance};
use crate::ledger::{self, Item, Situation, Source};
use crate::observed::Observed;
use crate::report::{MARKER_START, inert};

/// GitHub takes no longer text, so there none is cut.
const MAX_TEXT_BYTES: usize = 256 << 10;

pub struct Screen<'a> {
    pub observed: &'a Observed,
    pub situation: &'a Situation<'a>,
    plan: &'a Plan,
    scanner: &'a Scanner,
    pub left_out: LeftOut,
}

#[derive(Default)]
pub struct LeftOut {
    pub by_others: usize,
    /// The bots among those others.
    bots: BTreeSet<String>,
    withdrawn: usize,
    attachments: usize,
    for_another_head: usize,
    html_comments: usize,
    invisible: usize,
    /// Entries that did not fit. These stay owed.
    pub cut: usize,
}

impl<'a> Screen<'a> {
    pub fn new(
        observed: &'a Observed,
        plan: &'a Plan,
        situation: &'a Situation,
        scanner: &'a Scanner,
    ) -> Self {
        Self {
            observed,
            situation,
            plan,
            scanner,
            left_out: LeftOut::default(),
        }
    }

    pub fn trusts(&self, login: Option<&str>) -> bool {
        self.observed.trusts(login, &self.plan.policy.feedback)
    }

    /// The text of `post`, if it counts and says anything.
    pub fn admit(&mut self, post: &Post) -> Option<String> {
        // Our own comments hold the agent's words, and a maintainer's token may have posted them.
        if post.body.starts_with(MARKER_START) || post.body.trim().is_empty() {
            return None;
        }
        match self.observed.talk.fix(&post.body) {
            _ if !self.trusts(post.author.as_deref()) => {
                let bot = post.author.iter().filter(|login| login.ends_with("[bot]"));
                self.left_out.bots.extend(bot.cloned());
                self.left_out.by_others += 1;
            }
            _ if post.is_withdrawn => self.left_out.withdrawn += 1,
            Some(fix) if !fix.verb.is_request() => {}
            Some(fix) if fix.names_another(self.plan.base) => self.left_out.for_another_head += 1,
            _ => return Some(self.markdown(&post.body)).filter(|text| !text.is_empty()),
        }
        None
    }

    /// `words` are what the agent gets of `post`. Each `letter` has its own series of ids.
    pub fn item(&self, letter: char, post: &Post, words: &str) -> Item {
        // A bot may have an ordinary account with write access. `trust` tells it from a person.
        let is_by_a_person = post.author.as_ref().is_some_and(|login| {
            self.observed.is_person(login) && !self.plan.policy.feedback.lists(login)
        });
        Item {
            id: format!("{letter}{}", post.id),
            digest: ledger::digest(words),
            time: post.changed().as_second(),
            is_edited: post.edited.is_some(),
            source: match post.stance {
                Some(Stance::Approves) => Source::Approval,
                _ if is_by_a_person => Source::Person,
                _ => Source::Machine,
            },
        }
    }

    pub fn if_owed(&self, item: Item) -> Option<Item> {
        self.situation.is_owed(&item).then_some(item)
    }

    /// For a text that was in an earlier task or is our own, and so is not counted again.
    pub fn again(&self, source: &str) -> String {
        Self::new(self.observed, self.plan, self.situation, self.scanner).markdown(source)
    }

    /// What a reader sees of `source`.
    pub fn markdown(&mut self, source: &str) -> String {
        let (shown, comments) = text::without_comments(source);
        self.left_out.html_comments += comments;
        self.left_out.attachments += text::attachments(&shown);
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
    /// To follow another sentence.
    pub fn sentence(&self) -> String {
        match self.phrases().join("; ") {
            phrases if phrases.is_empty() => phrases,
            phrases => format!(" Left out: {phrases}."),
        }
    }

    /// One phrase for each kind that there is.
    pub fn phrases(&self) -> Vec<String> {
        let mut by_others = " by people without write access".to_owned();
        if !self.bots.is_empty() {
            let quoted = |login: &String| format!("`{}`", inert::visible(login).replace('`', ""));
            let names = Vec::from_iter(self.bots.iter().take(10).map(quoted)).join(", ");
            by_others += &format!(" or by bots that `trust` in the policy does not list: {names}");
        }
        let kinds = [
            (self.by_others, "text", by_others.as_str()),
            (self.withdrawn, "text", " hidden or dismissed"),
            (self.for_another_head, "request", " for another commit"),
            (
                self.attachments,
                "attachment",
                ", which patchgate does not fetch",
            ),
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
