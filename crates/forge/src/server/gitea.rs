//! The calls that are Gitea's own. It has no threads: the comments on one line are shown as a
//! conversation. It has no check runs, replies, suggestions or signing either.

use std::collections::{BTreeMap, BTreeSet};

use http::Method;
use jiff::Timestamp;
use patchgate_core::error::Failure;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::Commentable;
use patchgate_core::target::use_ssh;
use patchgate_round::conversation::{
    Check, Comment, Evidence, LinkedIssue, Links, Post, Pull, Stance, Thread, User,
};
use serde::Deserialize;

use super::api::escaped;
use super::{Api, Commenter, ForgeReader, ForgeWriter, Result, SignedCommit};
use crate::net::Backoff;

const READ: &str = "pull-requests: read";

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<User>,
    body: String,
    state: String,
    commit_id: String,
    dismissed: bool,
    comments_count: usize,
    /// When the draft was started.
    submitted_at: Timestamp,
    /// When it was sent, or edited.
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    /// The line after the change. Zero for a deleted line, which has the next field.
    position: u32,
    original_position: u32,
    diff_hunk: String,
    resolver: Option<User>,
}

#[derive(Deserialize)]
struct Protection {
    protected: bool,
    required_approvals: u64,
}

pub(super) struct Gitea(pub Api);

impl Gitea {
    fn sent_reviews(&self, number: IssueNumber) -> Result<Vec<Review>> {
        let is_sent = |review: &Review| review.state != "PENDING";
        self.0
            .list(&format!("pulls/{number}/reviews"), READ, is_sent)
    }
}

impl ForgeReader for Gitea {
    fn api(&self) -> &Api {
        &self.0
    }

    /// Gitea tells only administrators, but lets exactly the writers be assigned.
    fn writers_among(&self, logins: &BTreeSet<String>) -> Result<BTreeSet<String>> {
        let mut writers = logins.clone();
        if !logins.is_empty() {
            let all: Vec<User> = self.0.list("assignees", "issues: read", |_| true)?;
            writers.retain(|login| {
                all.iter()
                    .any(|user| user.login.eq_ignore_ascii_case(login))
            });
        }
        Ok(writers)
    }

    fn requires_review(&self, branch: &Branch) -> Result<bool> {
        let route = format!("branches/{}", escaped(branch));
        let call = self.0.call(Method::GET, &route, None, "contents: read")?;
        let protection = self.0.if_permitted::<Protection>(&call)?;
        Ok(protection.is_some_and(|rule| rule.protected && rule.required_approvals > 0))
    }

    fn reviews(&self, number: IssueNumber) -> Result<Vec<Post>> {
        let post = |review: Review| Post {
            id: review.id,
            author: review.user.map(|user| user.login),
            body: review.body,
            written: review.updated_at,
            edited: (review.updated_at != review.submitted_at).then_some(review.updated_at),
            is_withdrawn: review.dismissed,
            stance: Stance::of(&review.state),
            commit: review.commit_id.parse().ok(),
        };
        Ok(self.sent_reviews(number)?.into_iter().map(post).collect())
    }

    /// A thread's id is that of its first comment.
    fn threads(&self, number: IssueNumber) -> Result<Vec<Thread>> {
        let mut comments = Vec::new();
        for review in self.sent_reviews(number)? {
            if review.comments_count > 0 {
                let route = format!("pulls/{number}/reviews/{}/comments", review.id);
                let own: Vec<LineComment> = self.0.list(&route, READ, |_| true)?;
                comments.extend(own.into_iter().map(|line| (line, review.updated_at)));
            }
        }
        comments.sort_by_key(|(line, _)| line.comment.id);

        let mut threads = BTreeMap::new();
        for (line, sent) in comments {
            let place = (line.path.clone(), line.position, line.original_position);
            let id = line.comment.id;
            let at = line.position.max(line.original_position);
            let thread = threads.entry(place).or_insert_with(|| Thread {
                id: id.to_string(),
                path: line.path,
                lines: Some((at, at)),
                is_outdated: line.position == 0,
                is_resolved: line.resolver.is_some(),
                hunk: line.diff_hunk,
                page: format!("pulls/{number}/files#issuecomment-{id}"),
                comments: Vec::new(),
            });
            let post = Post::from(line.comment);
            thread.comments.push(Post {
                written: post.written.max(sent),
                ..post
            });
        }
        Ok(threads.into_values().collect())
    }

    fn commentable(&self, _: IssueNumber) -> Result<Commentable> {
        Ok(Commentable::new())
    }

    fn check_runs(&self, _: CommitId) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }

    fn evidence(&self, _: &Check) -> Evidence {
        Evidence::default()
    }

    /// Gitea does not list them, so this knows only the line that our own pull requests have.
    fn links(&self, pull: &Pull) -> Result<Links> {
        let mut lines = pull.description.body.iter().flat_map(|body| body.lines());
        let number = lines.find_map(|line| line.strip_prefix("Closes #")?.trim().parse().ok());
        let mut links = Links::default();
        if let Some(number) = number.map(IssueNumber) {
            links.issues.push(LinkedIssue {
                number,
                description: self.issue(number)?.description,
                comments: self.comments(number)?,
            });
        }
        Ok(links)
    }

    fn has_commit(&self, start: &str) -> Result<bool> {
        self.0
            .exists(&format!("git/commits/{start}"), "contents: read")
    }
}

impl Commenter for Gitea {
    fn reply(
        &self,
        _: IssueNumber,
        _: &Post,
        _: &str,
        _: &dyn Fn() -> Result<bool>,
        _: &mut Backoff,
    ) -> Result<bool> {
        Ok(false)
    }
}

impl ForgeWriter for Gitea {
    fn resolve(&self, _: &Thread) -> Result<bool> {
        Ok(false)
    }

    fn create_signed_commit(&self, _: &SignedCommit, _: &dyn Fn() -> Result<bool>) -> Result<()> {
        Err(Failure::new("Gitea cannot sign a commit for us", use_ssh()))
    }
}
