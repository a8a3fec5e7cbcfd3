//! Text without its colour codes. `grep --color` puts one in the middle of a token.

use std::ops::Range;

const LONGEST_CODE: usize = 48;

pub struct Uncoloured {
    pub text: Vec<u8>,
    /// For each code: where it stood in `text`, and how many bytes were dropped up to its end.
    drops: Vec<(usize, usize)>,
}

impl Uncoloured {
    /// `None` if there is no code.
    pub fn new(source: &[u8]) -> Option<Self> {
        let mut text = Vec::new();
        let mut drops = Vec::new();
        let mut copied = 0;
        for start in memchr::memchr_iter(0x1b, source) {
            let Some(rest) = source[start + 1..].strip_prefix(b"[") else {
                continue;
            };
            let numbers = rest
                .iter()
                .take(LONGEST_CODE)
                .take_while(|byte| (b'0'..=b';').contains(byte))
                .count();
            if matches!(rest.get(numbers), Some(b'm' | b'K')) {
                text.extend_from_slice(&source[copied..start]);
                copied = start + numbers + 3;
                drops.push((text.len(), copied - text.len()));
            }
        }
        if drops.is_empty() {
            return None;
        }
        text.extend_from_slice(&source[copied..]);
        Some(Self { text, drops })
    }

    /// Where the byte at `offset` is in the source.
    pub fn place(&self, offset: usize) -> usize {
        offset
            + self.drops[..self.drops.partition_point(|(at, _)| *at <= offset)]
                .last()
                .map_or(0, |(_, dropped)| *dropped)
    }

    /// Codes at either end stay outside.
    pub fn range(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.place(range.start);
        start..if range.is_empty() {
            start
        } else {
            self.place(range.end - 1) + 1
        }
    }
}
