//! What the token that speaks for us may write: comments, replies and suggestions.

use http::Method;
use patchgate_core::git::CommitId;
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::Suggestion;
use patchgate_round::conversation::{Comment, Post, User, last_of};
use patchgate_round::report::markdown;
use serde::Deserialize;
use serde_json::json;

use super::{ForgeReader, Result};

const WRITE: &str = "pull-requests: write` or, for an issue, `issues: write";

#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    body: Option<String>,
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
    ) -> Result<bool>;

    fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        let route = format!("issues/comments/{}", comment.id);
        let call = self
            .api()
            .call(Method::PATCH, &route, Some(json!({ "body": body })), WRITE)?;
        self.api().repeatable::<Comment>(&call).map(drop)
    }

    /// Posts `body`, which starts with `marker`. `before` is the last such comment so far.
    fn add_comment(
        &self,
        number: IssueNumber,
        marker: &str,
        body: &str,
        before: Option<&Comment>,
    ) -> Result<()> {
        let route = format!("issues/{number}/comments");
        let call = self
            .api()
            .call(Method::POST, &route, Some(json!({ "body": body })), WRITE)?;
        let is_new = |comment: &Comment| before.is_none_or(|old| comment.id > old.id);
        let find = || {
            let comments = self.comments(number)?;
            Ok(last_of(&comments, &self.viewer()?.login, marker)
                .cloned()
                .filter(is_new))
        };
        self.api().create(&call, find).map(drop)
    }

    /// Posts the review, unless one of ours starts with the first line of `body`.
    fn ensure_review(
        &self,
        number: IssueNumber,
        head: CommitId,
        body: &str,
        suggestions: &[Suggestion],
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
        let comments = Vec::from_iter(suggestions.iter().map(comment));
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
    let fence = markdown::fence_for(text);
    let body = format!("{fence}suggestion\n{text}{fence}");
    let mut comment = json!({ "path": path, "body": body, "line": lines.end(), "side": "RIGHT" });
    if lines.start() != lines.end() {
        comment["start_line"] = json!(lines.start());
        comment["start_side"] = json!("RIGHT");
    }
    comment
}
