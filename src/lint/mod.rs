//! The contract test: workflows must keep untrusted code away from the token.

mod artifact;
mod contract;
mod exposure;
mod expression;
mod jobs;
pub mod output;
mod permissions;
mod roles;
mod sarif;
mod shell;
mod trusted;
pub mod yaml;

use std::path::{Path, PathBuf};

use patchgate_core::error::UsageError;
use patchgate_core::finding::Level;
use patchgate_core::policy::Policy;
use serde::Serialize;

use self::contract::Contract;
pub use self::contract::SplitJob;
use self::jobs::Jobs;
pub use self::jobs::{Workflow, local_path};

pub const WORKFLOWS: &str = ".github/workflows";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    #[serde(rename = "path", serialize_with = "lossy")]
    file: PathBuf,
    line: usize,
}

fn lossy<S: serde::Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    level: Level,
    #[serde(flatten)]
    place: Place,
    rule: &'static str,
    message: String,
    hint: String,
    /// The line of the file.
    #[serde(skip)]
    source: Option<Box<str>>,
}

impl Diagnostic {
    fn error(rule: &'static str, file: &Path, line: usize, message: &str, hint: &str) -> Self {
        let file = file.into();
        Self {
            level: Level::Error,
            place: Place { file, line },
            rule,
            message: message.into(),
            hint: hint.into(),
            source: None,
        }
    }

    fn into_warning(self) -> Self {
        Self {
            level: Level::Warn,
            ..self
        }
    }
}

#[derive(Serialize)]
pub struct Linted {
    version: u32,
    pub passed: bool,
    publish_jobs: usize,
    execute_jobs: usize,
    findings: Vec<Diagnostic>,
    #[serde(skip)]
    pub split_jobs: Vec<SplitJob>,
}

/// Each path is a workflow, a folder of them, or a repository.
pub fn lint(paths: &[PathBuf], policy: &Policy) -> Result<Linted, UsageError> {
    let mut workflows = Vec::new();
    let mut findings = Vec::new();
    for file in paths
        .iter()
        .map(|path| files(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat()
    {
        match Workflow::read(&file) {
            Ok(workflow) => workflows.push(workflow),
            Err(finding) => findings.push(finding),
        }
    }
    // A reusable workflow is judged as its callers use it, and alone only if none of them is here.
    workflows.sort_by_key(|workflow| workflow.triggers() == ["workflow_call"]);
    let mut jobs = Jobs::default();
    for workflow in &workflows {
        if workflow.triggers() != ["workflow_call"]
            || !workflow
                .file
                .canonicalize()
                .is_ok_and(|file| jobs.called.contains(&file))
        {
            jobs.add(workflow, workflow, None);
        }
    }
    let contract = Contract::new(&jobs, policy);
    let (publish_jobs, execute_jobs) = contract.counts();
    let split_jobs = contract.split_jobs();
    findings.extend(contract.check());
    findings.extend_from_slice(&jobs.findings);
    if (publish_jobs == 0 || execute_jobs == 0)
        && !findings.iter().any(|finding| finding.rule == "no-split")
    {
        let path = paths.first().cloned().unwrap_or_default();
        let message = "there is no pair of an execute and a publish job to check";
        let hint = "`patchgate init` writes a pair. For the Action under another name, set `actions` under [lint] in the policy.";
        findings.push(Diagnostic::error("no-split", &path, 1, message, hint));
    }
    findings.sort();
    findings.dedup_by(|a, b| (&a.place, a.rule) == (&b.place, b.rule));
    for same_file in findings.chunk_by_mut(|a, b| a.place.file == b.place.file) {
        let text = crate::files::read_document(&same_file[0].place.file).unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        for finding in same_file {
            let line = lines.get(finding.place.line.saturating_sub(1));
            finding.source = line.map(|line| line.trim().into());
        }
    }
    Ok(Linted {
        version: 1,
        passed: findings.iter().all(|finding| finding.level != Level::Error),
        publish_jobs,
        execute_jobs,
        findings,
        split_jobs,
    })
}

pub fn is_yaml(file: &Path) -> bool {
    file.extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("yml") || end.eq_ignore_ascii_case("yaml"))
}

pub fn files(path: &Path) -> Result<Vec<PathBuf>, UsageError> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let below = [path.join(WORKFLOWS), path.join("workflows")]
        .into_iter()
        .find(|folder| folder.is_dir());
    let entries = std::fs::read_dir(below.as_deref().unwrap_or(path));
    let entries = entries.map_err(|error| {
        UsageError::new(
            format!("cannot read {}: {error}", path.display()),
            "Name a workflow file or a folder.",
        )
    })?;
    let tidy = |file: PathBuf| file.strip_prefix(".").map_or(file.clone(), Path::to_owned);
    let mut files: Vec<_> = entries
        .flatten()
        .map(|entry| tidy(entry.path()))
        .filter(|file| is_yaml(file))
        .collect();
    files.sort();
    Ok(files)
}
