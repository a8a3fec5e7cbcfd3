//! Keeping the one status comment current, from "working" to the report.

use patchgate_core::plan::{Conversation, IssueNumber, Offer, RoundEnd, Task};

use super::Effect;
use crate::outcome::Outcome;
use crate::report::{Inputs, Report, Status};
use crate::run::{Ending, Rest, Run, Told};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentMode {
    Update,
    New,
    /// Like `Update`, but starts a comment only when something went wrong.
    Problems,
    Off,
}

pub enum Posting {
    EditOrCreate,
    EditOnly,
    Create,
    Nothing,
}

pub struct StatusChange {
    pub on: Conversation,
    mode: CommentMode,
    say: Say,
}

pub enum Say {
    /// The round has begun. The text is a summary of the task, in our own words.
    Working(Task, String),
    /// Why there is no round, and the pull request that has the fix.
    Idle(String, Option<IssueNumber>),
    /// Why a plan stopped, above the last report.
    Notice(String),
    Report(Box<Reported>),
    /// Ends "working", if the comment still says that of this task.
    Abandoned(Task),
}

pub struct Reported {
    comment: String,
    task: Option<Task>,
    outcome: Outcome,
    offer: Option<Offer>,
    is_approval: bool,
    asks_for_action: bool,
    /// The fix, or a part of it, reaches nobody without the comment.
    is_essential: bool,
}

impl StatusChange {
    pub fn effect(on: &Conversation, mode: CommentMode, say: Say) -> Option<Effect> {
        // A report must end "working", whatever the mode.
        let ends_a_task = matches!(&say, Say::Report(report) if report.task.is_some());
        let on = on.clone();
        (mode != CommentMode::Off || ends_a_task).then_some(Effect::Status(Self { on, mode, say }))
    }

    pub fn report(run: &Run, inputs: &Inputs, mode: CommentMode) -> Option<Effect> {
        let plan = inputs.plan?;
        if run.outcome() == Outcome::Skipped && plan.task.is_none() {
            return None;
        }
        let report = Report::new(run, inputs);
        let rest = run.suggested().map(|suggested| &suggested.rest);
        let reported = Reported {
            comment: report.comment(),
            task: plan.task.clone(),
            outcome: run.outcome(),
            offer: report.offer(),
            is_approval: plan.approval.is_some(),
            asks_for_action: report.asks_for_action(),
            is_essential: matches!(
                run.ending,
                Ending::Held {
                    has_comment: true,
                    ..
                }
            ) || matches!(rest, Some(Rest::Patch(_) | Rest::InArtifact)),
        };
        Self::effect(inputs.conversation?, mode, Say::Report(Box::new(reported)))
    }

    pub fn notice(run: &Run, inputs: &Inputs, mode: CommentMode) -> Option<Effect> {
        if run.outcome() == Outcome::Skipped {
            return None;
        }
        let comment = Report::new(run, inputs).comment();
        Self::effect(inputs.conversation?, mode, Say::Notice(comment))
    }

    pub fn is_essential(&self) -> bool {
        match &self.say {
            Say::Report(report) => report.is_essential,
            Say::Abandoned(_) => true,
            Say::Working(..) | Say::Idle(..) | Say::Notice(_) => false,
        }
    }

    /// What this leaves alone is kept, so a formatter's report does not lose an agent's cursor.
    pub fn apply(&self, status: &mut Status, told: &Told) -> Posting {
        let mut is_needed = true;
        match &self.say {
            Say::Working(task, summary) => {
                // A round counts as failed until it reports, so one that dies is counted too.
                status.remember(task.progress_after(RoundEnd::Failed));
                status.set_working(&self.on, task, summary);
            }
            Say::Idle(summary, pull) => {
                let opened = told.opened.as_ref().map(|link| link.number);
                status.set_idle(summary, pull.or(opened));
            }
            Say::Notice(comment) => status.set_notice(comment),
            Say::Abandoned(task) if status.is_working_on(task) => {
                status.set_abandoned(&self.on, task);
                return Posting::EditOnly;
            }
            Say::Abandoned(_) => return Posting::Nothing,
            Say::Report(report) => {
                let task = report.task.as_ref();
                let was_working = task.is_some_and(|task| status.is_working_on(task));
                status.set_report(&report.comment);
                // An approval that failed on the way can be given again.
                if !report.is_approval || report.outcome.is_success() {
                    status.set_offer(report.offer.clone());
                }
                if let Some(task) = task {
                    status.remember(task.progress_after(report.outcome.round_end()));
                }
                if was_working {
                    return Posting::EditOnly;
                }
                // A task needs the comment, to keep its cursor in.
                is_needed = task.is_some() || report.asks_for_action;
            }
        }
        match self.mode {
            CommentMode::Off => Posting::Nothing,
            CommentMode::New => Posting::Create,
            CommentMode::Problems if !is_needed => Posting::EditOnly,
            CommentMode::Problems | CommentMode::Update => Posting::EditOrCreate,
        }
    }
}
