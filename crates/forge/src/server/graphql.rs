//! GraphQL, which answers 200 whatever went wrong, and pages by cursor.

use patchgate_core::error::Failure;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::{MAX_PAGES, too_many_pages};
use super::reply::{MAX_QUOTED_CHARS, unreadable};
use super::{Api, Result};
use crate::net::Fault;

#[derive(Deserialize)]
struct Response {
    #[serde(default)]
    data: Value,
    #[serde(default)]
    errors: Vec<Problem>,
}

#[derive(Deserialize)]
struct Problem {
    #[serde(rename = "type", default)]
    kind: String,
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Connection<T> {
    nodes: Vec<Option<T>>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl Api {
    /// Runs a request that may be repeated freely, and gives what is at `pointer` in its data.
    pub(super) fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
        needs: &'static str,
    ) -> Result<T> {
        let call = self.graphql(query, variables, needs).ok_or_else(|| {
            let hint = "Set it, or pass --graphql-url. Actions sets it for every job.";
            Failure::new("GITHUB_GRAPHQL_URL is not set", hint)
        })?;
        self.backoff().retry(|| {
            let response: Response = self.send(&call)?.json()?;
            if let Some(problem) = response.errors.first() {
                return Err(self.fault_of(problem, needs));
            }
            let part = response.data.pointer(pointer).unwrap_or(&Value::Null);
            T::deserialize(part).map_err(|error| unreadable(&call, error))
        })
    }

    fn fault_of(&self, problem: &Problem, needs: &str) -> Fault {
        let said: String = problem.message.chars().take(MAX_QUOTED_CHARS).collect();
        let failure = |hint: &str| Failure::new(format!("GraphQL answered: {said}"), hint);
        let token = self.net.token_variable();
        match problem.kind.as_str() {
            "RATE_LIMIT" | "RATE_LIMITED" => {
                Fault::Limited(failure("Run again later; that is safe."), None)
            }
            "FORBIDDEN" | "INSUFFICIENT_SCOPES" | "NOT_FOUND" => {
                failure(&format!("Check that {token} has `{needs}`.")).into()
            }
            // An error inside GitHub has no type.
            _ => Fault::Transient(failure("Run again; that is safe.")),
        }
    }
}

impl<T> Connection<T> {
    /// The nodes of this page and all later ones. `page_after` asks for one by its cursor.
    pub fn all(mut self, page_after: impl Fn(Option<String>) -> Result<Self>) -> Result<Vec<T>> {
        let mut nodes = Vec::new();
        for _ in 0..MAX_PAGES {
            nodes.extend(self.nodes.into_iter().flatten());
            if !self.page_info.has_next_page {
                return Ok(nodes);
            }
            self = page_after(self.page_info.end_cursor)?;
        }
        Err(too_many_pages("a list of reviews or comments"))
    }
}
