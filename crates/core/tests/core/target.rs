//! When there is an open target, without which no branch moves.

use patchgate_core::error::Result;
use patchgate_core::git::{Branch, Refs};
use patchgate_core::plan::{Destination, Plan};
use patchgate_core::target::{LiveState, OpenTarget, check_target};

use crate::support::Repository;

/// Aims `plan` at `branch`, in a repository whose default branch `main` is at the first commit.
fn check(
    repository: &mut Repository,
    mut plan: Plan,
    branch: &str,
    create: bool,
) -> Result<OpenTarget> {
    let main = Branch::new("main").unwrap();
    let refs = Refs {
        default: Some(main.clone()),
        tips: [(main, repository.base)].into(),
        ..Refs::default()
    };
    plan.destination = Destination::Branch {
        branch: Branch::new(branch).unwrap(),
        base_branch: None,
        create,
    };
    let live = LiveState {
        refs: &refs,
        conversation: None,
        closed: Vec::new(),
        requires_review: false,
    };
    check_target(&mut repository.store, &plan, &live)
}

#[test]
fn the_default_branch_needs_its_own_grant() {
    for (policy, branch, is_open) in [
        ("", "fix", true),
        ("", "main", false),
        ("", "MAIN", false),
        ("grant = ['all']", "main", false),
        ("grant = ['default-branch']", "main", true),
    ] {
        let mut repository = Repository::new();
        let plan = repository.plan(policy);
        let target = check(&mut repository, plan, branch, false);
        assert_eq!(target.is_ok(), is_open, "{branch} with {policy}");
    }
}

#[test]
fn a_new_branch_starts_on_the_base_branch_and_must_not_exist() {
    let mut repository = Repository::new();
    let (plan, base) = (repository.plan(""), repository.base);
    let target = check(&mut repository, plan, "new", true).unwrap();
    assert_eq!(target.lease(base), None);

    let mut plan = repository.plan("");
    plan.base = repository.commit(&[base], "from a fork", &[]);
    let stop = check(&mut repository, plan, "new", true).err().unwrap();
    assert!(stop.findings()[0].message.ends_with("is not on main"));
}

#[test]
fn a_second_parent_comes_from_the_base_branch() {
    let mut repository = Repository::new();
    let mut plan = repository.plan("");
    plan.merge = Some(repository.commit(&[plan.base], "from a fork", &[]));
    let stop = check(&mut repository, plan, "fix", false).err().unwrap();
    assert!(
        stop.findings()[0]
            .message
            .starts_with("the commit to merge")
    );
}
