//! What the server said before a plan was decided on.

use std::collections::BTreeSet;

use jiff::Timestamp;
use patchgate_core::error::{Stop, Warning};
use patchgate_core::git::{Branch, CommitId, Refs};
use patchgate_core::plan::IssueNumber;
use patchgate_core::policy::Feedback;

use crate::conversation::{Comment, Description, FailedCheck, Issue, Post, Pull, Thread, last_of};
use crate::report::{MARKER_START, STATUS_MARKER, Status};

/// What the run is for, and whether a fix could get there.
pub struct Found {
    pub place: Place,
    pub push_access: Result<(), Stop>,
    pub has_comment_token: bool,
}

pub enum Place {
    Pull(Box<Pull>),
    Issue(IssueNumber, Issue),
    /// A standing pull request, which has a number while it is open.
    Standing(Option<IssueNumber>),
}

impl Place {
    pub fn number(&self) -> Option<IssueNumber> {
        match self {
            Self::Pull(pull) => Some(pull.number),
            Self::Issue(number, _) => Some(*number),
            Self::Standing(number) => *number,
        }
    }
}

pub struct Observed {
    pub place: Place,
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
    pub comments: Vec<Comment>,
    pub reviews: Vec<Post>,
    pub threads: Vec<Thread>,
    pub checks: Vec<FailedCheck>,
    /// What could not be read, and is no reason to stop.
    pub warnings: Vec<Warning>,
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
        let talk = &self.talk;
        let open_threads = talk.threads.iter().filter(|thread| !thread.is_resolved);
        let posts = open_threads
            .flat_map(|thread| &thread.comments)
            .chain(&talk.reviews)
            .chain(self.attempts.closed.iter().flat_map(|(_, posts)| posts))
            .filter_map(|post| Some((post.author.as_deref()?, post.body.as_str())));
        let comments = talk.comments.iter().filter_map(|comment| {
            Some((
                comment.user.as_ref()?.login.as_str(),
                comment.body.as_deref()?,
            ))
        });
        let says_something =
            |text: &str| !text.starts_with(MARKER_START) && !text.trim().is_empty();
        let said = posts
            .chain(comments)
            .filter(|(_, text)| says_something(text));
        let authors = said.map(|(login, _)| login);
        authors
            .chain(self.description().and_then(Description::author))
            .collect()
    }

    pub fn status(&self) -> Status {
        Status::of(last_of(&self.talk.comments, &self.talk.us, STATUS_MARKER))
    }

    pub fn is_writer(&self, login: &str) -> bool {
        self.writers.contains(login)
    }

    /// `None` is a deleted account.
    pub fn trusts(&self, login: Option<&str>, policy: &Feedback) -> bool {
        login.is_some_and(|login| policy.lists(login) || self.is_writer(login))
    }
}
