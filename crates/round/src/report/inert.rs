//! Keeping untrusted text as text in a terminal and in the Actions log.
//!
//! The runner takes `::name::` at the start of a line, after any whitespace, and `##[name]`
//! anywhere. A bare CR ends a line for it, and its search may skip invisible characters.

use std::sync::LazyLock;

use regex_syntax::hir::{Class, ClassUnicode, Hir, HirKind};

/// Beside Unicode's own list: the line and paragraph separators, and the marks around an annotation.
static INVISIBLE: LazyLock<ClassUnicode> =
    LazyLock::new(|| class(r"[\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}\u{fff9}-\u{fffb}]"));
static SELECTORS: LazyLock<ClassUnicode> = LazyLock::new(|| class(r"\p{Variation_Selector}"));

/// Only the table is built. A whole regex would cost more, to compile and for each character.
fn class(pattern: &str) -> ClassUnicode {
    match regex_syntax::parse(pattern).map(Hir::into_kind) {
        Ok(HirKind::Class(Class::Unicode(class))) => class,
        _ => unreachable!("the patterns are constant classes"),
    }
}

fn is_in(class: &LazyLock<ClassUnicode>, c: char) -> bool {
    !c.is_ascii()
        && class
            .iter()
            .any(|range| range.start() <= c && c <= range.end())
}

/// Controls, and characters that take no room on a page or reorder text.
pub fn is_invisible(c: char) -> bool {
    c.is_control() || is_in(&INVISIBLE, c)
}

/// The same without the variation selectors, which a reader's emoji and ideographs need.
pub fn is_hidden(c: char) -> bool {
    is_invisible(c) && !is_in(&SELECTORS, c)
}

/// `text` on one line, with what would be hidden written out.
pub fn visible(text: &str) -> String {
    text.chars().fold(String::new(), |mut out, c| {
        if is_hidden(c) {
            out.extend(c.escape_default())
        } else {
            out.push(c)
        }
        out
    })
}

/// `text` for a line of the log that starts with something of ours.
pub fn line(text: &str) -> String {
    let mut out = Vec::new();
    Hashes::default().copy(visible(text).as_bytes(), &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// JSON on one line that means the same, and holds no command or hidden character.
pub fn json(value: &impl serde::Serialize) -> String {
    escape_json(serde_json::to_string(value))
}

/// The same, for a job output. The runner drops one that looks like a credential, as `Bearer x` or
/// `://user:password@` in a policy's pattern or message does. An escape breaks each such shape.
pub fn output_json(value: &impl serde::Serialize) -> String {
    const SIGNS: [&str; 12] = [
        "bearer", "password", "pwd", "@", "eyj", "v1.", "ghp_", "gho_", "ghu_", "ghs_", "ghr_",
        "github_",
    ];
    let mut out = String::new();
    for c in json(value).chars() {
        out.push(c);
        // Outside strings, JSON has none of these.
        let ends_with = |sign: &&str| {
            let start = out.len().saturating_sub(sign.len());
            out.as_bytes()[start..].eq_ignore_ascii_case(sign.as_bytes())
        };
        if SIGNS.iter().any(ends_with) {
            out.pop();
            out += &format!("\\u{:04x}", u32::from(c));
        }
    }
    out
}

pub fn pretty_json(value: &impl serde::Serialize) -> String {
    escape_json(serde_json::to_string_pretty(value))
}

fn escape_json(text: serde_json::Result<String>) -> String {
    // Our types have only string keys, so this cannot fail.
    let text = text.unwrap_or_default();
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        // Outside strings, JSON has neither of these.
        if c == '#' && out.trim_end_matches(|c: char| !c.is_ascii()).ends_with('#')
            || is_hidden(c) && c != '\n'
        {
            out.extend(
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            out.push(c);
        }
    }
    out
}

/// Breaks every `##[` with a backslash, also across reads.
#[derive(Default)]
struct Hashes(u8);

impl Hashes {
    fn copy(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for &byte in input {
            if byte == b'[' && self.0 >= 2 {
                out.push(b'\\');
            }
            if byte.is_ascii_graphic() || byte.is_ascii_whitespace() {
                self.0 = if byte == b'#' {
                    self.0.saturating_add(1)
                } else {
                    0
                };
            }
            out.push(byte);
        }
    }
}

/// A command's live output: a visible mark before each line, and no `##[`. Colours pass.
#[derive(Default)]
pub struct Lines {
    hashes: Hashes,
    last: Option<u8>,
}

impl Lines {
    pub fn copy(&mut self, input: &[u8], out: &mut Vec<u8>) {
        for line in input.split_inclusive(|byte| b"\r\n".contains(byte)) {
            if matches!(self.last, None | Some(b'\n')) || self.last == Some(b'\r') && line != b"\n"
            {
                out.extend_from_slice(b"| ");
            }
            self.hashes.copy(line, out);
            self.last = line.last().copied();
        }
    }

    /// Ends an open line, so that what we print next starts its own.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        if self.last.take().is_some_and(|last| last != b'\n') {
            out.push(b'\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_broken_wherever_a_read_ends() {
        let input = b"a##[error]z\r\n::b::";
        for at in 0..=input.len() {
            let mut lines = Lines::default();
            let mut out = Vec::new();
            lines.copy(&input[..at], &mut out);
            lines.copy(&input[at..], &mut out);
            assert_eq!(out, b"| a##\\[error]z\r\n| ::b::", "{at}");
        }
    }

    #[test]
    fn a_reader_is_shown_what_is_invisible_but_keeps_the_selectors() {
        let hidden = "\0\x1b\x7f\u{85}\u{ad}\u{34f}\u{61c}\u{115f}\u{17b4}\u{180e}\u{200b}\u{2028}\
            \u{2029}\u{202e}\u{2065}\u{3164}\u{feff}\u{fffb}\u{1d173}\u{e0000}\u{e007f}";
        for c in hidden.chars() {
            assert!(is_hidden(c) && is_invisible(c), "{c:?}");
        }
        for c in "\u{180b}\u{fe0f}\u{e0100}".chars() {
            assert!(!is_hidden(c) && is_invisible(c), "{c:?}");
        }
        assert!(!"a \u{a0}é\u{301}\u{600}日\u{fffd}✅".contains(is_invisible));
    }
}
