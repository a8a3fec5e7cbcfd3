//! Running one step, and ending every process that it started and no other.
//!
//! Membership comes from the kernel: a cgroup, a session, and descent from us as a subreaper.
//! It never comes from a name or an environment variable, which any process can set or clear.

use std::collections::BTreeSet;
use std::fmt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use patchgate_core::error::Failure;
use rustix::process::{self, Pid, Signal, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::cgroup::Cgroup;
use super::sys;
use crate::files::entries_in;

/// Between TERM and KILL. Also how long a killed process may take to go.
const GRACE: Duration = Duration::from_secs(5);
/// The runner kills us ten seconds after a cancel, and the artifact must be written by then. So
/// a step has until the first of these, and the clean-up until the second.
const STEP_AFTER_CANCEL: Duration = Duration::from_secs(4);
const CLEANUP_AFTER_CANCEL: Duration = Duration::from_secs(6);
const LONGEST_NAP: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum ScopeKind {
    /// A cgroup where one can be made, else a process group
    #[default]
    Auto,
    /// A cgroup v2, or fail
    Cgroup,
    /// A session and process group, with a subreaper on Linux
    ProcessGroup,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StepEnd {
    Exited(i32),
    /// With a code that `--ok-exit` names.
    Accepted(i32),
    Signalled(i32),
    TimedOut,
    Cancelled,
    NotStarted(String),
}

impl StepEnd {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Exited(0) | Self::Accepted(_))
    }

    pub fn was_stopped(&self) -> bool {
        matches!(self, Self::TimedOut | Self::Cancelled)
    }
}

impl fmt::Display for StepEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(0) => f.write_str("passed"),
            Self::Exited(code) => write!(f, "failed with exit code {code}"),
            Self::Accepted(code) => write!(f, "passed with exit code {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("was cancelled"),
            Self::NotStarted(cause) => write!(f, "could not be started: {cause}"),
        }
    }
}

pub struct Supervisor {
    uses_cgroups: bool,
    cancelled: Arc<AtomicBool>,
    cancel_seen: OnceLock<Instant>,
}

impl Supervisor {
    pub fn new(kind: ScopeKind) -> Result<Self, Failure> {
        let uses_cgroups = match kind {
            ScopeKind::ProcessGroup => false,
            ScopeKind::Auto => probe().is_ok(),
            ScopeKind::Cgroup => probe().map(|()| true).map_err(|error| {
                let hint = "Set `Delegate=yes` in the runner's unit, or run under `systemd-run --user --scope -p Delegate=yes`.";
                Failure::new(format!("cannot use a cgroup: {error}"), hint)
            })?,
        };
        // Orphans then become our children, not init's, even after a double fork with `setsid`.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))
            .map_err(|error| Failure::io("become a subreaper", &error))?;
        let cancelled = Arc::<AtomicBool>::default();
        let mut signals = vec![SIGINT, SIGTERM, SIGQUIT];
        // Under `nohup`, a closed terminal is no cancel.
        if !sys::is_ignored(SIGHUP) {
            signals.push(SIGHUP);
        }
        for signal in signals {
            signal_hook::flag::register(signal, cancelled.clone())
                .map_err(|error| Failure::io("handle signals", &error))?;
        }
        Ok(Self {
            uses_cgroups,
            cancelled,
            cancel_seen: OnceLock::new(),
        })
    }

    pub fn mechanism(&self) -> &'static str {
        if self.uses_cgroups {
            "cgroup v2"
        } else if cfg!(target_os = "linux") {
            "process group and subreaper"
        } else {
            "process group"
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    fn is_cancelled_for(&self, time: Duration) -> bool {
        self.is_cancelled() && self.cancel_seen.get_or_init(Instant::now).elapsed() >= time
    }

    /// Returns once the step's processes are gone. A clean-up goes on for a while after a cancel.
    pub fn run(
        &self,
        mut command: Command,
        timeout: Option<Duration>,
        is_cleanup: bool,
    ) -> StepEnd {
        let delay = if is_cleanup {
            CLEANUP_AFTER_CANCEL
        } else {
            Duration::ZERO
        };
        let cancelled = || self.is_cancelled_for(delay);
        if cancelled() {
            return StepEnd::Cancelled;
        }
        let started = Scope::start(&mut command, self.uses_cgroups);
        // It holds our copies of the output pipe.
        drop(command);
        let mut scope = match started {
            Ok(scope) => scope,
            Err(error) => return StepEnd::NotStarted(error.to_string()),
        };
        wait_until(timeout, || scope.reap().is_some() || cancelled());
        let end = scope.reap().unwrap_or(if cancelled() {
            StepEnd::Cancelled
        } else {
            StepEnd::TimedOut
        });
        if end.was_stopped() {
            scope.signal(Signal::TERM);
            wait_until(Some(GRACE), || {
                scope.is_empty() || self.is_cancelled_for(STEP_AFTER_CANCEL)
            });
        }
        wait_until(Some(GRACE), || {
            scope.cgroup.iter().for_each(Cgroup::kill);
            scope.signal(Signal::KILL);
            scope.is_empty()
        });
        end
    }
}

/// Whether a process can really be put in a new cgroup.
fn probe() -> std::io::Result<()> {
    let cgroup = Cgroup::create()?;
    let mut command = Command::new("/bin/sh");
    sys::isolate(
        command.args(["-c", ":"]).env_clear(),
        Some(cgroup.open_members()?),
    );
    command.status().map(drop)
}

fn wait_until(limit: Option<Duration>, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && limit.is_none_or(|limit| start.elapsed() < limit) {
        std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(200), LONGEST_NAP));
    }
}

struct Scope {
    leader: Pid,
    end: Option<StepEnd>,
    cgroup: Option<Cgroup>,
    /// Children that we had before, as after `job & exec patchgate`. They are not ours to end.
    strangers: BTreeSet<i32>,
}

impl Scope {
    fn start(command: &mut Command, with_cgroup: bool) -> std::io::Result<Self> {
        let strangers = descendants(&BTreeSet::new());
        let cgroup = with_cgroup.then(Cgroup::create).transpose()?;
        sys::isolate(
            command,
            cgroup.as_ref().map(Cgroup::open_members).transpose()?,
        );
        Ok(Self {
            leader: Pid::from_child(&command.spawn()?),
            end: None,
            cgroup,
            strangers,
        })
    }

    /// Collects every child that has ended, and says how the leader did if it has.
    fn reap(&mut self) -> Option<StepEnd> {
        while let Ok(Some((pid, status))) = process::wait(WaitOptions::NOHANG) {
            if pid == self.leader && self.end.is_none() {
                self.end = status
                    .exit_status()
                    .map(StepEnd::Exited)
                    .or(status.terminating_signal().map(StepEnd::Signalled));
            }
        }
        self.end.clone()
    }

    fn members(&self) -> Vec<Pid> {
        let descendants = descendants(&self.strangers)
            .into_iter()
            .filter_map(Pid::from_raw);
        descendants
            .chain(self.cgroup.iter().flat_map(Cgroup::members))
            .collect()
    }

    fn signal(&self, signal: Signal) {
        let _ = process::kill_process_group(self.leader, signal);
        let mut others = self.members();
        others.retain(|pid| process::getpgid(Some(*pid)) != Ok(self.leader));
        others.sort_by_key(|pid| pid.as_raw_nonzero());
        others.dedup();
        for pid in others {
            let _ = process::kill_process(pid, signal);
        }
    }

    fn is_empty(&mut self) -> bool {
        self.reap().is_some()
            && self.members().is_empty()
            && process::test_kill_process_group(self.leader).is_err()
    }
}

/// Our descendants, without `except` and what descends from those. Empty where there is no `/proc`.
fn descendants(except: &BTreeSet<i32>) -> BTreeSet<i32> {
    let parent_of = |entry: std::fs::DirEntry| -> Option<(i32, i32)> {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name before the last parenthesis may hold anything.
        let fields = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        Some((fields.split_whitespace().nth(1)?.parse().ok()?, pid))
    };
    let links: BTreeSet<_> = entries_in("/proc").filter_map(parent_of).collect();
    let mut found = BTreeSet::new();
    let mut next = vec![process::getpid().as_raw_nonzero().get()];
    while let Some(parent) = next.pop() {
        let children = links
            .range((parent, 0)..=(parent, i32::MAX))
            .map(|(_, child)| *child);
        next.extend(children.filter(|child| !except.contains(child) && found.insert(*child)));
    }
    found
}
