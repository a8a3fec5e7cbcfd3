//! The untrusted side: run the command, gate it, repair it, and capture the result.
//!
//! This is hygiene for an honest run. The trust boundary is `publish`, which relies on none of it.
//! No other module starts a process.
#![allow(
    clippy::disallowed_types,
    reason = "starting processes is this module's job"
)]

mod account;
mod activity;
mod answer;
mod brief;
mod capture;
mod cgroup;
mod checkout;
pub mod credentials;
mod doubts;
mod drift;
mod earlier;
pub mod environment;
pub mod gates;
mod git;
mod git_safety;
mod ignored;
mod index;
mod journal;
mod leave_out;
mod leftovers;
mod likeness;
mod message;
mod output;
mod proposal;
pub mod rehearsal;
mod saved;
mod scope;
mod scratch;
mod steps;
mod strays;
mod sys;
mod trace;
mod usage;
mod verbatim;
mod watchdog;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::BString;
use patchgate_core::error::{Error, Failure, Result, UsageError, Warning};
use patchgate_core::git::CommitId;
use patchgate_core::judge::{Candidate, Judge};
use patchgate_core::plan::Origin;
use patchgate_core::policy::Globs;
use patchgate_core::secrets::TextKind;
use patchgate_core::{limits, rules, text};
use patchgate_round::answer::{Answer, SCHEMA};
use patchgate_round::artifact::{self, FIX, Verdict, WITHHELD, read_regular};
use patchgate_round::report::{Inputs, Report, inert};
use patchgate_round::run::{self, Outcome, Run, Unfinished};

use self::account::Concern;
use self::activity::Before;
use self::answer::AnswerFile;
use self::capture::{Capture, Context};
use self::checkout::Config;
use self::earlier::Earlier;
pub use self::earlier::EarlierEdits;
use self::environment::Variables;
use self::git_safety::GitSafety;
use self::journal::Journal;
pub use self::leave_out::OnRefused;
use self::message::MessageFile;
pub use self::output::claim;
use self::proposal::Proposal;
pub use self::scope::ScopeKind;
use self::scratch::Scratch;
use self::steps::{Role, Runner, Step};
use self::strays::{Moment, Strays};
use self::trace::Trace;
use crate::local::Local;
use crate::output::{console, terminal};

const REPORT: &str = "PATCHGATE_REPORT";
const MESSAGE: &str = "PATCHGATE_MESSAGE";
const FEEDBACK: &str = "PATCHGATE_FEEDBACK";
const TASK: &str = "PATCHGATE_TASK";
const USAGE: &str = "PATCHGATE_USAGE";
const ANSWER: &str = "PATCHGATE_ANSWER";
const ANSWER_SCHEMA: &str = "PATCHGATE_ANSWER_SCHEMA";

pub struct Job {
    pub command: Vec<OsString>,
    /// The text of `--task`.
    pub task: Option<String>,
    /// If it lies untracked in the checkout, it is no part of the fix.
    pub task_file: Option<PathBuf>,
    /// Where the steps run, if not in our own folder.
    pub folder: Option<PathBuf>,
    /// Exit codes of the command and the repair that count as success, beside 0.
    pub ok_exits: Vec<i32>,
    pub earlier_edits: EarlierEdits,
    pub leave_out: Globs,
    pub on_refused: OnRefused,
    pub force_git_safety: bool,
    pub gates: Vec<String>,
    pub repair: Option<String>,
    pub repair_attempts: u32,
    pub cleanup: Option<String>,
    pub timeout: Option<Duration>,
    pub gate_timeout: Option<Duration>,
    /// For the command and the repair alone.
    pub secrets: Variables,
    pub keep_home: bool,
    pub scope: ScopeKind,
    pub out: PathBuf,
    pub log_to_stderr: bool,
}

struct Session<'a> {
    job: &'a Job,
    judge: &'a Judge<'a>,
    /// Holds capture's Git folder and the repair's feedback.
    private: Scratch,
    capture: Capture,
    runner: Runner<'a>,
    before: Before,
    earlier: Option<Earlier>,
    /// The ignored source files that were there before the command.
    ignored_before: BTreeSet<BString>,
    message_file: MessageFile,
    answer_file: AnswerFile,
    gate_commits: BTreeSet<CommitId>,
}

pub struct Executed {
    pub verdict: Verdict,
    /// What `publish` is likely to decide.
    pub run: Run,
    /// `None` if nothing could be captured.
    pub candidate: Option<Candidate>,
    /// Redacted.
    pub answer: Option<Answer>,
}

/// Runs the job and writes the artifact. An error means that nothing was started, or written.
pub fn execute(job: &Job, repo: &Local, judge: &Judge) -> Result<Executed, Error> {
    let started = Instant::now();
    let mut session = Session::prepare(job, repo, judge)?;
    let mut steps = Vec::new();
    let mut files = Vec::new();
    let (verdict, mut run, candidate) = match session.work(&mut steps) {
        Ok((verdict, mut proposal)) => {
            let name = if verdict.offers_patch() {
                FIX
            } else {
                WITHHELD
            };
            let mut warnings = Vec::new();
            files = session.saved_work(&proposal, &mut warnings);
            files.push((name, proposal.patch));
            proposal.run.warnings.extend(warnings);
            (verdict, proposal.run, Some(proposal.candidate))
        }
        Err(stop) => (Verdict::CommandFailed, Run::stopped(stop), None),
    };
    run.ending = match verdict {
        Verdict::NeedsHuman => run.ending.unfinished(Unfinished::NeedsHuman),
        Verdict::NoAnswer => run.ending.unfinished(Unfinished::NoAnswer),
        _ => run.ending,
    };
    let own_report = match read_regular(
        &session.runner.scratch.path().join(REPORT),
        limits::DOCUMENT_BYTES,
    ) {
        Ok(report) => report.unwrap_or_default(),
        Err(error) => {
            run.warnings
                .push(Failure::io("read the command's report", &error).into());
            Vec::new()
        }
    };
    let mut problems = Vec::from_iter(run.failure().map(|failure| failure.message.as_str()));
    problems.extend(run.warnings.iter().map(|warning| warning.message.as_str()));
    let unreadable = session.answer_file.unreadable_bytes();
    let report = output::report(&steps, &problems, unreadable, &own_report, judge.scanner);
    let answer = session.answer_file.redacted(judge.scanner);
    let mut texts = vec![(artifact::REPORT, report)];
    if let Some(answer) = &answer {
        texts.push((artifact::ANSWER, inert::pretty_json(answer).into()));
    }
    for (name, text) in texts {
        // Redaction works line by line, so it can miss what the rule finds.
        if rules::holds_credential(judge.scanner, &text) {
            let message = format!("{name} holds a credential, and is left out of the artifact");
            run.warnings
                .push(Warning::new(message, "Do not write one there."));
        } else {
            files.push((name, text.into()));
        }
    }
    let mut origin = Origin::of(judge.plan);
    origin.lacked_task = judge.plan.task.is_some() && job.task.is_none();
    files.push((artifact::ORIGIN, (inert::json(&origin) + "\n").into()));
    let reported = usage::read(&session.runner.scratch.path().join(USAGE));
    if session.has_task() || reported.is_some() {
        let mut usage = reported.unwrap_or_default();
        usage.seconds = started.elapsed().as_secs();
        files.push((artifact::USAGE, (inert::json(&usage) + "\n").into()));
    }
    files.push((artifact::VERDICT, format!("{}\n", verdict.word()).into()));
    output::write(&job.out, &files)?;
    // Not in the report, since `publish` says the same.
    run.warnings
        .extend((verdict == Verdict::NoAnswer).then(run::no_answer));
    output::ignore_itself(&job.out, &session.capture.git.work_tree);
    Ok(Executed {
        verdict,
        run,
        candidate,
        answer,
    })
}

impl<'a> Session<'a> {
    fn prepare(job: &'a Job, repo: &Local, judge: &'a Judge) -> Result<Self, Error> {
        let plan = judge.plan;
        let work_tree = repo
            .work_tree()
            .and_then(|folder| folder.canonicalize().ok());
        let work_tree = work_tree.ok_or_else(|| {
            UsageError::new(
                "this repository has no work tree",
                "Run `execute` in a checkout.",
            )
        })?;
        checkout::check_head(repo, plan.base)?;
        let inherited = environment::inherited(&job.secrets);
        let callers = inherited
            .clone()
            .into_iter()
            .chain(environment::git_settings());
        // No step gets the caller's Git variables, so broken ones need not stop the run.
        let config = Config::read(&work_tree, &callers.collect())
            .or_else(|_| Config::read(&work_tree, &inherited))?;
        if !config.credentials().is_empty() {
            let hint = "Give actions/checkout `persist-credentials: false`.";
            console::warning(
                "the checkout's Git configuration holds credentials, which the command can read",
                hint,
            );
        }

        let private = Scratch::for_capture(repo.git_dir())?;
        let scratch = Scratch::for_steps(repo.git_dir())?;
        let mut own = output::own_paths(&job.out, &work_tree)?;
        own.extend(
            [&private, &scratch]
                .iter()
                .flat_map(|folder| folder.path().canonicalize()),
        );
        let task_file = job
            .task_file
            .iter()
            .filter(|file| !output::is_committed(file));
        own.extend(task_file.flat_map(|file| file.canonicalize()));
        output::ignore_itself(&job.out, &work_tree);
        let strays = Strays::new(own, config.ignore_file(&work_tree), private.path())?;
        let before = Before {
            journal: Journal::read(repo),
            seconds: strays.start.0,
            trace: Trace::new(private.path()),
        };
        let folder = private.path().join("git");
        let capture = Capture::start(repo, &work_tree, folder, config.conversions(), strays)?;
        if let Some(merge) = plan.merge.filter(|_| !job.command.is_empty()) {
            checkout::check_history(repo, &capture.git, plan.base, merge)?;
        }
        let mut earlier = None;
        let mut ignored_before = BTreeSet::new();
        if !job.command.is_empty() {
            let context = Context {
                filters: config.filters(),
                ..Context::default()
            };
            earlier = Some(Earlier(capture.snapshot(&context)?.tree));
            ignored_before = ignored::sources(&capture.git)?;
        }
        let message_file = MessageFile::new(scratch.path().join(MESSAGE));
        let answer_file = AnswerFile::new(scratch.path().join(ANSWER));
        let to_read = files_to_read(job, judge, &capture, scratch.path())?;
        let git_safety = GitSafety {
            start: config,
            work_tree,
            diff_script: write_private(
                private.path(),
                "diff.sh",
                git_safety::DIFF_SCRIPT.as_bytes(),
            )?,
            always_replace_diff: job.force_git_safety,
        };
        let mut runner = Runner::new(job, judge, scratch, git_safety)?;
        runner.for_authors.extend(before.trace.variables());
        runner.for_authors.extend(to_read);
        if let Some(earlier) = &earlier
            && job.earlier_edits == EarlierEdits::LeaveOut
            && let Some(names) = account::names(capture.git.undoing(plan.base.0, earlier.0)?.keys())
        {
            let names = inert::line(&judge.scanner.mask(&names));
            let hint = "`--earlier-edits include` takes them.";
            runner.print(format!(
                "Earlier edits stay out of the patch: {names}. {hint}\n"
            ));
        }
        Ok(Self {
            job,
            judge,
            private,
            capture,
            runner,
            before,
            earlier,
            ignored_before,
            message_file,
            answer_file,
            gate_commits: BTreeSet::new(),
        })
    }

    fn has_task(&self) -> bool {
        self.job.task.is_some() || self.judge.plan.task.is_some()
    }

    /// The filters that the caller has configured, or a step since.
    fn filters(&self) -> BTreeSet<String> {
        &self.runner.git_safety.start.filters() | &self.runner.config().filters()
    }

    /// The command, then rounds of capture, decision, gates and repair.
    fn work(&mut self, steps: &mut Vec<Step>) -> Result<(Verdict, Proposal)> {
        let job = self.job;
        if !job.command.is_empty() {
            let line: Vec<_> = job
                .command
                .iter()
                .map(|word| text::shell_word(&word.to_string_lossy()))
                .collect();
            steps.push(
                self.runner
                    .run(Role::Command, &line.join(" "), &job.command, job.timeout),
            );
        }
        let mut repairs =
            std::iter::repeat_n(job.repair.as_deref(), job.repair_attempts as usize).flatten();
        let mut before_repair: Option<(Verdict, Proposal)> = None;
        loop {
            let mut proposal =
                console::with_progress("Capturing the work tree", || self.proposal())?;
            if let Some(verdict) = self.verdict_of_author(steps.last()) {
                return Ok((verdict, proposal));
            }
            let is_empty = proposal.run.outcome() == Outcome::NoChange;
            if is_empty && proposal.account.allows_no_change(self.has_task()) {
                return Ok(self.without_change(proposal, before_repair));
            }

            let first_gate = steps.len();
            let gates_started = Moment::now(self.private.path());
            let is_whole = !proposal.account.has(Concern::Misstated)
                && !proposal.account.has(Concern::Elsewhere);
            let mut changed_by_gates = None;
            if is_whole && !is_empty && !job.gates.is_empty() {
                changed_by_gates = self.run_gates(&proposal, steps)?;
            }
            let gates = &steps[first_gate..];
            let verdict = match gates.iter().find(|gate| !gate.end.is_success()) {
                _ if proposal.account.has(Concern::Credential) => Verdict::SecretFound,
                Some(gate) if gate.end.was_stopped() => Verdict::TimedOut,
                Some(_) => Verdict::GateFailed,
                None if is_empty || proposal.account.withholds_a_patch() => Verdict::CommandFailed,
                None if gates.is_empty() || changed_by_gates.is_some() => Verdict::Unverified,
                None if proposal.account.has(Concern::Ignored) => Verdict::Unverified,
                None => Verdict::Passed,
            };
            proposal.run.warnings.extend(changed_by_gates);

            let needs_repair =
                !verdict.offers_patch() || proposal.run.outcome() == Outcome::Refused;
            if !needs_repair || self.runner.supervisor.is_cancelled() {
                return Ok((verdict, proposal));
            }
            let Some(repair) = repairs.next() else {
                return Ok((verdict, proposal));
            };
            if let Err(stop) = self.prepare_repair(&proposal, gates, gates_started) {
                let failure = stop.into_failure().context("the repair cannot run");
                console::warning(&failure.message, &failure.hint);
                return Ok((verdict, proposal));
            }
            before_repair = Some((verdict, proposal));
            steps.push(self.runner.script(Role::Repair, repair, job.timeout));
        }
    }

    /// The verdict, if the command or the repair that ran `last` has settled it.
    fn verdict_of_author(&self, last: Option<&Step>) -> Option<Verdict> {
        if self.answer_file.answer().is_some_and(Answer::needs_human) {
            return Some(Verdict::NeedsHuman);
        }
        match &last?.end {
            end if end.is_success() => None,
            end if end.was_stopped() => Some(Verdict::TimedOut),
            _ => Some(Verdict::CommandFailed),
        }
    }

    /// The result when the patch is empty, and no work is anywhere else.
    fn without_change(
        &self,
        proposal: Proposal,
        before_repair: Option<(Verdict, Proposal)>,
    ) -> (Verdict, Proposal) {
        // A repair that undoes everything has not made a red gate green, or a "Done." true.
        if let Some((verdict, earlier)) = before_repair {
            let only_lacked_an_answer =
                earlier.patch.is_empty() && earlier.account.has_only(Concern::UnreadableAnswer);
            let was_withheld = !verdict.offers_patch() && !only_lacked_an_answer;
            if was_withheld || self.has_task() && self.answer_file.is_outdated(proposal.fix) {
                return (verdict, earlier);
            }
        }
        if self.has_task()
            && !self
                .answer_file
                .answer()
                .is_some_and(Answer::says_something)
        {
            (Verdict::NoAnswer, proposal)
        } else {
            (Verdict::NoChange, proposal)
        }
    }

    fn prepare_repair(
        &mut self,
        proposal: &Proposal,
        gates: &[Step],
        gates_started: Result<Moment, Failure>,
    ) -> Result<()> {
        let gates_started = gates_started?;
        if !gates.is_empty() {
            let after = self.activity();
            self.gate_commits
                .extend(&after.made - &proposal.activity.made);
            let is_new = |id: &CommitId| !proposal.activity.journal.made.contains_key(id);
            self.gate_commits
                .extend(after.journal.made.into_keys().filter(is_new));
            for (stash, count) in after.journal.stashes {
                if !proposal.activity.journal.stashes.contains_key(&stash) {
                    self.before.journal.stashes.insert(stash, count);
                }
            }
            let work = self
                .capture
                .git
                .undoing(self.judge.plan.base.0, proposal.files)?;
            self.capture
                .strays
                .work_before_gates
                .extend(work.into_keys());
            self.capture.restore(proposal.files, &proposal.context)?;
            self.capture
                .strays
                .gates
                .push(gates_started..Moment::now(self.private.path())?);
        }
        let report = Report::new(&proposal.run, &Inputs::unknown(self.judge.scanner));
        let findings = terminal::problems(&report);
        let feedback = output::feedback(&findings, gates, self.has_task());
        let feedback = self
            .judge
            .scanner
            .redact(feedback.as_bytes(), TextKind::Log);
        let path = write_private(self.private.path(), FEEDBACK, &feedback)?;
        self.runner.for_authors.insert(FEEDBACK.into(), path.into());
        Ok(())
    }
}

/// Writes the answer's schema and the brief, and gives the variables that name them.
fn files_to_read(
    job: &Job,
    judge: &Judge,
    capture: &Capture,
    folder: &Path,
) -> Result<Variables, Failure> {
    let mut files = vec![(ANSWER_SCHEMA, SCHEMA.to_owned())];
    if let Some(task) = &job.task {
        let redact = |gate: &String| judge.scanner.redact_text(gate, TextKind::Log);
        let gates = Vec::from_iter(job.gates.iter().map(redact));
        let base = judge.plan.base.to_string();
        let listing =
            capture
                .git
                .run(&["ls-tree", "-r", "-z", "--name-only", "--full-tree", &base])?;
        let paths = Vec::from_iter(git::fields(&listing).map(BString::from));
        files.push((
            TASK,
            brief::brief(task, judge.plan, &gates, job.timeout, &paths),
        ));
    }
    let mut variables = Variables::new();
    for (name, text) in files {
        let path = write_private(folder, name, text.as_bytes())?;
        variables.insert(name.into(), path.into());
    }
    Ok(variables)
}

fn write_private(folder: &Path, name: &str, bytes: &[u8]) -> Result<PathBuf, Failure> {
    let path = folder.join(name);
    // A step may have put a link in its place.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes)
        .map_err(|error| Failure::io(format!("write {}", path.display()), &error))?;
    Ok(path)
}
