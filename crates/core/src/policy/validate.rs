//! What the types of the policy cannot check, and what a valid policy grants.

use std::collections::BTreeSet;

use super::classes::Classes;
use super::{Policy, Unlock};
use crate::error::UsageError;
use crate::{git, limits, text};

/// What can be granted beside the classes.
const FILE_KINDS: [&str; 4] = ["symlink", "submodule", "binary", "lfs"];
const SPECIAL_GRANTS: [&str; 2] = ["all", "default-branch"];
/// Not reserved, since a stored policy may have a class of this name.
const PROTECTED_BRANCH: &str = "protected-branch";

/// A wrong value, and the keys and list positions that lead to it.
pub struct InvalidValue {
    pub path: Vec<String>,
    pub error: UsageError,
}

impl InvalidValue {
    pub(super) fn new(path: &[&str], error: UsageError) -> Self {
        Self {
            path: path.iter().map(|step| step.to_string()).collect(),
            error,
        }
    }
}

impl Policy {
    pub(crate) fn validate(&self) -> Result<(), InvalidValue> {
        self.validate_classes()?;
        self.validate_globs()?;
        self.validate_grants()?;
        self.validate_logins()?;
        self.validate_trailers()?;
        check_message(&self.commit.default_message)
            .map_err(|error| InvalidValue::new(&["commit", "default-message"], error))
    }

    fn validate_classes(&self) -> Result<(), InvalidValue> {
        for (name, class) in &self.protected {
            let invalid = |cause: &str, hint: &str| {
                let error = UsageError::new(format!("the class `{name}` {cause}"), hint);
                InvalidValue::new(&["protected", name], error)
            };
            if FILE_KINDS.contains(&name.as_str()) || SPECIAL_GRANTS.contains(&name.as_str()) {
                return Err(invalid("has a reserved name", "Choose another name."));
            }
            if class.paths.is_empty() && !Classes::built_in().any(|built_in| built_in == name) {
                let nearest = text::nearest(name, Classes::built_in()).unwrap_or_default();
                let hint =
                    format!("Add `paths = [...]`, or did you mean the built-in `{nearest}`?");
                return Err(invalid("has no paths", &hint));
            }
            if class.unlock == Some(Unlock::Manifest) && name != "lockfiles" {
                let hint = "Only `lockfiles` can. Write `changed-files` or `pull-request`.";
                return Err(invalid("cannot follow a manifest", hint));
            }
            for (index, glob) in class.paths.iter().enumerate() {
                Classes::check_glob(glob).map_err(|error| {
                    InvalidValue::new(&["protected", name, "paths", &index.to_string()], error)
                })?;
            }
        }
        Ok(())
    }

    /// Without its areas, a footprint is wider. Without its tests, none is seen to be weakened.
    fn validate_globs(&self) -> Result<(), InvalidValue> {
        let tests = self.growth.tests.as_deref().unwrap_or_default();
        for (table, key, globs) in [
            ("footprint", "areas", self.footprint.areas.as_slice()),
            ("growth", "tests", tests),
        ] {
            for (index, glob) in globs.iter().enumerate() {
                glob.check_protects()
                    .map_err(|error| InvalidValue::new(&[table, key, &index.to_string()], error))?;
            }
        }
        Ok(())
    }

    fn validate_grants(&self) -> Result<(), InvalidValue> {
        let classes = Classes::built_in().chain(self.protected.keys().map(String::as_str));
        let by_path = Vec::from_iter(BTreeSet::from_iter(classes).into_iter().chain(FILE_KINDS));
        let known = [&by_path[..], &SPECIAL_GRANTS, &[PROTECTED_BRANCH]].concat();
        for (index, grant) in self.grant.iter().enumerate() {
            check_grant(grant, &known)
                .map_err(|error| InvalidValue::new(&["grant", &index.to_string()], error))?;
        }
        for grant in self.grant_for.keys() {
            check_grant(grant, &by_path)
                .map_err(|error| InvalidValue::new(&["grant-for", grant], error))?;
        }
        Ok(())
    }

    fn validate_trailers(&self) -> Result<(), InvalidValue> {
        for (index, line) in self.commit.trailers.iter().enumerate() {
            let is_free = |key: &str| !key.to_lowercase().starts_with("patchgate-");
            if !git::trailer_key(line).is_some_and(is_free)
                || line.contains(char::is_control)
                || line.trim_end().ends_with(':')
            {
                let hint = "Write `Key: value` on one line. Keys that start with `Patchgate-` are reserved.";
                let error = UsageError::new(format!("`{line}` is not a trailer"), hint);
                return Err(InvalidValue::new(
                    &["commit", "trailers", &index.to_string()],
                    error,
                ));
            }
        }
        Ok(())
    }

    fn validate_logins(&self) -> Result<(), InvalidValue> {
        for (index, glob) in self.feedback.ignore_checks.iter().enumerate() {
            if let Err(cause) = super::file::check_glob(glob) {
                let message = format!("`{glob}` is not a valid glob: {}", cause.kind());
                let error =
                    UsageError::new(message, "Write a check's name, with `*` for any text.");
                let path = ["feedback", "ignore-checks", &index.to_string()];
                return Err(InvalidValue::new(&path, error));
            }
        }
        for (index, login) in self.feedback.trust.iter().enumerate() {
            let name = login.strip_suffix("[bot]").unwrap_or(login);
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
            if name.is_empty() || !name.bytes().all(is_plain) {
                let hint = "Write one login without `@`, such as `name[bot]`. There are no patterns or teams.";
                let error = UsageError::new(format!("`{login}` is not a login"), hint);
                let path = ["feedback", "trust", &index.to_string()];
                return Err(InvalidValue::new(&path, error));
            }
        }
        Ok(())
    }

    /// Whether a class or a file kind is granted.
    pub fn grants(&self, name: &str) -> bool {
        self.grant
            .iter()
            .any(|grant| grant == name || grant == "all")
    }

    /// `all` does not cover this one.
    pub fn grants_default_branch(&self) -> bool {
        self.grant.iter().any(|grant| grant == "default-branch")
    }

    /// Nor this one.
    pub fn grants_protected_branch(&self) -> bool {
        self.grant.iter().any(|grant| grant == PROTECTED_BRANCH)
    }

    pub fn unlock(&self, class: &str) -> Unlock {
        match self.protected.get(class).and_then(|own| own.unlock) {
            Some(unlock) => unlock,
            None if class == "manifests" => Unlock::PullRequest,
            None => Unlock::Grant,
        }
    }

    pub fn patterns(&self) -> Vec<regex::bytes::Regex> {
        self.secrets
            .patterns
            .iter()
            .filter_map(|pattern| pattern.compile())
            .collect()
    }
}

fn check_grant(grant: &str, known: &[&str]) -> Result<(), UsageError> {
    if known.contains(&grant) {
        return Ok(());
    }
    let nearest = text::nearest(grant, known.iter().copied()).unwrap_or_default();
    let hint = format!(
        "Did you mean `{nearest}`? These can be granted: {}.",
        known.join(", ")
    );
    Err(UsageError::new(format!("unknown grant `{grant}`"), hint))
}

/// A message from the policy or a flag.
pub fn check_message(message: &str) -> Result<(), UsageError> {
    if message.trim().is_empty() || message.contains('\0') || message.len() > limits::MESSAGE_BYTES
    {
        return Err(UsageError::new(
            "the commit message is empty, holds NUL or is over 16 KiB",
            "Give a short message.",
        ));
    }
    Ok(())
}
