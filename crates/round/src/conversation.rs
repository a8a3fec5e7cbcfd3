//! Issues, pull requests and what is said on them: the fields that both GitHub and Gitea send.

use jiff::Timestamp;
use patchgate_core::error::Failure;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{IssueNumber, RepoName};
use patchgate_core::target::{
    ClosedPull, ConversationState, HeadRepository, PullLink, PullState, PullStatus,
};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Clone, Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Repo {
    pub id: u64,
    pub full_name: RepoName,
    #[serde(default)]
    pub archived: bool,
    pub permissions: Option<Permissions>,
    pushed_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
}

impl Repo {
    /// To any branch, by the server's clock. Gitea tells only when anything last changed.
    pub fn last_push(&self) -> Option<Timestamp> {
        self.pushed_at.or(self.updated_at)
    }
}

#[derive(Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    #[serde(default)]
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
    /// Why a maintainer has hidden it.
    pub minimized: Option<serde_json::Value>,
}

/// What somebody wrote, in one form for every kind of comment and both forges.
#[derive(Clone, Default)]
pub struct Post {
    pub id: u64,
    /// With `[bot]` for a bot. `None` for a deleted account.
    pub author: Option<String>,
    pub body: String,
    /// When others could first see it.
    pub written: Timestamp,
    pub edited: Option<Timestamp>,
    /// A maintainer has hidden or dismissed it.
    pub is_withdrawn: bool,
    /// Only a review can have one.
    pub stance: Option<Stance>,
    /// The head that a review is of.
    pub commit: Option<CommitId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stance {
    Approves,
    RequestsChanges,
}

impl Stance {
    /// From a review's state, on GitHub or Gitea.
    pub fn of(state: &str) -> Option<Self> {
        match state {
            "APPROVED" => Some(Self::Approves),
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => Some(Self::RequestsChanges),
            _ => None,
        }
    }
}

impl Post {
    pub fn is_by(&self, login: &str) -> bool {
        let author = self.author.as_ref();
        author.is_some_and(|author| author.eq_ignore_ascii_case(login))
    }

    pub fn changed(&self) -> Timestamp {
        self.edited.unwrap_or(self.written).max(self.written)
    }
}

impl From<Comment> for Post {
    fn from(comment: Comment) -> Self {
        let Comment {
            created_at,
            updated_at,
            ..
        } = comment;
        Self {
            id: comment.id,
            author: comment.user.map(|user| user.login),
            body: comment.body.unwrap_or_default(),
            written: created_at.unwrap_or_default(),
            edited: updated_at.filter(|updated| Some(*updated) != created_at),
            is_withdrawn: comment.minimized.is_some_and(|why| why != false),
            stance: None,
            commit: None,
        }
    }
}

pub struct Thread {
    pub id: String,
    pub path: String,
    /// The first and the last line, unless it is about the whole file.
    pub lines: Option<(u32, u32)>,
    /// The lines are those of an earlier commit, or were deleted.
    pub is_outdated: bool,
    pub is_resolved: bool,
    pub hunk: String,
    /// The thread's page, below the repository.
    pub page: String,
    /// Oldest first.
    pub comments: Vec<Post>,
}

pub struct Check {
    pub id: u64,
    pub name: String,
    pub state: CheckState,
    pub finished: Timestamp,
    /// What the check says of itself.
    pub summary: String,
    /// Only a job of Actions has a log, under the same id.
    pub has_log: bool,
    pub has_annotations: bool,
    /// Its workflow's name, where that was asked for.
    pub workflow: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CheckState {
    Running,
    Passed,
    Failed,
    Skipped,
    Cancelled,
}

/// What a check says of one place in the code.
#[derive(Deserialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: Option<u64>,
    /// `notice`, `warning` or `failure`.
    pub annotation_level: Option<String>,
    #[serde(deserialize_with = "crate::answer::or_default")]
    pub message: String,
}

/// Why a check failed, as far as the server tells.
#[derive(Default)]
pub struct Evidence {
    pub annotations: Vec<Annotation>,
    pub log: Option<Vec<u8>>,
    /// Why a part is missing.
    pub failure: Option<Failure>,
}

/// An issue that a pull request closes.
pub struct LinkedIssue {
    pub number: IssueNumber,
    pub description: Description,
    pub comments: Vec<Post>,
}

/// What GitHub knows of a pull request beside its fields.
#[derive(Default)]
pub struct Links {
    pub issues: Vec<LinkedIssue>,
    pub is_queued: bool,
}

/// What an issue or a pull request says of itself.
#[derive(Clone, Deserialize)]
pub struct Description {
    #[serde(default)]
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub created_at: Option<Timestamp>,
    pub updated_at: Option<Timestamp>,
}

impl Description {
    /// `None` for a deleted account.
    pub fn author(&self) -> Option<&str> {
        Some(&self.user.as_ref()?.login)
    }
}

#[derive(Deserialize)]
pub struct Issue {
    #[serde(flatten)]
    pub description: Description,
    state: String,
    /// Present if this number is a pull request's.
    pub pull_request: Option<IgnoredAny>,
}

impl Issue {
    pub fn state(&self, number: IssueNumber) -> ConversationState {
        let is_open = self.state == "open" && self.pull_request.is_none();
        let title = self.description.title.clone();
        ConversationState::Issue {
            number,
            is_open,
            title,
        }
    }
}

#[derive(Deserialize)]
pub struct Pull {
    pub number: IssueNumber,
    state: String,
    html_url: String,
    #[serde(flatten)]
    pub description: Description,
    pub head: PullEnd,
    pub base: PullEnd,
    #[serde(default)]
    merged: bool,
    /// `None` until the server has worked it out.
    pub mergeable: Option<bool>,
    pub draft: Option<bool>,
    pub closed_at: Option<Timestamp>,
    /// A list has this, and not `merged`.
    pub merged_at: Option<Timestamp>,
    #[serde(default, alias = "allow_maintainer_edit")]
    maintainer_can_modify: bool,
}

#[derive(Deserialize)]
pub struct PullEnd {
    #[serde(rename = "ref")]
    pub branch: Branch,
    /// On Gitea, this still names a branch that was deleted. A deleted account's has none.
    pub label: Option<String>,
    /// Gitea leaves it empty for a deleted branch.
    sha: String,
    /// `None` once a fork is deleted.
    pub repo: Option<Repo>,
}

pub fn closed(pulls: &[Pull]) -> Vec<ClosedPull> {
    let closed = pulls.iter().filter(|pull| !pull.is_open());
    closed
        .map(|pull| ClosedPull {
            number: pull.number,
            merged_head: pull
                .head_commit()
                .filter(|_| pull.merged || pull.merged_at.is_some()),
        })
        .collect()
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn is_at(&self, commit: CommitId) -> bool {
        self.head_commit() == Some(commit)
    }

    pub fn head_commit(&self) -> Option<CommitId> {
        self.head.sha.parse().ok()
    }

    pub fn link(&self) -> PullLink {
        PullLink {
            number: self.number,
            url: self.html_url.clone(),
        }
    }

    /// The fork that the head is in, if it is in one.
    pub fn fork(&self) -> Option<&RepoName> {
        let head = self.head.repo.as_ref()?;
        match &self.base.repo {
            Some(base) if base.id == head.id => None,
            _ => Some(&head.full_name),
        }
    }

    pub fn state(&self) -> ConversationState {
        let status = match (self.is_open(), self.merged) {
            (true, _) => PullStatus::Open,
            (false, true) => PullStatus::Merged,
            (false, false) => PullStatus::Closed,
        };
        let head = match (&self.head.repo, self.fork()) {
            (None, _) => HeadRepository::Deleted,
            (Some(_), None) => HeadRepository::Same,
            (Some(_), Some(name)) => HeadRepository::Fork {
                name: name.clone(),
                allows_edits: self.maintainer_can_modify,
            },
        };
        ConversationState::Pull(PullState {
            link: self.link(),
            status,
            branch: self.head.branch.clone(),
            head,
            commit: self.head_commit(),
        })
    }
}
