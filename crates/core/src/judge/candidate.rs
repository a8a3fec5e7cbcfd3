//! The bytes that the untrusted job offers, hashed and parsed once.

use bytes::Bytes;

use crate::finding::Finding;
use crate::patch::{Patch, PatchDigest};

pub struct Candidate {
    pub digest: PatchDigest,
    pub size: usize,
    pub patch: Result<Patch, Finding>,
}

impl Candidate {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self {
            digest: PatchDigest::of(&bytes),
            size: bytes.len(),
            patch: Patch::parse(bytes),
        }
    }
}
