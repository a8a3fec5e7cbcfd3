//! The HTTP side of the smart protocol: addresses, the token, and what a status means.

use std::cell::RefCell;
use std::sync::Arc;

use http::{StatusCode, header};
use patchgate_core::error::Failure;
use patchgate_core::finding::Cause;
use patchgate_round::variables::TOKEN_VARIABLE;
use reqwest::{RequestBuilder, Url};

use super::wire::{self, BadReply, Request};
use crate::net::{self, Backoff, Fault, Keep, Net};

pub const UPLOAD: &str = "git-upload-pack";
pub const RECEIVE: &str = "git-receive-pack";

pub struct Transport {
    pub net: Arc<Net>,
    /// Follows a redirect within the origin, as for a renamed repository.
    url: RefCell<Url>,
}

impl Transport {
    pub fn new(net: Arc<Net>, url: Url) -> Self {
        Self {
            net,
            url: url.into(),
        }
    }

    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        self.net.run(work)
    }

    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.net.timeouts.max_wait)
    }

    pub async fn get(&self, service: &str, cap: usize) -> Result<Vec<u8>, Fault> {
        let url = net::below(&self.url.borrow(), &format!("info/refs?service={service}"));
        self.send(self.net.client.get(url), service, cap).await
    }

    pub async fn post(
        &self,
        service: &str,
        request: Request,
        cap: usize,
    ) -> Result<Vec<u8>, Fault> {
        let url = net::below(&self.url.borrow(), service);
        let builder = (self.net.client.post(url).body(request.0))
            .header(
                header::CONTENT_TYPE,
                format!("application/x-{service}-request"),
            )
            .header(header::ACCEPT, format!("application/x-{service}-result"));
        self.send(builder, service, cap).await
    }

    async fn send(
        &self,
        mut builder: RequestBuilder,
        service: &str,
        cap: usize,
    ) -> Result<Vec<u8>, Fault> {
        let url = self.url.borrow().clone();
        if service == UPLOAD {
            builder = builder.header("Git-Protocol", "version=2");
        }
        if let Some(token) = self.net.token_for(&url) {
            builder = builder.header(header::AUTHORIZATION, token.basic());
        }
        let request = builder
            .build()
            .map_err(|error| Fault::transport(&url, &error.without_url()))?;
        let (method, address) = (request.method().clone(), request.url().clone());
        let size = request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .map_or(0, <[u8]>::len);
        let exchange = self.net.exchange(
            &method,
            &address,
            size,
            self.execute(request),
            Keep::First(cap),
        );
        let (head, body) = exchange
            .await
            .map_err(|error| Fault::transport(&url, &*error))?;
        if head.status.is_success() || wire::complaint(&body).is_some() {
            return Ok(body);
        }
        let fault = Fault::of_reply(&url, head.status, &head.headers, &body);
        Err(fault.unwrap_or_else(|| self.refused(&url, head.status, &body).into()))
    }

    async fn execute(
        &self,
        request: reqwest::Request,
    ) -> reqwest::Result<http::Response<reqwest::Body>> {
        let response = self
            .net
            .client
            .execute(request)
            .await
            .map_err(reqwest::Error::without_url)?;
        if response.status().is_success()
            && let Some(moved) = response.url().path().strip_suffix("/info/refs")
        {
            self.url.borrow_mut().set_path(moved);
        }
        Ok(response.into())
    }

    fn refused(&self, url: &Url, status: StatusCode, body: &[u8]) -> Failure {
        if status.is_redirection() {
            return net::redirected(url);
        }
        let hint = match status.as_u16() {
            401 | 403 | 404 if self.net.token_for(url).is_none() => {
                format!(
                    "Check the address, and set {TOKEN_VARIABLE} to a token with `contents: write`."
                )
            }
            401 => format!(
                "The server does not accept {TOKEN_VARIABLE}. It may have expired; replace it."
            ),
            403 => "The token has no write access. Give it `contents: write` on this repository."
                .into(),
            404 => "Check the address, and that the token may see this repository.".into(),
            _ => "Check the address and the server's log.".into(),
        };
        // A page of HTML helps nobody.
        let text = String::from_utf8_lossy(body);
        let said = text
            .lines()
            .next()
            .filter(|line| !line.is_empty() && line.len() < 300 && !line.starts_with('<'));
        let failure = Failure::new(
            format!(
                "{url} answered {status}{}",
                said.map(|line| format!(": {line}")).unwrap_or_default()
            ),
            hint,
        );
        match status {
            StatusCode::FORBIDDEN => failure.because(Cause::Denied),
            StatusCode::NOT_FOUND => failure.because(Cause::Hidden),
            _ => failure,
        }
    }

    pub fn fault(&self, reply: BadReply) -> Fault {
        let url = self.url.borrow();
        let hint =
            "Check that the address is a Git repository served over smart HTTP, then run again.";
        match reply {
            BadReply::Garbled => Fault::Transient(Failure::new(
                format!("the reply of {url} is cut short, or is not Git's"),
                hint,
            )),
            BadReply::Said(text) => Fault::Final(Failure::new(format!("{url} said: {text}"), hint)),
        }
    }
}
