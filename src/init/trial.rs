//! `init --try`: whether the commands work on the last commit, before a workflow depends on them.

use std::path::Path;

use patchgate_core::error::Failure;
use patchgate_round::report::inert;

use super::Ecosystem;
use crate::execute::rehearsal::Rehearsal;
use crate::output::console;

const MAX_NAMED_FILES: usize = 20;

/// The flags' commands, which win over the detected ones.
pub struct Trial<'a> {
    pub root: &'a Path,
    pub setup: Option<&'a str>,
    pub formatter: Option<&'a str>,
    pub gates: &'a [String],
    /// Only the workflow `autofix` does.
    pub needs_formatter: bool,
}

enum Finding {
    Works(&'static str),
    Problem { what: String, next: &'static str },
}

impl Trial<'_> {
    /// Prints the findings, and says whether all is well.
    pub fn run(&self) -> Result<bool, Failure> {
        let found = Ecosystem::of(self.root).unwrap_or_default();
        // As in the workflows, the formatter and the gate each have a checkout and a set-up.
        let findings = [self.try_formatter(&found)?, self.try_gates(&found)?];
        for finding in &findings {
            console::out(&match finding {
                Finding::Works(what) => format!("ok: {what}\n"),
                Finding::Problem { what, next } => format!("problem: {what}\n  {next}\n"),
            });
        }
        console::out("This ran on the last commit, with this machine's tools and network.\n");
        Ok(findings.iter().all(|one| matches!(one, Finding::Works(_))))
    }

    fn try_formatter(&self, found: &Ecosystem) -> Result<Finding, Failure> {
        let Some(formatter) = self.formatter.or(found.formatter.as_deref()) else {
            if !self.needs_formatter {
                return Ok(Finding::Works(
                    "no formatter was found, and only `autofix` needs one",
                ));
            }
            return Ok(Finding::Problem {
                what: "no formatter was found".into(),
                next: "Name yours with --run, and install it with --setup.",
            });
        };
        let job = match self.set_up("formatter", &found.formatter_install)? {
            Ok(job) => job,
            Err(problem) => return Ok(problem),
        };
        announce("formatter", formatter);
        let end = job.format(formatter)?;
        if !end.is_success() {
            return Ok(Finding::Problem {
                what: format!("the formatter {end}"),
                next: "Its output is above. Give a command that writes its fixes and exits with 0 in --run.",
            });
        }
        let changed = job.changed_files()?;
        if changed.is_empty() {
            return Ok(Finding::Works(
                "a clean tree stays clean under the formatter",
            ));
        }
        Ok(Finding::Problem {
            what: format!("the formatter changes a clean tree:{}", listed(&changed)),
            next: "Every pull request would get these changes. Commit them, or narrow the command with --run.",
        })
    }

    fn try_gates(&self, found: &Ecosystem) -> Result<Finding, Failure> {
        let gates = match self.gates {
            [] => found.gate.as_slice(),
            given => given,
        };
        if gates.is_empty() {
            return Ok(Finding::Problem {
                what: "no test command was found, so fixes would be pushed untested".into(),
                next: "Name yours with --gate, and install what it needs with --setup.",
            });
        }
        let job = match self.set_up("gate", &found.install)? {
            Ok(job) => job,
            Err(problem) => return Ok(problem),
        };
        for gate in gates {
            announce("gate", gate);
            let end = job.gate(gate)?;
            if !end.is_success() {
                return Ok(Finding::Problem {
                    what: format!("the gate `{}` {end}", inert::line(gate)),
                    next: "No fix would be pushed. Install what it lacks with --setup, or name tests that pass with --gate.",
                });
            }
        }
        Ok(Finding::Works("the gate passes"))
    }

    /// A fresh copy that is ready for the formatter or the gate, or why it is not.
    fn set_up(&self, role: &str, detected: &str) -> Result<Result<Rehearsal, Finding>, Failure> {
        let mut job = Rehearsal::of(&self.root.join("."))?;
        let script = self.setup.unwrap_or(detected);
        if script.is_empty() {
            return Ok(Ok(job));
        }
        announce(&format!("{role}'s set-up"), script);
        let end = job.set_up(script)?;
        if end.is_success() {
            return Ok(Ok(job));
        }
        Ok(Err(Finding::Problem {
            what: format!("the {role}'s set-up {end}"),
            next: "Its output is above. If this machine lacks a tool, install that. Otherwise give your own --setup.",
        }))
    }
}

fn announce(what: &str, script: &str) {
    console::err(&format!("Running the {what}:\n"));
    for line in script.lines() {
        console::err(&format!("  {}\n", inert::line(line)));
    }
}

fn listed(files: &[String]) -> String {
    let named = files.iter().take(MAX_NAMED_FILES);
    let mut text = String::from_iter(named.map(|file| format!("\n    {}", inert::line(file))));
    if files.len() > MAX_NAMED_FILES {
        text += &format!("\n    and {} more", files.len() - MAX_NAMED_FILES);
    }
    text
}
