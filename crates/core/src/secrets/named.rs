//! Values that only their context gives away: a name, a header, a place in a URL.

use std::ops::Range;

use bstr::ByteSlice;

use super::shapes::Alphabet;
use super::{MASK, Span, TextKind, yaml};

/// The last letters of every sensitive name.
pub const ANCHORS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "token",
    "key",
    "credential",
    "authorization",
    "cookie",
    "access",
    "bearer ",
    "key_base",
    "_pass",
];

/// Endings of sensitive names, in lower case and without separators.
const ENDINGS: &[&str] = &[
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "pwd",
    "secret",
    "secrets",
    "token",
    "accesstokens",
    "apitokens",
    "authtokens",
    "apikey",
    "apikeys",
    "accesskey",
    "privatekey",
    "privatekeys",
    "secretkey",
    "signingkey",
    "accountkey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "awsaccess",
    "secretkeybase",
    "encryptionkey",
    "masterkey",
    "dbpass",
    "userpass",
    "smtppass",
    "adminpass",
];
/// Cursors and the like, which are only called tokens.
const HARMLESS: &[&str] = &[
    "pagetoken",
    "nexttoken",
    "continuationtoken",
    "paginationtoken",
    "synctoken",
    "cursortoken",
    "eostoken",
    "bostoken",
    "padtoken",
    "jsonwebtoken",
];
/// What stands after a sensitive name in code, messages and settings.
const NOT_VALUES: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "nil",
    "undefined",
    "string",
    "str",
    "required",
    "read",
    "write",
    "inherit",
    "passed",
    "failed",
    "skipped",
    "ok",
    "|",
];
const SCHEMES: &[&str] = &[
    "bearer",
    "basic",
    "token",
    "apikey",
    "key",
    "bot",
    "oauth",
    "digest",
    "negotiate",
    "ntlm",
];
const STRING_TYPES: &[&str] = &[
    "str",
    "string",
    "bytes",
    "static",
    "optional",
    "final",
    "none",
    "null",
    "undefined",
];
const MAX_NAME: usize = 40;

/// Whether a field of this name holds a secret.
pub fn is_sensitive(name: &[u8]) -> bool {
    let mut letters = [0; MAX_NAME];
    let mut start = MAX_NAME;
    for byte in name
        .iter()
        .rev()
        .take(MAX_NAME)
        .filter(|byte| byte.is_ascii_alphabetic())
    {
        start -= 1;
        letters[start] = byte.to_ascii_lowercase();
    }
    let last = letters[MAX_NAME - 1];
    let letters = &letters[start..];
    let ends = |ending: &&str| {
        ending.as_bytes().last() == Some(&last) && letters.ends_with(ending.as_bytes())
    };
    ENDINGS.iter().any(ends) && !HARMLESS.iter().any(ends) && !matches!(name, b"PWD" | b"OLDPWD")
}

/// The value after the name that holds `anchor`. `scanned` moves past it.
pub fn value(
    text: &[u8],
    anchor: Range<usize>,
    kind: TextKind,
    scanned: &mut usize,
) -> Option<Span> {
    if text[anchor.end - 1] == b' ' {
        let end = anchor.end
            + text[anchor.end..]
                .iter()
                .take_while(|b| Alphabet::Dotted.has(**b) || b"+/=~".contains(b))
                .count();
        *scanned = end;
        let token = &text[anchor.end..end];
        let plausible =
            kind == TextKind::Log && token.len() >= 16 && token.iter().any(u8::is_ascii_digit);
        return plausible.then(|| Span {
            from: anchor.start,
            ..Span::new(anchor.end..end, "a bearer token")
        });
    }
    let name_end = anchor.end + usize::from(matches!(text.get(anchor.end), Some(b's' | b'S')));
    let in_name = |byte: &&u8| Alphabet::UrlSafe.has(**byte);
    let mut rest = &text[name_end..];
    take(&mut rest, 16, b"\\");
    take(&mut rest, 1, b"\"'");
    let spaced = take(&mut rest, 32, b" \t") > 0;
    let separator = rest.first().copied().filter(|byte| b"=:".contains(byte));
    let name_start = anchor.start
        - text[..anchor.start]
            .iter()
            .rev()
            .take(MAX_NAME)
            .take_while(in_name)
            .count();
    let name = &text[name_start..name_end];
    let flag = separator.is_none() && spaced && name.starts_with(b"--");
    if !(separator.is_some() || flag)
        || !is_sensitive(name)
        || rest.starts_with(b"::")
        || rest.starts_with(b"==")
    {
        return None;
    }
    take(&mut rest, 1, b"=:");
    take(&mut rest, 1, b"=>");
    let spaced = take(&mut rest, 32, b" \t") > 0 || spaced;
    if separator == Some(b':') {
        if kind == TextKind::Log
            && let Some(block) = yaml::block(text, name_start, text.len() - rest.len())
        {
            *scanned = block.range.end;
            let value = &text[block.range.clone()];
            return (block.open || value.contains(&b'\n') || !is_stand_in(value)).then_some(block);
        }
        skip_annotation(&mut rest);
    }
    let list = rest.starts_with(b"['");
    let json_list = rest.starts_with(b"[\"");
    take(&mut rest, usize::from(list || json_list), b"[");
    let prefixed = matches!(rest, [_, b'"' | b'\'', next, ..] if next.is_ascii_alphanumeric());
    take(&mut rest, usize::from(prefixed), b"brfu");
    let escaped = take(&mut rest, 16, b"\\") > 0;
    let quote = rest.first().copied().filter(|byte| b"\"'".contains(byte));
    take(&mut rest, 1, b"\"'");

    let lower = name.to_ascii_lowercase();
    let header = lower.ends_with(b"authorization");
    let word = rest
        .iter()
        .take(24)
        .take_while(|byte| byte.is_ascii_alphabetic())
        .count();
    let scheme = (header
        && SCHEMES
            .iter()
            .any(|scheme| rest[..word].eq_ignore_ascii_case(scheme.as_bytes()))
        && rest.get(word) == Some(&b' '))
    .then_some(word + 1);
    rest = &rest[scheme.unwrap_or(0)..];
    let start = text.len() - rest.len();
    let whole_line = lower.ends_with(b"cookie") && separator == Some(b':');
    let closer = if list { Some(b']') } else { quote };
    let closed = match closer {
        Some(closer) if !escaped => quoted_length(rest, closer),
        _ => None,
    };
    // A long value is not searched for further names, so a list counts whole only where it will be masked.
    let whole_list =
        |first: usize| json_list && kind == TextKind::Log && !is_stand_in(&rest[..first]);
    let closed = closed.map(|first| {
        if whole_list(first) {
            last_item_end(rest, first)
        } else {
            first
        }
    });
    let value = &rest[..closed.unwrap_or_else(|| value_length(rest, closer, whole_line))];
    let value = if list {
        value.trim_end_with(|c| c == '\'')
    } else {
        value
    };
    *scanned = start + value.len();

    let aws = lower.find("secret").is_some()
        && (lower.find("aws").is_some() || lower.find("access").is_some());
    let (what, found) = if aws
        && value.len() == 40
        && value.iter().all(|b| Alphabet::Base64.has(*b))
        && value.find("EXAMPLE").is_none()
    {
        (
            "an AWS secret key",
            kind == TextKind::Log
                || kind == TextKind::Patch
                    && value.iter().any(u8::is_ascii_uppercase)
                    && value.iter().any(u8::is_ascii_lowercase),
        )
    } else {
        // "unexpected token: …" is a sentence.
        let in_sentence = lower == b"token"
            && separator == Some(b':')
            && matches!(text[..name_start], [.., b'a'..=b'z', b' ']);
        let certain = quote.is_some() && !in_sentence
            || scheme.is_some()
            || !spaced && separator == Some(b'=');
        let wordy = lower.find("pass").is_some() && !flag
            || value.len() >= 6 && value.iter().any(u8::is_ascii_digit)
            || value.len() >= 20;
        let code = quote.is_none()
            && (value.find_byteset("(<").is_some() && spaced
                || value.starts_with(b"[")
                || value.starts_with(b"{"));
        (
            "a named secret",
            kind == TextKind::Log
                && (certain || wordy)
                && !code
                && !is_stand_in(value)
                && (quote.is_some() || value.trim_end_with(|c| c == ')') != name),
        )
    };
    if !found {
        // What was not a value may hold the next name.
        *scanned = if value.len() > 256 { *scanned } else { start };
    }
    found.then(|| Span {
        from: name_start,
        ..Span::new(start..start + value.len(), what)
    })
}

/// Skips at most `most` bytes out of `set`, and counts them.
fn take(text: &mut &[u8], most: usize, set: &[u8]) -> usize {
    let count = text
        .iter()
        .take(most)
        .take_while(|byte| set.contains(byte))
        .count();
    *text = &text[count..];
    count
}

/// Skips the `str = ` of `api_key: str = "…"`.
fn skip_annotation(text: &mut &[u8]) {
    let Some((kind, _)) = text[..text.len().min(MAX_NAME)].split_once_str(" = ") else {
        return;
    };
    let is_type = |word: &[u8]| {
        word.is_empty()
            || STRING_TYPES
                .iter()
                .any(|known| word.eq_ignore_ascii_case(known.as_bytes()))
    };
    if kind.split(|byte| b" &'[]<>|?".contains(byte)).all(is_type) {
        *text = &text[kind.len() + " = ".len()..];
    }
}

/// The closing quote of the last of several strings in a row, given the first one's.
fn last_item_end(text: &[u8], mut end: usize) -> usize {
    loop {
        let mut rest = &text[end + 1..];
        let separated = take(&mut rest, 2, b", ") > 0 && take(&mut rest, 1, b"\"") > 0;
        match quoted_length(rest, b'"') {
            Some(length) if separated => end = text.len() - rest.len() + length,
            _ => return end,
        }
    }
}

/// Up to the closing quote, if that comes soon and on this line. Other quotes are part of the value.
fn quoted_length(text: &[u8], closer: u8) -> Option<usize> {
    let mut escaped = false;
    let end = text.iter().take(256).position(|byte| {
        let ends = b"\r\n".contains(byte) || !escaped && *byte == closer;
        escaped = !escaped && *byte == b'\\';
        ends
    });
    end.filter(|end| text[*end] == closer)
}

/// A value never takes a closing quote, or the backslash that escapes one.
fn value_length(text: &[u8], quote: Option<u8>, whole_line: bool) -> usize {
    let ends = |(at, byte): (usize, &u8)| match byte {
        b'\r' | b'\n' | b'"' | 0x1b => true,
        b'\\' => text
            .get(at + 1)
            .is_none_or(|next| b"\"'\\nrt".contains(next)),
        _ if quote.is_some() => quote == Some(*byte),
        b' ' | b';' | b',' => !whole_line,
        _ => b"\t'&`}".contains(byte),
    };
    text.iter().enumerate().position(ends).unwrap_or(text.len())
}

fn is_stand_in(value: &[u8]) -> bool {
    let marks = [
        "$",
        "<",
        "{{",
        "%s",
        "***",
        "process.env",
        "os.environ",
        MASK,
    ];
    let reference = marks.iter().any(|mark| value.starts_with(mark.as_bytes()));
    value.is_empty()
        || reference
        || NOT_VALUES
            .iter()
            .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

/// The password of a URL whose authority starts at `start`.
pub fn url_password(text: &[u8], start: usize) -> Option<Span> {
    let length = text[start..]
        .iter()
        .position(|byte| b"/ \t\r\n\"\\<>".contains(byte))
        .unwrap_or(text.len() - start);
    let authority = &text[start..start + length];
    let user = &authority[..authority.rfind_byte(b'@')?];
    let password = start + user.find_byte(b':')? + 1..start + user.len();
    // In `host:3000?to=a@b`, the `@` belongs to the query.
    let is_port = matches!(
        text[password.clone()].trim_start_with(|c| c.is_ascii_digit()),
        [b'?' | b'#', ..]
    );
    (!is_port && !is_stand_in(&text[password.clone()])).then(|| Span {
        from: start - 3,
        ..Span::new(password, "a password in a URL")
    })
}
