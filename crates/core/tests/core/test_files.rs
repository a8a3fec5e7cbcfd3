//! What counts as a test, and when a fix weakens one.

use patchgate_core::finding::Level;

use crate::support::{found, judge_in_pull};

const PULL: (&str, &str) = ("src/pr.txt", "x");

fn is_admitted(path: &str) -> bool {
    found(
        &judge_in_pull("", &[PULL], &[PULL, (path, "new")]),
        Level::Error,
    )
    .is_empty()
}

#[test]
fn tests_anywhere_are_what_their_tools_take_for_tests() {
    let tests = "lib/a_test.go lib/a.test.tsx lib/a.spec.mjs lib/test_a.py lib/A.Tests.ps1 lib/tests/data.sql \
        app/src/test/java/Helper.java app/src/androidTest/AdminTest.kt A.UnitTests/AdminTests.cs tests/pages/login.ts \
        web/pages/__tests__/a.ts web/src/main/a.test.ts api/routes/tests/helpers.py";
    for path in tests.split_whitespace() {
        assert!(is_admitted(path), "{path}");
    }
    let others = "infra/prod_test.tf db/0042_test.sql app/src/main/java/AdminTest.java app/src/main/java/test/A.java \
        web/pages/api/test/index.ts web/app/test/route.ts lib/AdminTest.cs api/open.spec.yaml ops/compose.test.yml";
    for path in others.split_whitespace() {
        assert!(!is_admitted(path), "{path}");
    }
}

fn warnings(old: &[(&str, &str)], new: &[(&str, &str)]) -> Vec<String> {
    let judgement = judge_in_pull("", old, new);
    assert_eq!(found(&judgement, Level::Error), [""; 0]);
    let findings = judgement.findings().into_iter();
    findings
        .filter(|one| one.rule.0 == "weakened-tests")
        .map(|one| one.message.clone())
        .collect()
}

#[test]
fn a_lost_case_and_a_new_skip_warn_in_each_language() {
    for (path, case, skip) in [
        (
            "a/a.test.ts",
            "it('NAME', () => {})",
            "describe.only('x', () => {})",
        ),
        (
            "a/test_a.py",
            "async def test_NAME(): pass",
            "@pytest.mark.skip(reason='x')",
        ),
        (
            "a/lib.rs",
            "#[tokio::test]\nasync fn NAME() {}",
            "#[ignore]",
        ),
        (
            "a/a_test.go",
            "func TestNAME(t *testing.T) {}",
            "\tt.Skip(\"flaky\")",
        ),
        ("a/test/ATest.java", "@Test\nvoid NAME() {}", "@Disabled"),
        (
            "a/A.Tests/A.cs",
            "[Fact]\npublic void NAME() {}",
            "[Ignore(\"x\")]",
        ),
        ("a/a_spec.rb", "it 'NAME' do end", "  skip"),
        (
            "a/ATest.php",
            "public function testNAME() {}",
            "$this->markTestSkipped();",
        ),
    ] {
        let [one, two, three] = ["one", "two", "three"].map(|name| case.replace("NAME", name));
        let old = format!("{one}\n{two}");
        let after = |new: &str| warnings(&[(path, &old)], &[(path, new)]);
        let lost = after(&format!("{one}\n// {}", two.replace('\n', "\n// ")));
        assert!(
            lost.len() == 1 && lost[0].contains("removes 1 test case") && lost[0].contains("two"),
            "{path}: {lost:?}"
        );
        assert_eq!(after(&format!("{one}\n/*\n{two}\n*/")), lost);
        assert_eq!(
            after(&format!("{skip}\n{old}")),
            ["adds 1 skip or only marker"],
            "{path}"
        );
        assert_eq!(
            after(&format!("{one}\n{three}")),
            [""; 0],
            "a rename in {path}"
        );
        let deleted = warnings(&[(path, &old), ("a/x", "x")], &[("a/x", "x")]);
        assert_eq!(deleted, ["deletes a file with 2 test cases"], "{path}");
    }
}

#[test]
fn a_move_or_a_new_test_with_a_condition_is_no_weakening() {
    let (one, two) = ("def test_one(): pass", "def test_two(): pass");
    let both = format!("{one}\n{two}");
    let old = [("a/test_a.py", both.as_str())];
    assert_eq!(
        warnings(&old, &[("a/test_a.py", one), ("a/test_b.py", two)]),
        [""; 0]
    );
    let guarded = format!("{both}\n@pytest.mark.skipif(WINDOWS)\ndef test_three(): pass");
    assert_eq!(warnings(&old, &[("a/test_a.py", &guarded)]), [""; 0]);
    assert_eq!(warnings(&old, &[("a/test_a.py.off", &both)]).len(), 1);
}

#[test]
fn a_changed_test_script_warns_and_another_script_does_not() {
    let warns = |new: &str| {
        let old = [("package.json", r#"{"scripts": {"test": "jest"}}"#)];
        let judgement = judge_in_pull("", &old, &[("package.json", new)]);
        found(&judgement, Level::Warn).contains(&"weakened-tests")
    };
    assert!(warns(r#"{"scripts": {"test": "true"}}"#));
    assert!(warns("{}"));
    assert!(!warns(r#"{"scripts": {"test": "jest", "lint": "eslint"}}"#));
}

#[test]
fn the_policy_can_make_it_an_error() {
    let old = [("a/a_test.dart", "x"), ("a/x", "y")];
    let judgement = judge_in_pull("levels.weakened-tests = 'error'", &old, &old[1..]);
    assert_eq!(found(&judgement, Level::Error), ["weakened-tests"]);
}

#[test]
fn only_a_test_that_is_gone_or_out_of_its_runners_sight_is_lost() {
    let other = ("a/x", "x");
    let after = |old, new| warnings(&[other, old], &[other, new]);
    let case = "def test_one(): pass\n";
    assert_eq!(
        after(("a/test_a.py", case), ("a/helper.py", case)),
        ["removes 1 test case, such as `test_one`"]
    );
    assert_eq!(
        after(("a/a_test.dart", "one"), ("a/a_test.dart", "two")),
        [""; 0]
    );
    assert_eq!(warnings(&[other, ("a/b.dart", "b")], &[other]), [""; 0]);
}
