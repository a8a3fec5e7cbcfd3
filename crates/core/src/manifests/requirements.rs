//! Python's requirements, and pip's files of them.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Refusals, lists, pattern};

/// PEP 508 without a URL: a name, extras, versions and markers.
static FROM_THE_INDEX: LazyLock<Regex> = LazyLock::new(|| {
    let versions = r"\(?[<>=!~][\w <>=!~.,*+-]*\)?";
    let markers = r#";[\w <>=!~.,*+'"()-]*"#;
    pattern(&format!(
        r"(?-u)^ *\w[\w.-]* *(\[[\w ,.-]*\])? *({versions})? *({markers})?$"
    ))
});
/// pip takes a requirement that ends like this for a file.
static ARCHIVE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\.(whl|zip|tar|t?gz|bz2|tbz|t?xz|t?lz|lzma) *($|[\[;])"));
static GIT_REVISION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(git\+\w+://[^/\s]+/[^@\s#]+)@[\w./-]+"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|\s)#.*"));
/// pip obeys such a comment, and in UTF-7 a comment can hold further lines.
static ENCODING: LazyLock<Regex> = LazyLock::new(|| pattern(r"coding[:=]\s*([\w.-]+)"));

const HARMLESS_OPTIONS: &str = "--hash --pre --no-binary --prefer-binary";
/// These make an install stricter.
static STRICT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^--(require-hashes|only-binary[ =](:all:|[\w.,-]+))$"));
/// Without one of these, a private package's name would be looked up in the public index.
const INDEX_OPTIONS: [&str; 6] = ["-i", "--index", "--extra", "--no-index", "-f", "--find"];
/// Python ends a line at each of these, and so does pip's comment.
const LINE_ENDS: [char; 10] = [
    '\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}',
];

pub fn refusals(old: &str, new: &str) -> Refusals {
    let old = guarded(old);
    let new = guarded(new);
    let is_strict = |entry: &str| STRICT.is_match(entry);
    let added = new.difference(&old).filter(|entry| !is_strict(entry));
    let removed = old.difference(&new).filter(|entry| {
        is_strict(entry) || INDEX_OPTIONS.iter().any(|start| entry.starts_with(start))
    });
    let added = added.map(|entry| format!("adds `{entry}`"));
    Refusals::from_iter(added.chain(removed.map(|entry| format!("removes `{entry}`"))))
}

/// The options and the sources in a file.
fn guarded(text: &str) -> BTreeSet<String> {
    let mut guarded = BTreeSet::new();
    for line in text.split('\n').take(2) {
        let declared = ENCODING.captures(line);
        let declared = declared.filter(|found| !lists("utf-8 utf8", &found[1].to_lowercase()));
        guarded.extend(declared.map(|found| found[0].to_owned()));
    }
    let mut line = String::new();
    for part in text.replace("\r\n", "\n").split(LINE_ENDS).chain([""]) {
        let part = COMMENT.replace(part, " ");
        if let Some(start) = part.strip_suffix('\\') {
            line += start;
            continue;
        }
        line += &part;
        // Each option starts an entry, and has its value in it.
        let words = Vec::from_iter(line.split_whitespace());
        for entry in words.chunk_by(|_, next| !next.starts_with('-')) {
            let entry = entry.join(" ");
            let is_quoted = entry.contains(['"', '\'', '\\']);
            if is_quoted || !lists(HARMLESS_OPTIONS, first_word(&entry)) {
                guarded.extend(source(&entry).map(String::from));
            }
        }
        line.clear();
    }
    guarded
}

fn first_word(entry: &str) -> &str {
    entry.split([' ', '=']).next().unwrap_or_default()
}

/// `None` for a name with versions. Anything else is given whole, but for a Git revision.
pub fn source(requirement: &str) -> Option<Cow<'_, str>> {
    let is_plain = FROM_THE_INDEX.is_match(requirement) && !is_archive(requirement);
    (!is_plain).then(|| GIT_REVISION.replace(requirement, "$1"))
}

pub fn is_archive(requirement: &str) -> bool {
    ARCHIVE.is_match(requirement)
}
