//! What a repository's history and manifests say about the policy that fits it.

use std::collections::BTreeSet;
use std::path::Path;

use patchgate_core::policy::Glob;
use patchgate_core::rules;
use serde_json::Value;

use super::ecosystem::root::Root;
use crate::lint::yaml;
use crate::local::Local;

const SAMPLE: usize = 100;

pub struct Habits {
    pub has_conventional_subjects: bool,
    /// The members of its workspaces, as globs.
    pub areas: BTreeSet<String>,
}

impl Habits {
    /// What cannot be read says nothing, since the result is only a file to edit.
    pub fn of(root: &Path) -> Self {
        let subjects = subjects(root).unwrap_or_default();
        let conventional = subjects
            .iter()
            .filter(|subject| rules::is_conventional(subject));
        Self {
            has_conventional_subjects: 2 * conventional.count() >= subjects.len(),
            areas: members(root)
                .iter()
                .flat_map(|member| area(member))
                .collect(),
        }
    }
}

/// A bot's commits follow its own habit, and a first commit follows none.
fn subjects(root: &Path) -> Option<Vec<String>> {
    let repo = Local::open(root).ok()?;
    let commits = repo.log(&[repo.resolve("HEAD", "HEAD").ok()?], &[]).ok()?;
    let commits = commits.map_while(Result::ok).take(10 * SAMPLE);
    let by_people =
        commits.filter(|commit| commit.parents.len() == 1 && !commit.author.contains("[bot]"));
    Some(
        by_people
            .take(SAMPLE)
            .map(|commit| commit.message)
            .collect(),
    )
}

fn members(root: &Path) -> Vec<String> {
    let root = Root(root);
    let npm = root.json("package.json");
    let cargo = root.toml("Cargo.toml");
    let python = root.toml("pyproject.toml");
    let lists = [
        &npm["workspaces"],
        &npm["workspaces"]["packages"],
        &cargo["workspace"]["members"],
        &python["tool"]["uv"]["workspace"]["members"],
    ];
    let listed = lists.into_iter().flat_map(Value::as_array).flatten();
    let mut members = Vec::from_iter(listed.flat_map(Value::as_str).map(String::from));
    if let Ok(pnpm) = yaml::parse(&root.read("pnpm-workspace.yaml"))
        && let Some(packages) = pnpm.get("packages")
    {
        members.extend(packages.items().iter().map(|item| item.text().to_owned()));
    }
    let go = root.read("go.work");
    let used = go
        .lines()
        .filter(|line| !line.contains("=>"))
        .flat_map(str::split_whitespace);
    members.extend(used.filter(|word| word.starts_with("./")).map(String::from));
    members
}

/// A top folder is an area anyway. With `**`, every folder inside a member would be one of its own.
fn area(member: &str) -> Option<String> {
    let glob = Glob::protecting(
        &member
            .trim_end_matches('/')
            .replace("**/*", "*")
            .replace("**", "*"),
    )
    .ok()?;
    glob.as_str()
        .contains('/')
        .then(|| glob.as_str().to_owned())
}
