//! What is generated is current, and the manual covers the product.

use std::collections::BTreeSet;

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
fn every_rule_and_policy_key_is_in_the_manual() {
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

    let (schema, manual): (serde_json::Value, _) = (
        serde_json::from_str(&read("share/patchgate.schema.json")).unwrap(),
        read("docs/policy.md"),
    );
    let tables = schema["$defs"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| *name != "Levels")
        .map(|(_, table)| table)
        .chain([&schema]);
    for key in tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|keys| keys.keys())
    {
        assert!(manual.contains(key), "docs/policy.md lacks {key}");
    }
    let world = World::new("");
    world.write(
        "p.toml",
        manual
            .split("```toml\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    world.check_text("", "--policy ../p.toml").is("no-change");
}

#[test]
fn the_readmes_workflow_passes_the_lint_and_its_demo_runs() {
    let (world, readme) = (World::new(""), read("README.md"));
    world.write(
        "repo/fix.yml",
        readme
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
