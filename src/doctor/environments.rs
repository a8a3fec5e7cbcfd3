//! Whether each environment exists, and keeps the push token from other branches.

use patchgate_core::policy::Globs;
use patchgate_forge::server::settings::{AllowedRef, Environment};

use super::report::{Finding, Topic};
use super::{Case, is_computed, secrets};

const BEFORE_A_TOKEN: &str = "Before you store a secret there, limit it to the default branch.";

const ENVIRONMENT: Topic = Topic("environment");
const FREE_PLAN: &str = "A private repository on the free plan cannot: there, write the workflows with `patchgate init --no-environments`.";

pub fn check(case: &Case) -> Vec<Finding> {
    let mut names = Vec::from_iter(
        case.jobs
            .iter()
            .filter_map(|job| job.environment.as_deref()),
    );
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return Vec::new();
    }
    match case.settings.environments() {
        Ok(all) => names
            .iter()
            .map(|name| check_one(case, name, &all))
            .collect(),
        Err(failure) => vec![ENVIRONMENT.unseen("the environments", &failure)],
    }
}

fn check_one(case: &Case, name: &str, all: &[Environment]) -> Finding {
    if is_computed(name) {
        let message = format!("the name `{name}` is computed in the run");
        return ENVIRONMENT.unknown(message, "Check that environment by hand.");
    }
    let jobs = || {
        case.jobs
            .iter()
            .filter(|job| job.environment.as_deref() == Some(name))
    };
    let holds_token = jobs().any(|job| !job.push_secrets.is_empty());
    // Such a run is on the pull request's ref, which a limit to the default branch shuts out.
    let on_pull_request = jobs().find(|job| job.has_trigger("pull_request"));
    let limit = |message: String, remedy: &str| {
        let remedy = match case.overview.private {
            Some(true) => format!("{remedy} {FREE_PLAN}"),
            _ => remedy.into(),
        };
        ENVIRONMENT
            .problem(message, remedy)
            .run(case.gh.limit_environment(name))
            .run(case.gh.allow_branch(name, Some(&case.default_branch)))
    };
    let Some(found) = all.iter().find(|one| one.name.eq_ignore_ascii_case(name)) else {
        let message = format!("`{name}` does not exist");
        return match on_pull_request {
            // GitHub makes it in the first run that names it.
            _ if jobs().all(|job| job.push_secrets.is_subset(&job.optional_secrets)) => ENVIRONMENT
                .warning(message, BEFORE_A_TOKEN)
                .run(case.gh.limit_environment(name))
                .run(case.gh.allow_branch(name, Some(&case.default_branch))),
            Some(_) => ENVIRONMENT
                .problem(message, "Create it.")
                .run(case.gh.create_environment(name)),
            None => limit(message, "Create it for the default branch alone."),
        };
    };
    let is_empty = || {
        let stored = secrets::in_environment(case, name);
        let mut wanted = jobs().flat_map(|job| &job.push_secrets);
        stored.is_ok() && !wanted.any(|secret| secrets::lists(&stored, secret))
    };
    match (&found.deployment_branch_policy, on_pull_request) {
        (None, _) if !holds_token => ENVIRONMENT.ok(format!("`{name}` exists")),
        (None, _) if is_empty() => ENVIRONMENT.warning(
            format!("`{name}` admits every branch, and has no push secret yet"),
            BEFORE_A_TOKEN,
        ),
        (None, None) => limit(
            format!("a workflow on any branch can read the push secret in `{name}`"),
            "Limit it to the default branch.",
        ),
        (None, Some(job)) => ENVIRONMENT.warning(
            format!("any branch can read the push secret in `{name}`, as {} needs", job.file),
            "Publish on `workflow_run`, as `patchgate init autofix` does, and limit the environment.",
        ),
        (Some(policy), None) if !policy.custom_branch_policies => ENVIRONMENT
            .warning(
                format!("`{name}` admits all protected branches, and every branch if none is protected"),
                "Name the default branch instead.",
            )
            .run(case.gh.limit_environment(name))
            .run(case.gh.allow_branch(name, Some(&case.default_branch))),
        (Some(_), Some(job)) => ENVIRONMENT.unknown(
            format!("`{name}` is limited, and {} runs on pull requests", job.file),
            "Check that it admits `refs/pull/*/merge`, or publish on `workflow_run`.",
        ),
        (Some(_), None) => match case.settings.allowed_refs(name) {
            Ok(allowed) => check_allowed(case, name, &allowed, holds_token),
            Err(failure) => ENVIRONMENT.unseen(&format!("the branches of `{name}`"), &failure),
        },
    }
}

fn check_allowed(case: &Case, name: &str, allowed: &[AllowedRef], holds_token: bool) -> Finding {
    let default = &case.default_branch;
    let is_branch = |one: &AllowedRef| one.kind.as_deref() != Some("tag");
    let admits_default = allowed.iter().any(|one| {
        is_branch(one) && Globs::new([&one.name]).is_ok_and(|glob| glob.matches(default.as_bytes()))
    });
    if !admits_default {
        let message = format!("`{name}` does not admit {default}, where the workflows run");
        return ENVIRONMENT
            .problem(message, "Add that branch.")
            .run(case.gh.allow_branch(name, Some(default)));
    }
    let others = allowed
        .iter()
        .filter(|one| !is_branch(one) || one.name != *default);
    let others = Vec::from_iter(others.map(|one| one.name.as_str())).join(", ");
    match (others.is_empty(), holds_token) {
        (true, _) => ENVIRONMENT.ok(format!("`{name}` is limited to {default}")),
        (false, false) => ENVIRONMENT.ok(format!("`{name}` admits {default}")),
        (false, true) => ENVIRONMENT.problem(
            format!("a workflow on {others} can read the push secret in `{name}`"),
            format!("In Settings > Environments, admit {default} alone."),
        ),
    }
}
