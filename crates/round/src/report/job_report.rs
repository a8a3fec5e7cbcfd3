//! The untrusted job's words, as quotes in which nothing is live or secret.

use patchgate_core::secrets::{Scanner, TextKind};
use patchgate_core::text;

use super::{Inputs, markdown};
use crate::artifact::{Artifact, Verdict};

const MAX_QUESTION_BYTES: usize = 3_000;
/// Longer lines are broken, so that the cut between lines always leaves something to read.
const MAX_LINE_BYTES: usize = 2_000;

/// They can be megabytes, so they are masked only once a comment is wanted.
pub struct JobReport<'a> {
    artifact: &'a Artifact,
    scanner: &'a Scanner,
}

impl<'a> JobReport<'a> {
    pub fn of(inputs: &Inputs<'a>) -> Option<Self> {
        Some(Self {
            artifact: inputs.artifact?,
            scanner: inputs.scanner,
        })
    }

    pub fn verdict(&self) -> Option<Verdict> {
        self.artifact.verdict
    }

    /// What the agent asks of a person.
    pub fn question(&self) -> Option<&'a str> {
        let answer = self.artifact.answer.as_ref()?;
        let texts = [answer.message.trim(), answer.report.trim()];
        let mut texts = texts.into_iter().filter(|text| !text.is_empty());
        if answer.needs_human() {
            texts.next()
        } else {
            None
        }
    }

    /// The question, quoted. If it is the whole report, it gets that one's `cap`.
    pub fn quoted_question(&self, cap: usize) -> Option<String> {
        let cap = match self.summary_text() {
            Some(_) => MAX_QUESTION_BYTES,
            None => cap,
        };
        quote(self.question()?, self.scanner, cap)
    }

    /// The answer's `report`.
    pub fn summary(&self, cap: usize) -> Option<String> {
        quote(self.summary_text()?, self.scanner, cap)
    }

    fn summary_text(&self) -> Option<&'a str> {
        let text = self.artifact.answer.as_ref()?.report.trim();
        (!text.is_empty() && Some(text) != self.question()).then_some(text)
    }

    /// `report.md`: what the gates did, and what the command wrote there.
    pub fn report(&self, cap: usize) -> Option<String> {
        let (decoded, _) = text::decode(self.artifact.report.as_ref()?);
        // NULs between its letters would hide a credential from the scanner, but not from a reader.
        quote(&decoded.replace('\0', ""), self.scanner, cap)
    }
}

/// At most `cap` bytes. `None` if `source` is blank.
pub fn quote(source: &str, scanner: &Scanner, cap: usize) -> Option<String> {
    if source.trim().is_empty() {
        return None;
    }
    let masked = scanner.mask(source);
    let shown = &masked[..masked.floor_char_boundary(2 * cap)];
    let quote = markdown::inert(&with_short_lines(shown), cap);
    // Entities and escapes can spell a credential that the first pass could not see.
    let unescaped = quote.replace('\\', "");
    if !scanner
        .find(unescaped.as_bytes(), TextKind::Patch)
        .is_empty()
    {
        return Some("> *Withheld: the text spells out a credential.*\n".into());
    }
    Some(quote)
}

fn with_short_lines(text: &str) -> String {
    let mut broken = String::new();
    for mut line in text.split_inclusive('\n') {
        while line.len() > MAX_LINE_BYTES {
            let (head, rest) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
            broken.extend([head, "\n"]);
            line = rest;
        }
        broken += line;
    }
    broken
}
