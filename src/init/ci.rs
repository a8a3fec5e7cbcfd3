//! The repository's CI, whose end wakes review-address.

use std::path::Path;

use crate::lint::{self, WORKFLOWS, Workflow};

/// Those that cannot be read are left to the lint.
pub fn workflows(root: &Path) -> Vec<std::rc::Rc<Workflow>> {
    let files = lint::files(&root.join(WORKFLOWS)).unwrap_or_default();
    Vec::from_iter(files.iter().filter_map(|file| Workflow::read(file).ok()))
}

/// Whether it can check a pull request's head, and is not one of ours.
pub fn is_ci(workflow: &Workflow) -> bool {
    let jobs = workflow.root.pairs_of("jobs").iter();
    let lists = jobs.filter_map(|(_, job)| job.get("steps"));
    let is_ours = lists
        .flat_map(|steps| steps.items())
        .filter_map(|step| step.get("with"))
        .any(|inputs| inputs.text_of("command") == "execute");
    let filters = |key| workflow.root.at(&["on", "push", key]).is_some();
    let is_for_tags = filters("tags") && !filters("branches") && !filters("branches-ignore");
    !is_ours
        && (workflow.has_any_trigger(&["pull_request"])
            || workflow.has_any_trigger(&["push"]) && !is_for_tags)
}

/// Its entry under `workflow_run.workflows`. GitHub reads that as a pattern, and rejects a bare `C++`.
pub fn entry(workflow: &Workflow) -> String {
    let file = workflow.file.file_name().unwrap_or_default();
    let name = match workflow.root.text_of("name") {
        "" => format!("{WORKFLOWS}/{}", file.display()),
        name => name.into(),
    };
    let escaped = |name: String, sign| name.replace(sign, &format!("\\{sign}"));
    r"\*?+![]".chars().fold(name, escaped)
}

/// A clone knows its origin's. Elsewhere the usual names stand in, and the job's `if` picks the right one.
pub fn default_branches(root: &Path) -> Vec<String> {
    let head = std::fs::read_to_string(root.join(".git/refs/remotes/origin/HEAD"));
    let head = head.unwrap_or_default();
    match head.trim().strip_prefix("ref: refs/remotes/origin/") {
        Some(name) => vec![name.into()],
        None => vec!["main".into(), "master".into()],
    }
}
