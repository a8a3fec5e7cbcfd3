//! The rules that read a change: one file for each, and one row in [`RULES`].
//!
//! A rule is a pure function of a [`Case`], and cannot fail. It says only what is wrong: the table
//! gives each violation its id and level, so no rule can forget the policy's `[levels]`.

// A rule that is written, but has no row, must not compile.
#![deny(dead_code)]

mod build_script;
mod commit_message;
mod conflict_marker;
mod dependency;
mod file_kind;
mod flattened_merge;
mod footprint;
mod github_signing;
mod growth;
mod hidden_text;
mod policy_file;
mod portable_path;
mod protected_path;
mod round_limit;
mod secret;
mod weakened_tests;

use bstr::{BString, ByteSlice};
use foldhash::HashMap;

pub use self::commit_message::{Message, is_conventional, mended};
pub use self::protected_path::Unlocked;
pub(crate) use self::protected_path::unlocked;
pub use self::secret::{files_with_credentials, holds_credential};
use crate::change::{Change, FileChange};
use crate::finding::{Finding, Level, Permit, RuleId};
use crate::git::CommitId;
use crate::growth::{Allowance, History};
use crate::hint::Hint;
use crate::plan::Plan;
use crate::policy::Policy;
use crate::secrets::Scanner;

/// In the order in which they are reported.
const RULES: &[Rule] = &[
    flattened_merge::RULE,
    conflict_marker::RULE,
    footprint::RULE,
    protected_path::RULE,
    policy_file::RULE,
    dependency::RULE,
    growth::RULE,
    file_kind::RULE,
    portable_path::RULE,
    hidden_text::RULE,
    secret::RULE,
    commit_message::RULE,
    round_limit::RULE,
    weakened_tests::RULE,
    build_script::RULE,
    github_signing::RULE,
];

/// `execute` acts on this one: it keeps a credential out of the artifact.
pub const SECRET: RuleId = secret::RULE.id;
pub const FOOTPRINT: RuleId = footprint::RULE.id;
/// What `execute --on-refused leave-out` drops a file for.
pub const OF_WHOLE_FILES: [RuleId; 5] = [
    footprint::RULE.id,
    protected_path::RULE.id,
    dependency::RULE.id,
    file_kind::RULE.id,
    portable_path::RULE.id,
];

/// Everything that the rules read.
pub(crate) struct Case<'a> {
    pub plan: &'a Plan,
    pub scanner: &'a Scanner,
    pub change: &'a Change,
    pub budgets: &'a [Allowance],
    pub message: &'a Message,
    /// Our commits before this one. After a replay, there may be more than the plan knows.
    pub history: &'a History,
    /// Whether the commit would have two parents.
    pub is_merge: bool,
    /// What the patch says that it merges.
    pub claimed_merge: Option<CommitId>,
}

struct Rule {
    id: RuleId,
    applies: Applies,
    check: fn(&Case) -> Vec<Violation>,
}

#[derive(PartialEq)]
enum Applies {
    Always,
    ToMerges,
    /// At the level that the policy sets for it. `policy/levels.rs` has the default.
    ByPolicy,
}

struct Violation {
    message: String,
    hint: Hint,
    path: Option<BString>,
    permit: Option<Box<Permit>>,
    /// The highest level that this is reported at.
    at_most: Level,
}

impl Violation {
    fn new(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self {
            message: message.into(),
            hint: hint.into(),
            path: None,
            permit: None,
            at_most: Level::Error,
        }
    }

    /// `first` is what to try before a change to the policy, such as "Leave it alone".
    fn permitted_by(message: impl Into<String>, first: impl Into<Hint>, permit: Permit) -> Self {
        Self {
            permit: Some(Box::new(permit.clone())),
            ..Self::new(message, first.into().text(format!(", or put {permit}.")))
        }
    }

    fn at(self, path: &[u8]) -> Self {
        Self {
            path: Some(path.into()),
            ..self
        }
    }

    fn only_warns(self) -> Self {
        Self {
            at_most: Level::Warn,
            ..self
        }
    }
}

impl Rule {
    fn level(&self, policy: &Policy) -> Level {
        match self.applies {
            Applies::Always | Applies::ToMerges => Level::Error,
            Applies::ByPolicy => policy.levels.of(self.id),
        }
    }

    /// Runs `check`, unless the policy turns this rule off.
    fn findings(&self, policy: &Policy, check: impl FnOnce() -> Vec<Violation>) -> Vec<Finding> {
        let level = self.level(policy);
        if level == Level::Off {
            return Vec::new();
        }
        let finding = |violation: Violation| Finding {
            rule: self.id,
            level: level.max(violation.at_most),
            path: violation.path,
            message: violation.message,
            hint: violation.hint,
            permit: violation.permit,
            cause: None,
        };
        check().into_iter().map(finding).collect()
    }
}

/// What one rule made of a change.
pub struct RuleResult {
    pub id: RuleId,
    pub is_off: bool,
    /// A writer may approve a patch despite it. A pushed credential cannot be taken back.
    pub can_be_lifted: bool,
    pub findings: Vec<Finding>,
}

/// Runs every rule that applies, so that all findings are reported at once.
pub(crate) fn run_all(case: &Case) -> Vec<RuleResult> {
    let policy = &case.plan.policy;
    let mut results: Vec<_> = RULES
        .iter()
        .filter(|rule| case.is_merge || rule.applies != Applies::ToMerges)
        .map(|rule| RuleResult {
            id: rule.id,
            is_off: rule.level(policy) == Level::Off,
            can_be_lifted: rule.applies == Applies::ByPolicy && rule.id != SECRET,
            findings: rule.findings(policy, || (rule.check)(case)),
        })
        .collect();
    policy_file::withdraw_permits(case, &mut results);
    results
}

/// What is wrong with a message alone.
pub fn review_message(plan: &Plan, message: &Message) -> Vec<Finding> {
    commit_message::RULE.findings(&plan.policy, || commit_message::violations(plan, message))
}

/// Why no further round can pass, whatever its patch.
pub fn spent_budgets(plan: &Plan) -> Vec<Finding> {
    let Plan {
        policy, history, ..
    } = plan;
    let mut findings = growth::RULE.findings(policy, || growth::spent(policy, history));
    findings
        .extend(round_limit::RULE.findings(policy, || round_limit::violations(policy, history)));
    findings
}

/// The number and text of the first line that `matches` and that the file did not have before.
fn first_added_line(file: &FileChange, matches: impl Fn(&[u8]) -> bool) -> Option<(usize, &[u8])> {
    let mut before: HashMap<&[u8], usize> = HashMap::default();
    for line in file.old_data().lines().filter(|line| matches(line)) {
        *before.entry(line).or_default() += 1;
    }
    for (number, line) in (1..).zip(file.new_data().lines()) {
        if matches(line) {
            match before.get_mut(line) {
                Some(left) if *left > 0 => *left -= 1,
                _ => return Some((number, line)),
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::{Applies, RULES};
    use crate::policy::levels::{ADJUSTABLE, FIXED};

    #[test]
    fn the_policy_knows_every_rule_and_which_have_a_level() {
        let (adjustable, fixed): (Vec<_>, Vec<_>) = RULES
            .iter()
            .partition(|rule| rule.applies == Applies::ByPolicy);
        let names = Vec::from_iter(adjustable.iter().map(|rule| rule.id.0));
        assert_eq!(names, ADJUSTABLE.map(|(name, _)| name));
        // The guard of the policy file reports under the name of a rule that has a level.
        let is_known = |name| FIXED.contains(&name) || name == "protected-path";
        assert!(fixed.iter().all(|rule| is_known(rule.id.0)));
    }
}
