//! The gates: commands that test the files as they would be pushed.

use std::ffi::OsString;

use patchgate_core::error::{Result, UsageError, Warning};
use patchgate_core::git::{self, tree};

use super::proposal::Proposal;
use super::steps::{Role, Step};
use super::{Session, account};
use crate::output::console;

/// They change only the shell that runs them.
const SHELL_SETTINGS: [&str; 8] = [
    "alias", "cd", "export", "popd", "pushd", "set", "umask", "unset",
];

/// The lines of `--gate` that run something. A gate that can only pass would verify any patch.
pub fn checked(lines: &[String]) -> Result<Vec<String>, UsageError> {
    let mut gates = Vec::new();
    for line in lines {
        let commands = commands_of(line);
        if commands.is_empty() {
            continue;
        }
        if commands.iter().any(|words| is_setting(words))
            && commands
                .iter()
                .all(|words| is_setting(words) || words[0] == "exit")
        {
            return Err(UsageError::new(
                format!("the gate `{line}` tests nothing, and has no effect on the next one"),
                "Each gate has its own shell. Join them in one line, as in `cd web && npm test`.",
            ));
        }
        gates.push(line.clone());
    }
    Ok(gates)
}

/// The words of each command, none of them empty. Quotes and substitutions stay inside their word.
fn commands_of(script: &str) -> Vec<Vec<&str>> {
    const TOKEN: &str =
        r#"(?s)#[^\n]*|[;&|\n]|(?:"(?:\\.|[^"])*"|'[^']*'|\$\([^)]*\)|\\.|[^\s;&|])+"#;
    let mut commands = vec![Vec::new()];
    let tokens = regex::Regex::new(TOKEN).ok();
    for token in tokens.iter().flat_map(|tokens| tokens.find_iter(script)) {
        match (token.as_str(), commands.last_mut()) {
            (";" | "&" | "|" | "\n", _) => commands.push(Vec::new()),
            (word, Some(words)) if !word.starts_with('#') => words.push(word),
            _ => {}
        }
    }
    commands.retain(|words| !words.is_empty());
    commands
}

fn is_setting(words: &[&str]) -> bool {
    // An assignment has the exit code of a command that it substitutes, which may be the test.
    let is_assignment = |word: &&str| word.contains('=') && !word.contains("$(");
    match words {
        ["source" | ".", script] => script.ends_with("activate"),
        [first, ..] if SHELL_SETTINGS.contains(first) => true,
        _ => words.iter().all(is_assignment),
    }
}

/// The words before a gate. Debian's `sh` has no `pipefail`. Alpine's has, and there is no bash there.
pub(super) fn shell() -> [&'static str; 4] {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let has_bash = std::env::split_paths(&path).any(|folder| folder.join("bash").is_file());
    let program = if has_bash { "bash" } else { "sh" };
    [program, "-eo", "pipefail", "-c"]
}

impl Session<'_> {
    /// What was left out is off the disk meanwhile. Gives a warning if the gates changed the fix.
    pub(super) fn run_gates(
        &self,
        proposal: &Proposal,
        steps: &mut Vec<Step>,
    ) -> Result<Option<Warning>> {
        let git = &self.capture.git;
        let tested = git.edit(proposal.files, &proposal.unwanted)?;
        if tested != proposal.files {
            self.capture.restore(tested, &proposal.context)?;
        }
        for gate in &self.job.gates {
            let words = shell().into_iter().chain([gate.as_str()]);
            let words = Vec::from_iter(words.map(OsString::from));
            let timeout = self.job.gate_timeout;
            steps.push(self.runner.run(Role::Gate, gate, &words, timeout));
        }
        let changed = self
            .changed_by_gates(proposal, tested)
            .unwrap_or_else(|stop| {
                let failure = stop.into_failure();
                Some(failure.context("the gates may have changed files").into())
            });
        if tested != proposal.files
            && let Err(stop) = self.capture.restore(proposal.files, &proposal.context)
        {
            let failure = stop.into_failure();
            let failure = failure.context("cannot put back what was left out");
            console::warning(&failure.message, &failure.hint);
        }
        Ok(changed)
    }

    /// A file that neither the base nor the fix has is the gate's own output.
    fn changed_by_gates(
        &self,
        proposal: &Proposal,
        tested: git::TreeId,
    ) -> Result<Option<Warning>> {
        let after = self.capture.snapshot(&proposal.context)?.tree;
        let store = &mut self.capture.git.store()?;
        let base = store.commit(self.judge.plan.base)?.tree;
        let mut changed = Vec::new();
        for delta in git::diff(store, tested, after)? {
            if tree::lookup(store, proposal.fix, &delta.path)?.is_some()
                || tree::lookup(store, base, &delta.path)?.is_some()
            {
                changed.push(delta.path);
            }
        }
        Ok(account::names(&changed).map(|names| {
            Warning::new(
                format!("a gate changed {names}, so the patch itself is not tested"),
                "Let a gate only check, as with `--check` or `--locked`. Make changes in the command.",
            )
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::checked;

    #[test]
    fn a_gate_that_only_sets_up_its_shell_is_an_error() {
        for line in [
            "cd web",
            " cd 'a; b' ; ",
            "cd web || exit 1",
            "cd web # then test",
            "export A=1 B=\"x && y\"",
            "export PATH=$(npm bin):$PATH",
            "cd web && export CI=1",
            "CI=1",
            "set -e",
            "source .venv/bin/activate",
        ] {
            assert!(checked(&[line.into()]).is_err(), "{line}");
        }
    }

    #[test]
    fn a_gate_that_runs_something_stays_and_a_comment_is_none() {
        for line in [
            "cd web && npm test",
            "cd web\nnpm test",
            "(cd web; make)",
            "CI=1 make",
            "out=$(make test)",
            "cdk synth",
            ". ./check.sh",
            "exit 1",
        ] {
            let lines = ["# the tests".into(), line.into(), " ".into()];
            assert_eq!(checked(&lines).unwrap(), [line]);
        }
    }
}
