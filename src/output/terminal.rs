//! A report as it reads on a terminal.

use patchgate_core::git::CommitId;
use patchgate_round::report::{FileView, Mark, Report, first, inert};
use patchgate_round::run::Outcome;

use super::console::{BAD, DOUBTFUL, GOOD, QUIET, STRONG, diagnostic};

const MAX_FILES: usize = 100;
const MAX_FINDINGS: usize = 100;
const MAX_QUESTION_LINES: usize = 40;
const MAX_COLUMN: usize = 60;

/// The details, then the outcome, which is what stays on the screen.
pub fn text(report: &Report) -> String {
    let style = match report.outcome {
        Outcome::Held | Outcome::Stale | Outcome::NoPatch | Outcome::NeedsHuman => DOUBTFUL,
        outcome if outcome.is_success() => GOOD,
        _ => BAD,
    };
    let outcome = report.outcome.name();
    let headline = report.headline(inert::line);
    format!("{}{style}{outcome}{style:#}: {headline}\n", details(report))
}

/// Blocks, each followed by a blank line.
pub fn details(report: &Report) -> String {
    let blocks = [
        question, facts, checklist, files, budgets, threads, problems,
    ]
    .map(|block| block(report));
    blocks
        .iter()
        .filter(|block| !block.is_empty())
        .map(|block| format!("{block}\n"))
        .collect()
}

/// A bar starts each line, so that none is a workflow command.
fn question(report: &Report) -> String {
    let lines = Vec::from_iter(report.question.iter().flat_map(|text| text.lines()));
    let (lines, more) = first(&lines, MAX_QUESTION_LINES);
    let mut text = String::new();
    for line in lines.iter().copied().chain(more.as_deref()) {
        text += &format!("  | {}\n", inert::line(line));
    }
    titled("The agent asks", &text)
}

fn threads(report: &Report) -> String {
    let mut lines = String::new();
    for thread in &report.threads {
        let place = inert::line(&thread.place());
        let state = thread.state();
        lines += &format!("  - {place}: {state}\n");
    }
    titled("Threads", &lines)
}

fn facts(report: &Report) -> String {
    let replayed = |head: CommitId| format!("onto {}; the gate saw the older head", head.short());
    let advisory = |word| format!("{word} (advisory: the untrusted job says so)");
    let (unlocked, more) = first(&report.unlocked, 10);
    let unlocked = Vec::from_iter(unlocked.iter().map(|one| one.path.to_string()).chain(more));
    let facts = [
        ("Base", report.base.map(CommitId::short)),
        ("Merges", report.merge.map(CommitId::short)),
        ("Replayed", report.replayed_onto.map(replayed)),
        ("Policy", report.policy_source.as_deref().map(String::from)),
        ("Subject", report.subject.as_deref().map(String::from)),
        ("Approver", report.approved_by.as_deref().map(String::from)),
        (
            "Unlocked",
            Some(unlocked.join(", ")).filter(|paths| !paths.is_empty()),
        ),
        ("Verdict", report.verdict.map(advisory)),
        (
            "Pull",
            report
                .pull_request
                .as_ref()
                .map(|pull| pull.url.to_string()),
        ),
    ];
    let mut text = String::new();
    for (name, value) in facts {
        if let Some(value) = value {
            text += &format!("{STRONG}{name:<8}{STRONG:#} {}\n", inert::line(&value));
        }
    }
    text
}

fn checklist(report: &Report) -> String {
    let mut lines = String::new();
    for check in &report.checks {
        let (style, word) = match check.mark {
            Mark::Failed => (BAD, "FAIL"),
            Mark::Warned => (DOUBTFUL, "warn"),
            Mark::Passed => (GOOD, "ok"),
            Mark::Off => (QUIET, "off"),
        };
        let about = format!("{:<15} {}", check.name, check.note);
        lines += &format!("  {style}{word:<4}{style:#}  {}\n", about.trim_end());
    }
    titled("Checks", &lines)
}

fn files(report: &Report) -> String {
    let (files, more) = first(&report.changes, MAX_FILES);
    let name = |file: &FileView| match &file.old_path {
        Some(old) => inert::line(&format!("{old} -> {}", file.path)),
        None => inert::line(&file.path),
    };
    let names: Vec<_> = files.iter().map(name).collect();
    let longest = names.iter().map(|name| name.chars().count()).max();
    let width = longest.unwrap_or(0).min(MAX_COLUMN);
    let mut lines = String::new();
    for (file, name) in files.iter().zip(&names) {
        let FileView {
            status,
            added,
            deleted,
            ..
        } = file;
        let counts = if file.binary {
            "binary".into()
        } else {
            format!("{GOOD}+{added}{GOOD:#} {BAD}-{deleted}{BAD:#}")
        };
        lines += &format!("  {status:<8}  {name:<width$}  {counts}\n");
    }
    lines.extend(more.map(|note| format!("  {note}\n")));
    titled("Files", &lines)
}

fn budgets(report: &Report) -> String {
    let longest = report.budgets.iter().map(|budget| budget.name.len()).max();
    let width = longest.unwrap_or(0);
    let mut lines = String::new();
    for budget in &report.budgets {
        lines += &format!(
            "  {:<width$} {:>7} of {}",
            budget.name, budget.used, budget.allowed
        );
        if budget.is_exceeded() {
            lines += &format!("  {BAD}over{BAD:#}");
        }
        lines.push('\n');
    }
    titled("Budgets", &lines)
}

/// The findings, warnings, hold and error alone.
pub fn problems(report: &Report) -> String {
    let (findings, more) = first(&report.findings, MAX_FINDINGS);
    let mut text = String::new();
    for finding in findings {
        let style = if finding.is_error() { BAD } else { DOUBTFUL };
        let label = format!("{}[{}]", finding.severity(), finding.rule);
        let message = match &finding.path {
            Some(path) => format!("{path}: {}", finding.message),
            None => finding.message.to_string(),
        };
        text += &diagnostic(style, &label, &message, &finding.hint);
    }
    text.extend(more.map(|note| note + "\n"));
    for warning in &report.warnings {
        text += &diagnostic(DOUBTFUL, "warning", &warning.message, &warning.hint);
    }
    if let Some(held) = &report.held {
        text += &diagnostic(DOUBTFUL, "note", &held.message, &held.hint);
    }
    if let Some(error) = &report.error {
        text += &diagnostic(BAD, "error", &error.message, &error.hint);
    }
    text
}

fn titled(title: &str, lines: &str) -> String {
    if lines.is_empty() {
        return String::new();
    }
    format!("{STRONG}{title}{STRONG:#}\n{lines}")
}
