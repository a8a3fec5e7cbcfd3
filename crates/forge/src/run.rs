//! What the steps of a run returned, and the outcome that follows from that.

use patchgate_core::error::{Failure, Stop, Warning};
use patchgate_core::finding::{Finding, RuleId};
use patchgate_core::git::CommitId;
use patchgate_core::judge::{Judgement, Review};
use patchgate_core::plan::{Plan, RoundEnd};
use patchgate_core::target::PullLink;
use serde::{Serialize, Serializer};

use crate::answer::Answer;
use crate::artifact::{Artifact, Verdict};

#[derive(Default)]
#[must_use]
pub struct Run {
    /// The target was checked, and passed each time.
    pub target_passed: bool,
    /// The latest one. `None` if there was no patch, or the run did not get that far.
    pub judgement: Option<Judgement>,
    /// The newer head that `judgement` is about.
    pub replayed_onto: Option<CommitId>,
    pub landing: Option<Landing>,
    /// In place of a landing.
    pub suggested: Option<Suggested>,
    /// Why there is nothing to do any more.
    pub skipped: Option<String>,
    /// What ended the run early, other than the judgement.
    pub stop: Option<Stop>,
    pub pull_request: Option<PullLink>,
    pub unfinished: Option<Unfinished>,
    /// What became of the agent's replies.
    pub threads: Vec<HandledThread>,
    /// The status comment is as it should be.
    pub is_reported: bool,
    pub warnings: Vec<Warning>,
}

/// Why the agent's round does not count as done, though nothing refused it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unfinished {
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

pub struct HandledThread {
    pub id: String,
    pub path: String,
    pub line: Option<u32>,
    pub url: String,
    pub is_replied_to: bool,
    pub is_resolved: bool,
    /// A reply that is not in its thread, and so goes into the status comment. It is inert.
    pub unposted: Option<String>,
}

/// How an approved change got to its branch.
#[derive(Clone, Copy)]
pub enum Landing {
    Pushed(CommitId),
    /// An earlier run pushed it.
    Found(CommitId),
    /// The same, but that run replayed it, or the branch has moved on since.
    FoundMoved(CommitId),
    /// A dry run got as far as the push.
    Ready,
    /// It waits for a writer. `has_comment` says whether this run is to post a status comment.
    Held {
        has_comment: bool,
    },
}

impl Run {
    pub fn stopped(stop: impl Into<Stop>) -> Self {
        Self {
            stop: Some(stop.into()),
            ..Self::default()
        }
    }

    /// A run that only judges.
    pub fn judged(judgement: Option<Judgement>) -> Self {
        Self {
            judgement,
            ..Self::default()
        }
    }

    /// Takes in what the artifact says beside its patch. That can only turn success into less.
    pub fn with_artifact(mut self, plan: &Plan, artifact: &Artifact) -> Self {
        self.warnings.extend(artifact.warnings());
        let is_silent = !artifact.answer.as_ref().is_some_and(Answer::says_something);
        let did_nothing = match self.outcome() {
            Outcome::NoChange => plan.task.is_some() && self.replayed_onto.is_none(),
            Outcome::NoPatch => artifact.verdict == Some(Verdict::NoAnswer),
            _ => false,
        };
        if artifact.needs_human() {
            self.unfinished = Some(Unfinished::NeedsHuman);
        } else if did_nothing && is_silent {
            self.unfinished = Some(Unfinished::NoAnswer);
            self.warnings.push(no_answer());
        }
        self
    }

    /// What a pull request that was merged, closed or moved no longer needs is no failure.
    pub fn skipped_if_outdated(self) -> Self {
        match self.stop.as_ref().map(Stop::findings) {
            Some([finding]) if finding.is_outdated => Self {
                skipped: Some(finding.message.clone()),
                pull_request: self.pull_request,
                ..Self::default()
            },
            _ => self,
        }
    }

    /// Nothing stores the outcome, so it cannot disagree with what happened.
    pub fn outcome(&self) -> Outcome {
        if let Some(stop) = &self.stop {
            return Outcome::of_stop(stop);
        }
        if self.skipped.is_some() {
            return Outcome::Skipped;
        }
        if self.suggested.is_some() {
            return Outcome::Suggested;
        }
        match self.unfinished {
            Some(Unfinished::NeedsHuman) => return Outcome::NeedsHuman,
            Some(Unfinished::NoAnswer) => return Outcome::NoPatch,
            None => {}
        }
        match (self.landing, &self.judgement) {
            (Some(Landing::Pushed(_)), _) => Outcome::Published,
            (Some(Landing::Found(_) | Landing::FoundMoved(_)), _) => Outcome::AlreadyPublished,
            (Some(Landing::Held { .. }), _) => Outcome::Held,
            (_, Some(Judgement::Approved(..))) => Outcome::Approved,
            (_, Some(Judgement::NoChange(_))) => Outcome::NoChange,
            (_, Some(Judgement::Refused(_))) => Outcome::Refused,
            (_, Some(Judgement::Stopped { stop, .. })) => Outcome::of_stop(stop),
            (_, None) => Outcome::NoPatch,
        }
    }

    /// The commit on the branch, even if a later step failed.
    pub fn commit(&self) -> Option<CommitId> {
        match self.landing? {
            Landing::Pushed(commit) | Landing::Found(commit) | Landing::FoundMoved(commit) => {
                Some(commit)
            }
            Landing::Ready | Landing::Held { .. } => None,
        }
    }

    /// Whether the branch ends with the very commit that the agent made, on the head that it saw.
    pub fn is_as_made(&self) -> bool {
        self.replayed_onto.is_none()
            && matches!(self.landing, Some(Landing::Pushed(_) | Landing::Found(_)))
    }

    pub fn review(&self) -> Option<&Review> {
        self.judgement.as_ref()?.review()
    }

    /// Errors first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.stop.iter().flat_map(Stop::findings).collect();
        findings.extend(self.judgement.iter().flat_map(Judgement::findings));
        findings.sort_by_key(|finding| finding.level);
        findings
    }

    /// Why the outcome is `failed`.
    pub fn failure(&self) -> Option<&Failure> {
        match (&self.stop, &self.judgement) {
            (Some(Stop::Failed(failure)), _) => Some(failure),
            (
                None,
                Some(Judgement::Stopped {
                    stop: Stop::Failed(failure),
                    ..
                }),
            ) => Some(failure),
            _ => None,
        }
    }
}

pub fn no_answer() -> Warning {
    Warning::new(
        "an agent whose sandbox or tools are broken changes nothing and says nothing",
        "Read the log of the execute job. An agent that finds nothing to change must say why, in the `report` of its answer.",
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Published,
    Approved,
    AlreadyPublished,
    Suggested,
    Held,
    NoChange,
    Skipped,
    Refused,
    NoPatch,
    NeedsHuman,
    Stale,
    Failed,
}

impl Outcome {
    fn of_stop(stop: &Stop) -> Self {
        match stop {
            Stop::Failed(_) => Self::Failed,
            Stop::Refused(findings) if findings.iter().any(|found| found.rule == RuleId::LEASE) => {
                Self::Stale
            }
            Stop::Refused(_) => Self::Refused,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Published => "published",
            Self::Approved => "approved",
            Self::AlreadyPublished => "already-published",
            Self::Suggested => "suggested",
            Self::Held => "held",
            Self::NoChange => "no-change",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
            Self::NoPatch => "no-patch",
            Self::NeedsHuman => "needs-human",
            Self::Stale => "stale",
            Self::Failed => "failed",
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Self::Published
            | Self::Approved
            | Self::AlreadyPublished
            | Self::NoChange
            | Self::Suggested
            | Self::Held
            | Self::Skipped => 0,
            Self::Refused | Self::NoPatch | Self::NeedsHuman => 1,
            Self::Stale => 3,
            Self::Failed => 4,
        }
    }

    pub fn round_end(self) -> RoundEnd {
        match self {
            Self::Published
            | Self::Approved
            | Self::AlreadyPublished
            | Self::NoChange
            | Self::Suggested => RoundEnd::Done,
            Self::NeedsHuman => RoundEnd::NeedsHuman,
            Self::Held => RoundEnd::Held,
            Self::Stale | Self::Skipped => RoundEnd::Overtaken,
            Self::Refused | Self::NoPatch | Self::Failed => RoundEnd::Failed,
        }
    }

    pub fn is_success(self) -> bool {
        self.exit_code() == 0
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
