//! Our reply in a review thread. Its first line names the last comment that the agent had seen.

use patchgate_core::git::CommitId;
use patchgate_core::secrets::Scanner;

use super::job_report;
use crate::conversation::Post;

const MARKER_START: &str = "<!-- patchgate:reply ";
const MAX_REPLY_BYTES: usize = 6_000;

pub fn quote(text: &str, scanner: &Scanner) -> Option<String> {
    job_report::quote(text, scanner, MAX_REPLY_BYTES)
}

pub fn body(last_comment: u64, quote: &str, commit: Option<CommitId>) -> String {
    let result = match commit {
        Some(commit) => format!("pushed {}", commit.short()),
        None => "pushed nothing".into(),
    };
    format!(
        "{MARKER_START}{last_comment} -->\n{quote}\n<sub>An agent wrote this. patchgate {result}.</sub>\n"
    )
}

/// The comment that `post` answers, if it is a reply of ours. Anyone can write the marker.
pub fn answered_by(post: &Post, us: &str) -> Option<u64> {
    if !post.author.as_ref()?.eq_ignore_ascii_case(us) {
        return None;
    }
    let (id, _) = post.body.strip_prefix(MARKER_START)?.split_once(' ')?;
    id.parse().ok()
}

pub fn without_marker(post: &Post) -> &str {
    post.body.split_once('\n').map_or("", |(_, rest)| rest)
}
