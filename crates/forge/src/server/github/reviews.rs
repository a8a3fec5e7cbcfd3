//! Reviews and their threads. On GitHub, only GraphQL has threads and the time of an edit.

use jiff::Timestamp;
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::{Post, Stance, Thread};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::GitHub;
use crate::server::Result;
use crate::server::graphql::Connection;

const READ: &str = "pull-requests: read";

const POST_FIELDS: &str = "fullDatabaseId body author { __typename login } createdAt publishedAt \
    lastEditedAt isMinimized state";
const PAGE_INFO: &str = "pageInfo { hasNextPage endCursor }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ThreadNode {
    id: String,
    path: String,
    line: Option<u32>,
    start_line: Option<u32>,
    original_line: Option<u32>,
    original_start_line: Option<u32>,
    diff_side: String,
    is_outdated: bool,
    is_resolved: bool,
    comments: Connection<PostNode>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PostNode {
    /// A number, in a string.
    full_database_id: Option<String>,
    body: String,
    author: Option<Actor>,
    created_at: Timestamp,
    published_at: Option<Timestamp>,
    last_edited_at: Option<Timestamp>,
    is_minimized: bool,
    state: String,
    #[serde(default)]
    diff_hunk: String,
}

#[derive(Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl PostNode {
    /// `None` for a draft, which its author has not sent yet.
    fn into_post(self) -> Option<Post> {
        if self.state == "PENDING" {
            return None;
        }
        // GraphQL leaves `[bot]` out, so a bot could pass for the person of the same name.
        let login = |actor: Actor| match actor.kind.as_str() {
            "Bot" => format!("{}[bot]", actor.login.trim_end_matches("[bot]")),
            _ => actor.login,
        };
        Some(Post {
            id: self.full_database_id?.parse().ok()?,
            author: self.author.map(login),
            body: self.body,
            written: self.published_at.unwrap_or(self.created_at),
            edited: self.last_edited_at,
            is_withdrawn: self.is_minimized || self.state == "DISMISSED",
            stance: Stance::of(&self.state),
        })
    }
}

impl GitHub {
    /// What reviewers wrote beside their comments on lines.
    pub(super) fn read_reviews(&self, number: IssueNumber) -> Result<Vec<Post>> {
        let nodes: Vec<PostNode> = self.list_of_pull(number, "reviews", POST_FIELDS)?;
        Ok(nodes.into_iter().filter_map(PostNode::into_post).collect())
    }

    pub(super) fn read_threads(&self, number: IssueNumber) -> Result<Vec<Thread>> {
        let fields = format!(
            "id path line startLine originalLine originalStartLine diffSide isOutdated isResolved \
             comments(first: 100) {{ nodes {{ {POST_FIELDS} diffHunk }} {PAGE_INFO} }}"
        );
        let nodes: Vec<ThreadNode> = self.list_of_pull(number, "reviewThreads", &fields)?;
        let threads = nodes.into_iter().map(|node| self.thread(number, node));
        threads.collect()
    }

    fn thread(&self, number: IssueNumber, node: ThreadNode) -> Result<Thread> {
        let query = format!(
            "query($id: ID!, $after: String) {{ node(id: $id) {{ __typename ... on PullRequestReviewThread {{ \
             comments(first: 100, after: $after) {{ nodes {{ {POST_FIELDS} }} {PAGE_INFO} }} }} }} }}"
        );
        let comments = node.comments.all(|after| {
            let variables = json!({ "id": node.id, "after": after });
            self.0.query(&query, variables, "/node/comments", READ)
        })?;
        let hunk = comments.first().map(|first| first.diff_hunk.clone());
        let comments = Vec::from_iter(comments.into_iter().filter_map(PostNode::into_post));
        let first = comments.first().map_or(0, |first| first.id);
        let lines = match (node.line, node.original_line) {
            (Some(last), _) => Some((node.start_line.unwrap_or(last), last)),
            (None, Some(last)) => Some((node.original_start_line.unwrap_or(last), last)),
            (None, None) => None,
        };
        Ok(Thread {
            id: node.id,
            path: node.path,
            lines,
            is_outdated: node.is_outdated || node.diff_side == "LEFT",
            is_resolved: node.is_resolved,
            hunk: hunk.unwrap_or_default(),
            page: format!("pull/{number}#discussion_r{first}"),
            comments,
        })
    }

    fn list_of_pull<T: DeserializeOwned>(
        &self,
        number: IssueNumber,
        list: &str,
        fields: &str,
    ) -> Result<Vec<T>> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!, $after: String) {{ \
             repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
             {list}(first: 50, after: $after) {{ nodes {{ {fields} }} {PAGE_INFO} }} }} }} }}"
        );
        let (owner, name) = self
            .0
            .repository
            .as_str()
            .split_once('/')
            .unwrap_or_default();
        let pointer = format!("/repository/pullRequest/{list}");
        let page_after = |after: Option<String>| {
            let variables =
                json!({ "owner": owner, "name": name, "number": number, "after": after });
            self.0
                .query::<Connection<T>>(&query, variables, &pointer, READ)
        };
        page_after(None)?.all(page_after)
    }
}
