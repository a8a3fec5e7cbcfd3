//! A workflow's job, played in a scratch clone for `init --try`.
//!
//! The commands are the user's own, and this is no sandbox. But they get no token, no remote and
//! no HOME of the user's, so that an honest one neither uses nor changes anything outside.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use patchgate_core::error::Failure;

use super::credentials::CREDENTIAL_ENDINGS;
use super::environment::{self, Variables};
use super::gates;
use super::git::fields;
use super::scope::{ScopeKind, StepEnd, Supervisor};
use super::scratch::Scratch;

/// The shell of the Action's inputs `setup` and `run`.
const BASH: &[&str] = &["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"];

pub struct Rehearsal {
    supervisor: Supervisor,
    /// Holds the clone, the runner's files and the set-up's HOME.
    scratch: Scratch,
    variables: Variables,
}

impl Rehearsal {
    /// Clones the last commit alone, as `actions/checkout` does.
    pub fn of(checkout: &Path) -> Result<Self, Failure> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let is_marked = |name: &String| {
            let name = name.to_uppercase();
            CREDENTIAL_ENDINGS.iter().any(|end| name.ends_with(end))
        };
        let secrets = environment::take_secrets(&Vec::from_iter(names.filter(is_marked)))?;
        let scratch = Scratch::for_steps(&std::env::temp_dir())?;
        scratch.make_folders();
        let mut variables = environment::inherited(&secrets);
        environment::move_home(&mut variables, &scratch);
        let mut rehearsal = Self {
            supervisor: Supervisor::new(ScopeKind::Auto)?,
            scratch,
            variables,
        };
        rehearsal.act_as_runner();

        let mut clone = rehearsal.command("git");
        clone
            .current_dir(".")
            .args(["clone", "--quiet", "--no-local", "--depth=1", "--"])
            .args([checkout, &rehearsal.path("repo")]);
        output_of(clone)?;
        rehearsal.git(&["remote", "remove", "origin"])?;
        rehearsal.git(&["log", "-1"])?;
        Ok(rehearsal)
    }

    /// Sets the runner's variables, and sends global installations to the scratch folder.
    fn act_as_runner(&mut self) {
        for (name, place) in [
            ("GITHUB_WORKSPACE", "repo"),
            ("RUNNER_TEMP", "tmp"),
            ("NPM_CONFIG_PREFIX", "tools"),
            ("PIPX_HOME", "tools/pipx"),
            ("PIPX_BIN_DIR", "tools/bin"),
        ] {
            self.variables.insert(name.into(), self.path(place).into());
        }
        self.variables.insert("CI".into(), "true".into());
        // Poetry and uv would install into the caller's environment.
        for name in ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"] {
            self.variables.remove(&OsString::from(name));
        }
        self.put_on_path(self.path("tools/bin").into());
    }

    /// Later commands get what it adds to `GITHUB_ENV` and `GITHUB_PATH`.
    pub fn set_up(&mut self, script: &str) -> Result<StepEnd, Failure> {
        let channels = ["GITHUB_ENV", "GITHUB_PATH"].map(|name| (name, self.path(name)));
        let end = self.run(BASH, script, |command| {
            command.envs(channels.clone());
        })?;
        let [variables, folders] =
            channels.map(|(_, file)| std::fs::read_to_string(file).unwrap_or_default());
        self.variables.extend(assignments(&variables));
        for folder in folders.lines().filter(|line| !line.is_empty()) {
            self.put_on_path(folder.into());
        }
        // The workflows leave the set-up's own edits out of the patch.
        self.git(&["add", "--all"])?;
        Ok(end)
    }

    pub fn format(&self, script: &str) -> Result<StepEnd, Failure> {
        self.in_fresh_home(BASH, script)
    }

    pub fn gate(&self, script: &str) -> Result<StepEnd, Failure> {
        self.in_fresh_home(&gates::shell(), script)
    }

    /// The files that differ from what the set-up left.
    pub fn changed_files(&self) -> Result<Vec<String>, Failure> {
        let names = self.git(&[
            "ls-files",
            "-z",
            "--modified",
            "--others",
            "--exclude-standard",
        ])?;
        Ok(fields(&names)
            .map(|name| name.to_str_lossy().into())
            .collect())
    }

    fn in_fresh_home(&self, shell: &[&str], script: &str) -> Result<StepEnd, Failure> {
        let own = Scratch::for_steps(self.scratch.path())?;
        own.make_folders();
        let mut variables = self.variables.clone();
        environment::move_home(&mut variables, &own);
        self.run(shell, script, |command| {
            command.env_clear().envs(variables);
        })
    }

    fn run(
        &self,
        shell: &[&str],
        script: &str,
        adjust: impl FnOnce(&mut Command),
    ) -> Result<StepEnd, Failure> {
        let mut command = self.command(shell[0]);
        command
            .args(&shell[1..])
            .arg(script)
            .stdout(std::io::stderr());
        adjust(&mut command);
        let end = self.supervisor.run(command, None, false);
        if self.supervisor.is_cancelled() {
            return Err(Failure::new(
                "the trial was cancelled",
                "Nothing was written.",
            ));
        }
        Ok(end)
    }

    fn git(&self, arguments: &[&str]) -> Result<Vec<u8>, Failure> {
        let mut git = self.command("git");
        git.args(arguments);
        output_of(git)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.variables)
            .current_dir(self.path("repo"))
            .stdin(Stdio::null());
        command
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn put_on_path(&mut self, mut folder: OsString) {
        if let Some(rest) = self.variables.get(&OsString::from("PATH")) {
            folder.push(":");
            folder.push(rest);
        }
        self.variables.insert("PATH".into(), folder);
    }
}

fn output_of(mut git: Command) -> Result<Vec<u8>, Failure> {
    let output = git
        .output()
        .map_err(|error| Failure::io("run git", &error))?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let cause = output.stderr.trim().to_str_lossy().replace('\n', "; ");
    Err(Failure::new(
        format!("cannot work in a scratch copy of the checkout: {cause}"),
        "Run this in a Git checkout that has a commit.",
    ))
}

/// Reads `NAME=value`, and `NAME<<END` with its lines, as the runner does.
fn assignments(text: &str) -> Variables {
    let mut variables = Variables::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if let Some((name, end)) = line.split_once("<<")
            && !name.contains('=')
        {
            let value = Vec::from_iter(lines.by_ref().take_while(|line| *line != end));
            variables.insert(name.into(), value.join("\n").into());
        } else if let Some((name, value)) = line.split_once('=') {
            variables.insert(name.into(), value.into());
        }
    }
    variables
}
