//! `pyproject.toml` and `Pipfile`

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::tables::{self, items};
use super::{Refusals, lists, pattern, requirements};

/// Entry points are not among these: one can take the place of a program, or load as a plugin.
const DESCRIPTIVE: &str = "name version description readme requires-python license license-files \
    authors maintainers keywords classifiers urls homepage repository documentation import-names";
/// None of these builds or installs a package.
const TOOLS: &str = "autoflake autopep8 bandit basedpyright black check-manifest codespell \
    coverage darker deptry django-stubs djlint docformatter doc8 flake8 importlinter interrogate \
    isort mdformat mutmut mypy nbqa numpydoc_validation pycln pycodestyle pydantic-mypy pydoclint \
    pydocstyle pylint pyrefly pyright pytest pytype refurb ruff sqlfluff tomlsort towncrier ty \
    typos ufmt usort vulture yapf";
const BACKENDS: &str = "setuptools.build_meta hatchling.build flit_core.buildapi pdm.backend \
    poetry.core.masonry.api uv_build";
const CONTENTS: &str = "packages py-modules package-data include-package-data include exclude";
const UV_LISTS: &str =
    "dev-dependencies constraint-dependencies override-dependencies build-constraint-dependencies";
const DEPENDENCY: &str =
    "version extras markers optional python platform sys_platform allow-prereleases";

/// Pipenv pastes these values into a requirements file, where they must not start an option.
static PLAIN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?-u)^([\w<>=!~^*'"(]([\w <>=!~^.,*+|'"()]|\w-)*)?$"#));

pub fn refusals(before: &Value, after: &Value) -> Refusals {
    tables::refusals(before, after, &|keys, old, new| match keys {
        ["project", "dependencies"]
        | ["project", "optional-dependencies", _]
        | ["dependency-groups", _]
        | ["build-system", "requires"]
        | ["tool", "pdm", "dev-dependencies", _]
        | [
            "tool",
            "hatch",
            "envs",
            _,
            "dependencies" | "extra-dependencies",
        ] => gains_no_source(old, new),
        ["tool", "uv", key] if lists(UV_LISTS, key) => gains_no_source(old, new),
        ["tool", "poetry", "dependencies" | "dev-dependencies", name]
        | ["tool", "poetry", "group", _, "dependencies", name] => keeps_source(name, old, new),
        ["tool", "uv", "sources", _] if new.is_null() => old["index"].is_null() && !old.is_array(),
        ["tool", "uv", "sources", _] => {
            new.is_object() && tables::source(new, "workspace") == tables::source(old, "workspace")
        }
        ["build-system", "build-backend"] => new.as_str().is_some_and(|one| lists(BACKENDS, one)),
        // With another source, Hatch runs the file.
        ["tool", "hatch", "version", "path"] => {
            after["tool"]["hatch"]["version"]["source"].is_null()
        }
        ["tool", "uv", "default-groups" | "required-version"]
        | ["tool", "poetry", "extras" | "package-mode"]
        | ["tool", "poetry", "group", _, "optional"] => true,
        ["project", key] => lists(DESCRIPTIVE, key),
        ["tool", "poetry", key] => lists(DESCRIPTIVE, key) || lists(CONTENTS, key),
        ["tool", "setuptools", key]
        | ["tool", "hatch", "build", key]
        | ["tool", "hatch", "build", "targets", "wheel" | "sdist", key] => lists(CONTENTS, key),
        ["tool", name] => lists(TOOLS, name),
        _ => false,
    })
}

pub fn pipfile_refusals(before: &Value, after: &Value) -> Refusals {
    tables::refusals(before, after, &|keys, old, new| match keys {
        ["requires" | "scripts"] | ["pipenv", "allow_prereleases" | "sort_pipfile"] => true,
        ["source" | "pipenv", ..] => false,
        // Every other table is a category of packages.
        [_, name] => keeps_source(name, old, new),
        _ => false,
    })
}

/// For a list of requirements.
fn gains_no_source(old: &Value, new: &Value) -> bool {
    let sources = |list: &Value| {
        BTreeSet::from_iter(items(list).iter().filter_map(|item| match item {
            Value::String(requirement) => requirements::source(requirement).map(String::from),
            _ if item["include-group"].is_string() && item.as_object()?.len() == 1 => None,
            _ => Some(item.to_string()),
        }))
    };
    sources(new).is_subset(&sources(old))
}

/// For a dependency as Poetry and Pipenv write it: versions, a table, or a list of tables.
fn keeps_source(name: &str, old: &Value, new: &Value) -> bool {
    let is_plain = |value: &Value| match value {
        Value::String(text) => PLAIN.is_match(text) && !requirements::is_archive(text),
        other => other.is_boolean(),
    };
    let old_source = tables::source(old, DEPENDENCY);
    let is_private = !old["source"].is_null() || !old["index"].is_null() && old["index"] != "pypi";
    let is_harmless = |variant: &Value| {
        let source = tables::source(variant, DEPENDENCY);
        // A new package may choose among the indexes that the file already has.
        let is_index = |key: &str| old.is_null() && lists("index source", key);
        let is_from_an_index = !is_private && source.iter().all(|(key, _)| is_index(key));
        let mut values = DEPENDENCY.split(' ').flat_map(|key| items(&variant[key]));
        (variant.is_object() || is_plain(variant))
            && values.all(is_plain)
            && (is_from_an_index || source == old_source)
    };
    new.is_null() || requirements::source(name).is_none() && items(new).iter().all(is_harmless)
}
