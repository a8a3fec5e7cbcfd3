//! `growth`: several budgets, since net lines alone are easy to game.

use super::{Applies, Case, Rule, Violation};
use crate::finding::{Permit, RuleId};
use crate::growth::{Allowance, Growth, History, totals};
use crate::hint::Hint;
use crate::policy::Policy;
use crate::text;

pub const RULE: Rule = Rule {
    id: RuleId("growth"),
    applies: Applies::ByPolicy,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    let mut violations = Vec::new();
    for budget in case.budgets.iter().filter(|budget| budget.is_exceeded()) {
        let Allowance {
            name,
            used,
            allowed,
        } = *budget;
        let mut first = Hint::new("Make the change smaller");
        if name == "net-lines" {
            first = first.text(", pass ").flag("max-net-lines", used);
        }
        let message = format!("{name} is {used}, over the budget of {allowed}");
        violations.push(Violation::permitted_by(
            message,
            first,
            Permit::named("growth", name, used),
        ));
    }
    if case.change.unpaired > 0 {
        let files = text::count(case.change.unpaired, "removed file");
        let message = format!("there are too many files to look for renames of {files}");
        let hint =
            "If they moved, they count as new. Move them in one change, and edit them in another.";
        violations.push(Violation::new(message, hint).only_warns());
    }
    violations
}

/// The totals that earlier rounds have used up. A total of zero asks for fixes that add nothing.
pub fn spent(policy: &Policy, history: &History) -> Vec<Violation> {
    let mut violations = Vec::new();
    for total in totals(policy, &Growth::default(), history) {
        let Allowance {
            name,
            used,
            allowed,
        } = total;
        if used >= allowed.max(1) {
            let hint = format!(
                "Finish this pull request by hand, or raise `{name}` under [growth] in the policy."
            );
            violations.push(Violation::new(
                format!("earlier rounds have spent {name}: {used} of {allowed}"),
                hint,
            ));
        }
    }
    violations
}
