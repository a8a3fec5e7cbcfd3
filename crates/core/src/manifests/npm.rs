//! `package.json`, as npm, pnpm, Yarn and Bun read it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Refusals, lists, pattern, scripts, tables};

/// `bin` is not one: it can take the place of a program that an install script calls.
const DESCRIPTIVE: &str = "$schema // name version description keywords homepage bugs license \
    licenses author contributors maintainers funding repository private engines os cpu libc files \
    type main module browser types typings typesVersions exports imports sideEffects man style \
    source unpkg jsdelivr react-native displayName categories icon publisher peerDependenciesMeta";
/// None of these installs a package, sets a Git hook or makes a release.
const TOOLS: &str = "ava babel browserslist c8 commitlint cspell eslintConfig eslintIgnore jest \
    jest-junit jshintConfig knip mocha nodemonConfig nyc postcss prettier remarkConfig size-limit \
    standard stylelint tap ts-node ts-standard tsd typeCoverage typedocOptions vitest xo";
const DEPENDENCY_TABLES: &str =
    "dependencies devDependencies optionalDependencies peerDependencies";

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)^(@[\w.~-]+/)?[\w~-][\w.~-]*$"));
/// A range or a tag, a package of the workspace, an entry of a catalog, or an override's `$name`.
static VERSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?-u)^(workspace:|catalog:)?([\w^~<>=*][\w .^~<>=*|+-]*)?$|^\$(@[\w.-]+/)?[\w.-]+$")
});
static ARCHIVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\.(tgz|tar|tar.gz)\s*$"));
/// An alias with its range. Yarn also writes `npm:` before a bare range.
static ALIAS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<package>(npm|jsr):@?[A-Za-z][^@]*)(@(?<range>.*))?$"));
static GIT: LazyLock<Regex> = LazyLock::new(|| {
    let repository = r"(git[+:@]|github:|gitlab:|bitbucket:)[^#]+|\w[\w.-]*/[\w.-]+|http[^#]+\.git";
    pattern(&format!(
        r"^(?<repository>{repository})(#(semver:)?[\w./^~*-]+)?$"
    ))
});
static PACKAGE_MANAGER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(npm|pnpm|yarn|bun)@[0-9][\w.+-]*$"));

pub fn refusals(before: &Value, after: &Value) -> Refusals {
    let not_at_install = scripts::not_at_install(&after["scripts"]);
    tables::refusals(before, after, &|keys, old, new| match keys {
        ["packageManager"] => new
            .as_str()
            .is_some_and(|one| PACKAGE_MANAGER.is_match(one)),
        ["workspaces" | "trustedDependencies"]
        | ["workspaces", "packages"]
        | ["pnpm", "onlyBuiltDependencies"] => tables::only_shrinks(old, new),
        [key] => lists(DESCRIPTIVE, key) || lists(TOOLS, key),
        ["scripts", name] => new.is_null() || not_at_install.contains_key(name),
        [table, name] if lists(DEPENDENCY_TABLES, table) => {
            // It may move from one table to another.
            let mut earlier = DEPENDENCY_TABLES
                .split(' ')
                .map(|table| &before[table][name]);
            new.is_null() || NAME.is_match(name) && earlier.any(|old| keeps_source(name, old, new))
        }
        [
            "overrides" | "resolutions" | "catalog" | "catalogs",
            ..,
            name,
        ]
        | [
            "pnpm",
            "overrides" | "packageExtensions" | "peerDependencyRules",
            ..,
            name,
        ]
        | ["workspaces", "catalog" | "catalogs", .., name]
        | ["volta", name @ ("node" | "npm" | "pnpm" | "yarn")] => {
            new.is_null() || new.is_boolean() || keeps_source(name, old, new)
        }
        ["patchedDependencies", _] | ["pnpm", "patchedDependencies", _] => new.is_null(),
        ["publishConfig", "access"] => true,
        _ => false,
    })
}

fn keeps_source(name: &str, old: &Value, new: &Value) -> bool {
    let Some(new) = new.as_str().map(source) else {
        return false;
    };
    new.is_empty()
        || new.strip_prefix("npm:") == Some(name)
        || old.as_str().map(source) == Some(new)
}

/// A specifier without its version or revision, which leaves nothing of a plain range.
fn source(specifier: &str) -> &str {
    let is_version = |text: &str| VERSION.is_match(text) && !ARCHIVE.is_match(text);
    let source = if let Some(alias) = ALIAS.captures(specifier) {
        let range = alias.name("range").map_or("", |range| range.as_str());
        alias.name("package").filter(|_| is_version(range))
    } else if is_version(specifier.strip_prefix("npm:").unwrap_or(specifier)) {
        return "";
    } else {
        GIT.captures(specifier)
            .and_then(|git| git.name("repository"))
    };
    source.map_or(specifier, |source| source.as_str())
}
