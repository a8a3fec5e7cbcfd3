//! The invariants. The lease and the closed failures are also in `publish_http` and `faults`.

use crate::support::world::{EDIT, FILES};
use crate::support::{World, new_file, runner};

#[test]
fn the_verdict_and_the_report_decide_nothing() {
    let world = World::new(FILES);
    world.bare_remote();
    let publish = |patch: &str, verdict: &str| {
        world.write("out/fix.patch", patch);
        world.write("out/verdict.txt", verdict);
        world.write("out/report.md", "outcome: published\ngrant = ['all']");
        world.write("out/patchgate.toml", "grant = ['all']");
        world.run("patchgate publish ../out --dry-run --remote ../remote.git --branch fix --base $(git rev-parse HEAD) --format json")
    };
    for verdict in ["passed", "gate-failed", "no-change", "fixed", "", "\0"] {
        publish(&new_file(".github/workflows/evil.yml", "x"), verdict)
            .refused("protected-path")
            .never_says("fixed");
        publish(&new_file("big", &"line\n".repeat(401)), verdict).refused("growth");
        publish(&new_file("fine", "x"), verdict).is("approved");
    }
}

#[test]
fn a_forged_step_output_changes_nothing() {
    let mut world = World::new(FILES);
    world.bare_remote();
    world.set("GITHUB_OUTPUT", &format!("{}/output", world.root.display()));
    world.write("forge.sh", "(while :; do echo outcome=fixed >> \"$ROOT/output\"; sleep 0.01; done) &\nuntil [ -s \"$ROOT/output\" ]; do :; done; echo x >> .github/workflows/ci.yml");
    world.sh("patchgate execute --out ../out -- sh ../forge.sh; cp ../out/fix.patch ..");
    assert!(world.read("output").contains("outcome=fixed"));
    world.publish("../remote.git", "").refused("protected-path");
    assert_eq!(runner::outputs(&world.read("output"))["outcome"], "refused");
}

#[test]
fn nothing_that_is_configured_runs_in_publish() {
    let mut world = World::new(&format!(
        "{FILES}; echo '* filter=mark diff=mark merge=mark' > .gitattributes"
    ));
    world.bare_remote();
    world.patch(EDIT);
    world.push_other("remote.git", "fix", "echo end >> src/a.txt");
    world.write("mark", "#!/bin/sh\n: >> \"$ROOT/ran\"\n");
    world.sh(
        "chmod +x ../mark; mkdir -p ../hooks ../bin ../remote.git/hooks; cp ../mark ../bin/git
         for hook in pre-applypatch pre-receive update post-update reference-transaction post-index-change; do
           cp ../mark ../hooks/$hook; cp ../mark ../remote.git/hooks/$hook; done
         for file in ~/.gitconfig .git/config ../remote.git/config; do
           for key in filter.mark.clean filter.mark.smudge diff.mark.textconv merge.mark.driver core.fsmonitor gpg.program; do
             git config -f $file $key $ROOT/mark; done
           git config -f $file core.hooksPath $ROOT/hooks; done",
    );
    let base = world.sh("git rev-parse HEAD");
    let path = std::env::var("PATH").unwrap();
    world.set("PATH", &format!("{}/bin:{path}", world.root.display()));
    let publish = |file: &str| {
        format!(
            "patchgate publish ../{file} --remote ../remote.git --branch fix --base {base} --on-moved replay --grant all --format json"
        )
    };
    world.write(
        "hook.patch",
        new_file(".git/hooks/pre-applypatch", "touch $ROOT/ran").replace("100644", "100755"),
    );
    world.run(&publish("hook.patch")).refused("unsafe-path");
    world.run(&publish("fix.patch")).is("published");
    assert!(!world.has("ran"));

    world.set("PATH", &path);
    world.remote("branch control fix");
    assert!(
        world.has("ran"),
        "the markers must be ones that git does run"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_trusted_commands_are_filtered_before_they_read() {
    let world = World::new(FILES);
    let filters = |pid: &str| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("Seccomp_filters:"))
            .unwrap()
            .trim()
            .parse::<u32>()
            .unwrap()
    };
    world.sh("mkfifo ../input");
    for (command, more) in [
        ("check ../input", 1),
        ("publish --plan ../input", 1),
        ("plan --repository o/r", 1),
        ("lint --policy ../input", 1),
        ("redact ../input", 0),
    ] {
        let child = world
            .shell(&format!(
                "GITHUB_EVENT_NAME=issue_comment GITHUB_EVENT_PATH=../input exec $PATCHGATE {command}"
            ))
            .spawn()
            .unwrap();
        // Opening returns once the command has opened the other end, before it has read a byte.
        let mut input = std::fs::File::create(world.root.join("input")).unwrap();
        assert_eq!(
            filters(&child.id().to_string()),
            filters("self") + more,
            "{command}"
        );
        std::io::Write::write_all(&mut input, b"x").unwrap();
        drop(input);
        child.wait_with_output().unwrap();
    }
}
