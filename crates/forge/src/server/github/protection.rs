//! Whether a branch takes only reviewed changes.
//!
//! A pull request from `develop` to `main` has a head that the team guards. An administrator's token
//! may be let through all the same, so the server's refusal cannot be relied on. A rule that covers
//! every branch says nothing about this one, and does not count.

use http::Method;
use octocrab::GraphqlResponse;
use patchgate_core::git::Branch;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::GitHub;
use crate::server::Result;
use crate::server::api::escaped;
use crate::together;

/// GitHub lists the rules for any name. Those for this one are the rules for every branch.
const ANY_BRANCH: &str = "patchgate-any-branch";
const CLASSIC_RULE: &str = "query($owner: String!, $name: String!, $ref: String!) { \
    repository(owner: $owner, name: $name) { ref(qualifiedName: $ref) { \
    refUpdateRule { pattern requiredApprovingReviewCount } } } }";

#[derive(Deserialize, PartialEq)]
struct BranchRule {
    #[serde(rename = "type")]
    kind: String,
    ruleset_id: Option<u64>,
}

#[derive(Default, Deserialize)]
struct Protection {
    #[serde(default)]
    protected: bool,
}

impl GitHub {
    pub(super) fn has_review_rule(&self, branch: &Branch) -> Result<bool> {
        let name = escaped(branch);
        let (rules, protection) = together::both(
            || self.rules_for(&name),
            || self.if_offered::<Protection>(&format!("branches/{name}"), "contents: read"),
        );
        let rules = rules?;
        let mut reviews = rules
            .iter()
            .filter(|rule| rule.kind == "pull_request")
            .peekable();
        if reviews.peek().is_some() {
            let everywhere = self.rules_for(ANY_BRANCH)?;
            if reviews.any(|rule| !everywhere.contains(rule)) {
                return Ok(true);
            }
        }
        if !protection?.protected {
            return Ok(false);
        }
        // Any ruleset sets `protected` too. Without one, an unreadable protection is taken at its word.
        Ok(self
            .classic_rule_requires_review(branch)?
            .unwrap_or(rules.is_empty()))
    }

    fn rules_for(&self, name: &str) -> Result<Vec<BranchRule>> {
        self.if_offered(
            &format!("rules/branches/{name}?per_page=100"),
            "metadata: read",
        )
    }

    /// GitHub denies rulesets to some private repositories.
    fn if_offered<T: DeserializeOwned + Default>(
        &self,
        route: &str,
        needs: &'static str,
    ) -> Result<T> {
        let call = self.0.call(Method::GET, route, None, needs)?;
        Ok(self.0.if_permitted(&call)?.unwrap_or_default())
    }

    /// REST shows a classic rule only to administrators. `None` if GraphQL does not tell either.
    fn classic_rule_requires_review(&self, branch: &Branch) -> Result<Option<bool>> {
        let (owner, name) = self.owner_and_name();
        let variables = json!({ "owner": owner, "name": name, "ref": branch.full_name() });
        let Some(call) = self.0.graphql(CLASSIC_RULE, variables, "contents: read") else {
            return Ok(None);
        };
        let Some(GraphqlResponse::<Value>::Ok(reply)) = self.0.if_permitted(&call)? else {
            return Ok(None);
        };
        let Some(rule) = reply.data.pointer("/repository/ref/refUpdateRule") else {
            return Ok(None);
        };
        let pattern = rule["pattern"].as_str().unwrap_or_default();
        let is_for_every_branch = pattern.trim_matches(['*', '/']).is_empty();
        let approvals = rule["requiredApprovingReviewCount"].as_u64().unwrap_or(0);
        Ok(Some(approvals > 0 && !is_for_every_branch))
    }
}
