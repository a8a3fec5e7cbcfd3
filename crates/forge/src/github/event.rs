//! What an Actions event is about, and who caused it.
//!
//! Branches and commits are read afresh. The payload's text is kept, since it is what stood there
//! when somebody chose to start a run.

use jiff::Timestamp;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{IssueNumber, RunId};
use patchgate_round::conversation::{Comment, Description, Repo, User};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::task::command;

pub enum Subject {
    Pull(IssueNumber),
    Issue(IssueNumber),
    Run(WorkflowRun),
}

#[derive(Deserialize)]
pub struct WorkflowRun {
    pub(crate) id: RunId,
    pub(crate) event: String,
    pub(crate) head_sha: CommitId,
    pub(crate) head_branch: Option<Branch>,
    pub(crate) head_repository: Option<Repo>,
}

#[derive(Deserialize)]
pub struct Event {
    action: Option<String>,
    schedule: Option<IgnoredAny>,
    sender: Option<User>,
    comment: Option<Comment>,
    review: Option<Review>,
    workflow_run: Option<WorkflowRun>,
    pull_request: Option<Numbered>,
    issue: Option<Numbered>,
}

#[derive(Deserialize)]
struct Review {
    submitted_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Numbered {
    number: IssueNumber,
    /// Present when a comment's "issue" is a pull request.
    pull_request: Option<IgnoredAny>,
    #[serde(flatten)]
    description: Description,
}

/// What an event says of one issue or pull request.
#[derive(Default)]
pub(crate) struct Occasion {
    pub sender: Option<String>,
    pub time: Option<Timestamp>,
    pub comment: Option<Comment>,
    /// The comment is on a line, and not below the pull request.
    pub is_in_thread: bool,
    pub description: Option<Description>,
    pub is_labelling: bool,
    /// Somebody chose this issue or pull request, as opposed to a clock or a run that ended.
    pub is_choice: bool,
}

impl Event {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        serde_json::from_str(json)
    }

    /// `None` if the event is about none of the three.
    pub fn take_subject(&mut self) -> Option<Subject> {
        match (self.workflow_run.take(), &self.pull_request, &self.issue) {
            (Some(run), _, _) => Some(Subject::Run(run)),
            (_, Some(pull), _) => Some(Subject::Pull(pull.number)),
            (_, _, Some(issue)) if issue.pull_request.is_some() => {
                Some(Subject::Pull(issue.number))
            }
            (_, _, Some(issue)) => Some(Subject::Issue(issue.number)),
            (None, None, None) => None,
        }
    }

    /// Whether a comment that only looks like `/fix` started the run.
    pub fn is_near_miss(&self) -> bool {
        let body = self.comment.as_ref().and_then(|one| one.body.as_deref());
        body.is_some_and(command::is_near_miss)
    }

    pub(crate) fn occasion(self, number: IssueNumber) -> Occasion {
        let sender = self.sender.map(|user| user.login);
        let is_in_thread = self.issue.is_none();
        let about = self.pull_request.or(self.issue);
        let Some(about) = about.filter(|about| about.number == number) else {
            // A dispatch has no action. Its sender named the number as an input.
            let is_choice = self.action.is_none() && self.schedule.is_none();
            return Occasion {
                sender,
                is_choice,
                ..Occasion::default()
            };
        };
        let time = match (&self.comment, self.review) {
            (Some(comment), _) => comment.updated_at.or(comment.created_at),
            (None, Some(review)) => review.submitted_at,
            (None, None) => about.description.updated_at,
        };
        Occasion {
            sender,
            time,
            comment: self.comment,
            is_in_thread,
            description: Some(about.description).filter(|text| !text.title.is_empty()),
            is_labelling: self.action.as_deref() == Some("labeled"),
            is_choice: true,
        }
    }
}
