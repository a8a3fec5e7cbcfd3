//! Applying a patch to a tree in memory, all or nothing.

use bstr::ByteSlice;
use bytes::Bytes;
use foldhash::HashSet;

use super::reader::malformed;
use super::section::{Body, Section};
use super::{Patch, hunks};
use crate::error::{Result, Stop};
use crate::finding::{Finding, RuleId};
use crate::git::tree::{self, Edits};
use crate::git::{self, CommitId, Entry, FileMode, Kind, ObjectId, RepoPath, Store, TreeId};
use crate::limits;

const REBASE: &str = "The patch was made against another commit, or was edited. Make it again on the base, as with `git diff --binary BASE`.";
const SUBPROJECT: &str = "Subproject commit ";
/// More mismatches than this say nothing new.
const MAX_MISMATCHES: usize = 50;

/// The tree that `patch` makes of the commit `base`, or every reason why it does not apply.
pub fn apply(store: &mut Store, base: CommitId, patch: &Patch) -> Result<TreeId> {
    if let Some(other) = patch
        .bases
        .iter()
        .find(|claimed| **claimed != base.to_string())
    {
        let other: String = other.chars().take(64).collect();
        let message = format!("the patch was made on {other}, but the base is {base}");
        let hint = "Run the job again on the pinned base, or pass the commit that the patch names as --base.";
        return Err(Finding::new(RuleId::BASE_MISMATCH, message, hint).into());
    }
    patch.prefetch(store, base, Vec::new())?;
    let root = store.commit(base)?.tree;
    let mut work = Work {
        store,
        root,
        edits: Edits::new(),
        converted: patch.converted,
    };
    for step in &patch.steps {
        work.step(step)?;
    }
    let edited = tree::edit(work.store, root, &work.edits)?;
    if edited.clashes.is_empty() {
        return Ok(edited.tree);
    }
    let clash = Finding::new(
        RuleId::BASE_MISMATCH,
        "this would be both a file and a folder",
        REBASE,
    );
    let paths = edited.clashes.iter().take(MAX_MISMATCHES);
    Err(Stop::Refused(
        paths.map(|path| clash.clone().at(path)).collect(),
    ))
}

struct Work<'a> {
    store: &'a mut Store,
    root: TreeId,
    edits: Edits,
    converted: bool,
}

impl Work<'_> {
    fn leaf(&mut self, path: &RepoPath) -> Result<Option<Entry>> {
        match self.edits.get(path.as_bstr()) {
            Some(entry) => Ok(*entry),
            None => Ok(tree::lookup(self.store, self.root, path.as_ref())?
                .filter(|entry| !entry.is_folder())),
        }
    }

    /// One commit: read every source, then remove, then create. That is what lets two files swap.
    fn step(&mut self, sections: &[Section]) -> Result<()> {
        let mut findings = Vec::new();
        let mut results = Vec::new();
        let mut consumed = HashSet::default();
        let mut written = HashSet::default();
        for section in sections {
            let header = &section.header;
            let consumed_twice = !header.copy
                && header
                    .source
                    .as_ref()
                    .is_some_and(|path| !consumed.insert(path));
            let written_twice = header
                .target
                .as_ref()
                .is_some_and(|path| !written.insert(path));
            let mut result = if consumed_twice || written_twice {
                Err(malformed(section.line, "a second section for the same path").into())
            } else {
                self.section(section)
            };
            if let Some(path) = header.paths().next() {
                result = result.map_err(|stop| stop.at(path.as_ref()));
            }
            match result {
                Ok(entry) => {
                    results.extend(header.target.as_ref().map(|path| (section, path, entry)))
                }
                Err(Stop::Refused(found)) => {
                    // After a mismatch the other files can still be tried, to report them all.
                    let can_go_on = found
                        .iter()
                        .all(|found| found.rule == RuleId::BASE_MISMATCH);
                    findings.extend(found);
                    if !can_go_on || findings.len() > MAX_MISMATCHES {
                        return Err(Stop::Refused(findings));
                    }
                }
                Err(failed) => return Err(failed),
            }
        }
        self.edits.extend(
            consumed
                .into_iter()
                .map(|path| (path.as_bstr().into(), None)),
        );
        for (section, path, entry) in results {
            if self.leaf(path)?.is_some() && findings.len() < MAX_MISMATCHES {
                let hint = "Make the patch on the base, and without -B.";
                findings.push(
                    mismatch(section, "the file exists already")
                        .at(path)
                        .with_hint(hint),
                );
            }
            self.edits.insert(path.as_bstr().into(), entry);
        }
        if findings.is_empty() {
            Ok(())
        } else {
            Err(Stop::Refused(findings))
        }
    }

    fn section(&mut self, section: &Section) -> Result<Option<Entry>> {
        let header = &section.header;
        let old = match &header.source {
            Some(path) => Some(
                self.leaf(path)?
                    .ok_or_else(|| mismatch(section, "the base has no such file"))?,
            ),
            None => None,
        };
        if let Some(old) = old
            && let Some(claimed) = header.old_mode
            && old.mode != claimed
        {
            return Err(mismatch(
                section,
                &format!("the base has mode {}, not {claimed}", old.mode),
            )
            .into());
        }
        if header
            .ids
            .as_ref()
            .is_some_and(|[claimed, _]| !is_id(claimed, old.map(|entry| entry.id)))
        {
            return Err(mismatch(
                section,
                "the file in the base is not the one that the `index` line names",
            )
            .into());
        }
        // The type comes from the base, so that a symlink cannot be edited as if it were a file.
        let mode = header
            .new_mode
            .or(old.map(|entry| entry.mode))
            .unwrap_or(FileMode::File);
        if let Some(path) = &header.target
            && mode == FileMode::Symlink
        {
            git::check_symlink_name(path)?;
        }
        let before = match old {
            None => Bytes::new(),
            Some(old) if mode == FileMode::Submodule => format!("{SUBPROJECT}{}\n", old.id).into(),
            Some(old) => self.store.blob(old.id)?,
        };
        let id = match &section.body {
            Body::Text(hunks) if hunks.is_empty() && old.is_some() && header.target.is_some() => {
                old.map(|entry| entry.id)
            }
            Body::Text(hunks) => {
                if (self.converted || section.ended_short) && header.ids.is_none() {
                    let hint = "Write it with `git diff --output=FILE`, which keeps the bytes and the `index` lines.";
                    let cause = "the patch was converted (CRLF, UTF-16) or lost its last newline, and has no `index` line to confirm it";
                    return Err(malformed(section.line, cause).with_hint(hint).into());
                }
                let first = self.text(section, hunks, &before, mode, b"\n");
                // A conversion leaves lines that already ended in CRLF alone, so undoing it took their CR.
                match first {
                    Err(_) if self.converted => self
                        .text(section, hunks, &before, mode, b"\r\n")
                        .or(first)?,
                    _ => first?,
                }
            }
            Body::Binary(binary) => {
                let after = binary.apply(&before, &mut self.store.budget)?;
                self.result(section, after, mode)?
            }
        };
        Ok(id.map(|id| Entry { mode, id }))
    }

    fn text(
        &mut self,
        section: &Section,
        hunks: &[hunks::Hunk],
        before: &[u8],
        mode: FileMode,
        newline: &[u8],
    ) -> Result<Option<ObjectId>> {
        let after = hunks::apply(hunks, before, newline);
        let after = after.map_err(|line| {
            mismatch(
                section,
                &format!("a hunk does not match the base at the file's line {line}"),
            )
        })?;
        limits::check_file_size(after.len())?;
        self.store.budget.charge_object(after.len())?;
        self.result(section, after, mode)
    }

    /// Stores the new content, which is always hashed and never taken on the patch's word.
    fn result(
        &mut self,
        section: &Section,
        mut after: Vec<u8>,
        mode: FileMode,
    ) -> Result<Option<ObjectId>> {
        let id = if section.header.target.is_none() {
            if !after.is_empty() {
                let hint = "Make the patch on the base, with --binary and without -D.";
                let finding = mismatch(section, "the removal does not show the whole file");
                return Err(finding.with_hint(hint).into());
            }
            None
        } else if mode == FileMode::Submodule {
            let id = after
                .strip_prefix(SUBPROJECT.as_bytes())
                .and_then(|rest| ObjectId::from_hex(rest.trim_end()).ok());
            let id = id.filter(|id| id.kind() == self.store.hash && !id.is_null());
            Some(id.ok_or_else(|| {
                malformed(
                    section.line,
                    "a submodule entry that is not one commit id; it may have uncommitted edits",
                )
            })?)
        } else {
            after.shrink_to_fit();
            Some(self.store.add(Kind::Blob, after)?)
        };
        if section
            .header
            .ids
            .as_ref()
            .is_some_and(|[_, claimed]| !is_id(claimed, id))
        {
            return Err(mismatch(
                section,
                "the result is not the one that the `index` line names; the patch is cut short, edited or converted").into());
        }
        Ok(id)
    }
}

/// Whether `prefix` starts `id`. An absent file's id is all zeros.
fn is_id(prefix: &[u8], id: Option<ObjectId>) -> bool {
    id.map_or(prefix.iter().all(|digit| *digit == b'0'), |id| {
        id.to_string().as_bytes().starts_with(prefix)
    })
}

fn mismatch(section: &Section, cause: &str) -> Finding {
    Finding::new(
        RuleId::BASE_MISMATCH,
        format!("line {}: {cause}", section.line),
        REBASE,
    )
}
