//! The comment that a run writes, with its record.

use std::collections::BTreeSet;

use patchgate_core::plan::{Conversation, IssueNumber, Plan, Start};

use super::Effect;
use crate::ledger::{CommentMode, Draft, Kind, Record, Stage};
use crate::outcome::Outcome;
use crate::report::{Inputs, Report, notes};
use crate::run::{Ending, Rest, Run};

pub struct StatusChange {
    pub on: IssueNumber,
    pub draft: Draft,
    /// The run fails without this comment.
    pub is_essential: bool,
}

impl StatusChange {
    fn effect(on: &Conversation, draft: Draft, is_essential: bool) -> Effect {
        Effect::Status(Box::new(Self {
            on: on.number,
            draft,
            is_essential,
        }))
    }

    /// A round that is not on record would not count, and its loop might never end.
    pub fn working(plan: &Plan, summary: &str, mode: CommentMode) -> Option<Effect> {
        let on = plan.destination.conversation()?;
        let record = Record::of(plan, Stage::Working);
        let draft = Draft::new(notes::working(on, record.run, summary), record, mode);
        (mode != CommentMode::Off).then(|| Self::effect(on, draft, true))
    }

    /// Ends "working", if the round's comment still says that.
    pub fn cancelled(plan: &Plan) -> Option<Effect> {
        let on = plan.destination.conversation()?;
        let record = Record::of(plan, Stage::Cancelled);
        let text = notes::cancelled(on, plan.task.as_ref()?.run);
        let draft = Draft::new(text, record, CommentMode::Update);
        Some(Self::effect(on, draft, true))
    }

    /// The same, for a `publish` that writes nothing else.
    pub fn dry_run(plan: &Plan, outcome: Outcome) -> Option<Effect> {
        let on = plan.destination.conversation()?;
        let record = Record::of(plan, Stage::DryRun);
        let text = notes::dry_run(on, plan.task.as_ref()?.run, outcome);
        let draft = Draft::new(text, record, CommentMode::Update);
        Some(Self::effect(on, draft, false))
    }

    /// One line on why nothing starts. It answers the commands in `served`.
    pub fn note(
        on: &Conversation,
        text: String,
        served: BTreeSet<String>,
        mode: CommentMode,
    ) -> Option<Effect> {
        let record = Record {
            run: on.run,
            start: Start {
                served,
                ..Start::default()
            },
            ..Record::default()
        };
        let draft = Draft::new(text, record, mode);
        (mode != CommentMode::Off).then(|| Self::effect(on, draft, false))
    }

    /// Why the plan of a run without a task stopped.
    pub fn stopped(
        run: &Run,
        inputs: &Inputs,
        profile: Option<String>,
        mode: CommentMode,
    ) -> Option<Effect> {
        let on = inputs.conversation.filter(|_| mode != CommentMode::Off)?;
        let record = Record {
            kind: Kind::Run,
            run: on.run,
            profile,
            stage: Stage::Ended(run.outcome()),
            ..Record::default()
        };
        let draft = Draft::new(Report::new(run, inputs).comment(), record, mode);
        Some(Self::effect(on, draft, false))
    }

    pub fn report(run: &Run, inputs: &Inputs, mode: CommentMode) -> Option<Effect> {
        let plan = inputs.plan?;
        let is_silent = mode == CommentMode::Off || run.outcome() == Outcome::Skipped;
        if is_silent && plan.task.is_none() {
            return None;
        }
        let report = Report::new(run, inputs);
        let resolved = run.told.threads.iter().filter(|thread| thread.is_resolved);
        let mut record = Record {
            commit: run.commit(),
            offer: report.offer(),
            usage: report.usage,
            ..Record::of(plan, Stage::Ended(run.outcome()))
        };
        record
            .start
            .resolved
            .extend(resolved.map(|thread| thread.id.clone()));
        let origin = inputs
            .artifact
            .and_then(|artifact| artifact.origin.as_ref());
        if origin.is_some_and(|origin| origin.lacked_task) {
            record.start.given.clear();
        }
        let draft = Draft {
            asks_for_action: report.asks_for_action(),
            has_changed_threads: run.told.has_changed_threads,
            ..Draft::new(report.comment(), record, mode)
        };
        // The fix, or a part of it, would reach nobody.
        let is_essential = match &run.ending {
            Ending::Held { has_comment, .. } => *has_comment,
            Ending::Suggested(_, suggested) => !matches!(suggested.rest, Rest::Nothing),
            _ => false,
        };
        Some(Self::effect(inputs.conversation?, draft, is_essential))
    }
}
