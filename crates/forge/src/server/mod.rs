//! The forge's API, as one trait for each role that a token has.
//!
//! Code is handed the least role that it needs, so what only reads cannot write by mistake. The
//! calls that GitHub and Gitea share are the traits' own. [`Server::new`] chooses the rest, once.

mod addresses;
mod api;
mod commenter;
mod gitea;
mod github;
mod graphql;
mod reader;
mod reply;
pub mod settings;
mod writer;

pub use self::addresses::Addresses;
pub use self::api::Api;
pub use self::commenter::Commenter;
use self::gitea::Gitea;
use self::github::GitHub;
pub use self::reader::{ForgeReader, PullFilter};
pub use self::writer::{Ensured, ForgeWriter, SignedCommit};

/// A call can fail, but refuses nothing: the rules decide what its answer means.
type Result<T, E = patchgate_core::error::Failure> = std::result::Result<T, E>;

trait Forge: Commenter + ForgeWriter {}

impl<T: Commenter + ForgeWriter> Forge for T {}

pub struct Server {
    /// With the push token. Where there is none, the comment token may stand in, but only to read.
    push: Box<dyn Forge>,
    /// With the job's own token, if that is set.
    job: Option<Box<dyn Forge>>,
}

/// Both tokens, for reading.
#[derive(Clone, Copy)]
pub struct Readers<'a> {
    pub push: &'a dyn ForgeReader,
    /// It posts our comments, and can read checks.
    pub job: &'a dyn ForgeReader,
    pub has_push_token: bool,
    pub has_comment_token: bool,
}

impl Readers<'_> {
    /// For when the push token fails, and people should hear of that.
    pub fn without_push_token(self) -> Option<Self> {
        self.has_comment_token.then_some(Self {
            push: self.job,
            has_push_token: false,
            ..self
        })
    }
}

impl Server {
    pub fn new(push: Api, job: Option<Api>) -> Self {
        let forge = |api: Api| -> Box<dyn Forge> {
            if api.addresses.is_gitea() {
                Box::new(Gitea(api))
            } else {
                Box::new(GitHub(api))
            }
        };
        Self {
            push: forge(push),
            job: job.map(forge),
        }
    }

    pub fn reader(&self) -> &dyn ForgeReader {
        self.push.as_ref()
    }

    pub fn readers(&self) -> Readers<'_> {
        Readers {
            push: self.reader(),
            job: self.commenter(),
            has_push_token: !self.push.api().net.has_comment_token(),
            has_comment_token: self.job.is_some(),
        }
    }

    pub(crate) fn commenter(&self) -> &dyn Commenter {
        self.job.as_deref().unwrap_or(self.push.as_ref())
    }

    pub(crate) fn writer(&self) -> &dyn ForgeWriter {
        self.push.as_ref()
    }
}
