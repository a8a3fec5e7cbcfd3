//! What `init` leaves to the user: the commands, the label, and the right to open a pull request.

use std::collections::BTreeSet;

use super::Case;
use super::report::{Finding, Topic};
use crate::init::FILL_IN;
use crate::lint::SplitJob;

const COMMANDS: Topic = Topic("commands");
const LABEL: Topic = Topic("label");
const MODE: Topic = Topic("mode");

pub fn check(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::from_iter(case.jobs.iter().filter_map(commands));
    let labels = BTreeSet::from_iter(case.jobs.iter().flat_map(|job| &job.labels));
    findings.extend(labels.into_iter().map(|name| label(case, name)));
    findings
}

fn commands(job: &SplitJob) -> Option<Finding> {
    let file = &job.file;
    if job.input("run").is_some_and(|run| run.contains(FILL_IN)) {
        let message = format!("{file}: `run` is still the placeholder, which only fails");
        return Some(COMMANDS.problem(message, "Put your command in its place."));
    }
    // A formatter should still help a pull request whose tests fail.
    let needs_gate = job.executes && !job.uses_command_line && !job.has_trigger("pull_request");
    (needs_gate && job.input("gate").is_none()).then(|| {
        COMMANDS.warning(
            format!("{file}: there is no gate, so fixes are pushed untested"),
            "Put your test command in `gate`, in the execute job.",
        )
    })
}

fn label(case: &Case, name: &str) -> Finding {
    match case.settings.has_label(name) {
        Ok(true) => LABEL.ok(format!("`{name}` exists")),
        Ok(false) => LABEL
            .warning(format!("the label `{name}` does not exist"), "Create it.")
            .run(case.gh.create_label(name)),
        Err(failure) => LABEL.unseen(&format!("the label `{name}`"), &failure),
    }
}

/// Says whose token pushes. `is_stored` tells whether a push secret is set.
pub fn mode(case: &Case, is_stored: bool) -> Vec<Finding> {
    if is_stored {
        return vec![MODE.ok("a stored secret pushes, so CI starts at once")];
    }
    let mut own = case.jobs.iter().filter(|job| job.has_own_token).peekable();
    if own.peek().is_none() {
        return Vec::new();
    }
    let mut findings = vec![MODE.ok(
        "the jobs push with their own token, so GitHub holds CI for a click, and forks get suggestions",
    )];
    if own.any(|job| job.has_trigger("issues") || job.input("new-pr").is_some()) {
        findings.push(match case.settings.lets_jobs_open_pulls() {
            Ok(true) => MODE.ok("a job's own token may open pull requests"),
            Ok(false) => MODE
                .problem(
                    "a job's own token may not open pull requests",
                    "Allow that in Settings > Actions > General, or store PATCHGATE_TOKEN.",
                )
                .run(case.gh.allow_pull_requests()),
            Err(failure) => MODE.unseen("whether a job may open pull requests", &failure),
        });
    }
    findings
}
