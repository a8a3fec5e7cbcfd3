//! What `init` finds in a repository, and the steps that it prints.

use crate::support::forge::Forge;
use crate::support::settings::Settings;
use crate::support::{World, assert_text};

const ALL: &str = "review-address issue-autofix autofix scheduled";

fn workflow(world: &World, name: &str) -> String {
    world.read(&format!("repo/.github/workflows/patchgate-{name}.yml"))
}

#[test]
fn flags_win_over_what_is_found_and_an_example_is_called_one() {
    let world = World::new("touch go.mod");
    world.sh("patchgate init issue-autofix autofix --setup 'make deps' --run 'make fix' --gate 'make test'");
    for name in ["issue-autofix", "autofix"] {
        assert_text(
            &workflow(&world, name),
            &["make deps", "make fix", "make test"],
            &["go mod download", "go fmt", "go test"],
        );
    }
    let run = world.run("patchgate init autofix scheduled");
    run.says("Put your own command in `run`, in patchgate-scheduled.yml.");
}

#[test]
fn a_workflow_that_would_push_untested_fixes_is_pointed_out() {
    const STEP: &str = "No test command was found";
    let init = |files, flags| World::new(files).run(&format!("patchgate init {flags}"));
    init("touch README", "").exits(0).says(STEP);
    init("echo {} > package.json", "scheduled").says(STEP);
    init("touch README", "--gate true")
        .exits(0)
        .never_says(STEP);
    init("touch README", "autofix").exits(0).never_says(STEP);
    init("touch go.mod", "").exits(0).never_says(STEP);
}

#[test]
fn an_agent_may_not_delete_or_skip_a_test_and_a_formatter_is_warned() {
    let world = World::new(
        r"mkdir tests; printf 'def test_a():\n    assert 0\n' > tests/test_a.py; patchgate init",
    );
    let skip = r"printf '@pytest.mark.skip\ndef test_a():\n    assert 0\n' > tests/test_a.py";
    for edit in ["rm tests/test_a.py", skip] {
        for profile in ["review-address", "issue-autofix"] {
            world
                .check(edit, &format!("--profile {profile}"))
                .refused("weakened-tests");
        }
        for profile in ["autofix", "scheduled"] {
            let run = world.check(edit, &format!("--profile {profile}"));
            let decision = run.is("approved").json();
            assert_eq!(decision["findings"][0]["rule"], "weakened-tests");
            assert_eq!(decision["findings"][0]["level"], "warn");
        }
    }
}

#[test]
fn a_gate_is_never_split_into_shells_of_its_own() {
    let world = World::new("");
    world
        .run(r"patchgate init --gate $'. .venv/bin/activate\npytest'")
        .exits(2)
        .says("several lines");
    world.run("test -e .github").exits(1);
    world.sh(r"patchgate init --gate $'cd web && npm test\n' --gate 'make lint'");
    assert_text(
        &workflow(&world, "review-address"),
        &["  cd web && npm test\n", "  make lint\n"],
        &[],
    );
}

/// Pastes the printed commands into a shell whose `gh` writes down its arguments.
fn pasted(world: &World, flags: &str) -> String {
    world.sh(&format!(
        r#"rm -rf .github; echo key > ~/patchgate-app.pem; patchgate init {flags} | grep '^ *gh ' > ../pasted
           gh() {{ if [ "$3" = --jq ]; then echo trunk; else (IFS='|'; echo "$*"); fi; }}; . ../pasted"#
    ))
}

#[test]
fn the_printed_commands_make_each_environment_before_they_use_it() {
    let world = World::new("");
    let calls = |environment, secret| {
        let route = format!("repos/{{owner}}/{{repo}}/environments/{environment}");
        format!(
            "api|--silent|-X|PUT|{route}|-F|deployment_branch_policy[protected_branches]=false|-F|deployment_branch_policy[custom_branch_policies]=true\n\
             api|--silent|{route}/deployment-branch-policies|-f|name=trunk\nsecret|set|{secret}|--env|{environment}"
        )
    };
    let expected = [
        calls("patchgate-agent", "CODEX_API_KEY"),
        "api|--silent|repos/{owner}/{repo}/labels|-f|name=autofix".into(),
        "api|--silent|-X|PUT|repos/{owner}/{repo}/actions/permissions/workflow|-F|can_approve_pull_request_reviews=true".into(),
        calls("patchgate", "PATCHGATE_TOKEN"),
    ];
    assert_eq!(pasted(&world, ALL), expected.join("\n"));
    let all = world.sh("cat .github/workflows/*");
    assert_eq!(
        all.matches("environment:").count(),
        all.matches("deployment: false").count()
    );

    world.sh("git remote add origin git@github.com:acme/shop.git");
    assert_text(
        &pasted(&world, ""),
        &["repos/acme/shop/environments", "--repo|acme/shop"],
        &["{owner}"],
    );
}

#[test]
fn the_free_plan_gets_no_environment() {
    let world = World::new("");
    world
        .run("patchgate init")
        .says("--no-environments")
        .says("--app");
    let calls = pasted(&world, "review-address autofix --no-environments");
    assert_eq!(
        calls,
        "secret|set|CODEX_API_KEY\nsecret|set|PATCHGATE_TOKEN"
    );
    assert_text(
        &world.sh("patchgate lint; cat .github/workflows/*"),
        &["0 warnings"],
        &["environment:"],
    );
}

#[test]
fn an_apps_token_is_made_in_each_job_that_needs_it_and_in_no_other() {
    let world = World::new("");
    let calls = pasted(&world, &format!("{ALL} --app"));
    let stored = [
        "secret|set|PATCHGATE_APP_KEY|--env|patchgate",
        "variable|set|PATCHGATE_APP_CLIENT_ID",
    ];
    assert_text(&calls, &stored, &["PATCHGATE_TOKEN"]);
    world.run("patchgate lint").exits(0).says("0 warnings");
    for name in [
        "review-address",
        "issue-autofix",
        "autofix-publish",
        "scheduled",
    ] {
        let text = workflow(&world, name);
        assert_text(&text, &["id: app"], &["secrets.PATCHGATE_TOKEN", "#app"]);
        assert_eq!(text.contains("permission-issues"), name == "issue-autofix");
        for job in text.split("runs-on:") {
            assert_eq!(
                job.contains("id: app"),
                job.contains("steps.app.outputs.token")
            );
        }
    }
}

#[test]
fn a_tag_is_pinned_to_its_commit_or_kept_with_a_warning() {
    let forge = Forge::new("");
    forge
        .hub
        .proxy(|request, _| Settings::default().answer(request).unwrap());
    let init = |tag: &str| {
        let script =
            format!("rm -rf .github; patchgate init scheduled --action acme/patchgate@{tag}");
        (
            forge.world.run(&script),
            workflow(&forge.world, "scheduled"),
        )
    };
    for digit in ["1", "2"] {
        let (run, text) = init(&format!("v{digit} --pin"));
        run.exits(0).never_says("Pin the Action");
        let uses = format!("uses: acme/patchgate@{} # v{digit}\n", digit.repeat(40));
        assert_text(&text, &[&uses], &["unpinned"]);
    }
    for tag in ["v3", "tree"] {
        let (run, text) = init(&format!("{tag} --pin"));
        run.exits(0)
            .says("cannot find the commit")
            .says("Pin the Action");
        assert_text(&text, &[&format!("@{tag} # zizmor")], &[]);
    }
    assert_text(&init("v1").1, &["@v1 # zizmor"], &[]);
}

#[test]
fn review_address_names_the_ci_and_the_default_branch() {
    let world = World::new("");
    world.sh("patchgate init autofix; cd .github/workflows
        echo '{name: C++, on: [pull_request]}' > a.yml
        echo 'on: push' > b.yaml
        echo '{name: Release, on: {push: {tags: [v*]}}}' > c.yml
        echo '{name: Nightly, on: schedule}' > d.yml
        git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk
        patchgate init");
    let expected = r#"
      - patchgate-review-relay
      - "C\\+\\+"
      - ".github/workflows/b.yaml"
    types: [completed]
  push:
    branches: ["trunk"]
"#;
    assert_text(&workflow(&world, "review-address"), &[expected], &[]);
}

#[test]
fn a_pair_is_written_whole_or_not_at_all() {
    let world =
        World::new("mkdir -p .github/workflows; echo 'on: push' > .github/workflows/autofix.yml");
    let listed = || world.sh("ls .github/workflows | xargs");
    world.sh("patchgate init autofix");
    assert_eq!(
        listed(),
        "autofix.yml patchgate-autofix-publish.yml patchgate-autofix.yml"
    );
    world.sh("rm .github/workflows/patchgate-autofix.yml");
    world
        .run("patchgate init autofix")
        .says("nothing was written for autofix");
    assert_eq!(listed(), "autofix.yml patchgate-autofix-publish.yml");
}

#[test]
fn where_nothing_is_known_the_command_fails_and_says_what_to_put_there() {
    let world = World::new("touch README");
    world.sh(&format!("patchgate init {ALL}"));
    let script = world.run("grep -A1 'Fill in' .github/workflows/patchgate-autofix.yml | sh");
    script.exits(1).says("put your formatter's command");
    assert_text(&world.sh("cat .github/workflows/*"), &[], &["npm", "npx"]);
}

#[test]
fn a_profile_that_a_kept_policy_lacks_is_pointed_out() {
    let world = World::new("mkdir .github; echo '[profile.autofix]' > .github/patchgate.toml");
    let run = world.run("patchgate init autofix scheduled");
    run.says("no [profile.scheduled]")
        .never_says("no [profile.autofix]");
}

#[test]
fn only_without_an_app_may_a_jobs_own_token_push() {
    for (flags, may_push) in [("", true), ("--app", false)] {
        let world = World::new("");
        world.sh(&format!("patchgate init {ALL} {flags}"));
        for name in ["review-address", "issue-autofix", "scheduled"] {
            for job in workflow(&world, name).split("runs-on:") {
                let pushes = job.contains("command: plan") || job.contains("command: publish");
                assert_eq!(job.contains(" contents: write"), pushes && may_push);
                assert_eq!(job.contains("|| github.token"), pushes && may_push);
            }
        }
    }
}

#[test]
fn a_makefiles_targets_stand_in_for_what_is_not_known() {
    let world = World::new(
        r"printf 'format:\n\ttidy --check\nfmt:\n\ttrue\ntest: fmt\n\ttrue\n' > Makefile",
    );
    world.sh("patchgate init autofix issue-autofix");
    assert_text(
        &workflow(&world, "autofix"),
        &["make fmt"],
        &["make format"],
    );
    assert_text(&workflow(&world, "issue-autofix"), &["make test"], &[]);
}

#[test]
fn a_trials_gate_fails_if_any_part_of_it_does() {
    let world = World::new("touch README");
    for gate in ["false | cat", "false; true"] {
        let run = world.run(&format!("patchgate init --try --gate '{gate}'"));
        run.exits(1).never_says("the gate passes");
    }
}

#[test]
fn a_trial_needs_a_formatter_only_for_autofix() {
    let world = World::new("touch README");
    world.run("patchgate init --try --gate true").exits(0);
    world
        .run("patchgate init --try --gate true autofix")
        .exits(1)
        .says("no formatter");
}
