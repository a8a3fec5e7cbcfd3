//! Cutting redacted output to a budget, so that JSON stays JSON and says how much went.

use super::escapes::{Decoded, escaped, string_end};

const MAX_DEPTH: usize = 8;
/// Stands for the marker until the count is known.
const HOLE: &str = "\0";

/// `text`, which is over `budget`, cut to it. `unseen` more bytes followed it.
pub fn cut(text: &[u8], budget: usize, unseen: usize) -> Option<Vec<u8>> {
    let marker = |kept: usize| format!("[{} bytes dropped]", text.len() - kept + unseen);
    let room = budget.checked_sub(marker(0).len() - HOLE.len())?;
    let json = Cutter::new(text, room, 0).documents();
    let (kept, ending) = json.or_else(|| plain(text, room))?;
    Some(
        [
            &text[..kept],
            ending.replace(HOLE, &marker(kept)).as_bytes(),
        ]
        .concat(),
    )
}

/// How much to keep, and what to put after it.
type Cut = (usize, String);

fn plain(text: &[u8], room: usize) -> Option<Cut> {
    let ending = format!("\n{HOLE}\n");
    let kept = boundary(text, room.checked_sub(ending.len())?);
    Some((
        kept,
        ending[usize::from(matches!(text[..kept], [] | [.., b'\n']))..].to_owned(),
    ))
}

/// The last offset up to `at` that splits neither a character nor a mask.
fn boundary(text: &[u8], at: usize) -> usize {
    let at = at.min(text.len());
    let mask = super::MASK.as_bytes();
    let in_mask =
        (at.saturating_sub(mask.len() - 1)..at).find(|start| text[*start..].starts_with(mask));
    in_mask.unwrap_or_else(|| {
        (at.saturating_sub(3)..=at)
            .rev()
            .find(|n| text.get(*n).is_none_or(|b| b & 0xc0 != 0x80))
            .unwrap_or(at)
    })
}

/// Reads JSON documents until the room is used up, and keeps the last place where it could stop.
struct Cutter<'a> {
    text: &'a [u8],
    room: usize,
    depth: usize,
    /// The closing brackets, innermost last.
    open: Vec<u8>,
    best: Option<Cut>,
}

impl<'a> Cutter<'a> {
    fn new(text: &'a [u8], room: usize, depth: usize) -> Self {
        Self {
            text,
            room,
            depth,
            open: Vec::new(),
            best: None,
        }
    }

    fn offer(&mut self, kept: usize, ending: &str) {
        if kept + ending.len() + self.open.len() <= self.room {
            self.best = Some((
                kept,
                ending
                    .chars()
                    .chain(self.open.iter().rev().map(|b| char::from(*b)))
                    .collect(),
            ));
        }
    }

    /// Offers to stop at `at` with the marker as one more member of the open container.
    fn offer_member(&mut self, at: usize, comma: &str) {
        match self.open.last() {
            Some(b'}') => self.offer(at, &format!("{comma}\"[truncated]\":\"{HOLE}\"")),
            Some(_) => self.offer(at, &format!("{comma}\"{HOLE}\"")),
            None => {}
        }
    }

    /// `None` if the cut does not fall in JSON.
    fn documents(mut self) -> Option<Cut> {
        let text = self.text;
        let mut at = 0;
        let mut after_colon = false;
        let mut value_done = false;
        // Blank space alone may use up the room, even before the document has been scanned.
        if self.depth == 0 && matches!(text.trim_ascii_start(), [] | [b'{' | b'[', ..]) {
            self.offer(0, &format!("\"{HOLE}\""));
        }
        while at < self.room.min(text.len()) {
            let byte = text[at];
            let start = at;
            at += 1;
            if self.open.is_empty() && matches!(byte, b'{' | b'[' | b'"') && !value_done {
                if self.depth == 0 {
                    self.offer(start, &format!("\"{HOLE}\""));
                }
                if start > 0 {
                    self.offer(start, &format!("{{\"[truncated]\":\"{HOLE}\"}}\n"));
                }
            }
            let is_key = self.open.last() == Some(&b'}') && !after_colon;
            match byte {
                b'\n' if self.open.is_empty() => value_done = false,
                b' ' | b'\t' | b'\r' | b'\n' => {}
                b',' if value_done && !self.open.is_empty() => value_done = false,
                b':' if is_key => after_colon = true,
                b'{' | b'[' if !value_done && !is_key => {
                    self.open.push(byte + 2);
                    after_colon = false;
                    self.offer_member(at, "");
                }
                b'"' if !value_done && is_key => at += string_end(&text[at..]).0 + 1,
                _ => {
                    let end = match byte {
                        b'}' | b']' => self.open.pop().filter(|closer| *closer == byte).map(|_| at),
                        _ if value_done || is_key => None,
                        b'"' => Some(self.string(at)),
                        _ => self.scalar(start),
                    };
                    after_colon = false;
                    value_done = end.is_some();
                    if let Some(end) = end {
                        at = end;
                        self.offer_member(at, ",");
                    } else {
                        // A line of plain text; JSON may follow it.
                        self.open = Vec::new();
                        self.best = None;
                        at = start + memchr::memchr(b'\n', &text[start..])? + 1;
                    }
                }
            }
        }
        self.best
    }

    fn scalar(&self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let word = &rest[..rest
            .iter()
            .take_while(|b| b.is_ascii_alphanumeric() || b"+-.".contains(b))
            .count()];
        let valid = word.len() == rest.len()
            || serde_json::from_slice::<serde::de::IgnoredAny>(word).is_ok();
        (valid && !word.is_empty() && !self.open.is_empty()).then_some(start + word.len())
    }

    /// Offers a cut inside the string whose text starts at `start`, and gives its end.
    fn string(&mut self, start: usize) -> usize {
        let length = string_end(&self.text[start..]).0;
        // An escape that the budget cuts must still be seen whole.
        let source = &self.text[start..start + length.min(self.room + 12)];
        let room = self.room.saturating_sub(start + self.open.len() + 1);
        if length + 32 > room {
            let decoded = Decoded::new(source);
            let mut inner_room = decoded.to_text(room.min(source.len()), false);
            for _ in 0..4 {
                let holds_json = self.depth < MAX_DEPTH
                    && matches!(decoded.text.trim_ascii_start(), [b'{' | b'[', ..]);
                let inner = holds_json
                    .then(|| Cutter::new(&decoded.text, inner_room, self.depth + 1).documents())
                    .flatten();
                let (kept, ending) = match inner {
                    Some(cut) => cut,
                    None if holds_json && decoded.text.contains(&b'"') => (0, HOLE.to_owned()),
                    None => (
                        boundary(&decoded.text, inner_room.saturating_sub(HOLE.len())),
                        HOLE.to_owned(),
                    ),
                };
                let kept = decoded.to_source(kept, false);
                let ending = escaped(&ending).replace('\n', "\\n");
                if kept + ending.len() <= room {
                    self.offer(start + kept, &(ending + "\""));
                    break;
                }
                inner_room = inner_room.saturating_sub(kept + ending.len() - room + 8);
            }
        }
        start + length + 1
    }
}
