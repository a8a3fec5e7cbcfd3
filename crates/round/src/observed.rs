//! What the server said before a plan was decided on.

use std::collections::BTreeSet;

use jiff::Timestamp;
use patchgate_core::error::{Stop, Warning};
use patchgate_core::git::{Branch, CommitId, Refs};
use patchgate_core::plan::{IssueNumber, RepoName};
use patchgate_core::policy::Feedback;

use crate::command::Fix;
use crate::conversation::{Check, Description, Issue, Links, Post, Pull, Thread};
use crate::ledger::Ledger;
use crate::report::MARKER_START;

/// What the run is for, and whether a fix could get there.
pub struct Found {
    pub place: Place,
    pub access: Access,
    /// The actor has no write access. Such a run only serves the commands of others.
    pub is_by_a_stranger: bool,
}

pub struct Access {
    pub push: Result<(), Stop>,
    pub has_comment_token: bool,
}

pub enum Place {
    Pull(Box<Pull>),
    Issue(IssueNumber, Issue),
    /// A standing branch, and all the pull requests that it has had.
    Standing(Vec<Pull>),
}

impl Place {
    pub fn pull(&self) -> Option<&Pull> {
        match self {
            Self::Pull(pull) => Some(pull),
            Self::Issue(..) | Self::Standing(_) => None,
        }
    }

    pub fn fork(&self) -> Option<&RepoName> {
        self.pull()?.fork()
    }

    pub fn number(&self) -> Option<IssueNumber> {
        match self {
            Self::Pull(pull) => Some(pull.number),
            Self::Issue(number, _) => Some(*number),
            Self::Standing(pulls) => Some(pulls.iter().find(|pull| pull.is_open())?.number),
        }
    }
}

pub struct Observed {
    pub place: Place,
    pub access: Access,
    /// The trusted repository's.
    pub refs: Refs,
    /// The branch that the fix is for.
    pub branch: Branch,
    /// From Git where we can read that, since the API lags a push by seconds.
    pub tip: Option<CommitId>,
    /// The branch takes only reviewed changes.
    pub requires_review: bool,
    /// The login of the push token, for a pull request.
    pub pusher: Option<String>,
    pub attempts: Attempts,
    pub talk: Talk,
    /// Those with write access, of all who are named here.
    pub writers: BTreeSet<String>,
    pub now: Timestamp,
}

/// An issue's pull requests.
#[derive(Default)]
pub struct Attempts {
    pub open: Option<Pull>,
    /// Oldest first, each with what was said there.
    pub closed: Vec<(Pull, Vec<Post>)>,
}

/// Read only for a task or an approval.
#[derive(Default)]
pub struct Talk {
    /// The login that posts our comments.
    pub us: String,
    /// Oldest first.
    pub comments: Vec<Post>,
    pub ledger: Ledger,
    /// The last round says that it is working, and its run is still going.
    pub is_busy: bool,
    pub reviews: Vec<Post>,
    pub threads: Vec<Thread>,
    /// The newest run of each check on the head.
    pub checks: Vec<Check>,
    /// Those on an earlier commit of ours, if their end started this run.
    pub earlier_checks: Option<(CommitId, Vec<Check>)>,
    /// The workflows whose end starts ours, if that is known.
    pub wakers: Option<Vec<String>>,
    pub links: Links,
    /// Of the words after `/fix` that could be a commit's short id, those that the server knows.
    pub commits: BTreeSet<String>,
    /// What could not be read, and is no reason to stop.
    pub warnings: Vec<Warning>,
}

impl Talk {
    /// The command in `text`, in which a word is a commit only if the server knows one by that name.
    pub fn fix(&self, text: &str) -> Option<Fix> {
        Fix::parse_with(text, |word| self.commits.contains(word))
    }

    /// All that can hold a command or feedback, each with its id in the ledger. A resolved thread
    /// asks for nothing, but a `/fix stop` in it stands.
    pub fn posts(&self) -> impl Iterator<Item = (String, &Post)> {
        let is_no_request =
            |post: &Post| Fix::parse(&post.body).is_some_and(|fix| !fix.verb.is_request());
        let in_threads = self.threads.iter().flat_map(move |thread| {
            let posts = thread.comments.iter();
            posts.filter(move |post| !thread.is_resolved || is_no_request(post))
        });
        let comments = self.comments.iter().map(|post| ('c', post));
        let reviews = self.reviews.iter().map(|post| ('r', post));
        comments
            .chain(reviews)
            .chain(in_threads.map(|post| ('t', post)))
            .map(|(letter, post)| (format!("{letter}{}", post.id), post))
    }
}

impl Observed {
    pub fn description(&self) -> Option<&Description> {
        match &self.place {
            Place::Pull(pull) => Some(&pull.description),
            Place::Issue(_, issue) => Some(&issue.description),
            Place::Standing(_) => None,
        }
    }

    /// Everybody whose words could reach a task.
    pub fn authors(&self) -> BTreeSet<&str> {
        let earlier = self.attempts.closed.iter().flat_map(|(_, posts)| posts);
        let issues = &self.talk.links.issues;
        let on_issues = issues.iter().flat_map(|issue| &issue.comments);
        let posts = self.talk.posts().map(|(_, post)| post);
        let posts = posts.chain(earlier).chain(on_issues);
        posts
            .filter(|post| !post.body.starts_with(MARKER_START) && !post.body.trim().is_empty())
            .filter_map(|post| post.author.as_deref())
            .chain(self.description().and_then(Description::author))
            .chain(issues.iter().filter_map(|issue| issue.description.author()))
            .collect()
    }

    /// Whether this is a writer who is no App.
    pub fn is_person(&self, login: &str) -> bool {
        self.is_writer(login) && !login.ends_with("[bot]")
    }

    pub fn is_writer(&self, login: &str) -> bool {
        self.writers.contains(login)
    }

    /// `None` is a deleted account.
    pub fn trusts(&self, login: Option<&str>, policy: &Feedback) -> bool {
        login.is_some_and(|login| policy.lists(login) || self.is_writer(login))
    }
}
