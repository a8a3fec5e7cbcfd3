//! The files of the artifact that keep the work which is not in the patch.

use bytes::Bytes;
use patchgate_core::error::{Result, Warning};
use patchgate_core::git::tree::Edits;
use patchgate_core::git::{Entry, TreeId};
use patchgate_round::artifact::{ELSEWHERE, LEFT_OUT};
use patchgate_round::report::inert;

use super::account::{self, Saved};
use super::proposal::Proposal;
use super::{Session, credentials};

/// The artifact has a limit, and the fix comes first.
const MAX_SAVED_BYTES: usize = 8 << 20;

impl Session<'_> {
    /// What cannot be saved is named in `warnings`.
    pub(super) fn saved_work(
        &self,
        proposal: &Proposal,
        warnings: &mut Vec<Warning>,
    ) -> Vec<(&'static str, Bytes)> {
        let mut on_top = Edits::new();
        let mut elsewhere = Vec::new();
        for saved in proposal.account.saved() {
            match saved {
                Saved::Nowhere => {}
                Saved::OnTop(edits) => on_top.extend(edits.clone()),
                Saved::Apart { place, from, edits } => {
                    let diff = self.saved_diff(ELSEWHERE, *from, edits, warnings);
                    elsewhere.extend(format!("# In {}\n", inert::visible(place)).bytes());
                    elsewhere.extend(diff);
                }
            }
        }
        let left_out = self.saved_diff(LEFT_OUT, proposal.fix, &on_top, warnings);

        let mut files = Vec::new();
        for (name, patch) in [(LEFT_OUT, left_out), (ELSEWHERE, elsewhere)] {
            if patch.len() > MAX_SAVED_BYTES {
                warnings.push(not_saved(format!("{name} would be over 8 MiB")));
            } else if !patch.is_empty() {
                files.push((name, patch.into()));
            }
        }
        files
    }

    /// `name` is the file that the diff goes into.
    fn saved_diff(
        &self,
        name: &str,
        from: TreeId,
        edits: &Edits,
        warnings: &mut Vec<Warning>,
    ) -> Vec<u8> {
        if edits.is_empty() {
            return Vec::new();
        }
        let git = &self.capture.git;
        let mut diff = || -> Result<Vec<u8>> {
            let mut edits = edits.clone();
            let repo = git.repository()?;
            let is_large = |entry: &Option<Entry>| {
                let data = entry.and_then(|entry| repo.blob(entry.id));
                data.is_some_and(|data| data.len() > MAX_SAVED_BYTES / 2)
            };
            let large = Edits::from_iter(edits.extract_if(.., |_, entry| is_large(entry)));
            if let Some(names) = account::names(large.keys()) {
                warnings.push(not_saved(format!(
                    "files over 4 MiB are not in {name}: {names}"
                )));
            }
            let unsafe_paths = credentials::added(git, self.judge, from, git.edit(from, &edits)?)?;
            if let Some(names) = account::names(&unsafe_paths) {
                let message = format!("what holds a credential is not in {name}: {names}");
                warnings.push(not_saved(message));
            }
            edits.retain(|path, _| !unsafe_paths.contains(path));
            Ok(git.diff(from.0, git.edit(from, &edits)?)?)
        };
        diff().unwrap_or_else(|stop| {
            warnings.push(not_saved(format!("{name}: {}", stop.into_failure())));
            Vec::new()
        })
    }
}

fn not_saved(message: String) -> Warning {
    Warning::new(message, "That work is only in the checkout.")
}
