//! The calls that are GitHub's own.

mod checks;
mod protection;
mod reviews;
mod signed_commit;
mod suggestions;

use std::collections::BTreeSet;

use http::Method;
use patchgate_core::finding::Cause;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::Commentable;
use patchgate_round::conversation::{Check, Evidence, Links, Post, Pull, Thread};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Api, Commenter, ForgeReader, ForgeWriter, Result, SignedCommit};
use crate::net::Backoff;
use crate::together;

const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: { threadId: $id }) { thread { id } } }";

pub(super) struct GitHub(pub Api);

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl GitHub {
    fn has_write_access(&self, login: &str) -> Result<bool> {
        let login = utf8_percent_encode(login, NON_ALPHANUMERIC);
        let route = format!("collaborators/{login}/permission");
        match self.0.get::<Access>(&route, "metadata: read") {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
            // If the repository is there, the login is no user's, as for a bot or an organisation.
            Err(failure) if failure.is(Cause::NotFound) => self.current_name().map(|_| false),
            Err(failure) => Err(failure),
        }
    }
}

impl ForgeReader for GitHub {
    fn api(&self) -> &Api {
        &self.0
    }

    fn writers_among(&self, logins: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let logins = Vec::from_iter(logins);
        let answers = together::each(&logins, |login| self.has_write_access(login));
        let mut writers = BTreeSet::new();
        for (login, may_write) in logins.into_iter().zip(answers) {
            if may_write? {
                writers.insert(login.clone());
            }
        }
        Ok(writers)
    }

    fn requires_review(&self, branch: &Branch) -> Result<bool> {
        self.has_review_rule(branch)
    }

    fn reviews(&self, number: IssueNumber) -> Result<Vec<Post>> {
        self.read_reviews(number)
    }

    fn threads(&self, number: IssueNumber) -> Result<Vec<Thread>> {
        self.read_threads(number)
    }

    fn commentable(&self, number: IssueNumber) -> Result<Commentable> {
        self.lines_of_diff(number)
    }

    fn check_runs(&self, commit: CommitId) -> Result<Vec<Check>> {
        self.read_check_runs(commit)
    }

    fn evidence(&self, check: &Check) -> Evidence {
        let mut evidence = Evidence::default();
        if check.has_annotations {
            match self.read_annotations(check.id) {
                Ok(annotations) => evidence.annotations = annotations,
                Err(failure) => evidence.failure = Some(failure),
            }
        }
        if check.has_log {
            match self.job_log(check) {
                Ok(log) => evidence.log = Some(log),
                Err(failure) => evidence.failure = Some(failure),
            }
        }
        evidence
    }

    fn links(&self, pull: &Pull) -> Result<Links> {
        self.read_links(pull.number)
    }

    fn has_commit(&self, start: &str) -> Result<bool> {
        let route = format!("commits/{start}?per_page=1");
        self.0.exists(&route, "contents: read")
    }
}

impl Commenter for GitHub {
    fn reply(
        &self,
        number: IssueNumber,
        first: &Post,
        body: &str,
        exists: &dyn Fn() -> Result<bool>,
        backoff: &mut Backoff,
    ) -> Result<bool> {
        let route = format!("pulls/{number}/comments/{}/replies", first.id);
        let body = Some(json!({ "body": body }));
        let call = self
            .0
            .call(Method::POST, &route, body, "pull-requests: write")?;
        self.0
            .create_within(backoff, &call, || Ok(exists()?.then_some(IgnoredAny)))?;
        Ok(true)
    }
}

impl ForgeWriter for GitHub {
    fn resolve(&self, thread: &Thread) -> Result<bool> {
        let needs = "contents: write` and `pull-requests: write";
        self.0
            .query::<IgnoredAny>(RESOLVE, json!({ "id": thread.id }), "", needs)?;
        Ok(true)
    }

    fn create_signed_commit(
        &self,
        commit: &SignedCommit,
        has_moved: &dyn Fn() -> Result<bool>,
    ) -> Result<()> {
        self.commit_on_branch(commit, has_moved)
    }
}
