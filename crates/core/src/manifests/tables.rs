//! Comparing two manifests key by key, whatever their layout.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Refusals, lists};

/// Whether the value at these keys may go from the first to the second. Null is an absent one.
type MayChange<'a> = &'a dyn Fn(&[&str], &Value, &Value) -> bool;

/// The differences that `may_change` permits neither at their own keys nor at a table above them.
pub fn refusals(old: &Value, new: &Value, may_change: MayChange) -> Refusals {
    let mut refusals = Refusals::new();
    compare(&mut Vec::new(), old, new, may_change, &mut refusals);
    refusals
}

fn compare<'a>(
    keys: &mut Vec<&'a str>,
    old: &'a Value,
    new: &'a Value,
    may_change: MayChange,
    refusals: &mut Refusals,
) {
    if old == new || may_change(keys, old, new) {
        return;
    }
    let tables = [old, new].into_iter().filter_map(Value::as_object);
    let inner = BTreeSet::from_iter(tables.flat_map(|table| table.keys()));
    let is_table = new.is_object() || new.is_null() && old.is_object();
    if is_table && !inner.is_empty() {
        for key in inner {
            keys.push(key);
            compare(keys, &old[key], &new[key], may_change, refusals);
            keys.pop();
        }
        return;
    }
    // An empty section says nothing. Further down, an empty table can turn a build hook on.
    let is_section = matches!(
        keys[..],
        [] | [_] | [.., "dependencies" | "optional-dependencies"]
    );
    if is_table && is_section && (old.is_null() || new.is_null()) {
        return;
    }
    let verb = if new.is_null() {
        "removes"
    } else {
        "adds or changes"
    };
    let shortened = Vec::from_iter(keys.iter().take(8).map(|key| format!("{key:.80}")));
    refusals.insert(format!("{verb} `{}`", shortened.join(".")));
}

/// The items of a list, or else the value itself, if there is one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        _ => std::slice::from_ref(value),
    }
}

/// Whether a list is still there, and has gained nothing.
pub fn only_shrinks(old: &Value, new: &Value) -> bool {
    let before = BTreeSet::from_iter(items(old).iter().map(Value::to_string));
    let is_old = |item: &Value| before.contains(&item.to_string());
    new.is_array() && items(new).iter().all(is_old)
}

/// The fields of a dependency that say where it comes from: all but those in `harmless`, and the
/// revision of a Git repository. There are none for a package from the registry.
pub fn source<'a>(dependency: &'a Value, harmless: &str) -> Vec<(&'a String, &'a Value)> {
    let is_plain = |c: char| c.is_alphanumeric() || "._/+@-".contains(c);
    let is_revision = |key: &str| {
        lists("rev tag branch ref", key)
            && dependency["git"].is_string()
            && dependency[key]
                .as_str()
                .is_some_and(|name| name.chars().all(is_plain))
    };
    let fields = dependency.as_object().into_iter().flatten();
    Vec::from_iter(fields.filter(|(key, _)| !lists(harmless, key) && !is_revision(key)))
}
