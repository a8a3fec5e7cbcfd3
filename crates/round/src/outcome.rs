//! The named results of a run, and their exit codes. Both are a public contract.

use patchgate_core::error::Stop;
use patchgate_core::finding::Cause;
use patchgate_core::plan::Delivery;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// The one table from a cause and the `on-*` flags to an outcome.
    pub fn of_stop(stop: &Stop, delivery: &Delivery) -> Self {
        use Cause::{Closed, Denied, HeadMoved, Merged, NameTaken, Queued};
        match (stop.cause(), stop) {
            (Some(Merged | Closed | Queued | HeadMoved), _) if delivery.skips_outdated => {
                Self::Skipped
            }
            (Some(Denied), _) if delivery.may_suggest => Self::Suggested,
            (Some(HeadMoved | NameTaken), _) => Self::Stale,
            (_, Stop::Refused(_)) => Self::Refused,
            (_, Stop::Failed(_)) => Self::Failed,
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

    /// Whether a round that ends like this has dealt with its feedback.
    pub fn is_done(self) -> bool {
        matches!(
            self,
            Self::Published | Self::AlreadyPublished | Self::NoChange | Self::Suggested
        )
    }

    /// How many rounds in a row have failed after this one. A moved branch is nobody's failure.
    pub fn failures_after(self, before: u32) -> u32 {
        match self {
            Self::Refused | Self::NoPatch | Self::Failed => before.saturating_add(1),
            Self::NeedsHuman | Self::Stale | Self::Skipped | Self::Approved => before,
            Self::Published
            | Self::AlreadyPublished
            | Self::NoChange
            | Self::Suggested
            | Self::Held => 0,
        }
    }

    pub fn is_success(self) -> bool {
        self.exit_code() == 0
    }
}

#[cfg(test)]
mod tests {
    use patchgate_core::error::Failure;
    use patchgate_core::finding::Finding;

    use super::*;

    #[test]
    fn each_cause_has_its_outcome_under_each_flag() {
        use Outcome::{Failed, Refused, Skipped, Stale, Suggested};
        let refused = |cause| Stop::from(Finding::target("", "").because(cause));
        let failed = |cause| Stop::from(Failure::new("", "").because(cause));
        // By default, with `--on-outdated skip`, and with `--on-unpushable suggest`.
        for (stop, outcomes) in [
            (refused(Cause::Merged), [Refused, Skipped, Refused]),
            (refused(Cause::Closed), [Refused, Skipped, Refused]),
            (failed(Cause::Queued), [Failed, Skipped, Failed]),
            (refused(Cause::HeadMoved), [Stale, Skipped, Stale]),
            (refused(Cause::NameTaken), [Stale, Stale, Stale]),
            (refused(Cause::Denied), [Refused, Refused, Suggested]),
            (failed(Cause::Denied), [Failed, Failed, Suggested]),
            (failed(Cause::NotFound), [Failed, Failed, Failed]),
            (Finding::target("", "").into(), [Refused, Refused, Refused]),
        ] {
            let flags = [(false, false), (true, false), (false, true)];
            let seen = flags.map(|(skips_outdated, may_suggest)| {
                let delivery = Delivery {
                    skips_outdated,
                    may_suggest,
                    ..Delivery::default()
                };
                Outcome::of_stop(&stop, &delivery)
            });
            assert_eq!(seen, outcomes, "{stop:?}");
        }
    }
}
