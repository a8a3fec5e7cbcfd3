//! `go.mod` and `go.work`

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Refusals, pattern};

/// A toolchain with any other name is a program that Go looks for on the `PATH`.
static TOOLCHAIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(default|go[0-9.]+((rc|beta)[0-9]+)?)$"));

pub fn refusals(old: &str, new: &str) -> Refusals {
    let added = &guarded(new) - &guarded(old);
    Refusals::from_iter(added.iter().map(|directive| format!("adds `{directive}`")))
}

/// The directives that may stay or go, but not be added. A replacement is given without versions.
fn guarded(text: &str) -> BTreeSet<String> {
    let mut guarded = BTreeSet::new();
    let mut block = None;
    for line in text.lines() {
        let code = match line.split_once("//") {
            Some((code, _)) if !code.contains(['"', '`']) => code,
            _ => line,
        };
        let code = code.replace('(', " ( ").replace(')', " ) ");
        let mut words = Vec::from_iter(code.split_whitespace());
        match (&block, words.as_slice()) {
            (_, []) | (None, [_, "(", ")"]) => {}
            (None, [verb, "("]) => block = Some(format!("{verb:.20}")),
            (Some(_), [")"]) => block = None,
            _ => {
                words.splice(..0, block.as_deref());
                guarded.extend(guarded_directive(&words));
            }
        }
    }
    guarded
}

fn guarded_directive(words: &[&str]) -> Option<String> {
    match words {
        ["module" | "go" | "godebug" | "tool" | "ignore", _] | ["require" | "exclude", _, _] => {
            None
        }
        ["retract", ..] if !words.contains(&"=>") => None,
        ["toolchain", name] if TOOLCHAIN.is_match(name) => None,
        ["replace", of, "=>", by, _] | ["replace", of, _, "=>", by, _] if !by.contains('"') => {
            (of != by).then(|| format!("replace {of} => {by}"))
        }
        ["replace", of, _, "=>", path] => Some(format!("replace {of} => {path}")),
        _ => Some(words.join(" ")),
    }
}
