//! Which repository on a forge a checkout was cloned from.

use std::path::Path;

use patchgate_core::plan::RepoName;

pub struct ClonedFrom {
    pub host: String,
    pub repository: RepoName,
}

impl ClonedFrom {
    pub fn of(root: &Path) -> Option<Self> {
        let repo = gix::open_opts(root, gix::open::Options::isolated()).ok()?;
        let address = repo.config_snapshot().string("remote.origin.url")?;
        Self::parse(&address.to_string())
    }

    /// `SCHEME://[USER@]HOST[:PORT]/OWNER/NAME` or `[USER@]HOST:OWNER/NAME`.
    fn parse(address: &str) -> Option<Self> {
        let (authority, path) = match address.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => address.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let path = path.trim_matches('/');
        let name = path.strip_suffix(".git").unwrap_or(path);
        Some(Self {
            host: host.to_lowercase(),
            repository: RepoName::try_from(name.to_owned()).ok()?,
        })
    }
}
