//! The secrets that this run knows, and the one way in which a decision leaves the process.

use std::os::unix::ffi::OsStringExt;

use super::flags::{Comment, Format};
use crate::decide::{Decision, Outcome};
use crate::error::{Error, ErrorKind, Result};
use crate::github::Api;
use crate::net::TOKEN_VARIABLE;
use crate::plan::Subject;
use crate::policy::Policy;
use crate::publish::KEY_VARIABLE;
use crate::report::{Report, STATUS_MARKER, console};
use crate::secrets::{KnownValue, RELIABLE_LENGTH, Scanner};

pub struct Session {
    pub known: Vec<KnownValue>,
}

impl Default for Session {
    fn default() -> Self {
        let values = [TOKEN_VARIABLE, KEY_VARIABLE].into_iter().filter_map(std::env::var_os);
        Self { known: values.map(|value| KnownValue(value.into_vec())).collect() }
    }
}

impl Session {
    /// Takes in the values of `--secret`. A name that is not one is never echoed: it may be the value.
    pub fn learn(&mut self, names: &[String]) -> Result<()> {
        for name in names {
            let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let Some(value) = is_name.then(|| std::env::var_os(name)).flatten() else {
                let shown = if is_name && !name.contains(char::is_lowercase) { name } else { "NAME" };
                return Err(Error::usage(
                    format!("--secret {shown}: no such variable is set"),
                    "Pass the name of an environment variable, not its value.",
                ));
            };
            if value.len() < RELIABLE_LENGTH {
                let hint = "Under 8 bytes a value refuses no patch, and under 4 it is not masked. Check that the secret is set.";
                console::warning(&format!("the secret {name} is empty or very short"), hint);
            }
            self.known.push(KnownValue(value.into_vec()));
        }
        Ok(())
    }

    pub fn scanner(&self, policy: Option<&Policy>) -> Result<Scanner> {
        Scanner::new(&self.known, policy.map(Policy::patterns).unwrap_or_default())
    }
}

/// Ends `decision` as `result` calls for. Wrong usage is no outcome, and stays an error.
pub fn settle(decision: &mut Decision, result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind == ErrorKind::Usage && decision.commit.is_none() => return Err(error),
        Err(error) => decision.stop(error),
        Ok(()) => {}
    }
    Ok(())
}

/// Where a decision is told.
pub struct Audience<'a> {
    pub format: Format,
    pub scanner: &'a Scanner,
    pub subject: Option<&'a Subject>,
    pub job_report: Option<&'a [u8]>,
    pub comment: Option<(&'a Api, Comment)>,
}

impl Audience<'_> {
    /// Tells everybody, and gives the exit code. No failure to report changes the outcome.
    pub fn tell(&self, decision: Decision) -> u8 {
        self.tell_on(if decision.outcome == Outcome::Failed { console::err } else { console::out }, decision)
    }

    /// `print` takes the decision as text.
    pub fn tell_on(&self, print: fn(&str), mut decision: Decision) -> u8 {
        let report = |decision: &Decision| Report::new(decision, self.scanner, self.subject, self.job_report);
        let code = decision.outcome.exit_code();
        if let Some(((api, comment), subject)) = self.comment.zip(self.subject)
            && let Some(posting) = comment.posting(code == 0)
            && let Err(error) = api.comment(subject.number, STATUS_MARKER, &report(&decision).comment(), posting)
        {
            decision.warnings.push(
                Error { message: format!("the status comment was not posted: {}", error.message), ..error }.into(),
            );
        }
        let report = report(&decision);
        match self.format {
            Format::Json => {
                console::out(&(report.json() + "\n"));
                if decision.error.is_some() || !decision.warnings.is_empty() {
                    console::err(&report.problems());
                }
            }
            Format::Text => print(&report.text()),
        }
        if let Err(error) = report.tell_runner() {
            console::warning(&error.message, &error.hint);
        }
        code
    }
}
