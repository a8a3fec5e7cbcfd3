//! The one way in which a decision leaves the process.

use patchgate_round::report::{Inputs, Report};
use patchgate_round::run::{Outcome, Run};

use super::flags::Format;
use crate::output::{actions, console, terminal};

pub struct Reporter {
    pub format: Format,
    /// Standard output is where a plan is expected, so text about its absence goes elsewhere.
    pub text_to_stderr: bool,
}

impl Reporter {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            text_to_stderr: false,
        }
    }

    /// Tells the terminal and the runner, and gives the exit code. No failure to report changes it.
    pub fn report(&self, run: &Run, inputs: &Inputs) -> u8 {
        let report = Report::new(run, inputs);
        match self.format {
            Format::Json => {
                console::out(&(report.json() + "\n"));
                if report.error.is_some() || !report.warnings.is_empty() {
                    console::err(&terminal::problems(&report));
                }
            }
            Format::Text if self.text_to_stderr || report.outcome == Outcome::Failed => {
                console::err(&terminal::text(&report))
            }
            Format::Text => console::out(&terminal::text(&report)),
        }
        if let Err(failure) = actions::report(&report) {
            console::warning(&failure.message, &failure.hint);
        }
        report.outcome.exit_code()
    }
}
