//! The one account of the work that is not in the patch.
//!
//! A patch that lacks some of the work, or is empty because all of it is elsewhere, would pass for
//! a finished fix. So whatever keeps something out adds an item here, and the verdict, the repair's
//! feedback and the report are all made from this list.

use std::collections::BTreeMap;

use bstr::BString;
use patchgate_core::error::Warning;
use patchgate_core::git::TreeId;
use patchgate_core::git::tree::Edits;

/// Of each concern.
const MAX_NOTES: usize = 100;
/// In one note.
const MAX_NAMES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Concern {
    /// A file or the message holds a credential.
    Credential,
    /// The patch would misstate the work, as by flattening a merge or losing half of a move.
    Misstated,
    /// The work is in a stash, a side branch or another work tree.
    Elsewhere,
    /// The answer cannot be read, and might say that the work is not finished.
    UnreadableAnswer,
    /// The policy refuses the file, or `--leave-out` names it.
    Unwanted,
    /// A new source file that Git ignores. The gates see it, so they prove nothing of the patch.
    Ignored,
    /// No patch can have it, and the rest is a fix all the same, as with a nested repository.
    NotCarried,
}

impl Concern {
    fn withholds(self) -> bool {
        !matches!(self, Self::Unwanted | Self::Ignored | Self::NotCarried)
    }
}

/// How the artifact keeps an item's work.
pub enum Saved {
    Nowhere,
    /// As edits on top of the fix.
    OnTop(Edits),
    /// As edits of the tree that it was made on.
    Apart {
        place: String,
        from: TreeId,
        edits: Edits,
    },
}

struct Item {
    concern: Concern,
    /// Its hint tells a repair what to do.
    note: Warning,
    saved: Saved,
}

#[derive(Default)]
pub struct Account(Vec<Item>);

impl Account {
    pub fn add(&mut self, concern: Concern, note: Warning) {
        self.add_saved(concern, note, Saved::Nowhere);
    }

    pub fn add_saved(&mut self, concern: Concern, note: Warning, saved: Saved) {
        self.0.push(Item {
            concern,
            note,
            saved,
        });
    }

    pub fn has(&self, concern: Concern) -> bool {
        self.0.iter().any(|item| item.concern == concern)
    }

    pub fn has_only(&self, concern: Concern) -> bool {
        self.0.iter().all(|item| item.concern == concern)
    }

    /// Whether a patch with this account may not be offered.
    pub fn withholds_a_patch(&self) -> bool {
        self.0.iter().any(|item| item.concern.withholds())
    }

    /// Whether an empty patch means that there was nothing to do. A formatter has no task, and is
    /// done when only files that nobody wants from it are left.
    pub fn allows_no_change(&self, has_task: bool) -> bool {
        if has_task {
            self.0.is_empty()
        } else {
            self.has_only(Concern::Unwanted)
        }
    }

    pub fn saved(&self) -> impl Iterator<Item = &Saved> {
        self.0.iter().map(|item| &item.saved)
    }

    /// The gravest first.
    pub fn notes(&self) -> Vec<Warning> {
        let mut by_concern: BTreeMap<Concern, Vec<&Warning>> = BTreeMap::new();
        for item in &self.0 {
            by_concern.entry(item.concern).or_default().push(&item.note);
        }
        let mut notes = Vec::new();
        for all in by_concern.into_values() {
            notes.extend(all.iter().copied().take(MAX_NOTES).cloned());
            if let Some(next) = all.get(MAX_NOTES) {
                let message = format!("{} more are left out", all.len() - MAX_NOTES);
                notes.push(Warning::new(message, next.hint.clone()));
            }
        }
        notes
    }
}

/// Some of `paths`, for a note. `None` if there are none.
pub fn names<'a>(paths: impl IntoIterator<Item = &'a BString>) -> Option<String> {
    let mut paths = paths.into_iter();
    let named = paths.by_ref().take(MAX_NAMES);
    let named: Vec<_> = named.map(|path| format!("`{path}`")).collect();
    match (named.len(), paths.count()) {
        (0, _) => None,
        (_, 0) => Some(named.join(", ")),
        (_, more) => Some(format!("{} and {more} more", named.join(", "))),
    }
}
