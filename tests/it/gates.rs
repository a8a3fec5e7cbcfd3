//! Gates, the repair, and what `execute` says and withholds.

use std::io::{BufRead, BufReader};

use crate::capture::NEXT_TICK;
use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World, runner, token};

fn execute(world: &World, flags: &str, script: &str) -> Run {
    world.write("command.sh", script);
    world.run(&format!(
        "git reset -q --hard base; git clean -qfdx; patchgate execute --out ../out {flags} -- bash -e ../command.sh"
    ))
}

fn changes(world: &World, file: &str) -> Vec<String> {
    world
        .run(&format!(
            "patchgate check ../out/{file} --base base --format json"
        ))
        .paths("changes")
}

#[test]
fn each_verdict_with_its_files_and_exit_code() {
    let world = World::new(FILES);
    for (flags, script, verdict, code) in [
        ("--gate true --gate true", EDIT, "passed", 0),
        ("", EDIT, "unverified", 0),
        ("--gate false", "true", "no-change", 0),
        ("--gate false --gate true", EDIT, "gate-failed", 1),
        (
            "--gate true --repair true",
            &format!("{EDIT}; exit 3"),
            "command-failed",
            1,
        ),
        (
            "--gate true",
            "echo x >> .github/workflows/ci.yml",
            "passed",
            0,
        ),
    ] {
        execute(&world, flags, script)
            .exits(code)
            .says(&format!("\n{verdict}: "));
        assert_eq!(world.read("out/verdict.txt").trim(), verdict);
        assert_eq!(
            (world.has("out/fix.patch"), world.has("out/withheld.patch")),
            (code == 0, code == 1),
            "{verdict}"
        );
    }
    world
        .run("patchgate execute --out ../out -- no-such-program")
        .exits(1)
        .says("could not be started");
}

#[test]
fn the_repair_gets_the_causes_and_a_gate_leaves_nothing() {
    let world = World::new(FILES);
    world.write("gate.sh", "echo junk >> src/b.txt; rm -f docs/d.md; mkdir -p build; echo x > build/x; echo x > build/.gitignore; echo expected 21; test -e fixed");
    let repair = "--repair 'cp $PATCHGATE_FEEDBACK ../feedback; git checkout .github; touch fixed; echo Repaired. >> $PATCHGATE_REPORT'";
    execute(
        &world,
        &format!("--gate 'sh ../gate.sh' {repair}"),
        &format!("{EDIT}; echo x >> .github/workflows/ci.yml; echo Did it. > $PATCHGATE_REPORT"),
    )
    .exits(0);
    let (feedback, report) = (world.read("feedback"), world.read("out/report.md"));
    assert!(
        feedback.contains("error[protected-path]: .github/workflows/ci.yml")
            && feedback.contains("expected 21"),
        "{feedback}"
    );
    assert_eq!(changes(&world, "fix.patch"), ["fixed", "src/a.txt"]);
    for part in [
        "failed with exit code 1",
        "expected 21",
        "`sh ../gate.sh` passed",
        "Did it.\nRepaired.",
    ] {
        assert!(report.contains(part), "{report}");
    }
}

#[test]
fn the_repair_runs_once_unless_told_otherwise() {
    let world = World::new(FILES);
    for (flags, runs) in [("", 1), ("--repair-attempts 3", 3)] {
        execute(
            &world,
            &format!("--gate false --repair 'echo >> count' {flags}"),
            EDIT,
        )
        .exits(1);
        assert_eq!(world.read("repo/count").len(), runs);
    }
}

#[test]
fn the_message_is_the_flags_else_the_files_else_the_commits() {
    let world = World::new(FILES);
    let subject = |flags: &str, script: &str| {
        execute(
            &world,
            &format!("--format json {flags}"),
            &format!("{EDIT}; git commit -qam 'fix: commit'; {script}"),
        )
    };
    let file = r"printf '\357\273\277fix: file\r\n' > $PATCHGATE_MESSAGE";
    assert_eq!(subject("--message Flag", file).json()["subject"], "Flag");
    assert_eq!(subject("", file).json()["subject"], "fix: file");
    assert_eq!(subject("", "").json()["subject"], "fix: commit");
    subject("", "echo Stuff > $PATCHGATE_MESSAGE").says("was mended");
    let fallen = subject("", "echo 'fix: [skip [skip ci]ci]' > $PATCHGATE_MESSAGE");
    assert_eq!(
        fallen
            .is("approved")
            .says("the default message is used")
            .json()["subject"],
        "chore: apply automated fix"
    );
}

#[test]
fn output_is_live_grouped_and_inert() {
    let mut world = World::new(FILES);
    world.set("GITHUB_ACTIONS", "true");
    world.write("hostile", runner::HOSTILE);
    let run = execute(
        &world,
        "--gate 'cat ../hostile >&2'",
        "cat ../hostile; touch $'a\\n::error::x ##[error]y'; printf '##[error]z'",
    );
    assert_eq!(
        runner::commands(&format!("{}{}", run.exits(0).out, run.err)),
        ["group", "endgroup", "group", "endgroup"]
    );

    let mut child = world.spawn(
        "execute --out ../out -- sh -c 'echo early; until [ -e ../go ]; do sleep 0.01; done'",
    );
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap() == "| early"));
    world.write("go", "");
    assert!(lines.count() > 0 && child.wait().unwrap().success());
}

#[test]
fn a_credential_is_masked_everywhere_and_only_its_files_are_left_out() {
    let (mut world, shaped, key) = (World::new(FILES), token(1), "model/key+value=1");
    world.set("MODEL_KEY", key);
    world.write("shaped", &shaped);
    let script = format!(
        "{EDIT}; echo $MODEL_KEY > .env; cat ../shaped >> src/b.txt; printf %s $MODEL_KEY | base64; cat ../shaped
         echo \"key $MODEL_KEY\" > $PATCHGATE_REPORT; echo \"fix: $MODEL_KEY\" > $PATCHGATE_MESSAGE"
    );
    let run = execute(
        &world,
        "--secret MODEL_KEY --gate 'cat .env; false' --repair 'cp $PATCHGATE_FEEDBACK ../feedback'",
        &script,
    );
    run.exits(1)
        .says("secret-found")
        .says("`.env` adds a credential")
        .says("`src/b.txt` adds a credential");
    let everything = format!("{run}{}", world.sh("cat ../out/* ../feedback"));
    assert!(
        !everything.contains(key)
            && !everything.contains(&shaped[4..])
            && !everything.contains("bW9kZWwv"),
        "{everything}"
    );
    assert!(!world.has("out/fix.patch") && world.read("out/report.md").contains("key [REDACTED]"));
    assert_eq!(changes(&world, "withheld.patch"), ["src/a.txt"]);

    // Also when the command failed, and when the rules could not run.
    execute(
        &world,
        "--secret MODEL_KEY",
        &format!("{EDIT}; echo $MODEL_KEY > .env; head -c 52428801 /dev/zero > big; exit 1"),
    )
    .exits(1)
    .says("error[limit]");
    assert!(
        !world.read("out/withheld.patch").contains(key)
            && world.read("out/withheld.patch").contains("+twenty")
    );
}

#[test]
fn a_gates_commit_is_not_the_commands_and_undoing_the_work_is_no_repair() {
    let world = World::new(&format!("{FILES}; echo dist > .gitignore"));
    let gate = "--gate 'test -e fixed || { touch dist; git add -f dist; git commit -qm \"chore: gate\"; false; }'";
    execute(&world, &format!("{gate} --repair 'touch fixed'"), EDIT)
        .exits(0)
        .never_says("Subject  chore: gate");
    assert_eq!(changes(&world, "fix.patch"), ["fixed", "src/a.txt"]);
    execute(&world, "--gate false --repair 'git checkout .'", EDIT)
        .exits(1)
        .says("gate-failed");
    assert_eq!(changes(&world, "withheld.patch"), ["src/a.txt"]);
}

#[test]
fn a_gates_ignored_output_stays_out_when_the_repair_stops_ignoring_it() {
    let world = World::new(&format!("{FILES}; echo dist > .gitignore"));
    let gate = "--gate 'test -e fixed || { touch dist/gate dist/both dist/committed; false; }'";
    let repair = "--repair 'touch fixed; : > .gitignore; echo x > dist/both; git add dist/committed; git commit -qm \"fix: x\"'";
    execute(
        &world,
        &format!("{gate} {repair}"),
        &format!("mkdir dist; touch dist/command; {NEXT_TICK}; {EDIT}"),
    )
    .exits(0)
    .says("1 file that a gate wrote and Git no longer ignores, such as `dist/gate`");
    assert_eq!(
        changes(&world, "fix.patch"),
        [
            ".gitignore",
            "dist/both",
            "dist/command",
            "dist/committed",
            "fixed",
            "src/a.txt"
        ]
    );
}
