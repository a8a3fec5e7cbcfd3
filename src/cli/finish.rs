//! `patchgate finish`

use patchgate_core::error::{Error, UsageError};
use patchgate_forge::publish::status_comment;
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
    let api = connect::to_api(&args.server, &plan, request_log(verbose, known)?)?;
    let was_working = match (plan.destination.conversation(), &plan.task) {
        (Some(conversation), Some(task)) => status_comment::finish(&api, conversation, task)?,
        _ => false,
    };
    console::out(if was_working {
        "The status comment now says that the run ended without a report.\n"
    } else {
        "The status comment does not say that this run is working, and was left alone.\n"
    });
    Ok(0)
}
