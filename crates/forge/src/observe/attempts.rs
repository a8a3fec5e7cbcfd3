//! The earlier attempts at an issue, and the branch for the next.

use patchgate_core::error::{Error, Failure};
use patchgate_core::finding::Finding;
use patchgate_core::git::Branch;
use patchgate_core::hint::Hint;
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::{Post, Pull};
use patchgate_round::decide;
use patchgate_round::observed::Attempts;

use super::Observer;
use crate::server::PullFilter;

/// Each costs a request.
const MAX_ATTEMPTS: usize = 20;

impl Observer<'_> {
    /// The first branch of `NAME`, `NAME-2` and so on that has no pull request, or an open one.
    pub(super) fn attempts(&self, issue: IssueNumber) -> Result<(Branch, Attempts), Error> {
        let reader = self.readers.push;
        let name = self.request.branch.replace("{number}", &issue.to_string());
        let mut closed = Vec::new();
        for count in 1..=MAX_ATTEMPTS {
            let branch = match count {
                1 => decide::branch_named(&name)?,
                _ => decide::branch_named(&format!("{name}-{count}"))?,
            };
            let pulls = reader.pulls_from(reader.name(), &branch, PullFilter::All)?;
            match pulls
                .into_iter()
                .max_by_key(|pull| (pull.is_open(), pull.number.0))
            {
                Some(pull) if !pull.is_open() => {
                    let posts = self.said_on(&pull)?;
                    closed.push((pull, posts));
                }
                open => return Ok((branch, Attempts { open, closed })),
            }
        }
        let message = format!("{MAX_ATTEMPTS} pull requests for issue #{issue} were closed");
        let hint = Hint::new("Fix it by hand, or choose another name with ").flag("branch", "");
        Err(Finding::target(message, hint.text(".")).into())
    }

    /// Only a task needs it.
    fn said_on(&self, pull: &Pull) -> Result<Vec<Post>, Failure> {
        let reader = self.readers.push;
        let mut posts = Vec::new();
        if self.request.wants_task {
            posts.extend(reader.comments(pull.number)?);
            posts.extend(reader.reviews(pull.number)?);
            let threads = reader.threads(pull.number)?.into_iter();
            posts.extend(threads.flat_map(|thread| thread.comments));
            posts.sort_by_key(|post| post.written);
        }
        Ok(posts)
    }
}
