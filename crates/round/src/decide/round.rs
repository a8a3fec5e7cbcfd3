//! Whether a plan with a task starts a round, and what people are told if it does not.

use std::collections::BTreeSet;

use patchgate_core::git::Store;
use patchgate_core::plan::{Plan, Start, Task};
use patchgate_core::secrets::Scanner;
use patchgate_core::text::count;

use super::Planner;
use crate::command::{self, Verb};
use crate::effects::{Effect, Reaction, StatusChange};
use crate::ledger::{CommentMode, Next, Reason};
use crate::observed::Place;
use crate::report::notes;
use crate::task::{Collected, Collector, ReadEvidence};
use crate::trigger::Trigger;

/// A record must fit in its comment. The rest stay open, for the next run.
const MAX_SERVED: usize = 100;

/// Why there is no round.
enum Idle {
    Waiting(Reason),
    /// An issue's fix is in a pull request already.
    HasPull,
    /// The pull request is in the merge queue, where its branch takes no push.
    Queued,
    /// No writer is known to have read the fork's head.
    Unseen,
}

impl Planner<'_> {
    /// Gives the task, and the effect that tells of it.
    pub(super) fn round(
        &self,
        store: &mut Store,
        plan: &mut Plan,
        scanner: &Scanner,
        has_pull: bool,
        read_evidence: ReadEvidence,
    ) -> (Collected, Option<Effect>) {
        let collector = Collector {
            observed: self.observed,
            plan,
            trigger: self.trigger,
            scanner,
            situation: &self.situation,
            is_chosen: self.is_chosen_by_a_writer(),
            read_evidence,
        };
        let feedback = collector.feedback();
        let next = self.situation.next(
            &feedback.items(),
            plan.history.last_by_a_person,
            self.is_mandated(plan),
            &plan.policy.feedback,
        );
        let start = match next {
            _ if has_pull => Err(Idle::HasPull),
            Next::Round(_) if self.observed.talk.links.is_queued => Err(Idle::Queued),
            Next::Round(_) if !self.is_head_seen(plan) => Err(Idle::Unseen),
            Next::Round(start) => Ok(start),
            Next::Wait(reason) => Err(Idle::Waiting(reason)),
            // The caller serves an approval, and asks for no round then.
            Next::Approve(..) => Err(Idle::Waiting(Reason::Offer)),
        };
        let collected = match &start {
            Ok(_) => collector.write(feedback, store),
            Err(idle @ Idle::Waiting(Reason::NothingNew)) => Collected::idle(
                self.explain(idle, plan) + &feedback.left_out(),
                feedback.warnings(),
            ),
            Err(idle) => Collected::idle(self.explain(idle, plan), feedback.warnings()),
        };

        let mut task = Task {
            has_work: start.is_ok(),
            run: self.request.home.run,
            threads: collected.threads.clone(),
            start: Start::default(),
        };
        match start {
            Ok(start) => {
                let served = start.served.difference(&collected.put_off);
                task.start = Start {
                    served: served.take(MAX_SERVED).cloned().collect(),
                    given: collected.given.clone(),
                    resolved: collected.resolved.clone(),
                    ..start
                };
                plan.task = Some(task);
                let working = StatusChange::working(plan, &collected.summary, self.request.comment);
                (collected, working)
            }
            Err(idle) => {
                plan.task = Some(task);
                let effect = self.tell(&idle, &collected.summary, plan);
                (collected, effect)
            }
        }
    }

    /// Whether this run may start a round that no open command asks for. One that a writer's
    /// command or a stranger woke may have displaced another in the queue, so it still serves those.
    fn is_mandated(&self, plan: &Plan) -> bool {
        let observed = self.observed;
        let sender = self.trigger.sender().or(self.request.actor.as_deref());
        let is_by_a_trusted_bot = observed.trusts(sender, &plan.policy.feedback)
            && !sender.is_some_and(|login| observed.is_person(login));
        let comment = self.trigger.comment().and_then(|one| one.body.as_deref());
        let actor = self.request.actor.as_ref();
        match (self.trigger.fix(), self.trigger, &observed.place) {
            _ if actor.is_some_and(|login| !observed.is_writer(login)) => false,
            (Some(fix), ..) => fix.verb == Verb::Request && is_by_a_trusted_bot,
            (None, Trigger::Label(_), Place::Issue(..)) => is_by_a_trusted_bot,
            (None, ..) => !comment.is_some_and(command::is_near_miss),
        }
    }

    fn is_chosen_by_a_writer(&self) -> bool {
        let chooser = self.request.actor.as_deref().or(self.trigger.sender());
        self.trigger.is_choice() && chooser.is_none_or(|login| self.observed.is_writer(login))
    }

    /// A fork's code runs beside the agent, so a writer must have seen it. A comment's event names
    /// no head, so it counts only as a command, which has a time.
    fn is_head_seen(&self, plan: &Plan) -> bool {
        let (Place::Pull(pull), Some(_)) = (&self.observed.place, plan.destination.fork()) else {
            return true;
        };
        let is_comment = matches!(self.trigger, Trigger::Comment(..));
        let mut commands = self.situation.commands.iter();
        self.is_chosen_by_a_writer() && !is_comment
            || commands.any(|command| {
                let fix = &command.fix;
                fix.verb.is_request()
                    && !fix.names_another(plan.base)
                    && fix
                        .check_head(pull, plan.base, Some(command.written))
                        .is_ok()
            })
    }

    fn explain(&self, idle: &Idle, plan: &Plan) -> String {
        let is_issue = plan.destination.issue().is_some();
        let again = match is_issue {
            true => "labels the issue anew",
            false => "comments `/fix`",
        };
        let reason = match idle {
            Idle::Waiting(reason) => *reason,
            Idle::HasPull => {
                return "This issue has a pull request. Comment `/fix` there, or close it to start afresh.".into();
            }
            Idle::Queued => {
                return "It is in the merge queue. Take it out, and comment `/fix` again.".into();
            }
            Idle::Unseen => {
                let advice = command::advice(plan.base);
                return format!(
                    "Nobody with write access has asked for a fix since the fork was last pushed to. {advice}"
                );
            }
        };
        match reason {
            Reason::Stopped => {
                format!("Stopped. Nothing starts until somebody with write access {again}.")
            }
            Reason::Busy => "Another run is working on it.".into(),
            Reason::Unasked => "Nobody with write access has an open request.".into(),
            Reason::NothingNew if is_issue => {
                "Nothing is new. To ask for something, comment, then label it anew.".into()
            }
            Reason::NothingNew => {
                "Nothing is new. To ask for something, write it after `/fix`.".into()
            }
            Reason::Offer => "The last round's patch waits for approval.".into(),
            Reason::Question => "The agent's question has no answer yet.".into(),
            Reason::Cancelled => {
                "The last round was cancelled or was a dry run, so the next waits for a person."
                    .into()
            }
            Reason::Failing(rounds) => format!(
                "{} in a row failed. The next starts when somebody with write access {again}.",
                count(rounds as usize, "round")
            ),
            Reason::Unattended(rounds) => format!(
                "Paused after {} with no new word or push from a person. Some feedback is still \
                open. It goes on when somebody with write access {again}.",
                count(rounds as usize, "round")
            ),
        }
    }

    /// A request that starts nothing gets one line, or a reaction if another run has it.
    fn tell(&self, idle: &Idle, summary: &str, plan: &Plan) -> Option<Effect> {
        let mode = self.request.comment;
        let open = self.situation.open_commands().take(MAX_SERVED);
        let open = BTreeSet::from_iter(open.map(|command| command.id.clone()));
        let is_told = match idle {
            Idle::Waiting(Reason::Busy) => false,
            Idle::Waiting(Reason::Unattended(_)) => true,
            Idle::HasPull => !open.is_empty() || self.is_mandated(plan),
            Idle::Waiting(_) | Idle::Queued | Idle::Unseen => !open.is_empty(),
        };
        if is_told {
            let pull = self.observed.attempts.open.as_ref().map(|pull| pull.number);
            let text = notes::idle(summary, pull);
            return StatusChange::note(plan.destination.conversation()?, text, open, mode);
        }
        let is_by_a_writer = self.situation.commands.iter().any(|one| one.is_trigger);
        match self.trigger {
            Trigger::Comment(_, comment) if is_by_a_writer && mode != CommentMode::Off => {
                let reaction = match idle {
                    Idle::Waiting(Reason::Busy) => Reaction::Eyes,
                    _ => Reaction::ThumbsUp,
                };
                Some(Effect::React(comment.id, reaction))
            }
            _ => None,
        }
    }

    /// One run can push an approved patch or start an agent, but not both.
    pub(super) fn tell_of_waiting_request(&self, plan: &Plan) -> Option<Effect> {
        self.situation.open_requests().next()?;
        let text = "The approved patch is pushed first. The other request stays open for the next \
            run, which `/fix` starts at once.";
        let on = plan.destination.conversation()?;
        let text = notes::idle(text, None);
        StatusChange::note(on, text, BTreeSet::new(), self.request.comment)
    }
}
