//! Reading a pull request's history: the same answers as git's, from few requests.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::forge::{Forge, UPSTREAM};
use crate::support::graph::{self, BOT, Graph, NewCommit, PERSON, ROUND};
use crate::support::hub::output;
use crate::support::world::FILES;
use crate::support::{World, hub, seeds};

const BY_FILE: &str = "--policy ../by-file.toml";

/// A forge with this history, and `feature` as pull request 1.
fn served(graph: &Graph) -> Forge {
    let forge = Forge::new("");
    graph.write(&forge.world, UPSTREAM);
    forge.api().add_pull("owner/demo", "feature", "author");
    forge.world.write(
        "by-file.toml",
        "footprint.pull-request = 'files'\ncommit.max-rounds = 99",
    );
    forge
}

fn footprint(plan: &Value) -> BTreeSet<String> {
    let paths = plan["scope"]["pull_request_paths"]["paths"]
        .as_array()
        .unwrap();
    paths
        .iter()
        .map(|path| path.as_str().unwrap().to_owned())
        .collect()
}

/// Two branches that merge each other at random, with dates in no order. Each commit adds a file,
/// and every third on `feature` is a round of ours.
fn tangled(rng: &mut Rng) -> Graph {
    let mut graph = Graph::default();
    let mut files: Vec<BTreeSet<usize>> = vec![BTreeSet::new()];
    let mut lines = [Vec::new(), Vec::new()];
    for n in 1..rng.usize(25..70) {
        let side = usize::from(n > 12 && rng.u8(..3) == 0 || n == 13);
        let (own, other): (&Vec<usize>, _) = (&lines[side], &lines[1 - side]);
        let mut parents = Vec::from_iter(own.last().or(other.last()).copied());
        if n > 13 && rng.u8(..4) == 0 {
            let from = if rng.bool() { other } else { &lines[0] };
            parents.extend(rng.choice(from.iter().rev().take(6).collect::<Vec<_>>()));
            parents.dedup();
        }
        let mut has: BTreeSet<_> = parents
            .iter()
            .flat_map(|parent| files[*parent].clone())
            .collect();
        has.insert(n);
        let (author, message) = if side == 1 && n % 3 == 0 && parents.len() == 1 {
            (BOT, ROUND)
        } else {
            (PERSON, "work")
        };
        graph.add(NewCommit {
            branch: ["main", "feature"][side],
            parents: &parents,
            files: &Vec::from_iter(has.iter().map(|n| (format!("f{n}"), format!("{n}\n")))),
            author,
            message,
            seconds: Some(1_700_000_000 + rng.u64(..100_000)),
        });
        files.push(has);
        lines[side].push(n);
    }
    graph
}

#[test]
fn ranges_merge_bases_and_merges_equal_gits_whatever_the_dates() {
    let mut criss_crosses = 0;
    for seed in seeds(25) {
        let forge = served(&tangled(&mut Rng::with_seed(seed)));
        let git = |arguments: &str| -> BTreeSet<String> {
            forge
                .upstream(arguments)
                .lines()
                .map(str::to_owned)
                .collect()
        };
        // Whole lists, since a range is what git itself gets wrong with these dates.
        let own = &git("rev-list feature") - &git("rev-list main");
        let rounds = &own & &git("rev-list --grep Patchgate feature");
        let bases = git("merge-base --all main feature");
        criss_crosses += usize::from(bases.len() > 1);
        let mut paths = git("ls-tree --name-only feature");
        for base in &bases {
            paths = &paths - &git(&format!("ls-tree --name-only {base}"));
        }
        for round in &rounds {
            paths = &paths - &git(&format!("diff --name-only {round}~ {round}"));
        }

        let plan = forge.plan(&format!("--pr 1 {BY_FILE}"));
        assert_eq!(footprint(&plan), paths, "seed {seed}");
        let counted = plan["scope"]["history"]["rounds"]
            .as_array()
            .unwrap()
            .iter();
        let counted: BTreeSet<_> = counted
            .map(|round| round["commit"].as_str().unwrap().to_owned())
            .collect();
        assert_eq!(counted, rounds, "seed {seed}");

        // Git's merge differs from ours in nothing, from a server and from a folder.
        let merge = format!(
            "cd ../{UPSTREAM}; base=$(git rev-parse feature); main=$(git rev-parse main)
             git diff feature $(git merge-tree --write-tree feature main) | patchgate"
        );
        for command in [
            format!(
                "publish - --dry-run --branch feature --remote {}/{UPSTREAM}",
                forge.hub.server.url
            ),
            "check -".to_owned(),
        ] {
            let run = forge.world.run(&format!("{merge} {command} --base $base --merge $main --policy $ROOT/by-file.toml --format json"));
            assert_eq!(run.exits(0).paths("changes"), [""; 0], "seed {seed}");
        }
    }
    assert!(criss_crosses > 1, "{criss_crosses}");
}

#[test]
fn after_a_criss_cross_a_change_to_what_one_base_did_merges_cleanly() {
    let world = World::new("seq 9 > a; seq 9 > b");
    world.sh(
        "git checkout -qb feature; echo ours >> a; git commit -qam a; git tag ours
         git checkout -q main; echo theirs >> b; git commit -qam b; git tag theirs
         git merge -q --no-edit ours; (seq 9; echo changed) > a; git commit -qam c
         git checkout -q feature; git merge -q --no-edit theirs; (seq 9; echo changed) > b; git commit -qam d",
    );
    assert_eq!(
        world
            .sh("git merge-base --all main feature")
            .lines()
            .count(),
        2
    );
    let run = world.check("git merge -q --no-commit main", "--merge main");
    assert_eq!(run.is("approved").paths("changes"), [""; 0]);
}

#[test]
fn a_clock_that_is_fast_or_slow_on_main_widens_no_footprint() {
    for (fork, later) in [(1_900_000_000, 1_700_100_000), (1_700_050_000, 1_000)] {
        let mut graph = Graph::default();
        let start = graph.edit("main", &[], "src/a", 0);
        let mut dated = |branch, parents: &[usize], path: &str, seconds| {
            let files = &[(path.into(), format!("{seconds}\n"))];
            graph.add(NewCommit {
                branch,
                parents,
                files,
                seconds: Some(seconds),
                ..NewCommit::default()
            })
        };
        let mut main = dated("main", &[start], "docs/d", fork);
        dated("feature", &[main], "src/a", 1_700_200_000);
        for n in 0..9 {
            main = dated("main", &[main], "README", later + n);
        }
        let side = dated("side", &[start], "side", 1_700_150_000);
        dated("main", &[main, side], "side", 1_700_300_000);
        assert_eq!(
            footprint(&served(&graph).plan("--pr 1")),
            ["src/".into()].into()
        );
    }
}

#[test]
fn a_long_history_takes_few_requests_and_each_commit_once() {
    for (graph, rounds) in [
        (graph::many_merges(20, 3, BOT, ROUND), 20),
        (graph::many_merges(30, 10, PERSON, "merge"), 0),
        (graph::many_commits(200, 500), 1),
    ] {
        let forge = served(&graph);
        let plan = forge.plan(&format!("--pr 1 {BY_FILE}"));
        let counted = plan["scope"]["history"]["rounds"].as_array().unwrap();
        assert_eq!((counted.len(), &plan["conflicts"]), (rounds, &json!(false)));
        assert!(counted.iter().all(|round| round["net_lines"] == 0));

        let mut log = forge.hub.take_log();
        log.retain(|(request, _)| !request.path.starts_with("/api/"));
        assert!(log.len() <= 40, "{} requests", log.len());
        let (mut commits, mut trees) = (Vec::new(), 0);
        for (request, reply) in log
            .iter()
            .filter(|(request, _)| request.mentions("command=fetch"))
        {
            let objects = objects_in(&forge, &reply.body);
            trees += objects.iter().filter(|(_, kind)| kind == "tree").count();
            let has_contents = objects.iter().any(|(_, kind)| kind != "commit");
            let is_a_snapshot = request.mentions("deepen 1\n") && request.mentions("blob:none");
            assert!(is_a_snapshot || !(has_contents && request.mentions("deepen")));
            if !is_a_snapshot {
                commits.extend(objects.into_iter().filter(|(_, kind)| kind == "commit"));
            }
        }
        assert_eq!(commits.len(), BTreeSet::from_iter(&commits).len());
        assert!(rounds != 1 || trees < 30, "{trees} trees");
    }
}

/// The id and the kind of each object in the reply to a fetch.
fn objects_in(forge: &Forge, mut reply: &[u8]) -> Vec<(String, String)> {
    let mut pack = Vec::new();
    while let Some((length, _)) = reply.split_first_chunk::<4>() {
        let length = usize::from_str_radix(str::from_utf8(length).unwrap(), 16)
            .unwrap()
            .max(4);
        pack.extend(reply[4..length].strip_prefix(&[1]).unwrap_or_default());
        reply = &reply[length..];
    }
    forge.world.write("seen.pack", pack);
    let git = |arguments: &[&str]| output(hub::git(&forge.world.root).args(arguments), b"");
    forge
        .world
        .sh("rm -f ../seen.idx; git index-pack ../seen.pack");
    let listing = String::from_utf8(git(&["verify-pack", "-v", "seen.idx"])).unwrap();
    let rows = listing
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>());
    rows.filter(|row| row[0].len() == 40)
        .map(|row| (row[0].into(), row[1].into()))
        .collect()
}

#[test]
fn a_folder_moved_one_level_down_is_fetched_whatever_its_ids() {
    for n in 0..8 {
        let forge = Forge::new(&format!("{FILES}; echo {n} > src/n"));
        forge.open_pull("mkdir -p lib; git mv src lib/src");
        assert_eq!(
            footprint(&forge.plan("--pr 1")),
            ["lib/".into(), "src/".into()].into()
        );
    }
}

#[test]
fn what_cannot_be_told_is_said() {
    let mut graph = Graph::default();
    graph.edit("main", &[], "a", 1);
    graph.edit("feature", &[], "b", 2);
    served(&graph)
        .try_plan("--pr 1 --merge if-conflicts")
        .exits(0)
        .says("no commit in common with its base branch, so it adds nothing to the footprint")
        .says("cannot tell whether the pull request conflicts");
}

#[test]
fn renaming_many_long_files_with_an_edit_each_is_no_rewrite() {
    let world = World::new("for n in $(seq 150); do seq $n $((n + 1500)) > f$n.js; done");
    let run = world.check(
        "for n in $(seq 150); do mv f$n.js f$n.ts; echo added >> f$n.ts; done",
        "",
    );
    let growth = &run.is("approved").json()["growth"];
    assert_eq!(
        (&growth["files"], &growth["net_lines"]),
        (&json!(150), &json!(150))
    );
    assert!(growth["added_lines"].as_u64().unwrap() < 1000, "{growth}");
}

#[test]
fn too_many_files_to_pair_is_said() {
    let world = World::new("for n in $(seq 1001); do echo old $n > f$n; done");
    let run = world.check(
        "rm f*; for n in $(seq 1001); do echo new $n > g$n; done",
        "",
    );
    run.refused("growth")
        .says("too many files to look for renames of 1001 removed files");
}
