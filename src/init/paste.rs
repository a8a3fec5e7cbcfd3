//! Commands for GitHub's `gh` that can be pasted as they are. It fills in `{owner}/{repo}` itself.

use patchgate_core::text::shell_word;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Without a name, the commands are for the repository of the folder in which they run.
#[derive(Clone, Copy)]
pub struct Gh<'a>(pub Option<&'a str>);

impl Gh<'_> {
    /// Makes an environment that no branch may use yet, or limits an existing one.
    pub fn limit_environment(self, environment: &str) -> String {
        format!(
            "gh api --silent -X PUT {} -F 'deployment_branch_policy[protected_branches]=false' \
             -F 'deployment_branch_policy[custom_branch_policies]=true'",
            self.route(environment, "")
        )
    }

    pub fn create_environment(self, environment: &str) -> String {
        format!("gh api --silent -X PUT {}", self.route(environment, ""))
    }

    /// Without a branch, the command asks for the default one.
    pub fn allow_branch(self, environment: &str, branch: Option<&str>) -> String {
        let ask = || format!("\"$(gh api {} --jq .default_branch)\"", self.path(""));
        format!(
            "gh api --silent {} -f name={}",
            self.route(environment, "/deployment-branch-policies"),
            branch.map_or_else(ask, shell_word)
        )
    }

    pub fn create_label(self, name: &str) -> String {
        let route = self.path("/labels");
        format!("gh api --silent {route} -f name={}", shell_word(name))
    }

    pub fn allow_pull_requests(self) -> String {
        let route = self.path("/actions/permissions/workflow");
        format!("gh api --silent -X PUT {route} -F can_approve_pull_request_reviews=true")
    }

    pub fn set_secret(self, name: &str, environment: Option<&str>) -> String {
        self.set("secret", name, environment)
    }

    pub fn set_variable(self, name: &str) -> String {
        self.set("variable", name, None)
    }

    fn set(self, kind: &str, name: &str, environment: Option<&str>) -> String {
        let mut command = format!("gh {kind} set {}", shell_word(name));
        for (flag, value) in [("--env", environment), ("--repo", self.0)] {
            if let Some(value) = value {
                command += &format!(" {flag} {}", shell_word(value));
            }
        }
        command
    }

    fn route(self, environment: &str, rest: &str) -> String {
        let name = utf8_percent_encode(environment, ESCAPED);
        self.path(&format!("/environments/{name}{rest}"))
    }

    fn path(self, rest: &str) -> String {
        let repository = self.0.unwrap_or("{owner}/{repo}");
        shell_word(&format!("repos/{repository}{rest}"))
    }
}
