//! The hidden line that ends each of our comments. It is a stored format.

use patchgate_core::git::CommitId;
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Offer, Plan, RunId, Start, Usage};
use serde::{Deserialize, Serialize};

use crate::outcome::Outcome;
use crate::report::inert;

pub(super) const RECORD_START: &str = "\n<!-- patchgate:record ";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub kind: Kind,
    pub run: Option<RunId>,
    pub profile: Option<String>,
    /// The commit that the run started from. A plan that stopped has none.
    pub head: Option<CommitId>,
    #[serde(rename = "outcome")]
    pub stage: Stage,
    pub commit: Option<CommitId>,
    pub offer: Option<Offer>,
    pub approved: Option<PatchDigest>,
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub start: Start,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// An agent had a task.
    Round,
    /// A writer approved an offer. It has the number and the feedback of that offer's round.
    Approval,
    /// A run without a task, such as a formatter's.
    Run,
    /// Why nothing was started.
    #[default]
    Note,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Idle,
    Working,
    Cancelled,
    DryRun,
    #[serde(untagged)]
    Ended(Outcome),
}

impl Record {
    pub fn of(plan: &Plan, stage: Stage) -> Self {
        let task = plan.task.as_ref();
        Self {
            kind: match (&plan.approval, task) {
                (Some(_), _) => Kind::Approval,
                (None, Some(_)) => Kind::Round,
                (None, None) => Kind::Run,
            },
            run: task.map_or(plan.destination.home().and_then(|home| home.run), |task| {
                task.run
            }),
            profile: plan.profile.clone(),
            head: Some(plan.base),
            stage,
            approved: plan.approval.as_ref().map(|approval| approval.digest),
            start: task.map(|task| task.start.clone()).unwrap_or_default(),
            ..Self::default()
        }
    }

    /// Whether its feedback is dealt with.
    pub fn is_done(&self) -> bool {
        self.commit.is_some() || matches!(self.stage, Stage::Ended(outcome) if outcome.is_done())
    }

    /// Whether both are of one plan. A job that is run again writes such a second record.
    pub fn is_same_round(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.run == other.run
            && self.profile == other.profile
            && self.start.round == other.start.round
    }

    /// How many rounds in a row have failed, with this one. One that died counts too.
    pub fn failures(&self) -> u32 {
        let before = self.start.failures;
        match self.stage {
            _ if self.is_done() => 0,
            Stage::Ended(outcome) => outcome.failures_after(before),
            Stage::Working | Stage::Cancelled => before.saturating_add(1),
            Stage::Idle | Stage::DryRun => before,
        }
    }

    pub fn line(&self) -> String {
        let json = inert::json(self).replace('>', "\\u003e");
        format!("{RECORD_START}{json} -->\n")
    }
}
