//! JSON strings: where one ends, its text, and the way from that text back to the source.

use memchr::{memchr, memchr3};

/// The offset of the closing quote in what follows an opening one, else of the line's end,
/// and whether a backslash came before.
pub fn string_end(text: &[u8]) -> (usize, bool) {
    let mut at = 0;
    let mut escaped = false;
    while let Some(next) = memchr3(b'"', b'\\', b'\n', &text[at..]) {
        at += next;
        if text[at] != b'\\' {
            return (at, escaped);
        }
        escaped = true;
        at += 1 + usize::from(text.get(at + 1).is_some_and(|byte| *byte != b'\n'));
    }
    (text.len(), escaped)
}

/// A string's text. An escape that JSON lacks stays as it is.
pub struct Decoded {
    pub text: Vec<u8>,
    /// The offsets in the text and in the source just after each escape, and the escape's sizes.
    escapes: Vec<Escape>,
}

struct Escape {
    end: [u32; 2],
    size: [u8; 2],
}

const TEXT: usize = 0;
const SOURCE: usize = 1;

impl Decoded {
    pub fn new(source: &[u8]) -> Self {
        let mut text = Vec::with_capacity(source.len());
        let mut escapes = Vec::new();
        let mut at = 0;
        while let Some(next) = memchr(b'\\', &source[at..]) {
            text.extend_from_slice(&source[at..at + next]);
            at += next;
            let (c, size) = escape(&source[at..]).unwrap_or(('\\', 1));
            text.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes());
            at += usize::from(size);
            escapes.push(Escape {
                end: [text.len() as u32, at as u32],
                size: [c.len_utf8() as u8, size],
            });
        }
        text.extend_from_slice(&source[at..]);
        Self { text, escapes }
    }

    /// An offset inside an escape goes to its end if `up`, else to its start.
    pub fn to_source(&self, offset: usize, up: bool) -> usize {
        self.convert(offset, TEXT, up)
    }

    pub fn to_text(&self, offset: usize, up: bool) -> usize {
        self.convert(offset, SOURCE, up)
    }

    fn convert(&self, offset: usize, from: usize, up: bool) -> usize {
        let to = 1 - from;
        let passed = self
            .escapes
            .partition_point(|escape| escape.end[from] as usize <= offset);
        if let Some(next) = self.escapes.get(passed)
            && offset + usize::from(next.size[from]) > next.end[from] as usize
        {
            return next.end[to] as usize - if up { 0 } else { usize::from(next.size[to]) };
        }
        let last = passed
            .checked_sub(1)
            .map_or([0, 0], |n| self.escapes[n].end);
        last[to] as usize + offset - last[from] as usize
    }
}

fn escape(source: &[u8]) -> Option<(char, u8)> {
    let unit = |at: usize| {
        u16::from_str_radix(
            str::from_utf8(source.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?,
            16,
        )
        .ok()
    };
    let simple = match *source.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => char::from(byte),
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\x08',
        b'f' => '\x0c',
        _ => {
            let c = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)])
                .next()?
                .unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((c, 6 * c.len_utf16() as u8));
        }
    };
    Some((simple, 2))
}

/// `text` as it must be written inside a string. Only for text without control characters.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}
