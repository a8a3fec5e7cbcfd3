//! Writing a comment of ours, and removing the one that held its place.

use patchgate_core::error::{Failure, Warning};
use patchgate_core::plan::IssueNumber;
use patchgate_round::effects::StatusChange;
use patchgate_round::ledger::{Ledger, Put, Stage};
use patchgate_round::run::Told;

use crate::server::Commenter;

pub(super) fn read_ledger(commenter: &dyn Commenter, on: IssueNumber) -> Result<Ledger, Failure> {
    let comments = commenter.comments(on)?;
    Ok(Ledger::read(&comments, &commenter.viewer()?.login))
}

pub(super) fn write(
    commenter: &dyn Commenter,
    change: &StatusChange,
    told: &mut Told,
    warnings: &mut Vec<Warning>,
) -> Result<(), Failure> {
    let StatusChange { on, draft, .. } = change;
    let not_posted = |failure: Failure| failure.context("the status comment was not posted");
    let ledger = match draft.record.stage {
        // That is always a new comment.
        Stage::Working => Ledger::default(),
        _ => read_ledger(commenter, *on).map_err(not_posted)?,
    };
    let put = draft.put(&ledger);
    let mut obsolete = draft.replaces(&ledger);
    match put {
        Put::Nowhere => {}
        Put::Over(id) => commenter
            .edit_comment(id, &draft.body())
            .map_err(not_posted)?,
        Put::New => {
            let last = ledger.0.last().map_or(0, |entry| entry.comment);
            let id = commenter
                .add_comment(*on, &draft.body(), last)
                .map_err(not_posted)?;
            if draft.record.stage == Stage::Working {
                // The round is on record, so it goes on if we cannot look for another.
                let now = read_ledger(commenter, *on).unwrap_or_default();
                told.is_overtaken = now.is_overtaken(&draft.record, id);
                obsolete.extend(told.is_overtaken.then_some(id));
            }
        }
    }
    told.has_commented = put != Put::Nowhere;
    told.is_reported = true;
    for id in obsolete {
        if let Err(failure) = commenter.remove_comment(id) {
            told.is_reported = false;
            warnings.push(failure.context("a comment still says \"working\"").into());
        }
    }
    Ok(())
}
