//! What a rule finds.

use std::fmt;

use bstr::BString;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hint::Hint;

/// A rule's name, as in the JSON and under `[levels]`.
///
/// Those below are checked on the way to a change or to the branch. The rules that read a change
/// have theirs in `rules/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct RuleId(pub &'static str);

impl RuleId {
    pub const TARGET: Self = Self("target");
    pub const MALFORMED_PATCH: Self = Self("malformed-patch");
    pub const BASE_MISMATCH: Self = Self("base-mismatch");
    pub const UNSAFE_PATH: Self = Self("unsafe-path");
    pub const LIMIT: Self = Self("limit");
    pub const LEASE: Self = Self("lease");
    pub const APPROVAL: Self = Self("approval");

    /// What reading and applying a patch can break.
    pub const OF_APPLYING: [Self; 4] = [
        Self::MALFORMED_PATCH,
        Self::BASE_MISMATCH,
        Self::UNSAFE_PATH,
        Self::LIMIT,
    ];
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Error,
    Warn,
    Off,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub level: Level,
    /// As it is in the tree, which need not be UTF-8.
    pub path: Option<BString>,
    pub message: String,
    pub hint: Hint,
    pub permit: Option<Box<Permit>>,
    pub cause: Option<Cause>,
}

/// Why a run stopped, where that changes what happens next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Merged,
    /// The pull request was closed, or its branch or fork was deleted.
    Closed,
    /// The pull request is in the merge queue.
    Queued,
    HeadMoved,
    /// A branch that we would make or replace is somebody else's.
    NameTaken,
    /// This token may not push there.
    Denied,
    /// The server shows this token no such repository.
    Hidden,
    /// The repository or the server does not have what was asked for.
    NotFound,
    /// The API does not take the request's content.
    Invalid,
}

/// The line of the policy that would let a finding pass.
#[derive(Clone, Debug)]
pub struct Permit {
    /// The class, file kind or budget, if the rule has several.
    pub cause: Option<String>,
    pub table: &'static str,
    pub key: String,
    pub value: toml::Value,
}

impl Permit {
    pub fn new(table: &'static str, key: &str, value: impl Into<toml::Value>) -> Self {
        Self {
            cause: None,
            table,
            key: key.into(),
            value: value.into(),
        }
    }

    /// For a key that names the cause.
    pub fn named(table: &'static str, key: &str, value: impl Into<toml::Value>) -> Self {
        Self {
            cause: Some(key.into()),
            ..Self::new(table, key, value)
        }
    }

    /// As `KEY = VALUE`.
    pub fn line(&self) -> String {
        let table = toml::Table::from_iter([(self.key.clone(), self.value.clone())]);
        table.to_string().trim_end().to_owned()
    }
}

impl fmt::Display for Permit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` under [{}] in the policy", self.line(), self.table)
    }
}

impl Finding {
    pub fn new(rule: RuleId, message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self {
            rule,
            level: Level::Error,
            path: None,
            message: message.into(),
            hint: hint.into(),
            permit: None,
            cause: None,
        }
    }

    /// A branch or pull request that must not be written to.
    pub fn target(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(RuleId::TARGET, message, hint)
    }

    /// The branch is not where it was pinned.
    pub fn lease(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(RuleId::LEASE, message, hint).because(Cause::HeadMoved)
    }

    pub fn name_taken(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(RuleId::LEASE, message, hint).because(Cause::NameTaken)
    }

    pub fn because(self, cause: Cause) -> Self {
        Self {
            cause: Some(cause),
            ..self
        }
    }

    pub fn limit(message: impl Into<String>) -> Self {
        let hint = "This limit is fixed. Split the change, or commit it by hand.";
        Self::new(RuleId::LIMIT, message, hint)
    }

    pub fn history_limit(message: &str) -> Self {
        let hint = "This limit is fixed. Rebase the branch on its base, and squash its commits.";
        Self::new(RuleId::LIMIT, message, hint)
    }

    pub fn at(self, path: impl AsRef<[u8]>) -> Self {
        Self {
            path: Some(path.as_ref().into()),
            ..self
        }
    }

    pub fn with_hint(self, hint: &str) -> Self {
        Self {
            hint: hint.into(),
            ..self
        }
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }
}
