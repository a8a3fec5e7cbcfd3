//! `dependency`: an unlock lets versions and descriptions change, and little else.
//!
//! A pull request that bumps one dependency unlocks its manifest. That must not also let a fix add a
//! `postinstall`, which runs on every machine that installs the branch.

use super::protected_path::{self, needing_grants};
use super::{Applies, Case, Rule, Violation};
use crate::change::FileChange;
use crate::finding::{Level, RuleId};
use crate::git::tree;
use crate::manifests::Format;
use crate::plan::{Access, Plan};

pub const RULE: Rule = Rule {
    id: RuleId("dependency"),
    applies: Applies::ByPolicy,
    check,
};

/// For one file.
const MAX_REPORTED: usize = 20;

fn check(case: &Case) -> Vec<Violation> {
    // This narrows an unlock, and so is never stricter than the lock itself.
    let at_most = case.plan.policy.levels.of(protected_path::RULE.id);
    if at_most == Level::Off {
        return Vec::new();
    }
    let mut violations = Vec::new();
    for file in &case.change.files {
        for path in file.paths() {
            for (class, format) in unlocked_as(case.plan, path) {
                let refusals = refusals(case.plan, file, path, format).into_iter();
                for refusal in refusals.take(MAX_REPORTED) {
                    let message = format!("is only unlocked, and {refusal:.300}");
                    let violation = needing_grants(message, &[class], path);
                    violations.push(Violation {
                        at_most,
                        ..violation
                    });
                }
            }
        }
    }
    violations
}

/// Each class in which `path` is only unlocked, with the format that it has there.
fn unlocked_as<'a>(plan: &'a Plan, path: &[u8]) -> Vec<(&'a str, Format)> {
    let mut found = Vec::new();
    for name in plan.survey.names_of(path) {
        for class in plan.matchers().classes.of(&name, None) {
            if plan.access(class, path) == Access::Unlocked {
                found.extend(Format::of(class, &name).map(|format| (class, format)));
            }
        }
    }
    found
}

/// `path` is either end of the change.
fn refusals(plan: &Plan, file: &FileChange, path: &[u8], format: Format) -> Vec<String> {
    let Some(new) = file.new.as_ref().filter(|_| path == file.path) else {
        // Nothing is installed from a manifest that is gone, but settings also forbid things.
        let is_missed = format == Format::Settings;
        return Vec::from_iter(is_missed.then(|| "loses its settings".into()));
    };
    if !new.entry.mode.is_regular() {
        return vec!["cannot be checked: it is not a regular file".into()];
    }
    // Under another name, the old content was no manifest, and so nobody read it as one.
    let was_the_same_kind = file.moved_from.as_ref().is_none_or(|from| {
        tree::split(from).1 == tree::split(path).1
            && plan.classes_of(from, None) == plan.classes_of(path, None)
    });
    let mut earlier = Vec::new();
    if was_the_same_kind {
        let sides = file.old.iter().chain(&file.conflicting);
        let regular = sides.filter(|side| side.entry.mode.is_regular());
        earlier.extend(regular.map(|side| &side.data[..]));
    }
    // A conflict's own content is both sides at once, which nobody has read as one file.
    if !file.conflicted && earlier.contains(&file.new_data()) {
        return Vec::new();
    }
    Vec::from_iter(format.refusals(&earlier, &new.data))
}
