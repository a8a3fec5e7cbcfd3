//! What fits in a task. The rest stays new, and so goes into a later one.

use patchgate_core::plan::Progress;
use patchgate_core::text::count;

use super::entries::{Entry, Kind};

/// About 40,000 tokens.
const MAX_BYTES: usize = 160 << 10;
/// The plan pins each thread, and must fit in an environment variable.
const MAX_ENTRIES: usize = 100;

pub struct Selection {
    pub taken: Vec<Entry>,
    pub cut: Vec<Entry>,
}

impl Selection {
    pub fn of(mut entries: Vec<Entry>, before: &Progress) -> Self {
        // What started the round goes first, and the oldest first, so that the cursor can move on.
        entries.sort_by_key(|entry| {
            let pending = entry.stamps.iter().filter(|one| !before.cursor.covers(one));
            let oldest = pending.map(|stamp| stamp.time).min();
            (
                entry.kind != Kind::Description,
                entry.stamps.iter().all(|stamp| before.has_seen(stamp)),
                oldest.unwrap_or(i64::MAX),
            )
        });
        let mut size = 0;
        let fitting = entries.iter().take(MAX_ENTRIES).take_while(|entry| {
            size += entry.markdown.len();
            size <= MAX_BYTES
        });
        let cut = entries.split_off(fitting.count());
        entries.sort_by_key(|entry| {
            let first = entry.stamps.first();
            (
                entry.kind,
                first.map(|one| (one.time, one.id.len(), one.id.clone())),
            )
        });
        Self {
            taken: entries,
            cut,
        }
    }
}

pub fn summary(entries: &[Entry]) -> String {
    let kinds = [
        (Kind::Description, "description"),
        (Kind::EarlierAttempt, "earlier attempt"),
        (Kind::Thread, "thread"),
        (Kind::Review, "review"),
        (Kind::Comment, "comment"),
        (Kind::Check, "failed check"),
    ];
    let mut parts = Vec::new();
    for (kind, noun) in kinds {
        match entries.iter().filter(|entry| entry.kind == kind).count() {
            0 => {}
            _ if kind == Kind::Description => parts.push(format!("the {noun}")),
            number => parts.push(count(number, noun)),
        }
    }
    match parts.split_last() {
        None => "The task has no feedback.".into(),
        Some((only, [])) => format!("The task has {only}."),
        Some((last, others)) => format!("The task has {} and {last}.", others.join(", ")),
    }
}
