//! `$PATCHGATE_ANSWER`, across the command and its repairs.

use std::path::PathBuf;

use patchgate_core::error::Warning;
use patchgate_core::git::TreeId;
use patchgate_core::limits;
use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_round::answer::{Answer, Reply};
use patchgate_round::artifact::read_regular;

use super::message::Written;

pub struct AnswerFile {
    path: PathBuf,
    /// The last good answer, and the work at that time. A repair that gives none leaves it standing.
    last: Option<(Answer, TreeId)>,
    /// An answer that could not be read. It may have asked for a person, so only a new one ends it.
    unreadable: Option<Unreadable>,
}

struct Unreadable {
    cause: Warning,
    bytes: Vec<u8>,
}

impl AnswerFile {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            last: None,
            unreadable: None,
        }
    }

    /// Takes in what a step wrote. `tree` is the work as it is now.
    pub fn update(&mut self, tree: TreeId) -> Result<(), Warning> {
        let (bytes, parsed) = match read_regular(&self.path, limits::DOCUMENT_BYTES) {
            Ok(bytes) => {
                let bytes = bytes.unwrap_or_default();
                let parsed = Answer::parse(&bytes);
                (bytes, parsed)
            }
            Err(error) => (Vec::new(), Err(Answer::unreadable(error))),
        };
        match parsed {
            Ok(None) => {}
            Ok(Some(answer)) => {
                self.unreadable = None;
                if self.answer() != Some(&answer) {
                    self.last = Some((answer, tree));
                }
            }
            Err(cause) => self.unreadable = Some(Unreadable { cause, bytes }),
        }
        match &self.unreadable {
            Some(unreadable) => Err(unreadable.cause.clone()),
            None => Ok(()),
        }
    }

    /// For the report, so that a person can read what we cannot.
    pub fn unreadable_bytes(&self) -> &[u8] {
        self.unreadable.as_ref().map_or(&[], |answer| &answer.bytes)
    }

    /// Whether the answer was given for other work than `tree`.
    pub fn is_outdated(&self, tree: TreeId) -> bool {
        self.last.as_ref().is_some_and(|(_, then)| *then != tree)
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.last.as_ref().map(|(answer, _)| answer)
    }

    /// With `needs-human`, the message is a question and not for a commit.
    pub fn commit_message(&self) -> Option<Written> {
        let (answer, tree) = self.last.as_ref()?;
        let is_for_commit = !answer.needs_human() && !answer.message.trim().is_empty();
        is_for_commit.then(|| Written {
            text: answer.message.clone(),
            tree: *tree,
        })
    }

    /// As it goes into the artifact.
    pub fn redacted(&self, scanner: &Scanner) -> Option<Answer> {
        let answer = self.answer()?;
        // NULs between its letters would hide a credential from the scanner, but not from a reader.
        let redact = |text: &str| scanner.redact_text(&text.replace('\0', ""), TextKind::Log);
        let reply = |reply: &Reply| Reply {
            id: scanner.redact_text(&reply.id, TextKind::Source),
            body: redact(&reply.body),
            resolve: reply.resolve,
        };
        Some(Answer {
            status: answer.status,
            message: redact(&answer.message),
            report: redact(&answer.report),
            replies: answer.replies.iter().map(reply).collect(),
        })
    }
}
