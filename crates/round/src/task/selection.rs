//! What fits in a task. No feedback is cut short: the rest stays owed, and goes into a later one.

use patchgate_core::text::count;

use super::entries::{Entry, Kind};
use crate::ledger::{Item, Situation};

/// About 40,000 tokens.
const MAX_BYTES: usize = 160 << 10;
/// With these two, the plan fits in an environment variable and the record in a comment.
const MAX_ENTRIES: usize = 100;
const MAX_ITEMS: usize = 200;

pub struct Selection {
    pub taken: Vec<Entry>,
    pub cut: Vec<Entry>,
}

/// The earlier has the first claim to the room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Description,
    /// The request that started the run, or else the last.
    Request,
    OtherRequest,
    New,
    /// A round had it, and did not finish.
    Again,
    Background,
}

fn claim(entry: &Entry, situation: &Situation) -> Claim {
    let has = |id: &str| entry.items.iter().any(|item| item.id == id);
    let first = situation.open_requests().max_by_key(|one| one.is_trigger);
    let was_given = |item: &Item| situation.ledger.was_given(item);
    if entry.kind == Kind::Description {
        Claim::Description
    } else if first.is_some_and(|request| has(&request.id)) {
        Claim::Request
    } else if situation.open_requests().any(|request| has(&request.id)) {
        Claim::OtherRequest
    } else if entry.items.is_empty() {
        Claim::Background
    } else if entry.items.iter().all(was_given) {
        Claim::Again
    } else {
        Claim::New
    }
}

impl Selection {
    /// `entries` are in the order in which they were written.
    pub fn of(entries: Vec<Entry>, situation: &Situation) -> Self {
        let mut entries = Vec::from_iter(entries.into_iter().enumerate());
        entries.sort_by_cached_key(|(_, entry)| claim(entry, situation));
        let mut size = 0;
        let mut items = 0;
        let mut has_feedback = false;
        let fitting = entries.iter().take(MAX_ENTRIES).take_while(|(_, entry)| {
            size += entry.markdown.len();
            items += entry.items.len();
            // The first always fits, or it would never be done.
            let fits = !has_feedback || size <= MAX_BYTES && items <= MAX_ITEMS;
            has_feedback |= entry.kind != Kind::Description;
            fits
        });
        let cut = entries.split_off(fitting.count());
        entries.sort_by_key(|(place, entry)| (entry.kind, *place));
        Self {
            taken: entries.into_iter().map(|(_, entry)| entry).collect(),
            cut: cut.into_iter().map(|(_, entry)| entry).collect(),
        }
    }
}

pub fn summary(entries: &[Entry]) -> String {
    let kinds = [
        (Kind::Description, "description"),
        (Kind::Issue, "issue"),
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
