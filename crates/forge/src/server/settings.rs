//! Reading a repository's settings, for `doctor` and `init`. No call here writes.
//!
//! A refusal stays an error and never becomes an empty list, so that what a token may not see cannot
//! pass for something that is not there.

use http::Method;
use patchgate_core::error::Failure;
use patchgate_core::git::{Branch, CommitId, Refs, Store};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::graphql::Connection;
use super::{Api, Result};
use crate::net::Keep;
use crate::repository::Repository;

const CLASSIC_RULES: &str = "query($owner: String!, $name: String!, $after: String) { \
    repository(owner: $owner, name: $name) { branchProtectionRules(first: 100, after: $after) { \
    pageInfo { hasNextPage endCursor } nodes { pattern requiresCommitSignatures \
    requiresLinearHistory requiresApprovingReviews requiresStatusChecks restrictsPushes lockBranch } } } }";

#[derive(Deserialize)]
pub struct Overview {
    pub private: Option<bool>,
    #[serde(default)]
    pub archived: bool,
    permissions: Option<Value>,
    owner: Option<Value>,
}

impl Overview {
    pub fn is_seen_by_admin(&self) -> bool {
        let permissions = self.permissions.as_ref();
        permissions.is_some_and(|permissions| permissions["admin"] == true)
    }

    pub fn is_owned_by_a_person(&self) -> bool {
        let owner = self.owner.as_ref();
        owner.is_some_and(|owner| owner["type"] == "User")
    }
}

#[derive(Deserialize)]
pub struct Environment {
    pub name: String,
    /// Without one, every branch may use the environment.
    pub deployment_branch_policy: Option<BranchLimit>,
}

#[derive(Deserialize)]
pub struct BranchLimit {
    pub custom_branch_policies: bool,
}

#[derive(Deserialize)]
pub struct AllowedRef {
    pub name: String,
    /// `branch` or `tag`. Older servers know only branches, and leave it out.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

#[derive(Clone, Copy)]
pub enum SecretStore<'a> {
    Environment(&'a str),
    Repository,
    Organisation,
}

#[derive(Deserialize)]
pub struct ActionsPermissions {
    pub enabled: bool,
    pub allowed_actions: Option<String>,
}

#[derive(Deserialize)]
pub struct Rule {
    #[serde(rename = "type")]
    pub kind: String,
    pub ruleset_id: Option<u64>,
    #[serde(default)]
    pub parameters: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ClassicRule {
    pub pattern: String,
    pub requires_commit_signatures: bool,
    pub requires_linear_history: bool,
    pub requires_approving_reviews: bool,
    pub requires_status_checks: bool,
    pub restricts_pushes: bool,
    pub lock_branch: bool,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// The read-only side of the API.
#[derive(Clone, Copy)]
pub struct Settings<'a>(pub &'a Api);

impl Settings<'_> {
    pub fn overview(self) -> Result<Overview> {
        self.0.get("", "metadata: read")
    }

    /// The default branch, and the objects over Git.
    pub fn contents(self) -> Result<(Refs, Store)> {
        let remote = self.0.remote(&self.0.repository, None);
        let refs = remote.refs(&[])?;
        let tip = refs.default_tip().ok_or_else(|| {
            let message = format!("{} has no default branch", self.0.repository);
            Failure::new(message, "Push a first commit.")
        })?;
        let store = Store::new(tip.hash_kind(), vec![std::rc::Rc::new(remote)]);
        Ok((refs, store))
    }

    /// The commit that a tag names, through an annotated tag too.
    pub fn commit_of_tag(self, tag: &str) -> Result<CommitId> {
        let mut found: Value = self
            .0
            .get(&format!("git/ref/tags/{tag}"), "contents: read")?;
        let id = |found: &Value| found["object"]["sha"].as_str()?.parse::<CommitId>().ok();
        if let Some(id) = id(&found)
            && found["object"]["type"] == "tag"
        {
            found = self.0.get(&format!("git/tags/{id}"), "contents: read")?;
        }
        match id(&found) {
            Some(id) if found["object"]["type"] == "commit" => Ok(id),
            _ => Err(Failure::new(
                format!("the tag {tag} names no commit"),
                "Check the release.",
            )),
        }
    }

    pub fn actions_permissions(self) -> Result<ActionsPermissions> {
        self.0.get("actions/permissions", "administration: read")
    }

    /// One setting covers both opening and approving.
    pub fn lets_jobs_open_pulls(self) -> Result<bool> {
        let found: Value = self
            .0
            .get("actions/permissions/workflow", "administration: read")?;
        Ok(found["can_approve_pull_request_reviews"] == true)
    }

    pub fn has_label(self, name: &str) -> Result<bool> {
        self.0
            .exists(&format!("labels/{}", escaped(name)), "issues: read")
    }

    pub fn environments(self) -> Result<Vec<Environment>> {
        self.list_under("environments", "environments", "actions: read")
    }

    pub fn allowed_refs(self, environment: &str) -> Result<Vec<AllowedRef>> {
        let name = escaped(environment);
        let route = format!("environments/{name}/deployment-branch-policies");
        self.list_under(&route, "branch_policies", "actions: read")
    }

    /// The API never gives their values.
    pub fn secret_names(self, store: SecretStore) -> Result<Vec<String>> {
        let (route, needs) = match store {
            SecretStore::Environment(name) => (
                format!("environments/{}/secrets", escaped(name)),
                "environments: read",
            ),
            SecretStore::Repository => ("actions/secrets".into(), "secrets: read"),
            SecretStore::Organisation => ("actions/organization-secrets".into(), "secrets: read"),
        };
        let secrets: Vec<Named> = self.list_under(&route, "secrets", needs)?;
        Ok(secrets.into_iter().map(|secret| secret.name).collect())
    }

    /// The active rules of all rulesets. The branch need not exist.
    pub fn rules(self, branch: &Branch) -> Result<Vec<Rule>> {
        let name = Vec::from_iter(branch.as_str().split('/').map(escaped)).join("/");
        let route = format!("rules/branches/{name}");
        self.0.list(&route, "metadata: read", |_| true)
    }

    pub fn may_bypass(self, ruleset: u64) -> Result<bool> {
        let found: Value = self
            .0
            .get(&format!("rulesets/{ruleset}"), "metadata: read")?;
        let bypass = found["current_user_can_bypass"].as_str();
        Ok(matches!(bypass, Some("always" | "exempt")))
    }

    /// Only an administrator is shown all of them.
    pub fn classic_rules(self) -> Result<Vec<ClassicRule>> {
        let repository = self.0.repository.as_str();
        let (owner, name) = repository.split_once('/').unwrap_or_default();
        let page = |after: Option<String>| {
            self.0.query::<Connection<ClassicRule>>(
                CLASSIC_RULES,
                json!({ "owner": owner, "name": name, "after": after }),
                "/repository/branchProtectionRules",
                "administration: read",
            )
        };
        page(None)?.all(page)
    }

    /// Asks the server to start a push, and sends none.
    pub fn check_push_access(self) -> Result<()> {
        let remote = self.0.remote(&self.0.repository, None);
        remote.check_push_access()
    }

    /// Only a classic token has scopes. The permissions of any other cannot be listed.
    pub fn scopes(self) -> Result<Option<Vec<String>>> {
        let call = self.0.call(Method::GET, "", None, "metadata: read")?;
        self.0.backoff().retry(|| {
            let (head, body) = self.0.exchange(&call, &call.url, Keep::First(1 << 20))?;
            let header = head.headers.get("x-oauth-scopes").cloned();
            self.0.reply_of(&call, head, body)?.json::<Value>()?;
            let listed = header.as_ref().and_then(|value| value.to_str().ok());
            Ok(listed.map(|text| text.split(',').map(|one| one.trim().into()).collect()))
        })
    }

    fn list_under<T: DeserializeOwned>(
        self,
        route: &str,
        key: &str,
        needs: &'static str,
    ) -> Result<Vec<T>> {
        self.0
            .pages(route, needs, |reply| reply.page_under(key), |_| true)
    }
}

fn escaped(part: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    utf8_percent_encode(part, ESCAPED).to_string()
}
