//! Names as the most forgiving file system reads them.

use unicode_normalization::UnicodeNormalization;

/// Characters that HFS+ skips when it compares names.
pub(super) fn is_ignorable(c: char) -> bool {
    matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// Folds case and Unicode forms. Two siblings with one result cannot both be checked out everywhere.
pub fn name(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfd()
        .filter(|c| !is_ignorable(*c))
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .collect()
}

/// Also folds look-alike forms and Windows' aliases: backslashes, streams, final dots and spaces.
pub fn path(raw: &[u8]) -> String {
    let text = String::from_utf8_lossy(raw);
    let text = if text.is_ascii() {
        name(&text)
    } else {
        name(&text.nfkc().collect::<String>())
    };
    let parts = text.split(['/', '\\']).map(|part| {
        part.split(':')
            .next()
            .unwrap_or(part)
            .trim_end_matches(['.', ' '])
    });
    parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("/")
}

/// The stem and extension of a name like `GITHUB~1`, which Windows gives to long names.
pub fn short_name(name: &str) -> Option<(&str, &str)> {
    let (base, extension) = name.split_once('.').unwrap_or((name, ""));
    let (stem, number) = base.rsplit_once('~')?;
    let numbered = !number.is_empty() && number.bytes().all(|digit| digit.is_ascii_digit());
    (numbered && !stem.is_empty() && base.len() <= 8 && extension.len() <= 3)
        .then_some((stem, extension))
}

/// Whether Windows may call `long` by that short name.
pub fn abbreviates((stem, extension): (&str, &str), long: &str) -> bool {
    let long = long.trim_start_matches('.');
    let (base, long_extension) = long.rsplit_once('.').unwrap_or((long, ""));
    base.replace(['.', ' '], "").starts_with(stem)
        && long_extension.get(..3).unwrap_or(long_extension) == extension
}
