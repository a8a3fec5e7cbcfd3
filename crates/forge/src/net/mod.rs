//! The one HTTP client, and the rules for where the token may go.
//!
//! A redirect, a link to a next page or an address in a plan could lead the token to a stranger.
//! So it is added to a request only for the origins that the user named, only over HTTPS or
//! loopback, and a redirect to another origin is never followed.

mod exchange;
mod retry;
mod token;

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::response::Parts;
use http::{StatusCode, header};
use patchgate_core::error::{Error, Failure, UsageError, causes};
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, TOKEN_VARIABLE};
pub use reqwest::Url;
use reqwest::redirect;

pub(crate) use self::exchange::Keep;
pub use self::exchange::RequestLog;
pub use self::retry::{Backoff, Fault};
pub use self::token::Token;

/// For Git's requests. Some servers speak the smart protocol only to a name that starts this way.
const USER_AGENT: &str = concat!("git/2.0 (patchgate ", env!("CARGO_PKG_VERSION"), ")");

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// How long a server may stay silent.
    pub timeout: Duration,
    /// How long one request may wait for rate limits and a busy server, in all.
    pub max_wait: Duration,
}

pub struct NetSettings {
    pub token: Option<Token>,
    pub timeouts: Timeouts,
    /// Certificates to trust beside the system's, from Git's own setting.
    pub ca_bundle: Option<PathBuf>,
    pub log: Option<RequestLog>,
}

pub struct Net {
    runtime: tokio::runtime::Runtime,
    pub(crate) client: reqwest::Client,
    pub(crate) timeouts: Timeouts,
    token: Option<Token>,
    log: Option<RequestLog>,
    origins: Vec<Url>,
}

impl Net {
    /// A client that gives the token to `origins` and to nobody else.
    pub fn new(origins: Vec<Url>, settings: NetSettings) -> Result<Self, Error> {
        let NetSettings {
            token,
            timeouts,
            ca_bundle,
            log,
        } = settings;
        let plain: Vec<_> = origins
            .iter()
            .filter(|url| url.scheme() == "http")
            .collect();
        if let Some(Token { variable, .. }) = &token
            && let Some(url) = plain.iter().find(|url| !is_loopback(url))
        {
            let message =
                format!("{url} is plain HTTP, and the token goes only over HTTPS or to loopback");
            let hint = format!(
                "Use the https:// address, or unset {variable} if the server needs no token."
            );
            return Err(UsageError::new(message, hint).into());
        }
        // Fails only when a provider is installed already.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is small and builds anywhere"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(timeouts.timeout)
            .retry(reqwest::retry::never())
            .redirect(redirect::Policy::custom(same_origin_only));
        if token.is_some() && !plain.is_empty() {
            // A proxy would read the token in the clear.
            builder = builder.no_proxy();
        }
        if plain.len() == origins.len() {
            // Spares loading the system's CA store, which need not even exist.
            builder = builder.tls_certs_only([]);
        } else if let Some(path) = ca_bundle {
            builder = builder.tls_certs_merge(certificates(&path)?);
        }
        let client = builder.build().map_err(|error| {
            Failure::new(
                format!("cannot set up HTTPS: {}", causes(&error)),
                "Install the system's CA certificates, or name a bundle in SSL_CERT_FILE.",
            )
        })?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Failure::io("start the network runtime", &error))?;
        Ok(Self {
            runtime,
            client,
            timeouts,
            token,
            origins,
            log,
        })
    }

    pub(crate) fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub(crate) fn token_variable(&self) -> &'static str {
        let token = self.token.as_ref();
        token.map_or(TOKEN_VARIABLE, |token| token.variable)
    }

    pub(crate) fn has_comment_token(&self) -> bool {
        self.token_variable() == COMMENT_TOKEN_VARIABLE
    }

    pub(crate) fn token_for(&self, url: &Url) -> Option<&Token> {
        let trusted = self
            .origins
            .iter()
            .any(|origin| origin.origin() == url.origin());
        if trusted { self.token.as_ref() } else { None }
    }
}

/// Parses an HTTP(S) address; `source` names the flag or variable. Never echoes a password.
pub fn parse_url(address: &str, source: &str) -> Result<Url, UsageError> {
    let url = Url::parse(address.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| {
        UsageError::new(
            format!("{source} is not an HTTP(S) address"),
            "Write it as https://HOST/PATH.",
        )
    })?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(UsageError::new(
            format!("{source} holds a user name, a password or a query"),
            format!("Give the bare address, and put the token in {TOKEN_VARIABLE}."),
        ));
    }
    Ok(url)
}

/// `base` with `rest` (a path and perhaps a query) added below it.
pub(crate) fn below(base: &Url, rest: &str) -> Url {
    let (path, query) = rest
        .split_once('?')
        .map_or((rest, None), |(p, q)| (p, Some(q)));
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url.set_query(query);
    url
}

/// Where a reply says to send the same request again, unless that is another origin.
pub(crate) fn repeat_at(url: &Url, head: &Parts) -> Option<Url> {
    let keeps_method = [
        StatusCode::TEMPORARY_REDIRECT,
        StatusCode::PERMANENT_REDIRECT,
    ];
    let moved = url
        .join(head.headers.get(header::LOCATION)?.to_str().ok()?)
        .ok()?;
    (keeps_method.contains(&head.status) && moved.origin() == url.origin()).then_some(moved)
}

/// The error for a redirect that the client did not follow.
pub(crate) fn redirected(url: &Url) -> Failure {
    Failure::new(
        format!("{url} redirects to another origin, or in a loop"),
        "The token never follows a redirect to another origin. Use the final address.",
    )
}

fn same_origin_only(attempt: redirect::Attempt) -> redirect::Action {
    let earlier = attempt.previous();
    let same = earlier
        .first()
        .is_some_and(|first| first.origin() == attempt.url().origin());
    if same && earlier.len() < 5 {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost"
        || host
            .parse::<std::net::IpAddr>()
            .is_ok_and(|ip| ip.is_loopback())
}

/// `SSL_CERT_FILE` and `SSL_CERT_DIR` are read by the TLS library itself.
fn certificates(path: &Path) -> Result<Vec<reqwest::Certificate>, Failure> {
    let action = format!("read GIT_SSL_CAINFO ({})", path.display());
    let pem = std::fs::read(path).map_err(|error| Failure::io(&action, &error))?;
    reqwest::Certificate::from_pem_bundle(&pem).map_err(|error| Failure::io(&action, &error))
}
