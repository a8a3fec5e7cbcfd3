//! PEM and PGP private keys, also behind a prefix on every line or inside string literals.

use bstr::ByteSlice;

use super::shapes::Alphabet;
use super::{Span, TextKind};

/// A run this long is a line of the body.
const LINE: usize = 32;
/// The body that makes a key more than a mention of its first line.
const BODY: usize = 64;
/// Room between lines of the body, for headers, timestamps and quotes.
const GAP: usize = 200;

/// The key whose opening line starts at `start`. `scanned` moves to the end of its body.
pub fn at(text: &[u8], start: usize, kind: TextKind, scanned: &mut usize) -> Option<Span> {
    let label_start = start + "-----BEGIN ".len();
    let label = &text[label_start..text.len().min(label_start + 48)];
    let label = &label[..label.find("-----")?];
    label.find("PRIVATE KEY")?;
    let opening_end = label_start + label.len() + 5;
    let mut at = opening_end;
    let mut end = opening_end;
    let mut body = 0;
    let mut only_base64 = true;
    let mut closed = false;
    while at < text.len() && at - end <= GAP && !text[at..].starts_with(b"-----BEGIN") {
        let rest = &text[at..];
        if rest.starts_with(b"-----END ") {
            let line = &rest[9..rest.len().min(60)];
            closed = true;
            if body > 0 || only_base64 && at > opening_end + 8 {
                end = at + 9 + line.find("-----").map_or(0, |n| n + 5);
                body = body.max(1);
            }
            break;
        }
        let run = rest
            .iter()
            .take_while(|byte| Alphabet::Base64.has(**byte))
            .count();
        // Without a closing line, the short last line of the body is the one right after a long one.
        let last_line = body > 0
            && at - end <= 4
            && rest.get(run).is_none_or(|next| b"\r\n\\\"".contains(next));
        // A ruler of `=` or `/` in a comment is made of the same characters.
        if run >= LINE
            && rest[..run]
                .iter()
                .filter(|byte| byte.is_ascii_alphanumeric())
                .count()
                > run / 2
            || run > 0 && last_line && at - end < 3
        {
            end = at + run;
            body += run;
        }
        only_base64 &= run > 0 || rest[0] == b'\\' || rest[0].is_ascii_whitespace();
        at += if let [b'\\', b'n' | b'r', ..] = rest {
            2
        } else {
            run.max(1)
        };
    }
    *scanned = end;
    let open = !closed && at >= text.len();
    if body < if kind == TextKind::Log { 1 } else { BODY } {
        // An empty span masks nothing, but makes a stream wait for the lines that follow.
        return (open && kind != TextKind::Patch).then(|| Span {
            open,
            ..Span::new(start..start, "")
        });
    }
    Some(Span {
        open,
        ..Span::new(start..end, "a private key")
    })
}
