//! `commit-message`: a patch's message follows the convention, and has no side effects.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Applies, Case, Rule, Violation};
use crate::finding::{Permit, RuleId};
use crate::hint::Hint;
use crate::plan::Plan;

pub const RULE: Rule = Rule {
    id: RuleId("commit-message"),
    applies: Applies::ByPolicy,
    check,
};

/// Were one of these not to compile, the rule would refuse.
type Pattern = LazyLock<Option<Regex>>;

static CONVENTIONAL: Pattern = LazyLock::new(|| {
    Regex::new(r"^(build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(\([^()]+\))?!?: +[[:^space:]]").ok()
});
static SKIPS_CI: Pattern = LazyLock::new(|| {
    Regex::new(r"(?im-u)\[\s*(skip[ -](ci|actions)|(ci|actions)[ -]skip|no[ -]ci)\s*\]|^\s*skip-checks\s*:\s*true|\*\*\*no_ci\*\*\*").ok()
});
static CLOSES: Pattern = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[\s:]*(?<issue>(?:#|gh-|(?<elsewhere>[\w.-]+/[\w.-]+#|https?://(?u:[[:^space:]])+/(?:issues|pulls?)/))(?<number>\d+))").ok()
});

/// A commit message, and whether it came from the untrusted side.
#[derive(Clone, Debug)]
pub struct Message {
    pub text: String,
    pub from_patch: bool,
}

fn check(case: &Case) -> Vec<Violation> {
    violations(case.plan, case.message)
}

pub fn violations(plan: &Plan, message: &Message) -> Vec<Violation> {
    if !message.from_patch {
        return Vec::new();
    }
    let text = &message.text;
    let mut violations = Vec::new();
    if let Some(wanted) = unmet_convention(plan, text) {
        violations.push(Violation::permitted_by(
            format!("the subject is not {wanted}"),
            Hint::new("Reword it, pass ").flag("message", "TEXT"),
            Permit::new("commit", "subject", "any"),
        ));
    }
    let mut refuse = |cause: &str, hint: &str| {
        violations.push(Violation::new(
            cause,
            Hint::new(hint)
                .text(", or pass ")
                .flag("message", "TEXT")
                .text("."),
        ));
    };
    if SKIPS_CI.as_ref().is_none_or(|regex| regex.is_match(text)) {
        refuse(
            "the message would keep CI from running",
            "Remove the skip marker",
        );
    }
    if text.contains(is_control) {
        refuse("the message holds a control character", "Remove it");
    }
    let closes_another =
        |regex: &Regex| regex.captures_iter(text).any(|hit| is_foreign(plan, &hit));
    if CLOSES.as_ref().is_none_or(closes_another) {
        refuse(
            "the message would close an issue that this fix is not for",
            "Write `Refs #N` instead",
        );
    }
    violations
}

/// `text` without what this rule refuses. Under the policy's default subject, its own is the body's first line.
pub fn mended(plan: &Plan, text: &str) -> String {
    let mut text = text.replace(is_control, "");
    if let Some(regex) = &*SKIPS_CI {
        let cleared = regex.replace_all(&text, "");
        text = Vec::from_iter(cleared.trim().lines().map(str::trim_end)).join("\n");
    }
    if let Some(regex) = &*CLOSES {
        let mend = |hit: &Captures| {
            if hit.get_match().start() == 0 && hit[0].starts_with("fix:") && is_foreign(plan, hit) {
                // This keyword is the subject's type too.
                format!("fix: refs {}", &hit["issue"])
            } else if is_foreign(plan, hit) {
                format!("Refs {}", &hit["issue"])
            } else {
                hit[0].to_owned()
            }
        };
        text = regex.replace_all(&text, mend).into_owned();
    }
    if unmet_convention(plan, &text).is_some() {
        text = format!("{}\n\n{text}", plan.policy.commit.default_subject());
    }
    text
}

pub fn is_conventional(subject: &str) -> bool {
    CONVENTIONAL
        .as_ref()
        .is_some_and(|regex| regex.is_match(subject))
}

/// What the subject should be, if it is not.
fn unmet_convention(plan: &Plan, text: &str) -> Option<String> {
    let settings = &plan.policy.commit;
    let subject = text.lines().next().unwrap_or_default();
    let matches = |regex: regex::bytes::Regex| regex.is_match(subject.as_bytes());
    match settings.subject.as_str() {
        _ if subject == settings.default_subject() => None,
        "any" => None,
        "conventional" if is_conventional(subject) => None,
        "conventional" => Some("a conventional one, such as `fix(parser): handle tabs`".into()),
        _ if settings.subject.compile().is_some_and(matches) => None,
        pattern => Some(format!("one that matches `{pattern}`")),
    }
}

fn is_control(c: char) -> bool {
    c.is_control() && !"\n\t".contains(c)
}

fn is_foreign(plan: &Plan, hit: &Captures) -> bool {
    let own = plan.destination.issue().map(|number| number.to_string());
    hit.name("elsewhere").is_some() || own.is_none_or(|own| own != hit["number"])
}
