//! How the workflows use patchgate: which jobs, with which inputs, environments and secrets.

use std::collections::BTreeSet;
use std::rc::Rc;

use patchgate_core::policy::Policy;
use patchgate_round::variables::{KEY_VARIABLE, TOKEN_VARIABLE};

use crate::lint::yaml::Node;

/// Inputs and variables whose secret can push or sign.
const PUSH_KEYS: [&str; 5] = [
    "token",
    "private-key",
    "signing-key",
    TOKEN_VARIABLE,
    KEY_VARIABLE,
];
const COMMANDS: [&str; 4] = ["plan", "execute", "publish", "finish"];

pub struct Job {
    pub file: String,
    workflow: Rc<Node>,
    node: Rc<Node>,
    /// The steps that use the Action.
    steps: Vec<Rc<Node>>,
}

/// The jobs of a workflow that use the Action or the command line.
pub fn jobs(file: &str, workflow: &Rc<Node>, policy: &Policy) -> Vec<Job> {
    let all = workflow.get("jobs").map_or(&[][..], |jobs| jobs.pairs());
    let mut found = Vec::new();
    for (_, node) in all {
        let ours = steps_of(node).iter().filter(|step| is_action(step, policy));
        let steps = Vec::from_iter(ours.cloned());
        if !steps.is_empty() || steps_of(node).iter().any(|step| is_command_line(step)) {
            found.push(Job {
                file: file.into(),
                workflow: workflow.clone(),
                node: node.clone(),
                steps,
            });
        }
    }
    found
}

pub fn steps_of(job: &Node) -> &[Rc<Node>] {
    job.get("steps").map_or(&[], |steps| steps.items())
}

pub fn text_at<'a>(node: &'a Node, path: &[&str]) -> Option<&'a str> {
    Some(node.at(path)?.text().trim()).filter(|text| !text.is_empty())
}

/// Only a run can tell the value of such a text.
pub fn is_computed(text: &str) -> bool {
    text.contains("${{")
}

fn is_action(step: &Node, policy: &Policy) -> bool {
    let uses = text_at(step, &["uses"]).unwrap_or_default().to_lowercase();
    let name = uses.split('@').next().unwrap_or_default();
    let mut listed = policy.lint.actions.iter().map(|one| one.to_lowercase());
    matches!(
        name.split('/').nth(1),
        Some("patchgate" | "patchgate-action")
    ) || listed.any(|one| one == name || one == uses)
}

fn is_command_line(step: &Node) -> bool {
    let script = text_at(step, &["run"]).unwrap_or_default();
    let is_run = |command| script.contains(&format!("patchgate {command}"));
    COMMANDS.into_iter().any(is_run)
}

impl Job {
    /// Each `uses` of the Action.
    pub fn actions(&self) -> impl Iterator<Item = &str> {
        self.steps
            .iter()
            .filter_map(|step| text_at(step, &["uses"]))
    }

    pub fn inputs(&self, name: &str) -> Vec<&str> {
        let steps = self.steps.iter();
        steps
            .filter_map(|step| text_at(step, &["with", name]))
            .collect()
    }

    pub fn input(&self, name: &str) -> Option<&str> {
        self.inputs(name).first().copied()
    }

    /// Whether this job says what the commit is like: it plans, or publishes without a plan.
    pub fn decides(&self) -> bool {
        let commands = self.inputs("command");
        commands.contains(&"plan") || commands.contains(&"publish") && self.input("plan").is_none()
    }

    pub fn uses_command_line(&self) -> bool {
        steps_of(&self.node)
            .iter()
            .any(|step| is_command_line(step))
    }

    pub fn has_trigger(&self, event: &str) -> bool {
        let triggers = self.workflow.get("on");
        triggers.is_some_and(|triggers| triggers.names().contains(&event))
    }

    /// On events other than these, the cache is read-only by default, or the pull request's own.
    pub fn can_poison_cache(&self) -> bool {
        let events = [
            "push",
            "schedule",
            "workflow_dispatch",
            "repository_dispatch",
            "delete",
            "registry_package",
            "page_build",
        ];
        let mode =
            text_at(&self.node, &["cache-mode"]).or(text_at(&self.workflow, &["cache-mode"]));
        let may_write = match mode {
            Some(mode) => !matches!(mode, "read" | "none"),
            None => events.iter().any(|event| self.has_trigger(event)),
        };
        may_write && self.inputs("command").contains(&"execute")
    }

    pub fn environment(&self) -> Option<&str> {
        text_at(&self.node, &["environment", "name"]).or(text_at(&self.node, &["environment"]))
    }

    /// Without its secret, such a job still suggests the fix. The step for an App's token would fail.
    pub fn works_without_token(&self) -> bool {
        let token = self.input("token").unwrap_or_default();
        self.input("on-unpushable") == Some("suggest") && !secrets_in(token).is_empty()
    }

    /// In upper case, without the job's own token.
    pub fn secrets(&self) -> BTreeSet<String> {
        let parts = self.workflow.get("env").into_iter().chain([&self.node]);
        let texts = parts.flat_map(|part| part.texts());
        texts
            .flat_map(|(node, _)| secrets_in(node.text()))
            .collect()
    }

    pub fn push_secrets(&self) -> BTreeSet<String> {
        let holders = steps_of(&self.node)
            .iter()
            .chain([&self.node, &self.workflow]);
        let maps = holders.flat_map(|node| [node.get("with"), node.get("env")]);
        let values = maps
            .flatten()
            .flat_map(|map| PUSH_KEYS.iter().filter_map(|key| map.get(key)));
        values.flat_map(|value| secrets_in(value.text())).collect()
    }
}

/// The names in `secrets.NAME` and `secrets['NAME']`, inside `${{ }}`.
fn secrets_in(text: &str) -> Vec<String> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let mut names = Vec::new();
    for rest in text.to_uppercase().split("${{").skip(1) {
        let expression = rest
            .split("}}")
            .next()
            .unwrap_or_default()
            .replace("['", ".");
        let paths = expression.split(|c| !is_in_name(c) && c != '.' && c != '-');
        let found = paths.filter_map(|path| path.strip_prefix("SECRETS."));
        names.extend(
            found
                .filter(|name| *name != "GITHUB_TOKEN")
                .map(String::from),
        );
    }
    names
}
