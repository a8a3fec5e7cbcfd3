//! What the token that speaks for us may write: comments, replies and suggestions.

use http::Method;
use patchgate_core::finding::Cause;
use patchgate_core::git::CommitId;
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::Suggestion;
use patchgate_round::conversation::{Post, User};
use patchgate_round::effects::Reaction;
use patchgate_round::report::markdown;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{ForgeReader, Result};
use crate::net::Backoff;

const WRITE: &str = "pull-requests: write` or, for an issue, `issues: write";

#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    body: Option<String>,
}

#[derive(Deserialize)]
struct Created {
    id: u64,
}

pub trait Commenter: ForgeReader {
    /// Replies to the thread that starts with `first`. Before a repeat, `exists` looks whether it
    /// did. False if this server has no replies.
    fn reply(
        &self,
        number: IssueNumber,
        first: &Post,
        body: &str,
        exists: &dyn Fn() -> Result<bool>,
        backoff: &mut Backoff,
    ) -> Result<bool>;

    fn edit_comment(&self, id: u64, body: &str) -> Result<()> {
        let route = format!("issues/comments/{id}");
        let call = self
            .api()
            .call(Method::PATCH, &route, Some(json!({ "body": body })), WRITE)?;
        self.api().repeatable::<IgnoredAny>(&call).map(drop)
    }

    fn remove_comment(&self, id: u64) -> Result<()> {
        let route = format!("issues/comments/{id}");
        let call = self.api().call(Method::DELETE, &route, None, WRITE)?;
        match self.api().repeatable::<IgnoredAny>(&call) {
            Err(failure) if !failure.is(Cause::NotFound) => Err(failure),
            _ => Ok(()),
        }
    }

    /// Gives the comment's id. `after` is that of our last comment so far.
    fn add_comment(&self, number: IssueNumber, body: &str, after: u64) -> Result<u64> {
        let route = format!("issues/{number}/comments");
        let call = self
            .api()
            .call(Method::POST, &route, Some(json!({ "body": body })), WRITE)?;
        let find = || {
            let us = &self.viewer()?.login;
            let is_this_one = |post: &Post| {
                post.id > after && post.is_by(us) && post.body.trim_end() == body.trim_end()
            };
            let found = self.comments(number)?.into_iter().find(is_this_one);
            Ok(found.map(|post| Created { id: post.id }))
        };
        Ok(self.api().create(&call, find)?.id)
    }

    fn react(&self, comment: u64, reaction: Reaction) -> Result<()> {
        let route = format!("issues/comments/{comment}/reactions");
        let body = Some(json!({ "content": reaction }));
        let call = self.api().call(Method::POST, &route, body, WRITE)?;
        self.api().repeatable::<IgnoredAny>(&call).map(drop)
    }

    /// Posts the review, unless one of ours starts with the first line of `body`.
    fn ensure_review(
        &self,
        number: IssueNumber,
        head: CommitId,
        body: &str,
        suggestions: &[&Suggestion],
    ) -> Result<()> {
        let route = format!("pulls/{number}/reviews");
        let us = &self.viewer()?.login;
        let is_this_one = |review: &Review| {
            let first_line = review.body.as_deref().and_then(|text| text.lines().next());
            first_line == body.lines().next()
                && review
                    .user
                    .as_ref()
                    .is_some_and(|user| user.login.eq_ignore_ascii_case(us))
        };
        let find = || {
            Ok(self
                .api()
                .list(&route, "pull-requests: read", is_this_one)?
                .pop())
        };
        if find()?.is_some() {
            return Ok(());
        }
        let comments = Vec::from_iter(suggestions.iter().copied().map(comment));
        let review =
            json!({ "commit_id": head, "event": "COMMENT", "body": body, "comments": comments });
        let call = self
            .api()
            .call(Method::POST, &route, Some(review), "pull-requests: write")?;
        self.api().create(&call, find).map(drop)
    }
}

fn comment(suggestion: &Suggestion) -> serde_json::Value {
    let Suggestion { path, lines, text } = suggestion;
    let body = markdown::suggestion(text);
    let mut comment = json!({ "path": path, "body": body, "line": lines.end(), "side": "RIGHT" });
    if lines.start() != lines.end() {
        comment["start_line"] = json!(lines.start());
        comment["start_side"] = json!("RIGHT");
    }
    comment
}
