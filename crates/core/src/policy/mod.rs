//! The policy file: its keys, where it is read from, and its globs in compiled form.

mod classes;
mod file;
pub mod fold;
mod globs;
pub(crate) mod levels;
mod matchers;
mod parse;
mod profile;
mod source;
pub mod test_paths;
mod validate;

pub use self::classes::Classes;
pub use self::file::{Auto, Feedback, Hold, Pattern, Policy, PullRequestPaths, Resolve, Unlock};
pub use self::globs::{Glob, Globs};
pub use self::matchers::Matchers;
pub use self::source::{LoadedPolicy, PolicySource};
pub use self::validate::check_message;

/// Where the policy lives in a repository.
pub const POLICY_PATH: &str = ".github/patchgate.toml";
