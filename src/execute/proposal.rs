//! From the work tree to a patch, judged as `publish` will judge it.

use std::collections::BTreeSet;

use bstr::BString;
use bytes::Bytes;
use patchgate_core::error::{Result, Warning};
use patchgate_core::finding::Level;
use patchgate_core::git::tree::Edits;
use patchgate_core::git::{self, CommitId, TreeId, history, merge_commits};
use patchgate_core::judge::{Candidate, Judgement};
use patchgate_core::{patch, rules};
use patchgate_round::artifact::WITHHELD;
use patchgate_round::run::{Ending, Run};

use super::account::{Account, Concern};
use super::activity::Activity;
use super::capture::Context;
use super::earlier::EarlierEdits;
use super::{Session, credentials, message};

pub struct Proposal {
    /// The whole work tree, and what it took to read that.
    pub files: TreeId,
    pub context: Context,
    /// What `patch` makes of the base.
    pub fix: TreeId,
    /// Without whatever holds a credential.
    pub patch: Bytes,
    /// The whole patch, as it was judged.
    pub candidate: Candidate,
    pub run: Run,
    pub account: Account,
    /// The edits that take back the files which the policy or the user does not want.
    pub unwanted: Edits,
    pub activity: Activity,
}

impl Session<'_> {
    pub(super) fn activity(&self) -> Activity {
        Activity::read(&self.capture.git.work_tree, self.judge.plan, &self.before)
    }

    pub(super) fn proposal(&mut self) -> Result<Proposal> {
        let plan = self.judge.plan;
        let git = &self.capture.git;
        let mut activity = self.activity();
        let context = Context {
            merged: self.merged_entries(&activity).unwrap_or_default(),
            filters: self.filters(),
        };
        let snapshot = self.capture.snapshot(&context)?;
        let mut account = Account::default();
        let mut warnings = Vec::new();
        self.account_for_ignored(&mut account)?;

        let mut work = snapshot.tree;
        match (&self.earlier, self.job.earlier_edits) {
            (Some(earlier), EarlierEdits::LeaveOut) => {
                work = earlier.leave_out(&self.capture, plan.base, work, &mut account)?;
            }
            (Some(earlier), EarlierEdits::Include) => {
                warnings.extend(earlier.warning(&self.capture, plan.base, work)?);
            }
            (None, _) => {}
        }
        let changed = BTreeSet::from_iter(git.undoing(plan.base.0, work)?.into_keys());
        // A stash or a reset makes Git forget a merge whose files are all there.
        let has_merged_files =
            !context.merged.is_empty() && context.merged.keys().all(|path| changed.contains(path));
        activity.did_planned_merge |= has_merged_files;

        let store = &mut git.store()?;
        self.account_for_doubts(store, &activity, &snapshot, &changed, &mut account);
        self.account_for_leftovers(&activity, snapshot.tree, &mut account)?;
        if let Err(note) = self.answer_file.update(work) {
            account.add(Concern::UnreadableAnswer, note);
        }

        let written = self.message_file.read(work);
        let written = written.or_else(|| self.answer_file.commit_message());
        let own = message::of_work(store, plan, written, &self.own_commits(&activity), work);
        let message = message::choose(plan, own, &mut warnings);

        let unwanted = self.leave_out(work, &message, &activity, &mut account)?;
        let mut fix = git.edit(work, &unwanted)?;
        let mut patch = self.patch(fix, &message, &activity)?;
        let candidate = Candidate::new(patch.clone());
        let judgement = self.judge.judge(&mut git.store()?, &candidate);
        if !patch.is_empty() && plan.policy.levels.of(rules::SECRET) == Level::Error {
            let (tree, message) =
                self.without_credentials(fix, &message, &judgement, &mut account)?;
            if account.has(Concern::Credential) {
                fix = tree;
                patch = self.patch(fix, message, &activity)?;
            }
        }
        Ok(Proposal {
            files: snapshot.tree,
            context,
            fix,
            patch,
            candidate,
            run: Run {
                warnings: [account.notes(), warnings].concat(),
                ..Ending::of(Some(judgement)).into()
            },
            account,
            unwanted,
            activity,
        })
    }

    /// The tree and the message that are safe to upload.
    fn without_credentials<'a>(
        &'a self,
        fix: TreeId,
        mut message: &'a str,
        judgement: &Judgement,
        account: &mut Account,
    ) -> Result<(TreeId, &'a str)> {
        let plan = self.judge.plan;
        let git = &self.capture.git;
        let hint = "Remove the credential.";
        if rules::holds_credential(self.judge.scanner, message.as_bytes()) {
            message = &plan.policy.commit.default_message;
            let note = format!("the message holds a credential, and is left out of {WITHHELD}");
            account.add(Concern::Credential, Warning::new(note, hint));
        }
        let paths: BTreeSet<BString> = match judgement.review() {
            Some(review) => review
                .findings()
                .filter(|finding| finding.rule == rules::SECRET)
                .filter_map(|finding| finding.path.clone())
                .collect(),
            // The rules never ran, as for a patch over a limit. It is uploaded all the same.
            None => {
                let base = git.store()?.commit(plan.base)?.tree;
                credentials::added(git, self.judge, base, fix)?
            }
        };
        if paths.is_empty() {
            return Ok((fix, message));
        }
        for path in &paths {
            let note = format!("`{path}` adds a credential, and is left out of {WITHHELD}");
            account.add(Concern::Credential, Warning::new(note, hint));
        }
        let mut undo = git.undoing(plan.base.0, fix)?;
        undo.retain(|path, _| paths.contains(path));
        Ok((git.edit(fix, &undo)?, message))
    }

    /// The commits of the command and the repair. A gate's are not theirs, and neither is one of the
    /// branch's own that an amend or a rebase made anew.
    pub(super) fn own_commits<'a>(&self, activity: &'a Activity) -> Vec<&'a git::Commit> {
        let mut commits = Vec::from_iter(&activity.line);
        commits.retain(|commit| {
            let is_remade = activity
                .old_messages
                .iter()
                .any(|old| old == commit.message.trim());
            !is_remade && !self.gate_commits.contains(&commit.id)
        });
        commits
    }

    /// How the planned merge, as `publish` will make it, differs from the base where it is clean.
    fn merged_entries(&self, activity: &Activity) -> Result<Edits> {
        let plan = self.judge.plan;
        let was_tried = activity.did_planned_merge || activity.tried_planned_merge;
        let Some(planned) = plan.merge.filter(|_| was_tried) else {
            return Ok(Edits::new());
        };
        let store = &mut self.capture.git.store()?;
        let merged = merge_commits::merge(store, plan.base, planned)?;
        let base = store.commit(plan.base)?.tree;
        let deltas = git::diff(store, base, merged.tree)?;
        let mut edits: Edits = deltas
            .into_iter()
            .map(|delta| (delta.path, delta.new))
            .collect();
        // Git must have the blob too, as it does if its own merge came out the same.
        let repo = self.capture.git.repository()?;
        edits.retain(|path, entry| {
            let blob = entry.and_then(git::Entry::object);
            !merged.conflicts.contains(path) && blob.is_none_or(|(id, _)| repo.has(id))
        });
        Ok(edits)
    }

    pub(super) fn patch(&self, tree: TreeId, message: &str, activity: &Activity) -> Result<Bytes> {
        let plan = self.judge.plan;
        let diff = self.capture.git.diff(plan.base.0, tree)?;
        if diff.is_empty() {
            return Ok(Bytes::new());
        }
        let now = gix::date::Time::now_utc().format_or_unix(gix::date::time::format::GIT_RFC2822);
        let merges = self.merged_commit(activity);
        Ok(patch::write_mail(plan.base, merges, &plan.author(), &now, message, &diff).into())
    }

    /// The commit that the work really merges, planned or not. Whoever applies a withheld patch by
    /// hand relies on this for its parents.
    fn merged_commit(&self, activity: &Activity) -> Option<CommitId> {
        let plan = self.judge.plan;
        let Some(planned) = plan.merge.filter(|_| activity.did_planned_merge) else {
            return activity.merged;
        };
        let mut store = self.capture.git.store().ok()?;
        match history::is_ancestor(&mut store, planned, plan.base) {
            Ok(true) => None,
            Ok(false) | Err(_) => Some(planned),
        }
    }
}
