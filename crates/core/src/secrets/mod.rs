//! One inventory of credential shapes, giving byte spans, and redaction built on those spans.

mod colour;
mod cut;
mod escapes;
mod json;
mod known;
mod named;
mod private_key;
mod shapes;
mod stream;
mod yaml;

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use regex::bytes::Regex;

pub use self::known::{KnownValue, RELIABLE_LENGTH};
use self::shapes::{Runs, SHAPES};
pub use self::stream::{Stream, filter};
use crate::error::UsageError;

pub const MASK: &str = "[REDACTED]";

/// What is being scanned, which settles how much evidence it takes to call something a credential.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextKind {
    /// A patch: only evidence strong enough to refuse on.
    Patch,
    /// Checkout text that will be edited against: known values and prefixed tokens.
    Source,
    /// Logs and reports: everything.
    Log,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub range: Range<usize>,
    /// Where the evidence starts, such as the name before a value.
    from: usize,
    /// What it is, in words that are safe to print.
    pub what: &'static str,
    pub known: bool,
    /// It may go on in text that has not been seen yet.
    open: bool,
}

impl Span {
    fn new(range: Range<usize>, what: &'static str) -> Self {
        Self {
            from: range.start,
            range,
            what,
            known: false,
            open: false,
        }
    }
}

/// Text that is fit to show. Only [`Scanner::mask`] makes one.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Masked(String);

impl std::ops::Deref for Masked {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Masked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a literal in the automaton may be the start of.
#[derive(Clone, Copy)]
enum Anchor {
    Shape(usize),
    PrivateKey,
    Url,
    Name,
    Known { form: usize, offset: usize },
}

pub struct Scanner {
    automaton: AhoCorasick,
    anchors: Vec<Anchor>,
    forms: Vec<known::Form>,
    patterns: Vec<Regex>,
}

impl Scanner {
    pub fn new(values: &[KnownValue], patterns: Vec<Regex>) -> Result<Self, UsageError> {
        let forms = known::forms(values);
        let mut literals: Vec<(&[u8], Anchor)> =
            vec![(b"-----BEGIN ", Anchor::PrivateKey), (b"://", Anchor::Url)];
        for (n, shape) in SHAPES.iter().enumerate() {
            for prefix in shape.prefixes {
                literals.push((prefix.as_bytes(), Anchor::Shape(n)));
            }
        }
        for word in named::ANCHORS {
            literals.push((word.as_bytes(), Anchor::Name));
        }
        for (n, form) in forms.iter().enumerate() {
            for (offset, text) in form.anchors() {
                literals.push((text, Anchor::Known { form: n, offset }));
            }
        }
        let automaton = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .kind(Some(AhoCorasickKind::DFA))
            .build(literals.iter().map(|(text, _)| text))
            .map_err(|_| {
                UsageError::new(
                    "the secret values are too large to search for",
                    "Pass fewer --secret names.",
                )
            })?;
        let anchors = literals.into_iter().map(|(_, anchor)| anchor).collect();
        Ok(Self {
            automaton,
            anchors,
            forms,
            patterns,
        })
    }

    /// Every span in plain text, ordered, with overlapping ones joined.
    pub fn find(&self, text: &[u8], kind: TextKind) -> Vec<Span> {
        let Some(plain) = colour::Uncoloured::new(text) else {
            return self.find_uncoloured(text, kind);
        };
        let restore = |span: Span| Span {
            range: plain.range(&span.range),
            from: plain.place(span.from),
            ..span
        };
        self.find_uncoloured(&plain.text, kind)
            .into_iter()
            .map(restore)
            .collect()
    }

    fn find_uncoloured(&self, text: &[u8], kind: TextKind) -> Vec<Span> {
        let mut spans = Vec::new();
        let mut runs = Runs::new(text);
        // Nothing is matched twice inside one key or value, which keeps the scan linear.
        let mut key_end = 0;
        let mut value_end = 0;
        for hit in self.automaton.find_overlapping_iter(text) {
            let at = hit.start();
            let span = match self.anchors[hit.pattern().as_usize()] {
                Anchor::Shape(n) => SHAPES[n].at(&mut runs, hit.range(), kind),
                Anchor::Known { form, offset } => self.forms[form].at(text, at, offset, kind),
                Anchor::PrivateKey if at >= key_end => {
                    private_key::at(text, at, kind, &mut key_end)
                }
                Anchor::Url if kind == TextKind::Log => named::url_password(text, hit.end()),
                Anchor::Name if at >= value_end => {
                    named::value(text, hit.range(), kind, &mut value_end)
                }
                Anchor::PrivateKey | Anchor::Url | Anchor::Name => None,
            };
            push(&mut spans, span);
        }
        spans.extend(self.pattern_spans(text));
        joined(spans, text)
    }

    fn pattern_spans<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Span> + 'a {
        let hits = self
            .patterns
            .iter()
            .flat_map(|pattern| pattern.find_iter(text));
        hits.filter(|hit| !hit.is_empty())
            .map(|hit| Span::new(hit.range(), "a configured pattern"))
    }

    pub fn redact(&self, text: &[u8], kind: TextKind) -> Vec<u8> {
        let mut stream = Stream::new(self, kind);
        let mut out = Vec::new();
        stream.push(text, &mut out);
        stream.finish(&mut out);
        out
    }

    pub fn redact_text(&self, text: &str, kind: TextKind) -> String {
        String::from_utf8_lossy(&self.redact(text.as_bytes(), kind)).into_owned()
    }

    pub fn mask(&self, text: &str) -> Masked {
        Masked(self.redact_text(text, TextKind::Log))
    }
}

/// Adds a span, or widens the last one if they overlap.
fn push(spans: &mut Vec<Span>, span: Option<Span>) {
    let Some(span) = span else { return };
    match spans.last_mut() {
        Some(last) if (last.range.start..=last.range.end).contains(&span.range.start) => {
            last.range.end = last.range.end.max(span.range.end);
            last.from = last.from.min(span.from);
            last.open |= span.open;
            last.known |= span.known;
        }
        _ => spans.push(span),
    }
}

fn joined(mut spans: Vec<Span>, text: &[u8]) -> Vec<Span> {
    // A mask is never masked again, so a second pass changes nothing.
    let in_mask = |range: &Range<usize>| {
        let starts = range.end.saturating_sub(MASK.len())..=range.start;
        starts
            .into_iter()
            .any(|start| text[start..].starts_with(MASK.as_bytes()))
    };
    spans.retain(|span| !in_mask(&span.range));
    spans.sort_by_key(|span| span.range.start);
    let mut out = Vec::with_capacity(spans.len());
    spans
        .into_iter()
        .for_each(|span| push(&mut out, Some(span)));
    out
}
