//! `Cargo.toml`

use serde_json::Value;

use super::{Refusals, lists, tables};

const PACKAGE: &str = "name version authors edition rust-version description documentation readme \
    homepage repository license license-file keywords categories exclude include publish metadata \
    default-run autolib autobins autoexamples autotests autobenches resolver";
const SETTINGS: &str = "features lints badges bin example test bench";
const LIBRARY: &str = "name path test doctest bench doc harness edition crate-type";
const PROFILE: &str = "opt-level debug split-debuginfo strip debug-assertions overflow-checks lto \
    panic incremental codegen-units rpath inherits";
const DEPENDENCY_TABLES: &str =
    "dependencies dev-dependencies dev_dependencies build-dependencies build_dependencies";
const DEPENDENCY: &str =
    "version features optional default-features default_features workspace public";

pub fn refusals(before: &Value, after: &Value) -> Refusals {
    tables::refusals(before, after, &|keys, old, new| match keys {
        [key] => lists(SETTINGS, key),
        ["package", "build"] => new == false,
        ["package", key] | ["workspace", "package", key] => lists(PACKAGE, key),
        ["workspace", "metadata" | "lints" | "resolver"] => true,
        ["workspace", "members" | "default-members"] => tables::only_shrinks(old, new),
        ["lib", key] => lists(LIBRARY, key),
        ["profile", _, .., key] => lists(PROFILE, key) && !new.is_object(),
        ["patch", _, _] | ["replace", _] => keeps_source(old, new),
        [table, name] | ["workspace", table, name] | ["target", _, table, name]
            if lists(DEPENDENCY_TABLES, table) =>
        {
            // It may move from one table to another.
            let mut elsewhere = DEPENDENCY_TABLES
                .split(' ')
                .map(|table| &before[table][name]);
            keeps_source(old, new) || old.is_null() && elsewhere.any(|old| keeps_source(old, new))
        }
        _ => false,
    })
}

fn keeps_source(old: &Value, new: &Value) -> bool {
    let source = tables::source(new, DEPENDENCY);
    // In the public registry, a private package's name may be anybody's.
    let is_public = source.is_empty() && old["registry"].is_null();
    new.is_null() || is_public || source == tables::source(old, DEPENDENCY)
}
