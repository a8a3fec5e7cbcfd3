//! What the push token may do through the API. Moving a branch is not among it.

use bytes::Bytes;
use http::Method;
use patchgate_core::finding::Cause;
use patchgate_core::git::CommitId;
use patchgate_core::plan::{IssueNumber, RepoName};
use patchgate_round::conversation::{Pull, Thread};
use patchgate_round::effects::NewPull;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{ForgeReader, PullFilter, Result};
use crate::net::Fault;
use crate::ref_update::ScratchBranch;

const WRITE: &str = "pull-requests: write";

pub struct Ensured {
    pub pull: Pull,
    pub is_new: bool,
}

pub struct SignedCommit<'a> {
    pub repository: &'a RepoName,
    /// GitHub moves the branch before we can check the commit, so it is never a real one.
    pub branch: &'a ScratchBranch,
    pub parent: CommitId,
    pub message: &'a str,
    /// Whole files; `None` removes one.
    pub files: &'a [(String, Option<Bytes>)],
}

pub trait ForgeWriter: ForgeReader {
    /// False if this server cannot.
    fn resolve(&self, thread: &Thread) -> Result<bool>;

    /// Appends the commit to the branch. The caller reads the branch to learn what was made.
    fn create_signed_commit(
        &self,
        commit: &SignedCommit,
        has_moved: &dyn Fn() -> Result<bool>,
    ) -> Result<()>;

    /// The pull request for a branch of ours, opened now if there is none.
    fn ensure_pull(&self, new: &NewPull) -> Result<Ensured> {
        let repository = self.current_name()?;
        // An attempt that a person closed stays closed, and so does one on this very commit.
        let find = || {
            let mut pulls = self.pulls_from(repository, &new.head, PullFilter::All)?;
            pulls.retain(|pull| pull.is_open() || new.is_attempt || pull.is_at(new.commit));
            Ok(pulls.into_iter().max_by_key(Pull::is_open))
        };
        if let Some(pull) = find()? {
            return Ok(Ensured {
                pull,
                is_new: false,
            });
        }
        let open = |draft: bool| {
            let body = json!({
                "title": new.title,
                "body": new.body,
                "head": new.head,
                "base": new.base,
                "draft": draft,
            });
            let call = self.api().call(Method::POST, "pulls", Some(body), WRITE)?;
            self.api()
                .backoff()
                .retry(|| match self.api().create(&call, find) {
                    // Gitea says 404 until it has taken in the push that we have just made.
                    Err(failure) if failure.is(Cause::NotFound) => Err(Fault::Transient(failure)),
                    created => Ok(created?),
                })
        };
        let pull = match open(new.draft) {
            // A private repository on the free plan may have no drafts.
            Err(failure)
                if new.draft
                    && failure.is(Cause::Invalid)
                    && failure.message.to_lowercase().contains("draft") =>
            {
                open(false)?
            }
            other => other?,
        };
        Ok(Ensured { pull, is_new: true })
    }

    fn set_pull_body(&self, number: IssueNumber, body: &str) -> Result<()> {
        let body = Some(json!({ "body": body }));
        let call = self
            .api()
            .call(Method::PATCH, &format!("pulls/{number}"), body, WRITE)?;
        self.api().repeatable::<IgnoredAny>(&call).map(drop)
    }

    fn add_labels(&self, number: IssueNumber, labels: &[String]) -> Result<()> {
        let route = format!("issues/{number}/labels");
        let call = self.api().call(
            Method::POST,
            &route,
            Some(json!({ "labels": labels })),
            WRITE,
        )?;
        self.api().repeatable::<IgnoredAny>(&call).map(drop)
    }

    /// A name with a slash is a team.
    fn request_reviewers(&self, number: IssueNumber, names: &[String]) -> Result<()> {
        let mut users = Vec::new();
        let mut teams = Vec::new();
        for name in names.iter().map(|name| name.trim_start_matches('@')) {
            match name.split_once('/') {
                Some((_, team)) => teams.push(team),
                None => users.push(name),
            }
        }
        let body = json!({ "reviewers": users, "team_reviewers": teams });
        let route = format!("pulls/{number}/requested_reviewers");
        let call = self.api().call(Method::POST, &route, Some(body), WRITE)?;
        self.api().repeatable::<IgnoredAny>(&call).map(drop)
    }
}
