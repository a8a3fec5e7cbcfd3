//! What started the run.
//!
//! A writer who starts a run on a stranger's pull request vouches for its description and its head,
//! as they stood then. A clock, a push to another branch or a run that ended vouches for nothing.
//! So the event's name says which it is, and an event that we do not know chooses nothing.

use jiff::Timestamp;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::{IssueNumber, RunId};
use serde::Deserialize;
use serde::de::{Error, IgnoredAny};

use crate::command::Fix;
use crate::conversation::{Comment, Description, Repo, User};

pub enum Trigger {
    /// There is no event: somebody ran the command.
    Terminal,
    /// A comment below an issue or a pull request.
    Comment(Act, Comment),
    /// A review, or one comment of it.
    Review(Act, Option<Comment>),
    Label(Act),
    /// Anything else that somebody did to an issue or a pull request, such as opening it.
    Change(Act),
    /// Its sender named the number as an input.
    Dispatch {
        sender: Option<String>,
    },
    RunEnded(EndedRun),
    Other,
}

/// Somebody acted on one issue or pull request.
pub struct Act {
    pub topic: Topic,
    pub sender: Option<String>,
    pub time: Option<Timestamp>,
    /// This and the head are as the sender saw them.
    pub description: Option<Description>,
    pub head: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Pull(IssueNumber),
    Issue(IssueNumber),
}

#[derive(Deserialize)]
pub struct EndedRun {
    pub id: RunId,
    /// What started that run.
    pub event: String,
    pub head_sha: CommitId,
    pub head_branch: Option<Branch>,
    pub head_repository: Option<Repo>,
    display_title: Option<String>,
}

impl EndedRun {
    /// The workflow that passes a review on has the pull request's number as its title. Whoever
    /// opened that chose the workflow's text, so nothing else of it is believed.
    pub fn reviewed_pull(&self) -> Option<IssueNumber> {
        let number = self.display_title.as_ref()?.parse().ok()?;
        self.event
            .starts_with("pull_request_review")
            .then_some(IssueNumber(number))
    }
}

#[derive(Deserialize)]
struct Payload {
    action: Option<String>,
    sender: Option<User>,
    comment: Option<Comment>,
    review: Option<Review>,
    workflow_run: Option<EndedRun>,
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
    head: Option<Head>,
    #[serde(flatten)]
    description: Description,
}

#[derive(Deserialize)]
struct Head {
    sha: String,
}

impl Topic {
    pub fn number(self) -> IssueNumber {
        let (Self::Pull(number) | Self::Issue(number)) = self;
        number
    }
}

impl Trigger {
    /// `name` is `GITHUB_EVENT_NAME`.
    pub fn parse(name: &str, json: &str) -> serde_json::Result<Self> {
        let payload = || serde_json::from_str::<Payload>(json);
        let missing = serde_json::Error::missing_field;
        Ok(match name {
            "issue_comment" => {
                let mut payload = payload()?;
                let act = payload.act_on_issue()?;
                Self::Comment(act, payload.comment.ok_or(missing("comment"))?)
            }
            "pull_request_review" | "pull_request_review_comment" => {
                let mut payload = payload()?;
                Self::Review(payload.act_on_pull()?, payload.comment)
            }
            "issues" => {
                let mut payload = payload()?;
                let act = payload.act_on_issue()?;
                payload.label_or_change(act)
            }
            "pull_request" | "pull_request_target" => {
                let mut payload = payload()?;
                let act = payload.act_on_pull()?;
                payload.label_or_change(act)
            }
            "workflow_dispatch" => Self::Dispatch {
                sender: payload()?.sender.map(|user| user.login),
            },
            "workflow_run" => {
                Self::RunEnded(payload()?.workflow_run.ok_or(missing("workflow_run"))?)
            }
            _ => Self::Other,
        })
    }

    /// What this means for `number`. An act on something else is no choice of it.
    pub fn for_number(self, number: IssueNumber) -> Self {
        match (&self, self.act()) {
            (Self::RunEnded(_), _) => Self::Other,
            (_, Some(act)) if act.topic.number() != number => Self::Other,
            _ => self,
        }
    }

    pub fn act(&self) -> Option<&Act> {
        match self {
            Self::Comment(act, _) | Self::Review(act, _) | Self::Label(act) | Self::Change(act) => {
                Some(act)
            }
            Self::Terminal | Self::Dispatch { .. } | Self::RunEnded(_) | Self::Other => None,
        }
    }

    pub fn sender(&self) -> Option<&str> {
        match self {
            Self::Dispatch { sender } => sender.as_deref(),
            _ => self.act()?.sender.as_deref(),
        }
    }

    /// Whether somebody chose this very issue or pull request.
    pub fn is_choice(&self) -> bool {
        match self {
            Self::Terminal | Self::Dispatch { .. } => true,
            Self::Comment(..) | Self::Review(..) | Self::Label(_) | Self::Change(_) => true,
            Self::RunEnded(_) | Self::Other => false,
        }
    }

    pub fn comment(&self) -> Option<&Comment> {
        match self {
            Self::Comment(_, comment) | Self::Review(_, Some(comment)) => Some(comment),
            _ => None,
        }
    }

    /// The command that started the run.
    pub fn fix(&self) -> Option<Fix> {
        Fix::parse(self.comment()?.body.as_deref()?)
    }

    /// That command's id in the ledger.
    pub fn command_id(&self) -> Option<String> {
        let letter = match self {
            Self::Review(..) => 't',
            _ => 'c',
        };
        self.fix()
            .and(Some(format!("{letter}{}", self.comment()?.id)))
    }
}

impl Payload {
    fn act_on_issue(&mut self) -> serde_json::Result<Act> {
        let issue = self.issue.take().ok_or(Error::missing_field("issue"))?;
        let topic = match issue.pull_request {
            Some(_) => Topic::Pull(issue.number),
            None => Topic::Issue(issue.number),
        };
        Ok(self.act(topic, issue))
    }

    fn act_on_pull(&mut self) -> serde_json::Result<Act> {
        let pull = self.pull_request.take();
        let pull = pull.ok_or(Error::missing_field("pull_request"))?;
        Ok(self.act(Topic::Pull(pull.number), pull))
    }

    fn act(&self, topic: Topic, about: Numbered) -> Act {
        let time = match (&self.comment, &self.review) {
            (Some(comment), _) => comment.updated_at.or(comment.created_at),
            (None, Some(review)) => review.submitted_at,
            (None, None) => about.description.updated_at,
        };
        Act {
            topic,
            sender: self.sender.as_ref().map(|user| user.login.clone()),
            time,
            description: Some(about.description).filter(|text| !text.title.is_empty()),
            head: about.head.and_then(|head| head.sha.parse().ok()),
        }
    }

    fn label_or_change(&self, act: Act) -> Trigger {
        match self.action.as_deref() {
            Some("labeled") => Trigger::Label(act),
            _ => Trigger::Change(act),
        }
    }
}
