//! The trusted flow: check the target, judge the patch, move the branch, and tell.
//!
//! This runs beside the token, on an artifact that hostile code wrote. Only the patch in it can
//! reach a commit, and only through the judge: a `verdict.txt` that says `passed` decides nothing.
//! [`Publisher::publish`] returns no `Result`, so every path ends in a named outcome.

mod land;
mod sign;
mod sign_github;
mod sign_ssh;
mod suggest;

use patchgate_core::error::{Result, Stop};
use patchgate_core::git::Store;
use patchgate_core::judge::{Candidate, Judge, Judgement};
use patchgate_core::plan::RunId;
use patchgate_core::target::{ConversationState, check_target};
use patchgate_round::artifact::Artifact;
use patchgate_round::effects::{StatusChange, following};
use patchgate_round::ledger::CommentMode;
use patchgate_round::report::Inputs;
use patchgate_round::run::{Ending, Judged, Run};

pub use self::sign::Signer;
use crate::connection::Connection;
use crate::effects::perform;

pub struct Publisher<'a> {
    pub connection: &'a Connection,
    pub judge: Judge<'a>,
    pub signer: Signer,
    pub comment: CommentMode,
    /// The workflow run that this is part of.
    pub run: Option<RunId>,
    /// As for [`Inputs`].
    pub may_hear_comments: bool,
}

impl Publisher<'_> {
    pub fn publish(&self, store: &mut Store, artifact: &Result<Artifact>) -> Run {
        let mut run = match artifact {
            Ok(artifact) => self
                .judge_and_push(store, artifact.offered())
                .with_artifact(self.judge.plan, artifact),
            Err(stop) => self.without_artifact(stop.clone()),
        };
        if let Ending::Stopped(stop, judged) = run.ending {
            run.ending = Ending::stopped(stop, judged, &self.judge.plan.delivery);
        }
        let artifact = artifact.as_ref().ok();

        let Some(server) = &self.connection.server else {
            return run;
        };
        let plan = self.judge.plan;
        // A dry run has no writer. All that it writes is the end of its own run's "working".
        let Some(writer) = &self.connection.writer else {
            let task = plan.task.as_ref().filter(|task| task.has_work);
            if self.run.is_some() && task.is_some_and(|task| task.run == self.run) {
                let end = StatusChange::dry_run(plan, run.outcome());
                perform(server, end, &mut run.told, &mut run.warnings);
            }
            return run;
        };
        run.warnings
            .extend(self.signer.clean_up(self.connection, writer.as_ref()));
        let inputs = Inputs {
            may_hear_comments: self.may_hear_comments,
            ..Inputs::of_plan(plan, self.judge.scanner, artifact)
        };
        perform(
            server,
            following(&run, &inputs),
            &mut run.told,
            &mut run.warnings,
        );
        let report = StatusChange::report(&run, &inputs, self.comment);
        perform(server, report, &mut run.told, &mut run.warnings);
        run
    }

    fn judge_and_push(&self, store: &mut Store, candidate: Option<&Candidate>) -> Run {
        let plan = self.judge.plan;
        let live = match self.connection.live_state(&plan.destination) {
            Ok(live) => live,
            Err(failure) => return Run::stopped(failure),
        };
        // The patch is judged even for a refused target, so that every finding is reported at once.
        let target = check_target(store, plan, &live);
        let candidate = candidate.filter(|_| !matches!(target, Err(Stop::Failed(_))));
        let judgement = candidate.map(|candidate| self.judge.judge(store, candidate));

        let mut run = match (target, judgement) {
            (Err(stop), judgement) => Ending::Stopped(stop, judgement.map(Judged::from)).into(),
            (Ok(target), Some(approved @ Judgement::Approved(..))) => {
                self.push_or_suggest(store, &live, &target, approved.into())
            }
            (Ok(_), judgement) => past_the_target(Ending::of(judgement)),
        };
        run.target.pull_request = live.conversation.as_ref().and_then(ConversationState::link);
        if let Some(ConversationState::Issue { title, .. }) = live.conversation {
            run.target.issue_title = Some(title);
        }
        run
    }

    /// The run fails whatever the target is, but its outputs still name the pull request.
    fn without_artifact(&self, stop: Stop) -> Run {
        let state = self.connection.conversation(&self.judge.plan.destination);
        let mut run = Run::stopped(stop);
        run.target.pull_request = state.ok().flatten().and_then(|state| state.link());
        run
    }
}

fn past_the_target(ending: Ending) -> Run {
    let mut run = Run::from(ending);
    run.target.has_passed = true;
    run
}
