//! A held or refused change as text, for whoever is asked to approve it.
//!
//! It is made from the judged trees. The patch's own text could show something else.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};

use crate::change::{Change, FileChange, Side};
use crate::git::{FileMode, hunks, lines};

/// More than a comment shows.
const MAX_BYTES: usize = 64 << 10;
const MAX_COMPARED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct ShownDiff {
    pub text: String,
    /// Some of the change is not in `text`.
    pub is_partial: bool,
}

impl ShownDiff {
    /// The files in `first` lead, so that a cut spares them.
    pub(super) fn of(change: &Change, first: &BTreeSet<&BString>) -> Self {
        let mut files = Vec::from_iter(&change.files);
        files.sort_by_key(|file| !first.contains(&file.path));
        let mut shown = Self::default();
        let mut compared = 0;
        for file in files {
            if shown.text.len() > MAX_BYTES || compared > MAX_COMPARED_BYTES {
                shown.is_partial = true;
                break;
            }
            shown.add(file);
            compared += (file.old_data().len() + file.new_data().len()).min(hunks::MAX_BYTES);
        }
        shown
    }

    fn add(&mut self, file: &FileChange) {
        let old_path = file.moved_from.as_ref().unwrap_or(&file.path);
        let mode = |side: &Option<Side>| side.as_ref().map(|side| side.entry.mode);
        let is_retyped = file.old.is_some() && mode(&file.old) != mode(&file.new);
        for (mark, path, side) in [("---", old_path, &file.old), ("+++", &file.path, &file.new)] {
            // Escaped, or a line break in a name could forge the lines of another file.
            let path = path.as_bstr().escape_bytes();
            self.text += &match side.as_ref().map(|side| side.entry) {
                None => format!("{mark} /dev/null\n"),
                Some(entry) if entry.mode == FileMode::Submodule => {
                    format!("{mark} {path} (submodule at {})\n", entry.id)
                }
                Some(entry) if entry.mode == FileMode::File && !is_retyped => {
                    format!("{mark} {path}\n")
                }
                Some(entry) => format!("{mark} {path} (mode {})\n", entry.mode),
            };
        }
        let (old, new) = (file.old_data(), file.new_data());
        if old == new {
            return;
        }
        let is_shown = |data: &[u8]| data.len() <= hunks::MAX_BYTES && !lines::is_binary(data);
        match (old.to_str(), new.to_str()) {
            (Ok(old_text), Ok(new_text)) if is_shown(old) && is_shown(new) => {
                self.text += &hunks::unified(old_text, new_text);
            }
            _ => {
                self.text += &format!("[not shown: {} bytes become {}]\n", old.len(), new.len());
                self.is_partial = true;
            }
        }
    }
}
