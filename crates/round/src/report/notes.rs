//! The short comments that are no report.

use patchgate_core::plan::{Conversation, IssueNumber, RunId};
use patchgate_core::secrets::Masked;

use super::markdown::{code, sentence};
use super::markers::{CHECKS_MARKER, STATUS_MARKER};
use crate::outcome::Outcome;

pub fn working(on: &Conversation, run: Option<RunId>, summary: &str) -> String {
    let text = format!("### ⏳ The agent is working on it\n\n{}", sentence(summary));
    signed(&text, "working", on, run)
}

pub fn cancelled(on: &Conversation, run: Option<RunId>) -> String {
    let text = "### ⏹️ The run was cancelled, or ended without a report\n\n\
        Its feedback is still open. Nothing starts until somebody with write access comments `/fix`.";
    signed(text, "cancelled", on, run)
}

pub fn dry_run(on: &Conversation, run: Option<RunId>, outcome: Outcome) -> String {
    let result = match outcome {
        Outcome::Approved => "The fix is within this repository's rules.".into(),
        other => format!("A real run would have ended as `{}`.", other.name()),
    };
    let text = format!(
        "### 🧪 This was a dry run, and nothing was pushed\n\n\
        {result} The run's summary has the report, and the feedback is still open."
    );
    signed(&text, "dry-run", on, run)
}

/// Why no round starts. `pull` has the fix for an issue.
pub fn idle(summary: &str, pull: Option<IssueNumber>) -> String {
    let link = pull.map(|number| format!(" The fix is in #{number}."));
    let link = link.unwrap_or_default();
    format!("{STATUS_MARKER}\n💤 {}{link}\n", sentence(summary))
}

pub fn checks_passed(passed: usize, unfinished: usize) -> String {
    match unfinished {
        0 => "🟢 **The checks passed** on this commit.".into(),
        _ => format!("🟡 On this commit, checks passed: {passed}. Not finished: {unfinished}."),
    }
}

pub fn checks_failed(names: &[Masked]) -> String {
    let name = |name: &Masked| code(&String::from_iter(name.chars().take(80)));
    let names = Vec::from_iter(names.iter().take(5).map(name)).join(", ");
    format!("🔴 **The checks failed** on this commit: {names}.")
}

/// `report` with `line` below its headline, in place of an earlier one.
pub fn with_checks(report: &str, line: &str) -> String {
    let mut paragraphs = Vec::from_iter(report.split("\n\n"));
    paragraphs.retain(|paragraph| !paragraph.ends_with(CHECKS_MARKER));
    let line = format!("{line} {CHECKS_MARKER}");
    paragraphs.insert(paragraphs.len().min(1), &line);
    paragraphs.join("\n\n")
}

fn signed(text: &str, state: &str, on: &Conversation, run: Option<RunId>) -> String {
    let link = run.map(|run| link_to_run(on, run));
    let footer = footer(state, link);
    format!("{STATUS_MARKER}\n{text}\n\n{footer}")
}

pub(super) fn footer(state: &str, details: impl IntoIterator<Item = String>) -> String {
    let details = String::from_iter(details.into_iter().map(|detail| format!(" · {detail}")));
    format!("<sub>patchgate {state}{details}</sub>\n")
}

pub(super) fn link_to_run(on: &Conversation, run: RunId) -> String {
    let url = on.url_of(&format!("actions/runs/{}", run.0));
    format!("[See the run]({url})")
}
