//! The checklist. A check is listed only if it ran to its end, or found something.

use patchgate_core::finding::{Finding, RuleId};
use patchgate_core::judge::Judgement;
use patchgate_core::{rules, text};
use serde::Serialize;

use crate::run::{Ending, Landing, Run};

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    #[serde(rename = "result")]
    pub mark: Mark,
    /// In our own words.
    #[serde(skip)]
    pub note: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Failed,
    Warned,
    Passed,
    Off,
}

/// The rules of applying are shown as one check.
const PATCH: &str = "patch";

fn name_of(rule: RuleId) -> &'static str {
    if RuleId::OF_APPLYING.contains(&rule) {
        PATCH
    } else {
        rule.0
    }
}

pub fn of(run: &Run, has_footprint: bool) -> Vec<Check> {
    let findings = run.findings();
    // In the order of the flow: each check with the result that it has if nothing was found.
    let mut steps: Vec<(&str, Option<(Mark, &str)>)> = Vec::new();
    let passed = |has_run: bool, note| has_run.then_some((Mark::Passed, note));

    steps.push((RuleId::TARGET.0, passed(run.target.has_passed, "")));
    let has_applied = run.judgement().and_then(Judgement::tree).is_some();
    steps.push((PATCH, passed(has_applied, "applies exactly to the base")));
    for rule in run.review().iter().flat_map(|review| &review.rules) {
        let result = match rule.id {
            // One part of that check passing is not the whole.
            RuleId::TARGET => continue,
            _ if rule.is_off => (Mark::Off, "turned off in the policy"),
            rules::FOOTPRINT if !has_footprint => {
                (Mark::Passed, "none is set, so every path is inside")
            }
            _ => (Mark::Passed, ""),
        };
        steps.push((name_of(rule.id), Some(result)));
    }
    let lease_held = matches!(
        run.ending,
        Ending::Landed(_, Landing::Pushed(_) | Landing::Ready)
            | Ending::Held { .. }
            | Ending::Suggested(..)
    );
    steps.push((RuleId::LEASE.0, passed(lease_held, "")));
    // `plan` can find a spent budget without any review.
    steps.extend(findings.iter().map(|finding| (name_of(finding.rule), None)));

    let mut checks: Vec<Check> = Vec::new();
    for (name, clean_result) in steps {
        if !checks.iter().any(|check| check.name == name) {
            checks.extend(check(name, &findings, clean_result));
        }
    }
    checks
}

fn check(
    name: &'static str,
    findings: &[&Finding],
    clean_result: Option<(Mark, &str)>,
) -> Option<Check> {
    let own = findings
        .iter()
        .filter(|finding| name_of(finding.rule) == name);
    let errors = own.clone().filter(|finding| finding.is_error()).count();
    let (mark, note) = match (errors, own.count()) {
        (0, 0) => clean_result.map(|(mark, note)| (mark, note.to_owned()))?,
        (0, warnings) => (Mark::Warned, text::count(warnings, "warning")),
        (errors, _) => (Mark::Failed, text::count(errors, "error")),
    };
    Some(Check { name, mark, note })
}
