//! How a run ended, and the outcome that follows from that.
//!
//! Nothing stores the outcome, so it cannot disagree with what happened.

use patchgate_core::error::{Failure, Stop, Warning};
use patchgate_core::finding::Finding;
use patchgate_core::git::CommitId;
use patchgate_core::judge::{Judgement, Review};
use patchgate_core::plan::{Delivery, Plan};
use patchgate_core::target::PullLink;

use crate::answer::Answer;
use crate::artifact::{Artifact, Verdict};
pub use crate::outcome::Outcome;

#[must_use]
pub struct Run {
    pub ending: Ending,
    pub target: Target,
    pub told: Told,
    pub warnings: Vec<Warning>,
}

pub enum Ending {
    Landed(Judged, Landing),
    Suggested(Judged, Suggested),
    /// It waits for a writer. `has_comment` says whether a status comment is to offer it.
    Held {
        judged: Judged,
        has_comment: bool,
    },
    /// The judgement is the last word: a refusal, no change, or an approval with nowhere to go.
    Judged(Judged),
    Unfinished(Unfinished, Option<Judged>),
    /// Why there is nothing to do any more.
    Skipped(String),
    Stopped(Stop, Option<Judged>),
}

/// A judgement, and the head that it is about.
pub struct Judged {
    pub judgement: Judgement,
    /// `None` for the plan's base.
    pub replayed_onto: Option<CommitId>,
}

/// How an approved change got to its branch.
#[derive(Clone, Copy)]
pub enum Landing {
    Pushed(CommitId),
    /// An earlier run pushed it.
    Found(CommitId),
    /// The same, but that run replayed it, or its files have changed since.
    FoundMoved(CommitId),
    /// A dry run got as far as the push.
    Ready,
}

/// Why the job's work does not count as done, though nothing refused it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
    NoPatch,
    NeedsHuman,
    /// It had a task, changed nothing and said nothing. A broken sandbox looks like that.
    NoAnswer,
}

pub struct Suggested {
    /// Why the fix was not pushed.
    pub reason: String,
    pub count: usize,
    pub rest: Rest,
}

/// What is left of the fix once all suggestions are applied.
pub enum Rest {
    Nothing,
    Patch(String),
    /// It does not fit in a comment.
    InArtifact,
}

/// What the server said of the place that the fix is for.
#[derive(Default)]
pub struct Target {
    /// It was checked, and passed each time.
    pub has_passed: bool,
    pub pull_request: Option<PullLink>,
    pub issue_title: Option<String>,
}

/// What came of the effects.
#[derive(Default)]
pub struct Told {
    /// The pull request for a branch that we made.
    pub opened: Option<PullLink>,
    pub threads: Vec<HandledThread>,
    /// A reply was posted, or a thread resolved.
    pub has_changed_threads: bool,
    /// No comment says any more that this round is working.
    pub is_reported: bool,
    pub has_commented: bool,
    /// Another run began a round at the same moment, so this one must start no agent.
    pub is_overtaken: bool,
    /// An effect without which the fix reaches nobody.
    pub failure: Option<Failure>,
}

#[derive(Default)]
pub struct HandledThread {
    pub id: String,
    pub path: String,
    pub line: Option<u32>,
    /// `None` if the thread could not be read.
    pub url: Option<String>,
    pub is_replied_to: bool,
    pub is_resolved: bool,
    /// A reply that is not in its thread, and so goes into the status comment. It is inert.
    pub unposted: Option<String>,
}

impl From<Judgement> for Judged {
    fn from(judgement: Judgement) -> Self {
        Self {
            judgement,
            replayed_onto: None,
        }
    }
}

impl Ending {
    /// For a run that only judges. `None` if there is no patch.
    pub fn of(judgement: Option<Judgement>) -> Self {
        match judgement {
            Some(judgement) => Self::Judged(judgement.into()),
            None => Self::Unfinished(Unfinished::NoPatch, None),
        }
    }

    /// A stop, or a skip where the `on-*` flags ask for one.
    pub fn stopped(stop: Stop, judged: Option<Judged>, delivery: &Delivery) -> Self {
        match Outcome::of_stop(&stop, delivery) {
            Outcome::Skipped => Self::Skipped(stop.into_failure().message),
            _ => Self::Stopped(stop, judged),
        }
    }

    /// The same work, which no longer counts as done. A stop is graver, and stays.
    pub fn unfinished(self, why: Unfinished) -> Self {
        match self {
            Self::Judged(judged) => Self::Unfinished(why, Some(judged)),
            Self::Unfinished(_, judged) => Self::Unfinished(why, judged),
            other => other,
        }
    }

    pub fn judged(&self) -> Option<&Judged> {
        match self {
            Self::Landed(judged, _)
            | Self::Suggested(judged, _)
            | Self::Held { judged, .. }
            | Self::Judged(judged) => Some(judged),
            Self::Unfinished(_, judged) | Self::Stopped(_, judged) => judged.as_ref(),
            Self::Skipped(_) => None,
        }
    }

    fn stop(&self) -> Option<&Stop> {
        match self {
            Self::Stopped(stop, _) => Some(stop),
            _ => match &self.judged()?.judgement {
                Judgement::Stopped { stop, .. } => Some(stop),
                _ => None,
            },
        }
    }

    pub fn outcome(&self) -> Outcome {
        // What the flags could make of a stop, they have made of it by now.
        let of_stop = |stop| Outcome::of_stop(stop, &Delivery::default());
        match self {
            Self::Landed(_, Landing::Pushed(_)) => Outcome::Published,
            Self::Landed(_, Landing::Found(_) | Landing::FoundMoved(_)) => {
                Outcome::AlreadyPublished
            }
            Self::Landed(_, Landing::Ready) => Outcome::Approved,
            Self::Suggested(..) => Outcome::Suggested,
            Self::Held { .. } => Outcome::Held,
            Self::Judged(judged) => match &judged.judgement {
                Judgement::Approved(..) => Outcome::Approved,
                Judgement::NoChange(_) => Outcome::NoChange,
                Judgement::Refused(_) => Outcome::Refused,
                Judgement::Stopped { stop, .. } => of_stop(stop),
            },
            Self::Unfinished(Unfinished::NeedsHuman, _) => Outcome::NeedsHuman,
            Self::Unfinished(Unfinished::NoPatch | Unfinished::NoAnswer, _) => Outcome::NoPatch,
            Self::Skipped(_) => Outcome::Skipped,
            Self::Stopped(stop, _) => of_stop(stop),
        }
    }
}

impl From<Ending> for Run {
    fn from(ending: Ending) -> Self {
        Self {
            ending,
            target: Target::default(),
            told: Told::default(),
            warnings: Vec::new(),
        }
    }
}

impl Run {
    pub fn stopped(stop: impl Into<Stop>) -> Self {
        Ending::Stopped(stop.into(), None).into()
    }

    /// Takes in what the artifact says beside its patch. That can only turn success into less.
    pub fn with_artifact(mut self, plan: &Plan, artifact: &Artifact) -> Self {
        self.warnings.extend(artifact.warnings());
        let is_silent = !artifact.answer.as_ref().is_some_and(Answer::says_something);
        let did_nothing = match self.outcome() {
            Outcome::NoChange => plan.task.is_some() && self.replayed_onto().is_none(),
            Outcome::NoPatch => artifact.verdict == Some(Verdict::NoAnswer),
            _ => false,
        };
        if artifact.needs_human() {
            self.ending = self.ending.unfinished(Unfinished::NeedsHuman);
        } else if did_nothing && is_silent {
            self.ending = self.ending.unfinished(Unfinished::NoAnswer);
            self.warnings.push(no_answer());
        }
        self
    }

    pub fn outcome(&self) -> Outcome {
        match self.told.failure {
            Some(_) => Outcome::Failed,
            None => self.ending.outcome(),
        }
    }

    /// The commit on the branch, even if a later step failed.
    pub fn commit(&self) -> Option<CommitId> {
        match self.ending {
            Ending::Landed(
                _,
                Landing::Pushed(id) | Landing::Found(id) | Landing::FoundMoved(id),
            ) => Some(id),
            _ => None,
        }
    }

    /// Whether the fix stands on the branch as the agent made it, on the head that it saw.
    pub fn is_as_made(&self) -> bool {
        self.replayed_onto().is_none()
            && matches!(
                self.ending,
                Ending::Landed(_, Landing::Pushed(_) | Landing::Found(_))
            )
    }

    pub fn judgement(&self) -> Option<&Judgement> {
        Some(&self.ending.judged()?.judgement)
    }

    pub fn replayed_onto(&self) -> Option<CommitId> {
        self.ending.judged()?.replayed_onto
    }

    pub fn review(&self) -> Option<&Review> {
        self.judgement()?.review()
    }

    pub fn suggested(&self) -> Option<&Suggested> {
        match &self.ending {
            Ending::Suggested(_, suggested) => Some(suggested),
            _ => None,
        }
    }

    pub fn pull_request(&self) -> Option<&PullLink> {
        self.told
            .opened
            .as_ref()
            .or(self.target.pull_request.as_ref())
    }

    /// Errors first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings = Vec::new();
        if let Ending::Stopped(stop, _) = &self.ending {
            findings.extend(stop.findings());
        }
        findings.extend(self.judgement().into_iter().flat_map(Judgement::findings));
        findings.sort_by_key(|finding| finding.level);
        findings
    }

    /// Why the outcome is `failed`.
    pub fn failure(&self) -> Option<&Failure> {
        match (&self.told.failure, self.ending.stop()) {
            (Some(failure), _) | (None, Some(Stop::Failed(failure))) => Some(failure),
            (None, _) => None,
        }
    }
}

pub fn no_answer() -> Warning {
    Warning::new(
        "an agent whose sandbox or tools are broken changes nothing and says nothing",
        "Read the log of the execute job. An agent that finds nothing to change must say why, in the `report` of its answer.",
    )
}
