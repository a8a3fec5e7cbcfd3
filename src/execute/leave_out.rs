//! `--leave-out` and `--on-refused leave-out`: one stray file need not cost the whole fix.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use patchgate_core::error::{Result, Warning};
use patchgate_core::git::tree::Edits;
use patchgate_core::git::{self, Entry, Store, TreeId, merge_commits};
use patchgate_core::judge::{Candidate, Review};
use patchgate_core::rules;
use patchgate_round::artifact::LEFT_OUT;

use super::Session;
use super::account::{Account, Concern, Saved};
use super::activity::Activity;

/// Dropping a file can pair another with a new source, so the rest is judged again.
const MAX_PASSES: usize = 5;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum OnRefused {
    /// Leave it in the patch, which publish then refuses
    #[default]
    Keep,
    /// Drop it from the patch before the gates run
    LeaveOut,
}

impl Session<'_> {
    /// Gives the edits that take those files back.
    pub(super) fn leave_out(
        &self,
        work: TreeId,
        message: &str,
        activity: &Activity,
        account: &mut Account,
    ) -> Result<Edits> {
        let job = self.job;
        let plan = self.judge.plan;
        let git = &self.capture.git;
        if job.leave_out.is_empty() && job.on_refused == OnRefused::Keep {
            return Ok(Edits::new());
        }
        // In a merge round, a file goes back to the clean merge. A conflict has no such state.
        let store = &mut git.store()?;
        let merge = if activity.did_planned_merge {
            plan.merge
        } else {
            None
        };
        let reference = merge_commits::of_parents(store, plan.base, merge)?;
        let mut deltas = git::diff(store, reference.tree, work)?;
        deltas.retain(|delta| !reference.conflicts.contains(&delta.path));

        let mut undo = Edits::new();
        let mut kept = work;
        for _ in 0..MAX_PASSES {
            let candidate = Candidate::new(self.patch(kept, message, activity)?);
            let judgement = self.judge.judge(&mut git.store()?, &candidate);
            let left = deltas
                .iter()
                .map(|delta| &delta.path)
                .filter(|path| !undo.contains_key(*path));
            let dropped = self.to_drop(&left.collect(), judgement.review());
            if dropped.is_empty() {
                break;
            }
            for delta in &deltas {
                let Some(reason) = dropped.get(&delta.path) else {
                    continue;
                };
                self.hand_to_git(store, delta.old, merge.is_some())?;
                undo.insert(delta.path.clone(), delta.old);
                let note = Warning::new(
                    format!("`{}` is left out, {reason}", delta.path),
                    format!("Its change is in {LEFT_OUT}, which applies on top of the fix."),
                );
                let change = Edits::from([(delta.path.clone(), delta.new)]);
                account.add_saved(Concern::Unwanted, note, Saved::OnTop(change));
            }
            kept = git.edit(work, &undo)?;
        }
        Ok(undo)
    }

    /// Those of `changed` that must go, each with the reason.
    fn to_drop(
        &self,
        changed: &BTreeSet<&BString>,
        review: Option<&Review>,
    ) -> BTreeMap<BString, String> {
        let mut dropped = BTreeMap::new();
        for path in changed
            .iter()
            .filter(|path| self.job.leave_out.matches(path))
        {
            dropped.insert((*path).clone(), "as asked".to_owned());
        }
        for finding in review.iter().flat_map(|review| review.findings()) {
            if let Some(path) = &finding.path
                && self.job.on_refused == OnRefused::LeaveOut
                && finding.is_error()
                && rules::OF_WHOLE_FILES.contains(&finding.rule)
            {
                // A bad name can be a folder's.
                let folder = [path, &b"/"[..]].concat();
                let below = changed.range::<&BString, _>(path..);
                let below = below.take_while(|other| other.starts_with(path));
                for file in below.filter(|other| **other == path || other.starts_with(&folder)) {
                    let reason = format!("since `{}` refuses it", finding.rule);
                    dropped.entry((*file).clone()).or_insert(reason);
                }
            }
        }
        // Half of a rename would lose the file, or copy it. So both ends go, or neither.
        for file in review.iter().flat_map(|review| &review.files) {
            let Some(source) = &file.old_path else {
                continue;
            };
            let ends = [source, &file.path];
            let reason = ends.iter().find_map(|end| dropped.get(*end)).cloned();
            for end in ends {
                match &reason {
                    Some(reason) if ends.iter().all(|end| changed.contains(end)) => {
                        dropped.insert(end.clone(), reason.clone())
                    }
                    _ => dropped.remove(end),
                };
            }
        }
        dropped
    }

    /// Git may lack a blob that our own merge made.
    fn hand_to_git(&self, store: &mut Store, entry: Option<Entry>, is_merge: bool) -> Result<()> {
        if is_merge && let Some((id, _)) = entry.and_then(Entry::object) {
            self.capture.git.write_blob(&store.blob(id)?)?;
        }
        Ok(())
    }
}
