//! What a backtest found, by cause, and the lines of a policy that would permit it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use patchgate_core::finding::{Finding, Level, Permit, RuleId};
use patchgate_core::git::{Commit, CommitId};
use patchgate_core::secrets::{Masked, Scanner};
use patchgate_core::text::count;
use patchgate_round::report::inert;
use serde::Serialize;
use toml::Value;

use crate::output::console::{QUIET, STRONG};

const MAX_EXAMPLES: usize = 3;
const MAX_GLOBS: usize = 5;
/// With one of these, a fix could rewrite what runs beside the secrets, or what the next agent obeys.
const NEVER_SUGGESTED: [&str; 2] = ["workflows", "agent-config"];
const MAX_SUGGESTIONS: usize = 5;

/// A rule, with the class, file kind or budget if it has several.
type Key = (Level, RuleId, Option<String>);

pub struct Tally<'a> {
    scanner: &'a Scanner,
    commits: Vec<Judged>,
    causes: BTreeMap<Key, Counted>,
    pub empty: usize,
    pub missing: usize,
}

#[derive(Default)]
struct Counted {
    commits: usize,
    examples: Vec<Example>,
    /// For each commit, what would permit its findings of this cause.
    permits: Vec<Permits>,
}

struct Permits {
    lines: Vec<Permit>,
    /// Nothing else refuses the commit.
    are_enough: bool,
}

/// Its JSON form is a public contract.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    policy_source: Masked,
    judged: usize,
    approved: usize,
    refused: usize,
    /// Of those judged, the ones that had the footprint of a pull request.
    follow_ups: usize,
    empty: usize,
    /// A shallow or partial clone lacks their files.
    missing: usize,
    refusals: Vec<RuleTally>,
    warnings: Vec<RuleTally>,
    suggestions: Vec<Suggestion>,
    commits: Vec<Judged>,
}

#[derive(Serialize)]
struct Judged {
    commit: CommitId,
    outcome: &'static str,
    follow_up: bool,
    errors: Vec<String>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct RuleTally {
    rule: RuleId,
    class: Option<String>,
    commits: usize,
    examples: Vec<Example>,
}

#[derive(Serialize)]
struct Example {
    commit: CommitId,
    subject: Masked,
    path: Option<Masked>,
    message: Masked,
}

#[derive(Serialize)]
struct Suggestion {
    table: &'static str,
    line: Masked,
    /// How many more commits would be approved with this line alone.
    approves: usize,
}

impl<'a> Tally<'a> {
    pub fn new(scanner: &'a Scanner) -> Self {
        Self {
            scanner,
            commits: Vec::new(),
            causes: BTreeMap::new(),
            empty: 0,
            missing: 0,
        }
    }

    pub fn add<'f>(
        &mut self,
        commit: &Commit,
        follow_up: bool,
        findings: impl Iterator<Item = &'f Finding>,
    ) {
        let mut by_cause: BTreeMap<Key, Vec<&Finding>> = BTreeMap::new();
        for finding in findings {
            let class = finding
                .permit
                .as_ref()
                .and_then(|permit| permit.cause.clone());
            by_cause
                .entry((finding.level, finding.rule, class))
                .or_default()
                .push(finding);
        }
        let names = |level| {
            let keys = by_cause.keys().filter(|key| key.0 == level);
            Vec::from_iter(keys.map(|(_, rule, class)| name(*rule, class)))
        };
        let errors = names(Level::Error);
        let warnings = names(Level::Warn);
        for (key, findings) in by_cause {
            let counted = self.causes.entry(key).or_default();
            counted.commits += 1;
            if counted.examples.len() < MAX_EXAMPLES {
                let mask = |text: &str| self.scanner.mask(text);
                counted.examples.push(Example {
                    commit: commit.id,
                    subject: mask(commit.message.lines().next().unwrap_or_default()),
                    path: findings[0]
                        .path
                        .as_ref()
                        .map(|path| mask(&path.to_string())),
                    message: mask(&findings[0].message),
                });
            }
            let lines = Vec::from_iter(
                findings
                    .iter()
                    .flat_map(|finding| finding.permit.as_deref().cloned()),
            );
            let are_enough = errors.len() == 1 && lines.len() == findings.len();
            counted.permits.push(Permits { lines, are_enough });
        }
        self.commits.push(Judged {
            commit: commit.id,
            outcome: if errors.is_empty() {
                "approved"
            } else {
                "refused"
            },
            follow_up,
            errors,
            warnings,
        });
    }

    pub fn summary(self, policy_source: &str) -> Summary {
        let mut refusals = Vec::new();
        let mut warnings = Vec::new();
        let mut suggestions = Vec::new();
        for ((level, rule, class), counted) in self.causes {
            let tally = RuleTally {
                rule,
                class,
                commits: counted.commits,
                examples: counted.examples,
            };
            if level == Level::Error {
                if !NEVER_SUGGESTED.contains(&tally.class.as_deref().unwrap_or_default()) {
                    suggestions.extend(suggestion(&counted.permits, self.scanner));
                }
                refusals.push(tally);
            } else {
                warnings.push(tally);
            }
        }
        refusals.sort_by_key(|cause| Reverse(cause.commits));
        warnings.sort_by_key(|cause| Reverse(cause.commits));
        suggestions.sort_by_key(|suggestion| Reverse(suggestion.approves));
        // If no line is enough by itself, they still show the way.
        if suggestions.iter().any(|suggestion| suggestion.approves > 0) {
            suggestions.retain(|suggestion| suggestion.approves > 0);
        }
        suggestions.truncate(MAX_SUGGESTIONS);
        let approved = self
            .commits
            .iter()
            .filter(|one| one.errors.is_empty())
            .count();
        Summary {
            version: 1,
            policy_source: self.scanner.mask(policy_source),
            judged: self.commits.len(),
            approved,
            refused: self.commits.len() - approved,
            follow_ups: self.commits.iter().filter(|one| one.follow_up).count(),
            empty: self.empty,
            missing: self.missing,
            refusals,
            warnings,
            suggestions,
            commits: self.commits,
        }
    }
}

/// For a budget, the value that three in four of its refusals stay within. For paths, the commonest.
fn suggestion(commits: &[Permits], scanner: &Scanner) -> Option<Suggestion> {
    let first = commits.iter().flat_map(|permits| &permits.lines).next()?;
    let values = || {
        commits
            .iter()
            .flat_map(|permits| &permits.lines)
            .map(|line| &line.value)
    };
    let value = match &first.value {
        Value::Integer(_) => {
            let mut used = Vec::from_iter(values().flat_map(Value::as_integer));
            used.sort_unstable();
            Value::Integer(*used.get(used.len() * 3 / 4)?)
        }
        Value::Array(_) => {
            let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
            for glob in values().flat_map(|value| value.get(0)?.as_str()) {
                *counts.entry(glob).or_default() += 1;
            }
            let mut globs = Vec::from_iter(counts.keys().copied());
            globs.sort_by_key(|glob| Reverse(counts[glob]));
            globs.truncate(MAX_GLOBS);
            globs.into()
        }
        other => other.clone(),
    };
    let is_covered = |line: &Permit| match (&line.value, &value) {
        (Value::Integer(used), Value::Integer(allowed)) => used <= allowed,
        (Value::Array(wanted), Value::Array(globs)) => {
            wanted.iter().all(|glob| globs.contains(glob))
        }
        _ => true,
    };
    let is_approved =
        |permits: &&Permits| permits.are_enough && permits.lines.iter().all(is_covered);
    Some(Suggestion {
        table: first.table,
        approves: commits.iter().filter(is_approved).count(),
        line: scanner.mask(
            &Permit {
                value,
                ..first.clone()
            }
            .line(),
        ),
    })
}

fn name(rule: RuleId, class: &Option<String>) -> String {
    match class {
        Some(class) => format!("{rule}: {class}"),
        None => rule.to_string(),
    }
}

impl Summary {
    pub fn text(&self) -> String {
        let mut text = format!(
            "{STRONG}Policy{STRONG:#}   {}\n\n",
            inert::line(&self.policy_source)
        );
        text += &causes("Refused, by cause", &self.refusals);
        text += &causes("Warned", &self.warnings);
        if !self.suggestions.is_empty() {
            text += &format!(
                "{STRONG}Lines that would permit the commonest{STRONG:#}, if you trust a fix with that\n"
            );
            let mut tables: BTreeMap<_, String> = BTreeMap::new();
            for Suggestion {
                table,
                line,
                approves,
            } in &self.suggestions
            {
                let line = format!(
                    "  {} {QUIET}# approves {approves} more{QUIET:#}\n",
                    inert::line(line)
                );
                *tables.entry(table).or_default() += &line;
            }
            for (table, lines) in tables {
                text += &format!("  [{table}]\n{lines}");
            }
            text += "\n";
        }
        if self.missing > 0 {
            text += &format!(
                "Not judged, since this clone lacks their files: {}.\n",
                count(self.missing, "commit")
            );
        }
        let share = 100 * self.approved / self.judged.max(1);
        text + &format!(
            "{STRONG}approved{STRONG:#}: {} of {} ({share}%); {} had a pull request's footprint\n",
            self.approved,
            count(self.judged, "commit"),
            self.follow_ups,
        )
    }
}

fn causes(title: &str, causes: &[RuleTally]) -> String {
    if causes.is_empty() {
        return String::new();
    }
    let mut text = format!("{STRONG}{title}{STRONG:#}\n");
    for cause in causes {
        text += &format!(
            "  {:>5}  {}\n",
            cause.commits,
            inert::line(&name(cause.rule, &cause.class))
        );
        for example in &cause.examples {
            let what = example.path.as_ref().unwrap_or(&example.message);
            let line = inert::line(&format!(
                "{} {what} ({:.50})",
                example.commit.short(),
                &*example.subject
            ));
            text += &format!("         {QUIET}{line}{QUIET:#}\n");
        }
    }
    text + "\n"
}
