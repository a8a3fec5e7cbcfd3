//! `patchgate backtest`

use serde_json::{Value, json};

use crate::support::world::FILES;
use crate::support::{World, token};

/// Four commits on main, and a merged branch on which a bot follows a person.
fn history() -> World {
    let world = World::new(FILES);
    world.sh(
        r#"commit() { git add -A; GIT_AUTHOR_NAME=${2:-Ann} git commit -qm "$1"; }
           git checkout -qb side; echo x >> src/a.txt; commit 'Start'
           echo y >> src/a.txt; commit 'Inside, fixes #3' 'fixer[bot]'
           echo y >> docs/d.md; commit 'Outside' 'fixer[bot]'
           git checkout -q main; echo 1 > Cargo.lock; commit 'Lock'
           git merge -q --no-ff side; echo 2 > Cargo.lock; commit 'Lock again'
           seq 450 > src/long; commit 'Long'; git commit -q --allow-empty -m Empty"#,
    );
    world
}

fn backtest(world: &World, arguments: &str) -> Value {
    world
        .run(&format!("patchgate backtest --format json {arguments}"))
        .exits(0)
        .json()
}

#[test]
fn it_counts_by_cause_and_its_lines_do_what_it_says() {
    let world = history();
    let result = backtest(&world, "");
    assert_eq!(
        json!(["judged", "approved", "follow_ups", "empty"].map(|key| &result[key])),
        json!([6, 2, 2, 1])
    );
    let commonest = &result["refusals"][0];
    assert_eq!(
        json!(["rule", "class", "commits"].map(|key| &commonest[key])),
        json!(["protected-path", "lockfiles", 2])
    );
    assert_eq!(commonest["examples"][0]["path"], "Cargo.lock");

    let suggestions = result["suggestions"].as_array().unwrap();
    assert_eq!(suggestions.len(), 3);
    for suggestion in suggestions {
        let [table, line] = ["table", "line"].map(|key| suggestion[key].as_str().unwrap());
        world.write("repo/.github/patchgate.toml", format!("[{table}]\n{line}"));
        assert_eq!(
            backtest(&world, "")["approved"],
            2 + suggestion["approves"].as_u64().unwrap(),
            "{line}"
        );
    }
}

#[test]
fn revisions_and_authors_select_commits() {
    let world = history();
    for (arguments, judged) in [
        ("--author 'FIXER[bot]'", 2),
        ("side", 3),
        ("side..", 3),
        ("main ^side", 3),
        ("-n 3", 2),
    ] {
        assert_eq!(backtest(&world, arguments)["judged"], judged, "{arguments}");
    }
    world.run("patchgate backtest nope").exits(2).says("`nope`");
    world
        .run("patchgate backtest --author nobody")
        .exits(2)
        .says("no commit to judge");
}

#[test]
fn the_text_is_inert_and_a_shallow_clone_says_what_it_lacks() {
    let (world, secret) = (history(), token(2));
    world.sh(&format!("echo 3 > Cargo.lock; git commit -qam $'\\e[2J {secret}'; git clone -q --depth 3 file://$PWD ../shallow"));
    let run = world.run("patchgate backtest");
    run.exits(0)
        .says("approved: 2 of 7 commits (28%)")
        .says("3  protected-path: lockfiles");
    run.says("lockfiles = [\"Cargo.lock\"]")
        .never_says("\x1b")
        .never_says(&secret);
    assert_eq!(backtest(&world, "--repo ../shallow")["missing"], 1);
}

#[test]
fn our_own_rounds_on_a_side_branch_widen_no_footprint() {
    let world = World::new(FILES);
    world.sh("git checkout -qb side; echo x >> src/a.txt; git commit -qam Start");
    world.bare_remote();
    world.patch("echo y >> docs/d.md");
    world.publish("../remote.git", "").is("published");
    world.sh(
        "git reset -q --hard; git pull -q ../remote.git fix; echo y >> src/a.txt; git commit -qam Inside
         echo z >> docs/d.md; git commit -qam Outside",
    );
    assert_eq!(backtest(&world, "-n 1")["refusals"][0]["rule"], "footprint");
}

#[test]
fn dependency_bots_count_only_by_name_and_no_line_grants_workflows() {
    let world = World::new(FILES);
    world.sh(
        "echo 1 > Cargo.lock; git add -A; GIT_AUTHOR_NAME='dependabot[bot]' git commit -qm Bump
         mkdir -p .github/workflows; echo x > .github/workflows/ci.yml; echo x > AGENTS.md; git add -A; git commit -qm CI",
    );
    let result = backtest(&world, "");
    assert_eq!(
        json!([result["judged"], result["refused"], result["suggestions"]]),
        json!([1, 1, []])
    );
    assert_eq!(backtest(&world, "--author dependabot")["judged"], 1);
}
