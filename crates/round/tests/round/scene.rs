//! A pull request or an issue as the server might show it.

use std::collections::BTreeSet;

use patchgate_core::error::Error;
use patchgate_core::git::{Branch, CommitId, Refs};
use patchgate_core::plan::{Delivery, Home, IssueNumber, Overrides, RunId};
use patchgate_round::conversation::Comment;
use patchgate_round::decide::{self, Decision, Request};
use patchgate_round::ledger::CommentMode;
use patchgate_round::observed::{Access, Attempts, Observed, Place, Talk};
use patchgate_round::trigger::Trigger;
use serde_json::{Value, json};

use crate::repository::Repository;

pub const WRITER: &str = "writer";
pub const STRANGER: &str = "stranger";

pub struct Scene {
    pub repository: Repository,
    pub request: Request,
    pub observed: Observed,
}

fn branch(name: &str) -> Branch {
    Branch::new(name).unwrap()
}

/// A stranger's pull request 1, from `owner/demo` or a fork.
pub fn pull(from: &str, head: CommitId) -> Value {
    let repo = |name| {
        let id = if name == "owner/demo" { 1 } else { 2 };
        json!({ "id": id, "full_name": name, "pushed_at": "2020-01-01T00:00:00Z" })
    };
    json!({
        "number": 1, "state": "open", "html_url": "", "maintainer_can_modify": true,
        "title": "Their title", "body": "Their words", "user": { "login": STRANGER },
        "head": { "ref": "feature", "sha": head, "repo": repo(from) },
        "base": { "ref": "main", "sha": "", "repo": repo("owner/demo") },
    })
}

impl Scene {
    pub fn of_pull(from: &str) -> Self {
        let mut repository = Repository::new();
        let head = repository.commit(&[repository.base], "feat: work", &[("src/new", "new\n")]);
        let place = Place::Pull(serde_json::from_value(pull(from, head)).unwrap());
        let mut scene = Self::new(repository, place, "feature");
        scene.observed.tip = Some(head);
        scene
    }

    pub fn of_issue(author: &str) -> Self {
        let issue = json!({ "title": "It crashes", "state": "open", "user": { "login": author } });
        let place = Place::Issue(IssueNumber(1), serde_json::from_value(issue).unwrap());
        Self::new(Repository::new(), place, "autofix/issue-1")
    }

    fn new(repository: Repository, place: Place, name: &str) -> Self {
        let request = Request {
            home: Home {
                server: "https://forge.invalid/".into(),
                repository: "owner/demo".to_owned().try_into().unwrap(),
                run: Some(RunId(7)),
            },
            actor: None,
            approve: None,
            overrides: Overrides::default(),
            delivery: Delivery::default(),
            merge: None,
            wants_task: true,
            only_auto: false,
            comment: CommentMode::Update,
            branch: name.into(),
            base_branch: None,
            secrets: Vec::new(),
        };
        let observed = Observed {
            place,
            access: Access {
                push: Ok(()),
                has_comment_token: true,
            },
            refs: Refs {
                default: Some(branch("main")),
                tips: [(branch("main"), repository.base)].into(),
                ..Refs::default()
            },
            branch: branch(name),
            tip: None,
            requires_review: false,
            pusher: None,
            attempts: Attempts::default(),
            talk: Talk {
                us: "bot".into(),
                ..Talk::default()
            },
            writers: BTreeSet::from([WRITER.into()]),
            now: "2030-01-01T00:00:00Z".parse().unwrap(),
        };
        Self {
            repository,
            request,
            observed,
        }
    }

    /// Gives the comment, as an event has it.
    pub fn say(&mut self, login: &str, text: &str) -> Value {
        let comments = &mut self.observed.talk.comments;
        let time = format!("2025-01-01T00:00:{:02}Z", comments.len());
        let comment = json!({
            "id": comments.len() + 1, "body": text, "user": { "login": login },
            "created_at": time, "updated_at": time,
        });
        let parsed: Comment = serde_json::from_value(comment.clone()).unwrap();
        comments.push(parsed.into());
        comment
    }

    pub fn decide(&mut self, name: &str, event: &Value) -> Result<Decision, Error> {
        let trigger = Trigger::parse(name, &event.to_string()).unwrap();
        let store = &mut self.repository.store;
        decide::decide(&self.request, &trigger, &self.observed, store, &|_| {
            Vec::new()
        })
    }
}
