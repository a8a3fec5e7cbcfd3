//! Keeping the one status comment current, from "working" to the report.

use patchgate_core::error::Failure;
use patchgate_core::plan::{Conversation, IssueNumber, RoundEnd, Task};
use patchgate_round::report::{Inputs, Report, STATUS_MARKER, Status};
use patchgate_round::run::{Outcome, Run};

use crate::github::Api;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CommentMode {
    Update,
    New,
    /// Like `Update`, but starts a comment only when something went wrong.
    Problems,
    Off,
}

enum Posting {
    EditOrCreate,
    EditOnly,
    Create,
    Nothing,
}

impl CommentMode {
    fn posting(self, is_needed: bool) -> Posting {
        match self {
            Self::Off => Posting::Nothing,
            Self::New => Posting::Create,
            Self::Problems if !is_needed => Posting::EditOnly,
            Self::Problems | Self::Update => Posting::EditOrCreate,
        }
    }
}

/// Says that the round has begun. `summary` is of the task, in our own words.
pub fn working(
    api: &Api,
    on: &Conversation,
    mode: CommentMode,
    task: &Task,
    summary: &str,
) -> Result<(), Failure> {
    if mode == CommentMode::Off {
        return Ok(());
    }
    rewrite(api, on, |status| {
        // A round counts as failed until it reports, so one that dies is counted too.
        status.remember(task.progress_after(RoundEnd::Failed));
        status.set_working(on, task, summary);
        mode.posting(true)
    })
}

/// Tells a person who asked for a round why there is none.
pub fn idle(
    api: &Api,
    on: &Conversation,
    mode: CommentMode,
    summary: &str,
    pull: Option<IssueNumber>,
) -> Result<(), Failure> {
    rewrite(api, on, |status| {
        status.set_idle(summary, pull);
        mode.posting(true)
    })
}

/// Ends "working", if the comment still says that of this task. Gives whether it did.
pub fn finish(api: &Api, on: &Conversation, task: &Task) -> Result<bool, Failure> {
    let mut was_working = false;
    rewrite(api, on, |status| {
        was_working = status.is_working_on(task);
        if !was_working {
            return Posting::Nothing;
        }
        status.set_abandoned(on, task);
        Posting::EditOnly
    })?;
    Ok(was_working)
}

pub(super) fn report(
    api: &Api,
    on: &Conversation,
    mode: CommentMode,
    inputs: &Inputs,
    run: &Run,
) -> Result<(), Failure> {
    let task = inputs.plan.and_then(|plan| plan.task.as_ref());
    if (mode == CommentMode::Off || run.outcome() == Outcome::Skipped) && task.is_none() {
        return Ok(());
    }
    let report = Report::new(run, inputs);
    let is_approval = inputs.plan.is_some_and(|plan| plan.approval.is_some());
    rewrite(api, on, |status| {
        let was_working = task.is_some_and(|task| status.is_working_on(task));
        status.set_report(&report.comment());
        // An approval that failed on the way can be given again.
        if !is_approval || run.outcome().is_success() {
            status.set_offer(report.offer());
        }
        if let Some(task) = task {
            status.remember(task.progress_after(run.outcome().round_end()));
        }
        if was_working {
            return Posting::EditOnly;
        }
        // A task needs the comment, to keep its cursor in.
        mode.posting(task.is_some() || report.asks_for_action())
    })
}

pub(super) fn notice(
    api: &Api,
    on: &Conversation,
    mode: CommentMode,
    inputs: &Inputs,
    run: &Run,
) -> Result<(), Failure> {
    if mode == CommentMode::Off || run.outcome() == Outcome::Skipped {
        return Ok(());
    }
    let comment = Report::new(run, inputs).comment();
    rewrite(api, on, |status| {
        status.set_notice(&comment);
        mode.posting(true)
    })
}

/// What `change` leaves alone is kept, so a formatter's report does not lose an agent's cursor.
fn rewrite(
    api: &Api,
    on: &Conversation,
    change: impl FnOnce(&mut Status) -> Posting,
) -> Result<(), Failure> {
    let api = api.commenter();
    let post = || {
        let before = api.last_of_ours(&api.comments(on.number)?, STATUS_MARKER)?;
        let mut status = Status::of(before.as_ref());
        match (change(&mut status), &before) {
            (Posting::Nothing, _) | (Posting::EditOnly, None) => Ok(()),
            (Posting::EditOnly | Posting::EditOrCreate, Some(comment)) => {
                api.edit_comment(comment, &status.body())
            }
            (Posting::EditOrCreate, None) | (Posting::Create, _) => {
                api.add_comment(on.number, STATUS_MARKER, &status.body(), before.as_ref())
            }
        }
    };
    post().map_err(|failure| failure.context("the status comment was not posted"))
}
