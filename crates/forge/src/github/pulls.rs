//! Issues and pull requests.

use http::Method;
use octocrab::params::State;
use patchgate_core::finding::Cause;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{IssueNumber, RepoName};
use patchgate_round::conversation::{Issue, Pull, Repo};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::json;

use super::{Api, Result};
use crate::net::Fault;

const READ: &str = "pull-requests: read";
const WRITE: &str = "pull-requests: write";

pub struct NewPull {
    pub head: Branch,
    pub base: Branch,
    /// The commit at `head`.
    pub commit: CommitId,
    pub title: String,
    pub body: String,
    pub draft: bool,
}

pub struct Ensured {
    pub pull: Pull,
    pub is_new: bool,
}

impl Api {
    pub(crate) fn pull(&self, number: IssueNumber) -> Result<Pull> {
        self.get(&format!("pulls/{number}"), READ)
    }

    pub(crate) fn issue(&self, number: IssueNumber) -> Result<Issue> {
        self.get(&format!("issues/{number}"), "issues: read")
    }

    /// Pull requests from one branch of one repository. Gitea ignores the filter, so we apply it too.
    pub(crate) fn pulls_from(
        &self,
        repository: &RepoName,
        branch: &Branch,
        state: State,
    ) -> Result<Vec<Pull>> {
        let state = if matches!(state, State::Open) {
            "open"
        } else {
            "all"
        };
        let head = format!("{}:{branch}", repository.owner());
        let head = utf8_percent_encode(&head, NON_ALPHANUMERIC);
        let is_same = |repo: &Repo| {
            repo.full_name
                .as_str()
                .eq_ignore_ascii_case(repository.as_str())
        };
        self.list(
            &format!("pulls?state={state}&head={head}"),
            READ,
            |pull: &Pull| {
                let is_named = pull.head.branch == *branch
                    || pull.head.label.as_deref() == Some(branch.as_str());
                is_named && pull.head.repo.as_ref().is_some_and(is_same)
            },
        )
    }

    /// The pull request for a branch of ours, opened now if there is none.
    pub(crate) fn ensure_pull(&self, new: &NewPull) -> Result<Ensured> {
        let repository = self.current_name()?;
        // One that a person closed on this very commit stays closed.
        let find = || {
            let mut pulls = self.pulls_from(&repository, &new.head, State::All)?;
            pulls.retain(|pull| pull.is_open() || pull.is_at(new.commit));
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
            let call = self.call(Method::POST, "pulls", Some(body), WRITE)?;
            self.backoff().retry(|| match self.create(&call, find) {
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

    pub(crate) fn set_pull_body(&self, number: IssueNumber, body: &str) -> Result<()> {
        let body = Some(json!({ "body": body }));
        let call = self.call(Method::PATCH, &format!("pulls/{number}"), body, WRITE)?;
        self.repeatable::<IgnoredAny>(&call).map(drop)
    }

    pub(crate) fn add_labels(&self, number: IssueNumber, labels: &[String]) -> Result<()> {
        let route = format!("issues/{number}/labels");
        let call = self.call(
            Method::POST,
            &route,
            Some(json!({ "labels": labels })),
            WRITE,
        )?;
        self.repeatable::<IgnoredAny>(&call).map(drop)
    }

    /// A name with a slash is a team.
    pub(crate) fn request_reviewers(&self, number: IssueNumber, names: &[String]) -> Result<()> {
        let (mut users, mut teams) = (Vec::new(), Vec::new());
        for name in names.iter().map(|name| name.trim_start_matches('@')) {
            match name.split_once('/') {
                Some((_, team)) => teams.push(team),
                None => users.push(name),
            }
        }
        let body = json!({ "reviewers": users, "team_reviewers": teams });
        let route = format!("pulls/{number}/requested_reviewers");
        let call = self.call(Method::POST, &route, Some(body), WRITE)?;
        self.repeatable::<IgnoredAny>(&call).map(drop)
    }
}
