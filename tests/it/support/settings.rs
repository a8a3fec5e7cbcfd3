//! The mock's side of a repository's settings: environments, secrets, rules and tags.

use serde_json::{Value, json};

use super::api::{page, page_under, reply};
use super::http::{Reply, Request};

#[derive(Clone, Default)]
pub struct Environment {
    pub name: &'static str,
    /// `None` admits every branch.
    pub branches: Option<Vec<&'static str>>,
    pub secrets: Vec<&'static str>,
}

#[derive(Clone, Default)]
pub struct Settings {
    /// Only this token is shown what takes an administrator.
    pub admin_token: String,
    /// What everybody else is told.
    pub refusal: (u16, String),
    pub is_private: bool,
    pub actions: Value,
    pub environments: Vec<Environment>,
    pub secrets: Vec<&'static str>,
    pub organisation_secrets: Vec<&'static str>,
    /// Each rule with the start of its branches' names.
    pub rules: Vec<(&'static str, Value)>,
    /// The push token may bypass every ruleset. An administrator always may.
    pub may_bypass: bool,
    pub classic_rules: Vec<Value>,
    pub scopes: Option<&'static str>,
    pub labels: Vec<&'static str>,
    pub lets_jobs_open_pulls: bool,
}

fn named(names: &[&str]) -> Vec<Value> {
    names.iter().map(|name| json!({ "name": name })).collect()
}

/// The Action's tags: `v1` is plain, `v2` is annotated, and `tree` names no commit.
fn tag(route: &str) -> Option<Reply> {
    let (kind, digit) = match route {
        "ref/tags/v1" => ("commit", "1"),
        "ref/tags/v2" => ("tag", "a"),
        "ref/tags/tree" => ("tree", "3"),
        _ if route == format!("tags/{}", "a".repeat(40)) => ("commit", "2"),
        _ => return Some(reply(404, &json!({ "message": "Not Found" }))),
    };
    Some(reply(
        200,
        &json!({ "object": { "type": kind, "sha": digit.repeat(40) } }),
    ))
}

impl Settings {
    /// `None` leaves the request to the rest of the mock.
    pub fn answer(&self, request: &Request) -> Option<Reply> {
        let is_admin = request.header("authorization").ends_with(&self.admin_token);
        if request.mentions("branchProtectionRules") {
            let nodes = if is_admin {
                &self.classic_rules[..]
            } else {
                &[]
            };
            let rules =
                json!({ "pageInfo": { "hasNextPage": false, "endCursor": null }, "nodes": nodes });
            let data = json!({ "data": { "repository": { "branchProtectionRules": rules } } });
            return Some(reply(200, &data));
        }
        if let Some(route) = request
            .path
            .strip_prefix("/api/v3/repos/acme/patchgate/git/")
        {
            return tag(route);
        }
        let route = request.path.strip_prefix("/api/v3/repos/owner/demo")?;
        let parts = Vec::from_iter(route.split('/').skip(1));
        Some(match parts[..] {
            [] => {
                let permissions = json!({ "admin": is_admin, "pull": true, "push": true });
                let repo = json!({ "private": self.is_private, "archived": false, "permissions": permissions });
                match self.scopes {
                    Some(scopes) => reply(200, &repo).with("X-OAuth-Scopes", scopes),
                    None => reply(200, &repo),
                }
            }
            ["rules", "branches", ..] => {
                let branch = parts[2..].join("/");
                let rules = self
                    .rules
                    .iter()
                    .filter(|(start, _)| branch.starts_with(start));
                page(
                    request,
                    &Vec::from_iter(rules.map(|(_, rule)| rule.clone())),
                )
            }
            ["rulesets", _] => {
                let bypass = if is_admin || self.may_bypass {
                    "always"
                } else {
                    "pull_requests_only"
                };
                reply(200, &json!({ "current_user_can_bypass": bypass }))
            }
            ["labels", name] if self.labels.contains(&name) => reply(200, &json!({ "name": name })),
            ["labels", _] => reply(404, &json!({ "message": "Not Found" })),
            _ if !is_admin => reply(self.refusal.0, &json!({ "message": self.refusal.1 })),
            ["actions", "permissions"] => reply(200, &self.actions),
            ["actions", "permissions", "workflow"] => reply(
                200,
                &json!({ "default_workflow_permissions": "read", "can_approve_pull_request_reviews": self.lets_jobs_open_pulls }),
            ),
            ["actions", "secrets"] => page_under(request, "secrets", &named(&self.secrets)),
            ["actions", "organization-secrets"] => {
                page_under(request, "secrets", &named(&self.organisation_secrets))
            }
            ["environments"] => {
                let all = self.environments.iter().map(|one| {
                    let limit = json!({ "protected_branches": false, "custom_branch_policies": true });
                    json!({ "name": one.name, "deployment_branch_policy": one.branches.as_ref().map(|_| limit) })
                });
                page_under(request, "environments", &Vec::from_iter(all))
            }
            ["environments", name, list] => {
                match (self.environments.iter().find(|one| one.name == name), list) {
                    (Some(one), "secrets") => page_under(request, "secrets", &named(&one.secrets)),
                    (Some(one), _) => {
                        page_under(request, "branch_policies", &named(one.branches.as_ref()?))
                    }
                    (None, _) => reply(404, &json!({ "message": "Not Found" })),
                }
            }
            _ => return None,
        })
    }
}
