//! The flags that say where the forge is, and the client that is made from them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::plan::RepoName;
use patchgate_forge::net::{Net, NetSettings, RequestLog, Timeouts, Token, Url};
use patchgate_forge::server::{Addresses, Api, Server};
use patchgate_round::report::inert;
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, TOKEN_VARIABLE};

use super::flags::duration;
use super::known::Known;
use crate::files::variable;
use crate::output::console;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub struct ServerFlags {
    /// The forge's address [default: https://github.com]
    #[arg(
        long,
        value_name = "URL",
        env = "GITHUB_SERVER_URL",
        hide_env_values = true
    )]
    server_url: Option<String>,
    /// The REST API's address
    #[arg(
        long,
        value_name = "URL",
        env = "GITHUB_API_URL",
        hide_env_values = true
    )]
    api_url: Option<String>,
    /// The GraphQL API's address
    #[arg(
        long,
        value_name = "URL",
        env = "GITHUB_GRAPHQL_URL",
        hide_env_values = true
    )]
    graphql_url: Option<String>,
    /// The login that the token comments as, where the server does not tell
    #[arg(long, value_name = "LOGIN")]
    pub bot_login: Option<String>,
    /// How long a server may stay silent
    #[arg(long, value_name = "TIME", env = "PATCHGATE_HTTP_TIMEOUT", default_value = "30s", value_parser = duration)]
    http_timeout: Duration,
    /// How long one request may wait for rate limits and a busy server
    #[arg(long, value_name = "TIME", env = "PATCHGATE_MAX_WAIT", default_value = "3m", value_parser = duration)]
    max_wait: Duration,
}

impl ServerFlags {
    pub fn addresses(&self) -> Result<Addresses, UsageError> {
        let [server, api, graphql] = [&self.server_url, &self.api_url, &self.graphql_url]
            .map(|url| url.as_deref().filter(|url| !url.is_empty()));
        Addresses::new(server, api, graphql)
    }

    /// A client that gives the token to `origins` alone.
    pub fn net(&self, origins: Vec<Url>, log: Option<RequestLog>) -> Result<Arc<Net>, Error> {
        self.net_with(TOKEN_VARIABLE, origins, log)
    }

    pub fn net_with(
        &self,
        token_variable: &'static str,
        origins: Vec<Url>,
        log: Option<RequestLog>,
    ) -> Result<Arc<Net>, Error> {
        let token = variable(token_variable).map(|value| Token::new(token_variable, &value));
        let settings = NetSettings {
            token: token.transpose()?,
            timeouts: Timeouts {
                timeout: self.http_timeout,
                max_wait: self.max_wait,
            },
            ca_bundle: variable("GIT_SSL_CAINFO").map(PathBuf::from),
            log,
        };
        Ok(Arc::new(Net::new(origins, settings)?))
    }

    pub fn api(&self, net: Arc<Net>, repository: RepoName) -> Result<Api, Error> {
        Ok(Api::new(
            net,
            self.addresses()?,
            repository,
            self.bot_login.clone(),
        )?)
    }

    /// The API for a pull request or an issue of `repository`.
    /// Where a fix may be suggested, the comment token also reads, if it is the only one.
    pub fn forge(
        &self,
        repository: &RepoName,
        may_suggest: bool,
        log: Option<RequestLog>,
    ) -> Result<Server, Error> {
        let addresses = self.addresses()?;
        let mut for_pushes = self.net(addresses.all(), log.clone())?;
        // A missing address is wrong usage, and so is caught before the run starts.
        addresses.api()?;
        if variable(COMMENT_TOKEN_VARIABLE).is_none() {
            return Ok(Server::new(self.api(for_pushes, repository.clone())?, None));
        }
        let for_comments = self.net_with(COMMENT_TOKEN_VARIABLE, addresses.all(), log)?;
        if may_suggest && variable(TOKEN_VARIABLE).is_none() {
            for_pushes = for_comments.clone();
        }
        let push = Api::new(for_pushes, addresses, repository.clone(), None)?;
        Ok(Server::new(
            push,
            Some(self.api(for_comments, repository.clone())?),
        ))
    }
}

pub fn request_log(verbose: bool, known: &Known) -> Result<Option<RequestLog>, UsageError> {
    if !verbose {
        return Ok(None);
    }
    let scanner = known.plain_scanner()?;
    Ok(Some(Arc::new(move |line| {
        console::err(&format!("request: {}\n", inert::line(&scanner.mask(line))));
    })))
}
