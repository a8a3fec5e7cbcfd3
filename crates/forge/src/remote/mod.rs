//! A repository behind smart HTTP, read by filtered fetches in process.
//!
//! A server, or a fork's owner, could send one object in place of another. Every object is named
//! by our own hash of it, so a wrong one is merely missing.

pub mod pack;
mod push;
mod refusal;
mod transport;
pub mod wire;

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use patchgate_core::error::{Failure, Result};
use patchgate_core::git::{
    self, Branch, CommitId, HashKind, Kind, Object, ObjectId, ObjectSource, Refs,
};
use patchgate_core::limits::Budget;
use reqwest::Url;

pub use self::push::RemoteWriter;
use self::transport::{RECEIVE, Transport, UPLOAD};
use self::wire::{Advertisement, BadReply, Request};
use crate::net::Net;
use crate::repository::Repository;

/// The filters that GitHub allows, best first. Past the last, a fetch is unfiltered.
const FILTERS: [&str; 2] = ["tree:0", "blob:none"];
/// Replies without a pack. A list of 20,000 branches takes 1.25 MB.
const MAX_LISTING: usize = 64 << 20;
const MAX_EARLY: usize = 1 << 20;
/// Servers cap a request at 10 MB.
const MAX_WANTS: usize = 50_000;

pub struct Remote {
    transport: Transport,
    advertisement: OnceCell<Advertisement>,
    filter: Cell<usize>,
    /// A commit to ask for along with the advertisement, and the reply.
    expected: Option<CommitId>,
    early: RefCell<Option<Vec<u8>>>,
}

/// What a fetch asks for, beside its wants.
#[derive(Clone, Copy)]
enum Extent {
    /// These commits, without their parents.
    Commits,
    /// The same, with all their folders.
    Folders,
    /// These trees and blobs. As in Git's own partial clone, the request has no `deepen`, which
    /// GitHub is not known to take with them.
    Contents,
    /// The commits down to this one.
    CommitsAfter(CommitId),
    /// Everything that this commit does not reach.
    AllAfter(CommitId),
}

impl Remote {
    /// `expected` is a commit that will be read, which saves a round trip.
    pub fn new(net: Arc<Net>, url: Url, expected: Option<CommitId>) -> Self {
        let (advertisement, filter, early) = Default::default();
        Self {
            transport: Transport::new(net, url),
            advertisement,
            filter,
            expected,
            early,
        }
    }

    /// Fails unless the server lets this token start a push.
    pub(crate) fn check_push_access(&self) -> Result<(), Failure> {
        let transport = &self.transport;
        transport
            .backoff()
            .retry(|| transport.run(transport.get(RECEIVE, 0)).map(drop))
    }

    /// Every object that `tip` reaches and `stop` does not.
    pub(crate) fn everything_between(
        &self,
        tip: CommitId,
        stop: CommitId,
        budget: &mut Budget,
    ) -> Result<Vec<Object>> {
        self.fetch(&[tip.0], Extent::AllAfter(stop), budget)
    }

    fn advertisement(&self) -> Result<&Advertisement, Failure> {
        if let Some(advertisement) = self.advertisement.get() {
            return Ok(advertisement);
        }
        let advertisement = self.read_advertisement()?;
        Ok(self.advertisement.get_or_init(|| advertisement))
    }

    fn read_advertisement(&self) -> Result<Advertisement, Failure> {
        let transport = &self.transport;
        transport.backoff().retry(|| {
            wire::advertisement(&transport.run(transport.get(UPLOAD, MAX_LISTING))?)
                .map_err(|reply| transport.fault(reply))
        })
    }

    /// Sends the first three requests at once, betting on a modern server. A lost bet is ignored.
    fn open_eagerly(&self, branches: &[Branch], commit: CommitId) -> Option<Refs> {
        let transport = &self.transport;
        let fetch = fetch_request(true, &[commit.0], Extent::Commits, Some(FILTERS[0]));
        let (advertisement, listing, early) = transport.run(async {
            tokio::join!(
                transport.get(UPLOAD, MAX_LISTING),
                transport.post(
                    UPLOAD,
                    list_request(branches, commit.hash_kind()),
                    MAX_LISTING
                ),
                transport.post(UPLOAD, fetch, MAX_EARLY),
            )
        });
        let advertisement = wire::advertisement(&advertisement.ok()?).ok()?;
        let advertisement = self.advertisement.get_or_init(|| advertisement);
        if !advertisement.version_2 {
            return Some(advertisement.refs.clone());
        }
        self.early
            .replace(early.ok().and_then(|body| wire::pack(&body).ok()));
        wire::refs(&listing.ok()?).ok()
    }

    /// `wants` is not empty.
    fn fetch(
        &self,
        wants: &[ObjectId],
        extent: Extent,
        budget: &mut Budget,
    ) -> Result<Vec<Object>> {
        let (server, transport) = (self.advertisement()?, &self.transport);
        let not_found = || git::not_found(wants[0], Kind::Commit).into();
        if wants[0].kind() != server.hash {
            return Err(not_found());
        }
        let mut backoff = transport.backoff();
        loop {
            let filter = match extent {
                Extent::AllAfter(_) => None,
                Extent::Folders if server.filter => FILTERS.get(self.filter.get().max(1)).copied(),
                _ if server.filter => FILTERS.get(self.filter.get()).copied(),
                _ => None,
            };
            let request = fetch_request(server.version_2, wants, extent, filter);
            let body = match transport.run(transport.post(UPLOAD, request, budget.left())) {
                Ok(body) => body,
                Err(fault) => {
                    backoff.pause(fault)?;
                    continue;
                }
            };
            budget.charge(body.len())?;
            let reply = match wire::pack(&body) {
                Ok(bytes) => {
                    drop(body);
                    return pack::read(&bytes, server.hash, budget);
                }
                Err(reply) => reply,
            };
            let says = |word| matches!(&reply, BadReply::Said(text) if text.contains(word));
            if says("not our ref") {
                return Err(not_found());
            }
            // Some servers answer a filter that they lack with nothing at all.
            if filter.is_some() && (says("filter") || body.is_empty()) {
                self.filter.set(self.filter.get() + 1);
            } else {
                backoff.pause(transport.fault(reply))?;
            }
        }
    }
}

impl ObjectSource for Remote {
    fn objects(&self, wants: &[(ObjectId, Kind)], budget: &mut Budget) -> Result<Vec<Object>> {
        let mut objects = match (self.early.take(), self.expected) {
            (Some(bytes), Some(id)) => {
                pack::read(&bytes, id.hash_kind(), budget).unwrap_or_default()
            }
            _ => Vec::new(),
        };
        let mut wants = wants.to_vec();
        wants.retain(|(id, _)| !objects.iter().any(|object| object.id == *id));
        // A blob that comes after a tree that holds it would be left out.
        wants.sort_by_key(|(_, kind)| *kind != Kind::Blob);
        let (commits, contents): (Vec<_>, _) = wants
            .into_iter()
            .partition(|(_, kind)| *kind == Kind::Commit);
        for (wants, extent) in [(commits, Extent::Commits), (contents, Extent::Contents)] {
            for batch in wants.chunks(MAX_WANTS) {
                let ids: Vec<_> = batch.iter().map(|(id, _)| *id).collect();
                match self.fetch(&ids, extent, budget) {
                    Err(stop) if stop.is_not_found() => {}
                    other => objects.extend(other?),
                }
            }
        }
        Ok(objects)
    }

    fn folders(&self, commits: &[CommitId], budget: &mut Budget) -> Result<Vec<Object>> {
        // A server without the best filter sends them along anyway.
        if !self.advertisement()?.filter || self.filter.get() > 0 {
            return Ok(Vec::new());
        }
        let ids = Vec::from_iter(commits.iter().map(|commit| commit.0));
        self.fetch(&ids, Extent::Folders, budget)
    }

    fn commits(
        &self,
        tips: &[CommitId],
        stop: CommitId,
        budget: &mut Budget,
    ) -> Result<Vec<Object>> {
        let ids: Vec<_> = tips.iter().map(|tip| tip.0).collect();
        self.fetch(&ids, Extent::CommitsAfter(stop), budget)
    }
}

impl Repository for Remote {
    fn refs(&self, branches: &[Branch]) -> Result<Refs, Failure> {
        let is_first_request = self.advertisement.get().is_none();
        if is_first_request
            && let Some(commit) = self.expected
            && let Some(refs) = self.open_eagerly(branches, commit)
        {
            return Ok(refs);
        }
        let (server, transport) = (self.advertisement()?, &self.transport);
        // Version 0 lists the refs only in its advertisement.
        match (server.version_2, is_first_request) {
            (false, true) => Ok(server.refs.clone()),
            (false, false) => Ok(self.read_advertisement()?.refs),
            (true, _) => transport.backoff().retry(|| {
                let request = list_request(branches, server.hash);
                let body = transport.run(transport.post(UPLOAD, request, MAX_LISTING))?;
                wire::refs(&body).map_err(|reply| transport.fault(reply))
            }),
        }
    }
}

fn list_request(branches: &[Branch], hash: HashKind) -> Request {
    let mut request = Request::command("ls-refs", hash);
    request.line("symrefs");
    request.line("ref-prefix HEAD");
    request.line(&format!("ref-prefix {}", git::RECORDS));
    for branch in branches.iter().chain(&Branch::usual_defaults()) {
        request.line(&format!("ref-prefix {}", branch.full_name()));
    }
    request.flush();
    request
}

fn fetch_request(
    version_2: bool,
    wants: &[ObjectId],
    extent: Extent,
    filter: Option<&str>,
) -> Request {
    let hash = wants[0].kind();
    let mut request = if version_2 {
        Request::command("fetch", hash)
    } else {
        Request::default()
    };
    let mut options = if version_2 {
        ""
    } else {
        " side-band-64k ofs-delta shallow no-progress"
    };
    for id in wants {
        request.line(&format!("want {id}{}", std::mem::take(&mut options)));
    }
    if let Extent::Commits | Extent::Folders = extent {
        request.line("deepen 1");
    }
    if version_2 {
        request.line("ofs-delta");
        request.line("no-progress");
        if let Some(filter) = filter {
            request.line(&format!("filter {filter}"));
        }
    } else {
        request.flush();
    }
    if let Extent::CommitsAfter(stop) | Extent::AllAfter(stop) = extent {
        request.line(&format!("have {stop}"));
    }
    request.line("done");
    if version_2 {
        request.flush();
    }
    request
}
