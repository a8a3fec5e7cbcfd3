//! `footprint`: a change stays inside the paths that the policy, the flags and the PR allow.

use super::{Applies, Case, Rule, Violation};
use crate::finding::{Permit, RuleId};
use crate::git::tree;
use crate::hint::Hint;
use crate::policy::{Glob, PullRequestPaths};
use crate::text;

pub const RULE: Rule = Rule {
    id: RuleId("footprint"),
    applies: Applies::ByPolicy,
    check,
};

fn check(case: &Case) -> Vec<Violation> {
    let plan = case.plan;
    if !plan.has_footprint() {
        return Vec::new();
    }
    let footprint = &plan.policy.footprint;
    let matchers = plan.matchers();
    let admits_tests = footprint.pull_request != PullRequestPaths::Files;
    let is_inside = |path: &[u8]| {
        if matchers.allowed.matches(path) || matchers.extra.matches(path) {
            return true;
        }
        let is_by_pull_request = plan.pull_request_paths.as_ref().is_some_and(|changes| {
            changes.contains(matchers.area_of(path))
                || (admits_tests && matchers.tests.is_test(path))
        });
        is_by_pull_request || plan.follows_a_manifest(path)
    };
    let paths = case.change.files.iter().flat_map(|file| file.paths());
    paths
        .filter(|path| !is_inside(path))
        .map(|path| violation(&footprint.allow, path).at(path))
        .collect()
}

fn violation(allowed: &[Glob], path: &[u8]) -> Violation {
    let message = "outside the paths that this fix may change";
    let names_a_parent = |glob: &&str| tree::parents(path).any(|folder| folder == glob.as_bytes());
    if let Some(folder) = allowed.iter().map(Glob::as_str).find(names_a_parent) {
        let hint = format!(
            "`{folder}` allows only a file of that name. For the folder, write `{folder}/`."
        );
        return Violation::new(message, hint);
    }
    let glob = Glob::literal(&String::from_utf8_lossy(path));
    let first = Hint::new("Leave it alone, pass ").flag("allow", text::shell_word(&glob));
    Violation::permitted_by(
        message,
        first,
        Permit::new("footprint", "extra", vec![glob]),
    )
}
