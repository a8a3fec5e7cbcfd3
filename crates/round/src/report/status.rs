//! The status comment as it is stored: a report, perhaps a notice above it, and one hidden line.
//!
//! This is a stored format. Untrusted text in a report cannot spell a marker, so the parts can be
//! told apart again.

use patchgate_core::plan::{Conversation, IssueNumber, Offer, Progress, RunId, Task};
use serde::{Deserialize, Serialize};

use super::comment::folded;
use super::{inert, markdown};
use crate::conversation::Comment;

/// All our markers start like this.
pub const MARKER_START: &str = "<!-- patchgate:";
/// The first line of the status comment.
pub const STATUS_MARKER: &str = "<!-- patchgate:status -->";
/// The first line of the body of a pull request that we open.
pub const PULL_MARKER: &str = "<!-- patchgate:pull-request -->";
/// In the report of a task, this ends what the next round's agent should read.
pub const END_OF_LEAD: &str = "<!-- patchgate:end-of-lead -->";
const END_OF_NOTICE: &str = "<!-- patchgate:end-of-notice -->";
const STATE_START: &str = "\n<!-- patchgate:state ";
const LAST_REPORT: &str = "The last report";

/// GitHub's limit is in characters, so this is on the safe side.
const MAX_BODY_BYTES: usize = 65_536;
const MAX_STATE_BYTES: usize = 8_000;

#[derive(Default)]
pub struct Status {
    notice: Option<String>,
    report: String,
    state: Option<State>,
}

#[derive(Default, Serialize, Deserialize)]
struct State {
    #[serde(flatten)]
    progress: Progress,
    /// The run that the notice says is at work.
    #[serde(skip_serializing_if = "Option::is_none")]
    working: Option<RunId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offer: Option<Offer>,
}

impl Status {
    /// A hidden line that cannot be read is forgotten, which makes all feedback new again.
    pub fn of(comment: Option<&Comment>) -> Self {
        let body = comment.and_then(|comment| comment.body.as_deref());
        // A browser saves an edited comment with CRLF.
        let body = without_marker(body.unwrap_or_default()).replace("\r\n", "\n");
        let (text, hidden) = body.rsplit_once(STATE_START).unwrap_or((&body, ""));
        let state = match hidden.split_once("-->") {
            Some((json, _)) if json.len() <= MAX_STATE_BYTES => serde_json::from_str(json).ok(),
            _ => None,
        };
        let (notice, report) = match text.split_once(END_OF_NOTICE) {
            Some((notice, rest)) => (Some(notice.trim().to_owned()), unfolded(rest)),
            None => (None, text),
        };
        Self {
            notice,
            report: report.trim().to_owned(),
            state,
        }
    }

    pub fn body(&self) -> String {
        let state = self.state.as_ref().map(|state| {
            let json = inert::json(state).replace('>', "\\u003e");
            format!("{STATE_START}{json} -->\n")
        });
        let state = state.unwrap_or_default();
        let Some(notice) = &self.notice else {
            return format!("{STATUS_MARKER}\n{}\n{state}", self.report);
        };
        let with = |report: &str| {
            let report = folded(LAST_REPORT, report);
            format!("{STATUS_MARKER}\n{notice}\n\n{END_OF_NOTICE}\n{report}{state}")
        };
        let headline = self.report.lines().next().unwrap_or_default();
        let mut bodies = [&self.report, self.lead(), headline].into_iter().map(with);
        bodies
            .find(|body| body.len() <= MAX_BODY_BYTES)
            .unwrap_or_else(|| with(""))
    }

    pub fn progress(&self) -> Progress {
        let state = self.state.as_ref();
        state
            .map(|state| state.progress.clone())
            .unwrap_or_default()
    }

    /// A re-run of an old job must not take the cursor back.
    pub fn remember(&mut self, progress: Progress) {
        let state = self.state.get_or_insert_default();
        if progress.cursor.time >= state.progress.cursor.time {
            state.progress = progress;
        }
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.state.as_ref()?.offer.as_ref()
    }

    pub fn set_offer(&mut self, offer: Option<Offer>) {
        if offer.is_some() || self.state.is_some() {
            self.state.get_or_insert_default().offer = offer;
        }
    }

    /// Why the last round pushed nothing, if it did not.
    pub fn last_refusal(&self) -> Option<&str> {
        let state = self.state.as_ref()?;
        let is_open = state.progress.failures > 0 || state.progress.asked.is_some();
        ((is_open || state.offer.is_some()) && !self.report.is_empty()).then(|| self.lead())
    }

    /// Without a task, a stranger's code may have written the job's report. So only our part counts.
    fn lead(&self) -> &str {
        if let Some((lead, _)) = self.report.split_once(END_OF_LEAD) {
            return lead;
        }
        let ends = ["\n#### ", "\n<details>"].map(|start| self.report.find(start));
        let end = ends.into_iter().flatten().min();
        &self.report[..end.unwrap_or(self.report.len())]
    }

    pub fn is_working_on(&self, task: &Task) -> bool {
        self.state.as_ref().and_then(|state| state.working) == Some(run_of(task))
    }

    pub fn set_report(&mut self, comment: &str) {
        self.report = without_marker(comment).trim().to_owned();
        self.replace_notice(None);
    }

    pub fn set_notice(&mut self, comment: &str) {
        self.replace_notice(Some(without_marker(comment).trim().to_owned()));
    }

    pub fn set_working(&mut self, on: &Conversation, task: &Task, summary: &str) {
        let summary = markdown::sentence(summary);
        let link = link_to_run(on, task);
        self.set_notice(&format!(
            "### ⏳ patchgate working: the agent has started\n\n{summary}{link}"
        ));
        self.state.get_or_insert_default().working = Some(run_of(task));
    }

    pub fn set_idle(&mut self, summary: &str, pull: Option<IssueNumber>) {
        let mut summary = markdown::sentence(summary);
        if let Some(number) = pull {
            summary += &format!("\n\nThe fix is in #{number}.");
        }
        self.set_notice(&format!("### 💤 patchgate has no work\n\n{summary}"));
    }

    pub fn set_abandoned(&mut self, on: &Conversation, task: &Task) {
        let link = link_to_run(on, task);
        self.set_notice(&format!(
            "### ❌ patchgate failed: the run was cancelled, or ended without a report\n\n\
             Its feedback still counts as new. Start another run to try again.{link}"
        ));
    }

    fn replace_notice(&mut self, notice: Option<String>) {
        self.notice = notice;
        if let Some(state) = &mut self.state {
            state.working = None;
        }
    }
}

/// Outside a workflow there is no run, and zero stands in.
fn run_of(task: &Task) -> RunId {
    task.run.unwrap_or(RunId(0))
}

pub(super) fn link_to_run(on: &Conversation, task: &Task) -> String {
    let link = |run: RunId| {
        let url = on.url_of(&format!("actions/runs/{}", run.0));
        format!(" [See the run]({url}).")
    };
    task.run.map(link).unwrap_or_default()
}

fn without_marker(comment: &str) -> &str {
    comment.strip_prefix(STATUS_MARKER).unwrap_or(comment)
}

/// The reverse of [`folded`].
fn unfolded(text: &str) -> &str {
    let inside = text.split_once("</summary>").map_or("", |(_, rest)| rest);
    inside
        .rsplit_once("</details>")
        .map_or("", |(body, _)| body)
}
