//! Seeded random sequences of real git commands, as the command of `execute`.
//!
//! Each edit adds a line of its own, and the script notes which it made. So whatever Git did in
//! between, the command's own change is those of its lines that are still on disk.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::{World, seeds};

const FILES: [&str; 5] = ["a", "b", "dir/c", "dir/pr", "new"];

const STEPS: [&str; 31] = [
    "git commit -qam 'fix: step'",
    "git add -A; git commit -qm 'fix: all'",
    "git add -A",
    "git commit -qa --amend --no-edit",
    "git reset -q --soft HEAD~",
    "git reset -q HEAD~",
    "git reset -q --soft base",
    "git reset -q base",
    "git reset -q --soft main",
    "git merge -q --squash main",
    "git reset -q --hard HEAD~",
    "git reset -q --hard",
    "git reset -q --hard main",
    "git checkout -q .",
    "git checkout -qb own$RANDOM",
    "git checkout -qb own$RANDOM main",
    "git checkout -q main",
    "git checkout -q feature",
    "git checkout -q --detach HEAD~",
    "git stash -q",
    "git stash -qu",
    "git stash pop -q",
    "git rebase -q main",
    "git rebase -q --autostash main",
    "git rebase --abort",
    "git merge -q --no-edit main",
    "git merge -q --no-commit --no-ff main",
    "git merge --abort",
    "git sparse-checkout set none; git sparse-checkout disable",
    "git rm -q --cached a",
    "git gc -q",
];

fn script(rng: &mut Rng) -> String {
    let mut lines = vec!["RANDOM=1".to_owned()];
    for n in 0..rng.usize(2..8) {
        lines.push(match rng.u8(..5) {
            0 | 1 => format!(
                "mkdir -p dir; echo own{n} >> {}",
                rng.choice(FILES).unwrap()
            ),
            _ => rng.choice(STEPS).unwrap().to_owned(),
        });
    }
    lines.join("\n") + "\ntrue\n"
}

/// Every line of every file, as `path:line`.
fn lines(world: &World, arguments: &str) -> BTreeSet<String> {
    let listing = world.run(&format!("git grep {arguments}")).out;
    listing
        .lines()
        .map(|line| line.trim_start_matches("base:").to_owned())
        .collect()
}

#[test]
fn the_patch_is_the_commands_own_change_or_is_withheld_with_its_cause() {
    let world = World::new(
        "mkdir dir; seq 5 | tee a b > dir/c; git add -A; git commit -qm start; git branch feature
         (echo main1; seq 5) > b; echo main2 > theirs; git add -A; git commit -qm theirs
         git checkout -q feature; echo pr1 > dir/pr; git add -A; git commit -qm 'feat: first'; echo pr2 >> a",
    );
    let base = lines(&world, "-e '' base");
    world.sh("cp -R . ../pristine");
    let (mut offered, mut withheld) = (0, 0);
    for seed in seeds(60) {
        let script = script(&mut Rng::with_seed(seed));
        world.write("command.sh", &script);
        let run = world.run(
            "cd ..; rm -rf repo; cp -R pristine repo; cd repo; git status -s
             patchgate execute --out ../out --format json -- bash ../command.sh",
        );
        let context = format!("seed {seed}:\n{script}\n{run}");
        if !world.has("out/fix.patch") {
            let causes = [
                "HEAD left the base",
                "would flatten that merge",
                "still in conflict",
                "left work in",
            ];
            assert!(
                causes.iter().any(|cause| run.out.contains(cause)),
                "{context}"
            );
            assert!(world.has("out/withheld.patch"), "{context}");
            let moves_files = ["checkout", "hard", "merge", "rebase", "stash"];
            assert!(
                moves_files.iter().any(|word| script.contains(word)),
                "{context}"
            );
            withheld += 1;
            continue;
        }
        let mut expected = base.clone();
        expected.extend(lines(&world, "--no-index -e '^own'"));
        world.sh("cd ..; rm -rf repo; cp -R pristine repo; cd repo; git apply --allow-empty ../out/fix.patch");
        assert_eq!(lines(&world, "--no-index -e ''"), expected, "{context}");
        offered += 1;
    }
    println!("{offered} offered, {withheld} withheld");
    assert!(withheld > 10 && offered > 10, "{offered} {withheld}");
}
