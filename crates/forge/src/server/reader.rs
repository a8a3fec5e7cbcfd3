//! What any token may ask.

use std::collections::BTreeSet;

use http::Method;
use jiff::Timestamp;
use patchgate_core::error::Failure;
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{IssueNumber, RepoName, RunId};
use patchgate_core::suggest::Commentable;
use patchgate_round::conversation::{
    Check, CheckState, Comment, Evidence, Issue, Links, Post, Pull, Repo, Thread,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::api::Viewer;
use super::{Api, Result};
use crate::together;

const READ: &str = "pull-requests: read";

#[derive(Clone, Copy)]
pub enum PullFilter {
    Open,
    All,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    updated_at: Timestamp,
}

pub trait ForgeReader: Sync {
    /// Only this module can make a request with it.
    fn api(&self) -> &Api;

    /// Those who may push. An `author_association` does not tell: a member may have none, and a
    /// collaborator may only read.
    fn writers_among(&self, logins: &BTreeSet<String>) -> Result<BTreeSet<String>>;

    /// Whether the branch takes only reviewed changes.
    fn requires_review(&self, branch: &Branch) -> Result<bool>;

    /// What reviewers wrote beside their comments on lines.
    fn reviews(&self, number: IssueNumber) -> Result<Vec<Post>>;

    fn threads(&self, number: IssueNumber) -> Result<Vec<Thread>>;

    /// The lines that can take a suggestion.
    fn commentable(&self, number: IssueNumber) -> Result<Commentable>;

    /// The newest run of each.
    fn check_runs(&self, commit: CommitId) -> Result<Vec<Check>>;

    fn evidence(&self, check: &Check) -> Evidence;

    fn links(&self, pull: &Pull) -> Result<Links>;

    /// Whether a commit's id starts with these hex digits.
    fn has_commit(&self, start: &str) -> Result<bool>;

    /// As the user named the repository.
    fn name(&self) -> &RepoName {
        &self.api().repository
    }

    /// Another than [`Self::name`], if the repository was renamed or moved since.
    fn current_name(&self) -> Result<&RepoName> {
        Ok(&self.api().overview()?.full_name)
    }

    fn viewer(&self) -> Result<&Viewer> {
        self.api().viewer()
    }

    /// Stops unless the repository takes pushes from this token, as far as the API tells.
    fn check_writable(&self) -> patchgate_core::error::Result<()> {
        let (viewer, repo) = together::both(|| self.viewer(), || self.api().overview());
        let repo = repo?;
        let name = &repo.full_name;
        if repo.archived {
            return Err(
                Finding::target(format!("{name} is archived"), "Unarchive it first.").into(),
            );
        }
        // For an App's token, this field says nothing.
        if repo
            .permissions
            .as_ref()
            .is_some_and(|permissions| !permissions.push)
            && let Viewer {
                login,
                is_user: true,
            } = viewer?
        {
            let message = format!("the token's user, {login}, cannot push to {name}");
            let hint = "Give that user write access, and the token `contents: write`.";
            return Err(Failure::new(message, hint).because(Cause::Denied).into());
        }
        Ok(())
    }

    fn pull(&self, number: IssueNumber) -> Result<Pull> {
        self.api().get(&format!("pulls/{number}"), READ)
    }

    fn issue(&self, number: IssueNumber) -> Result<Issue> {
        self.api().get(&format!("issues/{number}"), "issues: read")
    }

    /// Pull requests from one branch of one repository. Gitea ignores the filter, so we apply it too.
    fn pulls_from(
        &self,
        repository: &RepoName,
        branch: &Branch,
        filter: PullFilter,
    ) -> Result<Vec<Pull>> {
        let state = match filter {
            PullFilter::Open => "open",
            PullFilter::All => "all",
        };
        let head = format!("{}:{branch}", repository.owner());
        let head = utf8_percent_encode(&head, NON_ALPHANUMERIC);
        let is_same = |repo: &Repo| {
            repo.full_name
                .as_str()
                .eq_ignore_ascii_case(repository.as_str())
        };
        self.api().list(
            &format!("pulls?state={state}&head={head}"),
            READ,
            |pull: &Pull| {
                let is_named = pull.head.branch == *branch
                    || pull.head.label.as_deref() == Some(branch.as_str());
                is_named && pull.head.repo.as_ref().is_some_and(is_same)
            },
        )
    }

    /// Oldest first.
    fn comments(&self, number: IssueNumber) -> Result<Vec<Post>> {
        let needs = "pull-requests: read` or, for an issue, `issues: read";
        let route = format!("issues/{number}/comments");
        let comments: Vec<Comment> = self.api().list(&route, needs, |_| true)?;
        Ok(comments.into_iter().map(Post::from).collect())
    }

    /// False also where the token or the server does not tell.
    fn is_running(&self, run: RunId) -> Result<bool> {
        #[derive(Deserialize)]
        struct Run {
            status: Option<String>,
        }

        let route = format!("actions/runs/{}", run.0);
        let call = self
            .api()
            .call(Method::GET, &route, None, "actions: read")?;
        let status = self
            .api()
            .if_permitted::<Run>(&call)?
            .and_then(|run| run.status);
        Ok(status.is_some_and(|status| status != "completed"))
    }

    /// Gitea has only these, and so has some CI on GitHub.
    fn statuses(&self, commit: CommitId) -> Result<Vec<Check>> {
        let statuses = self.api().pages(
            &format!("commits/{commit}/status"),
            "statuses: read",
            |reply| reply.page_under("statuses"),
            |_: &Status| true,
        )?;
        let check = |status: Status| Check {
            id: status.id,
            name: status.context,
            state: match status.state.as_str() {
                "failure" | "error" => CheckState::Failed,
                "pending" => CheckState::Running,
                "success" => CheckState::Passed,
                _ => CheckState::Skipped,
            },
            finished: status.updated_at,
            summary: status.description.unwrap_or_default(),
            has_log: false,
            has_annotations: false,
            workflow: None,
        };
        Ok(statuses.into_iter().map(check).collect())
    }
}
