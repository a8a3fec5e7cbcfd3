//! Whether the workflows name the Action by a commit that exists, and that has a release.

use std::collections::BTreeSet;

use patchgate_core::error::{Error, Failure, Stop};
use patchgate_core::git::{CommitId, Store, tree};
use patchgate_core::plan::RepoName;
use patchgate_forge::server::settings::Settings;

use super::Access;
use super::report::{Finding, Topic};
use crate::lint::SplitJob;

const PIN: Topic = Topic("pin");
const ARCHIVES: &str = "action/release.txt";
const USE_A_RELEASE: &str =
    "Write `uses: OWNER/REPO@COMMIT`, with the full commit id of a release.";

pub fn check(jobs: &[SplitJob], access: &Access) -> Vec<Finding> {
    let all = jobs.iter().flat_map(|job| &job.actions);
    let uses = BTreeSet::from_iter(all.filter(|uses| !uses.starts_with(['.', '$'])));
    let mut findings = Vec::from_iter(uses.iter().map(|uses| check_one(uses, access)));
    if uses.len() > 1 {
        findings.push(PIN.warning(
            format!("the workflows use {} versions of the Action", uses.len()),
            "Use one everywhere: an older publish may not read a newer plan.",
        ));
    }
    findings
}

fn check_one(uses: &str, access: &Access) -> Finding {
    let (name, rev) = uses.split_once('@').unwrap_or((uses, ""));
    if name.starts_with("YOUR_ORG/") {
        return PIN.problem(format!("{uses} is a placeholder"), USE_A_RELEASE);
    }
    let Ok(commit) = rev.parse::<CommitId>() else {
        let message = format!("{uses} can move, and whoever moves it gets the push token");
        return PIN.problem(message, USE_A_RELEASE);
    };
    let unknown = |failure: Failure| {
        PIN.unknown(
            format!("cannot see whether {uses} exists: {failure}"),
            "Check the name. A private Action must be shared in its Settings > Actions > General.",
        )
    };
    let mut store = match open(name, access) {
        Ok(store) => store,
        Err(failure) => return unknown(failure),
    };
    match has_archives(&mut store, commit) {
        Ok(true) => PIN.ok(format!("{uses} is a release")),
        Ok(false) => PIN.warning(
            format!("{uses} is no release, so each job compiles it unless it is given a binary"),
            USE_A_RELEASE,
        ),
        Err(stop) if stop.is_not_found() => {
            PIN.problem(format!("{name} has no commit {rev}"), USE_A_RELEASE)
        }
        Err(stop) => unknown(stop.into_failure()),
    }
}

fn open(name: &str, access: &Access) -> Result<Store, Failure> {
    let name = RepoName::try_from(name.to_owned()).map_err(|cause| Failure::new(cause, ""))?;
    let api = (access.other)(name).map_err(|error| match error {
        Error::Usage(error) => Failure::new(error.message, error.hint),
        Error::Stop(stop) => stop.into_failure(),
    })?;
    Ok(Settings(&api).contents()?.1)
}

fn has_archives(store: &mut Store, commit: CommitId) -> Result<bool, Stop> {
    let root = store.commit(commit)?.tree;
    let entry = tree::lookup(store, root, ARCHIVES.as_bytes())?;
    let Some(entry) = entry.filter(|entry| entry.mode.is_regular()) else {
        return Ok(false);
    };
    let list = store.blob(entry.id)?;
    let mut lines = list.split(|byte| *byte == b'\n');
    Ok(lines.any(|line| line.first().is_some_and(u8::is_ascii_hexdigit)))
}
