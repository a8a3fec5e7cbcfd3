//! `init --update`, on the files that each release's `init` wrote.

use crate::support::{Run, World, assert_text};

const FIRST: &str = "first-release";
const SECOND: &str = "second-release";
const SECOND_WITH_CODEX: &str = "second-release/codex";
const REVIEW: &str = "repo/.github/workflows/review-address.yml";

fn stored(release: &str) -> World {
    let folder = format!("{}/tests/e2e/{release}", env!("CARGO_MANIFEST_DIR"));
    World::new(&format!(
        "mkdir -p .github; cp -r '{folder}/workflows' '{folder}/patchgate.toml' .github"
    ))
}

fn pin() -> String {
    format!("acme/patchgate@{}", "b".repeat(40))
}

fn update(world: &World) -> Run {
    world.run(&format!("patchgate init --update --action {}", pin()))
}

fn edit(world: &World, old: &str, new: &str) {
    let text = world.read(REVIEW);
    assert!(text.contains(old), "{old}");
    world.write(REVIEW, text.replacen(old, new, 1));
}

/// Without the comments and the names, which stay as they were.
fn workflows(world: &World, names: &str) -> String {
    world.sh(&format!(
        "cd .github/workflows; for name in {names}; do cat $(ls $name.yml patchgate-$name.yml 2> /dev/null); done |
         sed -E 's/(^| +)#.*//; /^$/d; s/patchgate-(autofix|review-address|issue-autofix|scheduled)/\\1/'"
    ))
}

#[test]
fn each_releases_files_come_out_as_todays_init_writes_them() {
    for (release, names) in [
        (FIRST, "review-address issue-autofix autofix"),
        (SECOND, "review-address issue-autofix autofix scheduled"),
    ] {
        let world = stored(release);
        let policy = world.read("repo/.github/patchgate.toml");
        let run = update(&world);
        run.exits(0)
            .says("--- .github/workflows/review-address.yml")
            .says("+          on-moved: replay")
            .says("footprint.pull-request = \"source-areas\"");
        assert_eq!(world.read("repo/.github/patchgate.toml"), policy);
        world.run("patchgate lint").exits(0).says("0 warnings");
        update(&world).exits(0).never_says("Updated");

        // The commands are the user's, so only the lines around them are compared.
        let all = format!("{names} autofix-publish review-relay");
        let lines = |world: &World| {
            let text = workflows(world, &all);
            let is_command = |line: &&str| {
                line.starts_with("            ")
                    || line.contains("run: |")
                    || line.contains("gate: |")
            };
            let mut lines = Vec::from_iter(
                text.lines()
                    .filter(|line| !is_command(line))
                    .map(String::from),
            );
            lines.sort();
            lines
        };
        let updated = lines(&world);
        world.sh(&format!(
            "rm -r .github/workflows; patchgate init {names} --run fix --action {}",
            pin()
        ));
        assert_eq!(updated, lines(&world), "{release}");
    }
}

#[test]
fn an_agents_steps_become_the_recipe_and_the_set_up_moves_into_it() {
    let world = stored(SECOND_WITH_CODEX);
    let step = "      - name: Install the dependencies\n        run: |\n          make deps\n";
    edit(
        &world,
        "persist-credentials: false\n",
        &format!("persist-credentials: false\n{step}"),
    );
    update(&world).exits(0);
    assert_text(
        &world.read(REVIEW),
        &[
            "agent: codex\n",
            "agent-key: ${{ secrets.CODEX_API_KEY }}\n",
            "setup: |\n            make deps\n",
            "fetch-depth: 0",
        ],
        &[
            "Install Codex",
            "RUNNER_TEMP",
            "secret: ",
            "repair:",
            "env:",
            "network: open",
        ],
    );
    world.run("patchgate lint").exits(0).says("0 warnings");
}

#[test]
fn an_agent_whose_steps_were_edited_stays_the_users_own() {
    let world = stored(SECOND_WITH_CODEX);
    edit(&world, "agent/run\" <", "agent/run\" --model small <");
    update(&world).exits(0).says("can reach the model's key");
    let kept = [
        "--model small",
        "Install Codex",
        "secret: CODEX_API_KEY",
        "on-moved: replay",
    ];
    assert_text(&world.read(REVIEW), &kept, &["agent: codex"]);
}

#[test]
fn the_users_runner_and_names_of_secrets_reach_the_new_jobs_and_inputs() {
    for release in [FIRST, SECOND_WITH_CODEX] {
        let world = stored(release);
        world.sh(
            "sed -i.bak -e s/ubuntu-latest/ubuntu-24.04/ -e s/secrets.PATCHGATE_TOKEN/secrets.BOT/ \
             -e 's/secrets.CODEX_API_KEY }}$/secrets.MODEL }}\\n          LEVEL: debug/' .github/workflows/*.yml",
        );
        update(&world).exits(0).never_says("can reach");
        let text = world.read(REVIEW);
        assert_text(&text, &["secrets.BOT || github.token"], &["ubuntu-latest"]);
        if release == SECOND_WITH_CODEX {
            let kept = ["agent-key: ${{ secrets.MODEL }}", "LEVEL: debug"];
            assert_text(&text, &kept, &["CODEX_API_KEY", "Before the checkout"]);
        }
    }
}

#[test]
fn edits_comments_and_a_formatters_layout_are_carried_over() {
    let world = stored(SECOND);
    edit(&world, "timeout: 50m", "timeout: 2h # our suite is slow");
    edit(&world, "secrets.PATCHGATE_TOKEN", "secrets.OUR_TOKEN");
    edit(&world, "types: [created]", "types:\n    - 'created'");
    edit(
        &world,
        "    cache-mode: read",
        "    # Our runner has no cache.\n    # cache-mode: read",
    );
    edit(
        &world,
        "comment: update\n",
        "comment: update\n          on-moved: stale\n",
    );
    let step = "      # For the parser.\n      - run: sudo apt-get install bison\n";
    edit(
        &world,
        "persist-credentials: false\n",
        &format!("persist-credentials: false\n{step}"),
    );
    world.write(REVIEW, world.read(REVIEW).replace('\n', "\r\n"));
    update(&world).exits(0);
    let text = world.read(REVIEW);
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert_text(
        &text.replace('\r', ""),
        &[
            "timeout: 2h # our suite is slow",
            "token: ${{ secrets.OUR_TOKEN }}",
            "# Our runner has no cache.",
            "on-moved: stale",
            step,
            "merge: if-conflicts",
        ],
        &["\n    cache-mode", "on-moved: replay", "50m"],
    );
}

#[test]
fn an_edit_that_cannot_be_carried_over_leaves_the_whole_pair_as_it_was() {
    let world = stored(SECOND);
    edit(
        &world,
        "&& (inputs.pr ||",
        "&& github.actor != 'x' && (inputs.pr ||",
    );
    let before = world.read(REVIEW);
    let run = update(&world);
    run.exits(1)
        .says("`if` on line 22")
        .says("Updated .github/workflows/issue-autofix.yml");
    assert_eq!(world.read(REVIEW), before);
    assert!(!world.has("repo/.github/workflows/patchgate-review-relay.yml"));
}

#[test]
fn todays_template_is_never_put_under_an_old_pin() {
    let world = stored(SECOND);
    world
        .run("patchgate init --update")
        .exits(1)
        .says("--action");
    assert_eq!(world.sh("git status --short"), "");
}

#[test]
fn todays_files_change_only_in_their_pin_and_another_tools_not_at_all() {
    let world = World::new(&format!(
        "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/autofix.yml; touch go.mod
         patchgate init review-address autofix --app --action acme/patchgate@{}",
        "a".repeat(40)
    ));
    update(&world).exits(0).never_says("would also have");
    let changed = world.sh("git diff -U0 | grep '^[-+] ' | grep -vc acme/patchgate@ || true");
    assert_eq!(changed, "0");
    assert_text(&world.sh("cat .github/workflows/*"), &[&pin()], &["aaaa"]);
    World::new("")
        .run("patchgate init --update")
        .exits(2)
        .says("no workflow here");
}

#[test]
fn init_writes_no_second_copy_beside_an_earlier_releases() {
    let world = stored(SECOND);
    let run = world.run("patchgate init review-address autofix");
    run.exits(0)
        .says("Kept the existing .github/workflows/autofix-publish.yml")
        .says("--update");
    assert_eq!(world.sh("git status --short"), "");
}
