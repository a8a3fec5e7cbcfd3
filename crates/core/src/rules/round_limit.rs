//! `round-limit`: the bot must not fix its own fix for ever.

use super::{Applies, Case, Rule, Violation};
use crate::finding::RuleId;
use crate::growth::History;
use crate::policy::Policy;
use crate::text;

pub const RULE: Rule = Rule {
    id: RuleId("round-limit"),
    applies: Applies::ByPolicy,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    violations(&case.plan.policy, case.history)
}

pub fn violations(policy: &Policy, history: &History) -> Vec<Violation> {
    let done = history.in_a_row;
    let most = policy.commit.max_rounds;
    if done < most as usize {
        return Vec::new();
    }
    let message = format!(
        "the branch already ends with {} of ours, and at most {most} may follow each other",
        text::count(done, "commit")
    );
    let hint = format!(
        "Push a commit by hand, or set `max-rounds = {}` under [commit] in the policy.",
        done + 1
    );
    vec![Violation::new(message, hint)]
}
