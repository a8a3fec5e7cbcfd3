//! What a checkout's configuration says.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use patchgate_core::error::{Failure, UsageError};
use patchgate_core::git::{CommitId, Identity};
use patchgate_core::secrets::KnownValue;

use super::environment::Variables;
use super::git::PrivateGit;
use super::watchdog::output;
use crate::files;
use crate::local::Local;

/// Git's configuration as a step with certain variables sees it, with includes resolved.
#[derive(Default)]
pub struct Config(Vec<Setting>);

#[derive(PartialEq)]
struct Setting {
    /// `system`, `global`, `local`, `worktree` or `command`.
    scope: String,
    key: String,
    value: String,
}

impl Config {
    pub fn read(work_tree: &Path, variables: &Variables) -> Result<Self, Failure> {
        if has_pipe(work_tree) {
            return Ok(Self::default());
        }
        let mut command = Command::new("git");
        command
            .env_clear()
            .envs(variables)
            .current_dir(work_tree)
            .args(["--git-dir=.git", "config", "--list", "--show-scope", "-z"]);
        let listing = output(command, b"", work_tree)?.stdout;
        let parts: Vec<_> = listing
            .split_str("\0")
            .map(ByteSlice::to_str_lossy)
            .collect();
        let settings = parts.chunks_exact(2).map(|pair| {
            let (key, value) = pair[1].split_once('\n').unwrap_or((&pair[1], "true"));
            Setting {
                scope: pair[0].to_string(),
                key: key.into(),
                value: value.into(),
            }
        });
        Ok(Self(settings.collect()))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|setting| setting.key.as_str())
    }

    /// The keys that the checkout sets, and those that a step has set elsewhere since `start`.
    pub fn keys_of_checkout(&self, start: &Self) -> impl Iterator<Item = &str> {
        let is_one = |setting: &&Setting| match setting.scope.as_str() {
            "local" | "worktree" => true,
            "global" => !start.0.contains(setting),
            _ => false,
        };
        self.0
            .iter()
            .filter(is_one)
            .map(|setting| setting.key.as_str())
    }

    fn get(&self, key: &str) -> Option<&str> {
        let setting = self.0.iter().rfind(|setting| setting.key == key)?;
        Some(&setting.value)
    }

    /// A configuration file with the user's name and address, or else with `fallback`'s.
    pub fn user_section(&self, fallback: &Identity) -> String {
        let (name, email) = fallback.name_and_email();
        let quoted = |key, fallback| {
            self.get(key)
                .unwrap_or(fallback)
                .replace(['"', '\\', '\n'], "")
        };
        let name = quoted("user.name", name);
        let email = quoted("user.email", email);
        format!("[user]\nname = \"{name}\"\nemail = \"{email}\"\n")
    }

    /// Git takes these from the user alone, and never from a repository.
    pub fn safe_directories(&self) -> Vec<String> {
        let is_one = |setting: &&Setting| {
            setting.key == "safe.directory"
                && !matches!(setting.scope.as_str(), "local" | "worktree")
        };
        let expanded =
            |setting: &Setting| match (setting.value.strip_prefix("~/"), files::variable("HOME")) {
                (Some(rest), Some(home)) => format!("{home}/{rest}"),
                _ => setting.value.clone(),
            };
        self.0.iter().filter(is_one).map(expanded).collect()
    }

    /// The names of the filters that change a file on its way into Git.
    pub fn filters(&self) -> BTreeSet<String> {
        let name = |setting: &Setting| {
            let (name, kind) = setting.key.strip_prefix("filter.")?.rsplit_once('.')?;
            let runs = matches!(kind, "clean" | "process") && !setting.value.is_empty();
            runs.then(|| name.to_owned())
        };
        self.0.iter().filter_map(name).collect()
    }

    /// The settings that say how work files relate to blobs, as `key=value`.
    pub fn conversions(&self) -> Vec<String> {
        let keys = [
            "autocrlf",
            "eol",
            "filemode",
            "symlinks",
            "ignorecase",
            "precomposeunicode",
        ]
        .map(|key| format!("core.{key}"));
        keys.iter()
            .filter_map(|key| Some(format!("{key}={}", self.get(key)?)))
            .collect()
    }

    /// Where the caller lists what to ignore in every repository.
    pub fn ignore_file(&self, work_tree: &Path) -> Option<PathBuf> {
        let folder = |name| files::variable(name).map(PathBuf::from);
        match self.get("core.excludesfile") {
            Some(path) if let Some(rest) = path.strip_prefix("~/") => {
                Some(folder("HOME")?.join(rest))
            }
            Some(path) => Some(work_tree.join(path)),
            None => Some(
                folder("XDG_CONFIG_HOME")
                    .or_else(|| Some(folder("HOME")?.join(".config")))?
                    .join("git/ignore"),
            ),
        }
    }

    /// What authenticates to a server: the last word of a header, or the password in an address.
    pub fn credentials(&self) -> Vec<KnownValue> {
        let password = |address: &str| {
            let (scheme, rest) = address.split_once("://")?;
            let (user, _) = rest.split('/').next()?.rsplit_once('@')?;
            let password = user.rsplit(':').next()?;
            (!scheme.ends_with("ssh")).then(|| password.to_owned())
        };
        let mut found = Vec::new();
        for Setting { key, value, .. } in &self.0 {
            if key.ends_with(".extraheader") && value.to_lowercase().contains("authorization") {
                found.extend(value.split_whitespace().last().map(str::to_owned));
            } else if key.starts_with("remote.") {
                found.extend(password(value));
            } else if key.starts_with("url.") {
                found.extend(password(key));
            }
        }
        let known = |text: String| KnownValue(text.into());
        found.into_iter().map(known).collect()
    }
}

/// Whether a file that Git reads first has become a pipe or the like, which would never end.
pub fn has_pipe(work_tree: &Path) -> bool {
    let about = |name| work_tree.join(".git").join(name).metadata();
    ["config", "HEAD", "packed-refs"]
        .into_iter()
        .flat_map(about)
        .any(|about| !about.is_file())
}

/// Without the history, an agent would spend its time on a merge that cannot be made.
pub fn check_history(
    repo: &Local,
    git: &PrivateGit,
    base: CommitId,
    merge: CommitId,
) -> Result<(), UsageError> {
    let is_shallow = repo.common_dir().join("shallow").exists();
    let have_a_base = || {
        git.run(&["merge-base", &base.to_string(), &merge.to_string()])
            .is_ok()
    };
    if repo.has(merge.0) && (!is_shallow || have_a_base()) {
        return Ok(());
    }
    let message = format!(
        "this round merges {}, and the checkout lacks that history",
        merge.short()
    );
    Err(UsageError::new(
        message,
        "Give actions/checkout `fetch-depth: 0`.",
    ))
}

pub fn check_head(repo: &Local, base: CommitId) -> Result<(), UsageError> {
    let head = repo.resolve("HEAD", "the checkout's")?;
    if head == base {
        return Ok(());
    }
    Err(UsageError::new(
        format!(
            "HEAD is {}, but the base is {}, so other changes would leak into the fix",
            head.short(),
            base.short()
        ),
        format!(
            "Check out the base: give actions/checkout `ref: {base}`. On `pull_request`, its default is a test merge, not the head."
        ),
    ))
}
