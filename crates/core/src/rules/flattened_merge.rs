//! `base-mismatch`: a patch that was made by a merge needs a plan for that merge.

use super::{Applies, Case, Rule, Violation};
use crate::finding::RuleId;
use crate::hint::Hint;

pub const RULE: Rule = Rule {
    id: RuleId::BASE_MISMATCH,
    applies: Applies::Always,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    let Some(id) = case.claimed_merge.filter(|_| case.plan.merge.is_none()) else {
        return Vec::new();
    };
    vec![Violation::new(
        format!("the patch merges {id}, and one parent would flatten that merge"),
        Hint::new("Pass ")
            .flag("merge", id)
            .text(", or the plan of that round."),
    )]
}
