//! What the checks found, as text and as JSON.

use patchgate_core::error::Failure;
use patchgate_core::plan::RepoName;
use patchgate_core::secrets::Scanner;
use patchgate_core::text::count;
use patchgate_round::report::inert;
use serde::Serialize;

use super::ASK_AS_ADMIN;
use crate::output::console::{BAD, DOUBTFUL, GOOD, QUIET};

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Grade {
    Ok,
    Unknown,
    Warning,
    Problem,
}

#[derive(PartialEq, Eq, Serialize)]
pub struct Finding {
    check: &'static str,
    status: Grade,
    message: String,
    remedy: Option<String>,
    commands: Vec<String>,
}

impl Finding {
    pub fn run(mut self, command: String) -> Self {
        self.commands.push(command);
        self
    }
}

/// A check's name, which makes its findings.
#[derive(Clone, Copy)]
pub struct Topic(pub &'static str);

impl Topic {
    pub fn ok(self, message: impl Into<String>) -> Finding {
        self.finding(Grade::Ok, message.into(), None)
    }

    pub fn problem(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        self.finding(Grade::Problem, message.into(), Some(remedy.into()))
    }

    pub fn warning(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        self.finding(Grade::Warning, message.into(), Some(remedy.into()))
    }

    pub fn unknown(self, message: impl Into<String>, remedy: impl Into<String>) -> Finding {
        self.finding(Grade::Unknown, message.into(), Some(remedy.into()))
    }

    /// The failure's own hint is left out: it would have the push token made stronger.
    pub fn unseen(self, what: &str, failure: &Failure) -> Finding {
        self.unknown(
            format!("cannot see {what}: {failure}"),
            format!("{ASK_AS_ADMIN} If it has one, look at the settings by hand."),
        )
    }

    fn finding(self, status: Grade, message: String, remedy: Option<String>) -> Finding {
        Finding {
            check: self.0,
            status,
            message,
            remedy,
            commands: Vec::new(),
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    version: u32,
    repository: String,
    pub passed: bool,
    findings: Vec<Finding>,
}

impl Report {
    /// Several jobs often lead to the same finding, which is kept once.
    pub fn new(repository: &RepoName, all: Vec<Finding>) -> Self {
        let mut findings = Vec::new();
        for finding in all {
            if !findings.contains(&finding) {
                findings.push(finding);
            }
        }
        Self {
            version: 1,
            repository: repository.to_string(),
            passed: findings.iter().all(|one| one.status != Grade::Problem),
            findings,
        }
    }

    /// A server can echo the token.
    pub fn masked(mut self, scanner: &Scanner) -> Self {
        for finding in &mut self.findings {
            let advice = finding.remedy.iter_mut().chain(&mut finding.commands);
            for text in advice.chain([&mut finding.message]) {
                *text = scanner.mask(text).to_string();
            }
        }
        self
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for finding in &self.findings {
            let (style, word) = match finding.status {
                Grade::Ok => (GOOD, "ok"),
                Grade::Unknown => (QUIET, "unknown"),
                Grade::Warning => (DOUBTFUL, "warning"),
                Grade::Problem => (BAD, "PROBLEM"),
            };
            let check = finding.check;
            let message = inert::line(&finding.message);
            text += &format!("{style}{word:<8}{style:#} {check}: {message}\n");
            if let Some(remedy) = &finding.remedy {
                text += &format!("         hint: {}\n", inert::line(remedy));
            }
            for command in &finding.commands {
                text += &format!("           {}\n", inert::line(command));
            }
        }
        let total = |status| self.findings.iter().filter(|f| f.status == status).count();
        format!(
            "{text}\n{}: {}, {} and {} unknown\n",
            self.repository,
            count(total(Grade::Problem), "problem"),
            count(total(Grade::Warning), "warning"),
            total(Grade::Unknown)
        )
    }
}
