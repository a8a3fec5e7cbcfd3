//! A policy file and ready workflows that meet the lint's contract.

mod action;
pub mod ci;
mod commands;
mod ecosystem;
mod habits;
mod installed;
mod next_steps;
pub mod origin;
pub mod paste;
mod render;
mod template;
pub mod trial;
pub mod update;

use std::io::Write;
use std::path::Path;

use patchgate_core::error::Failure;

use crate::agent::Agent;

pub use self::action::Action;

pub use self::commands::FILL_IN;
pub use self::ecosystem::Ecosystem;
pub use self::habits::Habits;
pub use self::installed::Installed;
pub use self::template::Template;

/// A path from the repository's root, and the text for it.
pub type File = (String, String);

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub templates: &'a [Template],
    pub action: &'a Action,
    /// Used unless there is a `run`.
    pub agent: Agent,
    pub run: Option<&'a str>,
    pub setup: Option<&'a str>,
    pub gates: &'a [String],
    /// The trusted jobs make an App's token, in place of a stored one.
    pub uses_app: bool,
    pub has_environments: bool,
    /// Supplies each command that no flag names.
    pub ecosystem: Option<&'a Ecosystem>,
    /// The checkout, whose CI and default branch review-address names.
    pub root: &'a Path,
    /// The profiles of a policy that is there already, and will be kept.
    pub kept_profiles: Option<&'a [String]>,
}

impl Setup<'_> {
    pub fn policy(&self) -> String {
        let habits = Habits::of(&self.root.join("."));
        let (subject, message) = if habits.has_conventional_subjects {
            ("conventional", "chore: apply automated fix")
        } else {
            ("any", "Apply automated fix")
        };
        let areas = toml::Value::from(Vec::from_iter(habits.areas));
        let mut policy = include_str!("templates/patchgate.toml")
            .replace("SUBJECT", &format!("{subject:?}"))
            .replace("MESSAGE", &format!("{message:?}"))
            .replace("AREAS", &areas.to_string());
        if let Some(name) = self.action.other_name() {
            policy += &format!(
                "\n[lint]\nactions = [\"{name}\"] # the name under which you use the patchgate Action\n"
            );
        }
        policy
    }

    pub fn workflows(&self, template: Template) -> Vec<File> {
        let commands = |name: &str| self.command_part(name);
        let file = |source: &template::Source| {
            let text = self.render(source.text, template::PREFIX, &commands);
            (source.path(), text)
        };
        template.sources().iter().map(file).collect()
    }

    pub fn lacks_profile(&self, name: &str) -> bool {
        self.kept_profiles
            .is_some_and(|kept| !kept.iter().any(|one| one == name))
    }
}

/// Writes all of the files or none, and replaces nothing.
pub fn create(root: &Path, files: &[File]) -> Result<(), Failure> {
    let mut created = Vec::new();
    for (path, text) in files {
        let path = root.join(path);
        let written = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::File::create_new(&path))
            .inspect(|_| created.push(path.clone()))
            .and_then(|mut file| file.write_all(text.as_bytes()));
        if let Err(error) = written {
            for path in created {
                // The first error is the one to report.
                let _ = std::fs::remove_file(path);
            }
            return Err(Failure::io(format!("write {}", path.display()), &error));
        }
    }
    Ok(())
}
