//! Event payloads, and the REST and GraphQL calls. One client serves GitHub and Gitea.

mod access;
mod addresses;
mod api;
mod checks;
mod comments;
mod event;
mod gitea_reviews;
mod graphql;
mod protection;
mod pulls;
mod reply;
mod reviews;
pub mod settings;
mod signed_commit;
mod suggestions;

pub use self::addresses::Addresses;
pub use self::api::Api;
pub(crate) use self::event::Occasion;
pub use self::event::{Event, Subject, WorkflowRun};
pub(crate) use self::pulls::{Ensured, NewPull};
pub(crate) use self::signed_commit::SignedCommit;

/// A call can fail, but refuses nothing: the rules decide what its answer means.
type Result<T, E = patchgate_core::error::Failure> = std::result::Result<T, E>;
