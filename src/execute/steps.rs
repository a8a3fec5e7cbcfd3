//! The command, the gates, the repair and the clean-up as steps with live, redacted, inert output.

use std::ffi::OsString;
use std::fs::File;
use std::io::{IsTerminal, PipeReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bstr::ByteSlice;
use patchgate_core::error::Failure;
use patchgate_core::judge::Judge;
use patchgate_core::secrets::{Scanner, Stream, TextKind};
use patchgate_round::report::inert;
use rustix::event::{PollFd, PollFlags, Timespec};

use super::checkout::Config;
use super::environment::{self, Variables};
use super::git_safety::GitSafety;
use super::scope::{StepEnd, Supervisor};
use super::scratch::Scratch;
use super::{ANSWER, Job, MESSAGE, REPORT, USAGE};
use crate::output::{actions, console};

/// How much of a step's last output is kept, for the feedback and the report.
const TAIL_BYTES: usize = 64 << 10;
const CLEANUP_TIMEOUT: Duration = Duration::from_secs(60);
/// What a pipe can hold. Anything more, after the step, comes from a survivor that we do not wait for.
const DRAIN_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Command,
    Gate,
    Repair,
    Cleanup,
}

pub struct Step {
    pub role: Role,
    /// What ran, redacted.
    pub line: String,
    pub end: StepEnd,
    /// The end of its output, redacted.
    pub tail: String,
}

impl Role {
    pub fn name(self) -> &'static str {
        ["command", "gate", "repair", "cleanup"][self as usize]
    }

    fn is_author(self) -> bool {
        matches!(self, Self::Command | Self::Repair)
    }
}

pub struct Runner<'a> {
    job: &'a Job,
    pub supervisor: Supervisor,
    scanner: &'a Scanner,
    pub scratch: Scratch,
    pub git_safety: GitSafety,
    variables: Variables,
    /// The secrets, Git's identity, and the files to read and write: for the command and the repair alone.
    pub for_authors: Variables,
    /// A Git configuration with the user's name, for gates in a fresh HOME.
    user: String,
}

impl<'a> Runner<'a> {
    pub fn new(
        job: &'a Job,
        judge: &'a Judge,
        scratch: Scratch,
        git_safety: GitSafety,
    ) -> Result<Self, Failure> {
        let plan = judge.plan;
        let mut variables = environment::inherited(&job.secrets);
        if !job.keep_home {
            environment::move_home(&mut variables, &scratch);
        }
        variables.insert("PATCHGATE_BASE".into(), plan.base.to_string().into());
        variables.extend(
            plan.merge
                .map(|id| ("PATCHGATE_MERGE".into(), id.to_string().into())),
        );

        let mut for_authors = environment::identity(&plan.author());
        for_authors.extend(job.secrets.clone());
        for_authors.extend(
            [REPORT, MESSAGE, ANSWER, USAGE]
                .map(|name| (name.into(), scratch.path().join(name).into())),
        );
        let runner = Self {
            job,
            supervisor: Supervisor::new(job.scope)?,
            scanner: judge.scanner,
            user: git_safety.start.user_section(&plan.author()),
            scratch,
            git_safety,
            variables,
            for_authors,
        };
        runner.print(format!(
            "Process scope: {}\n",
            runner.supervisor.mechanism()
        ));
        Ok(runner)
    }

    pub fn script(&self, role: Role, script: &str, timeout: Option<Duration>) -> Step {
        self.run(
            role,
            script,
            &["sh", "-c", script].map(OsString::from),
            timeout,
        )
    }

    /// `words` is not empty. The clean-up follows every step, before anything is captured.
    pub fn run(
        &self,
        role: Role,
        line: &str,
        words: &[OsString],
        timeout: Option<Duration>,
    ) -> Step {
        let line = self.scanner.redact_text(line, TextKind::Log);
        let title = format!("{}: {line}", role.name());
        let (opening, closing) = if actions::is_running() {
            (
                format!("::group::{}\n", actions::data(&title)),
                "::endgroup::\n",
            )
        } else {
            (format!("Running {}\n", inert::line(&title)), "")
        };
        self.print(opening);
        let (mut end, tail) = self
            .supervise(role, words, timeout)
            .unwrap_or_else(|error| (StepEnd::NotStarted(error.to_string()), Vec::new()));
        if let StepEnd::Exited(code) = &end
            && role.is_author()
            && self.job.ok_exits.contains(code)
        {
            end = StepEnd::Accepted(*code);
        }
        let ending = inert::line(&end.to_string());
        self.print(format!("{closing}The {} {ending}\n", role.name()));

        if role != Role::Cleanup
            && let Some(script) = &self.job.cleanup
            && !self
                .script(Role::Cleanup, script, Some(CLEANUP_TIMEOUT))
                .end
                .is_success()
        {
            console::warning(
                "the clean-up did not succeed, so something may still be running",
                "Check the --cleanup command.",
            );
        }
        Step {
            role,
            line,
            end,
            tail: String::from_utf8_lossy(&tail).into_owned(),
        }
    }

    /// Git's configuration as a step would see it now. One that Git cannot read runs nothing.
    pub fn config(&self) -> Config {
        Config::read(&self.git_safety.work_tree, &self.variables).unwrap_or_default()
    }

    fn variables_for(&self, role: Role) -> Variables {
        self.scratch.make_folders();
        let mut variables = self.variables.clone();
        if role.is_author() {
            variables.extend(self.git_safety.for_author(&self.config()));
            variables.extend(self.for_authors.clone());
            return variables;
        }
        // Variables would outrank what a gate's own tests configure. This file has the lowest rank.
        let folder = self.scratch.home().join(".config/git");
        let _ = std::fs::create_dir_all(&folder).and_then(|()| {
            File::create_new(folder.join("config"))?.write_all(self.user.as_bytes())
        });
        variables.extend(self.git_safety.for_gate(&self.config()));
        variables
    }

    fn supervise(
        &self,
        role: Role,
        words: &[OsString],
        timeout: Option<Duration>,
    ) -> std::io::Result<(StepEnd, Vec<u8>)> {
        let (reader, writer) = std::io::pipe()?;
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .envs(self.variables_for(role))
            .stdout(writer.try_clone()?)
            .stderr(writer);
        if let Some(folder) = &self.job.folder {
            command.current_dir(folder).env("PWD", folder);
        }
        // A prompt may be piped to the command. A terminal is out of reach from another session.
        if role != Role::Command || std::io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        let over = AtomicBool::new(false);
        Ok(std::thread::scope(|threads| {
            let relay = threads.spawn(|| self.relay(reader, &over));
            let end = self.supervisor.run(command, timeout, role == Role::Cleanup);
            over.store(true, Ordering::Release);
            (end, relay.join().unwrap_or_default())
        }))
    }

    /// Passes output on until the pipe closes, or is empty once the step is `over`.
    fn relay(&self, mut pipe: PipeReader, over: &AtomicBool) -> Vec<u8> {
        let mut stream = Stream::new(self.scanner, TextKind::Log);
        let mut lines = inert::Lines::default();
        let mut buffer = vec![0; 64 << 10];
        let mut tail = Vec::new();
        let mut drained = 0;
        loop {
            let was_over = over.load(Ordering::Acquire);
            let timeouts = Timespec {
                tv_sec: 0,
                tv_nsec: if was_over { 0 } else { 50_000_000 },
            };
            let ready =
                rustix::event::poll(&mut [PollFd::new(&pipe, PollFlags::IN)], Some(&timeouts));
            let count = match ready {
                Ok(1..) => pipe.read(&mut buffer).unwrap_or(0),
                Ok(0) if was_over => 0,
                _ => continue,
            };
            drained += if was_over { count } else { 0 };
            let start = tail.len();
            let mut shown = Vec::new();
            let done = count == 0 || drained > DRAIN_BYTES;
            // A terminal shows UTF-16 as plain text, so the scanner must see it that way too.
            stream.push(&buffer[..count].replace(b"\0", b""), &mut tail);
            if done {
                stream.finish(&mut tail);
            }
            lines.copy(&tail[start..], &mut shown);
            if done {
                lines.finish(&mut shown);
            }
            self.print(&shown);
            tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
            if done {
                return tail;
            }
        }
    }

    /// A log that nobody reads any more is no reason to lose the work.
    pub fn print(&self, text: impl AsRef<[u8]>) {
        let mut stream: Box<dyn Write> = if self.job.log_to_stderr {
            Box::new(std::io::stderr())
        } else {
            Box::new(std::io::stdout())
        };
        let _ = stream
            .write_all(text.as_ref())
            .and_then(|()| stream.flush());
    }
}
