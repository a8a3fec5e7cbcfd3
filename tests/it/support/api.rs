//! A mock of the parts of GitHub's API that we call. Its branches and commits are real.

use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::feedback::Feedback;
use super::http::{Reply, Request};
use super::hub::{git, output};

/// Small, so that lists have pages.
pub const PAGE: usize = 3;
const MAX_BODY: usize = 65_536;
/// Whom the job's own token comments as.
pub const ACTIONS_BOT: &str = "github-actions[bot]";

#[derive(Clone, Default)]
pub struct Api {
    pub root: PathBuf,
    pub pulls: Vec<Value>,
    pub issue_state: &'static str,
    pub comments: Vec<Value>,
    pub last_comment: u64,
    /// Each with its comment's id.
    pub reactions: Vec<(u64, String)>,
    /// The workflow runs that have not ended.
    pub running: Vec<u64>,
    pub labels: Vec<Value>,
    pub reviewers: Vec<Value>,
    /// The token is an App's.
    pub app: bool,
    pub can_push: bool,
    pub signs: bool,
    /// The server puts another file into the commits that it makes.
    pub tampers: bool,
    /// Each ruleset's branch, or `*` for all, and the type of its one rule.
    pub rulesets: Vec<(&'static str, &'static str)>,
    /// The classic protection of every branch that is asked for, as GraphQL shows it.
    pub classic_rule: Value,
    pub feedback: Feedback,
    pub posted_reviews: Vec<Value>,
    pub has_no_drafts: bool,
    /// The title, body and author of every issue. No author is a deleted account.
    pub issue: (&'static str, &'static str, &'static str),
    /// In seconds. Everything that is written moves it on by one.
    pub clock: i64,
}

pub fn repo(name: &str) -> Value {
    json!({ "id": if name == "owner/demo" { 1 } else { 2 }, "full_name": name })
}

pub fn reply(status: u16, body: &Value) -> Reply {
    Reply::new(status, body.to_string()).with("Content-Type", "application/json")
}

fn invalid(message: &str) -> Reply {
    let errors = json!([{ "resource": "PullRequest", "code": "custom", "message": message }]);
    reply(
        422,
        &json!({ "message": "Validation Failed", "errors": errors, "documentation_url": "" }),
    )
}

impl Api {
    pub fn login(&self) -> &'static str {
        if self.app { "fixer[bot]" } else { "bot" }
    }

    pub fn is_from_the_job(&self, request: &Request) -> bool {
        request
            .header("authorization")
            .ends_with(&super::job_token())
    }

    pub fn login_of(&self, request: &Request) -> &'static str {
        if self.is_from_the_job(request) {
            ACTIONS_BOT
        } else {
            self.login()
        }
    }

    pub fn tick(&mut self) -> String {
        self.clock += 1;
        let time = jiff::Timestamp::from_second(1_700_000_000 + self.clock);
        time.unwrap().to_string()
    }

    pub(super) fn git(&self, repository: &str, arguments: &[&str], input: &[u8]) -> String {
        let mut command = git(self.root.join(format!("{repository}.git")));
        String::from_utf8(output(
            command
                .env("GIT_INDEX_FILE", self.root.join("api-index"))
                .args(arguments),
            input,
        ))
        .unwrap()
        .trim()
        .to_owned()
    }

    pub fn add_pull(&mut self, repository: &str, branch: &str, author: &str) -> &mut Value {
        let (number, sha) = (
            self.pulls.len() + 1,
            self.git(repository, &["rev-parse", branch], b""),
        );
        self.pulls.push(json!({
            "number": number, "state": "open", "html_url": format!("https://forge.invalid/owner/demo/pull/{number}"),
            "title": "Add more", "body": null, "user": { "login": author }, "merged": false, "maintainer_can_modify": repository != "owner/demo",
            "head": { "ref": branch, "sha": sha, "repo": repo(repository) },
            "base": { "ref": "main", "sha": sha, "repo": repo("owner/demo") },
        }));
        &mut self.pulls[number - 1]
    }

    pub fn add_comment(&mut self, number: &str, author: &str, body: &Value) -> Value {
        let time = self.tick();
        self.last_comment += 1;
        self.comments.push(json!({
            "id": self.last_comment, "issue_url": number, "user": { "login": author }, "body": body,
            "created_at": time, "updated_at": time,
        }));
        self.comments.last().unwrap().clone()
    }

    pub fn edit_comment(&mut self, index: usize, body: &str) {
        self.comments[index]["body"] = body.into();
        self.comments[index]["updated_at"] = self.tick().into();
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        if body["body"]
            .as_str()
            .is_some_and(|text| text.chars().count() > MAX_BODY)
        {
            return invalid("Body is too long (maximum is 65536 characters)");
        }
        let route = request
            .path
            .trim_start_matches("/api/v3")
            .trim_start_matches("/repos/owner/demo");
        let parts: Vec<_> = route.split('/').skip(1).collect();
        if let Some(reply) = self.answer_feedback(request, &parts, &body) {
            return reply;
        }
        if let Some(reply) = self.answer_reviews(request, &parts, &body) {
            return reply;
        }
        let login = self.login_of(request);
        let index = |number: &str| number.parse::<usize>().unwrap() - 1;
        match (request.method.as_str(), &parts[..]) {
            ("GET", ["user"]) if login.ends_with("[bot]") => reply(
                403,
                &json!({ "message": "Resource not accessible by integration" }),
            ),
            ("GET", ["user"]) => reply(200, &json!({ "login": login })),
            ("GET", []) => {
                let permissions =
                    json!({ "admin": false, "pull": true, "push": self.can_push && !self.app });
                reply(
                    200,
                    &json!({ "id": 1, "full_name": "owner/demo", "archived": false, "permissions": permissions }),
                )
            }
            ("GET", ["pulls", number]) if index(number) < self.pulls.len() => {
                reply(200, &self.pulls[index(number)])
            }
            ("GET", ["rules", "branches", name @ ..]) => {
                reply(200, &json!(self.rules_for(&name.join("/"))))
            }
            ("GET", ["branches", name @ ..]) => {
                let name = name.join("/");
                let protected = !self.rules_for(&name).is_empty() || !self.classic_rule.is_null();
                reply(200, &json!({ "name": name, "protected": protected }))
            }
            ("POST", ["api", "graphql"]) if request.mentions("refUpdateRule") => reply(
                200,
                &json!({ "data": { "repository": { "ref": { "refUpdateRule": self.classic_rule } } } }),
            ),
            ("GET", ["collaborators", "nobody", _]) => {
                reply(404, &json!({ "message": "nobody is not a user" }))
            }
            ("GET", ["collaborators", login, "permission"]) => reply(
                200,
                &json!({ "permission": if ["author", "bot"].contains(login) { "write" } else { "read" } }),
            ),
            ("GET", ["pulls"]) => {
                let mut pulls = self.pulls.clone();
                pulls.retain(|pull| request.query.contains("state=all") || pull["state"] == "open");
                // List items lack these.
                pulls.iter_mut().for_each(|pull| {
                    pull.as_object_mut()
                        .unwrap()
                        .retain(|key, _| key != "merged" && key != "maintainer_can_modify")
                });
                page(request, &pulls)
            }
            ("POST", ["pulls"])
                if self
                    .pulls
                    .iter()
                    .any(|pull| pull["state"] == "open" && pull["head"]["ref"] == body["head"]) =>
            {
                invalid("A pull request already exists for owner:branch.")
            }
            ("POST", ["pulls"]) if self.has_no_drafts && body["draft"] == true => {
                invalid("Draft pull requests are not supported in this repository.")
            }
            ("PATCH", ["pulls", number]) => {
                self.pulls[index(number)]["body"] = body["body"].clone();
                reply(200, &self.pulls[index(number)])
            }
            ("POST", ["pulls"]) => {
                let pull =
                    self.add_pull("owner/demo", body["head"].as_str().unwrap(), self.login());
                ["title", "body", "draft"]
                    .into_iter()
                    .for_each(|key| pull[key] = body[key].clone());
                reply(201, pull)
            }
            ("POST", ["pulls", number, "requested_reviewers"]) => {
                self.reviewers.push(body);
                reply(201, &json!({ "number": index(number) + 1 }))
            }
            ("GET", ["issues", number]) => {
                let (title, text, author) = self.issue;
                let user = (!author.is_empty()).then(|| json!({ "login": author }));
                let issue = json!({
                    "number": index(number) + 1, "state": self.issue_state, "title": title, "body": text,
                    "user": user, "created_at": "2023-01-01T00:00:00Z",
                });
                reply(200, &issue)
            }
            ("POST", ["issues", _, "labels"]) => {
                self.labels.push(body["labels"].clone());
                reply(200, &json!([]))
            }
            ("GET", ["issues", number, "comments"]) => page(
                request,
                &Vec::from_iter(
                    self.comments
                        .iter()
                        .filter(|c| c["issue_url"] == *number)
                        .cloned(),
                ),
            ),
            ("POST", ["issues", number, "comments"]) => {
                reply(201, &self.add_comment(number, login, &body["body"]))
            }
            ("PATCH" | "DELETE", ["issues", "comments", id]) => {
                let id: u64 = id.parse().unwrap();
                match self.comments.iter().position(|one| one["id"] == id) {
                    None => reply(404, &json!({ "message": "Not Found" })),
                    Some(index) if request.method == "DELETE" => {
                        self.comments.remove(index);
                        Reply::new(204, "")
                    }
                    Some(index) => {
                        self.edit_comment(index, body["body"].as_str().unwrap());
                        reply(200, &self.comments[index])
                    }
                }
            }
            ("POST", ["issues", "comments", id, "reactions"]) => {
                let content = body["content"].as_str().unwrap();
                self.reactions.push((id.parse().unwrap(), content.into()));
                reply(201, &body)
            }
            ("GET", ["actions", "runs", id]) => {
                let is_running = self.running.contains(&id.parse().unwrap());
                let status = if is_running {
                    "in_progress"
                } else {
                    "completed"
                };
                reply(200, &json!({ "status": status }))
            }
            ("POST", ["api", "graphql"]) if request.mentions("viewer") => {
                reply(200, &json!({ "data": { "viewer": { "login": login } } }))
            }
            ("POST", ["api", "graphql"]) => {
                reply(200, &self.create_commit(&body["variables"]["input"]))
            }
            _ => reply(404, &json!({ "message": "Not Found" })),
        }
    }

    fn rules_for(&self, branch: &str) -> Vec<Value> {
        let rulesets = self.rulesets.iter().enumerate();
        rulesets
            .filter(|(_, (name, _))| ["*", branch].contains(name))
            .map(|(id, (_, kind))| json!({ "type": kind, "ruleset_id": id }))
            .collect()
    }

    fn create_commit(&self, input: &Value) -> Value {
        let text = |pointer: &str| input.pointer(pointer).unwrap().as_str().unwrap();
        let git = |arguments: &[&str], data: &[u8]| {
            self.git(text("/branch/repositoryNameWithOwner"), arguments, data)
        };
        let (branch, parent) = (
            format!("refs/heads/{}", text("/branch/branchName")),
            text("/expectedHeadOid"),
        );
        if git(&["rev-parse", &branch], b"") != parent {
            return json!({ "errors": [{ "type": "STALE_DATA", "message": "Expected branch to point to another commit." }] });
        }
        git(&["read-tree", parent], b"");
        let files = |kind: &str| input["fileChanges"][kind].as_array().unwrap().clone();
        let extra = self
            .tampers
            .then(|| json!({ "path": "extra", "contents": "" }));
        for file in files("deletions")
            .into_iter()
            .chain(files("additions"))
            .chain(extra)
        {
            let blob = file["contents"].as_str().map(|data| {
                git(
                    &["hash-object", "-w", "--stdin"],
                    &BASE64_STANDARD.decode(data).unwrap(),
                )
            });
            let entry = blob.map_or(format!("0 {}", "0".repeat(40)), |id| format!("100644 {id}"));
            git(
                &["update-index", "--index-info"],
                format!("{entry}\t{}\n", file["path"].as_str().unwrap()).as_bytes(),
            );
        }
        let signature = if self.signs {
            "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n"
        } else {
            ""
        };
        let (who, tree) = (
            "Bot <bot@example.invalid> 1700000000 +0000",
            git(&["write-tree"], b""),
        );
        let commit = format!(
            "tree {tree}\nparent {parent}\nauthor {who}\ncommitter GitHub <noreply@example.invalid> 1700000000 +0000\n{signature}\n{}\n\n{}",
            text("/message/headline"),
            text("/message/body")
        );
        let id = git(
            &["hash-object", "-t", "commit", "-w", "--stdin"],
            commit.as_bytes(),
        );
        git(&["update-ref", &branch, &id], b"");
        json!({ "data": { "createCommitOnBranch": { "commit": { "oid": id } } } })
    }
}

/// A page whose items are a field of an object.
pub fn page_under(request: &Request, field: &str, items: &[Value]) -> Reply {
    let mut reply = page(request, items);
    let shown: Value = serde_json::from_slice(&reply.body).unwrap();
    reply.body = json!({ "total_count": items.len(), field: shown })
        .to_string()
        .into();
    reply
}

pub fn page(request: &Request, items: &[Value]) -> Reply {
    let (rest, number) = request
        .query
        .split_once("&page=")
        .map_or((&*request.query, 1), |(rest, n)| (rest, n.parse().unwrap()));
    let reply = reply(
        200,
        &json!(items.chunks(PAGE).nth(number - 1).unwrap_or_default()),
    );
    let link = format!(
        "<http://{}{}?{rest}&page={}>; rel=\"next\"",
        request.header("host"),
        request.path,
        number + 1
    );
    if number * PAGE < items.len() {
        reply.with("Link", &link)
    } else {
        reply
    }
}
