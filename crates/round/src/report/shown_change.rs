//! A held or refused change as the publisher saw it, and the line that approves it.

use patchgate_core::hint::Hint;
use patchgate_core::judge::{Judgement, ShownDiff};
use patchgate_core::plan::{Destination, Offer, Plan};
use patchgate_core::policy::Hold;
use patchgate_core::rules;
use patchgate_core::secrets::{Scanner, TextKind};

use super::comment::folded;
use super::{Inputs, Notice, markdown};
use crate::run::{Ending, Outcome, Run};

const MAX_DIFF_BYTES: usize = 14_000;
const MAX_MESSAGE_BYTES: usize = 2_000;

pub struct ShownChange {
    message: Block,
    diff: Block,
    pub offer: Option<Offer>,
    is_heard: bool,
}

struct Block {
    markdown: String,
    is_whole: bool,
}

impl ShownChange {
    pub fn of(run: &Run, inputs: &Inputs) -> Option<Self> {
        let plan = inputs.plan?;
        let (review, may_offer) = match (run.judgement()?, &run.ending) {
            (Judgement::Refused(review), ending) => (review, matches!(ending, Ending::Judged(_))),
            (Judgement::Approved(_, review), Ending::Held { has_comment, .. }) => {
                (review, *has_comment)
            }
            _ => return None,
        };
        if review
            .findings()
            .any(|finding| finding.rule == rules::SECRET)
            && !review.can_be_approved()
        {
            return None;
        }
        let ShownDiff { text, is_partial } = review.diff.as_ref()?;
        let mut diff = Block::of(text, "diff", MAX_DIFF_BYTES, inputs.scanner);
        diff.is_whole &= !is_partial;

        let can_be_approved =
            review.can_be_approved() && run.told.failure.is_none() && run.replayed_onto().is_none();
        let offer = match (inputs.conversation, inputs.artifact?.offered()) {
            (Some(conversation), Some(candidate))
                if may_offer && can_be_approved && takes_approval(plan) =>
            {
                Some(Offer {
                    digest: candidate.digest,
                    base: plan.base,
                    merge: plan.merge,
                    run: conversation.run,
                    threads: plan
                        .task
                        .iter()
                        .flat_map(|task| &task.threads)
                        .cloned()
                        .collect(),
                })
            }
            _ => None,
        };
        Some(Self {
            message: Block::of(&review.message, "text", MAX_MESSAGE_BYTES, inputs.scanner),
            diff,
            offer,
            is_heard: is_heard(plan, inputs),
        })
    }

    pub fn as_refused(&self) -> String {
        let change = folded("The change, as the publisher computed it", &self.blocks());
        let Some(offer) = self.offer.as_ref().filter(|_| self.is_heard) else {
            return change;
        };
        let line = approval_line(offer);
        let cut = self.cut_note();
        format!("#### To push it all the same\n\n{change}\n{line}{cut}")
    }

    /// The diff is what the reader came for, so it is not folded.
    pub fn as_held(&self, notice: &Notice) -> String {
        let why = markdown::sentence(&notice.message);
        let next = match self.offer.as_ref().filter(|_| self.is_heard) {
            Some(offer) => approval_line(offer),
            None => markdown::sentence(&notice.hint.for_a_workflow) + "\n",
        };
        format!(
            "#### The change to review\n\nIt passes the rules. \
             It is held because {why}.\n\n{}\n{next}{}",
            self.blocks(),
            self.cut_note(),
        )
    }

    fn blocks(&self) -> String {
        format!("{}\n{}", self.message.markdown, self.diff.markdown)
    }

    fn cut_note(&self) -> &'static str {
        if self.diff.is_whole && self.message.is_whole {
            return "";
        }
        "\n**The diff above was cut or masked, and is not the whole change.** \
         Before you approve, apply it by hand and read the rest.\n"
    }
}

fn approval_line(offer: &Offer) -> String {
    format!(
        "Somebody with write access reads the change, and posts this line. \
         It holds for this patch on {} alone.\n\n```text\n/fix approve {}\n```\n",
        offer.base.short(),
        offer.digest,
    )
}

/// Whether a workflow is there to answer `/fix approve`. One with a task always is.
fn is_heard(plan: &Plan, inputs: &Inputs) -> bool {
    plan.task.is_some() || inputs.may_hear_comments
}

/// Only `plan` can approve. A standing pull request's fix is not made on its head, so no comment
/// there could approve it.
fn takes_approval(plan: &Plan) -> bool {
    matches!(
        plan.destination,
        Destination::PullRequest { .. } | Destination::NewPullRequest { .. }
    )
}

/// Why the patch is held, and what gets it pushed.
pub fn hold_notice(run: &Run, inputs: &Inputs) -> Option<Notice> {
    if run.outcome() != Outcome::Held {
        return None;
    }
    let plan = inputs.plan?;
    let digest = inputs.artifact?.offered()?.digest;
    let message = match plan.policy.commit.hold {
        Hold::Always => "the policy holds every patch until somebody has read it",
        _ => "the issue's author is neither a writer nor trusted, and CI would run this code",
    };
    let hint = match run.ending {
        _ if !takes_approval(plan) => Hint::new(
            "No comment can approve it here. Read it in the artifact, and apply it by hand. \
             To push such fixes, set `commit.hold = \"never\"` in a profile.",
        ),
        Ending::Held {
            has_comment: true, ..
        } if is_heard(plan, inputs) => Hint::new(format!(
            "Somebody with write access reads it, and comments `/fix approve {digest}`."
        )),
        _ => Hint::new("No comment offers it. Read it in the artifact, plan again with ")
            .flag("approve", digest)
            .text(" and ")
            .flag("actor", "LOGIN")
            .text(", and publish the same artifact."),
    };
    Some(Notice::new(message, &hint, inputs.scanner))
}

impl Block {
    /// Masked before it is cut, and cut after it is escaped.
    fn of(text: &str, language: &str, cap: usize, scanner: &Scanner) -> Self {
        let masked = scanner.redact_text(text, TextKind::Source);
        let mut shown = &masked[..masked.floor_char_boundary(cap)];
        loop {
            let markdown = markdown::fenced(shown, language);
            if markdown.len() <= cap {
                return Self {
                    markdown,
                    is_whole: shown == text,
                };
            }
            shown = &shown[..shown.floor_char_boundary(shown.len() * 7 / 8)];
        }
    }
}
