//! Reading the artifact, given what the Action knows of its download.

use std::path::Path;

use patchgate_core::error::{Failure, Result};
use patchgate_round::artifact::Artifact;

use crate::files;

/// Between `action/run.sh` and the binary alone.
const VARIABLE: &str = "PATCHGATE_DOWNLOAD";

pub fn read(path: &Path) -> Result<Artifact> {
    let (cause, hint) = match files::variable(VARIABLE).as_deref() {
        Some("absent") => (
            "it was never uploaded, or has expired",
            "See whether the execute job got as far as its upload, and has the same `artifact-name`.",
        ),
        Some("failed") => (
            "its download failed",
            "Nothing is lost: re-run this job. For another run's artifact, it needs `actions: read`.",
        ),
        Some("damaged") => (
            "its download broke off, or its digest is wrong",
            "What arrived was not used. Re-run this job.",
        ),
        _ => return Artifact::read(path),
    };
    Err(Failure::new(format!("cannot read the artifact: {cause}"), hint).into())
}
