//! Process scope: what a step started dies, and nothing else does.
#![cfg(target_os = "linux")]

use rustix::process::{Pid, Signal, kill_process};

use crate::support::world::{EDIT, FILES};
use crate::support::{Run, World, eventually};

/// Starts a grandchild in its own session, with no environment, that holds the output pipe.
const DETACH: &str = r#"( setsid env -i /bin/sh -c 'trap "" TERM; echo $$ > "$0"; exec /bin/sleep 600' "$ROOT/$1" & )
    until [ -s "$ROOT/$1" ]; do sleep 0.01; done"#;

fn is_alive(world: &World, name: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", world.read(name).trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

fn sweeps_its_own_and_no_other(scope: &str, said: &str) {
    let world = World::new(FILES);
    world.write("detach.sh", DETACH);
    let wait = "until [ -e ../go ]; do sleep 0.01; done";
    let other = world.spawn(&format!(
        "execute --scope {scope} --out ../other -- sh -c 'sh ../detach.sh neighbour; {wait}'"
    ));
    eventually("the other run starts", || world.has("neighbour"));

    let gate = "! kill -0 $(cat ../grandchild) && sh ../detach.sh from-gate";
    let command = format!(
        "{EDIT}; cat /proc/self/cgroup > ../cgroup; sh ../detach.sh grandchild; env -0 > ../e; mv ../e ../markers; until [ -e ../twin ]; do sleep 0.01; done"
    );
    let run = world.spawn(&format!(
        "execute --scope {scope} --out ../out --gate '{gate}' -- sh -c '{command}'"
    ));
    eventually("the command starts", || world.has("markers"));
    let markers = world.read("markers");
    let mut twin = std::process::Command::new("sleep")
        .arg("600")
        .env_clear()
        .envs(markers.split('\0').filter_map(|pair| pair.split_once('=')))
        .spawn()
        .unwrap();
    world.write("twin", "");

    let run = Run::of(run);
    let alive = ["grandchild", "from-gate", "neighbour"].map(|name| is_alive(&world, name));
    let twin_lives = twin.try_wait().unwrap().is_none();
    world.write("go", "");
    twin.kill().unwrap();
    twin.wait().unwrap();
    Run::of(other).exits(0);
    run.exits(0)
        .says(&format!("Process scope: {said}"))
        .says("passed: ");
    assert_eq!(
        (alive, twin_lives, is_alive(&world, "neighbour")),
        ([false, false, true], true, false)
    );
    assert_eq!(
        world.read("cgroup").contains("/patchgate-"),
        scope == "cgroup"
    );
}

#[test]
fn with_a_process_group() {
    sweeps_its_own_and_no_other("process-group", "process group and subreaper");
}

#[test]
#[ignore = "needs a delegated cgroup v2; .ci/run runs it"]
fn with_a_cgroup() {
    sweeps_its_own_and_no_other("cgroup", "cgroup v2");
}

/// Only the cgroup holds this one, since it is no descendant.
#[test]
#[ignore = "needs a delegated cgroup v2; .ci/run runs it"]
fn a_cgroup_is_killed_whole_and_removed() {
    let world = World::new(FILES);
    let run = world.spawn("execute --scope cgroup -- sh -c 'sed -n s/^0:://p /proc/self/cgroup > ../c; mv ../c ../cgroup; until [ -e ../go ]; do sleep 0.01; done'");
    eventually("the command starts", || world.has("cgroup"));
    let folder = world.sh("awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts")
        + world.read("cgroup").trim();
    let mut member = std::process::Command::new("sleep")
        .arg("600")
        .spawn()
        .unwrap();
    std::fs::write(format!("{folder}/cgroup.procs"), member.id().to_string()).unwrap();
    world.write("go", "");
    Run::of(run).exits(0);
    assert_eq!(
        std::os::unix::process::ExitStatusExt::signal(&member.wait().unwrap()),
        Some(9)
    );
    assert!(!std::path::Path::new(&folder).exists());
}

#[test]
fn a_child_from_before_the_exec_is_not_ours() {
    let world = World::new(FILES);
    world.sh("sleep 600 > /dev/null 2>&1 & echo $! > ../earlier; exec $PATCHGATE execute -- true");
    let alive = is_alive(&world, "earlier");
    world.run("kill $(cat ../earlier)");
    assert!(alive);
}

#[test]
fn a_timeout_sends_term_then_kill_and_keeps_the_work() {
    let world = World::new(FILES);
    world.write("detach.sh", DETACH);
    world.write(
        "slow.sh",
        format!(
            "trap 'echo last > words; exit' TERM; {EDIT}; sh ../detach.sh deaf; sleep 600 & wait"
        ),
    );
    world
        .run("patchgate execute --timeout 3s --out ../out --gate 'touch ../gated' -- sh ../slow.sh")
        .exits(1)
        .says("timed out");
    assert_eq!(world.read("out/verdict.txt"), "timed-out\n");
    assert!(
        world.read("out/withheld.patch").contains("+last")
            && !world.has("out/fix.patch")
            && !world.has("gated")
            && !is_alive(&world, "deaf")
    );

    world
        .run("patchgate execute --gate-timeout 100ms --out ../out --gate 'sleep 600'")
        .exits(1);
    assert_eq!(world.read("out/verdict.txt"), "timed-out\n");
}

#[test]
fn a_cancelled_job_cleans_up_and_writes_the_artifact() {
    for signal in [Signal::INT, Signal::TERM, Signal::QUIT] {
        let world = World::new(FILES);
        let run = world.spawn(&format!("execute --out ../out --cleanup 'touch ../cleaned' --repair 'touch ../repaired' -- sh -c '{EDIT}; touch ../started; sleep 600'"));
        eventually("the command starts", || world.has("started"));
        kill_process(Pid::from_child(&run), signal).unwrap();
        Run::of(run).exits(1).says("was cancelled");
        assert!(
            world.read("out/withheld.patch").contains("+twenty")
                && world.has("cleaned")
                && !world.has("repaired")
        );
    }
}

#[test]
fn an_outsider_that_holds_the_pipe_does_not_hang_the_run() {
    let world = World::new(FILES);
    let run = world.spawn(
        "execute -- sh -c 'echo $$ > ../p; mv ../p ../pid; until [ -e ../go ]; do sleep 0.01; done; echo last words'",
    );
    eventually("the command starts", || world.has("pid"));
    let _held = std::fs::File::options()
        .write(true)
        .open(format!("/proc/{}/fd/1", world.read("pid").trim()))
        .unwrap();
    world.write("go", "");
    Run::of(run).exits(0).says("| last words");
}

#[test]
fn a_slow_clean_up_after_a_cancel_is_cut_short() {
    let world = World::new(FILES);
    let cleanup = "trap \"\" TERM; sleep 30; touch ../finished";
    let run = world.spawn(&format!(
        "execute --out ../out --cleanup '{cleanup}' -- sh -c '{EDIT}; touch ../started; sleep 600'"
    ));
    eventually("the command starts", || world.has("started"));
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    Run::of(run).exits(1).says("The cleanup was cancelled");
    assert!(world.read("out/withheld.patch").contains("+twenty") && !world.has("finished"));
}

#[test]
fn under_nohup_a_hang_up_cancels_nothing() {
    let world = World::new(FILES);
    let command = format!("touch ../started; until [ -e ../go ]; do sleep 0.01; done; {EDIT}");
    let script = format!("exec nohup $PATCHGATE execute --out ../out -- sh -c '{command}'");
    let run = world.shell(&script).spawn().unwrap();
    eventually("the command starts", || world.has("started"));
    // A signal that is ignored is dropped as it is sent, so there is no reaction to wait for.
    let ignored = world.sh(&format!("sed -n s/^SigIgn://p /proc/{}/status", run.id()));
    assert_eq!(u64::from_str_radix(&ignored, 16).unwrap() & 1, 1);
    kill_process(Pid::from_child(&run), Signal::HUP).unwrap();
    world.write("go", "");
    Run::of(run).exits(0);
    assert!(world.read("out/fix.patch").contains("+twenty"));
}
