//! `patchgate finish`

use patchgate_core::error::{Error, UsageError};
use patchgate_forge::effects::perform;
use patchgate_round::effects::StatusChange;
use patchgate_round::run::Told;
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, TOKEN_VARIABLE};

use super::known::Known;
use super::server::{ServerFlags, request_log};
use super::{connect, flags};
use crate::files;
use crate::output::console;

#[derive(clap::Args)]
pub struct Args {
    /// The output of `patchgate plan`, as JSON text or a file
    #[arg(long, value_name = "PLAN")]
    plan: String,
    #[command(flatten)]
    server: ServerFlags,
}

pub fn run(args: &Args, known: &Known, verbose: bool) -> Result<u8, Error> {
    let plan = flags::read_plan(&args.plan, None)?;
    if files::variable(COMMENT_TOKEN_VARIABLE)
        .or(files::variable(TOKEN_VARIABLE))
        .is_none()
    {
        let message = format!("{COMMENT_TOKEN_VARIABLE} is not set");
        return Err(
            UsageError::new(message, "Set it to the token that posted the comment.").into(),
        );
    }
    let server = connect::to_api(&args.server, &plan, request_log(verbose, known)?)?;
    let effect = StatusChange::cancelled(&plan);
    let mut told = Told::default();
    perform(&server, effect, &mut told, &mut Vec::new());
    if let Some(failure) = told.failure {
        return Err(failure.into());
    }
    console::out(if told.has_commented {
        "A comment now says that the run ended without a report.\n"
    } else {
        "No comment says that this run is working, so the comments were left alone.\n"
    });
    Ok(0)
}
