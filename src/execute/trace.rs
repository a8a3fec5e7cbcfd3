//! Which Git commands the command ran, from Git's own trace.
//!
//! A soft and a hard reset leave the same refs and the same reflog. Only this tells them apart for
//! certain. And a merge that is squashed, or never committed, leaves no other sign of its commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use patchgate_core::limits;

use super::environment::Variables;
use super::journal;

/// The commands that can put another commit's files into the work tree. So can most resets.
const REWRITING: [&str; 12] = [
    "bisect",
    "checkout",
    "checkout-index",
    "clean",
    "merge",
    "pull",
    "read-tree",
    "rebase",
    "restore",
    "revert",
    "stash",
    "switch",
];

pub struct Trace(PathBuf);

impl Trace {
    /// `folder` is a private one.
    pub fn new(folder: &Path) -> Self {
        Self(folder.join("trace"))
    }

    /// None if the caller traces Git already.
    pub fn variables(&self) -> Variables {
        if std::env::var_os("GIT_TRACE2").is_some() {
            return Variables::new();
        }
        Variables::from([
            ("GIT_TRACE2".into(), self.0.clone().into()),
            ("GIT_TRACE2_BRIEF".into(), "true".into()),
        ])
    }

    /// The words that may name what a merge, a pull or a rebase brought in.
    pub fn merged_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for line in journal::read(&self.0)
            .lines()
            .filter(|line| line.starts_with(b"start "))
        {
            let line = line.to_str_lossy();
            let words = line.split(' ').map(|word| word.trim_matches('\''));
            let mut words = words.skip_while(|word| !["merge", "rebase"].contains(word));
            // `git pull` runs one of the two itself.
            if words.next().is_some() {
                names.extend(
                    words
                        .filter(|word| !word.starts_with('-'))
                        .map(str::to_owned),
                );
            }
        }
        names
    }

    /// Unlike `git stash pop`, this keeps the entry.
    pub fn applied_a_stash(&self) -> bool {
        journal::read(&self.0).contains_str(" stash apply")
    }

    /// False only if the trace shows resets, and all of them rewrote the files.
    pub fn may_have_reset_head_alone(&self) -> bool {
        let trace = journal::read(&self.0);
        let has = |mode: &str| trace.contains_str(format!("cmd_mode {mode}"));
        has("soft") || has("mixed") || !has("hard")
    }

    /// Whether there was a soft or mixed reset, and no command that rewrites files.
    pub fn only_reset_head(&self) -> bool {
        let trace = journal::read(&self.0);
        let mut was_reset = false;
        for line in trace.lines() {
            let mut words = line.fields().map(ByteSlice::to_str_lossy);
            match (words.next().as_deref(), words.next().as_deref()) {
                (Some("cmd_mode"), Some("soft" | "mixed")) => was_reset = true,
                (Some("cmd_mode"), Some("hard" | "keep" | "merge")) => return false,
                (Some("cmd_name"), Some(name)) if REWRITING.contains(&name) => return false,
                _ => {}
            }
        }
        // A longer trace was not read to its end.
        was_reset && trace.len() <= limits::FILE_BYTES
    }
}
