//! Reviews on Gitea. It has no threads: the comments on one line are shown as a conversation.

use std::collections::BTreeMap;

use jiff::Timestamp;
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::{Comment, Post, Thread, User};
use serde::Deserialize;

use super::{Api, Result};

const READ: &str = "pull-requests: read";

#[derive(Deserialize)]
struct Review {
    id: u64,
    user: Option<User>,
    body: String,
    state: String,
    dismissed: bool,
    comments_count: usize,
    /// When the draft was started.
    submitted_at: Timestamp,
    /// When it was sent, or edited.
    updated_at: Timestamp,
}

#[derive(Deserialize)]
struct LineComment {
    #[serde(flatten)]
    comment: Comment,
    path: String,
    /// The line after the change. Zero for a deleted line, which has the next field.
    position: u32,
    original_position: u32,
    diff_hunk: String,
    resolver: Option<User>,
}

impl Api {
    fn sent_reviews(&self, number: IssueNumber) -> Result<Vec<Review>> {
        let is_sent = |review: &Review| review.state != "PENDING";
        self.list(&format!("pulls/{number}/reviews"), READ, is_sent)
    }

    pub(super) fn gitea_reviews(&self, number: IssueNumber) -> Result<Vec<Post>> {
        let post = |review: Review| Post {
            id: review.id,
            author: review.user.map(|user| user.login),
            body: review.body,
            written: review.updated_at,
            edited: (review.updated_at != review.submitted_at).then_some(review.updated_at),
            is_withdrawn: review.dismissed,
        };
        Ok(self.sent_reviews(number)?.into_iter().map(post).collect())
    }

    /// A thread's id is that of its first comment.
    pub(super) fn gitea_threads(&self, number: IssueNumber) -> Result<Vec<Thread>> {
        let mut comments = Vec::new();
        for review in self.sent_reviews(number)? {
            if review.comments_count > 0 {
                let route = format!("pulls/{number}/reviews/{}/comments", review.id);
                let own: Vec<LineComment> = self.list(&route, READ, |_| true)?;
                comments.extend(own.into_iter().map(|line| (line, review.updated_at)));
            }
        }
        comments.sort_by_key(|(line, _)| line.comment.id);

        let mut threads = BTreeMap::new();
        for (line, sent) in comments {
            let place = (line.path.clone(), line.position, line.original_position);
            let (id, at) = (line.comment.id, line.position.max(line.original_position));
            let thread = threads.entry(place).or_insert_with(|| Thread {
                id: id.to_string(),
                path: line.path,
                lines: Some((at, at)),
                is_outdated: line.position == 0,
                is_resolved: line.resolver.is_some(),
                hunk: line.diff_hunk,
                page: format!("pulls/{number}/files#issuecomment-{id}"),
                comments: Vec::new(),
            });
            let post = Post::from(line.comment);
            thread.comments.push(Post {
                written: post.written.max(sent),
                ..post
            });
        }
        Ok(threads.into_values().collect())
    }
}
