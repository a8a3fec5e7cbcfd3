//! What the rules saw and found, kept for the report.

use bstr::BString;

use super::ShownDiff;
use crate::change::FileChange;
use crate::finding::{Finding, Level};
use crate::git::{CommitId, TreeId, lines};
use crate::growth::{Allowance, Growth, Round};
use crate::rules::{RuleResult, Unlocked};

pub struct Review {
    /// The tree that was judged.
    pub tree: TreeId,
    /// What the patch makes of the base. It differs from `tree` after a replay.
    pub tree_on_base: TreeId,
    /// The second parent.
    pub merge: Option<CommitId>,
    /// Without our trailers.
    pub message: String,
    pub files: Vec<FileSummary>,
    pub growth: Growth,
    pub budgets: Vec<Allowance>,
    pub rounds: Vec<Round>,
    pub rules: Vec<RuleResult>,
    pub unlocked: Vec<Unlocked>,
    /// Only for a refusal or a hold.
    pub diff: Option<ShownDiff>,
}

impl Review {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.rules.iter().flat_map(|rule| &rule.findings)
    }

    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    pub fn has_errors(&self) -> bool {
        self.findings().any(Finding::is_error)
    }

    /// Whether an approval would leave no error.
    pub fn can_be_approved(&self) -> bool {
        let stands =
            |rule: &RuleResult| !rule.can_be_lifted && rule.findings.iter().any(Finding::is_error);
        !self.rules.iter().any(stands)
    }

    /// What is lifted stays in the report, as a warning.
    pub(super) fn lift(&mut self, approver: &str) {
        for rule in self.rules.iter_mut().filter(|rule| rule.can_be_lifted) {
            for finding in rule
                .findings
                .iter_mut()
                .filter(|finding| finding.is_error())
            {
                finding.level = Level::Warn;
                finding.hint = format!("{approver} approved this patch all the same.").into();
                finding.permit = None;
            }
        }
    }
}

pub struct FileSummary {
    pub path: BString,
    pub status: &'static str,
    pub old_path: Option<BString>,
    pub added: usize,
    pub deleted: usize,
    pub is_binary: bool,
}

impl From<&FileChange> for FileSummary {
    fn from(file: &FileChange) -> Self {
        let status = match (&file.moved_from, &file.old, &file.new) {
            (Some(_), _, _) => "renamed",
            (None, _, None) => "deleted",
            (None, None, _) => "added",
            (None, Some(_), Some(_)) => "modified",
        };
        Self {
            path: file.path.clone(),
            status,
            old_path: file.moved_from.clone(),
            added: file.counts.added,
            deleted: file.counts.deleted,
            is_binary: lines::is_binary(file.old_data()) || lines::is_binary(file.new_data()),
        }
    }
}
