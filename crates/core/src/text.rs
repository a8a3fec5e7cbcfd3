//! Text as people save it, and small wording helpers.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::error::UsageError;
use crate::limits;

/// Whether a byte order mark says so.
pub fn is_utf16(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some_and(|(encoding, _)| encoding != UTF_8)
}

/// UTF-8, or what a byte order mark names. Also gives whether U+FFFD had to replace any of it.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_broken) = UTF_8.decode(bytes);
    (text, is_broken)
}

/// Decodes a configuration file; `name` is for the error.
pub fn document(bytes: &[u8], name: &str) -> Result<String, UsageError> {
    if bytes.len() > limits::DOCUMENT_BYTES {
        return Err(UsageError::new(
            format!("{name} is over 1 MiB"),
            "Check that it is the right file.",
        ));
    }
    let (text, is_broken) = decode(bytes);
    let (offset, cause) = match (text.find('\0'), text.find(char::REPLACEMENT_CHARACTER)) {
        (Some(offset), _) => (offset, "a NUL byte, as in UTF-16 without a byte order mark"),
        (_, Some(offset)) if is_broken && is_utf16(bytes) => (offset, "broken UTF-16"),
        (_, Some(offset)) if is_broken => (offset, "not UTF-8"),
        _ => return Ok(text.into_owned()),
    };
    let line = line_of(text.as_bytes(), offset);
    let message = format!("{name}, line {line}: {cause}");
    Err(UsageError::new(message, "Save it as UTF-8."))
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_of(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}

/// The candidate that `word` most likely misspells.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase().replace('_', "-");
    let score = |candidate: &&str| strsim::jaro_winkler(&word, candidate);
    candidates
        .into_iter()
        .max_by(|a, b| score(a).total_cmp(&score(b)))
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// `word` as one argument of a POSIX shell.
pub fn shell_word(word: &str) -> String {
    let plain = |b: u8| b.is_ascii_alphanumeric() || b"-_./".contains(&b);
    if !word.is_empty() && word.bytes().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
