//! The inputs that run an agent, and the key that they keep from the branch.

use clap::ValueEnum;

use super::Contract;
use crate::agent::Agent;
use crate::lint::jobs::{Source, secret_names};
use crate::lint::roles::Use;

/// Each starts untrusted code, or is a secret for it.
const INPUTS: [&str; 3] = ["agent", "agent-key", "setup"];

impl Contract<'_> {
    pub(super) fn check_agent_inputs(&mut self, index: usize) {
        let job = &self.jobs.all[index];
        let mut found = Vec::new();
        for call in &self.calls[index] {
            if let Some(agent) = call.inputs.get("agent")
                && let Some(name) = self.jobs.text_as_called(index, agent)
                && !name.contains("${{")
                && Agent::from_str(&name, false).is_err()
            {
                let message = format!("there is no agent `{name}`");
                let fix = "Name codex, claude, gemini or qwen. For another agent, use `run`.";
                found.push(job.error("unknown-agent", call.line, &message, fix));
            }
            if call.role != Some(Use::Execute) {
                for name in INPUTS
                    .iter()
                    .filter(|name| call.inputs.contains_key(**name))
                {
                    let message =
                        format!("`{name}` is for untrusted code, and this step is not `execute`");
                    let fix = "Move it to the step with `command: execute`.";
                    found.push(job.error("both-roles", call.line, &message, fix));
                }
            } else if let Some(key) = call.inputs.get("agent-key") {
                let names = secret_names(self.jobs.sources(index, key));
                let is_key_input = |line| {
                    let mut keys = self.calls[index]
                        .iter()
                        .filter_map(|call| call.inputs.get("agent-key"));
                    keys.any(|key| {
                        self.jobs
                            .sources(index, key)
                            .iter()
                            .any(|(at, _)| *at == line)
                    })
                };
                for (line, source) in self.sources(index) {
                    if let Source::Secret(name) = source
                        && names.contains(&name)
                        && !is_key_input(line)
                    {
                        let message = format!(
                            "the model's key {} is also used outside `agent-key`, where no proxy keeps it",
                            name.to_uppercase()
                        );
                        let fix = "Give it as `agent-key` alone.";
                        found.push(job.error("agent-key", line, &message, fix).into_warning());
                    }
                }
            } else if call.inputs.contains_key("agent") {
                let fix = "Add `agent-key`, with the secret that holds the model's key.";
                found.push(job.error("agent-key", call.line, "the agent has no key", fix));
            }
        }
        self.findings.extend(found);
    }
}
