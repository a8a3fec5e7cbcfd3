//! The secret values that this run knows, and so masks in all that it prints.

use std::os::unix::ffi::OsStringExt;

use patchgate_core::error::UsageError;
use patchgate_core::policy::Policy;
use patchgate_core::secrets::{KnownValue, RELIABLE_LENGTH, Scanner};
use patchgate_round::variables::{COMMENT_TOKEN_VARIABLE, KEY_VARIABLE, TOKEN_VARIABLE};

use crate::output::console;

pub struct Known {
    pub values: Vec<KnownValue>,
}

impl Known {
    pub fn from_environment() -> Self {
        let values = [TOKEN_VARIABLE, COMMENT_TOKEN_VARIABLE, KEY_VARIABLE]
            .into_iter()
            .filter_map(std::env::var_os);
        Self {
            values: values.map(|value| KnownValue(value.into_vec())).collect(),
        }
    }

    /// Takes in the values of `--secret`. A name that is not one is never echoed: it may be the value.
    pub fn learn(&mut self, names: &[String]) -> Result<(), UsageError> {
        for name in names {
            let is_name = !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let Some(value) = is_name.then(|| std::env::var_os(name)).flatten() else {
                let shown = if is_name && !name.contains(char::is_lowercase) {
                    name
                } else {
                    "NAME"
                };
                return Err(UsageError::new(
                    format!("--secret {shown}: no such variable is set"),
                    "Pass the name of an environment variable, not its value.",
                ));
            };
            if value.len() < RELIABLE_LENGTH {
                let hint = "Under 8 bytes a value refuses no patch, and under 4 it is not masked. Check that the secret is set.";
                console::warning(&format!("the secret {name} is empty or very short"), hint);
            }
            self.values.push(KnownValue(value.into_vec()));
        }
        Ok(())
    }

    pub fn scanner(&self, policy: &Policy) -> Result<Scanner, UsageError> {
        Scanner::new(&self.values, policy.patterns())
    }

    /// For when there is no policy yet.
    pub fn plain_scanner(&self) -> Result<Scanner, UsageError> {
        Scanner::new(&self.values, Vec::new())
    }
}
