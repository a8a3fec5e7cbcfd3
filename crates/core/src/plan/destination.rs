//! Where a fix goes, and how it gets there.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::git::{Branch, CommitId};

/// `base_branch` is what a new branch or a merge parent must be reachable from. `None` stands for
/// the default branch.
#[derive(Clone, Debug)]
pub enum Destination {
    /// Nowhere: `check` and `execute` only judge.
    DryRun,
    Branch {
        branch: Branch,
        base_branch: Option<Branch>,
        create: bool,
    },
    PullRequest {
        pull: Conversation,
        branch: Branch,
        base_branch: Option<Branch>,
        /// Where the branch is, if not in the pull request's own repository.
        fork: Option<RepoName>,
    },
    /// A new branch, and a pull request that closes the issue.
    NewPullRequest {
        issue: Conversation,
        branch: Branch,
        base_branch: Option<Branch>,
    },
    /// A branch of one commit that each run makes anew, and its pull request.
    Standing {
        home: Home,
        /// `None` until one is open.
        pull: Option<Conversation>,
        branch: Branch,
        base_branch: Option<Branch>,
        /// The tip when the plan was made, if that is our own commit or was merged.
        replaces: Option<CommitId>,
        /// How many pull requests from the branch were closed by then. Version 2 does not say.
        closed: Option<usize>,
    },
}

impl Destination {
    pub fn home(&self) -> Option<Home> {
        match self {
            Self::Standing { home, .. } => Some(home.clone()),
            _ => self.conversation().map(Conversation::home),
        }
    }

    pub fn set_run(&mut self, run: RunId) {
        match self {
            Self::DryRun | Self::Branch { .. } => {}
            Self::PullRequest { pull: on, .. } | Self::NewPullRequest { issue: on, .. } => {
                on.run = Some(run)
            }
            Self::Standing { home, .. } => home.run = Some(run),
        }
    }

    pub fn opens_pull_request(&self) -> bool {
        matches!(self, Self::NewPullRequest { .. } | Self::Standing { .. })
    }

    pub fn branch(&self) -> Option<&Branch> {
        match self {
            Self::DryRun => None,
            Self::Branch { branch, .. }
            | Self::PullRequest { branch, .. }
            | Self::NewPullRequest { branch, .. }
            | Self::Standing { branch, .. } => Some(branch),
        }
    }

    pub fn base_branch(&self) -> Option<&Branch> {
        match self {
            Self::DryRun => None,
            Self::Branch { base_branch, .. }
            | Self::PullRequest { base_branch, .. }
            | Self::NewPullRequest { base_branch, .. }
            | Self::Standing { base_branch, .. } => base_branch.as_ref(),
        }
    }

    /// The branches to read from the trusted repository, with any that could block a new one.
    pub fn branches(&self) -> Vec<Branch> {
        let named = self.base_branch().into_iter().chain(self.branch());
        let mut branches: Vec<_> = named.cloned().collect();
        if self.creates_branch() {
            branches.extend(self.branch().into_iter().flat_map(Branch::folders));
        }
        branches
    }

    /// Whether the commit starts a branch, and so goes on none that is there.
    pub fn creates_branch(&self) -> bool {
        matches!(self, Self::Branch { create: true, .. }) || self.opens_pull_request()
    }

    pub fn fork(&self) -> Option<&RepoName> {
        match self {
            Self::PullRequest { fork, .. } => fork.as_ref(),
            _ => None,
        }
    }

    pub fn conversation(&self) -> Option<&Conversation> {
        match self {
            Self::DryRun | Self::Branch { .. } => None,
            Self::PullRequest { pull, .. } => Some(pull),
            Self::NewPullRequest { issue, .. } => Some(issue),
            Self::Standing { pull, .. } => pull.as_ref(),
        }
    }

    /// The one issue that a commit message may close.
    pub fn issue(&self) -> Option<IssueNumber> {
        match self {
            Self::NewPullRequest { issue, .. } => Some(issue.number),
            _ => None,
        }
    }
}

/// The pull request or the issue that a run is for, and that its status comment goes to.
#[derive(Clone, Debug)]
pub struct Conversation {
    /// Only compared. Where the token goes is never read from a plan.
    pub server: String,
    pub repository: RepoName,
    pub number: IssueNumber,
    /// The workflow run that holds the artifact.
    pub run: Option<RunId>,
}

/// A [`Conversation`] without its number.
#[derive(Clone, Debug)]
pub struct Home {
    pub server: String,
    pub repository: RepoName,
    pub run: Option<RunId>,
}

impl Home {
    pub fn conversation(self, number: IssueNumber) -> Conversation {
        let Self {
            server,
            repository,
            run,
        } = self;
        Conversation {
            server,
            repository,
            number,
            run,
        }
    }
}

impl Conversation {
    fn home(&self) -> Home {
        let Self {
            server,
            repository,
            run,
            ..
        } = self.clone();
        Home {
            server,
            repository,
            run,
        }
    }

    /// The address of `page` below the repository, for a link.
    pub fn url_of(&self, page: &str) -> String {
        let server = self.server.trim_end_matches('/');
        format!("{server}/{}/{page}", self.repository)
    }
}

/// Issues and pull requests share one series of numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IssueNumber(pub u64);

impl fmt::Display for IssueNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A workflow run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunId(pub u64);

/// `OWNER/NAME`, safe to put in a URL and in a shell command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_plain = |part: &str| {
            !matches!(part, "" | "." | "..")
                && part
                    .bytes()
                    .all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_plain(owner) && is_plain(name) => Ok(Self(text)),
            _ => Err(format!("`{text}` is not a repository as OWNER/NAME")),
        }
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    pub on_moved: OnMoved,
    pub sign: Option<Signing>,
    /// Suggest the fix where it cannot be pushed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_suggest: bool,
    /// A pull request that was merged, closed or moved ends the run as `skipped`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skips_outdated: bool,
    /// Only for advice on how to download it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact_name: Option<String>,
    /// This and the rest are for a new pull request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    pub draft: bool,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnMoved {
    #[default]
    Stale,
    Replay,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signing {
    Ssh,
    Github,
}
