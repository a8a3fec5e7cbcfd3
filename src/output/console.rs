//! Writing to the terminal.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish};
use patchgate_core::error::Failure;
use patchgate_round::report::inert;

use super::actions;

pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const STRONG: Style = Style::new().bold();

/// For output that is the very result of a command, such as a plan. Losing it is a failure.
pub fn deliver(what: &str, text: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout();
    let written = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
    written.map_err(|error| Failure::io(format!("write {what} to standard output"), &error))
}

/// For a report of what has happened. A closed pipe cannot change that, so errors are ignored.
/// Colours are dropped when the stream is no terminal, or under `NO_COLOR`.
pub fn out(text: &str) {
    let _ = anstream::stdout().write_all(text.as_bytes());
}

pub fn err(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// A finding or an error, and its next step.
pub fn diagnostic(style: Style, label: &str, message: &str, hint: &str) -> String {
    format!(
        "{style}{label}{style:#}: {}\n  {STRONG}hint{STRONG:#}: {}\n",
        inert::line(message),
        inert::line(hint)
    )
}

pub fn error(message: &str, hint: impl Display) {
    err(&diagnostic(BAD, "error", message, &hint.to_string()));
    actions::annotate("error", "patchgate", None, &format!("{message}\n{hint}"));
}

pub fn warning(message: &str, hint: impl Display) {
    err(&diagnostic(DOUBTFUL, "warning", message, &hint.to_string()));
    actions::annotate("warning", "patchgate", None, &format!("{message}\n{hint}"));
}

/// Runs `work`, with a spinner if it takes a while and somebody is watching.
pub fn with_progress<T>(label: &'static str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (done, waiting) = std::sync::mpsc::channel::<()>();
    std::thread::scope(|threads| {
        threads.spawn(move || {
            let mut spinner = None;
            let mut pause = Duration::from_millis(300);
            while waiting.recv_timeout(pause) == Err(std::sync::mpsc::RecvTimeoutError::Timeout) {
                spinner
                    .get_or_insert_with(|| {
                        ProgressBar::new_spinner()
                            .with_message(label)
                            .with_finish(ProgressFinish::AndClear)
                    })
                    .tick();
                pause = Duration::from_millis(100);
            }
        });
        let result = work();
        drop(done);
        result
    })
}
