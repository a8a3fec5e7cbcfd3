//! The command line: flags in, exit code out. One file for each subcommand.

mod action;
mod backtest;
mod check;
mod connect;
mod doctor;
mod download;
mod execute;
mod finish;
mod flags;
mod generate;
mod init;
mod known;
mod lint;
mod no_exec;
mod plan;
mod publish;
mod redact;
mod reporter;
mod server;
mod task;
mod teller;
mod update;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use patchgate_core::error::{Error, Stop, UsageError};
use patchgate_core::secrets::Scanner;
use patchgate_round::report::{Inputs, inert};
use patchgate_round::run::{Outcome, Run};

use self::known::Known;
use crate::output::console;

const EXIT_CODES: &str = "Exit codes: 0 published, approved, held or nothing to do; 1 refused, withheld or needs a person; \
    2 wrong usage or a bad policy; 3 the branch moved; 4 a network, server or token failure.";
const EXIT_USAGE: u8 = 2;

/// Let an agent or a formatter push fixes without ever being near the push token
#[derive(Parser)]
#[command(name = "patchgate", version, after_help = EXIT_CODES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Log each request with its time and size, on standard error
    #[arg(long, global = true, display_order = 900)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Pin everything that publish will trust, for a pull request or an issue
    Plan(plan::Args),
    /// Run untrusted code, and capture its changes as an artifact
    Execute(execute::Args),
    /// Judge a patch offline, writing nothing
    Check(check::Args),
    /// Judge a patch, and push it
    Publish(publish::Args),
    /// Take "working" out of the status comment, after a run that was cancelled or died
    Finish(finish::Args),
    /// Judge the commits of this repository, to see what a policy would have refused
    Backtest(backtest::Args),
    /// Check that workflows keep untrusted code away from the token
    Lint(lint::Args),
    /// Mask credentials in a log, a transcript or source text
    Redact(redact::Args),
    /// Write a policy file and ready workflows
    Init(init::Args),
    /// Check a repository's set-up on the forge, writing nothing
    Doctor(doctor::Args),
    /// Print shell completions, the man page, the command reference, the policy's JSON Schema or the Action's inputs
    Generate(generate::Args),
}

pub fn run() -> ExitCode {
    ExitCode::from(exit_code().unwrap_or_else(|no_scanner| {
        // Whatever else went wrong cannot be masked, so only this is shown.
        console::error(&no_scanner.message, &no_scanner.hint);
        EXIT_USAGE
    }))
}

fn exit_code() -> Result<u8, UsageError> {
    let mut known = Known::from_environment();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return Ok(report_flags(&error, &known.plain_scanner()?)),
    };
    Ok(match run_command(&cli, &mut known) {
        Ok(code) => code,
        Err(Error::Usage(error)) => {
            let scanner = known.plain_scanner()?;
            console::error(&scanner.mask(&error.message), scanner.mask(&error.hint));
            EXIT_USAGE
        }
        Err(Error::Stop(stop)) => report_early_stop(&cli.command, stop, &known.plain_scanner()?),
    })
}

fn run_command(cli: &Cli, known: &mut Known) -> Result<u8, Error> {
    match cli.command {
        // `execute` exists to start programs. `redact` runs beside it, in the untrusted job.
        Command::Execute(_) | Command::Redact(_) => {}
        // A trial starts the project's commands, and neither reads an artifact nor calls a server.
        Command::Init(init::Args { trial: true, .. }) => {}
        // These read no artifact and push nothing, so they also run where there is no seccomp.
        Command::Backtest(_) | Command::Lint(_) | Command::Init(_) | Command::Generate(_) => {
            drop(no_exec::forbid())
        }
        _ => no_exec::forbid()?,
    }
    match &cli.command {
        Command::Plan(args) => plan::run(args, known, cli.verbose),
        Command::Execute(args) => execute::run(args, known),
        Command::Check(args) => check::run(args, known),
        Command::Publish(args) => publish::run(args, known, cli.verbose),
        Command::Finish(args) => finish::run(args, known, cli.verbose),
        Command::Backtest(args) => backtest::run(args, known),
        Command::Lint(args) => lint::run(args),
        Command::Redact(args) => redact::run(args, known),
        Command::Init(args) => init::run(args, known, cli.verbose),
        Command::Doctor(args) => doctor::run(args, known, cli.verbose),
        Command::Generate(args) => generate::run(args),
    }
}

/// A command that gives a decision gives one here too, so that a workflow always has its outputs.
fn report_early_stop(command: &Command, stop: Stop, scanner: &Scanner) -> u8 {
    let reporter = match command {
        Command::Plan(args) => args.reporter(),
        Command::Check(args) => args.reporter(),
        Command::Publish(args) => args.reporter(),
        Command::Execute(args) => return execute::report_early_stop(args, stop, scanner),
        Command::Finish(_)
        | Command::Backtest(_)
        | Command::Lint(_)
        | Command::Redact(_)
        | Command::Init(_)
        | Command::Doctor(_)
        | Command::Generate(_) => {
            let failure = stop.into_failure();
            console::error(
                &scanner.mask(&failure.message),
                scanner.mask(&failure.hint.to_string()),
            );
            return Outcome::Failed.exit_code();
        }
    };
    reporter.report(&Run::stopped(stop), &Inputs::unknown(scanner))
}

/// Clap quotes what it could not parse, which may be the token or a runner command.
fn report_flags(error: &clap::Error, scanner: &Scanner) -> u8 {
    if !error.use_stderr() {
        // This is `--help` or `--version`.
        let _ = error.print();
        return 0;
    }
    let text = scanner.mask(&error.render().to_string());
    for line in text.lines() {
        let guard = if line.trim_start().starts_with("::") {
            "| "
        } else {
            ""
        };
        console::err(&format!("{guard}{}\n", inert::line(line)));
    }
    EXIT_USAGE
}
