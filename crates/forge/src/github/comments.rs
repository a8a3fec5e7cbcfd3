//! The comments below an issue or a pull request.

use http::Method;
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::Comment;
use serde_json::json;

use super::{Api, Result};

const WRITE: &str = "pull-requests: write` or, for an issue, `issues: write";

impl Api {
    /// Oldest first.
    pub(crate) fn comments(&self, number: IssueNumber) -> Result<Vec<Comment>> {
        let needs = "pull-requests: read` or, for an issue, `issues: read";
        self.list(&format!("issues/{number}/comments"), needs, |_| true)
    }

    /// The last of `comments` that starts with `marker`. Anyone can post that, so the author counts too.
    pub(crate) fn last_of_ours(
        &self,
        comments: &[Comment],
        marker: &str,
    ) -> Result<Option<Comment>> {
        let login = &self.viewer()?.login;
        let is_ours = |comment: &&Comment| match (&comment.user, &comment.body) {
            (Some(user), Some(text)) => {
                user.login.eq_ignore_ascii_case(login) && text.starts_with(marker)
            }
            _ => false,
        };
        Ok(comments.iter().rfind(is_ours).cloned())
    }

    pub(crate) fn edit_comment(&self, comment: &Comment, body: &str) -> Result<()> {
        let route = format!("issues/comments/{}", comment.id);
        let call = self.call(Method::PATCH, &route, Some(json!({ "body": body })), WRITE)?;
        self.repeatable::<Comment>(&call).map(drop)
    }

    /// Posts `body`, which starts with `marker`. `before` is the last such comment so far.
    pub(crate) fn add_comment(
        &self,
        number: IssueNumber,
        marker: &str,
        body: &str,
        before: Option<&Comment>,
    ) -> Result<()> {
        let route = format!("issues/{number}/comments");
        let call = self.call(Method::POST, &route, Some(json!({ "body": body })), WRITE)?;
        let is_new = |comment: &Comment| before.is_none_or(|old| comment.id > old.id);
        let find = || {
            let last = self.last_of_ours(&self.comments(number)?, marker)?;
            Ok(last.filter(is_new))
        };
        self.create(&call, find).map(drop)
    }
}
