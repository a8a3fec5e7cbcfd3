//! Finding the jobs of the split by their use of the Action or the command line.

use std::collections::BTreeMap;
use std::rc::Rc;

use patchgate_core::policy::Policy;

use super::jobs::{Workflow, WorkflowJob, local_path, passed_value};
use super::yaml::Node;
use super::{expression, shell};

/// Composite actions that wrap each other are followed this far.
const MAX_DEPTH: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Plan,
    Execute,
    Publish,
    /// The Action, with a command that is computed.
    Unknown,
}

/// One start of patchgate in a job.
pub struct Call {
    pub line: usize,
    /// `None` for the Action's `check`, `lint` and `wake`.
    pub role: Option<Use>,
    /// The `uses` of the Action. `None` for the command line.
    pub action: Option<String>,
    /// By their names in lower case. What a composite action only passes on is its caller's value.
    pub inputs: BTreeMap<String, Rc<Node>>,
}

/// `owner/repo` of a `uses`, with any path, in lower case.
pub fn action_name(uses: &str) -> String {
    uses.trim()
        .split('@')
        .next()
        .unwrap_or_default()
        .to_lowercase()
}

/// Whether a list in the policy names this `uses`, with or without its ref.
pub fn is_listed(list: &[String], uses: &str) -> bool {
    list.iter().any(|entry| {
        entry.eq_ignore_ascii_case(uses.trim()) || entry.to_lowercase() == action_name(uses)
    })
}

pub fn is_our_action(uses: &str, policy: &Policy) -> bool {
    let named = action_name(uses)
        .split('/')
        .nth(1)
        .is_some_and(|repo| matches!(repo, "patchgate" | "patchgate-action"));
    named && local_path(uses).is_none() || is_listed(&policy.lint.actions, uses)
}

pub fn is_our_program(word: &str) -> bool {
    word.rsplit('/').next().is_some_and(|name| {
        name.trim_matches(['$', '{', '}'])
            .eq_ignore_ascii_case("patchgate")
    })
}

pub fn calls(job: &WorkflowJob, policy: &Policy) -> Vec<Call> {
    job.steps()
        .iter()
        .flat_map(|step| of_step(step, &job.workflow, policy, 0))
        .collect()
}

/// The artifact of the job that executes at `line`, and where it is named. `None` if each job may compute its own.
pub fn artifact_name(job: &WorkflowJob, line: usize) -> Option<(usize, String)> {
    let (step, uses) = job.steps().iter().find_map(|step| {
        let uses = step.get("uses")?;
        let is_later_upload =
            uses.line > line && action_name(uses.text()) == "actions/upload-artifact";
        (uses.line == line || is_later_upload).then_some((step, uses))
    })?;
    let (input, default) = if uses.line == line {
        ("artifact-name", "patchgate")
    } else {
        ("name", "artifact")
    };
    let name = step
        .at(&["with", input])
        .map_or(default, |name| name.text().trim());
    let is_same_for_all =
        expression::references(name, false)
            .iter()
            .all(|reference| match reference.parts()[..] {
                ["github", "job"] => false,
                ["github" | "vars", ..] => true,
                _ => false,
            });
    is_same_for_all.then(|| (uses.line, name.to_lowercase()))
}

fn of_step(step: &Node, workflow: &Workflow, policy: &Policy, depth: usize) -> Vec<Call> {
    if let Some(script) = step.get("run") {
        let commands = shell::commands_or_lines(script.text())
            .into_iter()
            .filter(|command| !matches!(command.program(), "echo" | "printf"));
        // Words are split again, so that `sh -c "patchgate publish"` is seen too.
        let of_command = |command: shell::Simple| {
            let ours = is_our_program(command.program());
            let is_shell = command
                .words
                .iter()
                .any(|word| word == "eval" || word.ends_with("sh"));
            let words = command
                .words
                .iter()
                .flat_map(|word| word.split(|c: char| is_shell && c.is_whitespace()));
            let words: Vec<_> = words
                .take(if ours { 2 } else { usize::MAX })
                .filter(|word| !matches!(*word, "--" | ""))
                .collect();
            let found = words
                .windows(2)
                .filter(|pair| is_our_program(pair[0]))
                .filter_map(|pair| of_word(pair[1]));
            found
                .map(|role| Call {
                    line: script.line_below(command.line),
                    role: Some(role),
                    action: None,
                    inputs: BTreeMap::new(),
                })
                .collect::<Vec<_>>()
        };
        return commands.flat_map(of_command).collect();
    }
    let Some(uses) = step.get("uses") else {
        return Vec::new();
    };
    let folder = local_path(uses.text()).map(|path| workflow.repository().join(path));
    let local = folder.and_then(|folder| {
        ["action.yml", "action.yaml"]
            .iter()
            .find_map(|name| Workflow::read(&folder.join(name)).ok())
    });
    let is_local_copy = local
        .as_ref()
        .is_some_and(|action| action.root.text_of("name") == "patchgate");
    if is_our_action(uses.text(), policy) || is_local_copy {
        let command = step
            .at(&["with", "command"])
            .map(|command| command.text().trim().to_lowercase())
            .unwrap_or_default();
        let role = of_word(&command)
            .or((!matches!(command.as_str(), "check" | "lint" | "wake")).then_some(Use::Unknown));
        let inputs = step.pairs_of("with").iter();
        let inputs = inputs.map(|(name, value)| (name.text().to_lowercase(), value.clone()));
        return vec![Call {
            line: uses.line,
            role,
            action: Some(uses.text().trim().into()),
            inputs: inputs.collect(),
        }];
    }
    if depth >= MAX_DEPTH {
        return Vec::new();
    }
    let steps = local
        .as_ref()
        .and_then(|action| action.root.at(&["runs", "steps"]));
    let inner = steps
        .into_iter()
        .flat_map(|steps| steps.items())
        .flat_map(|step| of_step(step, workflow, policy, depth + 1));
    let declared = local.as_ref().and_then(|action| action.root.get("inputs"));
    let as_called = |(name, value)| Some((name, passed_value(&value, step, declared)?));
    inner
        .map(|call| Call {
            line: uses.line,
            inputs: call.inputs.into_iter().filter_map(as_called).collect(),
            ..call
        })
        .collect()
}

fn of_word(word: &str) -> Option<Use> {
    match word {
        // Like `plan`, `finish` holds a token and reads no artifact.
        "plan" | "finish" => Some(Use::Plan),
        "execute" => Some(Use::Execute),
        "publish" => Some(Use::Publish),
        _ => None,
    }
}
