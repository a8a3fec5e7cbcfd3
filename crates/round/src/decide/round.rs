//! Whether a plan with a task starts a round, and what people are told if it does not.

use std::collections::BTreeSet;

use patchgate_core::error::Error;
use patchgate_core::git::Store;
use patchgate_core::plan::{MergeChoice, Opener, Plan, Start, Task};
use patchgate_core::policy::Auto;
use patchgate_core::secrets::Scanner;
use patchgate_core::text::count;

use super::{Decision, Planner, is_quiet};
use crate::command::{self, Verb};
use crate::conversation::{Post, Pull};
use crate::effects::{Effect, Reaction, StatusChange};
use crate::ledger::{Command, CommentMode, Kind, Next, Reason, Record};
use crate::observed::Place;
use crate::report::notes;
use crate::task::{Collected, Collector, Feedback, ReadEvidence};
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
    /// One round should see every failure.
    Checks,
    /// No writer is known to have read the fork's head.
    Unseen,
}

impl Planner<'_> {
    /// Most runs find no work, and can tell so from the conversation and the policy alone.
    pub(super) fn idle_without_history(
        &self,
        store: &mut Store,
        pull: &Pull,
        read_evidence: ReadEvidence,
    ) -> Result<Option<Decision>, Error> {
        let request = self.pull_request(store, pull, None)?;
        let mut plan = Plan::draft(store, &request)?;
        let scanner = Scanner::new(&self.request.secrets, plan.policy.patterns())?;
        // The server's word lags a push to the base branch, and that is when `--only-auto` runs.
        let merges_cleanly =
            pull.mergeable == Some(true) && pull.is_at(plan.base) && !self.request.only_auto;
        let may_merge = match request.merge {
            Some(MergeChoice::TipIfConflicts) => !merges_cleanly,
            other => other.is_some(),
        };
        let feedback = self.collector(&plan, &scanner, read_evidence).feedback();
        let idle = match self.start(store, &plan, &feedback) {
            // Only the history tells of a person's push, and of a conflict.
            Ok(_) | Err(Idle::Waiting(Reason::Unattended(_))) => return Ok(None),
            Err(Idle::Waiting(Reason::NothingNew)) if may_merge => return Ok(None),
            Err(idle) => idle,
        };
        let (collected, effect) = self.idle(&idle, &plan, &feedback);
        plan.task = Some(self.task(&collected, None));
        let mut effects = self.verdicts(&plan.policy.feedback, &scanner);
        effects.extend(effect);
        Ok(Some(Decision {
            plan,
            scanner,
            task: Some(collected),
            effects,
            spent: None,
            open_pull: None,
        }))
    }

    /// Gives the task, and the effect that tells of it.
    pub(super) fn round(
        &self,
        store: &mut Store,
        plan: &mut Plan,
        scanner: &Scanner,
        has_pull: bool,
        read_evidence: ReadEvidence,
    ) -> (Collected, Option<Effect>) {
        let collector = self.collector(plan, scanner, read_evidence);
        let feedback = collector.feedback();
        let start = match has_pull {
            true => Err(Idle::HasPull),
            false => self.start(store, plan, &feedback),
        };
        match start {
            Ok(start) => {
                let collected = collector.write(feedback, store);
                plan.task = Some(self.task(&collected, Some(start)));
                let working = StatusChange::working(plan, &collected.summary, self.request.comment);
                (collected, working)
            }
            Err(idle) => {
                let (collected, effect) = self.idle(&idle, plan, &feedback);
                plan.task = Some(self.task(&collected, None));
                (collected, effect)
            }
        }
    }

    fn collector<'a>(
        &'a self,
        plan: &'a Plan,
        scanner: &'a Scanner,
        read_evidence: ReadEvidence<'a>,
    ) -> Collector<'a> {
        Collector {
            observed: self.observed,
            plan,
            trigger: self.trigger,
            scanner,
            situation: &self.situation,
            is_chosen: self.is_chosen_by_a_writer(),
            read_evidence,
        }
    }

    fn start(&self, store: &mut Store, plan: &Plan, feedback: &Feedback) -> Result<Start, Idle> {
        let talk = &self.observed.talk;
        let policy = &plan.policy.feedback;
        let is_mandated = self.is_mandated(plan);
        let next = self.situation.next(
            &feedback.items(),
            plan.history.last_by_a_person,
            is_mandated || self.is_tended(plan),
            policy,
        );
        let is_awaited = is_mandated || self.situation.open_requests().next().is_some();
        match next {
            Next::Round(_) if talk.links.is_queued => Err(Idle::Queued),
            Next::Round(_) if !self.is_head_seen(store, plan) => Err(Idle::Unseen),
            Next::Round(_) if !is_awaited && self.awaits_a_check(&talk.checks, policy) => {
                Err(Idle::Checks)
            }
            Next::Round(start) => Ok(start),
            Next::Wait(reason) => Err(Idle::Waiting(reason)),
            // The caller serves an approval, and asks for no round then.
            Next::Approve(..) => Err(Idle::Waiting(Reason::Offer)),
        }
    }

    fn idle(&self, idle: &Idle, plan: &Plan, feedback: &Feedback) -> (Collected, Option<Effect>) {
        let mut summary = self.explain(idle, plan);
        if matches!(idle, Idle::Waiting(Reason::NothingNew)) {
            summary += &feedback.left_out();
        }
        let effect = self.tell(idle, &summary, plan);
        (Collected::idle(summary, feedback.warnings()), effect)
    }

    /// Without a `start`, it has no work.
    fn task(&self, collected: &Collected, start: Option<Start>) -> Task {
        let has_work = start.is_some();
        let start = start.unwrap_or_default();
        let served = start.served.difference(&collected.put_off);
        Task {
            has_work,
            run: self.request.home.run,
            threads: collected.threads.clone(),
            start: Start {
                served: served.take(MAX_SERVED).cloned().collect(),
                given: collected.given.clone(),
                resolved: collected.resolved.clone(),
                ..start
            },
        }
    }

    /// Whether somebody has agreed to rounds that nobody asks for one by one.
    fn is_tended(&self, plan: &Plan) -> bool {
        self.observed.place.pull().is_some_and(|pull| {
            let mut lines = pull.description.body.iter().flat_map(|body| body.lines());
            let is_for_an_issue =
                self.opener(pull) == Opener::Us && lines.any(|line| line.starts_with("Closes #"));
            let is_by_default = is_for_an_issue || plan.policy.feedback.auto == Auto::Always;
            self.situation.is_tended(is_by_default)
        })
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
        let is_by_a_stranger = actor.is_some_and(|login| !observed.is_writer(login));
        match (self.trigger.fix(), self.trigger, &observed.place) {
            _ if is_quiet(self.request, self.trigger, is_by_a_stranger) => false,
            (Some(fix), ..) => fix.verb == Verb::Request && is_by_a_trusted_bot,
            (None, Trigger::Label(_), Place::Issue(..)) => is_by_a_trusted_bot,
            (None, ..) => !comment.is_some_and(command::is_near_miss),
        }
    }

    fn is_chosen_by_a_writer(&self) -> bool {
        let chooser = self.request.actor.as_deref().or(self.trigger.sender());
        self.trigger.is_choice()
            && !self.request.only_auto
            && chooser.is_none_or(|login| self.observed.is_writer(login))
    }

    /// A fork's code runs beside the agent, so a writer must have seen it. A comment's event names
    /// no head, so it counts only as a command, which has a time.
    fn is_head_seen(&self, store: &mut Store, plan: &Plan) -> bool {
        let Some(pull) = self
            .observed
            .place
            .pull()
            .filter(|pull| pull.fork().is_some())
        else {
            return true;
        };
        let head = plan.base;
        let is_asked_for = |command: &Command| {
            let fix = &command.fix;
            fix.verb.is_request()
                && !fix.names_another(head)
                && command.seen.is_none_or(|seen| seen == head)
                && fix.check_head(pull, head, Some(command.written)).is_ok()
        };
        let is_review_of_it = |review: &Post| {
            let author = review.author.as_ref();
            review.commit == Some(head) && author.is_some_and(|one| self.observed.is_person(one))
        };
        // Our own fix, right on the head that its round began with.
        let is_our_fix = |record: &Record| {
            record.kind == Kind::Round
                && record.commit == Some(head)
                && store
                    .commit(head)
                    .is_ok_and(|fix| fix.parents.first() == record.head.as_ref())
        };
        self.is_chosen_by_a_writer() && !matches!(self.trigger, Trigger::Comment(..))
            || self.situation.commands.iter().any(is_asked_for)
            || self.observed.talk.reviews.iter().any(is_review_of_it)
            || self.situation.ledger.records().any(is_our_fix)
    }

    fn explain(&self, idle: &Idle, plan: &Plan) -> String {
        let reason = match idle {
            Idle::Waiting(reason) => *reason,
            Idle::HasPull => {
                return "This issue has a pull request. Comment `/fix` there, or close it to start afresh.".into();
            }
            Idle::Queued => {
                return "It is in the merge queue. Take it out, and comment `/fix` again.".into();
            }
            Idle::Checks => return "Other checks are still running.".into(),
            Idle::Unseen => {
                let advice = command::advice(plan.base);
                return format!(
                    "Nobody with write access has asked for a fix since the fork was last pushed to. {advice}"
                );
            }
        };
        match reason {
            Reason::Stopped => {
                "Stopped. Nothing starts until somebody with write access comments `/fix`.".into()
            }
            Reason::Busy => "Another run is working on it.".into(),
            Reason::Unasked => "Nobody with write access has an open request.".into(),
            Reason::NothingNew if self.is_tended(plan) => {
                "Nothing needs fixing now. A review, a failed check or a conflict starts a round, until `/fix stop`.".into()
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
                "{} in a row failed. The next starts when somebody with write access comments `/fix`.",
                count(rounds as usize, "round")
            ),
            Reason::Unattended(rounds) => format!(
                "Paused after {} with no new word or push from a person. Some feedback is still \
                open. It goes on when somebody with write access comments `/fix`.",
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
            Idle::Waiting(Reason::Busy) | Idle::Checks => false,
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
