//! The repository's CI, whose end wakes review-address.

use std::path::Path;

use crate::lint::{self, WORKFLOWS, Workflow};

/// Those that cannot be read are left to the lint.
pub fn workflows(root: &Path) -> Vec<std::rc::Rc<Workflow>> {
    let files = lint::files(&root.join(WORKFLOWS)).unwrap_or_default();
    Vec::from_iter(files.iter().filter_map(|file| Workflow::read(file).ok()))
}

/// The `uses` of the step that runs one of our commands, under whatever name the Action has.
pub fn action_in(workflow: &Workflow) -> Option<String> {
    let jobs = workflow.root.pairs_of("jobs").iter();
    let lists = jobs.filter_map(|(_, job)| job.get("steps"));
    let step = lists.flat_map(|steps| steps.items()).find(|step| {
        step.get("with")
            .is_some_and(|inputs| match inputs.text_of("command") {
                "execute" => true,
                "publish" => inputs.get("plan").is_some(),
                _ => false,
            })
    })?;
    Some(step.text_of("uses").into())
}

/// Whether it can check a pull request's head, and is not one of ours.
pub fn is_ci(workflow: &Workflow) -> bool {
    let filters = |key| workflow.root.at(&["on", "push", key]).is_some();
    let is_for_tags = filters("tags") && !filters("branches") && !filters("branches-ignore");
    action_in(workflow).is_none()
        && (workflow.has_any_trigger(&["pull_request"])
            || workflow.has_any_trigger(&["push"]) && !is_for_tags)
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
