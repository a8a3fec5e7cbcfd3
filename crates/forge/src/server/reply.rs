//! Reading a reply of the API, with errors that name the missing permission.

use bytes::Bytes;
use http::response::Parts;
use http::{Response, header};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use octocrab::{FromResponse, GitHubError, Page};
use patchgate_core::error::Failure;
use patchgate_core::finding::Cause;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::api::Call;
use crate::net::{self, Fault, Net};

pub(super) const MAX_QUOTED_CHARS: usize = 500;

type ReplyBody = BoxBody<Bytes, octocrab::Error>;

/// A reply that has been read whole, within its size limit.
pub(super) struct Reply<'a> {
    net: &'a Net,
    call: &'a Call,
    response: Response<ReplyBody>,
}

impl<'a> Reply<'a> {
    pub fn new(net: &'a Net, call: &'a Call, head: Parts, body: Vec<u8>) -> Self {
        // A reply without content reads as JSON's null.
        let body = if body.is_empty() && head.status.is_success() {
            b"null".to_vec()
        } else {
            body
        };
        Self {
            net,
            call,
            response: Response::from_parts(head, boxed(body)),
        }
    }

    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub fn json<T: DeserializeOwned>(self) -> Result<T, Fault> {
        self.read()
    }

    pub fn page<T: DeserializeOwned>(self) -> Result<Page<T>, Fault> {
        // Octocrab prints a link that it does not know as it is, and `##[` starts a runner command.
        let links = self.response.headers().get(header::LINK);
        if links.is_some_and(|links| links.as_bytes().contains(&b'#')) {
            return Err(unreadable(self.call, "its `Link` header is broken"));
        }
        self.read()
    }

    /// A page whose items are under `key`, where octocrab does not look for them.
    pub fn page_under<T: DeserializeOwned>(mut self, key: &str) -> Result<Page<T>, Fault> {
        if self.response.status().is_success() {
            let body = self.net.run(self.response.body_mut().collect());
            let body = body.map_err(|error| unreadable(self.call, error))?;
            let object: Value = serde_json::from_slice(&body.to_bytes())
                .map_err(|error| unreadable(self.call, error))?;
            // Gitea sends some of these as a bare list.
            let items = object.as_array().or(object[key].as_array());
            let items = items.cloned().unwrap_or_default();
            *self.response.body_mut() = boxed(Value::from(items).to_string().into());
        }
        self.page()
    }

    fn read<T: FromResponse>(self) -> Result<T, Fault> {
        let Self {
            net,
            call,
            response,
        } = self;
        if response.status().is_redirection() {
            return Err(net::redirected(&call.url).into());
        }
        let read =
            net.run(async { T::from_response(octocrab::map_github_error(response).await?).await });
        read.map_err(|error| match error {
            octocrab::Error::GitHub { source, .. } => refusal(net, call, &source).into(),
            octocrab::Error::Json { source, .. } => unreadable(call, source),
            octocrab::Error::Serde { source, .. } => unreadable(call, source),
            _ => unreadable(call, "it is not what the API documents"),
        })
    }
}

fn boxed(body: Vec<u8>) -> ReplyBody {
    let body = Full::new(Bytes::from(body));
    body.map_err(|never| match never {}).boxed()
}

pub(super) fn unreadable(call: &Call, cause: impl std::fmt::Display) -> Fault {
    let message = format!(
        "cannot read the reply to {} {}: {cause}",
        call.method, call.url
    );
    Fault::Transient(Failure::new(
        message,
        "Check GITHUB_API_URL, then run again.",
    ))
}

fn refusal(net: &Net, call: &Call, error: &GitHubError) -> Failure {
    let said = what_it_said(error);
    let needs = needed_permission(call, error);
    let (status, token) = (error.status_code, net.token_variable());
    let message = format!(
        "{} {} answered {status}: {said}",
        call.method,
        call.url.path()
    );
    let hint = match status.as_u16() {
        401 => format!("Set {token} to a valid token; it is missing or has expired."),
        403 if said.contains("not permitted to create") => ALLOW_PULL_REQUESTS.into(),
        403 => format!("Give {token} the permission `{needs}`."),
        404 => {
            let hint = format!("Check that this exists, and that {token} has `{needs}`.");
            return Failure::not_found(message, hint);
        }
        _ => "Act on what the server said, then run again; that is safe.".into(),
    };
    Failure {
        cause: (status == 422).then_some(Cause::Invalid),
        ..Failure::new(message, hint)
    }
}

const ALLOW_PULL_REQUESTS: &str = "Turn on \"Allow GitHub Actions to create and approve pull requests\" in the repository's settings.";

fn what_it_said(error: &GitHubError) -> String {
    // A page of HTML helps nobody.
    if error.message.starts_with('<') {
        return "a web page".into();
    }
    let mut said = error.message.clone();
    for detail in error.errors.iter().flatten() {
        let detail = detail.get("message").unwrap_or(detail);
        said += ": ";
        said += &detail.as_str().map_or(detail.to_string(), str::to_owned);
    }
    said.chars().take(MAX_QUOTED_CHARS).collect()
}

/// As GitHub names it in a header, else as we know it.
fn needed_permission(call: &Call, error: &GitHubError) -> String {
    let header = error
        .headers
        .as_ref()
        .and_then(|headers| headers.get("x-accepted-github-permissions"));
    match header.and_then(|value| value.to_str().ok()) {
        Some(text) => text
            .replace('=', ": ")
            .replace('_', "-")
            .replace(';', "` or `"),
        None => call.needs.to_owned(),
    }
}
