//! `weakened-tests`: the easiest way past a red gate is to remove the test.
//!
//! This reads lines, and no syntax. A test that is renamed or moved is no loss, so only a file that
//! ends with fewer cases counts, and only for those that turn up nowhere else.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::{Applies, Case, Rule, Violation};
use crate::change::FileChange;
use crate::finding::RuleId;
use crate::text;

pub const RULE: Rule = Rule {
    id: RuleId("weakened-tests"),
    applies: Applies::ByPolicy,
    check,
};

const HINT: &str = "Check that the fix mends the code, and does not only silence the tests.";
const MAX_NAMED: usize = 3;

/// Each pattern matches from the first word of a line, so a case that is commented out is gone.
struct Language {
    extensions: &'static [&'static str],
    /// A test case, with its name as the last group.
    case: Pattern,
    /// What always skips a test, or all others.
    skip: Pattern,
    /// What skips on a condition. New tests often come with one.
    guard: Pattern,
}

type Pattern = LazyLock<Option<Regex>>;

macro_rules! from_line_start {
    ($pattern:literal) => {
        LazyLock::new(|| {
            Regex::new(concat!(
                r"(?m-u)^[ \t]*(?:(?<comment>/\*(?s:.*?)\*/)|",
                $pattern,
                ")"
            ))
            .ok()
        })
    };
}

static LANGUAGES: [Language; 8] = [
    Language {
        extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        case: from_line_start!(
            r#"(?:[fx]?it|x?test|Deno\.test)(?:\.(?:only|skip|each|for|concurrent|serial|failing|fails|fixme|skipIf|runIf))*[(`]\s*['"`]?([^'"`\r\n]*)"#
        ),
        skip: from_line_start!(
            r#"(?:it|test|describe|suite|context)(?:\.\w+)*\.(?:(?:skip|fixme|todo)(?:\(\s*['"`]|\.)|only\b)|(?:[fx]it|xtest|[fx]describe|xcontext)[(.]"#
        ),
        guard: from_line_start!(
            r"(?:it|test|describe|this|t|ctx)(?:\.\w+)*\.(?:skip|skipIf|fixme)\("
        ),
    },
    Language {
        extensions: &["py"],
        case: from_line_start!(r"(?:async\s+)?def\s+(test\w*)"),
        skip: from_line_start!(
            r"(?:@|pytestmark\s*=\s*)(?:pytest\.mark\.|mark\.|unittest\.)?(?:skip|xfail|expectedFailure)\b"
        ),
        guard: from_line_start!(
            r"(?:@|pytestmark\s*=\s*)[\w.]*(?:skipif|skipIf|skipUnless)\b|pytest\.(?:skip|xfail)\(|self\.skipTest\("
        ),
    },
    Language {
        extensions: &["rs"],
        case: from_line_start!(r"#\[(?:\w+::)*(?:test|rstest)\b[^{]*?fn\s+(\w+)"),
        skip: from_line_start!(r"(?:#\[\w+\]\s*)?#\[ignore\b"),
        guard: from_line_start!(r"#\[cfg_attr\(.*\bignore\b"),
    },
    Language {
        extensions: &["go"],
        case: from_line_start!(
            r#"func\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz|Example)\w*)\(|t\.Run\(\s*"([^"]*)"#
        ),
        skip: from_line_start!(r"//go:build ignore"),
        guard: from_line_start!(r"(?:t|b|f|s\.T\(\))\.Skip(?:f|Now)?\("),
    },
    Language {
        extensions: &["java", "kt", "scala", "groovy"],
        case: from_line_start!(
            r"@(?:Test|ParameterizedTest|RepeatedTest)\b[^{]*?(?:void|fun|def)\s+([^(]+)"
        ),
        skip: from_line_start!(r"(?:@Test\s+)?@(?:Disabled|Ignore)\b"),
        guard: from_line_start!(r"@Disabled(?:If|On|For)|(?:Assum\w+\.)?assume(?:True|False)\("),
    },
    Language {
        extensions: &["cs"],
        case: from_line_start!(r"\[(?:Fact|Theory|Test|TestMethod)\b[^{]*?(?:void|Task)\s+(\w+)"),
        skip: from_line_start!(r"\[(?:\w+\(.*\bSkip\s*=|(?:\w+,\s*)?Ignore\b)"),
        guard: from_line_start!(r"Skip\.If|Assert\.(?:Ignore|Skip|Inconclusive)"),
    },
    Language {
        extensions: &["rb", "exs"],
        case: from_line_start!(
            r#"(?:[fx]?it|x?specify|test|scenario)[ (]\s*['"]([^\r\n]*)|def\s+(test_\w+)"#
        ),
        skip: from_line_start!(
            r"(?:[fx]it|xspecify|[fx]describe|[fx]context)[ (]|@(?:module)?tag\s+:skip"
        ),
        guard: from_line_start!(r"(?:skip|pending)\b"),
    },
    Language {
        extensions: &["php"],
        case: from_line_start!(
            r#"(?:public\s+)?function\s+(test\w+)|(?:it|test)\(\s*['"]([^'"]*)"#
        ),
        skip: from_line_start!(r".*->(?:skip|only)\(\)"),
        guard: from_line_start!(r"(?:\$this->|self::)markTest(?:Skipped|Incomplete)\("),
    },
];

/// The test cases of one changed file.
struct Tests<'a> {
    file: &'a FileChange,
    language: &'static Language,
    old: Vec<&'a [u8]>,
    new: Vec<&'a [u8]>,
}

fn check(case: &Case) -> Vec<Violation> {
    let paths = &case.plan.matchers().tests;
    let mut all = Vec::new();
    let mut violations = Vec::new();
    for file in &case.change.files {
        let old_path = file.moved_from.as_ref().unwrap_or(&file.path);
        // Rust keeps its tests beside the code.
        let holds_tests = |path: &[u8]| path.ends_with(b".rs") || paths.is_test(path);
        let was_a_test = file.old.is_some() && paths.is_named_as_test(old_path);
        if let Some(language) = language_of(old_path)
            && file.paths().any(|path| holds_tests(path))
        {
            // A runner does not find a file that has lost its name.
            let is_found =
                language_of(&file.path).is_some() && (!was_a_test || paths.is_test(&file.path));
            let new = if is_found { file.new_data() } else { b"" };
            all.push(Tests {
                file,
                language,
                old: names(&language.case, file.old_data()),
                new: names(&language.case, new),
            });
        } else if was_a_test && file.new.is_none() && !file.path.ends_with(b".snap") {
            violations.push(Violation::new("deletes a test file", HINT).at(&file.path));
        } else if changes_test_script(file) {
            violations.push(Violation::new("changes the script `test`", HINT).at(&file.path));
        }
    }
    let arrived: BTreeSet<_> = all
        .iter()
        .flat_map(|tests| absent(&tests.new, &tests.old))
        .collect();
    for tests in &all {
        let messages = [tests.loss(&arrived), tests.new_skips()]
            .into_iter()
            .flatten();
        violations
            .extend(messages.map(|message| Violation::new(message, HINT).at(&tests.file.path)));
    }
    violations
}

impl Tests<'_> {
    /// `arrived` are the names that are new in any file.
    fn loss(&self, arrived: &BTreeSet<&[u8]>) -> Option<String> {
        let (moved, gone): (Vec<_>, Vec<_>) = absent(&self.old, &self.new)
            .into_iter()
            .partition(|name| arrived.contains(name));
        let lost = self.old.len().saturating_sub(self.new.len() + moved.len());
        if lost == 0 {
            return None;
        }
        let cases = text::count(lost, "test case");
        if self.file.new.is_none() {
            return Some(format!("deletes a file with {cases}"));
        }
        let quote = |name: &&[u8]| format!("`{:.60}`", name.to_str_lossy());
        let named = Vec::from_iter(gone.iter().take(MAX_NAMED).map(quote));
        if named.is_empty() {
            return Some(format!("removes {cases}"));
        }
        Some(format!("removes {cases}, such as {}", named.join(", ")))
    }

    fn new_skips(&self) -> Option<String> {
        let added = |pattern| {
            let count = |data| names(pattern, data).len();
            count(self.file.new_data()).saturating_sub(count(self.file.old_data()))
        };
        let new_cases = self.new.len().saturating_sub(self.old.len());
        let markers =
            added(&self.language.skip).max(added(&self.language.guard).saturating_sub(new_cases));
        (markers > 0).then(|| format!("adds {}", text::count(markers, "skip or only marker")))
    }
}

/// The usual gate is `npm test`, which runs whatever this script says.
fn changes_test_script(file: &FileChange) -> bool {
    let script = |data| {
        let package: serde_json::Value = serde_json::from_str(&text::decode(data).0).ok()?;
        Some(package.pointer("/scripts/test")?.as_str()?.to_owned())
    };
    file.path.rsplit_str("/").next() == Some(b"package.json")
        && file.new.is_some()
        && script(file.old_data()).is_some_and(|old| {
            !old.contains("no test specified") && Some(old) != script(file.new_data())
        })
}

fn language_of(path: &[u8]) -> Option<&'static Language> {
    let extension = path.rsplit_once_str(".")?.1.to_str().ok()?;
    LANGUAGES
        .iter()
        .find(|language| language.extensions.contains(&extension))
}

/// The last group of each match.
fn names<'a>(pattern: &Pattern, data: &'a [u8]) -> Vec<&'a [u8]> {
    let matches = pattern.iter().flat_map(|regex| regex.captures_iter(data));
    matches
        .filter(|groups| groups.name("comment").is_none())
        .filter_map(|groups| Some(groups.iter().flatten().last()?.as_bytes()))
        .collect()
}

/// Those of `names` that `others` lacks.
fn absent<'a>(names: &[&'a [u8]], others: &[&[u8]]) -> Vec<&'a [u8]> {
    let others = BTreeSet::from_iter(others);
    names
        .iter()
        .copied()
        .filter(|name| !others.contains(name))
        .collect()
}
