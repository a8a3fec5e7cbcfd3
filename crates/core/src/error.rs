//! The ways in which something goes wrong. Each names its cause and the next step.
//!
//! | Type | Means | Ends in |
//! |---|---|---|
//! | [`UsageError`] | Wrong flags, or a bad policy or plan | Exit code 2, and no outcome |
//! | [`Finding`] | The change or its target breaks a rule | `refused` or `stale` |
//! | [`Failure`] | The network, a server, the token or the disk | `failed` |
//! | [`Warning`] | Worth knowing | Nothing |

use std::fmt::{self, Display};

use bstr::ByteSlice;

use crate::finding::{Cause, Finding};
use crate::hint::Hint;

pub type Result<T, E = Stop> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct UsageError {
    pub message: String,
    pub hint: String,
}

impl UsageError {
    pub fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            hint: hint.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    pub hint: Hint,
    pub cause: Option<Cause>,
}

impl Failure {
    pub fn new(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self {
            message: message.into(),
            hint: hint.into(),
            cause: None,
        }
    }

    pub fn not_found(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self::new(message, hint).because(Cause::NotFound)
    }

    pub fn because(self, cause: Cause) -> Self {
        Self {
            cause: Some(cause),
            ..self
        }
    }

    pub fn is(&self, cause: Cause) -> bool {
        self.cause == Some(cause)
    }

    /// A file operation that went wrong; `action` completes "cannot …".
    pub fn io(action: impl Display, cause: &dyn std::error::Error) -> Self {
        Self::new(
            format!("cannot {action}: {}", causes(cause)),
            "Check the path, its permissions and the free disk space, then run again.",
        )
    }

    /// Puts `context` before the cause.
    pub fn context(self, context: impl Display) -> Self {
        Self {
            message: format!("{context}: {}", self.message),
            ..self
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

#[derive(Clone, Debug)]
pub struct Warning {
    pub message: String,
    pub hint: Hint,
}

impl Warning {
    pub fn new(message: impl Into<String>, hint: impl Into<Hint>) -> Self {
        Self {
            message: message.into(),
            hint: hint.into(),
        }
    }
}

/// For a step that is optional, so that its failure changes no outcome.
impl From<Failure> for Warning {
    fn from(failure: Failure) -> Self {
        Self::new(failure.message, failure.hint)
    }
}

/// Why a run cannot go on. Unlike wrong usage, this is an outcome and is reported as one.
#[derive(Clone, Debug)]
pub enum Stop {
    Refused(Vec<Finding>),
    Failed(Failure),
}

impl Stop {
    pub fn is_not_found(&self) -> bool {
        self.cause() == Some(Cause::NotFound)
    }

    /// Several findings have no one cause.
    pub fn cause(&self) -> Option<Cause> {
        match self {
            Self::Failed(failure) => failure.cause,
            Self::Refused(findings) => match &findings[..] {
                [only] => only.cause,
                _ => None,
            },
        }
    }

    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Refused(findings) => findings,
            Self::Failed(_) => &[],
        }
    }

    /// Names the file that this is about.
    pub fn at(self, path: &[u8]) -> Self {
        match self {
            Self::Refused(findings) => {
                Self::Refused(findings.into_iter().map(|found| found.at(path)).collect())
            }
            Self::Failed(failure) => Self::Failed(failure.context(path.as_bstr())),
        }
    }

    /// For a step that judges nothing, where even a limit is only a reason to fail.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Failed(failure) => failure,
            Self::Refused(findings) => {
                let (messages, hints): (Vec<_>, Vec<_>) = findings
                    .into_iter()
                    .map(|finding| (finding.message, finding.hint))
                    .unzip();
                let hint = hints.into_iter().reduce(Hint::then);
                Failure::new(messages.join("; "), hint.unwrap_or(Hint::new("")))
            }
        }
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Refused(vec![finding])
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// For the steps before a run, which read the user's settings as well as the repository.
#[derive(Clone, Debug)]
pub enum Error {
    Usage(UsageError),
    Stop(Stop),
}

impl From<UsageError> for Error {
    fn from(error: UsageError) -> Self {
        Self::Usage(error)
    }
}

impl<T: Into<Stop>> From<T> for Error {
    fn from(stop: T) -> Self {
        Self::Stop(stop.into())
    }
}

/// An error and its sources on one line; the last source is usually the one that helps.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    let mut next = error.source();
    while let Some(source) = next {
        let part = source.to_string();
        if !text.contains(&part) {
            text = format!("{text}: {part}");
        }
        next = source.source();
    }
    text
}
