//! `build-script`: ordinary source that runs before anybody has read it deserves a second look.

use super::{Applies, Case, Rule, Violation};
use crate::finding::RuleId;

pub const RULE: Rule = Rule {
    id: RuleId("build-script"),
    applies: Applies::ByPolicy,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    let named_by_workflows = case.plan.survey.workflow_scripts.as_ref();
    let mut violations = Vec::new();
    for file in &case.change.files {
        let message = if !file.has_new_content() && !file.has_new_path() {
            continue;
        } else if case.plan.matchers().build_scripts.matches(&file.path) {
            "runs when the project is built, installed or tested"
        } else if named_by_workflows.is_some_and(|scripts| scripts.contains(&file.path)) {
            "a workflow names this script"
        } else {
            continue;
        };
        let hint = "Read it before you run this branch. To refuse such changes, put the file in a protected class.";
        violations.push(Violation::new(message, hint).at(&file.path));
    }
    violations
}
