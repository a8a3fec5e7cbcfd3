//! How much a change adds, and how much earlier rounds have added.

use serde::{Deserialize, Serialize};

use crate::change::Change;
use crate::git::{CommitId, lines};
use crate::policy::{Matchers, Policy};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// Oldest first.
    pub rounds: Vec<Round>,
    /// How many there are since a person last added work.
    pub in_a_row: usize,
    /// That person's commit. Only `plan` needs it.
    #[serde(skip)]
    pub last_by_a_person: Option<CommitId>,
}

/// A round that shrank the code counts as zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Round {
    pub commit: CommitId,
    pub net_lines: u32,
    pub test_net_lines: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Growth {
    pub net_lines: i64,
    pub test_net_lines: i64,
    pub added_lines: i64,
    pub deleted_lines: i64,
    pub added_bytes: i64,
    pub files: i64,
}

/// One budget, by its key in the policy.
#[derive(Clone, Debug, Serialize)]
pub struct Allowance {
    pub name: &'static str,
    pub used: i64,
    pub allowed: i64,
}

impl Allowance {
    pub fn is_exceeded(&self) -> bool {
        self.used > self.allowed
    }
}

impl Growth {
    pub(crate) fn measure(matchers: &Matchers, change: &Change) -> Self {
        let mut growth = Self {
            files: change.files.len() as i64,
            ..Self::default()
        };
        for file in &change.files {
            let is_asset =
                lines::is_binary(file.new_data()) && matchers.is_granted_for("binary", &file.path);
            if !is_asset {
                growth.added_bytes += file.counts.added_bytes as i64;
            }
            if matchers.uncounted.matches(&file.path)
                || matchers.classes.of(&file.path, None).contains("lockfiles")
            {
                continue;
            }
            let (added, deleted) = (file.counts.added as i64, file.counts.deleted as i64);
            growth.added_lines += added;
            growth.deleted_lines += deleted;
            // A conflict holds both sides' lines. Dropping one side buys no room elsewhere.
            let net = if file.conflicted {
                (added - deleted).max(0)
            } else {
                added - deleted
            };
            if matchers.tests.counts_as_test(&file.path) {
                growth.test_net_lines += net;
            } else {
                growth.net_lines += net;
            }
        }
        growth
    }

    /// How much of each budget this uses.
    pub fn allowances(&self, policy: &Policy, history: &History) -> Vec<Allowance> {
        let limits = &policy.growth;
        let one_patch = [
            ("net-lines", self.net_lines, limits.net_lines),
            ("test-net-lines", self.test_net_lines, limits.test_net_lines),
            ("added-lines", self.added_lines, limits.added_lines),
            ("deleted-lines", self.deleted_lines, limits.deleted_lines),
            ("added-bytes", self.added_bytes, limits.added_bytes),
            ("files", self.files, limits.files),
        ];
        let one_patch = one_patch.map(|(name, used, allowed)| Allowance {
            name,
            used,
            allowed: allowed.into(),
        });
        one_patch
            .into_iter()
            .chain(totals(policy, self, history))
            .collect()
    }
}

pub(crate) fn totals(
    policy: &Policy,
    growth: &Growth,
    history: &History,
) -> impl Iterator<Item = Allowance> {
    let earlier =
        |lines: fn(&Round) -> u32| history.rounds.iter().map(lines).map(i64::from).sum::<i64>();
    let totals = [
        (
            "total-net-lines",
            earlier(|round| round.net_lines) + growth.net_lines.max(0),
            policy.growth.total_net_lines,
        ),
        (
            "total-test-net-lines",
            earlier(|round| round.test_net_lines) + growth.test_net_lines.max(0),
            policy.growth.total_test_net_lines,
        ),
    ];
    totals.into_iter().filter_map(|(name, used, allowed)| {
        Some(Allowance {
            name,
            used,
            allowed: allowed?.into(),
        })
    })
}
