//! Targets for what the rules, the agent's task, the stored formats and the lint read.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::io::Write;
use std::sync::LazyLock;

use bstr::ByteSlice;
use patchgate_core::finding::{Finding, Level};
use patchgate_core::git::{
    CommitId, Entry, FileMode, HashKind, Identity, Kind, NewCommit, Store, TreeId, tree,
};
use patchgate_core::judge::{Candidate, Judge};
use patchgate_core::patch;
use patchgate_core::plan::{Origin, Plan};
use patchgate_core::policy::Policy;
use patchgate_core::secrets::Scanner;
use patchgate_round::answer::Answer;
use patchgate_round::task::{log, text};

thread_local! {
    /// A pull request that has unlocked its manifests. It is kept, since its globs are slow to build.
    static PLAN: RefCell<Plan> = RefCell::new(
        Plan::parse(include_str!("../../.fuzz/seeds/plan/unlocked")).unwrap()
    );
}

/// A file's path and content.
type File<'a> = (&'a str, &'a [u8]);

/// What `rule` finds in the step from `old` to `new`.
fn findings(rule: &str, old: File, new: File) -> Vec<Finding> {
    static SCANNER: LazyLock<Scanner> = LazyLock::new(|| Scanner::new(&[], Vec::new()).unwrap());
    let mut store = Store::new(HashKind::Sha1, Vec::new());
    let trees = [old, new].map(|(path, data)| {
        let entry = Entry {
            mode: FileMode::File,
            id: store.add(Kind::Blob, data.to_vec()).unwrap(),
        };
        let empty = TreeId(HashKind::Sha1.empty_tree());
        let edited = tree::edit(&mut store, empty, &[(path.into(), Some(entry))].into());
        edited.unwrap().tree
    });
    let commit = NewCommit {
        tree: trees[0],
        parents: &[],
        author: &Identity::actions_bot(),
        seconds: 0,
        message: "base",
    };
    let base = CommitId(store.add(Kind::Commit, commit.encode(None)).unwrap());
    let diff = patch::write_diff(&mut store, trees, |_| true, usize::MAX);
    let candidate = Candidate::new(diff.unwrap().unwrap());
    PLAN.with_borrow_mut(|plan| {
        plan.base = base;
        let scanner = &SCANNER;
        let judgement = Judge { plan, scanner }.judge(&mut store, &candidate);
        assert_eq!(judgement.tree(), Some(trees[1]));
        let all = judgement.findings().into_iter();
        all.filter(|one| one.rule.0 == rule).cloned().collect()
    })
}

/// The first line is one of `names`. The old and the new content follow, with `====` between them.
fn edit<'a>(input: &'a [u8], names: &'a str) -> Option<(&'a str, &'a [u8], &'a [u8])> {
    let (first, rest) = input.split_once_str("\n")?;
    let name = names.split(' ').find(|name| name.as_bytes() == first)?;
    let (old, new) = rest.split_once_str("====\n").unwrap_or((b"", rest));
    Some((name, old, new))
}

/// A manifest or a lockfile that only moves to another folder gains no script and no source.
pub fn manifests(input: &[u8]) {
    let names = "package.json Cargo.toml go.mod pyproject.toml Pipfile requirements.txt \
        package-lock.json uv.lock yarn.lock pom.xml pnpm-lock.yaml go.sum Cargo.lock";
    let Some((name, old, new)) = edit(input, names) else {
        return;
    };
    let (here, there) = (format!("a/{name}"), format!("b/{name}"));
    findings("dependency", (&here, old), (&here, new));
    let moved = findings("dependency", (&here, new), (&there, new));
    assert!(
        moved.iter().all(|one| one.level != Level::Error),
        "{moved:?}"
    );
}

/// A file of tests that only moves to another folder is not weakened.
pub fn test_cases(input: &[u8]) {
    let names = "a.test.ts test_a.py a.rs a_test.go ATest.java ATests.cs a_spec.rb ATest.php";
    let Some((name, old, new)) = edit(input, names) else {
        return;
    };
    let (here, there) = (format!("tests/a/{name}"), format!("tests/b/{name}"));
    findings("weakened-tests", (&here, old), (&here, new));
    let moved = findings("weakened-tests", (&here, new), (&there, new));
    assert!(moved.is_empty(), "{moved:?}");
}

/// An answer means the same once it has been written to the artifact.
pub fn answer(input: &[u8]) {
    if let Ok(Some(answer)) = Answer::parse(input) {
        let written = serde_json::to_vec(&answer).unwrap();
        assert!(Answer::parse(&written).unwrap() == Some(answer));
    }
}

/// Screening only takes away, counts what it takes, and a cut keeps to its cap.
pub fn task(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let (shown, comments) = text::without_comments(&source);
    assert_eq!(comments == 0, shown == source);
    let mut rest = source.chars();
    assert!(shown.chars().all(|c| rest.any(|other| other == c)));

    let (visible, _) = text::without_invisible(&shown);
    assert_eq!(text::without_invisible(&visible), (visible.clone(), 0));

    let cap = input.len() % 97;
    let note = 40;
    assert!(text::head(&source, cap).len() <= cap + note);
    assert!(text::tail(&source, cap).len() <= cap + note);

    let block = text::block(&log::excerpt(&log::up_to_the_last_error(input)), "");
    let fence = block.lines().next().unwrap();
    assert_eq!(block.matches(fence).count(), 2, "{block}");
}

/// An origin that is written again is accepted or refused as before.
pub fn origin(input: &[u8]) {
    let Ok(origin) = serde_json::from_slice::<Origin>(input) else {
        return;
    };
    static PULL: LazyLock<Plan> =
        LazyLock::new(|| Plan::parse(include_str!("../../.fuzz/seeds/plan/task")).unwrap());
    let again: Origin = serde_json::from_slice(&serde_json::to_vec(&origin).unwrap()).unwrap();
    let [first, second] = [origin, again].map(|one| one.check(&PULL).map_err(|stop| stop.message));
    assert_eq!(first, second);
}

/// A plan means the same in the next job, and accepts its own origin.
pub fn plan(input: &[u8]) {
    let Ok(plan) = Plan::parse(&String::from_utf8_lossy(input)) else {
        return;
    };
    let json = serde_json::to_string(&plan).unwrap();
    let again = Plan::parse(&json).unwrap();
    assert_eq!(serde_json::to_string(&again).unwrap(), json);
    Origin::of(&plan).check(&again).unwrap();
}

/// The annotations for a trusted job with one more step, which has these keys.
fn lint_step(keys: &[(&str, &str)]) -> BTreeSet<String> {
    let mut workflow = "on: pull_request\njobs:\n  publish:\n    steps:\n      - run: patchgate publish\n      - name: a\n".to_owned();
    for (key, value) in keys {
        // With every character escaped, the YAML reader passes any text on.
        let escaped = String::from_iter(value.chars().map(|c| format!("\\U{:08x}", u32::from(c))));
        workflow += &format!("        {key}: \"{escaped}\"\n");
    }
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(workflow.as_bytes()).unwrap();
    let linted = crate::lint::lint(&[file.path().into()], &Policy::default()).unwrap();
    let lines = BTreeSet::from_iter(linted.annotations().lines().map(str::to_owned));
    let is_annotation =
        |line: &String| line.starts_with("::error ") || line.starts_with("::warning ");
    assert!(lines.iter().all(is_annotation), "{lines:?}");
    lines
}

/// A trusted job's script that starts with an unknown program is refused, whatever follows.
pub fn shell(input: &[u8]) {
    let script = format!("stranger\n{}", String::from_utf8_lossy(input));
    let lines = lint_step(&[("run", &script)]);
    let refuses = |line: &String| line.starts_with("::error title=patchgate%3A trusted-step,");
    assert!(lines.iter().any(refuses), "{lines:?}");
}

/// No expression hides event text that is pasted into the script before it.
pub fn expression(input: &[u8]) {
    let source = String::from_utf8_lossy(input);
    let script = format!("echo ${{{{ github.head_ref }}}} ${{{{ {source} }}}}");
    let lines = lint_step(&[("if", &source), ("run", &script)]);
    let names_it = |line: &String| line.contains("github.head_ref");
    assert!(lines.iter().any(names_it), "{lines:?}");
}
