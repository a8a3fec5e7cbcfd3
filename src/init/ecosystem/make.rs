//! A makefile's targets, for what the language's own files do not say.

use super::Ecosystem;
use super::root::Root;

pub fn add_to(found: Option<Ecosystem>, root: &Root) -> Option<Ecosystem> {
    let makefile = root.read("Makefile");
    let formatter = ["format", "fmt"]
        .into_iter()
        .find(|target| recipe(&makefile, target).is_some_and(|recipe| !recipe.contains("--check")));
    let gate = recipe(&makefile, "test").map(|_| "make test".into());
    if formatter.is_none() && gate.is_none() {
        return found;
    }
    let mut found = found.unwrap_or(Ecosystem {
        name: "a makefile",
        ..Ecosystem::default()
    });
    if let (None, Some(target)) = (&found.formatter, formatter) {
        found.formatter = Some(format!("make {target}"));
        found.formatter_install = found.install.clone();
    }
    found.gate = found.gate.or(gate);
    Some(found)
}

fn recipe(makefile: &str, target: &str) -> Option<String> {
    let is_rule = |line: &str| {
        line.split_once(':')
            .is_some_and(|(name, rest)| name.trim_end() == target && !rest.starts_with('='))
    };
    let mut lines = makefile.lines().skip_while(|line| !is_rule(line));
    lines.next()?;
    Some(lines.take_while(|line| line.starts_with('\t')).collect())
}
