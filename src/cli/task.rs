//! `plan --task`: writing the task, and saying what is in it.

use std::path::Path;

use patchgate_core::error::Failure;
use patchgate_core::secrets::Scanner;
use patchgate_round::report::{inert, markdown};
use patchgate_round::task::Collected;

use crate::output::{actions, console};

pub fn write(path: &Path, collected: &Collected, scanner: &Scanner) -> Result<(), Failure> {
    std::fs::write(path, &collected.markdown)
        .map_err(|error| Failure::io(format!("write the task to {}", path.display()), &error))?;
    for warning in &collected.warnings {
        console::warning(
            &scanner.mask(&warning.message),
            scanner.mask(&warning.hint.to_string()),
        );
    }
    Ok(())
}

/// Standard output is the plan's, so this goes to standard error and to the runner.
pub fn tell(has_work: bool, summary: &str) -> Result<(), Failure> {
    let word = if has_work { "has work" } else { "no work" };
    console::err(&format!("{word}: {}\n", inert::line(summary)));
    actions::annotate("notice", &format!("patchgate: {word}"), None, summary);
    actions::add_summary(&format!(
        "**patchgate: {word}.** {}",
        markdown::sentence(summary)
    ))
}
