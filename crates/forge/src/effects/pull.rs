//! Opening or refreshing the pull request for a branch that we made.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::hint::Hint;
use patchgate_core::plan::Delivery;
use patchgate_core::target::PullLink;
use patchgate_round::effects::Opening;
use patchgate_round::report::PULL_MARKER;

use crate::server::{Ensured, ForgeWriter};

/// Without its pull request nobody would see the fix, so that is a failure. The rest only warns.
pub(super) fn open(
    writer: &dyn ForgeWriter,
    opening: Opening,
    warnings: &mut Vec<Warning>,
) -> Result<PullLink, Failure> {
    let Ensured { pull, is_new } = writer.ensure_pull(&opening.pull).map_err(|failure| {
        failure.context("the branch is pushed, but its pull request could not be opened")
    })?;
    if !pull.is_open() {
        return Ok(pull.link());
    }
    if is_new && opening.pull.draft && pull.draft == Some(false) {
        let message = "drafts are not offered here, so the pull request is an ordinary one";
        warnings.push(Warning::new(
            message,
            Hint::new("Remove ").flag("draft", "").text("."),
        ));
    }
    let Delivery {
        labels, reviewers, ..
    } = &opening.delivery;
    let mut results = Vec::new();
    if !labels.is_empty() {
        results.push(writer.add_labels(pull.number, labels));
    }
    let body = pull.description.body.as_deref().unwrap_or_default();
    if opening.was_open == Some(pull.number) {
        // A body without our marker is somebody's own.
        if body.starts_with(PULL_MARKER) && body != opening.pull.body {
            results.push(writer.set_pull_body(pull.number, &opening.pull.body));
        }
    } else if !reviewers.is_empty() {
        results.push(writer.request_reviewers(pull.number, reviewers));
    }
    warnings.extend(
        results
            .into_iter()
            .filter_map(Result::err)
            .map(Warning::from),
    );
    Ok(pull.link())
}
