//! A server's refusal of a push, as a cause and a remedy.

use patchgate_core::error::Failure;
use patchgate_core::finding::Cause;
use patchgate_core::git::Branch;
use patchgate_core::hint::Hint;

use crate::net::Fault;

const MAX_REMARKS: usize = 1000;

const NO_ACCESS: &str = "the token has no write access";
const QUEUED: &str = "its pull request is in the merge queue";
const UNSIGNED: &str = "the branch requires signed commits";

/// GitHub refuses with these words under load, and usually takes the same push a little later.
const PASSING: [&str; 2] = [
    "unable to determine if workflow can be created or updated",
    "fatal error in commit_refs",
];

/// What servers say, in lower case; the cause; the remedy. The first match wins.
const KNOWN: &[(&[&str], &str, &str)] = &[
    (
        &["without `workflow"],
        "the token may not change workflows",
        "Give the token the Workflows permission (the `workflow` scope of a classic token), or apply the patch by hand.",
    ),
    (
        &["secret-scanning", "cannot contain secrets"],
        "push protection found a secret",
        "Remove the secret from the change, and revoke it if it is real.",
    ),
    (
        &["gh001", "file size limit"],
        "a file is too large for the server",
        "Keep that file out of the change.",
    ),
    (
        &["verified signature", "unverified commit", "signed commit"],
        UNSIGNED,
        "Publish with ",
    ),
    (
        &["added to a merge queue", "queued for merging"],
        QUEUED,
        "Take the pull request out of the queue, and run again.",
    ),
    (
        &["gh013", "rule violations"],
        "a ruleset forbids the push",
        "Meet the rule that the server names, or let the token's identity bypass it for this branch.",
    ),
    (
        &["gh006", "protected branch"],
        "the branch is protected",
        "Publish to another branch, or let the token's identity push to this one.",
    ),
    (
        &["permission denied", "denied to", "not granted"],
        NO_ACCESS,
        "Give the token `contents: write`.",
    ),
    (
        &[
            "no space left",
            "unable to create temporary",
            "unpacker error",
            "abnormal exit",
        ],
        "the server could not store the commit",
        "Check the server's disk and its log, then run again.",
    ),
];

pub fn explain(branch: &Branch, reason: &str, remarks: &str) -> Fault {
    // A server may pass on a NUL, which would cut the text short for some readers.
    let reason = reason.replace('\0', "");
    let remarks: String = remarks
        .replace('\0', " ")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
        .chars()
        .take(MAX_REMARKS)
        .collect();
    let said = if remarks.is_empty() {
        reason.to_owned()
    } else {
        format!("{reason}: {remarks}")
    };
    let lower = said.to_lowercase();
    if PASSING.iter().any(|sign| lower.contains(sign)) {
        let message = format!("cannot push to {branch}: the server is busy (it said: {said})");
        return Fault::Busy(Failure::new(
            message,
            "Run again later, or raise --max-wait.",
        ));
    }
    let known = KNOWN
        .iter()
        .find(|(signs, ..)| signs.iter().any(|sign| lower.contains(sign)));
    let (cause, remedy) = known.map_or(
        (
            "the server refused",
            "Nothing was pushed. Act on what the server said, then run again.",
        ),
        |(_, cause, remedy)| (*cause, *remedy),
    );
    let message = format!("cannot push to {branch}: {cause} (it said: {said})");
    let hint = Hint::new(remedy);
    Fault::Final(match cause {
        NO_ACCESS => Failure::new(message, hint).because(Cause::Denied),
        QUEUED => Failure::new(message, hint).because(Cause::Queued),
        UNSIGNED => {
            let hint = hint.flag("sign", "ssh").text(" or ").flag("sign", "github");
            Failure::new(message, hint.text("."))
        }
        _ => Failure::new(message, hint),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reasons_that_only_github_words_are_recognised() {
        for (reason, cause) in [
            (
                "refusing to allow a GitHub App to create or update workflow `x` without `workflows` permission",
                "may not change workflows",
            ),
            (
                "refusing to allow a Personal Access Token to create or update workflow `x` without `workflow` scope",
                "may not change workflows",
            ),
            ("protected branch hook declined", "is protected"),
            (
                "push declined due to repository rule violations",
                "a ruleset forbids",
            ),
            ("permission denied", "no write access"),
            ("something new", "the server refused"),
        ] {
            let error = explain(&Branch::new("fix").unwrap(), reason, "").into_failure();
            assert!(
                error.message.contains(cause) && error.message.contains(reason),
                "{error}"
            );
        }
    }
}
