//! The commit message: that of the work that is in the patch, and not of an attempt that was undone.

use std::path::PathBuf;
use std::time::SystemTime;

use patchgate_core::error::{Result, Warning};
use patchgate_core::finding::Finding;
use patchgate_core::git::{Commit, Store, TreeId};
use patchgate_core::plan::Plan;
use patchgate_core::rules::Message;
use patchgate_core::{limits, policy, rules, text};
use patchgate_round::artifact::read_regular;

use super::likeness::{self, Likeness};

/// `$PATCHGATE_MESSAGE`, across the command and its repairs.
pub struct MessageFile {
    path: PathBuf,
    last: Option<(SystemTime, Written)>,
}

#[derive(Clone)]
pub struct Written {
    pub text: String,
    /// The work after the step that wrote it.
    pub tree: TreeId,
}

impl MessageFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, last: None }
    }

    /// `tree` is the work as it is now.
    pub fn read(&mut self, tree: TreeId) -> Option<Written> {
        let time = self
            .path
            .symlink_metadata()
            .and_then(|about| about.modified());
        if let Ok(time) = time
            && let Ok(Some(bytes)) = read_regular(&self.path, limits::MESSAGE_BYTES)
            && self.last.as_ref().is_none_or(|(last, _)| *last != time)
        {
            let text = text::decode(&bytes).0.into_owned();
            self.last = Some((time, Written { text, tree }));
        }
        let (_, written) = self.last.as_ref()?;
        (!written.text.trim().is_empty()).then(|| written.clone())
    }
}

/// What became of the change that a message was written for, best first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Kept,
    /// Its files are still changed, but none of its lines is left.
    Reworked,
    Empty,
    Undone,
}

/// The message whose change has fared best in the tree `work`. The file goes before the commits.
pub fn of_work(
    store: &mut Store,
    plan: &Plan,
    file: Option<Written>,
    commits: &[&Commit],
    work: TreeId,
) -> Option<String> {
    let base = store.commit(plan.base).ok()?.tree;
    let mut candidates = Vec::new();
    if let Some(Written { text, tree }) = file {
        // With no work at the time, it can only have been meant for what came later.
        let tree = if tree == base { work } else { tree };
        candidates.push((fate(store, base, [base, tree], &[], work), text));
    }
    let mut states = vec![base];
    states.extend(commits.iter().map(|commit| commit.tree));
    let mut subjects = Vec::new();
    for (n, commit) in commits.iter().enumerate() {
        let fate = fate(
            store,
            base,
            [states[n], commit.tree],
            &states[n + 2..],
            work,
        );
        if commit.parents.len() == 1 && !matches!(fate, Ok(Fate::Undone | Fate::Empty)) {
            subjects.extend(commit.message.lines().next());
        }
        candidates.push((fate, commit.message.clone()));
    }
    // A change that is too large to follow is taken at its word.
    let candidates = candidates
        .into_iter()
        .map(|(fate, text)| (fate.unwrap_or(Fate::Kept), text));
    let (fate, text) = candidates.min_by(|a, b| a.0.cmp(&b.0))?;
    (fate != Fate::Undone).then(|| with_subjects(&text, &subjects))
}

/// Several commits become one, whose message lists them. Its trailers stay at the end.
fn with_subjects(message: &str, subjects: &[&str]) -> String {
    if subjects.len() < 2 {
        return message.into();
    }
    let message = message.replace("\r\n", "\n");
    let (subject, body) = message
        .trim()
        .split_once("\n\n")
        .unwrap_or((message.trim(), ""));
    let list = String::from_iter(subjects.iter().map(|subject| format!("* {subject}\n")));
    format!("{subject}\n\n{list}\n{body}")
}

/// Of the change from `old` to `new`. `later` are the trees between that and `work`.
fn fate(
    store: &mut Store,
    base: TreeId,
    [old, new]: [TreeId; 2],
    later: &[TreeId],
    work: TreeId,
) -> Result<Fate> {
    if old == new {
        return Ok(Fate::Empty);
    }
    // A revert of an earlier attempt leaves its paths as they are in the base.
    if agree_on_its_paths(store, [old, new], base, new)? {
        return Ok(Fate::Undone);
    }
    if likeness::of_change(store, old, new, work)?.contains(&Likeness::Other) {
        return Ok(Fate::Kept);
    }
    for state in later.iter().chain([&work]) {
        if agree_on_its_paths(store, [old, new], old, *state)? {
            return Ok(Fate::Undone);
        }
    }
    Ok(Fate::Reworked)
}

fn agree_on_its_paths(
    store: &mut Store,
    change: [TreeId; 2],
    a: TreeId,
    b: TreeId,
) -> Result<bool> {
    // Only a path at which they differ is compared.
    Ok(likeness::compare(store, change, [a, b, b])?.is_empty())
}

/// A bad message must not cost the work. It is mended, or else gives way to the default.
pub fn choose(plan: &Plan, own: Option<String>, warnings: &mut Vec<Warning>) -> String {
    let Some(own) = own.filter(|_| plan.message.is_none()) else {
        return plan.trusted_message().to_owned();
    };
    let own = own.replace("\r\n", "\n").trim().to_owned();
    let Some(flaw) = flaw_of(plan, &own) else {
        return own;
    };
    let hint =
        "Write a message that the policy accepts to the file $PATCHGATE_MESSAGE, or in the answer.";
    let mended = rules::mended(plan, &own);
    if flaw_of(plan, &mended).is_none() {
        warnings.push(Warning::new(
            format!("the command's message was mended: {flaw}"),
            hint,
        ));
        return mended;
    }
    let message = format!("the default message is used in place of the command's: {flaw}");
    warnings.push(Warning::new(message, hint));
    plan.policy.commit.default_message.clone()
}

fn flaw_of(plan: &Plan, text: &str) -> Option<String> {
    if let Err(error) = policy::check_message(text) {
        return Some(error.message);
    }
    let message = Message {
        text: text.into(),
        from_patch: true,
    };
    let mut findings = rules::review_message(plan, &message).into_iter();
    findings
        .find(Finding::is_error)
        .map(|finding| finding.message)
}
