//! Whether the events that start a trusted job can happen, and start only that one.

use std::sync::LazyLock;

use regex::Regex;

use super::Contract;
use crate::lint::jobs::{Workflow, WorkflowJob};
use crate::lint::roles::Use;

/// The words after the slash, in a condition such as `startsWith(github.event.comment.body, '/fix')`.
static COMMAND: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"comment\.body\s*(?:,|==)\s*'(/[^']+)'").ok());

/// A command that a job answers, and where.
struct Answer {
    command: String,
    on_issues: bool,
    on_pulls: bool,
}

impl Contract<'_> {
    /// GitHub says nothing when a name under `workflow_run` fits no workflow.
    pub(super) fn check_awaited_workflows(&mut self, index: usize) {
        let entry = &self.jobs.all[index].entry;
        let Some(list) = entry.root.at(&["on", "workflow_run", "workflows"]) else {
            return;
        };
        // Elsewhere, the other workflows of its repository are not beside it.
        let folder = entry.file.parent().filter(|one| one.ends_with("workflows"));
        let Some(Ok(files)) = folder.map(crate::lint::files) else {
            return;
        };
        let others = files.iter().filter_map(|file| Workflow::read(file).ok());
        let known = Vec::from_iter(others.map(|one| one.pattern().to_lowercase()));
        let mut unknown = list.names();
        unknown.retain(|name| !name.contains('*') && !known.contains(&name.to_lowercase()));
        if unknown.is_empty() {
            return;
        }
        let finding = crate::lint::Diagnostic::error(
            "unknown-workflow",
            &entry.file,
            list.line,
            &format!("no workflow is named `{}`", unknown.join("` or `")),
            "Under `workflow_run.workflows`, give each workflow's `name`, and not its file's.",
        );
        let waits_for_none = unknown.len() == list.names().len();
        self.findings.push(match waits_for_none {
            true => finding,
            false => finding.into_warning(),
        });
    }

    pub(super) fn check_own_command(&mut self, index: usize) {
        let jobs = &self.jobs.all;
        let answer_of = |index: usize| answer(&jobs[index]).filter(|_| self.has(index, Use::Plan));
        let Some(ours) = answer_of(index) else {
            return;
        };
        let overlaps = |theirs: Answer| {
            (ours.on_issues && theirs.on_issues || ours.on_pulls && theirs.on_pulls)
                && (ours.command.starts_with(&theirs.command)
                    || theirs.command.starts_with(&ours.command))
        };
        let mut earlier =
            (0..index).filter(|other| jobs[*other].entry.file != jobs[index].entry.file);
        if let Some(other) = earlier.find(|other| answer_of(*other).is_some_and(overlaps)) {
            let file = jobs[other].entry.file.file_name().unwrap_or_default();
            let message = format!("{} answers `{}` too", file.display(), ours.command);
            let fix = "Delete one of the two, or each comment starts both.";
            self.error(index, "same-command", jobs[index].key.line, &message, fix);
        }
    }
}

fn answer(job: &WorkflowJob) -> Option<Answer> {
    let condition = job.node.text_of("if").to_lowercase();
    let command = COMMAND.as_ref()?.captures(&condition)?.get(1)?;
    let is_for_issues = condition.contains("!github.event.issue.pull_request");
    job.entry
        .has_any_trigger(&["issue_comment"])
        .then(|| Answer {
            command: command.as_str().into(),
            on_issues: is_for_issues || !condition.contains("issue.pull_request"),
            on_pulls: !is_for_issues,
        })
}
