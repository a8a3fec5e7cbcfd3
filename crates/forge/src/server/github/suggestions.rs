//! The lines of a pull request that can take a suggestion.

use std::ops::RangeInclusive;

use patchgate_core::finding::Cause;
use patchgate_core::plan::IssueNumber;
use patchgate_core::suggest::Commentable;
use serde::Deserialize;

use super::GitHub;
use crate::server::Result;

#[derive(Deserialize)]
struct File {
    filename: String,
    /// A binary or very large file has none.
    patch: Option<String>,
}

impl GitHub {
    pub(super) fn lines_of_diff(&self, number: IssueNumber) -> Result<Commentable> {
        let route = format!("pulls/{number}/files");
        let files: Vec<File> = match self.0.list(&route, "pull-requests: read", |_| true) {
            // The diff is too large for GitHub. The comment can still carry the fix.
            Err(failure) if failure.is(Cause::Invalid) => Vec::new(),
            other => other?,
        };
        let lines = |file: File| {
            let patch = file.patch.unwrap_or_default();
            (
                file.filename.into(),
                patch.lines().flat_map(new_lines).collect(),
            )
        };
        Ok(files.into_iter().map(lines).collect())
    }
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
