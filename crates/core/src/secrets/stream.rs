//! Redacting a stream in bounded memory.
//!
//! Text is released line by line. A line longer than the window is released in pieces, each
//! scanned together with enough of what follows to see a secret that crosses its end.

use std::io::{self, Read, Write};

use super::escapes::{Decoded, string_end};
use super::json::{Replacement, State, Walk};
use super::shapes::Alphabet;
use super::{MASK, Scanner, TextKind, cut};

const WINDOW: usize = 8 << 20;
/// Longer than any secret that is found whole.
const LOOKAHEAD: usize = 64 << 10;
const READ_SIZE: usize = 64 << 10;

/// What to do with the start of the input that comes next.
#[derive(Clone, Copy, PartialEq)]
enum Resume {
    Normally,
    /// Inside a string; the buffer starts with a quote of ours that is not emitted.
    InString,
    /// Drop the rest of a string that cannot be scanned in pieces.
    WithholdString(usize),
    /// Drop the rest of a masked run.
    WithholdWord,
}

pub struct Stream<'a> {
    scanner: &'a Scanner,
    kind: TextKind,
    window: usize,
    pending: Vec<u8>,
    /// Held-back text is scanned again only once it is this long, which keeps the cost linear.
    retry_at: usize,
    state: State,
    resume: Resume,
}

impl<'a> Stream<'a> {
    pub fn new(scanner: &'a Scanner, kind: TextKind) -> Self {
        let (pending, retry_at, state) = Default::default();
        Self {
            scanner,
            kind,
            window: WINDOW,
            pending,
            retry_at,
            state,
            resume: Resume::Normally,
        }
    }

    pub fn push(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for chunk in input.chunks(READ_SIZE) {
            self.pending.extend_from_slice(chunk);
            self.withhold(out);
            let line_end = memchr::memrchr2(b'\n', b'\r', chunk)
                .map(|at| self.pending.len().saturating_sub(chunk.len() - at - 1));
            if let Some(end) = line_end.filter(|end| *end >= self.retry_at) {
                self.release_lines(end, out);
            }
            if self.pending.len() >= self.window + LOOKAHEAD {
                self.release_piece(out);
            }
        }
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        if let Resume::WithholdString(count) = self.resume {
            out.extend_from_slice(withheld(count + self.pending.len()).as_bytes());
            self.pending.clear();
        }
        let spans = self.scanner.find(&self.pending, self.kind);
        let (edits, end) = self.edits(&spans, self.pending.len(), self.pending.len());
        self.emit(&edits, end, out);
    }

    fn release_lines(&mut self, end: usize, out: &mut Vec<u8>) {
        let text = &self.pending[..end];
        let spans = self.scanner.find(text, self.kind);
        let line_start =
            |at: usize| memchr::memrchr2(b'\n', b'\r', &text[..at]).map_or(0, |n| n + 1);
        let mut limit = spans
            .iter()
            .find(|span| span.open)
            .map_or(end, |span| line_start(span.from));
        if !self.scanner.forms.is_empty() {
            limit = limit.min(wrapped_start(text));
        }
        // A span is never split between two releases.
        for span in spans.iter().rev() {
            if span.from < limit && limit < span.range.end {
                limit = line_start(span.from);
            }
        }
        let (edits, released) = self.edits(&spans, limit, limit);
        self.emit(&edits, released, out);
        let held = end.saturating_sub(released);
        self.retry_at = if held > READ_SIZE / 4 { 2 * held } else { 0 };
    }

    /// Releases all but the lookahead of a line that has outgrown the window.
    fn release_piece(&mut self, out: &mut Vec<u8>) {
        let length = self.pending.len();
        let spans = self.scanner.find(&self.pending, self.kind);
        let mut limit = length - LOOKAHEAD;
        limit = spans
            .iter()
            .filter(|span| span.from < limit)
            .fold(limit, |limit, span| limit.max(span.range.end));
        self.retry_at = 0;
        let (edits, end) = self.edits(&spans, limit.min(length - 1), length);
        if end >= self.window / 2 || self.pending[end] != b'"' {
            self.emit(&edits, end, out);
            if limit == length && self.pending.len() <= 1 {
                self.resume = Resume::WithholdWord;
            }
        } else if end > 0 {
            self.emit(&edits, end, out);
        } else {
            self.release_string_piece(out);
        }
    }

    /// Releases the start of a string that fills the window.
    fn release_string_piece(&mut self, out: &mut Vec<u8>) {
        let end = 1 + string_end(&self.pending[1..]).0;
        let spans = self.scanner.find(&self.pending[..end], self.kind);
        let mut state = self.state.clone();
        let mut walk = Walk::new(self.scanner, &self.pending[..end], &spans);
        walk.run(&mut state, end);
        let mut edits = walk.edits;
        let decoded = Decoded::new(&self.pending[..end]);
        let mut limit = decoded.to_source(
            decoded.to_text(end.min(self.pending.len() - LOOKAHEAD), false),
            false,
        );
        edits.retain(|edit| edit.range.start < limit);
        limit = edits.last().map_or(limit, |edit| limit.max(edit.range.end));
        // The structure of JSON in this string, or the extent of a secret, would be lost with the piece.
        let unscannable = limit == end || decoded.text[1..].contains(&b'"');
        self.emit(&edits, limit, out);
        if unscannable {
            self.state = state;
            self.resume = Resume::WithholdString(0);
            self.withhold(out);
        } else {
            self.pending.insert(0, b'"');
            self.resume = Resume::InString;
        }
    }

    fn withhold(&mut self, out: &mut Vec<u8>) {
        let length = self.pending.len();
        let dropped = match self.resume {
            Resume::Normally | Resume::InString => return,
            Resume::WithholdWord => self
                .pending
                .iter()
                .take_while(|b| !b.is_ascii_whitespace() && **b != b'"')
                .count(),
            Resume::WithholdString(before) => {
                let end = string_end(&self.pending).0;
                if end < length {
                    out.extend_from_slice(withheld(before + end).as_bytes());
                    out.push(self.pending.remove(end));
                    self.resume = Resume::Normally;
                    end
                } else {
                    // An unpaired backslash escapes the first byte of the next read.
                    let end = length
                        - self
                            .pending
                            .iter()
                            .rev()
                            .take_while(|b| **b == b'\\')
                            .count()
                            % 2;
                    self.resume = Resume::WithholdString(before + end);
                    end
                }
            }
        };
        self.pending.drain(..dropped);
        if self.resume == Resume::WithholdWord && dropped < length {
            self.resume = Resume::Normally;
        }
    }

    /// The edits up to about `limit` in the first `seen` pending bytes, and where they stop.
    fn edits(
        &mut self,
        spans: &[super::Span],
        limit: usize,
        seen: usize,
    ) -> (Vec<Replacement>, usize) {
        let spans: Vec<_> = spans
            .iter()
            .filter(|span| !span.range.is_empty() && span.range.start < seen)
            .cloned()
            .collect();
        if self.kind == TextKind::Log {
            let mut walk = Walk::new(self.scanner, &self.pending[..seen], &spans);
            let end = walk.run(&mut self.state, limit);
            return (walk.edits, end);
        }
        let edits: Vec<_> = spans
            .into_iter()
            .filter(|s| s.range.start < limit)
            .map(|s| Replacement {
                range: s.range,
                with: MASK.into(),
            })
            .collect();
        let end = edits.last().map_or(limit, |edit| limit.max(edit.range.end));
        (edits, end)
    }

    fn emit(&mut self, edits: &[Replacement], end: usize, out: &mut Vec<u8>) {
        if end == 0 {
            return;
        }
        let mut at = usize::from(self.resume == Resume::InString);
        if self.resume == Resume::InString {
            self.resume = Resume::Normally;
        }
        for edit in edits {
            out.extend_from_slice(&self.pending[at..edit.range.start.max(at)]);
            out.extend_from_slice(edit.with.as_bytes());
            at = at.max(edit.range.end);
        }
        out.extend_from_slice(&self.pending[at.min(end)..end]);
        self.pending.drain(..end);
    }
}

fn withheld(count: usize) -> String {
    if count == 0 {
        String::new()
    } else {
        format!("[{count} bytes withheld]")
    }
}

/// Where the lines of wrapped base64 or hex that `text` ends with start.
fn wrapped_start(text: &[u8]) -> usize {
    let wrapped = |line: &&[u8]| {
        let line = line.trim_ascii();
        (60..=76).contains(&line.len())
            && line
                .iter()
                .all(|b| Alphabet::Base64.has(*b) || b"-_".contains(b))
    };
    let lines = text.split_inclusive(|byte| *byte == b'\n').rev();
    text.len()
        - lines
            .take(LOOKAHEAD / 64)
            .take_while(wrapped)
            .map(<[u8]>::len)
            .sum::<usize>()
}

/// Copies `input` to `output`, redacted. With `max_bytes`, scanning stops once that much is ready.
pub fn filter(
    scanner: &Scanner,
    kind: TextKind,
    mut input: impl Read,
    mut output: impl Write,
    max_bytes: Option<usize>,
) -> io::Result<()> {
    let mut stream = Stream::new(scanner, kind);
    stream.window = max_bytes.map_or(WINDOW, |max| max.saturating_mul(2).clamp(LOOKAHEAD, WINDOW));
    let mut buffer = vec![0; READ_SIZE];
    let mut out = Vec::new();
    let mut at_start = true;
    while max_bytes.is_none_or(|max| out.len() <= max) {
        let count = match input.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        if count == 0 {
            stream.finish(&mut out);
            break;
        }
        if std::mem::take(&mut at_start)
            && matches!(
                buffer[..count],
                [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, ..]
            )
        {
            return Err(io::Error::new(
                io::ErrorKind::InvalidData,
                "the input is UTF-16, in which no credential would be found",
            ));
        }
        stream.push(&buffer[..count], &mut out);
        if max_bytes.is_none() {
            output.write_all(&out)?;
            output.flush()?;
            out.clear();
        }
    }
    if let Some(max) = max_bytes.filter(|max| out.len() > *max) {
        let unscanned = stream.pending.len() + io::copy(&mut input, &mut io::sink())? as usize;
        out = cut::cut(&out, max, unscanned).ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                "--max-bytes leaves no room to say what was dropped",
            )
        })?;
    }
    output.write_all(&out)?;
    output.flush()
}
