//! The memory of a pull request or an issue: the records at the end of our comments.
//!
//! Each round writes its own comment and no other, so a race, a re-run or another workflow can
//! erase nothing. People with write access can edit our comments. So a record can only select work
//! or stop it, and authority is read from their own comments.

mod migration;
mod next;
mod placement;
mod record;

use patchgate_core::patch::PatchDigest;
use patchgate_core::plan::{Start, Usage};
use serde::de::DeserializeOwned;

use self::migration::{STATE_START, State};
pub use self::next::{Command, Item, Next, Reason, Situation, Source};
pub use self::placement::{CommentMode, Draft, Put};
use self::record::RECORD_START;
pub use self::record::{Kind, Record, Stage};
use crate::conversation::Post;
use crate::report::{END_OF_LEAD, STATUS_MARKER};

/// Oldest first.
#[derive(Clone, Default)]
pub struct Ledger(pub Vec<Entry>);

#[derive(Clone)]
pub struct Entry {
    pub comment: u64,
    /// When it was last written, in seconds since 1970.
    pub time: i64,
    /// The comment without its record.
    pub text: String,
    pub record: Record,
    /// It is of format version 1 or 2, where one comment can hold several rounds.
    pub is_migrated: bool,
}

/// Names a text. Only trusted authors could seek a collision, so 48 bits will do.
pub fn digest(text: &str) -> String {
    let mut digest = PatchDigest::of(text.as_bytes()).to_string();
    digest.truncate(12);
    digest
}

fn hidden_json<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line.split_once("-->")?.0).ok()
}

impl Ledger {
    /// Anyone can post our marker, so only comments by `us` count. A record that cannot be read is
    /// passed over, which makes its feedback owed again.
    pub fn read(comments: &[Post], us: &str) -> Self {
        let mut entries = Vec::new();
        for comment in comments {
            if !comment.is_by(us) || !comment.body.starts_with(STATUS_MARKER) {
                continue;
            }
            // A browser saves an edited comment with CRLF.
            let body = comment.body.replace("\r\n", "\n");
            let record = body.rsplit_once(RECORD_START);
            let (text, records) = match (record, body.rsplit_once(STATE_START)) {
                (Some((text, line)), _) => (text, Vec::from_iter(hidden_json(line))),
                (None, Some((text, line))) => {
                    let records = hidden_json(line).map(State::into_records);
                    (migration::report(text), records.unwrap_or_default())
                }
                (None, None) => (body.as_str(), State::default().into_records()),
            };
            let is_migrated = record.is_none();
            entries.extend(records.into_iter().map(|record| Entry {
                comment: comment.id,
                time: comment.changed().as_second(),
                text: text.into(),
                record,
                is_migrated,
            }));
        }
        Self(entries)
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> {
        self.0.iter().map(|entry| &entry.record)
    }

    /// The last word on the round with the highest number. An approval that failed is none.
    pub fn last_round(&self) -> Option<&Entry> {
        let is_round = |record: &Record| match record.kind {
            Kind::Round => true,
            Kind::Approval => record.is_done(),
            Kind::Run | Kind::Note => false,
        };
        let rounds = self.0.iter().filter(|entry| is_round(&entry.record));
        rounds.max_by_key(|entry| entry.record.start.round)
    }

    /// Whether the last finished round that had this item was given this very text.
    pub fn is_done(&self, item: &Item) -> bool {
        let finished = || self.records().filter(|record| record.is_done());
        let with_item = finished().filter(|record| record.start.given.contains_key(&item.id));
        match with_item.max_by_key(|record| record.start.round) {
            Some(last) => was_given(&last.start, item),
            None => finished().any(|record| was_given(&record.start, item)),
        }
    }

    /// Whether any round was, however that ended.
    pub fn was_given(&self, item: &Item) -> bool {
        self.records().any(|record| was_given(&record.start, item))
    }

    /// The last comment that offers this patch, unless it was approved and has landed.
    pub fn offer_of(&self, digest: PatchDigest) -> Option<&Entry> {
        for entry in self.0.iter().rev() {
            let record = &entry.record;
            if record.approved == Some(digest) && record.is_done() {
                return None;
            }
            if record.offer.as_ref().map(|offer| offer.digest) == Some(digest) {
                return Some(entry);
            }
        }
        None
    }

    /// What all rounds so far have taken.
    pub fn usage(&self) -> Usage {
        let usages = self.records().filter_map(|record| record.usage);
        usages.fold(Usage::default(), Usage::plus)
    }

    /// How many rounds saw this thread become resolved.
    pub fn times_resolved(&self, thread: &str) -> usize {
        self.records()
            .filter(|record| record.start.resolved.contains(thread))
            .count()
    }

    /// Whether another run began a round before `record` did, in the comment `own`. Two runs that
    /// race both see this the same way, so only one goes on.
    pub fn is_overtaken(&self, record: &Record, own: u64) -> bool {
        self.0.iter().any(|entry| {
            let other = &entry.record;
            other.kind == Kind::Round
                && other.run != record.run
                && other.start.round >= record.start.round
                && (entry.comment < own || other.stage != Stage::Working)
        })
    }
}

fn was_given(start: &Start, item: &Item) -> bool {
    start.given.get(&item.id) == Some(&item.digest)
        || start.cursor.as_ref().is_some_and(|cursor| {
            item.time < cursor.time || cursor.ids.contains(&item.id) && !item.is_edited
        })
}

impl Entry {
    /// What a later round's agent should read. Without the marker, a stranger's code may have
    /// written the job's report, so only our part counts.
    pub fn lead(&self) -> &str {
        let text = self.text.trim_start_matches(STATUS_MARKER);
        if let Some((lead, _)) = text.split_once(END_OF_LEAD) {
            return lead.trim();
        }
        let ends = ["\n#### ", "\n<details>"].map(|start| text.find(start));
        let end = ends.into_iter().flatten().min();
        text[..end.unwrap_or(text.len())].trim()
    }
}
