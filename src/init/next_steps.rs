//! What is left to do after `init`, with commands that can be pasted.

use super::paste::Gh;
use super::{Setup, Template};

const TRUSTED: &str = "patchgate";
const AGENT: &str = "patchgate-agent";
const KEY_FILE: &str = "~/patchgate-app.pem";

impl Setup<'_> {
    pub fn next_steps(&self, gh: Gh) -> String {
        let starts = Vec::from_iter(self.templates.iter().map(|one| one.how_to_start()));
        let edits = [self.command_step(), self.gate_step(), self.name_step()];
        let edits = Vec::from_iter(edits.into_iter().flatten()).join("\n");
        let token = format!("{}\n{}", self.token_step(), self.store_step(gh));
        let (needed_token, optional_token) = match self.uses_app {
            true => (Some(token), String::new()),
            false => (None, format!("\n{token}\n")),
        };
        let steps = [
            self.pin_step(),
            Some(edits).filter(|edits| !edits.is_empty()),
            self.agent_step(gh),
            needed_token,
            self.settings_step(gh),
            Some(with_commands(
                &format!(
                    "Commit and push to the default branch, and check the set-up as below. Then {}.",
                    starts.join(", or ")
                ),
                &["PATCHGATE_ADMIN_TOKEN=$(gh auth token) patchgate doctor".into()],
            )),
        ];
        let list: String = (1..)
            .zip(steps.into_iter().flatten())
            .map(|(n, step)| format!("{n}. {}\n", step.replace('\n', "\n   ")))
            .collect();
        format!(
            "\nNext:\n{list}{optional_token}\nTo stop all of it, set the repository variable AUTOFIX_SPLIT_PUBLISH_DISABLED to true.\n"
        )
    }

    /// A new policy has this line already.
    fn name_step(&self) -> Option<String> {
        let name = self.kept_profiles.and(self.action.other_name())?;
        Some(format!(
            "Put `actions = [\"{name}\"]` under [lint] in the policy, or `lint` cannot tell that Action is patchgate."
        ))
    }

    /// What a workflow needs before it can open a pull request.
    fn settings_step(&self, gh: Gh) -> Option<String> {
        let has = |template| self.templates.contains(&template);
        let mut wanted = Vec::new();
        let mut commands = Vec::new();
        if has(Template::IssueAutofix) {
            wanted.push("Make the label.");
            commands.push(gh.create_label("autofix"));
        }
        if !self.uses_app && (has(Template::IssueAutofix) || has(Template::Scheduled)) {
            wanted.push("Let a job's own token open pull requests, unless you store a token.");
            commands.push(gh.allow_pull_requests());
        }
        (!wanted.is_empty()).then(|| with_commands(&wanted.join(" "), &commands))
    }

    fn pin_step(&self) -> Option<String> {
        let action = &self.action;
        if action.is_placeholder() {
            return Some(format!(
                "Replace {action} in the workflows with your copy of the Action, pinned to a commit."
            ));
        }
        (!action.is_pinned()).then(|| "Pin the Action to a commit in the workflows.".into())
    }

    fn token_step(&self) -> String {
        let mut permissions =
            "  Contents: read and write\n  Pull requests: read and write".to_owned();
        if self.templates.contains(&Template::IssueAutofix) {
            permissions += "\n  Issues: read and write";
        }
        if self.uses_app {
            return format!(
                "In Settings > Developer settings, make a GitHub App with no webhook and exactly these permissions:\n{permissions}\n\
                 Install it on this repository, note its client id, and save a private key of it as {KEY_FILE}."
            );
        }
        let optional = if self.templates == [Template::Autofix] {
            "Fixes are suggested, with no secret at all. To have them pushed, store a token.\n"
        } else {
            "That is enough. Fixes are pushed with the job's own token, so GitHub holds their CI for a click,\n\
             and a fork gets suggestions. To start CI and to reach forks, store a token.\n"
        };
        let serves_forks = [Template::ReviewAddress, Template::Autofix]
            .iter()
            .any(|one| self.templates.contains(one));
        let forks = if serves_forks {
            "Only to push to forks, use a classic token with the `public_repo` or `repo` scope instead.\n"
        } else {
            ""
        };
        format!(
            "{optional}Make a fine-grained token for this repository, with exactly these permissions:\n{permissions}\n\
             {forks}We recommend an App's token, which lasts an hour and belongs to no person. For that,\n\
             delete these workflows and run init again with --app."
        )
    }

    fn store_step(&self, gh: Gh) -> String {
        let mut commands = self.make_environment(gh, TRUSTED);
        let environment = self.has_environments.then_some(TRUSTED);
        if self.uses_app {
            let set_key = gh.set_secret("PATCHGATE_APP_KEY", environment);
            commands.push(format!("{set_key} < {KEY_FILE}"));
            commands.push(gh.set_variable("PATCHGATE_APP_CLIENT_ID"));
        } else {
            commands.push(gh.set_secret("PATCHGATE_TOKEN", environment));
        }
        let asked = if self.uses_app {
            "the App's client id"
        } else {
            "the token"
        };
        if !self.has_environments {
            return with_commands(
                &format!("Store it in the repository. You are asked for {asked}:"),
                &commands,
            ) + "\nWithout environments, everybody with write access can read it, from a workflow on any branch.";
        }
        with_commands(
            &format!(
                "Store it in an environment that only the default branch may use. You are asked for {asked}:"
            ),
            &commands,
        ) + "\nA private repository on the free plan has no environment secrets. There, delete these workflows\n\
             and run init again with --no-environments."
    }

    fn agent_step(&self, gh: Gh) -> Option<String> {
        if !self.templates.iter().any(|one| one.has_agent()) {
            return None;
        }
        let (text, key) = match self.run {
            None => ("Store the model's key:", self.agent.key()),
            Some(_) => (
                "Have your agent read the file $PATCHGATE_TASK. If it needs a key, uncomment those lines in the execute job, and store the key:",
                "AGENT_KEY",
            ),
        };
        let mut commands = self.make_environment(gh, AGENT);
        commands.push(gh.set_secret(key, self.has_environments.then_some(AGENT)));
        Some(with_commands(text, &commands))
    }

    /// For the workflows that got a command which only fails.
    fn command_step(&self) -> Option<String> {
        let unfilled = self.templates.iter().filter_map(|template| match template {
            Template::Autofix if self.formatter().is_none() => Some("patchgate-autofix.yml"),
            Template::Scheduled if self.refresh().is_none() => Some("patchgate-scheduled.yml"),
            _ => None,
        });
        let files = Vec::from_iter(unfilled).join(" and ");
        (!files.is_empty()).then(|| format!("Put your own command in `run`, in {files}."))
    }

    /// Without a gate a fix is pushed untested, which only the formatter's workflow means to do.
    fn gate_step(&self) -> Option<String> {
        let needs_gate = self.templates.iter().any(|one| *one != Template::Autofix);
        if !needs_gate || !self.gates.is_empty() || self.found_gate().is_some() {
            return None;
        }
        Some(
            "No test command was found, so fixes would be pushed untested. In the execute job, put yours\n\
             in `gate`, and install what it needs in the set-up."
                .into(),
        )
    }

    fn make_environment(&self, gh: Gh, name: &str) -> Vec<String> {
        if !self.has_environments {
            return Vec::new();
        }
        vec![gh.limit_environment(name), gh.allow_branch(name, None)]
    }
}

fn with_commands(text: &str, commands: &[String]) -> String {
    format!("{text}\n  {}", commands.join("\n  "))
}
