//! `init`, and `lint` against every way of breaking what it writes.

use std::collections::BTreeSet;

use crate::support::{Run, World};

const ALL: &str = "review-address issue-autofix autofix";
const CHECKOUT: &str =
    "      - uses: actions/checkout@v7\n        with:\n          persist-credentials: false\n";
const PUSH_SECRET: &str = "${{ secrets.PATCHGATE_TOKEN }}";

fn world() -> World {
    let world = World::new("");
    world.sh(&format!("patchgate init {ALL}"));
    world
}

fn lint(world: &World) -> Run {
    world.run("patchgate lint --format json")
}

fn rules(run: &Run, level: &str) -> BTreeSet<String> {
    let findings = run.json()["findings"].take();
    findings
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["level"] == level)
        .map(|finding| finding["rule"].as_str().unwrap().to_owned())
        .collect()
}

/// Lints the templates with one file changed, and asserts that the change was one.
fn mutated(world: &World, file: &str, change: impl Fn(&str) -> String) -> Run {
    let prefix = if file == "fix" { "" } else { "patchgate-" };
    let path = format!("repo/.github/workflows/{prefix}{file}.yml");
    let original = world.read(&path);
    assert_ne!(change(&original), original);
    world.write(&path, change(&original));
    let run = lint(world);
    world.write(&path, original);
    run
}

/// Puts `text` after the first `anchor` in the job `job`.
fn insert(workflow: &str, job: &str, anchor: &str, text: &str) -> String {
    let start = workflow.find(&format!("\n  {job}:\n")).unwrap();
    let at = start + workflow[start..].find(anchor).unwrap() + anchor.len();
    format!("{}{text}{}", &workflow[..at], &workflow[at..])
}

fn script(text: &str) -> String {
    format!(
        "      - run: |\n{}",
        text.lines()
            .map(|line| format!("          {line}\n"))
            .collect::<String>()
    )
}

const TRUSTED: [(&str, &str); 5] = [
    ("review-address", "plan"),
    ("review-address", "publish"),
    ("issue-autofix", "plan"),
    ("issue-autofix", "publish"),
    ("autofix-publish", "publish"),
];
const UNTRUSTED: [&str; 3] = ["review-address", "issue-autofix", "autofix"];

#[test]
fn init_writes_what_lint_passes_and_never_overwrites() {
    let world = World::new("mkdir sub");
    world
        .run("patchgate lint")
        .exits(1)
        .says("error[no-split]: there is no pair");
    world
        .run("cd sub; patchgate init < /dev/null")
        .exits(0)
        .says("Contents: read and write")
        .says("Replace YOUR_ORG/patchgate@main");
    assert_eq!(
        world.sh("ls .github/workflows"),
        "patchgate-issue-autofix.yml\npatchgate-review-address.yml\npatchgate-review-relay.yml"
    );
    world.sh("git add -A; git commit -qm init; patchgate check - < /dev/null");
    world.write(
        "repo/.github/workflows/patchgate-review-address.yml",
        "mine",
    );
    world
        .run(&format!("patchgate init {ALL}"))
        .exits(0)
        .says("Kept the existing .github/workflows/patchgate-review-address.yml")
        .says("nothing was written for review-address")
        .says("Wrote .github/workflows/patchgate-autofix.yml");
    assert_eq!(
        world.read("repo/.github/workflows/patchgate-review-address.yml"),
        "mine"
    );

    for flags in [
        "",
        "--action acme/gate@0123456789012345678901234567890123456789 --run 'make fix: \"#\"' --gate 'make test'",
    ] {
        world.sh(&format!("rm -r .github; patchgate init {ALL} {flags}"));
        world
            .run("cd sub; patchgate lint")
            .exits(0)
            .says("passed: 0 errors and 0 warnings in 3 execute jobs and 3 publish jobs");
        let all = world.sh("cat .github/workflows/*");
        // `finish` follows only a plan that ran, and must end "working" even if the switch was thrown since.
        assert_eq!(
            all.matches("vars.AUTOFIX_SPLIT_PUBLISH_DISABLED != 'true'")
                .count(),
            all.matches("runs-on:").count() - all.matches("command: finish").count()
        );
        assert_eq!(
            (
                all.contains("codex"),
                all.contains("unpinned-uses"),
                all.contains("#key")
            ),
            (flags.is_empty(), flags.is_empty(), false)
        );
    }
}

#[test]
fn everything_else_in_a_trusted_job_is_an_error() {
    let world = world();
    let download = |path: &str| {
        format!(
            "      - uses: actions/download-artifact@v8\n        with: {{ path: \"{path}\" }}\n"
        )
    };
    let mut steps: Vec<_> = [
        "npm ci",
        "cargo build",
        "make",
        "./scripts/notify.sh",
        "echo ok && pip install x",
        "echo \"$(node -e 1)\"",
        "echo `id`",
        "X=1 bash x.sh",
        "$TOOL run",
        "if true; then\n  yarn\nfi",
        "echo <(make)",
        "echo <<E\n$(make)\nE",
        "gh pr checkout 1",
        "./target/release/patchgate check",
        "sudo patchgate check",
        "echo BASH_ENV=x >> \"$GITHUB_ENV\"",
        "export PATH=.",
        "echo ${{ needs.plan.outputs.branch }}",
        "case $A in a) make;; esac",
        "for a in b; do make; done",
        "[[ a && b ]] && make",
        "a=($(make))",
        "for s do make; done",
        "f() { make; }",
        "echo ${A:-$(make)}",
        "echo $((1 + $(make)))",
        "(( $(make) ))",
        "for ((; $(make); )); do :; done",
        "case a in $(make)) ;; esac",
        "echo <<E\n'`make`'\nE",
        "echo `echo \\`make\\``",
        "echo > >(make)",
        "echo <<< $(make)",
        "time make",
        "coproc make",
        "until make; do :; done",
        "echo 'open",
        "echo $(((((((((((((((((((((((((((((",
        "echo '${{ github.event.issue.title }}'",
    ]
    .map(|text| (script(text), "trusted-step"))
    .into();
    steps.extend([
        ("      - uses: ./.github/actions/notify\n".into(), "trusted-step"),
        ("      - uses: actions/setup-node@v6\n".into(), "trusted-step"),
        ("      - { run: 'print(1)', shell: python }\n".into(), "trusted-step"),
        ("      - { run: echo, env: { BASH_ENV: x } }\n".into(), "trusted-step"),
        ("      - { uses: o/patchgate@v1, with: { command: check, binary: ./patchgate } }\n".into(), "trusted-step"),
        ("      - uses: Actions/Cache/restore@v5\n".into(), "trusted-cache"),
        (format!("{CHECKOUT}          ref: ${{{{ github.event.workflow_run.head_sha }}}}\n"), "trusted-checkout"),
        (format!("{CHECKOUT}          repository: other/fork\n"), "trusted-checkout"),
        ("      - uses: actions/download-artifact@v8\n".into(), "artifact-read"),
        (download("${{ runner.temp }}/../work"), "artifact-read"),
        (script("cat \"$RUNNER_TEMP/in/verdict.txt\""), "artifact-read"),
        (script("echo \"$(< ${{ RUNNER['temp'] }}/x)\""), "artifact-read"),
        (
            script("gh pr comment 1 --body-file \"$FILE\"") + "        env: { FILE: '${{ runner.temp }}/in/x' }\n",
            "artifact-read",
        ),
        (
            download("${{ runner.temp }}/in") + &script("echo >> $RUNNER_TEMP/in/x; gh pr comment 1 -F $RUNNER_TEMP/in/x"),
            "artifact-read",
        ),
        (
            script("gh pr comment 1 -F \"${B:-}\"") + "        env: { B: '${{ runner.temp }}/in/x' }\n",
            "artifact-read",
        ),
        (script("echo ${{ newFunction() }}"), "unreadable"),
        (script("patchgate check --policy $RUNNER_TEMP/in/p.toml"), "artifact-read"),
        (script("echo ${{ env.T }}") + "        env: { T: '${{ github.event.issue.title }}' }\n", "trusted-step"),
        (
            "      - { uses: o/patchgate@v1, with: { command: check, plan: '${{ github.event.comment.body }}' } }\n"
                .into(),
            "trusted-step",
        ),
        (script("patchgate execute -- make"), "both-roles"),
        ("      - { uses: o/patchgate@v1, with: { command: '${{ vars.X }}' } }\n".into(), "both-roles"),
    ]);
    for (file, job) in TRUSTED {
        for (step, rule) in &steps {
            let run = mutated(&world, file, |text| insert(text, job, "    steps:\n", step));
            assert!(
                rules(run.exits(1), "error").contains(*rule),
                "{file} {job}\n{step}\n{run}"
            );
        }
        mutated(&world, file, |text| {
            insert(text, job, ":\n", "    container: node\n")
        })
        .exits(1)
        .says("trusted-step");
        let harmless = [
            download("${{ runner.temp }}/in"),
            CHECKOUT.into(),
            script(
                "echo \"$PLAN\" > \"$RUNNER_TEMP/plan.json\"\npatchgate check --plan=${{ runner.temp }}/plan.json",
            ),
            script(
                "note=${RUNNER_TEMP}/note.md\necho done > $note\ngh pr comment 1 --body-file \"$note\"",
            ),
            script(
                "[[ -n $A && $B == x ]] || exit $((1 + 2))\nflags=(--dry-run)\ncase $A in\n  a | b) echo a ;;\n  *) for x in y; do echo; done ;;\nesac",
            ),
            script(
                "# npm ci\nif [ \"$A\" = 'a;b' ]; then echo \"make (x)\" >> \"$GITHUB_STEP_SUMMARY\"; fi\npatchgate check \\\n  \"$RUNNER_TEMP/in\"",
            ),
        ];
        mutated(&world, file, |text| {
            insert(text, job, "    steps:\n", &harmless.concat())
        })
        .exits(0);
    }
}

#[test]
fn the_untrusted_jobs_outputs_in_any_spelling() {
    let world = world();
    let with = |file, expression: &str| {
        mutated(&world, file, |text| {
            insert(
                text,
                "publish",
                "    steps:\n",
                &format!("      - {{ run: echo, if: \"{expression}\" }}\n"),
            )
        })
    };
    for file in ["review-address", "issue-autofix"] {
        for expression in [
            "needs.execute.outputs.ok",
            "${{ NEEDS.Execute.OUTPUTS.ok }}",
            "needs['execute']['outputs'].ok",
            "toJSON(needs)",
            "toJSON(needs.execute)",
            "needs.*.outputs.ok",
            "needs[format('exe{0}', 'cute')].outputs.ok",
            "${{ '}}' && needs . execute . outputs.ok }}",
            "(needs).execute.outputs.ok",
        ] {
            assert_eq!(
                rules(with(file, expression).exits(1), "error"),
                ["untrusted-output".into()].into(),
                "{expression}"
            );
        }
        with(
            file,
            "needs.execute.result == 'needs.execute.outputs.x' && needs.*.result",
        )
        .exits(0);
        let relay = "  relay:\n    needs: execute\n    runs-on: ubuntu-latest\n    outputs: { x: '${{ needs.execute.outputs.x }}' }\n    steps: [{ run: echo }]\n";
        mutated(&world, file, |text| {
            text.replace("needs.plan.outputs.run-id", "needs.relay.outputs.x") + relay
        })
        .exits(1)
        .says("outputs of `relay`");
    }
}

#[test]
fn every_way_of_giving_the_untrusted_job_power() {
    let world = world();
    for file in UNTRUSTED {
        let expect = |rule: &str, change: &dyn Fn(&str) -> String| {
            let run = mutated(&world, file, change);
            assert!(rules(run.exits(1), "error").contains(rule), "{file}: {run}");
        };
        for value in [
            PUSH_SECRET,
            "${{ secrets['patchgate_token'] }}",
            "${{ toJSON(secrets) }}",
            "${{ secrets[vars.NAME] }}",
            "${{ secrets.* }}",
        ] {
            expect("push-secret", &|text| {
                insert(
                    text,
                    "execute",
                    ":\n",
                    &format!("    env: {{ X: \"{value}\" }}\n"),
                )
            });
            expect("push-secret", &|text| {
                insert(
                    text,
                    "execute",
                    "    steps:\n",
                    &script(&format!("echo {value}")),
                )
            });
            expect("push-secret", &|text| {
                text.replace("\njobs:", &format!("\nenv: {{ X: \"{value}\" }}\njobs:"))
            });
        }
        expect("push-secret", &|text| {
            insert(text, "execute", ":\n", "    <<: *shared\n").replace(
                "\njobs:",
                &format!("\nx: &shared {{ env: {{ X: '{PUSH_SECRET}' }} }}\njobs:"),
            )
        });
        for grant in ["contents: write", "id-token: write", "pull-requests: Write"] {
            expect("write-permission", &|text| {
                text.replace("      contents: read\n", &format!("      {grant}\n"))
                    .replace("      pull-requests: read\n", "")
            });
        }
        let without_own = |text: &str| {
            text.replace("    permissions:\n      contents: read\n", "")
                .replace("      pull-requests: read\n", "")
        };
        expect("write-permission", &|text| {
            without_own(text).replace("permissions: {}", "permissions: write-all")
        });
        expect("write-permission", &|text| {
            without_own(text).replace("permissions: {}", "")
        });
        expect("both-roles", &|text| {
            insert(
                text,
                "execute",
                "    steps:\n",
                &script("timeout 9m /usr/bin/patchgate publish"),
            )
        });
        if file != "autofix" {
            expect("push-secret", &|text| {
                format!(
                    "{text}  extra: {{ uses: o/r/.github/workflows/x.yml@v1, secrets: inherit }}\n"
                )
            });
            expect("write-permission", &|text| {
                format!(
                    "{text}  extra:\n    permissions: write-all\n    steps:\n{CHECKOUT}          ref: feature\n"
                )
            });
            expect("no-split", &|text| {
                text.replace("command: execute", "command: check")
            });
            expect("trusted-step", &|text| {
                format!(
                    "{text}  extra:\n    runs-on: ubuntu-latest\n    steps: [{{ run: make, env: {{ T: '{PUSH_SECRET}' }} }}]\n"
                )
            });
            expect("push-secret", &|text| {
                text.replace("secrets.PATCHGATE_TOKEN", "secrets.CODEX_API_KEY")
            });
        }
        expect("unreadable", &|text| {
            format!("{text}\npermissions: write-all\n")
        });
        let warned = |change: &dyn Fn(&str) -> String| {
            rules(mutated(&world, file, change).exits(0), "warn")
                .into_iter()
                .collect::<Vec<_>>()
        };
        assert_eq!(
            warned(&|text| text.replace("persist-credentials: false", "lfs: false")),
            ["persisted-credentials"]
        );
        assert_eq!(
            warned(&|text| insert(
                text,
                "execute",
                ":\n",
                "    strategy: { matrix: { pr: [1, 2] } }\n"
            )),
            ["matrix"]
        );
    }
    let unlimited = mutated(&world, "autofix-publish", |text| {
        let own = regex::Regex::new(r"(?m)^ *permissions:.*\n(      [a-z-]+: (read|write).*\n)*");
        own.unwrap().replace_all(text, "").into_owned()
    });
    assert_eq!(
        rules(unlimited.exits(0), "warn"),
        ["default-permissions".to_owned()].into()
    );
    mutated(&world, "autofix-publish", |text| {
        text.replace("command: publish", "command: check")
    })
    .exits(1)
    .says("no-split");
    mutated(&world, "autofix-publish", |text| {
        text.replace("ubuntu-latest", "[self-hosted, linux]")
    })
    .exits(0)
    .says("self-hosted");
    mutated(&world, "issue-autofix", |text| {
        insert(text, "plan", "    steps:\n", CHECKOUT).replace("  issues:", "  pull_request:")
    })
    .exits(1)
    .says("trusted-checkout");
}

#[test]
fn hand_written_and_reusable_workflows() {
    let world = World::new("");
    let called = "on: { workflow_call: { outputs: { said: { value: '${{ jobs.agent.outputs.x }}' } } } }\njobs:\n  agent:\n    runs-on: big\n    steps:\n      \
        - uses: ./.github/actions/agent\n        env: { KEY: '${{ secrets.key }}' }\n";
    world.write("repo/.github/workflows/agent.yml", called);
    world.write(
        "repo/.github/actions/agent/action.yml",
        "runs: { using: composite, steps: [{ shell: bash, run: patchgate execute -- make }] }",
    );
    let with = |secrets: &str, message: &str| {
        let caller = format!(
            "\u{feff}on: issues\r\npermissions: {{}}\r\njobs:\r\n  work:\r\n    uses: ./.github/workflows/agent.yml\r\n    secrets: {secrets}\r\n  push:\r\n    needs: work\r\n    \
             runs-on: ubuntu-latest\r\n    env: {{ PAT: '${{{{ secrets.BOT_PAT }}}}', M: '{message}' }}\r\n    steps:\r\n      - run: |\r\n          echo start\r\n          \
             PATCHGATE_TOKEN=$PAT patchgate publish\r\n"
        );
        world.write("repo/.github/workflows/fix.yml", caller);
        lint(&world)
    };
    with("{ key: '${{ secrets.MODEL }}' }", "").exits(0);
    with("{ key: '${{ secrets.BOT_PAT }}' }", "")
        .exits(1)
        .says("the push secret BOT_PAT")
        .says("agent.yml");
    with("inherit", "").exits(1).says("`secrets: inherit`");
    with("{}", "${{ needs.work.outputs.said }}")
        .exits(1)
        .says("outputs of `agent`");

    with("{}", "");
    world.write(
        "repo/.github/workflows/fix.yml",
        world.read("repo/.github/workflows/fix.yml")
            + "          jq . x\n      - uses: acme/notify@v1\n",
    );
    world
        .run("patchgate lint .github/workflows/fix.yml")
        .exits(1)
        .says("error[trusted-step]: .github/workflows/fix.yml:15: a trusted job runs `jq`\n    15 | jq . x\n");
    world
        .run("patchgate lint --format annotations")
        .says("::error title=patchgate%3A trusted-step,file=.github/workflows/fix.yml,line=16::");
    let sarif = world.run("patchgate lint --format sarif").json();
    assert_eq!(
        sarif.pointer("/runs/0/results/0/locations/0/physicalLocation/region/startLine"),
        Some(&15.into())
    );
    world.write(
        "repo/.github/patchgate.toml",
        "[lint]\nallow-commands = ['jq']\nallow-actions = ['acme/notify']",
    );
    lint(&world).exits(0);
    for step in ["run: jq -n", "uses: acme/notify@v1"] {
        let passed = format!("      - {{ {step}, env: {{ A: '${{{{ runner.temp }}}}/in/x' }} }}\n");
        mutated(&world, "fix", |text| format!("{text}{passed}"))
            .exits(1)
            .says("is given the artifact through `A`");
    }

    let laughs: String = (1..30)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    for broken in [
        format!("a0: &a0 x\n{laughs}"),
        "jobs: [".into(),
        "jobs: { again: { uses: ./.github/workflows/bad.yml } }".into(),
    ] {
        world.write("repo/.github/workflows/bad.yml", broken);
        lint(&world).exits(1).says("unreadable");
    }
}

#[test]
fn each_agent_is_an_input_with_its_key_and_its_set_up() {
    for (agent, key) in [
        ("codex", "CODEX_API_KEY"),
        ("claude", "ANTHROPIC_API_KEY"),
        ("gemini", "GEMINI_API_KEY"),
        ("qwen", "DASHSCOPE_API_KEY"),
    ] {
        let world = World::new("touch go.mod");
        let run = world.run(&format!("patchgate init --agent {agent}; patchgate lint"));
        run.exits(0)
            .says(&format!("gh secret set {key}"))
            .says("0 warnings");
        for name in ["review-address", "issue-autofix"] {
            let workflow = world.read(&format!("repo/.github/workflows/patchgate-{name}.yml"));
            let parts = [
                "fetch-depth: 0",
                "actions/setup-go",
                "command: execute",
                &format!("agent: {agent}\n"),
                &format!("agent-key: ${{{{ secrets.{key} }}}}\n"),
                "setup: |",
                "go mod download",
            ];
            let places = parts.map(|part| workflow.find(part).expect(part));
            assert!(
                places.is_sorted() && !workflow.contains(" run:"),
                "{workflow}"
            );
        }
    }
}

#[test]
fn the_agents_inputs_belong_to_execute_and_its_key_to_one_of_them() {
    const KEY: &str = "${{ secrets.CODEX_API_KEY }}";
    let world = world();
    let found = |level, change: &dyn Fn(&str) -> String| {
        Vec::from_iter(rules(&mutated(&world, "review-address", change), level))
    };
    for input in ["agent: codex", "setup: make", &format!("agent-key: {KEY}")] {
        let line = format!("          {input}\n");
        let in_publish = |text: &str| insert(text, "publish", "command: publish\n", &line);
        assert_eq!(found("error", &in_publish), ["both-roles"]);
    }
    let without_key = |text: &str| text.replace("agent-key:", "# agent-key:");
    assert_eq!(found("error", &without_key), ["agent-key"]);
    assert_eq!(
        found("error", &|text| text.replace(KEY, PUSH_SECRET)),
        ["push-secret"]
    );
    let variable = format!("    env:\n      KEY: {KEY}\n");
    let in_variable = |text: &str| insert(text, "execute", "needs: plan\n", &variable);
    assert_eq!(found("warn", &in_variable), ["agent-key"]);

    let copy = format!(
        "on: push\njobs:\n  fix:\n    runs-on: ubuntu-latest\n    steps:\n      - uses: acme/copy@v1\n        \
         with: {{ agent: qwen, agent-key: '{KEY}', token: '{PUSH_SECRET}' }}\n"
    );
    world.write("repo/.github/workflows/copy.yml", copy);
    lint(&world).exits(1).says("an agent");
}

#[test]
fn init_says_what_it_cannot_do_itself() {
    let world = World::new("");
    let run = world.run("patchgate init review-address --run my-agent");
    run.exits(0)
        .says("gh secret set AGENT_KEY")
        .never_says("not the root");
    let workflow = world.read("repo/.github/workflows/patchgate-review-address.yml");
    assert!(
        workflow.contains("# agent-key: ${{ secrets.AGENT_KEY }}")
            && workflow.contains("task: true"),
        "{workflow}"
    );
    world
        .run("patchgate init autofix --action acme/fixer@v1")
        .says(r#"actions = ["acme/fixer"]"#);
    assert_eq!(
        rules(lint(&world).exits(0), "warn"),
        ["unknown-action".to_owned()].into()
    );
    world
        .run("patchgate init review-address --agent claude")
        .says("--agent had no effect");
    world
        .run("patchgate init --repo ../typo")
        .exits(0)
        .says("typo is not the root of a Git checkout");
}

#[test]
fn a_trusted_job_on_a_review_and_an_unknown_agent_are_errors() {
    let world = world();
    for (from, to, rule) in [
        ("  issue_comment:", "  pull_request_review:", "review-event"),
        (
            "  issue_comment:",
            "  pull_request_review_comment:",
            "review-event",
        ),
        ("agent: codex", "agent: clade", "unknown-agent"),
    ] {
        let run = mutated(&world, "review-address", |text| text.replace(from, to));
        assert_eq!(rules(run.exits(1), "error"), [rule.to_owned()].into());
    }
    let computed = |text: &str| text.replace("agent: codex", "agent: ${{ vars.AGENT }}");
    mutated(&world, "review-address", computed).exits(0);
}

#[test]
fn a_workflow_run_that_waits_for_no_workflow_is_an_error() {
    let world = world();
    let waiting_for = |names: &str| {
        mutated(&world, "autofix-publish", |text| {
            text.replace("[patchgate-autofix]", names)
        })
    };
    let none = waiting_for("[patchgate-autofix.yml]");
    assert_eq!(Vec::from_iter(rules(&none, "error")), ["unknown-workflow"]);
    let some = waiting_for("[patchgate-autofix, Gone]");
    assert_eq!(
        Vec::from_iter(rules(some.exits(0), "warn")),
        ["unknown-workflow"]
    );
}

#[test]
fn two_workflows_may_not_answer_the_same_command_in_the_same_place() {
    let world = world();
    let review = world.read("repo/.github/workflows/patchgate-review-address.yml");
    for (command, errors) in [
        ("'/fix'", &["same-command"][..]),
        ("'/FIX now'", &["same-command"]),
        ("'/tidy'", &[]),
    ] {
        world.write(
            "repo/.github/workflows/copy.yml",
            review.replace("'/fix'", command),
        );
        assert_eq!(Vec::from_iter(rules(&lint(&world), "error")), errors);
    }
}
