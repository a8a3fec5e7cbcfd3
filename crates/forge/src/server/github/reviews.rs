//! Reviews and their threads. On GitHub, only GraphQL has threads and the time of an edit.

use jiff::Timestamp;
use patchgate_core::git::CommitId;
use patchgate_core::plan::IssueNumber;
use patchgate_round::conversation::{Description, LinkedIssue, Links, Post, Stance, Thread, User};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::GitHub;
use crate::server::Result;
use crate::server::graphql::Connection;

const READ: &str = "pull-requests: read";

const POST_FIELDS: &str = "fullDatabaseId body author { __typename login } createdAt publishedAt lastEditedAt isMinimized";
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
    /// A thread on a whole file says line 1, so only this tells.
    subject_type: String,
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
    #[serde(default)]
    state: String,
    #[serde(default)]
    diff_hunk: String,
    commit: Option<CommitNode>,
}

#[derive(Deserialize)]
struct CommitNode {
    oid: CommitId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LinksNode {
    is_in_merge_queue: bool,
    closing_issues_references: Option<Nodes<IssueNode>>,
}

#[derive(Deserialize)]
struct IssueNode {
    number: IssueNumber,
    title: String,
    body: String,
    author: Option<Actor>,
    comments: Nodes<PostNode>,
}

/// One page of a list.
#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<Option<T>>,
}

#[derive(Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Actor {
    /// GraphQL leaves `[bot]` out, so a bot could pass for the person of the same name.
    fn login(self) -> String {
        match self.kind.as_str() {
            "Bot" => format!("{}[bot]", self.login.trim_end_matches("[bot]")),
            _ => self.login,
        }
    }
}

impl PostNode {
    /// `None` for a draft, which its author has not sent yet.
    fn into_post(self) -> Option<Post> {
        if self.state == "PENDING" {
            return None;
        }

        Some(Post {
            id: self.full_database_id?.parse().ok()?,
            author: self.author.map(Actor::login),
            body: self.body,
            written: self.published_at.unwrap_or(self.created_at),
            edited: self.last_edited_at,
            is_withdrawn: self.is_minimized || self.state == "DISMISSED",
            stance: Stance::of(&self.state),
            commit: self.commit.map(|commit| commit.oid),
        })
    }
}

impl GitHub {
    /// What reviewers wrote beside their comments on lines.
    pub(super) fn read_reviews(&self, number: IssueNumber) -> Result<Vec<Post>> {
        let fields = format!("{POST_FIELDS} state commit {{ oid }}");
        let nodes: Vec<PostNode> = self.list_of_pull(number, "reviews", &fields)?;
        Ok(nodes.into_iter().filter_map(PostNode::into_post).collect())
    }

    pub(super) fn read_threads(&self, number: IssueNumber) -> Result<Vec<Thread>> {
        let fields = format!(
            "id path line startLine originalLine originalStartLine diffSide subjectType isOutdated isResolved \
             comments(first: 100) {{ nodes {{ {POST_FIELDS} state diffHunk }} {PAGE_INFO} }}"
        );
        let nodes: Vec<ThreadNode> = self.list_of_pull(number, "reviewThreads", &fields)?;
        let threads = nodes.into_iter().map(|node| self.thread(number, node));
        threads.collect()
    }

    fn thread(&self, number: IssueNumber, node: ThreadNode) -> Result<Thread> {
        let query = format!(
            "query($id: ID!, $after: String) {{ node(id: $id) {{ __typename ... on PullRequestReviewThread {{ \
             comments(first: 100, after: $after) {{ nodes {{ {POST_FIELDS} state }} {PAGE_INFO} }} }} }} }}"
        );
        let comments = node.comments.all(|after| {
            let variables = json!({ "id": node.id, "after": after });
            self.0.query(&query, variables, "/node/comments", READ)
        })?;
        let hunk = comments.first().map(|first| first.diff_hunk.clone());
        let comments = Vec::from_iter(comments.into_iter().filter_map(PostNode::into_post));
        let first = comments.first().map_or(0, |first| first.id);
        let lines = match (node.line, node.original_line) {
            _ if node.subject_type == "FILE" => None,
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

    /// Of each issue, the last hundred comments.
    pub(super) fn read_links(&self, number: IssueNumber) -> Result<Links> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!) {{ \
            repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ isInMergeQueue \
            closingIssuesReferences(first: 3) {{ nodes {{ number title body author {{ __typename login }} \
            comments(last: 100) {{ nodes {{ {POST_FIELDS} }} }} }} }} }} }} }}"
        );
        let (owner, name) = self.owner_and_name();
        let variables = json!({ "owner": owner, "name": name, "number": number });
        let needs = "pull-requests: read` and `issues: read";
        let links: LinksNode = self
            .0
            .query(&query, variables, "/repository/pullRequest", needs)?;
        let issue = |node: IssueNode| LinkedIssue {
            number: node.number,
            description: Description {
                title: node.title,
                body: Some(node.body),
                user: node.author.map(|actor| User {
                    login: actor.login(),
                }),
                created_at: None,
                updated_at: None,
            },
            comments: node
                .comments
                .nodes
                .into_iter()
                .flatten()
                .filter_map(PostNode::into_post)
                .collect(),
        };
        let issues = links
            .closing_issues_references
            .into_iter()
            .flat_map(|list| list.nodes);
        Ok(Links {
            is_queued: links.is_in_merge_queue,
            issues: issues.flatten().map(issue).collect(),
        })
    }

    pub(super) fn owner_and_name(&self) -> (&str, &str) {
        let repository = self.0.repository.as_str();
        repository.split_once('/').unwrap_or_default()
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
        let (owner, name) = self.owner_and_name();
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
