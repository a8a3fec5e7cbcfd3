//! Lint findings as SARIF 2.1.0, with the fields that GitHub's code scanning requires.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::{Diagnostic, Linted, WORKFLOWS};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

const RULES: &[(&str, &str)] = &[
    (
        "trusted-step",
        "A job with the token runs something that is not known to be safe.",
    ),
    (
        "trusted-checkout",
        "A job with the token checks out what may be a pull request's code.",
    ),
    ("trusted-cache", "A job with the token restores a cache."),
    (
        "artifact-read",
        "A job with the token reads the artifact without patchgate.",
    ),
    (
        "untrusted-output",
        "A job with the token uses an output that branch code can forge.",
    ),
    (
        "push-secret",
        "Branch code or an agent runs beside the push secret.",
    ),
    (
        "agent-key",
        "An agent has no key, or its key is also used where no proxy keeps it.",
    ),
    ("unknown-agent", "The Action has no agent of that name."),
    (
        "review-event",
        "A job with the token starts on a review's event.",
    ),
    (
        "unknown-workflow",
        "A `workflow_run` waits for a workflow that does not exist.",
    ),
    ("same-command", "Two workflows answer the same command."),
    ("write-permission", "The untrusted job may write."),
    (
        "both-roles",
        "One job runs branch code and holds the token.",
    ),
    (
        "shared-artifact",
        "Two execute jobs upload the same artifact.",
    ),
    (
        "no-split",
        "There is no pair of an execute and a publish job.",
    ),
    (
        "unreadable",
        "A workflow cannot be read, and so cannot be checked.",
    ),
    (
        "exposed-token",
        "A pull request's code or an agent runs beside a token that may write.",
    ),
    (
        "unknown-action",
        "An Action of another name is used like patchgate.",
    ),
    (
        "self-hosted",
        "A job with the token may run on a self-hosted runner.",
    ),
    (
        "persisted-credentials",
        "A checkout leaves its token on disk.",
    ),
    ("pasted-plan", "The plan is pasted into a script."),
    (
        "matrix",
        "The legs of a matrix can replace each other's artifacts.",
    ),
    (
        "default-permissions",
        "A job has the repository's default permissions.",
    ),
];

impl Linted {
    pub fn sarif(&self) -> Value {
        let rule = |(id, text): &(&str, &str)| {
            let help = format!(
                "{text} Each result says how to mend it; patchgate's docs/lint.md lists the rules."
            );
            json!({
                "id": id,
                "shortDescription": { "text": text },
                "fullDescription": { "text": text },
                "help": { "text": help },
                "properties": { "tags": ["security"] },
            })
        };
        let rules = Value::from_iter(RULES.iter().map(rule));
        let driver =
            json!({ "name": "patchgate", "version": env!("CARGO_PKG_VERSION"), "rules": rules });
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{ "tool": { "driver": driver }, "results": Value::from_iter(self.findings.iter().map(result)) }],
        })
    }
}

fn result(finding: &Diagnostic) -> Value {
    let file = in_repository(&finding.place.file);
    let uri = percent_encode(file.as_os_str().as_encoded_bytes(), ESCAPED).to_string();
    let location = json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": finding.place.line.max(1) } });
    json!({
        "ruleId": finding.rule,
        "level": finding.severity(),
        "message": { "text": format!("{}. {}", finding.message, finding.hint) },
        "locations": [{ "physicalLocation": location }],
    })
}

/// Code scanning finds a file by its path from the repository's root, wherever the lint ran.
fn in_repository(file: &Path) -> PathBuf {
    if file.is_dir() {
        return WORKFLOWS.into();
    }
    let github = file.ancestors().find(|folder| folder.ends_with(".github"));
    let below = github
        .and_then(Path::parent)
        .and_then(|root| file.strip_prefix(root).ok());
    below.unwrap_or(file).to_owned()
}
