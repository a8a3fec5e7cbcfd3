//! The variables that hold the trusted jobs' credentials. `execute` refuses to start beside one.

pub const TOKEN_VARIABLE: &str = "PATCHGATE_TOKEN";
pub const COMMENT_TOKEN_VARIABLE: &str = "PATCHGATE_COMMENT_TOKEN";
pub const KEY_VARIABLE: &str = "PATCHGATE_SIGNING_KEY";
