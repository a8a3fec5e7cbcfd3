//! The jobs of the split as plain values, for `doctor` to compare with a repository's settings.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Contract;
use crate::lint::jobs::secret_names;
use crate::lint::roles::Use;
use crate::lint::yaml::Node;

/// A job that starts patchgate, or holds the push secret beside one that does.
#[derive(Default)]
pub struct SplitJob {
    /// The name of the workflow file that starts the run.
    pub file: String,
    triggers: Vec<String>,
    pub environment: Option<String>,
    pub cache_mode: Option<String>,
    pub executes: bool,
    pub uses_command_line: bool,
    /// Each `uses` of the Action.
    pub actions: Vec<String>,
    /// Those of the Action's steps that have a value, with their names in lower case.
    inputs: Vec<(String, String)>,
    /// These three are in upper case, and without the job's own token.
    pub secrets: BTreeSet<String>,
    pub push_secrets: BTreeSet<String>,
    /// Without these, the job still suggests the fix, or pushes it with its own token.
    pub optional_secrets: BTreeSet<String>,
    pub has_own_token: bool,
    /// Those that its condition compares the event's label with.
    pub labels: Vec<String>,
}

impl SplitJob {
    pub fn input(&self, name: &str) -> Option<&str> {
        let (_, value) = self.inputs.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// Whether this job says what the commit is like: it plans, or publishes without a plan.
    pub fn decides(&self) -> bool {
        let runs = |command: &str| {
            let mut inputs = self.inputs.iter();
            inputs.any(|(name, value)| name == "command" && value.eq_ignore_ascii_case(command))
        };
        runs("plan") || runs("publish") && self.input("plan").is_none()
    }

    pub fn has_trigger(&self, event: &str) -> bool {
        self.triggers.iter().any(|trigger| trigger == event)
    }
}

impl Contract<'_> {
    pub fn split_jobs(&self) -> Vec<SplitJob> {
        self.indexes()
            .filter(|index| !self.calls[*index].is_empty() || self.is_trusted(*index))
            .map(|index| self.split_job(index))
            .collect()
    }

    fn split_job(&self, index: usize) -> SplitJob {
        let job = &self.jobs.all[index];
        let text = |node: &Rc<Node>| self.jobs.text_as_called(index, node);
        let in_upper_case = |name: String| (name != "github_token").then(|| name.to_uppercase());
        let file = job.entry.file.file_name().unwrap_or_default();
        let environment = job.node.get("environment");
        let cache_mode = self.jobs.callers(index).find_map(|job| {
            let of_workflow = job.workflow.root.get("cache-mode");
            job.node.get("cache-mode").or(of_workflow)
        });
        let secrets = secret_names(self.sources(index));
        let push_secrets = secrets.intersection(&self.push_secrets).cloned();
        let mut found = SplitJob {
            file: file.to_string_lossy().into(),
            triggers: job.entry.triggers().into_iter().map(String::from).collect(),
            environment: environment.and_then(|node| text(node.get("name").unwrap_or(node))),
            cache_mode: cache_mode.and_then(text),
            executes: self.has(index, Use::Execute),
            push_secrets: push_secrets.filter_map(in_upper_case).collect(),
            secrets: secrets.into_iter().filter_map(in_upper_case).collect(),
            labels: labels_in(job.node.text_of("if")),
            ..SplitJob::default()
        };
        for call in &self.calls[index] {
            found.uses_command_line |= call.action.is_none();
            found.actions.extend(call.action.clone());
            for (name, value) in &call.inputs {
                let input = text(value).map(|value| (name.clone(), value));
                found.inputs.extend(input);
            }
            let Some(token) = call.inputs.get("token") else {
                continue;
            };
            let own = ["github.token", "secrets.github_token"];
            found.has_own_token |= own
                .iter()
                .any(|name| token.text().to_lowercase().contains(name));
            let suggests =
                found.input("on-unpushable") == Some("suggest") && found.input("task").is_none();
            if suggests || found.has_own_token {
                let names = secret_names(self.jobs.sources(index, token));
                let names = names.into_iter().filter_map(in_upper_case);
                found.optional_secrets.extend(names);
            }
        }
        found
    }
}

fn labels_in(condition: &str) -> Vec<String> {
    let compared = condition.split("label.name == '").skip(1);
    let names = compared.filter_map(|rest| rest.split_once('\''));
    names.map(|(name, _)| name.into()).collect()
}
