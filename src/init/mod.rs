//! A policy file and ready workflows that meet the lint's contract.

mod action;
mod agent;
pub mod ci;
mod ecosystem;
mod habits;
mod next_steps;
pub mod origin;
pub mod paste;
pub mod trial;

use std::io::{ErrorKind, Write};
use std::path::Path;

use patchgate_core::error::Failure;
use patchgate_core::policy::POLICY_PATH;
use serde_json::json;

pub use self::action::Action;
pub use self::agent::Agent;
pub use self::ecosystem::Ecosystem;
pub use self::habits::Habits;
use crate::lint::WORKFLOWS;

const SETUP: &str = "Install the dependencies";
const PUSH_TOKEN: &str = "token: ${{ secrets.PATCHGATE_TOKEN }}";
const APP_STEP: &str = include_str!("templates/app.yml");
const AGENT_URL: &str =
    "# agent-url: https://api.example.com/v1 # your agent calls $PATCHGATE_MODEL_URL in its place";
const NO_SETUP: &str = "# setup: npm ci # the agent and the gates have no network";
const NO_GATE: &str = "# gate: make test # must pass, or the patch is withheld";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// An agent addresses a pull request's review when a maintainer comments /fix
    ReviewAddress,
    /// An agent opens a pull request for an issue that a maintainer labels autofix
    IssueAutofix,
    /// A formatter fixes every pull request, from forks too
    Autofix,
    /// A command runs every week, and one pull request holds its result
    Scheduled,
}

impl Template {
    /// Each file's name and text.
    fn workflows(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::ReviewAddress => &[
                (
                    "review-address",
                    include_str!("templates/review-address.yml"),
                ),
                ("review-relay", include_str!("templates/review-relay.yml")),
            ],
            Self::IssueAutofix => &[("issue-autofix", include_str!("templates/issue-autofix.yml"))],
            Self::Scheduled => &[("scheduled", include_str!("templates/scheduled.yml"))],
            Self::Autofix => &[
                ("autofix", include_str!("templates/autofix.yml")),
                (
                    "autofix-publish",
                    include_str!("templates/autofix-publish.yml"),
                ),
            ],
        }
    }

    fn how_to_start(self) -> &'static str {
        match self {
            Self::ReviewAddress => "comment `/fix` on a pull request",
            Self::IssueAutofix => "give an issue the label `autofix`",
            Self::Autofix => "open a pull request",
            Self::Scheduled => "start the workflow `scheduled` by hand",
        }
    }
}

pub struct Setup<'a> {
    pub templates: &'a [Template],
    pub action: Action,
    /// Used unless there is a `run`.
    pub agent: Agent,
    pub run: Option<&'a str>,
    pub setup: Option<&'a str>,
    pub gates: &'a [String],
    /// The trusted jobs make an App's token, in place of a stored one.
    pub uses_app: bool,
    pub has_environments: bool,
    /// Supplies each command that no flag names.
    pub ecosystem: Option<Ecosystem>,
    pub habits: Habits,
    /// The checkout, whose CI and default branch review-address names.
    pub root: &'a Path,
    /// The profiles of a policy that is there already, and will be kept.
    pub kept_profiles: Option<Vec<String>>,
}

impl Setup<'_> {
    /// Each file's path in the repository, and its content.
    pub fn files(&self) -> Vec<(String, String)> {
        let (subject, message) = if self.habits.has_conventional_subjects {
            ("conventional", "chore: apply automated fix")
        } else {
            ("any", "Apply automated fix")
        };
        let areas = toml::Value::from(Vec::from_iter(self.habits.areas.clone()));
        let mut policy = include_str!("templates/patchgate.toml")
            .replace("SUBJECT", &format!("{subject:?}"))
            .replace("MESSAGE", &format!("{message:?}"))
            .replace("AREAS", &areas.to_string());
        if let Some(name) = self.action.other_name() {
            policy += &format!(
                "\n[lint]\nactions = [\"{name}\"] # the name under which you use the patchgate Action\n"
            );
        }
        let workflows = self
            .templates
            .iter()
            .flat_map(|template| template.workflows());
        [(POLICY_PATH.to_owned(), policy)]
            .into_iter()
            .chain(
                workflows.map(|(name, text)| (format!("{WORKFLOWS}/{name}.yml"), self.fill(text))),
            )
            .collect()
    }

    /// A line such as `#run` stands for a part, and one that ends in `#key` is for the agent's key.
    fn fill(&self, template: &str) -> String {
        let action = format!("uses: {}", self.action.uses());
        let mut filled = String::new();
        for line in template.replace("uses: ACTION", &action).lines() {
            let text = line.trim_start();
            let indent = &line[..line.len() - text.len()];
            if text.starts_with("environment:") && !self.has_environments {
                continue;
            }
            let part = match (text.strip_suffix(" #key"), self.run) {
                (Some(text), Some(_)) => format!("# {text}"),
                (Some(text), None) => text.replace("AGENT_KEY", self.agent.key()),
                (None, _) => self.part(text).unwrap_or_else(|| format!("{text}\n")),
            };
            filled += &indented(&part, indent);
        }
        filled
    }

    fn part(&self, name: &str) -> Option<String> {
        if let Some(profile) = name.strip_prefix("profile: ")
            && let Some(kept) = &self.kept_profiles
            && !kept.iter().any(|one| one == profile)
        {
            return Some(format!(
                "# {name} # once the policy has [profile.{profile}]"
            ));
        }
        Some(match (name, self.run) {
            ("#agent-url", Some(_)) => AGENT_URL.into(),
            ("#agent-url", None) => String::new(),
            ("#run" | "#formatter" | "#refresh", Some(run)) => block("run", run),
            ("#run", None) => format!("agent: {}", self.agent.name()),
            ("#formatter", None) => block(
                "run",
                self.formatter().unwrap_or("npx --yes prettier@3 --write ."),
            ),
            ("#refresh", None) => block(
                "run",
                self.refresh().unwrap_or("npm update --package-lock-only"),
            ),
            ("#ci", _) => ci::workflows(self.root)
                .iter()
                .filter(|workflow| ci::is_ci(workflow))
                .map(|workflow| format!("- {}\n", json!(ci::entry(workflow))))
                .collect(),
            ("#default-branch", _) => {
                format!("branches: {}", json!(ci::default_branches(self.root)))
            }
            ("#setup", _) => self.setup_steps(),
            ("#toolchain", _) => self.toolchain().into(),
            ("#setup-input", _) => self
                .install()
                .map_or(NO_SETUP.into(), |run| block("setup", run)),
            ("#gate" | "#given-gate", _) if !self.gates.is_empty() => {
                block("gate", &self.gates.join("\n"))
            }
            ("#gate", _) => match self.found_gate() {
                Some(gate) => block("gate", gate),
                None => NO_GATE.into(),
            },
            // A formatter should still help a pull request whose tests fail.
            ("#given-gate", _) => NO_GATE.into(),
            ("#app" | "#app-for-issues", _) if !self.uses_app => String::new(),
            ("#app", _) => APP_STEP.into(),
            ("#app-for-issues", _) => format!("{APP_STEP}    permission-issues: write"),
            (PUSH_TOKEN, _) if self.uses_app => "token: ${{ steps.app.outputs.token }}".into(),
            _ => return None,
        })
    }

    fn formatter(&self) -> Option<&str> {
        self.run
            .or_else(|| self.ecosystem.as_ref()?.formatter.as_deref())
    }

    fn refresh(&self) -> Option<&str> {
        self.run
            .or_else(|| self.ecosystem.as_ref()?.refresh.as_deref())
    }

    fn found_gate(&self) -> Option<&str> {
        self.ecosystem.as_ref()?.gate.as_deref()
    }

    fn toolchain(&self) -> &str {
        match (self.setup, &self.ecosystem) {
            (None, Some(found)) => &found.toolchain,
            _ => "",
        }
    }

    fn install(&self) -> Option<&str> {
        self.setup
            .or_else(|| Some(&self.ecosystem.as_ref()?.install))
    }

    fn setup_steps(&self) -> String {
        match self.install() {
            Some(run) => format!(
                "{}- name: {SETUP}\n{}",
                self.toolchain(),
                indented(&block("run", run), "  ")
            ),
            None => format!("# - name: {SETUP}\n#   run: npm ci"),
        }
    }
}

fn block(key: &str, text: &str) -> String {
    format!("{key}: |\n{}", indented(text.trim(), "  "))
}

fn indented(text: &str, indent: &str) -> String {
    text.lines()
        .map(|line| format!("{indent}{line}\n"))
        .collect()
}

/// Writes a file unless something is there, and says whether it did.
pub fn create(path: &Path, content: &str) -> Result<bool, Failure> {
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    match folder.map(|()| std::fs::File::create_new(path)) {
        Ok(Err(error)) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        other => other
            .flatten()
            .and_then(|mut file| file.write_all(content.as_bytes()))
            .map(|()| true)
            .map_err(|error| Failure::io(format!("write {}", path.display()), &error)),
    }
}
