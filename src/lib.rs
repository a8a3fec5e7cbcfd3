//! Lets an agent or a formatter push fixes without ever being near the push token.
//!
//! The contract is the command line. The library offers only [`run`].
#![cfg_attr(
    not(test),
    warn(
        clippy::unwrap_used,
        clippy::expect_used,
        clippy::panic,
        clippy::print_stdout,
        clippy::print_stderr
    )
)]

#[cfg(fuzzing)]
pub mod fuzzing;
#[cfg(all(test, not(fuzzing)))]
mod fuzzing;

mod agent;
mod backtest;
mod cli;
mod doctor;
mod execute;
mod files;
mod init;
mod lint;
mod local;
mod output;

/// Runs the command line that this process was started with.
pub fn run() -> std::process::ExitCode {
    cli::run()
}
