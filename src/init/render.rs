//! Filling in a template.
//!
//! A line such as `#run` stands for a part. A line that ends in a tag is there on a condition:
//! `#key` and `#recipe` with an agent of ours, `#app` with an App's token, and `#own` without one.

use serde_json::json;

use super::{Setup, ci};

const APP_STEP: &str = include_str!("templates/app.yml");

impl Setup<'_> {
    /// `commands` gives the parts that differ from project to project.
    pub(super) fn render(
        &self,
        template: &str,
        prefix: &str,
        commands: &dyn Fn(&str) -> String,
    ) -> String {
        let action = format!("uses: {}", self.action.uses());
        let template = template.replace("PREFIX", prefix);
        let mut filled = String::new();
        for line in template.replace("uses: ACTION", &action).lines() {
            let text = line.trim_start();
            let indent = &line[..line.len() - text.len()];
            let part = match text.strip_prefix('#') {
                Some(name) if !name.starts_with(' ') => {
                    self.part(name).unwrap_or_else(|| commands(name))
                }
                _ => self.line(text).map(|line| line + "\n").unwrap_or_default(),
            };
            filled += &indented(&part, indent);
        }
        filled
    }

    fn line(&self, text: &str) -> Option<String> {
        if text.starts_with("environment:") && !self.has_environments {
            return None;
        }
        if text.starts_with("token: ") && self.uses_app {
            return Some("token: ${{ steps.app.outputs.token }}".into());
        }
        if let Some(profile) = text.strip_prefix("profile: ")
            && self.lacks_profile(profile)
        {
            return Some(format!(
                "# {text} # once the policy has [profile.{profile}]"
            ));
        }
        let has_recipe = self.run.is_none();
        match text.rsplit_once(" #") {
            Some((text, "key")) if has_recipe => Some(text.replace("AGENT_KEY", self.agent.key())),
            Some((text, "key")) => Some(format!("# {text}")),
            Some((text, "recipe")) => has_recipe.then(|| text.into()),
            Some((text, "app")) => self.uses_app.then(|| text.into()),
            Some((text, "own")) => (!self.uses_app).then(|| text.into()),
            _ => Some(text.into()),
        }
    }

    fn part(&self, name: &str) -> Option<String> {
        Some(match name {
            "ci" => ci::workflows(self.root)
                .iter()
                .filter(|workflow| ci::is_ci(workflow))
                .map(|workflow| format!("- {}\n", json!(workflow.pattern())))
                .collect(),
            "default-branch" => format!("branches: {}", json!(ci::default_branches(self.root))),
            "app" | "app-for-issues" if !self.uses_app => String::new(),
            "app" => APP_STEP.into(),
            "app-for-issues" => format!("{APP_STEP}    permission-issues: write"),
            _ => return None,
        })
    }
}

pub fn block(key: &str, text: &str) -> String {
    format!("{key}: |\n{}", indented(text.trim(), "  "))
}

pub fn indented(text: &str, indent: &str) -> String {
    let line = |line: &str| match line {
        "" => "\n".into(),
        _ => format!("{indent}{line}\n"),
    };
    text.lines().map(line).collect()
}
