//! All uses of `unsafe`: what a child does between `fork` and `exec`, one look at a signal, and
//! wiping a variable.
//!
//! A child must leave our session and join its cgroup before it runs any code of its own, or it
//! could start a process that escapes both. Only `pre_exec` runs at that moment.
#![allow(unsafe_code)]

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// `cgroup_members` is an open `cgroup.procs`.
pub fn isolate(command: &mut Command, cgroup_members: Option<File>) {
    let prepare = move || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
        if let Some(members) = &cgroup_members {
            rustix::io::write(members, b"0")?;
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls that are safe after `fork`. It takes no lock
    // and allocates nothing.
    unsafe { command.pre_exec(prepare) };
}

/// Overwrites a variable's value where it is. The kernel shows other processes the memory that we
/// started with, and removing a variable leaves that as it was. No other thread may be running.
pub fn wipe_variable(name: &OsStr) {
    let Ok(name) = CString::new(name.as_encoded_bytes()) else {
        return;
    };
    // SAFETY: `getenv` gives null, or a string in the writable memory that the kernel set up for
    // us. The write stays inside that string, and no other thread reads it meanwhile.
    unsafe {
        let value = libc::getenv(name.as_ptr());
        if !value.is_null() {
            std::ptr::write_bytes(value, 0, libc::strlen(value));
        }
    }
}

/// Whether our parent had us ignore `signal`. No safe interface asks without changing that.
pub fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeroes are a valid `sigaction`, and with no new action the call only writes to it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
