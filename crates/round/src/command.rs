//! The comment `/fix [COMMIT] [WORDS]`, and the head that its author saw.
//!
//! A maintainer reads a stranger's pull request and asks for a fix. The stranger could push in the
//! seconds before the run starts, and have unread code run beside the model's key. A commit's dates
//! prove nothing, so the server's time of the fork's last push is compared with the comment's.

use jiff::Timestamp;
use patchgate_core::finding::Finding;
use patchgate_core::git::CommitId;

use crate::conversation::Pull;

const COMMAND: &str = "/fix";
const SHORTEST_ID: usize = 7;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fix {
    pub verb: Verb,
    /// A commit's id, or the start of one.
    commit: Option<String>,
    pub words: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Verb {
    #[default]
    Request,
    /// A request, and consent to more rounds without one.
    Auto,
    Stop,
    /// With what stands in the digest's place.
    Approve(String),
}

impl Verb {
    /// Whether it asks for a round.
    pub fn is_request(&self) -> bool {
        matches!(self, Self::Request | Self::Auto)
    }
}

/// The id in the ledger of the label that an issue got at `time`.
pub fn label_id(time: Timestamp) -> String {
    format!("l{}", time.as_second())
}

fn is_courtesy(word: &str) -> bool {
    matches!(word, "please" | "now" | "it" | "thanks" | "")
}

/// What follows `verb`, if that stands for itself. "stop the crash" is a request like any other.
fn after_verb<'a>(text: &'a str, verb: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(verb.len())?;
    let line = rest.lines().next().unwrap_or_default();
    let mut marks = line.chars();
    let is_set_off = marks.next().is_some_and(|mark| ".,:;!".contains(mark))
        && marks.next().is_none_or(char::is_whitespace)
        || line.starts_with(" - ");
    let is_alone = line.split([' ', '\t', '.', '!']).all(is_courtesy)
        && !line.starts_with(char::is_alphanumeric);
    (start.eq_ignore_ascii_case(verb) && (is_set_off || is_alone)).then(|| {
        rest.trim_start_matches(['.', ',', ':', ';', '!', ' ', '-'])
            .trim()
    })
}

/// What follows `/fix`, in any letter case, as in a workflow's `startsWith`.
fn after_command(comment: &str) -> Option<&str> {
    let (start, rest) = comment.trim_start().split_at_checked(COMMAND.len())?;
    start.eq_ignore_ascii_case(COMMAND).then_some(rest)
}

/// Such as `/fixture`, which a workflow's condition cannot tell from the command.
pub fn is_near_miss(comment: &str) -> bool {
    after_command(comment).is_some() && Fix::parse(comment).is_none()
}

pub fn advice(tip: CommitId) -> String {
    format!("Read the new commits, then comment `/fix {tip}`.")
}

fn first_word(text: &str) -> (&str, &str) {
    let (first, others) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (first.trim_matches(['`', ':', ',', '.', '…']), others.trim())
}

/// It may still be a word, such as "defaced" or "ed25519".
fn could_be_id(word: &str) -> bool {
    word.len() >= SHORTEST_ID && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Fix {
    /// Takes each word that could be a commit for one.
    pub fn parse(comment: &str) -> Option<Self> {
        Self::parse_with(comment, |_| true)
    }

    /// `is_known` tells a commit's short id from a word.
    pub fn parse_with(comment: &str, is_known: impl Fn(&str) -> bool) -> Option<Self> {
        let rest = after_command(comment)?.trim_start_matches([':', ',', '.', '!']);
        if rest.starts_with(|next: char| !next.is_whitespace()) {
            return None;
        }
        let rest = rest.trim();
        let (first, others) = first_word(rest);
        let (second, _) = first_word(others);
        // "approve only valid input" is a request like any other.
        if first.eq_ignore_ascii_case("approve") && (second.is_empty() || could_be_id(second)) {
            return Some(Self::of(Verb::Approve(second.into())));
        }
        if after_verb(rest, "stop").is_some() {
            return Some(Self::of(Verb::Stop));
        }
        if let Some(words) = after_verb(rest, "auto") {
            let is_bare = words.split([' ', '.', '!']).all(is_courtesy);
            return Some(Self {
                words: if is_bare { "" } else { words }.into(),
                ..Self::of(Verb::Auto)
            });
        }
        let is_commit =
            could_be_id(first) && (first.parse::<CommitId>().is_ok() || is_known(first));
        Some(Self {
            verb: Verb::Request,
            commit: is_commit.then(|| first.into()),
            words: if is_commit { others } else { rest }.into(),
        })
    }

    fn of(verb: Verb) -> Self {
        Self {
            verb,
            ..Self::default()
        }
    }

    /// Whether it was meant for another commit than `head`.
    pub fn names_another(&self, head: CommitId) -> bool {
        self.commit
            .as_ref()
            .is_some_and(|start| !head.to_string().starts_with(&start.to_lowercase()))
    }

    pub fn short_commit(&self) -> Option<&str> {
        let commit = self.commit.as_deref();
        commit.filter(|_| self.whole_commit().is_none())
    }

    pub fn whole_commit(&self) -> Option<CommitId> {
        self.commit.as_ref()?.parse().ok()
    }

    /// Refuses if the author of the comment may not have seen `tip`, and names no other commit.
    pub fn check_head(
        &self,
        pull: &Pull,
        tip: CommitId,
        written: Option<Timestamp>,
    ) -> Result<(), Finding> {
        if self.whole_commit().is_some() {
            return Ok(());
        }
        if let Some(start) = self.commit.as_ref().filter(|_| self.names_another(tip)) {
            let message = format!("`/fix` names {start}, but the head is {}", tip.short());
            return Err(Finding::lease(message, advice(tip)));
        }
        // A short id does not excuse a fork from this: a commit with the same start is easily made.
        if let (Some(fork), Some(written)) = (pull.fork(), written) {
            let pushed = pull.head.repo.as_ref().and_then(|repo| repo.last_push());
            if !pull.is_at(tip) || pushed.is_none_or(|pushed| pushed >= written) {
                let message = format!("the fork {fork} was pushed to after the `/fix` comment");
                return Err(Finding::target(message, advice(tip)));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_is_a_whole_word_and_an_id_is_no_word() {
        for (comment, commit, words) in [
            ("/fix", None, ""),
            ("/FIX\r\n", None, ""),
            ("/fix: the typo", None, "the typo"),
            ("/fix\r\ndefaced text", None, "defaced text"),
            (
                "/fix approve only valid input",
                None,
                "approve only valid input",
            ),
            ("/fix 12345 is slow", None, "12345 is slow"),
            ("/fix ed25519 keys", None, "ed25519 keys"),
            ("/fix `abc1234` the typo", Some("abc1234"), "the typo"),
        ] {
            assert_eq!(
                Fix::parse_with(comment, |word| word == "abc1234"),
                Some(Fix {
                    verb: Verb::Request,
                    commit: commit.map(Into::into),
                    words: words.into(),
                })
            );
        }
        for (comment, is_stop) in [
            ("/fix stop", true),
            ("/FIX Stop!", true),
            ("/fix stop please", true),
            ("/fix stop, this is wrong", true),
            ("/fix stop\r\n\r\nI will do it.", true),
            ("/fix stop the crash", false),
            ("/fix stop.rs is slow", false),
            ("/fix stopwatch", false),
            ("/fix stopit", false),
        ] {
            let verb = Fix::parse(comment).unwrap().verb;
            assert_eq!(verb == Verb::Stop, is_stop, "{comment}");
        }
        for (comment, verb, words) in [
            ("/fix auto please", Verb::Auto, ""),
            ("/fix Auto: and rename it", Verb::Auto, "and rename it"),
            ("/fix auto-save", Verb::Request, "auto-save"),
            ("/fix auto merge is off", Verb::Request, "auto merge is off"),
        ] {
            let fix = Fix::parse(comment).unwrap();
            assert_eq!((fix.verb, fix.words.as_str()), (verb, words));
        }
        for comment in ["/fixed", "/fix-up", "/fix/a", "/fix.rs", "/fixé"] {
            assert!(is_near_miss(comment), "{comment}");
        }
        for comment in ["", "/fié", "please /fix"] {
            assert!(!is_near_miss(comment) && Fix::parse(comment).is_none());
        }
    }
}
