//! Requests to the API: retries, pages and rate limits.
//!
//! A reply can be lost after the server has acted, and a blind retry would then post a second
//! comment. So a call is repeated only where that is harmless, or after looking whether it took
//! effect. Octocrab never gets the token: we add it, for the forge's own origins alone.

use std::sync::{Arc, OnceLock};

use http::response::Parts;
use http::{HeaderName, Method, header};
use octocrab::{GraphqlResponse, Octocrab, Page};
use patchgate_core::error::Failure;
use patchgate_core::finding::Cause;
use patchgate_core::git::{Branch, CommitId};
use patchgate_core::plan::RepoName;
use patchgate_round::conversation::{Repo, User};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use super::reply::Reply;
use super::{Addresses, Result};
use crate::net::{self, Backoff, Fault, Keep, Net};
use crate::remote::Remote;

const USER_AGENT: &str = concat!("patchgate/", env!("CARGO_PKG_VERSION"));
/// Pinned here, so that an update of octocrab cannot change what the server answers.
const API_VERSION: &str = "2022-11-28";
const MAX_REPLY: usize = 32 << 20;
pub(super) const MAX_PAGES: usize = 400;
const ACTIONS_BOT: &str = "github-actions[bot]";

pub struct Api {
    pub(super) net: Arc<Net>,
    client: Octocrab,
    pub(crate) addresses: Addresses,
    pub(crate) repository: RepoName,
    viewer: OnceLock<Viewer>,
    overview: OnceLock<Repo>,
}

/// Whose token this is.
pub struct Viewer {
    pub login: String,
    /// A person's token, not an App's.
    pub is_user: bool,
}

pub(super) struct Call {
    pub method: Method,
    pub url: Url,
    pub body: Option<Value>,
    /// The permission that it takes, for the error.
    pub needs: &'static str,
}

impl Api {
    /// `login` is the token's identity, if the user named it.
    pub fn new(
        net: Arc<Net>,
        addresses: Addresses,
        repository: RepoName,
        login: Option<String>,
    ) -> Result<Self> {
        // Octocrab spawns a task, and so needs the runtime.
        let client = net.run(async {
            Octocrab::builder()
                .add_header(header::USER_AGENT, USER_AGENT.into())
                .add_header(header::ACCEPT, "application/vnd.github+json".into())
                .add_header(
                    HeaderName::from_static("x-github-api-version"),
                    API_VERSION.into(),
                )
                .build_with_reqwest(net.client.clone())
        });
        let client = client.map_err(|error| Failure::io("set up the API client", &error))?;
        let viewer = match login {
            Some(login) => OnceLock::from(Viewer {
                login,
                is_user: false,
            }),
            None => OnceLock::new(),
        };
        Ok(Self {
            net,
            client,
            addresses,
            repository,
            viewer,
            overview: OnceLock::new(),
        })
    }

    /// The Git side of a repository on this forge.
    pub(crate) fn remote(&self, name: &RepoName, expected: Option<CommitId>) -> Remote {
        Remote::new(self.net.clone(), self.addresses.git_url(name), expected)
    }

    pub(crate) fn backoff(&self) -> Backoff {
        Backoff::new(self.net.timeouts.max_wait)
    }

    /// A call to `route` below this repository.
    pub(super) fn call(
        &self,
        method: Method,
        route: &str,
        body: Option<Value>,
        needs: &'static str,
    ) -> Result<Call> {
        let route = format!("repos/{}/{route}", self.repository);
        let url = net::below(self.rest_url()?, route.trim_end_matches('/'));
        Ok(Call {
            method,
            url,
            body,
            needs,
        })
    }

    /// The commands check for both addresses before they start, as far as they need them.
    fn rest_url(&self) -> Result<&Url> {
        self.addresses
            .api()
            .map_err(|error| Failure::new(error.message, error.hint))
    }

    pub(super) fn graphql(
        &self,
        query: &str,
        variables: Value,
        needs: &'static str,
    ) -> Option<Call> {
        Some(Call {
            method: Method::POST,
            url: self.addresses.graphql().ok()?.clone(),
            body: Some(json!({ "query": query, "variables": variables })),
            needs,
        })
    }

    /// One try. A refusal is a reply; only what may pass is a fault.
    pub(super) fn send<'a>(&'a self, call: &'a Call) -> Result<Reply<'a>, Fault> {
        let keep = Keep::First(MAX_REPLY);
        let (mut head, mut body) = self.exchange(call, &call.url, keep)?;
        // A renamed repository redirects. The HTTP client follows that only without a body.
        if let Some(moved) = net::repeat_at(&call.url, &head) {
            (head, body) = self.exchange(call, &moved, keep)?;
        }
        self.reply_of(call, head, body)
    }

    pub(super) fn reply_of<'a>(
        &'a self,
        call: &'a Call,
        head: Parts,
        body: Vec<u8>,
    ) -> Result<Reply<'a>, Fault> {
        match Fault::of_reply(&call.url, head.status, &head.headers, &body) {
            Some(fault) => Err(fault),
            None => Ok(Reply::new(&self.net, call, head, body)),
        }
    }

    pub(super) fn exchange(
        &self,
        call: &Call,
        url: &Url,
        keep: Keep,
    ) -> Result<(Parts, Vec<u8>), Fault> {
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(url.as_str());
        if let Some(token) = self.net.token_for(url) {
            request = request.header(header::AUTHORIZATION, token.bearer());
        }
        let size = call.body.as_ref().map_or(0, |body| body.to_string().len());
        let response = async {
            let request = self.client.build_request(request, call.body.as_ref())?;
            self.client.send(request).await
        };
        let exchange = self.net.exchange(&call.method, url, size, response, keep);
        // Octocrab's own text is a backtrace; the cause is below it.
        self.net
            .run(exchange)
            .map_err(|error| Fault::transport(url, innermost(&*error)))
    }

    /// For a call that may be repeated freely.
    pub(super) fn repeatable<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.backoff().retry(|| self.send(call)?.json())
    }

    pub(super) fn get<T: DeserializeOwned>(&self, route: &str, needs: &'static str) -> Result<T> {
        self.repeatable(&self.call(Method::GET, route, None, needs)?)
    }

    /// GitHub answers 422 for a name that is no commit's.
    pub(super) fn exists(&self, route: &str, needs: &'static str) -> Result<bool> {
        match self.get::<IgnoredAny>(route, needs) {
            Err(failure) if failure.is(Cause::NotFound) || failure.is(Cause::Invalid) => Ok(false),
            other => other.map(|_| true),
        }
    }

    /// The items of every page that `keep` accepts.
    pub(super) fn list<T: DeserializeOwned>(
        &self,
        route: &str,
        needs: &'static str,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        self.pages(route, needs, |reply| reply.page(), keep)
    }

    pub(super) fn pages<T>(
        &self,
        route: &str,
        needs: &'static str,
        read: impl Fn(Reply) -> Result<Page<T>, Fault>,
        keep: impl Fn(&T) -> bool,
    ) -> Result<Vec<T>> {
        let mut call = self.call(Method::GET, route, None, needs)?;
        call.url.query_pairs_mut().append_pair("per_page", "100");
        let mut items = Vec::new();
        for _ in 0..MAX_PAGES {
            let page = self.backoff().retry(|| read(self.send(&call)?))?;
            items.extend(page.items.into_iter().filter(&keep));
            let Some(next) = page.next else {
                return Ok(items);
            };
            match call.url.join(&next.to_string()) {
                Ok(next) if next.origin() == call.url.origin() => call.url = next,
                _ => return Err(net::redirected(&call.url)),
            }
        }
        Err(too_many_pages(&call.url))
    }

    /// Creates something at most once: before a repeat, `find` looks whether it exists after all.
    pub(super) fn create<T: DeserializeOwned>(
        &self,
        call: &Call,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        self.create_within(&mut self.backoff(), call, find)
    }

    /// The same, for one of several calls that share their time to wait.
    pub(super) fn create_within<T: DeserializeOwned>(
        &self,
        backoff: &mut Backoff,
        call: &Call,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        backoff.restart();
        loop {
            let reply = self.send(call);
            let is_duplicate = reply
                .as_ref()
                .is_ok_and(|reply| matches!(reply.status(), 409 | 422));
            let may_repeat = match reply.and_then(Reply::json) {
                Ok(created) => return Ok(created),
                Err(Fault::Final(failure)) if !is_duplicate => return Err(failure),
                // The server has turned this one down, so there is nothing to look for.
                Err(fault @ Fault::Limited(..)) => {
                    backoff.pause(fault)?;
                    continue;
                }
                Err(fault) => backoff.pause(fault),
            };
            if let Some(found) = find()? {
                return Ok(found);
            }
            may_repeat?;
        }
    }

    pub(super) fn overview(&self) -> Result<&Repo> {
        if let Some(repo) = self.overview.get() {
            return Ok(repo);
        }
        let repo = self.get("", "metadata: read")?;
        Ok(self.overview.get_or_init(|| repo))
    }

    pub(super) fn viewer(&self) -> Result<&Viewer> {
        if let Some(viewer) = self.viewer.get() {
            return Ok(viewer);
        }
        let url = net::below(self.rest_url()?, "user");
        let call = Call {
            method: Method::GET,
            url,
            body: None,
            needs: "metadata: read",
        };
        let viewer = match self.if_permitted::<User>(&call)? {
            Some(user) => Viewer {
                login: user.login,
                is_user: true,
            },
            None => Viewer {
                login: self.app_login()?,
                is_user: false,
            },
        };
        Ok(self.viewer.get_or_init(|| viewer))
    }

    /// An App's token cannot call `GET /user`, but can ask GraphQL.
    fn app_login(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Data {
            viewer: Option<User>,
        }
        let reply = match self.graphql("query { viewer { login } }", json!({}), "metadata: read") {
            Some(call) => self.if_permitted(&call)?,
            None => None,
        };
        let app = match reply {
            Some(GraphqlResponse::<Data>::Ok(reply)) => reply.data.viewer,
            _ => None,
        };
        Ok(match app {
            Some(app) => format!("{}[bot]", app.login.trim_end_matches("[bot]")),
            None => ACTIONS_BOT.into(),
        })
    }

    /// `None` if this kind of token, or this server, does not offer the call.
    pub(super) fn if_permitted<T: DeserializeOwned>(&self, call: &Call) -> Result<Option<T>> {
        self.backoff().retry(|| {
            let reply = self.send(call)?;
            if matches!(reply.status(), 403..=405) {
                return Ok(None);
            }
            reply.json()
        })
    }
}

/// A branch's name as a part of a route.
pub(super) fn escaped(branch: &Branch) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'_')
        .remove(b'.');
    utf8_percent_encode(branch.as_str(), ESCAPED).to_string()
}

pub(super) fn too_many_pages(list: impl std::fmt::Display) -> Failure {
    let message = format!("{list} has more than {MAX_PAGES} pages");
    Failure::new(message, "Check the server.")
}

pub(super) fn innermost<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a dyn std::error::Error {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
}
