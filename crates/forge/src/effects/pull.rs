//! Opening or refreshing the pull request for a branch that we made.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::finding::Cause;
use patchgate_core::hint::Hint;
use patchgate_core::plan::Delivery;
use patchgate_core::target::PullLink;
use patchgate_round::effects::Opening;
use patchgate_round::report::{OPENING_MARKER, PULL_MARKER};

use crate::server::{Ensured, ForgeWriter};

/// Without its pull request nobody would see the fix, so that is a failure. The rest only warns.
pub(super) fn open(
    writer: &dyn ForgeWriter,
    mut opening: Opening,
    warnings: &mut Vec<Warning>,
) -> Result<PullLink, Failure> {
    let Delivery {
        labels, reviewers, ..
    } = &opening.delivery;
    // A person may take a label off again, so labels and reviewers are set only while this marker
    // says that the opening is not complete.
    let body = opening.pull.body.clone();
    if !labels.is_empty() || !reviewers.is_empty() {
        opening.pull.body += OPENING_MARKER;
    }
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

    let present = pull.description.body.as_deref().unwrap_or_default();
    let mut wanted = present.to_owned();
    let mut results = Vec::new();
    if present.contains(OPENING_MARKER) {
        if !labels.is_empty() {
            results.push(writer.add_labels(pull.number, labels));
        }
        if !reviewers.is_empty() {
            results.push(writer.request_reviewers(pull.number, reviewers));
        }
        // What the server will never take, such as the author as a reviewer, is not tried again.
        let is_final = |failure: &Failure| failure.is(Cause::Invalid);
        if results
            .iter()
            .all(|result| result.as_ref().err().is_none_or(is_final))
        {
            wanted = wanted.replace(OPENING_MARKER, "");
        }
    }
    // A body without our marker is somebody's own.
    if opening.was_open == Some(pull.number) && present.starts_with(PULL_MARKER) {
        wanted = body;
    }
    if wanted != present {
        results.push(writer.set_pull_body(pull.number, &wanted));
    }
    warnings.extend(
        results
            .into_iter()
            .filter_map(Result::err)
            .map(Warning::from),
    );
    Ok(pull.link())
}
