//! `patchgate init --update`

use std::io::Write;
use std::path::Path;

use patchgate_core::error::{Error, Failure, UsageError};
use patchgate_core::git::hunks;
use patchgate_core::policy::POLICY_PATH;
use patchgate_round::report::inert;

use crate::files;
use crate::init::update::{Change, UNGUARDED_AGENTS, policy};
use crate::init::{self, Setup};
use crate::output::console;

pub fn run(setup: &Setup) -> Result<u8, Error> {
    let mut is_any_found = false;
    let mut code = 0;
    for template in setup.templates {
        match setup.update(*template) {
            Ok(changes) if changes.is_empty() => continue,
            Ok(changes) => {
                for change in &changes {
                    apply(setup.root, change)?;
                    warn_of_unguarded_agent(change);
                }
                super::init::warn_of_missing_profile(setup, *template);
            }
            Err(error) => {
                let message = format!("{} was left as it is: {}", template.name(), error.message);
                console::warning(&message, &error.hint);
                code = 1;
            }
        }
        is_any_found = true;
    }
    if !is_any_found {
        let message = "there is no workflow here that `init` wrote";
        return Err(UsageError::new(message, "Run it without --update, or pass --repo.").into());
    }
    let users = files::read_document(&setup.root.join(POLICY_PATH)).unwrap_or_default();
    let lacking = policy::lacking(&setup.policy(), &users);
    if !lacking.is_empty() {
        console::out(&format!(
            "\n{POLICY_PATH} was left as it is. A new one would also have:\n  {}\n",
            lacking.join("\n  ")
        ));
    }
    console::out("\nRun `patchgate lint`, and commit the changes.\n");
    Ok(code)
}

fn warn_of_unguarded_agent(Change { path, new, .. }: &Change) {
    let has_proxy = new
        .lines()
        .any(|line| line.trim().starts_with("agent-key:"));
    if !has_proxy && UNGUARDED_AGENTS.iter().any(|name| new.contains(name)) {
        console::warning(
            &format!(
                "{path} keeps its agent's steps, since they were edited, and the branch can reach the model's key"
            ),
            "Replace them with the inputs `agent`, `agent-key` and `setup`.",
        );
    }
}

fn apply(root: &Path, Change { path, old, new }: &Change) -> Result<(), Failure> {
    let shown = inert::line(path);
    match old {
        Some(old) if old == new => {
            console::out(&format!("{shown} is up to date\n"));
            return Ok(());
        }
        Some(_) => replace(&root.join(path), new)
            .map_err(|error| Failure::io(format!("write {path}"), &error))?,
        None => init::create(root, &[(path.clone(), new.clone())])?,
    }
    let hunks = hunks::unified(old.as_deref().unwrap_or_default(), new);
    let diff = format!("--- {path}\n+++ {path}\n{hunks}");
    let lines = String::from_iter(diff.lines().map(|line| inert::line(line) + "\n"));
    console::out(&format!("Updated {shown}\n{lines}"));
    Ok(())
}

/// A full disk must not leave half a file in place of the user's.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    copy.write_all(text.as_bytes())?;
    copy.as_file()
        .set_permissions(path.metadata()?.permissions())?;
    copy.persist(&path)?;
    Ok(())
}
