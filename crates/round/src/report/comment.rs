//! The status comment, which is also the job summary, and the body of a pull request.

use std::collections::BTreeMap;

use patchgate_core::git::CommitId;
use patchgate_core::plan::IssueNumber;
use patchgate_core::text::count;

use super::job_report::JobReport;
use super::markdown::{self, cell, code, sentence};
use super::markers::{END_OF_LEAD, PULL_MARKER, STATUS_MARKER};
use super::notes::{footer, link_to_run};
use super::{FileView, FindingView, Inputs, Mark, Report, UnlockView, first};
use crate::artifact::Verdict;
use crate::run::Outcome;

// With these caps, a body and its record stay under GitHub's 65,536 characters.
const MAX_FINDINGS_BYTES: usize = 8_000;
const MAX_TABLE_BYTES: usize = 3_000;
/// For all that the job wrote: its question, summary, replies and report.
const MAX_JOB_BYTES: usize = 28_000;
/// The same, beside a diff.
const MAX_JOB_BYTES_BESIDE_CODE: usize = 7_000;
const MAX_THREADS_BYTES: usize = 16_000;
const MAX_TEXT_CHARS: usize = 500;
/// Of like findings.
const MAX_PATHS: usize = 10;

const ADVISORY: &str = "Build and test results are **advisory**: the untrusted job reported them, and nothing here verifies them.";

#[derive(Default)]
struct JobWords {
    question: String,
    summary: String,
    log: String,
}

impl Report<'_> {
    pub fn comment(&self) -> String {
        let threads = self.thread_list();
        let room = if self.suggested.is_some() || self.shown_change.is_some() {
            MAX_JOB_BYTES_BESIDE_CODE
        } else {
            MAX_JOB_BYTES
        };
        let words = self.job_words(room.saturating_sub(threads.len()));
        let mut blocks = vec![
            format!("{STATUS_MARKER}\n### {}\n", self.title()),
            words.question,
            self.notes(),
            self.finding_list(),
            words.summary,
            threads,
            self.advisory(),
            words.log,
        ];
        if self.task().is_some() && self.job_report.is_some() {
            blocks.push(format!("{END_OF_LEAD}\n"));
        }
        blocks.extend(self.suggested.iter().map(|one| one.markdown.clone()));
        blocks.extend(self.shown_change.iter().map(|change| match &self.held {
            Some(notice) => change.as_held(notice),
            None => change.as_refused(),
        }));
        // There are budgets whenever the rules ran.
        if !self.budgets.is_empty() {
            let tables = [
                self.check_list(),
                self.file_table(),
                self.budget_table(),
                self.round_table(),
            ];
            let files = count(self.changes.len(), "file");
            let title = format!("Verified by the publisher: the rules, {files} and the budgets");
            blocks.push(folded(&title, &tables.join("\n")));
        }
        if let Some(by_hand) = &self.by_hand {
            blocks.push(folded("Apply it by hand", &by_hand.markdown()));
        }
        let spent = self.task().map(|task| task.start.spent).unwrap_or_default();
        blocks.extend(self.usage.map(|usage| super::usage::line(usage, spent)));
        blocks.push(self.footer());
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n")
    }

    /// The outcome in a reviewer's words.
    fn title(&self) -> String {
        let name = |name: &str| code(&clip(name));
        let branch = self.branch.as_deref().map_or("the branch".into(), name);
        let commit = self.commit.map(CommitId::short).unwrap_or_default();
        let has_patch = self.patch_sha256.is_some();
        let verdict = self.job_report.as_ref().and_then(JobReport::verdict);
        match self.outcome {
            Outcome::Published => format!("✅ Pushed a fix to {branch}: {commit}"),
            Outcome::AlreadyPublished => format!("✅ The fix is on {branch}: {commit}"),
            Outcome::Approved => "✅ The fix is within this repository's rules".into(),
            Outcome::Held => "👀 A fix is ready for review, and not pushed yet".into(),
            Outcome::Suggested => "💡 A fix is ready for you to apply".into(),
            Outcome::NoChange => "✅ Nothing needed changing".into(),
            Outcome::Skipped => {
                let why = String::from_iter(self.skipped.iter().map(|why| sentence(&clip(why))));
                format!("⏭️ The fix comes too late: {why}")
            }
            Outcome::Refused
                if self.tree.is_some()
                    && self.findings.iter().all(FindingView::is_about_the_change) =>
            {
                "❌ The fix was not pushed, since it goes beyond what this repository allows".into()
            }
            Outcome::Refused if has_patch => "❌ The fix could not be pushed".into(),
            Outcome::Refused => "❌ No fix was started".into(),
            Outcome::NeedsHuman => "❓ The agent has a question".into(),
            Outcome::NoPatch => match verdict {
                _ if self.has_no_answer => "⚠️ The agent changed nothing and gave no answer",
                Some(Verdict::GateFailed) => "⚠️ The fix failed its tests, and was not pushed",
                Some(Verdict::TimedOut) => "⚠️ Time ran out before a fix was ready",
                Some(Verdict::SecretFound) => "⚠️ The fix holds a credential, and was not pushed",
                _ => "⚠️ The run ended without a fix",
            }
            .into(),
            Outcome::Stale if has_patch => {
                format!("⚠️ The fix was not pushed, since {branch} has changed meanwhile")
            }
            Outcome::Stale => format!("⚠️ No fix was started, since {branch} has changed"),
            Outcome::Failed if self.commit.is_some() => {
                format!("❌ Pushed a fix to {branch}: {commit}, but a later step failed")
            }
            Outcome::Failed if self.plan.is_none() => "❌ No fix could be started".into(),
            Outcome::Failed => "❌ The run failed, and nothing was pushed".into(),
        }
    }

    /// The names that the outputs and the manual use.
    fn footer(&self) -> String {
        let profile = self.plan.and_then(|plan| plan.profile.as_deref());
        let run = self.task().and_then(|task| task.run);
        let details = [
            profile.map(|name| code(&clip_to(name, 100))),
            self.verdict
                .map(|word| format!("the job's verdict: `{word}`")),
            self.conversation
                .zip(run)
                .map(|(on, run)| link_to_run(on, run)),
        ];
        footer(self.outcome.name(), details.into_iter().flatten())
    }

    /// The blocks share `room`, and the earlier one has the first claim to two thirds of it.
    fn job_words(&self, room: usize) -> JobWords {
        let Some(job) = &self.job_report else {
            return JobWords::default();
        };
        let question = job.quoted_question(room * 2 / 3).unwrap_or_default();
        let room = room.saturating_sub(question.len());
        let summary = job.summary(room * 2 / 3);
        let report = job.report(room.saturating_sub(summary.as_ref().map_or(0, String::len)));
        let titled = |title: &str, quote: String| format!("#### {title}\n\n{quote}");
        let (summary, log) = match (summary, report) {
            // The agent's "all done" must not stand above a red gate.
            (Some(summary), Some(report)) if self.outcome == Outcome::NoPatch => (
                titled("The job's report", report),
                folded("The agent's summary", &summary),
            ),
            (Some(summary), report) => (
                titled("The agent's summary", summary),
                folded("The job's report", &report.unwrap_or_default()),
            ),
            (None, Some(report)) => (titled("The job's report", report), String::new()),
            (None, None) => Default::default(),
        };
        JobWords {
            question,
            summary,
            log,
        }
    }

    fn thread_list(&self) -> String {
        if self.threads.is_empty() {
            return String::new();
        }
        let mut items = Vec::new();
        for thread in &self.threads {
            let place = code(&clip(&thread.place()));
            let state = thread.state();
            let mut item = match &thread.url {
                Some(url) => format!("- {place}: {state} ([thread]({url}))\n"),
                None => format!("- The thread {}: {state}\n", code(&clip(&thread.id))),
            };
            for line in thread.unposted.iter().flat_map(|quote| quote.lines()) {
                item += &format!("  {line}\n");
            }
            items.push(item);
        }
        format!("#### Review threads\n\n{}", rows(&items, MAX_THREADS_BYTES))
    }

    fn notes(&self) -> String {
        let mut notes = String::new();
        if self.is_no_longer_needed() {
            notes += "**This change is no longer needed:** the latest run changed nothing on the base branch. You can close this pull request.\n";
        }
        if self.outcome == Outcome::NeedsHuman {
            notes += match self.plan.and_then(|plan| plan.destination.issue()) {
                Some(_) => {
                    "To go on, somebody with write access comments `/fix` with the answer, or answers and labels the issue anew.\n"
                }
                None => {
                    "To go on, somebody with write access comments `/fix`, followed by the answer.\n"
                }
            };
        }
        if let Some(pull) = &self.pull_request
            && Some(pull.number) != self.conversation.map(|own| own.number)
        {
            notes += &format!("The fix is in #{}.\n", pull.number);
        }
        if let Some(login) = &self.approved_by
            && self.commit.is_some()
        {
            notes += &format!("{} approved this patch.\n", code(&clip(login)));
        }
        if !self.unlocked.is_empty() {
            let (shown, more) = first(&self.unlocked, MAX_PATHS);
            let name = |one: &UnlockView| {
                format!(
                    "{} ({})",
                    code(&clip_to(&one.path, 120)),
                    code(&clip_to(&one.class, 30))
                )
            };
            let names = Vec::from_iter(shown.iter().map(name).chain(more));
            notes += &format!(
                "Protected, but unlocked by what the pull request changes: {}.\n",
                names.join(", ")
            );
        }
        if let (Some(head), Some(base)) = (self.replayed_onto, self.base) {
            let head = head.short();
            let base = base.short();
            notes += &format!(
                "The branch moved to {head} meanwhile. The fix was merged onto that and judged again, but **the gate saw the older head**, {base}.\n"
            );
        }
        if let Some(parent) = self.merge.map(CommitId::short) {
            notes += &format!(
                "This merges {parent}. Only what differs from the publisher's own merge is counted.\n"
            );
        }
        if let Some(plan) = self.plan
            && let Some(task) = self.task()
        {
            let failures = self.outcome.failures_after(task.start.failures);
            if failures >= plan.policy.feedback.max_failures.get() {
                let rounds = count(failures as usize, "round");
                notes += &format!(
                    "**{rounds} in a row failed.** Only a person's `/fix` starts another.\n"
                );
            } else if matches!(self.outcome, Outcome::NoPatch | Outcome::Stale) {
                notes += "The feedback is still open. Somebody with write access can comment `/fix` for another try.\n";
            }
        }
        notes
    }

    fn finding_list(&self) -> String {
        let item = |label: &str, message: &str, hint: &str| {
            let message = sentence(&clip(message));
            let hint = sentence(&clip(hint));
            format!("- {label}: {message}\n  → {hint}\n")
        };
        let mut items = Vec::new();
        if let Some(error) = &self.error {
            items.push(item(
                "**error**",
                &error.message,
                &error.hint.for_a_workflow,
            ));
        }
        for like in groups(&self.findings) {
            let [finding, others @ ..] = &like[..] else {
                continue;
            };
            let mut label = format!("**{} `{}`**", finding.severity(), finding.rule);
            let paths = like.iter().flat_map(|one| &one.path).take(MAX_PATHS);
            let paths = Vec::from_iter(paths.map(|path| code(&clip_to(path, 200))));
            if !paths.is_empty() {
                label += &format!(" in {}", paths.join(", "));
            }
            if like.len() > MAX_PATHS {
                label += &format!(" and {} more", like.len() - MAX_PATHS);
            }
            let mut hint = match &finding.permit {
                Some(permit) => format!("To permit it from now on, put {permit}."),
                None => finding.hint.for_a_workflow.to_string(),
            };
            if others.iter().any(|other| *other.hint != *finding.hint) {
                hint += " That is for the first of them.";
            }
            items.push(item(&label, &finding.message, &hint));
        }
        for warning in &self.warnings {
            items.push(item(
                "**warning**",
                &warning.message,
                &warning.hint.for_a_workflow,
            ));
        }
        rows(&items, MAX_FINDINGS_BYTES)
    }

    fn check_list(&self) -> String {
        let mut text = String::new();
        for (mark, title) in [
            (Mark::Failed, "Failed"),
            (Mark::Warned, "Warned"),
            (Mark::Passed, "Passed"),
            (Mark::Off, "Turned off"),
        ] {
            let checks = self.checks.iter().filter(|check| check.mark == mark);
            let names: Vec<_> = checks.map(|check| format!("`{}`", check.name)).collect();
            if !names.is_empty() {
                text += &format!("- {title}: {}\n", names.join(", "));
            }
        }
        if let Some(source) = &self.policy_source {
            text += &format!("- Policy: {}\n", markdown::plain(&clip(source)));
        }
        if !self.has_footprint {
            text += "- No footprint is set, so every path is inside it.\n";
        }
        text
    }

    fn file_table(&self) -> String {
        let row = |file: &FileView| {
            let paths = file.old_path.iter().chain([&file.path]);
            let names: Vec<_> = paths.map(|path| cell(&code(&clip(path)))).collect();
            let lines = if file.binary {
                "binary".into()
            } else {
                format!("+{} −{}", file.added, file.deleted)
            };
            format!("| {} | {} | {lines} |\n", names.join(" → "), file.status)
        };
        let files: Vec<_> = self.changes.iter().map(row).collect();
        "| File | Change | Lines |\n| --- | --- | ---: |\n".to_owned()
            + &rows(&files, MAX_TABLE_BYTES)
    }

    fn budget_table(&self) -> String {
        let mut text = "| Budget | Used | Allowed |\n| --- | ---: | ---: |\n".to_owned();
        for budget in &self.budgets {
            let used = if budget.is_exceeded() {
                format!("**{}, over**", budget.used)
            } else {
                budget.used.to_string()
            };
            text += &format!("| {} | {used} | {} |\n", budget.name, budget.allowed);
        }
        text
    }

    fn round_table(&self) -> String {
        if self.rounds.is_empty() {
            return String::new();
        }
        let mut lines = Vec::new();
        for (number, round) in (1..).zip(&self.rounds) {
            let commit = round.commit.short();
            let net = round.net_lines;
            let tests = round.test_net_lines;
            lines.push(format!("| {number} | {commit} | {net} | {tests} |\n"));
        }
        let commit = self.commit.map_or("not pushed".into(), CommitId::short);
        let net = self.growth.net_lines.max(0);
        let tests = self.growth.test_net_lines.max(0);
        lines.push(format!("| this one | {commit} | {net} | {tests} |\n"));
        let lines = rows(&lines, MAX_TABLE_BYTES);
        format!("| Round | Commit | Net lines | In tests |\n| --- | --- | ---: | ---: |\n{lines}")
    }

    fn advisory(&self) -> String {
        match self.job_report.as_ref().and_then(JobReport::verdict) {
            Some(verdict) if verdict.is_of_gates() => format!("{ADVISORY}\n"),
            _ => String::new(),
        }
    }
}

/// Findings that differ only in their path, in the order of their first.
fn groups(findings: &[FindingView]) -> Vec<Vec<&FindingView>> {
    let mut groups = Vec::<Vec<_>>::new();
    let mut places = BTreeMap::new();
    for finding in findings {
        let key = (finding.rule, finding.level, &*finding.message);
        let place = *places.entry(key).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(finding);
    }
    groups
}

/// The one live closing keyword in it is ours.
pub fn pull_request_body(issue: Option<IssueNumber>, inputs: &Inputs) -> String {
    let report = JobReport::of(inputs)
        .and_then(|job| {
            job.summary(MAX_JOB_BYTES)
                .or_else(|| job.report(MAX_JOB_BYTES))
        })
        .unwrap_or_default();
    let purpose = match issue {
        Some(number) => format!("Closes #{number}"),
        None => "Each run replaces this branch's commit and this text, until somebody else pushes to it.".into(),
    };
    let verdict = inputs.artifact.and_then(|artifact| artifact.verdict);
    let advisory = match verdict {
        Some(verdict) if verdict.is_of_gates() => format!(" {ADVISORY}"),
        _ => String::new(),
    };
    format!(
        "{PULL_MARKER}\n{report}\n{purpose}\n\nAn automated fix, checked and pushed by patchgate.{advisory}\n"
    )
}

/// Nothing, if `body` is empty.
pub(super) fn folded(title: &str, body: &str) -> String {
    match body.trim() {
        "" => String::new(),
        body => format!("<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>\n"),
    }
}

fn clip(text: &str) -> String {
    clip_to(text, MAX_TEXT_CHARS)
}

fn clip_to(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// As many rows as fit in `cap` bytes, and a note on the rest.
fn rows(rows: &[String], cap: usize) -> String {
    let mut size = 0;
    let fitting = rows.iter().take_while(|row| {
        size += row.len();
        size <= cap
    });
    match first(rows, fitting.count()) {
        (shown, Some(more)) => format!("{}\n… {more}.\n", shown.concat()),
        (shown, None) => shown.concat(),
    }
}
