//! What the push token may do, as far as that shows without a write.

use super::Case;
use super::report::{Finding, Topic};
use patchgate_core::finding::Cause;

const TOKEN: Topic = Topic("token");
const PERMISSIONS: &str = "It needs Pull requests, and Issues for issue-autofix, as read and write. It should not have Workflows.";

pub fn check(case: &Case) -> Vec<Finding> {
    let Some(pusher) = case.pusher else {
        return vec![TOKEN.unknown(
            "the push token was not given, and a stored secret cannot be read",
            "Run again with it in PATCHGATE_TOKEN.",
        )];
    };
    let push = match pusher.check_push_access() {
        Ok(()) => TOKEN.ok("PATCHGATE_TOKEN may push"),
        Err(failure) if is_refusal(&failure) => TOKEN.problem(
            format!("PATCHGATE_TOKEN may not push: {failure}"),
            "Use a token that has not expired, with Contents as read and write on this repository.",
        ),
        Err(failure) => TOKEN.unknown(
            format!("cannot see whether PATCHGATE_TOKEN may push: {failure}"),
            failure.hint,
        ),
    };
    let rest = match pusher.scopes() {
        Ok(Some(scopes)) => of_scopes(&scopes, case.overview.private),
        Ok(None) => TOKEN.unknown(
            "the server does not list this token's other permissions",
            format!("Look at its settings. {PERMISSIONS}"),
        ),
        Err(failure) => TOKEN.unknown(
            format!("cannot see the token's other permissions: {failure}"),
            failure.hint,
        ),
    };
    vec![push, rest]
}

/// A failure has no flag for a 401, so its text has to tell.
fn is_refusal(failure: &patchgate_core::error::Failure) -> bool {
    failure.is(Cause::Denied)
        || failure.is(Cause::NotFound)
        || failure.message.contains(" answered 401")
}

fn of_scopes(scopes: &[String], private: Option<bool>) -> Finding {
    let has = |name| scopes.iter().any(|scope| scope == name);
    let is_enough = has("repo") || has("public_repo") && private == Some(false);
    if !is_enough {
        TOKEN.problem(
            "the classic token has no scope for this repository",
            "Give it `repo`, or `public_repo` for a public repository.",
        )
    } else if has("workflow") {
        TOKEN.warning(
            "the classic token may change workflows",
            "Take the scope `workflow` away, so that the server also refuses such a fix.",
        )
    } else {
        TOKEN.ok("the classic token's scopes cover pull requests and issues, and not workflows")
    }
}
