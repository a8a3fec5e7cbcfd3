//! The one status comment of format versions 1 and 2, as the records that say the same.

use patchgate_core::plan::{Cursor, Offer, RunId, Start};
use serde::Deserialize;

use super::record::{Kind, Record, Stage};
use crate::outcome::Outcome;

pub(super) const STATE_START: &str = "\n<!-- patchgate:state ";
const END_OF_NOTICE: &str = "<!-- patchgate:end-of-notice -->";

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// The feedback that was dealt with.
    cursor: Cursor,
    /// The feedback of a round that waits for a person.
    asked: Option<Cursor>,
    /// These count a round from its start.
    failures: u32,
    working: Option<RunId>,
    offer: Option<StoredOffer>,
}

#[derive(Deserialize)]
struct StoredOffer {
    #[serde(flatten)]
    offer: Offer,
    /// `None` for a run without a task.
    cursor: Option<Cursor>,
}

impl State {
    /// Oldest first. A comment that holds no round stays that of the runs without a task.
    pub fn into_records(self) -> Vec<Record> {
        let round = |stage, cursor: Option<Cursor>, failures| Record {
            kind: Kind::Round,
            stage,
            start: Start {
                heard: cursor.as_ref().map_or(0, |cursor| cursor.time),
                cursor,
                failures,
                ..Start::default()
            },
            ..Record::default()
        };
        let earlier_failures = self.failures.saturating_sub(1);
        let mut records = Vec::new();
        if self.cursor.time > 0 || !self.cursor.ids.is_empty() {
            records.push(round(Stage::Ended(Outcome::NoChange), Some(self.cursor), 0));
        }
        if self.asked.is_some() {
            let stage = Stage::Ended(Outcome::NeedsHuman);
            records.push(round(stage, self.asked, self.failures));
        } else if self.failures > 0 {
            records.push(round(Stage::Ended(Outcome::Failed), None, earlier_failures));
        }
        if let Some(StoredOffer { offer, cursor }) = self.offer {
            let outcome = match self.failures {
                0 => Outcome::Held,
                _ => Outcome::Refused,
            };
            records.push(Record {
                kind: cursor.as_ref().map_or(Kind::Note, |_| Kind::Round),
                offer: Some(offer),
                ..round(Stage::Ended(outcome), cursor, earlier_failures)
            });
        }
        if self.working.is_some() {
            records.push(Record {
                run: self.working,
                ..round(Stage::Working, None, earlier_failures)
            });
        }
        if records.is_empty() {
            records.push(Record {
                kind: Kind::Run,
                ..Record::default()
            });
        }
        records
    }
}

/// The report, which was folded below any notice.
pub(super) fn report(text: &str) -> &str {
    let Some((_, folded)) = text.split_once(END_OF_NOTICE) else {
        return text;
    };
    let inside = folded.split_once("</summary>").map_or("", |(_, rest)| rest);
    inside
        .rsplit_once("</details>")
        .map_or("", |(report, _)| report)
}
