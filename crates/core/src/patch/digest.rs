//! The name of a patch.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::git::ObjectId;
use crate::text;

/// The SHA-256 of a patch file, as in our commits' trailer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct PatchDigest([u8; 32]);

impl PatchDigest {
    pub fn of(patch: &[u8]) -> Self {
        Self(Sha256::digest(patch).into())
    }
}

/// Only a whole digest counts: a patch whose digest starts like another's is easily made.
impl TryFrom<String> for PatchDigest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let id = ObjectId::from_hex(text.trim_start_matches("sha256:").as_bytes()).ok();
        id.and_then(|id| id.as_bytes().try_into().ok())
            .map(Self)
            .ok_or_else(|| "write the patch's whole digest, which has 64 hex digits".into())
    }
}

impl fmt::Display for PatchDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::hex(&self.0))
    }
}

impl Serialize for PatchDigest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
