//! In a format that is not read, only version numbers may change.

use std::net::Ipv4Addr;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{Format, Refusals, pattern, syntax};

/// A word, or the host of an address, which is never a version.
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^/\s"'<]*|[\w.+-]+"#));
/// Only known words may follow the numbers, so that `1.sh` is no version.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    let stage = "a|b|m|alpha|beta|rc|cr|pre|preview|dev|post|snapshot|final|release|ga|jre|android";
    pattern(&format!(
        r"(?i-u)^(v|net)?\d+([.+-]?({stage})|[.+-]?\d+)*(\.[x+]?)?$"
    ))
});
static CHECKSUM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9a-fA-F]{32,}$"));
/// Switches of npm, pnpm and Yarn that neither run code nor choose where it comes from.
static HARMLESS_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    let names = "fund|audit|audit-level|loglevel|progress|color|update-notifier|save-exact|\
        save-prefix|engine-strict|legacy-peer-deps|strict-peer-dependencies|auto-install-peers|\
        shamefully-hoist|prefer-offline|enableTelemetry|enableColors|nodeLinker";
    pattern(&format!(r#"^({names}) *[=:] *("[\w^~-]*"|[\w^~-]*)$"#))
});

pub fn refusals(format: Format, old: &str, new: &str) -> Refusals {
    let old = syntax::relaid(old);
    let new = syntax::relaid(new);
    if without_versions(format, &old).eq(without_versions(format, &new)) {
        return Refusals::new();
    }
    Refusals::from(["changes more than version numbers, in a format that is not read".into()])
}

/// The lines that say something, each with NUL in the place of its versions.
fn without_versions(format: Format, text: &str) -> impl Iterator<Item = String> {
    // Elsewhere, as in Python and YAML, indentation has a meaning.
    let is_xml_or_json = text.starts_with(['<', '{']);
    let lines = text.trim_end().lines();
    let lines = lines.map(move |line| if is_xml_or_json { line.trim() } else { line });
    let lines = lines.filter(move |line| match format {
        Format::Settings => !line.is_empty() && !HARMLESS_SETTING.is_match(line),
        _ => !(is_xml_or_json && line.is_empty()),
    });
    lines.map(move |line| {
        let masked = WORD.replace_all(line, |found: &Captures| {
            let word = found.get_match();
            let is_checksum = format == Format::UnreadLockfile && CHECKSUM.is_match(word.as_str());
            if is_checksum || is_version(&line[..word.start()], word.as_str()) {
                "\0"
            } else {
                &line[word.range()]
            }
        });
        masked.into_owned()
    })
}

/// A bare number may be a port or a switch, and four may be a host. What stands before them tells.
fn is_version(before: &str, word: &str) -> bool {
    if !VERSION.is_match(word) {
        return false;
    }
    let is_host = word.parse::<Ipv4Addr>().is_ok();
    if word.contains('.') && (!is_host || before.ends_with(':')) {
        return true;
    }
    let operator = before.trim_end();
    let key = before.trim_end_matches([' ', '"', '\'', '=', ':', '>', '(']);
    let mut operators = ["^", "~", "~>", ">=", "~="].iter();
    operators.any(|one| operator.ends_with(one))
        || is_host && operator.ends_with("==")
        || key.ends_with("version")
        || key.ends_with("Version")
}
