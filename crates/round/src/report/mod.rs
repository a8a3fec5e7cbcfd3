//! A run as it is shown: the JSON, from which the terminal text and the comment are also made.
//!
//! Paths, messages and server replies can hold a credential, and logs are public. So a [`Report`]
//! has no `String`: its text is [`Masked`], which only the scanner makes. A field that is added
//! later is masked too, or does not compile.

mod by_hand;
mod checks;
mod comment;
mod folds;
pub mod inert;
mod job_report;
pub mod markdown;
mod markers;
pub mod notes;
pub mod reply;
mod shown_change;
mod suggested;
mod usage;

use bstr::BString;
use patchgate_core::finding::{Finding, Level, RuleId};
use patchgate_core::git::{Branch, CommitId, TreeId};
use patchgate_core::growth::{Allowance, Growth, Round};
use patchgate_core::hint::Hint;
use patchgate_core::judge::{FileSummary, Judgement};
use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Conversation, Destination, IssueNumber, Offer, Plan, Task, Usage};
use patchgate_core::rules::Unlocked;
use patchgate_core::secrets::{Masked, Scanner};
use patchgate_core::text;
use serde::Serialize;

use self::by_hand::ByHand;
pub use self::checks::{Check, Mark};
pub use self::comment::pull_request_body;
use self::job_report::JobReport;
pub use self::markers::{END_OF_LEAD, MARKER_START, OPENING_MARKER, PULL_MARKER, STATUS_MARKER};
use self::shown_change::{ShownChange, hold_notice};
use self::suggested::SuggestedView;
use crate::artifact::{Artifact, Verdict};
use crate::run::{Ending, HandledThread, Outcome, Run, Unfinished};

/// What a run was given, as far as that was known when it ended.
pub struct Inputs<'a> {
    pub scanner: &'a Scanner,
    pub plan: Option<&'a Plan>,
    pub base: Option<CommitId>,
    pub branch: Option<&'a Branch>,
    pub conversation: Option<&'a Conversation>,
    pub artifact: Option<&'a Artifact>,
    /// False in a workflow whose event shows that it was not made to answer comments.
    pub may_hear_comments: bool,
}

impl<'a> Inputs<'a> {
    pub fn unknown(scanner: &'a Scanner) -> Self {
        Self {
            scanner,
            plan: None,
            base: None,
            branch: None,
            conversation: None,
            artifact: None,
            may_hear_comments: true,
        }
    }

    pub fn of_plan(plan: &'a Plan, scanner: &'a Scanner, artifact: Option<&'a Artifact>) -> Self {
        Self {
            scanner,
            plan: Some(plan),
            base: Some(plan.base),
            branch: plan.destination.branch(),
            conversation: plan.destination.conversation(),
            artifact,
            may_hear_comments: true,
        }
    }
}

/// Its JSON form is a public contract.
#[derive(Serialize)]
pub struct Report<'a> {
    version: u32,
    pub outcome: Outcome,
    pub base: Option<CommitId>,
    /// Set whenever the patch applied.
    pub tree: Option<TreeId>,
    /// Set whenever the commit is on the branch, even if a later step failed.
    pub commit: Option<CommitId>,
    pub patch_sha256: Option<PatchDigest>,
    pub findings: Vec<FindingView>,
    pub checks: Vec<Check>,
    pub changes: Vec<FileView>,
    pub growth: Growth,
    pub budgets: Vec<Allowance>,
    pub rounds: Vec<Round>,
    pub subject: Option<Masked>,
    pub branch: Option<Masked>,
    pub merge: Option<CommitId>,
    pub replayed_onto: Option<CommitId>,
    pub policy_source: Option<Masked>,
    pub has_footprint: bool,
    pub pull_request: Option<PullView>,
    /// What the untrusted job claims. It decides nothing.
    pub verdict: Option<&'static str>,
    /// Why the outcome is `failed`.
    pub error: Option<Notice>,
    pub warnings: Vec<Notice>,
    /// What the agent asks of a person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<Masked>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub threads: Vec<ThreadView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlocked: Vec<UnlockView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approved_by: Option<Masked>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggested: Option<SuggestedView>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<Masked>,
    /// Why the outcome is `held`, and what gets the patch pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Notice>,
    /// What the untrusted job says that it took. An approval takes nothing more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    #[serde(skip)]
    shown_change: Option<ShownChange>,
    /// For a task: whether the status comment no longer says "working".
    #[serde(skip)]
    pub is_reported: Option<bool>,
    #[serde(skip)]
    has_no_answer: bool,
    #[serde(skip)]
    plan: Option<&'a Plan>,
    /// The pull request or issue that the comment goes to.
    #[serde(skip)]
    conversation: Option<&'a Conversation>,
    #[serde(skip)]
    job_report: Option<JobReport<'a>>,
    #[serde(skip)]
    by_hand: Option<ByHand<'a>>,
}

#[derive(Serialize)]
pub struct FindingView {
    pub rule: RuleId,
    pub level: Level,
    pub path: Option<Masked>,
    pub message: Masked,
    pub hint: HintView,
    /// What to put where in the policy.
    #[serde(skip)]
    permit: Option<Masked>,
}

#[derive(Serialize)]
pub struct UnlockView {
    pub path: Masked,
    pub class: Masked,
}

#[derive(Serialize)]
pub struct FileView {
    pub path: Masked,
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_path: Option<Masked>,
    pub added: usize,
    pub deleted: usize,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub binary: bool,
}

#[derive(Serialize)]
pub struct PullView {
    pub number: IssueNumber,
    pub url: Masked,
}

#[derive(Serialize)]
pub struct ThreadView {
    pub id: Masked,
    pub path: Masked,
    pub line: Option<u32>,
    pub url: Option<Masked>,
    pub replied: bool,
    pub resolved: bool,
    #[serde(skip)]
    unposted: Option<Masked>,
}

/// A failure, a warning or a hold.
#[derive(Serialize)]
pub struct Notice {
    pub message: Masked,
    pub hint: HintView,
}

impl Notice {
    fn new(message: &str, hint: &Hint, scanner: &Scanner) -> Self {
        Self {
            message: scanner.mask(message),
            hint: HintView::new(hint, scanner),
        }
    }
}

/// It reads as the hint for a terminal, which is also the one in the JSON.
#[derive(Serialize)]
#[serde(transparent)]
pub struct HintView {
    for_a_terminal: Masked,
    #[serde(skip)]
    for_a_workflow: Masked,
}

impl HintView {
    fn new(hint: &Hint, scanner: &Scanner) -> Self {
        Self {
            for_a_terminal: scanner.mask(&hint.to_string()),
            for_a_workflow: scanner.mask(&hint.for_a_workflow()),
        }
    }
}

impl std::ops::Deref for HintView {
    type Target = str;

    fn deref(&self) -> &str {
        &self.for_a_terminal
    }
}

impl<'a> Report<'a> {
    pub fn new(run: &Run, inputs: &Inputs<'a>) -> Self {
        let Inputs {
            scanner,
            plan,
            artifact,
            ..
        } = *inputs;
        let path = |path: &BString| scanner.mask(&path.to_string());
        let notice = |message: &str, hint: &Hint| Notice::new(message, hint, scanner);
        let finding = |finding: &Finding| FindingView {
            rule: finding.rule,
            level: finding.level,
            path: finding.path.as_ref().map(path),
            message: scanner.mask(&finding.message),
            hint: HintView::new(&finding.hint, scanner),
            permit: finding
                .permit
                .as_ref()
                .map(|permit| scanner.mask(&permit.to_string())),
        };
        let unlock = |unlocked: &Unlocked| UnlockView {
            path: path(&unlocked.path),
            class: scanner.mask(&unlocked.class),
        };
        let file = |file: &FileSummary| FileView {
            path: path(&file.path),
            status: file.status,
            old_path: file.old_path.as_ref().map(path),
            added: file.added,
            deleted: file.deleted,
            binary: file.is_binary,
        };
        let thread = |thread: &HandledThread| ThreadView {
            id: scanner.mask(&thread.id),
            path: scanner.mask(&thread.path),
            line: thread.line,
            url: thread.url.as_deref().map(|url| scanner.mask(url)),
            replied: thread.is_replied_to,
            resolved: thread.is_resolved,
            unposted: thread.unposted.as_deref().map(|quote| scanner.mask(quote)),
        };
        let job_report = JobReport::of(inputs);
        let question = job_report.as_ref().and_then(JobReport::question);
        let review = run.review();
        let has_footprint = plan.is_some_and(Plan::has_footprint);
        Self {
            version: 1,
            outcome: run.outcome(),
            base: inputs.base,
            tree: run.judgement().and_then(Judgement::tree),
            commit: run.commit(),
            patch_sha256: artifact.and_then(|artifact| Some(artifact.fix.as_ref()?.digest)),
            findings: run.findings().into_iter().map(finding).collect(),
            checks: checks::of(run, has_footprint),
            changes: review
                .iter()
                .flat_map(|review| &review.files)
                .map(file)
                .collect(),
            growth: review.map(|review| review.growth).unwrap_or_default(),
            budgets: review
                .map(|review| review.budgets.clone())
                .unwrap_or_default(),
            rounds: match (review, plan) {
                (Some(review), _) => review.rounds.clone(),
                (None, Some(plan)) => plan.history.rounds.clone(),
                (None, None) => Vec::new(),
            },
            subject: review.map(|review| scanner.mask(review.subject())),
            branch: inputs.branch.map(|branch| scanner.mask(branch.as_str())),
            merge: review.and_then(|review| review.merge),
            replayed_onto: run.replayed_onto(),
            policy_source: plan.map(|plan| scanner.mask(&plan.policy_source)),
            has_footprint,
            pull_request: run.pull_request().map(|link| PullView {
                number: link.number,
                url: scanner.mask(&link.url),
            }),
            verdict: artifact
                .and_then(|artifact| artifact.verdict)
                .map(Verdict::word),
            error: run
                .failure()
                .map(|failure| notice(&failure.message, &failure.hint)),
            warnings: run
                .warnings
                .iter()
                .map(|warning| notice(&warning.message, &warning.hint))
                .collect(),
            question: question.map(|question| scanner.mask(question)),
            threads: run.told.threads.iter().map(thread).collect(),
            unlocked: review
                .iter()
                .flat_map(|review| &review.unlocked)
                .map(unlock)
                .collect(),
            approved_by: plan.and_then(|plan| Some(scanner.mask(&plan.approval.as_ref()?.by))),
            suggested: run
                .suggested()
                .zip(plan)
                .map(|(one, plan)| SuggestedView::of(one, plan)),
            skipped: match &run.ending {
                Ending::Skipped(why) => Some(scanner.mask(why)),
                _ => None,
            },
            held: hold_notice(run, inputs),
            usage: artifact
                .and_then(|artifact| artifact.usage)
                .filter(|_| plan.is_none_or(|plan| plan.approval.is_none())),
            shown_change: ShownChange::of(run, inputs),
            is_reported: plan.and_then(|plan| plan.task.as_ref().and(Some(run.told.is_reported))),
            has_no_answer: matches!(run.ending, Ending::Unfinished(Unfinished::NoAnswer, _)),
            plan,
            conversation: inputs.conversation,
            job_report,
            by_hand: ByHand::of(run, inputs),
        }
    }

    fn task(&self) -> Option<&Task> {
        self.plan?.task.as_ref()
    }

    fn is_no_longer_needed(&self) -> bool {
        let has_pull = |plan: &Plan| {
            matches!(
                plan.destination,
                Destination::Standing { pull: Some(_), .. }
            )
        };
        self.outcome == Outcome::NoChange && self.plan.is_some_and(has_pull)
    }

    /// Whether a person has something to do.
    pub fn asks_for_action(&self) -> bool {
        !self.outcome.is_success()
            || matches!(self.outcome, Outcome::Suggested | Outcome::Held)
            || self.is_no_longer_needed()
    }

    /// The patch that the comment invites a writer to approve.
    pub fn offer(&self) -> Option<Offer> {
        self.shown_change.as_ref()?.offer.clone()
    }

    pub fn json(&self) -> String {
        inert::pretty_json(self)
    }

    /// The outcome for a log. `quote` makes a name from outside inert.
    pub fn headline(&self, quote: fn(&str) -> String) -> String {
        let branch = self.branch.as_deref().map_or("the branch".into(), quote);
        let commit = self.commit.map(CommitId::short).unwrap_or_default();
        let errors = self.findings.iter().filter(|finding| finding.is_error());
        match self.outcome {
            Outcome::Published => format!("pushed {commit} to {branch}"),
            Outcome::AlreadyPublished => format!("this fix is already on {branch}, as {commit}"),
            Outcome::Approved => "every rule passes; nothing was pushed".into(),
            Outcome::Held => "the fix is ready for review; nothing was pushed yet".into(),
            Outcome::NoChange => "there is nothing to change".into(),
            Outcome::Refused => format!(
                "{}; nothing was pushed",
                text::count(errors.count(), "error")
            ),
            Outcome::Suggested => self.suggested.iter().map(SuggestedView::headline).collect(),
            Outcome::Skipped => self.skipped.iter().map(|why| quote(why)).collect(),
            Outcome::NeedsHuman => "the agent has a question; nothing was pushed".into(),
            Outcome::NoPatch if self.has_no_answer => {
                "the agent changed nothing and gave no answer".into()
            }
            Outcome::NoPatch if self.verdict == Some(Verdict::GateFailed.word()) => {
                "the job says that a gate failed; nothing was pushed".into()
            }
            Outcome::NoPatch => "the run ended without a fix; nothing was pushed".into(),
            Outcome::Stale => {
                format!("{branch} has changed since the run began; nothing was pushed")
            }
            Outcome::Failed if self.commit.is_some() => {
                format!("pushed {commit} to {branch}, but a later step failed")
            }
            Outcome::Failed => "the run could not finish".into(),
        }
    }
}

impl ThreadView {
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.path),
            None => self.path.to_string(),
        }
    }

    pub fn state(&self) -> &'static str {
        match (self.replied, self.resolved) {
            (true, true) => "replied and resolved",
            (true, false) => "replied, and left open",
            (false, true) => "resolved",
            (false, false) => "left open",
        }
    }
}

impl FindingView {
    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// Whether a rule of the policy found it, and not a check of the target or of an approval.
    fn is_about_the_change(&self) -> bool {
        ![RuleId::TARGET, RuleId::APPROVAL, RuleId::LEASE].contains(&self.rule)
    }

    pub fn severity(&self) -> &'static str {
        if self.is_error() { "error" } else { "warning" }
    }
}

/// The first `most` items, and a note on the rest if there is one.
pub fn first<T>(items: &[T], most: usize) -> (&[T], Option<String>) {
    match items.split_at_checked(most) {
        Some((shown, rest @ [_, ..])) => (
            shown,
            Some(format!(
                "and {} more; the JSON output lists all",
                rest.len()
            )),
        ),
        _ => (items, None),
    }
}
