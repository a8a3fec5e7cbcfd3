//! `protected-path`: a class changes only when it is granted, or the pull request unlocks it.

use bstr::BString;

use super::{Applies, Case, Rule, Violation};
use crate::change::Change;
use crate::finding::{Permit, RuleId};
use crate::git::FileMode;
use crate::hint::Hint;
use crate::plan::{Access, Plan};
use crate::policy::Glob;

pub const RULE: Rule = Rule {
    id: RuleId("protected-path"),
    applies: Applies::ByPolicy,
    check,
};

/// Each changed path, with what the change leaves there.
pub fn touched(change: &Change) -> impl Iterator<Item = (&[u8], Option<FileMode>)> {
    change.files.iter().flat_map(|file| {
        let source = file.moved_from.iter().map(|path| (path.as_slice(), None));
        source.chain([(
            file.path.as_slice(),
            file.new.as_ref().map(|side| side.entry.mode),
        )])
    })
}

fn check(case: &Case) -> Vec<Violation> {
    let plan = case.plan;
    let mut violations = Vec::new();
    for (path, put) in touched(case.change) {
        let mut classes = Vec::from_iter(plan.classes_of(path, put));
        classes.retain(|class| plan.access(class, path) == Access::Closed);
        let Some(first) = classes.first() else {
            continue;
        };
        let noun = if classes.len() == 1 {
            "class"
        } else {
            "classes"
        };
        let mut message = format!("in the protected {noun} `{}`", classes.join("`, `"));
        let mut names = plan.survey.names_of(path).into_iter();
        if let Some(link) = names.find(|name| plan.matchers().classes.of(name, put).contains(first))
            && link != path
        {
            message += &format!(", since a symlink makes it `{link}` too");
        }
        violations.push(needing_grants(message, &classes, path));
    }
    violations
}

/// The hint names the narrowest grant for the policy, since that one stays.
pub(super) fn needing_grants(message: String, names: &[&str], path: &[u8]) -> Violation {
    let glob = Glob::literal(&String::from_utf8_lossy(path));
    let permit = Permit::named("grant-for", names.first().unwrap_or(&""), vec![glob]);
    let first = Hint::new("Leave it alone, pass ").flag("grant", names.join(","));
    Violation::permitted_by(message, first, permit).at(path)
}

/// A protected path that may change only because of what the pull request changes.
pub struct Unlocked {
    pub path: BString,
    pub class: String,
}

pub fn unlocked(plan: &Plan, change: &Change) -> Vec<Unlocked> {
    if !plan.unlocks_anything() {
        return Vec::new();
    }
    let mut unlocked = Vec::new();
    for (path, put) in touched(change) {
        for class in plan.classes_of(path, put) {
            if plan.access(class, path) == Access::Unlocked {
                let path = path.into();
                let class = class.into();
                unlocked.push(Unlocked { path, class });
            }
        }
    }
    unlocked
}
