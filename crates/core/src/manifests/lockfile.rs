//! A lockfile may change in any way that keeps to the places it already takes code from.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Refusals, lists, pattern};

/// Hosts, repositories and paths.
type Sources = BTreeSet<String>;

/// No installer fetches an address under one of these keys.
const DESCRIPTIVE: &str = "homepage description deprecated license funding _readme";
/// These name a source even without an address.
const PLACES: &str = "git path directory editable virtual tarball owner repo";
/// A step from a list to one of its items.
const ITEM: &str = "[]";
/// Anybody can have a repository at these hosts, and so many parts of the path say whose it is.
const SHARED_HOSTS: [(&str, usize); 6] = [
    ("github.com", 2),
    ("codeload.github.com", 2),
    ("raw.githubusercontent.com", 2),
    ("api.github.com", 3),
    ("gitlab.com", 2),
    ("bitbucket.org", 2),
];

/// How an address starts, as installers read one: `https:host` will do.
static SCHEME: LazyLock<Regex> = LazyLock::new(|| {
    let short = r"(github|gitlab|bitbucket|gist|file|link|portal|exec):|git@[\w.-]+\.[a-z]+[:/]";
    pattern(&format!(
        r"(?i-u)\b([a-z][a-z0-9+]*://|https?:[/\\]*|{short})"
    ))
});
/// A field of a text lockfile that names a source, unless it is a package of that name.
static FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let key = "resolved|tarball|directory|remote|repo|path|git";
    pattern(&format!(
        r#"(^|[{{,])\s*["':]?({key})["']?(:\s*|\s+)["']?(?<value>[\w./][^\s"',}}]*)"#
    ))
});
/// The file in Yarn's `patch:PACKAGE#FILE`.
static PATCH: LazyLock<Regex> = LazyLock::new(|| pattern(r#"@patch:[^#\s]*#?(?<file>[^\s":]*)"#));

pub fn refusals_in_values(old: &Value, new: &Value) -> Refusals {
    let [old, new] = [old, new].map(|lockfile| {
        let mut sources = Sources::new();
        add_values(&mut sources, &mut Vec::new(), lockfile);
        sources
    });
    added(&old, &new)
}

pub fn refusals_in_text(old: &str, new: &str) -> Refusals {
    added(&of_text(old), &of_text(new))
}

fn added(old: &Sources, new: &Sources) -> Refusals {
    let added = new.difference(old);
    Refusals::from_iter(added.map(|source| format!("adds the source `{source}`")))
}

fn add_values<'a>(sources: &mut Sources, keys: &mut Vec<&'a str>, value: &'a Value) {
    let children = match value {
        Value::String(text) => return add_string(sources, keys, text),
        Value::Array(items) => Vec::from_iter(items.iter().map(|item| (ITEM, item))),
        Value::Object(fields) => Vec::from_iter(fields.iter().map(|(key, field)| (&**key, field))),
        _ => return,
    };
    for (key, child) in children {
        // Deno has addresses as keys.
        sources.extend(addresses(key));
        keys.push(key);
        add_values(sources, keys, child);
        keys.pop();
    }
}

fn add_string(sources: &mut Sources, keys: &[&str], text: &str) {
    // A parser of addresses skips these.
    let text = text.replace(['\t', '\n', '\r'], "");
    let found = addresses(&text);
    let is_path = text.starts_with('.') || text.contains(['/', '\\']) || text.ends_with(".tgz");
    let is_place = match keys {
        // Here the key is a package's name, and the text is what is asked for.
        [.., table, name] if table.ends_with("ependencies") && *name != ITEM => is_path,
        [
            ..,
            "bin" | "engines" | "requires" | "require" | "require-dev",
            _,
        ] => false,
        [.., "funding", "url" | ITEM] | [.., "funding", ITEM, "url"] => return,
        [.., "support", "source" | "issues" | "docs"] | [.., "suggest", _] => return,
        [.., key] if lists(DESCRIPTIVE, key) => return,
        [.., "resolved" | "version" | "url" | "registry"] => is_path,
        [.., key] => lists(PLACES, key),
        [] => false,
    };
    let is_alias = text.starts_with("npm:") || text.starts_with("workspace:");
    let is_repository = keys.last() == Some(&"git");
    if is_place && (is_repository || found.is_empty() && !is_alias) {
        sources.extend(text.split(['?', '#']).next().map(String::from));
    }
    sources.extend(found);
}

fn of_text(text: &str) -> Sources {
    let mut sources = Sources::new();
    for line in text.split(['\n', '\r']).map(str::trim) {
        let is_prose = line.starts_with('#') || line.starts_with("deprecated:");
        if is_prose && !FIELD.is_match(line) {
            continue;
        }
        sources.extend(addresses(line));
        for field in FIELD.captures_iter(line) {
            let value = &field["value"];
            let is_version = value.starts_with(char::is_numeric) && !value.contains('/');
            if !is_version && !value.starts_with("npm:") && addresses(value).is_empty() {
                sources.insert(value.into());
            }
        }
        let patches = PATCH.captures_iter(line);
        sources.extend(patches.map(|patch| format!("patch:{}", &patch["file"])));
        // No tool writes such an escape, and it could spell any address.
        let escapes = ["\\x", "\\u", "\\U", "\\/", "\\t", "\\n", "\\r"];
        if line.ends_with('\\') || escapes.iter().any(|escape| line.contains(escape)) {
            sources.insert(line.into());
        }
    }
    sources
}

/// Each address is read only up to the next, so that a long line is read once.
fn addresses(text: &str) -> Vec<String> {
    let mut addresses = Vec::new();
    let mut schemes = SCHEME.find_iter(text).peekable();
    while let Some(scheme) = schemes.next() {
        let end = schemes.peek().map_or(text.len(), |next| next.start());
        let rest = &text[scheme.end()..end];
        // In YAML, `file: ` is a key.
        let is_key = scheme.as_str().ends_with(':') && (rest.is_empty() || rest.starts_with(' '));
        let is_go_checksum = scheme.as_str() == "h1://";
        if !is_key && !is_go_checksum {
            addresses.push(source(&scheme.as_str().to_lowercase(), rest));
        }
    }
    addresses
}

/// The host of a download, or the whole address of anything else, without its revision.
fn source(scheme: &str, rest: &str) -> String {
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let first_word = |text: &str| {
        let word = text.split(char::is_whitespace).next().unwrap_or_default();
        word.trim_end_matches(['"', '\'', ',', ':', ')', '}', ']'])
            .to_owned()
    };
    let (authority, path) = rest.split_at(rest.find(['/', '\\']).unwrap_or(rest.len()));
    // A user's name may hold nearly anything, and so may look like a host.
    let host = first_word(authority.rsplit('@').next().unwrap_or_default()).to_lowercase();
    let path = first_word(path);
    let is_web = lists("https:// http:// sparse+https://", scheme);
    let climbs = path.contains("..") || path.to_lowercase().contains("%2e");
    let shared = SHARED_HOSTS.iter().find(|(shared, _)| *shared == host);
    let parts = match shared {
        _ if !is_web || path.ends_with(".git") => usize::MAX,
        Some(_) if climbs => usize::MAX,
        Some((_, parts)) => 1 + parts,
        None => 0,
    };
    let path = Vec::from_iter(path.split('/').take(parts)).join("/");
    format!("{scheme}{host}{path}")
}
