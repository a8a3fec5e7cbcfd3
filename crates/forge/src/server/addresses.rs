//! Where the forge is.

use patchgate_core::error::UsageError;
use patchgate_core::plan::RepoName;
use reqwest::Url;

use crate::net;

const GITHUB: &str = "https://github.com/";

/// The three addresses of a forge. None can be derived from another.
#[derive(Clone, Debug)]
pub struct Addresses {
    pub server: Url,
    api: Option<Url>,
    graphql: Option<Url>,
}

impl Addresses {
    /// GitHub's own are the default only as a whole, so that another forge's token never goes there.
    pub fn new(
        server: Option<&str>,
        api: Option<&str>,
        graphql: Option<&str>,
    ) -> Result<Self, UsageError> {
        if server.is_none() && (api.is_some() || graphql.is_some()) {
            return Err(unset("GITHUB_SERVER_URL", "--server-url"));
        }
        let server = net::parse_url(server.unwrap_or(GITHUB), "GITHUB_SERVER_URL")?;
        let parse = |given: Option<&str>, default, name| {
            given
                .or((server.as_str() == GITHUB).then_some(default))
                .map(|url| net::parse_url(url, name))
                .transpose()
        };
        let api = parse(api, "https://api.github.com", "GITHUB_API_URL")?;
        let graphql = parse(
            graphql,
            "https://api.github.com/graphql",
            "GITHUB_GRAPHQL_URL",
        )?;
        Ok(Self {
            server,
            api,
            graphql,
        })
    }

    pub fn all(&self) -> Vec<Url> {
        [&self.server]
            .into_iter()
            .chain(&self.api)
            .chain(&self.graphql)
            .cloned()
            .collect()
    }

    pub(super) fn git_url(&self, repository: &RepoName) -> Url {
        net::below(&self.server, &format!("{repository}.git"))
    }

    pub(super) fn is_gitea(&self) -> bool {
        self.api
            .as_ref()
            .is_some_and(|url| url.path().trim_end_matches('/').ends_with("/api/v1"))
    }

    pub fn api(&self) -> Result<&Url, UsageError> {
        self.api
            .as_ref()
            .ok_or_else(|| unset("GITHUB_API_URL", "--api-url"))
    }

    pub fn graphql(&self) -> Result<&Url, UsageError> {
        self.graphql
            .as_ref()
            .ok_or_else(|| unset("GITHUB_GRAPHQL_URL", "--graphql-url"))
    }
}

fn unset(variable: &str, flag: &str) -> UsageError {
    UsageError::new(
        format!("{variable} is not set"),
        format!("Set it, or pass {flag}. Actions sets it for every job."),
    )
}
