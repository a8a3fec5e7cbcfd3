//! JSON and TOML as plain values, and the usual ways in which such a file is broken.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::pattern;

/// A string in quotes, a word, or another character. Spaces and commas are skipped.
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*"?|'[^']*'?|#.*|[\w.+-]+|[^\s,]"#));

pub fn json(text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    match serde_json::from_str(text) {
        Ok(fields) => Ok(Value::Object(fields)),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
}

pub fn toml(text: &str) -> Result<Value, String> {
    toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message()))
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    TOKEN.find_iter(text).map(|token| token.as_str())
}

/// Parsers disagree on which of the two counts. `//` is how people write comments.
pub fn repeated_json_key(text: &str) -> Option<String> {
    let mut open_objects = Vec::new();
    let mut previous = "";
    for token in tokens(text) {
        match token {
            "{" => open_objects.push(BTreeSet::new()),
            "}" => drop(open_objects.pop()),
            ":" => {
                let key: String = serde_json::from_str(previous).ok()?;
                if key != "//" && !open_objects.last_mut()?.insert(key.clone()) {
                    return Some(key);
                }
            }
            _ => {}
        }
        previous = token;
    }
    None
}

/// JSON in one fixed layout. Other text stays as it is.
pub fn relaid(text: &str) -> String {
    match json(text) {
        Ok(_) => Vec::from_iter(tokens(text)).join(" "),
        Err(_) => text.into(),
    }
}

pub fn differ_only_in_commas(old: &str, new: &str) -> bool {
    tokens(old).eq(tokens(new))
}

/// Both sides of a file that was committed with its conflict markers.
pub fn sides_of_markers(text: &str) -> [String; 2] {
    let mut ours = String::new();
    let mut theirs = String::new();
    let mut last_marker = None;
    for line in text.split_inclusive('\n') {
        match (last_marker, line.get(..7)) {
            (None, marker @ Some("<<<<<<<")) | (Some(_), marker @ Some("|||||||" | "=======")) => {
                last_marker = marker
            }
            (Some(_), Some(">>>>>>>")) => last_marker = None,
            (Some("<<<<<<<"), _) => ours += line,
            (Some("======="), _) => theirs += line,
            (Some(_), _) => {}
            (None, _) => {
                ours += line;
                theirs += line;
            }
        }
    }
    [ours, theirs]
}
