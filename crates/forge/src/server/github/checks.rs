//! The checks that failed on a commit, and their logs.

use http::{Method, header};
use jiff::Timestamp;
use patchgate_core::error::Failure;
use patchgate_core::git::CommitId;
use patchgate_round::conversation::FailedCheck;
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::GitHub;
use crate::net::{self, Fault, Keep};
use crate::server::Result;
use crate::server::api::innermost;

/// A log ends with the job's clean-up, so this leaves room for that and the error before it.
const LOG_BYTES: usize = 1 << 20;

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    completed_at: Option<Timestamp>,
    output: Output,
    app: Option<App>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

impl GitHub {
    pub(super) fn check_runs(&self, commit: CommitId) -> Result<Vec<FailedCheck>> {
        let runs = self.0.pages(
            &format!("commits/{commit}/check-runs?filter=latest"),
            "checks: read",
            |reply| reply.page_under("check_runs"),
            |run: &CheckRun| matches!(run.conclusion.as_deref(), Some("failure" | "timed_out")),
        )?;
        let check = |run: CheckRun| {
            let parts = [run.output.title, run.output.summary, run.output.text];
            FailedCheck {
                id: run.id,
                name: run.name,
                finished: run.completed_at.unwrap_or_default(),
                summary: Vec::from_iter(parts.into_iter().flatten()).join("\n"),
                has_log: run.app.and_then(|app| app.slug).as_deref() == Some("github-actions"),
            }
        };
        Ok(runs.into_iter().map(check).collect())
    }

    /// The end of the check's log.
    pub(super) fn job_log(&self, check: &FailedCheck) -> Result<Vec<u8>> {
        let route = format!("actions/jobs/{}/logs", check.id);
        let call = self.0.call(Method::GET, &route, None, "actions: read")?;
        self.0.backoff().retry(|| {
            let (head, body) = self.0.exchange(&call, &call.url, Keep::Last(LOG_BYTES))?;
            if head.status.is_success() {
                return Ok(body);
            }
            let location = head.headers.get(header::LOCATION);
            if let Some(url) = location.and_then(|url| call.url.join(url.to_str().ok()?).ok()) {
                return self.download(&url);
            }
            // This is an error, in the API's own words.
            self.0.reply_of(&call, head, body)?.json::<IgnoredAny>()?;
            Ok(Vec::new())
        })
    }

    /// Logs are on another host, which gets no token. The query of `url` is a credential too.
    fn download(&self, url: &Url) -> Result<Vec<u8>, Fault> {
        let mut shown = url.clone();
        shown.set_query(None);
        let failure = |cause: &str| Failure::new(format!("{shown} {cause}"), "Check the server.");
        let is_local = net::is_loopback(url) && net::is_loopback(&self.0.addresses.server);
        if url.scheme() != "https" && !is_local {
            return Err(failure("is not HTTPS").into());
        }
        let response = async {
            let response = self.0.net.client.get(url.clone()).send().await;
            response.map(http::Response::from)
        };
        let keep = Keep::Last(LOG_BYTES);
        let exchange = self.0.net.exchange(&Method::GET, &shown, 0, response, keep);
        let answer = self.0.net.run(exchange);
        let (head, body) = answer.map_err(|error| Fault::transport(url, innermost(&*error)))?;
        if let Some(fault) = Fault::of_reply(&shown, head.status, &head.headers, &body) {
            return Err(fault);
        }
        if !head.status.is_success() {
            return Err(failure(&format!("answered {}", head.status)).into());
        }
        Ok(body)
    }
}
