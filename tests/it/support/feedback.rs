//! The mock's review threads, reviews and checks.

use serde_json::{Value, json};

use super::api::{Api, PAGE, page_under, reply};
use super::http::{Reply, Request};

#[derive(Clone, Default)]
pub struct Feedback {
    /// As GraphQL has them, but with all their comments in one list.
    pub threads: Vec<Value>,
    pub reviews: Vec<Value>,
    pub check_runs: Vec<Value>,
    pub statuses: Vec<Value>,
    /// Of every check.
    pub annotations: Vec<Value>,
    pub workflow_runs: Vec<Value>,
    /// The issues that pull request 1 closes.
    pub closes: Vec<u64>,
    pub is_queued: bool,
    /// Of every job.
    pub log: String,
}

impl Api {
    fn post(&mut self, author: &str, body: &str) -> Value {
        let author = actor(author);
        let time = self.tick();
        json!({
            "fullDatabaseId": (5_000_000_000 + self.clock).to_string(), "body": body, "author": author,
            "createdAt": time, "publishedAt": time, "lastEditedAt": null, "isMinimized": false, "state": "SUBMITTED",
        })
    }

    /// The first thread has the id `T0`.
    pub fn add_thread(&mut self, path: &str, author: &str, body: &str) -> &mut Value {
        let index = self.feedback.threads.len();
        self.feedback.threads.push(json!({
            "id": format!("T{index}"), "path": path, "line": 20, "startLine": 19, "originalLine": 20,
            "originalStartLine": 19, "diffSide": "RIGHT", "subjectType": "LINE", "isOutdated": false, "isResolved": false, "comments": [],
        }));
        self.add_to_thread(index, author, body);
        &mut self.feedback.threads[index]
    }

    pub fn add_to_thread(&mut self, index: usize, author: &str, body: &str) -> &mut Value {
        let post = self.post(author, body);
        let comments = self.feedback.threads[index]["comments"].as_array_mut();
        comments.unwrap().push_mut(post)
    }

    pub fn add_review(&mut self, author: &str, body: &str) -> &mut Value {
        let mut review = self.post(author, body);
        review["state"] = "CHANGES_REQUESTED".into();
        review["commit"] = self
            .pulls
            .first()
            .map(|pull| json!({ "oid": pull["head"]["sha"] }))
            .into();
        self.feedback.reviews.push_mut(review)
    }

    pub fn add_check(&mut self, name: &str, conclusion: &str) -> &mut Value {
        let check = json!({
            "completed_at": self.tick(), "id": self.clock, "name": name, "conclusion": conclusion,
            "output": { "title": null, "summary": null, "text": null }, "app": { "slug": "github-actions" }, "check_suite": { "id": 5 },
        });
        self.feedback.check_runs.push_mut(check)
    }

    pub fn add_status(&mut self, name: &str, state: &str, description: &str) {
        let status = json!({
            "updated_at": self.tick(), "id": self.clock, "context": name, "state": state, "description": description,
        });
        self.feedback.statuses.push(status);
    }

    /// The bodies of each thread's comments that start with our marker.
    pub fn replies(&self) -> Vec<Vec<String>> {
        let ours = |thread: &Value| {
            let comments = thread["comments"].as_array().unwrap().iter();
            comments
                .map(|post| post["body"].as_str().unwrap().to_owned())
                .filter(|body| body.starts_with("<!-- patchgate:reply "))
                .collect()
        };
        self.feedback.threads.iter().map(ours).collect()
    }

    pub fn resolved(&self) -> Vec<bool> {
        let threads = self.feedback.threads.iter();
        threads.map(|thread| thread["isResolved"] == true).collect()
    }

    /// `None` if the request is for another part of the API.
    pub(super) fn answer_feedback(
        &mut self,
        request: &Request,
        parts: &[&str],
        body: &Value,
    ) -> Option<Reply> {
        Some(match (request.method.as_str(), parts) {
            ("GET", ["commits", _, "check-runs"]) => {
                page_under(request, "check_runs", &self.feedback.check_runs)
            }
            ("GET", ["commits", _, "status"]) => {
                page_under(request, "statuses", &self.feedback.statuses)
            }
            ("GET", ["commits", start]) => {
                match self.git("owner/demo", &["rev-parse", "-q", "--verify", start], b"") {
                    id if id.is_empty() => reply(422, &json!({ "message": "No commit found" })),
                    id => reply(200, &json!({ "sha": id })),
                }
            }
            ("GET", ["check-runs", _, "annotations"]) => {
                reply(200, &json!(self.feedback.annotations))
            }
            ("GET", ["actions", "runs"]) => {
                page_under(request, "workflow_runs", &self.feedback.workflow_runs)
            }
            // The same server under another name is another origin.
            ("GET", ["actions", "jobs", _, "logs"]) => {
                let host = request.header("host").replace("127.0.0.1", "localhost");
                Reply::new(302, "").with("Location", &format!("http://{host}/log?sig=signed"))
            }
            ("GET", ["log"]) => Reply::new(200, self.feedback.log.clone()),
            ("POST", ["pulls", _, "comments", first, "replies"]) => {
                let mut threads = self.feedback.threads.iter();
                let index =
                    threads.position(|one| one["comments"][0]["fullDatabaseId"] == *first)?;
                let author = self.login_of(request);
                self.add_to_thread(index, author, body["body"].as_str().unwrap());
                reply(201, &json!({ "body": body["body"] }))
            }
            ("POST", ["api", "graphql"]) => reply(200, &self.graphql(request, &body["variables"])?),
            _ => return None,
        })
    }

    fn issue_node(&self, number: u64) -> Value {
        let node = |comment: &Value| {
            json!({
                "fullDatabaseId": comment["id"].to_string(), "body": comment["body"],
                "author": actor(comment["user"]["login"].as_str().unwrap()), "isMinimized": false,
                "createdAt": comment["created_at"], "publishedAt": null, "lastEditedAt": null,
            })
        };
        let on = json!(number.to_string());
        let comments = self.comments.iter().filter(|one| one["issue_url"] == on);
        let (title, body, author) = self.issue;
        json!({
            "number": number, "title": title, "body": body, "author": actor(author),
            "comments": { "nodes": Vec::from_iter(comments.map(node)) },
        })
    }

    fn graphql(&mut self, request: &Request, variables: &Value) -> Option<Value> {
        let after = &variables["after"];
        let of_pull = |list: Value| json!({ "repository": { "pullRequest": list } });
        let mut threads = self.feedback.threads.iter();
        let named = threads.position(|thread| thread["id"] == variables["id"]);
        let data = if request.mentions("resolveReviewThread") {
            if self.is_from_the_job(request) {
                let message = "Resource not accessible by integration";
                return Some(json!({ "errors": [{ "type": "FORBIDDEN", "message": message }] }));
            }
            self.feedback.threads[named?]["isResolved"] = true.into();
            json!({ "resolveReviewThread": { "thread": { "id": variables["id"] } } })
        } else if request.mentions("reviewThreads(") {
            let threads = Vec::from_iter(self.feedback.threads.iter().map(with_first_page));
            of_pull(json!({ "reviewThreads": connection(&threads, after) }))
        } else if request.mentions("closingIssuesReferences") {
            let issues = Vec::from_iter(self.feedback.closes.iter().map(|n| self.issue_node(*n)));
            of_pull(json!({
                "isInMergeQueue": self.feedback.is_queued, "closingIssuesReferences": { "nodes": issues },
            }))
        } else if request.mentions("reviews(") {
            of_pull(json!({ "reviews": connection(&self.feedback.reviews, after) }))
        } else {
            let comments = self.feedback.threads[named?]["comments"].as_array()?;
            let comments = connection(comments, after);
            json!({ "node": { "__typename": "PullRequestReviewThread", "comments": comments } })
        };
        Some(json!({ "data": data }))
    }
}

fn actor(login: &str) -> Value {
    match login.strip_suffix("[bot]") {
        Some(login) => json!({ "__typename": "Bot", "login": login }),
        None => json!({ "__typename": "User", "login": login }),
    }
}

fn with_first_page(thread: &Value) -> Value {
    let mut thread = thread.clone();
    let comments = thread["comments"].as_array_mut().unwrap();
    for comment in comments.iter_mut() {
        comment["diffHunk"] = "@@ -18,1 +18,3 @@\n 18\n+19\n+20".into();
    }
    thread["comments"] = connection(comments, &Value::Null);
    thread
}

fn connection(items: &[Value], after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = items.len().min(start + PAGE);
    let page_info = json!({ "hasNextPage": end < items.len(), "endCursor": end.to_string() });
    json!({ "nodes": items[start..end], "pageInfo": page_info })
}
