//! Running git to its end, or stopping it when it is stuck on something that the command left.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use patchgate_core::error::Failure;
use rustix::process::{Pid, Signal};

use crate::files::entries_in;

/// After this long, we look for a pipe that git may be stuck on.
const SUSPICIOUS: Duration = Duration::from_secs(3);
pub const NEEDS: &str = "The files are as the command left them. Capture needs the checkout's `.git` with the base's objects, and ordinary files.";
const GIVE_UP: Duration = Duration::from_secs(600);

pub fn output(mut command: Command, input: &[u8], work_tree: &Path) -> Result<Output, Failure> {
    // In its own group, so that the Ctrl-C that cancels the command does not end the capture.
    let spawned = command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = spawned.map_err(|error| {
        Failure::new(
            format!("cannot run git in {}: {error}", work_tree.display()),
            "Install git 2.39 or newer.",
        )
    })?;
    let pid = Pid::from_child(&child);
    let stdin = child.stdin.take();
    let (done, waiting) = mpsc::channel::<()>();
    let (finished, stuck) = std::thread::scope(|threads| {
        threads.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        let watchdog = threads.spawn(move || {
            let cause = watch(&waiting, work_tree)?;
            let _ = rustix::process::kill_process(pid, Signal::KILL);
            Some(cause)
        });
        let finished = child.wait_with_output();
        drop(done);
        (finished, watchdog.join().ok().flatten())
    });
    let finished = finished.map_err(|error| Failure::io("read git's output", &error))?;
    if finished.status.success() {
        return Ok(finished);
    }
    Err(Failure::new(
        format!(
            "cannot capture the work tree: {}",
            stuck.unwrap_or_else(|| finished.stderr.trim().to_str_lossy().replace('\n', "; "))
        ),
        NEEDS,
    ))
}

/// Why git must be stopped, unless it finishes first.
fn watch(done: &mpsc::Receiver<()>, work_tree: &Path) -> Option<String> {
    let finished = |within| done.recv_timeout(within) != Err(mpsc::RecvTimeoutError::Timeout);
    let start = Instant::now();
    if finished(SUSPICIOUS) {
        return None;
    }
    let mut folders = vec![work_tree.to_owned()];
    while let Some(folder) = folders.pop()
        && !finished(Duration::ZERO)
    {
        for entry in entries_in(folder) {
            let Ok(kind) = entry.file_type() else {
                continue;
            };
            let is_list =
                entry.file_name() == ".gitignore" || entry.file_name() == ".gitattributes";
            if kind.is_dir() {
                folders.push(entry.path());
            } else if is_list && !kind.is_file() && !kind.is_symlink() {
                return Some(format!("{} is not a regular file", entry.path().display()));
            }
        }
    }
    (!finished(GIVE_UP.saturating_sub(start.elapsed())))
        .then(|| "git did not finish in ten minutes".into())
}
