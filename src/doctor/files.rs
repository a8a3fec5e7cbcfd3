//! The policy and the workflows as the default branch has them, which is what a run uses.
//!
//! The lint reads files, so it gets a copy in a temporary folder. The server chooses the names: each
//! is checked like a path in a patch, and only regular files are copied.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use patchgate_core::error::{Error, Failure, Stop};
use patchgate_core::git::{Refs, RepoPath, Store, TreeId, tree};
use patchgate_core::policy::{LoadedPolicy, POLICY_PATH, Policy, PolicySource};
use patchgate_core::text;
use serde_json::Value;

use super::is_computed;
use super::report::{Finding, Topic};
use crate::init::ci;
use crate::lint::{self, SplitJob, WORKFLOWS, yaml};

const POLICY: Topic = Topic("policy");
const LINT: Topic = Topic("workflows");

/// On other events, the cache is read-only by default, or the pull request's own.
const CACHE_WRITERS: [&str; 7] = [
    "push",
    "schedule",
    "workflow_dispatch",
    "repository_dispatch",
    "delete",
    "registry_package",
    "page_build",
];

/// By their paths in the repository.
type Files = BTreeMap<String, Bytes>;

pub fn check(
    refs: &Refs,
    store: &mut Store,
    findings: &mut Vec<Finding>,
) -> (Policy, Vec<SplitJob>) {
    let source = Vec::from_iter(PolicySource::default_branch(refs));
    let loaded = LoadedPolicy::find(store, &source);
    findings.push(match &loaded {
        Ok(loaded) if loaded.source.starts_with(POLICY_PATH) => POLICY.ok(&loaded.source),
        Ok(loaded) => POLICY.warning(
            &loaded.source,
            "Run `patchgate init`, and push its files to the default branch.",
        ),
        Err(Error::Usage(error)) => POLICY.problem(&error.message, &error.hint),
        Err(Error::Stop(stop)) => unread(POLICY, stop.clone()),
    });
    let policy = loaded.as_ref().map(|loaded| loaded.policy.clone());
    let policy = policy.unwrap_or_default();

    let files = source.first().map(|source| {
        let root = store.commit(source.commit)?.tree;
        read_workflows(store, root)
    });
    let files = match files.transpose() {
        Ok(files) => files.unwrap_or_default(),
        Err(stop) => {
            findings.push(unread(LINT, stop));
            return (policy, Vec::new());
        }
    };
    let jobs = run_lint(&files, &policy, findings).unwrap_or_else(|stop| {
        findings.push(unread(LINT, stop));
        Vec::new()
    });
    if loaded.is_ok() {
        findings.extend(jobs.iter().filter_map(|job| missing_profile(job, &policy)));
    }
    for job in jobs.iter().filter(|job| can_poison_cache(job)) {
        findings.push(LINT.warning(
            format!(
                "{}: the execute job can write caches that other workflows restore",
                job.file
            ),
            "Give that job `cache-mode: read`.",
        ));
    }
    (policy, jobs)
}

fn can_poison_cache(job: &SplitJob) -> bool {
    let may_write = match job.cache_mode.as_deref() {
        Some(mode) => !matches!(mode, "read" | "none"),
        None => CACHE_WRITERS.iter().any(|event| job.has_trigger(event)),
    };
    may_write && job.executes
}

fn unread(topic: Topic, stop: Stop) -> Finding {
    let failure = stop.into_failure();
    topic.unknown(format!("could not be read: {failure}"), failure.hint)
}

fn missing_profile(job: &SplitJob, policy: &Policy) -> Option<Finding> {
    let profile = job.input("profile")?;
    if is_computed(profile) || job.input("policy").is_some() {
        return None;
    }
    let error = policy.with_profile(profile, POLICY_PATH).err()?;
    Some(POLICY.problem(format!("{}: {}", job.file, error.message), error.hint))
}

/// The workflows, and the repository's own actions that they use.
fn read_workflows(store: &mut Store, root: TreeId) -> Result<Files, Stop> {
    let mut wanted = Vec::new();
    if let Some(folder) = tree::lookup(store, root, WORKFLOWS.as_bytes())?
        && folder.is_folder()
    {
        let folder = store.tree(folder.id)?;
        let names = folder
            .entries()
            .map(|(name, _)| String::from_utf8_lossy(name));
        let names = names.filter(|name| lint::is_yaml(Path::new(&**name)));
        wanted.extend(names.map(|name| format!("{WORKFLOWS}/{name}")));
    }
    let mut files = Files::new();
    while !wanted.is_empty() {
        let mut entries = Vec::new();
        for path in std::mem::take(&mut wanted) {
            if !files.contains_key(&path)
                && RepoPath::parse(path.as_bytes()).is_ok()
                && let Some(entry) = tree::lookup(store, root, path.as_bytes())?
                && entry.mode.is_regular()
            {
                entries.push((path, entry));
            }
        }
        store.load(entries.iter().filter_map(|(_, entry)| entry.object()))?;
        for (path, entry) in entries {
            let content = store.blob(entry.id)?;
            wanted.extend(local_actions(&content));
            files.insert(path, content);
        }
    }
    Ok(files)
}

/// The files that a workflow's or an action's `uses: ./FOLDER` can mean.
fn local_actions(content: &[u8]) -> Vec<String> {
    let Ok(root) = yaml::parse(&text::decode(content).0) else {
        return Vec::new();
    };
    let jobs = root.get("jobs").map_or(&[][..], |jobs| jobs.pairs());
    let holders = jobs.iter().map(|(_, job)| job).chain(root.get("runs"));
    let mut paths = Vec::new();
    let lists = holders.filter_map(|holder| holder.get("steps"));
    for step in lists.flat_map(|steps| steps.items()) {
        if let Some(folder) = step
            .get("uses")
            .and_then(|uses| lint::local_path(uses.text()))
        {
            let files = ["yml", "yaml"].map(|end| format!("{folder}/action.{end}"));
            let files = files
                .iter()
                .filter_map(|file| tree::normalized(file.as_bytes()));
            paths.extend(files.map(|file| file.to_string()));
        }
    }
    paths
}

fn run_lint(
    files: &Files,
    policy: &Policy,
    findings: &mut Vec<Finding>,
) -> Result<Vec<SplitJob>, Stop> {
    let copy = temporary_copy(files)
        .map_err(|error| Failure::io("copy the workflows to a temporary folder", &error))?;
    let linted = lint::lint(&[copy.path().join(WORKFLOWS)], policy)
        .map_err(|error| Failure::new(error.message, error.hint))?;
    // The lint's JSON is its contract; its types are its own.
    let json = serde_json::to_value(&linted).unwrap_or_default();
    let found = json["findings"].as_array().into_iter().flatten();
    if linted.passed {
        findings.push(LINT.ok("those on the default branch pass the lint"));
    }
    findings.extend(found.map(|found| of_lint(found, copy.path())));
    for job in &linted.split_jobs {
        let listens =
            job.has_trigger("workflow_run") || job.input("profile") == Some("review-address");
        if listens && job.decides() && job.input("task").is_some() {
            findings.extend(unheard(&job.file, copy.path()));
        }
    }
    Ok(linted.split_jobs)
}

/// The CI and the reviews whose end does not wake the workflow in `file`.
fn unheard(file: &str, root: &Path) -> Vec<Finding> {
    let all = ci::workflows(root);
    let own = all.iter().find(|one| one.file.ends_with(file));
    let listed = own.and_then(|own| own.root.at(&["on", "workflow_run", "workflows"]));
    let listed = listed.map(|list| list.names()).unwrap_or_default();
    let (heard, others): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|one| listed.contains(&&*one.pattern()));
    let mut findings = Vec::new();
    let mut warn =
        |message: String, remedy| findings.push(LINT.warning(format!("{file}: {message}"), remedy));
    for one in others.iter().filter(|one| ci::is_ci(one)) {
        let message = format!("the end of the workflow `{}` wakes nothing", one.pattern());
        warn(message, "Add that name under `workflow_run.workflows`.");
    }
    if !heard
        .iter()
        .any(|one| one.has_any_trigger(&["pull_request_review"]))
    {
        warn(
            "it listens to no relay, so a review starts nothing".into(),
            "`patchgate init --update` writes patchgate-review-relay. List it under `workflow_run.workflows`.",
        );
    }
    findings
}

fn temporary_copy(files: &Files) -> std::io::Result<tempfile::TempDir> {
    let copy = tempfile::tempdir()?;
    std::fs::create_dir_all(copy.path().join(WORKFLOWS))?;
    for (path, content) in files {
        let file = copy.path().join(path);
        file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::write(file, content)?;
    }
    Ok(copy)
}

fn of_lint(found: &Value, copy: &Path) -> Finding {
    let prefix = format!("{}/", copy.display());
    let [path, rule, message, hint] = ["path", "rule", "message", "hint"]
        .map(|key| found[key].as_str().unwrap_or_default().replace(&prefix, ""));
    let message = format!("{path}:{}: {message} [{rule}]", found["line"]);
    if found["level"] == "error" {
        LINT.problem(message, hint)
    } else {
        LINT.warning(message, hint)
    }
}
