//! A review of suggested changes.

use std::ops::RangeInclusive;

use http::Method;
use patchgate_core::git::CommitId;
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::{Commentable, Suggestion};
use patchgate_round::conversation::User;
use patchgate_round::report::markdown;
use serde::Deserialize;
use serde_json::json;

use super::{Api, Result};

#[derive(Deserialize)]
struct File {
    filename: String,
    /// A binary or very large file has none.
    patch: Option<String>,
}

#[derive(Deserialize)]
struct Review {
    user: Option<User>,
    body: Option<String>,
}

impl Api {
    /// Empty on Gitea, which shows no suggestions.
    pub(crate) fn commentable(&self, number: IssueNumber) -> Result<Commentable> {
        if self.addresses.is_gitea() {
            return Ok(Commentable::new());
        }
        let files: Vec<File> = self.list(
            &format!("pulls/{number}/files"),
            "pull-requests: read",
            |_| true,
        )?;
        let lines = |file: File| {
            let patch = file.patch.unwrap_or_default();
            (
                file.filename.into(),
                patch.lines().flat_map(new_lines).collect(),
            )
        };
        Ok(files.into_iter().map(lines).collect())
    }

    /// Posts the review, unless one of ours starts with the first line of `body`.
    pub(crate) fn ensure_review(
        &self,
        number: IssueNumber,
        head: CommitId,
        body: &str,
        suggestions: &[Suggestion],
    ) -> Result<()> {
        let (route, us) = (format!("pulls/{number}/reviews"), &self.viewer()?.login);
        let is_this_one = |review: &Review| {
            let first_line = review.body.as_deref().and_then(|text| text.lines().next());
            first_line == body.lines().next()
                && review
                    .user
                    .as_ref()
                    .is_some_and(|user| user.login.eq_ignore_ascii_case(us))
        };
        let find = || Ok(self.list(&route, "pull-requests: read", is_this_one)?.pop());
        if find()?.is_some() {
            return Ok(());
        }
        let comments = Vec::from_iter(suggestions.iter().map(comment));
        let review =
            json!({ "commit_id": head, "event": "COMMENT", "body": body, "comments": comments });
        let call = self.call(Method::POST, &route, Some(review), "pull-requests: write")?;
        self.create(&call, find).map(drop)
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

/// From a hunk's header, `@@ -1,2 +3,4 @@`.
fn new_lines(line: &str) -> Option<RangeInclusive<usize>> {
    let place = line
        .strip_prefix("@@ -")?
        .split(' ')
        .nth(1)?
        .strip_prefix('+')?;
    let (start, count) = place.split_once(',').unwrap_or((place, "1"));
    let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
    Some(start..=start.checked_add(count.checked_sub(1)?)?)
}
