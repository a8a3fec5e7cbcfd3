//! Connecting `publish` to the plan's forge, or to what `--remote` names.
//!
//! The token goes only to addresses from the flags and the environment. A plan that names another
//! server is an error, and not an instruction.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use patchgate_core::error::{Error, UsageError};
use patchgate_core::git::CommitId;
use patchgate_core::plan::{Plan, RepoName, Signing};
use patchgate_forge::connection::Connection;
use patchgate_forge::net::{self, RequestLog, Url};
use patchgate_forge::remote::{Remote, RemoteWriter};
use patchgate_forge::server::Server;
use patchgate_round::variables::TOKEN_VARIABLE;

use super::server::ServerFlags;
use crate::local::{Local, LocalWriter};

pub fn to_forge(
    flags: &ServerFlags,
    plan: &Plan,
    log: Option<RequestLog>,
) -> Result<Connection, Error> {
    Ok(Connection::to_forge(
        to_api(flags, plan, log)?,
        plan.destination.fork(),
        plan.base,
    ))
}

pub fn to_api(flags: &ServerFlags, plan: &Plan, log: Option<RequestLog>) -> Result<Server, Error> {
    let Some(home) = plan.destination.home() else {
        let hint = "Make it with `patchgate plan`.";
        return Err(UsageError::new("the plan names no branch to publish to", hint).into());
    };
    let planned = &home.server;
    let server = flags.addresses()?.server;
    if planned != server.as_str() {
        let message = format!("the plan is for {planned}, but the server is {server}");
        let hint = "Set GITHUB_SERVER_URL as it was for the plan. The token never goes to an address that only a plan names.";
        return Err(UsageError::new(message, hint).into());
    }
    let may_suggest = plan.delivery.may_suggest && !plan.destination.opens_pull_request();
    flags.forge(&home.repository, may_suggest, log)
}

pub fn is_address(remote: &str) -> bool {
    matches!(locate(remote), Ok(Location::Server(_)))
}

pub fn to_remote(
    flags: &ServerFlags,
    remote: &str,
    base: CommitId,
    sign: Option<Signing>,
    log: Option<RequestLog>,
) -> Result<Connection, Error> {
    let url = match locate(remote)? {
        Location::Folder(path) => return Ok(to_folder(&path)?),
        Location::Server(url) => url,
    };
    let (net, api) = if sign == Some(Signing::Github) {
        let addresses = flags.addresses()?;
        if addresses.server.origin() != url.origin() {
            let server = addresses.server;
            let message = format!("--sign github would ask {server}, but --remote is elsewhere");
            let hint = "Set GITHUB_SERVER_URL and GITHUB_GRAPHQL_URL to that server's addresses.";
            return Err(UsageError::new(message, hint).into());
        }
        let net = flags.net(addresses.all(), log)?;
        let api = flags.api(net.clone(), repository_of(&url)?)?;
        (net, Some(Server::new(api, None)))
    } else {
        (flags.net(vec![url.clone()], log)?, None)
    };
    let remote = Rc::new(Remote::new(net, url, Some(base)));
    let writer = Box::new(RemoteWriter::new(remote.clone()));
    Ok(Connection::new(remote, writer, api))
}

fn to_folder(path: &Path) -> Result<Connection, UsageError> {
    let hint = "--remote takes an HTTPS address or a repository's folder. For a named remote, see `git remote get-url NAME`.";
    let repo = Rc::new(Local::open(path).map_err(|error| UsageError::new(error.message, hint))?);
    let writer = Box::new(LocalWriter::new(repo.clone()));
    Ok(Connection::new(repo, writer, None))
}

/// The last two parts of a Git address.
fn repository_of(url: &Url) -> Result<RepoName, UsageError> {
    let path = url.path().trim_end_matches('/').trim_end_matches(".git");
    let mut parts = path.rsplit('/');
    let name = parts.next().unwrap_or_default();
    let owner = parts.next().unwrap_or_default();
    RepoName::try_from(format!("{owner}/{name}")).map_err(|_| {
        UsageError::new(
            "--remote does not end in OWNER/NAME",
            "Use the repository's clone address.",
        )
    })
}

enum Location {
    Folder(PathBuf),
    Server(Url),
}

fn locate(remote: &str) -> Result<Location, UsageError> {
    let Some((scheme, rest)) = remote.split_once("://") else {
        return match remote.split_once(':') {
            // This is the form of `git@host:owner/name`.
            Some((host, path)) if !host.contains('/') && !Path::new(remote).exists() => {
                Err(other_transport(host, path))
            }
            _ => Ok(Location::Folder(remote.into())),
        };
    };
    match scheme.to_lowercase().as_str() {
        "http" | "https" => net::parse_url(remote, "--remote").map(Location::Server),
        "file" => {
            let path = percent_encoding::percent_decode_str(rest).decode_utf8_lossy();
            Ok(Location::Folder(path.into_owned().into()))
        }
        _ => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            Err(other_transport(authority, path))
        }
    }
}

/// `authority` is `[USER@]HOST[:PORT]`.
fn other_transport(authority: &str, path: &str) -> UsageError {
    let host_and_port = authority.rsplit('@').next().unwrap_or_default();
    let host = host_and_port.split(':').next().unwrap_or_default();
    let path = path.trim_start_matches('/');
    UsageError::new(
        "publish starts no program, so it cannot use SSH or another such transport",
        format!("Use `--remote https://{host}/{path}`, with the token in {TOKEN_VARIABLE}."),
    )
}
