//! `patchgate doctor`

use std::path::Path;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::finding::Cause;
use patchgate_core::plan::RepoName;
use patchgate_core::secrets::KnownValue;
use patchgate_forge::net::Url;
use patchgate_round::report::inert;
use patchgate_round::run::Outcome;
use patchgate_round::variables::TOKEN_VARIABLE;

use super::flags::checked;
use super::known::Known;
use super::server::{ServerFlags, request_log};
use crate::doctor::{self, ADMIN_TOKEN_VARIABLE, Access};
use crate::files::variable;
use crate::init::origin::ClonedFrom;
use crate::local::Local;
use crate::output::console;

#[derive(clap::Args)]
#[command(
    after_help = "PATCHGATE_TOKEN is the push token to test. PATCHGATE_ADMIN_TOKEN, if set, reads the settings. \
    The exit code is 1 if there is a problem."
)]
pub struct Args {
    /// The repository to check [default: the remote `origin` of this checkout]
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY", hide_env_values = true, value_parser = checked::<RepoName>)]
    repository: Option<RepoName>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerFlags,
}

pub fn run(args: &Args, known: &mut Known, verbose: bool) -> Result<u8, Error> {
    let admin_token = variable(ADMIN_TOKEN_VARIABLE);
    let reader = match admin_token {
        Some(_) => ADMIN_TOKEN_VARIABLE,
        None => TOKEN_VARIABLE,
    };
    let value = admin_token.map(|token| KnownValue(token.trim().into()));
    known.values.extend(value);

    let flags = &args.server;
    let log = request_log(verbose, known)?;
    let addresses = flags.addresses()?;
    addresses.api()?;
    let repository = match &args.repository {
        Some(repository) => repository.clone(),
        None => of_this_checkout(&addresses.server)?,
    };
    let net = flags.net_with(reader, addresses.all(), log.clone())?;
    let pusher = variable(TOKEN_VARIABLE)
        .map(|_| flags.api(flags.net(addresses.all(), log)?, repository.clone()))
        .transpose()?;
    let access = Access {
        reader: &flags.api(net.clone(), repository.clone())?,
        pusher: pusher.as_ref(),
        other: &|name| flags.api(net.clone(), name),
        repository: &repository,
    };
    let examined = console::with_progress("Checking the set-up", || doctor::examine(&access));
    let examined = examined.map_err(|mut failure| {
        // A private repository answers a stranger as if it did not exist.
        if failure.is(Cause::NotFound) && variable(reader).is_none() {
            failure.hint = format!(
                "Check the name {repository}. If it is private, give a token: `{ADMIN_TOKEN_VARIABLE}=$(gh auth token) patchgate doctor`."
            ).into();
        }
        failure
    });
    let (exit_code, report) = match examined {
        Ok(report) => (u8::from(!report.passed), report),
        Err(failure) if args.json => (
            Outcome::Failed.exit_code(),
            doctor::unreadable(&repository, failure),
        ),
        Err(failure) => return Err(failure.into()),
    };
    let report = report.masked(&known.plain_scanner()?);
    let text = if args.json {
        inert::pretty_json(&report) + "\n"
    } else {
        report.text()
    };
    console::deliver("the report", &text)?;
    Ok(exit_code)
}

/// Another forge's clone must not be looked up on this server, with that forge's token.
fn of_this_checkout(server: &Url) -> Result<RepoName, UsageError> {
    let local = Local::discover(Path::new(".")).ok();
    match local.and_then(|local| ClonedFrom::of(local.git_dir())) {
        Some(origin) if server.host_str() == Some(&origin.host) => Ok(origin.repository),
        Some(origin) => Err(UsageError::new(
            format!(
                "this checkout is from {}, but the server is {server}",
                origin.host
            ),
            "To check it there, pass that forge's --server-url and --api-url. For a repository on this server, pass --repository OWNER/NAME.",
        )),
        None => Err(UsageError::new(
            "cannot tell which repository to check",
            "Run in a clone of it, or pass --repository OWNER/NAME.",
        )),
    }
}
