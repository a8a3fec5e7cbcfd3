//! Fitting spans to the JSON around them, and finding what only the structure gives away.
//!
//! The plain scan always runs over the whole text, so nothing that it finds can be lost here.
//! This walk narrows its spans to the insides of strings, which keeps valid JSON valid. The walk
//! is tolerant: JSON may start anywhere on a line, and what is not JSON is plain text again.

use std::borrow::Cow;
use std::ops::Range;

use super::escapes::{Decoded, escaped, string_end};
use super::{MASK, Scanner, Span, TextKind, joined, named};

/// Levels of JSON inside strings. A string that is escaped deeper is withheld.
const MAX_DEPTH: usize = 8;
/// Open containers whose kind is remembered; deeper ones count as lists.
const MAX_NESTING: usize = 4096;

pub struct Replacement {
    pub range: Range<usize>,
    pub with: Cow<'static, str>,
}

/// Where in a document the walk is. It outlives a line, as documents do.
#[derive(Clone, Default)]
pub struct State {
    /// True for an object.
    containers: Vec<bool>,
    nesting: usize,
    /// The nesting at which a sensitive key's value started.
    governed_from: Option<usize>,
    /// The last token was a string that is sensitive as a key.
    sensitive_name: bool,
    after_colon: bool,
}

impl State {
    pub fn is_governed(&self) -> bool {
        self.governed_from.is_some()
    }

    fn expects_key(&self) -> bool {
        self.nesting <= MAX_NESTING && self.containers.last() == Some(&true) && !self.after_colon
    }

    fn end_value(&mut self) {
        self.after_colon = false;
        self.governed_from = self.governed_from.filter(|from| *from < self.nesting);
    }
}

pub struct Walk<'a> {
    scanner: &'a Scanner,
    text: &'a [u8],
    /// The spans that end after `at`.
    spans: &'a [Span],
    depth: usize,
    at: usize,
    pub edits: Vec<Replacement>,
}

impl<'a> Walk<'a> {
    pub fn new(scanner: &'a Scanner, text: &'a [u8], spans: &'a [Span]) -> Self {
        Self {
            scanner,
            text,
            spans,
            depth: 0,
            at: 0,
            edits: Vec::new(),
        }
    }

    /// Walks up to `limit`, and says where it stopped: earlier if a string crosses the limit,
    /// later if a span does.
    pub fn run(&mut self, state: &mut State, limit: usize) -> usize {
        while self.at < limit {
            let byte = self.text[self.at];
            let inside = state.nesting > 0 || state.after_colon;
            match byte {
                b'"' => {
                    let (length, escapes) = string_end(&self.text[self.at + 1..]);
                    if self.at + 1 + length >= limit && limit < self.text.len() {
                        break;
                    }
                    self.string(state, self.at + 1..self.at + 1 + length, escapes);
                }
                b'{' | b'[' if !self.text[self.at..].starts_with(MASK.as_bytes()) => {
                    if state.nesting < MAX_NESTING {
                        state.containers.push(byte == b'{');
                    }
                    (state.nesting, state.after_colon, state.sensitive_name) =
                        (state.nesting + 1, false, false);
                    self.at += 1;
                }
                b'}' | b']' if state.nesting > 0 => {
                    state.nesting -= 1;
                    state.containers.truncate(state.nesting);
                    state.end_value();
                    self.at += 1;
                }
                b':' if state.nesting > 0 || state.sensitive_name => {
                    if std::mem::take(&mut state.sensitive_name) {
                        state.governed_from.get_or_insert(state.nesting);
                    }
                    state.after_colon = true;
                    self.at += 1;
                }
                b' ' | b'\t' | b'\r' | b'\n' | b',' if inside || state.sensitive_name => {
                    self.at += 1
                }
                _ if inside && self.scalar(state) => {}
                _ => self.plain(state, limit),
            }
        }
        self.at
    }

    /// The spans that overlap `range`.
    fn overlapping(&mut self, range: &Range<usize>) -> &'a [Span] {
        while self
            .spans
            .first()
            .is_some_and(|span| span.range.end <= range.start)
        {
            self.spans = &self.spans[1..];
        }
        &self.spans[..self
            .spans
            .iter()
            .take_while(|span| span.range.start < range.end)
            .count()]
    }

    fn mask(&mut self, range: Range<usize>) {
        if !range.is_empty() && &self.text[range.clone()] != MASK.as_bytes() {
            self.edits.push(Replacement {
                range,
                with: MASK.into(),
            });
        }
    }

    /// Text up to where JSON may start again.
    fn plain(&mut self, state: &mut State, limit: usize) {
        let start = self.at;
        let text = self.text;
        if state.governed_from.is_some_and(|from| from < state.nesting) {
            // Broken JSON below a sensitive key: what follows on the line cannot be trusted.
            self.at =
                memchr::memchr2(b'\r', b'\n', &text[start..]).map_or(text.len(), |n| start + n);
            self.mask(start..self.at);
        } else {
            let next = memchr::memchr3(b'"', b'{', b'[', &text[start + 1..limit])
                .map_or(limit, |n| start + 1 + n);
            self.at = next;
            for span in self.overlapping(&(start..next)) {
                self.mask(span.range.start.max(start)..span.range.end);
                self.at = self.at.max(span.range.end);
            }
        }
        state.containers.clear();
        *state = State {
            containers: std::mem::take(&mut state.containers),
            ..State::default()
        };
    }

    /// A number or a literal, if one is next.
    fn scalar(&mut self, state: &mut State) -> bool {
        let rest = &self.text[self.at..];
        let literal = ["true", "false", "null"]
            .into_iter()
            .find(|word| rest.starts_with(word.as_bytes()));
        let length = literal.map_or_else(
            || {
                rest.iter()
                    .take_while(|b| b.is_ascii_digit() || b"+-.eE".contains(b))
                    .count()
            },
            str::len,
        );
        if length == 0
            || rest
                .get(length)
                .is_some_and(|next| !b" \t\r\n,]}".contains(next))
        {
            return false;
        }
        let range = self.at..self.at + length;
        let matches = self.scanner.pattern_spans(&rest[..length]).next().is_some();
        if literal.is_none()
            && (state.is_governed() || matches || !self.overlapping(&range).is_empty())
        {
            self.edits.push(Replacement {
                range,
                with: format!("\"{MASK}\"").into(),
            });
        }
        self.at += length;
        state.end_value();
        true
    }

    fn string(&mut self, state: &mut State, inside: Range<usize>, escapes: bool) {
        let source = &self.text[inside.clone()];
        self.at = inside.end + usize::from(self.text.get(inside.end) == Some(&b'"'));
        let is_key = state.expects_key() || state.nesting == 0 && !state.after_colon;
        if is_key {
            state.sensitive_name = if escapes {
                named::is_sensitive(&Decoded::new(source).text)
            } else {
                named::is_sensitive(source)
            };
        }
        let withheld = !is_key && state.is_governed() || escapes && self.depth == MAX_DEPTH;
        if !is_key {
            state.end_value();
        }
        if withheld {
            return self.mask(inside);
        }
        let spans = self.overlapping(&inside);
        let within = |span: &Span| {
            span.range.start.max(inside.start) - inside.start
                ..span.range.end.min(inside.end) - inside.start
        };
        // With only simple escapes, whatever decoding could bring to light starts with a literal that is there already.
        let may_hide = || {
            let disguises = |at: usize| matches!(source.get(at + 1), Some(b'\\' | b'u' | b'/'));
            memchr::memchr_iter(b'\\', source).any(disguises)
                || self.scanner.automaton.is_match(source)
        };
        if spans.is_empty() && self.scanner.patterns.is_empty() && !(escapes && may_hide()) {
            return;
        }
        let decoded = Decoded::new(source);
        let mut found = if escapes {
            self.scanner.find(&decoded.text, TextKind::Log)
        } else {
            self.scanner.pattern_spans(source).collect()
        };
        let inherited = spans
            .iter()
            .map(within)
            .map(|r| decoded.to_text(r.start, false)..decoded.to_text(r.end, true));
        found.extend(inherited.map(|range| Span::new(range, "")));
        found.retain(|span| !span.range.is_empty());
        let found = joined(found, &decoded.text);
        let mut inner = Walk {
            depth: self.depth + 1,
            ..Walk::new(self.scanner, &decoded.text, &found)
        };
        inner.run(&mut State::default(), decoded.text.len());
        self.edits.extend(
            inner
                .edits
                .into_iter()
                .map(|Replacement { range, with }| Replacement {
                    range: inside.start + decoded.to_source(range.start, false)
                        ..inside.start + decoded.to_source(range.end, true),
                    with: if with == MASK {
                        with
                    } else {
                        escaped(&with).into()
                    },
                }),
        );
    }
}
