//! Whether each secret that a job names is set, and the push secret nowhere more open than it must be.

use std::collections::BTreeMap;

use patchgate_core::error::Failure;
use patchgate_forge::server::settings::SecretStore;

use super::report::{Finding, Topic};
use super::{Case, is_computed};

const SECRET: Topic = Topic("secret");

type Names = Result<Vec<String>, Failure>;

#[derive(Default)]
struct Need {
    can_push: bool,
    is_required: bool,
    /// Without it, the job pushes with its own token.
    has_stand_in: bool,
}

/// Gives whether any push secret is set, if that shows.
pub fn check(case: &Case, findings: &mut Vec<Finding>) -> Option<bool> {
    let mut needs = BTreeMap::<_, Need>::new();
    for job in case.jobs.iter().filter(|job| !job.secrets.is_empty()) {
        let environment = job.environment.as_deref();
        if job.has_trigger("workflow_call") || environment.is_some_and(is_computed) {
            let message = format!("only a run decides where {} gets its secrets", job.file);
            findings.push(SECRET.unknown(message, "Check them by hand."));
            continue;
        }
        for name in &job.secrets {
            let need = needs.entry((environment, name)).or_default();
            need.can_push |= job.push_secrets.contains(name);
            need.is_required |= !job.optional_secrets.contains(name);
            need.has_stand_in |= job.has_own_token;
        }
    }
    if needs.is_empty() {
        return None;
    }
    let list = |store| case.settings.secret_names(store);
    let of_organisation = if case.overview.is_owned_by_a_person() {
        Ok(Vec::new())
    } else {
        list(SecretStore::Organisation)
    };
    let open = [
        ("the repository", list(SecretStore::Repository)),
        ("the organisation", of_organisation),
    ];
    let mut is_stored = false;
    let mut is_seen = true;
    for ((environment, name), need) in &needs {
        let inside = environment.map_or(Ok(Vec::new()), |name| in_environment(case, name));
        findings.push(check_one(case, name, *environment, need, &inside, &open));
        for names in open.iter().map(|(_, names)| names).chain([&inside]) {
            is_stored |= need.can_push && lists(names, name);
            is_seen &= names.is_ok();
        }
    }
    (is_stored || is_seen).then_some(is_stored)
}

pub fn lists(names: &Names, name: &str) -> bool {
    let mut names = names.iter().flatten();
    names.any(|one| one.eq_ignore_ascii_case(name))
}

/// A 404 can also hide what the token may not see, so only the list shows that an environment is missing.
pub fn in_environment(case: &Case, name: &str) -> Names {
    let names = case.settings.secret_names(SecretStore::Environment(name));
    names.or_else(|failure| match case.settings.environments() {
        Ok(all) if !all.iter().any(|one| one.name.eq_ignore_ascii_case(name)) => Ok(Vec::new()),
        _ => Err(failure),
    })
}

/// `open` has the stores that a workflow on any branch can read.
fn check_one(
    case: &Case,
    name: &str,
    environment: Option<&str>,
    need: &Need,
    inside: &Names,
    open: &[(&str, Names)],
) -> Finding {
    let has = |names: &Names| lists(names, name);
    let open_place = open
        .iter()
        .find(|(_, names)| has(names))
        .map(|(place, _)| *place);
    let open_failure = open.iter().find_map(|(_, names)| names.as_ref().err());
    let set = case.gh.set_secret(name, environment);
    if let Some(place) = open_place {
        let message =
            format!("{name} is a secret of {place}, so a workflow on any branch can read it");
        return match environment {
            _ if !need.can_push => SECRET.ok(format!("{name} is set in {place}")),
            None => SECRET.warning(
                message,
                "Where your plan has them, keep it in an environment that is limited to the default branch.",
            ),
            Some(environment) => {
                let remedy = format!("Keep it in the environment `{environment}` alone, and delete it from {place}.");
                SECRET.problem(message, remedy).run(set)
            }
        };
    }
    let place = environment.map_or("the repository".into(), |name| format!("`{name}`"));
    if has(inside) {
        return match open_failure {
            Some(failure) if need.can_push => SECRET.unseen(
                &format!("whether {name}, which is set in {place}, is also open to every branch"),
                failure,
            ),
            _ => SECRET.ok(format!("{name} is set in {place}")),
        };
    }
    if let Some(failure) = inside.as_ref().err().or(open_failure) {
        return SECRET.unseen(&format!("whether {name} is set"), failure);
    }
    let message = format!("{name} is not set in {place}");
    let finding = if need.is_required {
        SECRET.problem(message, "Store it.")
    } else if need.has_stand_in {
        return SECRET.ok(format!("{message}, and is optional"));
    } else {
        SECRET.warning(
            message,
            "Fixes are only suggested. Store it to have them pushed.",
        )
    };
    finding.run(set)
}
