//! `createCommitOnBranch`, the one way to have GitHub sign a commit with any kind of token.

use base64::prelude::{BASE64_STANDARD, Engine};
use octocrab::GraphqlResponse;
use patchgate_core::error::Failure;
use patchgate_core::hint::Hint;
use serde::de::IgnoredAny;
use serde_json::json;

use super::GitHub;
use crate::net::Fault;
use crate::server::reply::Reply;
use crate::server::{Result, SignedCommit};

const MUTATION: &str = "mutation($input: CreateCommitOnBranchInput!) { createCommitOnBranch(input: $input) { commit { oid } } }";

fn hint() -> Hint {
    let first = Hint::new("Check that the token has `contents: write`, or use ");
    first.flag("sign", "ssh").text(".")
}

impl GitHub {
    pub(super) fn commit_on_branch(
        &self,
        commit: &SignedCommit,
        has_moved: impl Fn() -> Result<bool>,
    ) -> Result<()> {
        let mut additions = Vec::new();
        let mut deletions = Vec::new();
        for (path, data) in commit.files {
            match data {
                Some(data) => additions
                    .push(json!({ "path": path, "contents": BASE64_STANDARD.encode(data) })),
                None => deletions.push(json!({ "path": path })),
            }
        }
        let (headline, body) = commit
            .message
            .split_once('\n')
            .unwrap_or((commit.message, ""));
        let branch = commit.branch.name();
        let input = json!({
            "branch": { "repositoryNameWithOwner": commit.repository, "branchName": branch },
            "expectedHeadOid": commit.parent,
            "message": { "headline": headline, "body": body.trim() },
            "fileChanges": { "additions": additions, "deletions": deletions },
        });
        let call = self
            .0
            .graphql(MUTATION, json!({ "input": input }), "contents: write");
        let call = call.ok_or_else(|| Failure::new("the server has no GraphQL API", hint()))?;
        // `expectedHeadOid` makes a repeat harmless.
        self.0.backoff().retry(|| {
            let fault = match self.0.send(&call).and_then(Reply::json) {
                Ok(GraphqlResponse::<IgnoredAny>::Ok(_)) => return Ok(()),
                Ok(GraphqlResponse::Err(reply)) => refusal(
                    reply
                        .errors
                        .first()
                        .map_or("no reason given", |error| &error.message),
                ),
                Err(fault) => fault,
            };
            // An earlier try may have worked although its reply was lost.
            if has_moved()? { Ok(()) } else { Err(fault) }
        })
    }
}

/// GraphQL reports a rate limit with the status 200.
fn refusal(reason: &str) -> Fault {
    let failure = Failure::new(
        format!("GitHub did not create the commit: {reason}"),
        hint(),
    );
    if reason.contains("rate limit") {
        Fault::Limited(failure, None)
    } else {
        Fault::Final(failure)
    }
}
