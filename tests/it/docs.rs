//! What is generated is current, and the manual covers the product.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::World;

pub fn read(path: &str) -> String {
    std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).expect(path)
}

#[test]
fn generated_files_are_current() {
    let world = World::new("");
    for (what, path) in [
        ("reference", "docs/commands.md"),
        ("schema", "share/patchgate.schema.json"),
        ("action", "action.yml"),
        ("action-flags", "action/flags.sh"),
        ("man", "share/patchgate.1"),
        ("bash", "share/completions/patchgate.bash"),
        ("zsh", "share/completions/_patchgate"),
        ("fish", "share/completions/patchgate.fish"),
    ] {
        assert!(
            world
                .run(&format!("patchgate generate {what}"))
                .exits(0)
                .out
                == read(path),
            "run: patchgate generate {what} > {path}"
        );
    }
}

#[test]
fn every_rule_is_in_the_manual() {
    let id = regex::Regex::new(r#"(?:RuleId|Self)\("([a-z-]+)"\)"#).unwrap();
    let mut source = read("crates/core/src/finding.rs");
    let folder = format!("{}/crates/core/src/rules", env!("CARGO_MANIFEST_DIR"));
    for file in std::fs::read_dir(folder).unwrap() {
        source += &std::fs::read_to_string(file.unwrap().path()).unwrap();
    }
    let in_code: BTreeSet<_> = id
        .captures_iter(&source)
        .map(|id| id[1].to_owned())
        .collect();
    let in_manual: BTreeSet<_> = read("docs/rules.md")
        .lines()
        .filter_map(|line| line.strip_prefix("### "))
        .map(str::to_owned)
        .collect();
    assert_eq!(in_code, in_manual);
}

/// The keys that `schema` has at `path` and below, and that `example` lacks there.
fn missing_keys(root: &Value, schema: &Value, example: &Value, path: &str) -> Vec<String> {
    let schema = match schema["$ref"].as_str() {
        // A profile has the policy's own keys, and those of [levels] are the rules.
        Some("#" | "#/$defs/Levels") => return Vec::new(),
        Some(reference) => root.pointer(&reference[1..]).unwrap(),
        None => schema,
    };
    let mut missing = Vec::new();
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        match example.get(key) {
            Some(value) => {
                missing.extend(missing_keys(root, inner, value, &format!("{path}{key}.")))
            }
            None => missing.push(format!("{path}{key}")),
        }
    }
    // A table whose keys the user names needs one such key as an example.
    let of_any_name = &schema["additionalProperties"];
    if of_any_name.is_object() {
        let path = format!("{path}NAME");
        match example.as_object().and_then(|table| table.values().next()) {
            Some(value) => missing.extend(missing_keys(root, of_any_name, value, &(path + "."))),
            None => missing.push(path),
        }
    }
    missing
}

#[test]
fn every_policy_key_is_in_its_table_of_the_manuals_example() {
    let manual = read("docs/policy.md");
    let (_, rest) = manual.split_once("```toml\n").unwrap();
    let (as_written, _) = rest.split_once("```").unwrap();
    // A key without a default is shown as a comment.
    let with_every_key = as_written.replace("\n# ", "\n");

    let schema: Value = serde_json::from_str(&read("share/patchgate.schema.json")).unwrap();
    let example: Value = toml::from_str(&with_every_key).unwrap();
    let missing = missing_keys(&schema, &schema, &example, "");
    assert!(missing.is_empty(), "docs/policy.md lacks {missing:?}");

    let world = World::new("");
    for policy in [as_written, &with_every_key] {
        world.write("p.toml", policy);
        world.check_text("", "--policy ../p.toml").is("no-change");
    }
}

#[test]
fn the_smallest_workflow_passes_the_lint_and_the_readmes_demo_runs() {
    let (world, readme) = (World::new(""), read("README.md"));
    world.write(
        "repo/fix.yml",
        read("docs/workflows.md")
            .split("```yaml\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    world
        .run("patchgate lint fix.yml")
        .exits(0)
        .says("0 warnings");
    let demo = world.run(&format!(
        "sh {}/examples/demo.sh",
        env!("CARGO_MANIFEST_DIR")
    ));
    demo.exits(0).says("published: pushed").says(
        readme
            .lines()
            .find(|line| line.starts_with("error["))
            .unwrap(),
    );
}

#[test]
fn the_laptop_recipe_pushes_a_fix() {
    let page = read("docs/start.md");
    let (_, recipe) = page.split_once("### The whole loop on a laptop").unwrap();
    let (_, rest) = recipe.split_once("```sh\n").unwrap();
    let (script, _) = rest.split_once("```").unwrap();
    let world = World::new("");
    world.write("loop.sh", script);
    world
        .run("mkdir ../empty; cd ../empty; . ../loop.sh")
        .exits(0)
        .says("published: pushed");
}

/// A count may lag a small edit, but not a file that has moved, grown or been split.
#[test]
fn the_reviewers_list_has_current_line_counts() {
    let page = read("docs/architecture.md");
    let row = regex::Regex::new(r"(?m)^\| `(\S+\.rs)` \| (\d+) \|").unwrap();
    let mut total = 0;
    for (_, [path, listed]) in row.captures_iter(&page).map(|row| row.extract()) {
        let (listed, lines): (usize, _) = (listed.parse().unwrap(), read(path).lines().count());
        assert!(listed.abs_diff(lines) <= 10, "{path} has {lines} lines");
        total += listed;
    }
    let total = format!("| Total | {},{:03} |", total / 1000, total % 1000);
    assert!(page.contains(&total), "the list should end with {total}");
}

#[test]
fn every_link_to_a_file_leads_to_one() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let link = regex::Regex::new(r"\]\(([\w./-]+)[#)]").unwrap();
    let pages = std::fs::read_dir(root.join("docs")).unwrap();
    let pages = pages.map(|page| page.unwrap().path());
    let at_the_root = [
        "README.md",
        "CHANGELOG.md",
        "CONTRIBUTING.md",
        "SECURITY.md",
    ];
    for page in pages.chain(at_the_root.map(|name| root.join(name))) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            assert!(target.exists(), "{page:?} links to {}", &found[1]);
        }
    }
}
