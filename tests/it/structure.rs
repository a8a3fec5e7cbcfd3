//! Which parts of the source may know of which.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

const CRATES: [&str; 4] = [
    "src",
    "crates/core/src",
    "crates/round/src",
    "crates/forge/src",
];

/// The code of each top-level module below `root`, without comments and unit tests.
fn modules(root: &str) -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let mut modules: BTreeMap<String, String> = BTreeMap::new();
    let mut next = vec![root.clone()];
    while let Some(path) = next.pop() {
        if path.is_dir() {
            next.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let top = path.strip_prefix(&root).unwrap().iter().next().unwrap();
            let name = top.to_str().unwrap().trim_end_matches(".rs");
            let text = std::fs::read_to_string(&path).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            let lines = code.lines().filter(|line| !line.trim().starts_with("//"));
            modules.entry(name.into()).or_default().extend(lines);
        }
    }
    modules
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let path = Regex::new(r"\bcrate::(?:(\w+)|\{([^}]*)\})").unwrap();
    for root in CRATES {
        let mut imports = BTreeMap::new();
        for (name, code) in modules(root) {
            let lists = path
                .captures_iter(&code)
                .map(|found| found.extract::<1>().1[0]);
            let first_names = lists
                .flat_map(|list| list.split(','))
                .filter_map(|path| path.trim().split("::").next());
            let others = first_names
                .filter(|other| *other != name)
                .map(str::to_owned);
            imports.insert(name.clone(), BTreeSet::from_iter(others));
        }
        assert!(imports.values().any(|others| !others.is_empty()));
        // What imports nothing that is left cannot be part of a circle.
        while let Some(leaf) = imports
            .iter()
            .find(|(_, others)| others.iter().all(|other| !imports.contains_key(other)))
            .map(|(name, _)| name.clone())
        {
            imports.remove(&leaf);
        }
        assert!(imports.is_empty(), "{root} has a circle among {imports:#?}");
    }
}

#[test]
fn execute_and_lint_import_nothing_of_forge() {
    let program = modules("src");
    for name in ["execute", "lint"] {
        assert!(!program[name].contains("patchgate_forge"), "{name}");
    }
}
