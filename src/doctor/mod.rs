//! Checks of a repository's set-up on its forge. Nothing is written there.
//!
//! Each check gives findings and none stops the others, so one run shows every problem. A call that
//! fails is `unknown`: a token that may not look must never make a set-up seem sound.

mod branch_rules;
mod environments;
mod files;
mod pin;
mod readiness;
mod report;
mod secrets;
mod token;

use patchgate_core::error::{Error, Failure};
use patchgate_core::finding::Cause;
use patchgate_core::git::Branch;
use patchgate_core::plan::RepoName;
use patchgate_core::policy::Policy;
use patchgate_forge::server::Api;
use patchgate_forge::server::settings::{Overview, Settings};

use self::report::{Finding, Report, Topic};
use crate::init::paste::Gh;
use crate::lint::SplitJob;

pub const ADMIN_TOKEN_VARIABLE: &str = "PATCHGATE_ADMIN_TOKEN";
const ASK_AS_ADMIN: &str = "Run again with an administrator's token in PATCHGATE_ADMIN_TOKEN.";
const REPOSITORY: Topic = Topic("repository");

pub struct Access<'a> {
    pub repository: &'a RepoName,
    /// Reads the files and the settings.
    pub reader: &'a Api,
    /// Has the push token, if one was given.
    pub pusher: Option<&'a Api>,
    /// The reader for another repository, such as the Action's.
    pub other: &'a dyn Fn(RepoName) -> Result<Api, Error>,
}

/// What the checks of the settings share.
struct Case<'a> {
    settings: Settings<'a>,
    pusher: Option<Settings<'a>>,
    overview: Overview,
    default_branch: String,
    policy: Policy,
    jobs: Vec<SplitJob>,
    gh: Gh<'a>,
}

/// Fails only if the repository cannot be read at all.
pub fn examine(access: &Access) -> Result<Report, Failure> {
    let settings = Settings(access.reader);
    let overview = settings.overview()?;
    let (refs, mut store) = settings.contents().map_err(needs_reading)?;
    let mut findings = Vec::new();
    let (policy, jobs) = files::check(&refs, &mut store, &mut findings);
    let case = Case {
        settings,
        pusher: access.pusher.map(Settings),
        overview,
        default_branch: refs
            .default
            .as_ref()
            .map(Branch::to_string)
            .unwrap_or_default(),
        policy,
        jobs,
        gh: Gh(Some(access.repository.as_str())),
    };
    findings.extend(pin::check(&case.jobs, access));
    findings.push(runs_actions(&case));
    findings.extend(environments::check(&case));
    let is_stored = secrets::check(&case, &mut findings);
    if let Some(is_stored) = is_stored {
        findings.extend(readiness::mode(&case, is_stored));
    }
    if is_stored != Some(false) || case.pusher.is_some() {
        findings.extend(token::check(&case));
    }
    findings.extend(readiness::check(&case));
    findings.extend(branch_rules::check(&case));
    Ok(Report::new(access.repository, findings))
}

/// The report for a repository that cannot be read at all.
pub fn unreadable(repository: &RepoName, failure: Failure) -> Report {
    let finding = REPOSITORY.problem(failure.message, failure.hint);
    Report::new(repository, vec![finding])
}

/// Only a run can tell the value of such a text.
fn is_computed(text: &str) -> bool {
    text.contains("${{")
}

/// The usual advice for a denial is about pushing, which this token must not be widened for.
fn needs_reading(mut failure: Failure) -> Failure {
    if failure.is(Cause::Denied) {
        failure.hint = "Give the token read access to the repository's contents.".into();
    }
    failure
}

fn runs_actions(case: &Case) -> Finding {
    const WHERE: &str = "in Settings > Actions > General";
    if case.overview.archived {
        return REPOSITORY.problem("the repository is archived", "Unarchive it.");
    }
    match case.settings.actions_permissions() {
        Err(failure) => REPOSITORY.unseen("whether Actions may run", &failure),
        Ok(found) if !found.enabled => {
            REPOSITORY.problem("Actions is turned off", format!("Turn it on {WHERE}."))
        }
        Ok(found) => match found.allowed_actions.as_deref() {
            Some("all") => REPOSITORY.ok("Actions is on, and may use any action"),
            Some("local_only") => REPOSITORY.problem(
                "only the owner's own actions may run, and the Action uses GitHub's for artifacts",
                format!("Allow actions created by GitHub, and patchgate, {WHERE}."),
            ),
            _ => REPOSITORY.unknown(
                "only selected actions may run",
                format!("Check {WHERE} that patchgate and GitHub's own actions are among them."),
            ),
        },
    }
}
