//! The checks on a commit, and why one failed.

use std::collections::BTreeMap;

use http::{Method, header};
use jiff::Timestamp;
use patchgate_core::error::Failure;
use patchgate_core::git::CommitId;
use patchgate_round::conversation::{Annotation, Check, CheckState};
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::GitHub;
use crate::net::{self, Fault, Keep};
use crate::server::Result;
use crate::server::api::innermost;

/// Of a longer log, the end is kept.
const LOG_BYTES: usize = 8 << 20;
/// GitHub shows a job that ran out of time as cancelled, with this in an annotation.
const TIMED_OUT: &str = "exceeded the maximum execution time";

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    status: Option<String>,
    conclusion: Option<String>,
    completed_at: Option<Timestamp>,
    output: Output,
    app: Option<App>,
    check_suite: Option<Suite>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
    #[serde(default)]
    annotations_count: u64,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
struct WorkflowRun {
    workflow_id: u64,
    name: Option<String>,
    check_suite_id: Option<u64>,
    event: Option<String>,
}

impl WorkflowRun {
    /// A dispatched or a scheduled run may be on the same commit, and its end wakes nobody.
    fn follows_a_push(&self) -> bool {
        let event = self.event.as_deref();
        event.is_none_or(|event| event == "push" || event.starts_with("pull_request"))
    }
}

impl CheckRun {
    fn app(&self) -> &str {
        let slug = self.app.as_ref().and_then(|app| app.slug.as_deref());
        slug.unwrap_or_default()
    }

    fn suite(&self) -> Option<u64> {
        Some(self.check_suite.as_ref()?.id)
    }
}

impl GitHub {
    pub(super) fn read_check_runs(&self, commit: CommitId) -> Result<Vec<Check>> {
        let mut runs: Vec<CheckRun> = self.0.pages(
            &format!("commits/{commit}/check-runs?filter=latest"),
            "checks: read",
            |reply| reply.page_under("check_runs"),
            |_| true,
        )?;
        // The list also has a check's earlier runs. Two workflows may each have a job of one name.
        runs.sort_by_key(|run| run.id);
        let mut suites = BTreeMap::new();
        let needs_workflows = runs.iter().any(|run| {
            let first = suites.entry((&run.name, run.app())).or_insert(run.suite());
            *first != run.suite() || run.conclusion.is_none()
        });
        // Without the permission, the name must do.
        let workflows = match needs_workflows {
            true => self.workflow_runs(commit).unwrap_or_default(),
            false => Vec::new(),
        };
        let mut newest = BTreeMap::new();
        for run in runs {
            let workflow = workflows
                .iter()
                .find(|one| one.check_suite_id == run.suite());
            let id = workflow.map(|workflow| workflow.workflow_id);
            newest.insert(
                (run.name.clone(), run.app().to_owned(), id),
                (run, workflow),
            );
        }
        let checks = newest.into_values();
        checks
            .map(|(run, workflow)| self.check(run, workflow))
            .collect()
    }

    fn workflow_runs(&self, commit: CommitId) -> Result<Vec<WorkflowRun>> {
        self.0.pages(
            &format!("actions/runs?head_sha={commit}"),
            "actions: read",
            |reply| reply.page_under("workflow_runs"),
            |_| true,
        )
    }

    fn check(&self, run: CheckRun, workflow: Option<&WorkflowRun>) -> Result<Check> {
        let has_annotations = run.output.annotations_count > 0;
        let is_time_out = |note: &Annotation| note.message.contains(TIMED_OUT);
        let state = match run.conclusion.as_deref() {
            // It waits for somebody's approval, who may never give it.
            None if run.status.as_deref() == Some("waiting") => CheckState::Cancelled,
            None if workflow.is_some_and(|run| !run.follows_a_push()) => CheckState::Skipped,
            None => CheckState::Running,
            Some("success") => CheckState::Passed,
            Some("failure" | "timed_out" | "action_required" | "startup_failure") => {
                CheckState::Failed
            }
            Some("cancelled")
                if has_annotations && self.read_annotations(run.id)?.iter().any(is_time_out) =>
            {
                CheckState::Failed
            }
            Some("skipped" | "neutral") => CheckState::Skipped,
            Some(_) => CheckState::Cancelled,
        };
        let has_log = run.app() == "github-actions";
        let how = match run.conclusion.as_deref() {
            Some("timed_out" | "cancelled") => Some("It ran out of time.".into()),
            Some("action_required") => Some("It asks for a person's action.".into()),
            Some("startup_failure") => Some("It could not start.".into()),
            _ => None,
        };
        let parts = [how, run.output.title, run.output.summary, run.output.text];
        Ok(Check {
            id: run.id,
            name: run.name,
            state,
            finished: run.completed_at.unwrap_or_default(),
            summary: Vec::from_iter(parts.into_iter().flatten()).join("\n"),
            has_log,
            has_annotations,
            workflow: workflow.and_then(|workflow| workflow.name.clone()),
        })
    }

    /// The first hundred.
    pub(super) fn read_annotations(&self, check: u64) -> Result<Vec<Annotation>> {
        let route = format!("check-runs/{check}/annotations?per_page=100");
        self.0.get(&route, "checks: read")
    }

    /// The end of the check's log.
    pub(super) fn job_log(&self, check: &Check) -> Result<Vec<u8>> {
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
