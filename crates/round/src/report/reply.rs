//! Our reply in a review thread. Its first line names the last comment that the agent had seen, and
//! has the digest of the words that it answers.

use patchgate_core::git::CommitId;
use patchgate_core::plan::PinnedThread;
use patchgate_core::secrets::Scanner;

use super::job_report;
use crate::conversation::{Post, Thread};

const MARKER_START: &str = "<!-- patchgate:reply ";
const MAX_REPLY_BYTES: usize = 6_000;

pub fn quote(text: &str, scanner: &Scanner) -> Option<String> {
    job_report::quote(text, scanner, MAX_REPLY_BYTES)
}

#[derive(PartialEq)]
pub struct Marker {
    last_comment: u64,
    /// Version 2 has none.
    pub words: Option<String>,
}

impl Marker {
    pub fn of(pin: &PinnedThread) -> Self {
        Self {
            last_comment: pin.last_comment,
            words: pin.words.clone(),
        }
    }
}

pub fn body(pin: &PinnedThread, quote: &str, commit: Option<CommitId>) -> String {
    let result = match commit {
        Some(commit) => format!("pushed {}", commit.short()),
        None => "pushed nothing".into(),
    };
    let last_comment = pin.last_comment;
    let words = pin.words.as_ref().map(|words| format!("{words} "));
    let words = words.unwrap_or_default();
    format!(
        "{MARKER_START}{last_comment} {words}-->\n{quote}\n<sub>An agent wrote this. patchgate {result}.</sub>\n"
    )
}

/// `None` unless `post` is a reply of ours. Anyone can write the marker.
pub fn marker_of(post: &Post, us: &str) -> Option<Marker> {
    let marked = post.body.strip_prefix(MARKER_START);
    let (marker, _) = marked.filter(|_| post.is_by(us))?.split_once("-->")?;
    let mut parts = marker.split_whitespace();
    Some(Marker {
        last_comment: parts.next()?.parse().ok()?,
        words: parts.next().map(str::to_owned),
    })
}

/// Whether `thread` has our reply to the words with this digest.
pub fn is_in(thread: &Thread, us: &str, words: &str) -> bool {
    let mut markers = thread.comments.iter().flat_map(|post| marker_of(post, us));
    markers.any(|marker| marker.words.as_deref() == Some(words))
}

/// Whether a reply of version 2 answers all up to `post`, none of which was edited since.
pub fn names(thread: &Thread, us: &str, post: &Post) -> bool {
    let marker = Marker {
        last_comment: post.id,
        words: None,
    };
    let is_reply = |one: &&Post| marker_of(one, us).as_ref() == Some(&marker);
    thread.comments.iter().find(is_reply).is_some_and(|reply| {
        let mut answered = thread.comments.iter().filter(|one| one.id <= post.id);
        answered.all(|one| one.changed() <= reply.written)
    })
}

pub fn without_marker(post: &Post) -> &str {
    post.body.split_once('\n').map_or("", |(_, rest)| rest)
}
