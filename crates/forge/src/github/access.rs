//! Who may push: the token, and the person who asked for the run.

use patchgate_core::error::{Failure, Result};
use patchgate_core::finding::{Cause, Finding};
use patchgate_core::plan::RepoName;
use patchgate_round::conversation::{Repo, User};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::Api;

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl Api {
    /// Another than the plan's, if the repository was renamed or moved since.
    pub(crate) fn current_name(&self) -> Result<RepoName, Failure> {
        Ok(self.get::<Repo>("", "metadata: read")?.full_name)
    }

    /// Stops unless the repository takes pushes from this token, as far as the API tells.
    pub(crate) fn check_writable(&self) -> Result<()> {
        let repo: Repo = self.get("", "metadata: read")?;
        let name = repo.full_name;
        if repo.archived {
            return Err(
                Finding::target(format!("{name} is archived"), "Unarchive it first.").into(),
            );
        }
        // For an App's token, this field says nothing.
        if repo
            .permissions
            .is_some_and(|permissions| !permissions.push)
            && self.viewer()?.is_user
        {
            let login = &self.viewer()?.login;
            let message = format!("the token's user, {login}, cannot push to {name}");
            let hint = "Give that user write access, and the token `contents: write`.";
            return Err(Failure::new(message, hint).because(Cause::Denied).into());
        }
        Ok(())
    }

    /// Refuses unless `login` may push.
    pub fn check_has_write_access(&self, login: &str) -> Result<()> {
        if !self.has_write_access(login)? {
            let message = format!("{login} has no write access to {}", self.repository);
            let hint = "Somebody with write access must start the run.";
            return Err(Finding::target(message, hint).into());
        }
        Ok(())
    }

    /// An `author_association` does not tell: a member may have none, and a collaborator may only read.
    pub(crate) fn has_write_access(&self, login: &str) -> Result<bool, Failure> {
        if self.addresses.is_gitea() {
            // Gitea tells only administrators, but lets exactly the writers be assigned.
            let is_asked = |user: &User| user.login.eq_ignore_ascii_case(login);
            return Ok(!self.list("assignees", "issues: read", is_asked)?.is_empty());
        }
        let login = utf8_percent_encode(login, NON_ALPHANUMERIC);
        let route = format!("collaborators/{login}/permission");
        match self.get::<Access>(&route, "metadata: read") {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
            // If the repository is there, the login is no user's, as for a bot or an organisation.
            Err(failure) if failure.is(Cause::NotFound) => self.current_name().map(|_| false),
            Err(failure) => Err(failure),
        }
    }
}
