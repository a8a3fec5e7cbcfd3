//! What a plan pins of its task, and what a pull request remembers from one round to the next.
//!
//! There are only ids, times and counts here, and no text. [`Progress`] is stored in the status
//! comment, which others may be able to edit. So it can only select work or stop it: nothing that
//! decides on a commit reads it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::RunId;

/// A cursor must fit in a comment. What it forgets only counts as new again.
const MAX_CURSOR_IDS: usize = 60;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub has_work: bool,
    /// The workflow run that does the work.
    pub run: Option<RunId>,
    /// The only places in which the agent's replies may appear.
    pub threads: Vec<PinnedThread>,
    pub before: Progress,
    /// The cursor once this task is done.
    pub cursor: Cursor,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedThread {
    pub id: String,
    pub last_comment: u64,
    /// How many comments the task accounts for. With any other number, the agent missed something.
    pub comments: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// The feedback that is dealt with.
    pub cursor: Cursor,
    /// The feedback that the agent had when it asked for a person, or its patch was held. It is
    /// still to be dealt with, but is no reason to start another round.
    pub asked: Option<Cursor>,
    /// Rounds in a row that failed.
    pub failures: u32,
}

impl Progress {
    /// Whether an agent has had this feedback, and either dealt with it or waits for a person.
    pub fn has_seen(&self, stamp: &Stamp) -> bool {
        self.cursor.covers(stamp) || self.asked.as_ref().is_some_and(|asked| asked.covers(stamp))
    }
}

pub enum RoundEnd {
    Done,
    NeedsHuman,
    Held,
    /// The branch moved, which is nobody's failure.
    Overtaken,
    Failed,
}

impl Task {
    /// This depends on the plan alone, so a re-run of `publish` counts no round twice.
    pub fn progress_after(&self, end: RoundEnd) -> Progress {
        let before = self.before.clone();
        match end {
            RoundEnd::Done => Progress {
                cursor: self.cursor.clone(),
                ..Progress::default()
            },
            RoundEnd::NeedsHuman => Progress {
                asked: Some(self.cursor.clone()),
                ..before
            },
            RoundEnd::Held => Progress {
                asked: Some(self.cursor.clone()),
                failures: 0,
                ..before
            },
            RoundEnd::Overtaken => before,
            RoundEnd::Failed => Progress {
                asked: None,
                failures: before.failures.saturating_add(1),
                ..before
            },
        }
    }
}

/// One piece of feedback, by the server's id and clock.
#[derive(Clone, Debug)]
pub struct Stamp {
    pub id: String,
    /// Seconds since 1970.
    pub time: i64,
}

/// Everything before `time`, and of the rest, `ids`. A time alone would lose a comment that was
/// written in the same second.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cursor {
    pub time: i64,
    pub ids: BTreeSet<String>,
}

impl Cursor {
    pub fn covers(&self, stamp: &Stamp) -> bool {
        stamp.time < self.time || self.ids.contains(&stamp.id)
    }

    /// The cursor that also covers `taken`, and nothing that was `put_off` or comes after `trigger`.
    pub fn advanced(&self, taken: &[Stamp], put_off: &[Stamp], trigger: i64) -> Self {
        let latest = taken.iter().map(|stamp| stamp.time).max().unwrap_or(0);
        let waiting = put_off.iter().filter(|stamp| !self.covers(stamp));
        let limit = waiting.map(|stamp| stamp.time).fold(trigger, i64::min);
        let time = self.time.max(latest.min(limit));
        let covered_before = put_off.iter().filter(|stamp| self.covers(stamp));
        let ids = taken
            .iter()
            .chain(covered_before)
            .filter(|stamp| stamp.time >= time)
            .map(|stamp| stamp.id.clone());
        Self {
            time,
            ids: ids.take(MAX_CURSOR_IDS).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(id: &str, time: i64) -> Stamp {
        let id = id.into();
        Stamp { id, time }
    }

    #[test]
    fn a_comment_in_the_same_second_is_still_new() {
        let cursor = Cursor::default().advanced(&[stamp("a", 5), stamp("b", 9)], &[], 9);
        assert!(cursor.covers(&stamp("a", 5)) && cursor.covers(&stamp("b", 9)));
        assert!(!cursor.covers(&stamp("c", 9)));
    }

    #[test]
    fn what_was_put_off_or_not_yet_written_stays_new() {
        let taken = [stamp("a", 1), stamp("c", 7), stamp("late", 20)];
        let cursor = Cursor::default().advanced(&taken, &[stamp("b", 3)], 10);
        assert!(taken.iter().all(|stamp| cursor.covers(stamp)));
        assert!(!cursor.covers(&stamp("b", 3)));

        let cursor = cursor.advanced(&[stamp("b", 3), stamp("late", 20)], &[], 10);
        assert!(cursor.covers(&stamp("c", 7)) && cursor.covers(&stamp("late", 20)));
        assert!(!cursor.covers(&stamp("unseen", 15)));
    }
}
