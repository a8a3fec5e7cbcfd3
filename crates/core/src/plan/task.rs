//! What a plan pins of its task.
//!
//! There are only ids, digests and counts here, and no text. A [`Start`] is also stored in the
//! round's comment, which others may be able to edit. So it can only select work or stop it:
//! nothing that decides on a commit reads it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{RunId, Usage};
use crate::git::CommitId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task {
    pub has_work: bool,
    /// The workflow run that does the work.
    pub run: Option<RunId>,
    /// The only places in which the agent's replies may appear.
    pub threads: Vec<PinnedThread>,
    #[serde(flatten)]
    pub start: Start,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedThread {
    pub id: String,
    pub last_comment: u64,
    /// How many comments the task accounts for. With any other number, the agent missed something.
    pub comments: usize,
    /// The digest of the trusted words that a reply answers. Version 2 has neither this nor the next.
    pub words: Option<String>,
    /// The digest of all that anybody wrote in the thread.
    pub state: Option<String>,
    /// An earlier round has replied to these words.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_answered: bool,
}

/// What a round starts with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    /// Its number on the pull request or issue, from 1.
    pub round: u32,
    /// The feedback in its task: the server's id, and the digest of the text.
    pub given: BTreeMap<String, String>,
    /// The commands that it serves, by their ids.
    pub served: BTreeSet<String>,
    /// The threads that were resolved since the last round. `publish` adds those that it resolves.
    pub resolved: BTreeSet<String>,
    /// When a person last wrote, by the server's clock, in seconds since 1970.
    pub heard: i64,
    /// The last commit that a person added.
    pub pushed: Option<CommitId>,
    /// How many rounds there were since either, with this one.
    pub unattended: u32,
    /// How many rounds in a row had failed.
    pub failures: u32,
    /// What the earlier rounds took.
    #[serde(skip_serializing_if = "Usage::is_zero")]
    pub spent: Usage,
    /// What version 2 stored in place of `given`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
}

/// Everything before `time`, and of the rest, `ids`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub time: i64,
    pub ids: BTreeSet<String>,
}
