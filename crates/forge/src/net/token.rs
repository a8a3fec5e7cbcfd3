//! The push token, and the one for comments.
//!
//! One careless `{}` would put it in a public log. So it exists only as two headers that are
//! marked sensitive, in a type that has no `Display`, `Debug` or `Serialize`.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use patchgate_core::error::UsageError;

pub struct Token {
    /// Where it came from, for errors.
    pub(crate) variable: &'static str,
    basic: HeaderValue,
    bearer: HeaderValue,
}

impl Token {
    pub fn new(variable: &'static str, value: &str) -> Result<Self, UsageError> {
        let header = |text: String| {
            let mut header = HeaderValue::try_from(text).map_err(|_| {
                UsageError::new(
                    format!("{variable} holds a line break or another control character"),
                    "Store the token alone in the secret.",
                )
            })?;
            header.set_sensitive(true);
            Ok(header)
        };
        let value = value.trim();
        let pair = BASE64_STANDARD.encode(format!("x-access-token:{value}"));
        Ok(Self {
            variable,
            basic: header(format!("Basic {pair}"))?,
            bearer: header(format!("Bearer {value}"))?,
        })
    }

    /// The `Authorization` header for Git.
    pub(crate) fn basic(&self) -> HeaderValue {
        self.basic.clone()
    }

    /// The `Authorization` header for the API.
    pub(crate) fn bearer(&self) -> HeaderValue {
        self.bearer.clone()
    }
}
