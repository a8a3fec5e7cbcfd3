//! Bytes to a parsed patch to a new tree.
//!
//! Git skips what it does not understand, and so can apply a different patch from the one that a
//! reader sees: a second diff below a mail's signature, say. Here every byte must fit the grammar,
//! and a patch applies exactly or not at all. This is the only parser that a patch ever meets.

mod apply;
mod binary;
mod digest;
mod header;
mod hunks;
mod mail;
mod reader;
mod saved;
mod section;
mod write;
mod write_diff;

use bytes::Bytes;

pub use self::apply::apply;
pub use self::digest::PatchDigest;
use self::reader::{Reader, malformed};
use self::saved::Saved;
use self::section::Section;
pub use self::write::write_mail;
pub use self::write_diff::write_diff;
use crate::error::Stop;
use crate::finding::Finding;
use crate::git::{CommitId, FileMode, ObjectId, RepoPath, Store, tree};
use crate::limits;

/// Parsing reads nothing but the patch, so it can only refuse.
type Result<T, E = Finding> = std::result::Result<T, E>;

#[derive(Default)]
pub struct Patch {
    /// The sections of each commit of a series.
    steps: Vec<Vec<Section>>,
    /// The first commit's message.
    pub message: Option<String>,
    /// The commit that the patch claims to merge.
    pub merges: Option<CommitId>,
    /// What `base-commit:` lines claim.
    bases: Vec<String>,
    /// Cover letters and empty commits count too.
    mails: usize,
    /// The file was converted when it was saved, so only ids can confirm our reading of it.
    converted: bool,
    /// We had to mend the file in any way before we read it.
    mended: bool,
}

/// The form in which Git reads a patch as we do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitForm {
    /// For `git am`.
    Mail,
    /// For `git apply`.
    Diff,
}

impl Patch {
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let saved = Saved::decode(&bytes)?;
        let mut patch = Self {
            converted: saved.converted,
            mended: saved.text != bytes,
            ..Self::default()
        };
        let mut reader = Reader::new(&saved.text, saved.unterminated);
        reader.skip_blank_lines();
        if reader.peek().is_some_and(mail::starts_mail) {
            mail::read_series(&mut reader, &mut patch)?;
        } else if reader.peek().is_some() {
            reader.skip_prose(|_| false)?;
            if reader.peek().is_none() {
                let hint = "Give the output of `git diff --binary` or `git format-patch`.";
                return Err(malformed(1, "not a patch: no `diff --git` line").with_hint(hint));
            }
            patch.read_step(&mut reader)?;
            if reader.peek().is_some() {
                return Err(reader.unexpected());
            }
        }
        Ok(patch)
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// `None` if Git would refuse the file, or read something else in it, such as the diff that
    /// ends a cover letter.
    pub fn git_form(&self) -> Option<GitForm> {
        let mut sections = self.steps.iter().flatten();
        if self.mended || !sections.all(|section| section.header.has_prefixes) {
            return None;
        }
        match self.mails {
            0 => Some(GitForm::Diff),
            mails if mails == self.steps.len() => Some(GitForm::Mail),
            _ => None,
        }
    }

    /// Reads the sections of one commit, and the blank lines after them.
    fn read_step(&mut self, reader: &mut Reader) -> Result<()> {
        let mut sections = Vec::new();
        while reader.peek().is_some_and(section::starts_section) {
            reader.sections += 1;
            if reader.sections > limits::FILES {
                return Err(limits::over_files());
            }
            sections.push(Section::read(reader)?);
            reader.skip_blank_lines();
        }
        self.steps.push(sections);
        Ok(())
    }

    /// Fetches what applying to `base` will read, along with the paths of `also`, in shared requests.
    pub fn prefetch(
        &self,
        store: &mut Store,
        base: CommitId,
        also: Vec<(CommitId, &[u8])>,
    ) -> Result<(), Stop> {
        // Full ids save the round trip for the blobs. They are hints: the tree says what a file is.
        let headers = self
            .steps
            .first()
            .into_iter()
            .flatten()
            .map(|section| &section.header);
        let ids = headers
            .filter(|header| header.old_mode != Some(FileMode::Submodule))
            .filter_map(|header| ObjectId::from_hex(&header.ids.as_ref()?[0]).ok());
        store.likely = ids
            .filter(|id| id.kind() == base.hash_kind() && !id.is_null())
            .collect();
        tree::prefetch(
            store,
            self.paths().map(|path| (base, path.as_ref())).chain(also),
        )
    }

    /// Every path that applying reads or writes.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.steps
            .iter()
            .flatten()
            .flat_map(|section| section.header.paths())
    }
}
