//! Bringing the workflows of an earlier `init` up to today's templates and pin.
//!
//! Both templates are filled in without the project's commands, so those count as the user's edits.

mod merge;
mod outline;
pub mod policy;

use patchgate_core::error::UsageError;

use self::merge::Conflict;
use self::outline::Entry;
use super::commands::{SETUP_STEP, setup_step};
use super::render::block;
use super::template::{PREFIX, REVIEW_RELAY, Source};
use super::{Action, Installed, Setup, Template};
use crate::agent::Agent;
use crate::files;
use crate::lint::yaml::{self, Node};

const CODEX_STEP: &str = include_str!("../templates/earlier/v2/codex.yml");
const CLAUDE_STEP: &str = include_str!("../templates/earlier/v2/claude.yml");
const OPEN_NETWORK: &str = "network: open # remove this once `setup` installs what the gate needs";

/// Each is in the steps with which an earlier release started an agent.
pub const UNGUARDED_AGENTS: [&str; 2] = ["@openai/codex", "@anthropic-ai/claude-code"];

pub struct Change {
    pub path: String,
    /// `None` for a new file.
    pub old: Option<String>,
    pub new: String,
}

impl Setup<'_> {
    /// One for each of the template's files, or none if it is not installed.
    pub fn update(&self, template: Template) -> Result<Vec<Change>, UsageError> {
        let mut changes = Vec::new();
        for source in template.sources() {
            let (path, old, new) = match Installed::find(self.root, source) {
                Some(installed) => {
                    let old = files::read_document(&self.root.join(&installed.path))?;
                    let new = self.updated(source, &installed, &old)?;
                    (installed.path, Some(old), new)
                }
                None if source.name == REVIEW_RELAY.name && !changes.is_empty() => {
                    let new = self.render(source.text, PREFIX, &|_| String::new());
                    (source.path(), None, new)
                }
                None => continue,
            };
            changes.push(Change { path, old, new });
        }
        Ok(changes)
    }

    fn updated(
        &self,
        source: &Source,
        found: &Installed,
        text: &str,
    ) -> Result<String, UsageError> {
        let path = &found.path;
        let unreadable = |(line, cause)| {
            let message = format!("{path}:{line}: not valid YAML: {cause}");
            UsageError::new(message, "Correct it, and run this again.")
        };
        let its_action = found
            .action
            .as_deref()
            .and_then(|one| Action::parse(one).ok());
        let kept_action = its_action.filter(|_| self.action.is_placeholder());
        let repinned = match (&found.action, &kept_action) {
            (Some(old), None) => repin(text, old, self.action),
            _ => text.replace("\r\n", "\n"),
        };
        let user = outline::parse(&repinned).map_err(unreadable)?;
        let root = yaml::parse(&repinned).map_err(unreadable)?;
        let file = UsersFile {
            setup: Setup {
                action: kept_action.as_ref().unwrap_or(self.action),
                uses_app: text.contains("steps.app.outputs.token"),
                has_environments: text.contains(" environment:"),
                ..*self
            },
            has_prefix: path.contains(PREFIX) || root.text_of("name").starts_with(PREFIX),
            root: &root,
        };

        let earlier = source.earlier.iter().filter(|_| !file.has_prefix);
        let written_from = [&source.text]
            .into_iter()
            .chain(earlier)
            .min_by_key(|template| merge::distance(&file.outline(template, None), &user))
            .filter(|template| **template != source.text);
        let Some(old) = written_from else {
            return Ok(with_line_ends_of(text, &repinned));
        };
        if kept_action
            .as_ref()
            .is_some_and(|one| !one.is_placeholder())
        {
            return Err(UsageError::new(
                format!(
                    "{path} is from an earlier release, whose Action cannot run today's template"
                ),
                "Name your copy of today's Action with `--action OWNER/REPO@COMMIT`.",
            ));
        }
        let merged = file.carry_over(old, source.text, &user).map_err(|conflicts| {
            let lines = conflicts.iter().map(|(line, key)| format!("`{key}` on line {line}"));
            let lines = Vec::from_iter(lines).join(", ");
            UsageError::new(
                format!("{path} has edits that today's template has no place for: {lines}"),
                "Undo them, update, and make them again. Or move the file aside, and run `patchgate init`.",
            )
        })?;
        // An anchor may have gone with the entry that defined it.
        yaml::parse(&merged).map_err(|(_, cause)| {
            let message = format!("{path} would not be valid YAML: {cause}");
            UsageError::new(message, "Write out its anchors, and run this again.")
        })?;
        Ok(with_line_ends_of(text, &merged))
    }
}

struct UsersFile<'a> {
    /// The flags with which it was written, as far as they show.
    setup: Setup<'a>,
    /// Without one it keeps its name, by which other workflows and scripts may know it.
    has_prefix: bool,
    root: &'a Node,
}

impl UsersFile<'_> {
    /// An agent's steps that are as we wrote them become today's recipe. Any others are the user's own.
    fn carry_over(&self, old: &str, new: &str, user: &Entry) -> Result<String, Vec<Conflict>> {
        let mut conflicts = Vec::new();
        for agent in [Some(Agent::Codex), Some(Agent::Claude), None] {
            conflicts.clear();
            let (old, new) = (self.outline(old, agent), self.outline(new, agent));
            let merged = merge::merge(&old, user, &new, &mut conflicts);
            if conflicts.is_empty() {
                return Ok(merged.to_yaml());
            }
        }
        Err(conflicts)
    }

    fn outline(&self, template: &str, agent: Option<Agent>) -> Entry {
        let setup = Setup {
            agent: agent.unwrap_or_default(),
            run: agent.is_none().then_some(""),
            ..self.setup
        };
        let prefix = if self.has_prefix { PREFIX } else { "" };
        let has_agent = template.contains("#key");
        let parts = |name: &str| match agent {
            Some(agent) if has_agent => self.recipe_part(name, agent),
            _ => String::new(),
        };
        let mut text = setup.render(template, prefix, &parts);
        for (ours, theirs) in self.choices(setup.agent) {
            text = text.replace(&ours, &theirs);
        }
        outline::parse(&text).unwrap_or_default()
    }

    /// The user's runner and names for the secrets, which jobs and inputs that are new should have too.
    fn choices(&self, agent: Agent) -> Vec<(String, String)> {
        let secret = |name: &str, job: &str, path: &[&str]| {
            let steps = self.root.at(&["jobs", job, "steps"])?.items();
            let value = steps.iter().find_map(|step| step.at(path))?.text();
            let theirs = value.split(' ').find(|word| word.starts_with("secrets."))?;
            Some((format!("secrets.{name}"), theirs.to_owned()))
        };
        let runner = self.root.at(&["jobs", "publish", "runs-on"]).map(|runner| {
            let theirs = match runner.text() {
                "" => serde_json::json!(runner.names()).to_string(),
                name => name.into(),
            };
            ("ubuntu-latest".into(), theirs)
        });
        let choices = [
            runner.filter(|(_, theirs)| {
                !theirs.contains("\"group\"") && !theirs.contains("\"labels\"")
            }),
            secret("PATCHGATE_TOKEN", "publish", &["with", "token"]),
            secret(agent.key(), "execute", &["env", agent.key()]),
        ];
        choices.into_iter().flatten().collect()
    }

    /// The set-up moves from a step into the recipe, where it cannot reach the model's key.
    fn recipe_part(&self, name: &str, agent: Agent) -> String {
        let steps = self.root.at(&["jobs", "execute", "steps"]);
        let steps = steps.map_or(&[][..], |steps| steps.items());
        let setup = steps.iter().find(|step| step.text_of("name") == SETUP_STEP);
        let has_gate = steps
            .iter()
            .any(|step| step.at(&["with", "gate"]).is_some());
        let repair = |resume| {
            format!("repair: bash \"$RUNNER_TEMP/agent/run\" {resume} < \"$PATCHGATE_FEEDBACK\"")
        };
        match (name, agent, setup.map(|step| step.text_of("run"))) {
            ("install", Agent::Claude, _) => CLAUDE_STEP.into(),
            ("install", ..) => CODEX_STEP.into(),
            ("repair", Agent::Claude, _) => repair("--continue"),
            ("repair", ..) => repair("resume --last"),
            ("run", ..) => format!("agent: {}", agent.name()),
            ("setup", _, Some(script)) => setup_step(script),
            ("setup-input", _, Some(script)) => block("setup", script),
            ("setup-input", _, None) if has_gate => OPEN_NETWORK.into(),
            _ => String::new(),
        }
    }
}

fn repin(text: &str, old: &str, new: &Action) -> String {
    let (name, _) = old.split_once('@').unwrap_or((old, ""));
    let line = |line: &str| match line.split_once("uses: ") {
        Some((start, uses))
            if uses
                .trim_start_matches(['"', '\'', ' '])
                .starts_with(&format!("{name}@"))
                && start.chars().all(|sign| " -".contains(sign)) =>
        {
            format!("{start}uses: {}\n", new.uses())
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

fn with_line_ends_of(original: &str, text: &str) -> String {
    match original.contains("\r\n") {
        true => text.replace('\n', "\r\n"),
        false => text.into(),
    }
}
