//! `doctor`, against a set-up that is sound and then broken in each way.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::forge::Forge;
use crate::support::http::Reply;
use crate::support::hub::SERVER_SETTINGS;
use crate::support::settings::{Environment, Settings};
use crate::support::{Run, assert_text, token};

struct Site {
    forge: Forge,
    settings: Arc<Mutex<Settings>>,
}

impl Site {
    /// `init` with `flags` is on the default branch, pinned to a release, and all its steps are done.
    fn new(flags: &str) -> Self {
        let mut forge = Forge::new("touch Cargo.toml Cargo.lock");
        forge.world.sh(&format!(
            "git init -q -b main ../action; cd ../action; mkdir action; echo '# none' > action/release.txt
             git add -A; git commit -qm source; echo '0abc address' >> action/release.txt; git commit -qam release
             git clone -q --bare . ../acme/patchgate.git; cd ../acme/patchgate.git; {SERVER_SETTINGS}
             pin=$(git rev-parse HEAD); cd ../../repo; patchgate init {flags} --action acme/patchgate@$pin"
        ));
        forge.world.set("PATCHGATE_ADMIN_TOKEN", &token(2));
        let environment = |name, secret| Environment {
            name,
            branches: Some(vec!["main"]),
            secrets: vec!["A", "B", "C", secret],
        };
        let settings = Arc::new(Mutex::new(Settings {
            admin_token: token(2),
            refusal: (403, "Resource not accessible".into()),
            actions: json!({ "enabled": true, "allowed_actions": "all" }),
            environments: vec![
                environment("patchgate", "PATCHGATE_TOKEN"),
                environment("patchgate-agent", "CODEX_API_KEY"),
            ],
            scopes: Some("repo"),
            labels: vec!["autofix"],
            ..Settings::default()
        }));
        forge.hub.shared.lock().unwrap().token = None;
        let shared = settings.clone();
        forge.hub.proxy(move |request, real| {
            let basic = BASE64_STANDARD.encode(format!("x-access-token:{}", token(1)));
            if request.query.contains("receive-pack")
                && !request.header("authorization").ends_with(&basic)
            {
                let is_expired = request.header("authorization").len() < 40;
                return Reply::new(if is_expired { 401 } else { 403 }, "denied");
            }
            let answer = shared.lock().unwrap().answer(request);
            answer.unwrap_or_else(|| real(request))
        });
        let site = Self { forge, settings };
        site.push("");
        site
    }

    fn settings(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock().unwrap()
    }

    fn push(&self, edit: &str) {
        let script = format!("{edit}\ngit add -A; git commit -qm edit; git push -q origin main");
        self.forge.world.sh(&script);
    }

    fn run(&self, before: &str) -> Run {
        self.forge
            .world
            .run(&format!("{before} patchgate doctor --json"))
    }

    /// The findings of one status, a line each. Checks the exit code too.
    #[track_caller]
    fn found(&self, before: &str, status: &str) -> String {
        let run = self.run(before);
        let findings = run.json()["findings"].as_array().unwrap().clone();
        run.exits(findings.iter().any(|one| one["status"] == "problem").into());
        let line = |one: &Value| {
            format!(
                "{}: {} {}\n",
                one["check"].as_str().unwrap(),
                one["message"],
                one["commands"]
            )
        };
        findings
            .iter()
            .filter(|one| one["status"] == status)
            .map(line)
            .collect()
    }

    #[track_caller]
    fn problems(&self) -> String {
        self.found("", "problem")
    }
}

fn rule(kind: &str) -> Value {
    json!({ "type": kind, "ruleset_id": 7 })
}

fn pattern(kind: &str, operator: &str, pattern: &str, negate: bool) -> Value {
    json!({ "type": kind, "ruleset_id": 7, "parameters": { "operator": operator, "pattern": pattern, "negate": negate } })
}

#[test]
fn a_sound_set_up_passes_and_nothing_is_written() {
    let site = Site::new("review-address issue-autofix autofix scheduled");
    let (world, hub) = (&site.forge.world, &site.forge.hub);
    // The work tree is not what runs.
    world.sh("echo broken > .github/patchgate.toml; rm -r .github/workflows");
    let run = world.run("patchgate doctor");
    run.exits(0)
        .says("owner/demo: 0 problems, 0 warnings and 0 unknown");
    for check in [
        "policy",
        "workflows",
        "pin",
        "repository",
        "environment",
        "secret",
        "token",
        "rules",
    ] {
        run.says(&format!("ok       {check}: "));
    }
    for (request, _) in &hub.shared.lock().unwrap().log {
        let is_query = request.path == "/api/graphql" && !request.mentions("mutation");
        assert!(request.method == "GET" || is_query || request.path.ends_with("/git-upload-pack"));
    }
    assert_eq!(world.sh("ls -A ../tmp"), "");
}

#[test]
fn every_problem_is_reported_at_once_with_its_remedy() {
    let site = Site::new("--app");
    site.push("echo 'nonsense = 1' >> .github/patchgate.toml
         sed -i.bak -e 's/patchgate@.*/patchgate@v1/' -e 's/persist-credentials: false/token: ${{ secrets.PATCHGATE_TOKEN }}/' .github/workflows/*");
    site.settings().environments.clear();
    site.settings().is_private = true;
    site.settings().actions = json!({ "enabled": false });
    site.settings().rules = vec![("", rule("required_signatures"))];
    let before = format!("PATCHGATE_TOKEN={}", token(3));
    assert_text(
        &site.found(&before, "problem"),
        &[
            "policy: ",
            "workflows: \".github/workflows/patchgate-issue-autofix.yml:",
            "acme/patchgate@v1 can move",
            "Actions is turned off",
            "`patchgate` does not exist",
            "gh api --silent repos/owner/demo/environments/patchgate/deployment-branch-policies -f name=main",
            "gh secret set CODEX_API_KEY --env patchgate-agent --repo owner/demo",
            "PATCHGATE_TOKEN may not push",
            "requires signed commits",
        ],
        &["/tmp", ".bak"],
    );
    let run = site.run(&before);
    run.says("--no-environments");
    for finding in run.json()["findings"].as_array().unwrap() {
        assert_eq!(finding["remedy"].is_string(), finding["status"] != "ok");
    }
}

#[test]
fn what_a_token_may_not_see_is_unknown() {
    let site = Site::new("");
    for status in [403, 404] {
        site.settings().refusal.0 = status;
        site.settings().scopes = None;
        let found = |status| site.found("PATCHGATE_ADMIN_TOKEN=", status);
        let hidden = [
            "repository: ",
            "environment: ",
            "secret: ",
            "classic",
            "other permissions",
        ];
        assert_text(&found("unknown"), &hidden, &[]);
        assert_text(&found("ok"), &["policy: ", "may push"], &hidden);
        assert_eq!(found("problem"), "");
    }
    assert_text(
        &site.found("PATCHGATE_TOKEN=", "unknown"),
        &["token was not given"],
        &[],
    );
}

#[test]
fn a_servers_text_stays_text() {
    let site = Site::new("");
    site.settings().refusal.1 = format!("no\n::error::x ##[group]\u{1b}[2J {}", token(1));
    for flag in ["", "--json"] {
        let run = site
            .forge
            .world
            .run(&format!("PATCHGATE_ADMIN_TOKEN= patchgate doctor {flag}"));
        assert_text(
            &run.out,
            &["no\\n::error::x"],
            &["\n::error", "##[", "\u{1b}", &token(1)],
        );
    }
}

#[test]
fn a_push_secret_that_other_branches_can_read_is_a_problem() {
    let site = Site::new("");
    for (branches, problem) in [
        (None, "on any branch can read"),
        (Some(vec!["main", "dev/*"]), "on dev/* can read"),
        (Some(vec!["*"]), "on * can read"),
        (Some(vec!["master"]), "does not admit main"),
    ] {
        site.settings().environments[0].branches = branches;
        assert_text(&site.problems(), &[problem], &["patchgate-agent"]);
    }
    site.settings().environments[0].branches = Some(vec!["main"]);
    site.settings().environments[1].branches = None;
    site.settings().secrets = vec!["CODEX_API_KEY"];
    assert_eq!(site.problems(), "");
    site.settings().organisation_secrets = vec!["PATCHGATE_TOKEN"];
    assert_text(&site.problems(), &["is a secret of the organisation"], &[]);
}

#[test]
fn a_job_that_can_poison_the_default_branchs_cache_is_a_warning() {
    let site = Site::new("issue-autofix autofix scheduled");
    site.push("sed -i.bak /cache-mode:/d .github/workflows/*.yml");
    assert_text(
        &site.found("", "warning"),
        &["scheduled.yml", "cache"],
        &["autofix.yml"],
    );
}

#[test]
fn the_free_plan_and_an_app_are_understood() {
    let site = Site::new("scheduled --app --no-environments");
    site.settings().environments.clear();
    assert_text(
        &site.problems(),
        &["gh secret set PATCHGATE_APP_KEY --repo"],
        &["environment"],
    );
    site.settings().secrets = vec!["PATCHGATE_APP_KEY"];
    assert_eq!(site.problems(), "");
    assert_text(&site.found("", "warning"), &["any branch can read it"], &[]);
}

#[test]
fn suggestions_need_no_secret() {
    let site = Site::new("autofix");
    site.settings().environments.clear();
    assert_eq!(site.problems(), "");
    assert_text(
        &site.found("", "warning"),
        &["PATCHGATE_TOKEN is not set"],
        &[],
    );
}

#[test]
fn the_pin_is_a_release_that_exists() {
    let site = Site::new("autofix");
    let source = site.forge.world.sh("git -C ../action rev-parse HEAD^");
    for (uses, status, said) in [
        (
            format!("acme/patchgate@{source}"),
            "warning",
            "is no release",
        ),
        (
            format!("acme/patchgate@{}", "1".repeat(40)),
            "problem",
            "has no commit",
        ),
        (
            format!("hidden/patchgate@{source}"),
            "unknown",
            "cannot see whether hidden/",
        ),
        ("YOUR_ORG/patchgate@main".into(), "problem", "placeholder"),
    ] {
        site.push(&format!(
            "sed -i.bak 's|uses: .*/patchgate@.*|uses: {uses}|' .github/workflows/*.yml"
        ));
        assert_text(&site.found("", status), &[said], &[]);
    }
}

#[test]
fn the_files_on_the_default_branch_are_checked() {
    let site = Site::new("autofix");
    site.push("rm .github/patchgate.toml");
    assert_text(
        &site.problems(),
        &["policy: \"patchgate-autofix-publish.yml: "],
        &[],
    );
    site.push("rm -r .github");
    assert_text(&site.problems(), &["no-split"], &[]);
}

#[test]
fn the_lint_gets_the_repositorys_own_actions_and_no_link() {
    let site = Site::new("autofix");
    site.push(
        r#"pin=$(git -C ../action rev-parse HEAD)
           mkdir wrap; echo "runs: { using: composite, steps: [{ uses: acme/patchgate@$pin, with: { command: execute } }] }" > wrap/action.yml
           sed -i.bak 's|uses: acme/.*|uses: ./wrap|' .github/workflows/patchgate-autofix.yml; ln -s '{broken' .github/workflows/link.yml"#,
    );
    assert_eq!(site.problems(), "");
}

/// Adds files below `.github/` to a sound set-up that has an environment which any branch can use.
fn site_with<T: AsRef<str>>(files: &[(T, T)]) -> Site {
    let site = Site::new("autofix");
    site.settings().environments.push(Environment {
        name: "open",
        branches: None,
        secrets: vec!["PAT"],
    });
    for (path, text) in files {
        site.forge
            .world
            .write(&format!("repo/.github/{}", path.as_ref()), text.as_ref());
    }
    site.push("");
    site
}

#[test]
fn a_job_is_seen_however_it_starts_the_program() {
    let scripts = [
        ("variable.yml", r#""$PATCHGATE" publish"#),
        ("spaces.yml", "patchgate   publish"),
        ("continued.yml", "patchgate \\\n            publish"),
        ("upper.YML", "patchgate publish"),
        ("echo.yml", "echo patchgate publish"),
    ];
    let files = scripts.map(|(file, script)| {
        let workflow = format!(
            "on: workflow_run
jobs:
  job:
    environment: open
    steps:
      - env: {{ PATCHGATE_TOKEN: '${{{{ secrets.PAT }}}}' }}
        run: |
          {script}"
        );
        (format!("workflows/{file}"), workflow)
    });
    let site = site_with(&files);
    let seen = ["variable.yml", "spaces.yml", "continued.yml", "upper.YML"];
    assert_text(&site.found("", "unknown"), &seen, &["echo.yml"]);
    assert_text(&site.problems(), &["read the push secret in `open`"], &[]);
}

#[test]
fn a_job_is_seen_through_a_composite_action() {
    let action = "inputs: { pat: {}, profile: { default: absent }, sign: {} }
runs:
  steps:
    - uses: acme/patchgate@v1
      with:
        command: plan
        token: ${{ inputs.pat }}
        profile: ${{ inputs.profile }}
        sign: ${{ inputs.sign }}";
    let workflow = "on: issues
jobs:
  job:
    environment: open
    steps:
      - uses: ./.github/wrap
        with: { pat: '${{ secrets.PAT }}', other: '${{ secrets.UNSET }}' }";
    let site = site_with(&[("wrap/action.yml", action), ("workflows/w.yml", workflow)]);
    site.settings().rules = vec![("", rule("required_signatures"))];
    let problems = [
        "acme/patchgate@v1 can move",
        "read the push secret in `open`",
        "UNSET is not set in `open`",
        "w.yml: there is no profile `absent`",
        "w.yml, on autofix/issue-1: a ruleset requires signed commits",
    ];
    assert_text(&site.problems(), &problems, &[]);
}

#[test]
fn a_reusable_workflow_is_seen_as_its_caller_uses_it() {
    let called = "on: workflow_call
jobs:
  execute:
    steps:
      - uses: acme/patchgate@v1
        with: { command: execute, run: '${{ secrets.key }}' }
  publish:
    environment: ${{ inputs.environment }}
    steps:
      - uses: acme/patchgate@v1
        with: { command: publish, token: '${{ secrets.PAT }}' }";
    let caller = "on: push
jobs:
  job:
    uses: ./.github/workflows/called.yml
    with: { environment: open }
    secrets: { key: '${{ secrets.MODEL_KEY }}' }";
    let site = site_with(&[
        ("workflows/called.yml", called),
        ("workflows/caller.yml", caller),
    ]);
    let problems = [
        "MODEL_KEY is not set in the repository",
        "read the push secret in `open`",
    ];
    assert_text(&site.problems(), &problems, &[]);
    let warning = "caller.yml: the execute job can write caches";
    assert_text(&site.found("", "warning"), &[warning], &[]);
    assert_text(&site.found("", "unknown"), &[], &["secret", "computed"]);
}

#[test]
fn a_tokens_scopes_and_expiry_are_checked() {
    let site = Site::new("autofix");
    assert_text(
        &site.found("PATCHGATE_TOKEN=expired", "problem"),
        &["may not push"],
        &[],
    );
    site.settings().scopes = Some("public_repo, workflow");
    assert_text(&site.found("", "warning"), &["may change workflows"], &[]);
    site.settings().is_private = true;
    assert_text(&site.problems(), &["no scope for this repository"], &[]);
}

#[test]
fn rules_are_judged_against_the_commit_that_each_workflow_makes() {
    let site = Site::new("issue-autofix autofix scheduled");
    let [issue, format, weekly] = ["issue-autofix.yml", "autofix-publish.yml", "scheduled.yml"];
    let email = "committer_email_pattern";
    for (start, rule, refused) in [
        ("", rule("required_signatures"), vec![issue, format, weekly]),
        ("main", rule("pull_request"), vec![]),
        ("autofix/", rule("pull_request"), vec![issue, weekly]),
        ("", rule("creation"), vec![issue, weekly]),
        ("", rule("non_fast_forward"), vec![weekly]),
        ("", rule("required_linear_history"), vec![]),
        (
            "",
            pattern("commit_message_pattern", "regex", "^chore: ", false),
            vec![format],
        ),
        (
            "",
            pattern("commit_message_pattern", "contains", "weekly", true),
            vec![weekly],
        ),
        (
            "",
            pattern("branch_name_pattern", "starts_with", "autofix/issue", false),
            vec![weekly],
        ),
        (
            "",
            pattern(email, "ends_with", "@example.com", false),
            vec![issue, format, weekly],
        ),
        ("", pattern(email, "regex", "(", false), vec![]),
    ] {
        site.settings().rules = vec![(start, rule.clone())];
        let problems = site.problems();
        let named = [issue, format, weekly]
            .into_iter()
            .filter(|file| problems.contains(file));
        assert_eq!(Vec::from_iter(named), refused, "{rule}");
    }
    assert_text(&site.found("", "unknown"), &["`regex (`"], &[]);

    site.push("sed -i.bak 's/command: plan/&\\n          sign: ssh\\n          merge: tip/' .github/workflows/*.yml");
    site.settings().rules = vec![
        ("", rule("required_signatures")),
        ("", rule("required_linear_history")),
    ];
    assert_text(&site.problems(), &["linear history"], &["signed"]);
    site.settings().may_bypass = true;
    assert_eq!(site.problems(), "");
}

#[test]
fn a_classic_protection_counts_where_its_pattern_matches() {
    let site = Site::new("");
    site.settings().classic_rules = vec![json!({
        "pattern": "autofix/*", "requiresCommitSignatures": true, "requiresLinearHistory": true, "requiresApprovingReviews": false,
        "requiresStatusChecks": false, "restrictsPushes": false, "lockBranch": false,
    })];
    assert_text(
        &site.problems(),
        &["issue-autofix.yml", "signed"],
        &["review-address", "linear"],
    );
}

#[test]
fn the_repository_is_the_clones_own_on_this_server_alone() {
    let site = Site::new("autofix");
    let from = |address: &str| {
        site.run(&format!(
            "unset GITHUB_REPOSITORY; git remote set-url origin {address};"
        ))
    };
    from("$GITHUB_SERVER_URL/owner/demo.git").exits(0);
    from("git@127.0.0.1:owner/demo").exits(0);
    from("git@elsewhere.invalid:owner/demo.git")
        .exits(2)
        .says("--server-url");
    from("../owner/demo.git").exits(2).says("--repository");
}

#[test]
fn a_token_that_may_not_read_is_not_told_to_write() {
    let site = Site::new("");
    site.forge.hub.proxy(|request, real| {
        if request.path.contains(".git/") {
            return Reply::new(403, "denied");
        }
        real(request)
    });
    let run = site.forge.world.run("patchgate doctor");
    run.exits(4)
        .says("read access to the repository's contents");

    let run = site.forge.world.run("patchgate doctor --json");
    let report = run.exits(4).json();
    assert_eq!(report["passed"], false);
    assert_eq!(
        report["findings"][0]["remedy"],
        "Give the token read access to the repository's contents."
    );
}

#[test]
fn a_repository_that_is_hidden_without_a_token_asks_for_one() {
    let site = Site::new("");
    site.forge.hub.proxy(|_, _| Reply::new(404, "{}"));
    let run = site.forge.world.run("patchgate doctor");
    run.exits(4).says("PATCHGATE_ADMIN_TOKEN has");

    let anonymous = "unset PATCHGATE_TOKEN PATCHGATE_ADMIN_TOKEN; patchgate doctor";
    let run = site.forge.world.run(anonymous);
    run.exits(4).says("If it is private, give a token");
}

#[test]
fn ci_that_was_added_or_renamed_and_a_missing_relay_are_noticed() {
    let site = Site::new("");
    let warnings = |edit: &str| {
        site.push(&format!("cd .github/workflows; {edit}"));
        site.found("", "warning")
    };
    let added = warnings("echo '{name: CI, on: push}' > ci.yml");
    assert_text(&added, &["`CI` wakes nothing"], &["relay", "is named"]);
    let listed = "sed -i.bak 's/^ *- patchgate-review-relay/        [patchgate-review-relay, CI]/' patchgate-review-address.yml";
    assert_eq!(warnings(listed), "");
    let renamed = warnings("echo '{name: Tests, on: push}' > ci.yml; ");
    assert_text(
        &renamed,
        &["`Tests` wakes nothing", "is named `CI`"],
        &["issue-autofix"],
    );
    assert_text(
        &warnings("rm patchgate-review-relay.yml"),
        &["no relay"],
        &[],
    );
}

#[test]
fn it_says_whose_token_pushes() {
    let site = Site::new("");
    assert_text(
        &site.found("", "ok"),
        &["mode: \"a stored secret"],
        &["own token"],
    );
    site.settings().environments[0] = Environment {
        name: "patchgate",
        ..Environment::default()
    };
    assert_text(
        &site.problems(),
        &["may not open pull requests"],
        &["environment", "secret"],
    );
    site.settings().lets_jobs_open_pulls = true;
    assert_eq!(site.problems(), "");
    assert_text(
        &site.found("", "ok"),
        &["push with their own token"],
        &["a stored secret"],
    );
    assert_eq!(site.found("PATCHGATE_TOKEN=", "unknown"), "");
}

#[test]
fn a_missing_gate_label_or_command_is_seen() {
    let site = Site::new("issue-autofix autofix");
    site.settings().labels.clear();
    site.push("rm Cargo.toml .github/workflows/*; patchgate init issue-autofix autofix --action acme/patchgate@$(git -C ../action rev-parse HEAD)");
    assert_text(
        &site.problems(),
        &["patchgate-autofix.yml: `run` is still the placeholder"],
        &[],
    );
    assert_text(
        &site.found("", "warning"),
        &[
            "patchgate-issue-autofix.yml: there is no gate",
            "repos/owner/demo/labels -f name=autofix",
        ],
        &["patchgate-autofix.yml"],
    );
}
