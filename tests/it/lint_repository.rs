//! What `lint` says of the jobs outside the split, and of a repository as a whole.

use crate::support::{Run, World, runner};

const HEAD: &str =
    "{ uses: actions/checkout@v7, with: { ref: '${{ github.event.pull_request.head.sha }}' } }";
const CHECKOUT: &str = "{ uses: actions/checkout@v7 }";
const WRITE: &str = "permissions: { contents: write }";

fn with_job(world: &World, event: &str, keys: &str, steps: &str) -> Run {
    let workflow = format!(
        "on: {event}\njobs:\n  old: {{ runs-on: ubuntu-latest, steps: [{steps}], {keys} }}\n"
    );
    world.write("repo/.github/workflows/old.yml", workflow);
    world.run("patchgate lint")
}

fn with_templates() -> World {
    let world = World::new("");
    world.sh("patchgate init review-address");
    world
}

#[test]
fn the_push_secret_beside_branch_code_is_an_error_in_any_file() {
    let world = with_templates();
    let keys = "permissions: {}, env: { T: '${{ secrets.PATCHGATE_TOKEN }}' }";
    for (event, steps) in [
        ("pull_request_target", format!("{HEAD}, {{ run: make }}")),
        (
            "pull_request_target",
            format!("{HEAD}, {{ uses: ./.github/actions/fix }}"),
        ),
        (
            "pull_request_target",
            format!("{HEAD}, {{ uses: ruby/setup-ruby@v1 }}"),
        ),
        ("pull_request", format!("{CHECKOUT}, {{ run: make }}")),
        (
            "issue_comment",
            format!("{CHECKOUT}, {{ run: gh pr checkout 1 && make }}"),
        ),
        (
            "issues",
            "{ uses: anthropics/claude-code-action@v1 }".into(),
        ),
    ] {
        with_job(&world, event, keys, &steps)
            .exits(1)
            .says("error[push-secret]: .github/workflows/old.yml:3: `old` runs");
    }
    with_job(
        &world,
        "push",
        keys,
        &format!("{CHECKOUT}, {{ run: make }}"),
    )
    .exits(0);
}

#[test]
fn a_write_token_beside_it_is_a_warning_even_before_patchgate_is_used() {
    let world = World::new("");
    let make = format!("{CHECKOUT}, {{ run: make }}");
    for (event, keys, steps, said) in [
        (
            "pull_request",
            WRITE,
            &*make,
            "a pull request's code beside `contents: write`",
        ),
        (
            "pull_request",
            "env: { GH_TOKEN: '${{ secrets.PAT }}' }",
            &make,
            "beside the token PAT",
        ),
        (
            "pull_request_target",
            "",
            &format!("{HEAD}, {{ run: make }}"),
            "beside the default permissions",
        ),
        (
            "issues",
            "permissions: write-all",
            "{ run: npx -y @openai/codex exec fix }",
            "an agent beside `write-all`",
        ),
        (
            "issues",
            "permissions: {}",
            "{ uses: anthropics/claude-code-action@v1 }",
            "an App's token",
        ),
    ] {
        with_job(&world, event, keys, steps)
            .says("warning[exposed-token]")
            .says(said)
            .says("patchgate init");
    }

    let world = with_templates();
    with_job(&world, "pull_request", WRITE, &make)
        .exits(0)
        .says("0 errors and 1 warning");
    for (event, keys, steps) in [
        ("push", WRITE, &*make),
        ("pull_request_target", WRITE, &make),
        (
            "pull_request_target",
            WRITE,
            &format!("{HEAD}, {{ run: git diff --stat }}"),
        ),
        (
            "pull_request",
            "permissions: { security-events: write }",
            &make,
        ),
        (
            "[push, pull_request]",
            &format!("{WRITE}, if: github.event_name == 'push'"),
            &make,
        ),
    ] {
        with_job(&world, event, keys, steps).says("0 errors and 0 warnings");
    }
}

#[test]
fn two_execute_jobs_need_two_artifacts() {
    let world = with_templates();
    let path = "repo/.github/workflows/patchgate-review-address.yml";
    let original = world.read(path);
    let with = |steps: &str| {
        world.write(
            path,
            format!("{original}  second: {{ runs-on: ubuntu-latest, steps: [\n    {steps}] }}\n"),
        );
        world.run("patchgate lint")
    };
    let action =
        |name: &str| format!("{{ uses: o/patchgate@v1, with: {{ command: execute{name} }} }}");
    let by_hand = "{ run: patchgate execute -- make },\n    { uses: actions/upload-artifact@v7, with: { name: patchgate } }";
    for steps in [&action(""), &action(", artifact-name: patchgate"), by_hand] {
        with(steps).exits(1).says("error[shared-artifact]");
    }
    with(&action(", artifact-name: second")).exits(0);
}

#[test]
fn the_untrusted_job_may_pay_for_a_model_and_log_in_if_the_policy_says_so() {
    let world = with_templates();
    let path = "repo/.github/workflows/patchgate-review-address.yml";
    let original = world.read(path);
    let (before, execute) = original.split_once("\n  execute:\n").unwrap();
    let with = |grant: &str| {
        world.write(
            path,
            format!(
                "{before}\n  execute:\n{}",
                execute.replacen("contents: read", grant, 1)
            ),
        );
        world.run("patchgate lint")
    };
    with("copilot-requests: write").exits(0);
    with("id-token: write").exits(1).says("allow-id-token");
    world.write("repo/.github/patchgate.toml", "lint.allow-id-token = true");
    with("id-token: write").exits(0);
    with("contents: write").exits(1);
}

#[test]
fn sarif_is_left_in_a_file_with_paths_from_the_root_and_every_rule_of_the_manual() {
    let world = World::new("mkdir sub");
    with_job(
        &world,
        "pull_request",
        WRITE,
        &format!("{CHECKOUT}, {{ run: make }}"),
    );
    world
        .run("cd sub; GITHUB_OUTPUT=../../output patchgate lint --sarif ../../lint.sarif")
        .exits(1);
    assert_eq!(
        runner::outputs(&world.read("output"))["sarif-file"],
        "../../lint.sarif"
    );
    let sarif: serde_json::Value = serde_json::from_str(&world.read("lint.sarif")).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(
        run["results"][1]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
        ".github/workflows/old.yml"
    );

    let described = run["tool"]["driver"]["rules"]
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| rule["id"].as_str().unwrap());
    let manual = include_str!("../../docs/lint.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    assert_eq!(Vec::from_iter(described), Vec::from_iter(manual));
}

#[test]
fn a_head_is_followed_into_a_reusable_workflow() {
    let world = with_templates();
    world.write(
        "repo/.github/workflows/called.yml",
        "on: workflow_call\njobs:\n  test:\n    steps:\n      - { uses: actions/checkout@v7, with: { ref: '${{ inputs.rev }}' } }\n      \
         - { run: make, env: { T: '${{ secrets.PATCHGATE_TOKEN }}' } }\n",
    );
    for (side, code) in [("head", 1), ("base", 0)] {
        let caller = "on: pull_request_target\npermissions: {}\njobs:\n  old:\n    uses: ./.github/workflows/called.yml\n    \
            secrets: inherit\n    with: { rev: '${{ github.event.pull_request.SIDE.sha }}' }\n";
        world.write(
            "repo/.github/workflows/old.yml",
            caller.replace("SIDE", side),
        );
        world.run("patchgate lint").exits(code);
    }
}
