//! Jobs outside the split that do what it is there to prevent: run a pull request's code, or an agent.
//!
//! Unlike the check of a trusted job, this looks for known signs. What it does not know, it passes.

use super::expression;
use super::jobs::{Jobs, WorkflowJob, local_path};
use super::roles::action_name;
use super::shell::{self, Simple};
use super::trusted::{PROGRAMS, PULL_EVENTS};
use super::yaml::Node;

const AGENT_ACTIONS: &[&str] = &[
    "anthropics/claude-code-action",
    "anthropics/claude-code-base-action",
    "openai/codex-action",
    "google-github-actions/run-gemini-cli",
    "sst/opencode/github",
    "anomalyco/opencode/github",
];
const AGENT_PROGRAMS: &[&str] = &[
    "claude",
    "codex",
    "gemini",
    "qwen",
    "copilot",
    "aider",
    "opencode",
    "cursor-agent",
];
const AGENT_PACKAGES: &[&str] = &[
    "@anthropic-ai/claude-code",
    "@openai/codex",
    "@google/gemini-cli",
    "@qwen-code/qwen-code",
    "@github/copilot",
];
/// These read the checkout and run none of it.
const READERS: &[&str] = &[
    "git", "gh", "jq", "grep", "cat", "head", "tail", "wc", "sort", "uniq", "cut", "tr", "ls",
    "cd", "mkdir", "cp", "mv", "rm", "diff", "date", "sleep", "read", "curl", "sed", "awk", "tee",
    "basename", "dirname", "local", "return",
];
/// Inputs and variables that take a token for GitHub itself.
const TOKEN_KEYS: &[&str] = &[
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "github-token",
    "github_token",
    "repo-token",
];
/// Events that give a stranger's pull request the repository's own token.
const PRIVILEGED_EVENTS: &[&str] = &["pull_request_target", "issue_comment", "workflow_run"];

/// The line of the first step that runs such a thing, and what it is. A job that has the push secret
/// gets no benefit of the doubt for an action that is not known.
pub fn untrusted_step(
    jobs: &Jobs,
    index: usize,
    has_push_secret: bool,
) -> Option<(usize, &'static str)> {
    let job = &jobs.all[index];
    let mut has_pull_code = false;
    for step in job.steps() {
        if let Some(uses) = step.get("uses") {
            let name = action_name(uses.text());
            // A copy of our Action may have any name, so its inputs give it away.
            let has = |input| step.at(&["with", input]).is_some();
            if AGENT_ACTIONS.contains(&name.as_str())
                || has("agent-key") && (has("agent") || has("run"))
            {
                return Some((uses.line, "an agent"));
            } else if name == "actions/checkout" {
                has_pull_code |= checks_out_pull(jobs, index, step);
            } else if has_pull_code
                && (runs_checkout(uses.text()) || has_push_secret && !name.starts_with("actions/"))
            {
                return Some((uses.line, "a pull request's code"));
            }
        }
        let Some(script) = step.get("run") else {
            continue;
        };
        for command in shell::commands_or_lines(script.text()) {
            let line = script.line_below(command.line);
            let program = command.program();
            if is_agent(&command) {
                return Some((line, "an agent"));
            } else if switches_to_pull(jobs, index, step, &command) {
                has_pull_code = true;
            } else if has_pull_code && !PROGRAMS.contains(&program) && !READERS.contains(&program) {
                return Some((line, "a pull request's code"));
            }
        }
    }
    None
}

pub fn is_privileged(job: &WorkflowJob) -> bool {
    job.entry.has_any_trigger(PRIVILEGED_EVENTS)
}

/// A token for GitHub that the job gets beside its own. Whether it may write cannot be seen.
pub fn stored_token(job: &WorkflowJob) -> Option<String> {
    for step in job.steps() {
        let action = action_name(step.text_of("uses"));
        // Without a token of ours, Claude's Action fetches one of its own App.
        let logs_in = action == "anthropics/claude-code-action"
            && step.at(&["with", "github_token"]).is_none();
        if logs_in || action.ends_with("github-app-token") {
            return Some("an App's token".into());
        }
        let maps = job.environments(step).chain(step.get("with"));
        let keyed = maps.flat_map(|map| TOKEN_KEYS.iter().filter_map(|key| map.get(key)));
        let of_checkout = step
            .at(&["with", "token"])
            .filter(|_| action == "actions/checkout");
        for value in keyed.chain(of_checkout) {
            for reference in expression::references(value.text(), false) {
                if let ["secrets", name] = reference.parts()[..]
                    && name != "github_token"
                {
                    return Some(format!("the token {}", name.to_uppercase()));
                }
            }
        }
    }
    None
}

/// A local action is the pull request's, and these others run its configuration or its build.
fn runs_checkout(uses: &str) -> bool {
    let name = action_name(uses);
    local_path(uses).is_some()
        || [
            "pre-commit/",
            "cypress-io/",
            "goreleaser/",
            "actions-rs/cargo",
            "wearerequired/lint-action",
            "j178/prek",
            "super-linter/",
            "oxsecurity/",
            "gradle/gradle-build",
            "bahmutov/npm-install",
            "docker/build-push",
        ]
        .iter()
        .any(|start| name.starts_with(start))
}

fn is_agent(command: &Simple) -> bool {
    let is_launcher = matches!(command.program(), "npx" | "bunx" | "pnpx");
    AGENT_PROGRAMS.contains(&command.program())
        || is_launcher
            && command
                .words
                .iter()
                .any(|word| AGENT_PACKAGES.iter().any(|name| word.starts_with(name)))
}

fn checks_out_pull(jobs: &Jobs, index: usize, step: &Node) -> bool {
    let job = &jobs.all[index];
    let triggers = job.entry.triggers();
    let Some(rev) = step
        .at(&["with", "ref"])
        .filter(|rev| !names_own_commit(rev.text()))
    else {
        let is_other_repository = step
            .at(&["with", "repository"])
            .is_some_and(|name| !name.text().contains("${{"));
        return !is_other_repository
            && triggers
                .iter()
                .any(|event| PULL_EVENTS.contains(event) && *event != "merge_group")
            && !jobs.callers(index).any(|job| is_kept_from_pulls(&job.node));
    };
    names_pull(jobs, index, step, rev.text())
}

fn names_own_commit(rev: &str) -> bool {
    expression::sole_reference(rev)
        .is_some_and(|found| matches!(found.parts()[..], ["github", "sha" | "ref"]))
}

/// A release job often shares its file with the tests, and picks its event or its ref in `if`.
fn is_kept_from_pulls(job: &Node) -> bool {
    let condition = job.text_of("if");
    let picks = expression::references(condition, true).iter().any(|found| {
        matches!(
            found.parts()[..],
            ["github", "event_name" | "ref" | "ref_name" | "ref_type"]
        )
    });
    let squeezed = condition.replace(char::is_whitespace, "");
    picks
        && !squeezed.contains("=='pull_request")
        && !squeezed.contains("github.event.pull_request")
}

fn switches_to_pull(jobs: &Jobs, index: usize, step: &Node, command: &Simple) -> bool {
    match &Vec::from_iter(command.words.iter().map(String::as_str))[..] {
        ["gh", "pr", "checkout", ..] => true,
        ["git", "fetch", rest @ ..] => rest.iter().any(|word| word.contains("pull/")),
        [
            "git",
            "checkout" | "switch" | "merge" | "pull" | "reset",
            rest @ ..,
        ] => rest.iter().any(|word| names_pull(jobs, index, step, word)),
        _ => false,
    }
}

/// Whether a revision is a pull request's, as it stands or through a variable or a caller's input.
fn names_pull(jobs: &Jobs, index: usize, step: &Node, text: &str) -> bool {
    let job = &jobs.all[index];
    let is_head = |reference: &expression::Reference| match reference.parts()[..] {
        ["github", "head_ref"]
        | [
            "github",
            "event",
            "pull_request",
            "head" | "merge_commit_sha",
            ..,
        ]
        | [
            "github",
            "event",
            "workflow_run",
            "head_sha" | "head_branch" | "head_commit" | "pull_requests",
            ..,
        ] => true,
        // A comment's event has no head, so an earlier step looks it up.
        ["steps" | "needs", _, "outputs", ..] => is_privileged(job),
        ["inputs", name] => job.caller.is_some_and(|caller| {
            let node = &jobs.all[caller].node;
            node.at(&["with", name])
                .is_some_and(|value| names_pull(jobs, caller, node, value.text()))
        }),
        _ => false,
    };
    let variables = job.environments(step).flat_map(|map| map.pairs());
    let used = variables.filter(|(name, _)| text.contains(name.text()));
    used.map(|(_, value)| value.text())
        .chain([text])
        .any(|text| {
            text.contains("pull/") || expression::references(text, false).iter().any(is_head)
        })
}
